/*
 * The rules are BiSheng's relation models and bindings, parsed. A relation model is a named list of
 * permission ids. A binding makes one tuple give a model's ids, in place of its relation's default
 * rights. A ks_rules never changes, so threads share it by reference.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "api/bisheng/access/rights.h"

/* No setting makes a hold (hold.h) last longer than this. */
#define KS_MAX_HOLD G_TIME_SPAN_HOUR

typedef enum { KS_USER, KS_GROUP, KS_DEPARTMENT, KS_NO_SUBJECT } ks_subject_kind;

extern const char *const ks_subject_names[KS_NO_SUBJECT];

typedef struct ks_binding {
    const struct ks_binding *next; /* This is the next binding on the same resource. */
    ks_resource resource;
    const char *resource_id;
    ks_role role;
    ks_subject_kind subject;
    int64_t subject_id;
    bool includes_children;
    bool names_model;
    bool has_model;       /* The model that it names exists. */
    ks_role default_role; /* If this is set, it gives that role's defaults and not `rights`. */
    ks_rights rights;
    json_t *other_ids; /* This is the model's list, if it has ids that BiSheng does not define. */
    unsigned order;    /* This is its place in BiSheng's array, where the first match wins. */
    int64_t lost_at;   /* A lost binding was first seen to be gone at this monotonic time. */
} ks_binding;

typedef struct {
    GHashTable *by_id[KS_RESOURCE_COUNT]; /* Each maps a resource's id to its first binding. */
    GPtrArray *all;
} ks_bindings;

typedef struct {
    atomic_uint references;
    ks_bindings current;
    /* These were removed or lost their model lately, and their tuples may not be deleted yet. */
    ks_bindings lost;
} ks_rules;

/*
 * Parses the two rows' values. Text that is not a JSON array of objects is an error, since to take
 * it for "no bindings" would turn restricted grants into full ones. `earlier` may be NULL.
 */
ks_rules *ks_rules_parse(const char *models, const char *bindings, const ks_rules *earlier,
                         GError **error);
ks_rules *ks_rules_ref(ks_rules *rules);
void ks_rules_unref(ks_rules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_rules, ks_rules_unref)

static inline const ks_binding *ks_bindings_on(const ks_bindings *bindings, ks_resource resource,
                                               const char *id)
{
    return bindings->all->len ? g_hash_table_lookup(bindings->by_id[resource], id) : NULL;
}
