/*
 * Reads parameters as BiSheng does: unknown ones are ignored, and the last value wins. A bad value
 * is recorded in the call, for ks_bisheng_call_admit() to refuse, and counts as absent until then.
 * The cursor is bound to every value that is read, and a number also becomes the SQL parameter of
 * the same name.
 */
#pragma once

#include "api/list.h"

/* Sets the query's page size. */
void ks_read_page_size(ks_query *query);

/* Returns NULL if the parameter is absent or empty. */
const char *ks_read_string(ks_query *query, const char *name);

/* Returns whether the parameter was given. `value` may be NULL. */
bool ks_read_int(ks_query *query, const char *name, int64_t *value);
/* Reads a number from 0, which is the default, to `last`. */
size_t ks_read_int_choice(ks_query *query, const char *name, size_t last);
int64_t ks_read_path_int(ks_query *query, const char *name);

bool ks_read_bool(ks_query *query, const char *name);

/* Returns the index of the value in `choices`, which ends with NULL, or else `fallback`. */
size_t ks_read_choice(ks_query *query, const char *name, const char *const *choices,
                      size_t fallback, bool any_case);

/* Numbers in ascending order. The query owns them. */
typedef struct {
    const int64_t *values;
    size_t count;
} ks_ints;

bool ks_ints_contain(ks_ints ints, int64_t number);

/* Reads the form a=1&a=2. */
ks_ints ks_read_repeated_ints(ks_query *query, const char *name);
/* Reads the form a=1,2, and skips any piece that is not an integer. */
ks_ints ks_read_joined_ints(ks_query *query, const char *name);
