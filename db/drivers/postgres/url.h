/* Turns the options of a Postgres URL into libpq's settings, and into settings for the session. */
#pragma once

#include <libpq-fe.h>

#include "db/url/url.h"

bool ks_postgres_read_url(ks_url *url, GError **error);

/* Connects as the URL says. The result is never NULL, so check its status. */
PGconn *ks_postgres_open_url(const ks_url *url);
