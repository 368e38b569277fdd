/* What lies in the subfolders of one folder, at any depth, whatever the caller may see of it. */
#pragma once

#include "api/bisheng/compat/arguments.h"

/* The values of knowledgefile.status. Nearly every file ends up a success. */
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
    bool has_wanted; /* a file with one of the statuses asked for */
} ks_file_counts;

typedef struct {
    const char *prefix; /* of the folder that holds them */
    ks_ints wanted;
    GHashTable *by_id; /* starts as NULL; the query keeps it */
} ks_folder_counts;

/* Counts, in one statement, those of the folders `ids` that are not counted yet. */
bool ks_folder_counts_read(ks_folder_counts *folder_counts, ks_query *query, const GPtrArray *ids,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;

const ks_file_counts *ks_folder_counts_find(const ks_folder_counts *folder_counts, const char *id);
