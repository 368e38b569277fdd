/*
 * The steps of reading a request's parameters that all list providers share. These functions find
 * and parse values. Each provider decides how strict to be, and words its own errors.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A URL may give at most this many values for one parameter, as in a=1&a=2. */
enum { KS_MAX_PARAMETER_VALUES = 500 };

/* One decoded `name=value`. The HTTP front end owns the text. */
typedef struct {
    const char *name;
    const char *value;
    bool was_invalid; /* It held NULs or bytes that are not UTF-8, which have become U+FFFD. */
    bool is_unquoted; /* A JSON body gave it as something other than a string. */
    /*
     * The array or object that a JSON body gave for this name, or NULL. An array of plain values
     * makes an argument for each. Any other makes one argument, whose `value` is this same pointer.
     */
    const char *json;
} ks_argument;

/* Returns the value that was given last for `name`, or NULL. */
const char *ks_argument_find(const GArray *arguments, const char *name);

/* Returns each value of `name` in turn, and then NULL. `position` must start as 0. */
const char *ks_argument_next(const GArray *arguments, const char *name, guint *position);

/* Parses a provider's own spelling of integers. It clamps one that does not fit in 64 bits. */
typedef bool (*ks_integer_parser)(const char *text, int64_t *value);

/* This one takes nothing but digits. */
bool ks_parse_digits(const char *text, int64_t *value);

typedef enum {
    KS_PAGE_SIZE_VALID,
    KS_PAGE_SIZE_NOT_AN_INTEGER,
    KS_PAGE_SIZE_TOO_SMALL,
} ks_page_size_status;

/*
 * Sets `size` from `text`, or to `fallback` if the text is NULL or not valid. A size above `max`
 * is not an error, and counts as `max`.
 */
ks_page_size_status ks_parse_page_size(const char *text, ks_integer_parser parse, size_t fallback,
                                       size_t max, size_t *size);

/* Returns the index of `text` in `choices`, which ends with NULL, or -1 if it is not there. */
int ks_find_choice(const char *text, const char *const *choices, bool ignore_case);

/* Accepts true, yes, on, t, y and 1 and their opposites, in any case. Other text sets false. */
bool ks_parse_boolean(const char *text, bool *value);
