/*
 * Finds a cookie in a request. libmicrohttpd's own parser will not do: from version 1.0 it stops at
 * the first value that the standard forbids, such as JSON, although browsers send such values.
 */
#pragma once

#include <microhttpd.h>

/* Returns the value of the first cookie with this name for g_free(), or NULL. */
char *ks_cookie_find(struct MHD_Connection *connection, const char *name);
