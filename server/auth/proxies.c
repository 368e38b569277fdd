#include "server/auth/proxies.h"

#include <arpa/inet.h>
#include <string.h>

enum { IPV4_OFFSET = 12 };

/* IPv4 addresses are kept in their IPv6 form, ::ffff:a.b.c.d. */
typedef struct {
    struct in6_addr address;
    unsigned bits;
} network;

struct ks_proxies {
    GArray *networks;
};

static struct in6_addr map_to_ipv6(struct in_addr address)
{
    struct in6_addr result = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    memcpy(&result.s6_addr[IPV4_OFFSET], &address, sizeof address);
    return result;
}

/* Returns the number of bits that the address was written with, or 0 if `text` is not one. */
static unsigned parse_address(const char *text, struct in6_addr *address)
{
    struct in_addr ipv4;
    if (inet_pton(AF_INET, text, &ipv4) != 1)
        return inet_pton(AF_INET6, text, address) == 1 ? 128 : 0;
    *address = map_to_ipv6(ipv4);
    return 32;
}

static bool add_network(ks_proxies *proxies, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    network added;
    guint64 width = parse_address(parts[0], &added.address), bits = width;
    if (!width || (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, width, &bits, NULL)))
        return false;
    added.bits = bits + 128 - width;
    g_array_append_val(proxies->networks, added);
    return true;
}

ks_proxies *ks_proxies_new(ks_config_text *const *networks, GError **error)
{
    g_autoptr(ks_proxies) proxies = g_new(ks_proxies, 1);
    proxies->networks = g_array_new(FALSE, FALSE, sizeof(network));
    for (ks_config_text *const *each = networks; each && *each; each++) {
        if (!add_network(proxies, (*each)->text)) {
            ks_config_fail(error, (*each)->location,
                           "a trusted proxy is an address or a network, such as 10.0.0.0/8");
            return NULL;
        }
    }
    if (!networks) {
        add_network(proxies, "127.0.0.0/8");
        add_network(proxies, "::1");
    }
    return g_steal_pointer(&proxies);
}

void ks_proxies_free(ks_proxies *proxies)
{
    g_array_unref(proxies->networks);
    g_free(proxies);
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

static bool is_trusted(const ks_proxies *proxies, const struct in6_addr *address)
{
    for (guint i = 0; i < proxies->networks->len; i++)
        if (network_contains(&g_array_index(proxies->networks, network, i), address))
            return true;
    return false;
}

static struct in6_addr address_of(struct MHD_Connection *connection)
{
    const void *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    return ((const struct sockaddr *)client)->sa_family == AF_INET
               ? map_to_ipv6(((const struct sockaddr_in *)client)->sin_addr)
               : ((const struct sockaddr_in6 *)client)->sin6_addr;
}

bool ks_proxies_made_connection(const ks_proxies *proxies, struct MHD_Connection *connection)
{
    struct in6_addr address = address_of(connection);
    return is_trusted(proxies, &address);
}

static enum MHD_Result join_hops(void *hops, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                 const char *name, const char *value)
{
    if (g_ascii_strcasecmp(name, "X-Forwarded-For") == 0)
        g_string_append(g_string_append_c(hops, ','), value);
    return MHD_YES;
}

/* Some proxies add the port, as in 192.0.2.1:4711 and [2001:db8::1]:4711. */
static char *strip_port(char *hop)
{
    char *colon = strchr(hop, ':');
    if (*hop == '[')
        *strchrnul(++hop, ']') = '\0';
    else if (colon && !strchr(colon + 1, ':'))
        *colon = '\0';
    return hop;
}

char *ks_proxies_find_client(const ks_proxies *proxies, struct MHD_Connection *connection)
{
    struct in6_addr address = address_of(connection);
    g_autoptr(GString) hops = g_string_new(NULL);
    MHD_get_connection_values(connection, MHD_HEADER_KIND, join_hops, hops);
    for (char *comma; is_trusted(proxies, &address) && (comma = memrchr(hops->str, ',', hops->len));
         g_string_truncate(hops, comma - hops->str))
        if (!parse_address(strip_port(g_strstrip(comma + 1)), &address))
            return NULL;

    char text[INET6_ADDRSTRLEN];
    return g_strdup(IN6_IS_ADDR_V4MAPPED(&address)
                        ? inet_ntop(AF_INET, &address.s6_addr[IPV4_OFFSET], text, sizeof text)
                        : inet_ntop(AF_INET6, &address, text, sizeof text));
}
