/*
 * SQL functions that let a filter go by what a value means, whichever way an application has stored
 * it. db/dialects/predicates/sqlite.c writes the SQL that calls them. Each gives NULL for a value
 * that it cannot read.
 *
 *     keysetd_instant(x)            microseconds since 1970, or since midnight for a time alone
 *     keysetd_earliest(x, least)    a value below every stored time from x on
 *     keysetd_latest(x, greatest)   a value above every stored time up to x
 *     keysetd_boolean(x)            1 or 0 for a boolean's spelling, and otherwise x itself
 *     keysetd_number(x)             x as a number
 *     keysetd_cased(x)              x as a text in which LIKE tells capitals from small letters
 *     keysetd_bytes(x)              the blob whose hex is in x, which is written as ["00ff"]
 *
 * Lists call one more themselves. keysetd_words(x) is a query of FTS5 for all the words of x.
 */
#pragma once

#include "db/drivers/sqlite/sqlite.h"

void ks_sqlite_add_comparison_functions(void);
