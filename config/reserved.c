#include "config/reserved.h"

#include <glib.h>

const char *const ks_route_parameters[KS_N_ROUTES][4] = {
    [KS_ROUTE_PAGE] = {KS_CURSOR_PARAMETER, KS_PAGE_SIZE_PARAMETER, KS_SORT_PARAMETER},
    [KS_ROUTE_COUNT] = {KS_LIMIT_PARAMETER, KS_BY_PARAMETER, KS_SORT_PARAMETER},
    [KS_ROUTE_EXPORT] = {KS_FORMAT_PARAMETER, KS_SORT_PARAMETER},
    [KS_ROUTE_ITEM] = {KS_SORT_PARAMETER},
};

bool ks_is_reserved_sql_name(const char *name)
{
    static const char *const names[] = {"sub", "now", "owners", NULL};
    return g_strv_contains(names, name);
}

bool ks_is_reserved_path(const char *path)
{
    static const char *const paths[] = {KS_HEALTH_PATH, KS_READINESS_PATH, KS_METRICS_PATH,
                                        KS_OPENAPI_PATH, NULL};
    return g_strv_contains(paths, path);
}

bool ks_is_reserved_name(const char *name)
{
    g_autofree char *default_path = g_strconcat("/", name, NULL);
    return g_strv_contains(ks_route_parameters[KS_ROUTE_PAGE], name) ||
           ks_is_reserved_sql_name(name) || ks_is_reserved_path(default_path);
}
