#include "api/declared/check.h"

#include <string.h>

#include "api/declared/collisions.h"
#include "api/declared/indexes/advice.h"
#include "api/declared/indexes/base_table.h"
#include "api/declared/indexes/paths.h"
#include "api/declared/plan/parse.h"
#include "api/declared/plan/syntax.h"
#include "api/permission/permissions.h"

typedef struct {
    ks_check_report *report;
    const ks_plan *plan;
    size_t source;
    GError **error;
} checker;

static void G_GNUC_PRINTF(3, 4)
    add_finding(const checker *check, bool is_fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_string_append_printf(check->report->script, "-- %s: %s\n", check->plan->config->name,
                           g_strdelimit(message, "\r\n", ' '));
    check->report->faults += is_fault;
}

static const ks_base_table *base_table_of(const checker *check)
{
    return &check->plan->base_tables[check->source];
}

static bool is_table(const checker *check)
{
    return base_table_of(check)->table && base_table_of(check)->table->is_known;
}

/*
 * Whether the source is one table with no joins, so that its constraints hold for the list's rows.
 */
static bool is_one_table(const checker *check)
{
    return is_table(check) && !check->plan->sources[check->source].joins;
}

/* Returns the key and the columns that `where` fixes. Together they must tell rows apart. */
static GPtrArray *identifying_columns(const ks_plan *plan)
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

/* Looks for a row among all that any request could list. `tail` follows the WHERE clause. */
static bool find_row(const checker *check, const char *tail, bool *is_found)
{
    const ks_plan *plan = check->plan;
    g_auto(ks_params) samples;
    ks_plan_samples(plan, &samples);
    g_autofree char *where =
        ks_plan_where(plan, ks_default_conditions(plan).active & ~plan->with_inputs);
    g_autofree char *sql = g_strdup_printf("SELECT 1 FROM %s\n WHERE %s %s\n LIMIT 1",
                                           plan->config->from[check->source]->text, where, tail);
    g_autoptr(GError) failure = NULL;
    g_autoptr(ks_rows) rows = ks_session_select(check->report->session, sql, &samples, &failure);
    *is_found = rows && rows->count;
    if (g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_TIMEOUT))
        add_finding(check, false, "the key was not checked against the rows within `timeout`");
    else if (failure)
        g_propagate_error(check->error, g_steal_pointer(&failure));
    return !*check->error;
}

static bool check_unique(const checker *check)
{
    const ks_base_table *base = base_table_of(check);
    g_autoptr(GPtrArray) identity = identifying_columns(check->plan);
    g_ptr_array_add(identity, NULL);
    const ks_index *index =
        is_one_table(check) ? ks_base_table_unique_index(base, (const char *const *)identity->pdata)
                            : NULL;
    if (index && !index->is_partial)
        return true;

    g_autofree char *columns = g_strjoinv(", ", (char **)identity->pdata);
    g_autofree char *tail = g_strdup_printf("GROUP BY %s HAVING COUNT(*) > 1", columns);
    bool has_duplicates;
    if (!find_row(check, tail, &has_duplicates))
        return false;
    if (has_duplicates)
        add_finding(check, true, "the key is not unique: rows share (%s), and a walk can skip them",
                    columns);
    else if (is_one_table(check) && !index)
        add_finding(check, true,
                    "the key is not unique by any constraint: declare (%s) UNIQUE in %s", columns,
                    base->name);
    return true;
}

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

static bool check_not_null(const checker *check, const char *key)
{
    const ks_plan *plan = check->plan;
    g_autofree char *exclusion = g_strconcat(key, " IS NOT NULL", NULL);
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = &g_array_index(plan->conditions, ks_condition, i);
        if (!condition->filter && g_ascii_strcasecmp(condition->sql, exclusion) == 0)
            return true;
    }
    /* Few SQLite schemas declare a primary key NOT NULL, so there the rows are searched instead. */
    if (is_one_table(check) && ks_is_column(key) && !is_in_primary_key(base_table_of(check), key)) {
        g_autoptr(GArray) columns = ks_plan_describe(
            plan, check->report->session, key, plan->sources[check->source].from, check->error);
        if (columns && !g_array_index(columns, ks_column, 0).not_null)
            add_finding(check, true,
                        "the key is nullable: declare %s NOT NULL, or add `%s` to where", key,
                        exclusion);
        return columns != NULL;
    }

    g_autofree char *tail = g_strdup_printf("AND (%s) IS NULL", key);
    bool has_null = false;
    bool is_never_null =
        is_one_table(check) && ks_is_column(key) && !plan->dialect->primary_key_may_be_null;
    if (!is_never_null && !find_row(check, tail, &has_null))
        return false;
    if (has_null)
        add_finding(check, true, "the key is nullable: a walk can skip the rows whose %s is NULL",
                    key);
    return true;
}

/*
 * A sort seeks if an index has both its order and the equalities on inputs. With the order alone,
 * the page for a small project would read past the rows of every other project.
 */
static bool sort_seeks(const checker *check, const ks_sort *sort, ks_directions direction,
                       bool *seeks)
{
    const ks_plan *plan = check->plan;
    ks_active_conditions defaults = ks_default_conditions(plan);
    const ks_index_path *path =
        ks_index_path_choose(plan, sort, check->source, &defaults, direction);
    ks_conditions equalities = ks_index_advice_equalities(plan, check->source) & plan->with_inputs;
    *seeks = path && !(equalities & ~path->serves);
    /* A joined table's index may give the order, but only if the planner takes it unforced. */
    bool needs_path =
        is_one_table(check) || (plan->dialect->seeks_only_when_forced && is_table(check));
    if (!*seeks && (path || needs_path))
        return true;

    ks_explanation explanation;
    g_autoptr(GError) failure = NULL;
    if (ks_index_path_explain(plan, sort, check->source, path, defaults.active,
                              check->report->session, &explanation, &failure))
        *seeks = explanation.is_ordered && (path || !equalities || explanation.is_bounded);
    else if (failure->code != KS_DB_ERROR_VALUE) /* Some types reject the sample inputs. */
        g_propagate_error(check->error, g_steal_pointer(&failure));
    return !*check->error;
}

/* A statement is written once, since two lists may want one index and two sorts one column. */
static void add_statement(GString *script, const char *statement)
{
    g_autofree char *line = g_strconcat("\n", statement, "\n", NULL);
    if (!strstr(script->str, line))
        g_string_append(script, line + 1);
}

static bool check_sort(const checker *check, const ks_sort *sort)
{
    const ks_plan *plan = check->plan;
    bool can_explain = ks_can_explain(plan->dialect), seeks = false, seeks_backward = false;
    if (can_explain && (!sort_seeks(check, sort, KS_FORWARD, &seeks) ||
                        !sort_seeks(check, sort, KS_BACKWARD, &seeks_backward)))
        return false;
    g_autofree char *title =
        plan->n_sources == 1
            ? g_strconcat("sort ", sort->name, NULL)
            : g_strconcat("sort ", sort->name, " of ", plan->sources[check->source].from, NULL);
    if (seeks && seeks_backward) {
        add_finding(check, false, "%s seeks", title);
        return true;
    }

    g_auto(ks_index_advice) advice = {0};
    ks_directions directions = (seeks ? 0 : KS_FORWARD) | (seeks_backward ? 0 : KS_BACKWARD);
    if (!ks_index_advice_find(&advice, plan, sort, check->source, directions,
                              check->report->session, check->error))
        return false;
    if (seeks) {
        /*
         * This is no fault, because many clients never page backward and every index slows writes.
         */
        add_finding(check, false, "%s seeks, but not with prev_cursor%s", title,
                    advice.statements->len ? ", which needs:" : "");
        for (guint i = 0; i < advice.statements->len; i++)
            add_finding(check, false, "    %s", (char *)advice.statements->pdata[i]);
        return true;
    }
    add_finding(check, can_explain, "%s %s%s%s%s", title,
                can_explain ? "does not seek" : "cannot be checked on ",
                can_explain ? "" : plan->dialect->title, advice.remark ? ": " : "",
                advice.remark ? advice.remark : "");
    for (guint i = 0; i < advice.statements->len; i++)
        add_statement(check->report->script, advice.statements->pdata[i]);
    return true;
}

static void check_relation(const checker *check, const char *type, const char *relation)
{
    g_autofree char *user = g_strconcat(check->plan->user.type, ":keysetd-check", NULL);
    g_autoptr(GError) misfit = NULL;
    if (!ks_permissions_fit_model(check->report->permissions, user, type, relation, &misfit))
        add_finding(check, true, "%s: %s", check->plan->config->permission->location,
                    misfit->message);
}

static void check_permission(const checker *check)
{
    const ks_plan *plan = check->plan;
    const ks_permission_config *permission = plan->config->permission;
    size_t n_objects = ks_array_length(permission->type ? permission->type : permission->object);
    for (const ks_id_template *object = plan->objects; object < plan->objects + n_objects;
         object++) {
        for (size_t i = 0; i < ks_array_length(permission->include); i++)
            check_relation(check, object->type, permission->include[i]->text);
        if (permission->relation)
            check_relation(check, object->type, permission->relation);
    }
    if (permission->entry)
        check_relation(check, plan->entry.type, permission->entry->relation);
}

static bool check_collisions(const checker *check)
{
    g_autofree char *finding = NULL;
    bool is_fault;
    if (!ks_collisions_find(check->plan, check->report->session, &finding, &is_fault, check->error))
        return false;
    if (finding)
        add_finding(check, is_fault, "%s", finding);
    return true;
}

bool ks_check_list(ks_check_report *report, const ks_plan *plan, GError **error)
{
    checker check = {report, plan, 0, error};
    for (; check.source < plan->n_sources; check.source++) {
        if (!check_unique(&check))
            return false;
        for (ks_config_text *const *key = plan->config->key; *key; key++)
            if (!check_not_null(&check, (*key)->text))
                return false;
        for (guint i = 0; i < plan->sorts->len; i++)
            if (!check_sort(&check, &g_array_index(plan->sorts, ks_sort, i)))
                return false;
    }
    check_permission(&check);
    return check_collisions(&check);
}
