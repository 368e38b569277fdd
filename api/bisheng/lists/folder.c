#include "api/bisheng/lists/folder.h"

#include "api/bisheng/compat/errors.h"

enum {
    USER_ID,
    TENANT_ID,
    IS_PUBLIC,
    TENANT_PARENT,
    DEPARTMENT,
    MEMBER_ROLE,
    PARENT_ID,
    PARENT_PATH,
    NULL_PATH
};

/* Only the first membership row counts, whatever its status. */
/* clang-format off */
static const char ENTRY_SQL[] =
    "SELECT k.user_id, k.tenant_id,"
    " CASE WHEN k.is_released = '1' AND UPPER(k.auth_type) = 'PUBLIC' THEN 1 ELSE 0 END,"
    " (SELECT n.parent_tenant_id FROM tenant n WHERE n.id = k.tenant_id),"
    " (SELECT MIN(d.department_id) FROM department_knowledge_space d WHERE d.space_id = k.id),"
    " (SELECT CASE WHEN m.status = 'ACTIVE' THEN m.user_role END FROM space_channel_member m"
    "  WHERE m.business_id = :member_of AND m.user_id = :me"
    "  AND " KS_OPAQUE("m.business_type = 'SPACE'") " ORDER BY m.id + 0 LIMIT 1),"
    " p.id, p.file_level_path, %s"
    " FROM knowledge k LEFT JOIN knowledgefile p ON p.id = :parent"
    "  AND " KS_OPAQUE("p.knowledge_id = k.id AND p.file_type = 0 AND p.tenant_id IN (:tenants)")
    " WHERE k.id = :space_id AND " KS_OPAQUE("k.type = 3 AND k.tenant_id IN (:tenants)");
/* clang-format on */

/*
 * Returns SQL for whether any of the root's children has a NULL path. Few have, so asking saves
 * nearly every page a second source. Without the index, asking would cost more than it saves.
 */
static char *null_path_sql(const ks_query *query)
{
    const char *index = ks_schema_name(ks_bisheng_call_of(query)->indexes, KS_FILE_UPDATED);
    if (!index)
        return g_strdup("1");
    const ks_dialect *dialect = ks_db_dialect(query->session.db);
    g_autofree char *hint = ks_dialect_force_index(dialect, index);
    /* Where an index cannot be forced, asking for its order has the same effect. */
    return g_strconcat("(SELECT 1 FROM knowledgefile f", hint,
                       " WHERE f.knowledge_id = :space_id AND f.file_level_path IS NULL",
                       hint[0] ? "" : " ORDER BY f.file_level_path, f.update_time", " LIMIT 1)",
                       NULL);
}

static ks_role role_of_member(const char *role)
{
    static const char *const names[KS_ROLE_COUNT] = {
        [KS_VIEWER] = "MEMBER", [KS_MANAGER] = "ADMIN", [KS_OWNER] = "CREATOR"};
    for (ks_role i = KS_VIEWER; i < KS_ROLE_COUNT; i++)
        if (names[i] && g_ascii_strcasecmp(role, names[i]) == 0)
            return i;
    return KS_NO_ROLE;
}

/* Membership counts only where no tuple names the caller. A public space always counts. */
static ks_rights effective_rights(const ks_folder *folder, ks_granted granted)
{
    return granted.rights | (granted.is_hit ? 0 : folder->as_member) | folder->as_public;
}

static bool enter_space(ks_folder *folder, const ks_bisheng_call *call, const char *id,
                        ks_row space, GError **error)
{
    folder->as_member = ks_default_rights(KS_SPACE, role_of_member(space[MEMBER_ROLE].text));
    folder->as_public =
        ks_default_rights(KS_SPACE, ks_value_int(&space[IS_PUBLIC]) ? KS_VIEWER : KS_NO_ROLE);
    ks_item item = {
        .resource = KS_SPACE,
        .id = id,
        .is_mine = ks_caller_is(&call->caller, &space[USER_ID]),
        .tenant = ks_value_int(&space[TENANT_ID]),
        .tenant_has_parent = !ks_value_is_null(&space[TENANT_PARENT]),
    };
    bool is_of_my_department = ks_caller_is_in(&call->caller, ks_value_int(&space[DEPARTMENT]));
    ks_granted granted = ks_access_rights(call->access, &item, (ks_granted){0},
                                          is_of_my_department ? KS_VIEWER : KS_NO_ROLE);
    folder->inherited = ks_access_inherit(call->access, KS_SPACE, id, (ks_granted){0});
    folder->rights = effective_rights(folder, granted);
    return ks_access_check_known(call->access, error) &&
           ((folder->rights | folder->as_member) & ks_right_named("view_space") ||
            ks_bisheng_fail(error, KS_BISHENG_DENIED));
}

static bool enter_folder(ks_folder *folder, ks_access *access, ks_row row, GError **error)
{
    g_auto(GStrv) above = g_strsplit(row[PARENT_PATH].text, "/", -1);
    for (size_t i = 0; above[i]; i++)
        if (above[i][0])
            folder->inherited = ks_access_inherit(access, KS_FOLDER, above[i], folder->inherited);

    ks_item item = {.resource = KS_FOLDER, .id = row[PARENT_ID].text};
    folder->rights =
        effective_rights(folder, ks_access_rights(access, &item, folder->inherited, KS_NO_ROLE));
    folder->inherited = ks_access_inherit(access, KS_FOLDER, item.id, folder->inherited);
    return ks_access_check_known(access, error) &&
           (folder->rights & ks_right_named("view_folder") ||
            ks_bisheng_fail(error, KS_BISHENG_DENIED));
}

bool ks_folder_enter(ks_folder *folder, ks_query *query, int64_t space, int64_t parent,
                     GError **error)
{
    const ks_bisheng_call *call = ks_bisheng_call_of(query);
    char id[KS_SCALAR_SIZE];
    ks_format_int(id, space);
    ks_params_set_text(&query->params, "member_of", call->access ? id : "");
    ks_params_set_int(&query->params, "parent", parent);
    g_autofree char *null_path = parent ? g_strdup("0") : null_path_sql(query);
    g_autofree char *sql = g_strdup_printf(ENTRY_SQL, null_path);
    g_autoptr(ks_rows) rows = ks_query_select(query, sql, error);
    if (!rows)
        return false;
    if (rows->count == 0)
        return ks_bisheng_fail(error, KS_BISHENG_NO_SPACE);

    ks_row row = ks_rows_at(rows, 0);
    if (call->access && !enter_space(folder, call, id, row, error))
        return false;
    if (parent && ks_value_is_null(&row[PARENT_ID]))
        return ks_bisheng_fail(error, KS_BISHENG_NO_FOLDER);
    if (parent && call->access && !enter_folder(folder, call->access, row, error))
        return false;

    folder->has_null_paths = ks_value_int(&row[NULL_PATH]);
    folder->prefix = parent ? ks_query_keep(query, g_strconcat(row[PARENT_PATH].text, "/",
                                                               row[PARENT_ID].text, NULL))
                            : "";
    ks_params_set_text(&query->params, "prefix", folder->prefix);
    return true;
}

bool ks_folder_shows(const ks_folder *folder, ks_access *access, const ks_item *child,
                     ks_rights right)
{
    /* A child's own tuples are read only if some binding, for anyone, names it. */
    ks_binding_state binding_state = ks_access_binding_state(access, child->resource, child->id);
    if (binding_state != KS_BOUND && !child->is_mine && !(folder->rights & right))
        return false;
    return binding_state == KS_UNBOUND ||
           effective_rights(folder,
                            ks_access_rights(access, child, folder->inherited, KS_NO_ROLE)) &
               right;
}
