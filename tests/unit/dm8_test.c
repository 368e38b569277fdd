/*
 * Checks the SQL that only DM8 needs. There is no server to run it on, so it is compared as text.
 */
#include "db/drivers/odbc.h"
#include "db/sql/keyset.h"
#include "migrations/bisheng/migrations.h"

static const ks_dialect *const dm8 = &ks_dm8_dialect;

static void assert_seek(ks_term lead, ks_value value, const char *expected)
{
    ks_keyset keyset = {
        .terms = {lead, {.sql = "id", .descending = lead.descending, .is_key = true}},
        .n_terms = 2,
        .sources = {{.from = "`user`", .index = "ignored"}},
        .n_sources = 1,
    };
    ks_layout layout = ks_keyset_layout(&keyset, false);
    ks_position from = {.values = {value, {"7", 1, KS_INT}}, .count = 2};
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dm8);
    ks_keyset_seek(&sql, &keyset, &layout, &from, 21);
    g_assert_cmpuint(g_string_replace(sql.text, "CAST(? AS BIGINT)", "?", 0), >, 0);
    g_assert_cmpstr(sql.text->str, ==, expected);
}

static void test_no_row_values(void)
{
    assert_seek((ks_term){.sql = "a", .descending = true}, (ks_value){"5", 1, KS_INT},
                "SELECT a AS ks_0, id AS ks_1 FROM \"user\""
                " WHERE a <= ? AND (a = ? AND id < ? OR a < ?)"
                " ORDER BY a DESC, id DESC LIMIT 21");
}

static void test_nulls_are_always_placed(void)
{
    assert_seek((ks_term){.sql = "a", .descending = true, .nullable = true}, KS_NULL_VALUE,
                "SELECT a AS ks_0, id AS ks_1 FROM \"user\""
                " WHERE (a IS NULL AND id < ? OR a IS NOT NULL)"
                " ORDER BY a DESC NULLS FIRST, id DESC LIMIT 21");
}

static void test_a_collation_wraps_both_sides(void)
{
    assert_seek((ks_term){.sql = "a", .before = "NLSSORT(", .after = ")"},
                (ks_value){"x", 1, KS_TEXT},
                "SELECT a AS ks_0, id AS ks_1 FROM \"user\""
                " WHERE NLSSORT(a) >= NLSSORT(?)"
                " AND (NLSSORT(a) = NLSSORT(?) AND id > ? OR NLSSORT(a) > NLSSORT(?))"
                " ORDER BY NLSSORT(a), id LIMIT 21");
}

static void test_connection_string(void)
{
    g_auto(ks_url) url;
    g_assert_true(ks_url_parse(&url, "dm+dmPython://SYSDBA:p@ss;}@db/SHOP", NULL));
    g_autofree char *text = ks_odbc_connection_string(&url);
    g_assert_cmpstr(text, ==,
                    "DRIVER={DM8 ODBC DRIVER};SERVER=db;TCP_PORT=5236;UID=SYSDBA;PWD={p@ss;}}};"
                    "SCHEMA=SHOP;CHARACTER_CODE=PG_UTF8;");
}

static void test_indexes_are_built_online(void)
{
    g_autoptr(GPtrArray) steps = ks_bisheng_migration_steps(dm8, false, "");
    const ks_migration_step *last = steps->pdata[steps->len - 1];
    g_autofree char *up = ks_migration_sql(dm8, last, false, true);
    g_autofree char *down = ks_migration_sql(dm8, last, true, true);
    g_assert_true(g_str_has_suffix(up, "ELSE 999 END), update_time, id) ONLINE"));
    g_assert_cmpstr(down, ==, "DROP INDEX keysetd_file_type_desc");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/dm8/no-row-values", test_no_row_values);
    g_test_add_func("/dm8/nulls-are-always-placed", test_nulls_are_always_placed);
    g_test_add_func("/dm8/a-collation-wraps-both-sides", test_a_collation_wraps_both_sides);
    g_test_add_func("/dm8/connection-string", test_connection_string);
    g_test_add_func("/dm8/indexes-are-built-online", test_indexes_are_built_online);
    return g_test_run();
}
