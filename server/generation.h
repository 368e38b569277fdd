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
    GHashTable *list_counters; /* from each ks_list to its ks_list_counters */
} ks_generation;

/* `demo` and `earlier`, the site that it is to replace, may be NULL. */
ks_generation *ks_generation_open(const ks_config *config, const ks_demo *demo,
                                  const ks_generation *earlier, GError **error);
void ks_generation_close(ks_generation *generation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_generation, ks_generation_close)

/* Whether a request could be answered now. */
bool ks_generation_is_ready(const ks_generation *generation,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;
