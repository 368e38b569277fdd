#include "server/generation.h"

ks_site *ks_site_open(const ks_config *config, const ks_demo *demo, const ks_site *earlier,
                      GError **error)
{
    g_autoptr(ks_site) site = g_new(ks_site, 1);
    *site = (ks_site){
        .demo = demo,
        .metrics = earlier ? ks_metrics_ref(earlier->metrics) : ks_metrics_new(),
        .meters = g_hash_table_new(NULL, NULL),
    };
    site->login = ks_login_new(config->auth, demo ? demo->default_token : NULL, error);
    if (!site->login)
        return NULL;
    site->service = ks_service_open(config, earlier ? earlier->service : NULL, error);
    if (!site->service)
        return NULL;

    for (guint i = 0; i < site->service->lists->len; i++) {
        ks_list *list = site->service->lists->pdata[i];
        g_hash_table_insert(site->meters, list, ks_metrics_meter(site->metrics, list->name));
    }
    return g_steal_pointer(&site);
}

void ks_site_close(ks_site *site)
{
    /* The service keeps the configuration, which the login reads. */
    g_clear_pointer(&site->login, ks_login_free);
    g_clear_pointer(&site->service, ks_service_close);
    g_hash_table_unref(site->meters);
    ks_metrics_unref(site->metrics);
    g_free(site);
}

bool ks_site_is_ready(const ks_site *site, GError **error)
{
    if (!ks_login_is_ready(site->login))
        return ks_api_fail(error, KS_API_UNAVAILABLE, "No key is known to verify tokens with.");
    return ks_service_is_ready(site->service, error);
}
