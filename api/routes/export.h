/*
 * Writes every visible row as NDJSON or CSV, in *parts*. Each part is answered as a request of its
 * own, with new permissions and a new deadline. Between two parts an export holds only the position
 * that it has reached, and no connection, plan or configuration.
 *
 * An export belongs to the thread of its connection.
 */
#pragma once

#include "api/list.h"

ks_export *ks_export_new(void);
void ks_export_free(ks_export *export);

/* Appends the next part of the request's export to the response. A part may be empty. */
bool ks_export_write(ks_query *query, const ks_digest *walk, ks_response *response,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

bool ks_export_is_complete(const ks_export *export);

/* Returns "csv" or "ndjson", once a part has been written. */
const char *ks_export_format(const ks_export *export);

/* These are the values of `format`, with the default first, and their media types. */
extern const char *const ks_export_formats[], *const ks_export_media_types[];
