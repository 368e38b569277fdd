#include "api/declared/indexes/advice.h"

#include <string.h>

#include "api/declared/plan/syntax.h"
#include "db/sql/seek_ranges.h"

/* The most bytes that a character, or a value of a fixed size, takes in an index. */
enum { CHARACTER_BYTES = 4, SCALAR_BYTES = 8 };

/* One index while it is being designed. */
typedef struct {
    ks_index_advice *advice;
    const ks_plan *plan;
    const ks_base_table *base;
    const char *from; /* The source's table, without its joins. */
    ks_session *session;
    GError **error;
    GPtrArray *part_sqls; /* The SQL of each part so far, so that none is added twice. */
    GString *parts;       /* The list in the brackets of CREATE INDEX. */
    GString *predicate;   /* The WHERE of a partial index. */
    size_t bytes;
    bool is_impossible;
} index_design;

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

/* Where the catalog cannot be asked, any plain name is taken to be a table. */
static bool is_table(const index_design *design)
{
    return design->base->table &&
           (design->base->table->is_known || !design->plan->dialect->catalog.table);
}

static void mark_impossible(index_design *design, const char *sql, const char *reason)
{
    if (!design->is_impossible) {
        g_free(design->advice->remark);
        design->advice->remark = g_strconcat(sql, " ", reason, NULL);
    }
    design->is_impossible = true;
}

/* Rewrites a fragment for DDL: in the dialect's quotes, on one line, and with bare column names. */
static char *to_ddl(const index_design *design, const char *fragment)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, design->plan->dialect);
    ks_sql_expand(&sql, fragment, NULL);
    g_autofree char *alias = ks_unquote(design->base->alias ? design->base->alias : "-");
    g_autofree char *escaped = g_regex_escape_string(alias, -1);
    g_autofree char *pattern = g_strdup_printf(
        "('[^']*')|(?<![\\w$])(?:" KS_NAME "\\.)?[\"`]?%s[\"`]?\\.(?!\\w+\\()|(\\s)\\s*", escaped);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
    return g_strdelimit(g_regex_replace(regex, sql.text->str, -1, 0, "\\1\\2", 0, NULL), "\n", ' ');
}

/* Replaces `*part` by the name of a generated column, which plans look for. */
static bool add_generated_column(index_design *design, const char *sql, const ks_column *column,
                                 char **part)
{
    const ks_server_variant *variant = design->plan->variant;
    ks_generated_column generated = {.table = design->base->name,
                                     .from = design->from,
                                     .fragment = sql,
                                     .ddl = *part,
                                     .described = column};
    g_autofree char *definition =
        variant->define_generated_column(design->session, &generated, design->error);
    if (!definition)
        return false;
    g_free(*part);
    *part = ks_generated_column_name(sql);
    g_autofree char *table = to_ddl(design, design->base->name);
    g_ptr_array_add(design->advice->statements,
                    g_strdup_printf("ALTER TABLE %s ADD COLUMN %s %s;", table, *part, definition));
    if (!design->advice->remark)
        design->advice->remark = g_strdup(variant->generated_column_warning);
    return true;
}

/* `seek_term` is NULL for a column that `where` fixes. */
static bool add_part(index_design *design, const char *sql, const ks_seek_term *seek_term)
{
    if (g_ptr_array_find_with_equal_func(design->part_sqls, sql, g_str_equal, NULL))
        return true;
    g_ptr_array_add(design->part_sqls, (void *)sql);

    g_autoptr(GError) failure = NULL;
    g_autoptr(GArray) columns =
        ks_plan_describe(design->plan, design->session, sql, design->from, &failure);
    if (ks_db_is_unavailable(failure)) {
        g_propagate_error(design->error, g_steal_pointer(&failure));
        return false;
    }
    if (!columns || ks_matches("\\bSELECT\\b", sql) ||
        ks_has_placeholder(design->plan->dialect, sql)) {
        mark_impossible(design, sql,
                        "depends on another table or on the request, so no index can hold it");
        return true;
    }
    const ks_column *column = &g_array_index(columns, ks_column, 0);
    design->bytes += column->type == KS_TEXT    ? column->max_length * CHARACTER_BYTES
                     : column->type == KS_BYTES ? column->max_length
                                                : SCALAR_BYTES;
    size_t max_bytes = design->plan->dialect->max_index_bytes;
    if (max_bytes && design->bytes > max_bytes) {
        g_autofree char *reason =
            g_strdup_printf("is too long for an index, which holds about %zu characters in all",
                            max_bytes / CHARACTER_BYTES / 10 * 10);
        mark_impossible(design, sql, reason);
    }

    g_autofree char *part = to_ddl(design, sql);
    if (design->plan->dialect->indexes_only_columns && is_table(design) && !ks_is_column(sql) &&
        !add_generated_column(design, sql, column, &part))
        return false;
    g_string_append_printf(design->parts, "%s%s%s", design->parts->len ? ", " : "", part,
                           seek_term && seek_term->descending ? " DESC" : "");
    if (seek_term && design->plan->dialect->indexes_place_nulls &&
        (!seek_term->nulls_match_index || seek_term->definition->nulls_indexed))
        g_string_append(design->parts, seek_term->nulls_first ? " NULLS FIRST" : " NULLS LAST");
    return true;
}

/*
 * An equality becomes a leading part. `deleted_at IS NULL` and the like also go into the index,
 * because deleted rows may be most of a table.
 */
static bool add_condition(index_design *design, size_t i, size_t source)
{
    const ks_plan *plan = design->plan;
    const ks_condition *condition = ks_plan_condition(plan, i);
    if (ks_index_advice_equalities(plan, source) & KS_CONDITION(i))
        return add_part(design, condition->operand, NULL);
    if (condition->constraint != KS_IS_NULL || !ks_is_column(condition->operand) ||
        !(ks_default_conditions(plan).active & ~design->base->needs_join & KS_CONDITION(i)))
        return true;
    if (!plan->dialect->has_partial_indexes)
        return add_part(design, condition->operand, NULL);
    g_autofree char *test = to_ddl(design, condition->sql);
    g_string_append_printf(design->predicate, "%s%s", design->predicate->len ? " AND " : " WHERE ",
                           test);
    return true;
}

/* The name is a hash of the definition, so two lists that want the same index agree on it. */
static void add_index(const index_design *design)
{
    g_autofree char *table = to_ddl(design, design->plan->dialect->ddl.creates_index_on_bare_table
                                                ? design->base->bare_name
                                                : design->base->name);
    g_autofree char *definition =
        g_strdup_printf("%s (%s)%s", table, design->parts->str, design->predicate->str);
    g_autofree char *table_word = g_strcanon(ks_unquote(design->base->bare_name),
                                             G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    g_ptr_array_add(design->advice->statements,
                    g_strdup_printf("CREATE INDEX seek_%.40s_%08x ON %s;", table_word,
                                    g_str_hash(definition), definition));
}

/* `design` is passed by value, so that each index starts from the same empty design. */
static bool design_index(index_design design, const ks_sort *sort, size_t source, bool backward)
{
    g_autoptr(GPtrArray) part_sqls = g_ptr_array_new();
    design.part_sqls = part_sqls;
    g_autoptr(GString) parts = design.parts = g_string_new(NULL);
    g_autoptr(GString) predicate = design.predicate = g_string_new(NULL);
    for (guint i = 0; i < design.plan->conditions->len; i++)
        if (!add_condition(&design, i, source))
            return false;
    for (const ks_term *term = sort->terms; term < sort->terms + sort->n_terms; term++) {
        ks_seek_term seek_term = ks_seek_term_of(design.plan->dialect, term, backward);
        if (term->sql && !add_part(&design, term->sql, &seek_term))
            return false;
    }

    if (design.is_impossible)
        g_ptr_array_set_size(design.advice->statements, 0);
    else if (is_table(&design))
        add_index(&design);
    else if (!design.advice->remark)
        design.advice->remark = g_strdup_printf(
            "`from` is not a table; index the one behind it on (%s)%s", parts->str, predicate->str);
    return true;
}

bool ks_index_advice_find(ks_index_advice *advice, const ks_plan *plan, const ks_sort *sort,
                          size_t source, ks_directions directions, ks_session *session,
                          GError **error)
{
    advice->statements = g_ptr_array_new_with_free_func(g_free);
    index_design design = {.advice = advice,
                           .plan = plan,
                           .base = &plan->base_tables[source],
                           .from = plan->sources[source].from,
                           .session = session,
                           .error = error};
    if (!plan->variant->descending_index_is_one_way)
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
