#include "server/auth/login.h"

#include <string.h>

#include "server/auth/cookie.h"
#include "server/auth/proxies.h"
#include "server/auth/token.h"

struct ks_login {
    const ks_auth_config *config;
    const char *default_token;
    ks_verifier *verifier;
    ks_proxies *proxies;
};

ks_login *ks_login_new(const ks_auth_config *config, const char *default_token, GError **error)
{
    g_autoptr(ks_login) login = g_new(ks_login, 1);
    *login = (ks_login){.config = config, .default_token = default_token};
    if (config->jwt && !(login->verifier = ks_verifier_new(config->jwt, error)))
        return NULL;

    login->proxies = ks_proxies_new(config->trusted_proxies, error);
    return login->proxies ? g_steal_pointer(&login) : NULL;
}

void ks_login_free(ks_login *login)
{
    g_clear_pointer(&login->verifier, ks_verifier_free);
    g_clear_pointer(&login->proxies, ks_proxies_free);
    g_free(login);
}

char *ks_login_find_client_ip(const ks_login *login, struct MHD_Connection *connection)
{
    return ks_proxies_find_client(login->proxies, connection);
}

typedef struct {
    const char *name;
    const char *value;
    unsigned count;
} header_search;

static enum MHD_Result find_header(void *data, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                   const char *name, const char *value)
{
    header_search *search = data;
    if (g_ascii_strcasecmp(name, search->name) == 0) {
        search->value = value;
        search->count++;
    }
    return MHD_YES;
}

/* libmicrohttpd leaves the blanks that HTTP allows after a value. */
static size_t trimmed_length(const char *value)
{
    size_t length = strlen(value);
    while (length > 0 && (value[length - 1] == ' ' || value[length - 1] == '\t'))
        length--;
    return length;
}

/* Two such headers are refused, because a proxy that appends its own would let a forged one in. */
static void identify_by_header(const ks_login *login, struct MHD_Connection *connection,
                               ks_request *request, ks_claims **claims)
{
    header_search search = {.name = login->config->header};
    MHD_get_connection_values(connection, MHD_HEADER_KIND, find_header, &search);
    json_t *json = NULL;
    if (!ks_proxies_made_connection(login->proxies, connection))
        request->login_fault = "The request must come through the login proxy: its address is not "
                               "in auth.trusted_proxies.";
    else if (search.count > 1)
        request->login_fault = "The login proxy must name one user, but the header in auth.header "
                               "was sent twice.";
    else if (search.count == 0)
        request->login_fault =
            "The login proxy must name a user, but the header in auth.header is missing.";
    else if (!search.value[0])
        request->login_fault =
            "The login proxy must name a user, but the header in auth.header is empty.";
    else if (!(json = json_pack("{ss%}", "sub", search.value, trimmed_length(search.value))))
        request->login_fault = "The login proxy must write the user's name in UTF-8.";
    else
        *claims = ks_claims_new(json);
}

static bool identify_by_token(const ks_login *login, struct MHD_Connection *connection,
                              bool prefers_cookie, ks_request *request, ks_claims **claims)
{
    const char *name = login->config->jwt->cookie;
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
    const char *bearer = header && g_ascii_strncasecmp(header, "Bearer ", 7) == 0
                             ? header + 7 + strspn(header + 7, " ")
                             : NULL;
    g_autofree char *sent_cookie =
        name && (prefers_cookie || !bearer) ? ks_cookie_find(connection, name) : NULL;
    const char *cookie = sent_cookie;
    if (!bearer && (!cookie || !cookie[0]))
        cookie = login->default_token;

    request->from_cookie = cookie && cookie[0];
    const char *token = request->from_cookie ? cookie : bearer;
    if (!token) {
        request->login_fault =
            header ? "The request's Authorization header is not the word Bearer and a token."
                   : "The request has no token.";
        return true;
    }
    size_t length = trimmed_length(token);
    g_autofree char *trimmed = token[length] ? g_strndup(token, length) : NULL;
    return ks_verifier_check(login->verifier, trimmed ? trimmed : token, request, claims);
}

bool ks_login_identify(const ks_login *login, struct MHD_Connection *connection,
                       bool prefers_cookie, ks_request *request, ks_claims **claims)
{
    *claims = NULL;
    if (login->config->jwt &&
        !identify_by_token(login, connection, prefers_cookie, request, claims))
        return false;
    if (login->config->header)
        identify_by_header(login, connection, request, claims);
    request->claims = *claims ? (*claims)->json : NULL;
    return true;
}

bool ks_login_is_ready(const ks_login *login)
{
    return !login->verifier || ks_verifier_has_keys(login->verifier);
}
