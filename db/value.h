/*
 * A value is a type and its exact text. Drivers convert in both directions without loss, so a value
 * that was read can go into a cursor and be bound again, and nothing else ever needs to interpret
 * or compare it. A value borrows its text, usually from the ks_rows that it is part of.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/format.h"

/* Cursors store these numbers, so new types go at the end. Each comment gives the text's format. */
typedef enum {
    KS_NULL,
    KS_INT,         /* decimal digits, from -2^63 to 2^64 - 1 */
    KS_DECIMAL,     /* as the database prints it */
    KS_FLOAT,       /* the shortest text that reads back as the same float, or NaN, [-]Infinity */
    KS_DOUBLE,      /* likewise */
    KS_BOOL,        /* 0 or 1 */
    KS_TEXT,        /* also any type that has no entry here */
    KS_BYTES,       /* raw */
    KS_JSON,        /* known to be valid */
    KS_DATE,        /* 2025-01-02 */
    KS_TIME,        /* 03:04:05[.fraction] */
    KS_TIMESTAMP,   /* 2025-01-02 03:04:05[.fraction] */
    KS_TIMESTAMPTZ, /* the same in UTC, perhaps followed by +00 */
    KS_UUID,
    KS_TYPE_COUNT,
} ks_type;

/* Whether equal values have the same text, unlike 'a' and 'A', 1.0 and 1.00, or 0 and -0. */
static inline bool ks_type_has_one_spelling(ks_type type)
{
    return type == KS_INT || type == KS_BOOL || type == KS_BYTES || type == KS_UUID ||
           type == KS_DATE || type == KS_TIMESTAMP || type == KS_TIMESTAMPTZ;
}

typedef struct {
    const char *text; /* This is never NULL, and always ends with a NUL. */
    uint32_t length;
    ks_type type;
} ks_value;

#define KS_NULL_VALUE ((ks_value){"", 0, KS_NULL})

static inline bool ks_value_is_null(const ks_value *value)
{
    return value->type == KS_NULL;
}

static inline bool ks_is_number(ks_type type)
{
    return type >= KS_INT && type <= KS_DOUBLE;
}

static inline bool ks_is_time(ks_type type)
{
    return type >= KS_DATE && type <= KS_TIMESTAMPTZ;
}

/* How applications store a boolean as text, where the database has no such type. */
typedef struct {
    const char *yes, *no;
} ks_boolean_spelling;

extern const ks_boolean_spelling ks_stored_booleans[]; /* It ends with NULLs. */
bool ks_stored_boolean_parse(const char *text, bool *truth);

/* An SQL NULL gives 0. */
int64_t ks_value_int(const ks_value *value);
/* Compares the bytes, which is stricter than the database's `=`. */
bool ks_value_identical(const ks_value *a, const ks_value *b);

/*
 * Checks that a KS_INT is a signed 64-bit integer, and a KS_UUID a UUID. Other types always pass.
 */
bool ks_value_is_well_formed(const ks_value *value);

/* Writes NUL-terminated text and returns its length. */
size_t ks_format_real(char out[KS_SCALAR_SIZE], double number, ks_type type);

typedef const ks_value *ks_row;

/* Mixes bytes into a hash, such as a signature. */
uint64_t ks_hash_add(uint64_t hash, const void *bytes, size_t length);
uint64_t ks_hash_add_values(uint64_t hash, const ks_value *values, size_t count);
