/* Reads and writes the details of a declared list, for one page. The query owns what is read. */
#pragma once

#include "api/declared/plan/plan.h"
#include "api/details.h"

/* For one ks_detail after another, `by_row` gets the place of each row's entries. */
bool ks_detail_rows_read(ks_query *query, const GArray *details, const ks_row *rows, size_t count,
                         const ks_details **by_row, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Appends the entries of `row` as an array. */
void ks_detail_rows_write(const ks_detail *detail, const ks_details *found, ks_row row,
                          GString *out);
