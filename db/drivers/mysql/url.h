/* Turns the options of a MySQL URL into settings for Connector/C, and logs in with them. */
#pragma once

#include <mysql.h>

#include "db/url/url.h"

/* The client setting `collation` is the connection's collation, if the URL names one. */
bool ks_mysql_read_url(ks_url *url, GError **error);

bool ks_mysql_open_url(MYSQL *mysql, const ks_url *url, GError **error);
