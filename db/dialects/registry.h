/*
 * The databases that keysetd supports. To add one, write its dialect in this folder and its driver
 * in db/drivers/, and add a line at the end of this list. db/sql/dialect.h describes a dialect.
 */
#pragma once

#define KS_EACH_DIALECT(X)                                                                         \
    X(KS_POSTGRES, ks_postgres_dialect)                                                            \
    X(KS_MYSQL, ks_mysql_dialect)                                                                  \
    X(KS_SQLITE, ks_sqlite_dialect)                                                                \
    X(KS_DM8, ks_dm8_dialect)
