/*
 * Takes a database URL apart, and has its driver check the options. A ks_url owns its texts, and
 * threads may share one that is parsed.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "db/sql/dialect.h"

typedef struct {
    char *name; /* As it is written, for messages. */
    char *key;  /* The name in lower case, without hyphens and underscores. */
    char *value;
    bool is_taken; /* Something has given it effect. */
} ks_url_option;

typedef struct {
    const ks_dialect *dialect;
    bool is_jdbc;
    char *user; /* The user and the password may be NULL. */
    char *password;
    /* These two are lists of equal length, separated by commas. An empty item means the default. */
    char *hosts;
    char *ports;
    char *location;  /* The database's name, which may be empty, or the path of its file. */
    GArray *options; /* of ks_url_option, in the URL's order */

    /* The driver makes these from the options. */
    GHashTable *client_settings; /* Texts for its client library, by name. */
    GPtrArray *session_settings; /* Names and values by turns, for the server. */
    char *schema_statement;      /* NULL, or SQL that gives another client the URL's schema. */
} ks_url;

/*
 * Fails if the URL could never work, whatever the state of the server. A driver suffix, as in
 * mysql+pymysql, is ignored. The password ends at the last `@`, so it may be percent-encoded or
 * not. No error message repeats the URL, since it may hold a password. Clear `url` in either case.
 */
bool ks_url_parse(ks_url *url, const char *text, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void ks_url_clear(ks_url *url);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_url, ks_url_clear)

/* For drivers: lets the options `host`, `port` and `dbname` replace those parts of the URL. */
bool ks_url_take_address(ks_url *url, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* This goes by the spelling alone, because anyone can make their own name resolve to loopback. */
bool ks_host_is_loopback(const char *host);
