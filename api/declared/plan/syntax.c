#include "api/declared/plan/syntax.h"

#include <string.h>

enum { FLAGS = G_REGEX_CASELESS | G_REGEX_DOTALL };

bool ks_matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, (GRegexCompileFlags)FLAGS, 0);
}

GStrv ks_match_groups(const char *pattern, const char *text, int count)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, (GRegexCompileFlags)FLAGS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, 0, &match))
        return NULL;
    GStrv groups = g_new0(char *, count + 2);
    for (int i = 0; i <= count; i++)
        groups[i] =
            i < g_match_info_get_match_count(match) ? g_match_info_fetch(match, i) : g_strdup("");
    return groups;
}

bool ks_has_placeholder(const ks_dialect *dialect, const char *sql)
{
    size_t length;
    for (const char *at = sql; *at; at += length)
        if (ks_sql_token(dialect, sql, at, &length) == KS_TOKEN_PLACEHOLDER)
            return true;
    return false;
}

bool ks_is_column(const char *sql)
{
    return ks_matches("^(?!\\d)" KS_NAME "(\\." KS_NAME ")*$", sql);
}

bool ks_is_list(const char *sql)
{
    return ks_matches("^\\((?!\\s*SELECT\\b)(?:[^(),'\"`[]++|'[^']*'|\"[^\"]*\"|`[^`]*`|\\[[^]]*]"
                      "|(\\((?:[^()']++|'[^']*'|(?1))*\\)))*+,",
                      sql);
}

bool ks_mentions(const char *sql, const char *name)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *pattern = g_strdup_printf("(?<![\\w:])%s(?!\\w)", escaped);
    return ks_matches(pattern, sql);
}

const char *ks_comma_advice(const char *sql)
{
    return ks_matches("^((?:[^()]++|\\((?1)\\))*)$", sql)
               ? ""
               : " (in YAML, quote an expression that holds a comma)";
}

bool ks_is_volatile(const char *sql)
{
    return ks_matches(
        "(?<=\\()'now'|'(?:[^']|'')*'(*SKIP)(*FAIL)|(?<![\\w.`\"])(?:(?:NOW|SYSDATE|CURTIME|RAND|RANDOM|RANDOMBLOB|UUID|"
        "GEN_RANDOM_UUID|(?:UTC|CLOCK|STATEMENT|TRANSACTION)_TIMESTAMP)\\s*\\(|"
        "(?:UNIX_TIMESTAMP|UNIXEPOCH)\\s*\\(\\s*\\)|"
        "(?:CURRENT_TIME|CURRENT_TIMESTAMP|LOCALTIMESTAMP)\\b)",
        sql);
}
