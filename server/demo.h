/* What the demo adds to an ordinary server. The demo command owns it, and it never changes. */
#pragma once

#include "config/config.h"

typedef struct ks_demo {
    const char *default_token; /* This is used for a request that brings no token. */
    /* This tells the web page who the users are, what they see, and their tokens. */
    const char *users_json;
    const char *files_json; /* This gives the page the files that declare each list. */
    const char *config_path;
    void (*on_start)(const struct ks_demo *demo, const ks_config *config, const char *url);
} ks_demo;
