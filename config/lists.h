/* The settings of a declared list, as plain data. The configuration owns them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "config/reserved.h"
#include "config/text.h"

enum { KS_MAX_PAGE_SIZE = 1000 };

typedef struct {
    const char *name;
    const char *location;
    ks_config_text **terms;
    bool seeks; /* If this is false, `keysetd check` accepts the sort without an index. */
    bool approximate;
} ks_sort_config;

/* One of `where` and `contains` is set. A required filter may have neither, and only bring a value.
 */
typedef struct {
    const char *name;
    const char *location;
    const char *where;
    ks_config_text **contains;
    bool required;
} ks_filter_config;

/* Exactly one of `fields` and `value` is set. */
typedef struct {
    const char *name;
    const char *location;
    const char *from;
    const char *where;
    const char *match;
    const char *parent;
    ks_config_text **fields;
    const char *value;
    const char *order;
} ks_detail_config;

/* The check that a caller must pass to use the list at all. `object` is a "type:id" template. */
typedef struct {
    const char *object;
    const char *relation;
} ks_entry_config;

/* `user` and `object` are templates. Without `user`, the tuple is about the caller. */
typedef struct {
    const char *location;
    const char *user;
    const char *relation;
    const char *object;
} ks_tuple_config;

/* A row is listed if its `column` is among the results of the query `allowed`. */
typedef struct {
    const char *location;
    const char *column;
    const char *allowed;
    const char *table; /* The same query, as it stands in a FROM. */
} ks_membership_config;

/* This setting always holds the caller's claims, as it does under PostgREST. */
#define KS_CLAIMS_SETTING "request.jwt.claims"

typedef struct {
    const char *location;
    const char *role;
    ks_config_text **settings; /* Each is a template. */
} ks_row_security_config;

/* With `type` alone, the object is type:KEY. Without `relation`, only `entry` is checked. */
typedef struct {
    const char *location;
    bool is_public;
    /* Each has one entry for all tables, or one for each table in the order of `from`. */
    ks_config_text **type;
    ks_config_text **object;
    const char *relation;
    ks_row_security_config *row_security;
    const char *user;
    ks_config_text **include;
    ks_config_text **context;
    ks_config_text **row_relations;
    ks_tuple_config **contextual_tuples;
    ks_entry_config *entry;
    ks_membership_config membership;    /* This is set if the permission is one such entry. */
    ks_membership_config **memberships; /* This holds that entry, or those of a list of them. */
} ks_permission_config;

static inline bool ks_permission_uses_openfga(const ks_permission_config *permission)
{
    return permission->type || permission->object || permission->entry;
}

typedef struct {
    bool is_off; /* It was written as `false`. */
    int64_t limit;
    ks_config_text **by;
} ks_count_config;

typedef struct {
    const char *name;
    const char *location;
    const char *path;
    const char *description;
    ks_config_text **from;
    const char *where;
    ks_config_text **key;
    ks_config_text **fields;
    ks_sort_config **sorts;
    ks_filter_config **filters;
    ks_config_text **types;
    ks_detail_config **details;
    ks_permission_config *permission;
    int64_t page_size;
    int64_t max_page_size;
    ks_count_config *count; /* This is NULL if the list offers none. */
    bool export;
    bool item;

    const char *route_paths[KS_N_ROUTES]; /* Each is NULL if the list does not offer that route. */
    /* With `item`, each of these compares one column of the key with a segment of the path. */
    ks_filter_config **key_filters;
} ks_list_config;

/* This is the table from which config/reader.h reads one ks_list_config. */
extern const struct ks_section ks_list_section;
