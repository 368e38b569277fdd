#include "api/declared/inputs/snippets.h"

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

static void clear_snippet(void *data)
{
    ks_snippet *snippet = data;
    g_clear_pointer(&snippet->tokens, g_array_unref);
    g_clear_pointer(&snippet->uses, g_array_unref);
}

void ks_snippet_set(ks_planner *planner, ks_snippet *snippet, const char *sql)
{
    clear_snippet(snippet);
    *snippet->setting = sql;
    snippet->tokens = ks_tokens_new(planner->plan->dialect, sql);
    snippet->uses = g_array_new(FALSE, FALSE, sizeof(ks_use));
    for (int i = 0; i < (int)snippet->tokens->len; i++) {
        if (ks_token_at(snippet->tokens, i)->shape != KS_PLACEHOLDER)
            continue;
        ks_use use = {
            .name = ks_snippet_text(planner, snippet, (ks_span){i, i}) + 1,
            .usage = ks_usage_read(snippet->tokens, i, snippet->clause == KS_AS_CONDITION),
        };
        g_array_append_val(snippet->uses, use);
    }
}

void ks_snippets_add(ks_planner *planner, GArray *snippets, ks_snippet snippet)
{
    if (!*snippet.setting)
        return;
    snippet.rewritten = snippet.rewritten ? snippet.rewritten : snippet.setting;
    ks_snippet_set(planner, &snippet, *snippet.setting);
    g_array_append_val(snippets, snippet);
}

static void add_entries(ks_planner *planner, GArray *snippets, ks_config_text ***entries,
                        ks_clause clause, const char *from)
{
    *entries = copy_all(planner, *entries, sizeof(ks_config_text));
    for (ks_config_text **entry = *entries; entry && *entry; entry++)
        ks_snippets_add(planner, snippets,
                        (ks_snippet){.setting = &(*entry)->text,
                                     .clause = clause,
                                     .location = (*entry)->location,
                                     .from = from});
}

static void add_detail(ks_planner *planner, GArray *snippets, ks_detail_config *detail)
{
    const ks_snippet parts[] = {
        {.setting = &detail->from, .clause = KS_AS_TABLES, .from = detail->from},
        {.setting = &detail->where, .clause = KS_AS_CONDITION, .from = detail->from},
        {.setting = &detail->match, .clause = KS_AS_COLUMN, .from = detail->from},
        {.setting = &detail->value, .clause = KS_AS_COLUMN, .from = detail->from},
        {.setting = &detail->order, .clause = KS_AS_ORDER, .from = detail->from},
        {.setting = &detail->parent, .clause = KS_AS_COLUMN},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        ks_snippet part = parts[i];
        part.location = detail->location;
        ks_snippets_add(planner, snippets, part);
    }
    add_entries(planner, snippets, &detail->fields, KS_AS_COLUMN, detail->from);
}

static void add_memberships(ks_planner *planner, GArray *snippets, ks_permission_config *permission)
{
    permission->memberships =
        copy_all(planner, permission->memberships, sizeof(ks_membership_config));
    for (size_t i = 0; i < ks_array_length(permission->memberships); i++) {
        ks_membership_config *entry = permission->memberships[i];
        ks_snippets_add(planner, snippets,
                        (ks_snippet){.setting = &entry->column,
                                     .clause = KS_AS_COLUMN,
                                     .location = entry->location});
        ks_snippets_add(planner, snippets,
                        (ks_snippet){.setting = &entry->table,
                                     .clause = KS_AS_TABLES,
                                     .location = entry->location,
                                     .from = entry->table,
                                     .compared_with = entry->column});
    }
}

GArray *ks_snippets_gather(ks_planner *planner)
{
    GArray *snippets = g_array_new(FALSE, FALSE, sizeof(ks_snippet));
    g_array_set_clear_func(snippets, clear_snippet);
    ks_list_config *config = copy_of(planner, planner->config, sizeof *config);
    planner->config = planner->plan->config = config;
    config->filters = copy_all(planner, config->filters, sizeof(ks_filter_config));
    config->key_filters = copy_all(planner, config->key_filters, sizeof(ks_filter_config));
    config->count = copy_of(planner, config->count, sizeof *config->count);
    config->sorts = copy_all(planner, config->sorts, sizeof(ks_sort_config));
    config->details = copy_all(planner, config->details, sizeof(ks_detail_config));

    ks_snippets_add(planner, snippets,
                    (ks_snippet){.setting = &config->where,
                                 .rewritten = &planner->plan->where,
                                 .clause = KS_AS_CONDITION,
                                 .location = config->location});
    add_entries(planner, snippets, &config->from, KS_AS_TABLES, NULL);
    add_entries(planner, snippets, &config->key, KS_AS_COLUMN, NULL);
    add_entries(planner, snippets, &config->fields, KS_AS_COLUMN, NULL);
    if (config->count)
        add_entries(planner, snippets, &config->count->by, KS_AS_COLUMN, NULL);
    for (size_t i = 0; i < ks_array_length(config->sorts); i++)
        add_entries(planner, snippets, &config->sorts[i]->terms, KS_AS_ORDER, NULL);
    for (size_t i = 0; i < ks_array_length(config->details); i++)
        add_detail(planner, snippets, config->details[i]);
    config->permission = copy_of(planner, config->permission, sizeof *config->permission);
    add_memberships(planner, snippets, config->permission);
    return snippets;
}

const char *ks_snippet_statement(ks_planner *planner, const ks_snippet *snippet, const char *sql)
{
    const char *from = snippet->from ? snippet->from : planner->config->from[0]->text;
    return ks_planner_printf(planner, "SELECT %s\n FROM %s\n WHERE 1 = 0 AND (%s\n)%s%s",
                             snippet->clause == KS_AS_COLUMN ? sql : "1",
                             snippet->clause == KS_AS_TABLES ? sql : from,
                             snippet->clause == KS_AS_CONDITION ? sql : "1 = 1",
                             snippet->clause == KS_AS_ORDER ? " ORDER BY " : "",
                             snippet->clause == KS_AS_ORDER ? sql : "");
}

const char *ks_snippet_text(ks_planner *planner, const ks_snippet *snippet, ks_span span)
{
    g_autofree char *text = ks_span_text(snippet->tokens, span);
    return ks_planner_printf(planner, "%s", text);
}
