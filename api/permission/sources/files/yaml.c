#include "api/permission/sources/files/yaml.h"

#include <math.h>
#include <string.h>

/* libyaml takes quadratic time for deep nesting, and aliases can grow a value exponentially. */
enum { MAX_DEPTH = 64, MAX_ALIAS_SIZE = KS_INPUT_WINDOW };

/* The input stays at the start of the last chunk, so that a wrong byte in it can be located. */
static int read_chunk(void *data, unsigned char *buffer, size_t size, size_t *length)
{
    ks_yaml *yaml = data;
    ks_input_skip(yaml->input, yaml->chunk_length);
    yaml->chunk_offset += yaml->chunk_length;
    ks_slice text = ks_input_window(yaml->input);
    *length = yaml->chunk_length = MIN(size, text.length);
    memcpy(buffer, text.start, *length);
    return 1;
}

static ks_position position_at(const ks_yaml *yaml, yaml_mark_t mark)
{
    return (ks_position){yaml->input->position.file, mark.line + 1, mark.column + 1, false};
}

ks_position ks_yaml_position(const ks_yaml *yaml)
{
    return position_at(yaml, yaml->event.start_mark);
}

static bool fail_at(ks_yaml *yaml, ks_position position, const char *message)
{
    if (!yaml->has_failed)
        ks_fail_at(position, yaml->error, "%s", message);
    yaml->has_failed = true;
    yaml_event_delete(&yaml->event);
    return false;
}

bool ks_yaml_fail(ks_yaml *yaml, const char *message)
{
    return fail_at(yaml, ks_yaml_position(yaml), message);
}

static bool fail_syntax(ks_yaml *yaml)
{
    const yaml_parser_t *parser = &yaml->parser;
    if (parser->error == YAML_READER_ERROR) {
        ks_position position = yaml->input->position;
        size_t offset = MAX(parser->problem_offset, yaml->chunk_offset) - yaml->chunk_offset;
        ks_position_advance(&position, yaml->input->start, MIN(offset, yaml->chunk_length));
        g_autofree char *message = g_strconcat(parser->problem, "; save the file as UTF-8", NULL);
        return fail_at(yaml, position, message);
    }
    g_autofree char *message = g_strdup_printf(
        "%s%s%s; indent with spaces, and quote text that holds \": \" or \" #\"", parser->problem,
        parser->context ? " " : "", parser->context ? parser->context : "");
    return fail_at(yaml, position_at(yaml, parser->problem_mark), message);
}

static bool advance(ks_yaml *yaml)
{
    yaml_event_delete(&yaml->event);
    return !yaml->has_failed &&
           (yaml_parser_parse(&yaml->parser, &yaml->event) || fail_syntax(yaml));
}

static bool take(ks_yaml *yaml, yaml_event_type_t type)
{
    return yaml->event.type == type && advance(yaml);
}

ks_yaml *ks_yaml_new(ks_input *input, GError **error)
{
    ks_yaml *yaml = g_new(ks_yaml, 1);
    *yaml = (ks_yaml){.input = input, .error = error, .anchors = json_object()};
    yaml_parser_initialize(&yaml->parser);
    yaml_parser_set_input(&yaml->parser, read_chunk, yaml);
    advance(yaml);
    return yaml;
}

void ks_yaml_free(ks_yaml *yaml)
{
    yaml_event_delete(&yaml->event);
    yaml_parser_delete(&yaml->parser);
    json_decref(yaml->anchors);
    g_free(yaml);
}

bool ks_yaml_next_document(ks_yaml *yaml)
{
    return advance(yaml) && take(yaml, YAML_DOCUMENT_START_EVENT);
}

bool ks_yaml_enter_list(ks_yaml *yaml)
{
    return take(yaml, YAML_SEQUENCE_START_EVENT);
}

bool ks_yaml_enter_mapping(ks_yaml *yaml)
{
    return take(yaml, YAML_MAPPING_START_EVENT);
}

bool ks_yaml_has_more(ks_yaml *yaml)
{
    return !take(yaml, YAML_SEQUENCE_END_EVENT) && !take(yaml, YAML_MAPPING_END_EVENT) &&
           !yaml->has_failed;
}

static const char *scalar_text(const ks_yaml *yaml)
{
    return (const char *)yaml->event.data.scalar.value;
}

char *ks_yaml_next_key(ks_yaml *yaml)
{
    if (!ks_yaml_has_more(yaml))
        return NULL;
    if (yaml->event.type != YAML_SCALAR_EVENT) {
        ks_yaml_fail(yaml, "a key must be plain text");
        return NULL;
    }
    g_autofree char *key = g_strdup(scalar_text(yaml));
    yaml->size += strlen(key);
    return advance(yaml) ? g_steal_pointer(&key) : NULL;
}

/* Go's YAML library, which `fga` uses, allows underscores and takes a leading 0 for octal. */
static json_t *read_number(const char *text)
{
    if (!*text || !strchr("+-.0123456789", *text))
        return NULL;
    g_autoptr(GString) digits = g_string_new(NULL);
    for (const char *c = text; *c; c++)
        if (*c != '_')
            g_string_append_c(digits, *c);
    char *end;
    double number = (double)g_ascii_strtoll(digits->str, &end, 0);
    if (*end || fabs(number) >= (double)INT64_MAX)
        number = g_ascii_strtod(digits->str, &end);
    return *end ? NULL : json_real(number);
}

static bool is_plain(const ks_yaml *yaml, const char *const *spellings)
{
    const yaml_event_t *event = &yaml->event;
    return event->type == YAML_SCALAR_EVENT &&
           event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           g_strcmp0((const char *)event->data.scalar.tag, YAML_STR_TAG) != 0 &&
           (!spellings || g_strv_contains(spellings, scalar_text(yaml)));
}

static bool is_null(const ks_yaml *yaml)
{
    return is_plain(yaml, (const char *const[]){"", "~", "null", "Null", "NULL", NULL});
}

static json_t *read_scalar(ks_yaml *yaml)
{
    size_t length = yaml->event.data.scalar.length;
    if (strlen(scalar_text(yaml)) != length) {
        ks_yaml_fail(yaml, "text cannot hold a NUL");
        return NULL;
    }
    yaml->size += length;
    /* A key that has lost the lines below it must not pass for one that was set to null. */
    if (is_null(yaml))
        return length ? json_null() : json_object();
    if (is_plain(yaml, (const char *const[]){"true", "True", "TRUE", NULL}))
        return json_true();
    if (is_plain(yaml, (const char *const[]){"false", "False", "FALSE", NULL}))
        return json_false();
    json_t *number = is_plain(yaml, NULL) ? read_number(scalar_text(yaml)) : NULL;
    return number ? number : json_stringn_nocheck(scalar_text(yaml), length);
}

static json_t *read_alias(ks_yaml *yaml)
{
    json_t *pair = json_object_get(yaml->anchors, (const char *)yaml->event.data.alias.anchor);
    size_t size = json_integer_value(json_array_get(pair, 1));
    yaml->size += size;
    if (pair && size <= MAX_ALIAS_SIZE)
        return json_incref(json_array_get(pair, 0));
    ks_yaml_fail(yaml, pair ? "this alias stands for too much text"
                            : "this alias names no earlier anchor; quote text that starts with *");
    return NULL;
}

static json_t *read_value(ks_yaml *yaml, int depth);

static json_t *read_list(ks_yaml *yaml, int depth)
{
    json_t *list = json_array();
    while (ks_yaml_has_more(yaml))
        json_array_append_new(list, read_value(yaml, depth + 1));
    return list;
}

/* The key << copies the members of a mapping, or of several, unless they are set already. */
static bool merge(json_t *object, json_t *value)
{
    if (!json_is_array(value))
        return json_object_update_missing(object, value) == 0;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (json_object_update_missing(object, json_array_get(value, i)) != 0)
            return false;
    return true;
}

static json_t *read_mapping(ks_yaml *yaml, int depth)
{
    json_t *object = json_object();
    ks_position start = ks_yaml_position(yaml);
    for (;;) {
        ks_position position = ks_yaml_position(yaml);
        g_autofree char *key = ks_yaml_next_key(yaml);
        if (!key)
            break;
        if (json_object_get(object, key))
            fail_at(yaml, position, "this key is repeated; a list item may lack its \"- \"");
        json_object_set_new_nocheck(object, key, read_value(yaml, depth + 1));
    }
    json_auto_t *merged = json_incref(json_object_get(object, "<<"));
    json_object_del(object, "<<");
    if (merged && !merge(object, merged))
        fail_at(yaml, start, "<< needs a mapping, or a list of them");
    return object;
}

static const char *anchor_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return (const char *)event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return (const char *)event->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT:
        return (const char *)event->data.mapping_start.anchor;
    default:
        return NULL;
    }
}

static bool check_depth(ks_yaml *yaml, int depth)
{
    return depth <= MAX_DEPTH || ks_yaml_fail(yaml, "this is nested too deeply");
}

static json_t *read_value(ks_yaml *yaml, int depth)
{
    ks_position position = ks_yaml_position(yaml);
    g_autofree char *anchor = g_strdup(anchor_of(&yaml->event));
    size_t size_before = yaml->size++;
    json_auto_t *value = NULL;
    check_depth(yaml, depth);
    if (ks_yaml_enter_list(yaml)) {
        value = read_list(yaml, depth);
    } else if (ks_yaml_enter_mapping(yaml)) {
        value = read_mapping(yaml, depth);
    } else if (!yaml->has_failed) {
        value = yaml->event.type == YAML_ALIAS_EVENT ? read_alias(yaml) : read_scalar(yaml);
        advance(yaml);
    }
    if (yaml->has_failed)
        return NULL;
    if (anchor)
        json_object_set_new(yaml->anchors, anchor,
                            json_pack("[OI]", value, (json_int_t)(yaml->size - size_before)));
    if (yaml->positions)
        ks_positions_set(yaml->positions, value, position);
    return json_incref(value);
}

json_t *ks_yaml_read(ks_yaml *yaml)
{
    return read_value(yaml, 0);
}

static void skip_value(ks_yaml *yaml, int depth)
{
    /* A later value may refer to an anchor in this one. */
    if (anchor_of(&yaml->event))
        json_decref(read_value(yaml, depth));
    else if (ks_yaml_enter_list(yaml) || ks_yaml_enter_mapping(yaml))
        while (check_depth(yaml, depth) && ks_yaml_has_more(yaml))
            skip_value(yaml, depth + 1);
    else
        advance(yaml);
}

bool ks_yaml_skip(ks_yaml *yaml)
{
    skip_value(yaml, 0);
    return !yaml->has_failed;
}

bool ks_yaml_skip_null(ks_yaml *yaml)
{
    return is_null(yaml) && advance(yaml);
}
