#include "api/declared/list_permission.h"

#include <sodium.h>
#include <string.h>

#include "api/declared/arguments.h"
#include "api/permission/index/syntax.h"
#include "api/scan/candidates.h"

/* Each BatchCheck question costs OpenFGA far more than a row costs the database. */
enum { REMOTE_SCAN_BUDGET = 2000 };

enum { MIN_SHARED_SHORTLIST = 200 };

static const char *input_text(const ks_permit *permit, const char *name)
{
    const ks_request *request = permit->query->request;
    if (g_str_equal(name, "now")) {
        g_autoptr(GDateTime) now = g_date_time_new_now_utc();
        return ks_query_keep(permit->query, g_date_time_format_iso8601(now));
    }
    const char *text = ks_argument_find(request->path_arguments, name);
    return text ? text
                : ks_declared_claim_text(permit->query,
                                         ks_declared_claim(request, permit->auth, name));
}

static void read_inputs(const ks_permit *permit, const ks_id_form *reference, const char **values)
{
    for (size_t i = 0; i < reference->id->n_names; i++)
        values[i] = reference->columns[i] < 0
                        ? input_text(permit, ks_template_name(reference->id, i))
                        : NULL;
}

/* NULL if the values can give no id. */
static const char *id_of(const ks_permit *permit, const ks_id_form *reference)
{
    const char *values[KS_MAX_TERMS];
    read_inputs(permit, reference, values);
    g_autoptr(GString) id = g_string_new(NULL);
    return ks_template_fill_id(reference->id, values, id)
               ? ks_query_keep(permit->query, g_strdup(id->str))
               : NULL;
}

/* A lone claim keeps its JSON type, and so does a constant number or boolean. */
static json_t *context_value(const ks_permit *permit, const ks_template *template)
{
    if (template->n_names == 0) {
        json_t *constant = json_loads(template->parts[0], JSON_DECODE_ANY, NULL);
        return constant ? constant : json_string(template->parts[0]);
    }
    const char *first = ks_template_name(template, 0);
    const ks_input *input = ks_plan_input(permit->plan, first);
    if (template->n_names == 1 && !template->parts[0][0] && !template->parts[2][0] && input &&
        input->origin == KS_FROM_CLAIM)
        return json_deep_copy(ks_declared_claim(permit->query->request, permit->auth, first));

    const char *values[KS_MAX_TERMS];
    for (size_t i = 0; i < template->n_names; i++)
        if (!(values[i] = input_text(permit, ks_template_name(template, i))))
            return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    ks_template_fill(template, values, text);
    return json_string(text->str);
}

static void release_json(void *json)
{
    json_decref(json);
}

static json_t *context_of(const ks_permit *permit)
{
    const GPtrArray *templates = permit->plan->context;
    json_t *context = templates->len ? json_object() : NULL;
    for (guint i = 0; i < templates->len; i++)
        json_object_set_new(context, permit->plan->config->permission->context[i]->name,
                            context_value(permit, templates->pdata[i]));
    return ks_query_own(permit->query, context, release_json);
}

bool ks_permit_open(ks_permit *permit, ks_authority *authority, GError **error)
{
    ks_query *query = permit->query;
    const ks_plan *plan = permit->plan;
    const char *id = id_of(permit, &plan->user);
    const char *user = ks_query_keep(query, g_strconcat(plan->user.type, ":", id, NULL));
    if (!id || !ks_parse_user(user, &(ks_reference){0}, NULL))
        return ks_api_fail(error, KS_API_FORBIDDEN,
                           "The login does not name a user that OpenFGA can have.");

    ks_session_pause(&query->session);
    permit->guard = ks_guard_new(authority, user, context_of(permit), query->request->arrived,
                                 query->request->deadline, error);
    if (!ks_query_own(query, permit->guard, (GDestroyNotify)ks_guard_free))
        return false;

    const ks_permission_config *config = plan->config->permission;
    query->is_filtered = config->relation != NULL;
    query->check_is_costly = ks_guard_is_remote(permit->guard);
    if (query->check_is_costly)
        query->scan_budget = MIN(query->scan_budget, REMOTE_SCAN_BUDGET);
    if (!config->entry)
        return true;

    bool allowed = false;
    const char *entry = id_of(permit, &plan->entry);
    return ks_guard_check(permit->guard, plan->entry.type, config->entry->relation, &entry, 1,
                          &allowed, error) &&
           (allowed || ks_api_fail(error, KS_API_FORBIDDEN, "You may not list this."));
}

static const char *column_text(const ks_value *value, GStringChunk *texts)
{
    if (value->type != KS_BYTES)
        return strlen(value->text) == value->length ? value->text : NULL;
    g_autofree char *hex = g_malloc(2 * value->length + 1);
    sodium_bin2hex(hex, 2 * value->length + 1, (const uint8_t *)value->text, value->length);
    return g_string_chunk_insert(texts, hex);
}

bool ks_permit_check(const ks_permit *permit, const char *relation, const ks_row *rows,
                     size_t count, bool *allowed, GError **error)
{
    const ks_id_form *object = &permit->plan->object;
    const char *values[KS_MAX_TERMS];
    read_inputs(permit, object, values);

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
    if (ks_guard_is_remote(permit->guard))
        ks_session_pause(&permit->query->session);
    return ks_guard_check(permit->guard, object->type, relation, ids, count, allowed, error);
}

/* Leaving such a value out could lose a row, and binding it could fail the statement. */
static bool is_awkward(const ks_plan *plan, const char *value)
{
    if (plan->dialect->id != KS_MYSQL)
        return false;
    return plan->object.shortlist_type == KS_INT
               ? g_ascii_strtoull(value, NULL, 10) > INT64_MAX && value[0] != '-'
               : !g_str_is_ascii(value);
}

void ks_permit_shortlist(const ks_permit *permit, size_t cap)
{
    const ks_plan *plan = permit->plan;
    const ks_id_form *object = &plan->object;
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    /* A folder may hold any number of rows, so only a long scan is worth giving up for it. */
    if (object->shortlist_name < 0 || (!object->shortlist_is_key && cap < MIN_SHARED_SHORTLIST) ||
        !ks_guard_candidates(permit->guard, object->type, plan->config->permission->relation, cap,
                             ids))
        return;

    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < ids->len; i++) {
        char *value = ks_template_extract(object->id, ids->pdata[i], object->shortlist_name);
        if (value)
            g_ptr_array_add(values, value);
        if (value && is_awkward(plan, value))
            return;
    }
    const ks_field *column =
        &g_array_index(plan->columns, ks_field, object->columns[object->shortlist_name]);
    ks_keyset *keyset = &permit->query->keyset;
    ks_query_shortlist(permit->query, column->sql, object->shortlist_type, values);
    for (size_t i = 0; i < keyset->n_sources; i++)
        keyset->sources[i].by_key = object->shortlist_is_key;
}
