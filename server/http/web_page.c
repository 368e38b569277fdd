/* The page at /. Its files are built in, and served under the paths that they have in web/. */
#include <string.h>

#include "db/url.h"
#include "server/http/routes.h"
#include "util/embed.h"

#define HTML "text/html; charset=utf-8"
#define STYLE "text/css; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"

/* Name, file, path, type. */
#define FILES(X)                                                                                   \
    X(index, "web/page/index.html", "/", HTML)                                                     \
    ASSET(X, page_style, "web/page/page.css", STYLE)                                               \
    ASSET(X, list_style, "web/page/list.css", STYLE)                                               \
    ASSET(X, meter_style, "web/page/meter.css", STYLE)                                             \
    ASSET(X, icon, "web/page/icon.svg", "image/svg+xml")                                           \
    ASSET(X, bisheng, "web/page/bisheng.js", SCRIPT)                                               \
    ASSET(X, catalog, "web/page/catalog.js", SCRIPT)                                               \
    ASSET(X, controls, "web/page/controls.js", SCRIPT)                                             \
    ASSET(X, dom, "web/page/dom.js", SCRIPT)                                                       \
    ASSET(X, main, "web/page/main.js", SCRIPT)                                                     \
    ASSET(X, counters, "web/page/meter.js", SCRIPT)                                                \
    ASSET(X, place, "web/page/place.js", SCRIPT)                                                   \
    ASSET(X, table, "web/page/table.js", SCRIPT)                                                   \
    ASSET(X, envelope, "web/src/envelope.js", SCRIPT)                                              \
    ASSET(X, client, "web/src/index.js", SCRIPT)                                                   \
    ASSET(X, pager, "web/src/pager.js", SCRIPT)                                                    \
    ASSET(X, sentinel, "web/src/sentinel.js", SCRIPT)                                              \
    ASSET(X, source, "web/src/source.js", SCRIPT)                                                  \
    ASSET(X, span, "web/src/span.js", SCRIPT)                                                      \
    ASSET(X, walk, "web/src/walk.js", SCRIPT)
#define ASSET(X, name, file, type) X(name, file, "/" file, type)

static const char POLICY[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

static void send_text(ks_exchange *x, const char *type, const char *text)
{
    static const char *const headers[] = {"Content-Security-Policy", POLICY, "Referrer-Policy",
                                          "no-referrer", NULL};
    x->extra_headers = headers;
    x->response.status = 200;
    x->response.content_type = type;
    g_string_assign(x->response.body, text);
}

#define HANDLER(name, file, path, type)                                                            \
    KS_EMBED(ks_web_##name, file);                                                                 \
    static void answer_##name(ks_exchange *x)                                                      \
    {                                                                                              \
        send_text(x, type, ks_web_##name);                                                         \
    }
FILES(HANDLER)

static bool names_loopback(const char *host_header)
{
    g_autofree char *url = g_strconcat("http://", host_header, NULL);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    return uri && ks_host_is_loopback(g_uri_get_host(uri));
}

/* The users that the page may switch between. Only the demo has any. */
static void answer_users(ks_exchange *x)
{
    const ks_demo *demo = x->generation->demo;
    if (demo &&
        !names_loopback(MHD_lookup_connection_value(x->connection, MHD_HEADER_KIND, "Host")))
        ks_problem_write(&(ks_problem){403, "forbidden",
                                       "The demo gives its tokens only to a loopback Host.", 0},
                         &x->response);
    else
        send_text(x, "application/json", demo ? demo->users_json : "[]");
}

static bool has_page(const ks_generation *generation)
{
    return generation->service->config->page;
}

#define ROUTE(name, file, path, type) {path, answer_##name, has_page},

const ks_fixed_route ks_page_routes[] = {
    {"/web/users.json", answer_users, has_page},
    FILES(ROUTE){0},
};
