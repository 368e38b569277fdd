/* How each database spells SQL, and which shapes its planner turns into an index seek. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { KS_POSTGRES, KS_MYSQL, KS_SQLITE, KS_DM8, KS_DIALECT_COUNT } ks_dialect_id;

/* Where NULL sorts when ORDER BY does not say. */
typedef enum { KS_NULLS_HIGH, KS_NULLS_LOW, KS_NULLS_LEAD } ks_null_order;

typedef struct {
    ks_dialect_id id;
    const char *name;

    char quote;             /* around a name */
    bool numbered_values;   /* $1 rather than ? */
    bool backslash_escapes; /* in every string literal */
    size_t max_values;      /* bound to one statement */
    const char *like;       /* the operator that ignores case, if one does */
    bool like_heeds_case;
    bool has_crc32;
    const char *force_index; /* follows a table, before the index's name; NULL if there is none */
    const char *force_index_end;

    ks_null_order null_order;
    bool nulls_keyword;        /* has NULLS FIRST and NULLS LAST */
    bool nulls_keyword_always; /* null_order is a server setting, so never rely on it */

    bool joins_ranges_with_or; /* one `a > ? OR (a = ? AND b > ?)` rather than a SELECT per rung */
    bool needs_leading_bound;  /* which is helped by a leading `a >= ? AND` */
    bool row_values;           /* `(a, b) > (?, ?)` seeks */
    bool orders_fixed_terms;   /* the planner wants to see them in ORDER BY */
    bool unions_in_order;      /* UNION ALL runs its arms left to right, and stops at the LIMIT */
    bool unions_spill;         /* a sorted UNION ALL copies its rows to a temporary table */
} ks_dialect;

extern const ks_dialect ks_dialects[KS_DIALECT_COUNT];

/* What follows a table to insist on an index: nothing if `index` is NULL or it cannot. Free it. */
char *ks_dialect_force_index(const ks_dialect *dialect, const char *index);
