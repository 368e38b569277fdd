/*
 * The libmicrohttpd front end. Each connection has a thread, which runs its requests from start
 * to end: nothing is handed from thread to thread, and a slow query holds up nobody else.
 */
#pragma once

#include "server/http/exchange.h"

typedef struct ks_http ks_http;

/* Listens on HOST:PORT, where port 0 is any free one. `generation` must last while it is in use. */
ks_http *ks_http_start(const char *address, const ks_generation *generation, GError **error);

/* New requests go to `generation`. Returns when those in flight have finished with the earlier one.
 */
void ks_http_switch_generation(ks_http *http, const ks_generation *generation);

/* http://HOST:PORT */
const char *ks_http_url(const ks_http *http);

/* Stops accepting, lets the requests in flight finish, and frees it. */
void ks_http_stop(ks_http *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_http, ks_http_stop)

/* Whether HOST:PORT can be reached only from this machine. */
bool ks_address_is_loopback(const char *address);
