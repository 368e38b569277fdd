/* A configuration file. */
#include <stdlib.h>

#include "api/registry.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    clearenv();
    setenv("KEY", "a secret that is long enough to be accepted", true);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ks_config) config =
        ks_registry_parse_config("input", (const char *)data, size, KS_NEED_ALL, &error);
    g_assert_true(config ? !error : error && g_str_has_prefix(error->message, "input:"));
    return 0;
}
