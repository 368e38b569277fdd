#include "server/auth/login.h"

#include <arpa/inet.h>
#include <string.h>

#include "server/auth/cookie.h"
#include "server/auth/token.h"

/* IPv4 addresses are kept in their IPv6 form, ::ffff:a.b.c.d. */
typedef struct {
    struct in6_addr address;
    unsigned bits;
} network;

struct ks_login {
    const ks_auth_config *config;
    const char *default_token;
    ks_verifier *verifier;
    GArray *proxies; /* of network */
};

static struct in6_addr map_to_ipv6(struct in_addr address)
{
    struct in6_addr result = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(&result.s6_addr[12], &address, sizeof address);
    return result;
}

static bool add_proxy(ks_login *login, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    network added;
    struct in_addr ipv4_address;
    bool is_ipv4 = inet_pton(AF_INET, parts[0], &ipv4_address) == 1;
    guint64 bits = is_ipv4 ? 32 : 128;
    if (is_ipv4)
        added.address = map_to_ipv6(ipv4_address);
    else if (inet_pton(AF_INET6, parts[0], &added.address) != 1)
        return false;
    if (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, bits, &bits, NULL))
        return false;
    added.bits = bits + (is_ipv4 ? 96 : 0);
    g_array_append_val(login->proxies, added);
    return true;
}

ks_login *ks_login_new(const ks_auth_config *config, const char *default_token, GError **error)
{
    g_autoptr(ks_login) login = g_new(ks_login, 1);
    *login = (ks_login){config, default_token, NULL, g_array_new(FALSE, FALSE, sizeof(network))};
    if (config->jwt && !(login->verifier = ks_verifier_new(config->jwt, error)))
        return NULL;

    for (ks_config_text *const *proxy = config->trusted_proxies; proxy && *proxy; proxy++) {
        if (!add_proxy(login, (*proxy)->text)) {
            ks_config_fail(error, (*proxy)->location,
                           "a trusted proxy is an address or a network, such as 10.0.0.0/8");
            return NULL;
        }
    }
    if (!config->trusted_proxies) {
        add_proxy(login, "127.0.0.0/8");
        add_proxy(login, "::1");
    }
    return g_steal_pointer(&login);
}

void ks_login_free(ks_login *login)
{
    g_clear_pointer(&login->verifier, ks_verifier_free);
    g_array_unref(login->proxies);
    g_free(login);
}

static bool network_contains(const network *range, const struct in6_addr *address)
{
    unsigned whole_bytes = range->bits / 8, extra_bits = range->bits % 8;
    return memcmp(address, &range->address, whole_bytes) == 0 &&
           (extra_bits == 0 ||
            (address->s6_addr[whole_bytes] ^ range->address.s6_addr[whole_bytes]) >>
                    (8 - extra_bits) ==
                0);
}

static bool is_from_proxy(const ks_login *login, struct MHD_Connection *connection)
{
    const void *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    struct in6_addr address = ((const struct sockaddr *)client)->sa_family == AF_INET
                                  ? map_to_ipv6(((const struct sockaddr_in *)client)->sin_addr)
                                  : ((const struct sockaddr_in6 *)client)->sin6_addr;
    for (guint i = 0; i < login->proxies->len; i++)
        if (network_contains(&g_array_index(login->proxies, network, i), &address))
            return true;
    return false;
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
    if (!is_from_proxy(login, connection))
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
