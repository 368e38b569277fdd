/*
 * The row is read by its key alone, with one column for each test that the list would apply to it.
 * Those columns follow the ones that the permission check needs.
 */
#include "api/declared/row_explainer.h"

#include <string.h>

#include "api/declared/arguments.h"
#include "api/declared/plan/parse.h"
#include "api/permission/evaluator/reason.h"

typedef struct {
    const char *sql;
    const char *label;
    bool is_membership; /* Only one of these must hold, but all of the other tests must. */
    bool is_part;       /* It is one of the conditions that AND joins in the test before it. */
} row_test;

static const char *keep_printf(ks_query *query, const char *format, ...) G_GNUC_PRINTF(2, 3);
static const char *keep_printf(ks_query *query, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return ks_query_keep(query, text);
}

/* Puts SQL on one line, and leaves out what the planner has wrapped around its placeholders. */
static const char *readable(ks_query *query, const ks_dialect *dialect, const char *sql)
{
    GString *text = g_string_new(NULL);
    size_t length;
    for (const char *at = sql; *at; at += length) {
        ks_token token = ks_sql_token(dialect, sql, at, &length);
        size_t kept = token == KS_TOKEN_PLACEHOLDER ? MIN(length, strcspn(at, "{")) : length;
        if (token != KS_TOKEN_COMMENT)
            g_string_append_len(text, at, (gssize)kept);
    }
    return ks_query_keep(query, g_strstrip(g_strdelimit(g_string_free(text, FALSE), "\r\n", ' ')));
}

/* `filter` is NULL for the list's `where`. */
static void add_parts(ks_query *query, const ks_plan *plan, const ks_filter_config *filter,
                      GArray *tests)
{
    guint first = tests->len;
    for (guint i = 0; i < plan->conditions->len; i++) {
        const char *sql = ks_plan_condition(plan, i)->sql;
        row_test part = {sql, readable(query, plan->dialect, sql), .is_part = true};
        if (ks_plan_condition(plan, i)->filter == filter)
            g_array_append_val(tests, part);
    }
    if (tests->len == first + 1)
        g_array_set_size(tests, first);
}

static GArray *list_tests(ks_query *query, const ks_plan *plan)
{
    GArray *tests = g_array_new(FALSE, FALSE, sizeof(row_test));
    const ks_list_config *written = plan->written;
    if (plan->where) {
        const char *label =
            keep_printf(query, "where: %s", readable(query, plan->dialect, written->where));
        g_array_append_vals(tests, &(row_test){.sql = plan->where, .label = label}, 1);
        add_parts(query, plan, NULL, tests);
    }
    for (size_t i = 0; i < ks_array_length(written->filters); i++) {
        const ks_filter_config *filter = written->filters[i];
        const ks_input *input = ks_plan_input(plan, filter->name);
        if (!input->condition || !ks_declared_uses_filter(query->request, input))
            continue;
        const char *label =
            keep_printf(query, "the filter %s%s%s", filter->name, filter->where ? ": " : "",
                        filter->where ? readable(query, plan->dialect, filter->where) : "");
        g_array_append_vals(tests, &(row_test){.sql = input->condition, .label = label}, 1);
        add_parts(query, plan, input->filter, tests);
    }
    for (guint i = 0; i < plan->memberships->len; i++) {
        const ks_membership_config *config = written->permission->memberships[i];
        row_test test = {
            keep_printf(query, "%s = 1", g_array_index(plan->memberships, ks_membership, i).test),
            keep_printf(query, "%s is among the results of allowed: %s", config->column,
                        readable(query, plan->dialect, config->allowed)),
            .is_membership = true};
        g_array_append_val(tests, test);
    }
    return tests;
}

/* Sets a parameter to each value of the key's column that `text` can stand for. */
static bool bind_key(ks_query *query, const ks_plan *plan, size_t source, size_t index,
                     const char *text, GError **error)
{
    const char *sql = plan->config->key[index]->text;
    g_autoptr(GArray) columns =
        ks_plan_describe(plan, &query->session, sql, plan->config->from[source]->text, error);
    if (!columns)
        return false;
    const ks_column *column = &g_array_index(columns, ks_column, 0);
    ks_params_begin(&query->params, keep_printf(query, "ks_key_%zu", index));
    ks_input input = {.type = column->type};
    bool is_valid = ks_parse_value(&query->params, plan->dialect, &input, text);
    if (plan->dialect->is_dynamically_typed) {
        ks_params_add_text(&query->params, text);
        if (ks_looks_like_a_number(text) &&
            !ks_parse_value(&query->params, plan->dialect, &(ks_input){.type = KS_INT}, text))
            ks_parse_value(&query->params, plan->dialect, &(ks_input){.type = KS_DOUBLE}, text);
        return true;
    }
    return is_valid || ks_config_fail(error, "--key", "%s must be %s",
                                      plan->written->key[index]->text, ks_type_phrase(input.type));
}

static ks_rows *read_row(ks_query *query, const ks_plan *plan, size_t source,
                         const char *const *key, const GArray *tests, GError **error)
{
    g_autoptr(GString) rest = g_string_new(NULL);
    g_string_printf(rest, "1 FROM %s\n", plan->config->from[source]->text);
    for (size_t i = 0; key[i]; i++) {
        if (!bind_key(query, plan, source, i, key[i], error))
            return NULL;
        g_string_append_printf(rest, " %s (%s\n) IN (:ks_key_%zu)", i ? "AND" : "WHERE",
                               plan->config->key[i]->text, i);
    }

    g_autoptr(GString) sql = g_string_new("SELECT ");
    for (size_t i = 0; i < plan->n_narrow; i++)
        g_string_append_printf(sql, "%s, ", g_array_index(plan->columns, ks_field, i).sql);
    for (guint i = 0; i < tests->len; i++) {
        const char *test = g_array_index(tests, row_test, i).sql;
        /* A full-text index can be searched only from WHERE. */
        if (query->uses_text_index)
            test = keep_printf(query, "EXISTS (SELECT %s AND (%s\n))", rest->str, test);
        g_string_append_printf(sql, "CASE WHEN %s\n THEN 1 ELSE 0 END, ", test);
    }
    g_string_append(sql, rest->str);
    return ks_query_select(query, sql->str, error);
}

static ks_verdict verdict_of(bool holds)
{
    return holds ? KS_ALLOWED : KS_DENIED;
}

static bool write_tests(const GArray *tests, ks_row results, GString *out)
{
    bool passes = true, needs_membership = false, has_membership = false;
    for (guint i = 0; i < tests->len; i++) {
        bool is_membership = g_array_index(tests, row_test, i).is_membership;
        needs_membership |= is_membership;
        has_membership |= is_membership && ks_value_int(&results[i]);
    }
    for (guint i = 0; i < tests->len; i++) {
        const row_test *test = &g_array_index(tests, row_test, i);
        bool holds = ks_value_int(&results[i]);
        passes &= holds || test->is_membership;
        if (test->is_part ? holds : test->is_membership && has_membership && !holds)
            continue;
        g_string_append(out, test->is_part ? "  " : "");
        ks_reason_write_line(out, verdict_of(holds), "%s", test->label);
    }
    return passes && needs_membership == has_membership;
}

/* A key of several columns may come as one text with commas, as the log writes it. */
static GStrv split_key(const ks_plan *plan, const char *const *key, GError **error)
{
    size_t count = ks_array_length(plan->config->key);
    GStrv parts = key[1] ? g_strdupv((GStrv)key) : g_strsplit(key[0], ",", (int)count);
    if (count == 1 && !parts[0]) {
        g_strfreev(parts);
        return g_strdupv((GStrv)key);
    }
    if (g_strv_length(parts) == count)
        return parts;
    g_strfreev(parts);
    ks_config_fail(error, "--key", "the list's key has %zu %s; give one value for each", count,
                   count == 1 ? "column" : "columns");
    return NULL;
}

bool ks_declared_explain_row(const ks_list_permission *permission, const char *const *key,
                             GString *out, bool *is_shown, GError **error)
{
    /* A key need be unique only among one request's rows, so many rows may have it. */
    enum { MAX_HIDDEN_ROWS = 10 };
    ks_query *query = permission->query;
    const ks_plan *plan = permission->plan;
    g_auto(GStrv) parts = split_key(plan, key, error);
    if (!parts)
        return false;
    g_autofree char *shown_key = g_strjoinv(",", parts);
    g_autoptr(GArray) tests = list_tests(query, plan);
    *is_shown = false;
    for (size_t source = 0; source < plan->n_sources; source++) {
        g_autoptr(ks_rows) rows =
            read_row(query, plan, source, (const char *const *)parts, tests, error);
        if (!rows)
            return false;
        const char *from = readable(query, plan->dialect, plan->written->from[source]->text);
        /* The role cannot tell a row that the policies hide from one that is missing. */
        const ks_row_security_config *security = plan->config->permission->row_security;
        const char *exists = keep_printf(query, "%s has a row with the key %s%s%s", from, shown_key,
                                         security ? " that the policies show to " : "",
                                         security ? security->role : "");
        if (rows->count == 0)
            ks_reason_write_line(out, KS_DENIED, "%s", exists);
        for (size_t i = 0; i < rows->count; i++) {
            size_t start = out->len;
            ks_reason_write_line(out, KS_ALLOWED, "%s", exists);
            bool passes = write_tests(tests, ks_rows_at(rows, i) + plan->n_narrow, out);
            bool is_allowed = true;
            if (i >= MAX_HIDDEN_ROWS && !passes)
                g_string_truncate(out, start);
            else if (plan->config->permission->relation &&
                     !ks_list_permission_explain(permission, source, ks_rows_at(rows, i), out,
                                                 &is_allowed, error))
                return false;
            *is_shown |= passes && is_allowed;
        }
    }
    return true;
}
