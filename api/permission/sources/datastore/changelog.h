/*
 * Follows OpenFGA's table `changelog`, so that each change is delivered once.
 *
 * OpenFGA gives a change its ULID before it commits, so the change can appear behind others that
 * have been read already. The reader keeps the ULIDs of a window of recent changes. One statement
 * fetches the changes after the window, and checks that the window has as many as before. A larger
 * number reveals a late commit, and only then is a part of the window fetched again.
 *
 *     floor                                  newest known
 *       |<- counted ->|                           |<- fetched ->|
 *                 ^------------ stepped over backward ----------|
 *
 * Stepping back from the end of the log by OFFSET is about twice as fast as counting a range.
 */
#pragma once

#include "api/permission/sources/datastore/database.h"
#include "api/permission/sources/source.h"

typedef struct ks_datastore_log ks_datastore_log;

/* Starts after the changes that `snapshot` holds. The log does not keep `snapshot`. */
ks_datastore_log *ks_datastore_log_new(ks_datastore *snapshot, const ks_ulid *store,
                                       GError **error);
void ks_datastore_log_free(ks_datastore_log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_datastore_log, ks_datastore_log_free)

/* Visits the new changes, and sets `model` to the id of the newest. Fails as a tuple source does.
 */
bool ks_datastore_log_read(ks_datastore_log *log, ks_datastore *datastore, ks_change_visitor visit,
                           void *data, ks_ulid *model, GError **error);
