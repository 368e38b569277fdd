/*
 * GLib's parser takes neither 14:30 without seconds nor a space before the zone. SQLite also calls
 * this one for every row that it filters, so it must not allocate.
 */
#include "db/instant.h"

#include <time.h>

#include "db/drivers/driver.h"

enum { DAYS_FROM_YEAR_1_TO_1970 = 719162, DAYS_FROM_1970_TO_YEAR_10000 = 2932897 };

static bool skip(const char **at, const char *any_of)
{
    while (*any_of && *any_of != **at)
        any_of++;
    *at += *any_of != '\0';
    return *any_of;
}

static bool read_number(const char **at, int min_digits, int max_digits, int max, int *number)
{
    int count = 0;
    for (*number = 0; count < max_digits && g_ascii_isdigit(**at); count++)
        *number = *number * 10 + *(*at)++ - '0';
    return count >= min_digits && *number <= max;
}

static bool read_date(const char **at, int64_t *instant)
{
    int year, month, day;
    if (!read_number(at, 4, 4, 9999, &year) || !skip(at, "-") ||
        !read_number(at, 2, 2, 12, &month) || !skip(at, "-") || !read_number(at, 2, 2, 31, &day) ||
        !g_date_valid_dmy(day, month, year))
        return false;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, day, month, year);
    *instant = ((int64_t)g_date_get_julian(&date) - 1 - DAYS_FROM_YEAR_1_TO_1970) *
               KS_MICROSECONDS_PER_DAY;
    return true;
}

static bool read_time(const char **at, int64_t *microseconds)
{
    int hour, minute, second = 0;
    if (!read_number(at, 1, 2, 23, &hour) || !skip(at, ":") || !read_number(at, 2, 2, 59, &minute))
        return false;
    bool has_seconds = skip(at, ":");
    if (has_seconds && !read_number(at, 2, 2, 59, &second))
        return false;
    *microseconds = (int64_t)((hour * 60 + minute) * 60 + second) * G_USEC_PER_SEC;
    if (!has_seconds || !skip(at, ".,"))
        return true;
    const char *fraction = *at;
    for (int64_t unit = G_USEC_PER_SEC / 10; g_ascii_isdigit(**at); unit /= 10)
        *microseconds += unit * (*(*at)++ - '0');
    return *at > fraction;
}

static bool read_zone(const char *at, int64_t *offset)
{
    *offset = 0;
    /* A URL turns an unescaped + into a space, so a space may stand for the sign. */
    bool has_sign = skip(&at, " ");
    if (!*at || g_ascii_strcasecmp(at, "Z") == 0 || g_ascii_strcasecmp(at, "UTC") == 0)
        return true;
    int sign = *at == '-' ? -1 : 1, hours, minutes = 0;
    has_sign |= skip(&at, "+-");
    if (!has_sign || !read_number(&at, 2, 2, 23, &hours))
        return false;
    bool has_minutes = skip(&at, ":") || g_ascii_isdigit(*at);
    if (has_minutes && !read_number(&at, 2, 2, 59, &minutes))
        return false;
    *offset = (int64_t)sign * (hours * 60 + minutes) * 60 * G_USEC_PER_SEC;
    /* Go writes the zone's name after its offset. */
    return !*at || (has_minutes && *at == ' ');
}

bool ks_instant_parse(const char *text, int64_t *instant)
{
    int64_t time = 0, offset = 0;
    if (!read_date(&text, instant) ||
        (*text && !(skip(&text, "Tt ") && read_time(&text, &time) && read_zone(text, &offset))))
        return false;
    *instant += time - offset;
    return *instant >= -DAYS_FROM_YEAR_1_TO_1970 * KS_MICROSECONDS_PER_DAY &&
           *instant < DAYS_FROM_1970_TO_YEAR_10000 * KS_MICROSECONDS_PER_DAY;
}

bool ks_time_of_day_parse(const char *text, int64_t *microseconds)
{
    return read_time(&text, microseconds) && !*text;
}

size_t ks_instant_format(char out[KS_SCALAR_SIZE], int64_t instant, ks_type type)
{
    int64_t fraction = (instant % G_USEC_PER_SEC + G_USEC_PER_SEC) % G_USEC_PER_SEC;
    struct tm utc;
    gmtime_r(&(time_t){(instant - fraction) / G_USEC_PER_SEC}, &utc);
    ks_time_fields fields = {utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday, utc.tm_hour,
                             utc.tm_min,         utc.tm_sec,     fraction,    6};
    return ks_format_time(out, &fields, type);
}
