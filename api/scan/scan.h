/*
 * The fetch-until-enough loop. It reads batches in the list's order, asks the permission callback
 * about them, and goes on after the last row *read* until it has one visible row more than a page.
 *
 * While few rows are visible it reads only narrow columns, and then fetches the rows it kept.
 * When the caller's whole visible set is smaller than the scan would be, it reads that instead.
 */
#pragma once

#include "api/list.h"

typedef struct {
    GPtrArray *rows; /* of ks_row, in the order of travel, laid out as `layout` */
    ks_layout layout;
    bool has_more;
    bool stopped_early; /* by the budget, at `end`, which may be a hidden row */
    ks_position end;
    size_t rows_read;
    GPtrArray *results; /* own all the values above */
} ks_scan;

void ks_scan_init(ks_scan *scan);
void ks_scan_clear(ks_scan *scan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_scan, ks_scan_clear)

/* `walk` is as for ks_hint_recall(). */
bool ks_scan_page(ks_scan *scan, ks_query *query, const ks_position *from, const ks_digest *walk,
                  GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Restores the values that an abridged cursor left out, from its row, which must be unchanged. */
bool ks_scan_restore(ks_scan *scan, ks_query *query, ks_cursor *cursor,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;
