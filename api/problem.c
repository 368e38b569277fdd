#include "api/problem.h"

#include "api/permission/index/graph.h"
#include "db/db.h"
#include "util/error.h"
#include "util/json.h"

KS_DEFINE_QUARK(ks_api_error)

bool ks_api_fail(GError **error, ks_api_error code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(KS_API_ERROR, code, format, arguments));
    va_end(arguments);
    return false;
}

bool ks_page_has_room(size_t bytes, GError **error)
{
    if (bytes > KS_MAX_RESULT_BYTES)
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_TOO_LARGE, "the page holds more than %d MiB",
                    KS_MAX_RESULT_BYTES >> 20);
    return bytes <= KS_MAX_RESULT_BYTES;
}

static const ks_problem api_problems[] = {
    [KS_API_BAD_PARAMETER] = {.status = 400, .code = "invalid_parameter"},
    [KS_API_BAD_CURSOR] = {.status = 400, .code = "invalid_cursor"},
    [KS_API_UNAUTHORIZED] = {.status = 401, .code = "unauthorized"},
    [KS_API_FORBIDDEN] = {.status = 403, .code = "forbidden"},
    [KS_API_NOT_FOUND] = {.status = 404, .code = "not_found"},
    [KS_API_BAD_METHOD] = {.status = 405, .code = "method_not_allowed"},
    [KS_API_UNAVAILABLE] = {.status = 503, .code = "unavailable"},
    [KS_API_DUPLICATE_KEY] = {.status = 500, .code = "duplicate_key"},
    [KS_API_NO_PROGRESS] = {.status = 500, .code = "cursor_not_advancing"},
    [KS_API_TOO_MANY_DETAILS] = {.status = 500, .code = "too_many_details"},
};

static const ks_problem db_problems[KS_DB_ERROR_QUERY + 1] = {
    [KS_DB_ERROR_DOWN] = {503, "database_unavailable", "The database cannot be reached.", 0},
    [KS_DB_ERROR_BUSY] = {503, "overloaded", "The server is too busy.", 0},
    [KS_DB_ERROR_NO_MEMORY] = {503, "overloaded", "The server is too busy.", 0},
    [KS_DB_ERROR_TIMEOUT] = {503, "timeout", "The page could not be read in time.", 0},
    [KS_DB_ERROR_LOCKED] = {503, "timeout", "The page could not be read in time.", 0},
    [KS_DB_ERROR_TOO_LARGE] = {500, "page_too_large", "The rows are too large; ask for fewer.", 0},
};

const ks_problem ks_permissions_problem = {503, "permissions_unavailable",
                                           "Permissions cannot be checked now.", 0};

ks_problem ks_problem_of(const GError *error)
{
    if (error->domain == KS_API_ERROR) {
        g_assert((size_t)error->code < G_N_ELEMENTS(api_problems));
        ks_problem problem = api_problems[error->code];
        problem.detail = error->message;
        return problem;
    }
    if (error->domain == KS_DB_ERROR && db_problems[error->code].status)
        return db_problems[error->code];
    if (error->domain == KS_PERMISSION_ERROR)
        return ks_permissions_problem;
    return (ks_problem){500, "internal_error", "The server's log has the cause.", 0};
}

static const char *title_of(unsigned status)
{
    switch (status) {
    case 400:
        return "Bad Request";
    case 401:
        return "Unauthorized";
    case 403:
        return "Forbidden";
    case 404:
        return "Not Found";
    case 405:
        return "Method Not Allowed";
    case 408:
        return "Request Timeout";
    case 413:
        return "Content Too Large";
    case 414:
        return "URI Too Long";
    case 415:
        return "Unsupported Media Type";
    case 426:
        return "Upgrade Required";
    case 431:
        return "Request Header Fields Too Large";
    case 503:
        return "Service Unavailable";
    default:
        return "Internal Server Error";
    }
}

void ks_problem_write(const ks_problem *problem, ks_response *response)
{
    GString *out = response->body;
    response->status = problem->status;
    response->content_type = "application/problem+json";
    g_string_printf(out, "{\"type\":\"about:blank\",\"title\":\"%s\",\"status\":%u",
                    title_of(problem->status), problem->status);
    ks_json_key(out, "code");
    if (problem->number)
        ks_json_int(out, problem->number);
    else
        ks_json_string(out, problem->code);
    ks_json_key(out, "detail");
    ks_json_string(out, problem->detail);
    ks_json_raw(out, "}");
}
