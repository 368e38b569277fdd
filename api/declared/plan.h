/*
 * A plan is a declared list made ready to run: its SQL taken apart, and the database asked about
 * every expression's type and nullability. It never changes; a new one replaces it.
 */
#pragma once

#include "api/declared/template.h"
#include "config/config.h"
#include "db/db.h"
#include "db/keyset.h"

typedef enum { KS_FROM_PATH, KS_FROM_FILTER, KS_FROM_CLAIM } ks_origin;

/* A value that a request brings. Its name is that of its :placeholder. */
typedef struct {
    const char *name;
    ks_origin origin;
    const ks_filter_config *filter;
    const char **searched; /* a `contains` filter's expressions, as text */
    ks_type type;
    const char *const *labels; /* of an enum; may be NULL */
    bool is_placed;            /* in the SQL; a filter that is not is switched on and off */
    bool is_list;              /* it stands in IN (...) */
} ks_input;

typedef struct {
    const char *name;
    const char *definition; /* which cursors are bound to */
    ks_term terms[KS_MAX_TERMS];
    ks_type types[KS_MAX_TERMS];
    size_t n_terms;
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
    int shortlist_name;        /* the one whose values can be bound in SQL, or -1 */
    ks_type shortlist_type;
} ks_reference;

typedef struct {
    const ks_list_config *config;
    const ks_dialect *dialect;
    ks_source sources[KS_MAX_SOURCES];
    size_t n_sources;
    GArray *columns; /* of ks_field */
    size_t n_narrow;
    GArray *members; /* of ks_member */
    GArray *sorts;   /* of ks_sort */
    GArray *inputs;  /* of ks_input */
    GArray *details; /* of ks_detail */
    ks_reference user, object, entry;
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

/* Fills in all of a keyset but its parameters and filters. */
void ks_plan_keyset(const ks_plan *plan, const ks_sort *sort, ks_keyset *keyset);
