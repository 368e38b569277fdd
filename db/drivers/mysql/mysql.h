/*
 * The driver for MySQL and MariaDB, through the binary protocol of MariaDB Connector/C. driver.h
 * gives the rules of ownership and threads.
 */
#pragma once

#include "db/drivers/driver.h"

extern const ks_driver ks_mysql_driver;
