/*
 * Makes sure that a plan is used only with the schema that it was made for.
 *
 * The *fingerprint* is a hash of what the catalog says about the list's tables. Reading it costs a
 * statement, which is too much for every page. So each result has a *signature*, which costs next
 * to nothing and changes whenever the fingerprint might have (see api/scan/signature.h). The guard
 * reads the fingerprint only for a signature that it has not seen before. Thread-safe.
 */
#pragma once

#include "db/db.h"

typedef struct ks_schema_guard ks_schema_guard;

typedef enum {
    KS_FROM_CATALOG,     /* The query's rows say what the tables are like. */
    KS_FROM_DESCRIPTION, /* The query reads a table itself, and only describes its columns. */
} ks_fingerprint_source;

/* Reads the fingerprint with `query`, which must outlive the guard. The guard takes `params`. */
ks_schema_guard *ks_schema_guard_new(const char *query, ks_fingerprint_source source,
                                     ks_params *params, ks_session *session, GError **error);
void ks_schema_guard_free(ks_schema_guard *guard);

bool ks_schema_guards_agree(const ks_schema_guard *one, const ks_schema_guard *other);

/*
 * Fails with KS_DB_ERROR_SCHEMA if the schema changed before `arrived`. `signature` is that of a
 * result which has just been read, or 0 if there is none.
 */
bool ks_schema_guard_confirm(ks_schema_guard *guard, ks_session *session, uint64_t signature,
                             int64_t arrived, GError **error) G_GNUC_WARN_UNUSED_RESULT;
