#include "api/declared/plan/permission.h"

#include <string.h>

#include "api/declared/plan/inputs.h"
#include "api/declared/plan/syntax.h"

/* What the names of a template may stand for. */
typedef enum { INPUTS = 1, COLUMNS = 2 } name_kinds;

/* Returns the type as which an OpenFGA id can be compared with the column, or KS_NULL if none. */
static ks_type candidate_type(const ks_dialect *dialect, const ks_column *column)
{
    bool is_id = column->type == KS_INT || column->type == KS_TEXT || column->type == KS_UUID;
    if (!is_id || column->is_other_type || column->labels)
        return KS_NULL;
    /* SQLite converts the text itself, according to the column's affinity. */
    return dialect->is_dynamically_typed ? KS_TEXT : column->type;
}

static bool is_key(const ks_planner *planner, const char *name)
{
    for (ks_config_text *const *key = planner->config->key; *key; key++)
        if (g_str_equal(name, (*key)->text))
            return true;
    return false;
}

/*
 * In SQLite even a TEXT key may hold a blob. No id's text equals it, so looking up candidates would
 * lose its row. Blobs sort last, so the greatest key shows whether there is one.
 */
static bool forbid_candidates_if_blobs(ks_planner *planner, const char *key,
                                       ks_id_template *template)
{
    for (ks_config_text *const *from = planner->config->from; *from; from++) {
        const char *sql = ks_planner_printf(planner, "SELECT MAX(%s) FROM %s", key, (*from)->text);
        g_auto(ks_params) nulls;
        ks_plan_nulls(planner->plan, &nulls);
        g_autoptr(GError) failure = NULL;
        g_autoptr(ks_rows) greatest = ks_session_select(planner->session, sql, &nulls, &failure);
        if (!greatest || ks_rows_at(greatest, 0)->type == KS_BYTES)
            template->candidate_name = -1;
        if (!ks_planner_check_outage(planner, &failure))
            return false;
    }
    return true;
}

static bool read_id_template(ks_planner *planner, const char *text, name_kinds allowed,
                             ks_id_template *template)
{
    const char *location = planner->config->permission->location;
    size_t type_length = strcspn(text, ":{");
    template->type = ks_planner_printf(planner, "%.*s", (int)type_length, text);
    template->id = text[type_length] == ':' ? ks_template_new(text + type_length + 1) : NULL;
    template->candidate_name = -1;
    if (!template->id || type_length == 0 || !text[type_length + 1] ||
        template->id->n_names > KS_MAX_TERMS)
        return ks_config_fail(planner->error, location,
                              "\"%s\" must look like type:{name} or type:{one}/{other}", text);

    for (size_t i = 0; i < template->id->n_names; i++) {
        const char *name = ks_template_name(template->id, i);
        const ks_input *input = allowed & INPUTS ? ks_planner_input(planner, name) : NULL;
        bool is_input = input && input->origin != KS_FROM_FILTER;
        template->columns[i] = -1;
        /* If the key was meant, using the input would check every row against the same object. */
        if (is_input && allowed & COLUMNS && is_key(planner, name))
            return ks_config_fail(planner->error, location,
                                  "{%s} could be the key or the parameter; rename the parameter",
                                  name);
        if (is_input)
            continue;
        if (allowed & INPUTS && ks_has_placeholder(planner->plan->dialect, name))
            return ks_config_fail(planner->error, location, "write {%s} without its colon", name);
        if (!(allowed & COLUMNS))
            return ks_config_fail(planner->error, location,
                                  "{%s} is not sub, claims.NAME or a path parameter", name);

        const char *sql = ks_planner_enclose(planner, name);
        const ks_column *column = ks_planner_describe(planner, sql, NULL, location);
        if (!column)
            return false;
        template->columns[i] = (int)ks_planner_column(planner, sql);
        if (candidate_type(planner->plan->dialect, column) && !template->candidate_is_key) {
            ks_config_text *const *key = planner->config->key;
            template->candidate_is_key = !key[1] && g_str_equal(name, key[0]->text);
            template->candidate_name = (int)i;
            template->candidate_type = candidate_type(planner->plan->dialect, column);
            if (template->candidate_is_key && planner->plan->dialect->is_dynamically_typed &&
                column->type == KS_TEXT && !forbid_candidates_if_blobs(planner, sql, template))
                return false;
        }
    }
    return true;
}

static bool read_context(ks_planner *planner, const ks_config_text *entry)
{
    ks_template *template = entry->name ? ks_template_new(entry->text) : NULL;
    if (!template || template->n_names > KS_MAX_TERMS) {
        ks_template_free(template);
        return ks_config_fail(planner->error, entry->location,
                              "context takes entries like time: \"{now}\"");
    }
    g_ptr_array_add(planner->plan->context, template);
    for (size_t i = 0; i < template->n_names; i++) {
        const char *name = ks_template_name(template, i);
        const ks_input *input = ks_planner_input(planner, name);
        if (!g_str_equal(name, "now") && (!input || input->origin == KS_FROM_FILTER))
            return ks_config_fail(planner->error, entry->location,
                                  "{%s} is not now, sub, claims.NAME or a path parameter", name);
    }
    return true;
}

bool ks_planner_add_permission(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    g_assert(plan->columns->len == 0);
    const ks_permission_config *permission = planner->config->permission;
    if (permission->is_public)
        return true;
    if (permission->type && planner->config->key[1])
        return ks_config_fail(planner->error, permission->location,
                              "the key has several columns, so write object: \"%s:{one}/{other}\"",
                              permission->type);

    const char *object = permission->type ? ks_planner_printf(planner, "%s:{%s}", permission->type,
                                                              planner->config->key[0]->text)
                                          : permission->object;
    for (size_t i = 0; i < ks_array_length(permission->context); i++)
        if (!read_context(planner, permission->context[i]))
            return false;
    if (!read_id_template(planner, permission->user, INPUTS, &plan->user))
        return false;
    name_kinds in_object = permission->type ? COLUMNS : COLUMNS | INPUTS;
    if (object && !read_id_template(planner, object, in_object, &plan->object))
        return false;
    plan->n_narrow = plan->columns->len;
    return !permission->entry ||
           read_id_template(planner, permission->entry->object, INPUTS, &plan->entry);
}
