#include "server/service.h"

#include "api/declared/declared.h"

enum { REFRESH_INTERVAL = G_USEC_PER_SEC / 2, READY_TIMEOUT = 2 * G_USEC_PER_SEC };

struct ks_shared {
    void *thing;
    GDestroyNotify release;
    ks_config *config; /* that it was made from, and may point into */
};

/* NULL if `thing` is. */
static ks_shared *shared_new(const ks_service *service, void *thing, GDestroyNotify release)
{
    if (!thing)
        return NULL;
    ks_shared *shared = g_rc_box_new(ks_shared);
    *shared = (ks_shared){thing, release, ks_config_ref(service->config)};
    return shared;
}

static void clear_shared(void *data)
{
    ks_shared *shared = data;
    shared->release(shared->thing);
    ks_config_free(shared->config);
}

static void shared_unref(ks_shared *shared)
{
    g_rc_box_release_full(shared, clear_shared);
}

static ks_session session_for(const ks_service *service, int64_t timeout)
{
    return (ks_session){.db = service->pager.db, .deadline = g_get_monotonic_time() + timeout};
}

static bool refresh(ks_service *service, GError **error)
{
    g_auto(ks_session) session =
        session_for(service, MAX(service->config->timeout, 10 * G_USEC_PER_SEC));
    session.request_context = &service->refresh_context;
    bool is_sound = !service->bisheng || ks_bisheng_refresh(service->bisheng, &session, error);
    if (g_error_matches(*error, KS_DB_ERROR, KS_DB_ERROR_SCHEMA))
        g_prefix_error(error, "BiSheng's tables are not in this database "
                              "(without BiSheng, run `keysetd migrate up --create-tables`): ");
    /* One broken list must not leave the others with an old plan. */
    for (guint i = 0; i < service->declared->len; i++) {
        if (g_error_matches(*error, KS_DB_ERROR, KS_DB_ERROR_DOWN))
            break;
        is_sound &=
            ks_declared_refresh(service->declared->pdata[i], &session, is_sound ? error : NULL);
    }
    return is_sound;
}

/* Takes `fault`, which may be NULL, and logs when things change. */
static void note_fault(ks_service *service, GError *fault)
{
    pthread_mutex_lock(&service->lock);
    if (fault &&
        !(service->fault && g_error_matches(fault, service->fault->domain, service->fault->code)))
        g_warning("%s", fault->message);
    else if (!fault && service->fault)
        g_message("the database answers again");
    g_clear_error(&service->fault);
    service->fault = fault;
    service->was_ever_ready |= !fault;
    pthread_mutex_unlock(&service->lock);
}

static void refresh_again(void *data)
{
    ks_service *service = data;
    g_autoptr(GError) fault = NULL;
    if (refresh(service, &fault) || !ks_request_is_cancelled(&service->refresh_context))
        note_fault(service, g_steal_pointer(&fault));
}

/* /a/{x} and /a/{y} are the same route. */
static bool check_paths(const ks_service *service, GError **error)
{
    static const char *const reserved[] = {"/healthz", "/readyz", "/metrics", "/openapi.json",
                                           NULL};
    g_autoptr(GRegex) parameter = g_regex_new("\\{\\w+\\}", 0, 0, NULL);
    g_autoptr(GHashTable) shapes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < service->lists->len; i++) {
        const ks_list *list = service->lists->pdata[i];
        if (g_strv_contains(reserved, list->path) ||
            !g_hash_table_add(
                shapes, g_regex_replace_literal(parameter, list->path, -1, 0, "{}", 0, NULL))) {
            guint first_declared = service->lists->len - service->declared->len;
            return ks_config_fail(error, service->config->lists[i - first_declared]->location,
                                  "the path %s is taken", list->path);
        }
    }
    return true;
}

static bool add_lists(ks_service *service, GError **error)
{
    const ks_config *config = service->config;
    if (config->bisheng) {
        service->bisheng =
            ks_bisheng_new(config->bisheng, service->permissions, service->lists, error);
        if (!service->bisheng)
            return false;
    }
    for (size_t i = 0; i < ks_array_length(config->lists); i++) {
        ks_list *list = ks_declared_new(config->lists[i], config->auth, service->permissions);
        g_ptr_array_add(service->declared, list);
        g_ptr_array_add(service->lists, list);
    }
    return check_paths(service, error);
}

static bool is_outage(const ks_service *service, const GError *error)
{
    /* A missing SQLite file is a mistake, not an outage. */
    return error->domain == KS_DB_ERROR && error->code != KS_DB_ERROR_URL &&
           error->code < KS_DB_ERROR_SCHEMA &&
           !(error->code == KS_DB_ERROR_DOWN && ks_db_dialect(service->pager.db)->id == KS_SQLITE);
}

static bool open_database(ks_service *service, const ks_service *earlier, GError **error)
{
    const ks_config *config = service->config, *old = earlier ? earlier->config : NULL;
    ks_db_options options = {.pool_size = config->pool_size, .timeout = config->timeout};
    /* SQLite's file may have been replaced. */
    if (old && g_str_equal(config->database, old->database) &&
        config->pool_size == old->pool_size && config->timeout == old->timeout &&
        ks_db_dialect(earlier->pager.db)->id != KS_SQLITE)
        service->shared_db = g_rc_box_acquire(earlier->shared_db);
    else
        service->shared_db = shared_new(service, ks_db_open(config->database, &options, error),
                                        (GDestroyNotify)ks_db_close);
    service->pager.db = service->shared_db ? service->shared_db->thing : NULL;
    return service->shared_db != NULL;
}

static bool open_permissions(ks_service *service, const ks_service *earlier, GError **error)
{
    const ks_openfga_config *config = service->config->openfga;
    if (!config)
        return true;
    /* Files are read again. */
    if (config->url && earlier && earlier->permissions &&
        ks_openfga_config_equal(config, earlier->config->openfga))
        service->shared_permissions = g_rc_box_acquire(earlier->shared_permissions);
    else
        service->shared_permissions = shared_new(service, ks_permissions_open(config, error),
                                                 (GDestroyNotify)ks_permissions_close);
    service->permissions = service->shared_permissions ? service->shared_permissions->thing : NULL;
    return service->permissions != NULL;
}

ks_service *ks_service_open(const ks_config *config, const ks_service *earlier, GError **error)
{
    g_autoptr(ks_service) service = g_new(ks_service, 1);
    *service = (ks_service){
        .config = ks_config_ref(config),
        .pager = {.keyring = ks_keyring_new(config->cursor_keys),
                  .scan_budget = config->scan_budget},
        .declared = g_ptr_array_new_with_free_func((GDestroyNotify)ks_declared_free),
        .lists = g_ptr_array_new(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!open_database(service, earlier, error) || !open_permissions(service, earlier, error) ||
        !add_lists(service, error))
        return NULL;
    if (service->bisheng && earlier && earlier->bisheng &&
        g_str_equal(config->database, earlier->config->database))
        ks_bisheng_inherit(service->bisheng, earlier->bisheng);

    GError *fault = NULL;
    if (!refresh(service, &fault) && !is_outage(service, fault)) {
        g_propagate_error(error, fault);
        return NULL;
    }
    note_fault(service, fault);
    service->refresher = ks_ticker_start(REFRESH_INTERVAL, refresh_again, service);
    return g_steal_pointer(&service);
}

void ks_service_close(ks_service *service)
{
    service->refresh_context.is_cancelled = true;
    g_clear_pointer(&service->refresher, ks_ticker_stop);
    g_ptr_array_unref(service->lists);
    g_ptr_array_unref(service->declared);
    g_clear_pointer(&service->bisheng, ks_bisheng_free);
    g_clear_pointer(&service->shared_permissions, shared_unref);
    g_clear_pointer(&service->shared_db, shared_unref);
    ks_keyring_free(service->pager.keyring);
    ks_config_free(service->config);
    g_clear_error(&service->fault);
    g_free(service);
}

/* Once proven, always: a list that breaks breaks on every replica, and the others must go on. */
static bool was_ever_ready(ks_service *service, GError **error)
{
    pthread_mutex_lock(&service->lock);
    bool proven = service->was_ever_ready;
    if (!proven)
        g_propagate_error(error, g_error_copy(service->fault));
    pthread_mutex_unlock(&service->lock);
    return proven;
}

bool ks_service_is_ready(ks_service *service, GError **error)
{
    g_auto(ks_session) session = session_for(service, READY_TIMEOUT);
    return was_ever_ready(service, error) && ks_session_ping(&session, error) &&
           (!service->permissions ||
            ks_permissions_ready(service->permissions, service->bisheng != NULL, error)) &&
           (!service->bisheng || ks_bisheng_ready(service->bisheng, error));
}
