#include "api/bisheng/access/caller.h"

#include <pthread.h>
#include <string.h>

#include "api/bisheng/compat/errors.h"

/* The first column says what a row is; the first SELECT gives Postgres the columns' types. */
enum { RULE_VERSION = 1, USER, ADMIN_ROLE, GROUP, DEPARTMENT, TENANT, ACTIVE_TENANT, ANCESTOR };
enum { KIND, A, B, C, TEXT, TIME };

static const char LOGIN_SQL[] =
    "SELECT 1, 0, 0, 0, `key`, update_time FROM config WHERE " KS_RULE_KEYS_SQL
    " UNION ALL SELECT 2, token_version, `delete`, 0, NULL, NULL FROM `user` WHERE user_id = :me"
    " UNION ALL SELECT 3, 0, 0, 0, NULL, NULL FROM userrole WHERE user_id = :me AND role_id = 1"
    " UNION ALL SELECT 4, group_id, tenant_id, CASE WHEN is_group_admin = '1' THEN 1 ELSE 0 END,"
    " NULL, NULL FROM usergroup WHERE user_id = :me"
    " UNION ALL SELECT 5, m.department_id, d.tenant_id, 0, d.path, NULL FROM user_department m"
    " LEFT JOIN department d ON d.id = m.department_id WHERE m.user_id = :me"
    " UNION ALL SELECT 6, parent_tenant_id, 0, 0, status, NULL FROM tenant WHERE id = :home"
    " UNION ALL SELECT 7, tenant_id, 0, 0, NULL, NULL FROM user_tenant"
    " WHERE user_id = :me AND is_active = 1"
    " UNION ALL SELECT 8, id, tenant_id, 0, path, NULL FROM department WHERE path IN (:paths)";

enum { MAX_REMEMBERED_CALLERS = 20000 };

struct ks_path_cache {
    pthread_mutex_t lock;
    GHashTable *by_user; /* their departments' paths, a line each */
};

ks_path_cache *ks_path_cache_new(void)
{
    ks_path_cache *memory = g_new(ks_path_cache, 1);
    *memory =
        (ks_path_cache){PTHREAD_MUTEX_INITIALIZER, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return memory;
}

void ks_path_cache_free(ks_path_cache *memory)
{
    g_hash_table_unref(memory->by_user);
    g_free(memory);
}

static char *recall_paths(ks_path_cache *memory, int64_t user)
{
    pthread_mutex_lock(&memory->lock);
    const char *known = g_hash_table_lookup(memory->by_user, GSIZE_TO_POINTER(user));
    char *paths = g_strdup(known ? known : "");
    pthread_mutex_unlock(&memory->lock);
    return paths;
}

static void remember_paths(ks_path_cache *memory, int64_t user, const char *paths)
{
    pthread_mutex_lock(&memory->lock);
    if (g_hash_table_size(memory->by_user) == MAX_REMEMBERED_CALLERS)
        g_hash_table_remove_all(memory->by_user);
    g_hash_table_insert(memory->by_user, GSIZE_TO_POINTER(user), g_strdup(paths));
    pthread_mutex_unlock(&memory->lock);
}

typedef struct {
    bool names_tenant;
    int64_t token_version;
    ks_row user; /* NULL if there is no such row */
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
    int64_t a = ks_value_int(&row[A]), b = ks_value_int(&row[B]);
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
        g_array_append_vals(caller->groups, &(ks_group){a, b, ks_value_int(&row[C])}, 1);
        break;
    case DEPARTMENT:
        g_array_append_vals(caller->departments, &(ks_department){a, b, text}, 1);
        break;
    case TENANT:
        caller->tenant_has_parent = !ks_value_is_null(&row[A]);
        found->tenant_is_closed = g_str_equal(text, "disabled") || g_str_equal(text, "archived");
        break;
    case ACTIVE_TENANT:
        caller->active_tenant = a;
        break;
    default:
        g_array_append_vals(caller->ancestors, &(ks_department){a, b, text}, 1);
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

/* Starts the caller afresh. Returns their departments' paths, a line each. */
static char *read_account(ks_caller *caller, account *found, ks_query *query, const char *paths,
                          GError **error)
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
    caller->rows = ks_query_select(query, LOGIN_SQL, error);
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

bool ks_caller_log_in(ks_caller *caller, ks_query *query, ks_path_cache *memory, GError **error)
{
    account found = {0};
    if (!read_token(caller, &found, query->request->claims, error))
        return false;
    ks_params_set_int(&query->params, "me", caller->id);
    ks_params_set_int(&query->params, "home", caller->tenant);

    const char *guess = ks_query_keep(query, recall_paths(memory, caller->id));
    for (const char *paths;; guess = paths) {
        paths = ks_query_keep(query, read_account(caller, &found, query, guess, error));
        if (!paths)
            return false;
        if (g_str_equal(paths, guess))
            break;
        remember_paths(memory, caller->id, paths);
    }

    if (found.token_version != (found.user ? ks_value_int(&found.user[A]) : 0))
        return ks_bisheng_fail(error, KS_BISHENG_STALE_TOKEN);
    if (!found.user || ks_value_int(&found.user[B]) == 1)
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
