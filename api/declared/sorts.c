/* A declared sort becomes keyset terms. */
#include "api/declared/planner.h"

/* How much of a long text MySQL sorts by. It must fit the max_sort_length of db/mysql.c. */
enum { SORTED_CHARACTERS = 4096 };

static bool add_term(ks_planner *planner, ks_sort *sort, ks_term term, const char *place)
{
    /* One is kept for the table's number. */
    if (sort->n_terms == KS_MAX_TERMS - 1)
        return ks_config_fail(planner->error, place, "a sort has at most %d terms, with the key's",
                              KS_MAX_TERMS - 1);
    const ks_column *column = ks_planner_describe(planner, term.sql, NULL, place);
    if (!column)
        return false;

    if (planner->plan->dialect->id == KS_MYSQL) {
        if (column->type == KS_JSON)
            return ks_config_fail(planner->error, place,
                                  "%s is JSON, which cannot be sorted; extract a value", term.sql);
        /* In each of these, ORDER BY and `>` would otherwise disagree. */
        term.labels = (const char *const *)column->labels;
        if (column->is_set)
            term.sql = ks_planner_printf(planner, "(%s + 0)", term.sql);
        else if (column->max_length > SORTED_CHARACTERS && !term.is_key)
            term.sql = ks_planner_printf(planner, "LEFT(%s, %d)", term.sql, SORTED_CHARACTERS);
    }
    term.nullable = !column->not_null && !term.is_key;
    sort->types[sort->n_terms] = column->is_set ? KS_INT : column->type;
    sort->terms[sort->n_terms++] = term;
    return true;
}

/* EXPRESSION [asc|desc] [nulls first|last] */
static ks_term parse_term(ks_planner *planner, const char *text)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("^(.+?)(|\\s+asc|\\s+desc)(|\\s+nulls\\s+first|\\s+nulls\\s+last)($)",
                             text, G_REGEX_CASELESS | G_REGEX_DOTALL, 0);
    g_autofree char *direction = g_ascii_strdown(parts[2], -1);
    g_autofree char *nulls = g_ascii_strdown(parts[2] && parts[3] ? parts[3] : "", -1);
    return (ks_term){
        .sql = ks_planner_enclose(planner, parts[1]),
        .descending = g_str_has_suffix(direction, "desc"),
        .nulls = !nulls[0]                          ? KS_NULLS_DEFAULT
                 : g_str_has_suffix(nulls, "first") ? KS_NULLS_FIRST
                                                    : KS_NULLS_LAST,
    };
}

static bool add_sort(ks_planner *planner, const ks_sort_config *config)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    for (ks_phrase *const *key = planner->config->key; *key; key++)
        g_ptr_array_add(keys, (void *)ks_planner_enclose(planner, (*key)->text));

    ks_sort sort = {.name = config->name};
    bool descending = false;
    /* Once the whole key has been passed, no later term can matter. */
    for (size_t i = 0; i < ks_count(config->terms) && keys->len; i++) {
        ks_term term = parse_term(planner, config->terms[i]->text);
        guint key;
        term.is_key = g_ptr_array_find_with_equal_func(keys, term.sql, g_str_equal, &key);
        if (term.is_key)
            g_ptr_array_remove_index(keys, key);
        descending = term.descending;
        if (!add_term(planner, &sort, term, config->terms[i]->place))
            return false;
    }
    for (guint i = 0; i < keys->len; i++) {
        ks_term term = {.sql = keys->pdata[i], .descending = descending, .is_key = true};
        if (!add_term(planner, &sort, term, planner->config->key[0]->place))
            return false;
    }
    /* Two tables may use the same key. */
    if (planner->plan->n_sources > 1)
        sort.terms[sort.n_terms++] = (ks_term){.sql = NULL, .is_key = true};

    g_autoptr(GString) definition = g_string_new(NULL);
    for (size_t i = 0; i < ks_count(config->terms); i++)
        g_string_append_printf(definition, "%s,", config->terms[i]->text);
    for (ks_phrase *const *key = planner->config->key; *key; key++)
        g_string_append_printf(definition, ";%s", (*key)->text);
    sort.definition = ks_planner_printf(planner, "%s", definition->str);
    g_array_append_val(planner->plan->sorts, sort);
    return true;
}

bool ks_planner_add_sorts(ks_planner *planner)
{
    if (!planner->config->sorts)
        return add_sort(planner, &(ks_sort_config){.name = "key"});
    for (ks_sort_config *const *sort = planner->config->sorts; *sort; sort++)
        if (!add_sort(planner, *sort))
            return false;
    return true;
}
