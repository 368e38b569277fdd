#include "server/routes.h"

const ks_fixed_route ks_openapi_routes[] = {{0}};
