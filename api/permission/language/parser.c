#include "api/permission/language/parser.h"

#include <string.h>

#include "api/permission/language/lexer.h"

enum { MAX_NESTING = 25, MAX_SHOWN = 60 };

typedef struct {
    ks_lexer lexer;
    ks_positions *positions;
    GError **error;
    const char *module_file;
    json_t *model;
    json_t *origin;   /* In a module, this holds the metadata that name the module and its file. */
    json_t *extended; /* Its keys are the types that this file has extended. */
} parser;

/* Tokens */

static ks_position here(const parser *p)
{
    return p->lexer.token.position;
}

static bool is_at(const parser *p, const char *text)
{
    ks_slice token = p->lexer.token.text;
    return token.length == strlen(text) && memcmp(token.start, text, token.length) == 0;
}

static bool is_at_any(const parser *p, const char *const *texts)
{
    while (*texts && !is_at(p, *texts))
        texts++;
    return *texts != NULL;
}

static bool take(parser *p, const char *text)
{
    if (!is_at(p, text))
        return false;
    ks_lexer_next(&p->lexer);
    return true;
}

static bool fail_expected(parser *p, const char *expected)
{
    const ks_lexeme *token = &p->lexer.token;
    if (token->kind == KS_LEXEME_END || token->kind == KS_LEXEME_NEWLINE)
        return ks_fail_at(here(p), p->error, "expected %s before the end of the %s", expected,
                          token->kind == KS_LEXEME_END ? "file" : "line");
    gunichar first = g_utf8_get_char(token->text.start);
    if (!g_unichar_isgraph(first))
        return ks_fail_at(here(p), p->error, "expected %s, not the invisible character U+%04X",
                          expected, first);
    return ks_fail_at(here(p), p->error, "expected %s, not \"%.*s\"", expected,
                      (int)MIN(token->text.length, MAX_SHOWN), token->text.start);
}

static bool expect(parser *p, const char *text)
{
    if (take(p, text))
        return true;
    g_autofree char *quoted = g_strdup_printf("\"%s\"", text);
    return fail_expected(p, quoted);
}

static void skip_newlines(parser *p)
{
    while (p->lexer.token.kind == KS_LEXEME_NEWLINE)
        ks_lexer_next(&p->lexer);
}

static bool end_line(parser *p)
{
    if (p->lexer.token.kind != KS_LEXEME_NEWLINE && p->lexer.token.kind != KS_LEXEME_END)
        return fail_expected(p, "the end of the line");
    skip_newlines(p);
    return true;
}

static json_t *take_string(parser *p)
{
    json_t *string = json_stringn(p->lexer.token.text.start, p->lexer.token.text.length);
    ks_positions_set(p->positions, string, here(p));
    ks_lexer_next(&p->lexer);
    return string;
}

static json_t *parse_name(parser *p, const char *expected)
{
    static const char *const keywords[] = {
        "and", "but not", "condition", "define", "from", "or", "relations", "with", NULL,
    };
    char first = *p->lexer.token.text.start;
    if ((g_ascii_isalpha(first) || first == '_') && !is_at_any(p, keywords))
        return take_string(p);
    fail_expected(p, expected);
    return NULL;
}

static bool parse_name_into(parser *p, json_t *object, const char *key, const char *expected)
{
    return json_object_set_new(object, key, parse_name(p, expected)) == 0;
}

/* Returns a member of `object`, and first adds it as an empty value if it is absent. */
static json_t *member(json_t *object, const char *key, json_t *(*make_empty)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make_empty());
    return json_object_get(object, key);
}

/* Rules */

/* Parses `user`, `user:*` or `team#member`, each with an optional `with CONDITION`. */
static bool parse_user_type(parser *p, json_t *user_types)
{
    json_t *item = ks_positions_set(p->positions, json_object(), here(p));
    json_array_append_new(user_types, item);
    if (!parse_name_into(p, item, "type", "the name of a type"))
        return false;
    if (take(p, ":")) {
        json_object_set_new(item, "wildcard", json_object());
        if (!expect(p, "*"))
            return false;
    } else if (take(p, "#") && !parse_name_into(p, item, "relation", "the name of a relation")) {
        return false;
    }
    return !take(p, "with") || parse_name_into(p, item, "condition", "the name of a condition");
}

static json_t *parse_direct(parser *p, json_t *user_types)
{
    do {
        skip_newlines(p);
        if (!parse_user_type(p, user_types))
            return NULL;
        skip_newlines(p);
    } while (take(p, ","));
    return take(p, "]") || fail_expected(p, "\",\" or \"]\"") ? json_pack("{s{}}", "this") : NULL;
}

static json_t *parse_relation_name(parser *p)
{
    json_auto_t *reference = ks_positions_set(p->positions, json_object(), here(p));
    return parse_name_into(p, reference, "relation", "the name of a relation")
               ? json_incref(reference)
               : NULL;
}

static json_t *parse_rule(parser *p, json_t *user_types, int nesting);

/* `user_types` is NULL unless this is the first operand of the relation. */
static json_t *parse_operand(parser *p, json_t *user_types, int nesting)
{
    if (is_at(p, "[") && !user_types) {
        ks_fail_at(here(p), p->error, "a relation has one list of types, which must come first");
        return NULL;
    }
    if (is_at(p, "(") && nesting == MAX_NESTING) {
        ks_fail_at(here(p), p->error, "parentheses are nested more than %d deep", MAX_NESTING);
        return NULL;
    }
    if (take(p, "["))
        return parse_direct(p, user_types);
    if (take(p, "(")) {
        json_auto_t *rule = parse_rule(p, user_types, nesting + 1);
        return rule && expect(p, ")") ? json_incref(rule) : NULL;
    }
    json_auto_t *relation = parse_relation_name(p);
    if (!relation)
        return NULL;
    if (!take(p, "from"))
        return json_pack("{sO}", "computedUserset", relation);
    json_auto_t *parent = parse_relation_name(p);
    return parent ? json_pack("{s{sOsO}}", "tupleToUserset", "tupleset", parent, "computedUserset",
                              relation)
                  : NULL;
}

static json_t *parse_rule(parser *p, json_t *user_types, int nesting)
{
    static const char *const operators[] = {"or", "and", "but not", NULL};
    json_auto_t *first = parse_operand(p, user_types, nesting);
    if (!first || !is_at_any(p, operators))
        return json_incref(first);

    bool is_union = is_at(p, "or"), is_difference = is_at(p, "but not");
    const char *word = is_difference ? "but not" : is_union ? "or" : "and";
    json_auto_t *operands = json_pack("[O]", first);
    while (!(is_difference && json_array_size(operands) == 2) && take(p, word))
        if (json_array_append_new(operands, parse_operand(p, NULL, nesting)) != 0)
            return NULL;
    if (is_at_any(p, operators)) {
        ks_fail_at(here(p), p->error, "add parentheses to say whether this or \"%s\" comes first",
                   word);
        return NULL;
    }
    if (is_difference)
        return json_pack("{s{sOsO}}", "difference", "base", first, "subtract",
                         json_array_get(operands, 1));
    return json_pack("{s{sO}}", is_union ? "union" : "intersection", "child", operands);
}

/* Types */

static bool parse_relation(parser *p, json_t *type, bool is_extension)
{
    ks_position position = here(p);
    json_auto_t *name = parse_name(p, "the name of a relation");
    if (!name || !expect(p, ":"))
        return false;
    const char *key = json_string_value(name);
    json_t *relations = json_object_get(type, "relations");
    if (json_object_get(relations, key))
        return ks_fail_at(position, p->error, "this type already has a relation \"%s\"", key);

    json_auto_t *user_types = json_array();
    json_t *rule = parse_rule(p, user_types, 0);
    if (!rule)
        return false;
    json_object_set_new(relations, key, ks_positions_set(p->positions, rule, position));
    json_t *all_metadata = member(member(type, "metadata", json_object), "relations", json_object);
    json_t *metadata = member(all_metadata, key, json_object);
    json_object_set(metadata, "directly_related_user_types", user_types);
    if (is_extension)
        json_object_update(metadata, p->origin);
    return end_line(p);
}

static bool parse_type(parser *p, bool is_extension)
{
    ks_position position = here(p);
    json_t *type = ks_positions_set(p->positions, json_pack("{s{}}", "relations"), position);
    json_array_append_new(
        member(p->model, is_extension ? "extensions" : "type_definitions", json_array), type);
    if (!parse_name_into(p, type, "type", "the name of a type") || !end_line(p))
        return false;
    const char *name = json_string_value(json_object_get(type, "type"));
    if (is_extension && json_object_get(p->extended, name))
        return ks_fail_at(position, p->error, "this file already extends \"%s\"", name);
    if (is_extension)
        json_object_set_new(p->extended, name, json_true());
    if (p->origin)
        json_object_set_new(type, "metadata", json_copy(p->origin));

    if (is_at(p, "define"))
        return fail_expected(p, "\"relations\" on a line of its own");
    if (!take(p, "relations"))
        return member(type, "metadata", json_null) != NULL;
    if (!end_line(p) || !expect(p, "define"))
        return false;
    do {
        if (!parse_relation(p, type, is_extension))
            return false;
    } while (take(p, "define"));
    return true;
}

/* Conditions */

static json_t *take_type_name(parser *p)
{
    g_autofree char *name = g_ascii_strup(p->lexer.token.text.start, p->lexer.token.text.length);
    ks_lexer_next(&p->lexer);
    return json_pack("{ss+}", "type_name", "TYPE_NAME_", name);
}

static json_t *parse_simple_type(parser *p)
{
    static const char *const names[] = {
        "bool", "string", "int", "uint", "double", "duration", "timestamp", "ipaddress", NULL,
    };
    if (is_at_any(p, names))
        return take_type_name(p);
    fail_expected(p, "bool, string, int, uint, double, duration, timestamp or ipaddress");
    return NULL;
}

static json_t *parse_parameter_type(parser *p)
{
    if (!is_at(p, "list") && !is_at(p, "map"))
        return parse_simple_type(p);
    json_auto_t *type = take_type_name(p);
    json_t *items = member(type, "generic_types", json_array);
    return expect(p, "<") && json_array_append_new(items, parse_simple_type(p)) == 0 &&
                   expect(p, ">")
               ? json_incref(type)
               : NULL;
}

static bool parse_parameters(parser *p, json_t *parameters)
{
    do {
        skip_newlines(p);
        ks_position position = here(p);
        if (p->lexer.token.kind != KS_LEXEME_WORD)
            return fail_expected(p, "the name of a parameter");
        json_auto_t *name = take_string(p);
        const char *key = json_string_value(name);
        if (json_object_get(parameters, key))
            return ks_fail_at(position, p->error, "there is already a parameter \"%s\"", key);
        if (!expect(p, ":") || json_object_set_new(parameters, key, parse_parameter_type(p)) != 0)
            return false;
        skip_newlines(p);
    } while (take(p, ","));
    return take(p, ")") || fail_expected(p, "\",\" or \")\"");
}

static bool parse_condition(parser *p)
{
    ks_position position = here(p);
    json_auto_t *name = parse_name(p, "the name of a condition");
    if (!name)
        return false;
    const char *key = json_string_value(name);
    json_t *conditions = member(p->model, "conditions", json_object);
    if (json_object_get(conditions, key))
        return ks_fail_at(position, p->error, "there is already a condition \"%s\"", key);
    json_t *condition = ks_positions_set(p->positions, json_pack("{sO}", "name", name), position);
    json_object_set_new(conditions, key, condition);
    if (p->origin)
        json_object_set(condition, "metadata", p->origin);
    if (!expect(p, "(") || !parse_parameters(p, member(condition, "parameters", json_object)))
        return false;

    skip_newlines(p);
    if (!is_at(p, "{"))
        return fail_expected(p, "\"{\"");
    position = here(p);
    ks_lexer first = p->lexer;
    do
        ks_lexer_next(&first);
    while (first.token.kind == KS_LEXEME_NEWLINE);
    g_autofree char *expression = ks_lexer_read_expression(&p->lexer);
    if (!expression)
        return ks_fail_at(position, p->error, "this \"{\" is never closed");
    if (!*expression)
        return ks_fail_at(position, p->error, "the condition needs an expression");
    json_object_set_new(
        condition, "expression",
        ks_positions_set(p->positions, json_string(expression), first.token.position));
    return end_line(p);
}

/* Files */

static bool parse_model_header(parser *p)
{
    if (is_at(p, "module"))
        return ks_fail_at(here(p), p->error, "this is one module; name the fga.mod that lists it");
    if (!expect(p, "model") || !end_line(p) || !expect(p, "schema"))
        return false;
    g_autofree char *version = g_strndup(p->lexer.token.text.start, p->lexer.token.text.length);
    if (!g_regex_match_simple("^[0-9]+\\.[0-9]+$", version, 0, 0))
        return fail_expected(p, "a version such as 1.1");
    json_object_set_new(p->model, "schema_version", take_string(p));
    return end_line(p);
}

static bool parse_module_header(parser *p)
{
    if (!take(p, "module"))
        return fail_expected(p, "\"module\", because fga.mod lists this file");
    p->origin = json_pack("{s{ss}}", "source_info", "file", p->module_file);
    return parse_name_into(p, p->origin, "module", "the name of the module") && end_line(p);
}

static bool parse_definition(parser *p)
{
    if (is_at(p, "extend") && !p->module_file)
        return ks_fail_at(here(p), p->error, "only a module can extend a type");
    if (take(p, "extend"))
        return expect(p, "type") && parse_type(p, true);
    if (take(p, "type"))
        return parse_type(p, false);
    if (take(p, "condition"))
        return parse_condition(p);
    return fail_expected(p, "a type, a relation of a type, or a condition");
}

static bool check_encoding(const char *text, size_t length, ks_position position, GError **error)
{
    const char *end;
    if (g_utf8_validate_len(text, length, &end))
        return true;
    ks_position_advance(&position, text, end - text);
    return ks_fail_at(position, error, "this is a NUL or is not UTF-8; save the file as UTF-8");
}

json_t *ks_language_parse(const char *text, size_t length, ks_position start,
                          const char *module_file, ks_positions *positions, GError **error)
{
    if (!check_encoding(text, length, start, error))
        return NULL;
    json_auto_t *model = json_object();
    json_auto_t *extended = json_object();
    parser p = {
        .lexer = ks_lexer_start(text, start),
        .positions = positions,
        .error = error,
        .module_file = module_file,
        .model = model,
        .extended = extended,
    };
    skip_newlines(&p);
    bool is_valid = module_file ? parse_module_header(&p) : parse_model_header(&p);
    while (is_valid && p.lexer.token.kind != KS_LEXEME_END)
        is_valid = parse_definition(&p);
    json_decref(p.origin);
    return is_valid ? json_incref(model) : NULL;
}
