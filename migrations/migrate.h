/*
 * Adds and removes the indexes that BiSheng's lists need. There is no bookkeeping table: the
 * database's catalog says what is done, so a run may be interrupted and repeated at any point.
 */
#pragma once

#include "db/db.h"

typedef enum { KS_MIGRATE_UP, KS_MIGRATE_DOWN, KS_MIGRATE_STATUS } ks_migrate_action;

typedef struct {
    bool create_tables;
    bool with_columns; /* on MariaDB too */
    bool blocking;     /* lock writers out, which is quicker */
    bool print_only;   /* report the SQL in place of running it */
    unsigned attempts; /* at each statement that cannot get its lock */
    void (*report)(const char *line);
} ks_migrate_options;

/* The session's database must be writable. */
bool ks_migrate(ks_session *session, ks_migrate_action action, const ks_migrate_options *options,
                GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The statements of a script, less their comments. Each ends with `;` at the end of a line. */
GStrv ks_script_split(const char *script);
