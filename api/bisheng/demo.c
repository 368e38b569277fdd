#include "api/bisheng/demo.h"

#include "api/json.h"
#include "migrations/embed.h"
#include "migrations/migrate.h"

KS_EMBED(ks_demo_data_sql, "api/bisheng/demo/data.sql");
KS_EMBED(ks_demo_model_json, "api/bisheng/demo/model.json");

const ks_demo_user ks_demo_users[] = {
    {2, "alice", "about half"},
    {1, "admin", "everything"},
    {3, "bob", "about 1%"},
    {0},
};

char *ks_demo_subject(const ks_demo_user *user)
{
    return g_strdup_printf("{\"user_id\": %d, \"user_name\": \"%s\", \"tenant_id\": 1}", user->id,
                           user->name);
}

/* Indexes are built quickest after the rows are in. */
static bool fill(ks_session *session, GError **error)
{
    ks_migrate_options options = {.create_tables = true, .attempts = 1};
    if (!ks_session_execute(session, "PRAGMA journal_mode = OFF", error) ||
        !ks_session_execute(session, "PRAGMA synchronous = OFF", error) ||
        !ks_migrate(session, KS_MIGRATE_UP, &options, error) ||
        !ks_migrate(session, KS_MIGRATE_DOWN, &options, error))
        return false;
    g_auto(GStrv) statements = ks_script_split(ks_demo_data_sql);
    for (size_t i = 0; statements[i]; i++)
        if (!ks_session_execute(session, statements[i], error))
            return false;
    return ks_migrate(session, KS_MIGRATE_UP, &options, error);
}

static bool write_file(const char *directory, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static bool write_tuples(ks_session *session, const char *directory, GError **error)
{
    static const ks_field fields[] = {{.name = "user"}, {.name = "relation"}, {.name = "object"}};
    g_autoptr(ks_rows) rows =
        ks_session_select(session, "SELECT `user`, relation, object FROM demo_tuple", NULL, error);
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t i = 0; rows && i < rows->count; i++) {
        ks_json_raw(lines, "{");
        ks_json_fields(lines, fields, G_N_ELEMENTS(fields), ks_rows_at(rows, i));
        ks_json_raw(lines, "}\n");
    }
    return rows && write_file(directory, "tuples.jsonl", lines->str, error);
}

bool ks_demo_generate(const char *directory, GError **error)
{
    g_autofree char *url = g_strconcat("sqlite:", directory, "/demo.db", NULL);
    g_autoptr(ks_db) db = ks_db_open(
        url, &(ks_db_options){.pool_size = 1, .writable = true, .may_create = true}, error);
    g_auto(ks_session) session = {.db = db, .deadline = INT64_MAX};
    return db && fill(&session, error) && write_tuples(&session, directory, error) &&
           write_file(directory, "model.json", ks_demo_model_json, error);
}
