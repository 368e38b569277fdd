#include "api/declared/indexes/design.h"

#include <string.h>

#include "api/declared/indexes/base_table.h"
#include "api/declared/indexes/paths.h"
#include "api/declared/plan/syntax.h"
#include "db/catalog/explain.h"

/* The most bytes that a character, or a value of a fixed size, takes in an index. */
enum { CHARACTER_BYTES = 4, SCALAR_BYTES = 8 };

/* This many characters of a long text fit in an index with any of MySQL's row formats. */
#define PREFIX "(191)"

void ks_index_design_begin(ks_index_design *design)
{
    design->part_sqls = g_ptr_array_new();
    design->parts = g_string_new(NULL);
    design->predicate = g_string_new(NULL);
}

void ks_index_design_clear(ks_index_design *design)
{
    g_ptr_array_unref(design->part_sqls);
    g_string_free(design->parts, TRUE);
    g_string_free(design->predicate, TRUE);
}

/* Where the catalog cannot be asked, any plain name is taken to be a table. */
static bool is_table(const ks_index_design *design)
{
    return design->base->table &&
           (design->base->table->is_known || !design->plan->dialect->catalog.table);
}

static void mark_impossible(ks_index_design *design, const char *sql, const char *reason)
{
    if (!design->is_impossible) {
        g_free(design->advice->remark);
        design->advice->remark = g_strconcat(sql, " ", reason, NULL);
    }
    design->is_impossible = true;
}

static char *in_dialect(const ks_index_design *design, const char *fragment)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, design->plan->dialect);
    ks_sql_expand(&sql, fragment, NULL);
    return g_strdup(sql.text->str);
}

typedef struct {
    const ks_base_table *base;
    ks_special_column traits; /* A flag is set if it holds for any column that was named. */
} column_rewriter;

enum { QUALIFIER = 1, COLUMN, CALL };

static gboolean rewrite_column(const GMatchInfo *match, GString *out, gpointer data)
{
    column_rewriter *rewriter = data;
    const ks_base_table *base = rewriter->base;
    g_autofree char *whole = g_match_info_fetch(match, 0);
    if (g_ascii_isspace(whole[0])) {
        g_string_append_c(out, ' ');
        return FALSE;
    }
    g_autofree char *qualifier = g_match_info_fetch(match, QUALIFIER);
    g_autofree char *owner = ks_unquote(qualifier),
                    *alias = ks_unquote(base->alias ? base->alias : "");
    if (!base->table || g_match_info_get_match_count(match) > CALL ||
        (owner[0] && g_ascii_strcasecmp(owner, alias) != 0)) {
        g_string_append(out, whole);
        return FALSE;
    }

    g_autofree char *name = g_match_info_fetch(match, COLUMN);
    const ks_special_column *special = ks_table_special_column(base->table, name);
    if (special && special->expression)
        g_string_append_printf(out, "(%s)", special->expression);
    else
        g_string_append(out, name);
    if (special) {
        rewriter->traits.needs_prefix |= special->needs_prefix;
        rewriter->traits.is_counter |= special->is_counter;
        rewriter->traits.is_system |= special->is_system;
    }
    return FALSE;
}

/* Rewrites a fragment for DDL: in the dialect's quotes, on one line, and with bare column names. */
static char *to_ddl(const ks_index_design *design, const char *fragment, ks_special_column *traits)
{
    g_autofree char *sql = in_dialect(design, fragment);
    g_autofree char *pattern =
        g_strconcat(design->plan->dialect->backslash_escapes ? "'(?:[^'\\\\]|\\\\.)*'" : "'[^']*'",
                    "(*SKIP)(*FAIL)|\\s+|(?<![\\w$:])(?:(?:" KS_NAME "\\.)?(" KS_NAME
                    ")\\.)?(" KS_NAME ")(\\()?",
                    NULL);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_DOTALL, 0, NULL);
    column_rewriter rewriter = {.base = design->base};
    char *ddl = g_regex_replace_eval(regex, sql, -1, 0, 0, rewrite_column, &rewriter, NULL);
    if (traits)
        *traits = rewriter.traits;
    return ddl;
}

/* Fails only if the database is unavailable. `columns` is NULL if it rejects the expression. */
static bool try_describe(const ks_index_design *design, const char *sql, GArray **columns)
{
    g_autoptr(GError) failure = NULL;
    *columns = ks_plan_describe(design->plan, design->session, sql, design->from, &failure);
    if (!ks_db_is_unavailable(failure))
        return true;
    g_propagate_error(design->error, g_steal_pointer(&failure));
    return false;
}

/* Replaces `*part` by the name of a generated column, which plans look for. */
static bool add_generated_column(ks_index_design *design, const char *sql, const ks_column *column,
                                 char **part)
{
    const ks_server_variant *variant = design->plan->variant;
    g_autofree char *ddl = *part;
    *part = ks_generated_column_name(sql);
    /* Another table of the list may be the one that lacks the column. */
    g_autoptr(GArray) existing = NULL;
    if (!try_describe(design, *part, &existing))
        return false;
    if (existing)
        return true;

    ks_generated_column generated = {.table = design->base->name,
                                     .from = design->from,
                                     .fragment = sql,
                                     .ddl = ddl,
                                     .described = column};
    g_autofree char *definition =
        variant->define_generated_column(design->session, &generated, design->error);
    if (!definition)
        return false;
    g_autofree char *table = in_dialect(design, design->base->name);
    g_ptr_array_add(design->advice->statements,
                    g_strdup_printf("ALTER TABLE %s ADD COLUMN %s %s;", table, *part, definition));
    if (!design->advice->remark)
        design->advice->remark = g_strdup(variant->generated_column_warning);
    return true;
}

static bool judge_expression(ks_index_design *design, const char *sql,
                             const ks_special_column *traits)
{
    const ks_plan *plan = design->plan;
    if (plan->dialect->indexes_only_columns &&
        (design->only_finds || !plan->variant->define_generated_column))
        mark_impossible(design, sql, "is an expression, which this server cannot index");
    if (plan->dialect->indexes_only_columns && design->view)
        mark_impossible(design, sql, "needs a generated column, which the view would not read");
    if (traits->is_counter)
        mark_impossible(design, sql, "reads an AUTO_INCREMENT column, so no index can hold it");
    bool is_immutable;
    g_autoptr(GError) failure = NULL;
    if (!ks_explain_is_immutable(design->session, sql, design->from, &is_immutable, &failure)) {
        if (ks_db_is_unavailable(failure)) {
            g_propagate_error(design->error, g_steal_pointer(&failure));
            return false;
        }
        mark_impossible(design, sql, "depends on other rows, so no index can hold it");
    }
    if (!is_immutable)
        mark_impossible(design, sql,
                        "depends on the time or on a setting, such as the time zone, so no index "
                        "can hold it");
    return true;
}

/* Where the limit is on the values themselves, one long value would fail the whole build. */
static void judge_stored_size(ks_index_design *design, const char *sql, const ks_column *column)
{
    const ks_dialect *dialect = design->plan->dialect;
    if (!dialect->max_entry_bytes || design->is_impossible ||
        (column->type != KS_TEXT && column->type != KS_BYTES && column->type != KS_JSON))
        return;
    g_autofree char *query =
        g_strdup_printf("SELECT 1 FROM %s\n WHERE %s(%s) > %zu LIMIT 1", design->from,
                        dialect->stored_size, sql, dialect->max_entry_bytes);
    g_autoptr(ks_rows) found = ks_session_select(design->session, query, NULL, NULL);
    if (found && found->count)
        mark_impossible(design, sql, "has values that are too long for an index");
}

/* Returns what must follow the part. */
static const char *judge_width(ks_index_design *design, const char *sql, const ks_column *column,
                               bool needs_prefix)
{
    design->bytes += column->type == KS_TEXT    ? column->max_length * CHARACTER_BYTES
                     : column->type == KS_BYTES ? column->max_length
                                                : SCALAR_BYTES;
    size_t max_bytes = design->plan->dialect->max_index_bytes;
    bool is_too_long = max_bytes && design->bytes > max_bytes;
    if (design->only_finds)
        return is_too_long || needs_prefix ? PREFIX : "";
    if (is_too_long) {
        g_autofree char *reason =
            g_strdup_printf("is too long for an index, which holds about %zu characters in all",
                            max_bytes / CHARACTER_BYTES / 10 * 10);
        mark_impossible(design, sql, reason);
    }
    if (needs_prefix)
        mark_impossible(design, sql, "has a type of which an index holds only the start");
    return "";
}

bool ks_index_design_add_part(ks_index_design *design, const char *sql,
                              const ks_seek_term *seek_term)
{
    const ks_dialect *dialect = design->plan->dialect;
    if (g_ptr_array_find_with_equal_func(design->part_sqls, sql, g_str_equal, NULL))
        return true;
    g_ptr_array_add(design->part_sqls, (void *)sql);

    g_autoptr(GArray) columns = NULL;
    if (!try_describe(design, sql, &columns))
        return false;
    if (!columns || ks_has_subquery(sql) || ks_has_placeholder(dialect, sql)) {
        mark_impossible(design, sql,
                        "depends on another table or on the request, so no index can hold it");
        return true;
    }
    const ks_column *column = &g_array_index(columns, ks_column, 0);
    ks_special_column traits;
    g_autofree char *part = to_ddl(design, sql, &traits);
    bool is_expression = !ks_is_column(sql) && is_table(design);
    if (traits.is_system)
        mark_impossible(design, sql, "belongs to the database, so no index can hold it");
    const char *suffix = judge_width(design, sql, column, traits.needs_prefix && !is_expression);
    if (is_expression && !judge_expression(design, sql, &traits))
        return false;
    if (design->search_class)
        suffix = design->search_class;
    else
        judge_stored_size(design, sql, column);
    if (is_expression && dialect->indexes_only_columns && !design->is_impossible &&
        !add_generated_column(design, sql, column, &part))
        return false;

    bool descends = seek_term && seek_term->descending;
    design->descends |= descends;
    g_string_append_printf(design->parts, "%s%s%s%s", design->parts->len ? ", " : "", part, suffix,
                           descends ? " DESC" : "");
    if (seek_term && dialect->indexes_place_nulls &&
        (!seek_term->nulls_match_index || seek_term->definition->nulls_indexed))
        g_string_append(design->parts, seek_term->nulls_first ? " NULLS FIRST" : " NULLS LAST");
    return true;
}

void ks_index_design_add_predicate(ks_index_design *design, const char *condition)
{
    g_autofree char *test = to_ddl(design, condition, NULL);
    g_string_append_printf(design->predicate, "%s%s", design->predicate->len ? " AND " : " WHERE ",
                           test);
}

/* An index keeps its name when its columns are renamed or dropped, so they are compared too. */
static bool is_as_designed(const ks_index_design *design, const ks_table *table,
                           const ks_index *index)
{
    ks_base_table base = {.table = (ks_table *)table, .alias = design->base->alias};
    if (!index || index->n_declared != design->part_sqls->len ||
        (design->is_unique && !index->is_unique))
        return false;
    for (size_t i = 0; i < index->n_declared; i++)
        if (!ks_index_part_holds(&base, ks_index_at(index, i), design->part_sqls->pdata[i]))
            return false;
    return true;
}

static void remark_on_existing(const ks_index_design *design, const ks_index *index)
{
    bool descends = false;
    for (size_t i = 0; i < index->n_declared; i++)
        descends |= ks_index_at(index, i)->descending;
    if (!design->advice->remark)
        design->advice->remark = g_strdup_printf(
            "it has the index %s, but %s", index->name,
            design->descends && !descends ? "this server ignores DESC in an index"
                                          : "the database does not read the order from it");
}

/*
 * The name is a hash of the definition, so two lists that want the same index agree on it. A build
 * that failed, or a table that was renamed, may have left the name in use. It then gets a number.
 */
static bool add_index(const ks_index_design *design, const ks_table *table,
                      const ks_index **existing)
{
    bool is_bare = !table->schema || design->plan->dialect->ddl.creates_index_on_bare_table;
    g_autofree char *written =
        g_strconcat(is_bare ? "" : table->schema, is_bare ? "" : ".", table->name, NULL);
    g_autofree char *target = in_dialect(design, written);
    g_autofree char *definition = g_strdup_printf(
        "%s%s (%s)%s", target, design->search_class ? design->plan->dialect->ddl.search_method : "",
        design->parts->str, design->predicate->str);
    g_autofree char *table_word =
        g_strcanon(ks_unquote(table->name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    g_autoptr(GString) name = g_string_new(NULL);
    bool is_taken = true;
    for (unsigned number = 1; is_taken; number++) {
        g_string_printf(name, "seek_%.40s_%08x", table_word, g_str_hash(definition));
        if (number > 1)
            g_string_append_printf(name, "_%u", number);
        const ks_index *index = ks_table_find_index(table, name->str);
        if (is_as_designed(design, table, index)) {
            *existing = index;
            return true;
        }
        if (!ks_table_index_name_is_taken(design->session, table, name->str, &is_taken,
                                          design->error))
            return false;
    }
    g_ptr_array_add(design->advice->statements,
                    g_strdup_printf("CREATE %sINDEX %s ON %s;", design->is_unique ? "UNIQUE " : "",
                                    name->str, definition));
    return true;
}

bool ks_index_design_finish(ks_index_design *design)
{
    ks_index_advice *advice = design->advice;
    if (design->is_impossible) {
        g_ptr_array_set_size(advice->statements, 0);
        return true;
    }
    if (!is_table(design)) {
        if (!advice->remark)
            advice->remark =
                g_strdup_printf("`from` is not a table; index the one behind it on (%s)%s",
                                design->parts->str, design->predicate->str);
        return true;
    }

    const ks_table *table = design->base->table;
    advice->blocks_writes = table->is_partitioned;
    g_autoptr(GPtrArray) children =
        design->base->has_child_rows ? ks_table_read_children(design->session, table, design->error)
                                     : g_ptr_array_new();
    const ks_index *existing = NULL;
    if (!children || !add_index(design, table, &existing))
        return false;
    for (guint i = 0; i < children->len; i++)
        if (!add_index(design, children->pdata[i], &existing))
            return false;
    /* A sort may need two indexes, and the remark on the first then no longer holds. */
    if (advice->is_followed)
        g_clear_pointer(&advice->remark, g_free);
    advice->is_followed = existing && advice->statements->len == 0;
    if (advice->is_followed)
        remark_on_existing(design, existing);
    return true;
}
