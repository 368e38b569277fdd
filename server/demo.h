/* What the demo adds to an ordinary server. */
#pragma once

#include "config/config.h"

typedef struct ks_demo {
    const char *default_token; /* for a request that brings none */
    const char *users_json;    /* for the page: their names, what they see, and their tokens */
    void (*on_start)(const ks_config *config, const char *url);
} ks_demo;
