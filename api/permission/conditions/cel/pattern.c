#include "api/permission/conditions/cel/pattern.h"

#include <string.h>

/* These are the parts of a covered pattern. None of them can begin an option or a named class. */
#define ESCAPE "\\\\[dws!-/:-@[-`{-~]"
#define CLASS "\\[\\^?+(?![:.=])(?:[^][\\\\]|" ESCAPE ")++\\]"
#define ATOM "(?:[^][\\\\{}()*+?|^$]|" ESCAPE "|" CLASS ")"
#define COUNT "\\{[1-9]?[0-9](?:,(?:[1-9]?[0-9])?)?\\}"
#define PIECE ATOM "(?:(?:[*+?]|" COUNT ")\\?\?)?|\\((?:\\?:)?|\\)(?:[*+?]\\?\?)?|[|^$]"

GRegex *ks_cel_pattern_new(const char *pattern)
{
    if (!g_regex_match_simple("\\A(?:" PIECE ")*+\\z", pattern, 0, 0))
        return NULL;
    /* PCRE backtracks, so it needs a limit where RE2 needs none. */
    g_autofree char *limited = g_strconcat("(*LIMIT_MATCH=10000)(*LF)", pattern, NULL);
    return g_regex_new(limited, G_REGEX_DOLLAR_ENDONLY, 0, NULL);
}

/* PCRE's \d, \w and \s take more characters than RE2's, but none that is printable ASCII. */
static bool could_differ(const char *pattern, const char *text)
{
    if (!strstr(pattern, "\\d") && !strstr(pattern, "\\w") && !strstr(pattern, "\\s"))
        return false;
    while (g_ascii_isprint(*text))
        text++;
    return *text;
}

ks_cel_value ks_cel_pattern_matches(const GRegex *pattern, const char *text)
{
    if (could_differ(g_regex_get_pattern(pattern), text))
        return ks_cel_unknown("\\d, \\w or \\s is matched against text that is not ASCII");
    g_autoptr(GError) error = NULL;
    bool matches = g_regex_match_full(pattern, text, -1, 0, 0, NULL, &error);
    return error ? ks_cel_unknown("a regular expression takes too long") : ks_cel_bool(matches);
}
