/* Parses CEL by recursive descent. Each function returns NULL once there is a reason to refuse. */
#include "api/permission/conditions/cel/expression.h"

#include <string.h>

#include "api/permission/conditions/cel/lexer.h"
#include "api/permission/conditions/cel/nodes.h"

enum { MAX_LENGTH = 16384, MAX_NESTING = 32 };

/* Each row binds more tightly than the one before it. */
static const char *const binary_operators[][8] = {
    {"||"}, {"&&"}, {"==", "!=", "<", "<=", ">", ">=", "in"}, {"+", "-"}, {"*", "/", "%"},
};

static const char *const macros[] = {[KS_CEL_NODE_ALL] = "all",
                                     [KS_CEL_NODE_EXISTS] = "exists",
                                     [KS_CEL_NODE_EXISTS_ONE] = "exists_one"};

static const char *const type_names[] = {
    "bool",      "bytes",    "double",        "dyn",    "google", "int",  "list",      "map",
    "null_type", "optional", "optional_type", "string", "type",   "uint", "IPAddress", NULL,
};

typedef struct {
    const char *name;
    ks_cel_kind type, item_type;
} variable;

typedef struct {
    ks_cel_tree tree;
    ks_cel_token token; /* This is the next one. */
    variable variables[KS_CEL_MAX_VARIABLES];
    size_t variable_count;
    int nesting;
} parser;

static ks_cel_node *parse_expression(parser *p);

static void advance(parser *p)
{
    p->token = ks_cel_next_token(p->token.end, &p->tree.expression->arena);
}

static bool take(parser *p, const char *symbol)
{
    if (p->tree.reason || !ks_cel_token_is(&p->token, symbol))
        return false;
    advance(p);
    return true;
}

static ks_cel_node *refuse_token(parser *p)
{
    /* These can belong to triple quotes, messages, optional values or qualified names. */
    if (!*p->token.start || !strchr("\"'{?.`", *p->token.start))
        ks_cel_mark_mistake(&p->tree, p->token.start);
    if (p->token.kind == KS_CEL_TOKEN_END)
        return ks_cel_refuse(&p->tree, "it ends too early");
    return ks_cel_refuse(&p->tree, "it has an unexpected %.*s",
                         (int)(p->token.end - p->token.start), p->token.start);
}

static bool expect(parser *p, const char *symbol)
{
    return take(p, symbol) || refuse_token(p);
}

static const char *expect_name(parser *p)
{
    if (p->token.kind != KS_CEL_TOKEN_NAME) {
        refuse_token(p);
        return NULL;
    }
    char *name = g_strndup(p->token.start, p->token.end - p->token.start);
    advance(p);
    return ks_cel_arena_keep(&p->tree.expression->arena, name);
}

/* Appends the expressions up to `closer`. In a map, each is a key with its value. */
static bool parse_items(parser *p, const char *closer, GPtrArray *items)
{
    while (!take(p, closer)) {
        g_ptr_array_add(items, parse_expression(p));
        if (*closer == '}' && expect(p, ":"))
            g_ptr_array_add(items, parse_expression(p));
        if (!take(p, ","))
            return expect(p, closer);
    }
    return true;
}

static ks_cel_node *parse_collection(parser *p, const char *closer)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    if (!parse_items(p, closer, items))
        return NULL;
    return (*closer == ']' ? ks_cel_list_node
                           : ks_cel_map_node)(&p->tree, (ks_cel_node **)items->pdata, items->len);
}

/* `receiver` is NULL unless the call is to a method. */
static ks_cel_node *parse_call(parser *p, const char *name, ks_cel_node *receiver)
{
    ks_cel_style style = receiver ? KS_CEL_METHOD : KS_CEL_FUNCTION;
    if (!ks_cel_find_overload(style, name, KS_CEL_ANY, KS_CEL_NONE, NULL) &&
        !ks_cel_find_overload(style, name, KS_CEL_ANY, KS_CEL_ANY, NULL))
        return ks_cel_refuse(&p->tree, "it calls %s()", name);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    if (receiver)
        g_ptr_array_add(arguments, receiver);
    if (!parse_items(p, ")", arguments))
        return NULL;
    return ks_cel_call_node(&p->tree, style, name, (ks_cel_node **)arguments->pdata,
                            arguments->len);
}

static ks_cel_node *parse_has(parser *p)
{
    const ks_cel_node *field = parse_expression(p);
    if (!field || !expect(p, ")"))
        return NULL;
    /* A field of a map has only one overload, so its name shows how the node was written. */
    if (field->kind != KS_CEL_NODE_CALL || !g_str_equal(field->overload->name, "."))
        return ks_cel_refuse(&p->tree, "it gives has() something other than a field");
    return ks_cel_call_node(&p->tree, KS_CEL_OPERATOR, "has", field->children, 2);
}

static ks_cel_node *parse_macro(parser *p, ks_cel_node_kind kind, ks_cel_node *range)
{
    const char *name = expect_name(p);
    if (!name || !expect(p, ","))
        return NULL;
    if (p->variable_count == KS_CEL_MAX_VARIABLES)
        return ks_cel_refuse(&p->tree, "its macros are nested too deeply");
    ks_cel_kind type = range->type == KS_CEL_MAP ? KS_CEL_STRING : range->item_type;
    p->variables[p->variable_count++] = (variable){name, type, KS_CEL_ANY};
    ks_cel_node *test = parse_expression(p);
    p->variable_count--;
    return expect(p, ")") ? ks_cel_macro_node(&p->tree, kind, p->variable_count, range, test)
                          : NULL;
}

static ks_cel_node *parse_name(parser *p)
{
    const char *start = p->token.start;
    const char *name = expect_name(p);
    if (!name)
        return NULL;
    if (take(p, "("))
        return g_str_equal(name, "has") ? parse_has(p) : parse_call(p, name, NULL);
    for (size_t i = p->variable_count; i-- > 0;)
        if (g_str_equal(p->variables[i].name, name))
            return ks_cel_variable_node(&p->tree, i, p->variables[i].type,
                                        p->variables[i].item_type);
    /* A name just before a quote starts a literal of bytes. */
    if (!g_strv_contains(type_names, name) && strspn(start + strlen(name), "\"'") == 0)
        ks_cel_mark_mistake(&p->tree, start);
    return ks_cel_refuse(&p->tree, "it uses %s, which is not a parameter", name);
}

/* The sign belongs to the literal, because the least int has no positive counterpart. */
static ks_cel_node *parse_literal(parser *p, bool is_negative)
{
    ks_cel_value value = p->token.value;
    advance(p);
    if (value.kind == KS_CEL_INT && value.natural > (uint64_t)INT64_MAX + is_negative)
        return ks_cel_refuse(&p->tree, "a number is out of range");
    if (is_negative && value.kind == KS_CEL_INT)
        value.natural = -value.natural;
    else if (is_negative)
        value.real = -value.real;
    return ks_cel_literal_node(&p->tree, value);
}

static ks_cel_node *parse_primary(parser *p)
{
    if (p->token.kind == KS_CEL_TOKEN_LITERAL)
        return parse_literal(p, false);
    if (take(p, "["))
        return parse_collection(p, "]");
    if (take(p, "{"))
        return parse_collection(p, "}");
    if (!take(p, "("))
        return parse_name(p);
    ks_cel_node *inner = parse_expression(p);
    return expect(p, ")") ? inner : NULL;
}

static ks_cel_node *parse_after_dot(parser *p, ks_cel_node *receiver)
{
    const char *name = expect_name(p);
    if (!name)
        return NULL;
    if (!take(p, "("))
        return ks_cel_binary_node(&p->tree, ".", receiver,
                                  ks_cel_literal_node(&p->tree, ks_cel_string(name)));
    for (ks_cel_node_kind kind = KS_CEL_NODE_ALL; kind < G_N_ELEMENTS(macros); kind++)
        if (g_str_equal(name, macros[kind]))
            return parse_macro(p, kind, receiver);
    return parse_call(p, name, receiver);
}

static ks_cel_node *parse_member(parser *p)
{
    ks_cel_node *node = parse_primary(p);
    while (node) {
        if (take(p, ".")) {
            node = parse_after_dot(p, node);
        } else if (take(p, "[")) {
            ks_cel_node *index = parse_expression(p);
            node = expect(p, "]") ? ks_cel_binary_node(&p->tree, "[]", node, index) : NULL;
        } else {
            break;
        }
    }
    return node;
}

static ks_cel_node *parse_unary(parser *p)
{
    const char *name = ks_cel_token_is(&p->token, "!") ? "!" : "-";
    /* CEL drops these operators in pairs, without evaluating them. */
    bool is_applied = false;
    while (take(p, name))
        is_applied = !is_applied;
    ks_cel_kind next = p->token.value.kind;
    if (is_applied && *name == '-' && (next == KS_CEL_INT || next == KS_CEL_DOUBLE))
        return parse_literal(p, true);
    ks_cel_node *operand = parse_member(p);
    return is_applied ? ks_cel_call_node(&p->tree, KS_CEL_OPERATOR, name, &operand, 1) : operand;
}

static const char *take_operator(parser *p, size_t level)
{
    const char *const *name = binary_operators[level];
    while (*name && !take(p, *name))
        name++;
    return *name;
}

static ks_cel_node *parse_binary(parser *p, size_t level)
{
    if (level == G_N_ELEMENTS(binary_operators))
        return parse_unary(p);
    ks_cel_node *node = parse_binary(p, level + 1);
    for (;;) {
        const char *place = p->token.start, *name = take_operator(p, level);
        if (!name)
            return node;
        ks_cel_node *right = parse_binary(p, level + 1);
        /* In `a && b = 1`, the mistake is the sign, and not the type of b. */
        if (ks_cel_token_is(&p->token, "="))
            return refuse_token(p);
        const char *outer = p->tree.place;
        p->tree.place = place;
        node = ks_cel_binary_node(&p->tree, name, node, right);
        p->tree.place = outer;
    }
}

static ks_cel_node *parse_expression(parser *p)
{
    if (p->nesting == MAX_NESTING)
        return ks_cel_refuse(&p->tree, "it is nested more than %d deep", MAX_NESTING);
    p->nesting++;
    ks_cel_node *node = parse_binary(p, 0);
    if (take(p, "?")) {
        ks_cel_node *if_true = parse_binary(p, 0);
        node = expect(p, ":") ? ks_cel_choice_node(&p->tree, node, if_true, parse_expression(p))
                              : NULL;
    }
    p->nesting--;
    return node;
}

static ks_cel_node *parse_text(parser *p, const char *text)
{
    if (strlen(text) > MAX_LENGTH || !g_utf8_validate(text, -1, NULL))
        return ks_cel_refuse(&p->tree, "it is longer than %d bytes, or is not UTF-8", MAX_LENGTH);
    p->token.end = text;
    advance(p);
    ks_cel_node *root = parse_expression(p);
    return p->token.kind == KS_CEL_TOKEN_END ? ks_cel_require_bool(&p->tree, root)
                                             : refuse_token(p);
}

ks_cel_expression *ks_cel_parse(const char *text, const ks_cel_parameter *parameters,
                                size_t parameter_count, ks_cel_refusal *refusal)
{
    g_assert(parameter_count <= KS_CEL_MAX_PARAMETERS);
    g_autoptr(ks_cel_expression) expression = g_new0(ks_cel_expression, 1);
    expression->nodes = g_ptr_array_new_with_free_func((GDestroyNotify)ks_cel_node_free);
    parser p = {.tree = {.expression = expression, .place = text},
                .variable_count = parameter_count};
    for (size_t i = 0; i < parameter_count; i++)
        p.variables[i] =
            (variable){parameters[i].name, parameters[i].kinds[0], parameters[i].kinds[1]};
    expression->root = parse_text(&p, text);
    *refusal = (ks_cel_refusal){p.tree.reason, p.tree.mistake};
    g_assert(expression->root || refusal->reason);
    return refusal->reason ? NULL : g_steal_pointer(&expression);
}

void ks_cel_expression_free(ks_cel_expression *expression)
{
    if (!expression)
        return;
    g_ptr_array_unref(expression->nodes);
    ks_cel_arena_clear(&expression->arena);
    g_free(expression);
}
