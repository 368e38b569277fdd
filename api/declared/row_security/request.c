#include "api/declared/row_security/request.h"

#include <string.h>

#include "api/declared/arguments.h"
#include "api/declared/row_security/plan.h"

/* An array or an object is given as JSON. */
static const char *input_text(ks_query *query, const ks_auth_config *auth, const char *name)
{
    const char *text = ks_argument_find(query->request->path_arguments, name);
    if (text)
        return text;
    const json_t *claim = ks_declared_claim(query->request, auth, name);
    text = ks_declared_claim_text(query, claim);
    return text ? text : ks_declared_claim_json(query, claim);
}

static const char *fill(ks_query *query, const ks_auth_config *auth, const ks_template *template)
{
    g_autofree const char **values = g_new(const char *, template->n_names);
    for (size_t i = 0; i < template->n_names; i++)
        values[i] = input_text(query, auth, ks_template_name(template, i));
    GString *text = g_string_new(NULL);
    ks_template_fill(template, values, text);
    return ks_query_keep(query, g_string_free(text, FALSE));
}

static void set_value(ks_preamble *preamble, size_t index, const char *text)
{
    g_array_index(preamble->sql.values, ks_value, index) = (ks_value){text, strlen(text), KS_TEXT};
}

/*
 * Supabase's public key is a valid token that names no user, and must not get a user's role. So a
 * token without a `sub` gets only the role that it names, as it would from PostgREST.
 */
static bool admit_without_sub(ks_query *query, const ks_auth_config *auth, const char *role,
                              GError **error)
{
    if (g_strcmp0(json_string_value(ks_declared_claim(query->request, auth, "role")), role) != 0)
        return ks_api_fail(error, KS_API_FORBIDDEN,
                           "The login lacks sub, and its role is not that of this list.");
    /* The claims that a renewal leaves alone stand for the caller. */
    json_auto_t *lasting = json_copy(query->request->claims);
    for (const char *const *name = (const char *[]){"exp", "iat", "nbf", "jti", NULL}; *name;
         name++)
        json_object_del(lasting, *name);
    ks_query_bind(query, "claims", ks_query_keep(query, json_dumps(lasting, JSON_SORT_KEYS)));
    return true;
}

bool ks_row_security_open(ks_query *query, const ks_plan *plan, const ks_auth_config *auth,
                          GError **error)
{
    const char *role = plan->config->permission->row_security->role;
    if (!ks_declared_claim_text(query, ks_declared_claim(query->request, auth, "sub")) &&
        !admit_without_sub(query, auth, role, error))
        return false;
    /* The copy shares the plan's text, and has values of its own. */
    ks_preamble *preamble = ks_query_keep(query, g_memdup2(&plan->preamble, sizeof *preamble));
    preamble->sql.values =
        ks_query_own(query, g_array_copy(plan->preamble.sql.values), (GDestroyNotify)g_array_unref);
    set_value(preamble, KS_CLAIMS_VALUE, ks_declared_claim_json(query, query->request->claims));
    for (guint i = 0; i < plan->settings->len; i++)
        set_value(preamble, KS_FIRST_SETTING_VALUE + i,
                  fill(query, auth, plan->settings->pdata[i]));
    query->session.preamble = preamble;
    ks_query_bind(query, "role", role);
    return true;
}
