#include "server/service.h"

#include "api/registry.h"
#include "config/reserved.h"

enum {
    REFRESH_INTERVAL = G_USEC_PER_SEC / 2,
    MIN_REFRESH_TIMEOUT = 10 * G_USEC_PER_SEC,
    READY_TIMEOUT = 2 * G_USEC_PER_SEC,
};

/* Only the main thread opens and closes services, so the reference count need not be atomic. */
struct ks_shared_resource {
    void *resource;
    GDestroyNotify release;
    ks_config *config; /* The resource may point into the configuration that it was made from. */
};

/* Returns NULL if `resource` is NULL. */
static ks_shared_resource *shared_new(const ks_service *service, void *resource,
                                      GDestroyNotify release)
{
    if (!resource)
        return NULL;
    ks_shared_resource *shared = g_rc_box_new(ks_shared_resource);
    *shared = (ks_shared_resource){resource, release, ks_config_ref(service->config)};
    return shared;
}

static void clear_shared(void *data)
{
    ks_shared_resource *shared = data;
    shared->release(shared->resource);
    ks_config_unref(shared->config);
}

static void shared_unref(ks_shared_resource *shared)
{
    g_rc_box_release_full(shared, clear_shared);
}

/* Returns the first error, or NULL. The providers after it are still refreshed, if they can be. */
static GError *refresh_providers(ks_service *service)
{
    g_auto(ks_session) session = {
        .db = service->pager.db,
        .deadline = g_get_monotonic_time() + MAX(service->config->timeout, MIN_REFRESH_TIMEOUT),
        .request_context = &service->refresh_context,
    };
    GError *error = NULL;
    for (size_t i = 0; i < service->n_providers; i++) {
        const ks_open_provider *open = &service->providers[i];
        open->provider->refresh(open->state, &session, error ? NULL : &error);
        if (g_error_matches(error, KS_DB_ERROR, KS_DB_ERROR_DOWN))
            break;
    }
    return error;
}

/* Takes `error`, which may be NULL. It logs only changes, since an outage repeats its error. */
static void record_refresh(ks_service *service, GError *error)
{
    pthread_mutex_lock(&service->lock);
    const GError *previous = service->refresh_error;
    if (error && !g_error_matches(previous, error->domain, error->code))
        g_warning("%s", error->message);
    else if (!error && previous)
        g_message("the database answers again");
    g_clear_error(&service->refresh_error);
    service->refresh_error = error;
    service->was_ever_refreshed |= !error;
    pthread_mutex_unlock(&service->lock);
}

static void refresh_on_tick(void *data)
{
    ks_service *service = data;
    g_autoptr(GError) error = refresh_providers(service);
    /* Closing the service cancels a refresh that is under way, which is not worth a warning. */
    if (!error || !ks_request_is_cancelled(&service->refresh_context))
        record_refresh(service, g_steal_pointer(&error));
}

/* Parameter names are ignored, because /a/{x} and /a/{y} match the same requests. */
static bool check_paths(const ks_service *service, GError **error)
{
    g_autoptr(GRegex) parameter = g_regex_new("\\{\\w+\\}", 0, 0, NULL);
    g_autoptr(GHashTable) patterns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < service->lists->len; i++) {
        const ks_list *list = service->lists->pdata[i];
        for (ks_route route = 0; route < KS_N_ROUTES; route++) {
            const char *path = ks_list_path(list, route);
            if (!path)
                continue;
            char *pattern = g_regex_replace_literal(parameter, path, -1, 0, "{}", 0, NULL);
            if (!g_hash_table_add(patterns, pattern) || ks_is_reserved_path(path)) {
                g_assert(list->location);
                return ks_config_fail(error, list->location, "the path %s is taken", path);
            }
        }
    }
    return true;
}

static void inherit(const ks_open_provider *open, const ks_service *earlier)
{
    for (size_t i = 0; open->provider->inherit && i < earlier->n_providers; i++)
        if (earlier->providers[i].provider == open->provider)
            open->provider->inherit(open->state, earlier->providers[i].state);
}

static bool open_providers(ks_service *service, const ks_service *earlier, bool is_for_check,
                           GError **error)
{
    const ks_config *config = service->config;
    service->providers = g_new(ks_open_provider, ks_array_length(ks_providers));
    for (size_t i = 0; ks_providers[i]; i++) {
        ks_provider_context context = {config, config->extension_settings[i], service->permissions,
                                       is_for_check};
        if (!context.settings)
            continue;
        ks_open_provider open = {ks_providers[i],
                                 ks_providers[i]->open(&context, service->lists, error)};
        if (!open.state)
            return false;
        service->providers[service->n_providers++] = open;
        if (earlier && g_str_equal(config->database, earlier->config->database))
            inherit(&open, earlier);
    }
    return check_paths(service, error);
}

static bool is_outage(const ks_service *service, const GError *error)
{
    /* A missing database file is a mistake, not an outage. */
    return ks_db_is_unavailable(error) && error->code != KS_DB_ERROR_URL &&
           !(error->code == KS_DB_ERROR_DOWN && ks_db_dialect(service->pager.db)->is_file);
}

static bool open_database(ks_service *service, const ks_service *earlier, GError **error)
{
    const ks_config *config = service->config, *old = earlier ? earlier->config : NULL;
    ks_db_options options = {.pool_size = config->pool_size, .timeout = config->timeout};
    /* A database file may have been replaced, so a reload always opens it again. */
    if (old && g_str_equal(config->database, old->database) &&
        config->pool_size == old->pool_size && config->timeout == old->timeout &&
        !ks_db_dialect(earlier->pager.db)->is_file)
        service->shared_db = g_rc_box_acquire(earlier->shared_db);
    else
        service->shared_db = shared_new(service, ks_db_open(config->database, &options, error),
                                        (GDestroyNotify)ks_db_close);
    service->pager.db = service->shared_db ? service->shared_db->resource : NULL;
    return service->shared_db != NULL;
}

/* Returns NULL if some list may ask anything. */
static ks_needs *gather_needs(const ks_config *config)
{
    g_autoptr(ks_needs) needs = ks_needs_new();
    for (size_t i = 0; ks_providers[i]; i++) {
        if (!config->extension_settings[i])
            continue;
        if (!ks_providers[i]->add_needs)
            return NULL;
        ks_providers[i]->add_needs(config->extension_settings[i], needs);
    }
    return g_steal_pointer(&needs);
}

static bool open_permissions(ks_service *service, const ks_service *earlier, GError **error)
{
    const ks_openfga_config *config = service->config->openfga;
    if (!config)
        return true;
    g_autoptr(ks_needs) needs = gather_needs(service->config);
    /* A model and tuples that come from files are not shared, so that a reload reads them again. */
    if (config->url && earlier && earlier->permissions &&
        ks_openfga_config_equal(config, earlier->config->openfga) &&
        ks_permissions_cover(earlier->permissions, needs))
        service->shared_permissions = g_rc_box_acquire(earlier->shared_permissions);
    else
        service->shared_permissions =
            shared_new(service, ks_permissions_open(config, g_steal_pointer(&needs), error),
                       (GDestroyNotify)ks_permissions_close);
    service->permissions =
        service->shared_permissions ? service->shared_permissions->resource : NULL;
    return service->permissions != NULL;
}

static unsigned three_quarters(unsigned count)
{
    return MAX(count * 3 / 4, 1);
}

static ks_pool_limits choose_pool_limits(const ks_config *config, unsigned n_lists)
{
    unsigned size = config->pool_size;
    unsigned per_list = config->pool_per_list ? config->pool_per_list
                        : n_lists > 1         ? three_quarters(size)
                                              : size;
    return (ks_pool_limits){
        .per_list = per_list,
        .per_caller = config->pool_per_caller ? config->pool_per_caller : three_quarters(per_list),
        /* Several lists may read one locked table, and their shares together would fill the pool.
         */
        .reserved = per_list < size ? MIN(size / 8, size - per_list) : 0,
        .max_wait = config->pool_wait,
    };
}

static ks_service *open_service(const ks_config *config, const ks_service *earlier,
                                bool is_for_check, GError **error)
{
    g_autoptr(ks_service) service = g_new(ks_service, 1);
    *service = (ks_service){
        .config = ks_config_ref(config),
        .pager = {.keyring = ks_keyring_new(config->cursor_keys),
                  .scan_budget = config->scan_budget},
        .lists = g_ptr_array_new(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!open_database(service, earlier, error) || !open_permissions(service, earlier, error) ||
        !open_providers(service, earlier, is_for_check, error))
        return NULL;
    service->pool_limits = choose_pool_limits(config, service->lists->len);

    GError *failure = refresh_providers(service);
    if (failure && !is_outage(service, failure)) {
        g_propagate_error(error, failure);
        return NULL;
    }
    record_refresh(service, failure);
    service->refresher = ks_ticker_start(REFRESH_INTERVAL, refresh_on_tick, service);
    return g_steal_pointer(&service);
}

ks_service *ks_service_open(const ks_config *config, const ks_service *earlier, GError **error)
{
    return open_service(config, earlier, false, error);
}

ks_service *ks_service_open_for_check(const ks_config *config, GError **error)
{
    return open_service(config, NULL, true, error);
}

void ks_service_close(ks_service *service)
{
    service->refresh_context.is_cancelled = true;
    g_clear_pointer(&service->refresher, ks_ticker_stop);
    g_ptr_array_unref(service->lists);
    for (size_t i = 0; i < service->n_providers; i++)
        service->providers[i].provider->close(service->providers[i].state);
    g_free(service->providers);
    g_clear_pointer(&service->shared_permissions, shared_unref);
    g_clear_pointer(&service->shared_db, shared_unref);
    ks_keyring_free(service->pager.keyring);
    ks_config_unref(service->config);
    g_clear_error(&service->refresh_error);
    g_free(service);
}

/*
 * A later failure does not make the service unready. A list that breaks does so on every replica,
 * and taking them all out of service would stop the other lists too.
 */
static bool was_ever_refreshed(ks_service *service, GError **error)
{
    pthread_mutex_lock(&service->lock);
    bool was_refreshed = service->was_ever_refreshed;
    if (!was_refreshed)
        g_propagate_error(error, g_error_copy(service->refresh_error));
    pthread_mutex_unlock(&service->lock);
    return was_refreshed;
}

static bool has_list_without_openfga(const ks_service *service)
{
    for (guint i = 0; i < service->lists->len; i++)
        if (((const ks_list *)service->lists->pdata[i])->works_without_openfga)
            return true;
    return false;
}

static bool are_permissions_ready(const ks_service *service, GError **error)
{
    /* An outage of OpenFGA reaches every replica, and must not stop the lists that do without it.
     */
    if (!service->permissions ||
        (ks_permissions_has_loaded(service->permissions) && has_list_without_openfga(service)))
        return true;
    bool needs_index = false;
    for (size_t i = 0; i < service->n_providers; i++)
        needs_index |= service->providers[i].provider->needs_tuple_index;
    return ks_permissions_ready(service->permissions, needs_index, error);
}

static bool are_providers_ready(const ks_service *service, GError **error)
{
    for (size_t i = 0; i < service->n_providers; i++) {
        const ks_open_provider *open = &service->providers[i];
        if (open->provider->ready && !open->provider->ready(open->state, error))
            return false;
    }
    return true;
}

bool ks_service_is_ready(ks_service *service, GError **error)
{
    return was_ever_refreshed(service, error) &&
           ks_db_probe(service->pager.db, g_get_monotonic_time() + READY_TIMEOUT, error) &&
           are_permissions_ready(service, error) && are_providers_ready(service, error);
}
