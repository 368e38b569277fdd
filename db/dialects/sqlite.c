/* The dialect of SQLite. db/sql/dialect.h explains each field. */
#include "db/drivers/sqlite/sqlite.h"
#include "db/dialects/predicates/predicates.h"
#include "db/sql/value_table.h"

#define FROM_THE_TABLE "FROM sqlite_master WHERE type = 'table' AND name = :name COLLATE NOCASE"

/* This is 0, a Julian day or a time from 1973 on. It leaves out 2025 and 20250102, which are dates.
 */
#define EPOCH_NUMBER "0|([0-9]{7}|-?[0-9]{9,19})([.][0-9]+)?"

static const char names_query[] =
    "SELECT name, 1 FROM sqlite_master WHERE type <> 'index' OR name" KS_LIKE_OUR_NAMES;

/* A virtual table has no page of its own, and cannot be given an index. */
static const char table_query[] = "SELECT 0, 0, 0 " FROM_THE_TABLE " AND rootpage <> 0";

static const char view_sql_query[] =
    "SELECT sql FROM sqlite_master WHERE type = 'view' AND name = :name COLLATE NOCASE";

static const char index_name_query[] =
    "SELECT 1 FROM sqlite_master WHERE name = :index COLLATE NOCASE";

/*
 * No pragma gives a column's collation. An index can be stricter than its column only if it names a
 * collation, and the table's SQL names a looser one.
 */
#define MAY_BE_STRICTER                                                                            \
    "EXISTS (SELECT 1 FROM sqlite_master t, sqlite_master x"                                       \
    " WHERE t.name = :name COLLATE NOCASE AND x.name = i.name"                                     \
    " AND COALESCE(x.sql, t.sql) LIKE '%COLLATE%' || coll || '%'"                                  \
    " AND (t.sql LIKE '%NOCASE%' AND coll NOT LIKE 'NOCASE'"                                       \
    " OR t.sql LIKE '%RTRIM%' AND coll NOT LIKE 'RTRIM'))"

static const char index_parts_query[] =
    "SELECT i.name, i.`unique`, origin = 'pk', partial, c.name, c.`desc`, 0, 0,"
    " NOT " MAY_BE_STRICTER ", seqno"
    " FROM pragma_index_list(:name) i, pragma_index_xinfo(i.name) c WHERE c.`key`"
    /* The row id counts as an index without a name. An INTEGER PRIMARY KEY is its column. */
    " UNION ALL SELECT '', 1, 1, 0, COALESCE((SELECT name FROM pragma_table_info(:name)"
    "  WHERE pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(:name) WHERE origin = 'pk')),"
    /* Otherwise it goes by the first of its three names that no column has taken. */
    " (SELECT column1 FROM (VALUES ('rowid'), ('_rowid_'), ('oid'))"
    "  WHERE column1 NOT IN (SELECT lower(name) FROM pragma_table_xinfo(:name)))),"
    " 0, 0, 0, 1, 0 " FROM_THE_TABLE " AND NOT EXISTS (SELECT 1 FROM pragma_index_info(:name))"
    " ORDER BY 3 DESC, 1, 10";

/* No function names a collation, but a UNION removes duplicates by that of its first SELECT. */
static const char collation_query[] =
    "SELECT CASE count(*) WHEN 5 THEN 'BINARY' WHEN 4 THEN 'NOCASE' ELSE 'RTRIM' END, count(*) = 5,"
    " NULL FROM (? UNION VALUES ('a'), ('A'), ('b'), ('b '), ('b  '))";

static ks_explanation read_explanation(const ks_rows *output)
{
    enum { PARENT = 1, DETAIL = 3 };
    ks_explanation explanation = {
        .is_ordered = true,
        .is_bounded = g_str_has_prefix(ks_rows_at(output, 0)[DETAIL].text, "SEARCH"),
    };
    for (size_t i = 0; i < output->count; i++) {
        ks_row node = ks_rows_at(output, i);
        bool is_in_subquery = ks_value_int(&node[PARENT]) != 0;
        explanation.is_ordered &=
            is_in_subquery || !g_str_has_prefix(node[DETAIL].text, "USE TEMP");
    }
    return explanation;
}

static char *value_table(const ks_value_list *list, const char *name)
{
    bool has_bytes = false;
    for (size_t i = 0; i < list->count; i++)
        has_bytes |= list->values[i].type == KS_BYTES;
    return g_strdup_printf(
        "SELECT %s AS ks_value FROM json_each(:%s)",
        has_bytes ? "CASE type WHEN 'array' THEN keysetd_bytes(value) ELSE value END" : "value",
        name);
}

const ks_dialect ks_sqlite_dialect = {
    .id = KS_SQLITE,
    .name = "sqlite",
    .title = "SQLite",
    .schemes = {"sqlite", "sqlite3", "file"},
    .is_file = true,
    .driver = &ks_sqlite_driver,

    /* In double quotes, a misspelt name would be taken for a string. */
    .quote = '`',
    .bare_name_pattern = "^(?i)[a-z_][a-z\\d_]*$",

    .max_values = 32000,
    .empty_list = "",

    /* A time may be stored as a number. */
    .unusual_values = {[KS_DOUBLE] = "-?Infinity",
                       [KS_DATE] = EPOCH_NUMBER,
                       [KS_TIME] = EPOCH_NUMBER,
                       [KS_TIMESTAMP] = EPOCH_NUMBER},
    .write_predicate = ks_sqlite_write_predicate,
    .needs_plain_comparisons = true,

    .like = "LIKE",
    .caseless_collation = "NOCASE",
    .as_exact_text = " AS BLOB)",
    .one_in = {"random() % ", " = 0"},

    .is_dynamically_typed = true,
    .booleans_are_integers = true,

    .spelling_of = {"quote(", ")"},
    /* In SQLite 3.40, the Bloom filter of a join drops texts that differ in length. */
    .misjoined_collation = "RTRIM",

    .null_order = KS_NULLS_LOW,
    .has_nulls_keyword = true,

    .unions_run_in_order = true,
    /*
     * Given `a = ?`, SQLite puts the value in place of `a` in the term `a IS NULL`. That term then
     * no longer matches its index.
     */
    .nullable_equals = " IS ",

    .value_table = value_table,
    .merges_in_lists = true,
    .max_branches = 500,
    .costs = {.statement = 6, .entry = 0.15, .row = 0.9, .value = 0.5, .key = 2, .seek = 2},

    .force_index = " INDEXED BY ",
    .force_index_end = "",
    .indexes_hold_primary_key = true,
    .has_partial_indexes = true,

    .catalog = {.names = names_query,
                .fingerprint = "PRAGMA schema_version",
                .collation = collation_query,
                .table = table_query,
                .index_parts = index_parts_query,
                .view_sql = view_sql_query,
                .index_name_is_taken = index_name_query},
    .explain = {.prefix = "EXPLAIN QUERY PLAN ", .read = read_explanation},
    .search = {.match_words = "|MATCH|", .relative_rank = "\\bbm25\\s*\\("},
    .ddl = {.creates_index_on_bare_table = true},
};
