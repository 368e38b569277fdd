#include "api/scan/candidates.h"

#include <string.h>
#include <zlib.h>

enum {
    /* Up to this many ids, a plain list is as cheap as a Bloom filter. */
    FEW_IDS = 16,
    /* This many ids are added to a Bloom filter in the time that one key is looked up. */
    IDS_PER_LOOKUP = 8,
    /* With these two, about one row in 14,000 passes the Bloom filter by chance. */
    LAYERS = 3,
    BYTES_PER_ID = 3,
};

void ks_query_look_up_candidates(ks_query *query, ks_source *source, const char *condition)
{
    source->candidates = ks_query_and(query, source->candidates, condition);
    ks_source_read_by_key(source);
}

void ks_query_filter_in_index(ks_query *query, ks_source *source, const char *condition)
{
    char *opaque = g_strconcat(KS_OPAQUE_START, condition, KS_OPAQUE_END, NULL);
    source->candidates = ks_query_and(query, source->candidates, ks_query_keep(query, opaque));
    query->filters_in_index = true;
}

void ks_query_filter_all_in_index(ks_query *query, const char *condition)
{
    for (size_t i = 0; i < query->keyset.n_sources; i++)
        ks_query_filter_in_index(query, &query->keyset.sources[i], condition);
    query->uses_candidates = true;
}

/* Starts a parameter under a name that no other has, and returns the name. */
static const char *begin_parameter(ks_query *query)
{
    const char *name = ks_query_keep(query, g_strdup_printf("ks_%u", query->params.entries->len));
    ks_params_begin(&query->params, name);
    return name;
}

const char *ks_query_one_of(ks_query *query, const char *column, ks_type type, const GPtrArray *ids)
{
    const char *name = begin_parameter(query);
    for (guint i = 0; i < ids->len; i++) {
        /* A tuple may name any id, and one that the column cannot hold would fail the statement. */
        ks_value id = {ids->pdata[i], strlen(ids->pdata[i]), type};
        if (ks_value_is_well_formed(&id))
            ks_params_add(&query->params, &id);
    }
    return ks_query_keep(query, g_strconcat(column, " IN (:", name, ")", NULL));
}

size_t ks_query_index_filter_cap(const ks_query *query, size_t cap)
{
    return ks_db_dialect(query->session.db)->crc32_of ? cap * IDS_PER_LOOKUP : cap;
}

/*
 * Adds one bit array of the Bloom filter. A hash's remainder picks a byte, and its top bits a bit.
 */
static void add_layer(ks_query *query, GString *test, const char *hash_sql, const uint32_t *hashes,
                      size_t count, size_t size)
{
    g_autofree uint8_t *bits = g_malloc0(size);
    for (size_t i = 0; i < count; i++)
        bits[hashes[i] % size] |= 1 << (hashes[i] >> 29);

    const char *bits_name = begin_parameter(query);
    ks_params_add(&query->params, &(ks_value){(const char *)bits, size, KS_BYTES});
    const char *size_name = begin_parameter(query);
    ks_params_add_int(&query->params, (int64_t)size);
    g_autofree char *bytes = g_strconcat(":", bits_name, NULL);
    g_autofree char *position = g_strdup_printf("%s %% :%s + 1", hash_sql, size_name);
    g_autofree char *byte = ks_db_dialect(query->session.db)->byte_at(bytes, position);
    g_string_append_printf(test, "%s%s >> (%s >> 29) & 1", test->len ? " AND " : "", byte,
                           hash_sql);
}

/* MySQL binds and sorts a list anew for each statement, while a Bloom filter is only six values. */
const char *ks_query_index_filter(ks_query *query, const char *column, ks_type type,
                                  const GPtrArray *ids)
{
    if (!ks_db_dialect(query->session.db)->crc32_of || ids->len <= FEW_IDS)
        return ks_query_one_of(query, column, type, ids);

    g_autofree uint32_t *hashes = g_new(uint32_t, ids->len);
    for (guint i = 0; i < ids->len; i++)
        hashes[i] = crc32(0, ids->pdata[i], strlen(ids->pdata[i]));

    g_autofree char *hash_sql = ks_db_dialect(query->session.db)->crc32_of(column);
    GString *test = g_string_new(NULL);
    /* The sizes are an odd number and the next two. They are coprime, so the layers differ. */
    for (size_t layer = 0; layer < LAYERS; layer++)
        add_layer(query, test, hash_sql, hashes, ids->len, (ids->len * BYTES_PER_ID | 1) + layer);
    return ks_query_keep(query, g_string_free(test, FALSE));
}

void ks_query_limit_to_ids(ks_query *query, const char *column, ks_type type, const GPtrArray *ids)
{
    if (ids->len == 0)
        query->keyset.n_sources = 0;
    const char *condition = ks_query_one_of(query, column, type, ids);
    for (size_t i = 0; i < query->keyset.n_sources; i++)
        ks_query_look_up_candidates(query, &query->keyset.sources[i], condition);
    query->uses_candidates = true;
}
