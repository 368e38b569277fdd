#include "api/declared/check.h"

#include <string.h>

#include "api/declared/indexes/advice.h"
#include "api/declared/indexes/base_table.h"
#include "api/declared/indexes/paths.h"
#include "api/declared/plan/parse.h"
#include "api/declared/plan/syntax.h"
#include "api/permission/session.h"

typedef struct {
    ks_check_report *findings;
    const ks_plan *plan;
    size_t source;
    GError **error;
} checker;

static void G_GNUC_PRINTF(3, 4) report(const checker *e, bool is_fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_string_append_printf(e->findings->script, "-- %s: %s\n", e->plan->config->name,
                           g_strdelimit(message, "\r\n", ' '));
    e->findings->faults += is_fault;
}

static const ks_base_table *base_of(const checker *e)
{
    return &e->plan->base_tables[e->source];
}

static bool is_table(const checker *e)
{
    return base_of(e)->table && base_of(e)->table->is_known;
}

/* Whether the catalog alone describes the source's rows. */
static bool is_one_table(const checker *e)
{
    return is_table(e) && !e->plan->sources[e->source].joins;
}

/* The key, and what `where` holds fixed: together they must tell rows apart. */
static GPtrArray *identity_of(const ks_plan *plan)
{
    GPtrArray *identity = g_ptr_array_new();
    for (ks_config_text *const *key = plan->config->key; *key; key++)
        g_ptr_array_add(identity, (void *)(*key)->text);
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = ks_plan_condition(plan, i);
        if (ks_default_conditions(plan).active & KS_CONDITION(i) &&
            condition->constraint == KS_EQUALS_VALUE && !condition->list_input)
            g_ptr_array_add(identity, (void *)condition->operand);
    }
    return identity;
}

/* Looks among the rows that any request could list. `tail` follows the WHERE clause. */
static bool search(const checker *e, const char *tail, bool *is_found)
{
    const ks_plan *plan = e->plan;
    g_auto(ks_params) samples;
    ks_plan_samples(plan, &samples);
    g_autofree char *where =
        ks_plan_where(plan, ks_default_conditions(plan).active & ~plan->with_inputs);
    g_autofree char *sql = g_strdup_printf("SELECT 1 FROM %s\n WHERE %s %s\n LIMIT 1",
                                           plan->config->from[e->source]->text, where, tail);
    g_autoptr(GError) failure = NULL;
    g_autoptr(ks_rows) rows = ks_session_select(e->findings->session, sql, &samples, &failure);
    *is_found = rows && rows->count;
    if (g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_TIMEOUT))
        report(e, false, "the key was not checked against the rows within `timeout`");
    else if (failure)
        g_propagate_error(e->error, g_steal_pointer(&failure));
    return !*e->error;
}

static bool check_unique(const checker *e)
{
    const ks_base_table *base = base_of(e);
    g_autoptr(GPtrArray) identity = identity_of(e->plan);
    g_ptr_array_add(identity, NULL);
    const ks_index *index =
        is_one_table(e) ? ks_base_table_unique_index(base, (const char *const *)identity->pdata)
                        : NULL;
    if (index && !index->is_partial)
        return true;

    g_autofree char *columns = g_strjoinv(", ", (char **)identity->pdata);
    g_autofree char *tail = g_strdup_printf("GROUP BY %s HAVING COUNT(*) > 1", columns);
    bool is_shared;
    if (!search(e, tail, &is_shared))
        return false;
    if (is_shared)
        report(e, true, "the key is not unique: rows share (%s), and a walk can skip them",
               columns);
    else if (is_one_table(e) && !index)
        report(e, true, "the key is not unique by any constraint: declare (%s) UNIQUE in %s",
               columns, base->name);
    return true;
}

/* SQLite lets a primary key be NULL, yet few of its schemas say NOT NULL. */
static bool is_in_primary_key(const ks_base_table *base, const char *sql)
{
    for (guint i = 0; i < base->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(base->table, i);
        for (size_t at = 0; index->is_primary && at < index->n_declared; at++)
            if (ks_index_part_holds(base, ks_index_at(index, at), sql))
                return true;
    }
    return false;
}

static bool check_not_null(const checker *e, const char *key)
{
    const ks_plan *plan = e->plan;
    g_autofree char *exclusion = g_strconcat(key, " IS NOT NULL", NULL);
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = &g_array_index(plan->conditions, ks_condition, i);
        if (!condition->filter && g_ascii_strcasecmp(condition->sql, exclusion) == 0)
            return true;
    }
    if (is_one_table(e) && ks_is_column(key) && !is_in_primary_key(base_of(e), key)) {
        g_autoptr(GArray) columns = ks_plan_describe(plan, e->findings->session, key,
                                                     plan->sources[e->source].from, e->error);
        if (columns && !g_array_index(columns, ks_column, 0).not_null)
            report(e, true, "the key is nullable: declare %s NOT NULL, or add `%s` to where", key,
                   exclusion);
        return columns != NULL;
    }

    g_autofree char *tail = g_strdup_printf("AND (%s) IS NULL", key);
    bool has_null = false;
    bool is_settled =
        is_one_table(e) && ks_is_column(key) && !plan->dialect->primary_key_may_be_null;
    if (!is_settled && !search(e, tail, &has_null))
        return false;
    if (has_null)
        report(e, true, "the key is nullable: a walk can skip the rows whose %s is NULL", key);
    return true;
}

/* An index that has the order alone makes a rare project's page read every other project's rows. */
static bool sort_seeks(const checker *e, const ks_sort *sort, ks_directions direction, bool *seeks)
{
    const ks_plan *plan = e->plan;
    ks_active_conditions usual = ks_default_conditions(plan);
    const ks_index_path *path = ks_index_path_choose(plan, sort, e->source, &usual, direction);
    ks_conditions scope = ks_index_advice_scope(plan, e->source) & plan->with_inputs;
    *seeks = path && !(scope & ~path->serves);
    /* A joined table's index may give the order, but MySQL would have to be forced to it. */
    bool needs_path = is_one_table(e) || (plan->dialect->seeks_only_when_forced && is_table(e));
    if (!*seeks && (path || needs_path))
        return true;

    ks_explanation explanation;
    g_autoptr(GError) failure = NULL;
    if (ks_index_path_explain(plan, sort, e->source, path, usual.active, e->findings->session,
                              &explanation, &failure))
        *seeks = explanation.is_ordered && (path || !scope || explanation.is_bounded);
    else if (failure->code != KS_DB_ERROR_VALUE) /* a type for which no input can be made up */
        g_propagate_error(e->error, g_steal_pointer(&failure));
    return !*e->error;
}

/* Lists may want the same index, and sorts the same column. */
static void add_statement(GString *script, const char *statement)
{
    g_autofree char *line = g_strconcat("\n", statement, "\n", NULL);
    if (!strstr(script->str, line))
        g_string_append(script, line + 1);
}

static bool check_sort(const checker *e, const ks_sort *sort)
{
    const ks_plan *plan = e->plan;
    bool can_ask = ks_can_explain(plan->dialect), seeks = false, seeks_back = false;
    if (can_ask && (!sort_seeks(e, sort, KS_FORWARD, &seeks) ||
                    !sort_seeks(e, sort, KS_BACKWARD, &seeks_back)))
        return false;
    g_autofree char *title =
        plan->n_sources == 1
            ? g_strconcat("sort ", sort->name, NULL)
            : g_strconcat("sort ", sort->name, " of ", plan->sources[e->source].from, NULL);
    if (seeks && seeks_back) {
        report(e, false, "%s seeks", title);
        return true;
    }

    g_auto(ks_index_advice) advice = {0};
    ks_directions directions = (seeks ? 0 : KS_FORWARD) | (seeks_back ? 0 : KS_BACKWARD);
    if (!ks_index_advice_find(&advice, plan, sort, e->source, directions, e->findings->session,
                              e->error))
        return false;
    if (seeks) {
        /* Many clients never page backward, and an index has its price. */
        report(e, false, "%s seeks, but not with prev_cursor%s", title,
               advice.statements->len ? ", which needs:" : "");
        for (guint i = 0; i < advice.statements->len; i++)
            report(e, false, "    %s", (char *)advice.statements->pdata[i]);
        return true;
    }
    report(e, can_ask, "%s %s%s%s%s", title, can_ask ? "does not seek" : "cannot be checked on ",
           can_ask ? "" : plan->dialect->title, advice.remark ? ": " : "",
           advice.remark ? advice.remark : "");
    for (guint i = 0; i < advice.statements->len; i++)
        add_statement(e->findings->script, advice.statements->pdata[i]);
    return true;
}

/* Reports a question that does not fit the model. Any other failure stops the check. */
static bool ask(const checker *e, const char *type, const char *relation)
{
    const char *id = "keysetd-check";
    g_autofree char *user = g_strconcat(e->plan->user.type, ":", id, NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(ks_permission_session) session =
        ks_permission_session_new(e->findings->permissions, user, NULL, g_get_monotonic_time(),
                                  e->findings->session->deadline, &failure);
    bool allowed;
    if (session && ks_permission_session_check(session, type, relation, &id, 0, &allowed, &failure))
        return true;
    if (g_error_matches(failure, KS_PERMISSION_ERROR, KS_PERMISSION_ERROR_INVALID))
        report(e, true, "%s: %s", e->plan->config->permission->location, failure->message);
    else
        g_propagate_error(e->error, g_steal_pointer(&failure));
    return !*e->error;
}

static bool check_permission(const checker *e)
{
    const ks_plan *plan = e->plan;
    const ks_permission_config *permission = plan->config->permission;
    for (size_t i = 0; i < ks_array_length(permission->include); i++)
        if (!ask(e, plan->object.type, permission->include[i]->text))
            return false;
    return (!permission->relation || ask(e, plan->object.type, permission->relation)) &&
           (!permission->entry || ask(e, plan->entry.type, permission->entry->relation));
}

bool ks_check_list(ks_check_report *findings, const ks_plan *plan, GError **error)
{
    checker e = {findings, plan, 0, error};
    for (; e.source < plan->n_sources; e.source++) {
        if (!check_unique(&e))
            return false;
        for (ks_config_text *const *key = plan->config->key; *key; key++)
            if (!check_not_null(&e, (*key)->text))
                return false;
        for (guint i = 0; i < plan->sorts->len; i++)
            if (!check_sort(&e, &g_array_index(plan->sorts, ks_sort, i)))
                return false;
    }
    return check_permission(&e);
}
