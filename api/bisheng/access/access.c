#include "api/bisheng/access/access.h"

#include "api/permission/evaluator/evaluator.h"

/* Each of these relations is true for its own role and for all the roles above it. */
static const char *const role_relations[KS_ROLE_COUNT] = {"", "can_read", "can_edit", "can_manage",
                                                          "owner"};

/* Whether one tenant's rows are closed to the caller, and whether the caller is its admin. */
typedef struct {
    int64_t tenant;
    bool is_closed;
    bool is_admin;
} tenant_status;

struct ks_access {
    ks_hold hold;
    ks_grants grants;
    ks_graph *graph;
    ks_evaluator *evaluator;
    ks_name role_relations[KS_ROLE_COUNT];
    ks_name can_delete;
    tenant_status tenant_statuses[2]; /* A caller reads at most two tenants. */
};

static ks_evaluator *evaluator_for(const ks_graph *graph, const char *type, int64_t id,
                                   GError **error)
{
    char user[2 * KS_SCALAR_SIZE];
    g_snprintf(user, sizeof user, "%s:%" G_GINT64_FORMAT, type, id);
    return ks_evaluator_new(graph, user, error);
}

ks_access *ks_access_new(const ks_caller *caller, const ks_rules *rules, ks_graph *graph,
                         int64_t as_of, ks_hold_cache *holds, ks_session *session, GError **error)
{
    ks_evaluator *evaluator = evaluator_for(graph, "user", caller->id, error);
    if (!evaluator)
        return NULL;

    ks_access *access = g_new0(ks_access, 1);
    access->graph = ks_graph_ref(graph);
    access->evaluator = evaluator;
    access->hold = (ks_hold){.cache = holds,
                             .session = session,
                             .rules = rules,
                             .now = MIN(as_of, caller->versions.read_at)};
    ks_names_init(&access->hold.names, graph);
    ks_grants_init(&access->grants, caller, &access->hold);
    ks_evaluator_filter_new_tuples(evaluator, ks_grants_counts_new_tuple, &access->grants);
    for (ks_role role = KS_VIEWER; role < KS_ROLE_COUNT; role++)
        access->role_relations[role] = ks_graph_name(graph, role_relations[role]);
    access->can_delete = ks_graph_name(graph, "can_delete");
    return access;
}

void ks_access_free(ks_access *access)
{
    if (!access)
        return;
    ks_evaluator_free(access->evaluator);
    ks_grants_clear(&access->grants);
    ks_hold_clear(&access->hold);
    ks_graph_unref(access->graph);
    g_free(access);
}

static bool allows(ks_evaluator *evaluator, ks_name relation, ks_node node)
{
    return ks_evaluator_check(evaluator, relation, node) == KS_ALLOWED;
}

static bool check_as(ks_access *access, ks_evaluator *evaluator, const char *relation,
                     const char *type, const char *id)
{
    const ks_graph *graph = access->graph;
    return allows(evaluator, ks_graph_name(graph, relation),
                  ks_graph_node(graph, ks_graph_name(graph, type), id));
}

bool ks_access_check(ks_access *access, const char *relation, const char *type, const char *id)
{
    return check_as(access, access->evaluator, relation, type, id);
}

bool ks_access_check_known(const ks_access *access, GError **error)
{
    if (!access || !access->hold.error)
        return true;
    g_propagate_error(error, g_error_copy(access->hold.error));
    return false;
}

bool ks_access_is_super(ks_access *access)
{
    return ks_access_check(access, "super_admin", "system", "global");
}

bool ks_access_admins_tenant(ks_access *access, int64_t tenant)
{
    char id[KS_SCALAR_SIZE];
    ks_format_int(id, tenant);
    return tenant != KS_ROOT_TENANT && ks_access_check(access, "admin", "tenant", id);
}

static int64_t home_tenant(const ks_caller *caller)
{
    return caller->is_super ? caller->active_tenant : caller->tenant;
}

static bool is_open_from(ks_access *access, int64_t from, int64_t tenant)
{
    if (from == tenant || from == 0)
        return from == tenant;
    char id[KS_SCALAR_SIZE];
    ks_format_int(id, tenant);
    g_autoptr(ks_evaluator) sharer = evaluator_for(access->graph, "tenant", from, NULL);
    return sharer && check_as(access, sharer, "shared_to", "tenant", id);
}

void ks_access_start(ks_access *access)
{
    const ks_caller *caller = access->grants.caller;
    g_assert(caller->n_tenants <= G_N_ELEMENTS(access->tenant_statuses));
    ks_grants_find_subjects(&access->grants);
    for (size_t i = 0; i < caller->n_tenants; i++) {
        int64_t tenant = caller->tenants[i];
        bool is_open = tenant == KS_ROOT_TENANT ||
                       is_open_from(access, home_tenant(caller), tenant) ||
                       is_open_from(access, KS_ROOT_TENANT, tenant);
        access->tenant_statuses[i] =
            (tenant_status){tenant, !is_open, ks_access_admins_tenant(access, tenant)};
    }
}

static tenant_status tenant_status_of(const ks_access *access, const ks_item *item)
{
    if (!item->tenant)
        return (tenant_status){0};
    return access->tenant_statuses[access->tenant_statuses[0].tenant != item->tenant];
}

ks_rights ks_access_ask(ks_access *access, const char *id)
{
    ks_rights right = ks_right_named(id);
    if (right != KS_ANY_OTHER_RIGHT)
        return right;
    g_assert(!access->grants.asked_id);
    access->grants.asked_id = id;
    return KS_ASKED_OTHER_RIGHT;
}

static ks_granted nearest_hit(ks_granted own, ks_granted above)
{
    if (own.is_hit)
        return own;
    above.is_final |= own.is_final;
    return above;
}

ks_granted ks_access_inherit(ks_access *access, ks_resource resource, const char *id,
                             ks_granted above)
{
    ks_object object = ks_grants_object(&access->grants, resource, id, false);
    return nearest_hit(ks_grants_on(&access->grants, &object), above);
}

static bool owns_implicitly(ks_access *access, const ks_item *item, const ks_object *object)
{
    if (tenant_status_of(access, item).is_admin && item->tenant_has_parent)
        return true;
    if (!item->is_mine || item->resource == KS_FOLDER)
        return false;
    return item->resource == KS_SPACE || !ks_grants_has_other_owner(&access->grants, object);
}

static ks_role role_by_model(ks_access *access, ks_node node)
{
    ks_role role = node ? KS_OWNER : KS_NO_ROLE;
    while (role > KS_NO_ROLE && !allows(access->evaluator, access->role_relations[role], node))
        role--;
    return role;
}

ks_granted ks_access_rights(ks_access *access, const ks_item *item, ks_granted inherited,
                            ks_role implied)
{
    ks_object object = ks_grants_object(&access->grants, item->resource, item->id, item->has_alias);
    ks_granted granted = nearest_hit(ks_grants_on(&access->grants, &object), inherited);
    if (tenant_status_of(access, item).is_closed)
        return granted;

    ks_role role = owns_implicitly(access, item, &object) ? KS_OWNER : implied;
    if (!role && !granted.rights && !granted.is_final) {
        role = role_by_model(access, object.node);
        role = role ? role : role_by_model(access, object.alias);
    }
    granted.rights |= ks_default_rights(item->resource, role);
    return granted;
}

static bool admins_all_of(const ks_access *access, tenant_status status)
{
    return status.is_admin && status.tenant == home_tenant(access->grants.caller);
}

static bool binding_gives(const ks_grants *grants, ks_resource resource, const char *id,
                          ks_rights right)
{
    for (const ks_binding *b = ks_bindings_on(&grants->rules->current, resource, id); b;
         b = b->next)
        if (ks_grants_binding_gives(grants, b, right))
            return true;
    return false;
}

bool ks_access_lists(ks_access *access, const ks_item *item, ks_rights right)
{
    bool is_app = item->resource != KS_LIBRARY;
    tenant_status status = tenant_status_of(access, item);
    if (!status.is_closed) {
        if (item->is_mine || admins_all_of(access, status))
            return true;
        ks_role role = is_app ? ks_role_listed_for(right) : KS_VIEWER;
        ks_name relation = role == KS_OWNER ? access->can_delete : access->role_relations[role];
        ks_object object =
            ks_grants_object(&access->grants, item->resource, item->id, item->has_alias);
        if (allows(access->evaluator, relation, object.node) ||
            allows(access->evaluator, relation, object.alias))
            return true;
    }
    return is_app && binding_gives(&access->grants, item->resource, item->id, right);
}

ks_binding_state ks_access_binding_state(ks_access *access, ks_resource resource, const char *id)
{
    const ks_rules *rules = access->grants.rules;
    if (ks_bindings_on(&rules->current, resource, id))
        return KS_BOUND;
    for (const ks_binding *b = ks_bindings_on(&rules->lost, resource, id); b; b = b->next)
        if (ks_hold_keeps_binding(&access->hold, b, b->subject_id))
            return KS_WAS_BOUND;
    return KS_UNBOUND;
}

static void add_id(void *id, G_GNUC_UNUSED void *binding, void *ids)
{
    g_ptr_array_add(ids, id);
}

bool ks_access_bound(const ks_access *access, ks_resource resource, size_t cap, GPtrArray *ids)
{
    GHashTable *by_id = access->grants.rules->current.by_id[resource];
    if (g_hash_table_size(by_id) > cap)
        return false;
    g_hash_table_foreach(by_id, add_id, ids);
    return true;
}

typedef struct {
    const ks_grants *grants;
    ks_resource resource;
    ks_rights right;
    ks_role least_role; /* A lower role gives the right only through a binding. */
    GArray *nodes;
    size_t cap;
    size_t tuples_left; /* Many tuples add no node, so this bounds the time. */
} candidate_search;

static bool could_give_right(const candidate_search *search, const ks_tuple *tuple)
{
    const ks_grants *grants = search->grants;
    if (ks_graph_node_type(grants->graph, tuple->object) !=
        grants->names->resources[search->resource])
        return false;
    return search->least_role == KS_VIEWER ||
           ks_names_role(grants->names, tuple->relation) >= search->least_role ||
           binding_gives(grants, search->resource, ks_graph_node_id(grants->graph, tuple->object),
                         search->right);
}

static bool add_candidate(const ks_tuple *tuple, void *data)
{
    candidate_search *search = data;
    if (could_give_right(search, tuple))
        g_array_append_val(search->nodes, tuple->object);
    return search->nodes->len <= search->cap && --search->tuples_left > 0;
}

bool ks_access_candidates(ks_access *access, ks_resource resource, ks_rights right, bool by_model,
                          size_t cap, GPtrArray *ids)
{
    const ks_grants *grants = &access->grants;
    if (access->tenant_statuses[0].is_admin || access->tenant_statuses[1].is_admin ||
        ids->len > cap)
        return false;

    /* Memberships are kept both as tuples and in SQL. They can disagree, so both are followed. */
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(ks_node));
    ks_role least = right ? ks_least_role_with(resource, right) : KS_VIEWER;
    candidate_search search = {grants,        resource, right, least, nodes, 2 * (cap - ids->len),
                               64 * (cap + 1)};
    if (by_model && least < KS_ROLE_COUNT &&
        !ks_evaluator_candidates(access->evaluator, grants->names->resources[resource],
                                 access->role_relations[least], cap - ids->len, nodes))
        return false;
    for (guint i = 0; i < grants->subjects->len; i++) {
        const ks_bisheng_subject *subject = &g_array_index(grants->subjects, ks_bisheng_subject, i);
        ks_graph_tuples_of(access->graph, subject->node, subject->relation, add_candidate, &search);
        if (nodes->len > search.cap || search.tuples_left == 0)
            return false;
    }

    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < nodes->len; i++) {
        ks_node node = g_array_index(nodes, ks_node, i);
        if (g_hash_table_add(seen, GUINT_TO_POINTER(node)))
            g_ptr_array_add(ids, (void *)ks_graph_node_id(access->graph, node));
    }
    return ids->len <= cap;
}
