/*
 * The driver for SQLite, which runs in process. A value's type is its storage class, whatever its
 * column declares. driver.h gives the rules of ownership and threads.
 */
#pragma once

#include <sqlite3.h>

#include "db/drivers/driver.h"

extern const ks_driver ks_sqlite_driver;

/* An SQL function that always gives the same result for the same arguments. */
typedef struct {
    const char *name;
    int n_arguments;
    void (*call)(sqlite3_context *context, int n_arguments, sqlite3_value **arguments);
} ks_sqlite_function;

/*
 * Adds a function to every connection that is opened from now on. `function` must have static
 * storage. Adding it again does nothing. This is thread-safe.
 */
void ks_sqlite_add_function(const ks_sqlite_function *function);
