/* The routes that are not lists. */
#pragma once

#include "server/http/exchange.h"

/* Fills in the response. */
typedef void (*ks_handler)(ks_exchange *x);

typedef struct {
    const char *path;
    ks_handler answer;
    bool (*is_on)(const ks_generation *generation); /* NULL for always */
} ks_fixed_route;

/* Each ends with an empty one. */
extern const ks_fixed_route ks_health_routes[], ks_openapi_routes[], ks_page_routes[];
