/*
 * The libmicrohttpd front end. Each connection has a thread, which runs its requests from start to
 * end. Nothing is handed from thread to thread, and a slow query delays no other connection. Only
 * the main thread calls these functions.
 */
#pragma once

#include "server/http/exchange.h"

typedef struct ks_http ks_http;

/* Listens where the generation's configuration says. `generation` must last while it is in use. */
ks_http *ks_http_start(const ks_generation *generation, GError **error);

/* Sends new requests to `generation`. Returns when no request uses the earlier one any more. */
void ks_http_switch_generation(ks_http *http, const ks_generation *generation);

/* These return http://HOST:PORT, which `http` owns. Without `admin_listen`, the second is NULL. */
const char *ks_http_url(const ks_http *http);
const char *ks_http_admin_url(const ks_http *http);

/* Stops accepting, lets the requests in flight finish, and frees `http`. */
void ks_http_stop(ks_http *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_http, ks_http_stop)

/* Returns whether HOST:PORT can be reached only from this machine. */
bool ks_address_is_loopback(const char *address);
