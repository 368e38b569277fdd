#include "api/permission/sources/files/model_file.h"

#include <string.h>

#include "api/permission/index/compiler.h"
#include "api/permission/language/modules.h"
#include "api/permission/language/parser.h"
#include "api/permission/language/validate.h"
#include "api/permission/sources/files/yaml.h"
#include "config/openfga.h"

enum { MAX_MODEL = 16 * 1024 * 1024 };

static GString *read_text(ks_input *input, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    ks_position start = input->position;
    for (ks_slice part; (part = ks_input_window(input)).length;) {
        g_string_append_len(text, part.start, part.length);
        ks_input_skip(input, part.length);
        if (text->len >= MAX_MODEL) {
            ks_fail_at(start, error, "a model must be under %d MB", MAX_MODEL >> 20);
            return NULL;
        }
    }
    return ks_input_check(input, error) ? g_steal_pointer(&text) : NULL;
}

/* A pipe cannot be read twice. */
static ks_input *open_again(const ks_input *input)
{
    return input->size ? ks_input_open(input->position.file, NULL) : NULL;
}

/* jansson keeps no positions. JSON is also YAML, so a second reading can supply them. */
static ks_position locate_json_fault(const ks_input *input)
{
    ks_position start = ks_position_start(input->position.file);
    g_autoptr(ks_input) again = open_again(input);
    if (!again)
        return start;
    g_autoptr(ks_positions) positions = ks_positions_new();
    g_autoptr(ks_yaml) yaml = ks_yaml_new(again, NULL);
    yaml->positions = positions;
    json_auto_t *model = ks_yaml_next_document(yaml) ? ks_yaml_read(yaml) : NULL;
    const json_t *fault;
    ks_model_check(model, &fault, NULL);
    const ks_position *position = ks_positions_get(positions, fault);
    return position ? *position : start;
}

static json_t *read_json(ks_input *input, GError **error)
{
    ks_position position = input->position;
    g_autoptr(GString) text = read_text(input, error);
    if (!text)
        return NULL;
    json_error_t problem;
    json_auto_t *model = json_loadb(text->str, text->len, JSON_REJECT_DUPLICATES, &problem);
    const json_t *fault;
    if (model && ks_model_check(model, &fault, error))
        return json_incref(model);
    if (model) {
        ks_position_prefix(locate_json_fault(input), error);
        return NULL;
    }
    ks_position_advance(&position, text->str, MAX(problem.position - 1, 0));
    ks_fail_at(position, error, "%s (a model is JSON, unless its file is .fga, .mod or .yaml)",
               problem.text);
    return NULL;
}

static json_t *parse_model(const char *text, size_t length, ks_position start, GError **error)
{
    g_autoptr(ks_positions) positions = ks_positions_new();
    json_auto_t *model = ks_language_parse(text, length, start, NULL, positions, error);
    return model && ks_language_validate(model, start, positions, error) ? json_incref(model)
                                                                         : NULL;
}

static json_t *read_language(ks_input *input, GError **error)
{
    ks_position start = input->position;
    g_autoptr(GString) text = read_text(input, error);
    return text ? parse_model(text->str, text->len, start, error) : NULL;
}

static json_t *read_module(const json_t *name, ks_position named_at, ks_positions *positions,
                           GError **error)
{
    g_autoptr(ks_input) input = ks_input_open_named(name, named_at, error);
    if (!input)
        return NULL;
    ks_position start = input->position;
    g_autoptr(GString) text = read_text(input, error);
    return text ? ks_language_parse(text->str, text->len, start, json_string_value(name), positions,
                                    error)
                : NULL;
}

static json_t *read_manifest(ks_input *input, GError **error)
{
    ks_position start = input->position;
    g_autoptr(ks_positions) positions = ks_positions_new();
    g_autoptr(ks_yaml) yaml = ks_yaml_new(input, error);
    yaml->positions = positions;
    json_auto_t *manifest = ks_yaml_next_document(yaml) ? ks_yaml_read(yaml) : NULL;
    if (yaml->has_failed || !ks_input_check(input, error))
        return NULL;
    const json_t *schema = json_object_get(manifest, "schema");
    const json_t *names = json_object_get(manifest, "contents");
    if (g_strcmp0(json_string_value(schema), "1.2") != 0 && json_real_value(schema) != 1.2) {
        ks_fail_at(schema ? *ks_positions_get(positions, schema) : start, error,
                   "an fga.mod needs schema: '1.2'");
        return NULL;
    }
    if (json_array_size(names) == 0) {
        ks_fail_at(start, error, "an fga.mod needs \"contents\", a list of the modules' files");
        return NULL;
    }

    json_auto_t *modules = json_array();
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);
        json_t *module = read_module(name, *ks_positions_get(positions, name), positions, error);
        if (json_array_append_new(modules, module) != 0)
            return NULL;
    }
    json_auto_t *model = ks_language_join(modules, positions, error);
    return model && ks_language_validate(model, start, positions, error) ? json_incref(model)
                                                                         : NULL;
}

static bool is_json(ks_input *input)
{
    return *ks_input_first_text(input) == '{' || ks_input_has_suffix(input, ".json");
}

static json_t *read_model(ks_input *input, GError **error)
{
    if (ks_input_has_suffix(input, ".mod"))
        return read_manifest(input, error);
    return is_json(input) ? read_json(input, error) : read_language(input, error);
}

/* libyaml does not tell how far a block is indented, so this compares it with the file. */
static size_t block_margin(const ks_input *input, size_t first_line, const char *block)
{
    g_autoptr(ks_input) again = open_again(input);
    if (!again)
        return 0;
    while (ks_input_skip_space(again) != EOF && again->position.line < first_line)
        ks_input_skip(again, 1);
    ks_position in_block = ks_position_start("");
    ks_position_advance(&in_block, block, strspn(block, " \t\n"));
    return again->position.column - MIN(in_block.column, again->position.column);
}

static json_t *read_inline_model(ks_yaml *yaml, GError **error)
{
    ks_position start = ks_yaml_position(yaml);
    bool is_block = yaml->event.type == YAML_SCALAR_EVENT &&
                    yaml->event.data.scalar.style == YAML_LITERAL_SCALAR_STYLE;
    json_auto_t *value = ks_yaml_read(yaml);
    const char *text = json_string_value(value);
    if (!text) {
        if (value)
            ks_fail_at(start, error, "write \"model: |\", and the model on the lines below it");
        return NULL;
    }
    if (is_block) {
        start.line++;
        start.column = 1 + block_margin(yaml->input, start.line, text);
        return parse_model(text, strlen(text), start, error);
    }
    /* The lines of a quoted text are not those of the file, so an error gives both places. */
    json_t *model = parse_model(text, strlen(text), ks_position_start("model"), error);
    if (!model)
        ks_position_prefix(start, error);
    return model;
}

/* As in `fga`, "model" is used even if there is also a "model_file". */
static json_t *read_store(ks_input *input, GError **error)
{
    ks_position position = input->position;
    g_autoptr(ks_yaml) yaml = ks_yaml_new(input, error);
    json_auto_t *name = NULL;
    for (bool is_mapping = ks_yaml_next_document(yaml) && ks_yaml_enter_mapping(yaml);;) {
        g_autofree char *key = is_mapping ? ks_yaml_next_key(yaml) : NULL;
        if (!key)
            break;
        if (ks_yaml_skip_null(yaml))
            continue;
        if (g_str_equal(key, "model"))
            return read_inline_model(yaml, error);
        if (g_str_equal(key, "model_file") && !name) {
            position = ks_yaml_position(yaml);
            name = ks_yaml_read(yaml);
        } else {
            ks_yaml_skip(yaml);
        }
    }
    if (yaml->has_failed || !ks_input_check(input, error))
        return NULL;
    if (!name) {
        ks_fail_at(position, error, "a store file needs \"model\" or \"model_file\"");
        return NULL;
    }
    g_autoptr(ks_input) named = ks_input_open_named(name, position, error);
    return named ? read_model(named, error) : NULL;
}

json_t *ks_model_file_read(const char *path, GError **error)
{
    g_autoptr(ks_input) input = ks_input_open(path, error);
    if (!input)
        return NULL;
    return ks_is_yaml_name(path) && !is_json(input) ? read_store(input, error)
                                                    : read_model(input, error);
}
