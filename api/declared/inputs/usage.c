#include "api/declared/inputs/usage.h"

/* These functions return one of their arguments, so those have the type of the call. */
static const char CHOOSING[] = "|COALESCE|IFNULL|NVL|NVL2|NULLIF|IF|IIF|GREATEST|LEAST|MIN|MAX|"
                               "ANY_VALUE|LIKELY|UNLIKELY|";
/* These return their text in another form, which is then still worth comparing with care. */
static const char RESHAPING[] = "|CONCAT|CONCAT_WS|LOWER|UPPER|LCASE|UCASE|TRIM|LTRIM|RTRIM|"
                                "REPLACE|DATE|DATETIME|";
/* These return a part of their first argument. */
static const char CUTTING[] = "|SUBSTR|SUBSTRING|SUBSTRING_INDEX|MID|LEFT|RIGHT|";
static const char NUMERIC[] =
    "|ABS|SIGN|ROUND|TRUNCATE|CEIL|CEILING|FLOOR|MOD|POW|POWER|SQRT|EXP|LN|"
    "LOG|LOG10|RADIANS|DEGREES|SIN|COS|POINT|FROM_UNIXTIME|";
/* These treat 5 and '5' differently. Every other function converts an argument as it needs. */
static const char SENSITIVE[] = "|JSON_ARRAY|JSON_OBJECT|JSON_SET|JSON_INSERT|JSON_REPLACE|"
                                "JSON_ARRAY_APPEND|JSON_ARRAY_INSERT|DECODE|TYPEOF|QUOTE|";

#define WITH_CONDITION "|IF|IIF|NVL2|"
#define COMPARING "|NULLIF|GREATEST|LEAST|MIN|MAX|"
#define IN_OPERATORS "|IN|NOT IN|"
#define QUANTIFIERS "|ANY|SOME|ALL|"

typedef struct {
    const ks_tokens *tokens;
    bool is_condition;
    ks_usage usage;
    bool is_changed; /* The span that is being followed is more than the value itself. */
    int row_item;    /* Its position in a row value, as in (a, b) > (:a, :b), or -1. */
} reader;

static const ks_sql_word *word_at(const reader *r, int index)
{
    return ks_token_at(r->tokens, index);
}

static bool is(const reader *r, int index, const char *choices)
{
    return ks_token_is(r->tokens, index, choices);
}

static bool is_settled(const reader *r)
{
    return r->usage.operand.first || r->usage.wanted || r->usage.takes_any_type;
}

/* Whatever is nearest to the placeholder decides, so later findings are ignored. */
static void want(reader *r, ks_type type)
{
    if (!is_settled(r))
        r->usage.wanted = type;
}

static void take_type_of(reader *r, ks_span operand)
{
    if (!is_settled(r))
        r->usage.operand = operand;
}

static bool is_bracketed(const ks_tokens *tokens, ks_span span)
{
    return span.first && ks_token_is(tokens, span.first, "|(|") &&
           ks_token_at(tokens, span.first)->partner == span.last;
}

static bool is_written_list(const ks_tokens *tokens, ks_span span)
{
    return is_bracketed(tokens, span) && !ks_is_subquery(tokens, span.first);
}

ks_span ks_comparison_span(const ks_tokens *tokens, int index)
{
    int last_word = ks_token_at(tokens, index)->partner;
    ks_span left = ks_span_before(tokens, index, KS_LOGICAL);
    ks_span right = ks_span_after(tokens, last_word, KS_COMPARING);
    return (ks_span){left.first ? left.first : index, right.first ? right.last : last_word};
}

GArray *ks_comparison_sides(const ks_tokens *tokens, int index)
{
    GArray *sides = g_array_new(FALSE, FALSE, sizeof(ks_span));
    ks_span left = ks_span_before(tokens, index, KS_LOGICAL);
    ks_span right = ks_span_after(tokens, index, KS_COMPARING);
    g_array_append_val(sides, left);
    if (right.last - right.first > 1 && ks_token_is(tokens, right.last - 1, "|ESCAPE|")) {
        ks_span parts[] = {{right.first, right.last - 2}, {right.last, right.last}};
        g_array_append_vals(sides, parts, G_N_ELEMENTS(parts));
    } else if (!ks_token_is(tokens, index, IN_OPERATORS)) {
        if (!ks_token_is(tokens, right.first, QUANTIFIERS))
            g_array_append_val(sides, right);
    } else if (is_written_list(tokens, right)) {
        ks_span item;
        for (int i = 0; (item = ks_span_item(tokens, right.first, i)).first; i++)
            g_array_append_val(sides, item);
    }
    int second = ks_token_at(tokens, index)->partner;
    if (second != index) {
        ks_span upper = ks_span_after(tokens, second, KS_COMPARING);
        g_array_append_val(sides, upper);
    }
    return sides;
}

/* Whether the span is a literal such as x'61'. */
static bool is_hexadecimal(const ks_tokens *tokens, ks_span span)
{
    const ks_sql_word *first = ks_token_at(tokens, span.first);
    return span.last == span.first + 1 && first[1].shape == KS_STRING &&
           first[1].start == first->start + 1 && g_ascii_toupper(first->start[0]) == 'X';
}

static bool is_literal_or_value(const reader *r, ks_span span)
{
    if (is_hexadecimal(r->tokens, span))
        return true;
    if (is_written_list(r->tokens, span))
        return is_literal_or_value(r, (ks_span){span.first + 1, span.last - 1});
    span.first += span.first < span.last && is(r, span.first, "|-|+|");
    ks_shape shape = word_at(r, span.first)->shape;
    return span.first == span.last &&
           (shape == KS_PLACEHOLDER || ks_evident_type(r->tokens, span) ||
            is(r, span.first, "|NULL|"));
}

/* Of several sides, the first that is not a constant says most about the type. */
static ks_span find_other_side(const reader *r, int comparing, ks_span value)
{
    g_autoptr(GArray) sides = ks_comparison_sides(r->tokens, comparing);
    ks_span other = {0};
    for (guint i = 0; i < sides->len; i++) {
        ks_span side = g_array_index(sides, ks_span, i);
        bool is_own = side.first <= value.first && value.first <= side.last;
        if (!is_own && side.first &&
            (!other.first || (is_literal_or_value(r, other) && !is_literal_or_value(r, side))))
            other = side;
    }
    if (other.first || value.first > comparing)
        return other;
    ks_span subquery = ks_span_after(r->tokens, comparing, KS_COMPARING);
    subquery.first += is(r, subquery.first, QUANTIFIERS) && subquery.first < subquery.last;
    return subquery;
}

static ks_span selected_item(const reader *r, int bracket, int position)
{
    int before = ks_span_item(r->tokens, bracket, position).first - 1;
    if (position == 0)
        before = bracket + 1 + is(r, bracket + 2, "|DISTINCT|");
    return before > 0 ? ks_span_after(r->tokens, before, KS_SEPARATOR) : (ks_span){0};
}

static void note_shorthand(reader *r, int index)
{
    if (!r->usage.shorthand)
        r->usage.shorthand = index;
}

static int count_items(const reader *r, int bracket)
{
    int count = 0;
    while (ks_span_item(r->tokens, bracket, count).first)
        count++;
    return count;
}

static bool compares_written_rows(const reader *r, int comparing)
{
    g_autoptr(GArray) sides = ks_comparison_sides(r->tokens, comparing);
    const ks_span *rows = (const ks_span *)sides->data;
    for (guint i = 0; i < sides->len; i++)
        if (!is_written_list(r->tokens, rows[i]) ||
            count_items(r, rows[i].first) != count_items(r, rows[0].first))
            return false;
    return sides->len > 1 && count_items(r, rows[0].first) > 1 &&
           word_at(r, comparing)->partner == comparing;
}

static void read_comparison(reader *r, int comparing, ks_span value)
{
    comparing = MIN(comparing, word_at(r, comparing)->partner);
    ks_comparison_kind relation = word_at(r, comparing)->relation;
    if (is(r, comparing, "|IS TRUE|IS NOT TRUE|IS FALSE|IS NOT FALSE|"))
        want(r, KS_BOOL);
    if (relation == KS_UNRELATED) {
        r->usage.takes_any_type =
            !is_settled(r) && !r->is_changed && !is(r, comparing, "|MEMBER OF|");
        return;
    }
    if (relation == KS_MATCHES || relation == KS_DOES_NOT_MATCH)
        want(r, KS_TEXT);

    ks_span other = find_other_side(r, comparing, value);
    if (r->row_item < 0) {
        r->usage.comparison = other.first ? comparing : 0;
        r->usage.other_side = other;
        take_type_of(r, other);
    } else if (is_written_list(r->tokens, other)) {
        if (compares_written_rows(r, comparing))
            note_shorthand(r, comparing);
        take_type_of(r, ks_span_item(r->tokens, other.first, r->row_item));
    } else if (is_bracketed(r->tokens, other) && is(r, other.first + 1, "|SELECT|")) {
        take_type_of(r, selected_item(r, other.first, r->row_item));
    }
}

static void follow(reader *r, ks_span value);

static void follow_result(reader *r, ks_span result)
{
    r->is_changed = true;
    follow(r, result);
}

static int position_in(const reader *r, int bracket, ks_span value)
{
    int position = 0;
    for (int i = bracket + 1; i < value.first; i++)
        position += word_at(r, i)->parent == bracket && is(r, i, "|,|");
    return position;
}

static void read_argument(reader *r, int bracket, ks_span value)
{
    int name = bracket - 1, position = position_in(r, bracket, value);
    ks_span call = {name, word_at(r, bracket)->partner};
    bool is_cast = is(r, name, "|CAST|CONVERT|") && position == 0;
    if (is_cast && is(r, value.last + 1, "|AS|,|") &&
        is(r, value.last + 2, "|CHAR|VARCHAR|TEXT|")) {
        want(r, KS_TEXT);
        follow_result(r, call);
    } else if (is_cast) {
        take_type_of(r, call);
    } else if (is(r, name, "|IF|IIF|") && position == 0) {
        want(r, KS_BOOL);
    } else if (is(r, name, CHOOSING)) {
        int first_choice = is(r, name, WITH_CONDITION);
        ks_span sibling =
            ks_span_item(r->tokens, bracket, first_choice + (position == first_choice));
        bool is_compared = is(r, name, COMPARING) && !is_literal_or_value(r, sibling);
        if (is_compared)
            take_type_of(r, sibling);
        if (is_compared && is(r, name, "|NULLIF|") && count_items(r, bracket) == 2)
            note_shorthand(r, name);
        follow_result(r, call);
        take_type_of(r, sibling);
    } else if (is(r, name, "|FIELD|")) {
        take_type_of(r, ks_span_item(r->tokens, bracket, position == 0));
    } else if (is(r, name, NUMERIC)) {
        want(r, KS_DECIMAL);
    } else if (!is(r, name, SENSITIVE)) {
        want(r, KS_TEXT);
        if (is(r, name, RESHAPING) || (is(r, name, CUTTING) && position == 0))
            follow_result(r, call);
    }
}

static void read_in_case(reader *r, int bracket, ks_span value)
{
    ks_span subject = ks_span_after(r->tokens, bracket, KS_SEPARATOR);
    bool is_subject = value.first == bracket + 1;
    if (!is_subject && !is(r, value.first - 1, "|WHEN|")) {
        follow_result(r, (ks_span){bracket, word_at(r, bracket)->partner});
    } else if (subject.first) {
        ks_span other =
            is_subject ? ks_span_after(r->tokens, value.last + 1, KS_SEPARATOR) : subject;
        take_type_of(r, other);
        if (other.first && !is_literal_or_value(r, other))
            note_shorthand(r, bracket);
    } else {
        want(r, KS_BOOL);
    }
}

/* Reads a value that no operator takes, by the clause or the bracket that it stands in. */
static void read_alone(reader *r, ks_span value)
{
    int before = value.first - 1, bracket = word_at(r, value.first)->parent;
    ks_span brackets = {bracket, word_at(r, bracket)->partner};
    if (is(r, before, "|WHERE|ON|HAVING|") || (before == 0 && r->is_condition)) {
        want(r, KS_BOOL);
    } else if (is(r, before, "|LIMIT|OFFSET|")) {
        want(r, KS_INT);
    } else if (bracket == 0) {
        r->usage.takes_any_type = !is_settled(r);
    } else if (is(r, bracket, "|CASE|")) {
        read_in_case(r, bracket, value);
    } else if (ks_is_subquery(r->tokens, bracket)) {
        if (is(r, before, "|SELECT|") && !is(r, value.last + 1, "|,|AS|"))
            follow_result(r, brackets);
    } else if (is(r, bracket - 1, IN_OPERATORS)) {
        read_comparison(r, bracket - 1, value);
    } else if (word_at(r, bracket - 1)->role == KS_OPERAND_PART) {
        read_argument(r, bracket, value);
    } else {
        if (ks_span_item(r->tokens, bracket, 1).first)
            r->row_item = position_in(r, bracket, value);
        follow(r, brackets);
    }
}

static ks_token_role role_beside(const reader *r, int index)
{
    /* An IN without a bracket belongs to a function, as in POSITION(:word IN title). */
    bool is_function_word = is(r, index, "|IN|") && !is(r, index + 1, "|(|");
    ks_token_role role = word_at(r, index)->role;
    return role == KS_OPERAND_PART || is_function_word ? KS_SEPARATOR : role;
}

static void follow(reader *r, ks_span value)
{
    int left = value.first - 1, right = value.last + 1;
    int nearest = role_beside(r, left) >= role_beside(r, right) ? left : right;
    switch (role_beside(r, nearest)) {
    case KS_TEXTUAL: {
        want(r, KS_TEXT);
        ks_span before = ks_span_before(r->tokens, value.first, KS_ARITHMETIC);
        ks_span after = ks_span_after(r->tokens, value.last, KS_ARITHMETIC);
        if (!is(r, nearest, "|->|->>|"))
            follow_result(r, (ks_span){before.first ? before.first : value.first,
                                       after.first ? after.last : value.last});
        break;
    }
    case KS_ARITHMETIC:
        want(r, role_beside(r, right) == KS_ARITHMETIC && is(r, right + 1, "|INTERVAL|")
                    ? KS_TIMESTAMP
                    : KS_DECIMAL);
        break;
    case KS_COMPARING:
        read_comparison(r, nearest, value);
        break;
    case KS_LOGICAL:
        want(r, KS_BOOL);
        break;
    default:
        read_alone(r, value);
    }
}

ks_usage ks_usage_read(const ks_tokens *tokens, int placeholder, bool is_condition)
{
    reader r = {tokens, is_condition, {.placeholder = placeholder}, false, -1};
    r.usage.is_list = is(&r, placeholder - 1, "|(|") && is(&r, placeholder + 1, "|)|") &&
                      is(&r, placeholder - 2, IN_OPERATORS);
    follow(&r, (ks_span){placeholder, placeholder});
    return r.usage;
}

ks_type ks_evident_type(const ks_tokens *tokens, ks_span span)
{
    if (is_written_list(tokens, span))
        return ks_evident_type(tokens, (ks_span){span.first + 1, span.last - 1});
    if (is_hexadecimal(tokens, span))
        return KS_BYTES;
    const ks_sql_word *first = ks_token_at(tokens, span.first);
    if (span.first == span.last)
        return first->shape == KS_NUMBER                         ? KS_DECIMAL
               : first->shape == KS_STRING                       ? KS_TEXT
               : ks_token_is(tokens, span.first, "|TRUE|FALSE|") ? KS_BOOL
                                                                 : KS_NULL;
    ks_token_role loosest = KS_OPERAND_PART;
    for (int i = span.first; i <= span.last; i++) {
        const ks_sql_word *word = ks_token_at(tokens, i);
        if (word->parent == first->parent && word->partner == i)
            loosest = MIN(loosest, word->role);
    }
    return loosest == KS_ARITHMETIC                           ? KS_DECIMAL
           : loosest == KS_LOGICAL || loosest == KS_COMPARING ? KS_BOOL
                                                              : KS_NULL;
}

int ks_bound_direction(const ks_tokens *tokens, const ks_usage *usage)
{
    const ks_sql_word *word = ks_token_at(tokens, usage->comparison);
    bool is_left = usage->placeholder < usage->comparison;
    if (word->relation != KS_ORDERED)
        return 0;
    if (word->partner == usage->comparison)
        return (word->keyword[0] == '>') != is_left ? 1 : -1;
    return is_left ? 0 : usage->placeholder < word->partner ? 1 : -1;
}

ks_span ks_searched_text(const ks_tokens *tokens, int bracket)
{
    if (ks_token_is(tokens, bracket - 1, "|LOCATE|INSTR|FIELD|"))
        return ks_span_item(tokens, bracket, ks_token_is(tokens, bracket - 1, "|LOCATE|"));
    if (!ks_token_is(tokens, bracket - 1, "|POSITION|"))
        return (ks_span){0};
    int in = ks_span_after(tokens, bracket, KS_COMPARING).last + 1;
    return ks_token_is(tokens, in, "|IN|") ? ks_span_after(tokens, in, KS_SEPARATOR) : (ks_span){0};
}

ks_span ks_chosen_result(const ks_tokens *tokens, ks_span span, int position)
{
    if (is_written_list(tokens, span))
        return position == 0 ? (ks_span){span.first + 1, span.last - 1} : (ks_span){0};
    if (is_bracketed(tokens, span))
        return position == 0 ? ks_span_after(tokens, span.first + 1, KS_SEPARATOR) : (ks_span){0};
    if (ks_token_is(tokens, span.first, CHOOSING) &&
        is_bracketed(tokens, (ks_span){span.first + 1, span.last}))
        return ks_span_item(tokens, span.first + 1,
                            position + ks_token_is(tokens, span.first, WITH_CONDITION));

    bool is_case = ks_token_is(tokens, span.first, "|CASE|") &&
                   ks_token_at(tokens, span.first)->partner == span.last;
    for (int i = span.first; is_case && i < span.last; i++)
        if (ks_token_at(tokens, i)->parent == span.first && ks_token_is(tokens, i, "|THEN|ELSE|") &&
            position-- == 0)
            return ks_span_after(tokens, i, KS_SEPARATOR);
    return (ks_span){0};
}

/* Returns the first of `keywords` directly within `bracket` from `index` on, or else its end. */
static int find_clause(const ks_tokens *tokens, int bracket, int index, const char *keywords)
{
    for (; index < ks_token_at(tokens, bracket)->partner; index++) {
        const ks_sql_word *word = ks_token_at(tokens, index);
        if (word->parent == bracket && word->role == KS_SEPARATOR &&
            ks_token_is(tokens, index, keywords))
            break;
    }
    return index;
}

ks_span ks_enclosing_tables(const ks_tokens *tokens, int *index, ks_span *with)
{
    int inner = *index;
    while ((*index = ks_token_at(tokens, *index)->parent)) {
        int bracket = *index;
        if (!ks_is_subquery(tokens, bracket))
            continue;
        int select = find_clause(tokens, bracket, bracket + 1, "|SELECT|");
        *with = select > bracket + 1 ? (ks_span){bracket + 1, select - 1} : (ks_span){0};
        /* In a union, the last SELECT before the token is its own. */
        for (int next; (next = find_clause(tokens, bracket, select + 1, "|SELECT|")) < inner;)
            select = next;
        int from = find_clause(tokens, bracket, select, "|FROM|UNION|EXCEPT|INTERSECT|");
        if (!ks_token_is(tokens, from, "|FROM|"))
            continue;
        int end = find_clause(tokens, bracket, from,
                              "|WHERE|GROUP BY|HAVING|WINDOW|ORDER BY|LIMIT|FETCH|FOR|UNION|EXCEPT|"
                              "INTERSECT|");
        if (end > from + 1)
            return (ks_span){from + 1, end - 1};
    }
    return (ks_span){0};
}
