/*
 * Details are rows that belong to the rows of a page, such as their tags. One statement reads them
 * for the whole page, and they are then looked up by their owner. The query owns them.
 */
#pragma once

#include "api/list.h"

typedef struct ks_details ks_details;

/* Sets the parameter :owners to one column of `rows`, converted to text if `as_text`. */
void ks_details_name_owners(ks_query *query, const ks_row *rows, size_t count, size_t column,
                            bool as_text);

/* Starts a statement whose first column names each row's owner. */
void ks_details_start(ks_sql *sql, const ks_query *query, const char *fragment);

/*
 * Runs at most KS_MAX_TOGETHER such statements, clears them, and gives the details of each. With
 * `by_type`, owners that have the same text and different types are different owners.
 */
bool ks_details_read(ks_query *query, ks_sql *sqls, size_t count, bool by_type,
                     const ks_details **found, GError **error) G_GNUC_WARN_UNUSED_RESULT;

const ks_rows *ks_details_rows(const ks_details *details);

/* These two return an owner's rows in the order in which they were read, and then NULL. */
ks_row ks_details_first(const ks_details *details, const ks_value *owner);
ks_row ks_details_next(const ks_details *details, ks_row row);

/*
 * Appends an owner's rows as an array of objects, each with `fields` and then the members
 * `constants`, which may be NULL. The first field is the owner.
 */
void ks_details_write(const ks_details *details, const ks_value *owner, const ks_field *fields,
                      size_t count, const char *constants, GString *out);
