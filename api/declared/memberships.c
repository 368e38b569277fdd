#include "api/declared/memberships.h"

#include "api/declared/candidates.h"
#include "api/declared/plan/candidate_columns.h"

/* The planner makes the verdict the first column. */
enum { VERDICT };

void ks_memberships_open(ks_query *query, const ks_plan *plan)
{
    query->is_filtered = true;
    query->keyset.verdict = g_array_index(plan->columns, ks_field, VERDICT).sql;
}

void ks_memberships_check(const ks_rows *rows, size_t first, size_t count, bool *visible)
{
    for (size_t i = 0; i < count; i++)
        visible[i] = ks_value_int(&ks_rows_at(rows, first + i)[VERDICT]) == 1;
}

/* Binary ids often start with a zero byte, so they cannot be hashed as strings. */
static guint hash_value(gconstpointer value)
{
    return (guint)ks_hash_add_values(0, value, 1);
}

static gboolean is_same_value(gconstpointer a, gconstpointer b)
{
    return ks_value_identical(a, b);
}

/*
 * Returns the distinct values in `rows`. Returns NULL if one of them, once bound, might not
 * compare as it does in the verdict.
 */
static GArray *distinct_values(const ks_dialect *dialect, const ks_rows *rows,
                               const ks_candidate_column *column)
{
    g_autoptr(GArray) values = g_array_sized_new(FALSE, FALSE, sizeof(ks_value), rows->count);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_value, is_same_value);
    for (size_t i = 0; i < rows->count; i++) {
        const ks_value *value = ks_rows_at(rows, i);
        if (ks_value_is_null(value))
            continue;
        if (column->types != KS_TYPE_BIT(value->type) ||
            (column->charset && !dialect->finds_text(column->charset, value->text)))
            return NULL;
        if (g_hash_table_add(seen, (void *)value))
            g_array_append_vals(values, value, 1);
    }
    return g_steal_pointer(&values);
}

bool ks_memberships_list_candidates(ks_query *query, const ks_selection *selection, size_t cap,
                                    ks_candidates *candidates, ks_listing *listing, GError **error)
{
    const ks_plan *plan = selection->plan;
    const GArray *columns = plan->candidate_columns;
    *listing = columns->len == plan->n_sources * plan->memberships->len ? KS_LISTED : KS_UNLISTABLE;
    /* The limit is a power of two, so that a few prepared statements serve every cap. */
    size_t limit = (size_t)1 << g_bit_storage(cap);
    for (guint set = 0; set < plan->memberships->len && *listing == KS_LISTED; set++) {
        const ks_membership *membership = &g_array_index(plan->memberships, ks_membership, set);
        g_autofree char *sql = g_strdup_printf("%s LIMIT %zu", membership->values, limit);
        g_autoptr(ks_rows) rows = ks_query_select(query, sql, error);
        if (!rows)
            return false;
        *listing = rows->count == limit ? KS_TOO_MANY : KS_LISTED;
        for (guint i = 0; i < columns->len && *listing == KS_LISTED; i++) {
            const ks_candidate_column *column = &g_array_index(columns, ks_candidate_column, i);
            if (column->set != set)
                continue;
            g_autoptr(GArray) values = distinct_values(plan->dialect, rows, column);
            if (!values)
                *listing = KS_UNLISTABLE;
            else if (values->len)
                ks_candidates_add(candidates,
                                  ks_declared_candidate_set(query, selection, column, values),
                                  1U << column->source);
        }
    }
    return true;
}
