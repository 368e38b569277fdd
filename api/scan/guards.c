#include "api/scan/guards.h"

#include <string.h>

/* In SQLite, the number 1 and the text '1' have the same bytes and different places. */
static bool is_same_value(const ks_value *a, const ks_value *b)
{
    return a->type == b->type && ks_value_identical(a, b);
}

/* The key comes last and differs most often, so the terms are compared from the end. */
static bool is_same_position(const ks_position *a, const ks_position *b)
{
    for (size_t i = a->count; i-- > 0;)
        if (!is_same_value(&a->values[i], &b->values[i]))
            return false;
    return true;
}

bool ks_guard_progress(const ks_keyset *keyset, const ks_layout *layout, const ks_position *from,
                       const ks_rows *batch, GError **error)
{
    for (size_t i = 0; from->count && !from->inclusive && i < batch->count; i++) {
        ks_position position;
        ks_position_at(&position, keyset, layout, ks_rows_at(batch, i));
        if (is_same_position(from, &position))
            return ks_api_fail(error, KS_API_NO_PROGRESS,
                               "The database gave the row at the cursor again. A value of this "
                               "sort does not equal the text that the database prints for it.");
    }
    return true;
}

static bool surely_differ(const ks_position *a, const ks_position *b)
{
    for (size_t i = 0; i < a->count; i++) {
        const ks_value *left = &a->values[i], *right = &b->values[i];
        if (ks_value_is_null(left) != ks_value_is_null(right) ||
            (left->type == right->type && ks_type_has_one_spelling(left->type) &&
             !ks_value_identical(left, right)))
            return true;
    }
    return false;
}

/* Even a unique index admits any number of rows whose key holds a NULL. */
static bool may_repeat(const ks_keyset *keyset, const ks_position *position)
{
    for (size_t i = 0; i < position->count; i++)
        if (keyset->terms[i].is_key && ks_value_is_null(&position->values[i]))
            return true;
    return keyset->key_may_repeat;
}

static bool fail_duplicate(GError **error)
{
    return ks_api_fail(error, KS_API_DUPLICATE_KEY,
                       "Two rows have the same key, so the list cannot continue without losing "
                       "one. The list's key must be unique.");
}

bool ks_guard_no_tie(ks_query *query, const ks_position *last, const ks_position *next,
                     GError **error)
{
    if (next && is_same_position(last, next))
        return fail_duplicate(error);
    if (!may_repeat(&query->keyset, last) || (next && surely_differ(last, next)))
        return true;

    g_auto(ks_sql) sql;
    ks_sql_init(&sql, ks_db_dialect(query->session.db));
    ks_keyset_rows_at(&sql, &query->keyset, last);
    g_autoptr(ks_rows) rows = ks_session_query(&query->session, &sql, error);
    return rows && (rows->count < 2 || fail_duplicate(error));
}

bool ks_guard_drop_repeats(ks_query *query, const ks_layout *layout, ks_rows *batch, GError **error)
{
    ks_position last = {0}, position;
    size_t n_kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        ks_position_at(&position, &query->keyset, layout, ks_rows_at(batch, i));
        if (n_kept && is_same_position(&last, &position)) {
            if (!ks_guard_no_tie(query, &position, NULL, error))
                return false;
            continue;
        }
        memmove((ks_value *)ks_rows_at(batch, n_kept++), ks_rows_at(batch, i),
                batch->width * sizeof(ks_value));
        last = position;
    }
    batch->count = n_kept;
    return true;
}
