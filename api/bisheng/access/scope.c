#include "api/bisheng/access/scope.h"

#include <hiredis/hiredis.h>
#include <pthread.h>

#include "api/bisheng/compat/pickle.h"
#include "api/problem.h"

enum { REDIS_PORT = 6379 };

static const struct timeval TIMEOUT = {.tv_sec = 1};

struct ks_scopes {
    GUri *uri;
    long long ttl_seconds;
    pthread_mutex_t lock; /* Super admins are few, so they share one connection. */
    redisContext *redis;
    int64_t failed_at;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(redisReply, freeReplyObject)

/* Returns what is wrong with a URL, or NULL. An option such as ?db= is refused, not ignored. */
static const char *find_url_fault(GUri *uri)
{
    if (!uri || !g_str_equal(g_uri_get_scheme(uri), "redis") || !g_uri_get_host(uri) ||
        !g_uri_get_host(uri)[0] || g_uri_get_query(uri) || g_uri_get_fragment(uri) ||
        !g_regex_match_simple("^(/\\d*)?$", g_uri_get_path(uri), 0, 0))
        return "it must be redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]";
    const char *password = g_uri_get_password(uri);
    if (password && g_regex_match_simple("^gAAAA[\\w=-]{40,}$", password, 0, 0))
        return "its password is still BiSheng's ciphertext; "
               "print the working URL with bisheng-env.py";
    return NULL;
}

ks_scopes *ks_scopes_new(const ks_bisheng_config *config, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(config->redis_url, G_URI_FLAGS_HAS_PASSWORD, NULL);
    const char *fault = find_url_fault(uri);
    if (fault) {
        ks_config_fail(error, "redis_url", "%s", fault);
        return NULL;
    }
    ks_scopes *scopes = g_new0(ks_scopes, 1);
    scopes->uri = g_steal_pointer(&uri);
    scopes->ttl_seconds = config->admin_scope_ttl / G_USEC_PER_SEC;
    pthread_mutex_init(&scopes->lock, NULL);
    return scopes;
}

void ks_scopes_free(ks_scopes *scopes)
{
    g_clear_pointer(&scopes->redis, redisFree);
    g_uri_unref(scopes->uri);
    pthread_mutex_destroy(&scopes->lock);
    g_free(scopes);
}

static redisReply *command(ks_scopes *scopes, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(redisReply) reply =
        scopes->redis->err ? NULL : redisvCommand(scopes->redis, format, arguments);
    va_end(arguments);
    /* BiSheng takes a key of the wrong type for no scope, so that is no failure. */
    if (reply && (reply->type != REDIS_REPLY_ERROR || g_str_has_prefix(reply->str, "WRONGTYPE")))
        return g_steal_pointer(&reply);
    g_set_error(error, KS_CONFIG_ERROR, 0, "%s", reply ? reply->str : scopes->redis->errstr);
    g_clear_pointer(&scopes->redis, redisFree);
    return NULL;
}

static bool connect_to_redis(ks_scopes *scopes, GError **error)
{
    GUri *uri = scopes->uri;
    const char *user = g_uri_get_user(uri), *password = g_uri_get_password(uri);
    const char *path = g_uri_get_path(uri);
    int port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : REDIS_PORT;
    scopes->redis = redisConnectWithTimeout(g_uri_get_host(uri), port, TIMEOUT);
    if (!scopes->redis->err)
        redisSetTimeout(scopes->redis, TIMEOUT);

    if (password && password[0]) {
        g_autoptr(redisReply) reply = user && user[0]
                                          ? command(scopes, error, "AUTH %s %s", user, password)
                                          : command(scopes, error, "AUTH %s", password);
        if (!reply)
            return false;
    }
    g_autoptr(redisReply) selected =
        command(scopes, error, "SELECT %s", path[0] && path[1] ? path + 1 : "0");
    return selected != NULL;
}

static bool read_scope(ks_scopes *scopes, long long user, int64_t *tenant, GError **error)
{
    if (!scopes->redis && !connect_to_redis(scopes, error))
        return false;
    g_autoptr(redisReply) value = command(scopes, error, "GET admin_scope:%lld", user);
    if (!value)
        return false;
    *tenant = value->type == REDIS_REPLY_STRING ? ks_unpickle_id(value->str, value->len) : 0;
    /* A failure is ignored here, because a read-only account still knows the scope. */
    if (*tenant)
        freeReplyObject(
            command(scopes, NULL, "EXPIRE admin_scope:%lld %lld", user, scopes->ttl_seconds));
    return true;
}

bool ks_scopes_read(ks_scopes *scopes, int64_t user, int64_t *tenant, GError **error)
{
    g_autoptr(GError) failure = NULL;
    int64_t asked_at = g_get_monotonic_time();
    pthread_mutex_lock(&scopes->lock);
    /*
     * Requests that waited during a failure share it, so that they do not each wait for a timeout.
     * An idle connection may have died, so a failure on it is tried again on a new one.
     */
    bool may_try = scopes->failed_at < asked_at;
    bool done = may_try && ((scopes->redis && read_scope(scopes, user, tenant, NULL)) ||
                            read_scope(scopes, user, tenant, &failure));
    if (failure && !scopes->failed_at)
        g_warning("redis: %s", failure->message);
    if (may_try)
        scopes->failed_at = done ? 0 : g_get_monotonic_time();
    pthread_mutex_unlock(&scopes->lock);
    return done ||
           ks_api_fail(error, KS_API_UNAVAILABLE, "The admin's tenant scope cannot be read now.");
}
