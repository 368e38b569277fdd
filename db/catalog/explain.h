/* Asks a database how it would run a keyset's statement. The module keeps no state. */
#pragma once

#include "db/db.h"
#include "db/sql/keyset.h"

static inline bool ks_can_explain(const ks_dialect *dialect)
{
    return dialect->explain.prefix != NULL;
}

/*
 * Explains the first page of a keyset that has one source. Where the dialect can, the planner is
 * told to prefer indexes, so that a small table gives the answer that a large one would.
 */
bool ks_explain(ks_session *session, const ks_keyset *keyset, ks_explanation *explanation,
                GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Appends the database's own plan for a statement, with an indented line for each step. */
bool ks_explain_in_words(ks_session *session, const ks_sql *sql, GString *out,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Asks whether an expression without placeholders depends on nothing but its row, as an index
 * requires. The answer is true if the dialect cannot ask.
 */
bool ks_explain_is_immutable(ks_session *session, const char *expression, const char *from,
                             bool *is_immutable, GError **error) G_GNUC_WARN_UNUSED_RESULT;
