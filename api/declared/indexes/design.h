/*
 * One index while it is being designed. It turns a list's SQL into DDL that the database accepts,
 * or finds the reason why there is none. It belongs to one thread, and adds its result to an
 * advice.
 */
#pragma once

#include "api/declared/indexes/advice.h"
#include "api/declared/indexes/view.h"
#include "db/sql/seek_ranges.h"

typedef struct {
    /* The caller sets these, and then calls ks_index_design_begin(). */
    ks_index_advice *advice;
    const ks_plan *plan;
    const ks_base_table *base;
    const char *from; /* The table with its alias, and without joins. */
    ks_session *session;
    GError **error;
    ks_view *view;            /* If this is not NULL, the list reads the table through it. */
    const char *merged;       /* This column comes before the terms of a sort. It may be NULL. */
    const char *search_class; /* If this follows its part, the index is for `contains`. */
    bool is_unique;
    bool only_finds; /* It need not give an order, so the start of a long text will do. */

    GPtrArray *part_sqls; /* The SQL of each part so far, so that none is added twice. */
    GString *parts;       /* The list in the brackets of CREATE INDEX. */
    GString *predicate;   /* The WHERE of a partial index. */
    size_t bytes;
    bool descends; /* One of the parts is DESC. */
    bool is_impossible;
} ks_index_design;

void ks_index_design_begin(ks_index_design *design);
void ks_index_design_clear(ks_index_design *design);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_index_design, ks_index_design_clear)

/* `seek_term` is NULL for a part whose order does not matter. */
bool ks_index_design_add_part(ks_index_design *design, const char *sql,
                              const ks_seek_term *seek_term) G_GNUC_WARN_UNUSED_RESULT;

/* Makes the index partial. */
void ks_index_design_add_predicate(ks_index_design *design, const char *condition);

/* Adds the statements that build the index on the table, and on each child that the list reads. */
bool ks_index_design_finish(ks_index_design *design) G_GNUC_WARN_UNUSED_RESULT;
