/* The templates of a `permission`, tied to columns and inputs. */
#include <string.h>

#include "api/declared/planner.h"

/* Whether the text of an OpenFGA id can safely be bound against the column. */
static ks_type shortlist_type(const ks_dialect *dialect, const ks_column *column)
{
    bool is_id = column->type == KS_INT || column->type == KS_TEXT || column->type == KS_UUID;
    if (!is_id || column->is_exotic || column->labels)
        return KS_NULL;
    return dialect->id == KS_SQLITE ? KS_TEXT : column->type; /* its affinity converts the text */
}

static bool read_form(ks_planner *planner, const char *text, bool has_columns, ks_id_form *form)
{
    const char *place = planner->config->permission->place;
    size_t type_length = strcspn(text, ":{");
    form->type = ks_planner_printf(planner, "%.*s", (int)type_length, text);
    form->id = text[type_length] == ':' ? ks_template_new(text + type_length + 1) : NULL;
    form->shortlist_name = -1;
    if (!form->id || type_length == 0 || !text[type_length + 1] || form->id->n_names > KS_MAX_TERMS)
        return ks_config_fail(planner->error, place,
                              "\"%s\" must look like type:{name} or type:{one}/{other}", text);

    for (size_t i = 0; i < form->id->n_names; i++) {
        const char *name = ks_template_name(form->id, i);
        const ks_input *input = ks_planner_input(planner, name);
        form->columns[i] = -1;
        if (input && input->origin != KS_FROM_FILTER)
            continue;
        if (!has_columns)
            return ks_config_fail(planner->error, place,
                                  "{%s} is not sub, claims.NAME or a path parameter", name);

        const char *sql = ks_planner_enclose(planner, name);
        const ks_column *column = ks_planner_describe(planner, sql, NULL, place);
        if (!column)
            return false;
        form->columns[i] = (int)ks_planner_column(planner, sql);
        if (shortlist_type(planner->plan->dialect, column) && !form->shortlist_is_key) {
            ks_phrase *const *key = planner->config->key;
            form->shortlist_is_key = !key[1] && g_str_equal(name, key[0]->text);
            form->shortlist_name = (int)i;
            form->shortlist_type = shortlist_type(planner->plan->dialect, column);
        }
    }
    return true;
}

static bool read_context(ks_planner *planner, const ks_phrase *entry)
{
    ks_template *template = entry->name ? ks_template_new(entry->text) : NULL;
    if (!template || template->n_names > KS_MAX_TERMS) {
        ks_template_free(template);
        return ks_config_fail(planner->error, entry->place,
                              "context takes entries like time: \"{now}\"");
    }
    g_ptr_array_add(planner->plan->context, template);
    for (size_t i = 0; i < template->n_names; i++) {
        const char *name = ks_template_name(template, i);
        const ks_input *input = ks_planner_input(planner, name);
        if (!g_str_equal(name, "now") && (!input || input->origin == KS_FROM_FILTER))
            return ks_config_fail(planner->error, entry->place,
                                  "{%s} is not now, sub, claims.NAME or a path parameter", name);
    }
    return true;
}

bool ks_planner_read_permission(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    const ks_permission_config *permission = planner->config->permission;
    if (permission->is_public)
        return true;
    if (permission->type && planner->config->key[1])
        return ks_config_fail(planner->error, permission->place,
                              "the key has several columns, so write object: \"%s:{one}/{other}\"",
                              permission->type);

    const char *object = permission->type ? ks_planner_printf(planner, "%s:{%s}", permission->type,
                                                              planner->config->key[0]->text)
                                          : permission->object;
    for (size_t i = 0; i < ks_count(permission->context); i++)
        if (!read_context(planner, permission->context[i]))
            return false;
    return read_form(planner, permission->user, false, &plan->user) &&
           (!object || read_form(planner, object, true, &plan->object)) &&
           (!permission->entry ||
            read_form(planner, permission->entry->object, false, &plan->entry));
}
