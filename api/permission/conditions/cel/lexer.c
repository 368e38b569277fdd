#include "api/permission/conditions/cel/lexer.h"

#include <errno.h>
#include <string.h>

bool ks_cel_token_is(const ks_cel_token *token, const char *text)
{
    size_t length = token->end - token->start;
    return strlen(text) == length && memcmp(token->start, text, length) == 0;
}

static const char *skip_space(const char *at)
{
    for (;; at = strchrnul(at, '\n')) {
        at += strspn(at, " \t\r\n\f");
        if (!g_str_has_prefix(at, "//"))
            return at;
    }
}

static ks_cel_value read_number(const char **at)
{
    const char *start = *at, *after = start + strspn(start, G_CSET_DIGITS);
    bool is_hex = g_str_has_prefix(start, "0x") && g_ascii_isxdigit(start[2]);
    bool is_real = (after[0] == '.' && g_ascii_isdigit(after[1])) || g_ascii_tolower(*after) == 'e';
    char *end;
    errno = 0;
    ks_cel_value value = is_real ? ks_cel_double(g_ascii_strtod(start, &end))
                                 : ks_cel_uint(g_ascii_strtoull(start, &end, is_hex ? 16 : 10));
    if (!is_real && g_ascii_tolower(*end) == 'u')
        end++;
    else if (!is_real)
        value.kind = KS_CEL_INT;
    *at = end;
    return errno ? ks_cel_error("a number is out of range") : value;
}

/* `*at` is after the backslash. Returns 0 if the escape is malformed or stands for NUL. */
static gunichar read_escape(const char **at)
{
    static const char letters[] = "abfnrtv\\'\"`?", meanings[] = "\a\b\f\n\r\t\v\\'\"`?";
    const char *letter = strchrnul(letters, **at);
    if (*letter) {
        ++*at;
        return meanings[letter - letters];
    }
    int base = 16, width = **at == 'u' ? 4 : **at == 'U' ? 8 : 2;
    if (**at >= '0' && **at <= '3')
        base = 8, width = 3;
    else if (**at && strchr("xXuU", **at))
        ++*at;
    else
        return 0;
    gunichar code = 0;
    for (; width > 0; width--, ++*at) {
        int digit = g_ascii_xdigit_value(**at);
        if (digit < 0 || digit >= base)
            return 0;
        code = code * base + digit;
    }
    return g_unichar_validate(code) ? code : 0;
}

static ks_cel_value read_string(const char **at, bool is_raw, ks_cel_arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char quote = *(*at)++;
    while (**at != quote) {
        if (!**at || **at == '\n' || **at == '\r')
            return ks_cel_error("a string does not end on its line");
        char byte = *(*at)++;
        if (byte != '\\' || is_raw) {
            g_string_append_c(text, byte);
            continue;
        }
        gunichar code = read_escape(at);
        if (!code)
            return ks_cel_error("a string has a malformed escape, or a NUL");
        g_string_append_unichar(text, code);
    }
    ++*at;
    return ks_cel_string(ks_cel_arena_keep(arena, g_strdup(text->str)));
}

static void read_word(ks_cel_token *token)
{
    token->end += strspn(token->start, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    if (ks_cel_token_is(token, "true") || ks_cel_token_is(token, "false"))
        token->value = ks_cel_bool(*token->start == 't');
    else if (ks_cel_token_is(token, "null"))
        token->value.kind = KS_CEL_NULL;
    else
        token->kind = ks_cel_token_is(token, "in") ? KS_CEL_TOKEN_SYMBOL : KS_CEL_TOKEN_NAME;
}

ks_cel_token ks_cel_next_token(const char *text, ks_cel_arena *arena)
{
    const char *at = skip_space(text);
    ks_cel_token token = {.kind = KS_CEL_TOKEN_LITERAL, .start = at, .end = at};
    bool is_raw = g_ascii_tolower(*at) == 'r';
    if (!*at) {
        token.kind = KS_CEL_TOKEN_END;
    } else if (at[is_raw] == '"' || at[is_raw] == '\'') {
        token.end += is_raw;
        token.value = read_string(&token.end, is_raw, arena);
    } else if (g_ascii_isdigit(at[*at == '.'])) {
        token.value = read_number(&token.end);
    } else if (g_ascii_isalpha(*at) || *at == '_') {
        read_word(&token);
    } else {
        bool is_pair = strchr("&|", *at) ? at[1] == *at : strchr("=!<>", *at) && at[1] == '=';
        token.kind = KS_CEL_TOKEN_SYMBOL;
        token.end = is_pair ? at + 2 : g_utf8_next_char(at);
    }
    return token;
}
