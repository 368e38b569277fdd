/*
 * The configuration file as plain data. Loading checks all that can be checked without a
 * database; an error names the file, the line and the fix. A loaded configuration never changes,
 * so any thread may read it. Durations are microseconds; an absent string or section is NULL;
 * arrays of pointers end with NULL.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "config/openfga.h"

#define KS_CONFIG_ERROR (ks_config_error_quark())
GQuark ks_config_error_quark(void);

enum { KS_MAX_PAGE_SIZE = 1000, KS_MIN_SECRET_LENGTH = 32 };

/* Text with the place where it was written, "FILE:LINE", for errors that are found later. */
typedef struct {
    const char *name; /* its key in a mapping, or the name that it was given */
    const char *text;
    const char *location;
} ks_config_text;

/* One of `secret`, `public_key` and `jwks_url`. */
typedef struct {
    const char *secret;
    const char *public_key; /* PEM */
    const char *jwks_url;
    const char *ca_file;
    const char *algorithm;
    const char *issuer;
    const char *audience;
    const char *cookie;
    int64_t leeway;
    bool allow_weak_secret;
} ks_jwt_config;

/* One of the first three. */
typedef struct {
    bool is_none;
    ks_jwt_config *jwt;
    const char *header;
    ks_config_text **trusted_proxies;
    ks_config_text **claims; /* short names for claims */
} ks_auth_config;

typedef struct {
    const char *name;
    const char *location;
    ks_config_text **terms;
} ks_sort_config;

/* One of `where` and `contains`. */
typedef struct {
    const char *name;
    const char *location;
    const char *where;
    ks_config_text **contains;
    bool required;
} ks_filter_config;

/* One of `fields` and `value`. */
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

/* `object` is a template, "type:id". */
typedef struct {
    const char *object;
    const char *relation;
} ks_entry_config;

/* With `type` alone, the object is type:KEY. Without `relation`, only `entry` is checked. */
typedef struct {
    const char *location;
    bool is_public;
    const char *type;
    const char *object;
    const char *relation;
    const char *user;
    ks_config_text **include;
    ks_config_text **context;
    ks_entry_config *entry;
} ks_permission_config;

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
} ks_list_config;

typedef struct ks_bisheng_config ks_bisheng_config;

typedef struct {
    const char *listen;
    const char *database;
    int64_t pool_size;
    int64_t timeout;
    int64_t client_timeout;
    int64_t max_connections;
    int64_t scan_budget;
    bool log_requests;
    bool page;
    ks_config_text **cursor_keys;
    ks_config_text **cors_origins;
    ks_auth_config *auth;
    ks_openfga_config *openfga;
    ks_bisheng_config *bisheng;
    ks_list_config **lists;

    GPtrArray *memory;
} ks_config;

/* What a command needs. The other sections are not read, so their variables need not be set. */
typedef enum {
    KS_NEED_DATABASE = 1 << 0,
    KS_NEED_OPENFGA = 1 << 1,
    KS_NEED_CURSOR_KEYS = 1 << 2,
    KS_NEED_ALL = 0xff,
} ks_config_needs;

ks_config *ks_config_load(const char *path, ks_config_needs needs, GError **error);
/* `name` stands for the file in messages. */
ks_config *ks_config_parse(const char *name, const char *text, size_t length, ks_config_needs needs,
                           GError **error);
/* Each reference is freed on its own. */
ks_config *ks_config_ref(const ks_config *config);
void ks_config_free(ks_config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_config, ks_config_free)

/* The length of any of the arrays above, which may be NULL. */
size_t ks_array_length(const void *array);

/* Sets a KS_CONFIG_ERROR that starts with `location`, and returns false. */
bool ks_config_fail(GError **error, const char *location, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Reads a file, a pipe too, of at most `limit` bytes. `length` may be NULL. */
bool ks_config_read_file(const char *path, size_t limit, char **text, size_t *length,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;
