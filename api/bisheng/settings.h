/* The settings under `bisheng`. */
#pragma once

#include "config/config.h"

typedef struct {
    const char *host;
    const char *access_key;
    const char *secret_key;
    const char *bucket;
    const char *region;
} ks_minio_config;

struct ks_bisheng_config {
    const char *redis_url;
    int64_t admin_scope_ttl;
    ks_minio_config *minio;
};
