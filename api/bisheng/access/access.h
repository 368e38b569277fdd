/*
 * Who may do what with a row, for a caller who is not an admin. A plain Check would leak, because
 * a binding can take rights away from a tuple. The rights on a row are the sum of three steps:
 *
 *   1. What the tuples on it give (grants.h). For a folder or file, these are the tuples of the
 *      nearest level, from the item up to its space, at which any tuple names the caller.
 *   2. What the caller has implicitly, as its creator or as the admin of its tenant.
 *   3. What OpenFGA's model gives, but only if steps 1 and 2 give nothing and no binding applies.
 *
 * A ks_access belongs to one request, and so to one thread.
 */
#pragma once

#include "api/bisheng/access/grants.h"

typedef struct ks_access ks_access;

/* The facts about a row that come from its own columns. */
typedef struct {
    ks_resource resource;
    const char *id;
    bool has_alias;
    bool is_mine;   /* Its user_id is the caller's. */
    int64_t tenant; /* This is 0 for the kinds of row that a tenant does not close to others. */
    bool tenant_has_parent;
} ks_item;

/*
 * `as_of` is the time up to which the graph is complete. The access takes its own reference to the
 * graph, and borrows the rest.
 */
ks_access *ks_access_new(const ks_caller *caller, const ks_rules *rules, ks_graph *graph,
                         int64_t as_of, ks_hold_cache *holds, ks_session *session, GError **error);
void ks_access_free(ks_access *access);

bool ks_access_is_super(ks_access *access);

/* Call this once the caller's tenants are known, and before any of the functions below. */
void ks_access_start(ks_access *access);

/*
 * Returns the bit for a permission id, which may be any text. A request may ask about only one id
 * that BiSheng does not define, because all of those share a bit.
 */
ks_rights ks_access_ask(ks_access *access, const char *id);

/* These two give the answer of OpenFGA's model, which knows nothing of bindings. */
bool ks_access_check(ks_access *access, const char *relation, const char *type, const char *id);
bool ks_access_admins_tenant(ks_access *access, int64_t tenant);

/* Does step 1 for a folder or space. `above` is the result for the level above it. */
ks_granted ks_access_inherit(ks_access *access, ks_resource resource, const char *id,
                             ks_granted above);

/* Does all three steps. `inherited` is from ks_access_inherit(), and `implied` adds to step 2. */
ks_granted ks_access_rights(ks_access *access, const ks_item *item, ks_granted inherited,
                            ks_role implied);

/* Whether BiSheng would consider a library or an app at all, when it lists those with `right`. */
bool ks_access_lists(ks_access *access, const ks_item *item, ks_rights right);

/* Whether any binding, for anyone, names a folder or file, or did so until its hold began. */
typedef enum { KS_UNBOUND, KS_WAS_BOUND, KS_BOUND } ks_binding_state;
ks_binding_state ks_access_binding_state(ks_access *access, ks_resource resource, const char *id);

/*
 * Appends the id of every row on which the caller could have `right`, or any right if that is 0,
 * apart from the rows that they created. The access owns the texts. Returns false if there may be
 * more than `cap` in all. Pass false for `by_model` where step 3 cannot apply.
 */
bool ks_access_candidates(ks_access *access, ks_resource resource, ks_rights right, bool by_model,
                          size_t cap, GPtrArray *ids);

/* Appends the id of every row that a binding names, unless there are more than `cap`. */
bool ks_access_bound(const ks_access *access, ks_resource resource, size_t cap, GPtrArray *ids);

/*
 * Fails if an answer so far may be wrong, because the users that a new grant reaches could
 * not be counted. `access` may be NULL, as for an admin.
 */
bool ks_access_check_known(const ks_access *access, GError **error) G_GNUC_WARN_UNUSED_RESULT;
