#include "api/permission/conditions/cel/formats.h"

#include <arpa/inet.h>
#include <math.h>
#include <string.h>

enum { IPV4_SIZE = 4, IPV6_SIZE = 16, MAPPED_PREFIX_SIZE = IPV6_SIZE - IPV4_SIZE };

/* This many decimal digits always fit in an int64_t. */
enum { MAX_DIGITS = 18 };

static bool skip(const char **at, char expected)
{
    bool is_there = **at == expected;
    *at += is_there;
    return is_there;
}

/* Reads up to `limit` digits onto the end of `*number`, and returns how many there were. */
static int read_digits(const char **at, int limit, int64_t *number)
{
    int count = 0;
    for (; count < limit && g_ascii_isdigit(**at); count++)
        *number = *number * 10 + (*(*at)++ - '0');
    return count;
}

static bool read_field(const char **at, int width, int64_t greatest, int64_t *number)
{
    *number = 0;
    return read_digits(at, width, number) == width && *number <= greatest;
}

static int64_t power(int64_t base, int exponent)
{
    int64_t result = 1;
    while (exponent-- > 0)
        result *= base;
    return result;
}

static bool read_date(const char **at, int64_t *days)
{
    /* GDate has no year 0, so this counts from 400 years later, when the calendar repeats. */
    enum { YEAR_SHIFT = 400, DAY_NUMBER_OF_2370 = 865260 };
    int64_t year, month, day;
    if (!read_field(at, 4, 9999, &year) || !skip(at, '-') || !read_field(at, 2, 12, &month) ||
        !skip(at, '-') || !read_field(at, 2, 31, &day) ||
        !g_date_valid_dmy(day, month, year + YEAR_SHIFT))
        return false;
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, day, month, year + YEAR_SHIFT);
    *days = (int64_t)g_date_get_julian(&date) - DAY_NUMBER_OF_2370;
    return true;
}

static bool read_time(const char **at, int64_t *seconds, int64_t *nanoseconds)
{
    int64_t hour = 0, minute, second;
    if (!read_digits(at, 2, &hour) || hour > 23 || !skip(at, ':') ||
        !read_field(at, 2, 59, &minute) || !skip(at, ':') || !read_field(at, 2, 59, &second))
        return false;
    *seconds = (hour * 60 + minute) * 60 + second;
    *nanoseconds = 0;
    if (!skip(at, '.') && !skip(at, ','))
        return true;
    int count = read_digits(at, 9, nanoseconds);
    *nanoseconds *= power(10, 9 - count);
    *at += strspn(*at, G_CSET_DIGITS);
    return count > 0;
}

static bool read_offset(const char **at, int64_t *seconds)
{
    int64_t hours = 0, minutes = 0, sign = **at == '-' ? -1 : 1;
    bool is_valid =
        skip(at, 'Z') || ((skip(at, '+') || skip(at, '-')) && read_field(at, 2, 24, &hours) &&
                          skip(at, ':') && read_field(at, 2, 60, &minutes));
    *seconds = sign * (hours * 60 + minutes) * 60;
    return is_valid;
}

ks_cel_value ks_cel_parse_timestamp(const char *text)
{
    int64_t days, seconds, nanoseconds, offset;
    if (!read_date(&text, &days) || !skip(&text, 'T') ||
        !read_time(&text, &seconds, &nanoseconds) || !read_offset(&text, &offset) || *text)
        return ks_cel_error("expected a timestamp such as 2025-01-02T03:04:05Z");
    return (ks_cel_value){KS_CEL_TIMESTAMP, .nanoseconds = nanoseconds,
                          .integer = days * 86400 + seconds - offset};
}

/* Returns the unit's nanoseconds, or 0 if there is no unit. */
static int64_t read_unit(const char **at)
{
    static const struct {
        const char *name;
        int64_t nanoseconds;
    } units[] = {
        {"h", 3600 * KS_NANOSECONDS_PER_SECOND},
        {"ms", 1000000},
        {"m", 60 * KS_NANOSECONDS_PER_SECOND},
        {"s", KS_NANOSECONDS_PER_SECOND},
        {"us", 1000},
        {"\u00b5s", 1000},
        {"\u03bcs", 1000},
        {"ns", 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_str_has_prefix(*at, units[i].name)) {
            *at += strlen(units[i].name);
            return units[i].nanoseconds;
        }
    }
    return 0;
}

ks_cel_value ks_cel_parse_duration(const char *text)
{
    int64_t total = 0, sign = skip(&text, '-') ? -1 : 1;
    if (sign > 0)
        skip(&text, '+');
    if (g_str_equal(text, "0"))
        return ks_cel_duration(0);
    do {
        int64_t whole = 0, fraction = 0;
        int digits = read_digits(&text, MAX_DIGITS, &whole);
        int places = skip(&text, '.') ? read_digits(&text, MAX_DIGITS, &fraction) : 0;
        if (g_ascii_isdigit(*text))
            return ks_cel_unknown("a duration has more than 18 digits in a row");
        int64_t unit = read_unit(&text);
        if (digits + places == 0 || !unit)
            return ks_cel_error("expected a duration such as 1h30m");
        /* OpenFGA scales a fraction in floating point, and the last digit depends on that. */
        int64_t part = (int64_t)((double)fraction * ((double)unit / (double)power(10, places)));
        if (__builtin_mul_overflow(sign * whole, unit, &whole) ||
            __builtin_add_overflow(total, whole, &total) ||
            __builtin_add_overflow(total, sign * part, &total))
            return ks_cel_error("a duration is longer than 292 years");
    } while (*text);
    return ks_cel_duration(total);
}

/* Returns the size of the address, or 0 if `text` is not one. */
static size_t read_address(const char *text, uint8_t bytes[IPV6_SIZE])
{
    return inet_pton(AF_INET, text, bytes) == 1    ? IPV4_SIZE
           : inet_pton(AF_INET6, text, bytes) == 1 ? IPV6_SIZE
                                                   : 0;
}

static ks_cel_value unmap(const uint8_t *bytes, size_t size)
{
    static const uint8_t prefix[MAPPED_PREFIX_SIZE] = {[10] = 0xff, 0xff};
    size_t skipped = size == IPV6_SIZE && !memcmp(bytes, prefix, sizeof prefix) ? sizeof prefix : 0;
    return (ks_cel_value){KS_CEL_IPADDRESS, .length = size - skipped, .address = bytes + skipped};
}

ks_cel_value ks_cel_parse_address(const char *text, ks_cel_arena *arena)
{
    uint8_t bytes[IPV6_SIZE];
    size_t size = read_address(text, bytes);
    if (size)
        return unmap(ks_cel_arena_keep(arena, g_memdup2(bytes, size)), size);
    return strchr(text, '%') ? ks_cel_unknown("an address has a zone")
                             : ks_cel_error("expected an IPv4 or IPv6 address");
}

ks_cel_value ks_cel_in_network(ks_cel_value address, const char *network)
{
    ks_cel_value malformed = ks_cel_error("expected a network such as 10.0.0.0/8");
    const char *at = strchr(network, '/');
    char text[INET6_ADDRSTRLEN];
    if (!at || (size_t)(at - network) >= sizeof text)
        return malformed;
    g_strlcpy(text, network, at++ - network + 1);
    uint8_t bytes[IPV6_SIZE];
    int64_t size = read_address(text, bytes), bits = 0;
    bool has_leading_zero = at[0] == '0' && at[1];
    if (!size || has_leading_zero || !read_digits(&at, 3, &bits) || *at || bits > 8 * size)
        return malformed;

    ks_cel_value base = {KS_CEL_IPADDRESS, .length = size, .address = bytes};
    if (bits >= 8 * MAPPED_PREFIX_SIZE)
        base = unmap(bytes, size);
    bits -= 8 * (size - base.length);
    size_t whole = bits / 8, rest = bits % 8;
    return ks_cel_bool(
        base.length == address.length && !memcmp(base.address, address.address, whole) &&
        (!rest || (base.address[whole] ^ address.address[whole]) >> (8 - rest) == 0));
}

ks_cel_value ks_cel_parse_number(const char *text, ks_cel_kind kind)
{
    const char *start = text + (*text == '-' || *text == '+'), *at = start;
    size_t whole_digits = strspn(start, G_CSET_DIGITS);
    if (kind == KS_CEL_INT && whole_digits && !start[whole_digits])
        return ks_cel_int(g_ascii_strtoll(text, NULL, 10));
    if (!*start || start[strspn(start, G_CSET_DIGITS "+-._eEpPIinf")])
        return ks_cel_error("expected a number");
    if (kind == KS_CEL_DOUBLE && whole_digits && isinf(g_ascii_strtod(text, NULL)))
        return ks_cel_error("a number is too large for a double");

    int64_t digits = 0, sign = *text == '-' ? -1 : 1;
    int count = read_digits(&at, MAX_DIGITS, &digits);
    int places = skip(&at, '.') ? read_digits(&at, MAX_DIGITS - count, &digits) : 0;
    if (*at || count + places == 0)
        return ks_cel_unknown("a number in a string is not a short, plain decimal");
    if (kind == KS_CEL_INT)
        return digits % power(10, places) ? ks_cel_error("expected a whole number")
                                          : ks_cel_int(sign * digits / power(10, places));
    /* OpenFGA refuses nearly every string that a double cannot hold exactly, such as "0.1". */
    int64_t mantissa = digits / power(5, places);
    if (digits % power(5, places) || mantissa > INT64_C(1) << 53)
        return ks_cel_unknown("a double cannot hold the number in a string exactly");
    return ks_cel_double((double)sign * ldexp((double)mantissa, -places));
}
