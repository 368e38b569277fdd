#include "api/declared/context.h"

#include <math.h>

#include "api/declared/arguments.h"
#include "api/declared/plan/context.h"
#include "api/row_json.h"
#include "db/instant.h"

/* This is the filling of one entry. */
typedef struct {
    ks_list_context *context;
    const ks_context_entry *entry;
    ks_row row; /* Without a row, every column is null. */
    GError **error;
} filling;

static void release_json(void *json)
{
    json_decref(json);
}

/* A condition needs a zone, so a time that has none is taken as UTC. */
static json_t *timestamp_value(const ks_value *value)
{
    int64_t instant;
    if (!ks_instant_parse(value->text, &instant))
        return NULL;
    char text[KS_SCALAR_SIZE];
    ks_instant_format(text, instant, KS_TIMESTAMP);
    return json_pack("s+", g_strdelimit(text, " ", 'T'), "Z");
}

/* A column has the value that it would have as a field, unless OpenFGA would misread that. */
static json_t *column_value(const ks_value *value, ks_type declared)
{
    bool is_timestamp =
        declared == KS_TIMESTAMP || value->type == KS_TIMESTAMP || value->type == KS_TIMESTAMPTZ;
    json_t *json = is_timestamp ? timestamp_value(value) : NULL;
    if (json)
        return json;
    /* OpenFGA rounds a number to a double, but reads a string of digits exactly. */
    if (value->type == KS_INT && fabs(g_ascii_strtod(value->text, NULL)) >= 0x1p53)
        return json_string(value->text);
    g_autoptr(GString) text = g_string_new(NULL);
    ks_json_value(text, value, declared);
    json = json_loadb(text->str, text->len,
                      JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    return json ? json : json_stringn_nocheck(text->str, text->len);
}

static json_t *now_value(ks_list_context *context)
{
    if (!context->now) {
        g_autoptr(GDateTime) now = g_date_time_new_now_utc();
        context->now = ks_query_keep(context->query, g_date_time_format_iso8601(now));
    }
    return json_string(context->now);
}

static json_t *client_ip_value(ks_list_context *context, GError **error)
{
    const ks_request *request = context->query->request;
    if (!context->client_ip && request->find_client_ip)
        context->client_ip =
            ks_query_keep(context->query, request->find_client_ip(request->origin));
    if (!context->client_ip)
        ks_api_fail(error, KS_API_FORBIDDEN,
                    "This list needs the client's address, but X-Forwarded-For holds something "
                    "else in its place.");
    return json_string(context->client_ip);
}

/* Returns a new reference to the value of a template's name, or NULL on failure. */
static json_t *value_of(const filling *f, const ks_context_template *template, size_t index)
{
    const ks_request *request = f->context->query->request;
    const char *name = ks_template_name(template->text, index);
    switch (template->names[index].origin) {
    case KS_CONTEXT_NOW:
        return now_value(f->context);
    case KS_CONTEXT_CLIENT_IP:
        return client_ip_value(f->context, f->error);
    case KS_CONTEXT_CLAIM:
        return json_deep_copy(ks_declared_claim(request, f->context->auth, name));
    case KS_CONTEXT_PATH:
        return json_string_nocheck(ks_argument_find(request->path_arguments, name));
    default:
        return f->row ? column_value(&f->row[template->names[index].column],
                                     template->names[index].type)
                      : json_null();
    }
}

/* Returns NULL for a value that is null, an array or an object. */
static const char *text_of(const filling *f, const ks_context_template *template, size_t index,
                           const json_t *value)
{
    if (template->names[index].origin != KS_CONTEXT_COLUMN)
        return ks_declared_claim_text(f->context->query, value);
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    return json_is_number(value) ? f->row[template->names[index].column].text
                                 : json_string_value(value);
}

/* A column that has no text makes the whole result null, as it would in SQL. */
static json_t *fill_text(const filling *f, const ks_context_template *template)
{
    const char *texts[KS_MAX_TERMS];
    json_auto_t *values = json_array();
    bool is_null = false;
    for (size_t i = 0; i < template->text->n_names; i++) {
        json_t *value = value_of(f, template, i);
        if (json_array_append_new(values, value) != 0)
            return NULL;
        texts[i] = text_of(f, template, i, value);
        is_null |= !texts[i];
        if (texts[i] || template->names[i].origin == KS_CONTEXT_COLUMN)
            continue;
        ks_api_fail(f->error, KS_API_FORBIDDEN,
                    "The login's %s is an %s, not one value, so the list's permission.context "
                    "cannot use it. Log in with another value, or make that setting use another "
                    "claim.",
                    ks_template_name(template->text, i), json_is_array(value) ? "array" : "object");
        return NULL;
    }
    if (is_null)
        return json_null();
    g_autoptr(GString) text = g_string_new(NULL);
    ks_template_fill(template->text, texts, text);
    return json_string_nocheck(text->str);
}

/* Returns a new reference, or NULL on failure. */
static json_t *fill(const filling *f, json_t *shape)
{
    const ks_context_template *template = g_hash_table_lookup(f->entry->templates, shape);
    if (template) {
        GStrv parts = template->text->parts;
        bool is_one_name = template->text->n_names == 1 && !parts[0][0] && !parts[2][0];
        return is_one_name ? value_of(f, template, 0) : fill_text(f, template);
    }
    if (!json_is_object(shape) && !json_is_array(shape))
        return json_copy(shape);

    json_auto_t *filled = json_is_object(shape) ? json_object() : json_array();
    const char *key;
    json_t *value;
    json_object_foreach(shape, key, value) {
        if (json_object_set_new(filled, key, fill(f, value)) != 0)
            return NULL;
    }
    for (size_t i = 0; i < json_array_size(shape); i++)
        if (json_array_append_new(filled, fill(f, json_array_get(shape, i))) != 0)
            return NULL;
    return json_incref(filled);
}

ks_list_context *ks_list_context_read(ks_query *query, const ks_plan *plan,
                                      const ks_auth_config *auth, GError **error)
{
    ks_list_context *context = ks_query_keep(query, g_new(ks_list_context, 1));
    *context = (ks_list_context){.query = query, .plan = plan, .auth = auth};
    if (plan->context->len)
        context->of_request = ks_query_own(query, json_object(), release_json);
    for (guint i = 0; i < plan->context->len; i++) {
        const ks_context_entry *entry = plan->context->pdata[i];
        /* An entry with columns is filled too, so that it cannot fail later for a row. */
        json_auto_t *value = fill(&(filling){context, entry, NULL, error}, entry->shape);
        if (!value)
            return NULL;
        context->has_columns |= entry->has_columns;
        if (!entry->has_columns)
            json_object_set(context->of_request, entry->name, value);
    }
    return context;
}

json_t *ks_list_context_of_row(ks_list_context *context, ks_row row)
{
    json_t *all = json_copy(context->of_request);
    for (guint i = 0; i < context->plan->context->len; i++) {
        const ks_context_entry *entry = context->plan->context->pdata[i];
        if (entry->has_columns)
            json_object_set_new(all, entry->name,
                                fill(&(filling){context, entry, row, NULL}, entry->shape));
    }
    return all;
}
