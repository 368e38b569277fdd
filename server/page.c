#include "server/routes.h"

const ks_fixed_route ks_page_routes[] = {{0}};
