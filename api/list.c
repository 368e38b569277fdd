#include "api/list.h"

#include "util/json.h"

typedef struct {
    void *resource;
    GDestroyNotify release;
} owned_resource;

void ks_query_init(ks_query *query, const ks_list *list, const ks_request *request, ks_db *db)
{
    *query = (ks_query){
        .list = list,
        .request = request,
        .session = {.db = db,
                    .deadline = request->deadline,
                    .request_context = request->request_context},
        .keyset = {.params = &query->params},
        .cursor_binding = g_string_sized_new(200),
        .owned = g_array_sized_new(FALSE, FALSE, sizeof(owned_resource), 16),
    };
    ks_params_init(&query->params);
}

void ks_query_clear(ks_query *query)
{
    ks_session_end(&query->session);
    for (guint i = query->owned->len; i-- > 0;) {
        const owned_resource *owned = &g_array_index(query->owned, owned_resource, i);
        owned->release(owned->resource);
    }
    ks_account_refund(query->request->account, query->charged);
    ks_params_clear(&query->params);
    g_string_free(query->cursor_binding, TRUE);
    g_array_unref(query->owned);
}

void *ks_query_own(ks_query *query, void *resource, GDestroyNotify release)
{
    if (resource)
        g_array_append_vals(query->owned, &(owned_resource){resource, release}, 1);
    return resource;
}

void *ks_query_keep(ks_query *query, void *block)
{
    return ks_query_own(query, block, g_free);
}

/*
 * NULs separate the parts, since neither a name nor a value can hold one. An absent value adds
 * nothing, so that declaring a new filter leaves old cursors valid.
 */
void ks_query_bind(ks_query *query, const char *name, const char *value)
{
    if (!value)
        return;
    ks_json_raw_len(query->cursor_binding, name, strlen(name) + 1);
    ks_json_raw_len(query->cursor_binding, value, strlen(value) + 1);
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
    /* The line breaks end any `--` comment in the SQL. */
    return ks_query_keep(query, g_strconcat("(", where, "\n) AND (", condition, "\n)", NULL));
}

void ks_query_require_keys(ks_query *query, ks_source *source, const char *condition)
{
    source->required_keys = ks_query_and(query, source->required_keys, condition);
    ks_source_use_index(source, NULL, NULL);
}

void ks_query_search_for(ks_query *query, const char *parameter, const char *text)
{
    g_autoptr(GString) pattern = g_string_new(text);
    g_string_replace(pattern, "!", "!!", 0);
    g_string_replace(pattern, "%", "!%", 0);
    g_string_replace(pattern, "_", "!_", 0);
    g_string_prepend_c(pattern, '%');
    g_string_append_c(pattern, '%');
    ks_params_set_text(&query->params, parameter, pattern->str);
    query->is_search = true;
}

char *ks_contains_condition(const ks_dialect *dialect, const char *const *columns,
                            const char *parameter)
{
    const char *fold = dialect->like_heeds_case ? "LOWER" : "";
    GString *condition = g_string_new(NULL);
    for (size_t i = 0; columns[i]; i++)
        g_string_append_printf(condition, "%s%s(%s) %s %s(:%s) ESCAPE '!'", i ? " OR " : "", fold,
                               columns[i], dialect->like, fold, parameter);
    return g_string_free(condition, FALSE);
}

const char *ks_query_contains(ks_query *query, const char *const *columns, const char *parameter,
                              const char *text)
{
    ks_query_search_for(query, parameter, text);
    return ks_query_keep(
        query, ks_contains_condition(ks_db_dialect(query->session.db), columns, parameter));
}

bool ks_query_confirm_schema(ks_query *query, uint64_t signature, GError **error)
{
    const ks_hooks *hooks = query->list->hooks;
    return !hooks->confirm_schema || hooks->confirm_schema(query, signature, error);
}

bool ks_query_attach(ks_query *query, const ks_row *rows, size_t count, GError **error)
{
    const ks_hooks *hooks = query->list->hooks;
    if (count && hooks->attach && !hooks->attach(query, rows, count, error))
        return false;
    ks_session_end(&query->session);
    return true;
}

bool ks_query_charge(ks_query *query, size_t bytes, GError **error)
{
    if (!ks_account_charge(query->request->account, bytes, error))
        return false;
    query->charged += bytes;
    return true;
}

bool ks_query_run_together(ks_query *query, const ks_sql *sqls, size_t count, ks_rows **results,
                           GError **error)
{
    query->session.account = query->request->account;
    bool done = ks_session_query_together(&query->session, sqls, count, results, error);
    query->session.account = NULL;
    return done;
}

ks_rows *ks_query_run(ks_query *query, const ks_sql *sql, GError **error)
{
    ks_rows *rows = NULL;
    return ks_query_run_together(query, sql, 1, &rows, error) ? rows : NULL;
}

ks_rows *ks_query_select(ks_query *query, const char *fragment, GError **error)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, ks_db_dialect(query->session.db));
    ks_sql_expand(&sql, fragment, &query->params);
    return ks_query_run(query, &sql, error);
}
