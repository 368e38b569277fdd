/*
 * A generation is everything that one configuration needs in order to answer requests. A reload
 * opens a new generation, and closes the old one when no request uses it any more. The main thread
 * opens and closes generations, and any thread may read one.
 */
#pragma once

#include "server/auth/login.h"
#include "server/demo.h"
#include "server/metrics.h"
#include "server/service.h"

typedef struct {
    ks_service *service;
    ks_login *login;
    const ks_demo *demo; /* This is NULL outside the demo. */
    ks_metrics *metrics;
    GHashTable *list_counters; /* This maps each ks_list to its ks_list_counters. */
} ks_generation;

/* `earlier` is the generation that this one will replace. It and `demo` may be NULL. */
ks_generation *ks_generation_open(const ks_config *config, const ks_demo *demo,
                                  const ks_generation *earlier, GError **error);
void ks_generation_close(ks_generation *generation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_generation, ks_generation_close)

/* Returns whether a request could be answered now. */
bool ks_generation_is_ready(const ks_generation *generation,
                            GError **error) G_GNUC_WARN_UNUSED_RESULT;
