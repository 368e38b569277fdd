#include "api/declared/plan/ordering.h"

static bool has_one_spelling(const ks_dialect *dialect, const ks_column *column)
{
    /* Where a column may hold any type, only an integer column converts 1.0 and '1' to 1. */
    return dialect->is_dynamically_typed ? column->type == KS_INT
                                         : ks_type_has_one_spelling(column->type);
}

static bool read_collation(ks_planner *planner, const char *expression, const char *from,
                           const char *location, ks_comparing *comparing)
{
    const ks_dialect *dialect = planner->plan->dialect;
    const ks_column *column = comparing->column;
    comparing->collation = "";
    comparing->charset = NULL;
    comparing->collates_by_bytes = true;
    comparing->equals_by_bytes = has_one_spelling(dialect, column);
    if (!dialect->catalog.collation || (column->type != KS_TEXT && !dialect->is_dynamically_typed))
        return true;

    g_autofree char *select =
        g_strdup_printf("SELECT %s\n FROM %s\n WHERE 1 = 0", expression, from);
    g_autoptr(GString) query = g_string_new(dialect->catalog.collation);
    g_string_replace(query, "?", select, 0);
    g_autoptr(GError) failure = NULL;
    g_autoptr(ks_rows) rows = ks_planner_select(planner, query->str, &failure);
    if (!rows)
        return ks_planner_check_outage(planner, &failure) &&
               ks_config_fail(planner->error, location, "in \"%s\": %s", expression,
                              failure->message);
    ks_row row = ks_rows_at(rows, 0);
    comparing->collation =
        ks_value_is_null(&row[0]) ? NULL : ks_planner_printf(planner, "%s", row[0].text);
    if (!ks_value_is_null(&row[2]))
        comparing->charset = ks_planner_printf(planner, "%s", row[2].text);
    comparing->equals_by_bytes |= column->type == KS_TEXT && !column->own_order;
    comparing->collates_by_bytes = ks_value_int(&row[1]) != 0;
    comparing->equals_by_bytes &= comparing->collates_by_bytes;
    return true;
}

static bool has_same_labels(const ks_column *a, const ks_column *b)
{
    return a->labels && b->labels
               ? g_strv_equal((const char *const *)a->labels, (const char *const *)b->labels)
               : a->labels == b->labels;
}

/* Returns what makes the two compare differently, or NULL. */
static const char *find_difference(const ks_comparing *first, const ks_comparing *second)
{
    const ks_column *a = first->column, *b = second->column;
    /* An enum whose labels are unknown in one table is sorted by its number in all. */
    bool are_numbered = (a->is_set && (b->is_set || b->labels)) || (b->is_set && a->labels);
    if (!are_numbered && (a->is_set != b->is_set || !has_same_labels(a, b)))
        return "other labels";
    /* A column that may hold any type still converts what it is compared with to its own. */
    if (g_strcmp0(a->own_order, b->own_order) != 0 ||
        (a->type == KS_TEXT && ks_is_number(b->type)) ||
        (b->type == KS_TEXT && ks_is_number(a->type)))
        return "another type";
    return g_strcmp0(first->collation, second->collation) != 0 ? "another collation" : NULL;
}

bool ks_planner_describe_comparing(ks_planner *planner, const char *expression, const char *from,
                                   const char *location, ks_comparing *comparing)
{
    comparing->column = ks_planner_describe(planner, expression, from, location);
    ks_config_text *const *tables = planner->config->from;
    if (!comparing->column ||
        !read_collation(planner, expression, from ? from : tables[0]->text, location, comparing))
        return false;
    comparing->is_set = comparing->column->is_set;
    comparing->assumes_not_null = comparing->column->assumes_not_null;

    for (size_t i = 1; !from && tables[i]; i++) {
        ks_comparing other;
        if (!ks_planner_describe_comparing(planner, expression, tables[i]->text, location, &other))
            return false;
        const char *difference = find_difference(comparing, &other);
        if (difference)
            return ks_config_fail(
                planner->error, location,
                "%s has %s in %s than in %s; make them alike with CAST or COLLATE", expression,
                difference, tables[i]->text, tables[0]->text);
        comparing->equals_by_bytes &= other.equals_by_bytes;
        comparing->is_set |= other.is_set;
        comparing->assumes_not_null |= other.assumes_not_null;
    }
    return true;
}

bool ks_planner_try_describe_comparing(ks_planner *planner, const char *expression,
                                       const char *from, ks_comparing *comparing)
{
    g_autoptr(GError) failure = NULL;
    ks_planner trial = *planner;
    trial.error = &failure;
    if (!ks_planner_describe_comparing(&trial, expression, from, "", comparing))
        *comparing = (ks_comparing){0};
    return ks_planner_check_outage(planner, &failure);
}

void ks_planner_probe_collation(ks_planner *planner, const char *expression,
                                const ks_filter_config *filter)
{
    const char *function = planner->plan->dialect->collation_probe;
    if (function)
        ks_plan_add_probe(
            planner->plan,
            (ks_probe){ks_planner_printf(planner, "%s(%s)", function, expression), filter, true});
}

/* Cursors store the kind and the precision, so the way that they are computed must not change. */
ks_ordering ks_ordering_of(const ks_dialect *dialect, const ks_comparing *comparing)
{
    const ks_column *column = comparing->column;
    ks_type type =
        column->type == KS_BOOL && dialect->booleans_are_integers ? KS_INT : column->type;
    if (type == KS_DOUBLE && dialect->is_dynamically_typed)
        type = KS_DECIMAL;

    /* Each of these types holds all the values of those before it, in the same order. */
    ks_type widest = type;
    unsigned precision = 0;
    if (type == KS_BOOL || type == KS_INT || type == KS_DECIMAL) {
        widest = KS_DECIMAL;
        precision = type == KS_DECIMAL ? 2 + column->scale : type == KS_INT;
    } else if (type == KS_DATE) {
        widest = KS_TIMESTAMP;
    } else if (type == KS_TIMESTAMP || type == KS_TIMESTAMPTZ || type == KS_TIME) {
        precision = 1 + column->scale;
    }

    g_autofree char *kind =
        column->labels
            ? g_strdup("enum")
            : g_strdup_printf("%d %s %s", widest, column->own_order ? column->own_order : "",
                              comparing->collation);
    return (ks_ordering){
        .kind = g_str_hash(kind) | 1U << 31,
        .precision = MIN(precision, UINT8_MAX),
        .type = dialect->is_dynamically_typed ? KS_NULL : type,
        .labels = (const char *const *)column->labels,
    };
}
