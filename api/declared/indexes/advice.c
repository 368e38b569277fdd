#include "api/declared/indexes/advice.h"

#include <string.h>

#include "api/declared/plan/syntax.h"
#include "db/sql/seek_ranges.h"

/* The most bytes that a character, or a value of a fixed size, takes in an index. */
enum { CHARACTER_BYTES = 4, SCALAR_BYTES = 8 };

typedef struct {
    ks_index_advice *advice;
    const ks_plan *plan;
    const ks_base_table *base;
    const char *from; /* without its joins */
    ks_session *session;
    GError **error;
    GPtrArray *held; /* the SQL of the parts so far */
    GString *parts;
    GString *predicate;
    size_t bytes;
    bool is_impossible;
} draft;

void ks_index_advice_clear(ks_index_advice *advice)
{
    g_clear_pointer(&advice->statements, g_ptr_array_unref);
    g_free(advice->remark);
}

ks_conditions ks_index_advice_scope(const ks_plan *plan, size_t source)
{
    ks_conditions scope = 0;
    for (guint i = 0; i < plan->conditions->len; i++) {
        const ks_condition *condition = ks_plan_condition(plan, i);
        /* A sort can be led to a column that stands in for an expression, but `where` cannot. */
        if (condition->constraint == KS_EQUALS_VALUE &&
            (!plan->dialect->indexes_only_columns || ks_is_column(condition->operand)))
            scope |= KS_CONDITION(i);
    }
    return scope & ks_default_conditions(plan).active & ~plan->base_tables[source].needs_join;
}

static bool is_table(const draft *d)
{
    return d->base->table && (d->base->table->is_known || !d->plan->dialect->catalog.table);
}

static void give_up(draft *d, const char *sql, const char *reason)
{
    if (!d->is_impossible) {
        g_free(d->advice->remark);
        d->advice->remark = g_strconcat(sql, " ", reason, NULL);
    }
    d->is_impossible = true;
}

/* As DDL has it: in the dialect's quotes, on one line, and without the table before a column. */
static char *spell(const draft *d, const char *fragment)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, d->plan->dialect);
    ks_sql_expand(&sql, fragment, NULL);
    g_autofree char *alias = ks_unquote(d->base->alias ? d->base->alias : "-");
    g_autofree char *escaped = g_regex_escape_string(alias, -1);
    g_autofree char *pattern = g_strdup_printf(
        "('[^']*')|(?<![\\w$])(?:" KS_NAME "\\.)?[\"`]?%s[\"`]?\\.(?!\\w+\\()|(\\s)\\s*", escaped);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
    return g_strdelimit(g_regex_replace(regex, sql.text->str, -1, 0, "\\1\\2", 0, NULL), "\n", ' ');
}

/* Replaces `*part` by the name of a generated column, which plans look for. */
static bool add_generated_column(draft *d, const char *sql, const ks_column *column, char **part)
{
    const ks_server_variant *variant = d->plan->variant;
    ks_generated_column generated = {.table = d->base->name,
                                     .from = d->from,
                                     .fragment = sql,
                                     .ddl = *part,
                                     .described = column};
    g_autofree char *definition =
        variant->define_generated_column(d->session, &generated, d->error);
    if (!definition)
        return false;
    g_free(*part);
    *part = ks_generated_column_name(sql);
    g_autofree char *table = spell(d, d->base->name);
    g_ptr_array_add(d->advice->statements,
                    g_strdup_printf("ALTER TABLE %s ADD COLUMN %s %s;", table, *part, definition));
    if (!d->advice->remark)
        d->advice->remark = g_strdup(variant->generated_column_warning);
    return true;
}

/* `step` is NULL for a column that `where` fixes. */
static bool add_part(draft *d, const char *sql, const ks_seek_term *step)
{
    if (g_ptr_array_find_with_equal_func(d->held, sql, g_str_equal, NULL))
        return true;
    g_ptr_array_add(d->held, (void *)sql);

    g_autoptr(GError) failure = NULL;
    g_autoptr(GArray) columns = ks_plan_describe(d->plan, d->session, sql, d->from, &failure);
    if (failure && failure->code < KS_DB_ERROR_SCHEMA) {
        g_propagate_error(d->error, g_steal_pointer(&failure));
        return false;
    }
    if (!columns || ks_matches("\\bSELECT\\b", sql) || ks_has_placeholder(d->plan->dialect, sql)) {
        give_up(d, sql, "depends on another table or on the request, so no index can hold it");
        return true;
    }
    const ks_column *column = &g_array_index(columns, ks_column, 0);
    d->bytes += column->type == KS_TEXT    ? column->max_length * CHARACTER_BYTES
                : column->type == KS_BYTES ? column->max_length
                                           : SCALAR_BYTES;
    size_t max_bytes = d->plan->dialect->max_index_bytes;
    if (max_bytes && d->bytes > max_bytes) {
        g_autofree char *reason =
            g_strdup_printf("is too long for an index, which holds about %zu characters in all",
                            max_bytes / CHARACTER_BYTES / 10 * 10);
        give_up(d, sql, reason);
    }

    g_autofree char *part = spell(d, sql);
    if (d->plan->dialect->indexes_only_columns && is_table(d) && !ks_is_column(sql) &&
        !add_generated_column(d, sql, column, &part))
        return false;
    g_string_append_printf(d->parts, "%s%s%s", d->parts->len ? ", " : "", part,
                           step && step->descending ? " DESC" : "");
    if (step && d->plan->dialect->indexes_place_nulls &&
        (!step->is_native || step->term->nulls_indexed))
        g_string_append(d->parts, step->nulls_first ? " NULLS FIRST" : " NULLS LAST");
    return true;
}

/* Rows that are marked as deleted may be most of a table, so the index keeps them apart. */
static bool add_condition(draft *d, size_t i, size_t source)
{
    const ks_plan *plan = d->plan;
    const ks_condition *condition = ks_plan_condition(plan, i);
    if (ks_index_advice_scope(plan, source) & KS_CONDITION(i))
        return add_part(d, condition->operand, NULL);
    if (condition->constraint != KS_IS_NULL || !ks_is_column(condition->operand) ||
        !(ks_default_conditions(plan).active & ~d->base->needs_join & KS_CONDITION(i)))
        return true;
    if (!plan->dialect->has_partial_indexes)
        return add_part(d, condition->operand, NULL);
    g_autofree char *test = spell(d, condition->sql);
    g_string_append_printf(d->predicate, "%s%s", d->predicate->len ? " AND " : " WHERE ", test);
    return true;
}

/* The name depends on the content alone, so two lists that want one index agree on it. */
static void add_index(const draft *d)
{
    g_autofree char *table = spell(
        d, d->plan->dialect->ddl.creates_index_on_bare_table ? d->base->bare_name : d->base->name);
    g_autofree char *body = g_strdup_printf("%s (%s)%s", table, d->parts->str, d->predicate->str);
    g_autofree char *stem =
        g_strcanon(ks_unquote(d->base->bare_name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    g_ptr_array_add(d->advice->statements, g_strdup_printf("CREATE INDEX seek_%.40s_%08x ON %s;",
                                                           stem, g_str_hash(body), body));
}

/* `d` has only its surroundings set. */
static bool draw(draft d, const ks_sort *sort, size_t source, bool backward)
{
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    d.held = held;
    g_autoptr(GString) parts = d.parts = g_string_new(NULL);
    g_autoptr(GString) predicate = d.predicate = g_string_new(NULL);
    for (guint i = 0; i < d.plan->conditions->len; i++)
        if (!add_condition(&d, i, source))
            return false;
    for (const ks_term *term = sort->terms; term < sort->terms + sort->n_terms; term++) {
        ks_seek_term step = ks_seek_term_of(d.plan->dialect, term, backward);
        if (term->sql && !add_part(&d, term->sql, &step))
            return false;
    }

    if (d.is_impossible)
        g_ptr_array_set_size(d.advice->statements, 0);
    else if (is_table(&d))
        add_index(&d);
    else if (!d.advice->remark)
        d.advice->remark = g_strdup_printf(
            "`from` is not a table; index the one behind it on (%s)%s", parts->str, predicate->str);
    return true;
}

bool ks_index_advice_find(ks_index_advice *advice, const ks_plan *plan, const ks_sort *sort,
                          size_t source, ks_directions directions, ks_session *session,
                          GError **error)
{
    advice->statements = g_ptr_array_new_with_free_func(g_free);
    draft d = {.advice = advice,
               .plan = plan,
               .base = &plan->base_tables[source],
               .from = plan->sources[source].from,
               .session = session,
               .error = error};
    if (!plan->variant->descending_index_is_one_way)
        return draw(d, sort, source, false);

    /* MySQL reads an index both ways only if all of it ascends. */
    bool is_mixed = false;
    for (size_t i = 1; i < sort->n_terms; i++)
        is_mixed |= sort->terms[i].sql && sort->terms[i].descending != sort->terms[0].descending;
    if (!is_mixed)
        return draw(d, sort, source, sort->terms[0].descending);
    return (!(directions & KS_FORWARD) || draw(d, sort, source, false)) &&
           (!(directions & KS_BACKWARD) || draw(d, sort, source, true));
}
