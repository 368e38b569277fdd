/*
 * Asks an OpenFGA server for permission decisions, with Check and BatchCheck. The functions borrow
 * their arguments, and run in the thread that owns the client.
 */
#pragma once

#include "api/permission/index/evaluator.h"
#include "api/permission/openfga/store.h"

typedef struct {
    const char *user, *relation, *type;
    json_t *context; /* This holds the values for conditions. It may be NULL. */
} ks_question;

/* Calls Check. `model` may be NULL for the newest. A result of KS_UNKNOWN sets `error`. */
ks_verdict ks_store_check(ks_openfga_client *client, const ks_ulid *store, const char *model,
                          const ks_tuple_text *tuple, GError **error);

/*
 * Calls BatchCheck and sets allowed[i] for ids[i]. An id that is NULL, or that no object can have,
 * is denied. Fails if any answer is unknown. If the server takes only smaller batches, they are
 * sent again at its size, which the endpoint remembers.
 */
bool ks_store_check_all(ks_openfga_client *client, const ks_ulid *store, const char *model,
                        const ks_question *question, const char *const *ids, size_t count,
                        int64_t deadline, bool *allowed, GError **error);
