/* The dialect of Postgres. db/sql/dialect.h explains each field. */
#include "db/dialects/postgres.h"

#include <string.h>

#include "db/dialects/predicates/predicates.h"
#include "db/drivers/postgres/postgres.h"
#include "db/sql/value_table.h"

#define THE_TABLE "to_regclass(concat_ws('.', quote_ident(:schema), quote_ident(:name)))"

static const char names_query[] =
    "SELECT relname, CASE WHEN NOT indisvalid THEN 0 ELSE 1 END"
    " FROM pg_class LEFT JOIN pg_index ON indexrelid = oid"
    " WHERE (relkind IN ('r', 'p', 'v') OR relname" KS_LIKE_OUR_NAMES ")"
    " AND pg_table_is_visible(oid)";

static const char table_query[] =
    "SELECT relkind = 'p', relkind = 'r' AND oid IN (SELECT inhparent FROM pg_inherits),"
    " relkind = 'm' FROM pg_class WHERE relkind IN ('r', 'p', 'm') AND oid = " THE_TABLE;

static const char index_parts_query[] =
    "SELECT relname, indisunique, indisprimary, indpred IS NOT NULL, attname,"
    " indoption[n] & 1, indoption[n] IN (1, 2), 0,"
    " indimmediate AND indcollation[n] = attcollation AND indclass[n] = (SELECT o.oid"
    "  FROM pg_opclass o WHERE opcdefault AND opcmethod = relam"
    "  AND (opcintype = atttypid OR o.oid = indclass[n]) ORDER BY opcintype <> atttypid LIMIT 1)"
    " FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = relam"
    " CROSS JOIN generate_series(0, indnkeyatts - 1) n"
    " LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n]"
    " WHERE indisvalid AND amname = 'btree' AND indrelid = " THE_TABLE " ORDER BY 3 DESC, 1, n";

/* The row goes through JSON because servers before version 12 lack `attgenerated`. */
static const char special_columns_query[] =
    "SELECT attname, pg_get_expr(adbin, adrelid), 0, 0, attnum < 0"
    " FROM pg_attribute a LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum"
    " WHERE (attnum < 0 OR to_json(a) ->> 'attgenerated' = 'v') AND attrelid = " THE_TABLE;

static const char search_indexes_query[] =
    "SELECT concat((SELECT extnamespace::regnamespace || '.' FROM pg_extension"
    "  WHERE extname = name AND extnamespace::regnamespace::text <> 'public'), 'gin_trgm_ops'),"
    " CASE WHEN installed_version IS NULL THEN 'CREATE EXTENSION IF NOT EXISTS pg_trgm;' END, attname"
    " FROM pg_available_extensions LEFT JOIN (SELECT attname FROM pg_index"
    "  CROSS JOIN generate_series(0, indnkeyatts - 1) n JOIN pg_opclass o ON o.oid = indclass[n]"
    "  JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n]"
    "  WHERE indisvalid AND opcname IN ('gin_trgm_ops', 'gist_trgm_ops') AND indrelid = " THE_TABLE
    ") indexed ON true WHERE name = 'pg_trgm'";

static const char children_query[] =
    "WITH RECURSIVE family(id) AS (SELECT inhrelid FROM pg_inherits WHERE inhparent = " THE_TABLE
    " UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id)"
    " SELECT relnamespace::regnamespace::text, quote_ident(relname)"
    " FROM family JOIN pg_class ON oid = id WHERE relkind = 'r' ORDER BY 1, 2";

static const char view_sql_query[] = "SELECT pg_get_viewdef(" THE_TABLE ")";

static const char index_name_query[] =
    "SELECT 1 FROM pg_class WHERE relname = lower(:index)"
    " AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = " THE_TABLE ")";

static const char collation_query[] =
    "SELECT name, collisdeterministic, NULLIF(getdatabaseencoding(), 'UTF8')"
    " FROM pg_collation_for((?)::text) name LEFT JOIN pg_collation ON oid = to_regcollation(name)";

/* The name alone does not say which overload is called, so all of them must be volatile. */
static const char volatile_function_query[] =
    "SELECT 'STABLE or IMMUTABLE' FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace"
    " WHERE proname = :name AND COALESCE(nspname = :schema, pg_function_is_visible(p.oid))"
    " HAVING bool_and(provolatile = 'v')";

static const char fingerprint_query[] =
    "SELECT relname, relkind,"
    " ARRAY(SELECT (attname, atttypid, atttypmod, attnotnull, attcollation, ARRAY("
    "  SELECT enumlabel FROM pg_enum WHERE enumtypid = atttypid ORDER BY enumsortorder))"
    "  FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),"
    " ARRAY(SELECT (indkey, indisvalid) FROM pg_index WHERE indrelid = c.oid AND indisunique"
    "  ORDER BY indexrelid),"
    " (SELECT count(*) FROM pg_inherits WHERE inhparent = c.oid),"
    " (SELECT count(*) FROM pg_constraint WHERE conrelid = c.oid AND NOT convalidated)" KS_POSTGRES_NAMED_TABLES;

/*
 * Every change to a column rewrites its row in pg_attribute, which gives that row a new xmin. A
 * unique index has rows there too. The probe is planned for each run, and arrays plan fastest.
 */
static const char catalog_probe_query[] =
    "WITH named AS (SELECT c.oid" KS_POSTGRES_NAMED_TABLES ")"
    " SELECT format('(SELECT hashtext(concat(ARRAY[%1$s],"
    " ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid IN (%1$s)),"
    " ARRAY(SELECT xmin FROM pg_inherits WHERE inhparent IN (%1$s)))))',"
    " COALESCE(string_agg(quote_literal(oid::regclass) || '::regclass::oid', ', '), '0'))"
    " FROM (TABLE named UNION SELECT indexrelid FROM pg_index"
    "  WHERE indisunique AND indisvalid AND indrelid IN (TABLE named)) watched";

/*
 * The methods that are left out give an exact order. A list is planned with NULL for each value,
 * which turns the distance from one into NULL.
 */
static const char distance_pattern_query[] =
    "SELECT 'Output:((.*,)? NULL::(double|real)|.*(' || string_agg(DISTINCT E'\\\\Q' || oprname || E'\\\\E', '|')"
    " || '))' FROM pg_amop JOIN pg_am am ON am.oid = amopmethod"
    " JOIN pg_operator o ON o.oid = amopopr"
    " WHERE amoppurpose = 'o' AND amname NOT IN ('gist', 'spgist', 'rum') HAVING count(*) > 0";

/* It runs once, before the scan starts. Versions of pgvector before 0.8 lack these settings. */
static const char search_further[] =
    "(SELECT count(set_config(name, 'relaxed_order', true))"
    " FROM unnest(ARRAY['hnsw.iterative_scan', 'ivfflat.iterative_scan']) name"
    " WHERE current_setting(name, true) = 'off') >= 0";

#define UNUSUAL_NUMBER "NaN|-?Infinity"
#define UNUSUAL_DATE(time)                                                                         \
    "-?infinity|\\d{4,7}-\\d\\d-\\d\\d" time " BC|\\d{5,7}-\\d\\d-\\d\\d" time
#define ANY_TIME " [\\d:.]+(\\+00)?"

/* The names go through pg_settings because older servers lack some of them. */
static const char prefer_indexes[] =
    "SELECT set_config(name, CASE vartype WHEN 'bool' THEN 'off' ELSE '0' END, true)"
    " FROM pg_settings WHERE name IN ('enable_sort', 'enable_incremental_sort',"
    " 'enable_seqscan', 'enable_bitmapscan', 'random_page_cost', 'seq_page_cost')";

static ks_explanation read_explanation(const ks_rows *output)
{
    ks_explanation explanation = {.is_ordered = true};
    for (size_t i = 0; i < output->count; i++) {
        const char *line = ks_rows_at(output, i)->text;
        explanation.is_ordered &= !g_str_has_suffix(line, " Sort");
        explanation.is_bounded |= strstr(line, "Index Cond:") != NULL;
        explanation.bounds_length += strstr(line, "Index Cond:") ? strlen(line) : 0;
        explanation.is_filtered |= strstr(line, " Filter:") != NULL;
        explanation.is_empty |= g_str_has_suffix(line, "One-Time Filter: false");
    }
    /* If the sample values fit no partition, the planner sorts an empty result. */
    explanation.is_ordered |= explanation.is_empty;
    return explanation;
}

/* Text that the database's encoding cannot hold fails the statement. */
static bool finds_text(G_GNUC_UNUSED const char *charset, const char *text)
{
    return g_str_is_ascii(text);
}

/*
 * The inner SELECT hides the array's length from the planner, so one plan suits all arrays. Unless
 * it holds integers, COALESCE gives it the column's own type, without the limits of a domain.
 */
static char *value_table(const ks_value_list *list, const char *name)
{
    if (list->values->type == KS_INT)
        return g_strdup_printf("SELECT unnest((SELECT :%s::int8[])) AS ks_value", name);
    return g_strdup_printf("SELECT unnest((SELECT COALESCE(:%s, ARRAY(SELECT COALESCE(%s, NULL)"
                           " FROM %s\n WHERE false)))) AS ks_value",
                           name, list->column, list->from);
}

const ks_dialect ks_postgres_dialect = {
    .id = KS_POSTGRES,
    .name = "postgres",
    .title = "Postgres",
    .schemes = {"postgres", "postgresql", "postgis", "pgsql", "psql", "pgx5"},
    .driver = &ks_postgres_driver,

    .quote = '"',
    .bare_name_pattern = "^(?-i)[a-z_][a-z\\d_]*$",
    .folds_names_to_lower = true,
    .has_escape_strings = true,
    .has_dollar_quotes = true,

    .numbered_values = true,
    .max_values = 32000,
    /* Without the cast, a large number that is compared with a narrow column would be an error. */
    .after_integer = "::int8",
    /* A long IN list is planned anew each time, while an array keeps its plan at any length. */
    .binds_arrays = true,
    .after_integer_array = "::int8[]",
    .empty_list = "'{}'",

    .describes_values = true,
    .casts = {[KS_INT] = {"CAST(? AS int8)", "CAST(? AS int4)", "CAST(? AS int2)"},
              [KS_DECIMAL] = {"CAST(? AS numeric)"},
              [KS_FLOAT] = {"CAST(? AS float4)"},
              [KS_DOUBLE] = {"CAST(? AS float8)"},
              [KS_BOOL] = {"CAST(? AS boolean)"},
              [KS_TEXT] = {"CAST(? AS text)"},
              [KS_BYTES] = {"CAST(? AS bytea)"},
              [KS_JSON] = {"CAST(? AS jsonb)", "CAST(? AS json)"},
              [KS_DATE] = {"CAST(? AS date)"},
              [KS_TIME] = {"CAST(? AS time)"},
              [KS_TIMESTAMP] = {"CAST(? AS timestamptz)", "CAST(? AS timestamp)"},
              [KS_TIMESTAMPTZ] = {"CAST(? AS timestamptz)", "CAST(? AS timestamp)"},
              [KS_UUID] = {"CAST(? AS uuid)"}},
    .unusual_values = {[KS_DECIMAL] = (UNUSUAL_NUMBER "|-?\\d+(\\.\\d+)?"),
                       [KS_FLOAT] = UNUSUAL_NUMBER,
                       [KS_DOUBLE] = UNUSUAL_NUMBER,
                       [KS_DATE] = (UNUSUAL_DATE("")),
                       [KS_TIME] = "24:00(:00)?",
                       [KS_TIMESTAMP] = (UNUSUAL_DATE(ANY_TIME)),
                       [KS_TIMESTAMPTZ] = (UNUSUAL_DATE(ANY_TIME))},
    .write_predicate = ks_postgres_write_predicate,

    /* The literal is read when the statement is parsed, and the rest is folded into a constant. */
    .time_of_parsing = "(date_part('epoch', 'now'::timestamp) * 1000000)::int8",

    .like = "ILIKE",
    .like_rejects_final_escape = true,
    .like_collation = " COLLATE \"und-x-icu\"",
    .cast_to_text = "::text",
    .as_exact_text = " AS text) COLLATE \"C\"",
    .array_to_json = "to_json",
    .one_in = {"random() * ", " < 1"},

    .rejects_float_overflow = true,
    .has_unordered_types = true,

    .finds_text = finds_text,

    .spelling_of = {"concat(", ") COLLATE `C`"},
    .opaque_null_tests = {"(", " IS NULL) = (SELECT true)", " IS NULL) = (SELECT false)"},

    .null_order = KS_NULLS_HIGH,
    .has_nulls_keyword = true,

    .seeks_by_row_value = true,
    .orders_fixed_terms = true,

    .value_table = value_table,
    .has_lateral_joins = true,
    .max_branches = 1000,
    .costs = {.statement = 50, .entry = 0.15, .row = 1, .value = 0.35, .key = 0.8, .seek = 4},

    .indexes_place_nulls = true,
    .has_partial_indexes = true,
    .has_only_keyword = true,
    .max_entry_bytes = 2690,
    .stored_size = "pg_column_size",

    .catalog = {.names = names_query,
                .fingerprint = fingerprint_query,
                .probe = catalog_probe_query,
                .collation = collation_query,
                .volatile_function = volatile_function_query,
                .table = table_query,
                .index_parts = index_parts_query,
                .special_columns = special_columns_query,
                .search_indexes = search_indexes_query,
                .children = children_query,
                .view_sql = view_sql_query,
                .index_name_is_taken = index_name_query},
    .explain = {.prefix = "EXPLAIN (COSTS OFF) ",
                .prefer_indexes = prefer_indexes,
                .find_contradictions = "SET LOCAL constraint_exclusion = on",
                .read = read_explanation},
    .search = {.expand = "EXPLAIN (VERBOSE, COSTS OFF) ",
               .distance_pattern = distance_pattern_query,
               .search_further = search_further},
    .row_security = &ks_postgres_row_security,
    .ddl = {.online_keyword = "CONCURRENTLY",
            .search_method = " USING gin",
            .analyze = "ANALYZE (SKIP_LOCKED) "},
};
