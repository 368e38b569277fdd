/*
 * Decides whether a caller may enter a folder or a space's root, and which of its children they
 * see. A ks_folder belongs to one query, which owns its text.
 */
#pragma once

#include "api/bisheng/call.h"

typedef struct {
    const char *prefix;   /* Its children have this file_level_path, such as /12/40, or "". */
    bool has_null_paths;  /* Some children of the root may have NULL in place of "". */
    ks_granted inherited; /* The tuples on it and above it give this. */
    ks_rights as_member, as_public; /* These come from membership, and from a public space. */
    ks_rights rights; /* The rights on the folder also apply to any child without a binding. */
} ks_folder;

/* Runs one statement. `parent` is 0 for the root. It needs :space_id, and sets :prefix. */
bool ks_folder_enter(ks_folder *folder, ks_query *query, int64_t space, int64_t parent,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The caller must not be an admin. `right` is view_folder or view_file. */
bool ks_folder_shows(const ks_folder *folder, ks_access *access, const ks_item *child,
                     ks_rights right);
