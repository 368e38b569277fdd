/* A model in the modelling language, or modules with ~ between them. Each error has a place. */
#include "api/permission/language/modules.h"
#include "api/permission/language/parser.h"
#include "api/permission/language/validate.h"
#include "tests/fuzz/fuzz.h"

static json_t *parse_modules(char **texts, ks_position start, ks_positions *positions,
                             GError **error)
{
    json_auto_t *modules = json_array();
    for (; *texts; texts++) {
        json_t *module = ks_language_parse(*texts, strlen(*texts), start, "a", positions, error);
        if (json_array_append_new(modules, module) != 0)
            return NULL;
    }
    return ks_language_join(modules, positions, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) text = g_string_new_len((const char *)data, size);
    g_auto(GStrv) parts = g_strsplit(text->str, "~", 10);
    g_autoptr(ks_positions) positions = ks_positions_new();
    g_autoptr(GError) error = NULL;
    ks_position start = ks_position_start("file");
    json_auto_t *model = g_strv_length(parts) > 1
                             ? parse_modules(parts, start, positions, &error)
                             : ks_language_parse(text->str, size, start, NULL, positions, &error);
    bool is_valid = model && ks_language_validate(model, start, positions, &error);
    g_assert_true(is_valid ? !error : g_str_has_prefix(error->message, "file:"));
    return 0;
}
