/* Reads and writes the tags of a page's rows. The query owns what is read. */
#pragma once

#include "api/details.h"

/*
 * Reads the tags of the ids in the parameter :owners, which must be text. `link_types` is SQL for
 * the values of taglink.resource_type, or NULL for any.
 */
const ks_details *ks_tags_read(ks_query *query, const char *link_types, GError **error);
/* Only writes that statement, for a list that reads other details with it. */
void ks_tags_start(ks_sql *sql, const ks_query *query, const char *link_types);

/* Appends the member "tags". `constants` is as for ks_details_write(). */
void ks_tags_write(const ks_details *tags, const ks_value *owner, const char *constants,
                   GString *out);
