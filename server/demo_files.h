/* Writes the files that the demo serves from. It keeps no state. */
#pragma once

#include "api/provider_demo.h"

typedef const ks_provider_demo *const *ks_demo_parts; /* The array ends with NULL. */

/*
 * Writes demo.db, tuples.jsonl and model.json. Returns the database, which the caller may change
 * and must close. If it is cancelled, it fails without setting `error`.
 */
ks_db *ks_demo_generate(ks_demo_parts parts, const char *directory, bool (*is_cancelled)(void),
                        GError **error);

/* Writes a configuration that serves those files, with new secrets. Returns its path for g_free().
 */
char *ks_demo_write_config(ks_demo_parts parts, const char *directory, const char *address,
                           GError **error);
