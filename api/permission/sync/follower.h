/*
 * The threads behind a live authority. One steps a replica, whenever a request is waiting and
 * otherwise about once a second; another reconciles. Thread-safe. The functions are those of
 * authority.h.
 */
#pragma once

#include "api/permission/openfga/check.h"

typedef struct ks_follower ks_follower;

ks_follower *ks_follower_start(const ks_openfga_config *config, GError **error);
void ks_follower_stop(ks_follower *follower);

ks_graph *ks_follower_pin(ks_follower *follower, int64_t arrived, int64_t deadline, int64_t *as_of,
                          GError **error);
bool ks_follower_ready(ks_follower *follower, bool need_index, GError **error);
bool ks_follower_has_loaded(ks_follower *follower);
int64_t ks_follower_last_arrival_at_load(ks_follower *follower);
ks_permissions_statistics ks_follower_stats(ks_follower *follower);

/* A reference to the model with no tuples, or NULL. */
ks_graph *ks_follower_model(ks_follower *follower);

/* ks_store_check_all(), on connections that are kept for the next request. */
bool ks_follower_check_all(ks_follower *follower, const ks_question *question,
                           const char *const *ids, size_t count, int64_t deadline, bool *allowed,
                           GError **error);

/* NULL for an authority that reads files. */
ks_follower *ks_permissions_follower(ks_permissions *permissions);
