#include "api/bisheng/demo/demo.h"

#include "api/row_json.h"
#include "migrations/migrate.h"
#include "util/embed.h"
#include "util/ticker.h"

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
static bool fill(ks_session *session, bool (*is_cancelled)(void), GError **error)
{
    ks_migrate_options options = {.create_tables = true, .attempts = 1};
    if (!ks_session_execute(session, "PRAGMA journal_mode = OFF", error) ||
        !ks_session_execute(session, "PRAGMA synchronous = OFF", error) ||
        !ks_migrate(session, KS_MIGRATE_UP, &options, error) ||
        !ks_migrate(session, KS_MIGRATE_DOWN, &options, error))
        return false;
    g_auto(GStrv) statements = ks_script_split(ks_demo_data_sql);
    for (size_t i = 0; statements[i]; i++)
        if (is_cancelled() || !ks_session_execute(session, statements[i], error))
            return false;
    /* With a write-ahead log, the worker's writes hold up no reader. */
    return ks_migrate(session, KS_MIGRATE_UP, &options, error) &&
           ks_session_execute(session, "PRAGMA journal_mode = WAL", error) && !is_cancelled();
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

static ks_db *open_database(const char *directory, GError **error)
{
    g_autofree char *url = g_strconcat("sqlite:", directory, "/demo.db", NULL);
    ks_db_options options = {.pool_size = 1, .writable = true, .may_create = true};
    return ks_db_open(url, &options, error);
}

bool ks_demo_generate(const char *directory, bool (*is_cancelled)(void), GError **error)
{
    g_autoptr(ks_db) db = open_database(directory, error);
    g_auto(ks_session) session = {.db = db, .deadline = INT64_MAX};
    return db && fill(&session, is_cancelled, error) && write_tuples(&session, directory, error) &&
           write_file(directory, "model.json", ks_demo_model_json, error);
}

enum { STEP_PAUSE = 4 * G_USEC_PER_SEC };

/*
 * In eight steps, an upload waits (5) for one, is processed (1) for three and is ready (2) for
 * four. The uploads are two steps apart, so one is always in progress and a page keeps polling.
 */
static const char STEP_SQL[] =
    "UPDATE knowledgefile SET status = CAST(substr('51112222', 1 + (%u + 2 * id) %% 8, 1) AS INT)"
    " WHERE id > 103000";

struct ks_demo_worker {
    ks_db *db;
    ks_ticker *ticker;
    unsigned step;
};

static void take_step(void *data)
{
    ks_demo_worker *worker = data;
    g_auto(ks_session) session = {.db = worker->db, .deadline = INT64_MAX};
    g_autofree char *sql = g_strdup_printf(STEP_SQL, worker->step++ % 8);
    g_autoptr(GError) error = NULL;
    if (!ks_session_execute(&session, sql, &error))
        g_warning("the demo's uploads: %s", error->message);
}

ks_demo_worker *ks_demo_worker_start(const char *directory, GError **error)
{
    ks_db *db = open_database(directory, error);
    if (!db)
        return NULL;
    ks_demo_worker *worker = g_new0(ks_demo_worker, 1);
    worker->db = db;
    take_step(worker);
    worker->ticker = ks_ticker_start(STEP_PAUSE, take_step, worker);
    return worker;
}

void ks_demo_worker_stop(ks_demo_worker *worker)
{
    ks_ticker_stop(worker->ticker);
    ks_db_close(worker->db);
    g_free(worker);
}
