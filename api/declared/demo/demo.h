/* The demo of a declared list: a store of documents, with teams, folders and single shares. */
#pragma once

#include "api/provider_demo.h"

extern const ks_provider_demo ks_declared_demo;
