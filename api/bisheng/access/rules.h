/*
 * The rules are BiSheng's relation models and bindings, parsed. A binding swaps the rights that one
 * tuple would give for those of a model. Rules never change, so threads share them by reference.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "api/bisheng/access/rights.h"

typedef enum { KS_USER, KS_GROUP, KS_DEPARTMENT, KS_NO_SUBJECT } ks_subject_kind;

extern const char *const ks_subject_names[KS_NO_SUBJECT];

typedef struct ks_binding {
    const struct ks_binding *next; /* on the same resource, in the order of the array */
    ks_resource resource;
    const char *resource_id;
    ks_role role;
    ks_subject_kind subject;
    int64_t subject_id;
    bool includes_children;
    bool names_model;
    bool has_model;       /* and that model exists */
    ks_role default_role; /* whose default rights it gives; or else it gives: */
    ks_rights rights;
    json_t *other_ids; /* the model's list, if it has ids that BiSheng does not define */
    unsigned order;
    int64_t lost_at; /* in `lost`: when it was first seen to be gone */
} ks_binding;

typedef struct {
    GHashTable *by_id[KS_RESOURCE_COUNT]; /* each resource's first binding */
    GPtrArray *all;
} ks_bindings;

typedef struct {
    atomic_uint references;
    ks_bindings current;
    /* Bindings that went, or lost their model, so lately that their tuples may be yet to follow. */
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

static inline const ks_binding *ks_bindings_on(const ks_bindings *bindings, ks_resource resource,
                                               const char *id)
{
    return bindings->all->len ? g_hash_table_lookup(bindings->by_id[resource], id) : NULL;
}
