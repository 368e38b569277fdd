/* This list is /api/v1/assistant. docs/adding-a-list.md goes through it from top to bottom. */
#include "api/bisheng/compat/arguments.h"
#include "api/bisheng/lists/apps.h"
#include "api/bisheng/lists/columns.h"
#include "api/row_json.h"

enum { LOGO = KS_APP_N_NARROW, USER_NAME };

static const ks_field columns[] = {
    [KS_APP_ID] = KS_COLUMN(id),
    [KS_APP_USER_ID] = KS_COLUMN(user_id),
    [KS_APP_TENANT_ID] = KS_HIDDEN("tenant_id"),
    [LOGO] = KS_HIDDEN("logo"),
    [USER_NAME] = KS_USER_NAME,
    KS_COLUMN(name),
    {"desc", "`desc`", KS_NULL},
    KS_COLUMN(status),
    KS_COLUMN_AS(create_time, KS_TIMESTAMP),
    KS_COLUMN_AS(update_time, KS_TIMESTAMP),
};

typedef struct {
    const ks_details *tags;
} state;

static bool prepare(ks_query *query, GError **error)
{
    ks_bisheng_call *call = ks_bisheng_call_begin(query, sizeof(state), error);
    if (!call)
        return false;
    const char *name = ks_read_string(query, "name");
    bool has_tag = ks_app_read_tag(query);
    const char *where = ks_query_and(query, ks_app_read_status(query), "is_delete = 0");
    const char *permission = ks_app_read_permission(query);
    ks_read_page_size(query);
    if (!ks_bisheng_call_admit(query, error))
        return false;
    if (call->access)
        call->app_right = ks_access_ask(call->access, permission);
    if (name)
        where = ks_query_and(
            query, where,
            ks_query_contains(query, (const char *[]){"name", "`desc`", NULL}, "pattern", name));

    query->sort = "update_time";
    query->keyset.sorts_short_text = true;
    ks_keyset_select(&query->keyset, columns, G_N_ELEMENTS(columns), KS_APP_N_NARROW);
    ks_keyset_add_term(&query->keyset, (ks_term)KS_NEWEST_FIRST);
    ks_keyset_add_term(&query->keyset, (ks_term)KS_LAST_ID_FIRST);
    ks_source source = {.from = "assistant t", .where = where};
    ks_source_use_index(&source, ks_schema_name(call->indexes, KS_ASSISTANT_UPDATED), NULL);
    ks_bisheng_call_add_per_tenant(query, source);
    return !has_tag || ks_app_limit_to_tag(query, "3", error);
}

static bool check(ks_query *query, const ks_rows *rows, size_t first, size_t count, bool *visible,
                  GError **error)
{
    const ks_bisheng_call *call = ks_bisheng_call_of(query);
    for (size_t i = 0; i < count; i++) {
        ks_item item = ks_app_item(call, KS_ASSISTANT, ks_rows_at(rows, first + i));
        visible[i] = ks_app_allows(call, &item, call->app_right);
    }
    return ks_access_check_known(call->access, error);
}

static bool attach(ks_query *query, const ks_row *rows, size_t count, GError **error)
{
    state *own = ks_bisheng_call_of(query)->state;
    ks_details_name_owners(query, rows, count, KS_APP_ID, true);
    own->tags = ks_tags_read(query, "3", error);
    return own->tags != NULL;
}

static bool write_row(ks_query *query, ks_row row, GString *out, GError **error)
{
    const ks_bisheng_call *call = ks_bisheng_call_of(query);
    ks_json_fields(out, columns, G_N_ELEMENTS(columns), row);
    ks_json_raw(out, ",\"flow_type\":null,\"group_ids\":null,\"logo\":");
    ks_bisheng_call_write_link(query, &row[LOGO], out);

    const ks_value *user = &row[KS_APP_USER_ID];
    const ks_value *name = ks_value_is_null(&row[USER_NAME]) ? user : &row[USER_NAME];
    ks_json_key(out, "user_name");
    ks_json_string(out, ks_value_int(user) == 0 ? "system" : name->text);

    ks_item item = ks_app_item(call, KS_ASSISTANT, row);
    ks_json_key(out, "write");
    ks_json_bool(out, item.is_mine || ks_app_may_edit(call, &item));
    ks_app_write_tags(((const state *)call->state)->tags, row, out);
    return ks_access_check_known(call->access, error);
}

const ks_bisheng_list ks_assistant_list = {
    .name = "assistant",
    .api_path = "/api/v1/assistant",
    .hooks = {.prepare = prepare,
              .check = check,
              .candidates = ks_app_list_candidates,
              .attach = attach,
              .write = write_row},
    .cursor_code = 10550,
    .page_size = 10,
};
