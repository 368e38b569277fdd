/*
 * A guard answers one request's permission questions: from a pinned graph where the index can
 * answer, and else with BatchCheck. It belongs to one thread.
 */
#pragma once

#include <jansson.h>

#include "api/permission/permissions.h"

typedef struct ks_guard ks_guard;

/* May wait for the server. `context`, for conditions, is borrowed and may be NULL. */
ks_guard *ks_guard_new(ks_authority *authority, const char *user, json_t *context, int64_t arrived,
                       int64_t deadline, GError **error);
void ks_guard_free(ks_guard *guard);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_guard, ks_guard_free)

/* Whether questions travel to the server, which makes them slow. */
bool ks_guard_is_remote(const ks_guard *guard);

/*
 * Sets allowed[i] for the object `type`:ids[i]. An id that is NULL, or that no object can have,
 * is denied. Fails with UNAVAILABLE if any answer is unknown, and with INVALID if the model lacks
 * the type or the relation.
 */
bool ks_guard_check(ks_guard *guard, const char *type, const char *relation, const char *const *ids,
                    size_t count, bool *allowed, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Appends the ids of all objects that might be allowed; the guard owns the strings. Returns false
 * if there are more than `cap`, or if the guard is remote.
 */
bool ks_guard_candidates(ks_guard *guard, const char *type, const char *relation, size_t cap,
                         GPtrArray *ids);
