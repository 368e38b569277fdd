/* The tags of a page's rows. */
#pragma once

#include "api/details.h"

/* Of :owners, as text. `link_types` is SQL for the values of taglink.resource_type, or NULL. */
ks_details *ks_tags_read(ks_query *query, const char *link_types, GError **error);

/* The member "tags". `constants` is as for ks_details_write(). */
void ks_tags_write(const ks_details *tags, const ks_value *owner, const char *constants,
                   GString *out);
