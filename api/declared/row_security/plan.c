#include "api/declared/row_security/plan.h"

#include <jansson.h>
#include <string.h>

#include "api/declared/plan/inputs.h"
#include "api/declared/plan/parse.h"

/* A policy may cast a setting while it is planned. This text is a valid number and a valid UUID. */
#define ANY_ID "00000000000000000000000000000000"

/* These are the columns of the dialect's query for the `tables`. */
enum { IS_FIRST, NAMED, REACHED, IS_BYPASSED, FOLDED_FUNCTION, CONDITION };

static const ks_row_security_config *config_of(const ks_planner *planner)
{
    return planner->config->permission->row_security;
}

static const char *sample_of(const ks_planner *planner, const char *name)
{
    ks_input input = {0};
    for (ks_config_text *const *type = planner->config->types; type && *type; type++)
        if (g_strcmp0((*type)->name, name) == 0 && ks_type_named((*type)->text))
            input.type = ks_type_named((*type)->text);
    return input.type ? ks_sample_text(&input) : ANY_ID;
}

static bool read_settings(ks_planner *planner)
{
    for (ks_config_text *const *entry = config_of(planner)->settings; entry && *entry; entry++) {
        ks_template *template = ks_template_new((*entry)->text);
        if (!template)
            return ks_config_fail(planner->error, (*entry)->location,
                                  "\"%s\" must be a text, in which a name in braces stands for a "
                                  "value, as in \"{sub}\"",
                                  (*entry)->text);
        g_ptr_array_add(planner->plan->settings, template);
        /* The claims become inputs now, so that `types` can name them. */
        for (size_t i = 0; i < template->n_names; i++)
            ks_planner_input(planner, ks_template_name(template, i));
    }
    return true;
}

static const char *sample_setting(ks_planner *planner, const ks_template *template)
{
    g_autofree const char **samples = g_new(const char *, template->n_names);
    for (size_t i = 0; i < template->n_names; i++)
        samples[i] = sample_of(planner, ks_template_name(template, i));
    g_autoptr(GString) text = g_string_new(NULL);
    ks_template_fill(template, samples, text);
    return ks_planner_printf(planner, "%s", text->str);
}

static const char *sample_claims(ks_planner *planner)
{
    json_auto_t *claims =
        json_pack("{ss ss}", "sub", sample_of(planner, "sub"), "role", config_of(planner)->role);
    g_autofree char *text = json_dumps(claims, 0);
    return ks_planner_printf(planner, "%s", text);
}

/* The configuration allows only names that need no escaping. */
static void add_setting(ks_sql *sql, const char *name, const char *value)
{
    const ks_row_security_sql *words = sql->dialect->row_security;
    g_string_append_printf(sql->text, "%s%s'%s', ", sql->values->len ? ", " : "",
                           words->setting.before, name);
    ks_sql_bind(sql, &(ks_value){value, strlen(value), KS_TEXT});
    ks_sql_add(sql, words->setting.after);
}

static void write_preamble(ks_planner *planner, const char *condition)
{
    ks_plan *plan = planner->plan;
    const ks_row_security_config *config = config_of(planner);
    const ks_row_security_sql *words = plan->dialect->row_security;
    ks_sql *sql = &plan->preamble.sql;
    ks_sql_clear(sql);
    ks_sql_init(sql, plan->dialect);
    ks_sql_add(sql, words->before_settings);
    add_setting(sql, "role", config->role);
    add_setting(sql, KS_CLAIMS_SETTING, sample_claims(planner));
    for (guint i = 0; i < plan->settings->len; i++)
        add_setting(sql, config->settings[i]->name,
                    sample_setting(planner, plan->settings->pdata[i]));
    g_string_append_printf(sql->text, "%s%s%s", words->condition.before, condition,
                           words->condition.after);
    plan->preamble.role = g_quark_from_string(config->role);
}

static bool check_role(ks_planner *planner)
{
    const ks_row_security_config *config = config_of(planner);
    g_auto(ks_params) params;
    ks_params_init(&params);
    ks_params_set_text(&params, "role", config->role);
    g_autoptr(ks_rows) found = ks_session_select(
        planner->session, planner->plan->dialect->row_security->role, &params, planner->error);
    if (!found)
        return false;
    if (found->count == 0)
        return ks_config_fail(planner->error, config->location,
                              "there is no role \"%s\"; write its name in its exact case",
                              config->role);
    return !ks_value_int(ks_rows_at(found, 0)) ||
           ks_config_fail(planner->error, config->location,
                          "the role %s bypasses row-level security; name one that has neither "
                          "SUPERUSER nor BYPASSRLS",
                          config->role);
}

bool ks_planner_take_role(ks_planner *planner)
{
    const ks_row_security_config *config = config_of(planner);
    if (!config)
        return true;
    if (!planner->plan->dialect->row_security)
        return ks_config_fail(planner->error, config->location,
                              "%s has no row-level security; use `where` or `allowed` instead",
                              planner->plan->dialect->title);
    if (!read_settings(planner) || !check_role(planner))
        return false;

    write_preamble(planner, "1 = 1");
    planner->session->preamble = &planner->plan->preamble;
    g_autoptr(GError) failure = NULL;
    return ks_session_ping(planner->session, &failure) ||
           (ks_planner_check_outage(planner, &failure) &&
            ks_config_fail(planner->error, config->location,
                           "%s; the database's user needs `GRANT %s TO` its name", failure->message,
                           config->role));
}

static bool check_names(ks_planner *planner)
{
    for (guint i = 0; i < planner->plan->settings->len; i++) {
        const ks_template *template = planner->plan->settings->pdata[i];
        for (size_t k = 0; k < template->n_names; k++) {
            const ks_input *input = ks_plan_input(planner->plan, ks_template_name(template, k));
            if (!input || input->origin == KS_FROM_FILTER)
                return ks_config_fail(planner->error, config_of(planner)->settings[i]->location,
                                      "{%s} is not sub, claims.NAME or a path parameter",
                                      ks_template_name(template, k));
        }
    }
    return true;
}

static bool check_table(ks_planner *planner, ks_row table)
{
    const ks_row_security_config *config = config_of(planner);
    const char *named = table[NAMED].text, *reached = table[REACHED].text;
    if (ks_value_int(&table[IS_BYPASSED]) && g_str_equal(named, reached))
        return ks_config_fail(planner->error, config->location,
                              "the role %s owns %s, so it bypasses the policies; run ALTER TABLE "
                              "%s FORCE ROW LEVEL SECURITY, or name another role",
                              config->role, named, named);
    if (ks_value_int(&table[IS_BYPASSED]))
        return ks_config_fail(planner->error, config->location,
                              "the view %s bypasses the policies of %s; read that table, or only "
                              "plain views that have SET (security_invoker = true)",
                              named, reached);
    return ks_value_is_null(&table[FOLDED_FUNCTION]) ||
           ks_config_fail(planner->error, config->location,
                          "a policy of %s calls %s, which is IMMUTABLE but reads a setting, so a "
                          "plan would keep one caller's value; run ALTER FUNCTION %s STABLE",
                          reached, table[FOLDED_FUNCTION].text, table[FOLDED_FUNCTION].text);
}

/* Appends what must stay true for the policies to apply. */
static bool check_source(ks_planner *planner, size_t source, GString *condition)
{
    const ks_plan *plan = planner->plan;
    const char *location = planner->config->from[source]->location;
    const char *first = plan->base_tables[source].name;
    if (!first)
        return ks_config_fail(planner->error, location,
                              "with row_security, `from` must start with a table or a view, and "
                              "may not have a right or full join");
    g_auto(ks_sql) name;
    ks_sql_init(&name, plan->dialect);
    ks_sql_expand(&name, first, NULL);
    g_auto(ks_params) params;
    ks_params_init(&params);
    ks_params_set_text(&params, "first", name.text->str);
    ks_plan_bind_table_names(plan, &params);
    g_autoptr(ks_rows) tables = ks_session_select(
        planner->session, plan->dialect->row_security->tables, &params, planner->error);
    if (!tables)
        return false;

    bool is_protected = false;
    for (size_t i = 0; i < tables->count; i++) {
        ks_row table = ks_rows_at(tables, i);
        if (!check_table(planner, table))
            return false;
        is_protected |= ks_value_int(&table[IS_FIRST]) != 0;
        if (!strstr(condition->str, table[CONDITION].text))
            g_string_append_printf(condition, " AND %s", table[CONDITION].text);
    }
    return is_protected ||
           ks_config_fail(planner->error, location,
                          "no policy protects %s; run ALTER TABLE ... ENABLE ROW LEVEL SECURITY on "
                          "its table, or start `from` with a table that has that",
                          name.text->str);
}

bool ks_planner_add_row_security(ks_planner *planner)
{
    if (!config_of(planner))
        return true;
    if (!check_names(planner))
        return false;
    g_autoptr(GString) condition = g_string_new("1 = 1");
    for (size_t i = 0; i < planner->plan->n_sources; i++)
        if (!check_source(planner, i, condition))
            return false;
    write_preamble(planner, condition->str);
    return true;
}
