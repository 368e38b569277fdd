#include "api/permission/conditions/cel/functions.h"

#include <math.h>
#include <string.h>

#include "api/permission/conditions/cel/formats.h"
#include "api/permission/conditions/cel/operators.h"
#include "api/permission/conditions/cel/pattern.h"

enum { YEAR, MONTH, DAY_OF_YEAR, DAY_OF_MONTH, DATE, DAY_OF_WEEK, HOURS, MINUTES, SECONDS, MILLIS };

static ks_cel_value identity(const ks_cel_call *call)
{
    return call->a;
}

static ks_cel_value size(const ks_cel_call *call)
{
    return ks_cel_int(call->a.kind == KS_CEL_STRING ? g_utf8_strlen(call->a.text, -1)
                                                    : call->a.length);
}

static ks_cel_value to_int(const ks_cel_call *call)
{
    ks_cel_value a = call->a;
    int64_t parsed;
    if (a.kind == KS_CEL_DOUBLE && fabs(a.real) < 0x1p63)
        return ks_cel_int((int64_t)a.real);
    if (a.kind == KS_CEL_STRING &&
        g_ascii_string_to_signed(a.text, 10, INT64_MIN, INT64_MAX, &parsed, NULL))
        return ks_cel_int(parsed);
    if (a.kind == KS_CEL_TIMESTAMP || (a.kind == KS_CEL_UINT && a.natural <= INT64_MAX))
        return ks_cel_int(a.integer);
    return ks_cel_error("int() cannot convert its argument");
}

static ks_cel_value to_uint(const ks_cel_call *call)
{
    ks_cel_value a = call->a;
    uint64_t parsed;
    if (a.kind == KS_CEL_DOUBLE && a.real >= 0 && a.real < 0x1p64)
        return ks_cel_uint((uint64_t)a.real);
    if (a.kind == KS_CEL_STRING &&
        g_ascii_string_to_unsigned(a.text, 10, 0, UINT64_MAX, &parsed, NULL))
        return ks_cel_uint(parsed);
    if (a.kind == KS_CEL_INT && a.integer >= 0)
        return ks_cel_uint(a.integer);
    return ks_cel_error("uint() cannot convert its argument");
}

static ks_cel_value to_double(const ks_cel_call *call)
{
    return ks_cel_double(call->a.kind == KS_CEL_INT ? (double)call->a.integer
                                                    : (double)call->a.natural);
}

static ks_cel_value to_string(const ks_cel_call *call)
{
    if (call->a.kind == KS_CEL_BOOL)
        return ks_cel_string(call->a.boolean ? "true" : "false");
    char *text = call->a.kind == KS_CEL_INT
                     ? g_strdup_printf("%" G_GINT64_FORMAT, call->a.integer)
                     : g_strdup_printf("%" G_GUINT64_FORMAT, call->a.natural);
    return ks_cel_string(ks_cel_arena_keep(&call->run->arena, text));
}

static ks_cel_value to_timestamp(const ks_cel_call *call)
{
    if (call->a.kind == KS_CEL_INT)
        return ks_cel_checked_timestamp(call->a.integer, 0);
    ks_cel_value time = ks_cel_parse_timestamp(call->a.text);
    return ks_cel_failed(time) ? time : ks_cel_checked_timestamp(time.integer, time.nanoseconds);
}

static ks_cel_value to_duration(const ks_cel_call *call)
{
    return ks_cel_parse_duration(call->a.text);
}

static ks_cel_value to_address(const ks_cel_call *call)
{
    return ks_cel_parse_address(call->a.text, &call->run->arena);
}

static ks_cel_value in_cidr(const ks_cel_call *call)
{
    return ks_cel_in_network(call->a, call->b.text);
}

static ks_cel_value starts_with(const ks_cel_call *call)
{
    call->run->cost += call->a.length / 10;
    return ks_cel_bool(g_str_has_prefix(call->a.text, call->b.text));
}

static ks_cel_value ends_with(const ks_cel_call *call)
{
    call->run->cost += call->a.length / 10;
    return ks_cel_bool(g_str_has_suffix(call->a.text, call->b.text));
}

static ks_cel_value contains(const ks_cel_call *call)
{
    call->run->cost += ks_cel_reading_cost(call->a.length) * ks_cel_reading_cost(call->b.length);
    return ks_cel_bool(strstr(call->a.text, call->b.text));
}

static ks_cel_value matches(const ks_cel_call *call)
{
    call->run->cost += ks_cel_reading_cost(call->a.length + 1) * (call->b.length / 4 + 1);
    return ks_cel_pattern_matches(call->prepared, call->a.text);
}

static ks_cel_value get_time_field(const ks_cel_call *call)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(call->a.integer);
    g_autoptr(GDateTime) local =
        utc && call->prepared ? g_date_time_to_timezone(utc, call->prepared) : NULL;
    GDateTime *time = call->prepared ? local : utc;
    /* Copies of the time zone database differ about the distant past, and GLib stops at 2999. */
    if (!time || (local && (g_date_time_get_year(utc) < 1970 || g_date_time_get_year(utc) > 2900)))
        return ks_cel_unknown("a timestamp is too far from the present to be split into fields");
    const int fields[] = {
        [YEAR] = g_date_time_get_year(time),
        [MONTH] = g_date_time_get_month(time) - 1,
        [DAY_OF_YEAR] = g_date_time_get_day_of_year(time) - 1,
        [DAY_OF_MONTH] = g_date_time_get_day_of_month(time) - 1,
        [DATE] = g_date_time_get_day_of_month(time),
        [DAY_OF_WEEK] = g_date_time_get_day_of_week(time) % 7,
        [HOURS] = g_date_time_get_hour(time),
        [MINUTES] = g_date_time_get_minute(time),
        [SECONDS] = g_date_time_get_second(time),
        [MILLIS] = call->a.nanoseconds / 1000000,
    };
    return ks_cel_int(fields[call->variant]);
}

/* The variant is the unit in seconds. OpenFGA rounds to a double before it drops the fraction. */
static ks_cel_value count_units(const ks_cel_call *call)
{
    int64_t unit = call->variant * KS_NANOSECONDS_PER_SECOND, whole = call->a.integer / unit;
    return ks_cel_int((int64_t)((double)whole + (double)(call->a.integer % unit) / (double)unit));
}

static void *prepare_pattern(const char *literal)
{
    return ks_cel_pattern_new(literal);
}

/* GLib also takes paths and POSIX rules, which OpenFGA does not. */
static void *prepare_zone(const char *literal)
{
    bool is_covered = g_regex_match_simple(
        "\\A(UTC|(\\+|-(?!00))[01][0-9]:[0-5][0-9]|[A-Z][a-z]+(/[A-Z][A-Za-z_-]+)+)\\z", literal, 0,
        0);
    return is_covered ? g_time_zone_new_identifier(literal) : NULL;
}

static const ks_cel_preparer pattern = {prepare_pattern, (GDestroyNotify)g_regex_unref,
                                        "regular expression"};
static const ks_cel_preparer zone = {prepare_zone, (GDestroyNotify)g_time_zone_unref, "time zone"};

#define OVERLOAD(name, a, b, result, function, variant, preparer)                                  \
    {                                                                                              \
        name, KS_CEL_##a, KS_CEL_##b, KS_CEL_##result, function, variant, preparer                 \
    }
#define UNARY(name, a, result, function) OVERLOAD(name, a, NONE, result, function, 0, NULL)
#define TEST(name, a, function) OVERLOAD(name, a, STRING, BOOL, function, 0, NULL)
#define TIME_FIELD(name, field)                                                                    \
    OVERLOAD(name, TIMESTAMP, NONE, INT, get_time_field, field, NULL),                             \
        OVERLOAD(name, TIMESTAMP, STRING, INT, get_time_field, field, &zone)

static const ks_cel_overload functions[] = {
    UNARY("size", STRING, INT, size),
    UNARY("size", LIST, INT, size),
    UNARY("size", MAP, INT, size),
    UNARY("int", INT, INT, identity),
    UNARY("int", UINT, INT, to_int),
    UNARY("int", DOUBLE, INT, to_int),
    UNARY("int", STRING, INT, to_int),
    UNARY("int", TIMESTAMP, INT, to_int),
    UNARY("uint", UINT, UINT, identity),
    UNARY("uint", INT, UINT, to_uint),
    UNARY("uint", DOUBLE, UINT, to_uint),
    UNARY("uint", STRING, UINT, to_uint),
    UNARY("double", DOUBLE, DOUBLE, identity),
    UNARY("double", INT, DOUBLE, to_double),
    UNARY("double", UINT, DOUBLE, to_double),
    UNARY("string", STRING, STRING, identity),
    UNARY("string", BOOL, STRING, to_string),
    UNARY("string", INT, STRING, to_string),
    UNARY("string", UINT, STRING, to_string),
    UNARY("timestamp", TIMESTAMP, TIMESTAMP, identity),
    UNARY("timestamp", STRING, TIMESTAMP, to_timestamp),
    UNARY("timestamp", INT, TIMESTAMP, to_timestamp),
    UNARY("duration", DURATION, DURATION, identity),
    UNARY("duration", STRING, DURATION, to_duration),
    UNARY("ipaddress", STRING, IPADDRESS, to_address),
    OVERLOAD("matches", STRING, STRING, BOOL, matches, 0, &pattern),
    {0},
};

static const ks_cel_overload methods[] = {
    UNARY("size", STRING, INT, size),
    UNARY("size", LIST, INT, size),
    UNARY("size", MAP, INT, size),
    TEST("startsWith", STRING, starts_with),
    TEST("endsWith", STRING, ends_with),
    TEST("contains", STRING, contains),
    TEST("in_cidr", IPADDRESS, in_cidr),
    OVERLOAD("matches", STRING, STRING, BOOL, matches, 0, &pattern),
    TIME_FIELD("getFullYear", YEAR),
    TIME_FIELD("getMonth", MONTH),
    TIME_FIELD("getDayOfYear", DAY_OF_YEAR),
    TIME_FIELD("getDayOfMonth", DAY_OF_MONTH),
    TIME_FIELD("getDate", DATE),
    TIME_FIELD("getDayOfWeek", DAY_OF_WEEK),
    TIME_FIELD("getHours", HOURS),
    TIME_FIELD("getMinutes", MINUTES),
    TIME_FIELD("getSeconds", SECONDS),
    TIME_FIELD("getMilliseconds", MILLIS),
    OVERLOAD("getHours", DURATION, NONE, INT, count_units, 3600, NULL),
    OVERLOAD("getMinutes", DURATION, NONE, INT, count_units, 60, NULL),
    OVERLOAD("getSeconds", DURATION, NONE, INT, count_units, 1, NULL),
    {0},
};

const ks_cel_overload *ks_cel_find_overload(ks_cel_style style, const char *name, ks_cel_kind a,
                                            ks_cel_kind b, const ks_cel_overload *previous)
{
    static const ks_cel_overload *const tables[] = {[KS_CEL_OPERATOR] = ks_cel_operators,
                                                    [KS_CEL_FUNCTION] = functions,
                                                    [KS_CEL_METHOD] = methods};
    for (const ks_cel_overload *each = previous ? previous + 1 : tables[style]; each->name; each++)
        if (ks_cel_kinds_fit(each->a, a) && ks_cel_kinds_fit(each->b, b) &&
            g_str_equal(each->name, name))
            return each;
    return NULL;
}
