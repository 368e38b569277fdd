#include "api/declared/item_key.h"

#include <string.h>

#include "api/declared/arguments.h"
#include "api/declared/plan/parse.h"
#include "api/routes/item.h"

/* Adds the value of each type that a row would show as `text`. */
static void add_stored_forms(ks_params *params, const char *text)
{
    ks_params_add_text(params, text);
    char printed[KS_SCALAR_SIZE];
    ks_format_int(printed, g_ascii_strtoll(text, NULL, 10));
    ks_type type = g_str_equal(printed, text) ? KS_INT : KS_DOUBLE;
    if (type == KS_DOUBLE)
        ks_format_real(printed, g_ascii_strtod(text, NULL), KS_DOUBLE);
    if (g_str_equal(printed, text))
        ks_params_add(params, &(ks_value){text, strlen(text), type});

    gsize length;
    g_autofree guchar *bytes = g_base64_decode(text, &length);
    g_autofree char *encoded = g_base64_encode(bytes, length);
    if (g_str_equal(encoded, text))
        ks_params_add(params, &(ks_value){(char *)bytes, length, KS_BYTES});
}

/* Returns the condition for a key whose column may hold any type, whatever it was declared as. */
static const char *find_in_any_type(ks_query *query, const ks_plan *plan, const ks_input *input,
                                    const char *column)
{
    const char *text = ks_argument_find(query->request->path_arguments, input->name);
    const char *name = ks_query_keep(query, g_strconcat("ks_", input->name, NULL));
    ks_params_begin(&query->params, name);
    ks_parse_value(&query->params, plan->dialect, input, text);
    add_stored_forms(&query->params, text);
    /* An index serves the first test. In the second, the + keeps the values' own types. */
    char *stored =
        g_strdup_printf("(%s\n) IN (:%s) AND +(%s\n) IN (:%s)", column, name, column, name);
    ks_query_keep(query, stored);
    /* A time or a boolean is shown in one spelling, but may be stored in any. */
    bool has_spellings = input->type == KS_BOOL || ks_is_time(input->type);
    return has_spellings
               ? ks_query_keep(query, g_strdup_printf("(%s) OR (%s)", input->condition, stored))
               : stored;
}

/* Otherwise, while OpenFGA is down, a hidden row would get 503 and a missing one 404. */
static bool confirm_that_checks_work(const ks_list_permission *permission, GError **error)
{
    const ks_query *query = permission->query;
    if (!query->is_filtered || !query->check_is_costly)
        return true;
    ks_question question = {.type = permission->plan->row_ids[0][0].type,
                            .relation = permission->plan->config->permission->relation};
    const char *id = "keysetd-no-such-row";
    bool is_allowed;
    return ks_permission_session_check(permission->session, &question, &id, 1, &is_allowed, error);
}

bool ks_item_key_apply(const ks_list_permission *permission, GError **error)
{
    ks_query *query = permission->query;
    const ks_plan *plan = permission->plan;
    g_assert(query->keyset.n_sources == 1);
    ks_config_text *const *column = plan->config->key;
    for (guint i = 0; i < plan->inputs->len; i++) {
        const ks_input *input = &g_array_index(plan->inputs, ks_input, i);
        if (!input->is_key)
            continue;
        bool has_any_type = plan->dialect->is_dynamically_typed;
        if (!ks_declared_read_key(query, plan, input) && !has_any_type)
            return ks_item_fail_not_found(error);
        ks_query_require_keys(query, query->keyset.sources,
                              has_any_type ? find_in_any_type(query, plan, input, (*column++)->text)
                                           : input->condition);
    }
    return confirm_that_checks_work(permission, error);
}

bool ks_item_key_find(ks_query *query, const ks_plan *plan, bool *is_visible, GError **error)
{
    const ks_source *source = plan->sources;
    g_autoptr(GString) sql = g_string_new("SELECT ");
    for (size_t i = 0; i < plan->n_narrow; i++)
        g_string_append_printf(sql, "%s, ", g_array_index(plan->columns, ks_field, i).sql);
    g_string_append_printf(
        sql, "1 FROM %s%s\n WHERE %s", source->from, source->joins ? source->joins : "",
        ks_query_and(query, source->where, query->keyset.sources->required_keys));
    g_autoptr(ks_rows) rows = ks_query_select(query, sql->str, error);
    if (!rows)
        return false;

    *is_visible = !query->is_filtered && rows->count > 0;
    for (size_t i = 0; i < rows->count && !*is_visible; i++)
        if (!query->list->hooks->check(query, rows, i, 1, is_visible, error))
            return false;
    return true;
}
