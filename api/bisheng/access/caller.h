/* Who is asking: their token, checked against the database, and the subjects they count as. */
#pragma once

#include "api/bisheng/access/rules_cache.h"
#include "api/list.h"

enum { KS_ROOT_TENANT = 1 };

typedef struct {
    int64_t id;
    int64_t tenant;
    bool is_admin;
} ks_group;

typedef struct {
    int64_t id;
    int64_t tenant;
    const char *path; /* such as /1/21/106/ */
} ks_department;

typedef struct {
    int64_t id;
    int64_t tenant; /* the token's; 0 if it names none */
    bool tenant_has_parent;
    int64_t active_tenant; /* by user_tenant; 0 if there is none */
    bool is_admin;         /* has the admin role */
    GArray *groups;        /* of ks_group, in any tenant */
    GArray *departments;   /* of ks_department, directly in */
    GArray *ancestors;     /* of ks_department: those at or above their own */
    ks_rule_versions versions;

    /* Known only after the login. */
    bool is_super;
    int64_t scope;      /* a super admin's chosen tenant, or 0 */
    int64_t tenants[2]; /* whose rows they read */
    size_t n_tenants;

    ks_rows *rows; /* holds the texts above */
} ks_caller;

/*
 * The departments above a caller's own can be looked up only by paths that the login itself finds.
 * So it asks with the paths that they had last time, and asks again if those have changed.
 */
typedef struct ks_path_cache ks_path_cache;

ks_path_cache *ks_path_cache_new(void);
void ks_path_cache_free(ks_path_cache *memory);

/* One statement, as a rule. `caller` starts zeroed. It sets the query's parameter :me. */
bool ks_caller_log_in(ks_caller *caller, ks_query *query, ks_path_cache *memory,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;
void ks_caller_clear(ks_caller *caller);

/* Once `is_super` and `scope` are set. */
void ks_caller_choose_tenants(ks_caller *caller);
bool ks_caller_reads_tenant(const ks_caller *caller, int64_t tenant);

/* Whether a row's user_id is theirs. */
bool ks_caller_is(const ks_caller *caller, const ks_value *user_id);
bool ks_caller_is_in(const ks_caller *caller, int64_t department);
/* Whether their own `department` is `top` or below it; 0 stands for any of their own. */
bool ks_caller_is_under(const ks_caller *caller, int64_t department, int64_t top);
