/* This list is /space/{space_id}/children: the folders and files in one folder, in four orders. */
#include "api/bisheng/lists/candidates.h"
#include "api/bisheng/lists/columns.h"
#include "api/bisheng/lists/folder.h"
#include "api/bisheng/lists/folder_counts.h"
#include "api/bisheng/lists/tags.h"
#include "api/row_json.h"
#include "migrations/bisheng/ext_rank.h"

enum {
    ID,
    USER_ID,
    FILE_TYPE,
    STATUS,
    N_NARROW,
    THUMBNAILS = N_NARROW,
    SIMILAR_STATUS,
    VERSION_NO,
    VERSION_COUNT
};

#define OF_PRIMARY_VERSION " WHERE v.knowledge_file_id = t.id AND v.is_primary = '1')"

static const ks_field columns[] = {
    [ID] = KS_COLUMN(id),
    [USER_ID] = KS_COLUMN(user_id),
    [FILE_TYPE] = KS_COLUMN(file_type),
    [STATUS] = KS_COLUMN(status),
    [THUMBNAILS] = KS_HIDDEN("thumbnails"),
    [SIMILAR_STATUS] = KS_COLUMN(similar_status),
    [VERSION_NO] =
        KS_HIDDEN("(SELECT MAX(v.version_no) FROM knowledge_document_version v" OF_PRIMARY_VERSION),
    [VERSION_COUNT] = KS_HIDDEN(
        "(SELECT COUNT(*) FROM knowledge_document_version v"
        " JOIN knowledge_document_version w ON w.document_id = v.document_id" OF_PRIMARY_VERSION),
    KS_COLUMN(user_name),
    KS_COLUMN(knowledge_id),
    KS_COLUMN(file_name),
    KS_COLUMN(file_source),
    {"level", "`level`", KS_NULL},
    KS_COLUMN(file_level_path),
    KS_COLUMN(abstract),
    KS_COLUMN(file_size),
    KS_COLUMN(md5),
    KS_COLUMN(parse_type),
    KS_COLUMN(split_rule),
    KS_COLUMN(preview_file_object_name),
    KS_COLUMN(bbox_object_name),
    KS_COLUMN(object_name),
    KS_COLUMN_AS(user_metadata, KS_JSON),
    KS_COLUMN(remark),
    KS_COLUMN(file_encoding),
    KS_COLUMN(simhash),
    KS_COLUMN(updater_id),
    KS_COLUMN(updater_name),
    KS_COLUMN(tenant_id),
    KS_COLUMN_AS(create_time, KS_TIMESTAMP),
    KS_COLUMN_AS(update_time, KS_TIMESTAMP),
};

static const char IN_SPACE_SQL[] =
    "knowledge_id = :space_id AND " KS_OPAQUE("tenant_id IN (:tenants)");

/* With NOT EXISTS, a planner may choose to read every old version in the database first. */
static const char IS_CURRENT_SQL[] =
    "(SELECT COALESCE(MAX(1), 0) FROM knowledge_document_version v"
    " WHERE v.knowledge_file_id = t.id AND v.is_primary = '0') <> 1";

/* So few bindings are listed sooner than a caller's tuples, most of which are for own uploads. */
enum { FEW_BINDINGS = 64 };

typedef enum { BY_TYPE, BY_NAME, BY_SIZE, BY_TIME } order;

typedef struct {
    ks_folder folder;
    ks_folder_counts folder_counts;
    const ks_details *tags;
} state;

static const char *column_or(const ks_query *query, ks_schema_object column, const char *expression)
{
    const char *name = ks_schema_name(ks_bisheng_call_of(query)->indexes, column);
    return name ? name : expression;
}

/* Adds the terms of the order, and returns the index that holds that order. */
static ks_schema_object add_terms(ks_query *query, order by, bool descending, bool has_one_type)
{
    ks_keyset *keyset = &query->keyset;
    ks_term lead = {.descending = descending};
    switch (by) {
    case BY_TIME:
        ks_keyset_add_term(keyset, (ks_term){.sql = "update_time", .descending = descending});
        ks_keyset_add_term(keyset,
                           (ks_term){.sql = "id", .descending = descending, .is_key = true});
        return KS_FILE_UPDATED;
    case BY_TYPE:
        if (!has_one_type)
            ks_keyset_add_term(keyset, (ks_term){.sql = "file_type", .descending = descending});
        lead.sql = column_or(query, KS_EXT_RANK_COLUMN, KS_EXT_RANK);
        break;
    case BY_NAME:
        lead.sql = column_or(query, KS_NAME_COLUMN, "file_name");
        break;
    case BY_SIZE:
        lead.sql = "file_size";
        lead.nullable = true;
        lead.nulls = descending ? KS_NULLS_LAST : KS_NULLS_FIRST;
        break;
    }
    ks_keyset_add_term(keyset, lead);
    ks_keyset_add_term(keyset, (ks_term)KS_NEWEST_FIRST);
    ks_keyset_add_term(keyset, (ks_term)KS_LAST_ID_FIRST);

    static const ks_schema_object indexes[][2] = {
        [BY_TYPE] = {KS_FILE_TYPE_ASC, KS_FILE_TYPE_DESC},
        [BY_NAME] = {KS_FILE_NAME_ASC, KS_FILE_NAME_DESC},
        [BY_SIZE] = {KS_FILE_SIZE_ASC, KS_FILE_SIZE_DESC},
    };
    return indexes[by][descending];
}

/* The root's path is '' or NULL. Each gets a source, because no index is in order across an OR. */
static void add_sources(ks_query *query, const ks_folder *folder, ks_source source, bool has_ids)
{
    ks_keyset *keyset = &query->keyset;
    for (int is_null = 0; is_null <= folder->has_null_paths; is_null++) {
        ks_source *added = &keyset->sources[keyset->n_sources++];
        *added = source;
        added->where = ks_query_and(
            query, source.where, is_null ? "file_level_path IS NULL" : "file_level_path = :prefix");
        added->null_column = is_null ? "file_level_path" : NULL;
        if (has_ids)
            ks_query_require_keys(query, added, "id IN (:file_ids)");
    }
}

/* Where the folder hides its files, the caller sees only their own and those shared with them. */
static bool hides_files(const ks_bisheng_call *call)
{
    const ks_folder *folder = &((const state *)call->state)->folder;
    ks_granted inherited = folder->inherited;
    ks_rights for_all =
        folder->rights | inherited.rights | (inherited.is_hit ? 0 : folder->as_member);
    return call->access && !(for_all & ks_right_named("view_file"));
}

static bool prepare(ks_query *query, GError **error)
{
    static const char *const orders[] = {"file_type", "file_name", "file_size", "update_time",
                                         NULL};
    static const char *const directions[] = {"asc", "desc", NULL};
    ks_bisheng_call *call = ks_bisheng_call_begin(query, sizeof(state), error);
    if (!call)
        return false;
    state *own = call->state;

    int64_t space = ks_read_path_int(query, "space_id"), parent = 0, file_type = 0;
    ks_read_int(query, "parent_id", &parent);
    bool has_ids = ks_read_repeated_ints(query, "file_ids").count > 0;
    order by = ks_read_choice(query, "order_field", orders, BY_TYPE, false);
    bool descending = ks_read_choice(query, "order_sort", directions, 0, true);
    own->folder_counts.wanted = ks_read_repeated_ints(query, "file_status");
    ks_read_page_size(query);
    bool has_type = ks_read_int(query, "file_type", &file_type);
    if (!ks_bisheng_call_admit(query, error) ||
        !ks_folder_enter(&own->folder, query, space, parent, error))
        return false;
    own->folder_counts.prefix = own->folder.prefix;

    query->sort = ks_query_keep(query, g_strconcat(orders[by], "_", directions[descending], NULL));
    ks_keyset_select(&query->keyset, columns, G_N_ELEMENTS(columns), N_NARROW);
    ks_schema_object index = add_terms(query, by, descending, has_type);
    /* Folders are few, so finding and sorting them is quicker than skipping all the files. */
    if (has_type && file_type == 0 && by != BY_TYPE)
        index = KS_FILE_STATUS;

    ks_source source = {.from = "knowledgefile t", .where = IN_SPACE_SQL};
    ks_source_use_index(&source, ks_schema_name(call->indexes, index), NULL);
    if (has_type)
        source.where = ks_query_and(query, source.where, "file_type = :file_type");
    if (own->folder_counts.wanted.count) {
        /* A folder also passes by its files' statuses, which check() looks up. */
        source.where = ks_query_and(query, source.where,
                                    KS_OPAQUE("file_type = 0 OR status IN (:file_status)"));
        query->is_filtered = query->check_is_costly = true;
        query->filter_is_selective = !ks_ints_contain(own->folder_counts.wanted, KS_FILE_SUCCESS);
    }
    /* This comes after the cheap tests, because MySQL runs them in the order written. */
    source.where = ks_query_and(query, source.where, IS_CURRENT_SQL);
    add_sources(query, &own->folder, source, has_ids);
    return !query->filter_is_selective || has_ids || own->folder.has_null_paths ||
           ks_folder_limit_to_statuses(query, error);
}

static bool is_folder(ks_row row)
{
    return g_str_equal(row[FILE_TYPE].text, "0");
}

static bool needs_wanted_file(const state *own, ks_row row)
{
    return own->folder_counts.wanted.count && is_folder(row) &&
           (ks_value_is_null(&row[STATUS]) ||
            !ks_ints_contain(own->folder_counts.wanted, ks_value_int(&row[STATUS])));
}

static bool check(ks_query *query, const ks_rows *rows, size_t first, size_t count, bool *visible,
                  GError **error)
{
    const ks_bisheng_call *call = ks_bisheng_call_of(query);
    state *own = call->state;
    const ks_rights rights[] = {ks_right_named("view_file"), ks_right_named("view_folder")};
    g_autoptr(GPtrArray) undecided = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        ks_row row = ks_rows_at(rows, first + i);
        ks_item child = {
            .resource = is_folder(row) ? KS_FOLDER : KS_FILE,
            .id = row[ID].text,
            .is_mine = ks_caller_is(&call->caller, &row[USER_ID]),
        };
        visible[i] = !call->access ||
                     ks_folder_shows(&own->folder, call->access, &child, rights[is_folder(row)]);
        if (visible[i] && needs_wanted_file(own, row))
            g_ptr_array_add(undecided, (void *)child.id);
    }
    if (!ks_folder_counts_read(&own->folder_counts, query, undecided, error))
        return false;
    for (size_t i = 0; undecided->len && i < count; i++) {
        ks_row row = ks_rows_at(rows, first + i);
        if (visible[i] && needs_wanted_file(own, row))
            visible[i] = ks_folder_counts_find(&own->folder_counts, row[ID].text)->has_wanted;
    }
    return ks_access_check_known(call->access, error);
}

/*
 * A file that is hidden by its folder is shared only through a binding. Either the caller's tuples
 * or the bindings lead to all such files, and the shorter way is taken.
 */
static bool list_shared_files(const ks_bisheng_call *call, size_t cap, GPtrArray *ids)
{
    ks_granted inherited = ((const state *)call->state)->folder.inherited;
    /* Step 3 of access.h applies to a file that inherits nothing, or whose tuple names the caller.
     */
    bool by_model = !inherited.rights && !inherited.is_final;
    if (ks_access_bound(call->access, KS_FILE, MIN(cap, FEW_BINDINGS), ids))
        return true;
    if (!ks_access_candidates(call->access, KS_FILE, 0, by_model, cap, ids)) {
        g_ptr_array_set_size(ids, 0);
        return ks_access_bound(call->access, KS_FILE, cap, ids);
    }
    for (guint i = ids->len; i-- > 0;)
        if (ks_access_binding_state(call->access, KS_FILE, ids->pdata[i]) == KS_UNBOUND)
            g_ptr_array_remove_index_fast(ids, i);
    return true;
}

static bool list_candidates(ks_query *query, size_t cap, ks_candidates *candidates,
                            ks_listing *listing, G_GNUC_UNUSED GError **error)
{
    const ks_bisheng_call *call = ks_bisheng_call_of(query);
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    *listing = !hides_files(call)                  ? KS_UNLISTABLE
               : list_shared_files(call, cap, ids) ? KS_LISTED
                                                   : KS_TOO_MANY;
    if (*listing != KS_LISTED)
        return true;
    ks_bisheng_add_candidates(query, candidates, ids, KS_INT, ~0U);
    ks_candidates_add(
        candidates, (ks_candidate_set){.condition = "file_type = 0", .lookup = KS_WITH_WHERE}, ~0U);
    return true;
}

static bool attach(ks_query *query, const ks_row *rows, size_t count, GError **error)
{
    state *own = ks_bisheng_call_of(query)->state;
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (is_folder(rows[i]))
            g_ptr_array_add(folders, (void *)rows[i][ID].text);
    if (!ks_folder_counts_read(&own->folder_counts, query, folders, error))
        return false;
    if (folders->len == count)
        return true;

    ks_details_name_owners(query, rows, count, ID, true);
    own->tags = ks_tags_read(query, "8", error);
    return own->tags != NULL;
}

static void write_folder(const state *own, ks_row row, GString *out)
{
    const ks_file_counts *counts = ks_folder_counts_find(&own->folder_counts, row[ID].text);
    g_assert(counts);
    ks_json_value(out, &row[THUMBNAILS], KS_NULL);
    ks_json_key(out, "success_file_num");
    ks_json_int(out, counts->succeeded);
    ks_json_key(out, "processing_file_num");
    ks_json_int(out, counts->processing);
    ks_json_key(out, "has_failed_files");
    ks_json_bool(out, counts->has_failed);
}

static void write_file(ks_query *query, const state *own, ks_row row, GString *out)
{
    ks_bisheng_call_write_link(query, &row[THUMBNAILS], out);
    ks_tags_write(own->tags, &row[ID], NULL, out);
    ks_json_key(out, "version_no");
    ks_json_value(out, &row[VERSION_NO], KS_NULL);
    ks_json_key(out, "is_multi_version");
    ks_json_bool(out, ks_value_int(&row[VERSION_COUNT]) > 1);
    ks_json_key(out, "has_similar");
    ks_json_bool(out, ks_value_int(&row[SIMILAR_STATUS]) == 1);
}

static bool write_row(ks_query *query, ks_row row, GString *out, G_GNUC_UNUSED GError **error)
{
    const state *own = ks_bisheng_call_of(query)->state;
    ks_json_fields(out, columns, G_N_ELEMENTS(columns), row);
    ks_json_key(out, "thumbnails");
    if (is_folder(row))
        write_folder(own, row, out);
    else
        write_file(query, own, row, out);
    return true;
}

const ks_bisheng_list ks_children_list = {
    .name = "children",
    .short_path = "/space/{space_id}/children",
    .api_path = "/api/v1/knowledge/space/{space_id}/children",
    .hooks = {.prepare = prepare,
              .check = check,
              .candidates = list_candidates,
              .attach = attach,
              .write = write_row},
    .cursor_code = 18070,
    .page_size = 20,
    .follows_scope = true,
};
