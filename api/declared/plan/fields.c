#include "api/declared/plan/fields.h"

#include <string.h>

#include "api/declared/plan/syntax.h"

/* A field is `name: expression`, or `expression AS name`, or a column that gives its own name. */
static const ks_column *read_field(ks_planner *planner, const ks_config_text *entry,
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

    const ks_column *column = ks_planner_describe(planner, field->sql, from, entry->location);
    if (column)
        field->type = column->is_array ? KS_JSON : column->type;
    if (column && column->is_array)
        field->sql =
            ks_planner_printf(planner, "%s(%s)", planner->plan->dialect->array_to_json, field->sql);
    return column;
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
        const ks_column *column = read_field(planner, *entry, NULL, &field);
        if (!column || !reserve_name(planner, names, field.name, (*entry)->location))
            return false;
        ks_member member = {field.name, ks_planner_column(planner, field.sql), field.type,
                            !column->not_null};
        g_array_append_val(planner->plan->members, member);
    }
    ks_config_text *const *include = planner->config->permission->include;
    for (size_t i = 0; i < ks_array_length(include); i++)
        if (!reserve_name(planner, names, include[i]->text, include[i]->location))
            return false;
    return true;
}

/*
 * keysetd gives a detail to the row whose parent column has the same bytes. A collation may let the
 * detail's `ABC` refer to the key `abc`, so this join reads the key's own spelling for each detail.
 */
static const char *join_parents(ks_planner *planner, const ks_detail_config *config,
                                const char *parent, const char *match)
{
    g_autoptr(GString) parents = g_string_new(NULL);
    for (ks_config_text *const *table = planner->config->from; *table; table++)
        g_string_append_printf(parents,
                               "%sSELECT DISTINCT %s AS ks_parent, %s%s AS ks_bytes"
                               " FROM %s\n WHERE %s IN (:owners)",
                               parents->len ? " UNION " : "", parent,
                               planner->plan->dialect->cast_to_bytes, parent, (*table)->text,
                               parent);
    return ks_planner_printf(planner, "%s\n JOIN (%s) ks_parents ON %s = ks_parent", config->from,
                             parents->str, match);
}

static bool add_detail(ks_planner *planner, const ks_detail_config *config)
{
    const char *parent = config->parent ? config->parent : planner->config->key[0]->text;
    if (!config->parent && planner->config->key[1])
        return ks_config_fail(planner->error, config->location,
                              "the key has several columns, so say which is the parent");
    parent = ks_planner_enclose(planner, parent);
    const char *match = ks_planner_enclose(planner, config->match);
    const ks_column *owner = ks_planner_describe(planner, parent, NULL, config->location);
    if (!owner)
        return false;
    const char *from = config->from, *selected_owner = match;
    if (!config->parent && owner->type == KS_TEXT && planner->plan->dialect->cast_to_bytes) {
        from = join_parents(planner, config, parent, match);
        selected_owner = "ks_parent";
    }

    ks_detail detail = {.name = config->name,
                        .parent = ks_planner_column(planner, parent),
                        .fields = g_array_new(FALSE, TRUE, sizeof(ks_field)),
                        .is_plain = config->value != NULL};
    g_array_append_val(planner->plan->details, detail);
    g_array_set_size(detail.fields, 1);
    g_autoptr(GString) selected = g_string_new(selected_owner);
    ks_config_text value = {"value", config->value, config->location};
    for (ks_config_text *const *entry = config->value ? (ks_config_text *[]){&value, NULL}
                                                      : config->fields;
         *entry; entry++) {
        ks_field field;
        if (!read_field(planner, *entry, config->from, &field))
            return false;
        g_array_append_val(detail.fields, field);
        g_string_append_printf(selected, ", %s", field.sql);
    }

    /* Without an `order`, details are sorted by their first field so that responses are stable. */
    bool is_sortable = g_array_index(detail.fields, ks_field, 1).type != KS_JSON;
    const char *sql = ks_planner_printf(
        planner, "SELECT %s FROM %s\n WHERE %s IN (:owners) AND (%s\n) ORDER BY %s", selected->str,
        from, match, config->where ? config->where : "1 = 1",
        config->order ? config->order
        : is_sortable ? "2"
                      : "1");
    g_array_index(planner->plan->details, ks_detail, planner->plan->details->len - 1).sql = sql;

    /* Running the query once, for no owner, finds its mistakes at start-up. */
    g_autoptr(GError) failure = NULL;
    g_auto(ks_params) nulls;
    ks_plan_nulls(planner->plan, &nulls);
    g_autoptr(ks_rows) no_rows = ks_session_select(planner->session, sql, &nulls, &failure);
    return no_rows || (ks_planner_check_outage(planner, &failure) &&
                       ks_config_fail(planner->error, config->location, "%s", failure->message));
}

bool ks_planner_add_fields(ks_planner *planner)
{
    const ks_list_config *config = planner->config;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    if (!add_members(planner, names))
        return false;
    for (size_t i = 0; i < ks_array_length(config->details); i++)
        if (!reserve_name(planner, names, config->details[i]->name, config->details[i]->location) ||
            !add_detail(planner, config->details[i]))
            return false;
    return true;
}
