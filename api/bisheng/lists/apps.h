/* What the lists of workflows and of assistants share. */
#pragma once

#include "api/bisheng/call.h"
#include "api/bisheng/lists/tags.h"

/* Their first columns, which are the narrow ones. */
enum { KS_APP_ID, KS_APP_USER_ID, KS_APP_TENANT_ID, KS_APP_N_NARROW };

/* The values of flow_type. */
enum { KS_ASSISTANT_TYPE = 5, KS_WORKFLOW_TYPE = 10 };

/* A source of workflows has this rank; any other holds assistants. */
enum { KS_WORKFLOW_RANK = 2 };

ks_item ks_app_item(const ks_bisheng_call *call, ks_resource resource, ks_row row);
/* For a caller who is not an admin. */
bool ks_app_allows(const ks_bisheng_call *call, const ks_item *item, ks_rights right);
/* For any caller. */
bool ks_app_may_edit(const ks_bisheng_call *call, const ks_item *item);

/* Reads `permission_id`, which may be any text, even none. */
const char *ks_app_read_permission(ks_query *query);

/* Whether `tag_id` names a tag. */
bool ks_app_read_tag(ks_query *query);
/* The filter `status` as a condition, or NULL. */
const char *ks_app_read_status(ks_query *query);

/* Once the sources are added. `link_types` is SQL for the values of taglink.resource_type. */
bool ks_app_limit_to_tag(ks_query *query, const char *link_types,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;

void ks_app_write_tags(const ks_details *tags, ks_row row, GString *out);

/* The shortlist hook for both. */
bool ks_app_use_candidates(ks_query *query, size_t cap, GError **error);
