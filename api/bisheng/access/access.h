/*
 * Who may do what with a row, for a caller who is not an admin. A plain Check would leak, because
 * a binding can take rights away from a tuple. The rights on a row are the sum of
 *
 *   1. what the tuples on it give (grants.h); for a folder or file, those of the nearest level of
 *      its lineage at which any tuple names the caller;
 *   2. what the caller has implicitly, as its creator or as the admin of its tenant;
 *   3. only if those give nothing and no binding had a say, what OpenFGA's model makes of it.
 *
 * An access belongs to one request.
 */
#pragma once

#include "api/bisheng/access/grants.h"

typedef struct ks_access ks_access;

/* What a row says about itself. */
typedef struct {
    ks_resource resource;
    const char *id;
    bool has_alias;
    bool is_mine;        /* by its user_id */
    int64_t gate_tenant; /* its tenant, for the kinds of row that a tenant closes off; else 0 */
    bool tenant_has_parent;
} ks_item;

/* Takes its own reference to the graph, and borrows the rest. */
ks_access *ks_access_new(const ks_caller *caller, const ks_rules *rules, ks_graph *graph,
                         int64_t as_of, GError **error);
void ks_access_free(ks_access *access);

bool ks_access_is_super(ks_access *access);

/* Once the caller's tenants are known, and before anything below. */
void ks_access_start(ks_access *access);

/* The bit for a permission id, which may be any text. One undefined id can be asked about. */
ks_rights ks_access_ask(ks_access *access, const char *id);

/* OpenFGA's own answer. */
bool ks_access_check(ks_access *access, const char *relation, const char *type, const char *id);
bool ks_access_admins_tenant(ks_access *access, int64_t tenant);

/* What the tuples on a folder or space give, on top of those of the levels `above` it. */
ks_granted ks_access_inherit(ks_access *access, ks_resource resource, const char *id,
                             ks_granted above);

/* The sum above. `inherited` is the lineage above the item, and `implied` adds to step 2. */
ks_granted ks_access_rights(ks_access *access, const ks_item *item, ks_granted inherited,
                            ks_role implied);

/* Whether a library or an app is in the caller's list of those on which they hold `right`. */
bool ks_access_lists(ks_access *access, const ks_item *item, ks_rights right);

/* Whether any binding, for anyone, names a folder or file; or did until a moment ago. */
typedef enum { KS_UNBOUND, KS_WAS_BOUND, KS_BOUND } ks_binding_state;
ks_binding_state ks_access_binding_state(const ks_access *access, ks_resource resource,
                                         const char *id);

/*
 * Appends the id of every row that the caller could have a right on, their own rows aside; the
 * access keeps the texts. Returns false if there may be more than `cap` in all. Without `by_model`,
 * step 3 is known not to apply.
 */
bool ks_access_candidates(ks_access *access, ks_resource resource, bool by_model, size_t cap,
                          GPtrArray *ids);

/* About how many rows there are of a resource: as many as tuples mention. */
size_t ks_access_row_count(const ks_access *access, ks_resource resource);

/* Appends the id of every row that a binding names, unless there are more than `cap`. */
bool ks_access_bound(const ks_access *access, ks_resource resource, size_t cap, GPtrArray *ids);

/* Whether a verdict was unknown, so that no answer from this access can be trusted. */
bool ks_access_check_known(const ks_access *access, GError **error) G_GNUC_WARN_UNUSED_RESULT;
