/*
 * This list is /api/v1/departments/tree, which only releases before v2.6.0 call. It sends all the
 * departments at once, nested.
 */
#include "api/bisheng/call.h"
#include "api/bisheng/compat/errors.h"
#include "api/bisheng/lists/columns.h"
#include "api/row_json.h"

enum { ID, PARENT_ID, PATH, SORT_ORDER, N_SHOWN = 10, IS_HOME_ROOT = N_SHOWN };

static const ks_field columns[N_SHOWN] = {
    [ID] = KS_COLUMN(id),
    [PARENT_ID] = KS_COLUMN(parent_id),
    [PATH] = KS_COLUMN(path),
    [SORT_ORDER] = KS_COLUMN(sort_order),
    KS_COLUMN(dept_id),
    KS_COLUMN(name),
    KS_COLUMN(source),
    KS_COLUMN(status),
    KS_COLUMN_AS(is_tenant_root, KS_BOOL),
    KS_COLUMN(mounted_tenant_id),
};

static const char TREE_SQL[] =
    "SELECT id, parent_id, path, sort_order, dept_id, name, source, status, is_tenant_root,"
    " mounted_tenant_id,"
    " CASE WHEN id = (SELECT n.root_dept_id FROM tenant n WHERE n.id = :home) THEN 1 ELSE 0 END"
    " FROM department WHERE status IN ('active', 'archived') AND tenant_id IN (:tenants)";

typedef struct node {
    ks_row row;
    int64_t sort_order, id;
    struct node *parent, *first_child, *next;
} node;

static bool prepare(ks_query *query, GError **error)
{
    return ks_bisheng_call_begin(query, 0, error) && ks_bisheng_call_admit(query, error);
}

/* Collects the paths that the caller administers. Returns whether they administer anything. */
static bool find_admin_paths(const ks_bisheng_call *call, const ks_rows *rows,
                             GHashTable *admin_paths)
{
    bool admins_tenant = ks_access_admins_tenant(call->access, call->caller.tenant);
    bool admins_any = admins_tenant;
    for (size_t i = 0; i < rows->count; i++) {
        ks_row row = ks_rows_at(rows, i);
        if ((admins_tenant && ks_value_int(&row[IS_HOME_ROOT])) ||
            ks_access_check(call->access, "admin", "department", row[ID].text)) {
            admins_any = true;
            g_hash_table_add(admin_paths, (void *)row[PATH].text);
        }
    }
    return admins_any;
}

static bool is_under_any(GHashTable *admin_paths, const char *path)
{
    g_autofree char *prefix = g_strdup(path);
    for (size_t length = strlen(path); length > 0; prefix[--length] = '\0')
        if ((prefix[length - 1] == '/' || !path[length]) &&
            g_hash_table_contains(admin_paths, prefix))
            return true;
    return false;
}

static int compare_nodes(const void *left, const void *right)
{
    const node *a = left, *b = right;
    if (a->sort_order != b->sort_order)
        return a->sort_order < b->sort_order ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

/* Returns the first root. A department whose parent is not there is a root. */
static node *link_nodes(GArray *nodes)
{
    g_array_sort(nodes, compare_nodes);
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < nodes->len; i++)
        g_hash_table_insert(by_id, (void *)g_array_index(nodes, node, i).row[ID].text,
                            &g_array_index(nodes, node, i));

    node *roots = NULL;
    for (guint i = nodes->len; i-- > 0;) {
        node *n = &g_array_index(nodes, node, i);
        n->parent = g_hash_table_lookup(by_id, n->row[PARENT_ID].text);
        node **siblings = n->parent ? &n->parent->first_child : &roots;
        n->next = *siblings;
        *siblings = n;
    }
    return roots;
}

/* This does not recurse, because nothing limits the depth of the tree. */
static void write_nodes(const node *n, GString *out)
{
    ks_json_raw(out, "[");
    while (n) {
        ks_json_next(out);
        ks_json_raw(out, "{");
        ks_json_fields(out, columns, N_SHOWN, n->row);
        ks_json_raw(out, ",\"children\":[");
        if (n->first_child) {
            n = n->first_child;
            continue;
        }
        for (ks_json_raw(out, "]}"); !n->next && n->parent; n = n->parent)
            ks_json_raw(out, "]}");
        n = n->next;
    }
    ks_json_raw(out, "]");
}

static bool write_tree(ks_query *query, GString *out, GError **error)
{
    const ks_bisheng_call *call = ks_bisheng_call_of(query);
    g_autoptr(ks_rows) rows = ks_query_select(query, TREE_SQL, error);
    if (!rows)
        return false;
    ks_session_end(&query->session);

    g_autoptr(GHashTable) admin_paths = g_hash_table_new(g_str_hash, g_str_equal);
    bool may_enter = call->caller.is_super || find_admin_paths(call, rows, admin_paths);
    if (!ks_access_check_known(call->access, error))
        return false;
    if (!may_enter)
        return ks_bisheng_fail(error, KS_BISHENG_NO_DEPARTMENT);

    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(node));
    for (size_t i = 0; i < rows->count; i++) {
        ks_row row = ks_rows_at(rows, i);
        node n = {
            .row = row, .sort_order = ks_value_int(&row[SORT_ORDER]), .id = ks_value_int(&row[ID])};
        if (call->caller.is_super || is_under_any(admin_paths, row[PATH].text))
            g_array_append_val(nodes, n);
    }
    write_nodes(link_nodes(nodes), out);
    return true;
}

const ks_bisheng_list ks_department_tree = {
    .name = "departments",
    .api_path = "/api/v1/departments/tree",
    .hooks = {.prepare = prepare},
    .write_whole = write_tree,
};
