#include "api/registry.h"

#include "api/bisheng/provider.h"
#include "api/declared/provider.h"

enum { MAX_CONFIG_BYTES = 1 << 20 };

/* Declared lists come last, so that a path that is used twice is reported at the user's line. */
const ks_provider *const ks_providers[] = {&ks_bisheng_provider, &ks_declared_provider, NULL};

void ks_registry_install(void)
{
    for (size_t i = 0; ks_providers[i]; i++)
        if (ks_providers[i]->install)
            ks_providers[i]->install();
}

ks_config *ks_registry_parse_config(const char *name, const char *text, size_t length,
                                    ks_config_needs needs, GError **error)
{
    const ks_config_extension *extensions[G_N_ELEMENTS(ks_providers)] = {0};
    for (size_t i = 0; ks_providers[i]; i++)
        extensions[i] = ks_providers[i]->settings;
    return ks_config_parse(name, text, length, needs, extensions, error);
}

ks_config *ks_registry_load_config(const char *path, ks_config_needs needs, GError **error)
{
    g_autofree char *text = NULL;
    size_t length = 0;
    if (!ks_config_read_file(path, MAX_CONFIG_BYTES, &text, &length, error))
        return NULL;
    return ks_registry_parse_config(path, text, length, needs, error);
}
