/*
 * What the lists of workflows and of assistants share. BiSheng calls both of them apps. The query
 * owns all that these functions return.
 */
#pragma once

#include "api/bisheng/call.h"
#include "api/bisheng/lists/tags.h"

/* Both lists start with these columns. They are the narrow ones, which the check may read. */
enum { KS_APP_ID, KS_APP_USER_ID, KS_APP_TENANT_ID, KS_APP_N_NARROW };

/* These are the values of the column flow_type. */
enum { KS_ASSISTANT_TYPE = 5, KS_WORKFLOW_TYPE = 10 };

/* A source of workflows has this rank. A source with any other rank holds assistants. */
enum { KS_WORKFLOW_RANK = 2 };

ks_item ks_app_item(const ks_bisheng_call *call, ks_resource resource, ks_row row);
/* The caller must not be an admin. */
bool ks_app_allows(const ks_bisheng_call *call, const ks_item *item, ks_rights right);
/* The caller may be an admin. */
bool ks_app_may_edit(const ks_bisheng_call *call, const ks_item *item);

/* Reads `permission_id`, which may be any text, even an empty one. */
const char *ks_app_read_permission(ks_query *query);

/* Reads `tag_id`, and returns whether it names a tag. */
bool ks_app_read_tag(ks_query *query);
/* Reads `status`, and returns it as an SQL condition, or NULL if it is absent. */
const char *ks_app_read_status(ks_query *query);

/* Call this after adding the sources. `link_types` is SQL for values of taglink.resource_type. */
bool ks_app_limit_to_tag(ks_query *query, const char *link_types,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

void ks_app_write_tags(const ks_details *tags, ks_row row, GString *out);

/* This is the `candidates` hook of both lists. */
bool ks_app_list_candidates(ks_query *query, size_t cap, ks_candidates *candidates,
                            ks_listing *listing, GError **error);
