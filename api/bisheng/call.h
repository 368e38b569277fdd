/*
 * The steps that all of BiSheng's lists share. A ks_bisheng_call is the state of one query: who is
 * asking, what they may see, and what was wrong with their parameters. The query owns it, and it
 * belongs to that query's thread. All queries share the ks_bisheng.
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
    ks_hold_cache *holds;
    ks_version *version;
    ks_scopes *scopes;                /* This is NULL if no Redis is configured. */
    _Atomic int64_t released_through; /* No grant that arrived by this time is still held. */
    ks_schema schema;
    GPtrArray *routes;
} ks_bisheng;

/* What one list supplies. docs/adding-a-list.md goes through an example. */
typedef struct {
    const char *name;
    const char *short_path; /* This may be NULL. */
    const char *api_path;
    ks_hooks hooks;
    bool (*write_whole)(ks_query *query, GString *out, GError **error);
    int cursor_code;    /* BiSheng sends this status_code for a bad cursor. */
    size_t page_size;   /* This is BiSheng's default. */
    bool follows_scope; /* It shows the tenant that a super admin has switched to. */
} ks_bisheng_list;

extern const ks_bisheng_list ks_knowledge_list, ks_workflow_list, ks_children_list,
    ks_assistant_list, ks_department_tree;

/* A list at one of its two paths. */
typedef struct {
    ks_list list;
    ks_bisheng *bisheng;
    const ks_bisheng_list *kind;
    bool is_api; /* The path is under /api/v1, and so answers as BiSheng does. */
} ks_bisheng_route;

typedef struct {
    const ks_bisheng_route *route;
    unsigned indexes; /* This copy of the schema stays the same throughout the query. */
    ks_caller caller;
    ks_rules *rules;
    ks_access *access;   /* This is NULL for an admin, who needs no permission. */
    ks_rights app_right; /* A list of apps shows those with this right. Other lists leave it 0. */
    ks_signer *signer;   /* It is made for the first link. */
    json_t *validation_errors; /* It lists the bad parameters, in BiSheng's format. */
    void *state;               /* This is the list's own, and starts zeroed. */
    bool is_left_to_bisheng;   /* It was refused for a reason that does not affect BiSheng. */
} ks_bisheng_call;

static inline ks_bisheng_call *ks_bisheng_call_of(const ks_query *query)
{
    return query->state;
}

/* Starts a call and logs the caller in. The list reads its parameters next. */
ks_bisheng_call *ks_bisheng_call_begin(ks_query *query, size_t state_size, GError **error);

/*
 * Refuses the call if any parameter was bad. Otherwise it works out the caller's permissions and
 * tenants. It sets the SQL parameter :tenants to all of them, and :tenant0 and :tenant1 to each.
 */
bool ks_bisheng_call_admit(ks_query *query, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Adds `source` once for each tenant, so that every one is a single range of its index. */
void ks_bisheng_call_add_per_tenant(ks_query *query, ks_source source);

/* Appends a logo's or a thumbnail's link. */
void ks_bisheng_call_write_link(ks_query *query, const ks_value *object, GString *out);

/*
 * If a SELECT gives few ids, this limits the query's sources to them. Those rows are then looked
 * up, where a scan of the sort's index would pass all the others too.
 */
bool ks_bisheng_call_limit_to_few(ks_query *query, const char *fragment, ks_type id_type,
                                  bool *are_few, GError **error) G_GNUC_WARN_UNUSED_RESULT;
