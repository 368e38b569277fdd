#include "api/bisheng/access/caller.h"

#include <pthread.h>
#include <string.h>

#include "api/bisheng/compat/errors.h"

/*
 * The login is one statement, so that it costs one round trip. The first column says what a row is,
 * and so what the three numbers mean. The first SELECT gives Postgres the types of the columns.
 */
enum {
    RULE_VERSION = 1,
    USER,
    ADMIN_ROLE,
    GROUP,
    DEPARTMENT,
    TENANT,
    ACTIVE_TENANT,
    ANCESTOR,
    UNKNOWN_VERSION,
};
enum { KIND, FIRST, SECOND, THIRD, TEXT, TIME };

#define LOGIN_SQL                                                                                  \
    "SELECT 1, 0, 0, 0, `key`, update_time FROM config WHERE " KS_RULE_KEYS_SQL                    \
    " UNION ALL SELECT 2, token_version, `delete`, 0, NULL, NULL FROM `user` WHERE user_id = :me"  \
    " UNION ALL SELECT 3, 0, 0, 0, NULL, NULL FROM userrole WHERE user_id = :me AND role_id = 1"   \
    " UNION ALL SELECT 4, group_id, tenant_id, CASE WHEN is_group_admin = '1' THEN 1 ELSE 0 END,"  \
    " NULL, NULL FROM usergroup WHERE user_id = :me"                                               \
    " UNION ALL SELECT 5, m.department_id, d.tenant_id, 0, d.path, NULL FROM user_department m"    \
    " LEFT JOIN department d ON d.id = m.department_id WHERE m.user_id = :me"                      \
    " UNION ALL SELECT 6, parent_tenant_id, 0, 0, status, NULL FROM tenant WHERE id = :home"       \
    " UNION ALL SELECT 7, tenant_id, 0, 0, NULL, NULL FROM user_tenant"                            \
    " WHERE user_id = :me AND is_active = 1"                                                       \
    " UNION ALL SELECT 8, id, tenant_id, 0, path, NULL FROM department WHERE path IN (:paths)"

/* The version's text is left out, because MySQL refuses a UNION of two different collations. */
#define LOGIN_AND_VERSION_SQL                                                                      \
    LOGIN_SQL " UNION ALL SELECT 9, 0, 0, 0, NULL, NULL" KS_UNKNOWN_VERSIONS_SQL

enum { MAX_REMEMBERED_CALLERS = 20000 };

struct ks_path_cache {
    pthread_mutex_t lock;
    GHashTable *by_user; /* It maps a user to their departments' paths, one on each line. */
};

ks_path_cache *ks_path_cache_new(void)
{
    ks_path_cache *cache = g_new(ks_path_cache, 1);
    *cache =
        (ks_path_cache){PTHREAD_MUTEX_INITIALIZER, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return cache;
}

void ks_path_cache_free(ks_path_cache *cache)
{
    g_hash_table_unref(cache->by_user);
    g_free(cache);
}

static char *recall_paths(ks_path_cache *cache, int64_t user)
{
    pthread_mutex_lock(&cache->lock);
    const char *known = g_hash_table_lookup(cache->by_user, GSIZE_TO_POINTER(user));
    char *paths = g_strdup(known ? known : "");
    pthread_mutex_unlock(&cache->lock);
    return paths;
}

static void remember_paths(ks_path_cache *cache, int64_t user, const char *paths)
{
    pthread_mutex_lock(&cache->lock);
    if (g_hash_table_size(cache->by_user) == MAX_REMEMBERED_CALLERS)
        g_hash_table_remove_all(cache->by_user);
    g_hash_table_insert(cache->by_user, GSIZE_TO_POINTER(user), g_strdup(paths));
    pthread_mutex_unlock(&cache->lock);
}

typedef struct {
    bool names_tenant;
    int64_t token_version;
    ks_row user; /* This is NULL if the user has no row. */
    bool tenant_is_closed;
} account;

static bool read_token(ks_caller *caller, account *found, const json_t *claims, GError **error)
{
    const char *subject = json_string_value(json_object_get(claims, "sub"));
    json_auto_t *fields = subject ? json_loads(subject, 0, NULL) : NULL;
    const json_t *id = json_object_get(fields, "user_id");
    const json_t *tenant = json_object_get(fields, "tenant_id");
    if (!json_is_integer(id))
        return ks_api_fail(error, KS_API_UNAUTHORIZED, "The token is not one of BiSheng's.");

    caller->id = json_integer_value(id);
    caller->tenant = json_integer_value(tenant);
    found->names_tenant = json_is_integer(tenant);
    found->token_version = json_integer_value(json_object_get(fields, "token_version"));
    return true;
}

static void read_row(ks_caller *caller, account *found, ks_row row)
{
    int64_t id = ks_value_int(&row[FIRST]), tenant = ks_value_int(&row[SECOND]);
    const char *text = row[TEXT].text;
    switch (ks_value_int(&row[KIND])) {
    case RULE_VERSION:
        ks_rule_versions_set(&caller->versions, text, row[TIME].text);
        break;
    case USER:
        found->user = row;
        break;
    case ADMIN_ROLE:
        caller->is_admin = true;
        break;
    case GROUP:
        g_array_append_vals(caller->groups, &(ks_group){id, tenant, ks_value_int(&row[THIRD])}, 1);
        break;
    case DEPARTMENT:
        g_array_append_vals(caller->departments, &(ks_department){id, tenant, text}, 1);
        break;
    case TENANT:
        caller->tenant_has_parent = !ks_value_is_null(&row[FIRST]);
        found->tenant_is_closed = g_str_equal(text, "disabled") || g_str_equal(text, "archived");
        break;
    case ACTIVE_TENANT:
        caller->active_tenant = id;
        break;
    case ANCESTOR:
        g_array_append_vals(caller->ancestors, &(ks_department){id, tenant, text}, 1);
        break;
    case UNKNOWN_VERSION:
        caller->found_unknown_version = true;
        break;
    default:
        g_assert_not_reached();
    }
}

/* Sets :paths to every path that is a prefix of one of the lines. */
static void set_prefixes(ks_params *params, const char *lines)
{
    ks_params_begin(params, "paths");
    for (const char *start = lines, *at = lines; *at; at++) {
        if (*at == '\n')
            start = at + 1;
        else if (*at == '/' || at[1] == '\n')
            ks_params_add(params, &(ks_value){start, at + 1 - start, KS_TEXT});
    }
}

static int compare_ids(const void *left, const void *right)
{
    const ks_department *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

/* Replaces all that was read before. Returns the departments' paths, one on each line. */
static char *read_account(ks_caller *caller, account *found, ks_query *query, const char *sql,
                          const char *paths, GError **error)
{
    ks_caller_clear(caller);
    *caller = (ks_caller){
        .groups = g_array_new(FALSE, FALSE, sizeof(ks_group)),
        .departments = g_array_new(FALSE, FALSE, sizeof(ks_department)),
        .ancestors = g_array_new(FALSE, FALSE, sizeof(ks_department)),
        .id = caller->id,
        .tenant = caller->tenant,
        .versions.read_at = g_get_monotonic_time(),
    };
    found->user = NULL;
    set_prefixes(&query->params, paths);
    caller->rows = ks_query_select(query, sql, error);
    if (!caller->rows)
        return NULL;
    for (size_t i = 0; i < caller->rows->count; i++)
        read_row(caller, found, ks_rows_at(caller->rows, i));

    GString *lines = g_string_new(NULL);
    g_array_sort(caller->departments, compare_ids);
    for (guint i = 0; i < caller->departments->len; i++)
        g_string_append_c(
            g_string_append(lines, g_array_index(caller->departments, ks_department, i).path),
            '\n');
    return g_string_free(lines, FALSE);
}

bool ks_caller_log_in(ks_caller *caller, ks_query *query, ks_path_cache *cache, ks_version *version,
                      GError **error)
{
    account found = {0};
    if (!read_token(caller, &found, query->request->claims, error))
        return false;
    ks_params_set_int(&query->params, "me", caller->id);
    ks_params_set_int(&query->params, "home", caller->tenant);

    const char *sql = ks_version_bind(version, &query->params) ? LOGIN_AND_VERSION_SQL : LOGIN_SQL;
    const char *guess = ks_query_keep(query, recall_paths(cache, caller->id));
    for (const char *paths;; guess = paths) {
        paths = ks_query_keep(query, read_account(caller, &found, query, sql, guess, error));
        if (!paths)
            return false;
        if (g_str_equal(paths, guess))
            break;
        remember_paths(cache, caller->id, paths);
    }

    if (caller->found_unknown_version)
        return ks_api_fail(error, KS_API_UNAVAILABLE, KS_UNKNOWN_VERSION_MESSAGE);
    if (found.token_version != (found.user ? ks_value_int(&found.user[FIRST]) : 0))
        return ks_bisheng_fail(error, KS_BISHENG_STALE_TOKEN);
    if (!found.user || ks_value_int(&found.user[SECOND]) == 1)
        return ks_bisheng_fail(error, KS_BISHENG_ACCOUNT_DISABLED);
    if (found.names_tenant && caller->tenant == 0)
        return ks_bisheng_fail(error, KS_BISHENG_NO_TENANT);
    return !found.tenant_is_closed || ks_bisheng_fail(error, KS_BISHENG_TENANT_DISABLED);
}

void ks_caller_clear(ks_caller *caller)
{
    g_clear_pointer(&caller->groups, g_array_unref);
    g_clear_pointer(&caller->departments, g_array_unref);
    g_clear_pointer(&caller->ancestors, g_array_unref);
    g_clear_pointer(&caller->rows, ks_rows_free);
}

void ks_caller_choose_tenants(ks_caller *caller)
{
    g_assert(caller->n_tenants == 0);
    int64_t own = caller->scope ? caller->scope : caller->tenant;
    if (own)
        caller->tenants[caller->n_tenants++] = own;
    if (own && own != KS_ROOT_TENANT && !caller->is_super)
        caller->tenants[caller->n_tenants++] = KS_ROOT_TENANT;
}

bool ks_caller_reads_tenant(const ks_caller *caller, int64_t tenant)
{
    return tenant && (tenant == caller->tenants[0] || tenant == caller->tenants[1]);
}

static const ks_department *find_department(const GArray *departments, int64_t id)
{
    for (guint i = 0; i < departments->len; i++)
        if (g_array_index(departments, ks_department, i).id == id)
            return &g_array_index(departments, ks_department, i);
    return NULL;
}

bool ks_caller_is(const ks_caller *caller, const ks_value *user_id)
{
    return !ks_value_is_null(user_id) && ks_value_int(user_id) == caller->id;
}

bool ks_caller_is_in(const ks_caller *caller, int64_t department)
{
    return find_department(caller->departments, department) != NULL;
}

bool ks_caller_is_under(const ks_caller *caller, int64_t department, int64_t top)
{
    const ks_department *above = find_department(caller->ancestors, top);
    if (!above || !ks_caller_reads_tenant(caller, above->tenant))
        return false;
    for (guint i = 0; i < caller->departments->len; i++) {
        const ks_department *own = &g_array_index(caller->departments, ks_department, i);
        if ((!department || own->id == department) && ks_caller_reads_tenant(caller, own->tenant) &&
            g_str_has_prefix(own->path, above->path))
            return true;
    }
    return false;
}
