#include "api/declared/plan/details.h"

#include "api/declared/plan/fields.h"
#include "api/declared/plan/ordering.h"
#include "api/declared/plan/syntax.h"

/* One side of the comparison that gives a detail to a row. */
typedef struct {
    const char *sql;
    ks_comparing comparing;
} operand;

/* Adds the detail's fields, and returns the SQL that selects them after the owner. */
static const char *select_fields(ks_planner *planner, const ks_detail_config *config,
                                 ks_detail *detail)
{
    GArray *fields = g_array_set_size(detail->fields, 1);
    detail->arrays = g_new0(ks_array_type, ks_array_length(config->fields) + 2);
    g_ptr_array_add(planner->plan->blocks, detail->arrays);
    g_autoptr(GString) selected = g_string_new(NULL);
    ks_config_text value = {"value", config->value, config->location};
    for (ks_config_text *const *entry = config->value ? (ks_config_text *[]){&value, NULL}
                                                      : config->fields;
         *entry; entry++) {
        ks_field field;
        const ks_column *column = ks_planner_read_field(planner, *entry, config->from, &field);
        if (!column)
            return NULL;
        detail->arrays[fields->len] = column->array;
        g_string_append_printf(selected, ", %s", field.sql);
        /* A database may name an expression after a column, which `order` would then not mean. */
        if (!ks_is_column(field.sql))
            g_string_append_printf(selected, " AS ks_%u", fields->len);
        g_array_append_val(fields, field);
    }
    return ks_planner_printf(planner, "%s", selected->str);
}

/* Returns what follows the condition on the owner. */
static const char *filter_and_order(ks_planner *planner, const ks_detail_config *config,
                                    const GArray *fields)
{
    /* Without an `order`, details are sorted by their first field so that responses are stable. */
    const char *usual_order = g_array_index(fields, ks_field, 1).type != KS_JSON ? "2" : "1";
    return ks_planner_printf(planner, " AND (%s\n) ORDER BY %s\n LIMIT %d",
                             config->where ? config->where : "1 = 1",
                             config->order ? config->order : usual_order, KS_MAX_DETAILS + 1);
}

static const char *equality(ks_planner *planner, const operand *parent, const operand *match)
{
    const ks_column *parent_column = parent->comparing.column;
    bool has_own_operator =
        parent_column->operators &&
        g_strcmp0(parent_column->own_order, match->comparing.column->own_order) == 0;
    const char *equals = has_own_operator ? parent_column->operators[KS_EQUAL] : " = ";
    /* SQLite takes the collation of the left side, where others take the one that was chosen. */
    const operand *decider = match->comparing.collates_by_bytes ? parent : match;
    const char *left = decider == parent ? "ks_parent" : match->sql;
    const char *right = decider == parent ? match->sql : "ks_parent";
    const char *misjoined = planner->plan->dialect->misjoined_collation;
    return misjoined && g_strcmp0(decider->comparing.collation, misjoined) == 0
               ? ks_planner_printf(planner, "%s BETWEEN %s AND %s", left, right, right)
               : ks_planner_printf(planner, "%s%s%s", left, equals, right);
}

/*
 * The rows of the page are read again by their keys, so that each parent has its own type and
 * collation. Parents that are equal but printed differently must each get the details.
 */
static void join_parents(ks_planner *planner, const ks_detail_config *config, ks_detail *detail,
                         const char *selected, const char *condition)
{
    ks_affixes spelling = planner->plan->dialect->spelling_of;
    detail->sql = ks_planner_printf(planner,
                                    "SELECT ks_parent%s FROM %s\n, (SELECT DISTINCT ks_0 AS "
                                    "ks_parent, %sks_0%s AS ks_spelling FROM (",
                                    selected, config->from, spelling.before, spelling.after);
    detail->after_parents =
        ks_planner_printf(planner, ") ks_page) ks_parents WHERE %s%s", condition,
                          filter_and_order(planner, config, detail->fields));
}

/* Running the statement once, for no row, finds its mistakes at start-up. */
static bool try_statement(ks_planner *planner, const ks_detail_config *config, const char *sql)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(ks_rows) no_rows = ks_planner_select(planner, sql, &failure);
    return no_rows || (ks_planner_check_outage(planner, &failure) &&
                       ks_config_fail(planner->error, config->location, "%s", failure->message));
}

static bool try_join(ks_planner *planner, const ks_detail_config *config, const ks_detail *detail,
                     const operand *parent, const operand *match)
{
    const char *no_parents = ks_planner_printf(planner, "SELECT %s AS ks_0 FROM %s\n WHERE 1 = 0",
                                               parent->sql, planner->config->from[0]->text);
    g_autofree char *sql = g_strconcat(detail->sql, no_parents, detail->after_parents, NULL);
    if (!try_statement(planner, config, sql))
        return false;
    if (parent->comparing.column->type != KS_TEXT || match->comparing.column->type != KS_TEXT ||
        g_strcmp0(parent->comparing.collation, match->comparing.collation) == 0)
        return true;

    /* Postgres notices that two collations conflict only when it compares two values. */
    ks_comparing both;
    g_autofree char *either = g_strdup_printf("COALESCE(ks_0, %s)", match->sql);
    g_autofree char *from = g_strdup_printf("%s\n, (%s) ks_page", config->from, no_parents);
    return ks_planner_describe_comparing(planner, either, from, config->location, &both) &&
           (both.collation ||
            ks_config_fail(planner->error, config->location,
                           "%s and %s have different collations; add COLLATE to match", match->sql,
                           parent->sql));
}

bool ks_planner_add_detail(ks_planner *planner, const ks_detail_config *config)
{
    if (!config->parent && planner->config->key[1])
        return ks_config_fail(planner->error, config->location,
                              "the key has several columns, so say which is the parent");
    operand parent = {.sql = ks_planner_enclose(planner, config->parent
                                                             ? config->parent
                                                             : planner->config->key[0]->text)};
    operand match = {.sql = ks_planner_enclose(planner, config->match)};
    if (!ks_planner_describe_comparing(planner, parent.sql, NULL, config->location,
                                       &parent.comparing) ||
        !ks_planner_describe_comparing(planner, match.sql, config->from, config->location,
                                       &match.comparing))
        return false;

    GArray *details = planner->plan->details;
    g_array_append_vals(details,
                        &(ks_detail){.name = config->name,
                                     .parent = ks_planner_column(planner, parent.sql),
                                     .fields = g_array_new(FALSE, TRUE, sizeof(ks_field)),
                                     .is_plain = config->value != NULL},
                        1);
    ks_detail *detail = &g_array_index(details, ks_detail, details->len - 1);
    const char *selected = select_fields(planner, config, detail);
    if (!selected)
        return false;

    if (!parent.comparing.equals_by_bytes || !match.comparing.equals_by_bytes ||
        parent.comparing.column->type != match.comparing.column->type) {
        join_parents(planner, config, detail, selected, equality(planner, &parent, &match));
        return try_join(planner, config, detail, &parent, &match);
    }
    /* Texts are equal by their bytes only for as long as they keep their collation. */
    if (match.comparing.column->type == KS_TEXT)
        planner->plan->optional_probe = NULL;
    detail->sql = ks_planner_printf(
        planner, "SELECT %s AS ks_0%s FROM %s\n WHERE %s IN (:owners)%s", match.sql, selected,
        config->from, match.sql, filter_and_order(planner, config, detail->fields));
    return try_statement(planner, config, detail->sql);
}
