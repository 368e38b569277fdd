/*
 * The small part of SQL that declared lists read for themselves, with regular expressions. The
 * functions keep no state, and the caller frees every result that is not const.
 */
#pragma once

#include "db/sql/sql.h"

/* Matches one name, quoted or not. A quote inside it is doubled. */
#define KS_NAME "(?:[\\w$]+|(?:\"[^\"]*\")++|(?:`[^`]*`)++)"

/* Matches a column, or a function call with balanced brackets. It holds two groups. */
#define KS_OPERAND "(" KS_NAME "(?:\\." KS_NAME ")*(\\((?:[^()]++|(?-1))*\\))?(?:::\\w+)?)"

/* In this module a pattern ignores case, and its dot also matches the end of a line. */
bool ks_matches(const char *pattern, const char *text);

/*
 * Returns the whole match and then `count` groups, which are empty if unset, or NULL if no match.
 */
GStrv ks_match_groups(const char *pattern, const char *text, int count);

bool ks_has_placeholder(const ks_dialect *dialect, const char *sql);

/* Whether `sql` is only a name, which may be qualified. */
bool ks_is_column(const char *sql);

/* Whether `sql` is several expressions, with commas between them and brackets around them. */
bool ks_is_list(const char *sql);

/* Whether `sql` reads the clock or draws a random value. */
bool ks_is_volatile(const char *sql);

/* Whether `name` appears in `sql` as a whole word, other than as a placeholder. */
bool ks_mentions(const char *sql, const char *name);

/*
 * Returns a hint to append to an error message if `sql` has unbalanced brackets, which suggests
 * that YAML split it at a comma. Otherwise it returns an empty text.
 */
const char *ks_comma_advice(const char *sql);
