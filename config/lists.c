/* Reads the settings of a declared list. Its SQL is checked later, by the database. */
#include "config/lists.h"

#include <string.h>

#include "config/reader.h"
#include "config/reserved.h"

static KS_READER(read_sort_terms)
{
    return ks_read_texts(reader, setting, node, &((ks_sort_config *)field)->terms);
}

static bool finish_sort(ks_reader *reader, void *section, const char *location)
{
    const ks_sort_config *sort = section;
    return sort->terms || ks_config_fail(reader->error, location,
                                         "write the sort as %s: [column desc, ...]", sort->name);
}

static const ks_section sort_section = {
    .size = sizeof(ks_sort_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_sort_config, terms, ks_read_texts)},
            {KS_SETTING(ks_sort_config, seeks, ks_read_flag), .fallback = "true"},
            {KS_SETTING(ks_sort_config, approximate, ks_read_flag)},
            {0},
        },
    .is_named = true,
    .shorthand = read_sort_terms,
    .finish = finish_sort,
};

static KS_READER(read_filter_where)
{
    return ks_read_text(reader, setting, node, &((ks_filter_config *)field)->where);
}

static bool finish_filter(ks_reader *reader, void *section, const char *location)
{
    const ks_filter_config *filter = section;
    if (g_str_equal(filter->name, "sub"))
        return ks_config_fail(reader->error, location, "the name %s is taken; rename the filter",
                              filter->name);
    if (!g_regex_match_simple("^(?![0-9])\\w+$", filter->name, 0, 0))
        return ks_config_fail(reader->error, location, "a filter's name is letters, digits and _");
    return !filter->where != !filter->contains || (filter->required && !filter->where) ||
           ks_config_fail(reader->error, location, "the filter %s needs either where or contains",
                          filter->name);
}

static const ks_section filter_section = {
    .size = sizeof(ks_filter_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_filter_config, where, ks_read_text)},
            {KS_SETTING(ks_filter_config, contains, ks_read_texts)},
            {KS_SETTING(ks_filter_config, required, ks_read_flag)},
            {0},
        },
    .is_named = true,
    .shorthand = read_filter_where,
    .finish = finish_filter,
};

static bool finish_detail(ks_reader *reader, void *section, const char *location)
{
    const ks_detail_config *detail = section;
    return !detail->fields != !detail->value ||
           ks_config_fail(reader->error, location, "the detail %s needs either fields or value",
                          detail->name);
}

static const ks_section detail_section = {
    .size = sizeof(ks_detail_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_detail_config, from, ks_read_text), .required = true},
            {KS_SETTING(ks_detail_config, match, ks_read_text), .required = true},
            {KS_SETTING(ks_detail_config, parent, ks_read_text)},
            {KS_SETTING(ks_detail_config, where, ks_read_text)},
            {KS_SETTING(ks_detail_config, fields, ks_read_pairs)},
            {KS_SETTING(ks_detail_config, value, ks_read_text)},
            {KS_SETTING(ks_detail_config, order, ks_read_text)},
            {0},
        },
    .is_named = true,
    .finish = finish_detail,
};

static const ks_section entry_section = {
    .size = sizeof(ks_entry_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_entry_config, object, ks_read_text), .required = true},
            {KS_SETTING(ks_entry_config, relation, ks_read_text), .required = true},
            {0},
        },
};

/* Postgres's own settings have no dot, and some of them would change the role or an answer. */
static bool finish_row_security(ks_reader *reader, void *section, const char *location)
{
    ks_row_security_config *security = section;
    security->location = location;
    for (ks_config_text *const *entry = security->settings; entry && *entry; entry++) {
        const char *name = (*entry)->name;
        if (!name || !g_regex_match_simple("^[A-Za-z_]\\w*(\\.[A-Za-z_]\\w*)+\\z", name, 0, 0))
            return ks_config_fail(
                reader->error, (*entry)->location,
                "a setting needs a name with a dot, as in app.user_id: \"{sub}\"");
        if (g_ascii_strcasecmp(name, KS_CLAIMS_SETTING) == 0)
            return ks_config_fail(reader->error, (*entry)->location,
                                  KS_CLAIMS_SETTING " always holds the claims; remove it here");
    }
    return true;
}

static const ks_section row_security_section = {
    .size = sizeof(ks_row_security_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_row_security_config, role, ks_read_text), .required = true},
            {KS_SETTING(ks_row_security_config, settings, ks_read_pairs),
             .advice = "quote each template, as in app.user_id: \"{sub}\""},
            {0},
        },
    .finish = finish_row_security,
};

static bool finish_tuple(G_GNUC_UNUSED ks_reader *reader, void *section, const char *location)
{
    ((ks_tuple_config *)section)->location = location;
    return true;
}

static const ks_section tuple_section = {
    .size = sizeof(ks_tuple_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_tuple_config, user, ks_read_text)},
            {KS_SETTING(ks_tuple_config, relation, ks_read_text), .required = true},
            {KS_SETTING(ks_tuple_config, object, ks_read_text), .required = true},
            {0},
        },
    .finish = finish_tuple,
};

static const char ROW_RELATION_FORMS[] =
    "give each relation one template in quotes, as in parent: \"folder:{folder_id}\"; to give it "
    "several, write row_relations as a list that repeats the relation";

static const char PERMISSION_FORMS[] =
    "write `permission: public`, `permission: {type: TYPE, relation: RELATION}` "
    "or `permission: {column: COLUMN, allowed: QUERY}`";

static const char CONTEXT_FORMS[] = "quote a template, as in \"{now}\"";

static bool finish_membership(ks_reader *reader, void *section, const char *location)
{
    ks_membership_config *membership = section;
    membership->location = location;
    if (!membership->column || !membership->allowed)
        return ks_config_fail(reader->error, location, "column and allowed need each other");
    size_t length = strlen(membership->allowed);
    while (length > 0 && strchr("; \t\r\n", membership->allowed[length - 1]))
        length--;
    /* The line break ends any `--` comment. */
    membership->table = ks_reader_keep(
        reader, g_strdup_printf("(%.*s\n) ks_allowed", (int)length, membership->allowed));
    return true;
}

static const ks_section membership_section = {
    .size = sizeof(ks_membership_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_membership_config, column, ks_read_text)},
            {KS_SETTING(ks_membership_config, allowed, ks_read_text)},
            {0},
        },
    .finish = finish_membership,
};

static bool finish_memberships(ks_reader *reader, ks_permission_config *permission)
{
    if (ks_permission_uses_openfga(permission) || permission->relation || permission->include ||
        permission->context || permission->contextual_tuples)
        return ks_config_fail(reader->error, permission->location,
                              "column and allowed take the place of OpenFGA's settings; give one "
                              "kind or the other");
    permission->memberships = ks_reader_keep(reader, g_new0(ks_membership_config *, 2));
    permission->memberships[0] = &permission->membership;
    return finish_membership(reader, &permission->membership, permission->location);
}

/* A permission that is not a mapping is `public`, or a list of {column, allowed}. */
static KS_READER(read_short_permission)
{
    if (node->type == YAML_SEQUENCE_NODE)
        return ks_read_sections(
            reader, &(ks_setting){.name = setting->name, .section = &membership_section}, node,
            &((ks_permission_config *)field)->memberships);
    const char *text = NULL;
    if (!ks_read_text(reader, setting, node, &text))
        return false;
    ((ks_permission_config *)field)->is_public = text && g_ascii_strcasecmp(text, "public") == 0;
    return true;
}

static bool finish_permission(ks_reader *reader, void *section, const char *location)
{
    ks_permission_config *permission = section;
    permission->location = location;
    bool names_rows = permission->type || permission->object;
    if (permission->type && permission->object)
        return ks_config_fail(reader->error, location, "give type or object, not both");
    if (permission->row_relations && !names_rows)
        return ks_config_fail(reader->error, location,
                              "row_relations needs the row's own type or object");
    if (permission->membership.column || permission->membership.allowed)
        return finish_memberships(reader, permission);
    if (permission->row_security && !names_rows && !permission->relation && !permission->include &&
        !permission->context && !permission->contextual_tuples)
        return true;
    if (permission->is_public || ks_array_length(permission->memberships) ||
        (names_rows && permission->relation) ||
        (permission->entry && !permission->relation && names_rows == !!permission->include))
        return true;
    return ks_config_fail(reader->error, location, "%s", PERMISSION_FORMS);
}

static const ks_section permission_section = {
    .size = sizeof(ks_permission_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_permission_config, type, ks_read_pairs)},
            {KS_SETTING(ks_permission_config, object, ks_read_pairs)},
            {KS_SETTING(ks_permission_config, row_security, ks_read_section),
             .section = &row_security_section},
            {KS_SETTING(ks_permission_config, relation, ks_read_text)},
            {KS_SETTING(ks_permission_config, user, ks_read_text), .fallback = "user:{sub}"},
            {KS_SETTING(ks_permission_config, include, ks_read_texts)},
            {KS_SETTING(ks_permission_config, context, ks_read_pairs), .advice = CONTEXT_FORMS,
             .takes_json = true},
            {KS_SETTING(ks_permission_config, row_relations, ks_read_pairs),
             .advice = ROW_RELATION_FORMS},
            {KS_SETTING(ks_permission_config, contextual_tuples, ks_read_sections),
             .section = &tuple_section},
            {KS_SETTING(ks_permission_config, entry, ks_read_section), .section = &entry_section},
            {"column", offsetof(ks_permission_config, membership.column), .read = ks_read_text},
            {"allowed", offsetof(ks_permission_config, membership.allowed), .read = ks_read_text},
            {0},
        },
    .shorthand = read_short_permission,
    .finish = finish_permission,
};

/* A table is named as `from` writes it, with or without what follows its name. */
static bool names_table(const char *name, const char *from)
{
    return name && g_str_has_prefix(from, name) && strchr(" \t\n,", from[strlen(name)]);
}

/* Puts the entries of a permission's `type` or `object` in the order of `from`. */
static bool order_by_table(ks_reader *reader, const ks_list_config *list, const char *setting,
                           ks_config_text **entries)
{
    size_t count = ks_array_length(entries), n_tables = ks_array_length(list->from);
    if (count == 0 || (count == 1 && !entries[0]->name))
        return true;
    bool has_names = false;
    for (size_t i = 0; i < count; i++)
        has_names |= entries[i]->name != NULL;
    for (size_t table = 0; has_names && table < n_tables; table++) {
        size_t found = 0, n_found = 0;
        for (size_t i = 0; i < count; i++) {
            if (names_table(entries[i]->name, list->from[table]->text)) {
                found = i;
                n_found++;
            }
        }
        if (n_found != 1 || found < table)
            return ks_config_fail(
                reader->error, entries[0]->location,
                "%s needs one entry for the table \"%s\"; name it as `from` does, "
                "or write a list in the order of `from`",
                setting, list->from[table]->text);
        ks_config_text *displaced = entries[table];
        entries[table] = entries[found];
        entries[found] = displaced;
    }
    return count == n_tables ||
           ks_config_fail(
               reader->error, entries[0]->location,
               "%s has %zu entries and from has %zu; give one for all tables, or one for each",
               setting, count, n_tables);
}

static KS_READER(read_count_flag)
{
    bool is_on = false;
    bool is_flag = ks_read_flag(reader, setting, node, &is_on);
    ((ks_count_config *)field)->is_off = !is_on;
    return is_flag;
}

static const ks_section count_section = {
    .size = sizeof(ks_count_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_count_config, limit, ks_read_number), .fallback = "10000", .min = 1,
             .max = 1000000000},
            {KS_SETTING(ks_count_config, by, ks_read_pairs)},
            {0},
        },
    .shorthand = read_count_flag,
};

/* The path gets a segment for each column of the key: {key}, or else {key1}, {key2} and so on. */
static bool add_item_route(ks_reader *reader, ks_list_config *list)
{
    if (list->from[1])
        return ks_config_fail(reader->error, list->location,
                              "item needs one table in from, since two tables may share a key; "
                              "declare a list with item for each table");
    size_t count = ks_array_length(list->key);
    list->key_filters = ks_reader_keep(reader, g_new0(ks_filter_config *, count + 1));
    const char *path = list->path;
    for (size_t i = 0; i < count; i++) {
        ks_filter_config *filter = ks_reader_keep(reader, g_new0(ks_filter_config, 1));
        filter->name =
            count == 1 ? "key" : ks_reader_keep(reader, g_strdup_printf("key%zu", i + 1));
        filter->location = list->key[i]->location;
        bool is_name = g_regex_match_simple("^[\\w.`\"]+$", list->key[i]->text, 0, 0);
        filter->where =
            ks_reader_keep(reader, g_strconcat(is_name ? "" : "(", list->key[i]->text,
                                               is_name ? "" : "\n)", " = :", filter->name, NULL));
        list->key_filters[i] = filter;
        path = ks_reader_keep(reader, g_strdup_printf("%s/{%s}", path, filter->name));
    }
    list->route_paths[KS_ROUTE_ITEM] = path;
    return true;
}

static bool add_routes(ks_reader *reader, ks_list_config *list)
{
    const char **paths = list->route_paths;
    paths[KS_ROUTE_PAGE] = list->path;
    if (list->count && list->count->is_off)
        list->count = NULL;
    if (list->count)
        paths[KS_ROUTE_COUNT] = ks_reader_keep(reader, g_strconcat(list->path, ":count", NULL));
    if (list->export)
        paths[KS_ROUTE_EXPORT] = ks_reader_keep(reader, g_strconcat(list->path, ":export", NULL));
    if (list->item && !add_item_route(reader, list))
        return false;
    for (ks_filter_config *const *filter = list->filters; filter && *filter; filter++)
        for (ks_route route = 0; route < KS_N_ROUTES; route++)
            if (paths[route] && g_strv_contains(ks_route_parameters[route], (*filter)->name))
                return ks_config_fail(reader->error, (*filter)->location,
                                      "the name %s is taken; rename the filter", (*filter)->name);
    return true;
}

static bool finish_list(ks_reader *reader, void *section, const char *location)
{
    ks_list_config *list = section;
    if (!g_regex_match_simple("^[\\w.-]{1,64}$", list->name, 0, 0))
        return ks_config_fail(reader->error, location,
                              "a list's name is up to 64 letters, digits, _, . and -");
    if (!list->path)
        list->path = ks_reader_keep(reader, g_strconcat("/", list->name, NULL));
    if (!g_regex_match_simple("^(/([^/{}?#%\\s]+|\\{[A-Za-z_]\\w*\\}))+$", list->path, 0, 0))
        return ks_config_fail(reader->error, location,
                              "path must look like /projects/{project}/documents");
    if (!list->permission)
        return ks_config_fail(reader->error, location, "permission is required: %s",
                              PERMISSION_FORMS);
    list->page_size = MIN(list->page_size, list->max_page_size);
    return add_routes(reader, list) &&
           order_by_table(reader, list, "type", list->permission->type) &&
           order_by_table(reader, list, "object", list->permission->object);
}

#define PAGE_SIZE(member, default)                                                                 \
    KS_SETTING(ks_list_config, member, ks_read_number), .fallback = (default), .min = 1,           \
                                                        .max = KS_MAX_PAGE_SIZE

const ks_section ks_list_section = {
    .size = sizeof(ks_list_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_list_config, name, ks_read_text)},
            {KS_SETTING(ks_list_config, path, ks_read_text)},
            {KS_SETTING(ks_list_config, description, ks_read_text)},
            {KS_SETTING(ks_list_config, from, ks_read_texts), .required = true},
            {KS_SETTING(ks_list_config, where, ks_read_text)},
            {KS_SETTING(ks_list_config, key, ks_read_texts), .required = true},
            {KS_SETTING(ks_list_config, fields, ks_read_pairs), .required = true},
            {KS_SETTING(ks_list_config, sorts, ks_read_sections), .section = &sort_section},
            {KS_SETTING(ks_list_config, filters, ks_read_sections), .section = &filter_section},
            {KS_SETTING(ks_list_config, types, ks_read_pairs)},
            {KS_SETTING(ks_list_config, details, ks_read_sections), .section = &detail_section},
            {KS_SETTING(ks_list_config, permission, ks_read_section),
             .section = &permission_section},
            {KS_SETTING(ks_list_config, count, ks_read_section), .section = &count_section},
            {KS_SETTING(ks_list_config, export, ks_read_flag)},
            {KS_SETTING(ks_list_config, item, ks_read_flag)},
            {PAGE_SIZE(page_size, "20")},
            {PAGE_SIZE(max_page_size, "1000")},
            {0},
        },
    .is_named = true,
    .finish = finish_list,
};
