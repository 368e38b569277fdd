/*
 * Describes what a list asks about each of its rows. A question borrows its texts, and the
 * functions keep no state.
 *
 * A row relation is a relation of the row's object that the row's own columns give, such as its
 * parent. While that row is checked, it takes the place of the object's tuples of that relation.
 * A row is therefore a run of ids: its object's, and then the user's of each row relation.
 */
#pragma once

#include "api/permission/index/graph.h"
#include "api/permission/index/model.h"

enum { KS_MAX_ROW_RELATIONS = 16, KS_MAX_ROW_IDS = 1 + KS_MAX_ROW_RELATIONS };

typedef struct {
    const char *name;
    const char *user_type;
    const char *user_relation; /* This is the "member" of team:7#member, or NULL. */
    const char *constant_id;   /* This is set if all rows have the same user. Only it can be "*". */
} ks_row_relation;

/* Returns a new reference to the whole context of one row, for conditions. */
typedef json_t *(*ks_context_maker)(size_t row, void *data);

typedef struct {
    const char *type, *relation;
    ks_row_relation row_relations[KS_MAX_ROW_RELATIONS];
    size_t n_row_relations;
    ks_context_maker make_context; /* This is NULL if all rows have the request's context. */
    void *context_data;
    /* Candidates are listed only if each id allows every row that has it and an id of its own. */
    bool needs_exact_candidates;
} ks_question;

/* The outcomes of a search for candidates. */
typedef enum {
    KS_LISTED,
    KS_TOO_MANY,   /* A larger cap may be enough. */
    KS_UNLISTABLE, /* No cap is enough: every row may be allowed, or the backend cannot search. */
} ks_listing;

/* These two are the same in the numbers of one graph. */
typedef struct {
    const ks_relation *relation;
    ks_user_form form;
    const char *constant_id;
} ks_graph_row_relation;

typedef struct {
    const ks_relation *relation;
    ks_graph_row_relation row_relations[KS_MAX_ROW_RELATIONS];
    size_t n_row_relations;
    ks_context_maker make_context;
    void *context_data;
    bool needs_exact_candidates;
} ks_graph_question;

/* Fails with INVALID if the model lacks the relation, or could not hold a row relation's tuples. */
bool ks_question_resolve(const ks_question *question, const ks_graph *graph,
                         ks_graph_question *resolved, GError **error);

/* Does the same for one row relation of `type`. */
bool ks_row_relation_resolve(const ks_row_relation *given, const char *type, const ks_graph *graph,
                             ks_graph_row_relation *resolved, GError **error);

/* Returns the user that the row relation has for `id`, for g_free(). */
char *ks_row_relation_user(const ks_row_relation *relation, const char *id);

bool ks_question_has_row_relation(const ks_question *question, const char *name);

static inline bool ks_question_replaces(const ks_graph_question *question,
                                        const ks_relation *relation)
{
    for (size_t i = 0; i < question->n_row_relations; i++)
        if (question->row_relations[i].relation == relation)
            return true;
    return false;
}
