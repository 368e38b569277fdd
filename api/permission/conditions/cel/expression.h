/*
 * An expression is CEL as a tree. parser.c builds it and checks its types, and interpreter.c
 * evaluates it. It never changes, so any number of threads may evaluate it at once.
 */
#pragma once

#include "api/permission/conditions/cel/functions.h"
#include "api/permission/conditions/cel/parameter.h"

/* The parameters take the first variables, and the macros take the rest. */
enum { KS_CEL_MAX_PARAMETERS = 48, KS_CEL_MAX_VARIABLES = 64 };

typedef enum {
    KS_CEL_NODE_LITERAL,
    KS_CEL_NODE_VARIABLE,
    KS_CEL_NODE_CALL,
    KS_CEL_NODE_LIST,
    KS_CEL_NODE_AND,
    KS_CEL_NODE_OR,
    KS_CEL_NODE_CHOICE, /* This is `a ? b : c`. */
    /* A macro has two children: a list or a map, and a test of each item or key. */
    KS_CEL_NODE_ALL,
    KS_CEL_NODE_EXISTS,
    KS_CEL_NODE_EXISTS_ONE,
} ks_cel_node_kind;

typedef struct ks_cel_node {
    ks_cel_node_kind kind;
    ks_cel_kind type, item_type; /* Either is KS_CEL_ANY if it is not known before evaluation. */
    unsigned height;
    struct ks_cel_node **children;
    size_t child_count;
    ks_cel_value literal;
    size_t variable; /* A variable reads this one, and a macro sets it. */
    ks_cel_style style;
    const ks_cel_overload *overload; /* This is the first that the types of the children allow. */
    void *prepared;
} ks_cel_node;

typedef struct {
    const ks_cel_node *root;
    GPtrArray *nodes;
    ks_cel_arena arena;
} ks_cel_expression;

typedef struct {
    char *reason;        /* This is a phrase for g_free(). */
    const char *mistake; /* This is a place in the text, or NULL if the text may be valid CEL. */
} ks_cel_refusal;

/* Returns NULL, with a refusal, unless `text` is a boolean expression in the covered part. */
ks_cel_expression *ks_cel_parse(const char *text, const ks_cel_parameter *parameters,
                                size_t parameter_count, ks_cel_refusal *refusal);
void ks_cel_expression_free(ks_cel_expression *expression);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_cel_expression, ks_cel_expression_free)

/* Returns a bool or a failure. The result is an unknown if the cost passes `max_cost`. */
ks_cel_value ks_cel_evaluate(const ks_cel_expression *expression,
                             ks_cel_value variables[KS_CEL_MAX_VARIABLES], uint64_t max_cost);
