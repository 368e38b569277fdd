/*
 * Sends an export at its client's pace. libmicrohttpd asks for more bytes when the socket has room,
 * and only then is the next part read. Each part takes the newest generation, so a slow client
 * never delays a reload. All of it runs on the thread of the connection.
 */
#pragma once

#include "server/http/handler.h"

/* Gives the request an export, or else answers that it cannot have one and returns false. */
bool ks_export_stream_admit(ks_exchange *exchange);

/* Frees the request's export, if it has one, and lets another begin. */
void ks_export_stream_release(ks_exchange *exchange);

/*
 * Returns a response that starts with the part which the exchange holds. It takes over all that the
 * exchange owns, and finishes the exchange when the transfer ends.
 */
struct MHD_Response *ks_export_stream_new(const ks_exchange *exchange);
