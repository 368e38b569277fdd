/* Asks a database how it would run a statement. DM8 cannot be asked. */
#pragma once

#include "db/db.h"
#include "db/sql/keyset.h"

typedef struct {
    bool
        is_ordered; /* rows come from an index in the order wanted, so reading stops at the LIMIT */
    bool is_bounded; /* a condition says where in the index to start */
} ks_explanation;

/*
 * Explains the first page of a keyset with one source. Postgres is told to take an index if it
 * can, so that a small table gives the answer that a large one would.
 */
bool ks_explain(ks_session *session, const ks_keyset *keyset, ks_explanation *explanation,
                GError **error) G_GNUC_WARN_UNUSED_RESULT;
