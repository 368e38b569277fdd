#include "api/declared/plan/parse.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "api/arguments.h"
#include "db/instant.h"

#define TIMESTAMP_PHRASE "a date or a time such as 2025-01-02T03:04:05Z"

/* A reader puts the value's text for the database in `out`, which holds the caller's at first. */
typedef struct {
    const ks_dialect *dialect;
    const ks_input *input;
    ks_type type;
    GString *out;
} reading;

bool ks_looks_like_a_number(const char *text)
{
    static GRegex *number;
    if (g_once_init_enter(&number))
        g_once_init_leave(&number, g_regex_new("\\A" KS_NUMBER_PATTERN "\\z", 0, 0, NULL));
    return g_regex_match(number, text, 0, NULL);
}

/* To JSON Schema, 5.0 is an integer, and some clients send it like that. Returns the new length. */
static size_t remove_zero_fraction(const reading *r, char *text)
{
    if (r->input->origin == KS_FROM_FILTER && g_str_has_suffix(text, ".0"))
        *strrchr(text, '.') = '\0';
    return strlen(text);
}

static bool read_integer(reading *r)
{
    r->type = KS_INT;
    g_string_truncate(r->out, remove_zero_fraction(r, r->out->str));
    if (r->input->may_be_boolean &&
        (g_str_equal(r->out->str, "true") || g_str_equal(r->out->str, "false")))
        g_string_assign(r->out, r->out->str[0] == 't' ? "1" : "0");
    return g_ascii_string_to_signed(r->out->str, 10, INT64_MIN, INT64_MAX, NULL, NULL) ||
           (r->dialect->has_unsigned_integers &&
            g_ascii_string_to_unsigned(r->out->str, 10, 0, UINT64_MAX, NULL, NULL));
}

static bool read_number(reading *r)
{
    double number = g_ascii_strtod(r->out->str, NULL);
    /* Such a database binds other numbers as doubles, which round and divide differently. */
    if (r->dialect->is_dynamically_typed &&
        g_ascii_string_to_signed(r->out->str, 10, INT64_MIN, INT64_MAX, NULL, NULL))
        r->type = KS_INT;
    return ks_looks_like_a_number(r->out->str) && isfinite(number);
}

static bool read_boolean(reading *r)
{
    bool truth;
    if (!ks_parse_boolean(r->out->str, &truth))
        return r->dialect->booleans_are_integers && r->input->appears_in_sql && read_integer(r);
    g_string_assign(r->out, truth ? "1" : "0");
    return true;
}

/* This takes the alphabet for URLs too, and a space for a + that was not escaped. */
static bool read_bytes(reading *r)
{
    g_strdelimit(g_strdelimit(r->out->str, " -", '+'), "_", '/');
    size_t digits = strspn(r->out->str, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/");
    size_t padding = strspn(r->out->str + digits, "=");
    if (digits + padding != r->out->len || padding > 2 || r->out->len % 4)
        return false;
    gsize length = 0;
    if (r->out->len)
        g_base64_decode_inplace(r->out->str, &length);
    g_string_truncate(r->out, length);
    return true;
}

static bool read_json(reading *r)
{
    json_auto_t *parsed =
        json_loads(r->out->str, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    return parsed != NULL;
}

static bool read_uuid(reading *r)
{
    g_string_ascii_down(r->out);
    return g_uuid_string_is_valid(r->out->str);
}

/* A time with a zone is converted to UTC. A time without one is taken as it stands. */
static bool read_time(reading *r)
{
    int64_t instant;
    if (!(r->type == KS_TIME ? ks_time_of_day_parse : ks_instant_parse)(r->out->str, &instant))
        return false;
    /* A date would lose the time of day, unless the database compares both as instants. */
    bool has_time = r->type == KS_DATE && instant % KS_MICROSECONDS_PER_DAY;
    char text[KS_SCALAR_SIZE];
    ks_instant_format(text, instant, has_time ? KS_TIMESTAMP : r->type);
    g_string_assign(r->out, text);
    return !has_time || r->dialect->is_dynamically_typed;
}

static const struct {
    const char *name;
    const char *phrase;
    const char *sample;
    bool (*read)(reading *r); /* NULL takes any text. */
} types[KS_TYPE_COUNT] = {
    [KS_NULL] = {"text", "text", "1", NULL},
    [KS_INT] = {"integer", "an integer", "1", read_integer},
    [KS_DECIMAL] = {"decimal", "a decimal number", "1", read_number},
    [KS_FLOAT] = {"float", "a number", "1", read_number},
    [KS_DOUBLE] = {"float", "a number", "1", read_number},
    [KS_BOOL] = {"boolean", "true or false", "1", read_boolean},
    [KS_TEXT] = {"text", "text", "1", NULL},
    [KS_BYTES] = {"bytes", "base64", "AA==", read_bytes},
    [KS_JSON] = {"json", "JSON", "1", read_json},
    [KS_DATE] = {"date", "a date such as 2025-01-02", "2025-01-02", read_time},
    [KS_TIME] = {"time", "a time such as 03:04:05", "03:04:05", read_time},
    [KS_TIMESTAMP] = {"timestamp", TIMESTAMP_PHRASE, "2025-01-02", read_time},
    [KS_TIMESTAMPTZ] = {"timestamp", TIMESTAMP_PHRASE, "2025-01-02", read_time},
    [KS_UUID] = {"uuid", "a UUID", "00000000-0000-4000-8000-000000000000", read_uuid},
};

const char *ks_type_phrase(ks_type type)
{
    return types[type].phrase;
}

const char *ks_type_name(ks_type type)
{
    return types[type].name;
}

/* Where two types share a name, the later one is meant. */
ks_type ks_type_named(const char *name)
{
    ks_type type = KS_TYPE_COUNT - 1;
    while (type > KS_NULL && g_ascii_strcasecmp(name, types[type].name) != 0)
        type--;
    return type == KS_TIMESTAMPTZ ? KS_TIMESTAMP : type;
}

ks_type ks_common_type(ks_type one, ks_type other)
{
    bool are_dates = ks_is_time(one) && ks_is_time(other) && one != KS_TIME && other != KS_TIME;
    /* Among numbers and among dates, the later type in ks_type holds more. */
    return one == other || are_dates || (ks_is_number(one) && ks_is_number(other)) ? MAX(one, other)
                                                                                   : KS_NULL;
}

/* Takes a value that only this database has, such as 0000-00-00, as api/row_json.c printed it. */
static bool read_unusual(reading *r, const char *text)
{
    const char *pattern = r->dialect->unusual_values[r->input->type];
    g_autofree char *whole = pattern ? g_strconcat("\\A(?:", pattern, ")\\z", NULL) : NULL;
    if (!whole || !g_regex_match_simple(whole, text, 0, 0))
        return false;
    r->type = r->input->type;
    g_string_assign(r->out, text);
    if (r->type == KS_TIMESTAMP || r->type == KS_TIMESTAMPTZ) {
        g_string_replace(r->out, "T", " ", 1);
        g_string_replace(r->out, "Z", "", 1);
    }
    return true;
}

/* The database reads a string. Any other item of a filter must be of the array's own type. */
static bool fits_array(const ks_input *input, const json_t *item)
{
    ks_type type = input->array.item_type;
    if (input->origin != KS_FROM_FILTER || type == KS_JSON || type == KS_NULL)
        return true;
    return json_is_number(item)    ? ks_is_number(type)
           : json_is_boolean(item) ? type == KS_BOOL
                                   : !json_is_object(item);
}

/* Appends the item at the start of `json`. Returns its length, or 0 if it is of the wrong type. */
static size_t append_array_item(const reading *r, const char *json, size_t size)
{
    json_error_t end;
    json_auto_t *item = json_loadb(
        json, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_DISABLE_EOF_CHECK, &end);
    g_assert(item);
    g_autofree char *written = g_strndup(json, end.position);
    ks_type type = r->input->array.item_type;
    if (type == KS_INT)
        remove_zero_fraction(r, written);
    const char *text = json_is_string(item) && type != KS_JSON ? json_string_value(item) : written;
    if (json_is_null(item) || r->input->array.is_vector)
        g_string_append(r->out, json_is_null(item) ? "NULL" : text);
    else
        ks_sql_append_array_item(r->out, text);
    return fits_array(r->input, item) ? end.position : 0;
}

/*
 * An array is printed as JSON. Its numbers are copied as they are written, because a double would
 * change their digits. Any other text is left for the database to read.
 */
static bool read_array(reading *r)
{
    json_auto_t *array = json_loads(r->out->str, JSON_DECODE_INT_AS_REAL, NULL);
    if (!json_is_array(array))
        return true;
    g_autoptr(GString) json = g_string_new(r->out->str);
    const char *brackets = r->input->array.is_vector ? "[]" : "{}";
    g_string_truncate(r->out, 0);
    size_t start = strcspn(json->str, "[");
    for (size_t at = start; at < json->len;) {
        char c = json->str[at];
        /* Among JSON items, an inner bracket starts an item and not another dimension. */
        bool starts_item = c == '[' && r->input->array.item_type == KS_JSON && at > start;
        if (g_ascii_isspace(c)) {
            at++;
        } else if (strchr("[],", c) && !starts_item) {
            g_string_append_c(r->out, c == ',' ? c : brackets[c == ']']);
            at++;
        } else {
            size_t length = append_array_item(r, json->str + at, json->len - at);
            if (!length)
                return false;
            at += length;
        }
    }
    return true;
}

/* An empty vector stands in for any other in a trial, and the database always refuses it. */
static bool has_declared_length(const reading *r)
{
    size_t count = 1;
    for (const char *at = r->out->str; (at = strchr(at, ',')); at++)
        count++;
    unsigned length = r->input->array.length;
    return !length || count == length || g_str_equal(r->out->str, "[]");
}

/* The database would fail only on a row that matched so far, and so reveal that row's text. */
static bool ends_with_lone_escape(const reading *r)
{
    size_t count = 0;
    while (count < r->out->len && r->out->str[r->out->len - 1 - count] == r->input->final_escape)
        count++;
    return r->input->final_escape && count % 2 == 1;
}

/* The callers "007" and "7" are different people, so only one spelling may stand for a number. */
static bool is_exact_claim(const reading *r, const char *text)
{
    const char *digits = text + (text[0] == '-');
    return !ks_is_number(r->type) ||
           (g_ascii_isdigit(digits[0]) && !(digits[0] == '0' && g_ascii_isdigit(digits[1])) &&
            !g_ascii_isspace(text[strlen(text) - 1]));
}

bool ks_parse_value(ks_params *params, const ks_dialect *dialect, const ks_input *input,
                    const char *text)
{
    g_autoptr(GString) out = g_string_new(text);
    reading r = {dialect, input, input->type ? input->type : KS_TEXT, out};
    if (types[r.type].read && r.type != KS_BYTES)
        g_string_truncate(out, strlen(g_strstrip(out->str)));
    if ((input->array.dimensions && !(read_array(&r) && has_declared_length(&r))) ||
        (types[r.type].read && !types[r.type].read(&r) && !read_unusual(&r, text)) ||
        (input->origin == KS_FROM_CLAIM && !is_exact_claim(&r, text)) || ends_with_lone_escape(&r))
        return false;
    ks_params_add(params, &(ks_value){out->str, out->len, r.type});
    return true;
}

const char *ks_sample_text(const ks_input *input)
{
    return input->labels             ? input->labels[0]
           : input->array.dimensions ? "[]"
                                     : types[input->type].sample;
}

void ks_plan_samples(const ks_plan *plan, ks_params *params)
{
    ks_params_init(params);
    for (guint i = 0; i < plan->inputs->len; i++) {
        const ks_input *input = &g_array_index(plan->inputs, ks_input, i);
        ks_params_begin(params, input->name);
        ks_parse_value(params, plan->dialect, input, ks_sample_text(input));
    }
}
