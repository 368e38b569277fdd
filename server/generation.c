#include "server/generation.h"

ks_generation *ks_generation_open(const ks_config *config, const ks_demo *demo,
                                  const ks_generation *earlier, GError **error)
{
    g_autoptr(ks_generation) generation = g_new(ks_generation, 1);
    *generation = (ks_generation){
        .demo = demo,
        .metrics = earlier ? ks_metrics_ref(earlier->metrics) : ks_metrics_new(),
        .list_counters = g_hash_table_new(NULL, NULL),
    };
    generation->login = ks_login_new(config->auth, demo ? demo->default_token : NULL, error);
    if (!generation->login)
        return NULL;
    generation->service = ks_service_open(config, earlier ? earlier->service : NULL, error);
    if (!generation->service)
        return NULL;

    for (guint i = 0; i < generation->service->lists->len; i++) {
        ks_list *list = generation->service->lists->pdata[i];
        g_hash_table_insert(generation->list_counters, list,
                            ks_metrics_for_list(generation->metrics, list->name));
    }
    return g_steal_pointer(&generation);
}

void ks_generation_close(ks_generation *generation)
{
    /* The login goes first, because it reads the configuration that the service keeps alive. */
    g_clear_pointer(&generation->login, ks_login_free);
    g_clear_pointer(&generation->service, ks_service_close);
    g_hash_table_unref(generation->list_counters);
    ks_metrics_unref(generation->metrics);
    g_free(generation);
}

bool ks_generation_is_ready(const ks_generation *generation, GError **error)
{
    if (!ks_login_is_ready(generation->login))
        return ks_api_fail(error, KS_API_UNAVAILABLE, "No key is known to verify tokens with.");
    return ks_service_is_ready(generation->service, error);
}
