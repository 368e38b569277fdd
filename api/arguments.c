#include "api/arguments.h"

#include <string.h>

const char *ks_argument_find(const GArray *arguments, const char *name)
{
    for (guint i = arguments->len; i-- > 0;) {
        const ks_argument *argument = &g_array_index(arguments, ks_argument, i);
        if (g_str_equal(argument->name, name))
            return argument->value;
    }
    return NULL;
}

const char *ks_argument_next(const GArray *arguments, const char *name, guint *position)
{
    while (*position < arguments->len) {
        const ks_argument *argument = &g_array_index(arguments, ks_argument, (*position)++);
        if (g_str_equal(argument->name, name))
            return argument->value;
    }
    return NULL;
}

bool ks_parse_digits(const char *text, int64_t *value)
{
    *value = g_ascii_strtoll(text, NULL, 10);
    return text[0] && !text[strspn(text, G_CSET_DIGITS)];
}

ks_page_size_status ks_parse_page_size(const char *text, ks_integer_parser parse, size_t fallback,
                                       size_t max, size_t *size)
{
    *size = fallback;
    if (!text)
        return KS_PAGE_SIZE_VALID;
    int64_t number;
    if (!parse(text, &number))
        return KS_PAGE_SIZE_NOT_AN_INTEGER;
    if (number < 1)
        return KS_PAGE_SIZE_TOO_SMALL;
    *size = MIN((size_t)number, max);
    return KS_PAGE_SIZE_VALID;
}

int ks_find_choice(const char *text, const char *const *choices, bool ignore_case)
{
    for (int i = 0; choices[i]; i++)
        if ((ignore_case ? g_ascii_strcasecmp : strcmp)(text, choices[i]) == 0)
            return i;
    return -1;
}

bool ks_parse_boolean(const char *text, bool *value)
{
    static const char *const yes[] = {"true", "1", "yes", "on", "t", "y", NULL};
    static const char *const no[] = {"false", "0", "no", "off", "f", "n", NULL};
    *value = ks_find_choice(text, yes, true) >= 0;
    return *value || ks_find_choice(text, no, true) >= 0;
}
