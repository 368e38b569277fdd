/* Translates MySQL's types, and asks its catalog about a result's columns. */
#pragma once

#include "db/drivers/mysql/connection.h"

ks_type ks_mysql_type(const MYSQL_FIELD *field);

/* Appends a ks_column for each field, unless `columns` is NULL. */
void ks_mysql_describe_columns(MYSQL *mysql, const MYSQL_FIELD *fields, size_t count,
                               GArray *columns);

/* Adds the fields, one for each column of `rows`, to its signature. */
void ks_mysql_sign_columns(const MYSQL_FIELD *fields, ks_rows *rows);

/* Fails if the client library cannot read one of the fields from a prepared statement. */
bool ks_mysql_can_read(const MYSQL_FIELD *fields, size_t count, GError **error);

/* Writes the value of a BIT column as a number, and returns its length. */
size_t ks_mysql_format_bits(char out[KS_SCALAR_SIZE], const MYSQL_FIELD *field, const char *bytes,
                            size_t length);
