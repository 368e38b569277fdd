/*
 * Gathers every piece of SQL in a list's settings, with what is learnt about its placeholders. The
 * snippets belong to one planner, and their texts to its plan.
 */
#pragma once

#include "api/declared/inputs/usage.h"
#include "api/declared/plan/planner.h"

typedef enum { KS_AS_CONDITION, KS_AS_COLUMN, KS_AS_ORDER, KS_AS_TABLES } ks_clause;

/* One placeholder in a snippet. */
typedef struct {
    const char *name;
    ks_usage usage;
    /* These describe what the value is compared with, if the database could tell. */
    const ks_column *compared;
    const char *selectable; /* That expression, as it can be selected from the list's tables. */
    const char *wrapper;    /* A cast that the value needs here, or NULL. */
} ks_use;

typedef struct {
    const char **setting; /* This is in the plan's own copy of the settings. */
    /*
     * Where the SQL that requests run is put. If that is not `setting`, the setting keeps its
     * comparisons as they were written, so that indexes can be matched with them.
     */
    const char **rewritten;
    ks_clause clause;
    const char *location;
    const char *from;               /* The tables that it reads, or NULL for the list's own. */
    const ks_filter_config *filter; /* The filter whose placeholder it may use, or NULL. */
    const char *compared_with;      /* The list's column that its results must equal, or NULL. */
    ks_tokens *tokens;
    GArray *uses; /* of ks_use */
} ks_snippet;

/*
 * Gives the planner and its plan a copy of the settings that may be changed. Returns an array of
 * the ks_snippet in it, with `where` first and the filters left out.
 */
GArray *ks_snippets_gather(ks_planner *planner);

/* Gives a snippet its SQL, which it splits into tokens and searches for uses. */
void ks_snippet_set(ks_planner *planner, ks_snippet *snippet, const char *sql);

/* Does that with the snippet's setting and appends it, unless the setting is NULL. */
void ks_snippets_add(ks_planner *planner, GArray *snippets, ks_snippet snippet);

static inline ks_use *ks_snippet_use(const ks_snippet *snippet, size_t index)
{
    return &g_array_index(snippet->uses, ks_use, index);
}

/* Returns a statement that holds `sql` in the snippet's place, and gives no row. */
const char *ks_snippet_statement(ks_planner *planner, const ks_snippet *snippet, const char *sql);

/* Returns the text of a span, which belongs to the plan. */
const char *ks_snippet_text(ks_planner *planner, const ks_snippet *snippet, ks_span span);
