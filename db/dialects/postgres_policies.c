/* The SQL for Postgres's row-level security. db/sql/dialect.h explains each field. */
#include "db/dialects/postgres.h"

/* Whether the policies of the table `c` apply to the role `r`. */
#define POLICIES_APPLY                                                                             \
    "c.relrowsecurity AND NOT r.rolsuper AND NOT r.rolbypassrls"                                   \
    " AND (c.relforcerowsecurity OR NOT pg_has_role(r.oid, c.relowner, $$USAGE$$))"

/*
 * A view reads its tables as its owner, unless it has security_invoker. A materialized view holds
 * a copy that no policy filters, for which the reader 0 stands.
 */
#define REACHED_TABLES                                                                             \
    "WITH RECURSIVE caller AS (SELECT oid FROM pg_roles WHERE rolname = current_user),"            \
    " reached(named, id, reader) AS (SELECT c.oid, c.oid, (TABLE caller)" KS_POSTGRES_NAMED_TABLES \
    "  UNION SELECT named, refobjid, CASE WHEN relkind = 'm' OR reader = 0 THEN 0"                 \
    "   WHEN (SELECT option_value::bool FROM pg_options_to_table(reloptions)"                      \
    "    WHERE option_name = 'security_invoker') THEN (TABLE caller) ELSE relowner END"            \
    "  FROM reached JOIN pg_class v ON v.oid = id"                                                 \
    "  JOIN pg_rewrite w ON ev_class = id AND ev_type = '1'"                                       \
    "  JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = w.oid"                       \
    "   AND refclassid = 'pg_class'::regclass AND refobjid <> id)"

#define FOLDED_FUNCTION                                                                            \
    "(SELECT f.oid::regprocedure::text FROM pg_policy p"                                           \
    " JOIN pg_depend ON classid = 'pg_policy'::regclass AND objid = p.oid"                         \
    "  AND refclassid = 'pg_proc'::regclass JOIN pg_proc f ON f.oid = refobjid"                    \
    " WHERE polrelid = id AND polcmd IN ('r', '*') AND provolatile = 'i' AND CASE prokind"         \
    "  WHEN 'f' THEN pg_get_functiondef(f.oid) ~* 'current_setting|auth[.](uid|jwt|role|email)'"   \
    "  END ORDER BY 1 LIMIT 1)"

/* Any change to a view rewrites one of its two rows in the catalog, which gives it a new xmin. */
#define CONDITION                                                                                  \
    "CASE WHEN NOT relrowsecurity THEN format('to_regclass(%L)::oid = %s AND EXISTS (SELECT"       \
    "  FROM pg_class c JOIN pg_rewrite w ON ev_class = c.oid"                                      \
    "  WHERE c.oid = %s AND c.xmin = %L AND w.xmin = %L)',"                                        \
    "  named::regclass, named, id, c.xmin, w.xmin)"                                                \
    " WHEN id = named THEN format('row_security_active(%L::text)', id::regclass)"                  \
    " WHEN reader = (TABLE caller) THEN format('row_security_active(%s::oid)', id)"                \
    " ELSE format('EXISTS (SELECT FROM pg_class c, pg_roles r"                                     \
    "  WHERE c.oid = %s AND r.oid = %s AND " POLICIES_APPLY ")', id, reader) END"

static const char tables_query[] = REACHED_TABLES
    " SELECT named = to_regclass(:first)::oid, named::regclass::text, id::regclass::text,"
    " relrowsecurity AND (" POLICIES_APPLY ") IS NOT TRUE, " FOLDED_FUNCTION ", " CONDITION
    " FROM reached JOIN pg_class c ON c.oid = id LEFT JOIN pg_roles r ON r.oid = reader"
    " LEFT JOIN pg_rewrite w ON ev_class = id AND ev_type = '1'"
    " WHERE (relrowsecurity OR w.oid IS NOT NULL) AND named IN ("
    "  SELECT named FROM reached JOIN pg_class ON oid = id WHERE relrowsecurity)"
    " ORDER BY named, id, reader";

const ks_row_security_sql ks_postgres_row_security = {
    .role = "SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = :role",
    .tables = tables_query,
    /* Only CASE makes sure that the role is taken before the condition is tested. */
    .before_settings = "SELECT WHERE CASE WHEN ARRAY[",
    .setting = {"set_config(", ", true)"},
    .condition = {"] IS NOT NULL THEN (", ") IS NOT TRUE END"},
};
