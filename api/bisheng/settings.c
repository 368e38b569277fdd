#include "api/bisheng/settings.h"

#include "api/bisheng/access/hold.h"
#include "config/reader.h"

static bool finish_minio(ks_reader *reader, void *section, const char *location)
{
    const ks_minio_config *minio = section;
    return !minio->access_key == !minio->secret_key ||
           ks_config_fail(reader->error, location,
                          "give both access_key and secret_key, or neither");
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

static const ks_section bisheng_section = {
    .size = sizeof(ks_bisheng_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_bisheng_config, redis_url, ks_read_text)},
            {KS_SETTING(ks_bisheng_config, admin_scope_ttl, ks_read_duration), "4h",
             .min = KS_SECONDS(1), .max = KS_SECONDS(365 * 86400)},
            {KS_SETTING(ks_bisheng_config, hold_per_user, ks_read_duration), "30ms",
             .max = KS_SECONDS(10)},
            {KS_SETTING(ks_bisheng_config, alembic_version, ks_read_text)},
            {KS_SETTING(ks_bisheng_config, minio, ks_read_section), "", .section = &minio_section},
            {0},
        },
};

/* BiSheng's own tokens must be accepted, so its cookie and its issuer become the defaults. */
static bool finish_settings(ks_config *config, void *settings, const char *location, GError **error)
{
    ks_jwt_config *jwt = config->auth->jwt;
    if (!jwt || !jwt->secret || !config->openfga)
        return ks_config_fail(error, location, "bisheng needs auth.jwt.secret and openfga");
    jwt->cookie = jwt->cookie ? jwt->cookie : "access_token_cookie";
    jwt->issuer = jwt->issuer ? jwt->issuer : "bisheng";

    const ks_bisheng_config *bisheng = settings;
    config->openfga->arrival_memory =
        MAX(config->openfga->arrival_memory, ks_hold_longest(bisheng->hold_per_user));
    return true;
}

/* Anyone can sign an admin's token with the secret that BiSheng's source falls back on. */
static const char *find_published_secret(const char *secret)
{
    static const char PUBLISHED_SHA256[] =
        "812241a502c9a954d03ecb7e15ce252307b29978ac628d775117f74a438ca4f5";
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1);
    return g_str_equal(digest, PUBLISHED_SHA256)
               ? "is BiSheng's published default, which anyone can use"
               : NULL;
}

/* BiSheng's configuration holds the password as a Fernet token, which starts with gAAAA. */
static const char *find_encrypted_password(const char *url)
{
    return g_regex_match_simple("://[^:/@]*:gAAAA[\\w%=-]{40,}@", url, 0, 0)
               ? "the database password is still BiSheng's ciphertext; "
                 "print the working URL with bisheng-env.py"
               : NULL;
}

const ks_config_extension ks_bisheng_settings = {
    .setting = &(
        const ks_setting){.name = "bisheng", .read = ks_read_section, .section = &bisheng_section},
    .finish = finish_settings,
    .find_secret_weakness = find_published_secret,
    .find_database_url_fault = find_encrypted_password,
};
