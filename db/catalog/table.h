/* What the catalog says of one table. DM8's is never asked, so there nothing is known. */
#pragma once

#include "db/db.h"

typedef struct {
    const char *column; /* NULL for an expression */
    bool descending;
    bool nulls_moved; /* from where they sort by default */
    bool is_prefix;   /* of the column's values, which therefore are not in order */
} ks_index_part;

typedef struct {
    const char *name;  /* empty for SQLite's row id */
    GArray *parts;     /* of ks_index_part */
    size_t n_declared; /* the other parts are the primary key's, which the database appends */
    bool is_unique, is_primary, is_partial;
} ks_index;

typedef struct {
    bool is_known;   /* to be a table, and not a view */
    GArray *indexes; /* of ks_index: the usable B-trees, the primary key first */
    ks_rows *rows;   /* which hold the names */
} ks_table;

/* The names are as SQL would have them, quoted or not. `schema` may be NULL. */
ks_table *ks_table_read(ks_session *session, const char *schema, const char *name, GError **error);
void ks_table_free(ks_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_table, ks_table_free)

static inline const ks_index *ks_table_index(const ks_table *table, size_t i)
{
    return &g_array_index(table->indexes, ks_index, i);
}

static inline const ks_index_part *ks_index_at(const ks_index *index, size_t i)
{
    return &g_array_index(index->parts, ks_index_part, i);
}
