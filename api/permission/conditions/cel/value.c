#include "api/permission/conditions/cel/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ORDER(a, b) ks_cel_int(((a) > (b)) - ((a) < (b)))

void *ks_cel_arena_keep(ks_cel_arena *arena, void *block)
{
    if (!arena->blocks)
        arena->blocks = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(arena->blocks, block);
    return block;
}

void ks_cel_arena_clear(ks_cel_arena *arena)
{
    g_clear_pointer(&arena->blocks, g_ptr_array_unref);
}

ks_cel_value ks_cel_string(const char *text)
{
    return (ks_cel_value){KS_CEL_STRING, .length = strlen(text), .text = text};
}

const char *ks_cel_kind_name(ks_cel_kind kind)
{
    static const char *const names[] = {
        [KS_CEL_ANY] = "any",           [KS_CEL_NULL] = "null",
        [KS_CEL_BOOL] = "bool",         [KS_CEL_INT] = "int",
        [KS_CEL_UINT] = "uint",         [KS_CEL_DOUBLE] = "double",
        [KS_CEL_STRING] = "string",     [KS_CEL_TIMESTAMP] = "timestamp",
        [KS_CEL_DURATION] = "duration", [KS_CEL_IPADDRESS] = "ipaddress",
        [KS_CEL_LIST] = "list",         [KS_CEL_MAP] = "map",
    };
    g_assert(names[kind]);
    return names[kind];
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const ks_cel_value *)a)->text, ((const ks_cel_value *)b)->text);
}

void ks_cel_sort_entries(ks_cel_value *items, size_t entry_count)
{
    if (entry_count)
        qsort(items, entry_count, 2 * sizeof *items, compare_keys);
}

const ks_cel_value *ks_cel_lookup(ks_cel_value map, const char *key)
{
    g_assert(map.kind == KS_CEL_MAP);
    if (map.length == 0)
        return NULL;
    const ks_cel_value *entry = bsearch(&(ks_cel_value){.text = key}, map.items, map.length,
                                        2 * sizeof *entry, compare_keys);
    return entry ? entry + 1 : NULL;
}

static bool is_number(ks_cel_value value)
{
    return value.kind == KS_CEL_INT || value.kind == KS_CEL_UINT || value.kind == KS_CEL_DOUBLE;
}

static bool to_exact_double(ks_cel_value number, double *real)
{
    *real = number.kind == KS_CEL_INT    ? (double)number.integer
            : number.kind == KS_CEL_UINT ? (double)number.natural
                                         : number.real;
    return number.kind == KS_CEL_DOUBLE || fabs(*real) < 0x1p53;
}

static ks_cel_value compare_as_doubles(ks_cel_value a, ks_cel_value b)
{
    double x, y;
    if (!to_exact_double(a, &x) || !to_exact_double(b, &y))
        return ks_cel_unknown("a very large integer is compared with a number of another type");
    return isnan(x) || isnan(y) ? ks_cel_error("NaN has no order") : ORDER(x, y);
}

ks_cel_value ks_cel_compare(ks_cel_value a, ks_cel_value b)
{
    if (a.kind != b.kind || a.kind == KS_CEL_DOUBLE)
        return is_number(a) && is_number(b) ? compare_as_doubles(a, b)
                                            : ks_cel_error("values of two types have no order");
    switch (a.kind) {
    case KS_CEL_BOOL:
        return ORDER(a.boolean, b.boolean);
    case KS_CEL_INT:
    case KS_CEL_DURATION:
        return ORDER(a.integer, b.integer);
    case KS_CEL_UINT:
        return ORDER(a.natural, b.natural);
    case KS_CEL_STRING:
        return ks_cel_int(strcmp(a.text, b.text));
    case KS_CEL_TIMESTAMP:
        return a.integer == b.integer ? ORDER(a.nanoseconds, b.nanoseconds)
                                      : ORDER(a.integer, b.integer);
    default:
        return ks_cel_error("values of this type have no order");
    }
}

static ks_cel_value equal_items(ks_cel_value a, ks_cel_value b, int64_t *budget)
{
    size_t count = a.kind == KS_CEL_MAP ? 2 * (size_t)a.length : a.length;
    ks_cel_value result = ks_cel_bool(a.length == b.length);
    for (size_t i = 0; i < count && result.kind == KS_CEL_BOOL && result.boolean; i++)
        result = ks_cel_equal(a.items[i], b.items[i], budget);
    return result;
}

ks_cel_value ks_cel_equal(ks_cel_value a, ks_cel_value b, int64_t *budget)
{
    *budget -= 1 + (a.kind == KS_CEL_STRING ? a.length / 64 : 0);
    if (*budget < 0)
        return ks_cel_unknown("too many values are compared");
    if (a.kind == KS_CEL_NULL || b.kind == KS_CEL_NULL)
        return ks_cel_bool(a.kind == b.kind);
    if (a.kind == KS_CEL_IPADDRESS || b.kind == KS_CEL_IPADDRESS)
        return a.kind == b.kind
                   ? ks_cel_bool(a.length == b.length && !memcmp(a.address, b.address, a.length))
                   : ks_cel_unknown("an ipaddress is compared with a value of another type");
    if (a.kind == b.kind && (a.kind == KS_CEL_LIST || a.kind == KS_CEL_MAP))
        return equal_items(a, b, budget);
    ks_cel_value order = ks_cel_compare(a, b);
    return order.kind == KS_CEL_UNKNOWN ? order
                                        : ks_cel_bool(order.kind == KS_CEL_INT && !order.integer);
}
