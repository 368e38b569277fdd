#include "api/list.h"

#include "api/json.h"

void ks_query_init(ks_query *query, const ks_list *list, const ks_request *request, ks_db *db)
{
    *query = (ks_query){
        .list = list,
        .request = request,
        .session = {.db = db, .deadline = request->deadline},
        .keyset = {.params = &query->params},
        .context = g_string_sized_new(200),
        .memory = g_ptr_array_new_with_free_func(g_free),
    };
    ks_params_init(&query->params);
}

void ks_query_clear(ks_query *query)
{
    ks_session_end(&query->session);
    if (query->state)
        query->free_state(query->state);
    ks_params_clear(&query->params);
    g_string_free(query->context, TRUE);
    g_ptr_array_unref(query->memory);
}

void *ks_query_keep(ks_query *query, void *block)
{
    g_ptr_array_add(query->memory, block);
    return block;
}

/* Neither holds a NUL, and an absent value adds nothing: a new filter leaves old cursors valid. */
void ks_query_bind(ks_query *query, const char *name, const char *value)
{
    if (!value)
        return;
    ks_json_raw_len(query->context, name, strlen(name) + 1);
    ks_json_raw_len(query->context, value, strlen(value) + 1);
}

void ks_query_bind_int(ks_query *query, const char *name, int64_t value)
{
    char text[KS_SCALAR_SIZE];
    ks_format_int(text, value);
    ks_query_bind(query, name, text);
}

const char *ks_query_and(ks_query *query, const char *where, const char *condition)
{
    if (!where)
        return condition;
    /* The line ends close any comment. */
    return ks_query_keep(query, g_strconcat("(", where, "\n) AND (", condition, "\n)", NULL));
}

ks_rows *ks_query_select(ks_query *query, const char *fragment, GError **error)
{
    return ks_session_select(&query->session, fragment, &query->params, error);
}

void ks_query_by_key(ks_query *query, ks_source *source, const char *condition)
{
    if (source->where && query->keyset.key_indexed)
        source->where = ks_query_keep(query, ks_keyset_opaque(source->where));
    source->where = ks_query_and(query, source->where, condition);
    source->index = NULL;
    source->by_key = true;
}

void ks_query_shortlist(ks_query *query, const char *column, ks_type type, const GPtrArray *ids)
{
    ks_params_begin(&query->params, "ks_shortlist");
    for (guint i = 0; i < ids->len; i++)
        ks_params_add(&query->params, &(ks_value){ids->pdata[i], strlen(ids->pdata[i]), type});

    const char *condition = ks_query_keep(query, g_strconcat(column, " IN (:ks_shortlist)", NULL));
    if (ids->len == 0)
        query->keyset.n_sources = 0;
    for (size_t i = 0; i < query->keyset.n_sources; i++)
        ks_query_by_key(query, &query->keyset.sources[i], condition);
    query->is_shortlisted = true;
}
