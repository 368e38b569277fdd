/*
 * Parameters, read as BiSheng reads them: unknown ones are ignored, and the last value wins. A bad
 * value is noted in the call, for ks_bisheng_call_admit() to refuse, and counts as absent until
 * then. Every value read is bound to the cursor, and numbers become SQL parameters of the same
 * name.
 */
#pragma once

#include "api/list.h"

enum { KS_MAX_IDS = 500 };

/* Sets the query's page size. */
void ks_read_page_size(ks_query *query);

/* NULL if it is absent or empty. */
const char *ks_read_string(ks_query *query, const char *name);

/* Whether it was given. `value` may be NULL. */
bool ks_read_int(ks_query *query, const char *name, int64_t *value);
/* From 0, the default, to `last`. */
size_t ks_read_int_choice(ks_query *query, const char *name, size_t last);
int64_t ks_read_path_int(ks_query *query, const char *name);

bool ks_read_bool(ks_query *query, const char *name);

/* The index of the value in `choices`, which ends with NULL, or else `fallback`. */
size_t ks_read_choice(ks_query *query, const char *name, const char *const *choices,
                      size_t fallback, bool any_case);

/* Numbers, which the query keeps. */
typedef struct {
    const int64_t *values;
    size_t count;
} ks_ints;

bool ks_ints_contain(ks_ints ints, int64_t number);

/* a=1&a=2 */
ks_ints ks_read_repeated_ints(ks_query *query, const char *name);
/* a=1,2 where what is no number is dropped */
ks_ints ks_read_joined_ints(ks_query *query, const char *name);
