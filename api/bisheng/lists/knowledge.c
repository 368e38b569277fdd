/* This list is /knowledge: libraries and spaces, by time or by name, with pinned rows first. */
#include "api/bisheng/call.h"
#include "api/bisheng/compat/arguments.h"
#include "api/bisheng/lists/candidates.h"
#include "api/bisheng/lists/columns.h"
#include "api/row_json.h"

enum { ID, USER_ID, TENANT_ID, N_NARROW, AUTH_TYPE = N_NARROW, USER_NAME };

static const ks_field columns[] = {
    [ID] = KS_COLUMN(id),
    [USER_ID] = KS_COLUMN(user_id),
    [TENANT_ID] = KS_COLUMN(tenant_id),
    [AUTH_TYPE] = KS_HIDDEN("auth_type"),
    [USER_NAME] = KS_USER_NAME,
    KS_COLUMN(name),
    KS_COLUMN(type),
    KS_COLUMN(description),
    KS_COLUMN(model),
    KS_COLUMN(collection_name),
    KS_COLUMN(index_name),
    KS_COLUMN(state),
    KS_COLUMN(auto_tag_library_id),
    KS_COLUMN_AS(is_released, KS_BOOL),
    KS_COLUMN_AS(is_shared, KS_BOOL),
    KS_COLUMN_AS(auto_tag_enabled, KS_BOOL),
    KS_COLUMN_AS(metadata_fields, KS_JSON),
    KS_COLUMN_AS(create_time, KS_TIMESTAMP),
    KS_COLUMN_AS(update_time, KS_TIMESTAMP),
};

enum { DOCUMENTS, QUESTIONS, PERSONAL, SPACE };
enum { BY_CREATE_TIME, BY_UPDATE_TIME, BY_NAME };

/* Names that start with an ASCII letter come first, and then each group goes by pinyin. */
#define LATIN_FIRST(test)                                                                          \
    {                                                                                              \
        .sql = "(CASE WHEN " test " THEN 0 ELSE 1 END)"                                            \
    }
#define COLLATED(start, end)                                                                       \
    {                                                                                              \
        .sql = "name", .before = (start), .after = (end)                                           \
    }

static const ks_term name_terms[KS_DIALECT_COUNT][2] = {
    [KS_POSTGRES] = {LATIN_FIRST("name ~ '^[a-zA-Z]'"), COLLATED("(", " COLLATE \"zh-x-icu\")")},
    /* MySQL would take a parameter of a lone CONVERT to be GBK already, and refuse an emoji. */
    [KS_MYSQL] = {LATIN_FIRST("name REGEXP '^[a-zA-Z]'"),
                  COLLATED("CONVERT(CONVERT(", " USING utf8mb4) USING gbk)")},
    [KS_SQLITE] = {LATIN_FIRST("name GLOB '[a-zA-Z]*'"), COLLATED("gbk(", ")")},
    [KS_DM8] = {LATIN_FIRST("REGEXP_LIKE(name, '^[a-zA-Z]')"),
                COLLATED("NLSSORT(", ", 'NLS_SORT=SCHINESE_PINYIN_M')")},
};

typedef struct {
    size_t type;
    ks_rights right;
} state;

static const char *name_filter(ks_query *query, const char *text)
{
    const char *own =
        ks_query_contains(query, (const char *[]){"name", "description", NULL}, "pattern", text);
    const char *files =
        ks_query_contains(query, (const char *[]){"f.file_name", NULL}, "pattern", text);
    return ks_query_keep(
        query, g_strconcat(own, " OR id IN (SELECT f.knowledge_id FROM knowledgefile f WHERE ",
                           files, " AND " KS_OPAQUE("f.tenant_id IN (:tenants)") ")", NULL));
}

static bool prepare(ks_query *query, GError **error)
{
    static const char *const rights[] = {"view_kb", "use_kb", NULL};
    static const char *const sorts[] = {"create_time", "update_time", "name", NULL};
    ks_bisheng_call *call = ks_bisheng_call_begin(query, sizeof(state), error);
    if (!call)
        return false;
    state *own = call->state;
    own->right = ks_right_named(rights[ks_read_choice(query, "permission_id", rights, 1, false)]);
    const char *name = ks_read_string(query, "name");
    own->type = ks_read_int_choice(query, "type", SPACE);
    size_t sort = ks_read_choice(query, "sort_by", sorts, BY_UPDATE_TIME, false);
    bool has_pins = ks_read_joined_ints(query, "preferred_ids").count > 0;
    ks_read_page_size(query);
    if (!ks_bisheng_call_admit(query, error))
        return false;
    /* A super admin who has switched to a child tenant sees all of its rows. */
    if (call->caller.scope && call->caller.scope != KS_ROOT_TENANT)
        query->is_filtered = false;

    ks_keyset *keyset = &query->keyset;
    query->sort = sorts[sort];
    ks_keyset_select(keyset, columns, G_N_ELEMENTS(columns), N_NARROW);
    ks_source source = {.from = "knowledge t", .where = "type = :type"};
    if (name)
        source.where = ks_query_and(query, source.where, name_filter(query, name));

    if (has_pins) {
        ks_keyset_add_term(keyset, (ks_term){.sql = NULL});
        ks_source *pinned = &keyset->sources[keyset->n_sources++];
        *pinned = source;
        pinned->where = ks_query_and(query, source.where, "tenant_id IN (:tenants)");
        ks_query_require_keys(query, pinned, "id IN (:preferred_ids)");
        source.where = ks_query_and(query, source.where, KS_OPAQUE("id NOT IN (:preferred_ids)"));
        source.rank = 1;
    }
    if (sort == BY_NAME) {
        const ks_term *terms = name_terms[ks_db_dialect(query->session.db)->id];
        ks_keyset_add_term(keyset, terms[0]);
        ks_keyset_add_term(keyset, terms[1]);
    } else {
        ks_keyset_add_term(keyset, (ks_term){.sql = sorts[sort], .descending = true});
        ks_schema_object index =
            sort == BY_CREATE_TIME ? KS_KNOWLEDGE_CREATED : KS_KNOWLEDGE_UPDATED;
        ks_source_use_index(&source, ks_schema_name(call->indexes, index), NULL);
    }
    ks_keyset_add_term(keyset,
                       (ks_term){.sql = "id", .descending = sort != BY_NAME, .is_key = true});
    ks_bisheng_call_add_per_tenant(query, source);
    return true;
}

static ks_item item_of(const ks_bisheng_call *call, ks_row row)
{
    const state *own = call->state;
    return (ks_item){
        .resource = KS_LIBRARY,
        .id = row[ID].text,
        .has_alias = own->type != SPACE,
        .is_mine = ks_caller_is(&call->caller, &row[USER_ID]),
        .tenant = own->type <= QUESTIONS ? ks_value_int(&row[TENANT_ID]) : 0,
        .tenant_has_parent = call->caller.tenant_has_parent,
    };
}

static ks_rights rights_on(const ks_bisheng_call *call, const ks_item *item)
{
    return ks_access_rights(call->access, item, (ks_granted){0}, KS_NO_ROLE).rights;
}

static bool check(ks_query *query, const ks_rows *rows, size_t first, size_t count, bool *visible,
                  GError **error)
{
    const ks_bisheng_call *call = ks_bisheng_call_of(query);
    ks_rights right = ((const state *)call->state)->right;
    for (size_t i = 0; i < count; i++) {
        ks_item item = item_of(call, ks_rows_at(rows, first + i));
        visible[i] = item.is_mine || (ks_access_lists(call->access, &item, right) &&
                                      rights_on(call, &item) & right);
    }
    return ks_access_check_known(call->access, error);
}

static bool list_candidates(ks_query *query, size_t cap, ks_candidates *candidates,
                            ks_listing *listing, G_GNUC_UNUSED GError **error)
{
    static const ks_candidate_group group = {1U << KS_LIBRARY | 1U << KS_SPACE, ~0U};
    *listing = ks_bisheng_list_candidates(query, cap, &group, 1, KS_INT, candidates);
    return true;
}

/* BiSheng sends the same ids in one order to the creator, and in another to everyone else. */
static void write_rights(const ks_query *query, ks_row row, GString *out)
{
    static const char *const for_creator[] = {
        "view_kb",           "use_kb",           "edit_kb", "delete_kb", "manage_kb_owner",
        "manage_kb_manager", "manage_kb_viewer", NULL};
    static const char *const for_others[] = {
        "delete_kb",        "edit_kb", "manage_kb_manager", "manage_kb_owner",
        "manage_kb_viewer", "use_kb",  "view_kb",           NULL};

    const ks_bisheng_call *call = ks_bisheng_call_of(query);
    ks_item item = item_of(call, row);
    ks_rights rights = item.is_mine || !query->is_filtered ? ks_default_rights(KS_LIBRARY, KS_OWNER)
                                                           : rights_on(call, &item);
    ks_json_key(out, "copiable");
    ks_json_bool(out, rights & ks_right_named("edit_kb"));
    ks_json_raw(out, ",\"permission_ids\":[");
    for (const char *const *id = item.is_mine ? for_creator : for_others; *id; id++) {
        if (rights & ks_right_named(*id)) {
            ks_json_next(out);
            ks_json_string(out, *id);
        }
    }
    ks_json_raw(out, "]");
}

static bool write_row(ks_query *query, ks_row row, GString *out, GError **error)
{
    ks_json_fields(out, columns, G_N_ELEMENTS(columns), row);
    g_autofree char *auth_type = g_ascii_strdown(row[AUTH_TYPE].text, -1);
    ks_json_key(out, "auth_type");
    ks_json_string(out, auth_type);

    ks_json_key(out, "user_name");
    const ks_value *name = ks_value_is_null(&row[USER_NAME]) ? &row[USER_ID] : &row[USER_NAME];
    ks_json_string(out, ks_value_is_null(name) ? "None" : name->text);
    ks_json_raw(out, ",\"is_pinned\":false");
    write_rights(query, row, out);
    return ks_access_check_known(ks_bisheng_call_of(query)->access, error);
}

const ks_bisheng_list ks_knowledge_list = {
    .name = "knowledge",
    .short_path = "/knowledge",
    .api_path = "/api/v1/knowledge",
    .hooks = {.prepare = prepare,
              .check = check,
              .candidates = list_candidates,
              .write = write_row},
    .cursor_code = 10991,
    .page_size = 10,
    .follows_scope = true,
};
