/*
 * After five runs, Postgres may give a prepared statement a *generic* plan, which it makes without
 * knowing the values. It compares estimates for the earlier runs to decide that, and never goes
 * back. So a plan that suited some requests could read a whole table for another.
 *
 * This module asks for the generic plan of a seek, and judges whether it is safe for all values.
 */
#pragma once

#include "db/drivers/postgres/connection.h"

/* Sets `needs_custom_plan` in the statement, which must be prepared for `sql`. */
bool ks_postgres_judge_generic_plan(ks_connection *connection, ks_statement *statement,
                                    const ks_sql *sql, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Makes the rest of a pipeline use "generic" or "custom" plans. */
void ks_postgres_force_plans(ks_connection *connection, const char *kind);
