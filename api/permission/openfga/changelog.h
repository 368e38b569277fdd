/*
 * Reads a store's change log so that each change is delivered once, late commits included.
 *
 * OpenFGA gives a change its place in the log before it commits, so it can turn up behind changes
 * that have been read already. The reader therefore keeps a window: the changes that it has known
 * for less than the overlap. Each read fetches the window again, all its pages at once, and parses
 * only those that differ. Once writes have paused for the overlap, a read is one empty call.
 */
#pragma once

#include "api/permission/openfga/store.h"

typedef struct {
    ks_tuple_text *tuple;
    bool present; /* afterwards, and without a condition */
    bool late;    /* it turned up behind a change that had been delivered */
    int64_t timestamp;
} ks_change;

typedef struct ks_changelog ks_changelog;

/* `since` is in Unix seconds by the server's clock. */
ks_changelog *ks_changelog_new(const ks_ulid *store, int64_t since, int64_t overlap);
void ks_changelog_free(ks_changelog *log);

/*
 * Appends the changes not yet delivered to `fresh`, in the log's order; they last until the next
 * read. Fails with INVALID if the log can no longer be followed from here.
 */
bool ks_changelog_read(ks_changelog *log, ks_openfga_client *client, GPtrArray *fresh,
                       GError **error);

/* Appends to `repeated` each of the set `tuples` that has several changes in the window. */
void ks_changelog_find_repeated(const ks_changelog *log, GHashTable *tuples, GPtrArray *repeated);
