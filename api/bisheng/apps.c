#include "api/bisheng/apps.h"

#include "api/bisheng/arguments.h"
#include "api/bisheng/columns.h"
#include "api/bisheng/reach.h"
#include "api/json.h"

ks_item ks_app_item(const ks_call *call, ks_resource resource, ks_row row)
{
    return (ks_item){
        .resource = resource,
        .id = row[KS_APP_ID].text,
        .is_mine = ks_caller_is(&call->caller, &row[KS_APP_USER_ID]),
        .gate_tenant = ks_value_int(&row[KS_APP_TENANT_ID]),
        .tenant_has_parent = call->caller.tenant_has_parent,
    };
}

bool ks_app_allows(const ks_call *call, const ks_item *item, ks_rights right)
{
    return ks_access_rights(call->access, item, (ks_granted){0}, KS_NO_ROLE).rights & right;
}

bool ks_app_may_edit(const ks_call *call, const ks_item *item)
{
    return !call->access || ks_app_allows(call, item, ks_right_named("edit_app"));
}

const char *ks_app_read_permission(ks_query *query)
{
    const char *id = ks_argument_find(query->request->arguments, "permission_id");
    id = id ? id : "use_app";
    ks_query_bind(query, "permission_id", id);
    return id;
}

const char *ks_app_read_filters(ks_query *query, const char *link_types)
{
    const char *where = NULL;
    int64_t tag = 0;
    if (ks_read_int(query, "tag_id", &tag) && tag != 0)
        where = ks_query_keep(
            query, g_strconcat("id IN (SELECT l.resource_id FROM taglink l WHERE l.tag_id = :tag_id"
                               " AND l.tenant_id IN (:tenants) AND l.resource_type IN (",
                               link_types, "))", NULL));
    return ks_read_int(query, "status", NULL) ? ks_query_and(query, where, "status = :status")
                                              : where;
}

void ks_app_write_tags(const ks_details *tags, ks_row row, GString *out)
{
    ks_tags_write(tags, &row[KS_APP_ID],
                  ",\"business_type\":\"application\",\"business_id\":null,\"user_id\":0,"
                  "\"tenant_id\":null,\"create_time\":null,\"update_time\":null",
                  out);
}

bool ks_app_shortlist(ks_query *query, size_t cap, GError **error)
{
    static const ks_reach reaches[] = {
        {1U << KS_WORKFLOW, 1U << KS_WORKFLOW_RANK},
        {1U << KS_ASSISTANT, ~(1U << KS_WORKFLOW_RANK)},
    };
    return ks_reach_shortlist(
        query, cap, reaches, G_N_ELEMENTS(reaches), KS_TEXT,
        "SELECT id, CASE WHEN flow_type = 10 THEN 0 ELSE 1 END FROM flow WHERE user_id = :me"
        " UNION ALL SELECT id, 1 FROM assistant WHERE user_id = :me",
        error);
}
