/*
 * Adds and removes the indexes that a list provider needs. There is no bookkeeping table: the
 * database's catalog says what is done, so a run may be interrupted and repeated at any point.
 */
#pragma once

#include "db/db.h"
#include "migrations/steps.h"

/* A provider's migrations. */
typedef struct {
    /* Returns the ks_migration_steps for the session's database, in the order of `up`. */
    GPtrArray *(*list_steps)(ks_session *session, GError **error);
    const char *indexed_tables;       /* These are analysed after `up`, with commas between them. */
    const char *missing_table_advice; /* This ends the message about a table that is missing. */
} ks_migrations;

typedef enum { KS_MIGRATE_UP, KS_MIGRATE_DOWN, KS_MIGRATE_STATUS } ks_migrate_action;

typedef struct {
    bool create_tables;
    bool with_columns; /* Add the optional columns too. */
    bool blocking;     /* Lock writers out while building, which is quicker. */
    bool print_only;   /* Report the SQL instead of running it. */
    unsigned attempts; /* A statement that cannot get its lock is tried this many times. */
    void (*report)(const char *line, void *data); /* This may be NULL. */
    void *report_data;
} ks_migrate_options;

/* The session's database must be writable, except for a status or with `print_only`. */
bool ks_migrate(const ks_migrations *migrations, ks_session *session, ks_migrate_action action,
                const ks_migrate_options *options, GError **error) G_GNUC_WARN_UNUSED_RESULT;
