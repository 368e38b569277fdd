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
} ks_index;

typedef struct {
    bool is_known;   /* The catalog has it as a table, and not as a view. */
    GArray *indexes; /* of ks_index: the finished B-trees, with the primary key first */
    ks_rows *rows;   /* These own the names. */
} ks_table;

/* The names are written as in SQL, with or without quotes. `schema` may be NULL. */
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
