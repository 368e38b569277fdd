/* A file of tuples, read as each form. Each reader succeeds, or gives an error with a place. */
#include <sys/mman.h>
#include <unistd.h>

#include "api/permission/sources/files/tuples.h"
#include "tests/fuzz/fuzz.h"

static bool visit(const ks_checked_tuple *tuple, const ks_input *input G_GNUC_UNUSED,
                  void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    const json_t *condition = json_object_get(tuple->json, "condition");
    g_assert_true(!tuple->text.condition == (!condition || json_is_null(condition)));
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool (*const readers[])(ks_input *, const ks_tuple_sink *, GError **) = {
        ks_tuples_read_json, ks_tuples_read_yaml, ks_tuples_read_csv};
    int file = memfd_create("tuples", 0);
    g_assert_true(write(file, data, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    /* A nested file cannot name others, so the fuzzer opens no file but its own. */
    ks_tuple_sink sink = {.visit = visit, .is_nested = true};
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(ks_input) input = ks_input_open(path, &error);
        bool is_valid = input && readers[i](input, &sink, &error);
        g_assert_true(is_valid ? !error : g_str_has_prefix(error->message, path));
    }
    close(file);
    return 0;
}
