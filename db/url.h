/* A database URL, taken apart. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "db/sql/dialect.h"

typedef struct {
    const ks_dialect *dialect;
    char *user; /* these two may be NULL */
    char *password;
    char *location; /* all that follows the credentials; for SQLite, the path */
} ks_url;

/*
 * A driver suffix (mysql+pymysql) is ignored. The password may be percent-encoded or as typed: it
 * ends at the last `@`. No message repeats the URL.
 */
bool ks_url_parse(ks_url *url, const char *text, GError **error) G_GNUC_WARN_UNUSED_RESULT;
void ks_url_clear(ks_url *url);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_url, ks_url_clear)

/* The location as one host, port, path and query; `options` receives the query's pairs. */
GUri *ks_url_address(const ks_url *url, GHashTable **options, GError **error);

/* By its spelling alone: a stranger's name can be made to resolve to loopback. */
bool ks_host_is_loopback(const char *host);
