/*
 * Plans a list's `context`, which gives values to the parameters of OpenFGA's conditions. Each
 * entry is JSON in which any string may be a template. It belongs to its plan, and never changes.
 */
#pragma once

#include <jansson.h>

#include "api/declared/plan/planner.h"

typedef enum {
    KS_CONTEXT_NOW,
    KS_CONTEXT_CLIENT_IP,
    KS_CONTEXT_CLAIM,
    KS_CONTEXT_PATH,
    KS_CONTEXT_COLUMN,
} ks_context_origin;

typedef struct {
    ks_template *text;
    struct {
        ks_context_origin origin;
        size_t column;
        ks_type type;     /* This is what the column is declared to hold. */
        bool is_nullable; /* It is a plain column that lacks NOT NULL. */
    } names[KS_MAX_TERMS];
} ks_context_template;

typedef struct {
    const char *name;
    json_t *shape;
    GHashTable *templates; /* This maps strings of `shape`, by address, to ks_context_template. */
    bool has_columns;
} ks_context_entry;

void ks_context_entry_free(void *data);

/* Adds the entries to the plan, with the columns that they read. */
bool ks_planner_add_context(ks_planner *planner) G_GNUC_WARN_UNUSED_RESULT;
