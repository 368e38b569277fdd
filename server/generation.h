/* A site is all that requests are answered from. A reload makes a new one. */
#pragma once

#include "server/auth/login.h"
#include "server/demo.h"
#include "server/metrics.h"
#include "server/service.h"

typedef struct {
    ks_service *service;
    ks_login *login;
    const ks_demo *demo; /* NULL outside the demo */
    ks_metrics *metrics;
    GHashTable *meters; /* from each ks_list to its ks_meter */
} ks_site;

/* `demo` and `earlier`, the site that it is to replace, may be NULL. */
ks_site *ks_site_open(const ks_config *config, const ks_demo *demo, const ks_site *earlier,
                      GError **error);
void ks_site_close(ks_site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_site, ks_site_close)

/* Whether a request could be answered now. */
bool ks_site_is_ready(const ks_site *site, GError **error) G_GNUC_WARN_UNUSED_RESULT;
