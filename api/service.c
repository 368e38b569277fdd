#include "api/service.h"

#include "api/declared/declared.h"

enum { TEND_INTERVAL = G_USEC_PER_SEC / 2, READY_TIMEOUT = 2 * G_USEC_PER_SEC };

static ks_session session_for(const ks_service *service, int64_t timeout)
{
    return (ks_session){.db = service->pager.db, .deadline = g_get_monotonic_time() + timeout};
}

static bool tend(ks_service *service, GError **error)
{
    g_auto(ks_session) session =
        session_for(service, MAX(service->config->timeout, 10 * G_USEC_PER_SEC));
    if (service->bisheng && !ks_bisheng_tend(service->bisheng, &session, error)) {
        if (g_error_matches(*error, KS_DB_ERROR, KS_DB_ERROR_SCHEMA))
            g_prefix_error(
                error,
                "BiSheng's tables are not in this database (without BiSheng, run `keysetd migrate up --create-tables`): ");
        return false;
    }
    for (guint i = 0; i < service->declared->len; i++)
        if (!ks_declared_tend(service->declared->pdata[i], &session, error))
            return false;
    return true;
}

/* Takes `fault`, which may be NULL, and logs when things change. Needs the lock. */
static void note_fault(ks_service *service, GError *fault)
{
    if (fault &&
        !(service->fault && g_error_matches(fault, service->fault->domain, service->fault->code)))
        g_warning("%s", fault->message);
    else if (!fault && service->fault)
        g_message("the database answers again");
    g_clear_error(&service->fault);
    service->fault = fault;
}

static void *keep_tending(void *data)
{
    ks_service *service = data;
    pthread_mutex_lock(&service->lock);
    while (!service->is_closing) {
        int64_t next = g_get_monotonic_time() + TEND_INTERVAL;
        struct timespec until = {next / G_USEC_PER_SEC, next % G_USEC_PER_SEC * 1000};
        if (pthread_cond_clockwait(&service->closed, &service->lock, CLOCK_MONOTONIC, &until) == 0)
            continue;
        pthread_mutex_unlock(&service->lock);
        GError *fault = NULL;
        tend(service, &fault);
        pthread_mutex_lock(&service->lock);
        note_fault(service, fault);
    }
    pthread_mutex_unlock(&service->lock);
    return NULL;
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
            return ks_config_fail(error, service->config->lists[i - first_declared]->place,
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
            ks_bisheng_new(config->bisheng, service->authority, service->lists, error);
        if (!service->bisheng)
            return false;
    }
    for (size_t i = 0; i < ks_count(config->lists); i++) {
        ks_list *list = ks_declared_new(config->lists[i], config->auth, service->authority);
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

ks_service *ks_service_open(const ks_config *config, GError **error)
{
    g_autoptr(ks_service) service = g_new(ks_service, 1);
    *service = (ks_service){
        .config = config,
        .pager = {.keyring = ks_keyring_new(config->cursor_keys),
                  .scan_budget = config->scan_budget},
        .declared = g_ptr_array_new_with_free_func((GDestroyNotify)ks_declared_free),
        .lists = g_ptr_array_new(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .closed = PTHREAD_COND_INITIALIZER,
    };
    ks_db_options options = {.pool_size = config->pool_size, .timeout = config->timeout};
    service->pager.db = ks_db_open(config->database, &options, error);
    if (!service->pager.db)
        return NULL;
    if (config->openfga && !(service->authority = ks_authority_open(config->openfga, error)))
        return NULL;
    if (!add_lists(service, error))
        return NULL;

    GError *fault = NULL;
    if (!tend(service, &fault) && !is_outage(service, fault)) {
        g_propagate_error(error, fault);
        return NULL;
    }
    note_fault(service, fault);
    service->is_tended = pthread_create(&service->tender, NULL, keep_tending, service) == 0;
    return g_steal_pointer(&service);
}

void ks_service_close(ks_service *service)
{
    pthread_mutex_lock(&service->lock);
    service->is_closing = true;
    pthread_cond_signal(&service->closed);
    pthread_mutex_unlock(&service->lock);
    if (service->is_tended)
        pthread_join(service->tender, NULL);

    g_ptr_array_unref(service->lists);
    g_ptr_array_unref(service->declared);
    g_clear_pointer(&service->bisheng, ks_bisheng_free);
    g_clear_pointer(&service->authority, ks_authority_close);
    g_clear_pointer(&service->pager.db, ks_db_close);
    ks_keyring_free(service->pager.keyring);
    g_clear_error(&service->fault);
    g_free(service);
}

bool ks_service_is_ready(ks_service *service, GError **error)
{
    g_auto(ks_session) session = session_for(service, READY_TIMEOUT);
    if (!ks_session_execute(&session, "SELECT 1", error))
        return false;
    ks_session_end(&session);

    /* An outage that the statement above has outlived is over. */
    pthread_mutex_lock(&service->lock);
    bool is_sound = !service->fault || is_outage(service, service->fault);
    if (!is_sound)
        g_propagate_error(error, g_error_copy(service->fault));
    pthread_mutex_unlock(&service->lock);
    return is_sound && (!service->authority ||
                        ks_authority_ready(service->authority, service->bisheng != NULL, error));
}
