/*
 * Parses a request's target, such as /projects/7/documents?sort=title, and finds its list. The
 * target owns all the text that it points to.
 */
#pragma once

#include "api/list.h"

typedef struct {
    char *path;        /* This is not decoded, so that %2F can be told from a slash. */
    GArray *arguments; /* of ks_argument */
    GArray *path_arguments;
    const char *pattern; /* This is the path that gave the `path_arguments`, or NULL. */
    ks_route route;
    GStringChunk *text;
} ks_request_target;

void ks_target_parse(ks_request_target *target, const char *text);
void ks_target_clear(ks_request_target *target);

/*
 * Returns the list whose path matches, or NULL, and fills in `route` and `path_arguments`. If
 * several paths match, the one with the fewest parameters wins, and then one with a suffix.
 */
const ks_list *ks_target_find_list(ks_request_target *target, const GPtrArray *lists);
