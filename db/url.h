/* Takes a database URL apart. A ks_url owns its texts, and threads may share one that is parsed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "db/sql/dialect.h"

typedef struct {
    const ks_dialect *dialect;
    char *user; /* The user and the password may be NULL. */
    char *password;
    char *location; /* All that follows the credentials, or the path of a database file. */
} ks_url;

/*
 * A driver suffix, as in mysql+pymysql, is ignored. The password ends at the last `@`, so it may be
 * percent-encoded or not. No error message repeats the URL, since it may hold a password.
 */
bool ks_url_parse(ks_url *url, const char *text, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void ks_url_clear(ks_url *url);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_url, ks_url_clear)

/* Parses the location as host, port, path and query. The caller frees the result and `options`. */
GUri *ks_url_address(const ks_url *url, GHashTable **options, GError **error);

/* This goes by the spelling alone, because anyone can make their own name resolve to loopback. */
bool ks_host_is_loopback(const char *host);
