#include "api/bisheng/access/rules_cache.h"

#include <malloc.h>
#include <pthread.h>
#include <string.h>

#include "api/cursor.h"

enum { KEY, TIME, VALUE, NOW };

#define CONTENT_SQL(now)                                                                           \
    "SELECT `key`, update_time, value, " now " FROM config WHERE " KS_RULE_KEYS_SQL

/* The clock is read in the zone that BiSheng's sessions have, not in keysetd's UTC. */
static const char *const content_sql[KS_DIALECT_COUNT] = {
    [KS_POSTGRES] = CONTENT_SQL(
        "now() AT TIME ZONE (SELECT reset_val FROM pg_settings WHERE name = 'TimeZone')"),
    [KS_MYSQL] = CONTENT_SQL("CONVERT_TZ(NOW(), '+00:00', @@global.time_zone)"),
    [KS_SQLITE] = CONTENT_SQL("CURRENT_TIMESTAMP"),
    [KS_DM8] = CONTENT_SQL("LOCALTIMESTAMP"),
};

struct ks_rules_cache {
    pthread_mutex_t lock;
    ks_rule_versions versions; /* as read with the content */
    int64_t versions_since;    /* when they were first seen */
    bool is_settled;
    ks_digest digests[2];
    ks_rules *rules; /* the latest that could be parsed */
    GError *fault;   /* if the content now cannot */
};

static size_t slot_of(const char *key)
{
    return g_ascii_strcasecmp(key, KS_BINDINGS_KEY) == 0;
}

void ks_rule_versions_set(ks_rule_versions *versions, const char *key, const char *update_time)
{
    g_strlcpy(versions->times[slot_of(key)], update_time, KS_SCALAR_SIZE);
}

static bool same_versions(const ks_rule_versions *a, const ks_rule_versions *b)
{
    return g_str_equal(a->times[0], b->times[0]) && g_str_equal(a->times[1], b->times[1]);
}

ks_rules_cache *ks_rules_cache_new(void)
{
    ks_rules_cache *cache = g_atomic_rc_box_new0(ks_rules_cache);
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

ks_rules_cache *ks_rules_cache_ref(ks_rules_cache *cache)
{
    return g_atomic_rc_box_acquire(cache);
}

static void clear_cache(void *data)
{
    ks_rules_cache *cache = data;
    ks_rules_unref(cache->rules);
    g_clear_error(&cache->fault);
    pthread_mutex_destroy(&cache->lock);
}

void ks_rules_cache_unref(ks_rules_cache *cache)
{
    g_atomic_rc_box_release_full(cache, clear_cache);
}

static bool second_has_ended(ks_row row)
{
    char then[sizeof "2025-01-02 03:04:05"];
    g_strlcpy(then, row[TIME].text, sizeof then);
    return strncmp(row[NOW].text, g_strdelimit(then, "T", ' '), sizeof then - 1) > 0;
}

static void parse_if_changed(ks_rules_cache *cache, const ks_value content[2])
{
    ks_digest digests[2] = {ks_digest_of(content[0].text, content[0].length),
                            ks_digest_of(content[1].text, content[1].length)};
    if (memcmp(digests, cache->digests, sizeof digests) == 0)
        return;
    memcpy(cache->digests, digests, sizeof digests);

    g_clear_error(&cache->fault);
    ks_rules *rules = ks_rules_parse(content[0].text, content[1].text, cache->rules, &cache->fault);
    if (!rules) {
        g_warning("%s; only admins are served until that is mended", cache->fault->message);
        return;
    }
    ks_rules_unref(cache->rules);
    cache->rules = rules;
    malloc_trim(0); /* Parsing took ten times the memory that the rules keep. */
}

static bool reread(ks_rules_cache *cache, ks_session *session, GError **error)
{
    ks_rule_versions versions = {.read_at = g_get_monotonic_time()};
    const char *sql = content_sql[ks_db_dialect(session->db)->id];
    g_autoptr(ks_rows) rows = ks_session_select(session, sql, NULL, error);
    if (!rows)
        return false;

    ks_value content[2] = {KS_NULL_VALUE, KS_NULL_VALUE};
    bool have_ended = true;
    for (size_t i = 0; i < rows->count; i++) {
        ks_row row = ks_rows_at(rows, i);
        ks_rule_versions_set(&versions, row[KEY].text, row[TIME].text);
        content[slot_of(row[KEY].text)] = row[VALUE];
        have_ended &= second_has_ended(row);
    }
    if (!cache->versions_since || !same_versions(&versions, &cache->versions))
        cache->versions_since = g_get_monotonic_time();
    /* Having watched a stamp for a second also covers a writer whose clock is behind. */
    cache->is_settled = have_ended && versions.read_at - cache->versions_since >= G_USEC_PER_SEC;
    cache->versions = versions;
    parse_if_changed(cache, content);
    return true;
}

/* With the lock held. Those who waited for it share a read that began after their own. */
static bool catch_up(ks_rules_cache *cache, ks_session *session, const ks_rule_versions *versions,
                     GError **error)
{
    return cache->versions.read_at >= versions->read_at ||
           (cache->is_settled && same_versions(versions, &cache->versions)) ||
           reread(cache, session, error);
}

/* Its holder may be waiting for a database that hangs. */
static bool lock_in_time(ks_rules_cache *cache, const ks_session *session, GError **error)
{
    int64_t end =
        g_get_real_time() + MIN(session->deadline - g_get_monotonic_time(), G_TIME_SPAN_DAY);
    struct timespec until = {end / G_USEC_PER_SEC, end % G_USEC_PER_SEC * 1000};
    if (pthread_mutex_timedlock(&cache->lock, &until) == 0)
        return true;
    g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_TIMEOUT, "the bindings were not read in time");
    return false;
}

ks_rules *ks_rules_cache_get(ks_rules_cache *cache, ks_session *session,
                             const ks_rule_versions *versions, GError **error)
{
    ks_rules *rules = NULL;
    if (!lock_in_time(cache, session, error))
        return NULL;
    if (catch_up(cache, session, versions, error)) {
        if (cache->fault)
            g_propagate_error(error, g_error_copy(cache->fault));
        else
            rules = ks_rules_ref(cache->rules);
    }
    pthread_mutex_unlock(&cache->lock);
    return rules;
}

bool ks_rules_cache_refresh(ks_rules_cache *cache, ks_session *session, GError **error)
{
    ks_rule_versions versions = {.read_at = g_get_monotonic_time()};
    g_autoptr(ks_rows) rows = ks_session_select(
        session, "SELECT `key`, update_time FROM config WHERE " KS_RULE_KEYS_SQL, NULL, error);
    if (!rows)
        return false;
    for (size_t i = 0; i < rows->count; i++)
        ks_rule_versions_set(&versions, ks_rows_at(rows, i)[KEY].text,
                             ks_rows_at(rows, i)[TIME].text);

    if (!lock_in_time(cache, session, error))
        return false;
    bool done = catch_up(cache, session, &versions, error);
    pthread_mutex_unlock(&cache->lock);
    return done;
}
