#include "server/demo_files.h"

#include <sodium.h>

#include "api/permission/sources/files/model_file.h"

static const char PREPARE_SQL[] =
    "PRAGMA journal_mode = OFF;\n"
    "PRAGMA synchronous = OFF;\n"
    "CREATE TEMP TABLE demo_tuple (`user`, relation, object, condition);\n";

/* A patch leaves out a member that is NULL. */
static const char TUPLES_SQL[] =
    "SELECT group_concat(json_patch(json_object('user', `user`, 'relation', relation,"
    " 'object', object), json_object('condition', json(condition))), char(10)) FROM demo_tuple";

static bool write_file(const char *directory, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static bool write_data(ks_demo_parts parts, ks_db *db, const char *directory,
                       bool (*is_cancelled)(void), GError **error)
{
    g_auto(ks_session) session = {.db = db, .deadline = INT64_MAX};
    if (!ks_demo_run_script(&session, PREPARE_SQL, is_cancelled, error))
        return false;
    for (ks_demo_parts part = parts; *part; part++)
        if (!(*part)->fill(&session, is_cancelled, error))
            return false;
    g_autoptr(ks_rows) tuples = ks_session_select(&session, TUPLES_SQL, NULL, error);
    /* With a write-ahead log, later changes do not block readers. */
    return tuples && write_file(directory, "tuples.jsonl", ks_rows_at(tuples, 0)->text, error) &&
           ks_session_execute(&session, "PRAGMA journal_mode = WAL", error) && !is_cancelled();
}

static json_t *read_model(const ks_provider_demo *part, const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, part->model.name, NULL);
    return write_file(directory, part->model.name, part->model.text, error)
               ? ks_model_file_read(path, error)
               : NULL;
}

/* Each part's model is whole by itself, so each has the type `user`. No other type is shared. */
static bool write_model(ks_demo_parts parts, const char *directory, GError **error)
{
    json_t *types = json_pack("[{ss}]", "type", "user"), *conditions = json_object(), *type;
    json_auto_t *joined = json_pack("{ss so so}", "schema_version", "1.1", "type_definitions",
                                    types, "conditions", conditions);
    for (ks_demo_parts part = parts; *part; part++) {
        json_auto_t *model = read_model(*part, directory, error);
        if (!model)
            return false;
        size_t i;
        json_array_foreach(json_object_get(model, "type_definitions"), i, type)
            if (!g_str_equal(json_string_value(json_object_get(type, "type")), "user"))
                json_array_append(types, type);
        json_object_update(conditions, json_object_get(model, "conditions"));
    }
    g_autofree char *text = json_dumps(joined, JSON_INDENT(2));
    return write_file(directory, "model.json", text, error);
}

ks_db *ks_demo_generate(ks_demo_parts parts, const char *directory, bool (*is_cancelled)(void),
                        GError **error)
{
    g_autofree char *url = g_strconcat("sqlite:", directory, "/demo.db", NULL);
    ks_db_options options = {.pool_size = 1, .writable = true, .may_create = true};
    g_autoptr(ks_db) db = ks_db_open(url, &options, error);
    return db && write_data(parts, db, directory, is_cancelled, error) &&
                   write_model(parts, directory, error)
               ? g_steal_pointer(&db)
               : NULL;
}

/* JSON is valid YAML, and its quoting is safe for any path. */
static void append_setting(GString *text, const char *name, json_t *value)
{
    g_autofree char *json = json_dumps(value, JSON_ENCODE_ANY);
    g_string_append_printf(text, "%s: %s\n", name, json);
    json_decref(value);
}

static json_t *new_secret(void)
{
    uint8_t random[32];
    char secret[2 * sizeof random + 1];
    randombytes_buf(random, sizeof random);
    return json_string(sodium_bin2hex(secret, sizeof secret, random, sizeof random));
}

char *ks_demo_write_config(ks_demo_parts parts, const char *directory, const char *address,
                           GError **error)
{
    g_autoptr(GString) text = g_string_new("page: true\n");
    append_setting(text, "listen", json_string(address));
    append_setting(text, "database", json_sprintf("sqlite:%s/demo.db", directory));
    append_setting(text, "cursor_keys", json_pack("[o]", new_secret()));
    append_setting(text, "auth", json_pack("{s{so}}", "jwt", "secret", new_secret()));
    append_setting(text, "openfga",
                   json_pack("{ss+ ss+}", "model_file", directory, "/model.json", "tuples_file",
                             directory, "/tuples.jsonl"));
    for (ks_demo_parts part = parts; *part; part++)
        g_string_append(text, (*part)->settings.text);
    return write_file(directory, "keysetd.yaml", text->str, error)
               ? g_build_filename(directory, "keysetd.yaml", NULL)
               : NULL;
}
