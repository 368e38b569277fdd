#include "db/drivers/postgres/generic_plan.h"

#include <jansson.h>
#include <string.h>

#include "db/drivers/postgres/commands.h"

void ks_postgres_force_plans(ks_connection *connection, const char *kind)
{
    g_autofree char *command =
        g_strdup_printf("SELECT set_config('plan_cache_mode', 'force_%s_plan', true)", kind);
    connection->n_commands +=
        PQsendQueryParams(connection->conn, command, 0, NULL, NULL, NULL, NULL, 0);
}

static const char *text_of(const json_t *node, const char *key)
{
    const char *text = json_string_value(json_object_get(node, key));
    return text ? text : "";
}

/* Whether a condition has a value for which the planner might have started from another index. */
static bool has_selective_value(const char *condition, const ks_sql *sql)
{
    /* The planner estimates a setting, or a call such as auth.uid(), by the first caller's value.
     */
    if (g_regex_match_simple("current_setting\\(|(?<!now|random)\\(\\)", condition, 0, 0))
        return true;
    for (const char *at = condition; (at = strchr(at, '$')); at++) {
        uint64_t number = g_ascii_strtoull(at + 1, NULL, 10);
        if (number >= 1 && number <= sql->values->len && !ks_sql_is_unindexed(sql, number - 1))
            return true;
    }
    return false;
}

typedef struct {
    bool is_sorted; /* A sort reads all of the node's rows. */
    bool is_joined; /* The node is searched for each row of another one, which it may reject. */
} node_context;

/* A safe plan reads the rows in order, and its index applies every value that an index could. */
static bool is_safe_node(const json_t *node, node_context context, const ks_sql *sql)
{
    const char *type = text_of(node, "Node Type");
    context.is_sorted =
        g_str_has_suffix(type, "Sort") || (context.is_sorted && !g_str_equal(type, "Limit"));
    /* A partition that the trial's NULLs rule out is left out of the answer. */
    if ((context.is_sorted && json_object_get(node, "Relation Name")) ||
        json_integer_value(json_object_get(node, "Subplans Removed")) > 0 ||
        has_selective_value(text_of(node, "Filter"), sql) ||
        has_selective_value(text_of(node, "Join Filter"), sql) ||
        (context.is_joined && has_selective_value(text_of(node, "Index Cond"), sql)))
        return false;

    const json_t *children = json_object_get(node, "Plans");
    for (size_t i = 0; i < json_array_size(children); i++) {
        const json_t *child = json_array_get(children, i);
        const char *relationship = text_of(child, "Parent Relationship");
        bool is_inner = g_str_equal(relationship, "Inner");
        /* Subqueries and outer joins have no say in the order in which the rows are found. */
        if (g_str_has_suffix(relationship, "Plan") ||
            (is_inner && g_str_equal(text_of(node, "Join Type"), "Left")))
            continue;
        if (!is_safe_node(child, (node_context){context.is_sorted, context.is_joined || is_inner},
                          sql))
            return false;
    }
    return true;
}

bool ks_postgres_judge_generic_plan(ks_connection *connection, ks_statement *statement,
                                    const ks_sql *sql, GError **error)
{
    g_autoptr(GString) command = g_string_new("EXPLAIN (COSTS OFF, FORMAT JSON) EXECUTE ");
    g_string_append(command, statement->name);
    for (int i = 0; i < statement->n_values; i++)
        g_string_append(command, i ? ", NULL" : "(NULL");
    g_string_append_c(command, ')');

    ks_postgres_start(connection, command->str, true);
    ks_postgres_force_plans(connection, "generic");
    PQsendQueryParams(connection->conn, command->str, 0, NULL, NULL, NULL, NULL, 0);
    g_autoptr(GError) failure = NULL;
    g_autoptr(PGresult) answer = ks_postgres_finish(connection, NULL, &failure);
    /* A type may refuse NULL. Any fault of the statement itself shows when it is run. */
    if (ks_db_is_unavailable(failure)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    json_auto_t *plans = answer ? json_loads(PQgetvalue(answer, 0, 0), 0, NULL) : NULL;
    const json_t *plan = json_object_get(json_array_get(plans, 0), "Plan");
    statement->needs_custom_plan = !plan || !is_safe_node(plan, (node_context){0}, sql);
    return true;
}
