/*
 * Runs a statement without preparing it, for a server that has no room for another prepared
 * statement. The values go into the text as literals. The result is the same, value for value.
 */
#pragma once

#include "db/drivers/mysql/connection.h"

/* This does what a driver's execute() does. */
bool ks_mysql_run_unprepared(MYSQL *mysql, const ks_sql *sql, ks_rows *rows, GArray *columns,
                             GError **error);
