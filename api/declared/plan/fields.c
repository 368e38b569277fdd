#include "api/declared/plan/fields.h"

#include <string.h>

#include "api/declared/plan/details.h"
#include "api/declared/plan/syntax.h"

static bool find_json(ks_planner *planner, const char *from, ks_field *field)
{
    const char *test = planner->plan->variant->json_test;
    if (!test || field->type != KS_TEXT)
        return true;
    bool is_json = true;
    for (ks_config_text *const *table = planner->config->from; is_json && *table; table++) {
        g_autoptr(GString) query = g_string_new(test);
        g_string_replace(query, "?",
                         ks_planner_printf(planner, "(SELECT %s\n FROM %s\n WHERE 1 = 0)",
                                           field->sql, from ? from : (*table)->text),
                         1);
        g_autoptr(GError) failure = NULL;
        g_autoptr(ks_rows) rows = ks_planner_select(planner, query->str, &failure);
        if (!ks_planner_check_outage(planner, &failure))
            return false;
        is_json = rows && rows->count;
    }
    field->type = is_json ? KS_JSON : KS_TEXT;
    return true;
}

/* A field is `name: expression`, or `expression AS name`, or a column that gives its own name. */
const ks_column *ks_planner_describe_field(ks_planner *planner, const char *from,
                                           const char *location, ks_field *field)
{
    const ks_column *column = ks_planner_describe(planner, field->sql, from, location);
    bool is_array = column && column->array.dimensions && !column->array.is_vector;
    if (column)
        field->type = is_array ? KS_JSON : column->type;
    if (is_array)
        field->sql =
            ks_planner_printf(planner, "%s(%s)", planner->plan->dialect->array_to_json, field->sql);
    /* A float keeps the digits that it is declared with. */
    if (column && column->exact_suffix && column->type == KS_INT)
        field->sql = ks_planner_printf(planner, "(%s%s)", field->sql, column->exact_suffix);
    return column && find_json(planner, from, field) ? column : NULL;
}

const ks_column *ks_planner_read_field(ks_planner *planner, const ks_config_text *entry,
                                       const char *from, ks_field *field)
{
    g_auto(GStrv) aliased = ks_match_groups("^(.*)\\s+AS\\s+(" KS_NAME ")$", entry->text, 2);
    g_auto(GStrv) named = ks_match_groups("^(?:" KS_NAME "\\.)*(" KS_NAME ")$", entry->text, 1);
    bool has_alias = !entry->name && aliased;
    if (ks_is_list(ks_planner_enclose(planner, entry->text))) {
        ks_config_fail(planner->error, entry->location, "write a list: [%s]", entry->text);
        return NULL;
    }
    if (!entry->name && !aliased && !named) {
        ks_config_fail(planner->error, entry->location, "name the field: \"%s AS some_name\"%s",
                       entry->text, ks_comma_advice(entry->text));
        return NULL;
    }
    g_autofree char *name =
        entry->name ? g_strdup(entry->name) : ks_unquote(has_alias ? aliased[2] : named[1]);
    field->name = ks_planner_printf(planner, "%s", name);
    field->sql = ks_planner_enclose(planner, has_alias ? aliased[1] : entry->text);
    return ks_planner_describe_field(planner, from, entry->location, field);
}

static bool reserve_name(ks_planner *planner, GHashTable *names, const char *name,
                         const char *location)
{
    return g_hash_table_add(names, (void *)name) ||
           ks_config_fail(planner->error, location, "a row would have two members named %s", name);
}

static bool add_members(ks_planner *planner, GHashTable *names)
{
    for (ks_config_text *const *entry = planner->config->fields; *entry; entry++) {
        ks_field field;
        const ks_column *column = ks_planner_read_field(planner, *entry, NULL, &field);
        if (!column || !reserve_name(planner, names, field.name, (*entry)->location))
            return false;
        ks_member member = {field.name, ks_planner_column(planner, field.sql), field.type,
                            !column->not_null, column->array};
        g_array_append_val(planner->plan->members, member);
    }
    ks_config_text *const *include = planner->config->permission->include;
    for (size_t i = 0; i < ks_array_length(include); i++)
        if (!reserve_name(planner, names, include[i]->text, include[i]->location))
            return false;
    return true;
}

bool ks_planner_add_fields(ks_planner *planner)
{
    const ks_list_config *config = planner->config;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    if (!add_members(planner, names))
        return false;
    for (size_t i = 0; i < ks_array_length(config->details); i++)
        if (!reserve_name(planner, names, config->details[i]->name, config->details[i]->location) ||
            !ks_planner_add_detail(planner, config->details[i]))
            return false;
    return true;
}
