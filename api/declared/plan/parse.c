#include "api/declared/plan/parse.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#define TIMESTAMP_PHRASE "a date or a time such as 2025-01-02T03:04:05Z (in a URL, + is %2B)"

enum { DATE_LENGTH = sizeof "2025-01-02" - 1, SECONDS_LENGTH = sizeof "2025-01-02 03:04:05" - 1 };

static const struct {
    const char *name;
    const char *phrase;
    const char *pattern;
} types[KS_TYPE_COUNT] = {
    [KS_NULL] = {NULL, "text", NULL},
    [KS_INT] = {"integer", "an integer", NULL},
    [KS_DECIMAL] = {"decimal", "a decimal number", "-?[0-9]{1,65}(\\.[0-9]{1,65})?"},
    [KS_FLOAT] = {NULL, "a number", "-?[0-9]+(\\.[0-9]+)?([eE][-+]?[0-9]+)?"},
    [KS_DOUBLE] = {"float", "a number", "-?[0-9]+(\\.[0-9]+)?([eE][-+]?[0-9]+)?"},
    [KS_BOOL] = {"boolean", "true or false", "(?i)true|false|1|0"},
    [KS_TEXT] = {"text", "text", NULL},
    [KS_BYTES] = {"bytes", "base64 (in a URL, + is %2B)",
                  "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"},
    [KS_JSON] = {"json", "JSON", NULL},
    [KS_DATE] = {"date", "a date such as 2025-01-02", "[0-9]{4}-[0-9]{2}-[0-9]{2}"},
    [KS_TIME] = {"time", "a time such as 03:04:05",
                 "([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\\.[0-9]{1,6})?"},
    [KS_TIMESTAMP] = {"timestamp", TIMESTAMP_PHRASE, NULL},
    [KS_TIMESTAMPTZ] = {NULL, TIMESTAMP_PHRASE, NULL},
    [KS_UUID] = {"uuid", "a UUID", NULL},
};

const char *ks_type_phrase(ks_type type)
{
    return types[type].phrase;
}

static const char *sample_text(ks_type type)
{
    static const char *const samples[KS_TYPE_COUNT] = {
        [KS_BYTES] = "AA==",
        [KS_DATE] = "2025-01-02",
        [KS_TIME] = "03:04:05",
        [KS_TIMESTAMP] = "2025-01-02",
        [KS_TIMESTAMPTZ] = "2025-01-02",
        [KS_UUID] = "00000000-0000-4000-8000-000000000000",
    };
    return samples[type] ? samples[type] : "1";
}

ks_type ks_type_named(const char *name)
{
    ks_type type = KS_TYPE_COUNT - 1;
    while (type > KS_NULL && (!types[type].name || g_ascii_strcasecmp(name, types[type].name) != 0))
        type--;
    return type;
}

static bool matches_pattern(ks_type type, const char *text)
{
    static GRegex *compiled[KS_TYPE_COUNT];
    if (!types[type].pattern)
        return true;
    if (g_once_init_enter(&compiled[type])) {
        g_autofree char *whole = g_strconcat("\\A(?:", types[type].pattern, ")\\z", NULL);
        g_once_init_leave(&compiled[type], g_regex_new(whole, 0, 0, NULL));
    }
    return g_regex_match(compiled[type], text, 0, NULL);
}

/* The year is written separately, because GLib does not pad it to four digits. */
static char *format_time(GDateTime *time, const char *after_year)
{
    g_autofree char *rest = g_date_time_format(time, after_year);
    return g_strdup_printf("%04d-%s", g_date_time_get_year(time), rest);
}

/*
 * Writes a time with the separator, digits and zone of `stored`, so that the two compare as text.
 */
static char *format_like(GDateTime *time, const char *stored, GTimeZone *zone)
{
    g_autoptr(GDateTime) local = g_date_time_to_timezone(time, zone);
    g_autofree char *full = local ? format_time(local, "%m-%d %T.%f000") : NULL;
    if (!full)
        return NULL;
    full[DATE_LENGTH] = stored[DATE_LENGTH];
    size_t kept = SECONDS_LENGTH + strspn(stored + SECONDS_LENGTH, ".0123456789");
    const char *suffix = stored + kept;
    kept = MIN(kept, strlen(full));
    /* Any finer digits follow the zone, so the text sorts just after the time that lacks them. */
    bool is_finer = strpbrk(full + kept, "123456789") != NULL;
    return g_strdup_printf("%.*s%s%s", (int)kept, full, suffix, is_finer ? full + kept : "");
}

/* A time with a zone is converted to UTC. A time without one is taken as it stands. */
static char *parse_timestamp(const char *text, const ks_input *input)
{
    g_autofree char *full =
        g_strconcat(text, matches_pattern(KS_DATE, text) ? "T00:00:00" : "", NULL);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) given = g_date_time_new_from_iso8601(full, utc);
    g_autoptr(GDateTime) time = given ? g_date_time_to_utc(given) : NULL;
    if (!time)
        return NULL;
    if (input->type == KS_DATE)
        return g_strdup(text);
    g_autoptr(GDateTime) stored_time =
        input->stored_like ? g_date_time_new_from_iso8601(input->stored_like, utc) : NULL;
    if (stored_time && strlen(input->stored_like) >= SECONDS_LENGTH)
        return format_like(time, input->stored_like, g_date_time_get_timezone(stored_time));
    char *formatted =
        format_time(time, g_date_time_get_microsecond(time) ? "%m-%d %T.%f" : "%m-%d %T");

    /*
     * Stored times may stop at the day or the minute. As text, `2025-01-02` is less than
     * `2025-01-02 00:00:00`, so the zeros that the stored times lack are dropped.
     */
    size_t kept = input->stored_like ? strlen(input->stored_like) : 0;
    if (kept >= DATE_LENGTH && kept < SECONDS_LENGTH) {
        formatted[DATE_LENGTH] = kept > DATE_LENGTH ? input->stored_like[DATE_LENGTH] : ' ';
        if (!formatted[kept + strspn(formatted + kept, " :0")])
            formatted[kept] = '\0';
    }
    return formatted;
}

/* Returns the text to bind, or NULL to bind the caller's own. It may also clear `is_valid`. */
static char *normalise(const ks_dialect *dialect, const ks_input *input, ks_value *value,
                       bool *is_valid)
{
    const char *text = value->text;
    switch (value->type) {
    case KS_INT:
        *is_valid = ks_value_is_well_formed(value) ||
                    (dialect->has_unsigned_integers &&
                     g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, NULL, NULL));
        return NULL;
    case KS_FLOAT:
    case KS_DOUBLE:
        *is_valid = isfinite(g_ascii_strtod(text, NULL));
        return NULL;
    case KS_BOOL:
        return g_strdup(strchr("1tT", text[0]) ? "1" : "0");
    case KS_UUID:
        *is_valid = ks_value_is_well_formed(value);
        return g_ascii_strdown(text, -1);
    case KS_JSON: {
        json_auto_t *parsed = json_loads(text, JSON_DECODE_ANY, NULL);
        *is_valid = parsed != NULL;
        return NULL;
    }
    case KS_DATE:
    case KS_TIMESTAMP:
    case KS_TIMESTAMPTZ: {
        char *time = parse_timestamp(text, input);
        *is_valid = time != NULL;
        return time;
    }
    default:
        return NULL;
    }
}

bool ks_parse_value(ks_params *params, const ks_dialect *dialect, const ks_input *input,
                    const char *text)
{
    ks_type type = input->type;
    ks_value value = {text, strlen(text), type};
    /* An SQLite expression has no type and does not equal both 5 and '5', so the text decides. */
    if (type == KS_NULL)
        value.type = ks_value_is_well_formed(&(ks_value){text, 0, KS_INT}) ? KS_INT
                     : matches_pattern(KS_DOUBLE, text)                    ? KS_DOUBLE
                                                                           : KS_TEXT;
    bool is_valid = matches_pattern(value.type, text);
    g_autofree char *normal = is_valid ? normalise(dialect, input, &value, &is_valid) : NULL;
    if (!is_valid)
        return false;

    gsize length = normal ? strlen(normal) : value.length;
    if (type == KS_BYTES)
        normal = (char *)g_base64_decode(text, &length);
    ks_params_add(params, &(ks_value){normal ? normal : text, length, value.type});
    return true;
}

void ks_plan_samples(const ks_plan *plan, ks_params *params)
{
    ks_params_init(params);
    for (guint i = 0; i < plan->inputs->len; i++) {
        const ks_input *input = &g_array_index(plan->inputs, ks_input, i);
        ks_params_begin(params, input->name);
        ks_parse_value(params, plan->dialect, input,
                       input->labels ? input->labels[0] : sample_text(input->type));
    }
}
