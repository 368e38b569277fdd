#include "api/bisheng/version.h"

#include <pthread.h>
#include <stdatomic.h>

#include "api/problem.h"

static const char V2_6_0[] = "f048_merge_f046_f047_heads";

/* Reading the table to see if it exists would put an error in the database's log each time. */
static const char *const find_table_sql[KS_DIALECT_COUNT] = {
    [KS_POSTGRES] = "SELECT 1 FROM pg_class"
                    " WHERE relname = 'alembic_version' AND pg_table_is_visible(oid)",
    [KS_MYSQL] = "SELECT 1 FROM information_schema.tables"
                 " WHERE table_schema = DATABASE() AND table_name = 'alembic_version'",
    [KS_SQLITE] = "SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'",
    [KS_DM8] = "SELECT 1 FROM user_tables WHERE table_name = 'ALEMBIC_VERSION'",
};

struct ks_version {
    GStrv accepted;
    atomic_bool lacks_table; /* It starts false, because the table may exist. */
    atomic_bool is_unknown;  /* Requests read this, and so need no lock. */
    pthread_mutex_t lock;
    char *unknown; /* It lists the unknown versions, each in quotes. */
};

ks_version *ks_version_new(const char *accepted)
{
    ks_version *version = g_new0(ks_version, 1);
    version->accepted = g_strsplit(accepted ? accepted : "", ",", -1);
    for (char **name = version->accepted; *name; name++)
        g_strstrip(*name);
    pthread_mutex_init(&version->lock, NULL);
    return version;
}

void ks_version_free(ks_version *version)
{
    g_strfreev(version->accepted);
    g_free(version->unknown);
    pthread_mutex_destroy(&version->lock);
    g_free(version);
}

static void set_known_versions(const ks_version *version, ks_params *params)
{
    ks_params_begin(params, "known_versions");
    ks_params_add_text(params, V2_6_0);
    /* DM8 can take an empty text for NULL, with which NOT IN would accept every version. */
    for (char **name = version->accepted; *name; name++)
        if (**name)
            ks_params_add_text(params, *name);
}

bool ks_version_bind(const ks_version *version, ks_params *params)
{
    if (version->lacks_table)
        return false;
    set_known_versions(version, params);
    return true;
}

/* Alembic keeps one row for each branch of its migrations, so there may be several, or none. */
static bool read_unknown(const ks_version *version, ks_session *session, GString *unknown,
                         GError **error)
{
    g_auto(ks_params) params;
    ks_params_init(&params);
    set_known_versions(version, &params);
    g_autoptr(ks_rows) rows = ks_session_select(
        session, "SELECT version_num" KS_UNKNOWN_VERSIONS_SQL " ORDER BY version_num", &params,
        error);
    for (size_t i = 0; rows && i < rows->count; i++) {
        g_autofree char *on_one_line = g_strescape(ks_rows_at(rows, i)->text, NULL);
        g_string_append_printf(unknown, "%s\"%s\"", i ? ", " : "", on_one_line);
    }
    return rows != NULL;
}

bool ks_version_refresh(ks_version *version, ks_session *session, GError **error)
{
    g_autoptr(ks_rows) table =
        ks_session_select(session, find_table_sql[ks_db_dialect(session->db)->id], NULL, error);
    g_autoptr(GString) unknown = g_string_new(NULL);
    if (!table)
        return false;
    version->lacks_table = table->count == 0;
    if (table->count && !read_unknown(version, session, unknown, error))
        return false;

    pthread_mutex_lock(&version->lock);
    bool has_changed = g_strcmp0(version->unknown ? version->unknown : "", unknown->str) != 0;
    g_free(version->unknown);
    version->unknown = g_strdup(unknown->str);
    version->is_unknown = unknown->len > 0;
    pthread_mutex_unlock(&version->lock);

    g_autoptr(GError) refusal = NULL;
    if (has_changed && ks_version_is_known(version, &refusal))
        g_message("BiSheng's version is known again");
    else if (has_changed)
        g_warning("%s", refusal->message);
    return true;
}

bool ks_version_is_known(ks_version *version, GError **error)
{
    if (!version->is_unknown)
        return true;
    pthread_mutex_lock(&version->lock);
    bool is_known = !version->is_unknown ||
                    ks_api_fail(error, KS_API_UNAVAILABLE,
                                "keysetd does not know BiSheng's version %s. If it is safe to "
                                "serve, name it in the setting bisheng.alembic_version.",
                                version->unknown);
    pthread_mutex_unlock(&version->lock);
    return is_known;
}
