/* The folder that a caller asks to list, or a space's root: may they enter, and what do they see?
 */
#pragma once

#include "api/bisheng/call.h"

typedef struct {
    const char *prefix;  /* the file_level_path of its children: "" at the root, else like /12/40 */
    bool has_null_paths; /* some children of the root have NULL for "" */
    ks_granted inherited; /* from the tuples on it and above it */
    ks_rights as_member, as_public;
    ks_rights rights; /* on it, which hold for any child that has no binding */
} ks_folder;

/* One statement. `parent` is 0 for the root. It needs the parameter :space_id, and sets :prefix. */
bool ks_folder_enter(ks_folder *folder, ks_query *query, int64_t space, int64_t parent,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* For a caller who is not an admin. `right` is view_folder or view_file. */
bool ks_folder_shows(const ks_folder *folder, ks_access *access, const ks_item *child,
                     ks_rights right);
