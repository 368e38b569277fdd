#include "api/declared/plan/permission.h"

#include <string.h>

#include "api/declared/plan/context.h"
#include "api/declared/plan/inputs.h"
#include "api/declared/plan/memberships.h"
#include "api/declared/plan/syntax.h"

/* What the names of a template may stand for. */
typedef enum {
    INPUTS = 1,
    COLUMNS = 2,
    COLUMNS_FIRST = 4, /* A name that is both a column and a path parameter means the column. */
} name_kinds;

static bool is_key(const ks_planner *planner, const char *name)
{
    for (ks_config_text *const *key = planner->config->key; *key; key++)
        if (g_str_equal(name, (*key)->text))
            return true;
    return false;
}

static bool tie_names(ks_planner *planner, const char *location, name_kinds allowed,
                      ks_id_template *template)
{
    for (size_t i = 0; i < template->id->n_names; i++) {
        const char *name = ks_template_name(template->id, i);
        const ks_input *input = allowed & INPUTS ? ks_planner_input(planner, name) : NULL;
        bool is_input = input && input->origin != KS_FROM_FILTER;
        template->columns[i] = -1;
        const ks_column *namesake = NULL;
        if (is_input && allowed & COLUMNS_FIRST && input->origin == KS_FROM_PATH &&
            !ks_planner_try_describe(planner, name, NULL, &namesake))
            return false;
        is_input &= !namesake;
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
        template->is_padded[i] = column->ignores_padding;
        for (size_t other = 1; template->is_padded[i] && other < planner->plan->n_sources;
             other++) {
            column =
                ks_planner_describe(planner, sql, planner->config->from[other]->text, location);
            if (!column)
                return false;
            template->is_padded[i] = column->ignores_padding;
        }
        template->columns[i] = (int)ks_planner_column(planner, sql);
    }
    return true;
}

static bool read_id_template(ks_planner *planner, const char *text, const char *location,
                             name_kinds allowed, ks_id_template *template)
{
    size_t type_length = strcspn(text, ":{");
    template->type = ks_planner_printf(planner, "%.*s", (int)type_length, text);
    template->id = text[type_length] == ':' ? ks_template_new(text + type_length + 1) : NULL;
    if (!template->id || type_length == 0 || !text[type_length + 1] ||
        template->id->n_names > KS_MAX_TERMS)
        return ks_config_fail(planner->error, location,
                              "\"%s\" must look like type:{name} or type:{one}/{other}", text);
    return tie_names(planner, location, allowed, template);
}

/* Reads the user or the object of a tuple. Only a user can be a userset or a wildcard. */
static bool read_tuple_part(ks_planner *planner, const char *text, const char *location,
                            name_kinds allowed, bool is_user, ks_id_template *template)
{
    const char *hash_sign = strrchr(text, '#');
    if (is_user && hash_sign && hash_sign[1] && !strpbrk(hash_sign, "{}")) {
        template->relation = hash_sign + 1;
        text = ks_planner_printf(planner, "%.*s", (int)(hash_sign - text), text);
    }
    if (!read_id_template(planner, text, location, allowed, template))
        return false;

    g_assert(template->id);
    const char *samples[KS_MAX_TERMS];
    for (size_t i = 0; i < template->id->n_names; i++)
        samples[i] = "x";
    g_autoptr(GString) sample = g_string_append_c(g_string_new(template->type), ':');
    ks_template_fill(template->id, samples, sample);
    bool has_stray_sign = strchr(sample->str, '#');
    if (template->relation)
        g_string_append_printf(sample, "#%s", template->relation);
    if (!has_stray_sign && (is_user ? ks_parse_user(sample->str, &(ks_reference){0}, NULL)
                                    : ks_parse_object(sample->str, &(ks_reference){0}, NULL)))
        return true;
    return ks_config_fail(planner->error, location, "\"%s\" must look like %s, with no spaces",
                          text,
                          is_user ? "type:{name}, type:{name}#relation or type:*" : "type:{name}");
}

static bool read_object(ks_planner *planner, size_t source)
{
    const ks_permission_config *permission = planner->config->permission;
    ks_config_text *const *given = permission->type ? permission->type : permission->object;
    const ks_config_text *own = given[given[1] ? source : 0];
    ks_id_template *object = planner->plan->row_ids[source];
    if (permission->object)
        return read_id_template(planner, own->text, own->location, COLUMNS | INPUTS, object);
    if (strpbrk(own->text, ":{"))
        return ks_config_fail(planner->error, own->location,
                              "type takes only the name of a type; write object: \"%s\"",
                              own->text);
    if (planner->config->key[1])
        return ks_config_fail(planner->error, own->location,
                              "the key has several columns, so write object: \"%s:{one}/{other}\"",
                              own->text);
    object->type = own->text;
    object->id = ks_template_of_name(planner->config->key[0]->text);
    return tie_names(planner, own->location, COLUMNS, object);
}

static bool read_row_ids(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    ks_config_text *const *relations = planner->config->permission->row_relations;
    size_t count = ks_array_length(relations);
    if (count > KS_MAX_ROW_RELATIONS)
        return ks_config_fail(planner->error, relations[KS_MAX_ROW_RELATIONS]->location,
                              "row_relations takes at most %d entries", KS_MAX_ROW_RELATIONS);
    plan->n_row_ids = 1 + count;
    for (size_t source = 0; source < plan->n_sources; source++) {
        if (!read_object(planner, source))
            return false;
        for (size_t i = 0; i < count; i++) {
            if (!relations[i]->name)
                return ks_config_fail(
                    planner->error, relations[i]->location,
                    "row_relations takes entries like parent: \"folder:{folder_id}\"");
            if (!read_tuple_part(planner, relations[i]->text, relations[i]->location,
                                 COLUMNS | COLUMNS_FIRST | INPUTS, true,
                                 &plan->row_ids[source][i + 1]))
                return false;
        }
    }
    return true;
}

static bool read_contextual_tuple(ks_planner *planner, const ks_tuple_config *config)
{
    GArray *tuples = planner->plan->contextual_tuples;
    g_array_append_vals(tuples, &(ks_tuple_template){.config = config}, 1);
    ks_tuple_template *tuple = &g_array_index(tuples, ks_tuple_template, tuples->len - 1);
    const char *user = config->user ? config->user : planner->config->permission->user;
    return read_tuple_part(planner, user, config->location, INPUTS, true, &tuple->user) &&
           read_tuple_part(planner, config->object, config->location, INPUTS, false,
                           &tuple->object);
}

bool ks_planner_add_permission(ks_planner *planner)
{
    ks_plan *plan = planner->plan;
    g_assert(plan->columns->len == 0);
    const ks_permission_config *permission = planner->config->permission;
    if (permission->memberships)
        return ks_planner_add_memberships(planner);
    if (!ks_permission_uses_openfga(permission))
        return true;
    if (!read_id_template(planner, permission->user, permission->location, INPUTS, &plan->user))
        return false;
    for (size_t i = 0; i < ks_array_length(permission->contextual_tuples); i++)
        if (!read_contextual_tuple(planner, permission->contextual_tuples[i]))
            return false;
    if ((permission->type || permission->object) && !read_row_ids(planner))
        return false;
    if (!ks_planner_add_context(planner))
        return false;
    plan->n_narrow = plan->columns->len;
    return !permission->entry || read_id_template(planner, permission->entry->object,
                                                  permission->location, INPUTS, &plan->entry);
}
