/* The provider of BiSheng's lists, which the key `bisheng` turns on. */
#pragma once

#include "api/provider.h"

extern const ks_provider ks_bisheng_provider;
