/*
 * A plan is a declared list that is ready to run. Its SQL has been taken apart, and the database
 * has been asked for the type of every expression and whether it can be NULL.
 *
 * This module holds the data and its accessors, and ../plan_builder.h fills it in. A plan owns all
 * that it points to, except the configuration. It is reference-counted and never changes once it is
 * built, so threads may share it. When the schema changes, a new plan replaces it.
 */
#pragma once

#include <stdatomic.h>

#include "api/arguments.h"
#include "api/declared/plan/template.h"
#include "api/declared/schema_guard.h"
#include "api/permission/index/question.h"
#include "api/scan/candidates.h"
#include "config/config.h"
#include "db/catalog/table.h"
#include "db/db.h"
#include "db/sql/keyset.h"

typedef enum { KS_FROM_PATH, KS_FROM_FILTER, KS_FROM_CLAIM } ks_origin;

/* A value that a request brings. Its name is that of its :placeholder. */
typedef struct {
    const char *name;
    ks_origin origin;
    const ks_filter_config *filter; /* NULL unless the origin is a filter. */
    const char *condition;          /* The SQL that a request with this filter runs. */
    ks_type type;                   /* KS_NULL if it depends on the row, or on the claim. */
    const char *const *labels;      /* The values of an enum, or NULL. */
    ks_array_type array;
    bool is_key;         /* Its filter is one of the `key_filters`, and its value is in the path. */
    bool has_given_type; /* The setting `types` names it. */
    bool may_be_boolean; /* It is an integer that also takes `true` and `false`. */
    bool is_ordered;     /* It is compared by `<` or the like. */
    bool is_unindexed;   /* See indexes/unindexed.h. */
    bool uses_text_index; /* Its filter does. See ks_query. */
    bool appears_in_sql;  /* A filter whose value does not appear is an on/off switch. */
    bool is_list;         /* It appears only in IN (...), so it may have several values. */
    char final_escape; /* It ends a LIKE pattern with this escape character. This is usually 0. */
} ks_input;

/* A column that shows a change of schema. api/scan/signature.h explains how. */
typedef struct {
    const char *sql;
    const ks_filter_config *filter; /* Only requests with this filter need it, unless it is NULL. */
    bool needs_row;
} ks_probe;

typedef enum { KS_UNCONSTRAINED, KS_EQUALS_VALUE, KS_IS_NULL } ks_constraint;

/* One of the conditions that AND joins, in `where` or in a filter. */
typedef struct {
    const char *sql;
    const ks_filter_config *filter; /* NULL for a condition of `where`. */
    ks_constraint constraint;       /* What the condition says about its operand. */
    const char *operand;
    const char *list_input; /* The input's name, if the condition is `operand IN (:input)`. */
    const char
        *list_placeholder; /* What stands in those brackets, if requests run it as written. */
    /*
     * This is set in a condition that no request has. It says that a candidate column equals this
     * value, so that the indexes for a merge are found as those for a filter are.
     */
    const char *sample;
} ks_condition;

/*
 * A set of a plan's conditions, with one bit for each. Conditions beyond the limit still filter the
 * rows, but have no part in choosing an index.
 */
typedef uint64_t ks_conditions;
enum { KS_MAX_CONDITIONS = 64 };
#define KS_CONDITION(i) ((ks_conditions)1 << (i))

/* The conditions that apply to one request. */
typedef struct {
    ks_conditions active;
    ks_conditions multi_valued; /* Their IN has several values, so they fix no column. */
} ks_active_conditions;

/* The first table of a source. Every field is empty if `from` does not start with a table. */
typedef struct {
    ks_table *table;
    const char *name;         /* The name as it was written, with its schema. */
    const char *alias;        /* The name that qualifies its columns. */
    ks_conditions indexable;  /* Some index might serve these. */
    ks_conditions needs_join; /* These refer to a joined table. */
    bool has_child_rows;      /* It also gives the rows of its children, which its indexes lack. */
    bool key_is_unique;       /* See ks_plan. */
} ks_base_table;

typedef enum { KS_FORWARD = 1, KS_BACKWARD = 2, KS_BOTH_DIRECTIONS = 3 } ks_directions;

/* One way to read a sort's order from an index. */
typedef struct {
    size_t source;
    const char *index;        /* The quoted name, or NULL if SQL cannot name the index. */
    ks_conditions needs;      /* These must be active, to fix the index's leading columns. */
    ks_conditions serves;     /* The index applies these: `needs`, and ranges on the next column. */
    ks_conditions descending; /* A forward page reads the columns of these `needs` downwards. */
    ks_directions directions; /* The directions in which pages can be read. */
    bool nulls_indexed;       /* See ks_term. */
    bool holds_candidates;    /* The index also holds every candidate column. */
    bool is_unforced; /* A subquery may be the better place to start, so the database decides. */
} ks_index_path;

/* A path that can be read once for each value of one of its `needs`. */
typedef struct {
    ks_conditions condition;
    ks_index_path path;
} ks_merge_path;

typedef struct {
    const char *name;
    const char *definition; /* Cursors are bound to this, so that a changed sort refuses them. */
    ks_term terms[KS_MAX_TERMS];
    size_t n_terms;
    GArray *paths;       /* of ks_index_path */
    GArray *merge_paths; /* of ks_merge_path */

    bool is_ranked;         /* It depends on what the request searches for, so it cannot seek. */
    bool has_relative_rank; /* See ks_query. */
    bool is_approximate;
    const char *distance; /* The first term as an approximate index could serve it, or NULL. */
} ks_sort;

/* A member of a row's JSON object. */
typedef struct {
    const char *name;
    size_t column;
    ks_type type;
    bool nullable;
    ks_array_type array;
} ks_member;

/* The most entries that one detail may have, over all the rows of a page. */
enum { KS_MAX_DETAILS = 500000 };

/* An array in each row, which a second query reads for the whole page. */
typedef struct {
    const char *name;
    const char *sql; /* Selects the owner and then the fields, for the owners in :owners. */
    /*
     * This is set where equal values may have different bytes. The statement is then `sql`, a
     * SELECT of the page's parents as ks_0, and this.
     */
    const char *after_parents;
    size_t parent;         /* The list's column that the owner refers to. */
    GArray *fields;        /* of ks_field, with the owner first */
    ks_array_type *arrays; /* It has one for each of the fields. */
    bool is_plain;         /* The array holds the values of one field, rather than objects. */
} ks_detail;

/* Makes an OpenFGA user or object out of a row and a request. */
typedef struct {
    const char *type;
    ks_template *id;              /* NULL if the permission has no such user or object. */
    const char *relation;         /* The "member" of team:{team_id}#member, or NULL. */
    int columns[KS_MAX_TERMS];    /* The column for each name in `id`, or -1 for an input. */
    bool is_padded[KS_MAX_TERMS]; /* The database pads its values with spaces. */
} ks_id_template;

/* One entry of `contextual_tuples`. */
typedef struct {
    const ks_tuple_config *config;
    ks_id_template user, object;
} ks_tuple_template;

/* One entry of `permission: {column, allowed}`. */
typedef struct {
    const char *column;
    const char *values; /* A SELECT of the allowed values, as ks_value. */
    const char *test;   /* An expression that is 1 for the rows that it allows, and else NULL. */
} ks_membership;

/* A column in which a caller's candidates can be looked up. */
typedef struct {
    size_t source;
    size_t set;  /* Which of the source's `row_ids`, or of the `memberships`, it belongs to. */
    size_t name; /* Its place among the names of that id. */
    const char *sql;
    unsigned types;         /* A bit for each ks_type that its values may have. */
    bool is_short;          /* It is a column of the table itself, and adds little to an index. */
    bool converts_integers; /* It never holds an integer's digits as a text. */
    const char *charset;    /* NULL if any text can be looked up. */
    const char *collation;  /* See ks_value_list. */
    bool is_exact; /* Every value makes a valid id, and equals no value that makes another. */
    ks_lookup lookup;
    ks_conditions condition; /* The condition that stands for one value in a merge, or 0. */
} ks_candidate_column;

typedef struct {
    atomic_uint references;
    const ks_list_config *written; /* The settings as the user wrote them. */
    const ks_list_config *config;  /* The same, with their SQL rewritten by inputs/rewrite.h. */
    const char *where;             /* The list's `where`, as requests run it. */
    ks_schema_guard *schema_guard;
    GStrv table_names;    /* Every name in its SQL that could be that of a table or a schema. */
    ks_preamble preamble; /* This is empty without `row_security`. See row_security/plan.h. */
    GPtrArray *settings;  /* of ks_template, one for each of that permission's `settings` */
    GArray *probes;       /* of ks_probe */
    const char *optional_probe; /* See ks_keyset. */
    const ks_dialect *dialect;
    const ks_server_variant *variant;

    ks_source sources[KS_MAX_SOURCES];
    ks_base_table base_tables[KS_MAX_SOURCES];
    size_t n_sources;
    bool key_indexed; /* See ks_keyset. */
    /* The catalog proves, for every source, that a request's keys are unique and never NULL. */
    bool key_is_unique;
    bool uses_text_index; /* Every request does. See ks_query. */

    GArray *inputs;            /* of ks_input */
    GArray *conditions;        /* of ks_condition */
    ks_conditions with_inputs; /* These conditions hold a placeholder. */
    GArray *sorts;             /* of ks_sort */

    GArray *columns; /* of ks_field */
    size_t n_narrow; /* The permission check needs this many of the first columns. */
    GArray *members; /* of ks_member */
    GArray *details; /* of ks_detail */
    GArray *facets;  /* of ks_facet */

    ks_id_template user, entry;
    /* For each source, the row's own object comes first, and then each row relation's user. */
    ks_id_template row_ids[KS_MAX_SOURCES][KS_MAX_ROW_IDS];
    size_t n_row_ids;          /* This is 0 if rows have no object. */
    GArray *contextual_tuples; /* of ks_tuple_template */
    GArray *memberships;       /* of ks_membership */
    GArray *candidate_columns; /* of ks_candidate_column */
    GPtrArray *context;        /* of ks_context_entry */

    /* These three own the texts, the ks_column arrays and the settings that the fields above point
     * into. */
    GStringChunk *text;
    GPtrArray *descriptions;
    GPtrArray *blocks;
} ks_plan;

/* Returns a plan with one reference, for the planning stages to fill in. */
ks_plan *ks_plan_new_empty(const ks_list_config *config, const ks_dialect *dialect);
ks_plan *ks_plan_ref(ks_plan *plan);
void ks_plan_unref(ks_plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_plan, ks_plan_unref)

/* Returns the most values that a body may give for `IN (:name)`. */
static inline size_t ks_plan_max_list_length(const ks_plan *plan)
{
    enum { LONG_LIST = 5000 };
    return plan->dialect->max_values > LONG_LIST ? LONG_LIST : KS_MAX_PARAMETER_VALUES;
}

/* Returns NULL if there is no input of that name. */
ks_input *ks_plan_input(const ks_plan *plan, const char *name);

/* Returns what a session needs to run the list's SQL for a made-up caller, which may be NULL. */
static inline const ks_preamble *ks_plan_preamble(const ks_plan *plan)
{
    return plan->preamble.role ? &plan->preamble : NULL;
}

/* Sets :keysetd_names to the `table_names`, for the dialect's catalog queries. */
void ks_plan_bind_table_names(const ks_plan *plan, ks_params *params);

/* Adds a probe, unless the same requests have it already. */
void ks_plan_add_probe(ks_plan *plan, ks_probe probe);

static inline const ks_condition *ks_plan_condition(const ks_plan *plan, size_t i)
{
    return &g_array_index(plan->conditions, ks_condition, i);
}

/* Returns the conditions of a request that has no optional filter, and one value in each IN. */
ks_active_conditions ks_default_conditions(const ks_plan *plan);

/* Adds the conditions of `filter`. If that is NULL, it adds those of the list's `where`. */
void ks_active_conditions_add(ks_active_conditions *conditions, const ks_plan *plan,
                              const ks_filter_config *filter);

/* Records that the request gives an input several values. */
void ks_active_conditions_mark_multi_valued(ks_active_conditions *conditions, const ks_plan *plan,
                                            const ks_input *input);

/* Joins some conditions with AND. The caller frees the result. */
char *ks_plan_where(const ks_plan *plan, ks_conditions conditions);

/* Initialises `params` with NULL for each input, so that the list's SQL can be described. */
void ks_plan_nulls(const ks_plan *plan, ks_params *params);

/* Asks the database about an expression. Returns an array of ks_column, which the caller frees. */
GArray *ks_plan_describe(const ks_plan *plan, ks_session *session, const char *expression,
                         const char *from, GError **error);

/*
 * Names the generated column for an expression, where only columns can be indexed. Users' schemas
 * hold these names, so they must never change. The caller frees the result.
 */
char *ks_generated_column_name(const char *expression);

/* Fills in a keyset, except for its parameters, filters and indexes. */
void ks_plan_keyset(const ks_plan *plan, const ks_sort *sort, ks_keyset *keyset);
