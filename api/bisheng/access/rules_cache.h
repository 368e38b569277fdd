/*
 * Keeps the parsed rules, which can be megabytes, until their rows change.
 *
 * The column update_time has whole seconds, so another write within the same second does not change
 * it. The cache therefore trusts it only once the content has been read after that second ended.
 * Until then, requests read the content again and compare it. Thread-safe.
 */
#pragma once

#include "api/bisheng/access/rules.h"
#include "db/db.h"

#define KS_MODELS_KEY "permission_relation_models_v1"
#define KS_BINDINGS_KEY "permission_relation_model_bindings_v1"
#define KS_RULE_KEYS_SQL "`key` IN ('" KS_MODELS_KEY "', '" KS_BINDINGS_KEY "')"

/* The update_time of the two rows. It is empty for a missing row. */
typedef struct {
    char times[2][KS_SCALAR_SIZE];
    int64_t read_at; /* This is the monotonic time just before the statement that read them. */
} ks_rule_versions;

void ks_rule_versions_set(ks_rule_versions *versions, const char *key, const char *update_time);

/* Reads them with a statement of their own. A request gets them from its login instead. */
bool ks_rule_versions_read(ks_rule_versions *versions, ks_session *session,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;

typedef struct ks_rules_cache ks_rules_cache;

ks_rules_cache *ks_rules_cache_new(void);
ks_rules_cache *ks_rules_cache_ref(ks_rules_cache *cache);
void ks_rules_cache_unref(ks_rules_cache *cache);

/*
 * Returns a reference to rules that are no older than `versions`. The session must still hold its
 * connection. Otherwise it could wait for one, while all the requests that have one wait for it.
 */
ks_rules *ks_rules_cache_get(ks_rules_cache *cache, ks_session *session,
                             const ks_rule_versions *versions, GError **error);
