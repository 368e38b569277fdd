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

/* Writes demo.db, model.json and tuples.jsonl. */
bool ks_demo_generate(const char *directory, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The `sub` of the token that BiSheng would give the user. Free it. */
char *ks_demo_subject(const ks_demo_user *user);
