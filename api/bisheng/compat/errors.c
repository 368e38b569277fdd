#include "api/bisheng/compat/errors.h"

#include "util/json.h"

#define KS_BISHENG_ERROR (g_quark_from_static_string("ks_bisheng_error"))

typedef struct {
    ks_bisheng_error code;
    unsigned status;
    bool is_login; /* For a login error, BiSheng too sends the real HTTP status. */
    const char *message;
} known_error;

static const known_error known_errors[] = {
    {KS_BISHENG_NO_SPACE, 404, false, "Knowledge Space does not exist"},
    {KS_BISHENG_NO_FOLDER, 404, false, "Folder does not exist"},
    {KS_BISHENG_DENIED, 403, false,
     "Permission denied: only the creator or admin can perform this operation"},
    {KS_BISHENG_STALE_TOKEN, 401, true, "token_version mismatch — please re-login"},
    {KS_BISHENG_ACCOUNT_DISABLED, 401, true, "account disabled — please contact administrator"},
    {KS_BISHENG_TENANT_DISABLED, 403, true, "Tenant is disabled"},
    {KS_BISHENG_NO_TENANT, 403, true, "Missing tenant context"},
    {KS_BISHENG_NO_DEPARTMENT, 403, false, "No permission for this department operation"},
};

static const known_error *find_known(int code)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_errors); i++)
        if ((int)known_errors[i].code == code)
            return &known_errors[i];
    g_assert_not_reached();
}

bool ks_bisheng_fail(GError **error, ks_bisheng_error code)
{
    g_set_error_literal(error, KS_BISHENG_ERROR, code, find_known(code)->message);
    return false;
}

bool ks_bisheng_fail_parameters(GError **error, const json_t *validation_errors)
{
    const json_t *first = json_array_get(validation_errors, 0);
    return ks_api_fail(error, KS_API_BAD_PARAMETER, "%s: %s",
                       json_string_value(json_array_get(json_object_get(first, "loc"), 1)),
                       json_string_value(json_object_get(first, "msg")));
}

void ks_bisheng_write_problem(const GError *error, int cursor_code, ks_response *response)
{
    ks_problem problem = ks_problem_of(error);
    if (error->domain == KS_BISHENG_ERROR)
        problem = (ks_problem){find_known(error->code)->status, NULL, error->message, error->code};
    else if (g_error_matches(error, KS_API_ERROR, KS_API_BAD_CURSOR))
        problem.number = cursor_code;
    ks_problem_write(&problem, response);
}

/* `exception` may be NULL. */
static void write_envelope(GString *out, int code, const char *message, const char *exception)
{
    g_string_printf(out, "{\"status_code\":%d,\"status_message\":", code);
    ks_json_string(out, message);
    ks_json_raw(out, exception ? ",\"data\":{\"exception\":" : ",\"data\":");
    ks_json_string(out, exception);
    ks_json_raw(out, exception ? "}}" : "}");
}

void ks_bisheng_write_error(const GError *error, int cursor_code, const json_t *validation_errors,
                            ks_response *response)
{
    GString *out = response->body;
    response->status = 200;
    response->content_type = "application/json";

    if (error->domain == KS_BISHENG_ERROR) {
        const known_error *known = find_known(error->code);
        response->status = known->is_login ? known->status : 200;
        write_envelope(out, error->code, error->message, known->is_login ? NULL : error->message);
    } else if (g_error_matches(error, KS_API_ERROR, KS_API_BAD_CURSOR)) {
        write_envelope(out, cursor_code, "Invalid pagination cursor", error->message);
    } else if (g_error_matches(error, KS_API_ERROR, KS_API_BAD_PARAMETER)) {
        g_autofree char *text = json_dumps(validation_errors, JSON_COMPACT);
        g_string_printf(out, "{\"status_code\":422,\"status_message\":%s}", text);
    } else if (g_error_matches(error, KS_API_ERROR, KS_API_UNAUTHORIZED)) {
        response->status = 401;
        g_string_assign(out, "{\"detail\":\"\"}");
    } else {
        /* Under HTTP 200, BiSheng's client would take a failure for the end of the list. */
        ks_problem problem = ks_problem_of(error);
        response->status = problem.status;
        write_envelope(out, (int)problem.status, problem.detail, NULL);
    }
}
