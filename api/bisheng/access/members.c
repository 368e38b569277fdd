#include "api/bisheng/access/members.h"

enum { IS_GROUP, ID, COUNT, PATH };

static const char MEMBERS_SQL[] =
    "SELECT 0, d.id, COUNT(m.user_id), d.path FROM department d"
    " LEFT JOIN user_department m ON m.department_id = d.id GROUP BY d.id, d.path"
    " UNION ALL SELECT 1, group_id, COUNT(*), NULL FROM usergroup GROUP BY group_id";

struct ks_members {
    int64_t read_at;
    ks_rows *rows;
    GHashTable *groups, *departments; /* Each maps an id to its row. */
};

ks_members *ks_members_read(ks_session *session, GError **error)
{
    int64_t read_at = g_get_monotonic_time();
    ks_rows *rows = ks_session_select(session, MEMBERS_SQL, NULL, error);
    if (!rows)
        return NULL;

    ks_members *members = g_atomic_rc_box_new(ks_members);
    *members =
        (ks_members){read_at, rows, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    for (size_t i = 0; i < rows->count; i++) {
        ks_row row = ks_rows_at(rows, i);
        g_hash_table_insert(ks_value_int(&row[IS_GROUP]) ? members->groups : members->departments,
                            GSIZE_TO_POINTER(ks_value_int(&row[ID])), (void *)row);
    }
    return members;
}

ks_members *ks_members_ref(ks_members *members)
{
    return g_atomic_rc_box_acquire(members);
}

static void clear_members(void *data)
{
    ks_members *members = data;
    g_hash_table_unref(members->groups);
    g_hash_table_unref(members->departments);
    ks_rows_free(members->rows);
}

void ks_members_unref(ks_members *members)
{
    if (members)
        g_atomic_rc_box_release_full(members, clear_members);
}

int64_t ks_members_read_at(const ks_members *members)
{
    return members->read_at;
}

size_t ks_members_count(const ks_members *members, ks_subject_kind kind, int64_t id)
{
    g_assert(kind == KS_GROUP || kind == KS_DEPARTMENT);
    ks_row row = g_hash_table_lookup(kind == KS_GROUP ? members->groups : members->departments,
                                     GSIZE_TO_POINTER(id));
    return row ? (size_t)ks_value_int(&row[COUNT]) : 0;
}

bool ks_members_is_under(const ks_members *members, int64_t department, int64_t top)
{
    ks_row lower = g_hash_table_lookup(members->departments, GSIZE_TO_POINTER(department));
    ks_row upper = g_hash_table_lookup(members->departments, GSIZE_TO_POINTER(top));
    return lower && upper && upper[PATH].length &&
           g_str_has_prefix(lower[PATH].text, upper[PATH].text);
}

void ks_members_add_subtree(const ks_members *members, int64_t top, GHashTable *ids)
{
    GHashTableIter departments;
    g_hash_table_iter_init(&departments, members->departments);
    for (void *id; g_hash_table_iter_next(&departments, &id, NULL);)
        if (ks_members_is_under(members, (int64_t)GPOINTER_TO_SIZE(id), top))
            g_hash_table_add(ids, id);
}
