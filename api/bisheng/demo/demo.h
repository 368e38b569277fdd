/* The demo's files: a generated SQLite database with BiSheng's tables, a model and tuples. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    int id;
    const char *name;
    const char *sees;
} ks_demo_user;

/* The first is the one who needs no token. The last has no name. */
extern const ks_demo_user ks_demo_users[];

/* Writes demo.db, model.json and tuples.jsonl. If cancelled, it fails without setting `error`. */
bool ks_demo_generate(const char *directory, bool (*is_cancelled)(void),
                      GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Stands in for BiSheng's parser: a thread that takes a few files through their statuses. */
typedef struct ks_demo_worker ks_demo_worker;

ks_demo_worker *ks_demo_worker_start(const char *directory, GError **error);
void ks_demo_worker_stop(ks_demo_worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_demo_worker, ks_demo_worker_stop)

/* The `sub` of the token that BiSheng would give the user. Free it. */
char *ks_demo_subject(const ks_demo_user *user);
