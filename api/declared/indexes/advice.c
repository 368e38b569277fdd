#include "api/declared/indexes/advice.h"

#include "api/declared/indexes/base_table.h"
#include "api/declared/indexes/design.h"
#include "api/declared/plan/syntax.h"

void ks_index_advice_clear(ks_index_advice *advice)
{
    g_clear_pointer(&advice->statements, g_ptr_array_unref);
    g_free(advice->remark);
}

ks_conditions ks_index_advice_equalities(const ks_plan *plan, size_t source)
{
    ks_conditions equalities = 0;
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = ks_plan_condition(plan, i);
        /* keysetd rewrites a sort to use a generated column, but it never rewrites `where`. */
        if (condition->constraint == KS_EQUALS_VALUE &&
            (!plan->dialect->indexes_only_columns || ks_is_column(condition->operand)))
            equalities |= KS_CONDITION(i);
    }
    return equalities & ks_default_conditions(plan).active & ~plan->base_tables[source].needs_join;
}

static ks_index_design design_on(ks_index_advice *advice, const ks_plan *plan, size_t source,
                                 ks_session *session, GError **error)
{
    advice->statements = g_ptr_array_new_with_free_func(g_free);
    return (ks_index_design){.advice = advice,
                             .plan = plan,
                             .base = &plan->base_tables[source],
                             .from = plan->sources[source].from,
                             .session = session,
                             .error = error};
}

/* Moves the design to the table behind its view, if there is one. */
static bool look_behind_view(ks_index_design *design, ks_view **view)
{
    if (!ks_view_read(view, design->base, design->session, design->error))
        return false;
    design->view = *view;
    if (*view) {
        design->base = &(*view)->base;
        design->from = (*view)->from;
    }
    return true;
}

static bool add_part(ks_index_design *design, const char *sql, const ks_seek_term *seek_term)
{
    return ks_index_design_add_part(
        design, design->view ? ks_view_translate(design->view, sql) : sql, seek_term);
}

/* Every index ends with the row id, in ascending order, and none may name it. */
static bool is_hidden_row_id(const ks_index_design *design, const char *sql)
{
    const ks_index *row_id =
        design->base->table ? ks_table_find_index(design->base->table, "") : NULL;
    const ks_index_part *part = row_id ? ks_index_at(row_id, 0) : NULL;
    return part && part->column && ks_matches("^(rowid|_rowid_|oid)$", part->column) &&
           ks_index_part_holds(design->base, part, sql);
}

/*
 * An equality becomes a leading part. `deleted_at IS NULL` and the like also go into the index,
 * because deleted rows may be most of a table.
 */
static bool add_condition(ks_index_design *design, size_t i, size_t source)
{
    const ks_plan *plan = design->plan;
    const ks_condition *condition = ks_plan_condition(plan, i);
    if (ks_index_advice_equalities(plan, source) & KS_CONDITION(i))
        return add_part(design, condition->operand, NULL);
    if (design->view || condition->constraint != KS_IS_NULL || !ks_is_column(condition->operand) ||
        !(ks_default_conditions(plan).active & ~design->base->needs_join & KS_CONDITION(i)))
        return true;
    if (!plan->dialect->has_partial_indexes)
        return add_part(design, condition->operand, NULL);
    ks_index_design_add_predicate(design, condition->sql);
    return true;
}

/*
 * With the candidate columns at its end, an index tells visible rows from hidden ones by itself.
 * Only short values are added, so that they cannot make an entry too long.
 */
static bool add_candidate_columns(ks_index_design *design, size_t source)
{
    const GArray *columns = design->plan->candidate_columns;
    for (guint i = 0; !design->view && i < columns->len; i++) {
        const ks_candidate_column *column = &g_array_index(columns, ks_candidate_column, i);
        if (column->source == source && column->is_short && !add_part(design, column->sql, NULL))
            return false;
    }
    return true;
}

/* `empty` is copied, so that each index starts from the same design. */
static bool design_index(const ks_index_design *empty, const ks_sort *sort, size_t source,
                         bool backward)
{
    g_auto(ks_index_design) design = *empty;
    ks_index_design_begin(&design);
    for (guint i = 0; i < design.plan->conditions->len; i++)
        if (!add_condition(&design, i, source))
            return false;
    if (design.merged && !add_part(&design, design.merged, NULL))
        return false;
    const ks_term *end = sort->terms;
    while (end < sort->terms + sort->n_terms && !(end->sql && is_hidden_row_id(&design, end->sql)))
        end++;
    if (end < sort->terms + sort->n_terms)
        backward = end->descending;
    for (const ks_term *term = sort->terms; term < end; term++) {
        /* A plan knows no index of a view, so it reads the first term's NULLs in their usual place.
         */
        ks_term indexed = *term;
        if (design.view && term == sort->terms)
            indexed.nulls = KS_NULLS_DEFAULT;
        ks_seek_term seek_term = ks_seek_term_of(design.plan->dialect, &indexed, backward);
        if (term->sql && !add_part(&design, term->sql, &seek_term))
            return false;
    }
    if (end == sort->terms + sort->n_terms && !add_candidate_columns(&design, source))
        return false;
    return design.part_sqls->len == 0 || ks_index_design_finish(&design);
}

static bool design_for_sort(const ks_index_design *design, const ks_sort *sort, size_t source,
                            ks_directions directions)
{
    if (!design->plan->variant->descending_index_is_one_way)
        return design_index(design, sort, source, false);

    /* Only an index that ascends throughout serves both directions, so a mixed sort needs two. */
    bool is_mixed = false;
    for (size_t i = 1; i < sort->n_terms; i++)
        is_mixed |= sort->terms[i].sql && sort->terms[i].descending != sort->terms[0].descending;
    if (!is_mixed)
        return design_index(design, sort, source, sort->terms[0].descending);
    return (!(directions & KS_FORWARD) || design_index(design, sort, source, false)) &&
           (!(directions & KS_BACKWARD) || design_index(design, sort, source, true));
}

bool ks_index_advice_for_sort(ks_index_advice *advice, const ks_plan *plan, const ks_sort *sort,
                              size_t source, const char *merged, ks_directions directions,
                              ks_session *session, GError **error)
{
    ks_index_design design = design_on(advice, plan, source, session, error);
    design.merged = merged;
    ks_index_design behind = design;
    g_autoptr(ks_view) view = NULL;
    if (design.base->table && !design.base->table->is_known && !look_behind_view(&behind, &view))
        return false;
    if (view && !design_for_sort(&behind, sort, source, directions))
        return false;
    if (advice->is_followed)
        return true;
    g_clear_pointer(&advice->remark, g_free);
    if (!view || advice->statements->len == 0)
        return design_for_sort(&design, sort, source, directions);
    advice->remark =
        g_strconcat("`from` is not a table, so the index is on ", view->base.name, NULL);
    return true;
}

bool ks_index_advice_for_key(ks_index_advice *advice, const ks_plan *plan, size_t source,
                             const char *const *columns, ks_session *session, GError **error)
{
    g_auto(ks_index_design) design = design_on(advice, plan, source, session, error);
    design.is_unique = true;
    ks_index_design_begin(&design);
    for (const char *const *sql = columns; *sql; sql++) {
        if (is_hidden_row_id(&design, *sql))
            return true;
        if (!ks_index_design_add_part(&design, *sql, NULL))
            return false;
    }
    return ks_index_design_finish(&design);
}

static bool is_searchable(const ks_index_design *design, const char *sql)
{
    g_autoptr(GArray) columns =
        ks_is_column(sql) ? ks_plan_describe(design->plan, design->session, sql, design->from, NULL)
                          : NULL;
    const ks_column *column = columns ? &g_array_index(columns, ks_column, 0) : NULL;
    return column && column->type == KS_TEXT && !column->is_other_type && !column->labels &&
           !column->own_order && !column->ignores_padding;
}

bool ks_index_advice_for_search(ks_index_advice *advice, const ks_plan *plan, size_t source,
                                const ks_filter_config *filter, ks_session *session, GError **error)
{
    enum { CLASS, SETUP, INDEXED_COLUMN };
    const ks_index_design empty = design_on(advice, plan, source, session, error);
    const ks_table *table = empty.base->table;
    /* An index on some of the columns is of no use, since a row may match by any other. */
    for (ks_config_text *const *column = filter->contains; *column; column++)
        if (!table || !table->is_known || !is_searchable(&empty, (*column)->text))
            return true;
    g_autoptr(ks_rows) found = ks_table_read_search_indexes(session, table, error);
    if (!found || found->count == 0)
        return found != NULL;

    g_autofree char *class = g_strconcat(" ", ks_rows_at(found, 0)[CLASS].text, NULL);
    for (ks_config_text *const *column = filter->contains; *column; column++) {
        bool is_indexed = false;
        for (size_t i = 0; i < found->count; i++)
            is_indexed |= ks_index_part_holds(
                empty.base, &(ks_index_part){.column = ks_rows_at(found, i)[INDEXED_COLUMN].text},
                (*column)->text);
        g_auto(ks_index_design) design = empty;
        design.search_class = class;
        ks_index_design_begin(&design);
        if (!is_indexed && (!ks_index_design_add_part(&design, (*column)->text, NULL) ||
                            !ks_index_design_finish(&design)))
            return false;
    }
    const ks_value *setup = &ks_rows_at(found, 0)[SETUP];
    if (advice->statements->len && !ks_value_is_null(setup))
        g_ptr_array_insert(advice->statements, 0, g_strdup(setup->text));
    return true;
}

/* The detail's `where` may fix the parts before `match`, or be the condition of a partial index. */
static bool finds_detail(const ks_base_table *base, const ks_detail_config *detail,
                         const char *match)
{
    const char *where = detail->where ? detail->where : "";
    for (guint i = 0; i < base->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(base->table, i);
        for (size_t at = 0; at < index->n_declared && (detail->where || !index->is_partial); at++) {
            const ks_index_part *part = ks_index_at(index, at);
            if (ks_index_part_holds(base, part, match))
                return true;
            g_autofree char *name = g_regex_escape_string(part->column ? part->column : "", -1);
            g_autofree char *fixed =
                g_strdup_printf("(?<![\\w:])%s[\"`]?\\s*(=|IN\\b|IS\\s+NULL)", name);
            if (!part->column || !ks_matches(fixed, where))
                break;
        }
    }
    return false;
}

static bool advise_on_detail(ks_index_design *design, const ks_detail_config *detail,
                             const char *match)
{
    const ks_base_table *base = design->base;
    g_autoptr(GPtrArray) children =
        ks_table_read_children(design->session, base->table, design->error);
    if (!children)
        return false;
    bool is_served = finds_detail(base, detail, match);
    for (guint i = 0; base->has_child_rows && i < children->len; i++)
        is_served &= finds_detail(
            &(ks_base_table){.table = children->pdata[i], .alias = base->alias}, detail, match);
    return is_served ||
           (ks_index_design_add_part(design, match, NULL) && ks_index_design_finish(design));
}

/* Returns the groups of KS_TABLE_REFERENCE for the table that `match` belongs to, or NULL if none
 * does.
 */
static GStrv find_owner_table(const ks_index_design *design, const char *from, const char *match)
{
    g_autoptr(GRegex) regex =
        g_regex_new("(?:^|,|\\bJOIN\\s)\\s*" KS_TABLE_REFERENCE, G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    for (g_regex_match(regex, from, 0, &found); g_match_info_matches(found);
         g_match_info_next(found, NULL)) {
        g_autofree char *reference = g_match_info_fetch(found, KS_REFERENCE);
        g_autoptr(GArray) columns =
            ks_plan_describe(design->plan, design->session, match, reference, NULL);
        if (columns)
            return ks_match_groups(KS_TABLE_REFERENCE, reference, KS_REFERENCE_ALIAS);
    }
    return NULL;
}

bool ks_index_advice_for_detail(ks_index_advice *advice, const ks_plan *plan,
                                const ks_detail_config *detail, ks_session *session, GError **error)
{
    g_auto(ks_index_design) design = design_on(advice, plan, 0, session, error);
    design.only_finds = true;
    ks_index_design_begin(&design);
    g_autofree char *match = ks_is_column(detail->match)
                                 ? g_strdup(detail->match)
                                 : g_strconcat("(", detail->match, ")", NULL);
    g_auto(GStrv) groups = find_owner_table(&design, detail->from, match);
    if (!groups) {
        advice->remark = g_strconcat(match, " is not a column of one table", NULL);
        return true;
    }
    g_autoptr(GStringChunk) text = g_string_chunk_new(64);
    ks_base_table base = {0};
    if (!ks_base_table_read_reference(&base, groups, text, session, error))
        return false;
    g_autoptr(ks_table) table = base.table;
    design.base = &base;
    design.from = groups[KS_REFERENCE];
    g_autoptr(ks_view) view = NULL;
    if (!table->is_known && !look_behind_view(&design, &view))
        return false;
    return advise_on_detail(&design, detail, view ? ks_view_translate(view, match) : match);
}
