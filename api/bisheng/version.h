/*
 * Refuses a BiSheng whose version keysetd does not know. A later release may keep its permissions
 * in another way, and keysetd would then show too much with no sign of it. BiSheng's migration
 * tool, Alembic, records the version in table alembic_version. Thread-safe.
 */
#pragma once

#include "db/db.h"

/* The rows that hold an unknown version. The statement needs ks_version_bind(). */
#define KS_UNKNOWN_VERSIONS_SQL " FROM alembic_version WHERE version_num NOT IN (:known_versions)"

/* Callers are told only this. The version itself is for operators. */
#define KS_UNKNOWN_VERSION_MESSAGE "keysetd does not know this version of BiSheng."

typedef struct ks_version ks_version;

/* `accepted` is the operator's comma-separated list of further versions, or NULL. It is copied. */
ks_version *ks_version_new(const char *accepted);
void ks_version_free(ks_version *version);

/* Reads the table again, and logs any change. An unknown version is no failure here. */
bool ks_version_refresh(ks_version *version, ks_session *session,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Fails with KS_API_UNAVAILABLE if the last refresh found an unknown version, and names it. */
bool ks_version_is_known(ks_version *version, GError **error);

/* Sets the parameter :known_versions, unless the table is known to be absent. Returns which. */
bool ks_version_bind(const ks_version *version, ks_params *params);
