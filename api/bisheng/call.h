/*
 * What every BiSheng list starts from. A *call* is the state of one query: who is asking, what
 * they may see, and what was wrong with their parameters.
 */
#pragma once

#include "api/bisheng/access/access.h"
#include "api/bisheng/access/rules_cache.h"
#include "api/bisheng/access/scope.h"
#include "api/bisheng/compat/links.h"
#include "api/bisheng/schema.h"
#include "api/list.h"
#include "api/permission/permissions.h"

typedef struct ks_bisheng {
    const ks_bisheng_config *config;
    ks_permissions *permissions;
    ks_rules_cache *rules;
    ks_path_cache *paths;
    ks_scopes *scopes; /* NULL without Redis */
    ks_schema schema;
    GPtrArray *routes;
} ks_bisheng;

typedef struct {
    const char *name;
    const char *short_path; /* may be NULL */
    const char *api_path;
    ks_hooks hooks;
    bool (*write_whole)(ks_query *query, GString *out, GError **error);
    int cursor_code;
    size_t page_size;   /* BiSheng's default */
    bool follows_scope; /* of a super admin */
} ks_bisheng_list;

extern const ks_bisheng_list ks_knowledge_list, ks_workflow_list, ks_children_list,
    ks_assistant_list, ks_department_tree;

typedef struct {
    ks_list list;
    ks_bisheng *bisheng;
    const ks_bisheng_list *kind;
    bool is_api; /* under /api/v1 */
} ks_bisheng_route;

typedef struct {
    const ks_bisheng_route *route;
    unsigned indexes; /* as they were when the call began */
    ks_caller caller;
    ks_rules *rules;
    ks_access *access;         /* NULL for an admin, who needs no permission */
    ks_signer *signer;         /* made when first needed */
    json_t *validation_errors; /* about parameters, in BiSheng's form */
    void *state;               /* the list's own, zeroed, of the size that it asked for */
} ks_bisheng_call;

static inline ks_bisheng_call *ks_bisheng_call_of(const ks_query *query)
{
    return query->state;
}

/* Starts a call and logs the caller in. Parameters are read next. */
ks_bisheng_call *ks_bisheng_call_begin(ks_query *query, size_t state_size, GError **error);

/*
 * Refuses the call if any parameter was bad. Otherwise it works out the caller's permissions and
 * tenants, and sets the query's parameters :me, :tenants, and :tenant0 and :tenant1 for each alone.
 */
bool ks_bisheng_call_admit(ks_query *query, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Adds `source` once for each tenant, so that every one is a single range of its index. */
void ks_bisheng_call_add_per_tenant(ks_query *query, ks_source source);

/* Appends a logo's or a thumbnail's link. */
void ks_bisheng_call_write_link(ks_query *query, const ks_value *object, GString *out);

/* For shortlists: all of a SELECT's rows, or else more than `cap` of them. The query keeps them. */
const ks_rows *ks_bisheng_call_select_few(ks_query *query, const char *fragment, size_t cap,
                                          GError **error);

/* Limits the query to `ids` and those in the first column of `more`. */
void ks_bisheng_call_limit_to_ids(ks_query *query, ks_type type, GPtrArray *ids,
                                  const ks_rows *more);
