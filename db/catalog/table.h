/*
 * What the catalog says about one table and its indexes. If the dialect cannot ask, the table is
 * unknown and has no indexes. A ks_table owns its texts, and threads may share it.
 */
#pragma once

#include "db/db.h"

typedef struct {
    const char *column; /* NULL if the part is an expression. */
    bool descending;
    bool nulls_moved; /* The NULLs are not where they sort by default. */
    bool is_prefix;   /* It holds only the start of each value, so it cannot give their order. */
} ks_index_part;

typedef struct {
    const char *name;  /* Empty for the hidden row id. */
    GArray *parts;     /* of ks_index_part */
    size_t n_declared; /* Any later parts are the primary key, which the database appends. */
    bool is_unique, is_primary, is_partial;
    /* No two rows ever tie on its columns, as ORDER BY compares them, unless one holds a NULL. */
    bool rules_out_ties;
} ks_index;

/* A column that an index cannot use in the usual way. */
typedef struct {
    const char *name;
    const char *expression; /* If this is not NULL, an index must hold it in the column's place. */
    bool needs_prefix;      /* An index can hold only the start of each value. */
    bool is_counter;        /* The database numbers it, so no generated column may read it. */
    bool is_system;         /* It belongs to the database, and no index may hold it. */
} ks_special_column;

typedef struct {
    char *schema, *name; /* These are as they were written. The schema may be NULL. */
    bool folds_names_to_lower;
    bool is_known; /* The catalog has it as a table, and not as a view. */
    bool is_partitioned;
    bool is_materialized; /* It is a stored view, whose columns cannot be declared NOT NULL. */
    bool has_children; /* Other tables add their rows to it, and its indexes do not cover those. */
    GArray *indexes;   /* of ks_index: the finished B-trees, with the primary key first */
    GArray *special_columns;           /* of ks_special_column */
    ks_rows *index_rows, *column_rows; /* These own the names. */
} ks_table;

/* The names are written as in SQL, with or without quotes. `schema` may be NULL. */
ks_table *ks_table_read(ks_session *session, const char *schema, const char *name, GError **error);
void ks_table_free(ks_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_table, ks_table_free)

/* Returns an array that owns a ks_table for each descendant that can have indexes. */
GPtrArray *ks_table_read_children(ks_session *session, const ks_table *table, GError **error);

/* Returns the SQL of a view, which the caller frees. It is empty if there is none to be seen. */
char *ks_table_read_view(ks_session *session, const ks_table *table, GError **error);

/* Asks whether a new index on the table would clash with anything that has this name. */
bool ks_table_index_name_is_taken(ks_session *session, const ks_table *table, const char *name,
                                  bool *is_taken, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Runs the dialect's `search_indexes` query. The caller frees the rows. */
ks_rows *ks_table_read_search_indexes(ks_session *session, const ks_table *table, GError **error);

/* Whether a name that is written as in SQL means the column that the catalog calls `column`. */
bool ks_table_names_column(const ks_table *table, const char *written, const char *column);

/* These two return NULL if there is none. */
const ks_special_column *ks_table_special_column(const ks_table *table, const char *written);
const ks_index *ks_table_find_index(const ks_table *table, const char *name);

static inline const ks_index *ks_table_index(const ks_table *table, size_t i)
{
    return &g_array_index(table->indexes, ks_index, i);
}

static inline const ks_index_part *ks_index_at(const ks_index *index, size_t i)
{
    return &g_array_index(index->parts, ks_index_part, i);
}
