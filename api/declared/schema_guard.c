#include "api/declared/schema_guard.h"

#include "api/scan/signature.h"

/* This has room for a few dozen statements on each connection of a large pool. */
enum { BUCKETS = 256, BUCKET_SIZE = 8 };

struct ks_schema_guard {
    const char *query;
    ks_fingerprint_source source;
    ks_params params;
    uint64_t fingerprint;
    _Atomic int64_t confirmed_at; /* This is when the last read of the fingerprint began. */
    atomic_uint n_remembered;
    _Atomic uint64_t signatures[BUCKETS][BUCKET_SIZE];
};

/* A table that cannot be described gives 0, because a missing table is a schema like any other. */
static bool read_fingerprint(const ks_schema_guard *guard, ks_session *session,
                             uint64_t *fingerprint, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(ks_rows) rows = ks_session_select(session, guard->query, &guard->params, &failure);
    bool is_from_catalog = guard->source == KS_FROM_CATALOG;
    if (!rows && (is_from_catalog || ks_db_is_unavailable(failure))) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    *fingerprint = rows && !is_from_catalog ? rows->signature : 0;
    /* The rows' hashes are added up, so that their order does not matter. */
    for (size_t i = 0; rows && i < rows->count; i++)
        *fingerprint += ks_hash_add_values(0, ks_rows_at(rows, i), rows->width);
    return true;
}

ks_schema_guard *ks_schema_guard_new(const char *query, ks_fingerprint_source source,
                                     ks_params *params, ks_session *session, GError **error)
{
    ks_schema_guard *guard = g_new0(ks_schema_guard, 1);
    guard->query = query;
    guard->source = source;
    guard->params = *params;
    if (!read_fingerprint(guard, session, &guard->fingerprint, error))
        g_clear_pointer(&guard, ks_schema_guard_free);
    return guard;
}

void ks_schema_guard_free(ks_schema_guard *guard)
{
    ks_params_clear(&guard->params);
    g_free(guard);
}

bool ks_schema_guards_agree(const ks_schema_guard *one, const ks_schema_guard *other)
{
    return one->fingerprint == other->fingerprint;
}

bool ks_schema_guard_confirm(ks_schema_guard *guard, ks_session *session, uint64_t signature,
                             int64_t arrived, GError **error)
{
    _Atomic uint64_t *bucket = guard->signatures[signature % BUCKETS];
    for (size_t i = 0; signature && i < BUCKET_SIZE; i++)
        if (bucket[i] == signature)
            return true;
    /* A failure may come from a change that followed the last read. */
    if (signature != KS_SIGNATURE_OF_FAILURE && guard->confirmed_at > arrived)
        return true;

    int64_t began = g_get_monotonic_time();
    uint64_t fingerprint;
    if (!read_fingerprint(guard, session, &fingerprint, error))
        return false;
    if (fingerprint != guard->fingerprint) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_SCHEMA, "the list's tables have changed");
        return false;
    }
    guard->confirmed_at = began;
    if (signature && signature != KS_SIGNATURE_OF_FAILURE)
        bucket[guard->n_remembered++ % BUCKET_SIZE] = signature;
    return true;
}
