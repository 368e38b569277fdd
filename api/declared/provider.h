/* The provider of the lists that the configuration declares under `lists`. */
#pragma once

#include "api/provider.h"

extern const ks_provider ks_declared_provider;
