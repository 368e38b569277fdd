#include "api/page_explainer.h"

#include "db/catalog/explain.h"

/* A statement may bind thousands of candidates, or one array of them. */
enum { MAX_VALUES = 20, MAX_VALUE_LENGTH = 60 };

typedef struct {
    ks_list list; /* This comes first, so that a hook can find the rest. */
    ks_hooks hooks;
    const ks_hooks *own_hooks;
    GString *statements;
    unsigned count;
    bool is_paused;
} observed_list;

static void write_values(const ks_sql *sql, GString *out)
{
    for (guint i = 0; i < MIN(sql->values->len, MAX_VALUES); i++) {
        const ks_value *value = &g_array_index(sql->values, ks_value, i);
        g_string_append(out, i ? ", " : "values: ");
        if (ks_value_is_null(value)) {
            g_string_append(out, "NULL");
        } else if (value->type == KS_BYTES) {
            g_string_append_printf(out, "(%u bytes)", value->length);
        } else {
            g_autofree char *text =
                g_utf8_make_valid(value->text, MIN(value->length, MAX_VALUE_LENGTH));
            g_string_append_printf(out, ks_is_number(value->type) ? "%s%s" : "'%s%s'", text,
                                   value->length > MAX_VALUE_LENGTH ? "..." : "");
        }
    }
    if (sql->values->len > MAX_VALUES)
        g_string_append_printf(out, " and %u more", sql->values->len - MAX_VALUES);
    g_string_append(out, sql->values->len ? "\n" : "");
}

static void observe(ks_session *session, const ks_sql *sql, const ks_rows *rows, void *data)
{
    observed_list *self = data;
    if (self->is_paused)
        return;
    GString *out = self->statements;
    g_string_append_printf(out, "\nstatement %u gave %zu %s:\n%s\n", ++self->count, rows->count,
                           rows->count == 1 ? "row" : "rows", sql->text->str);
    write_values(sql, out);
    if (!ks_can_explain(sql->dialect))
        return;
    self->is_paused = true;
    g_autoptr(GError) failure = NULL;
    g_string_append(out, "plan:\n");
    if (!ks_explain_in_words(session, sql, out, &failure))
        g_string_append_printf(out, "  unknown: %s\n", failure->message);
    self->is_paused = false;
}

/* A list's first page compares the catalog with its plan, which later pages need not do. */
static bool confirm_schema_unobserved(ks_query *query, uint64_t signature, GError **error)
{
    observed_list *self = (observed_list *)query->list;
    self->is_paused = true;
    bool is_confirmed = self->own_hooks->confirm_schema(query, signature, error);
    self->is_paused = false;
    return is_confirmed;
}

unsigned ks_page_explain(const ks_pager *pager, const ks_list *list, const ks_request *request,
                         GString *out)
{
    g_autoptr(GString) statements = g_string_new(NULL);
    observed_list self = {*list, *list->hooks, list->hooks, statements, 0, false};
    self.list.hooks = &self.hooks;
    if (self.hooks.confirm_schema)
        self.hooks.confirm_schema = confirm_schema_unobserved;

    g_autoptr(GString) body = g_string_new(NULL);
    ks_response response = {.body = body};
    request->request_context->observe = observe;
    request->request_context->observer_data = &self;
    ks_page_answer(pager, &self.list, request, &response);
    request->request_context->observe = NULL;

    g_string_append_printf(out, "status: %u\n", response.status);
    /* Some lists send their errors with the status 200. */
    if (response.status != 200 || (!response.strategy[0] && response.rows_returned == 0))
        g_string_append_printf(out, "answer: %s\n", body->str);
    if (response.fault)
        g_string_append_printf(out, "cause: %s\n", response.fault);
    if (response.status == 200)
        g_string_append_printf(out, "strategy: %s\nrows read: %zu\nrows returned: %zu\n",
                               response.strategy[0] ? response.strategy : "none",
                               response.rows_read, response.rows_returned);
    g_string_append(out, statements->str);
    g_free(response.link);
    g_free(response.fault);
    return response.status;
}
