/* The settings under `bisheng`. */
#include "api/bisheng/settings.h"

#include "config/sections.h"

static bool finish_minio(ks_reader *reader, void *section, const char *place)
{
    const ks_minio_config *minio = section;
    return !minio->access_key == !minio->secret_key ||
           ks_config_fail(reader->error, place, "give both access_key and secret_key, or neither");
}

static const ks_section minio_section = {
    .size = sizeof(ks_minio_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_minio_config, host, ks_read_text), "minio:9000"},
            {KS_SETTING(ks_minio_config, access_key, ks_read_text)},
            {KS_SETTING(ks_minio_config, secret_key, ks_read_text)},
            {KS_SETTING(ks_minio_config, bucket, ks_read_text), "bisheng"},
            {KS_SETTING(ks_minio_config, region, ks_read_text), "us-east-1"},
            {0},
        },
    .finish = finish_minio,
};

const ks_section ks_bisheng_section = {
    .size = sizeof(ks_bisheng_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_bisheng_config, redis_url, ks_read_text)},
            {KS_SETTING(ks_bisheng_config, admin_scope_ttl, ks_read_duration), "4h",
             .min = KS_SECONDS(1), .max = KS_SECONDS(365 * 86400)},
            {KS_SETTING(ks_bisheng_config, minio, ks_read_section), "", .section = &minio_section},
            {0},
        },
};
