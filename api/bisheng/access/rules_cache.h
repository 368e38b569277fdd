/*
 * Keeps the parsed rules, which can be megabytes, until their rows change.
 *
 * update_time has whole seconds, so a second write within one second leaves it as it was. It is
 * therefore trusted only once the content has been read after that second ended; until then,
 * requests read the content again and compare it. Thread-safe.
 */
#pragma once

#include "api/bisheng/access/rules.h"
#include "db/db.h"

#define KS_MODELS_KEY "permission_relation_models_v1"
#define KS_BINDINGS_KEY "permission_relation_model_bindings_v1"
#define KS_RULE_KEYS_SQL "`key` IN ('" KS_MODELS_KEY "', '" KS_BINDINGS_KEY "')"

/* The two rows' update_time, empty for a missing row. */
typedef struct {
    char times[2][KS_SCALAR_SIZE];
    int64_t read_at; /* just before the statement that read them; monotonic */
} ks_rule_versions;

void ks_rule_versions_set(ks_rule_versions *versions, const char *key, const char *update_time);

typedef struct ks_rules_cache ks_rules_cache;

ks_rules_cache *ks_rules_cache_new(void);
ks_rules_cache *ks_rules_cache_ref(ks_rules_cache *cache);
void ks_rules_cache_unref(ks_rules_cache *cache);

/*
 * A reference to rules no older than `versions`. The session must still hold the connection that
 * read those, or it could wait for one while all who have one wait for it.
 */
ks_rules *ks_rules_cache_get(ks_rules_cache *cache, ks_session *session,
                             const ks_rule_versions *versions, GError **error);

/* Looks for a change. Rules that cannot be parsed are no failure here. */
bool ks_rules_cache_refresh(ks_rules_cache *cache, ks_session *session,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;
