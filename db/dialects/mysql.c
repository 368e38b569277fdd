/* The dialect of MySQL and MariaDB. db/sql/dialect.h explains each field. */
#include <string.h>

#include "db/dialects/predicates/predicates.h"
#include "db/drivers/mysql/mysql.h"
#include "db/sql/value_table.h"

#define THE_TABLE "table_schema = COALESCE(:schema, DATABASE()) AND table_name = :name"

/* MySQL 8 runs the first comment in the SQL as code, and MariaDB 10.6 runs the second. */
static const char names_query[] =
    "SELECT table_name, 1 FROM information_schema.tables WHERE table_schema = DATABASE()"
    " UNION ALL SELECT column_name, 1 FROM information_schema.columns"
    " WHERE table_schema = DATABASE() AND column_name" KS_LIKE_OUR_NAMES
    " UNION ALL SELECT index_name,"
    " 1 /*!80000 AND is_visible = 'YES' */ /*M!100600 AND ignored = 'NO' */"
    " FROM information_schema.statistics"
    " WHERE table_schema = DATABASE() AND seq_in_index = 1 AND index_name" KS_LIKE_OUR_NAMES;

/* A MERGE table's rows are in other tables, and its unique indexes do not hold across them. */
static const char table_query[] =
    "SELECT create_options LIKE '%partitioned%', UPPER(engine) = 'MRG_MYISAM', 0"
    " FROM information_schema.tables WHERE table_type <> 'VIEW' AND " THE_TABLE;

static const char index_parts_query[] =
    "SELECT index_name, non_unique = 0, index_name = 'PRIMARY', 0, column_name,"
    " collation = 'D', 0, sub_part IS NOT NULL, 1 FROM information_schema.statistics"
    " WHERE index_type = 'BTREE' AND " THE_TABLE " ORDER BY 3 DESC, 1, seq_in_index";

static const char special_columns_query[] =
    "SELECT column_name, NULL, extra NOT LIKE '%auto_increment%', extra LIKE '%auto_increment%',"
    " 0 FROM information_schema.columns WHERE " THE_TABLE
    " AND (data_type LIKE '%text' OR data_type LIKE '%blob' OR extra LIKE '%auto_increment%')";

/* MariaDB can be told to announce MySQL's version, but only MariaDB runs this comment. */
static const char version_query[] = "SELECT CONCAT(VERSION() /*M! , '-MariaDB' */)";

static const char fingerprint_query[] =
    "SELECT table_schema, table_name, column_name, column_type, is_nullable, collation_name,"
    " column_key FROM information_schema.columns"
    " WHERE table_schema IN (DATABASE(), :keysetd_names) AND table_name IN (:keysetd_names)";

static const char collation_query[] =
    "SELECT COLLATION((?)), 0, NULLIF(NULLIF(CHARSET((?)), 'utf8mb4'), 'binary')";

static const char volatile_function_query[] =
    "SELECT 'DETERMINISTIC' FROM information_schema.routines WHERE routine_type = 'FUNCTION'"
    " AND routine_schema = COALESCE(:schema, DATABASE()) AND routine_name = :name"
    " AND is_deterministic = 'NO'";

/*
 * A MariaDB that announces MySQL's version does not say which texts are JSON. It still keeps the
 * type through COALESCE, and JSON_ARRAY puts anything else in quotes.
 */
static const char mariadb_json_test[] =
    "SELECT 1 FROM DUAL WHERE JSON_ARRAY(COALESCE(?, JSON_EXTRACT('1', '$'))) = '[1]'";

/* The month or the day may be zero. */
#define UNUSUAL_DATE "\\d{4}-(00-[0-3]\\d|[01]\\d-00)|0000-[01]\\d-[0-3]\\d"
#define UNUSUAL_TIMESTAMP ("(" UNUSUAL_DATE ")([T ][0-2]\\d:[0-5]\\d:[0-5]\\d(\\.\\d{1,6})?Z?)?")
/* A TIME is a duration of up to 838 hours. */
#define UNUSUAL_TIME "-?([0-7]?\\d?\\d|8[0-2]\\d|83[0-8]):[0-5]\\d(:[0-5]\\d(\\.\\d{1,6})?)?"

static const char view_sql_query[] =
    "SELECT view_definition FROM information_schema.views WHERE " THE_TABLE;

/* A view's SQL is empty for a user without the SHOW VIEW privilege. */
static const char views_query[] = "SELECT table_name, view_definition FROM information_schema.views"
                                  " WHERE table_schema NOT IN ('sys', 'mysql')";

/* Only the first row matters, because EXPLAIN reports a sort on the table that is read first. */
static ks_explanation read_explanation(const ks_rows *output)
{
    ks_row first = ks_rows_at(output, 0);
    /* The access type follows the table's name. MySQL has a column of partitions between them. */
    const char *access_type = first[output->width > 10 ? 4 : 3].text;
    /* The type is empty if the server sees that the sample values match no row. */
    return (ks_explanation){
        .is_ordered = !strstr(first[output->width - 1].text, "Using filesort"),
        .is_bounded = access_type[0] && !g_str_equal(access_type, "ALL") &&
                      !g_str_equal(access_type, "index"),
    };
}

static void describe_step(ks_row step, size_t width, GString *out)
{
    enum { TABLE = 2 };
    const ks_value *access_type = &step[width > 10 ? 4 : 3], *index = access_type + 2;
    const char *remarks = step[width - 1].text;
    if (step[TABLE].length)
        g_string_append_printf(out, "%s: ", step[TABLE].text);
    g_string_append_printf(out, "%s%s%s%s%s", access_type->text,
                           index->length ? " on the index " : "", index->text,
                           remarks[0] && access_type->length ? "; " : "", remarks);
}

static char *generated_column_type(ks_session *session, const ks_generated_column *generated,
                                   GError **error)
{
    static const char *const fixed_types[KS_TYPE_COUNT] = {
        [KS_INT] = "DECIMAL(20)", /* This holds both signed and unsigned integers. */
        [KS_FLOAT] = "DOUBLE",
        [KS_DOUBLE] = "DOUBLE",
        [KS_BOOL] = "TINYINT",
        [KS_DATE] = "DATE",
        [KS_TIME] = "TIME(6)",
        [KS_TIMESTAMP] = "DATETIME(6)",
        [KS_TIMESTAMPTZ] = "DATETIME(6)",
        [KS_UUID] = "UUID",
    };
    const ks_column *column = generated->described;
    if (fixed_types[column->type])
        return g_strdup(fixed_types[column->type]);
    if (column->type == KS_DECIMAL)
        return g_strdup_printf("DECIMAL(65, %u)", column->scale);
    if (column->type == KS_BYTES)
        return g_strdup_printf("VARBINARY(%zu)", column->max_length);

    g_autofree char *query = g_strdup_printf("SELECT COLLATION(MAX(%s)) FROM %s WHERE 1 = 0",
                                             generated->fragment, generated->from);
    g_autoptr(ks_rows) collation = ks_session_select(session, query, NULL, error);
    return collation ? g_strdup_printf("VARCHAR(%zu) COLLATE %s", column->max_length,
                                       ks_rows_at(collation, 0)->text)
                     : NULL;
}

/* The column is invisible, so that the application's own `SELECT *` and INSERT keep working. */
static char *define_mysql_column(ks_session *session, const ks_generated_column *generated,
                                 GError **error)
{
    g_autofree char *type = generated_column_type(session, generated, error);
    return type ? g_strdup_printf("%s AS %s VIRTUAL INVISIBLE", type, generated->ddl) : NULL;
}

/*
 * A session can ask for CHAR values with their padding, so MariaDB refuses to index an expression
 * that reads a CHAR column. It accepts the same expression with RTRIM() around each such column.
 */
static char *define_mariadb_column(ks_session *session, const ks_generated_column *generated,
                                   GError **error)
{
    g_autofree char *query =
        g_strdup_printf("SHOW COLUMNS FROM %s WHERE Type LIKE 'char(%%'", generated->table);
    g_autoptr(ks_rows) char_columns = ks_session_select(session, query, NULL, error);
    if (!char_columns)
        return NULL;

    g_autofree char *expression = g_strdup(generated->ddl);
    for (size_t i = 0; i < char_columns->count; i++) {
        g_autofree char *name = g_regex_escape_string(ks_rows_at(char_columns, i)->text, -1);
        g_autofree char *pattern =
            g_strdup_printf("'[^']*'(*SKIP)(*FAIL)|`%s`|(?<![\\w`])%s(?![\\w`(])", name, name);
        g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
        g_autofree char *padded = expression;
        expression = g_regex_replace(regex, padded, -1, 0, "RTRIM(\\0)", 0, NULL);
    }
    ks_generated_column trimmed = *generated;
    trimmed.ddl = expression;
    return define_mysql_column(session, &trimmed, error);
}

static const ks_server_variant variants[] = {
    {
        .name = "mariadb",
        .version_contains = "MariaDB",
        .forgets_constant_terms = true,
        .json_test = mariadb_json_test,
        .define_generated_column = define_mariadb_column,
        .generated_column_warning = "MariaDB indexes an expression only as a virtual column, "
                                    "which rules out some online changes to its table",
    },
    /* It has no invisible columns, and a visible one would change the application's `SELECT *`. */
    {.name = "mysql-5.7", .version_contains = "5.7.", .descending_index_is_one_way = true},
    {
        .name = "mysql",
        .descending_index_is_one_way = true,
        .define_generated_column = define_mysql_column,
    },
};

/* A longer text would be cut short. No OpenFGA id is longer. */
enum { MAX_TABLED_TEXT = 256 };

static char *value_table(const ks_value_list *list, const char *name)
{
    ks_type type = list->values->type;
    if (!list->collation || (type != KS_INT && type != KS_TEXT))
        return NULL;
    for (const ks_value *value = list->values; value < list->values + list->count; value++)
        if (value->length > MAX_TABLED_TEXT || !ks_value_is_well_formed(value))
            return NULL;
    g_autofree char *declared = type == KS_INT ? g_strdup("BIGINT")
                                               : g_strdup_printf("VARCHAR(%d) COLLATE %s",
                                                                 MAX_TABLED_TEXT, list->collation);
    return g_strdup_printf(
        "SELECT ks_value FROM JSON_TABLE(:%s, '$[*]' COLUMNS (ks_value %s PATH '$')) ks_items",
        name, declared);
}

/*
 * Text that the set cannot hold fails the statement. Every set reads its unassigned codes as `?`,
 * the Japanese sets have two codes for `\` or `~`, and these two sets differ from ASCII further.
 */
static bool finds_text(const char *charset, const char *text)
{
    return g_str_is_ascii(text) && !strpbrk(text, "?\\~") && !g_str_equal(charset, "swe7") &&
           !g_str_equal(charset, "armscii8");
}

const ks_dialect ks_mysql_dialect = {
    .id = KS_MYSQL,
    .name = "mysql",
    .title = "MySQL",
    .schemes = {"mysql", "mariadb", "mysql2", "trilogy", "mysqlgis", "mysql-connector"},
    .driver = &ks_mysql_driver,
    .variants = variants,

    .quote = '`',
    .bare_name_pattern = "^(?i)[a-z_][a-z\\d_]*$",
    .backslash_escapes = true,
    .has_hash_comments = true,

    .max_values = 32000,
    .binds_limit = true,
    .empty_list = "SELECT NULL FROM DUAL WHERE 1 = 0",

    /* MariaDB has no such cast, and needs none because its JSON is text. */
    .casts = {[KS_JSON] = {"CAST(? AS JSON)"}},
    /* The first is MySQL's and the second MariaDB's. Older servers can only compare bytes. */
    .exact_text = {"(CONVERT(? USING utf8mb4) COLLATE utf8mb4_0900_bin)",
                   "(CONVERT(? USING utf8mb4) COLLATE utf8mb4_nopad_bin)", "CAST(? AS BINARY)"},
    .unusual_values = {[KS_DATE] = UNUSUAL_DATE,
                       [KS_TIME] = UNUSUAL_TIME,
                       [KS_TIMESTAMP] = UNUSUAL_TIMESTAMP,
                       [KS_TIMESTAMPTZ] = UNUSUAL_TIMESTAMP},
    .write_predicate = ks_mysql_write_predicate,
    .needs_plain_comparisons = true,

    .describes_each_result = true,
    .collation_probe = "COLLATION",

    .pipes_mean_or = true,
    .like = "LIKE",
    .as_exact_text = " AS BINARY)",
    .position_in_list = "FIELD(",
    .one_in = {"RAND() * ", " < 1"},

    .booleans_are_integers = true,
    .has_unsigned_integers = true,
    .describes_outer_joins = true,

    .has_column_charsets = true,
    .finds_text = finds_text,

    .json_order_is_unreliable = true,
    .compares_enums_as_text = true,
    .has_hidden_digits = true,
    .has_weak_collations = true,
    /* This many characters must fit in the max_sort_length that the driver sets. */
    .max_sorted_characters = 4096,

    .spelling_of = {"CAST(", " AS BINARY)"},
    .date_null_tests = {"", " <=> NULL", " IS NOT NULL"},

    .null_order = KS_NULLS_LOW,

    .joins_ranges_with_or = true,
    .unions_spill = true,
    /* Each sorted text is padded to max_sort_length, which is slow at the driver's setting. */
    .short_sort_hint = "/*+ SET_VAR(max_sort_length = 512) */ ",
    /* A join buffer would lose the index's order. The hint is MySQL's, and the setup MariaDB's. */
    .join_order_hint = "/*+ NO_BNL() */ STRAIGHT_JOIN ",
    .join_order_setup = "/*M! SET STATEMENT join_cache_level = 0 FOR */ ",

    .value_table = value_table,
    .has_correlated_heads = true,
    .max_branches = 4096,
    .costs = {.statement = 60, .entry = 0.2, .row = 1, .value = 0.5, .key = 2, .seek = 30},

    .force_index = " FORCE INDEX (",
    .force_index_end = ")",
    .seeks_only_when_forced = true,
    .indexes_hold_primary_key = true,
    .indexes_only_columns = true,
    .max_index_bytes = 3072, /* This is InnoDB's limit. */

    .catalog = {.names = names_query,
                .fingerprint = fingerprint_query,
                .collation = collation_query,
                .volatile_function = volatile_function_query,
                .table = table_query,
                .index_parts = index_parts_query,
                .special_columns = special_columns_query,
                .view_sql = view_sql_query,
                .views = views_query,
                .version = version_query},
    .explain = {.prefix = "EXPLAIN FORMAT=TRADITIONAL ",
                .read = read_explanation,
                .describe = describe_step},
    .search = {.match_words = "|AGAINST|", .relative_rank = "\\bAGAINST\\s*\\("},
    .ddl = {.drops_index_by_alter_table = true,
            .online_suffix = {[KS_DDL_CREATE_INDEX] = " ALGORITHM = INPLACE LOCK = NONE",
                              [KS_DDL_DROP_INDEX] = ", ALGORITHM = INPLACE, LOCK = NONE",
                              [KS_DDL_ADD_COLUMN] = ", ALGORITHM = INSTANT",
                              [KS_DDL_DROP_COLUMN] = ", ALGORITHM = INSTANT"}},
};
