/* This list is /workflow/list: workflows and assistants together, with the latest change first. */
#include "api/bisheng/compat/arguments.h"
#include "api/bisheng/lists/apps.h"
#include "api/bisheng/lists/columns.h"
#include "api/row_json.h"

enum { FLOW_TYPE = KS_APP_N_NARROW, N_NARROW, LOGO = N_NARROW, USER_NAME };

#define APP_COLUMNS(flow_type, description)                                                        \
    {                                                                                              \
        KS_COLUMN(id), KS_COLUMN(user_id), KS_HIDDEN("tenant_id"),                                 \
            {"flow_type", flow_type, KS_NULL}, KS_HIDDEN("logo"), KS_USER_NAME, KS_COLUMN(name),   \
            {"description", description, KS_NULL}, KS_COLUMN(status),                              \
            KS_COLUMN_AS(create_time, KS_TIMESTAMP), KS_COLUMN_AS(update_time, KS_TIMESTAMP),      \
    }

static const ks_field flow_columns[] = APP_COLUMNS("flow_type", "description");
static const ks_field assistant_columns[] = APP_COLUMNS("5", "`desc`");

/* The table flow also holds old skills, which are in no list. */
static const struct {
    int64_t flow_type;
    ks_schema_object index;
    ks_source source;
} parts[] = {
    {KS_WORKFLOW_TYPE,
     KS_FLOW_UPDATED,
     {.from = "flow t", .where = "flow_type = 10", .rank = KS_WORKFLOW_RANK}},
    {KS_ASSISTANT_TYPE, KS_FLOW_UPDATED, {.from = "flow t", .where = "flow_type = 5", .rank = 1}},
    {KS_ASSISTANT_TYPE,
     KS_ASSISTANT_UPDATED,
     {.from = "assistant t", .where = "is_delete = 0", .columns = assistant_columns, .rank = 0}},
};

enum { VERSIONS, TAGS, N_DETAILS };

typedef struct {
    bool managed;
    const ks_details *details[N_DETAILS];
} state;

static bool prepare(ks_query *query, GError **error)
{
    ks_bisheng_call *call = ks_bisheng_call_begin(query, sizeof(state), error);
    if (!call)
        return false;
    state *own = call->state;
    const char *name = ks_read_string(query, "name");
    bool has_tag = ks_app_read_tag(query);
    const char *filters = ks_app_read_status(query);
    int64_t flow_type = 0;
    bool has_type = ks_read_int(query, "flow_type", &flow_type);
    ks_read_page_size(query);
    own->managed = ks_read_bool(query, "managed");
    const char *permission = ks_app_read_permission(query);
    if (!ks_bisheng_call_admit(query, error))
        return false;
    if (call->access)
        call->app_right = ks_access_ask(call->access, own->managed ? "edit_app" : permission);
    if (name)
        filters =
            ks_query_and(query, filters,
                         ks_query_contains(query, (const char *[]){"name", NULL}, "pattern", name));

    ks_keyset *keyset = &query->keyset;
    query->sort = "update_time";
    keyset->sorts_short_text = true;
    ks_keyset_select(keyset, flow_columns, G_N_ELEMENTS(flow_columns), N_NARROW);
    ks_keyset_add_term(keyset, (ks_term)KS_NEWEST_FIRST);
    ks_keyset_add_term(keyset, (ks_term)KS_LAST_ID_FIRST);
    ks_keyset_add_term(keyset, (ks_term){.sql = NULL, .is_key = true});
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        ks_source source = parts[i].source;
        source.where = ks_query_and(query, filters, source.where);
        ks_source_use_index(&source, ks_schema_name(call->indexes, parts[i].index), NULL);
        if (!has_type || flow_type == parts[i].flow_type)
            ks_bisheng_call_add_per_tenant(query, source);
    }
    return !has_tag || ks_app_limit_to_tag(query, "3, 5", error);
}

static ks_item item_of(const ks_bisheng_call *call, ks_row row)
{
    return ks_app_item(
        call, ks_value_int(&row[FLOW_TYPE]) == KS_WORKFLOW_TYPE ? KS_WORKFLOW : KS_ASSISTANT, row);
}

static bool check(ks_query *query, const ks_rows *rows, size_t first, size_t count, bool *visible,
                  GError **error)
{
    const ks_bisheng_call *call = ks_bisheng_call_of(query);
    ks_rights right = call->app_right;
    for (size_t i = 0; i < count; i++) {
        ks_item item = item_of(call, ks_rows_at(rows, first + i));
        visible[i] =
            ks_access_lists(call->access, &item, right) && ks_app_allows(call, &item, right);
    }
    return ks_access_check_known(call->access, error);
}

static const ks_field version_fields[] = {
    KS_COLUMN(flow_id),
    KS_COLUMN(id),
    KS_COLUMN(name),
    KS_COLUMN(description),
    KS_COLUMN(is_current),
    KS_COLUMN_AS(create_time, KS_TIMESTAMP),
    KS_COLUMN_AS(update_time, KS_TIMESTAMP),
};

static const char VERSIONS_SQL[] =
    "SELECT flow_id, id, name, description, is_current, create_time, update_time FROM flowversion"
    " WHERE flow_id IN (:owners) AND " KS_OPAQUE(
        "is_delete = 0 AND tenant_id IN (:tenants)") " ORDER BY -id";

static bool attach(ks_query *query, const ks_row *rows, size_t count, GError **error)
{
    state *own = ks_bisheng_call_of(query)->state;
    ks_details_name_owners(query, rows, count, KS_APP_ID, true);
    ks_sql sqls[N_DETAILS];
    ks_details_start(&sqls[VERSIONS], query, VERSIONS_SQL);
    ks_tags_start(&sqls[TAGS], query, NULL);
    return ks_details_read(query, sqls, N_DETAILS, false, own->details, error);
}

static bool write_row(ks_query *query, ks_row row, GString *out, GError **error)
{
    const ks_bisheng_call *call = ks_bisheng_call_of(query);
    const state *own = call->state;
    ks_json_fields(out, flow_columns, G_N_ELEMENTS(flow_columns), row);
    ks_json_key(out, "logo");
    ks_bisheng_call_write_link(query, &row[LOGO], out);
    ks_json_key(out, "user_name");
    ks_json_value(out, &row[ks_value_is_null(&row[USER_NAME]) ? KS_APP_USER_ID : USER_NAME],
                  KS_NULL);

    ks_item item = item_of(call, row);
    ks_json_key(out, "write");
    ks_json_bool(out, own->managed || ks_app_may_edit(call, &item));

    ks_json_key(out, "version_list");
    ks_details_write(own->details[VERSIONS], &row[KS_APP_ID], version_fields,
                     G_N_ELEMENTS(version_fields),
                     ",\"data\":null,\"user_id\":null,\"flow_type\":10,\"is_delete\":0,"
                     "\"original_version_id\":null,\"tenant_id\":null",
                     out);
    ks_app_write_tags(own->details[TAGS], row, out);
    return ks_access_check_known(call->access, error);
}

const ks_bisheng_list ks_workflow_list = {
    .name = "workflow",
    .short_path = "/workflow/list",
    .api_path = "/api/v1/workflow/list",
    .hooks = {.prepare = prepare,
              .check = check,
              .candidates = ks_app_list_candidates,
              .attach = attach,
              .write = write_row},
    .cursor_code = 10550,
    .page_size = 10,
};
