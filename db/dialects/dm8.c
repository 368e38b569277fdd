/*
 * The dialect of DM8. db/sql/dialect.h explains each field. This has never run against a DM8
 * server, so it reads neither a table's indexes nor the output of EXPLAIN.
 */
#include "db/drivers/odbc.h"

static const char names_query[] =
    "SELECT table_name, 1 FROM user_tables UNION ALL"
    " SELECT index_name, 1 FROM user_indexes WHERE LOWER(index_name)" KS_LIKE_OUR_NAMES;

const ks_dialect ks_dm8_dialect = {
    .id = KS_DM8,
    .name = "dm8",
    .title = "DM8",
    .schemes = {"dm8", "dm"},
    .driver = &ks_odbc_driver,

    .quote = '"',
    .bare_name_pattern = "^(?-i)[A-Z_][A-Z\\d_]*$",

    .max_values = 2000,
    .before_integer = "CAST(",
    .after_integer = " AS BIGINT)",
    .empty_list = "SELECT NULL FROM DUAL WHERE 1 = 0",

    .describes_each_result = true,

    .like = "LIKE",
    .like_heeds_case = true,
    .as_exact_text = " AS VARCHAR)",

    .spelling_of = {"CAST(", " AS VARCHAR)"},

    .null_order = KS_NULLS_LEAD,
    .has_nulls_keyword = true,
    .needs_nulls_keyword = true,

    .joins_ranges_with_or = true,
    .needs_leading_bound = true,

    .max_branches = 100,
    /* These are guesses. */
    .costs = {.statement = 100, .entry = 0.2, .row = 0.5, .value = 0.5, .key = 2, .seek = 14},

    .catalog = {.names = names_query},
    .ddl = {.online_suffix = {[KS_DDL_CREATE_INDEX] = " ONLINE"}},
};
