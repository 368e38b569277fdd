#include "config/reader.h"

#include <jansson.h>
#include <string.h>

#include "config/file.h"

enum { MAX_DEPTH = 16, MAX_NODES = 200000, MAX_VARIABLE_BYTES = 64 << 10 };

void *ks_reader_keep(ks_reader *reader, void *block)
{
    g_ptr_array_add(reader->memory, block);
    return block;
}

static const char *location_at(ks_reader *reader, yaml_mark_t mark)
{
    return ks_reader_keep(reader, g_strdup_printf("%s:%zu", reader->file, mark.line + 1));
}

const char *ks_reader_location(ks_reader *reader, const yaml_node_t *node)
{
    return location_at(reader, node->start_mark);
}

#define FAIL(reader, node, ...)                                                                    \
    ks_config_fail((reader)->error, ks_reader_location(reader, node), __VA_ARGS__)

static yaml_node_t *node_at(ks_reader *reader, int index)
{
    return yaml_document_get_node(&reader->document, index);
}

static const char *scalar_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

/* Appends the value of `reference`, which is NAME or NAME:-default. */
static bool add_variable(ks_reader *reader, yaml_node_t *node, char *reference, GString *out)
{
    if (g_str_equal(reference, "$")) {
        g_string_append_c(out, '$');
        return true;
    }
    char *fallback = strstr(reference, ":-");
    if (fallback)
        *fallback = '\0';
    g_autofree char *file_variable = g_strconcat(reference, "_FILE", NULL);
    const char *value = g_getenv(reference), *path = g_getenv(file_variable);

    g_autofree char *content = NULL;
    g_autoptr(GError) failure = NULL;
    if (!(value && value[0]) && path && path[0]) {
        if (!g_hash_table_contains(reader->files, path)) {
            if (!ks_config_read_file(path, MAX_VARIABLE_BYTES, &content, NULL, &failure))
                return FAIL(reader, node, "%s: %s", file_variable, failure->message);
            g_hash_table_insert(reader->files, g_strdup(path), g_strdup(g_strchomp(content)));
        }
        value = g_hash_table_lookup(reader->files, path);
    }
    if (!(value && value[0]) && !fallback)
        return FAIL(reader, node, "the environment variable %s is not set", reference);
    g_string_append(out, value && value[0] ? value : fallback + 2);
    return true;
}

/* Sets `text` to NULL for a scalar that is empty or null. */
static bool expand_variables(ks_reader *reader, yaml_node_t *node, const char **text)
{
    static const char *const nulls[] = {"~", "null", "Null", "NULL", NULL};
    const char *rest = scalar_of(node);
    if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && g_strv_contains(nulls, rest))
        rest = "";

    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *start, *end; (start = strstr(rest, "${")) && (end = strchr(start, '}'));
         rest = end + 1) {
        g_string_append_len(out, rest, start - rest);
        g_autofree char *reference = g_strndup(start + 2, end - start - 2);
        if (!add_variable(reader, node, reference, out))
            return false;
        /* Each 64 bytes of text count as one more value against the budget. */
        if (out->len / 64 >= reader->budget)
            break;
    }
    g_string_append(out, rest);
    reader->budget -= MIN(reader->budget, 1 + out->len / 64);
    if (reader->budget == 0)
        return FAIL(reader, node, "the configuration expands to more than %d values", MAX_NODES);
    *text = g_strstrip(out->str)[0] ? ks_reader_keep(reader, g_strdup(out->str)) : NULL;
    return true;
}

KS_READER(ks_read_text)
{
    if (!scalar_of(node))
        return FAIL(reader, node, "%s takes one piece of text, but YAML reads a %s here; %s",
                    setting->name, node->type == YAML_MAPPING_NODE ? "mapping" : "list",
                    setting->advice ? setting->advice : "quote it if it starts with { or [");
    return expand_variables(reader, node, field);
}

KS_READER(ks_read_number)
{
    const char *text = NULL;
    if (!ks_read_text(reader, setting, node, &text))
        return false;
    return g_ascii_string_to_signed(text, 10, setting->min, setting->max, field, NULL) ||
           FAIL(reader, node,
                "%s must be a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT,
                setting->name, setting->min, setting->max);
}

typedef struct {
    const char *suffix;
    double factor;
} unit;

/* Reads a number with a unit. Returns false if it has none of `units`, or is out of range. */
static bool parse_quantity(const char *text, const unit *units, const ks_setting *setting,
                           int64_t *quantity)
{
    char *suffix;
    double amount = g_ascii_strtod(text, &suffix);
    for (; suffix != text && units->suffix; units++) {
        double product = amount * units->factor;
        if (g_ascii_strcasecmp(suffix + (*suffix == ' '), units->suffix) == 0 &&
            product >= (double)setting->min && product <= (double)setting->max) {
            *quantity = (int64_t)product;
            return true;
        }
    }
    return false;
}

KS_READER(ks_read_duration)
{
    static const unit units[] = {{"ms", 1e3}, {"s", 1e6},    {"", 1e6},
                                 {"m", 60e6}, {"h", 3600e6}, {0}};
    const char *text = NULL;
    if (!ks_read_text(reader, setting, node, &text))
        return false;
    return parse_quantity(text, units, setting, field) ||
           FAIL(reader, node, "%s must be a duration such as 500ms, 5s, 10m or 1h, from %gs to %gs",
                setting->name, setting->min / 1e6, setting->max / 1e6);
}

KS_READER(ks_read_size)
{
    static const unit units[] = {
        {"", 1},          {"MB", 1e6},     {"GB", 1e9},     {"MiB", 1 << 20},
        {"GiB", 1 << 30}, {"Mi", 1 << 20}, {"Gi", 1 << 30}, {0}};
    const char *text = NULL;
    if (!ks_read_text(reader, setting, node, &text))
        return false;
    return parse_quantity(text, units, setting, field) ||
           FAIL(reader, node, "%s must be a size such as 256MiB or 2GB, from %dMiB to %dGiB",
                setting->name, (int)(setting->min >> 20), (int)(setting->max >> 30));
}

KS_READER(ks_read_flag)
{
    const char *text = NULL;
    if (!ks_read_text(reader, setting, node, &text))
        return false;
    g_autofree char *word = g_ascii_strdown(text, -1);
    *(bool *)field = g_strv_contains((const char *[]){"true", "yes", "on", "1", NULL}, word);
    return *(bool *)field ||
           g_strv_contains((const char *[]){"false", "no", "off", "0", NULL}, word) ||
           FAIL(reader, node, "%s must be true or false", setting->name);
}

/*
 * One entry of a collection. A sequence's entries have no key, and a scalar counts as a sequence of
 * one.
 */
typedef struct {
    yaml_node_t *key, *value;
} entry;

static GArray *entries_of(ks_reader *reader, yaml_node_t *node)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(entry));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    if (node->type == YAML_SCALAR_NODE) {
        g_array_append_vals(entries, &(entry){NULL, node}, 1);
    } else if (node->type == YAML_SEQUENCE_NODE) {
        for (int *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
             item++)
            g_array_append_vals(entries, &(entry){NULL, node_at(reader, *item)}, 1);
    } else {
        for (yaml_node_pair_t *pair = node->data.mapping.pairs.start;
             pair < node->data.mapping.pairs.top; pair++) {
            entry found = {node_at(reader, pair->key), node_at(reader, pair->value)};
            const char *name = scalar_of(found.key);
            if (!name || !g_hash_table_add(seen, (void *)name)) {
                FAIL(reader, found.key, name ? "%s is given twice" : "%s",
                     name ? name : "a key must be a name; quote text that holds { or [");
                return NULL;
            }
            g_array_append_val(entries, found);
        }
    }
    return g_steal_pointer(&entries);
}

static void *keep_array(ks_reader *reader, GPtrArray *items)
{
    g_ptr_array_add(items, NULL);
    return items->len > 1 ? ks_reader_keep(reader, g_ptr_array_steal(items, NULL)) : NULL;
}

static json_t *scalar_to_json(ks_reader *reader, yaml_node_t *node)
{
    const char *text;
    if (!expand_variables(reader, node, &text))
        return NULL;
    if (node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return json_string_nocheck(text ? text : "");
    json_t *json = text ? json_loads(text, JSON_DECODE_ANY, NULL) : json_null();
    return json ? json : json_string_nocheck(text);
}

static json_t *to_json(ks_reader *reader, const ks_setting *setting, yaml_node_t *node, int depth)
{
    if (scalar_of(node))
        return scalar_to_json(reader, node);
    /* An alias can make a collection hold itself, or hold another many times. */
    if (depth == MAX_DEPTH || reader->budget <= 1) {
        FAIL(reader, node, "%s is too large or too deeply nested", setting->name);
        return NULL;
    }
    reader->budget--;
    g_autoptr(GArray) entries = entries_of(reader, node);
    json_auto_t *json = node->type == YAML_MAPPING_NODE ? json_object() : json_array();
    for (guint i = 0; entries && i < entries->len; i++) {
        entry *item = &g_array_index(entries, entry, i);
        /* YAML reads {now} without quotes as a mapping whose one key has no value. */
        if (item->key && item->value->start_mark.index == item->value->end_mark.index) {
            FAIL(reader, item->key, "in %s, %s has no value; %s", setting->name,
                 scalar_of(item->key), setting->advice);
            return NULL;
        }
        json_t *value = to_json(reader, setting, item->value, depth + 1);
        if (item->key ? json_object_set_new_nocheck(json, scalar_of(item->key), value)
                      : json_array_append_new(json, value))
            return NULL;
    }
    return entries ? json_incref(json) : NULL;
}

static bool read_json(ks_reader *reader, const ks_setting *setting, yaml_node_t *node,
                      const char **text)
{
    json_auto_t *json = to_json(reader, setting, node, 0);
    *text = json ? ks_reader_keep(reader, json_dumps(json, JSON_COMPACT)) : NULL;
    return *text || (json && FAIL(reader, node, "%s is not UTF-8 text", setting->name));
}

static bool add_texts(ks_reader *reader, const ks_setting *setting, yaml_node_t *node,
                      bool allows_names, GPtrArray *texts)
{
    g_autoptr(GArray) entries = entries_of(reader, node);
    if (!entries)
        return false;
    if (node->type == YAML_MAPPING_NODE && !allows_names)
        return FAIL(reader, node, "%s takes a list of texts; quote any that holds \": \"",
                    setting->name);

    for (guint i = 0; i < entries->len; i++) {
        entry *item = &g_array_index(entries, entry, i);
        if (!item->key && item->value->type == YAML_MAPPING_NODE) {
            if (!add_texts(reader, setting, item->value, allows_names, texts))
                return false;
            continue;
        }
        ks_config_text *text = ks_reader_keep(reader, g_new0(ks_config_text, 1));
        text->location = ks_reader_location(reader, item->value);
        if (item->key)
            text->name = ks_reader_keep(reader, g_strdup(scalar_of(item->key)));
        g_autofree char *name = item->key ? g_strconcat(setting->name, ".", text->name, NULL)
                                          : g_strconcat("an item of ", setting->name, NULL);
        ks_setting part = {.name = name, .advice = setting->advice};
        if (setting->takes_json && item->key && !scalar_of(item->value)
                ? !read_json(reader, &part, item->value, &text->text)
                : !ks_read_text(reader, &part, item->value, &text->text))
            return false;
        if (text->text)
            g_ptr_array_add(texts, text);
    }
    return true;
}

static bool read_texts(ks_reader *reader, const ks_setting *setting, yaml_node_t *node,
                       bool allows_names, ks_config_text ***field)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    if (!add_texts(reader, setting, node, allows_names, texts))
        return false;
    *field = keep_array(reader, texts);
    return *field || !setting->required || FAIL(reader, node, "%s is empty", setting->name);
}

KS_READER(ks_read_texts)
{
    return read_texts(reader, setting, node, false, field);
}

KS_READER(ks_read_pairs)
{
    return read_texts(reader, setting, node, true, field);
}

static bool fail_unknown_key(ks_reader *reader, const char *owner, const ks_section *section,
                             yaml_node_t *key)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (const ks_setting *setting = section->settings; setting->name; setting++)
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", setting->name);
    return FAIL(reader, key, "unknown key \"%s\"; %s takes %s", scalar_of(key), owner, known->str);
}

static bool read_setting(ks_reader *reader, const ks_setting *setting, yaml_node_t *parent,
                         yaml_node_t *node, void *object)
{
    if (setting->needed_for && !(setting->needed_for & reader->needs))
        return true;
    const char *text = NULL;
    if (node && scalar_of(node) && !expand_variables(reader, node, &text))
        return false;
    /* A section with nothing under it counts as present, and gets its defaults. */
    bool is_present = node && (text || !scalar_of(node) || setting->read == ks_read_section);

    yaml_node_t fallback = {.type = YAML_SCALAR_NODE, .start_mark = parent->start_mark};
    fallback.data.scalar.value = (yaml_char_t *)setting->fallback;
    if (is_present || setting->fallback)
        return setting->read(reader, setting, is_present ? node : &fallback,
                             (char *)object + setting->offset);
    return !setting->required ||
           FAIL(reader, node ? node : parent, "%s is required", setting->name);
}

static bool read_settings(ks_reader *reader, const ks_setting *owner, yaml_node_t *node,
                          void *object)
{
    const ks_section *section = owner->section;
    bool is_mapping = node->type == YAML_MAPPING_NODE;
    bool is_empty = scalar_of(node) && !scalar_of(node)[0];
    if (!is_mapping && !is_empty && !section->shorthand)
        return FAIL(reader, node, "%s takes keys and values", owner->name);

    g_autoptr(GArray) entries =
        is_mapping ? entries_of(reader, node) : g_array_new(0, 0, sizeof(entry));
    if (!entries)
        return false;
    g_autoptr(GHashTable) given = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < entries->len; i++) {
        entry *item = &g_array_index(entries, entry, i);
        const ks_setting *setting = section->settings;
        while (setting->name && !g_str_equal(setting->name, scalar_of(item->key)))
            setting++;
        if (!setting->name)
            return fail_unknown_key(reader, owner->name, section, item->key);
        g_hash_table_insert(given, (void *)setting, item->value);
    }
    for (const ks_setting *setting = section->settings; setting->name; setting++)
        if (!read_setting(reader, setting, node, g_hash_table_lookup(given, setting), object))
            return false;
    return is_mapping || is_empty || section->shorthand(reader, owner, node, object);
}

static void *read_object(ks_reader *reader, const ks_setting *owner, const entry *item)
{
    const ks_section *section = owner->section;
    const char **object = ks_reader_keep(reader, g_malloc0(section->size));
    const char *location = ks_reader_location(reader, item->key ? item->key : item->value);
    if (section->is_named) {
        object[0] = item->key ? ks_reader_keep(reader, g_strdup(scalar_of(item->key))) : NULL;
        object[1] = location;
    }
    if (!read_settings(reader, owner, item->value, object))
        return NULL;
    if (section->is_named && !object[0]) {
        FAIL(reader, item->value, "each of %s needs a name", owner->name);
        return NULL;
    }
    return !section->finish || section->finish(reader, object, location) ? object : NULL;
}

KS_READER(ks_read_section)
{
    *(void **)field = read_object(reader, setting, &(entry){NULL, node});
    return *(void **)field != NULL;
}

KS_READER(ks_read_sections)
{
    g_autoptr(GArray) entries = entries_of(reader, node);
    if (!entries)
        return false;
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    for (guint i = 0; i < entries->len; i++) {
        void *object = read_object(reader, setting, &g_array_index(entries, entry, i));
        if (!object)
            return false;
        g_ptr_array_add(objects, object);
    }
    *(void **)field = keep_array(reader, objects);
    return true;
}

static void start_parser(yaml_parser_t *parser, const char *text, size_t length)
{
    yaml_parser_initialize(parser);
    yaml_parser_set_input_string(parser, (const unsigned char *)text, length);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)

static bool fail_syntax(ks_reader *reader, const yaml_parser_t *parser)
{
    if (parser->error == YAML_READER_ERROR)
        return ks_config_fail(reader->error, reader->file, "%s at byte %zu; save the file as UTF-8",
                              parser->problem, parser->problem_offset);
    return ks_config_fail(
        reader->error, location_at(reader, parser->problem_mark),
        "%s%s%s; indent with spaces, and quote text that holds a comma, {, [, \": \" or \" #\"",
        parser->problem, parser->context ? " " : "", parser->context ? parser->context : "");
}

/* libyaml takes quadratic time to load deep nesting, so the depth is checked first. */
static bool check_structure(ks_reader *reader, const char *text, size_t length)
{
    g_auto(yaml_parser_t) parser;
    start_parser(&parser, text, length);
    yaml_event_type_t type = YAML_NO_EVENT;
    for (int depth = 0, documents = 0; type != YAML_STREAM_END_EVENT;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event))
            return fail_syntax(reader, &parser);
        type = event.type;
        yaml_mark_t mark = event.start_mark;
        yaml_event_delete(&event);

        depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
        documents += type == YAML_DOCUMENT_START_EVENT;
        if (depth > MAX_DEPTH)
            return ks_config_fail(reader->error, location_at(reader, mark),
                                  "nested more than %d deep", MAX_DEPTH);
        if (documents > 1)
            return ks_config_fail(reader->error, location_at(reader, mark),
                                  "a second document starts here; remove the ---");
    }
    return true;
}

void *ks_read_document(ks_reader *reader, const char *text, size_t length,
                       const ks_section *section)
{
    g_auto(yaml_parser_t) parser;
    start_parser(&parser, text, length);
    if (!check_structure(reader, text, length))
        return NULL;
    if (!yaml_parser_load(&parser, &reader->document)) {
        fail_syntax(reader, &parser);
        return NULL;
    }

    reader->budget = MAX_NODES;
    reader->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const ks_setting root_setting = {.name = "the file", .section = section};
    yaml_node_t *root = yaml_document_get_root_node(&reader->document);
    void *object = root ? read_object(reader, &root_setting, &(entry){NULL, root}) : NULL;
    if (!root)
        ks_config_fail(reader->error, reader->file, "the file is empty");
    yaml_document_delete(&reader->document);
    g_hash_table_unref(reader->files);
    return object;
}
