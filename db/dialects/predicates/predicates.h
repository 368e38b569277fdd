/* The `write_predicate` of each dialect that has one. db/sql/dialect.h explains it. */
#pragma once

#include "db/db.h"
#include "db/sql/predicate.h"

bool ks_mysql_write_predicate(const ks_predicate *predicate, GString *out);
bool ks_postgres_write_predicate(const ks_predicate *predicate, GString *out);
bool ks_sqlite_write_predicate(const ks_predicate *predicate, GString *out);
