/*
 * A list provider turns one top-level key of the configuration into lists. The server and the
 * commands know a provider only through this table. To add one, fill in a ks_provider and name it
 * in api/registry.c.
 *
 * open() returns the provider's state, which the other functions receive. One thread calls
 * refresh(), while any number of threads may answer requests and call ready() and describe().
 */
#pragma once

#include <jansson.h>

#include "api/list.h"
#include "api/permission/permissions.h"
#include "api/provider_demo.h"
#include "config/config.h"
#include "migrations/migrate.h"

/* What a provider is opened with. All that it points to outlives the provider's state. */
typedef struct {
    const ks_config *config;
    const void *settings;        /* This is what the provider's own key was read into. */
    ks_permissions *permissions; /* This is NULL if the configuration has no `openfga`. */
    bool is_for_check; /* refresh() leaves to check() the faults that check() can report. */
} ks_provider_context;

/* What `keysetd check` prints. It is an SQL script: findings are comments, and fixes are SQL. */
typedef struct {
    GString *script;
    unsigned faults;
} ks_check_output;

/* Returns a session with time enough to check one list. Each statement still has its timeout. */
static inline ks_session ks_check_session(ks_db *db)
{
    enum { TIMEOUT = 120 * G_USEC_PER_SEC };
    return (ks_session){.db = db, .deadline = g_get_monotonic_time() + TIMEOUT};
}

typedef struct {
    const ks_config_extension *settings;
    const ks_migrations *migrations; /* This may be NULL. */
    const ks_provider_demo *demo;    /* This may be NULL. */
    bool needs_tuple_index;          /* Its lists cannot be answered with BatchCheck alone. */

    /* Optional. Every command calls this first, to let it add SQLite functions, for example. */
    void (*install)(void);

    /* Optional. Adds the permission questions that its lists ask. Without it, all tuples load. */
    void (*add_needs)(const void *settings, ks_needs *needs);

    /* Appends its ks_lists, which the state owns, to `lists`. It must not wait for any server. */
    void *(*open)(const ks_provider_context *context, GPtrArray *lists, GError **error);

    /*
     * Optional. A reload that keeps the same database calls this right after open(), to carry
     * over what cannot be read again. `earlier` is still in use, and may be closed first.
     */
    void (*inherit)(void *state, const void *earlier);

    /*
     * Brings what it has cached from the database up to date. It is called once before serving,
     * where any error but an outage stops the server, and then about twice a second.
     */
    bool (*refresh)(void *state, ks_session *session, GError **error);

    /* Optional. Fails if it cannot answer, although the database and the permissions are ready. */
    bool (*ready)(void *state, GError **error);

    /* Adds its lists to a document from ks_openapi_new(). */
    bool (*describe)(void *state, ks_session *session, json_t *document, GError **error);

    /* Adds its findings for `keysetd check`. It fails only if it could not look. */
    bool (*check)(void *state, ks_db *db, ks_check_output *output, GError **error);

    void (*close)(void *state);
} ks_provider;
