/* Reads tuples from CSV with the columns of `fga tuple read`, in any order. */
#include <csv.h>
#include <string.h>

#include "api/permission/sources/files/tuples.h"

/* The columns up to OBJECT_ID are required. */
typedef enum {
    USER_TYPE,
    USER_ID,
    RELATION,
    OBJECT_TYPE,
    OBJECT_ID,
    USER_RELATION,
    CONDITION_NAME,
    CONDITION_CONTEXT,
    COLUMN_COUNT,
} column;

static const char *const column_names[] = {
    "user_type",     "user_id",        "relation",          "object_type", "object_id",
    "user_relation", "condition_name", "condition_context", NULL,
};

typedef struct {
    ks_input *input;
    const ks_tuple_sink *sink;
    GError **error;
    GPtrArray *row;
    ks_position position; /* This is where the row starts. */
    bool is_row_complete;
    bool has_text;
    bool has_bad_bytes;
    guint width;               /* This counts the header's fields. It is 0 before the header. */
    guint place[COLUMN_COUNT]; /* Each is the index of the column plus 1, or 0 if it is absent. */
} csv_reader;

typedef struct csv_parser csv_parser;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(csv_parser, csv_free)

static void add_field(void *text, size_t length, void *data)
{
    csv_reader *r = data;
    r->has_text |= length > 0;
    r->has_bad_bytes |= !g_utf8_validate_len(text, length, NULL);
    g_ptr_array_add(r->row, g_strndup(length ? text : "", length));
}

static void end_row(int terminator G_GNUC_UNUSED, void *data)
{
    ((csv_reader *)data)->is_row_complete = true;
}

/* Returns COLUMN_COUNT for an unknown name. */
static column find_column(const char *heading)
{
    g_autofree char *name = g_strdelimit(g_strstrip(g_ascii_strdown(heading, -1)), " -", '_');
    column c = 0;
    while (c < COLUMN_COUNT && !g_str_equal(name, column_names[c]))
        c++;
    return c;
}

static bool read_header(csv_reader *r)
{
    /* A spreadsheet may add empty columns on the right. */
    for (r->width = r->row->len; !*(char *)r->row->pdata[r->width - 1];)
        r->width--;
    const char *unknown = NULL;
    for (guint i = 0; i < r->width; i++) {
        column c = find_column(r->row->pdata[i]);
        if (c == COLUMN_COUNT)
            unknown = unknown ? unknown : r->row->pdata[i];
        else if (r->place[c])
            return ks_fail_at(r->position, r->error, "the column %s is repeated", column_names[c]);
        else
            r->place[c] = i + 1;
    }
    for (column c = 0; c < COLUMN_COUNT; c++) {
        /* The unknown column may be the absent one, misspelled. */
        if (!r->place[c] && unknown) {
            g_autofree char *names = g_strjoinv(", ", (char **)column_names);
            return ks_fail_at(r->position, r->error,
                              "the first row must name the columns, and \"%s\" is not one of %s",
                              unknown, names);
        }
        if (!r->place[c] && c <= OBJECT_ID)
            return ks_fail_at(r->position, r->error, "the column %s is missing", column_names[c]);
    }
    return true;
}

static const char *field(const csv_reader *r, column c)
{
    return r->place[c] ? r->row->pdata[r->place[c] - 1] : "";
}

/* A short row may have lost its condition, and a long one may have split an id. */
static bool check_width(csv_reader *r)
{
    guint width = r->row->len;
    while (width > r->width && !*(char *)r->row->pdata[width - 1])
        width--;
    return width == r->width ||
           ks_fail_at(r->position, r->error, "this row has %u fields, but the first row has %u",
                      width, r->width);
}

static bool add_condition(csv_reader *r, json_t *tuple)
{
    const char *name = field(r, CONDITION_NAME), *text = field(r, CONDITION_CONTEXT);
    json_error_t problem;
    json_t *context =
        *text ? json_loads(text, KS_TUPLE_JSON_FLAGS | JSON_DECODE_ANY, &problem) : NULL;
    if (*text && !context)
        return ks_fail_at(r->position, r->error, "condition_context is not JSON: %s", problem.text);
    if (*name || *text)
        json_object_set_new(tuple, "condition",
                            json_pack("{ssso*}", "name", name, "context", context));
    return true;
}

static bool check_same_header(csv_reader *r)
{
    for (column c = 0; c < COLUMN_COUNT; c++)
        if (r->place[c] && find_column(field(r, c)) != c)
            return ks_fail_at(r->position, r->error, "these columns differ from the first row's");
    return true;
}

static bool read_tuple(csv_reader *r)
{
    if (!check_width(r))
        return false;
    /* Exports that were joined into one file repeat the header. */
    if (g_str_equal(field(r, USER_TYPE), column_names[USER_TYPE]) &&
        g_str_equal(field(r, USER_ID), column_names[USER_ID]))
        return check_same_header(r);
    const char *user_relation = field(r, USER_RELATION);
    json_auto_t *tuple =
        json_pack("{ss++++ssss++}", "user", field(r, USER_TYPE), ":", field(r, USER_ID),
                  *user_relation ? "#" : "", user_relation, "relation", field(r, RELATION),
                  "object", field(r, OBJECT_TYPE), ":", field(r, OBJECT_ID));
    return add_condition(r, tuple) &&
           ks_tuples_emit(tuple, r->position, r->input, r->sink, r->error);
}

/* Feeds libcsv one line at a time, so that it stops after one row. */
static bool parse_row(csv_reader *r, csv_parser *parser)
{
    g_ptr_array_set_size(r->row, 0);
    r->is_row_complete = r->has_text = false;
    r->position = r->input->position;
    for (size_t size = 0; !r->is_row_complete;) {
        ks_slice text = ks_input_window(r->input);
        if (!text.length)
            return csv_fini(parser, add_field, end_row, r) == 0 ||
                   ks_fail_at(r->position, r->error, "a quote in this row is never closed");
        size_t length = MIN(strcspn(text.start, "\r\n") + 1, text.length);
        if ((size += length) > KS_INPUT_WINDOW)
            return ks_fail_at(r->position, r->error,
                              "this row is over %d KB; a quote may be missing",
                              KS_INPUT_WINDOW >> 10);
        size_t parsed = csv_parse(parser, text.start, length, add_field, end_row, r);
        ks_input_skip(r->input, parsed);
        if (parsed < length)
            return ks_fail_at(r->input->position, r->error,
                              "a field that holds a quote must be in quotes, and double its own");
    }
    return true;
}

/* No column's name holds a separator, so the first one in the header is the file's separator. */
static char find_separator(ks_input *input)
{
    const char *separator = strpbrk(ks_input_first_text(input), ",;\t");
    return separator ? *separator : ',';
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

bool ks_tuples_read_csv(ks_input *input, const ks_tuple_sink *sink, GError **error)
{
    g_autoptr(GPtrArray) row = g_ptr_array_new_with_free_func(g_free);
    csv_reader r = {.input = input, .sink = sink, .error = error, .row = row};
    g_auto(csv_parser) parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser, find_separator(input));
    csv_set_space_func(&parser, is_space);
    while (ks_input_window(input).length) {
        if (!parse_row(&r, &parser))
            return false;
        if (r.has_bad_bytes)
            return ks_fail_at(r.position, error,
                              "this row has a NUL or is not UTF-8; save the file as UTF-8");
        if (r.has_text && !(r.width ? read_tuple(&r) : read_header(&r)))
            return false;
    }
    return true;
}
