#include "api/bisheng/lists/tags.h"

#include "api/bisheng/lists/columns.h"
#include "util/json.h"

void ks_tags_start(ks_sql *sql, const ks_query *query, const char *link_types)
{
    /* LEFT JOIN and KS_OPAQUE leave the planner one choice: to find the links by their owners. */
    g_autofree char *fragment = g_strdup_printf(
        "SELECT l.resource_id, g.id, g.name FROM taglink l LEFT JOIN tag g ON g.id = l.tag_id"
        " WHERE l.resource_id IN (:owners) AND " KS_OPAQUE(
            "l.tenant_id IN (:tenants) AND g.tenant_id IN (:tenants) AND l.resource_type IN (%s)") " ORDER BY l.tag_id + 0",
        link_types ? link_types : "l.resource_type");
    ks_details_start(sql, query, fragment);
}

const ks_details *ks_tags_read(ks_query *query, const char *link_types, GError **error)
{
    ks_sql sql;
    ks_tags_start(&sql, query, link_types);
    const ks_details *tags;
    return ks_details_read(query, &sql, 1, false, &tags, error) ? tags : NULL;
}

void ks_tags_write(const ks_details *tags, const ks_value *owner, const char *constants,
                   GString *out)
{
    static const ks_field fields[] = {KS_HIDDEN("resource_id"), KS_COLUMN(id), KS_COLUMN(name)};
    ks_json_key(out, "tags");
    ks_details_write(tags, owner, fields, G_N_ELEMENTS(fields), constants, out);
}
