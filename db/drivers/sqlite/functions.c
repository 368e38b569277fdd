#include "db/drivers/sqlite/functions.h"

#include <math.h>
#include <sodium.h>
#include <string.h>

#include "db/instant.h"

/* The size of a number tells its unit, as it does for SQLite's own 'auto' modifier. */
typedef struct {
    double start; /* The unit applies from this number up to the next one's start. */
    double microseconds;
    double at_1970;
} time_unit;

static const time_unit units[] = {
    {0, 1e6, 0},
    {1721059.5, 86400e6, 2440587.5}, /* These are the Julian days of the years 0 to 9999. */
    {5373484.5, 1e6, 0},
    {1e11, 1e3, 0},
    {1e14, 1, 0},
    {1e17, 1e-3, 0},
    {9e18, 0, 0},
};

enum { JULIAN = 1, SECONDS = 2, UNIT_COUNT = G_N_ELEMENTS(units) - 1 };

static const time_unit *unit_of(double number)
{
    const time_unit *unit = units;
    while (unit + 1 < units + UNIT_COUNT && fabs(number) >= unit[1].start)
        unit++;
    return unit == &units[JULIAN] && number < 0 ? &units[SECONDS] : unit;
}

static bool is_number(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_INTEGER || sqlite3_value_type(value) == SQLITE_FLOAT;
}

static const char *text_of(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_TEXT ? (const char *)sqlite3_value_text(value)
                                                    : NULL;
}

static bool read_instant(sqlite3_value *value, int64_t *instant)
{
    const char *text = text_of(value);
    if (text && (ks_instant_parse(text, instant) || ks_time_of_day_parse(text, instant)))
        return true;
    char *end = NULL;
    double number = text ? g_ascii_strtod(text, &end) : sqlite3_value_double(value);
    if ((text ? end == text || *end : !is_number(value)) ||
        !(fabs(number) < units[UNIT_COUNT].start))
        return false;

    const time_unit *unit = unit_of(number);
    double microseconds = (number - unit->at_1970) * unit->microseconds;
    /* A Julian day is exact only to the millisecond, and a double cannot hold every nanosecond. */
    if (unit == &units[JULIAN])
        *instant = llround(microseconds / 1000) * 1000;
    else if (unit->microseconds < 1)
        *instant = sqlite3_value_int64(value) / 1000;
    else
        *instant = llround(microseconds);
    return true;
}

static void instant_of(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **arguments)
{
    int64_t instant;
    if (read_instant(arguments[0], &instant))
        sqlite3_result_int64(context, instant);
}

static bool starts_like_a_date(const char *text)
{
    return text && strspn(text, G_CSET_DIGITS) == 4 && text[4] == '-';
}

/*
 * Gives a bound that an index can seek to, in the form of the stored value at that end. SQLite
 * orders the units as the table above does, and then all texts, so the bound holds for the other
 * forms too. `side` is -1 for a lower bound and 1 for an upper one.
 */
static void give_bound(sqlite3_context *context, sqlite3_value **arguments, int side)
{
    int64_t instant;
    if (!read_instant(arguments[0], &instant))
        return;
    /* A text holds the local date, which is less than a day from the date in UTC. */
    int64_t day = instant + (side < 0 ? -1 : 2) * KS_MICROSECONDS_PER_DAY, parsed;
    char date[KS_SCALAR_SIZE];
    ks_instant_format(date, day, KS_DATE);
    double stored = sqlite3_value_double(arguments[1]);

    if (starts_like_a_date(text_of(arguments[1])) && ks_instant_parse(date, &parsed) &&
        llabs(parsed - day) < KS_MICROSECONDS_PER_DAY) {
        sqlite3_result_text(context, date, -1, SQLITE_TRANSIENT);
    } else if (is_number(arguments[1]) && stored >= units[JULIAN].start) {
        const time_unit *unit = unit_of(stored);
        double margin = side * 1e3;
        double bound = ((double)instant + margin) / unit->microseconds + unit->at_1970;
        sqlite3_result_double(context, CLAMP(bound, unit->start, unit[1].start));
    } else if (side < 0) {
        sqlite3_result_double(context, -INFINITY);
    } else {
        sqlite3_result_zeroblob(context, 0); /* Bytes sort after everything else. */
    }
}

static void earliest(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **arguments)
{
    give_bound(context, arguments, -1);
}

static void latest(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **arguments)
{
    give_bound(context, arguments, 1);
}

static void boolean_of(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **arguments)
{
    const char *text = text_of(arguments[0]);
    bool truth;
    if (text && ks_stored_boolean_parse(text, &truth))
        sqlite3_result_int(context, truth);
    else
        sqlite3_result_value(context, arguments[0]);
}

/* JSON's `true` and `false` count, because SQLite extracts them as 1 and 0. */
static void number_of(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **arguments)
{
    const char *text = text_of(arguments[0]);
    if (text && (g_str_equal(text, "true") || g_str_equal(text, "false"))) {
        sqlite3_result_int(context, text[0] == 't');
        return;
    }
    /* The conversion is made on a copy, since the statement may use the text again. */
    sqlite3_value *copy = sqlite3_value_dup(arguments[0]);
    if (copy && sqlite3_value_numeric_type(copy) != SQLITE_NULL && is_number(copy))
        sqlite3_result_value(context, copy);
    sqlite3_value_free(copy);
}

/*
 * LIKE folds only ASCII, so each capital becomes one of the code points that Unicode never uses. A
 * text that holds one of those anyway gets the last in its place, which stands for no capital.
 */
static void cased(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **arguments)
{
    enum { FIRST_UNUSED = 0xFDD0, LAST_UNUSED = 0xFDEF, UNUSED_BYTES = 3 };
    const char *text = (const char *)sqlite3_value_text(arguments[0]);
    if (!text)
        return;
    GString *out = g_string_new(NULL);
    for (; *text; text++) {
        gunichar letter = g_utf8_get_char_validated(text, -1);
        if (g_ascii_isupper(*text)) {
            g_string_append_unichar(out, FIRST_UNUSED + *text - 'A');
        } else if (letter >= FIRST_UNUSED && letter <= LAST_UNUSED) {
            g_string_append_unichar(out, LAST_UNUSED);
            text += UNUSED_BYTES - 1;
        } else {
            g_string_append_c(out, *text);
        }
    }
    sqlite3_result_text(context, g_string_free(out, FALSE), -1, g_free);
}

static void bytes_of(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **arguments)
{
    const char *hex = text_of(arguments[0]);
    size_t length = hex ? strlen(hex) : 0;
    uint8_t *bytes = g_malloc(length + 1);
    if (hex && sodium_hex2bin(bytes, length, hex, length, "[\"]", &length, NULL) == 0)
        sqlite3_result_blob64(context, g_steal_pointer(&bytes), length, g_free);
    g_free(bytes);
}

/* In quotes, no character is an operator of FTS5. A phrase without a word is ignored. */
static void words(sqlite3_context *context, G_GNUC_UNUSED int count, sqlite3_value **arguments)
{
    const char *text = (const char *)sqlite3_value_text(arguments[0]);
    /* FTS5 takes time in the square of the number of words. */
    enum { MAX_SEARCHED_BYTES = 8192 };
    if (sqlite3_value_bytes(arguments[0]) > MAX_SEARCHED_BYTES) {
        sqlite3_result_error(context, "fts5: expression is over 8 KiB", -1);
        return;
    }
    GString *out = g_string_new("\"");
    for (; text && *text; text++) {
        if (g_unichar_isspace(g_utf8_get_char_validated(text, -1)))
            g_string_append(out, "\" \"");
        g_string_append_c(out, *text == '"' ? ' ' : *text);
    }
    sqlite3_result_text(context, g_string_free(g_string_append_c(out, '"'), FALSE), -1, g_free);
}

void ks_sqlite_add_comparison_functions(void)
{
    static const ks_sqlite_function functions[] = {
        {"keysetd_instant", 1, instant_of}, {"keysetd_earliest", 2, earliest},
        {"keysetd_latest", 2, latest},      {"keysetd_boolean", 1, boolean_of},
        {"keysetd_number", 1, number_of},   {"keysetd_cased", 1, cased},
        {"keysetd_bytes", 1, bytes_of},     {"keysetd_words", 1, words},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        ks_sqlite_add_function(&functions[i]);
}
