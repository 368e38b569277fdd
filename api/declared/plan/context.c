#include "api/declared/plan/context.h"

#include <string.h>

#include "api/declared/plan/fields.h"
#include "api/declared/plan/inputs.h"
#include "api/declared/plan/syntax.h"

static void context_template_free(void *template)
{
    ks_template_free(((ks_context_template *)template)->text);
    g_free(template);
}

void ks_context_entry_free(void *data)
{
    ks_context_entry *entry = data;
    g_hash_table_unref(entry->templates);
    json_decref(entry->shape);
    g_free(entry);
}

/* SQLite and MySQL describe COALESCE of a time or a boolean as a text or a number. */
static bool keep_coalesced_type(ks_planner *planner, const char *location, const char *sql,
                                ks_type *type)
{
    g_auto(GStrv) groups =
        ks_match_groups("^(?:COALESCE|IFNULL)\\s*\\(\\s*" KS_OPERAND "\\s*,[^()]*\\)$", sql, 1);
    if (!groups)
        return true;
    const ks_column *first =
        ks_planner_describe(planner, ks_planner_enclose(planner, groups[1]), NULL, location);
    if (first && (first->type == KS_TIMESTAMP || first->type == KS_BOOL))
        *type = first->type;
    return first != NULL;
}

static bool add_column(ks_planner *planner, const char *location, ks_context_template *template,
                       size_t index)
{
    const char *name = ks_template_name(template->text, index);
    if (ks_has_placeholder(planner->plan->dialect, name))
        return ks_config_fail(planner->error, location, "write {%s} without its colon", name);
    if (planner->plan->n_row_ids == 0)
        return ks_config_fail(planner->error, location,
                              "{%s} is not now, client.ip, sub, claims.NAME or a path parameter; "
                              "a column needs a permission with type or object",
                              name);
    ks_field field = {.sql = ks_planner_enclose(planner, name)};
    const ks_column *column = ks_planner_describe_field(planner, NULL, location, &field);
    if (!column)
        return false;
    template->names[index].is_nullable = !column->not_null && ks_is_column(name);
    template->names[index].origin = KS_CONTEXT_COLUMN;
    template->names[index].column = ks_planner_column(planner, field.sql);
    template->names[index].type = field.type;
    return keep_coalesced_type(planner, location, name, &template->names[index].type);
}

static bool tie_names(ks_planner *planner, const char *location, ks_context_entry *entry,
                      ks_context_template *template)
{
    for (size_t i = 0; i < template->text->n_names; i++) {
        const char *name = ks_template_name(template->text, i);
        const ks_input *input = ks_planner_input(planner, name);
        if (g_str_equal(name, "now"))
            template->names[i].origin = KS_CONTEXT_NOW;
        else if (g_str_equal(name, "client.ip"))
            template->names[i].origin = KS_CONTEXT_CLIENT_IP;
        else if (input && input->origin != KS_FROM_FILTER)
            template->names[i].origin =
                input->origin == KS_FROM_CLAIM ? KS_CONTEXT_CLAIM : KS_CONTEXT_PATH;
        else if (add_column(planner, location, template, i))
            entry->has_columns = true;
        else
            return false;
    }
    return true;
}

static bool add_template(ks_planner *planner, const char *location, ks_context_entry *entry,
                         json_t *string)
{
    const char *text = json_string_value(string);
    if (!strchr(text, '{'))
        return true;
    ks_context_template *template = g_new0(ks_context_template, 1);
    template->text = ks_template_new(text);
    g_hash_table_insert(entry->templates, string, template);
    if (!template->text || template->text->n_names > KS_MAX_TERMS)
        return ks_config_fail(planner->error, location,
                              "\"%s\" is neither JSON nor a template such as \"{now}\" or "
                              "\"{one}/{other}\"",
                              text);
    return tie_names(planner, location, entry, template);
}

static bool add_templates(ks_planner *planner, const char *location, ks_context_entry *entry,
                          json_t *json)
{
    const char *key;
    json_t *value;
    json_object_foreach(json, key, value) {
        if (!add_templates(planner, location, entry, value))
            return false;
    }
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!add_templates(planner, location, entry, json_array_get(json, i)))
            return false;
    return !json_is_string(json) || add_template(planner, location, entry, json);
}

static bool add_entry(ks_planner *planner, const ks_config_text *config)
{
    if (!config->name)
        return ks_config_fail(planner->error, config->location,
                              "context takes entries like time: \"{now}\"");
    json_t *parsed = json_loads(config->text, JSON_DECODE_ANY, NULL);
    ks_context_entry *entry = g_new(ks_context_entry, 1);
    *entry = (ks_context_entry){
        .name = config->name,
        .shape = parsed ? parsed : json_string_nocheck(config->text),
        .templates = g_hash_table_new_full(NULL, NULL, NULL, context_template_free),
    };
    g_ptr_array_add(planner->plan->context, entry);
    /* The strings of constant JSON may hold braces, as long as none is around a name. */
    bool is_constant = parsed && !ks_matches("\\{[A-Za-z_(]", config->text);
    return is_constant || add_templates(planner, config->location, entry, entry->shape);
}

bool ks_planner_add_context(ks_planner *planner)
{
    ks_config_text *const *entries = planner->config->permission->context;
    for (size_t i = 0; i < ks_array_length(entries); i++)
        if (!add_entry(planner, entries[i]))
            return false;
    return true;
}
