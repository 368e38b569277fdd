/*
 * Follows a store's change log through ReadChanges, so that each change is delivered once.
 *
 * OpenFGA gives a change its place in the log before it commits, so the change can appear behind
 * others that have been read already. The reader therefore keeps a window of the changes that it
 * has known for less than the overlap. Each read fetches all pages of the window again, in
 * parallel, and parses only those that differ.
 *
 * The window always keeps the newest change, because only an answer that repeats a known change
 * proves that OpenFGA has really read its log.
 */
#pragma once

#include "api/permission/sources/api/log_page.h"
#include "api/permission/sources/source.h"

typedef struct ks_changelog ks_changelog;

/* `start` is a time from ks_log_find_start(). The log borrows the reader's client. */
ks_changelog *ks_changelog_new(const ks_log_reader *reader, int64_t start, int64_t overlap);
void ks_changelog_free(ks_changelog *log);

typedef struct {
    size_t n_new;
    int64_t server_time; /* This is OpenFGA's clock when the read began. */
} ks_changelog_news;

/*
 * Visits the changes that are new, in the log's order. `visit` may be NULL. `companion` is another
 * call to make at the same time, and may be NULL. Fails as a tuple source does.
 */
bool ks_changelog_read(ks_changelog *log, ks_openfga_call *companion, ks_change_visitor visit,
                       void *data, ks_changelog_news *news, GError **error);

/* The timestamp of the newest change, or 0 if there is none. */
int64_t ks_changelog_newest_timestamp(const ks_changelog *log);
