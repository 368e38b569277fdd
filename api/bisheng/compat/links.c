#include "api/bisheng/compat/links.h"

#include <sodium.h>
#include <string.h>

enum { HASH_SIZE = crypto_hash_sha256_BYTES };

struct ks_signer {
    const ks_minio_config *minio;
    uint8_t key[HASH_SIZE];
    const char *query;    /* These two strings are stored after the struct, in the same block. */
    const char *preamble; /* This is the start of the text to sign. */
};

static void sign(uint8_t out[HASH_SIZE], const void *key, size_t key_size, const char *text)
{
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, key, key_size);
    crypto_auth_hmacsha256_update(&state, (const uint8_t *)text, strlen(text));
    crypto_auth_hmacsha256_final(&state, out);
}

ks_signer *ks_signer_new(const ks_minio_config *minio, time_t now)
{
    /*
     * A link stays the same for an hour, so that browsers can cache the image. It is valid for a
     * week.
     */
    now -= now % 3600;
    char day[sizeof "20250102"], timestamp[sizeof "20250102T030405Z"];
    struct tm fields;
    strftime(timestamp, sizeof timestamp, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &fields));
    g_strlcpy(day, timestamp, sizeof day);

    g_autofree char *scope = g_strconcat(day, "/", minio->region, "/s3/aws4_request", NULL);
    g_autofree char *credential =
        g_strconcat(minio->access_key ? minio->access_key : "", "/", scope, NULL);
    g_autofree char *escaped = g_uri_escape_string(credential, NULL, FALSE);
    g_autofree char *query = g_strconcat(
        "X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=", escaped, "&X-Amz-Date=", timestamp,
        "&X-Amz-Expires=604800&X-Amz-SignedHeaders=host", NULL);
    g_autofree char *preamble =
        g_strconcat("AWS4-HMAC-SHA256\n", timestamp, "\n", scope, "\n", NULL);

    size_t query_size = strlen(query) + 1, preamble_size = strlen(preamble) + 1;
    ks_signer *signer = g_malloc(sizeof *signer + query_size + preamble_size);
    signer->minio = minio;
    signer->query = memcpy(signer + 1, query, query_size);
    signer->preamble = memcpy((char *)(signer + 1) + query_size, preamble, preamble_size);

    g_autofree char *secret = g_strconcat("AWS4", minio->secret_key, NULL);
    sign(signer->key, secret, strlen(secret), day);
    sign(signer->key, signer->key, HASH_SIZE, minio->region);
    sign(signer->key, signer->key, HASH_SIZE, "s3");
    sign(signer->key, signer->key, HASH_SIZE, "aws4_request");
    return signer;
}

void ks_signer_write(const ks_signer *signer, const char *object, GString *out)
{
    size_t path_start = out->len;
    g_string_append_c(out, '/');
    g_string_append_uri_escaped(out, signer->minio->bucket, NULL, FALSE);
    g_string_append_c(out, '/');
    g_string_append_uri_escaped(out, object + (object[0] == '/'), "/", FALSE);
    if (!signer->minio->access_key)
        return;

    uint8_t hash[HASH_SIZE];
    char hex[2 * HASH_SIZE + 1];
    g_autofree char *request =
        g_strconcat("GET\n", out->str + path_start, "\n", signer->query,
                    "\nhost:", signer->minio->host, "\n\nhost\nUNSIGNED-PAYLOAD", NULL);
    crypto_hash_sha256(hash, (const uint8_t *)request, strlen(request));
    g_autofree char *text =
        g_strconcat(signer->preamble, sodium_bin2hex(hex, sizeof hex, hash, HASH_SIZE), NULL);
    sign(hash, signer->key, HASH_SIZE, text);
    g_string_append_printf(out, "?%s&X-Amz-Signature=%s", signer->query,
                           sodium_bin2hex(hex, sizeof hex, hash, HASH_SIZE));
}
