/*
 * jansson validates the whole body first. The values are then taken from the text one by one,
 * because a number must keep the digits that it was written with.
 */
#include "server/http/body.h"

#include "api/routes/csv.h"

const ks_problem ks_body_too_large = {413, "body_too_large", "The body is larger than 1 MiB.", 0};

enum { JSON_FLAGS = JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL };

typedef struct {
    ks_request_target *target;
    const char *at, *end;
} body_reader;

/* Skips white space and separators, and returns the character that follows. */
static char peek(body_reader *reader)
{
    reader->at += strspn(reader->at, " \t\r\n,:");
    return *reader->at;
}

/* JSON takes 5.0 and 5e3 for integers too, so such a number is rewritten as one. */
static const char *read_number(body_reader *reader, const char *text)
{
    enum { MAX_EXPONENT = 20 };
    size_t n_whole = strcspn(text, ".eE");
    const char *fraction = text + n_whole + (text[n_whole] == '.');
    size_t n_fraction = strcspn(fraction, "eE");
    int64_t exponent =
        fraction[n_fraction] ? g_ascii_strtoll(fraction + n_fraction + 1, NULL, 10) : 0;
    while (n_fraction > 0 && fraction[n_fraction - 1] == '0')
        n_fraction--;
    if (!text[n_whole] || exponent < (int64_t)n_fraction || exponent > MAX_EXPONENT)
        return text;
    g_autofree char *zeros = g_strnfill(exponent - n_fraction, '0');
    g_autoptr(GString) integer = g_string_new(NULL);
    g_string_printf(integer, "%.*s%.*s%s", (int)n_whole, text, (int)n_fraction, fraction, zeros);
    /* 0.5e1 would become 05, which a filter for JSON refuses. */
    for (int at = text[0] == '-'; integer->str[at] == '0' && integer->str[at + 1];)
        g_string_erase(integer, at, 1);
    return g_string_chunk_insert(reader->target->text, integer->str);
}

/* Returns a string's content, any other value as it is written, and NULL for null. */
static const char *read_value(body_reader *reader)
{
    if (peek(reader) == 'n') {
        reader->at += strlen("null");
        return NULL;
    }
    const char *start = reader->at;
    if (!strchr("\"[{", *start)) {
        reader->at += strcspn(start, " \t\r\n,]}");
        const char *text =
            g_string_chunk_insert_len(reader->target->text, start, reader->at - start);
        return g_ascii_isalpha(*text) ? text : read_number(reader, text);
    }
    json_error_t stop;
    json_auto_t *value =
        json_loadb(start, reader->end - start, JSON_FLAGS | JSON_DISABLE_EOF_CHECK, &stop);
    g_assert(value);
    reader->at += stop.position;
    return json_is_string(value)
               ? g_string_chunk_insert(reader->target->text, json_string_value(value))
               : g_string_chunk_insert_len(reader->target->text, start, stop.position);
}

/* Adds an argument for each item. Returns false if one is no plain value, or if there is none. */
static bool add_items(body_reader items, ks_argument argument)
{
    GArray *arguments = items.target->arguments;
    guint before = arguments->len;
    while (!strchr("[]{n", peek(&items))) {
        argument.is_unquoted = *items.at != '"';
        argument.value = read_value(&items);
        g_array_append_val(arguments, argument);
    }
    if (*items.at != ']')
        g_array_set_size(arguments, before);
    return arguments->len > before;
}

static void read_member(body_reader *reader)
{
    ks_argument argument = {.name = read_value(reader)};
    char first = peek(reader);
    body_reader items = {reader->target, reader->at + 1, reader->end};
    argument.is_unquoted = first != '"';
    argument.value = read_value(reader);
    argument.json = first == '[' || first == '{' ? argument.value : NULL;
    if (argument.value && !(first == '[' && add_items(items, argument)))
        g_array_append_val(reader->target->arguments, argument);
}

size_t ks_body_parsed_size(const GString *body)
{
    /* The whole body and one member are in jansson's nodes at the same time. */
    enum { COPIES = 6, VALUE_BYTES = 128, CONTAINER_BYTES = 512 };
    size_t size = COPIES * body->len;
    bool is_in_string = false;
    for (const char *at = body->str; at < body->str + body->len; at++) {
        if (*at == '\\')
            at++;
        else if (*at == '"')
            is_in_string = !is_in_string;
        else if (!is_in_string && (*at == ',' || *at == ':'))
            size += VALUE_BYTES;
        else if (!is_in_string && (*at == '[' || *at == '{'))
            size += CONTAINER_BYTES;
    }
    return size;
}

bool ks_body_parse(ks_request_target *target, const GString *body, GError **error)
{
    body_reader reader = {target, body->str, body->str + body->len};
    if (g_str_has_prefix(reader.at, KS_BYTE_ORDER_MARK))
        reader.at += strlen(KS_BYTE_ORDER_MARK);
    if (reader.at == reader.end)
        return true;
    json_error_t fault;
    json_auto_t *whole =
        json_loadb(reader.at, reader.end - reader.at, JSON_FLAGS | JSON_REJECT_DUPLICATES, &fault);
    if (!whole)
        return ks_api_fail(error, KS_API_BAD_PARAMETER, "The body is not valid JSON: %s.",
                           json_error_code(&fault) == json_error_null_character ? "a text holds NUL"
                                                                                : fault.text);
    if (!json_is_object(whole) || memchr(body->str, '\0', body->len))
        return ks_api_fail(error, KS_API_BAD_PARAMETER, "The body must be a JSON object.");
    reader.at = strchr(reader.at, '{') + 1;
    for (size_t i = 0; i < json_object_size(whole); i++)
        read_member(&reader);
    return true;
}
