/* Serves the web page at /, its files, and the demo's users and definitions. */
#include <string.h>

#include "db/url/url.h"
#include "server/http/routes.h"
#include "server/http/web_files.h"

static const char INDEX_FILE[] = "/web/page/index.html";
static const char USERS_PATH[] = "/web/users.json";
static const char DEFINITIONS_PATH[] = "/web/definitions.json";

static const char SECURITY_POLICY[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

static void send_text(ks_exchange *exchange, const char *type, const char *text)
{
    static const char *const headers[] = {"Content-Security-Policy", SECURITY_POLICY,
                                          "Referrer-Policy", "no-referrer", NULL};
    exchange->extra_headers = headers;
    exchange->response.status = 200;
    exchange->response.content_type = type;
    g_string_assign(exchange->response.body, text);
}

static const char *content_type_of(const char *path)
{
    static const struct {
        const char *extension, *type;
    } types[] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_has_suffix(path, types[i].extension))
            return types[i].type;
    return "text/plain; charset=utf-8";
}

/* The index is served only at /, because its links are relative. */
static const ks_web_file *find_file(const char *path)
{
    for (const ks_web_file *file = ks_web_files; file->path; file++)
        if (g_str_equal(path, g_str_equal(file->path, INDEX_FILE) ? "/" : file->path))
            return file;
    return NULL;
}

static void answer_file(ks_exchange *exchange)
{
    const ks_web_file *file = find_file(exchange->target.path);
    g_assert(file);
    send_text(exchange, content_type_of(file->path), file->text);
}

static bool is_loopback_host(const char *host_header)
{
    g_autofree char *url = g_strconcat("http://", host_header, NULL);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    return uri && ks_host_is_loopback(g_uri_get_host(uri));
}

/*
 * Lists the users that the page may switch between, of whom only the demo has any. The Host header
 * is checked so that another web site cannot read their tokens by DNS rebinding.
 */
static void answer_users(ks_exchange *exchange)
{
    const ks_demo *demo = exchange->generation->demo;
    if (demo && !is_loopback_host(
                    MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, "Host")))
        ks_problem_write(&(ks_problem){403, "forbidden",
                                       "The demo gives its tokens only to a loopback Host.", 0},
                         &exchange->response);
    else
        send_text(exchange, "application/json", demo ? demo->users_json : "[]");
}

static void answer_definitions(ks_exchange *exchange)
{
    send_text(exchange, "application/json", exchange->generation->demo->files_json);
}

ks_handler ks_route_web_page(const ks_exchange *exchange)
{
    if (!exchange->generation->service->config->page)
        return NULL;
    if (g_str_equal(exchange->target.path, USERS_PATH))
        return answer_users;
    if (exchange->generation->demo && g_str_equal(exchange->target.path, DEFINITIONS_PATH))
        return answer_definitions;
    return find_file(exchange->target.path) ? answer_file : NULL;
}
