/*
 * Binds any number of values as one parameter, and writes a SELECT that gives one row for each, in
 * the column `ks_value`. The statement is then the same for all lists, and has no limit on their
 * length. The module keeps no state.
 */
#pragma once

#include "db/sql/sql.h"

/* The values, and the column that they will be compared with. */
typedef struct ks_value_list {
    const ks_value *values;
    size_t count;
    const char *column;
    const char *from;      /* The tables that `column` is read from. */
    const char *collation; /* The column's collation, or NULL if it is unknown. */
} ks_value_list;

/*
 * Sets the parameter `name`, and returns the SELECT, which the caller frees. Returns NULL if the
 * dialect cannot carry these values exactly.
 */
char *ks_value_table(const ks_dialect *dialect, const ks_value_list *list, ks_params *params,
                     const char *name);
