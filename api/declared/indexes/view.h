/*
 * Finds the table behind a view that only selects, joins and filters, so that an index can be
 * advised for it. A view owns all that it returns, and belongs to one thread.
 */
#pragma once

#include "api/declared/plan/plan.h"

typedef struct {
    ks_base_table base; /* The first table that the view reads. */
    const char *from;   /* That table, with its alias. */
    const ks_base_table *outer;
    GPtrArray *names, *expressions; /* These have an entry for each column that the view names. */
    GStringChunk *text;
} ks_view;

/* Sets `view` to NULL if `outer` is not such a view, or if its SQL is hidden. */
bool ks_view_read(ks_view **view, const ks_base_table *outer, ks_session *session,
                  GError **error) G_GNUC_WARN_UNUSED_RESULT;
void ks_view_free(ks_view *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_view, ks_view_free)

/* Rewrites an expression on the view's columns as one on the tables that the view reads. */
const char *ks_view_translate(ks_view *view, const char *sql);
