#include "api/declared/list_permission.h"

#include <sodium.h>
#include <string.h>

#include "api/declared/arguments.h"
#include "api/permission/index/syntax.h"
#include "api/scan/candidates.h"

/* A BatchCheck item costs OpenFGA far more than a row costs the database, so scans end sooner. */
enum { REMOTE_SCAN_BUDGET = 2000 };

/*
 * An object that rows share, such as a folder, may have any number of them. Looking them all up is
 * worthwhile only in place of a long scan.
 */
enum { MIN_CAP_FOR_SHARED_OBJECTS = 200 };

static const char *input_text(const ks_list_permission *permission, const char *name)
{
    const ks_request *request = permission->query->request;
    if (g_str_equal(name, "now")) {
        g_autoptr(GDateTime) now = g_date_time_new_now_utc();
        return ks_query_keep(permission->query, g_date_time_format_iso8601(now));
    }
    const char *text = ks_argument_find(request->path_arguments, name);
    return text ? text
                : ks_declared_claim_text(permission->query,
                                         ks_declared_claim(request, permission->auth, name));
}

static void read_inputs(const ks_list_permission *permission, const ks_id_template *template,
                        const char **values)
{
    g_assert(template->id->n_names <= KS_MAX_TERMS);
    for (size_t i = 0; i < template->id->n_names; i++)
        values[i] = template->columns[i] < 0
                        ? input_text(permission, ks_template_name(template->id, i))
                        : NULL;
}

/* Returns NULL if the request's values cannot make a valid id. */
static const char *id_of(const ks_list_permission *permission, const ks_id_template *template)
{
    const char *values[KS_MAX_TERMS];
    read_inputs(permission, template, values);
    g_autoptr(GString) id = g_string_new(NULL);
    return ks_template_fill_id(template->id, values, id)
               ? ks_query_keep(permission->query, g_strdup(id->str))
               : NULL;
}

/* A template that is only one claim keeps its JSON type, and so does a constant. */
static json_t *context_value(const ks_list_permission *permission, const ks_template *template)
{
    if (template->n_names == 0) {
        json_t *constant = json_loads(template->parts[0], JSON_DECODE_ANY, NULL);
        return constant ? constant : json_string(template->parts[0]);
    }
    const char *first = ks_template_name(template, 0);
    const ks_input *input = ks_plan_input(permission->plan, first);
    if (template->n_names == 1 && !template->parts[0][0] && !template->parts[2][0] && input &&
        input->origin == KS_FROM_CLAIM)
        return json_deep_copy(
            ks_declared_claim(permission->query->request, permission->auth, first));

    const char *values[KS_MAX_TERMS];
    g_assert(template->n_names <= G_N_ELEMENTS(values));
    for (size_t i = 0; i < template->n_names; i++)
        if (!(values[i] = input_text(permission, ks_template_name(template, i))))
            return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    ks_template_fill(template, values, text);
    return json_string(text->str);
}

static void release_json(void *json)
{
    json_decref(json);
}

static json_t *context_of(const ks_list_permission *permission)
{
    const GPtrArray *templates = permission->plan->context;
    json_t *context = templates->len ? json_object() : NULL;
    for (guint i = 0; i < templates->len; i++)
        json_object_set_new(context, permission->plan->config->permission->context[i]->name,
                            context_value(permission, templates->pdata[i]));
    return ks_query_own(permission->query, context, release_json);
}

bool ks_list_permission_open(ks_list_permission *permission, ks_permissions *permissions,
                             GError **error)
{
    ks_query *query = permission->query;
    const ks_plan *plan = permission->plan;
    const char *id = id_of(permission, &plan->user);
    const char *user = ks_query_keep(query, g_strconcat(plan->user.type, ":", id, NULL));
    if (!id || !ks_parse_user(user, &(ks_reference){0}, NULL))
        return ks_api_fail(error, KS_API_FORBIDDEN,
                           "The login does not name a user that OpenFGA can have.");

    ks_session_pause(&query->session);
    permission->session =
        ks_permission_session_new(permissions, user, context_of(permission),
                                  query->request->arrived, query->request->deadline, error);
    if (!ks_query_own(query, permission->session, (GDestroyNotify)ks_permission_session_free))
        return false;

    const ks_permission_config *config = plan->config->permission;
    query->is_filtered = config->relation != NULL;
    query->check_is_costly = ks_permission_session_is_remote(permission->session);
    if (query->check_is_costly)
        query->scan_budget = MIN(query->scan_budget, REMOTE_SCAN_BUDGET);
    if (!config->entry)
        return true;

    bool allowed = false;
    const char *entry = id_of(permission, &plan->entry);
    return ks_permission_session_check(permission->session, plan->entry.type,
                                       config->entry->relation, &entry, 1, &allowed, error) &&
           (allowed || ks_api_fail(error, KS_API_FORBIDDEN, "You may not list this."));
}

/* Bytes are written in hex. Text that holds a NUL gives NULL, because it would be cut short. */
static const char *column_text(const ks_value *value, GStringChunk *texts)
{
    if (value->type != KS_BYTES)
        return strlen(value->text) == value->length ? value->text : NULL;
    g_autofree char *hex = g_malloc(2 * value->length + 1);
    sodium_bin2hex(hex, 2 * value->length + 1, (const uint8_t *)value->text, value->length);
    return g_string_chunk_insert(texts, hex);
}

bool ks_list_permission_check(const ks_list_permission *permission, const char *relation,
                              const ks_row *rows, size_t count, bool *allowed, GError **error)
{
    const ks_id_template *object = &permission->plan->object;
    const char *values[KS_MAX_TERMS];
    read_inputs(permission, object, values);

    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    g_autoptr(GString) id = g_string_new(NULL);
    g_autofree const char **ids = g_new(const char *, count);
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < object->id->n_names; i++)
            if (object->columns[i] >= 0)
                values[i] = column_text(&rows[row][object->columns[i]], texts);
        g_string_truncate(id, 0);
        ids[row] = ks_template_fill_id(object->id, values, id)
                       ? g_string_chunk_insert_len(texts, id->str, (gssize)id->len)
                       : NULL;
    }
    if (ks_permission_session_is_remote(permission->session))
        ks_session_pause(&permission->query->session);
    return ks_permission_session_check(permission->session, object->type, relation, ids, count,
                                       allowed, error);
}

/*
 * Leaving out such a value could lose a row, and binding it could fail the statement. So candidates
 * that include one are not used at all.
 */
static bool is_unsafe_to_bind(const ks_plan *plan, const char *value)
{
    if (plan->object.candidate_type == KS_INT)
        return plan->dialect->has_unsigned_integers && value[0] != '-' &&
               g_ascii_strtoull(value, NULL, 10) > INT64_MAX;
    return plan->dialect->has_column_charsets && !g_str_is_ascii(value);
}

void ks_list_permission_use_candidates(const ks_list_permission *permission, size_t cap)
{
    const ks_plan *plan = permission->plan;
    const ks_id_template *object = &plan->object;
    g_autoptr(GPtrArray) ids = g_ptr_array_new();

    if (object->candidate_name < 0 ||
        (!object->candidate_is_key && cap < MIN_CAP_FOR_SHARED_OBJECTS) ||
        !ks_permission_session_candidates(permission->session, object->type,
                                          plan->config->permission->relation, cap, ids))
        return;

    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < ids->len; i++) {
        char *value = ks_template_extract(object->id, ids->pdata[i], object->candidate_name);
        if (value)
            g_ptr_array_add(values, value);
        if (value && is_unsafe_to_bind(plan, value))
            return;
    }
    const ks_field *column =
        &g_array_index(plan->columns, ks_field, object->columns[object->candidate_name]);
    ks_keyset *keyset = &permission->query->keyset;
    ks_query_limit_to_ids(permission->query, column->sql, object->candidate_type, values);
    for (size_t i = 0; i < keyset->n_sources; i++)
        keyset->sources[i].by_key = object->candidate_is_key;
}
