/*
 * Writes one *branch* of keyset SQL: a SELECT that reads some neighbouring ranges of one source. It
 * is for the files of this folder, which put branches together. A builder belongs to one thread.
 */
#pragma once

#include "db/sql/keyset.h"
#include "db/sql/seek_ranges.h"

typedef struct {
    const ks_source *source;
    const ks_subset *subset; /* NULL if it reads the whole source. */
    size_t value;            /* Which of the subset's `values` it seeks. */
    bool uses_table;         /* It seeks those of the subset's `value_table` instead. */
    const ks_seek_term *terms;
    size_t n_terms;
    const ks_seek_range *ranges;
    size_t n_ranges;
} ks_branch;

/* A branch that is looked up does not give its rows in order, so another SELECT sorts them. */
static inline bool ks_branch_is_lookup(const ks_branch *branch)
{
    const ks_source *source = branch->source;
    return branch->subset ? !branch->subset->column
                          : source->required_keys || source->approximate_order;
}

/* Appends a copy of `whole` for each run of the ranges that one SELECT can read. */
void ks_branches_split(GArray *branches, const ks_dialect *dialect, const ks_branch *whole);

typedef struct {
    ks_sql *sql;
    const ks_keyset *keyset;
    const ks_layout *layout;
    bool backward;
    size_t alias_padding; /* An alias has this many more underscores than `ks_0`. */
} ks_keyset_builder;

ks_keyset_builder ks_builder_start(ks_sql *sql, const ks_keyset *keyset, const ks_layout *layout,
                                   bool backward);

/* NULL adds nothing, so that optional words need no `if`. */
static inline void add(const ks_keyset_builder *builder, const char *text)
{
    if (text)
        ks_sql_add(builder->sql, text);
}

static inline void expand(const ks_keyset_builder *builder, const char *fragment)
{
    ks_sql_expand(builder->sql, fragment, builder->keyset->params);
}

/* Writes the name of a result column. */
void ks_builder_add_alias(const ks_keyset_builder *builder, size_t column);

/* Writes SELECT ... FROM ..., and forces the branch's index if `forces_index` is set. */
void ks_builder_add_select(const ks_keyset_builder *builder, const ks_branch *branch,
                           bool forces_index);

/* Writes that a term has a value, which may be NULL. */
void ks_builder_add_equality(const ks_keyset_builder *builder, const ks_term *term,
                             const ks_value *value);

/* An opaque condition is hidden from the planner, so that it takes the index of another one. */
void ks_builder_add_condition(const ks_keyset_builder *builder, const char *condition,
                              bool is_opaque);

/* Whether the statement must start with the dialect's `join_order_setup`. */
bool ks_builder_fixes_join_order(const ks_keyset_builder *builder, const ks_branch *branch);

void ks_builder_add_branch(const ks_keyset_builder *builder, const ks_branch *branch, size_t limit);

/* Writes an ORDER BY for a SELECT that reads from branches. */
void ks_builder_add_outer_order(const ks_keyset_builder *builder);
