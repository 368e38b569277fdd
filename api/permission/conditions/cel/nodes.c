#include "api/permission/conditions/cel/nodes.h"

/* The interpreter recurses once for each level. */
enum { MAX_HEIGHT = 200 };

void ks_cel_mark_mistake(ks_cel_tree *tree, const char *place)
{
    if (!tree->reason)
        tree->mistake = place;
}

ks_cel_node *ks_cel_refuse(ks_cel_tree *tree, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!tree->reason)
        tree->reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return NULL;
}

void ks_cel_node_free(ks_cel_node *node)
{
    if (node->prepared)
        node->overload->preparer->release(node->prepared);
    g_free(node->children);
    g_free(node);
}

static ks_cel_node *new_node(ks_cel_tree *tree, ks_cel_node_kind kind, ks_cel_kind type,
                             ks_cel_node **children, size_t count)
{
    unsigned height = 0;
    for (size_t i = 0; i < count; i++) {
        if (!children[i])
            return NULL;
        height = MAX(height, children[i]->height + 1);
    }
    if (height > MAX_HEIGHT)
        return ks_cel_refuse(tree, "it has more than %d operators in a row", MAX_HEIGHT);
    ks_cel_node *node = g_new(ks_cel_node, 1);
    *node = (ks_cel_node){.kind = kind,
                          .type = type,
                          .item_type = KS_CEL_ANY,
                          .height = height,
                          .children = g_memdup2(children, count * sizeof *children),
                          .child_count = count};
    g_ptr_array_add(tree->expression->nodes, node);
    return node;
}

static ks_cel_kind common_type(ks_cel_kind a, ks_cel_kind b)
{
    return a == b ? a : KS_CEL_ANY;
}

ks_cel_node *ks_cel_require_bool(ks_cel_tree *tree, ks_cel_node *node)
{
    if (!node || ks_cel_kinds_fit(node->type, KS_CEL_BOOL))
        return node;
    ks_cel_mark_mistake(tree, tree->place);
    return ks_cel_refuse(tree, "it has a value of type %s where a bool is needed",
                         ks_cel_kind_name(node->type));
}

ks_cel_node *ks_cel_literal_node(ks_cel_tree *tree, ks_cel_value value)
{
    if (ks_cel_failed(value))
        return ks_cel_refuse(tree, "%s", value.text);
    ks_cel_node *node = new_node(tree, KS_CEL_NODE_LITERAL, value.kind, NULL, 0);
    node->literal = value;
    return node;
}

ks_cel_node *ks_cel_variable_node(ks_cel_tree *tree, size_t variable, ks_cel_kind type,
                                  ks_cel_kind item_type)
{
    ks_cel_node *node = new_node(tree, KS_CEL_NODE_VARIABLE, type, NULL, 0);
    node->variable = variable;
    node->item_type = item_type ? item_type : KS_CEL_ANY;
    return node;
}

static ks_cel_node *refuse_call(ks_cel_tree *tree, const char *name, ks_cel_kind a, ks_cel_kind b)
{
    return ks_cel_refuse(tree, "it applies \"%s\" to %s%s%s", name, ks_cel_kind_name(a),
                         b ? " and " : "", b ? ks_cel_kind_name(b) : "");
}

static ks_cel_node *prepare_argument(ks_cel_tree *tree, ks_cel_node *call)
{
    const ks_cel_preparer *preparer = call->overload->preparer;
    ks_cel_value argument = call->children[1]->literal;
    if (argument.kind != KS_CEL_STRING)
        return ks_cel_refuse(tree, "it has a %s that is not a literal", preparer->noun);
    call->prepared = preparer->prepare(argument.text);
    return call->prepared
               ? call
               : ks_cel_refuse(tree, "it has the %s \"%s\"", preparer->noun, argument.text);
}

ks_cel_node *ks_cel_call_node(ks_cel_tree *tree, ks_cel_style style, const char *name,
                              ks_cel_node **arguments, size_t count)
{
    ks_cel_node *call = new_node(tree, KS_CEL_NODE_CALL, KS_CEL_ANY, arguments, count);
    if (!call)
        return NULL;
    if (count < 1 || count > 2)
        return ks_cel_refuse(tree, "it calls %s()", name);
    ks_cel_kind a = arguments[0]->type, b = count == 2 ? arguments[1]->type : KS_CEL_NONE;
    call->style = style;
    call->overload = ks_cel_find_overload(style, name, a, b, NULL);
    if (!call->overload)
        return refuse_call(tree, name, a, b);

    /* Where the types leave a choice, OpenFGA may settle on an overload that the value fails. */
    if (style != KS_CEL_OPERATOR && !g_str_equal(name, "size") &&
        ks_cel_find_overload(style, name, a, b, call->overload))
        return refuse_call(tree, name, a, b);

    call->type = call->overload->result;
    for (const ks_cel_overload *other = call->overload; other;
         other = ks_cel_find_overload(style, name, a, b, other))
        call->type = common_type(call->type, other->result);
    if (g_str_equal(name, "[]") || g_str_equal(name, "."))
        call->type = arguments[0]->item_type;
    return call->overload->preparer ? prepare_argument(tree, call) : call;
}

static bool is_literal_set(const ks_cel_node *node)
{
    if (node->literal.kind != KS_CEL_LIST)
        return false;
    for (size_t i = 0; i < node->literal.length; i++)
        if (node->literal.items[i].kind < KS_CEL_BOOL ||
            node->literal.items[i].kind > KS_CEL_STRING)
            return false;
    return true;
}

static bool is_number(const ks_cel_node *node)
{
    return node->type == KS_CEL_INT || node->type == KS_CEL_UINT || node->type == KS_CEL_DOUBLE;
}

/* CEL compares values of two types only if the types were not known before evaluation. */
static bool are_comparable(const char *name, const ks_cel_node *a, const ks_cel_node *b)
{
    if (g_str_equal(name, "in"))
        return b->type != KS_CEL_LIST || ks_cel_kinds_fit(a->type, b->item_type);
    if (name[0] == '=' || name[0] == '!')
        return ks_cel_kinds_fit(a->type, b->type) || a->type == KS_CEL_NULL ||
               b->type == KS_CEL_NULL;
    return (name[0] != '<' && name[0] != '>') || ks_cel_kinds_fit(a->type, b->type);
}

ks_cel_node *ks_cel_binary_node(ks_cel_tree *tree, const char *name, ks_cel_node *a, ks_cel_node *b)
{
    if (!a || !b)
        return NULL;
    if (name[0] == '&' || name[0] == '|')
        return new_node(
            tree, name[0] == '&' ? KS_CEL_NODE_AND : KS_CEL_NODE_OR, KS_CEL_BOOL,
            (ks_cel_node *[]){ks_cel_require_bool(tree, a), ks_cel_require_bool(tree, b)}, 2);
    if (!are_comparable(name, a, b)) {
        /* CEL has an option that compares numbers of two types. */
        if (!g_str_equal(name, "in") && !(is_number(a) && is_number(b)))
            ks_cel_mark_mistake(tree, tree->place);
        return refuse_call(tree, name, a->type, b->type);
    }
    if (g_str_equal(name, "in") && is_literal_set(b)) {
        /* OpenFGA does not evaluate what is looked for in [], so an error there has no effect. */
        if (b->literal.length == 0)
            return ks_cel_literal_node(tree, ks_cel_bool(false));
        name = "in set";
    }
    return ks_cel_call_node(tree, KS_CEL_OPERATOR, name, (ks_cel_node *[]){a, b}, 2);
}

ks_cel_node *ks_cel_choice_node(ks_cel_tree *tree, ks_cel_node *test, ks_cel_node *if_true,
                                ks_cel_node *if_false)
{
    ks_cel_node *children[] = {ks_cel_require_bool(tree, test), if_true, if_false};
    ks_cel_node *node = new_node(tree, KS_CEL_NODE_CHOICE, KS_CEL_ANY, children, 3);
    if (node)
        node->type = common_type(if_true->type, if_false->type);
    return node;
}

/* Returns NULL unless all the nodes are literals. */
static ks_cel_value *literals_of(ks_cel_tree *tree, ks_cel_node **nodes, size_t count)
{
    ks_cel_value *items =
        ks_cel_arena_keep(&tree->expression->arena, g_new(ks_cel_value, MAX(count, 1)));
    for (size_t i = 0; i < count; i++) {
        if (!nodes[i] || nodes[i]->kind != KS_CEL_NODE_LITERAL)
            return NULL;
        items[i] = nodes[i]->literal;
    }
    return items;
}

ks_cel_node *ks_cel_list_node(ks_cel_tree *tree, ks_cel_node **items, size_t count)
{
    const ks_cel_value *literals = literals_of(tree, items, count);
    ks_cel_node *node = literals
                            ? ks_cel_literal_node(tree, (ks_cel_value){KS_CEL_LIST, .length = count,
                                                                       .items = literals})
                            : new_node(tree, KS_CEL_NODE_LIST, KS_CEL_LIST, items, count);
    for (size_t i = 0; node && i < count; i++)
        node->item_type = i ? common_type(node->item_type, items[i]->type) : items[i]->type;
    return node;
}

ks_cel_node *ks_cel_map_node(ks_cel_tree *tree, ks_cel_node **items, size_t count)
{
    ks_cel_value *literals = literals_of(tree, items, count);
    if (!literals)
        return ks_cel_refuse(tree, "it builds a map from values that are not literals");
    for (size_t i = 0; i < count; i += 2)
        if (literals[i].kind != KS_CEL_STRING)
            return ks_cel_refuse(tree, "it has a map whose keys are not strings");
    ks_cel_sort_entries(literals, count / 2);
    for (size_t i = 2; i < count; i += 2)
        if (g_str_equal(literals[i - 2].text, literals[i].text))
            return ks_cel_refuse(tree, "it has a map that repeats a key");
    return ks_cel_literal_node(tree,
                               (ks_cel_value){KS_CEL_MAP, .length = count / 2, .items = literals});
}

ks_cel_node *ks_cel_macro_node(ks_cel_tree *tree, ks_cel_node_kind kind, size_t variable,
                               ks_cel_node *range, ks_cel_node *test)
{
    ks_cel_node *children[] = {range, ks_cel_require_bool(tree, test)};
    ks_cel_node *node = new_node(tree, kind, KS_CEL_BOOL, children, 2);
    if (!node)
        return NULL;
    node->variable = variable;
    return range->type == KS_CEL_LIST || ks_cel_kinds_fit(range->type, KS_CEL_MAP)
               ? node
               : ks_cel_refuse(tree, "it applies a macro to %s", ks_cel_kind_name(range->type));
}
