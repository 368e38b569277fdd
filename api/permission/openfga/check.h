/* Asks an OpenFGA server for permission decisions, with Check and BatchCheck. */
#pragma once

#include "api/permission/openfga/store.h"

typedef struct {
    const char *user, *relation, *type;
    json_t *context; /* may be NULL */
} ks_question;

/* Check. `model` may be NULL for the newest. KS_UNKNOWN sets `error`. */
ks_verdict ks_store_check(ks_openfga_client *client, const ks_ulid *store, const char *model,
                          const ks_tuple_text *tuple, GError **error);

/* BatchCheck, with the ids of ks_permission_session_check(). Fails if any answer is unknown. */
bool ks_store_check_all(ks_openfga_client *client, const ks_ulid *store, const char *model,
                        const ks_question *question, const char *const *ids, size_t count,
                        int64_t deadline, bool *allowed, GError **error);
