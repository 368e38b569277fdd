#include "api/bisheng/lists/apps.h"

#include "api/bisheng/compat/arguments.h"
#include "api/bisheng/lists/candidates.h"
#include "api/bisheng/lists/columns.h"
#include "util/json.h"

ks_item ks_app_item(const ks_bisheng_call *call, ks_resource resource, ks_row row)
{
    return (ks_item){
        .resource = resource,
        .id = row[KS_APP_ID].text,
        .is_mine = ks_caller_is(&call->caller, &row[KS_APP_USER_ID]),
        .tenant = ks_value_int(&row[KS_APP_TENANT_ID]),
        .tenant_has_parent = call->caller.tenant_has_parent,
    };
}

bool ks_app_allows(const ks_bisheng_call *call, const ks_item *item, ks_rights right)
{
    g_assert(call->access);
    return ks_access_rights(call->access, item, (ks_granted){0}, KS_NO_ROLE).rights & right;
}

bool ks_app_may_edit(const ks_bisheng_call *call, const ks_item *item)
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

bool ks_app_read_tag(ks_query *query)
{
    int64_t tag = 0;
    return ks_read_int(query, "tag_id", &tag) && tag != 0;
}

const char *ks_app_read_status(ks_query *query)
{
    return ks_read_int(query, "status", NULL) ? "status = :status" : NULL;
}

bool ks_app_limit_to_tag(ks_query *query, const char *link_types, GError **error)
{
    g_autofree char *links = g_strconcat(
        "SELECT l.resource_id FROM taglink l WHERE l.tag_id = :tag_id AND ", KS_OPAQUE_START,
        "l.tenant_id IN (:tenants) AND l.resource_type IN (", link_types, ")", KS_OPAQUE_END, NULL);
    const ks_dialect *dialect = ks_db_dialect(query->session.db);
    bool are_few;
    if (!ks_bisheng_call_limit_to_few(query, links, KS_TEXT, &are_few, error))
        return false;
    if (are_few)
        return true;

    /* MySQL would make a plain IN a join, and then read and sort the whole table. */
    g_autofree char *is_linked =
        g_strdup_printf(dialect->force_index ? KS_OPAQUE("id IN (%s)") : "id IN (%s)", links);
    for (size_t i = 0; i < query->keyset.n_sources; i++) {
        ks_source *source = &query->keyset.sources[i];
        source->where = ks_query_and(query, source->where, is_linked);
    }
    return true;
}

void ks_app_write_tags(const ks_details *tags, ks_row row, GString *out)
{
    ks_tags_write(tags, &row[KS_APP_ID],
                  ",\"business_type\":\"application\",\"business_id\":null,\"user_id\":0,"
                  "\"tenant_id\":null,\"create_time\":null,\"update_time\":null",
                  out);
}

bool ks_app_list_candidates(ks_query *query, size_t cap, ks_candidates *candidates,
                            ks_listing *listing, G_GNUC_UNUSED GError **error)
{
    static const ks_candidate_group groups[] = {
        {1U << KS_WORKFLOW, 1U << KS_WORKFLOW_RANK},
        {1U << KS_ASSISTANT, ~(1U << KS_WORKFLOW_RANK)},
    };
    *listing =
        ks_bisheng_list_candidates(query, cap, groups, G_N_ELEMENTS(groups), KS_TEXT, candidates);
    return true;
}
