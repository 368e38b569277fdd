#include "api/declared/inputs/types.h"

#include "api/declared/inputs/describe.h"
#include "api/declared/plan/parse.h"
#include "api/declared/plan/syntax.h"

/* The later a finding stands here, the more it counts. */
typedef enum {
    ANY_TYPE,          /* Every type would give the right answer. */
    CONVERTED_TO_TEXT, /* The database converts whatever it gets. */
    UNKNOWN,           /* The type matters, and nothing here shows it. */
    UNDESCRIBED,       /* The operand has a type, but the database could not be asked for it. */
    CONVERTED,
    COMPARED, /* The type must be that of the operand. */
} certainty;

typedef struct {
    certainty certainty;
    ks_type type;
    const ks_column *column; /* This may be NULL. */
    const ks_snippet *snippet;
} finding;

static finding converted_to(ks_type type)
{
    return (finding){.certainty = type == KS_TEXT ? CONVERTED_TO_TEXT : CONVERTED, .type = type};
}

static ks_comparison_kind relation_of(const ks_snippet *snippet, const ks_use *use)
{
    return ks_token_at(snippet->tokens, use->usage.comparison)->relation;
}

/* Returns the input that a span consists of, or NULL. */
static ks_input *input_at(ks_planner *planner, const ks_snippet *snippet, ks_span span)
{
    bool is_placeholder = span.first == span.last &&
                          ks_token_at(snippet->tokens, span.first)->shape == KS_PLACEHOLDER;
    return is_placeholder
               ? ks_plan_input(planner->plan, ks_snippet_text(planner, snippet, span) + 1)
               : NULL;
}

static bool reads_json(const ks_tokens *tokens, ks_span span)
{
    ks_span part;
    for (int i = 0; (part = ks_chosen_result(tokens, span, i)).first; i++)
        if (reads_json(tokens, part))
            return true;
    g_autofree char *sql = ks_span_text(tokens, span);
    return ks_matches("^\\W*(JSON_\\w+\\s*\\(|.*->)", sql) && !ks_matches("^CAST\\b", sql);
}

/* A part of a JSON document may be a number, even where the database describes it as text. */
static bool is_open_json(const ks_snippet *snippet, const ks_use *use, const char *sql,
                         ks_type type)
{
    bool is_ordered = relation_of(snippet, use) == KS_ORDERED;
    if (type == KS_JSON)
        return !ks_is_equality(relation_of(snippet, use)) || !ks_is_column(sql);
    return type == KS_TEXT && is_ordered && reads_json(snippet->tokens, use->usage.operand);
}

/* Only a comparison of the value with its operand, side against side, can be rewritten. */
static bool can_be_rewritten(const ks_snippet *snippet, const ks_use *use, ks_type type)
{
    if (!use->usage.comparison || use->usage.operand.first != use->usage.other_side.first)
        return false;
    g_autoptr(GArray) sides = ks_comparison_sides(snippet->tokens, use->usage.comparison);
    return type == KS_NULL || sides->len > 1;
}

/* Whether a dynamically typed database may store one value of the type in several ways. */
static bool has_spellings(ks_type type)
{
    return type == KS_BOOL || ks_is_time(type);
}

static finding judge_operand(ks_planner *planner, const ks_snippet *snippet, const ks_use *use,
                             const ks_column *column)
{
    ks_span operand = use->usage.operand;
    const char *sql = ks_snippet_text(planner, snippet, operand);
    ks_type evident = ks_evident_type(snippet->tokens, operand);
    if (evident && (operand.first == operand.last || (column && !column->type)))
        return converted_to(evident);
    if (!column)
        return (finding){.certainty = UNDESCRIBED};

    /* A cast to BINARY is how people make a comparison of texts heed case. */
    ks_type type = column->type == KS_BYTES && ks_mentions(sql, "BINARY") ? KS_TEXT : column->type;
    /* MySQL describes the result of a comparison as an integer of one digit. */
    if (type == KS_INT && column->max_length == 1 && !ks_is_column(sql))
        type = KS_BOOL;
    bool is_own_cast =
        operand.first < use->usage.placeholder && use->usage.placeholder < operand.last;
    if (is_own_cast)
        return converted_to(type ? type : KS_TEXT);
    if (planner->plan->dialect->is_dynamically_typed
            ? !type && !can_be_rewritten(snippet, use, type)
            : is_open_json(snippet, use, sql, type))
        return (finding){.certainty = UNKNOWN};
    return (finding){.certainty = type ? COMPARED : ANY_TYPE, .type = type, .column = column};
}

static bool find_by_operand(ks_planner *planner, const ks_snippet *snippet, ks_use *use,
                            finding *found)
{
    const ks_usage *usage = &use->usage;
    if (usage->comparison && !input_at(planner, snippet, usage->other_side) &&
        !ks_describe_operand(planner, snippet, usage->other_side, &use->compared, &use->selectable))
        return false;
    if (!usage->operand.first || input_at(planner, snippet, usage->operand)) {
        *found = usage->wanted ? converted_to(usage->wanted)
                               : (finding){.certainty = usage->takes_any_type ? ANY_TYPE : UNKNOWN};
        /* Two texts are equal if they are the same number, so equality needs no other type. */
        if (usage->operand.first && ks_is_equality(relation_of(snippet, use)))
            *found = converted_to(KS_TEXT);
        return true;
    }
    const ks_column *column = use->compared;
    if (usage->operand.first != usage->other_side.first &&
        !ks_describe_operand(planner, snippet, usage->operand, &column, &use->selectable))
        return false;
    ks_type chosen = KS_NULL;
    if (column && (!column->type || column->type == KS_TEXT) &&
        !ks_describe_choices(planner, snippet, usage->operand, &chosen))
        return false;
    /* Equality can go by each row's type, and a decimal would take the caller "7.0" for "7". */
    if (ks_is_number(chosen) && !column->type)
        chosen = relation_of(snippet, use) == KS_ORDERED ? MAX(chosen, KS_DECIMAL) : KS_NULL;
    *found = chosen ? (finding){.certainty = COMPARED, .type = chosen}
                    : judge_operand(planner, snippet, use, column);
    return true;
}

static bool find_type(ks_planner *planner, const ks_snippet *snippet, ks_use *use, finding *found)
{
    if (!planner->plan->dialect->describes_values)
        return find_by_operand(planner, snippet, use, found);
    if (!ks_describe_placeholder(planner, snippet, use, KS_TEXT, "?", &use->compared))
        return false;
    const ks_usage *usage = &use->usage;
    if (!use->compared)
        *found = usage->wanted ? converted_to(usage->wanted)
                               : (finding){.certainty = usage->takes_any_type ? ANY_TYPE : UNKNOWN};
    else if (input_at(planner, snippet, usage->operand))
        /* The database calls two values of no type texts, which is right only for equality. */
        *found = ks_is_equality(relation_of(snippet, use)) ? converted_to(KS_TEXT)
                                                           : (finding){.certainty = UNKNOWN};
    else
        *found = (finding){COMPARED, use->compared->type, use->compared, NULL};
    return true;
}

/*
 * In `allowed: SELECT :sub`, the value is compared with the list's column. As a text, the caller
 * `007` would equal 7, and on MySQL `ann` would equal 0.
 */
static bool find_by_result(ks_planner *planner, const ks_snippet *snippet, const ks_use *use,
                           finding *found)
{
    enum { OUTER_BRACKET = 1 };
    const ks_usage *usage = &use->usage;
    if (!snippet->compared_with || usage->operand.first)
        return true;
    /* VALUES looks like a call, but it converts nothing. */
    int bracket = ks_token_at(snippet->tokens, usage->placeholder)->parent;
    if (usage->wanted &&
        !(bracket > 0 && ks_token_is(snippet->tokens, bracket - 1, "|VALUES|ROW|")))
        return true;
    /* From a CTE, a derived table or a call, it may go on to be compared with anything. */
    if (!ks_token_is(snippet->tokens, usage->placeholder - 1, "|SELECT|DISTINCT|") ||
        bracket != OUTER_BRACKET) {
        found->certainty = MAX(found->certainty, UNDESCRIBED);
        return true;
    }
    const ks_column *column;
    if (!ks_planner_try_describe(planner, snippet->compared_with, planner->config->from[0]->text,
                                 &column))
        return false;
    if (column && column->type)
        *found = (finding){.certainty = COMPARED, .type = column->type, .column = column};
    return true;
}

static bool merge(ks_planner *planner, const ks_input *input, finding *best, finding found)
{
    if (found.certainty > best->certainty)
        *best = found;
    if (found.certainty < COMPARED || input->has_given_type)
        return true;
    ks_type common = ks_common_type(best->type, found.type);
    if (!common)
        return ks_config_fail(planner->error, found.snippet->location,
                              ":%s is compared with both %s and %s; say which it is, as in "
                              "`types: {%s: text}`",
                              input->name, ks_type_name(best->type), ks_type_name(found.type),
                              input->name);
    /* If only one of two operands is an enum, other texts must be allowed too. */
    if (common != best->type || (found.column && !found.column->labels))
        best->column = found.column;
    best->type = common;
    return true;
}

static bool give_type(ks_planner *planner, ks_input *input, const finding *found)
{
    if (input->has_given_type || !input->appears_in_sql)
        return true;
    if (found->certainty == UNDESCRIBED ||
        (found->certainty == UNKNOWN && input->origin != KS_FROM_CLAIM))
        return ks_try_snippet(planner, found->snippet) &&
               ks_config_fail(planner->error, found->snippet->location,
                              "the SQL does not show which type :%s has; say so, as in "
                              "`types: {%s: integer}`. The types are " KS_TYPE_NAMES,
                              input->name, input->name);
    if (input->origin == KS_FROM_CLAIM && found->type == KS_BYTES)
        return ks_config_fail(planner->error, found->snippet->location,
                              ":%s is compared with bytes; convert its text to bytes in the SQL, "
                              "or write `types: {%s: bytes}` if it is base64",
                              input->name, input->name);
    input->type = found->type;
    if (found->column) {
        input->labels = (const char *const *)found->column->labels;
        input->array = found->column->array;
        /* MariaDB describes a BOOLEAN that has been through a UNION as TINYINT(4). */
        input->may_be_boolean = planner->plan->dialect->booleans_are_integers &&
                                found->column->max_length == 4 && !found->column->is_year;
    }
    return true;
}

/* A value that is compared with another value has that one's type, unless it has its own. */
static void share_types(ks_planner *planner, const ks_snippet *snippet, finding *findings)
{
    const ks_input *first = (const ks_input *)planner->plan->inputs->data;
    for (guint i = 0; i < snippet->uses->len; i++) {
        const ks_use *use = ks_snippet_use(snippet, i);
        const ks_input *other = input_at(planner, snippet, use->usage.operand);
        finding *own = &findings[ks_plan_input(planner->plan, use->name) - first];
        if (other && own->certainty < CONVERTED && findings[other - first].certainty >= CONVERTED)
            *own = (finding){CONVERTED, findings[other - first].type, NULL, snippet};
    }
}

/* Whether the database reads the input's text as the described type without loss. */
static bool needs_no_cast(ks_type described, ks_type type)
{
    bool would_narrow = described != type && (described == KS_INT || described == KS_DATE);
    return type == KS_TEXT || (ks_common_type(described, type) && !would_narrow);
}

/*
 * Given the choice, as in ABS(:least), the database takes a value for a float. It would then round
 * an exact number to compare it with the result.
 */
static bool is_float_by_default(const ks_use *use, const ks_input *input)
{
    return use->usage.wanted && use->compared && use->compared->type == KS_DOUBLE &&
           (input->type == KS_DECIMAL || (input->type == KS_DOUBLE && !input->has_given_type));
}

/* Tries the value as it is and in each of the dialect's casts, and keeps the first that fits. */
static bool choose_cast(ks_planner *planner, const ks_snippet *snippet, ks_use *use)
{
    const ks_dialect *dialect = planner->plan->dialect;
    ks_input *input = ks_plan_input(planner->plan, use->name);
    if (!dialect->describes_values)
        return input->type != KS_JSON || !use->compared || use->compared->type != KS_JSON ||
               ks_find_accepted_wrapper(planner, dialect->casts[KS_JSON], &use->wrapper);

    input->type = input->type ? input->type : KS_TEXT;
    /* A wrapper keeps a list from being bound as one array, whose items cannot be arrays. */
    use->wrapper = input->array.dimensions ? "(?)" : NULL;
    const ks_column *accepted = NULL;
    ks_type cast_to = is_float_by_default(use, input) ? KS_DECIMAL : input->type;
    if (use->compared && !is_float_by_default(use, input) &&
        needs_no_cast(use->compared->type, input->type) &&
        !ks_describe_placeholder(planner, snippet, use, input->type, "?", &accepted))
        return false;
    for (const char *const *cast = dialect->casts[cast_to]; *cast && !accepted; cast++) {
        if (!ks_describe_placeholder(planner, snippet, use, input->type, *cast, &accepted))
            return false;
        use->wrapper = accepted ? *cast : NULL;
    }
    /* Every trial fails if another value needs a cast too. */
    if (!accepted && cast_to == KS_DECIMAL && use->usage.wanted == KS_DECIMAL)
        use->wrapper = dialect->casts[KS_DECIMAL][0];
    return true;
}

static bool read_given_type(ks_planner *planner, const ks_config_text *entry)
{
    ks_input *input = entry->name ? ks_plan_input(planner->plan, entry->name) : NULL;
    if (!input || !ks_type_named(entry->text))
        return ks_config_fail(planner->error, entry->location,
                              "types maps the name of a :placeholder to one of " KS_TYPE_NAMES);
    input->type = ks_type_named(entry->text);
    input->has_given_type = true;
    return true;
}

static bool find_types(ks_planner *planner, const ks_snippet *snippet, finding *findings)
{
    for (guint i = 0; i < snippet->uses->len; i++) {
        ks_use *use = ks_snippet_use(snippet, i);
        ks_input *input = ks_plan_input(planner->plan, use->name);
        input->is_ordered |= relation_of(snippet, use) == KS_ORDERED;
        finding found;
        if (!find_type(planner, snippet, use, &found) ||
            !find_by_result(planner, snippet, use, &found))
            return false;
        ks_type type = input->has_given_type ? input->type : found.type;
        if (planner->plan->dialect->is_dynamically_typed && found.column &&
            has_spellings(found.type) && has_spellings(type) &&
            !can_be_rewritten(snippet, use, type))
            return ks_config_fail(
                planner->error, snippet->location,
                "here :%s would match only one of the ways to store a %s; compare the "
                "column with it directly, or ask for that with `types: {%s: text}`",
                use->name, ks_type_name(type), use->name);
        if (input->has_given_type)
            found = (finding){.certainty = COMPARED, .type = input->type};
        found.snippet = snippet;
        if (!merge(planner, input, &findings[input - (ks_input *)planner->plan->inputs->data],
                   found))
            return false;
    }
    return true;
}

bool ks_planner_type_inputs(ks_planner *planner, GArray *snippets)
{
    for (size_t i = 0; i < ks_array_length(planner->config->types); i++)
        if (!read_given_type(planner, planner->config->types[i]))
            return false;

    GArray *inputs = planner->plan->inputs;
    const ks_snippet *all = (const ks_snippet *)snippets->data;
    g_autofree finding *findings = g_new0(finding, inputs->len);
    for (guint i = 0; i < snippets->len; i++)
        if (!find_types(planner, &all[i], findings))
            return false;
    for (guint i = 0; i < snippets->len; i++)
        share_types(planner, &all[i], findings);
    for (guint i = 0; i < inputs->len; i++)
        if (!give_type(planner, &g_array_index(inputs, ks_input, i), &findings[i]))
            return false;

    for (guint i = 0; i < snippets->len; i++)
        for (guint k = 0; k < all[i].uses->len; k++)
            if (!choose_cast(planner, &all[i], ks_snippet_use(&all[i], k)))
                return false;
    return true;
}
