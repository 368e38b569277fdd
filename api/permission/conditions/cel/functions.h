/*
 * The operators and functions of CEL that keysetd evaluates. Each has one or more overloads, which
 * the compiler uses to check types and the interpreter to choose the code. The tables are constant.
 */
#pragma once

#include "api/permission/conditions/cel/value.h"

/* This is what the steps of one evaluation share. */
typedef struct {
    ks_cel_arena arena;
    /*
     * OpenFGA fails an evaluation that passes its limit of cost. This is never less than the cost
     * that OpenFGA counts, so an evaluation that is within the limit here is within it there.
     */
    uint64_t cost;
    int64_t comparison_budget; /* ks_cel_equal() uses this up. */
} ks_cel_run;

typedef struct {
    ks_cel_value a, b; /* The receiver of a method is `a`. An absent argument is KS_CEL_NONE. */
    int variant;       /* This is the overload's. */
    void *prepared;    /* This is what the overload's `prepare` made of `b`. */
    ks_cel_run *run;
} ks_cel_call;

typedef enum { KS_CEL_OPERATOR, KS_CEL_FUNCTION, KS_CEL_METHOD } ks_cel_style;

/* Some arguments must be literals, because they are too slow to read in each evaluation. */
typedef struct {
    void *(*prepare)(const char *literal); /* This returns NULL if the literal is not covered. */
    GDestroyNotify release;
    const char *noun;
} ks_cel_preparer;

typedef struct {
    const char *name;
    ks_cel_kind a, b, result;
    ks_cel_value (*call)(const ks_cel_call *call);
    int variant; /* This tells apart the overloads that share a function. */
    const ks_cel_preparer *preparer;
} ks_cel_overload;

/*
 * Returns the next overload that takes such arguments, or NULL. `previous` is NULL at first.
 * KS_CEL_ANY fits every argument.
 */
const ks_cel_overload *ks_cel_find_overload(ks_cel_style style, const char *name, ks_cel_kind a,
                                            ks_cel_kind b, const ks_cel_overload *previous);

static inline bool ks_cel_kinds_fit(ks_cel_kind x, ks_cel_kind y)
{
    return x == y || (x && y && (x == KS_CEL_ANY || y == KS_CEL_ANY));
}
