#include "api/bisheng/demo/demo.h"

#include "migrations/bisheng/migrations.h"
#include "util/embed.h"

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
    USER(4, "carol", "what is hers or her group's"),
    {0},
};

static bool migrate(ks_session *session, ks_migrate_action action, GError **error)
{
    ks_migrate_options options = {.create_tables = true, .attempts = 1};
    return ks_migrate(&ks_bisheng_migrations, session, action, &options, error);
}

/* The indexes are dropped and added again, because they build faster once the rows are in. */
static bool fill(ks_session *session, bool (*is_cancelled)(void), GError **error)
{
    return migrate(session, KS_MIGRATE_UP, error) && migrate(session, KS_MIGRATE_DOWN, error) &&
           ks_demo_run_script(session, ks_demo_data_sql, is_cancelled, error) &&
           migrate(session, KS_MIGRATE_UP, error);
}

/*
 * In each cycle of eight steps, an upload waits (status 5) for one step, is processed (status 1)
 * for three and is ready (status 2) for four. The uploads are two steps apart, so one is always in
 * progress and the web page keeps polling.
 */
static const char STEP_SQL[] =
    "UPDATE knowledgefile SET status = CAST(substr('51112222', 1 + (%u + 2 * id) %% 8, 1) AS INT)"
    " WHERE id > 53000";

/* It stands in for BiSheng's parser, by taking a few files through their statuses. */
static bool process_uploads(ks_session *session, unsigned step, GError **error)
{
    g_autofree char *sql = g_strdup_printf(STEP_SQL, step % 8);
    return ks_session_execute(session, sql, error);
}

const ks_provider_demo ks_bisheng_demo = {
    .contents = "50,000 files for BiSheng's lists",
    .list_paths =
        (const char *const[]){"/space/{space_id}/children", "/knowledge", "/workflow/list", NULL},
    .examples = (const char *const[]){"/space/1/children?page_size=3&order_field=file_name",
                                      "/knowledge?page_size=3", "/workflow/list?page_size=3", NULL},
    .claim = "sub",
    .users = users,
    .settings = {"bisheng.yaml", "bisheng: {}\n"},
    .model = {"bisheng.json", ks_demo_model_json},
    .fill = fill,
    .change = process_uploads,
};
