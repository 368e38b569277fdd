#include "api/bisheng/demo/demo.h"

#include "api/row_json.h"
#include "migrations/bisheng/migrations.h"
#include "util/embed.h"
#include "util/ticker.h"

KS_EMBED(ks_demo_data_sql, "api/bisheng/demo/data.sql");
KS_EMBED(ks_demo_model_json, "api/bisheng/demo/model.json");

/* BiSheng puts a JSON object, as text, in a token's `sub`. */
#define USER(id, name, sees)                                                                       \
    {                                                                                              \
        name, sees, "{\"user_id\": " #id ", \"user_name\": \"" name "\", \"tenant_id\": 1}"        \
    }

static const ks_demo_user users[] = {
    USER(2, "alice", "about half"),
    USER(1, "admin", "everything"),
    USER(3, "bob", "about 1%"),
    {0},
};

static bool migrate(ks_session *session, ks_migrate_action action, GError **error)
{
    ks_migrate_options options = {.create_tables = true, .attempts = 1};
    return ks_migrate(&ks_bisheng_migrations, session, action, &options, error);
}

/* The indexes are dropped and added again, because they build faster once the rows are in. */
static bool fill_database(ks_session *session, bool (*is_cancelled)(void), GError **error)
{
    if (!ks_session_execute(session, "PRAGMA journal_mode = OFF", error) ||
        !ks_session_execute(session, "PRAGMA synchronous = OFF", error) ||
        !migrate(session, KS_MIGRATE_UP, error) || !migrate(session, KS_MIGRATE_DOWN, error))
        return false;
    g_auto(GStrv) statements = ks_script_split(ks_demo_data_sql);
    for (size_t i = 0; statements[i]; i++)
        if (is_cancelled() || !ks_session_execute(session, statements[i], error))
            return false;
    /* With a write-ahead log, the worker's writes do not block readers. */
    return migrate(session, KS_MIGRATE_UP, error) &&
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

static bool generate(const char *directory, bool (*is_cancelled)(void), GError **error)
{
    g_autoptr(ks_db) db = open_database(directory, error);
    g_auto(ks_session) session = {.db = db, .deadline = INT64_MAX};
    return db && fill_database(&session, is_cancelled, error) &&
           write_tuples(&session, directory, error) &&
           write_file(directory, "model.json", ks_demo_model_json, error);
}

static json_t *configure(const char *directory)
{
    return json_pack("{ss++ s{ss+ ss+} s{}}", "database", "sqlite:", directory, "/demo.db",
                     "openfga", "model_file", directory, "/model.json", "tuples_file", directory,
                     "/tuples.jsonl", "bisheng");
}

enum { STEP_PAUSE = 4 * G_USEC_PER_SEC };

/*
 * In each cycle of eight steps, an upload waits (status 5) for one step, is processed (status 1)
 * for three and is ready (status 2) for four. The uploads are two steps apart, so one is always in
 * progress and the web page keeps polling.
 */
static const char STEP_SQL[] =
    "UPDATE knowledgefile SET status = CAST(substr('51112222', 1 + (%u + 2 * id) %% 8, 1) AS INT)"
    " WHERE id > 103000";

/* It stands in for BiSheng's parser, by taking a few files through their statuses. */
typedef struct {
    ks_db *db;
    ks_ticker *ticker;
    unsigned step;
} upload_worker;

static void take_step(void *data)
{
    upload_worker *worker = data;
    g_auto(ks_session) session = {.db = worker->db, .deadline = INT64_MAX};
    g_autofree char *sql = g_strdup_printf(STEP_SQL, worker->step++ % 8);
    g_autoptr(GError) error = NULL;
    if (!ks_session_execute(&session, sql, &error))
        g_warning("the demo's uploads: %s", error->message);
}

static void *start_worker(const char *directory, GError **error)
{
    ks_db *db = open_database(directory, error);
    if (!db)
        return NULL;
    upload_worker *worker = g_new0(upload_worker, 1);
    worker->db = db;
    take_step(worker);
    worker->ticker = ks_ticker_start(STEP_PAUSE, take_step, worker);
    return worker;
}

static void stop_worker(void *data)
{
    upload_worker *worker = data;
    ks_ticker_stop(worker->ticker);
    ks_db_close(worker->db);
    g_free(worker);
}

const ks_provider_demo ks_bisheng_demo = {
    .contents = "100,000 files",
    .users = users,
    .examples = (const char *const[]){"/knowledge?page_size=3", "/workflow/list?page_size=3",
                                      "/space/1/children?page_size=3&order_field=file_name", NULL},
    .user_example = "/space/1/children?page_size=3",
    .generate = generate,
    .configure = configure,
    .start_worker = start_worker,
    .stop_worker = stop_worker,
};
