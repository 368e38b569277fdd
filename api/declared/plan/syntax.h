/* The little of SQL that declared lists read for themselves, as regular expressions. */
#pragma once

#include "db/sql/sql.h"

#define KS_NAME "(?:[\\w$]+|\"[^\"]+\"|`[^`]+`)"

/* A column, or a function call with its brackets balanced. It holds two groups. */
#define KS_OPERAND "(" KS_NAME "(?:\\." KS_NAME ")*(\\((?:[^()]++|(?-1))*\\))?(?:::\\w+)?)"

/* Patterns ignore case, and their dot takes line ends too. */
bool ks_matches(const char *pattern, const char *text);

/* The whole match and then its `count` groups, empty where unset; NULL if there is no match. */
GStrv ks_match_groups(const char *pattern, const char *text, int count);

bool ks_has_placeholder(const ks_dialect *dialect, const char *sql);

/* Whether it is only a name, perhaps a qualified one. */
bool ks_is_column(const char *sql);

/* Whether it is several expressions, with commas between them and brackets around. */
bool ks_is_list(const char *sql);

bool ks_mentions(const char *sql, const char *name);

/* A name without its quotes. Free it. */
char *ks_unquote(const char *name);

/* For a message: empty, unless the brackets of `sql` show that YAML has cut it at a comma. */
const char *ks_comma_advice(const char *sql);
