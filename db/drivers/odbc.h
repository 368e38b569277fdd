#pragma once

#include "db/url.h"

/* DM8's connection string. The URL's options are added to it; `driver` names another driver. */
char *ks_odbc_connection_string(const ks_url *url, GError **error);
