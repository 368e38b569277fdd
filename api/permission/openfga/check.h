/*
 * Asks an OpenFGA server for permission decisions, with Check and BatchCheck. The functions borrow
 * their arguments, and run in the thread that owns the client.
 */
#pragma once

#include "api/permission/evaluator/evaluator.h"
#include "api/permission/openfga/store.h"

typedef struct {
    ks_ulid store;
    const char *model; /* This is NULL for the newest. */
    const char *user;
    const ks_question *question;
    json_t *context; /* This holds the values for conditions. It may be NULL. */
    const ks_tuple_text *tuples;
    size_t n_tuples;
    bool tuples_can_deny; /* A tuple of some row relation may count on the right of `but not`. */
    int64_t deadline;
} ks_remote_check;

/* Calls Check. `model` and `context` may be NULL. A result of KS_UNKNOWN sets `error`. */
ks_verdict ks_store_check(ks_openfga_client *client, const ks_ulid *store, const char *model,
                          const ks_tuple_text *tuple, json_t *context, GError **error);

/*
 * Calls BatchCheck, and does what ks_permission_session_check() describes. If the server takes only
 * smaller batches, they are sent again at its size, which the endpoint remembers.
 *
 * Row relations travel as contextual tuples. OpenFGA adds those to the stored ones, and cannot be
 * told to leave any out. So this fails if the store holds another that may have changed an answer.
 */
bool ks_store_check_all(ks_openfga_client *client, const ks_remote_check *check,
                        const char *const *ids, size_t count, bool *allowed, GError **error);
