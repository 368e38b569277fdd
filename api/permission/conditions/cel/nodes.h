/*
 * Makes the nodes of an expression for the parser, and checks their types. A function that fails
 * records the first reason and returns NULL. Each also returns NULL if it is given a NULL child.
 */
#pragma once

#include "api/permission/conditions/cel/expression.h"

typedef struct {
    ks_cel_expression *expression; /* This owns the nodes. */
    char *reason;
    const char *mistake; /* See ks_cel_refusal. */
    const char *place;   /* A node whose types are wrong is a mistake here. */
} ks_cel_tree;

/* Call this just before a refusal of something that no version of CEL allows. */
void ks_cel_mark_mistake(ks_cel_tree *tree, const char *place);

ks_cel_node *ks_cel_refuse(ks_cel_tree *tree, const char *format, ...) G_GNUC_PRINTF(2, 3);

ks_cel_node *ks_cel_literal_node(ks_cel_tree *tree, ks_cel_value value);
ks_cel_node *ks_cel_variable_node(ks_cel_tree *tree, size_t variable, ks_cel_kind type,
                                  ks_cel_kind item_type);
ks_cel_node *ks_cel_call_node(ks_cel_tree *tree, ks_cel_style style, const char *name,
                              ks_cel_node **arguments, size_t count);

/* Makes any operator that stands between two operands, `&&` and `||` included. */
ks_cel_node *ks_cel_binary_node(ks_cel_tree *tree, const char *name, ks_cel_node *a,
                                ks_cel_node *b);
ks_cel_node *ks_cel_choice_node(ks_cel_tree *tree, ks_cel_node *test, ks_cel_node *if_true,
                                ks_cel_node *if_false);
ks_cel_node *ks_cel_list_node(ks_cel_tree *tree, ks_cel_node **items, size_t count);

/* The keys and the values alternate. All of them must be literals. */
ks_cel_node *ks_cel_map_node(ks_cel_tree *tree, ks_cel_node **items, size_t count);
ks_cel_node *ks_cel_macro_node(ks_cel_tree *tree, ks_cel_node_kind kind, size_t variable,
                               ks_cel_node *range, ks_cel_node *test);

/* Returns the node if it can be a bool, and fails otherwise. */
ks_cel_node *ks_cel_require_bool(ks_cel_tree *tree, ks_cel_node *node);

void ks_cel_node_free(ks_cel_node *node);
