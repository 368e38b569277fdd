/* The demo of BiSheng's lists: a generated SQLite database, a model and tuples. */
#pragma once

#include "api/provider_demo.h"

extern const ks_provider_demo ks_bisheng_demo;
