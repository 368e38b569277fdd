#include "api/declared/check/collisions.h"

#include "api/declared/plan/syntax.h"

/* Leaves out a column's table and quotes, since `key` and `object` may write it differently. */
static char *bare_name(const char *sql)
{
    g_auto(GStrv) groups = ks_match_groups("^(?:" KS_NAME "\\.)*(" KS_NAME ")$", sql, 1);
    return groups ? ks_unquote(groups[1]) : g_strdup(sql);
}

static bool has_column(const ks_id_template *object, const char *sql)
{
    g_autofree char *wanted = bare_name(sql);
    for (size_t i = 0; object->id && i < object->id->n_names; i++) {
        g_autofree char *name = bare_name(ks_template_name(object->id, i));
        if (object->columns[i] >= 0 && g_ascii_strcasecmp(name, wanted) == 0)
            return true;
    }
    return false;
}

/* An object such as folder:{folder_id} lacks the key, so rows are meant to share it. */
static bool has_whole_key(const ks_plan *plan, const ks_id_template *object)
{
    for (ks_config_text *const *key = plan->config->key; *key; key++)
        if (!has_column(object, (*key)->text))
            return false;
    return true;
}

static bool is_same_object(const ks_id_template *a, const ks_id_template *b)
{
    return g_str_equal(a->type, b->type) &&
           g_strv_equal((const char *const *)a->id->parts, (const char *const *)b->id->parts);
}

/*
 * Returns the expressions that decide a row's id. An input in the id, such as the organisation,
 * stands for the columns that `where` fixes with inputs.
 */
static GPtrArray *id_expressions(const ks_plan *plan, const ks_id_template *object)
{
    GPtrArray *expressions = g_ptr_array_new();
    bool has_input = false;
    for (size_t i = 0; i < object->id->n_names; i++) {
        has_input |= object->columns[i] < 0;
        if (object->columns[i] >= 0)
            g_ptr_array_add(expressions,
                            (void *)g_array_index(plan->columns, ks_field, object->columns[i]).sql);
    }
    ks_conditions fixing = ks_default_conditions(plan).active & plan->with_inputs;
    for (guint i = 0; has_input && i < plan->conditions->len; i++)
        if (fixing & KS_CONDITION(i) && ks_plan_condition(plan, i)->constraint == KS_EQUALS_VALUE)
            g_ptr_array_add(expressions, (void *)ks_plan_condition(plan, i)->operand);
    return expressions;
}

/* Ids are the same if their texts are, whatever the columns' types and collations. */
static void add_select(GString *sql, const ks_plan *plan, size_t source,
                       const GPtrArray *expressions, const char *limit)
{
    g_string_append_printf(sql, "SELECT * FROM (SELECT %zu AS ks_source", source);
    for (guint i = 0; i < expressions->len; i++)
        g_string_append_printf(sql, ", CAST(%s%s AS ks_%u", (const char *)expressions->pdata[i],
                               plan->dialect->as_exact_text, i);
    g_autofree char *where =
        ks_plan_where(plan, ks_default_conditions(plan).active & ~plan->with_inputs);
    g_string_append_printf(sql, " FROM %s\n WHERE %s", plan->config->from[source]->text, where);
    for (guint i = 0; i < expressions->len; i++)
        g_string_append_printf(sql, " AND %s IS NOT NULL", (const char *)expressions->pdata[i]);
    g_string_append_printf(sql, "%s) ks_rows", limit);
}

/* Gives the first and the last of the sources that hold one id, with two sources for preference. */
static char *collision_query(const ks_plan *plan, size_t first, unsigned sources, const char *limit)
{
    g_autoptr(GPtrArray) expressions = id_expressions(plan, &plan->row_ids[first][0]);
    GString *sql = g_string_new("SELECT MIN(ks_source), MAX(ks_source) FROM (");
    for (size_t i = first; i < plan->n_sources; i++)
        if (sources >> i & 1)
            add_select(g_string_append(sql, i > first ? " UNION ALL " : ""), plan, i, expressions,
                       limit);
    for (guint i = 0; i < expressions->len; i++)
        g_string_append_printf(sql, "%sks_%u", i ? ", " : ") ks_ids GROUP BY ", i);
    g_string_append(sql,
                    " HAVING COUNT(*) > 1 ORDER BY MAX(ks_source) - MIN(ks_source) DESC LIMIT 1");
    return g_string_free(sql, FALSE);
}

/* Whether a key that is unique within each request may still repeat in its table. */
static bool may_repeat_key(const ks_plan *plan, size_t source)
{
    return !plan->key_indexed && !plan->sources[source].joins && plan->base_tables[source].table &&
           plan->base_tables[source].table->is_known &&
           ks_default_conditions(plan).active & plan->with_inputs;
}

static bool has_one_object_for_all(const ks_permission_config *permission)
{
    return ks_array_length(permission->type ? permission->type : permission->object) == 1;
}

static bool report(const ks_checker *check, size_t first, size_t last)
{
    const ks_plan *plan = check->plan;
    const char *location = plan->config->permission->location, *type = plan->row_ids[first][0].type;
    ks_config_text *const *from = plan->config->from;
    if (first != last)
        return ks_checker_refuse(
            check, location,
            "keys collide under the type %s: %s and %s have rows with the same "
            "key, so one grant shows both; give each table its own type or "
            "object, as in `type: [%s, other_%s]`",
            type, from[first]->text, from[last]->text, type, type);
    if (may_repeat_key(plan, first))
        ks_checker_note(check, false,
                        "%s: rows of %s that different requests list have the same key, so one "
                        "grant on a %s shows them all; unless that is meant, add the column that "
                        "tells them apart to `object`",
                        location, from[first]->text, type);
    return true;
}

static bool search(const ks_checker *check, size_t first, unsigned sources)
{
    const char *limits[] = {KS_FIRST_ROWS, ""};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_autofree char *sql = collision_query(check->plan, first, sources, limits[i]);
        g_autoptr(ks_rows) rows = NULL;
        if (!ks_checker_search(check, sql, "colliding keys", &rows))
            return false;
        if (!rows)
            return true;
        if (rows->count == 0)
            continue;
        size_t one = ks_value_int(&ks_rows_at(rows, 0)[0]);
        size_t other = ks_value_int(&ks_rows_at(rows, 0)[1]);
        /* A repeat within one table is only noted, so it must not end the search for a fault. */
        if (one != other || !limits[i][0])
            return report(check, one, other);
    }
    return true;
}

bool ks_check_collisions(const ks_checker *check)
{
    const ks_plan *plan = check->plan;
    bool is_start_up = ks_checker_is_start_up(check);
    if (is_start_up && (plan->n_sources == 1 || !has_one_object_for_all(plan->config->permission)))
        return true;
    unsigned searched = 0;
    for (size_t first = 0; first < plan->n_sources; first++) {
        if (searched >> first & 1 || !has_whole_key(plan, &plan->row_ids[first][0]))
            continue;
        unsigned sources = 0;
        for (size_t i = first; i < plan->n_sources; i++)
            sources |= (unsigned)is_same_object(&plan->row_ids[first][0], &plan->row_ids[i][0])
                       << i;
        searched |= sources;
        if ((sources != 1u << first || may_repeat_key(plan, first)) &&
            !search(check, first, sources))
            return false;
    }
    return true;
}
