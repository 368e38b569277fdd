#include "api/declared/inputs/describe.h"

#include "api/declared/plan/parse.h"

static const char *select_from(ks_planner *planner, const char *with, const char *expression,
                               const char *from)
{
    return ks_planner_printf(planner, "(%s SELECT %s FROM %s\n WHERE 1 = 0)", with, expression,
                             from);
}

static bool describe_in_place(ks_planner *planner, const ks_snippet *snippet, ks_span operand,
                              const ks_column **column, const char **selectable)
{
    *column = NULL;
    const char *bare = ks_planner_enclose(planner, ks_snippet_text(planner, snippet, operand));
    const char *nested = bare;
    ks_span tables, with;
    for (int at = operand.first;
         (tables = ks_enclosing_tables(snippet->tokens, &at, &with)).first;) {
        const char *from = ks_snippet_text(planner, snippet, tables);
        /* A subquery hides some facts, such as an enum's labels, so its tables are tried alone. */
        if (nested == bare && !with.first && !ks_planner_try_describe(planner, bare, from, column))
            return false;
        nested = select_from(planner, with.first ? ks_snippet_text(planner, snippet, with) : "",
                             nested, from);
    }
    const char *from = snippet->clause == KS_AS_TABLES ? *snippet->setting : snippet->from;
    *selectable = snippet->from || (from && planner->config->from[1])
                      ? select_from(planner, "", nested, from)
                      : nested;
    return *column || ks_planner_try_describe(planner, nested, from, column);
}

/*
 * SQLite gives COALESCE(edited, made) no type, and MySQL takes COALESCE(done, FALSE) for an
 * integer. Such an expression still holds the times, booleans or bytes of the column that it
 * returns.
 */
bool ks_describe_operand(ks_planner *planner, const ks_snippet *snippet, ks_span operand,
                         const ks_column **column, const char **selectable)
{
    if (!describe_in_place(planner, snippet, operand, column, selectable))
        return false;
    ks_span part;
    for (int i = 0; *column && ((*column)->type == KS_NULL || (*column)->type == KS_INT) &&
                    (part = ks_chosen_result(snippet->tokens, operand, i)).first;
         i++) {
        const ks_column *chosen;
        const char *unused;
        if (!ks_describe_operand(planner, snippet, part, &chosen, &unused))
            return false;
        ks_type type = chosen ? chosen->type : KS_NULL;
        if (type == KS_BOOL || (!(*column)->type && (ks_is_time(type) || type == KS_BYTES)))
            *column = chosen;
    }
    return true;
}

typedef struct {
    ks_type type;
    bool has_digits; /* One is a string that starts like a time. */
    bool are_mixed;
} choices;

static bool add_choices(ks_planner *planner, const ks_snippet *snippet, ks_span span,
                        choices *found)
{
    const ks_tokens *tokens = snippet->tokens;
    const ks_sql_word *word = ks_token_at(tokens, span.first);
    if (span.first == span.last && word->shape == KS_STRING) {
        found->has_digits = true;
        found->are_mixed |= !g_ascii_isdigit(word->start[1]);
        return true;
    }
    if (span.first == span.last && ks_token_is(tokens, span.first, "|NULL|"))
        return true;

    const ks_column *column;
    const char *unused;
    if (!describe_in_place(planner, snippet, span, &column, &unused))
        return false;
    ks_type type = column && column->type ? column->type : ks_evident_type(tokens, span);
    if ((type && type != KS_TEXT) || !ks_chosen_result(tokens, span, 0).first) {
        found->type = ks_common_type(found->type ? found->type : type, type);
        found->are_mixed |= !found->type;
        return true;
    }
    ks_span part;
    for (int i = 0; !found->are_mixed && (part = ks_chosen_result(tokens, span, i)).first; i++)
        if (!add_choices(planner, snippet, part, found))
            return false;
    return true;
}

bool ks_describe_choices(ks_planner *planner, const ks_snippet *snippet, ks_span operand,
                         ks_type *type)
{
    choices found = {0};
    if (ks_chosen_result(snippet->tokens, operand, 0).first &&
        !add_choices(planner, snippet, operand, &found))
        return false;
    bool fits = ks_is_time(found.type) || (ks_is_number(found.type) && !found.has_digits);
    *type = fits && !found.are_mixed ? found.type : KS_NULL;
    return true;
}

bool ks_describe_placeholder(ks_planner *planner, const ks_snippet *snippet, const ks_use *use,
                             ks_type type, const char *wrapper, const ks_column **column)
{
    /* Every other placeholder is NULL, so this one is the statement's only value. */
    g_auto(ks_params) params;
    ks_plan_nulls(planner->plan, &params);
    ks_params_begin(&params, "keysetd_described");
    ks_params_add(&params, &(ks_value){"", 0, type});

    const ks_sql_word *word = ks_token_at(snippet->tokens, use->usage.placeholder);
    g_autoptr(GString) text = g_string_new_len(*snippet->setting, word->start - *snippet->setting);
    ks_placeholder_write(":keysetd_described", wrapper, text);
    g_string_append(text, word->end);
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, planner->plan->dialect);
    ks_sql_expand(&sql, ks_snippet_statement(planner, snippet, text->str), &params);

    g_autoptr(GError) failure = NULL;
    GArray *columns = ks_session_describe_values(planner->session, &sql, &failure);
    if (columns)
        g_ptr_array_add(planner->plan->descriptions, columns);
    *column = columns && columns->len == 1 ? &g_array_index(columns, ks_column, 0) : NULL;
    return ks_planner_check_outage(planner, &failure);
}

bool ks_find_accepted_wrapper(ks_planner *planner, const char *const *wrappers, const char **found)
{
    for (*found = NULL; *wrappers && !*found; wrappers++) {
        g_autoptr(GString) sql = g_string_new(*wrappers);
        g_string_replace(sql, "?", "'1'", 0);
        g_autoptr(GError) failure = NULL;
        if (ks_session_execute(planner->session, g_string_prepend(sql, "SELECT ")->str, &failure))
            *found = *wrappers;
        if (!ks_planner_check_outage(planner, &failure))
            return false;
    }
    return true;
}

bool ks_try_snippet(ks_planner *planner, const ks_snippet *snippet)
{
    const char *sql = ks_snippet_statement(planner, snippet, *snippet->setting);
    g_autoptr(GError) failure = NULL;
    g_autoptr(ks_rows) no_rows = ks_planner_select(planner, sql, &failure);
    return no_rows || (ks_planner_check_outage(planner, &failure) &&
                       ks_config_fail(planner->error, snippet->location, "in \"%s\": %s",
                                      *snippet->setting, failure->message));
}
