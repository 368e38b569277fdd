/*
 * The configuration file as plain data. Loading checks all that can be checked without a
 * database, and an error names the file, the line and the fix. A loaded configuration never
 * changes, so any thread may read it. Durations are microseconds, an absent string or section is
 * NULL, and arrays of pointers end with NULL.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "config/error.h"
#include "config/file.h"
#include "config/lists.h"
#include "config/openfga.h"
#include "config/text.h"

/* At most one of `secret`, `public_key` and `jwks_url` is set. With none, `issuer` is a URL. */
typedef struct {
    const char *secret;
    const char *public_key; /* PEM */
    const char *jwks_url;
    const char *ca_file;
    const char *algorithm;
    const char *issuer;
    ks_config_text **audience;
    ks_config_text **required_claims;
    const char *cookie;
    int64_t leeway;
    bool allow_weak_secret;
    bool allow_no_expiry;
    bool allow_any_issuer;
} ks_jwt_config;

/* Exactly one of `is_none`, `jwt` and `header` is set. */
typedef struct {
    bool is_none;
    ks_jwt_config *jwt;
    const char *header;
    ks_config_text **trusted_proxies;
    ks_config_text **claims; /* Each gives a claim a short name. */
} ks_auth_config;

enum { KS_MIN_REQUEST_MEMORY = 8 << 20 };

typedef enum { KS_LOG_CALLER_PLAIN, KS_LOG_CALLER_HASH, KS_LOG_CALLER_OMIT } ks_log_caller;

typedef struct {
    const char *listen;
    const char *admin_listen;
    const char *database;
    int64_t pool_size;
    int64_t pool_per_list, pool_per_caller; /* Each is 0 if it is not set. */
    int64_t pool_wait;
    int64_t timeout;
    int64_t client_timeout;
    int64_t max_connections;
    int64_t max_exports;
    int64_t request_memory; /* This is in bytes, or 0 if it is not set. */
    int64_t scan_budget;
    bool log_requests;
    ks_log_caller log_caller;
    bool page;
    ks_config_text **cursor_keys;
    ks_config_text **cors_origins;
    ks_auth_config *auth;
    ks_openfga_config *openfga;

    GPtrArray *memory; /* This owns every block of the configuration, the struct included. */
    /* Each extension's settings are at its index. They are NULL if its key is absent. */
    void *extension_settings[];
} ks_config;

/*
 * A top-level key that a list provider adds to the file. A configuration needs at least one of
 * them in order to serve anything. Each function may be NULL.
 */
typedef struct {
    /* This names the key and reads its value into a pointer. The loader chooses the offset. */
    const struct ks_setting *setting;

    /*
     * Checks the settings against the rest of the configuration, to which it may add defaults. It
     * is called last, and only if the key is present and the command needs KS_NEED_ALL.
     */
    bool (*finish)(ks_config *config, void *settings, const char *location, GError **error);

    /*
     * These two recognise values that must be refused even if the key is absent, and return NULL
     * for any other. The first completes the sentence "The secret ...". The second returns a
     * whole message.
     */
    const char *(*find_secret_weakness)(const char *secret);
    const char *(*find_database_url_fault)(const char *url);
} ks_config_extension;

/* What a command needs. The other sections are not read, so their variables need not be set. */
typedef enum {
    KS_NEED_DATABASE = 1 << 0,
    KS_NEED_OPENFGA = 1 << 1,
    KS_NEED_CURSOR_KEYS = 1 << 2,
    KS_NEED_ALL = 0xff,
} ks_config_needs;

/*
 * `name` stands for the file in messages, and `extensions` ends with NULL. Commands call this
 * through api/registry.h, which knows the extensions.
 */
ks_config *ks_config_parse(const char *name, const char *text, size_t length, ks_config_needs needs,
                           const ks_config_extension *const *extensions, GError **error);

/* Each reference needs its own call to ks_config_unref(), which accepts NULL. */
ks_config *ks_config_ref(const ks_config *config);
void ks_config_unref(ks_config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_config, ks_config_unref)
