/* Reads tuples from YAML: a list of them, the output of `fga tuple read`, or a store file. */
#include "api/permission/sources/files/tuples.h"
#include "api/permission/sources/files/yaml.h"

static bool read_list(ks_yaml *yaml, const ks_tuple_sink *sink)
{
    if (!ks_yaml_enter_list(yaml))
        return ks_yaml_fail(yaml, "expected a list of tuples, each of which starts with \"- \"");
    while (ks_yaml_has_more(yaml)) {
        ks_position position = ks_yaml_position(yaml);
        json_auto_t *tuple = ks_yaml_read(yaml);
        if (!tuple || !ks_tuples_emit_strictly(tuple, position, yaml->input, sink, yaml->error))
            return false;
    }
    return !yaml->has_failed;
}

static bool read_file(ks_yaml *yaml, const ks_tuple_sink *sink)
{
    if (sink->is_nested)
        return ks_yaml_fail(yaml, "a file that a store file names cannot name more files");
    ks_position position = ks_yaml_position(yaml);
    json_auto_t *name = ks_yaml_read(yaml);
    g_autoptr(ks_input) input = name ? ks_input_open_named(name, position, yaml->error) : NULL;
    ks_tuple_sink nested = {sink->visit, sink->data, true};
    return input && ks_tuples_read(input, &nested, yaml->error);
}

static bool read_files(ks_yaml *yaml, const ks_tuple_sink *sink)
{
    if (!ks_yaml_enter_list(yaml))
        return ks_yaml_fail(yaml, "expected a list of files");
    while (ks_yaml_has_more(yaml))
        if (!read_file(yaml, sink))
            return false;
    return !yaml->has_failed;
}

static bool read_token(ks_yaml *yaml, const ks_tuple_sink *sink G_GNUC_UNUSED)
{
    ks_position position = ks_yaml_position(yaml);
    json_auto_t *token = ks_yaml_read(yaml);
    return token && ks_tuples_check_token(token, position, yaml->error);
}

static bool skip(ks_yaml *yaml, const ks_tuple_sink *sink G_GNUC_UNUSED)
{
    return ks_yaml_skip(yaml);
}

/* Older versions of `fga` write "continuationtoken". The tuples of "tests" must grant nothing. */
static const struct {
    const char *key;
    bool (*read)(ks_yaml *yaml, const ks_tuple_sink *sink);
} members[] = {
    {"tuples", read_list},
    {"tuple_file", read_file},
    {"tuple_files", read_files},
    {"continuation_token", read_token},
    {"continuationtoken", read_token},
    {"name", skip},
    {"description", skip},
    {"model", skip},
    {"model_file", skip},
    {"tests", skip},
};

static bool read_mapping(ks_yaml *yaml, const ks_tuple_sink *sink)
{
    for (;;) {
        ks_position position = ks_yaml_position(yaml);
        g_autofree char *key = ks_yaml_next_key(yaml);
        if (!key)
            return !yaml->has_failed;
        size_t i = 0;
        while (i < G_N_ELEMENTS(members) && !g_str_equal(key, members[i].key))
            i++;
        if (i == G_N_ELEMENTS(members))
            return ks_fail_at(position, yaml->error,
                              "\"%s\" is not one of the keys name, model, model_file, tuples, "
                              "tuple_file, tuple_files, tests",
                              key);
        if (!ks_yaml_skip_null(yaml) && !members[i].read(yaml, sink))
            return false;
    }
}

bool ks_tuples_read_yaml(ks_input *input, const ks_tuple_sink *sink, GError **error)
{
    g_autoptr(ks_yaml) yaml = ks_yaml_new(input, error);
    while (ks_yaml_next_document(yaml)) {
        if (ks_yaml_skip_null(yaml))
            continue;
        if (!(ks_yaml_enter_mapping(yaml) ? read_mapping(yaml, sink) : read_list(yaml, sink)))
            return false;
    }
    return !yaml->has_failed;
}
