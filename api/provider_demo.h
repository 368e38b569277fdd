/* What a list provider gives to `keysetd demo`. All of it is constant. */
#pragma once

#include "db/db.h"
#include "migrations/steps.h"

typedef struct {
    const char *name;
    const char *sees;  /* This completes the sentence "alice sees ...". */
    const char *claim; /* This is the value of the demo's `claim` in the user's token. */
} ks_demo_user;

typedef struct {
    const char *name;
    const char *text;
} ks_demo_file;

/*
 * A provider's part of `keysetd demo`. All parts share one SQLite database, one model and one
 * configuration, so their tables and types need different names. Arrays end with an empty entry.
 */
typedef struct {
    const char *contents; /* This completes the sentence "Generating ...". */
    const char *const *list_paths;
    const char *const *examples; /* These URL paths are printed. The first is a page. */
    const char *claim;           /* Its lists know the caller by this claim. */
    const ks_demo_user *users;   /* Every part has the same names, in the same order. */

    ks_demo_file settings; /* This is the provider's key of the configuration, in YAML. */
    ks_demo_file model;
    bool shows_files; /* The web page shows those two beside its lists. */

    /* Adds its tables, and its rows of demo_tuple. If it is cancelled, it sets no `error`. */
    bool (*fill)(ks_session *session, bool (*is_cancelled)(void), GError **error);
    /* Optional. Changes the data as a live application would. It is called every few seconds. */
    bool (*change)(ks_session *session, unsigned step, GError **error);
} ks_provider_demo;

/* Runs the statements of a script, as a ks_provider_demo's fill() must. */
static inline bool ks_demo_run_script(ks_session *session, const char *script,
                                      bool (*is_cancelled)(void), GError **error)
{
    g_auto(GStrv) statements = ks_script_split(script);
    for (size_t i = 0; statements[i]; i++)
        if (is_cancelled() || !ks_session_execute(session, statements[i], error))
            return false;
    return true;
}
