/* Translates MySQL's types, and asks its catalog about a result's columns. */
#pragma once

#include "db/drivers/mysql/connection.h"

ks_type ks_mysql_type(const MYSQL_FIELD *field);
ks_column ks_mysql_describe_column(MYSQL *mysql, const MYSQL_FIELD *field);
