/* The settings under `bisheng`. The configuration owns them. Durations are microseconds. */
#pragma once

#include "config/config.h"

typedef struct {
    const char *host;
    const char *access_key;
    const char *secret_key;
    const char *bucket;
    const char *region;
} ks_minio_config;

typedef struct {
    const char *redis_url;
    int64_t admin_scope_ttl;
    int64_t hold_per_user;
    const char *alembic_version;
    ks_minio_config *minio;
} ks_bisheng_config;

extern const ks_config_extension ks_bisheng_settings;
