/* The routes that are not lists. */
#pragma once

#include "server/http/handler.h"

/* Each returns its handler for the exchange's path, or NULL if the path is not one of its own. */
ks_handler ks_route_health(const ks_exchange *exchange);
ks_handler ks_route_openapi(const ks_exchange *exchange);
ks_handler ks_route_web_page(const ks_exchange *exchange);
