/*
 * The values of CEL, the language of OpenFGA's conditions. A value borrows its text and its items,
 * and never changes, so any thread may read it.
 *
 * A failure is a value too, because `error || true` is true in CEL. An error is one that OpenFGA
 * would also meet. An unknown is a case that only OpenFGA can decide, and nothing absorbs it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    KS_CEL_NONE, /* No value is here. */
    KS_CEL_ERROR,
    KS_CEL_UNKNOWN,
    KS_CEL_ANY, /* This is only a type: the kind is not known until there is a value. */
    KS_CEL_NULL,
    KS_CEL_BOOL,
    KS_CEL_INT,
    KS_CEL_UINT,
    KS_CEL_DOUBLE,
    KS_CEL_STRING,
    KS_CEL_TIMESTAMP,
    KS_CEL_DURATION,
    KS_CEL_IPADDRESS,
    KS_CEL_LIST,
    KS_CEL_MAP,
} ks_cel_kind;

#define KS_NANOSECONDS_PER_SECOND INT64_C(1000000000)

typedef struct ks_cel_value {
    ks_cel_kind kind;
    union {
        uint32_t length;      /* This counts bytes of a string or an address, items or entries. */
        uint32_t nanoseconds; /* A timestamp is this much later than its `integer`. */
    };
    union {
        bool boolean;
        int64_t integer; /* A duration counts nanoseconds, and a timestamp seconds since 1970. */
        uint64_t natural;
        double real;
        const char *text; /* This is a string in UTF-8 with a final NUL, or a failure's reason. */
        const uint8_t *address;
        /* A map has a string and a value for each entry, in the order of the strings. */
        const struct ks_cel_value *items;
    };
} ks_cel_value;

/* An arena owns memory that is freed all at once. All zeros is an empty arena. */
typedef struct {
    GPtrArray *blocks;
} ks_cel_arena;

/* Takes over memory from g_malloc(), and returns it. */
void *ks_cel_arena_keep(ks_cel_arena *arena, void *block);
void ks_cel_arena_clear(ks_cel_arena *arena);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_cel_arena, ks_cel_arena_clear)

static inline ks_cel_value ks_cel_error(const char *reason)
{
    return (ks_cel_value){KS_CEL_ERROR, .text = reason};
}

static inline ks_cel_value ks_cel_unknown(const char *reason)
{
    return (ks_cel_value){KS_CEL_UNKNOWN, .text = reason};
}

static inline bool ks_cel_failed(ks_cel_value value)
{
    return value.kind == KS_CEL_ERROR || value.kind == KS_CEL_UNKNOWN;
}

static inline ks_cel_value ks_cel_bool(bool boolean)
{
    return (ks_cel_value){KS_CEL_BOOL, .boolean = boolean};
}

static inline ks_cel_value ks_cel_int(int64_t integer)
{
    return (ks_cel_value){KS_CEL_INT, .integer = integer};
}

static inline ks_cel_value ks_cel_uint(uint64_t natural)
{
    return (ks_cel_value){KS_CEL_UINT, .natural = natural};
}

static inline ks_cel_value ks_cel_double(double real)
{
    return (ks_cel_value){KS_CEL_DOUBLE, .real = real};
}

static inline ks_cel_value ks_cel_duration(int64_t nanoseconds)
{
    return (ks_cel_value){KS_CEL_DURATION, .integer = nanoseconds};
}

ks_cel_value ks_cel_string(const char *text);

/* Returns the name that a model gives to the type, such as "timestamp". */
const char *ks_cel_kind_name(ks_cel_kind kind);

/* Puts the entries of a map in order. */
void ks_cel_sort_entries(ks_cel_value *items, size_t entry_count);

/* Returns NULL if the map has no such key. */
const ks_cel_value *ks_cel_lookup(ks_cel_value map, const char *key);

/* Returns an int that is negative, zero or positive, or a failure. */
ks_cel_value ks_cel_compare(ks_cel_value a, ks_cel_value b);

/* Returns a bool, or an unknown. Each value that is compared uses up some of `*budget`. */
ks_cel_value ks_cel_equal(ks_cel_value a, ks_cel_value b, int64_t *budget);
