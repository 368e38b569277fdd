#include "api/declared/plan/planner.h"

#include <string.h>

#include "api/declared/plan/syntax.h"

const char *ks_planner_printf(ks_planner *planner, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(planner->plan->text, text);
}

const char *ks_planner_enclose(ks_planner *planner, const char *sql)
{
    if (ks_is_column(sql))
        return ks_planner_printf(planner, "%s", sql);
    /* A comment at the end of the line would swallow the closing bracket. */
    return ks_planner_printf(planner, "(%s%s)", sql, strstr(sql, "--") ? "\n" : "");
}

bool ks_planner_check_outage(ks_planner *planner, GError **failure)
{
    if (!ks_db_is_unavailable(*failure))
        return true;
    g_propagate_error(planner->error, g_steal_pointer(failure));
    return false;
}

ks_rows *ks_planner_select(ks_planner *planner, const char *fragment, GError **failure)
{
    g_auto(ks_params) nulls;
    ks_plan_nulls(planner->plan, &nulls);
    return ks_session_select(planner->session, fragment, &nulls, failure);
}

static ks_column *describe_in(ks_planner *planner, const char *expression, const char *from,
                              const char *location)
{
    g_autoptr(GError) failure = NULL;
    GArray *columns = ks_plan_describe(planner->plan, planner->session, expression, from, &failure);
    if (!columns) {
        if (ks_planner_check_outage(planner, &failure))
            ks_config_fail(planner->error, location, "in \"%s\": %s%s",
                           g_str_equal(expression, "1") ? from : expression, failure->message,
                           ks_comma_advice(expression));
        return NULL;
    }
    g_ptr_array_add(planner->plan->descriptions, columns);
    if (columns->len != 1) {
        ks_config_fail(planner->error, location, "\"%s\" must be one column; list each by name",
                       expression);
        return NULL;
    }

    ks_column *column = &g_array_index(columns, ks_column, 0);
    if (column->unreadable_remedy) {
        ks_config_fail(planner->error, location,
                       "the type of %s cannot be read; %s, or leave it out", expression,
                       column->unreadable_remedy);
        return NULL;
    }
    /* An outer join, a union or a subquery can give NULL for a column that is declared NOT NULL. */
    if (!planner->plan->dialect->describes_outer_joins &&
        g_regex_match_simple("\\b(LEFT|RIGHT|FULL|UNION|ROLLUP|CUBE|SETS)\\b", from,
                             G_REGEX_CASELESS, 0))
        column->not_null = false;
    column->not_null &= !ks_matches("\\bSELECT\\b", expression);
    return column;
}

const ks_column *ks_planner_describe(ks_planner *planner, const char *expression, const char *from,
                                     const char *location)
{
    if (from)
        return describe_in(planner, expression, from, location);
    ks_column *first = NULL;
    for (ks_config_text *const *table = planner->config->from; *table; table++) {
        ks_column *column = describe_in(planner, expression, (*table)->text, location);
        if (!column)
            return NULL;
        first = first ? first : column;
        first->not_null &= column->not_null;
        first->max_length = MAX(first->max_length, column->max_length);
        if (first->type != column->type && !planner->plan->dialect->is_dynamically_typed) {
            ks_config_fail(planner->error, location,
                           "%s has another type in %s than in %s; CAST it to one type", expression,
                           (*table)->text, planner->config->from[0]->text);
            return NULL;
        }
    }
    return first;
}

bool ks_planner_try_describe(ks_planner *planner, const char *expression, const char *from,
                             const ks_column **column)
{
    g_autoptr(GError) failure = NULL;
    ks_planner trial = *planner;
    trial.error = &failure;
    *column = ks_planner_describe(&trial, expression, from, "");
    return ks_planner_check_outage(planner, &failure);
}

size_t ks_planner_column(ks_planner *planner, const char *sql)
{
    GArray *columns = planner->plan->columns;
    for (guint i = 0; i < columns->len; i++)
        if (g_str_equal(g_array_index(columns, ks_field, i).sql, sql))
            return i;
    g_array_append_vals(columns, &(ks_field){.sql = sql}, 1);
    return columns->len - 1;
}
