#include "util/json_syntax.h"

#include <float.h>
#include <glib.h>
#include <math.h>
#include <string.h>

enum { MAX_DEPTH = 2048 };

/* Each function here moves `*at` past what it accepts. None accepts a NUL, so none passes the end.
 */
static bool take(const char **at, const char *word)
{
    size_t length = strlen(word);
    bool is_there = strncmp(*at, word, length) == 0;
    *at += is_there ? length : 0;
    return is_there;
}

static bool take_one_of(const char **at, const char *characters)
{
    bool is_there = **at && strchr(characters, **at);
    *at += is_there;
    return is_there;
}

static void skip_space(const char **at)
{
    while (**at == ' ' || **at == '\n' || **at == '\t' || **at == '\r')
        ++*at;
}

static bool take_sign(const char **at, char sign)
{
    skip_space(at);
    bool is_there = **at == sign;
    *at += is_there;
    return is_there;
}

static bool take_digits(const char **at)
{
    const char *start = *at;
    while (g_ascii_isdigit(**at))
        ++*at;
    return *at > start;
}

static bool take_number(const char **at)
{
    const char *start = *at;
    take(at, "-");
    if (!(take(at, "0") || take_digits(at)) || (take(at, ".") && !take_digits(at)))
        return false;
    if (!take_one_of(at, "eE"))
        return *at - start <= DBL_MAX_10_EXP || isfinite(g_ascii_strtod(start, NULL));
    take_one_of(at, "+-");
    return take_digits(at) && isfinite(g_ascii_strtod(start, NULL));
}

static bool take_code_unit(const char **at, unsigned *unit)
{
    *unit = 0;
    if (!take(at, "\\u"))
        return false;
    for (int i = 0; i < 4; i++, ++*at) {
        if (!g_ascii_isxdigit(**at))
            return false;
        *unit = *unit << 4 | (unsigned)g_ascii_xdigit_value(**at);
    }
    return true;
}

static bool take_escape(const char **at, bool is_name)
{
    enum { SURROGATE_MASK = 0xFC00, HIGH_SURROGATE = 0xD800, LOW_SURROGATE = 0xDC00 };
    if ((*at)[1] != 'u')
        return take(at, "\\") && take_one_of(at, "\"\\/bfnrt");
    unsigned unit;
    if (!take_code_unit(at, &unit))
        return false;
    if ((unit & SURROGATE_MASK) == HIGH_SURROGATE)
        return take_code_unit(at, &unit) && (unit & SURROGATE_MASK) == LOW_SURROGATE;
    return (unit & SURROGATE_MASK) != LOW_SURROGATE && (unit || !is_name);
}

static bool take_string(const char **at, bool is_name)
{
    if (!take_sign(at, '"'))
        return false;
    while (**at != '"') {
        if ((guchar)(**at) < ' ')
            return false;
        if (**at != '\\')
            ++*at;
        else if (!take_escape(at, is_name))
            return false;
    }
    ++*at;
    return true;
}

static bool take_value(const char **at, unsigned depth)
{
    if (depth > MAX_DEPTH)
        return false;
    bool is_object = take_sign(at, '{');
    if (!is_object && !take_sign(at, '['))
        return **at == '"'
                   ? take_string(at, false)
                   : take(at, "true") || take(at, "false") || take(at, "null") || take_number(at);
    char closer = is_object ? '}' : ']';
    if (take_sign(at, closer))
        return true;
    do {
        if ((is_object && !(take_string(at, true) && take_sign(at, ':'))) ||
            !take_value(at, depth + 1))
            return false;
    } while (take_sign(at, ','));
    return take_sign(at, closer);
}

bool ks_is_json(const char *text, size_t length)
{
    g_assert(text[length] == '\0');
    const char *at = text;
    if (!take_value(&at, 1))
        return false;
    skip_space(&at);
    return at == text + length && g_utf8_validate_len(text, length, NULL);
}
