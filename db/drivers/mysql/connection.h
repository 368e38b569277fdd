/* Opens, sets up, interrupts and closes a connection to MySQL or MariaDB, and sorts its errors. */
#pragma once

#include <mysql.h>

#include "db/drivers/driver.h"

#define KS_MYSQL_SORT_BUFFER "sort_buffer_size = 2097152"

struct ks_connection {
    MYSQL *mysql;
    int socket;
    GByteArray *buffers;      /* The memory that receives one row. */
    char *identity;           /* A condition that finds its row in the process list, or NULL. */
    uint64_t statement_quota; /* How many more statements it may prepare. */
};

ks_connection *ks_mysql_connect(const ks_url *url, const ks_db_options *options, GError **error);
void ks_mysql_disconnect(ks_connection *connection);
void ks_mysql_interrupt(ks_connection *connection, unsigned attempt);
void ks_mysql_kill_abandoned(ks_connection *connection, const ks_connection *abandoned);

/* These three set `error` and return false. The first reports the connection's last error. */
bool ks_mysql_fail(MYSQL *mysql, GError **error);
bool ks_mysql_fail_with(unsigned number, const char *message, GError **error);
bool ks_mysql_fail_placeholders(GError **error);

/* Returns the first value of the result, or NULL if there is none or the query fails. */
char *ks_mysql_query_value(MYSQL *mysql, const char *query);
