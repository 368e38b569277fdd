/*
 * A plan is a declared list made ready to run: its SQL taken apart, and the database asked about
 * every expression's type and nullability. It never changes; a new one replaces it.
 */
#pragma once

#include <stdatomic.h>

#include "api/declared/plan/template.h"
#include "config/config.h"
#include "db/catalog/table.h"
#include "db/db.h"
#include "db/sql/keyset.h"

typedef enum { KS_FROM_PATH, KS_FROM_FILTER, KS_FROM_CLAIM } ks_origin;

/* A value that a request brings. Its name is that of its :placeholder. */
typedef struct {
    const char *name;
    ks_origin origin;
    const ks_filter_config *filter;
    const char **searched; /* a `contains` filter's expressions, as text */
    ks_type type;
    const char *const *labels; /* of an enum; may be NULL */
    const char *stored_like;   /* a time as SQLite's column spells it; may be NULL */
    bool appears_in_sql;       /* in the SQL; a filter that is not is switched on and off */
    bool is_list;              /* it stands in IN (...) */
} ks_input;

typedef enum { KS_UNCONSTRAINED, KS_EQUALS_VALUE, KS_IS_NULL } ks_constraint;

/* One of the terms that AND joins in `where` or in a filter. */
typedef struct {
    const char *sql;
    const ks_filter_config *filter; /* NULL for `where` */
    bool has_input;
    ks_constraint constraint; /* what it says of its operand */
    const char *operand;
    const char *list; /* the input, if it is `operand IN (:input)` */
} ks_condition;

/* A set of them, by position. Any beyond the limit still apply, but steer no index. */
typedef uint64_t ks_conditions;
enum { KS_MAX_CONDITIONS = 64 };
#define KS_CONDITION(i) ((ks_conditions)1 << (i))

/* The first table of a source. All is NULL if `from` does not start with one. */
typedef struct {
    ks_table *table;
    const char *name, *bare_name, *alias; /* as written: with the schema, without, and in columns */
    ks_conditions indexed;                /* that some index might serve */
    ks_conditions foreign;                /* that need a joined table */
} ks_base_table;

typedef enum { KS_FORWARD = 1, KS_BACKWARD = 2, KS_BOTH_DIRECTIONS = 3 } ks_directions;

/* An index that holds a sort's order. */
typedef struct {
    size_t source;
    const char *index;        /* quoted; NULL if it has no name */
    ks_conditions needs;      /* to fix its leading columns */
    ks_conditions serves;     /* those, and ranges on the next column */
    ks_directions directions; /* in which pages can be read from it */
    bool nulls_indexed;       /* as for ks_term */
} ks_index_path;

typedef struct {
    const char *name;
    const char *definition; /* which cursors are bound to */
    ks_term terms[KS_MAX_TERMS];
    const ks_column *columns[KS_MAX_TERMS];
    size_t n_terms;
    GArray *paths; /* of ks_index_path */
} ks_sort;

/* A member of a row's JSON. */
typedef struct {
    const char *name;
    size_t column;
    ks_type type;
    bool nullable;
} ks_member;

typedef struct {
    const char *name;
    const char *sql; /* selects the owner and then the fields, for :owners */
    size_t parent;   /* the column that names a row as an owner */
    GArray *fields;  /* of ks_field, the owner first */
    bool is_plain;   /* an array of the one field's values */
} ks_detail;

/* An OpenFGA user or object. */
typedef struct {
    const char *type;
    ks_template *id;           /* NULL if there is none */
    int columns[KS_MAX_TERMS]; /* for each name in it; -1 for an input */
    int candidate_name;        /* the one whose values can be bound in SQL, or -1 */
    ks_type candidate_type;
    bool candidate_is_key;
} ks_id_template;

typedef struct {
    atomic_uint references;
    const ks_list_config *config;
    const ks_dialect *dialect;
    const ks_server_variant *variant;
    ks_source sources[KS_MAX_SOURCES];
    ks_base_table bases[KS_MAX_SOURCES];
    size_t n_sources;
    bool key_indexed;   /* as for ks_keyset */
    GArray *conditions; /* of ks_condition */
    ks_conditions with_inputs;
    GArray *columns; /* of ks_field */
    size_t n_narrow;
    GArray *members; /* of ks_member */
    GArray *sorts;   /* of ks_sort */
    GArray *inputs;  /* of ks_input */
    GArray *details; /* of ks_detail */
    ks_id_template user, object, entry;
    GPtrArray *context; /* a ks_template for each of the permission's */
    GStringChunk *text;
    GPtrArray *descriptions;
} ks_plan;

ks_plan *ks_plan_new(const ks_list_config *config, ks_session *session, GError **error);
ks_plan *ks_plan_ref(ks_plan *plan);
void ks_plan_unref(ks_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_plan, ks_plan_unref)

/* NULL if there is none. */
ks_input *ks_plan_input(const ks_plan *plan, const char *name);

static inline const ks_condition *ks_plan_condition(const ks_plan *plan, size_t i)
{
    return &g_array_index(plan->conditions, ks_condition, i);
}

/* Some conditions, joined by AND. Free it. */
char *ks_plan_where(const ks_plan *plan, ks_conditions conditions);

/* These initialise `params` with each input: as NULL, or with a made-up value. */
void ks_plan_nulls(const ks_plan *plan, ks_params *params);
void ks_plan_samples(const ks_plan *plan, ks_params *params);

/* Asks about one expression. The result holds its ks_column. */
GArray *ks_plan_describe(const ks_plan *plan, ks_session *session, const char *expression,
                         const char *from, GError **error);

/* The column that stands in for an expression where only columns can be indexed. Free it. */
char *ks_generated_column_name(const char *expression);

/* Fills in all of a keyset but its parameters and filters. */
void ks_plan_keyset(const ks_plan *plan, const ks_sort *sort, ks_keyset *keyset);
