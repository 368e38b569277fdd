/* Reads and writes one detail of a declared list, for one page. The query owns what is read. */
#pragma once

#include "api/declared/plan/plan.h"
#include "api/details.h"

/* Returns an array that says, for each of the rows, where its details are. */
const ks_details **ks_detail_rows_read(ks_query *query, const ks_detail *detail, const ks_row *rows,
                                       size_t count, GError **error);

/* Appends the entries of `row` as an array. */
void ks_detail_rows_write(const ks_detail *detail, const ks_details *found, ks_row row,
                          GString *out);
