/*
 * The readers of model and tuple files, for tests/permission/files. Each line of input is a command
 * and a path. Each line of output is what the file holds, as JSON, or its error as a JSON string.
 */
#include <string.h>

#include "api/permission/language/parser.h"
#include "api/permission/sources/files/model_file.h"
#include "api/permission/sources/files/tuples.h"

static json_t *parse(const char *path, const char *module_file, GError **error)
{
    g_autofree char *text = NULL;
    size_t length;
    g_autoptr(ks_positions) positions = ks_positions_new();
    if (!g_file_get_contents(path, &text, &length, error))
        return NULL;
    return ks_language_parse(text, length, ks_position_start(path), module_file, positions, error);
}

static bool collect(const ks_checked_tuple *tuple, const ks_input *input G_GNUC_UNUSED, void *list,
                    GError **error G_GNUC_UNUSED)
{
    return json_array_append_new(list, json_deep_copy(tuple->json)) == 0;
}

static json_t *read_tuples(const char *path, GError **error)
{
    json_auto_t *list = json_array();
    g_autoptr(ks_input) input = ks_input_open(path, error);
    return input && ks_tuples_read(input, &(ks_tuple_sink){.visit = collect, .data = list}, error)
               ? json_incref(list)
               : NULL;
}

static json_t *run(const char *command, const char *path, GError **error)
{
    if (g_str_equal(command, "model"))
        return ks_model_file_read(path, error);
    if (g_str_equal(command, "tuples"))
        return read_tuples(path, error);
    return parse(path, g_str_equal(command, "module-syntax") ? path : NULL, error);
}

int main(void)
{
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", 2);
        g_autoptr(GError) error = NULL;
        json_auto_t *result = run(words[0], words[1], &error);
        g_assert(!result != !error);
        json_auto_t *answer = error ? json_string(error->message) : json_incref(result);
        json_dumpf(answer, stdout, JSON_COMPACT | JSON_ENCODE_ANY | JSON_SORT_KEYS);
        putchar('\n');
        fflush(stdout);
    }
    return 0;
}
