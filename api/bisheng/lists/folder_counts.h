/*
 * Counts the files in each subfolder of one folder, at any depth. As in BiSheng, files that the
 * caller cannot see count too. A ks_folder_counts belongs to one query.
 */
#pragma once

#include "api/bisheng/compat/arguments.h"

/* These are the values of knowledgefile.status. Nearly every file ends as KS_FILE_SUCCESS. */
enum {
    KS_FILE_PROCESSING = 1,
    KS_FILE_SUCCESS,
    KS_FILE_FAILED,
    KS_FILE_REBUILDING,
    KS_FILE_WAITING,
    KS_FILE_TIMEOUT,
    KS_FILE_VIOLATION,
};

typedef struct {
    int64_t succeeded;
    int64_t processing;
    bool has_failed;
    bool has_wanted; /* Some file has one of the statuses in `wanted`. */
} ks_file_counts;

typedef struct {
    const char *prefix; /* This is the file_level_path of the subfolders. */
    ks_ints wanted;
    GHashTable *by_id; /* It starts as NULL, and the query owns it. */
} ks_folder_counts;

/* Counts the folders among `ids` that are not counted yet, usually in one statement. */
bool ks_folder_counts_read(ks_folder_counts *folder_counts, ks_query *query, const GPtrArray *ids,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Returns NULL for a folder that has not been counted. */
const ks_file_counts *ks_folder_counts_find(const ks_folder_counts *folder_counts, const char *id);

/*
 * If few of the folder's children are folders or have a status in :file_status, this limits the
 * query's sources to them. It does not find children whose path is NULL.
 */
bool ks_folder_limit_to_statuses(ks_query *query, GError **error) G_GNUC_WARN_UNUSED_RESULT;
