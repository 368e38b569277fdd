#include "api/declared/contextual_tuples.h"

#include "api/declared/arguments.h"

/* Two array claims in one template give a tuple for each pair, so a short token could give many. */
enum { MAX_COMBINATIONS = 10000 };

/* The names of a tuple's user come first, and then those of its object. */
typedef struct {
    ks_query *query;
    const ks_auth_config *auth;
    const ks_tuple_template *template;
    const char *values[2 * KS_MAX_TERMS];
    size_t combinations;
    GArray *tuples;   /* of ks_tuple_text */
    GHashTable *made; /* This owns the texts of `tuples`. */
    GError **error;
} expansion;

static const char *name_at(const ks_tuple_template *template, size_t index)
{
    size_t n_user = template->user.id->n_names;
    return index < n_user ? ks_template_name(template->user.id, index)
                          : ks_template_name(template->object.id, index - n_user);
}

static bool fill(const ks_id_template *template, const char *const *values, GString *out)
{
    g_string_append_c(g_string_append(out, template->type), ':');
    if (!ks_template_fill_id(template->id, values, out))
        return false;
    if (template->relation)
        g_string_append(g_string_append_c(out, '#'), template->relation);
    return true;
}

/*
 * No stored tuple can name a group such as "Domain Users", so leaving it out changes no answer.
 * But tuples may name an ambiguous id, perhaps to deny access.
 */
static bool add_tuple(expansion *x)
{
    const ks_tuple_template *template = x->template;
    const char *const *object_values = x->values + template->user.id->n_names;
    if (ks_template_is_ambiguous(template->user.id, x->values) ||
        ks_template_is_ambiguous(template->object.id, object_values))
        return ks_api_fail(x->error, KS_API_FORBIDDEN,
                           "A value for the list's permission.contextual_tuples contains the text "
                           "that separates the parts of an id.");
    g_autoptr(GString) user = g_string_new(NULL);
    g_autoptr(GString) object = g_string_new(NULL);
    if (!fill(&template->user, x->values, user) ||
        !fill(&template->object, object_values, object) ||
        !ks_parse_user(user->str, &(ks_reference){0}, NULL) ||
        !ks_parse_object(object->str, &(ks_reference){0}, NULL))
        return true;
    ks_tuple_text tuple = {
        .user = user->str, .relation = template->config->relation, .object = object->str};
    if (!g_hash_table_contains(x->made, &tuple)) {
        ks_tuple_text *copy = ks_tuple_text_copy(&tuple);
        g_hash_table_add(x->made, copy);
        g_array_append_vals(x->tuples, copy, 1);
    }
    return true;
}

/* Gives the names from `index` on each of their values in turn. */
static bool expand(expansion *x, size_t index)
{
    if (index == x->template->user.id->n_names + x->template->object.id->n_names)
        return add_tuple(x);
    const char *name = name_at(x->template, index);
    const char *fixed = ks_argument_find(x->query->request->path_arguments, name);
    for (size_t i = 0; !fixed && i < index; i++)
        fixed = g_str_equal(name, name_at(x->template, i)) ? x->values[i] : NULL;
    if (fixed) {
        x->values[index] = fixed;
        return expand(x, index + 1);
    }

    const json_t *claim = ks_declared_claim(x->query->request, x->auth, name);
    bool is_array = json_is_array(claim);
    for (size_t i = 0; i < (is_array ? json_array_size(claim) : 1); i++) {
        if (is_array && ++x->combinations > MAX_COMBINATIONS)
            return ks_api_fail(x->error, KS_API_FORBIDDEN,
                               "The login's claims give more than %d contextual tuples.",
                               MAX_COMBINATIONS);
        x->values[index] =
            ks_declared_claim_text(x->query, is_array ? json_array_get(claim, i) : claim);
        if (!x->values[index])
            return ks_api_fail(x->error, KS_API_FORBIDDEN,
                               "The login's %s must be a text, a number or an array of those, for "
                               "the list's permission.contextual_tuples.",
                               name);
        if (!expand(x, index + 1))
            return false;
    }
    return true;
}

bool ks_contextual_tuples_read(ks_query *query, const ks_plan *plan, const ks_auth_config *auth,
                               ks_permission_request *request, GError **error)
{
    if (plan->contextual_tuples->len == 0)
        return true;
    expansion x = {
        .query = query,
        .auth = auth,
        .tuples = g_array_new(FALSE, FALSE, sizeof(ks_tuple_text)),
        .made = g_hash_table_new_full(ks_tuple_text_hash, ks_tuple_text_equal, g_free, NULL),
        .error = error,
    };
    ks_query_own(query, x.tuples, (GDestroyNotify)g_array_unref);
    ks_query_own(query, x.made, (GDestroyNotify)g_hash_table_unref);
    for (guint i = 0; i < plan->contextual_tuples->len; i++) {
        x.template = &g_array_index(plan->contextual_tuples, ks_tuple_template, i);
        if (!expand(&x, 0))
            return false;
    }
    request->tuples = (const ks_tuple_text *)x.tuples->data;
    request->n_tuples = x.tuples->len;
    return true;
}
