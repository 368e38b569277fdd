#include "api/declared/inputs/fragments.h"

static void *copy_of(ks_planner *planner, const void *block, size_t size)
{
    void *copy = block ? g_memdup2(block, size) : NULL;
    g_ptr_array_add(planner->plan->blocks, copy);
    return copy;
}

/* Copies a NULL-terminated array, and the items of `size` bytes that it points to. */
static void *copy_all(ks_planner *planner, const void *array, size_t size)
{
    size_t count = ks_array_length(array);
    void **copy = copy_of(planner, array, (count + 1) * sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = copy_of(planner, copy[i], size);
    return copy;
}

static void clear_fragment(void *data)
{
    ks_fragment *fragment = data;
    g_clear_pointer(&fragment->tokens, g_array_unref);
    g_clear_pointer(&fragment->uses, g_array_unref);
}

void ks_fragment_set(ks_planner *planner, ks_fragment *fragment, const char *sql)
{
    clear_fragment(fragment);
    *fragment->setting = sql;
    fragment->tokens = ks_tokens_new(planner->plan->dialect, sql);
    fragment->uses = g_array_new(FALSE, FALSE, sizeof(ks_use));
    for (int i = 0; i < (int)fragment->tokens->len; i++) {
        if (ks_token_at(fragment->tokens, i)->shape != KS_PLACEHOLDER)
            continue;
        ks_use use = {
            .name = ks_fragment_text(planner, fragment, (ks_span){i, i}) + 1,
            .usage = ks_usage_read(fragment->tokens, i, fragment->clause == KS_AS_CONDITION),
        };
        g_array_append_val(fragment->uses, use);
    }
}

void ks_fragments_add(ks_planner *planner, GArray *fragments, ks_fragment fragment)
{
    if (!*fragment.setting)
        return;
    fragment.rewritten = fragment.rewritten ? fragment.rewritten : fragment.setting;
    ks_fragment_set(planner, &fragment, *fragment.setting);
    g_array_append_val(fragments, fragment);
}

static void add_entries(ks_planner *planner, GArray *fragments, ks_config_text ***entries,
                        ks_clause clause, const char *from)
{
    *entries = copy_all(planner, *entries, sizeof(ks_config_text));
    for (ks_config_text **entry = *entries; entry && *entry; entry++)
        ks_fragments_add(planner, fragments,
                         (ks_fragment){.setting = &(*entry)->text,
                                       .clause = clause,
                                       .location = (*entry)->location,
                                       .from = from});
}

static void add_detail(ks_planner *planner, GArray *fragments, ks_detail_config *detail)
{
    const ks_fragment parts[] = {
        {.setting = &detail->from, .clause = KS_AS_TABLES, .from = detail->from},
        {.setting = &detail->where, .clause = KS_AS_CONDITION, .from = detail->from},
        {.setting = &detail->match, .clause = KS_AS_COLUMN, .from = detail->from},
        {.setting = &detail->value, .clause = KS_AS_COLUMN, .from = detail->from},
        {.setting = &detail->order, .clause = KS_AS_ORDER, .from = detail->from},
        {.setting = &detail->parent, .clause = KS_AS_COLUMN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        ks_fragment part = parts[i];
        part.location = detail->location;
        ks_fragments_add(planner, fragments, part);
    }
    add_entries(planner, fragments, &detail->fields, KS_AS_COLUMN, detail->from);
}

static void add_memberships(ks_planner *planner, GArray *fragments,
                            ks_permission_config *permission)
{
    permission->memberships =
        copy_all(planner, permission->memberships, sizeof(ks_membership_config));
    for (size_t i = 0; i < ks_array_length(permission->memberships); i++) {
        ks_membership_config *entry = permission->memberships[i];
        ks_fragments_add(planner, fragments,
                         (ks_fragment){.setting = &entry->column,
                                       .clause = KS_AS_COLUMN,
                                       .location = entry->location});
        ks_fragments_add(planner, fragments,
                         (ks_fragment){.setting = &entry->table,
                                       .clause = KS_AS_TABLES,
                                       .location = entry->location,
                                       .from = entry->table});
    }
}

GArray *ks_fragments_gather(ks_planner *planner)
{
    GArray *fragments = g_array_new(FALSE, FALSE, sizeof(ks_fragment));
    g_array_set_clear_func(fragments, clear_fragment);
    ks_list_config *config = copy_of(planner, planner->config, sizeof *config);
    planner->config = planner->plan->config = config;
    config->filters = copy_all(planner, config->filters, sizeof(ks_filter_config));
    config->sorts = copy_all(planner, config->sorts, sizeof(ks_sort_config));
    config->details = copy_all(planner, config->details, sizeof(ks_detail_config));

    ks_fragments_add(planner, fragments,
                     (ks_fragment){.setting = &config->where,
                                   .rewritten = &planner->plan->where,
                                   .clause = KS_AS_CONDITION,
                                   .location = config->location});
    add_entries(planner, fragments, &config->from, KS_AS_TABLES, NULL);
    add_entries(planner, fragments, &config->key, KS_AS_COLUMN, NULL);
    add_entries(planner, fragments, &config->fields, KS_AS_COLUMN, NULL);
    for (size_t i = 0; i < ks_array_length(config->sorts); i++)
        add_entries(planner, fragments, &config->sorts[i]->terms, KS_AS_ORDER, NULL);
    for (size_t i = 0; i < ks_array_length(config->details); i++)
        add_detail(planner, fragments, config->details[i]);
    config->permission = copy_of(planner, config->permission, sizeof *config->permission);
    add_memberships(planner, fragments, config->permission);
    return fragments;
}

const char *ks_fragment_statement(ks_planner *planner, const ks_fragment *fragment, const char *sql)
{
    const char *from = fragment->from ? fragment->from : planner->config->from[0]->text;
    return ks_planner_printf(planner, "SELECT %s\n FROM %s\n WHERE 1 = 0 AND (%s\n)%s%s",
                             fragment->clause == KS_AS_COLUMN ? sql : "1",
                             fragment->clause == KS_AS_TABLES ? sql : from,
                             fragment->clause == KS_AS_CONDITION ? sql : "1 = 1",
                             fragment->clause == KS_AS_ORDER ? " ORDER BY " : "",
                             fragment->clause == KS_AS_ORDER ? sql : "");
}

const char *ks_fragment_text(ks_planner *planner, const ks_fragment *fragment, ks_span span)
{
    g_autofree char *text = ks_span_text(fragment->tokens, span);
    return ks_planner_printf(planner, "%s", text);
}
