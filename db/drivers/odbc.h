/*
 * The driver for DM8, through unixODBC. It has run against Postgres's ODBC driver, but never
 * against DM8's. driver.h gives the rules of ownership and threads.
 */
#pragma once

#include "db/drivers/driver.h"

extern const ks_driver ks_odbc_driver;

/*
 * Returns DM8's connection string, which the caller frees. The URL's option `driver` names another
 * ODBC driver, and its other options are appended.
 */
char *ks_odbc_connection_string(const ks_url *url);
