/* The names and paths that keysetd uses itself, and that a configuration therefore cannot use. */
#pragma once

#include <stdbool.h>

#define KS_CURSOR_PARAMETER "cursor"
#define KS_PAGE_SIZE_PARAMETER "page_size"
#define KS_SORT_PARAMETER "sort"
#define KS_LIMIT_PARAMETER "limit"
#define KS_BY_PARAMETER "by"
#define KS_FORMAT_PARAMETER "format"

#define KS_HEALTH_PATH "/healthz"
#define KS_READINESS_PATH "/readyz"
#define KS_METRICS_PATH "/metrics"
#define KS_OPENAPI_PATH "/openapi.json"

/* What a request asks of a list. */
typedef enum {
    KS_ROUTE_PAGE,
    KS_ROUTE_COUNT,
    KS_ROUTE_EXPORT,
    KS_ROUTE_ITEM,
    KS_N_ROUTES
} ks_route;

/* A declared list takes these query parameters beside its filters. Each row ends with NULL. */
extern const char *const ks_route_parameters[KS_N_ROUTES][4];

/* Returns whether keysetd supplies `:name` or `{name}` itself, as it does for `sub`. */
bool ks_is_reserved_sql_name(const char *name);

/* Returns whether the server answers at `path` itself. */
bool ks_is_reserved_path(const char *path);

/* Returns whether `name` would be refused for a filter, or for a list that has no `path`. */
bool ks_is_reserved_name(const char *name);
