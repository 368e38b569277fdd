/*
 * The scan loop. It reads batches in the list's order, and asks the list's check() which rows are
 * visible. It continues after the last row *read* until it has one visible row more than a page.
 *
 * While few rows are visible, it reads only the *narrow* columns that the check needs, and then
 * fetches the full rows that it kept. chooser.h decides how each batch is read.
 *
 * A scan belongs to one request's thread, and owns the rows that it has read.
 */
#pragma once

#include "api/list.h"

typedef struct {
    GPtrArray *rows; /* of ks_row, in the order of reading, with the columns of `layout` */
    ks_layout layout;
    bool has_more;
    bool stopped_early; /* The scan budget ran out at `end`, which may be a hidden row. */
    ks_position end;
    size_t rows_read;
    /* The strategies in the order of their use, such as "scan+merge". */
    char strategy[sizeof((ks_response *)0)->strategy];
    GPtrArray *results; /* of ks_rows, which own all the values above */
} ks_scan;

void ks_scan_init(ks_scan *scan);
void ks_scan_clear(ks_scan *scan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_scan, ks_scan_clear)

/* Reads the page after `from`. `walk` identifies the hints that the walk's pages share. */
bool ks_scan_page(ks_scan *scan, ks_query *query, const ks_position *from, const ks_digest *walk,
                  GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Reads the values that an abridged cursor left out from its row. Fails if that row has changed. */
bool ks_scan_restore(ks_scan *scan, ks_query *query, ks_cursor *cursor,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;
