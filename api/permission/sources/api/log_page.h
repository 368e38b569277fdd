/*
 * Single pages of a store's change log, read with ReadChanges. A *position* is the part of the
 * query string that says where a page starts. Times are Unix microseconds by OpenFGA's clock.
 *
 * An empty page proves nothing: when a statement fails on Postgres, OpenFGA answers 200 with no
 * changes.
 */
#pragma once

#include "api/permission/openfga/store.h"

typedef struct {
    ks_openfga_client *client;
    ks_ulid store;
} ks_log_reader;

typedef struct {
    ks_tuple_text *tuple; /* It holds a reference to its condition. */
    bool present;
    int64_t timestamp; /* It comes from the database's clock, so only differences can be trusted. */
} ks_logged_change;

void ks_logged_change_free(void *change);

typedef struct {
    GPtrArray *changes; /* These are ks_logged_change, oldest first. */
    char *next;         /* This is the position after them. It is NULL if there are none. */
} ks_log_page;

void ks_log_page_clear(ks_log_page *page);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_log_page, ks_log_page_clear)

/* The position of the first change at or after `time`. Free it. */
char *ks_log_position_at(int64_t time);

ks_openfga_call *ks_log_call(const ks_log_reader *reader, const char *position, unsigned size);

/* Fills `page`, which starts zeroed, from the response to a call for `size` changes. */
bool ks_log_page_parse(const ks_log_reader *reader, const ks_openfga_call *call, unsigned size,
                       ks_log_page *page, GError **error);

/* An answer that takes longer than this may be a statement that has timed out. */
enum { KS_LOG_QUICK_ANSWER = 50 * 1000 };

/*
 * Sets `has_changes` to whether the log holds any from `time` on. It serves where no known change
 * can prove that an empty answer is true. It says no only if the answer came quickly, directly
 * after a call that would have reported a failure of the database.
 */
bool ks_log_has_changes_since(const ks_log_reader *reader, int64_t time, bool *has_changes,
                              GError **error);

/*
 * Sets `time` to a moment, at or before `latest`, from which the log holds some changes but not
 * many more than it must. It is 0 if the log is empty.
 */
bool ks_log_find_start(const ks_log_reader *reader, int64_t latest, int64_t *time, GError **error);

/* Fails if the server is older than 1.8.0. Otherwise it sets `server_time`. */
bool ks_log_check_version(const ks_log_reader *reader, int64_t *server_time, GError **error);
