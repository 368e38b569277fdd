/* A request's target, such as /projects/7/documents?sort=title, taken apart and routed. */
#pragma once

#include "api/list.h"

typedef struct {
    char *path;        /* as it was sent */
    GArray *arguments; /* of ks_argument */
    GArray *path_arguments;
    GStringChunk *text;
} ks_request_target;

void ks_target_parse(ks_request_target *target, const char *text);
void ks_target_clear(ks_request_target *target);

/* The list whose path matches, or NULL; fixed segments win over parameters. Fills path_arguments.
 */
const ks_list *ks_target_find_list(ks_request_target *target, const GPtrArray *lists);
