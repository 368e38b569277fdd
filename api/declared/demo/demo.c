#include "api/declared/demo/demo.h"

#include "util/embed.h"

KS_EMBED(ks_demo_documents_sql, "api/declared/demo/data.sql");
KS_EMBED(ks_demo_documents_yaml, "api/declared/demo/documents.yaml");
KS_EMBED(ks_demo_documents_fga, "api/declared/demo/documents.fga");

static const ks_demo_user users[] = {
    {"alice", "her teams' folders, and what she owns or was given", "alice"},
    {"admin", "everything", "admin"},
    {"bob", "only the oldest documents", "bob"},
    {"carol", "single shares, of which one expires every ten seconds", "carol"},
    {0},
};

static bool fill(ks_session *session, bool (*is_cancelled)(void), GError **error)
{
    return ks_demo_run_script(session, ks_demo_documents_sql, is_cancelled, error);
}

const ks_provider_demo ks_declared_demo = {
    .contents = "50,000 documents",
    .list_paths = (const char *const[]){"/documents", NULL},
    .examples = (const char *const[]){"/documents?page_size=3", "/documents:count?by=status",
                                      "/documents:export?format=csv&search=payroll+budget+7",
                                      "/documents/497", NULL},
    .claim = "username",
    .users = users,
    .settings = {"documents.yaml", ks_demo_documents_yaml},
    .model = {"documents.fga", ks_demo_documents_fga},
    .shows_files = true,
    .fill = fill,
};
