#include "api/permission/conditions/cel/operators.h"

#include <string.h>

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

static ks_cel_value overflow(void)
{
    return ks_cel_error("a result is out of range");
}

static ks_cel_value calculate_int(const ks_cel_call *call)
{
    int64_t a = call->a.integer, b = call->b.integer;
    ks_cel_value result = {.kind = call->a.kind};
    switch (call->variant) {
    case '+':
        return __builtin_add_overflow(a, b, &result.integer) ? overflow() : result;
    case '-':
        return __builtin_sub_overflow(a, b, &result.integer) ? overflow() : result;
    case '*':
        return __builtin_mul_overflow(a, b, &result.integer) ? overflow() : result;
    default:
        if (b == 0)
            return ks_cel_error("a number is divided by zero");
        if (a == INT64_MIN && b == -1)
            return overflow();
        return ks_cel_int(call->variant == '/' ? a / b : a % b);
    }
}

static ks_cel_value calculate_uint(const ks_cel_call *call)
{
    uint64_t a = call->a.natural, b = call->b.natural, result;
    switch (call->variant) {
    case '+':
        return __builtin_add_overflow(a, b, &result) ? overflow() : ks_cel_uint(result);
    case '-':
        return __builtin_sub_overflow(a, b, &result) ? overflow() : ks_cel_uint(result);
    case '*':
        return __builtin_mul_overflow(a, b, &result) ? overflow() : ks_cel_uint(result);
    default:
        if (b == 0)
            return ks_cel_error("a number is divided by zero");
        return ks_cel_uint(call->variant == '/' ? a / b : a % b);
    }
}

static ks_cel_value calculate_double(const ks_cel_call *call)
{
    double a = call->a.real, b = call->b.real;
    switch (call->variant) {
    case '+':
        return ks_cel_double(a + b);
    case '-':
        return ks_cel_double(a - b);
    case '*':
        return ks_cel_double(a * b);
    default:
        return ks_cel_double(a / b);
    }
}

static ks_cel_value negate(const ks_cel_call *call)
{
    if (call->a.kind == KS_CEL_BOOL)
        return ks_cel_bool(!call->a.boolean);
    if (call->a.kind == KS_CEL_DOUBLE)
        return ks_cel_double(-call->a.real);
    return call->a.integer == INT64_MIN ? overflow() : ks_cel_int(-call->a.integer);
}

ks_cel_value ks_cel_checked_timestamp(int64_t seconds, uint32_t nanoseconds)
{
    const int64_t first = -62135596800, last = 253402300799;
    if (seconds < first || seconds > last)
        return overflow();
    return (ks_cel_value){KS_CEL_TIMESTAMP, .nanoseconds = nanoseconds, .integer = seconds};
}

static ks_cel_value move_timestamp(const ks_cel_call *call)
{
    bool is_first = call->a.kind == KS_CEL_TIMESTAMP;
    ks_cel_value time = is_first ? call->a : call->b;
    int64_t shift = (is_first ? call->b : call->a).integer;
    if (call->variant == '-' && __builtin_sub_overflow(0, shift, &shift))
        return overflow();
    /* A second is borrowed, so that the nanoseconds are never negative. */
    const int64_t second = KS_NANOSECONDS_PER_SECOND;
    int64_t nanoseconds = time.nanoseconds + shift % second + second;
    return ks_cel_checked_timestamp(time.integer + shift / second - 1 + nanoseconds / second,
                                    nanoseconds % second);
}

static ks_cel_value subtract_timestamps(const ks_cel_call *call)
{
    int64_t total, rest = (int64_t)call->a.nanoseconds - call->b.nanoseconds;
    if (__builtin_mul_overflow(call->a.integer - call->b.integer, KS_NANOSECONDS_PER_SECOND,
                               &total) ||
        __builtin_add_overflow(total, rest, &total))
        return overflow();
    return ks_cel_duration(total);
}

static ks_cel_value join_strings(const ks_cel_call *call)
{
    call->run->cost += ks_cel_reading_cost((uint64_t)call->a.length + call->b.length);
    return ks_cel_string(
        ks_cel_arena_keep(&call->run->arena, g_strconcat(call->a.text, call->b.text, NULL)));
}

static ks_cel_value join_lists(const ks_cel_call *call)
{
    size_t first = call->a.length, count = first + call->b.length;
    call->run->cost += ks_cel_reading_cost(count);
    ks_cel_value *items = ks_cel_arena_keep(&call->run->arena, g_new(ks_cel_value, count));
    for (size_t i = 0; i < count; i++)
        items[i] = i < first ? call->a.items[i] : call->b.items[i - first];
    return (ks_cel_value){KS_CEL_LIST, .length = count, .items = items};
}

static void count_comparison(const ks_cel_call *call)
{
    ks_cel_kind kind = call->a.kind;
    if (kind == KS_CEL_STRING || kind == KS_CEL_LIST || kind == KS_CEL_MAP)
        call->run->cost += MIN(call->a.length, call->b.length) / 10;
}

static ks_cel_value test_order(const ks_cel_call *call)
{
    count_comparison(call);
    ks_cel_value order = ks_cel_compare(call->a, call->b);
    if (ks_cel_failed(order))
        return order;
    return ks_cel_bool(call->variant & (order.integer < 0 ? LESS
                                        : order.integer   ? GREATER
                                                          : EQUAL));
}

static ks_cel_value test_equality(const ks_cel_call *call)
{
    count_comparison(call);
    ks_cel_value equal = ks_cel_equal(call->a, call->b, &call->run->comparison_budget);
    return ks_cel_failed(equal) ? equal : ks_cel_bool(equal.boolean == (call->variant == EQUAL));
}

static ks_cel_value is_in_list(const ks_cel_call *call)
{
    bool is_literal_set = call->variant;
    call->run->cost += is_literal_set ? 0 : call->b.length;
    ks_cel_value found = ks_cel_bool(false);
    for (size_t i = 0; i < call->b.length && found.kind == KS_CEL_BOOL && !found.boolean; i++)
        found = ks_cel_equal(call->a, call->b.items[i], &call->run->comparison_budget);
    return found;
}

static ks_cel_value is_in_map(const ks_cel_call *call)
{
    return ks_cel_bool(ks_cel_lookup(call->b, call->a.text));
}

static ks_cel_value has_field(const ks_cel_call *call)
{
    call->run->cost += 2;
    return ks_cel_bool(ks_cel_lookup(call->a, call->b.text));
}

static ks_cel_value get_entry(const ks_cel_call *call)
{
    call->run->cost++;
    const ks_cel_value *value = ks_cel_lookup(call->a, call->b.text);
    return value ? *value : ks_cel_error("a map lacks a key");
}

static ks_cel_value get_item(const ks_cel_call *call)
{
    call->run->cost++;
    return call->b.integer >= 0 && call->b.integer < call->a.length
               ? call->a.items[call->b.integer]
               : ks_cel_error("an index is outside its list");
}

#define OPERATOR(name, a, b, result, function, variant)                                            \
    {                                                                                              \
        name, KS_CEL_##a, KS_CEL_##b, KS_CEL_##result, function, variant, NULL                     \
    }

const ks_cel_overload ks_cel_operators[] = {
    OPERATOR("+", INT, INT, INT, calculate_int, '+'),
    OPERATOR("-", INT, INT, INT, calculate_int, '-'),
    OPERATOR("*", INT, INT, INT, calculate_int, '*'),
    OPERATOR("/", INT, INT, INT, calculate_int, '/'),
    OPERATOR("%", INT, INT, INT, calculate_int, '%'),
    OPERATOR("+", UINT, UINT, UINT, calculate_uint, '+'),
    OPERATOR("-", UINT, UINT, UINT, calculate_uint, '-'),
    OPERATOR("*", UINT, UINT, UINT, calculate_uint, '*'),
    OPERATOR("/", UINT, UINT, UINT, calculate_uint, '/'),
    OPERATOR("%", UINT, UINT, UINT, calculate_uint, '%'),
    OPERATOR("+", DOUBLE, DOUBLE, DOUBLE, calculate_double, '+'),
    OPERATOR("-", DOUBLE, DOUBLE, DOUBLE, calculate_double, '-'),
    OPERATOR("*", DOUBLE, DOUBLE, DOUBLE, calculate_double, '*'),
    OPERATOR("/", DOUBLE, DOUBLE, DOUBLE, calculate_double, '/'),
    OPERATOR("+", DURATION, DURATION, DURATION, calculate_int, '+'),
    OPERATOR("-", DURATION, DURATION, DURATION, calculate_int, '-'),
    OPERATOR("+", TIMESTAMP, DURATION, TIMESTAMP, move_timestamp, '+'),
    OPERATOR("+", DURATION, TIMESTAMP, TIMESTAMP, move_timestamp, '+'),
    OPERATOR("-", TIMESTAMP, DURATION, TIMESTAMP, move_timestamp, '-'),
    OPERATOR("-", TIMESTAMP, TIMESTAMP, DURATION, subtract_timestamps, 0),
    OPERATOR("+", STRING, STRING, STRING, join_strings, 0),
    OPERATOR("+", LIST, LIST, LIST, join_lists, 0),
    OPERATOR("-", INT, NONE, INT, negate, 0),
    OPERATOR("-", DOUBLE, NONE, DOUBLE, negate, 0),
    OPERATOR("!", BOOL, NONE, BOOL, negate, 0),
    OPERATOR("==", ANY, ANY, BOOL, test_equality, EQUAL),
    OPERATOR("!=", ANY, ANY, BOOL, test_equality, LESS | GREATER),
    OPERATOR("<", ANY, ANY, BOOL, test_order, LESS),
    OPERATOR("<=", ANY, ANY, BOOL, test_order, LESS | EQUAL),
    OPERATOR(">", ANY, ANY, BOOL, test_order, GREATER),
    OPERATOR(">=", ANY, ANY, BOOL, test_order, GREATER | EQUAL),
    OPERATOR("in", ANY, LIST, BOOL, is_in_list, false),
    OPERATOR("in", STRING, MAP, BOOL, is_in_map, 0),
    OPERATOR("in set", ANY, LIST, BOOL, is_in_list, true),
    OPERATOR("[]", LIST, INT, ANY, get_item, 0),
    OPERATOR("[]", MAP, STRING, ANY, get_entry, 0),
    OPERATOR(".", MAP, STRING, ANY, get_entry, 0),
    OPERATOR("has", MAP, STRING, BOOL, has_field, 0),
    {0},
};
