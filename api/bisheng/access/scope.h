/*
 * A super admin's scope is the tenant that they have switched to. BiSheng keeps it in Redis.
 * Thread-safe.
 */
#pragma once

#include "api/bisheng/settings.h"

typedef struct ks_scopes ks_scopes;

/* Checks the URL, but connects only at the first read. It keeps no pointer into `config`. */
ks_scopes *ks_scopes_new(const ks_bisheng_config *config, GError **error);
void ks_scopes_free(ks_scopes *scopes);

/* Sets `tenant`, to 0 if there is no scope, and renews the scope as BiSheng would. */
bool ks_scopes_read(ks_scopes *scopes, int64_t user, int64_t *tenant,
                    GError **error) G_GNUC_WARN_UNUSED_RESULT;
