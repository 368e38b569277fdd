#include "api/bisheng/access/rules_cache.h"

#include <malloc.h>
#include <pthread.h>
#include <string.h>

#include "api/cursor.h"
#include "util/clock.h"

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
    pthread_cond_t read_ended;
    bool is_reading; /* While it is set, the fields below belong to the thread that set it. */

    ks_rule_versions versions; /* These were read together with the content. */
    int64_t versions_since;    /* They were first seen at this time. */
    bool is_settled;           /* The content cannot change without a change to its versions. */
    ks_digest digests[2];
    ks_rules *rules; /* These are the latest rules that could be parsed. */
    GError *fault;   /* This is set if the current content cannot be parsed. */
};

static size_t index_of_key(const char *key)
{
    return g_ascii_strcasecmp(key, KS_BINDINGS_KEY) == 0;
}

void ks_rule_versions_set(ks_rule_versions *versions, const char *key, const char *update_time)
{
    g_strlcpy(versions->times[index_of_key(key)], update_time, KS_SCALAR_SIZE);
}

bool ks_rule_versions_read(ks_rule_versions *versions, ks_session *session, GError **error)
{
    *versions = (ks_rule_versions){.read_at = g_get_monotonic_time()};
    g_autoptr(ks_rows) rows = ks_session_select(
        session, "SELECT `key`, update_time FROM config WHERE " KS_RULE_KEYS_SQL, NULL, error);
    for (size_t i = 0; rows && i < rows->count; i++)
        ks_rule_versions_set(versions, ks_rows_at(rows, i)[KEY].text,
                             ks_rows_at(rows, i)[TIME].text);
    return rows != NULL;
}

static bool same_versions(const ks_rule_versions *a, const ks_rule_versions *b)
{
    return g_str_equal(a->times[0], b->times[0]) && g_str_equal(a->times[1], b->times[1]);
}

ks_rules_cache *ks_rules_cache_new(void)
{
    ks_rules_cache *cache = g_atomic_rc_box_new0(ks_rules_cache);
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->read_ended, NULL);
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
    pthread_cond_destroy(&cache->read_ended);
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
    g_assert(cache->is_reading);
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
        content[index_of_key(row[KEY].text)] = row[VALUE];
        have_ended &= second_has_ended(row);
    }
    if (!cache->versions_since || !same_versions(&versions, &cache->versions))
        cache->versions_since = g_get_monotonic_time();
    /* Waiting a second on our own clock as well covers a writer whose clock is behind. */
    cache->is_settled = have_ended && versions.read_at - cache->versions_since >= G_USEC_PER_SEC;
    cache->versions = versions;
    parse_if_changed(cache, content);
    return true;
}

/*
 * Call this with the lock held. It is released during a statement, so that the other requests can
 * give up at their deadlines if the database hangs. They share any read that began after their own.
 */
static bool catch_up(ks_rules_cache *cache, ks_session *session, const ks_rule_versions *versions,
                     GError **error)
{
    while (cache->is_reading) {
        if (!ks_wait_until(&cache->read_ended, &cache->lock, session->deadline)) {
            g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_TIMEOUT,
                        "the bindings were not read in time");
            return false;
        }
    }
    if (cache->versions.read_at >= versions->read_at ||
        (cache->is_settled && same_versions(versions, &cache->versions)))
        return true;

    cache->is_reading = true;
    pthread_mutex_unlock(&cache->lock);
    bool done = reread(cache, session, error);
    pthread_mutex_lock(&cache->lock);
    cache->is_reading = false;
    pthread_cond_broadcast(&cache->read_ended);
    return done;
}

ks_rules *ks_rules_cache_get(ks_rules_cache *cache, ks_session *session,
                             const ks_rule_versions *versions, GError **error)
{
    ks_rules *rules = NULL;
    pthread_mutex_lock(&cache->lock);
    if (catch_up(cache, session, versions, error)) {
        if (cache->fault)
            g_propagate_error(error, g_error_copy(cache->fault));
        else
            rules = ks_rules_ref(cache->rules);
    }
    pthread_mutex_unlock(&cache->lock);
    return rules;
}
