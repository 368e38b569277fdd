/*
 * Who is asking: the user in the token, checked against the database, with their groups and
 * departments. A ks_caller belongs to one request. The path cache is thread-safe.
 */
#pragma once

#include "api/bisheng/access/rules_cache.h"
#include "api/bisheng/version.h"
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
    const char *path; /* It looks like /1/21/106/. */
} ks_department;

typedef struct {
    int64_t id;
    int64_t tenant; /* The token names this tenant. It is 0 if the token names none. */
    bool tenant_has_parent;
    int64_t active_tenant; /* Table user_tenant names this one. It is 0 if there is none. */
    bool is_admin;         /* The user has the admin role. */
    GArray *groups;        /* It holds a ks_group for each of their groups, in any tenant. */
    GArray *departments;   /* It holds a ks_department for each that they are directly in. */
    GArray *ancestors;     /* It holds those departments, and all that are above them. */
    ks_rule_versions versions;
    bool found_unknown_version; /* The login found a version of BiSheng that is not known. */

    /* These are set after the login, because they depend on permissions. */
    bool is_super;
    int64_t scope;      /* A super admin has switched to this tenant. It is 0 if not. */
    int64_t tenants[2]; /* The caller reads the rows of these tenants. */
    size_t n_tenants;

    ks_rows *rows; /* It owns the texts above. */
} ks_caller;

/*
 * The departments above a caller's own are looked up by their paths, which only the login finds.
 * To save a statement, the login uses the paths from the caller's last request, which this cache
 * remembers. It runs again if they have changed.
 */
typedef struct ks_path_cache ks_path_cache;

ks_path_cache *ks_path_cache_new(void);
void ks_path_cache_free(ks_path_cache *cache);

/* Usually runs one statement. `caller` must be zeroed. This sets the query's parameter :me. */
bool ks_caller_log_in(ks_caller *caller, ks_query *query, ks_path_cache *cache, ks_version *version,
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;
void ks_caller_clear(ks_caller *caller);

/* Call this once `is_super` and `scope` are set. */
void ks_caller_choose_tenants(ks_caller *caller);
bool ks_caller_reads_tenant(const ks_caller *caller, int64_t tenant);

/* Whether a row's user_id is the caller's. */
bool ks_caller_is(const ks_caller *caller, const ks_value *user_id);
bool ks_caller_is_in(const ks_caller *caller, int64_t department);
/* Whether the caller's own `department` is `top` or below it. 0 stands for any of their own. */
bool ks_caller_is_under(const ks_caller *caller, int64_t department, int64_t top);
