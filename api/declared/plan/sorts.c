#include "api/declared/plan/sorts.h"

#include <string.h>

#include "api/declared/inputs/tokens.h"
#include "api/declared/plan/ordering.h"
#include "api/declared/plan/syntax.h"
#include "db/catalog/catalog.h"
#include "db/sql/seek_ranges.h"

/*
 * Whether `sql`, or any view that it mentions, holds one of the characters in `operators`. A view
 * whose SQL is hidden might. `seen` has a flag for each view.
 */
static bool may_use(const char *operators, const char *sql, const ks_rows *views, bool *seen)
{
    bool uses = !sql[0] || strpbrk(sql, operators);
    for (size_t i = 0; i < views->count && !uses; i++) {
        if (!seen[i] && ks_mentions(sql, ks_rows_at(views, i)[0].text)) {
            seen[i] = true;
            uses = may_use(operators, ks_rows_at(views, i)[1].text, views, seen);
        }
    }
    return uses;
}

/* A number keeps its hidden digits through a view, so the list's tables are searched too. */
static bool may_hide_digits(ks_planner *planner, const char *sql, const ks_column *column,
                            bool *answer)
{
    /* A product loses digits only where its scale would exceed the largest. */
    enum { MAX_SCALE = 30 };
    const char *operators = column->scale < MAX_SCALE ? "/" : "*/";
    *answer = false;
    if (!planner->plan->dialect->has_hidden_digits || column->type != KS_DECIMAL)
        return true;
    g_autoptr(ks_rows) views = ks_catalog_read_views(planner->session, planner->error);
    if (!views)
        return false;
    g_autofree bool *seen = g_new0(bool, views->count);
    *answer = may_use(operators, sql, views, seen);
    for (ks_config_text *const *from = planner->config->from; *from; from++)
        *answer |= may_use(operators, (*from)->text, views, seen);
    return true;
}

/*
 * A text that a view makes from literals has the collation of the session that made the view. That
 * does not prevail over a bound value's collation, as a column's does.
 */
static bool has_weak_collation(ks_planner *planner, const char *sql, const ks_comparing *comparing,
                               bool *answer)
{
    const ks_column *column = comparing->column;
    *answer = false;
    if (!planner->plan->dialect->has_weak_collations || column->type != KS_TEXT ||
        column->own_order || column->labels || column->is_set)
        return true;
    ks_comparing mixed;
    g_autofree char *with_value = g_strdup_printf("NULLIF(CONCAT(%s, ''), '')", sql);
    if (!ks_planner_try_describe_comparing(planner, with_value, NULL, &mixed))
        return false;
    *answer = g_strcmp0(mixed.collation, comparing->collation) != 0;
    return true;
}

/* Where ORDER BY and `>` would disagree about a term, replaces it by one on which they agree. */
static bool make_comparable(ks_planner *planner, ks_term *term, ks_comparing *comparing,
                            const char *location)
{
    const ks_dialect *dialect = planner->plan->dialect;
    const ks_column *column = comparing->column;
    if (dialect->json_order_is_unreliable && column->type == KS_JSON)
        return ks_config_fail(planner->error, location,
                              "%s is JSON, which cannot be sorted; extract a value", term->sql);
    if (dialect->compares_enums_as_text && !comparing->is_set)
        term->labels = (const char *const *)column->labels;

    const char *original = term->sql;
    bool hides_digits, is_weak;
    if (!may_hide_digits(planner, original, column, &hides_digits) ||
        !has_weak_collation(planner, original, comparing, &is_weak))
        return false;
    size_t max_length = dialect->max_sorted_characters;
    if (comparing->is_set)
        term->sql = ks_planner_printf(planner, "(%s + 0)", original);
    else if (column->exact_suffix)
        term->sql = ks_planner_printf(planner, "(%s%s)", original, column->exact_suffix);
    else if (hides_digits)
        term->sql = ks_planner_printf(planner, "(ROUND(%s, %u))", original, column->scale);
    else if (max_length && column->max_length > max_length && !term->is_key)
        term->sql = ks_planner_printf(planner, "(LEFT(%s, %zu))", original, max_length);
    if (is_weak)
        term->sql = ks_planner_printf(planner, "(%s COLLATE %s)", term->sql, comparing->collation);

    return term->sql == original ||
           ks_planner_describe_comparing(planner, term->sql, NULL, location, comparing);
}

static const char *name_at(ks_planner *planner, const ks_tokens *tokens, int index)
{
    g_autofree char *written = ks_span_text(tokens, (ks_span){index, index});
    bool is_folded = ks_token_at(tokens, index)->shape == KS_WORD &&
                     planner->plan->dialect->folds_names_to_lower;
    g_autofree char *name = is_folded ? g_ascii_strdown(written, -1) : ks_unquote(written);
    return ks_planner_printf(planner, "%s", name);
}

/* Only its declaration says whether a user's function gives the same result on the next page. */
static bool check_functions(ks_planner *planner, const char *sql, const char *location)
{
    const ks_dialect *dialect = planner->plan->dialect;
    g_autoptr(GArray) tokens = ks_tokens_new(dialect, sql);
    for (int i = 1; dialect->catalog.volatile_function && i + 1 < (int)tokens->len; i++) {
        const ks_sql_word *word = ks_token_at(tokens, i);
        if (word->role != KS_OPERAND_PART || !ks_token_is(tokens, i + 1, "|(|"))
            continue;
        g_auto(ks_params) params;
        ks_params_init(&params);
        ks_params_set_text(&params, "name", name_at(planner, tokens, i));
        ks_params_begin(&params, "schema");
        if (i > 2 && *word[-1].start == '.')
            ks_params_add_text(&params, name_at(planner, tokens, i - 2));
        g_autoptr(GError) failure = NULL;
        g_autoptr(ks_rows) remedy = ks_session_select(
            planner->session, dialect->catalog.volatile_function, &params, &failure);
        if (!ks_planner_check_outage(planner, &failure))
            return false;
        if (remedy && remedy->count)
            return ks_config_fail(planner->error, location,
                                  "%s() may differ on every page; declare the function %s if it "
                                  "does not, or sort by stored values",
                                  name_at(planner, tokens, i), ks_rows_at(remedy, 0)->text);
    }
    return true;
}

/* A seek compares the term in WHERE, which admits no window function and no aggregate. */
static bool check_seekable(ks_planner *planner, const char *sql, const char *location)
{
    if (ks_is_volatile(sql))
        return ks_config_fail(planner->error, location,
                              "%s would differ on every page; sort by stored values", sql);
    const char *trial =
        ks_planner_printf(planner, "(SELECT 1 AS ks_0 FROM %s\n WHERE %s IS NULL) ks_trial",
                          planner->config->from[0]->text, sql);
    const ks_column *column;
    return ks_is_column(sql) ||
           (ks_planner_try_describe(planner, "1", trial, &column) &&
            (column ||
             ks_config_fail(planner->error, location,
                            "%s cannot stand in WHERE; compute it in a subquery in `from`", sql)));
}

/* Describing a sort or a comparison fails if the type has no order. */
static bool check_sortable(ks_planner *planner, const char *sql, const ks_comparing *comparing,
                           const char *location)
{
    const ks_column *column = comparing->column;
    if (column->is_composite)
        return ks_config_fail(planner->error, location,
                              "%s is a composite value, which cannot be a sort term or a key; "
                              "list its fields, as in (%s).name",
                              sql, sql);
    if (!comparing->collation)
        return ks_config_fail(planner->error, location,
                              "%s mixes two collations; choose one with COLLATE", sql);
    if (ks_matches("^[(\\s+]*\\d+[\\s)]*$", sql))
        return ks_config_fail(planner->error, location,
                              "a sort term cannot be a field's number; write its expression");
    const char *trial =
        ks_planner_printf(planner, "(SELECT %s%s%s ORDER BY %s)", sql,
                          column->operators ? column->operators[KS_LESS] : " < ", sql, sql);
    return !planner->plan->dialect->has_unordered_types ||
           ks_planner_describe(planner, trial, NULL, location);
}

/* Replaces an expression by the generated column that index advice gives it, if that exists. */
static bool use_generated_column(ks_planner *planner, ks_term *term)
{
    if (!planner->plan->dialect->indexes_only_columns || term->sql[0] != '(')
        return true;
    g_autofree char *name = ks_generated_column_name(term->sql);
    const ks_column *generated;
    if (!ks_planner_try_describe(planner, name, NULL, &generated))
        return false;
    if (generated)
        term->sql = ks_planner_printf(planner, "%s", name);
    return true;
}

/* What replaces a term may always be described as nullable, which would hide a dropped NOT NULL. */
static void probe_not_null(ks_planner *planner, const char *sql)
{
    const char *probe =
        ks_planner_printf(planner, "CASE WHEN 1 = 0 THEN %s = %s ELSE 0 END", sql, sql);
    if (planner->plan->dialect->describes_each_result)
        ks_plan_add_probe(planner->plan, (ks_probe){.sql = probe});
}

static bool add_term(ks_planner *planner, ks_sort *sort, ks_term term, const char *location)
{
    const ks_dialect *dialect = planner->plan->dialect;
    if (ks_is_list(term.sql))
        return ks_config_fail(planner->error, location, "write %s as a list, in square brackets",
                              term.sql);
    ks_comparing comparing;
    if (!ks_planner_describe_comparing(planner, term.sql, NULL, location, &comparing) ||
        !check_sortable(planner, term.sql, &comparing, location) ||
        !check_seekable(planner, term.sql, location) ||
        !check_functions(planner, term.sql, location))
        return false;
    term.nullable = !comparing.column->not_null;

    /*
     * The NULLs of the first term can be read as a separate range, but those of a later term must
     * be in place in the index. If it cannot have NULLS FIRST or LAST, it needs an IS NULL term.
     */
    ks_seek_term seek_term = ks_seek_term_of(dialect, &term, false);
    if (sort->n_terms > 0 && !seek_term.nulls_match_index && !dialect->indexes_place_nulls) {
        ks_term null_test = {.sql = ks_planner_printf(planner, "(%s IS NULL)", term.sql),
                             .descending = seek_term.nulls_first};
        if (!add_term(planner, sort, null_test, location))
            return false;
        sort->terms[sort->n_terms - 1].nullable = false;
        term.nulls = KS_NULLS_DEFAULT;
    }
    /* The last place is kept for the term that tells the tables of a union apart. */
    if (sort->n_terms == KS_MAX_TERMS - 1)
        return ks_config_fail(planner->error, location,
                              "a sort has at most %d terms, with the key's", KS_MAX_TERMS - 1);
    term.is_relative = comparing.column->is_relative_rank;
    const char *written = term.sql;
    if (!make_comparable(planner, &term, &comparing, location) ||
        !use_generated_column(planner, &term))
        return false;
    if (term.sql != written && !term.nullable)
        probe_not_null(planner, written);

    ks_type type = comparing.column->type;
    if ((type == KS_DATE || type == KS_TIMESTAMP) && dialect->date_null_tests.is_null)
        term.null_tests = &dialect->date_null_tests;
    if (comparing.assumes_not_null)
        term.null_tests = &dialect->opaque_null_tests;
    /* A cursor records the collation. */
    if (type == KS_TEXT && !term.labels)
        ks_planner_probe_collation(planner, term.sql, NULL);
    term.operators = (const char *const *)comparing.column->operators;
    term.ordering = ks_ordering_of(dialect, &comparing);
    sort->terms[sort->n_terms++] = term;
    return true;
}

/* A term is written as EXPRESSION [asc|desc] [nulls first|last]. */
static ks_term parse_term(ks_planner *planner, const char *text)
{
    g_auto(GStrv) groups = ks_match_groups(
        "^(.+?)(?:\\s+asc|\\s+(desc))?(?:\\s+nulls\\s+(?:(first)|(last)))?$", text, 4);
    return (ks_term){
        .sql = ks_planner_enclose(planner, groups ? groups[1] : text),
        .descending = groups && groups[2][0],
        .nulls = groups && groups[3][0]   ? KS_NULLS_FIRST
                 : groups && groups[4][0] ? KS_NULLS_LAST
                                          : KS_NULLS_DEFAULT,
    };
}

/* This goes by what the user wrote, so that cursors do not depend on how the SQL is rewritten. */
static const char *definition_of(ks_planner *planner, size_t position)
{
    const ks_list_config *written = planner->plan->written;
    ks_config_text *const *terms = written->sorts ? written->sorts[position]->terms : NULL;
    g_autoptr(GString) definition = g_string_new(NULL);
    for (size_t i = 0; terms && terms[i]; i++)
        g_string_append_printf(definition, "%s,", terms[i]->text);
    for (ks_config_text *const *key = written->key; *key; key++)
        g_string_append_printf(definition, ";%s", (*key)->text);
    return ks_planner_printf(planner, "%s", definition->str);
}

static bool add_sort(ks_planner *planner, const ks_sort_config *config)
{
    g_autoptr(GPtrArray) unused_keys = g_ptr_array_new();
    for (ks_config_text *const *key = planner->config->key; *key; key++)
        g_ptr_array_add(unused_keys, (void *)ks_planner_enclose(planner, (*key)->text));

    ks_sort sort = {.name = config->name,
                    .definition = definition_of(planner, planner->plan->sorts->len)};
    bool descending = false;
    /* Once the terms include the whole key, a later term can order only rows of different tables.
     */
    bool has_one_table = planner->plan->n_sources == 1;
    for (size_t i = 0; config->terms && config->terms[i] && (unused_keys->len || !has_one_table);
         i++) {
        ks_term term = parse_term(planner, config->terms[i]->text);
        guint key;
        term.is_key = g_ptr_array_find_with_equal_func(unused_keys, term.sql, g_str_equal, &key);
        if (term.is_key)
            g_ptr_array_remove_index(unused_keys, key);
        descending = term.descending;
        if (!add_term(planner, &sort, term, config->terms[i]->location))
            return false;
    }
    for (guint i = 0; i < unused_keys->len; i++) {
        ks_term term = {.sql = unused_keys->pdata[i], .descending = descending, .is_key = true};
        if (!add_term(planner, &sort, term, planner->config->location))
            return false;
    }
    /* Two tables may use the same key, so the source's rank breaks the last tie. */
    g_assert(sort.n_terms < KS_MAX_TERMS);
    if (planner->plan->n_sources > 1)
        sort.terms[sort.n_terms++] = (ks_term){.sql = NULL, .is_key = true};

    sort.paths = g_array_new(FALSE, FALSE, sizeof(ks_index_path));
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
