/*
 * Knows which addresses belong to trusted proxies, and so what a client's own address is. A set of
 * proxies never changes, so it is thread-safe.
 */
#pragma once

#include <microhttpd.h>

#include "config/config.h"

typedef struct ks_proxies ks_proxies;

/* `networks` is `auth.trusted_proxies`. If it is NULL, the loopback addresses are trusted. */
ks_proxies *ks_proxies_new(ks_config_text *const *networks, GError **error);
void ks_proxies_free(ks_proxies *proxies);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_proxies, ks_proxies_free)

/* Tells whether the connection itself comes from a trusted proxy. */
bool ks_proxies_made_connection(const ks_proxies *proxies, struct MHD_Connection *connection);

/*
 * Returns the client's address, for g_free(). Each proxy appends the address of its own client to
 * X-Forwarded-For, and whatever comes before that may be forged. So this goes back from the
 * connection to the first address that is not a trusted proxy. Returns NULL if that is malformed.
 */
char *ks_proxies_find_client(const ks_proxies *proxies, struct MHD_Connection *connection);
