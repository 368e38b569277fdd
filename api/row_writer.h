/*
 * Keeps a response within the request's memory while a scan's rows are written to it. It charges
 * the body before it grows, and frees the rows that have been written, so that a large page is held
 * about once. The first row, the last row and the scan's end stay valid, for the cursors.
 *
 * A writer belongs to the request's thread.
 */
#pragma once

#include "api/scan/scan.h"

typedef struct {
    ks_query *query;
    ks_response *response;
    ks_scan *scan;
    const ks_row *rows;
    bool is_large;   /* Otherwise the body is charged only when it is complete. */
    bool frees_rows; /* The scan's results know when each row is written. */
    size_t freed_at; /* This was the body's length when rows were last freed. */
} ks_row_writer;

/* `rows` are all of the scan's, in the order of writing. Their details must be attached. */
ks_row_writer ks_row_writer_start(ks_query *query, ks_response *response, ks_scan *scan,
                                  const ks_row *rows);

/* Call this before writing each row. */
bool ks_row_writer_make_room(ks_row_writer *writer, size_t index,
                             GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Returns about the most memory that writing a value takes, as JSON or as CSV. */
size_t ks_written_size(const ks_value *value);

/* Charges the body at its present length. */
bool ks_response_charge(ks_response *response, ks_account *account,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Empties the body and the link, and refunds the body. */
void ks_response_reset(ks_response *response, ks_account *account);
