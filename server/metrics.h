/*
 * The counters behind /metrics. Each generation holds a reference, so they survive reloads.
 * Thread-safe, and counting takes no lock.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "server/service.h"

typedef enum {
    KS_REFUSED_FULL,
    KS_REFUSED_LARGE,
    KS_REFUSED_SLOW,
    KS_REFUSAL_KINDS,
} ks_refusal;

typedef struct {
    atomic_uint_fast64_t connections;
    atomic_uint_fast64_t refusals[KS_REFUSAL_KINDS];
    atomic_bool is_stale; /* The last reload has not taken effect. */

    pthread_mutex_t lock; /* This guards the tree, but not the counters in it. */
    GTree *list_counters; /* This maps each list's name to its ks_list_counters. */
} ks_metrics;

ks_metrics *ks_metrics_new(void);
ks_metrics *ks_metrics_ref(ks_metrics *metrics);
void ks_metrics_unref(ks_metrics *metrics);

/* The counters of one list. They last as long as the metrics do. */
typedef struct ks_list_counters ks_list_counters;

ks_list_counters *ks_metrics_for_list(ks_metrics *metrics, const char *list);
void ks_list_counters_add(ks_list_counters *counters, const ks_response *response, int64_t elapsed);

/*
 * Appends the counters, and the current state of `service`, in Prometheus's text format. Only an
 * admin gets the figures that depend on hidden rows, since those tell whether a search matched one.
 */
void ks_metrics_write(ks_metrics *metrics, const ks_service *service, bool for_admin, GString *out);
