#include "api/declared/indexes/view.h"

#include "api/declared/indexes/base_table.h"
#include "api/declared/plan/syntax.h"

#define QUOTED "'[^']*'|\"[^\"]*\"|`[^`]*`"
#define BRACKETS "(?<b>\\((?:[^()'\"`]++|" QUOTED "|(?&b))*+\\))"

/* With any of these, the view's rows are no longer those of its first table, in any order. */
static const char RESHAPES[] =
    "(?:" QUOTED
    ")(*SKIP)(*FAIL)|\\b(?:GROUP|DISTINCT|UNION|INTERSECT|EXCEPT|LIMIT|OVER|RIGHT|FULL)\\b";

/* The groups are the selected columns, one that is of no use, and all that follows FROM. */
static const char QUERY[] = "^(?:CREATE\\s+VIEW\\s+" KS_NAME "\\s+AS)?\\s*SELECT\\s+((?:" QUOTED
                            "|" BRACKETS "|(?!\\sFROM\\b)[^()'\"`])*+)\\sFROM[\\s(]+(.*)";

static void add_column(ks_view *view, const char *item)
{
    g_auto(GStrv) aliased = ks_match_groups("^\\s*(.*?)\\s+AS\\s+(" KS_NAME ")\\s*$", item, 2);
    g_auto(GStrv) named = ks_match_groups("^\\s*((?:" KS_NAME "\\.)*(" KS_NAME "))\\s*$", item, 2);
    GStrv groups = aliased ? aliased : named;
    if (!groups)
        return;
    g_autofree char *name = ks_unquote(groups[2]);
    g_autofree char *enclosed = g_strconcat("(", groups[1], ")", NULL);
    g_ptr_array_add(view->names, g_string_chunk_insert(view->text, name));
    g_ptr_array_add(
        view->expressions,
        g_string_chunk_insert(view->text, ks_is_column(groups[1]) ? groups[1] : enclosed));
}

static void add_columns(ks_view *view, const char *selected)
{
    g_autoptr(GRegex) regex = g_regex_new("(?:" QUOTED "|" BRACKETS "|[^,()'\"`])++", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, selected, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *item = g_match_info_fetch(match, 0);
        add_column(view, item);
    }
}

bool ks_view_read(ks_view **view, const ks_base_table *outer, ks_session *session, GError **error)
{
    *view = NULL;
    g_autofree char *sql = ks_table_read_view(session, outer->table, error);
    if (!sql)
        return false;
    bool is_plain =
        !ks_matches(RESHAPES, sql) && !ks_has_placeholder(ks_db_dialect(session->db), sql);
    g_auto(GStrv) query = is_plain ? ks_match_groups(QUERY, sql, 3) : NULL;
    g_auto(GStrv) first =
        query ? ks_match_groups("^" KS_TABLE_REFERENCE, query[3], KS_REFERENCE_ALIAS) : NULL;
    if (!first)
        return true;

    g_autoptr(ks_view) found = g_new(ks_view, 1);
    *found = (ks_view){.outer = outer,
                       .names = g_ptr_array_new(),
                       .expressions = g_ptr_array_new(),
                       .text = g_string_chunk_new(256)};
    found->from = g_string_chunk_insert(found->text, first[KS_REFERENCE]);
    if (!ks_base_table_read_reference(&found->base, first, found->text, session, error))
        return false;
    add_columns(found, query[1]);
    if (found->base.table->is_known)
        *view = g_steal_pointer(&found);
    return true;
}

void ks_view_free(ks_view *view)
{
    ks_table_free(view->base.table);
    g_ptr_array_unref(view->names);
    g_ptr_array_unref(view->expressions);
    g_string_chunk_free(view->text);
    g_free(view);
}

/* A name that the view does not list comes from its `*`, or is no column at all. */
static gboolean translate_name(const GMatchInfo *match, GString *out, gpointer data)
{
    const ks_view *view = data;
    g_autofree char *whole = g_match_info_fetch(match, 0),
                    *qualifier = g_match_info_fetch(match, 1);
    g_autofree char *owner = ks_unquote(qualifier), *alias = ks_unquote(view->outer->alias);
    g_autofree char *name = g_match_info_fetch(match, 2);
    bool is_ours = !owner[0] || g_ascii_strcasecmp(owner, alias) == 0;
    const char *translation = is_ours ? name : whole;
    for (guint i = 0; is_ours && i < view->names->len; i++)
        if (ks_table_names_column(view->outer->table, name, view->names->pdata[i]))
            translation = view->expressions->pdata[i];
    g_string_append(out, translation);
    return FALSE;
}

const char *ks_view_translate(ks_view *view, const char *sql)
{
    g_autoptr(GRegex) regex = g_regex_new("'[^']*'(*SKIP)(*FAIL)|(?<![\\w$:.])(?:(" KS_NAME
                                          ")\\.)?((?>" KS_NAME "))(?![(.])",
                                          0, 0, NULL);
    g_autofree char *translated =
        g_regex_replace_eval(regex, sql, -1, 0, 0, translate_name, view, NULL);
    return g_string_chunk_insert(view->text, translated);
}
