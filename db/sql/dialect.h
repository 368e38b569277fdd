/*
 * A dialect holds all that keysetd knows about one kind of database: how it spells SQL, what its
 * types and indexes can do, and how to read its catalog. Each one is a constant in db/dialects/, so
 * any thread may read it.
 *
 * Other code never asks which database it has. It reads the field that states the fact it depends
 * on. A text that is NULL means that the database lacks the feature, or does not need it.
 */
#pragma once

#include "db/dialects/registry.h"
#include "db/rows.h"

struct ks_column;
struct ks_driver;
struct ks_predicate;
struct ks_session;
struct ks_value_list;

#define KS_DIALECT_ID(id, dialect) id,
typedef enum { KS_EACH_DIALECT(KS_DIALECT_ID) KS_DIALECT_COUNT } ks_dialect_id;
#undef KS_DIALECT_ID

/* Where NULL sorts when ORDER BY does not say. */
typedef enum {
    KS_NULLS_HIGH, /* above every value */
    KS_NULLS_LOW,  /* below every value */
    KS_NULLS_LEAD, /* first, in either direction */
} ks_null_order;

/* SQL that goes around other SQL. */
typedef struct {
    const char *before, *after;
} ks_affixes;

/* Other spellings of IS NULL and IS NOT NULL. The texts are NULL if none is needed. */
typedef struct {
    const char *before, *is_null, *is_not_null;
} ks_null_tests;

/* The queries behind db/catalog/. Each is a fragment, as db/sql/sql.h defines it. */
typedef struct {
    /*
     * Gives a name and whether it is usable, for each table and for each index or generated column
     * that matches KS_LIKE_OUR_NAMES.
     */
    const char *names;
    /*
     * Gives a row if :schema and :name are a table and not a view. It says whether the table is
     * partitioned, has children, and is a materialized view. NULL if it cannot be asked.
     */
    const char *table;
    /*
     * Gives a row for each part of each B-tree index of that table, in order and with the primary
     * key first. The columns are the index's name; whether it is unique, primary and partial; the
     * part's column; and whether the part descends, moves NULLs and holds only a prefix. The last
     * says whether the part is checked at once, and compares values as its column does.
     */
    const char *index_parts;
    /* Gives the fields of a ks_special_column for each such column of that table. */
    const char *special_columns;
    /*
     * Gives no row unless that table could have an index for `contains`. Otherwise each row has
     * what follows a column in such an index, a statement that must come first or NULL, and a
     * column that has one already or NULL.
     */
    const char *search_indexes;
    /* Gives the schema and the name of each descendant of that table that can have an index. */
    const char *children;
    const char *view_sql; /* Gives the SQL of :schema and :name, if they are a view. */
    /* Gives a row if :index is in use beside that table. NULL if each table has its own names. */
    const char *index_name_is_taken;
    const char *views;   /* Gives each view's name and SQL. Needed with `has_hidden_digits`. */
    const char *version; /* Gives the server's version. Needed with `variants`. */
    /*
     * Gives rows that change with whatever a plan takes from the tables in :keysetd_names: types,
     * labels, collations, NOT NULL and unique keys. NULL if it cannot be asked.
     */
    const char *fingerprint;
    /* Gives the SQL of a probe that reads the catalog for them. Needed with `time_of_parsing`. */
    const char *probe;
    /*
     * Each ? stands for a SELECT of one text and no rows. Gives the text's collation, whether that
     * takes only the same bytes for equal, and its character set unless that holds every text.
     */
    const char *collation;
    /*
     * Gives a row if the function :name in :schema is declared to change its result from call to
     * call. The row says how to declare one that does not.
     */
    const char *volatile_function;
} ks_catalog_queries;

#define KS_LIKE_OUR_NAMES " LIKE 'keysetd!_%' ESCAPE '!'"

/* What EXPLAIN says about a statement. */
typedef struct {
    bool is_ordered;      /* An index gives the rows in order, so reading stops at the LIMIT. */
    bool is_bounded;      /* A condition says where in the index to start. */
    size_t bounds_length; /* This grows with each condition that an index applies. */
    bool is_filtered;     /* Some condition is tested on each row. */
    bool is_empty;        /* The planner sees that no row can match. For `find_contradictions`. */
} ks_explanation;

typedef struct {
    const char *prefix; /* NULL if the database cannot be asked. */
    /* Makes the planner take an index wherever it can, until the end of the transaction. */
    const char *prefer_indexes;
    /*
     * Makes the planner see that a condition contradicts itself, until the end of the transaction.
     * It does so only for an expression that an index could hold.
     */
    const char *find_contradictions;
    /* Reads at least one row of EXPLAIN's output. */
    ks_explanation (*read)(const ks_rows *output);
    /* Appends one row of that output in words. If this is NULL, its last column says it all. */
    void (*describe)(ks_row step, size_t width, GString *out);
} ks_explainer;

/* The SQL behind api/declared/row_security/. */
typedef struct {
    const char *role; /* Gives a row if :role exists, which says whether it bypasses policies. */
    /*
     * Gives a row for each table with policies that one of :keysetd_names is or reads, and for each
     * view on the way. The columns are whether that name means :first; the name; the table or view;
     * whether its policies are bypassed; a function of theirs that plans would wrongly keep the
     * result of; and a condition that holds for as long as the policies apply.
     */
    const char *tables;
    /*
     * A preamble is `before_settings`, a `setting` around each name and value, and a `condition`.
     * It gives a row unless the condition holds once the settings are made.
     */
    const char *before_settings;
    ks_affixes setting, condition;
} ks_row_security_sql;

/* The facts behind api/declared/search/. */
typedef struct {
    /* The words, between bars, of SQL that fails unless the statement starts from a text index. */
    const char *match_words;
    const char *relative_rank; /* Matches a rank that depends on all the rows of that index. */
    const char
        *expand; /* Precedes a SELECT, to print it with its views and functions written out. */
    /*
     * Gives a row if approximate indexes can exist. It holds a pattern for the lines of that output
     * which select a value that one of them could order by.
     */
    const char *distance_pattern;
    /* A true condition that makes such an index search on until the statement has its rows. */
    const char *search_further;
} ks_search_sql;

typedef enum {
    KS_DDL_CREATE_INDEX,
    KS_DDL_DROP_INDEX,
    KS_DDL_ADD_COLUMN,
    KS_DDL_DROP_COLUMN,
    KS_DDL_KIND_COUNT,
} ks_ddl_kind;

/* How to change a schema. db/sql/ddl.h applies most of this. */
typedef struct {
    bool creates_index_on_bare_table; /* CREATE INDEX takes no schema before the table. */
    bool drops_index_by_alter_table;
    /* These two let writes go on during a change. The keyword follows the word INDEX. */
    const char *online_keyword;
    const char *online_suffix[KS_DDL_KIND_COUNT];
    const char *search_method; /* Follows the table's name in an index for `contains`. */
    /* Precedes a list of tables, where the planner must sample them before it uses a new index. */
    const char *analyze;
} ks_ddl_syntax;

/* An expression that needs a generated column before it can be indexed. */
typedef struct {
    const char *table;    /* the table's name, as a fragment */
    const char *from;     /* the same, with its alias */
    const char *fragment; /* the expression, as it is selected from `from` */
    const char *ddl;      /* the expression, as it stands in the table's definition */
    const struct ks_column *described;
} ks_generated_column;

/* Roughly what each piece of work costs, in microseconds. Only the ratios matter. */
typedef struct {
    double statement; /* Running a prepared statement that does next to nothing. */
    double entry;     /* Passing one entry of an index. */
    double row;       /* Returning a row of three columns, and checking it. */
    double value;     /* Binding one value of a list. */
    double key;       /* Finding one row in the table, by its key or from an index. */
    double seek;      /* Seeking to one value's rows in a merge. */
} ks_costs;

/* What differs between servers that share a dialect, such as MySQL and MariaDB. */
typedef struct {
    const char *name;
    const char *version_contains;     /* NULL in the last variant, which matches any server. */
    bool descending_index_is_one_way; /* An index with a DESC part cannot be read in reverse. */
    /* A prepared statement loses for good any ORDER BY term that one of its runs finds constant. */
    bool forgets_constant_terms;
    /* Gives a row if the subquery in place of ? is JSON, although it is described as a text. */
    const char *json_test;
    /* Returns what follows the name in ADD COLUMN. Free it. NULL if none can be added unseen. */
    char *(*define_generated_column)(struct ks_session *session, const ks_generated_column *column,
                                     GError **error);
    const char *generated_column_warning; /* What such a column costs, for the operator. */
} ks_server_variant;

typedef struct {
    /* Identity. */
    ks_dialect_id id;       /* Only for indexing a list provider's own tables of SQL. */
    const char *name;       /* "postgres" */
    const char *title;      /* "Postgres", for messages */
    const char *schemes[6]; /* The URL schemes, with the usual one first. */
    bool is_file;           /* The URL holds the path of a file, which is opened in process. */
    const struct ks_driver *driver;
    const ks_server_variant *variants; /* NULL if all servers are alike. */

    /* Names and literals. */
    char quote;                    /* The character around a quoted name. */
    const char *bare_name_pattern; /* Matches the names that mean the same without quotes. */
    bool folds_names_to_lower;     /* The catalog holds an unquoted name in lower case. */
    bool backslash_escapes;        /* A backslash escapes in every string literal. */
    bool has_hash_comments;        /* # starts a comment, and -- does so only before a space. */
    bool has_escape_strings;       /* A backslash escapes in E'...'. */
    bool has_dollar_quotes;        /* $tag$...$tag$ is a string literal. */

    /* Bound values. */
    bool numbered_values;       /* Placeholders are $1, $2 and so on, rather than ?. */
    size_t max_values;          /* The most that one statement may bind. */
    const char *before_integer; /* These two cast a bound integer to 64 bits. */
    const char *after_integer;
    bool binds_limit;  /* The planner sees a bound LIMIT, so one statement serves all sizes. */
    bool binds_arrays; /* A list is bound as one array, with `= ANY(...)`. */
    const char *after_integer_array; /* Casts such an array of integers. */
    const char *empty_list;          /* Stands in the brackets of a NOT IN that has no values. */

    /* Values from a request. db/sql/predicate.h explains wrappers. */
    bool describes_values; /* The server says which type each placeholder has. */
    const char
        *casts[KS_TYPE_COUNT][4]; /* Wrappers that give a value its type, in the order to try. */
    const char *exact_text[4]; /* Wrappers that make a text equal only itself, where `=` is lax. */
    /* Matches what the database prints for a type beyond its ordinary values, such as NaN. */
    const char *unusual_values[KS_TYPE_COUNT];
    /* Appends the SQL for a comparison that would be wrong as it stands, or else returns false. */
    bool (*write_predicate)(const struct ks_predicate *predicate, GString *out);
    /* That is also needed for the comparisons within CASE, NULLIF and row values. */
    bool needs_plain_comparisons;

    /* How a result shows a change of schema. api/scan/signature.h explains these. */
    const char *time_of_parsing;
    bool describes_each_result;
    const char *collation_probe; /* The function that shows a collation, which nothing else does. */

    /* Operators and functions. */
    bool pipes_mean_or;
    const char *like_collation;     /* Follows a text whose own collation LIKE refuses. */
    const char *like;               /* The LIKE operator that ignores case, if one does. */
    bool like_heeds_case;           /* None does, so both sides need LOWER(). */
    bool like_rejects_final_escape; /* It does so only for a text that matches up to there. */
    const char *caseless_collation; /* LIKE always ignores case, and `=` only in this collation. */
    const char *cast_to_text;       /* Follows an operand, where LIKE takes nothing but text. */
    /* Follows `CAST(x`, to give a value that equals another only if their texts are the same. */
    const char *as_exact_text;
    /* Opens a call that finds its first argument among the rest. For `compares_enums_as_text`. */
    const char *position_in_list;
    const char
        *array_to_json; /* The function for a column that the driver describes as an array. */
    ks_affixes
        one_in; /* Goes around a number n, to give a condition that holds for one row in n. */

    /* Types. */
    bool is_dynamically_typed;   /* A column may hold any type, and times are text or numbers. */
    bool booleans_are_integers;  /* A boolean column may hold any integer. */
    bool has_unsigned_integers;  /* An integer may be as large as 2^64 - 1. */
    bool rejects_float_overflow; /* A value beyond a single-precision column's range fails. */
    bool has_unordered_types;    /* Some types have no `<`, which only a trial reveals. */
    bool describes_outer_joins;  /* A result column's NOT NULL flag allows for outer joins. */

    /* Character sets that cannot hold every text. */
    bool has_column_charsets; /* Each column has its own. */
    /* Whether `= ?` with `text` is sure to find each value in such a set that is read as `text`. */
    bool (*finds_text)(const char *charset, const char *text);

    /* Where ORDER BY and `>` would disagree, which would lose rows between pages. */
    bool json_order_is_unreliable;
    bool compares_enums_as_text;  /* An enum sorts by position, but `>` compares its label. */
    bool has_hidden_digits;       /* `>` sees more digits of a quotient than are sorted or sent. */
    bool has_weak_collations;     /* A bound text's collation can prevail over a view's. */
    size_t max_sorted_characters; /* ORDER BY sees only this much of a text. 0 means all. */

    /* Equality. */
    ks_affixes spelling_of; /* Gives a value that differs wherever the printed value does. */
    /* A join with `=` can miss texts that this collation takes for equal. */
    const char *misjoined_collation;
    /* For a date, where IS NULL also matches 0000-00-00 in a NOT NULL column. */
    ks_null_tests date_null_tests;
    /* For a column whose NOT NULL the planner believes, although nothing enforces it. */
    ks_null_tests opaque_null_tests;

    /* NULLs in ORDER BY. */
    ks_null_order null_order;
    bool has_nulls_keyword;   /* It has NULLS FIRST and NULLS LAST. */
    bool needs_nulls_keyword; /* `null_order` is a server setting, so it cannot be relied on. */

    /* The shapes of keyset SQL that seek. db/sql/keyset.h explains ranges and branches. */
    bool joins_ranges_with_or;    /* `a > ? OR (a = ? AND b > ?)` seeks, so one SELECT will do. */
    bool needs_leading_bound;     /* That condition seeks only after `a >= ? AND`. */
    bool seeks_by_row_value;      /* `(a, b) > (?, ?)` seeks. */
    bool orders_fixed_terms;      /* ORDER BY must also name the terms that WHERE holds fixed. */
    bool unions_run_in_order;     /* UNION ALL runs left to right, and stops at the LIMIT. */
    bool unions_spill;            /* A sorted UNION ALL copies its rows to a temporary table. */
    const char *nullable_equals;  /* Replaces ` = ` on a nullable term. */
    const char *short_sort_hint;  /* Follows SELECT when the sorted texts are known to be short. */
    const char *join_order_hint;  /* Follows SELECT, to read the first table first. */
    const char *join_order_setup; /* Precedes a statement that has that hint. */

    /* Merges and lookups of many values. db/sql/value_table.h explains tables of values. */
    /* Writes the SELECT for the parameter `name`, or returns NULL if it cannot. Free the result. */
    char *(*value_table)(const struct ks_value_list *list, const char *name);
    bool has_lateral_joins; /* A LATERAL subquery seeks to an outer value and a position. */
    bool merges_in_lists;   /* With `a IN (...) ORDER BY b LIMIT n`, it leaves each value early. */
    /*
     * It has neither, but a correlated subquery finds each value's first row cheaply. That seeks to
     * the value, and then passes the value's rows up to the position.
     */
    bool has_correlated_heads;
    size_t max_branches; /* The most SELECTs that one UNION ALL should have. */
    ks_costs costs;

    /* Indexes. */
    const char *force_index; /* These two follow a table, around the name of an index. */
    const char *force_index_end;
    bool seeks_only_when_forced;   /* The planner cannot be trusted to choose the index. */
    bool indexes_hold_primary_key; /* Every index ends with the primary key's columns. */
    bool indexes_place_nulls;      /* A part of an index can be NULLS FIRST or NULLS LAST. */
    bool has_partial_indexes;
    bool has_only_keyword; /* `FROM ONLY name` leaves out a table's children. */
    /*
     * An expression is indexed through a generated column. If the database can index it directly,
     * it does not look for the expression's NULLs there.
     */
    bool indexes_only_columns;
    size_t max_index_bytes;  /* The limit on the declared widths of an index's parts, or 0. */
    size_t max_entry_bytes;  /* The limit on the stored values in one entry of an index, or 0. */
    const char *stored_size; /* The function that measures a value for that limit. */

    ks_catalog_queries catalog;
    ks_explainer explain;
    ks_search_sql search;
    const ks_row_security_sql *row_security; /* NULL if the database has no policies. */
    ks_ddl_syntax ddl;
} ks_dialect;

#define KS_DECLARE_DIALECT(id, dialect) extern const ks_dialect dialect;
KS_EACH_DIALECT(KS_DECLARE_DIALECT)
#undef KS_DECLARE_DIALECT

/*
 * Returns what follows a table to force `index`. It is empty if that is NULL or cannot be forced.
 */
char *ks_dialect_force_index(const ks_dialect *dialect, const char *index);

/* Whether one SELECT can merge the rows of a whole table of values. */
static inline bool ks_dialect_merges_tables(const ks_dialect *dialect)
{
    return dialect->has_lateral_joins || dialect->merges_in_lists;
}
