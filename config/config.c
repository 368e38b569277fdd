/* The server's settings, and the rules that span sections. */
#include "config/config.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "config/sections.h"
#include "util/error.h"

enum { MAX_FILE_BYTES = 1 << 20 };

/* Anyone can sign an admin's token with the secret that BiSheng's source falls back on. */
static const char PUBLISHED_SECRET_SHA256[] =
    "812241a502c9a954d03ecb7e15ce252307b29978ac628d775117f74a438ca4f5";

KS_DEFINE_QUARK(ks_config_error)

size_t ks_array_length(const void *array)
{
    size_t count = 0;
    while (array && ((void *const *)array)[count])
        count++;
    return count;
}

bool ks_config_fail(GError **error, const char *location, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, KS_CONFIG_ERROR, 0, "%s: %s", location, message);
    return false;
}

/* Why a secret must not be relied on, or NULL. */
static const char *weakness(const char *secret)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1);
    if (g_str_equal(digest, PUBLISHED_SECRET_SHA256))
        return "is BiSheng's published default, which anyone can use";
    return strlen(secret) < KS_MIN_SECRET_LENGTH ? "is shorter than 32 characters" : NULL;
}

static bool finish_jwt(ks_reader *reader, void *section, const char *location)
{
    ks_jwt_config *jwt = section;
    if (!!jwt->secret + !!jwt->public_key + !!jwt->jwks_url != 1)
        return ks_config_fail(reader->error, location,
                              "jwt needs exactly one of secret, public_key and jwks_url");
    if (!jwt->algorithm)
        jwt->algorithm = jwt->secret ? "HS256" : "RS256";
    if (!g_regex_match_simple(jwt->secret ? "^HS256$" : "^(RS|ES)256$", jwt->algorithm, 0, 0))
        return ks_config_fail(reader->error, location,
                              "algorithm is HS256 with a secret, and else RS256 or ES256");
    if (jwt->secret && !jwt->allow_weak_secret && weakness(jwt->secret))
        return ks_config_fail(reader->error, location,
                              "the JWT secret %s; change it, or set allow_weak_secret",
                              weakness(jwt->secret));
    return true;
}

static const ks_section jwt_section = {
    .size = sizeof(ks_jwt_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_jwt_config, secret, ks_read_text)},
            {KS_SETTING(ks_jwt_config, public_key, ks_read_text)},
            {KS_SETTING(ks_jwt_config, jwks_url, ks_read_text)},
            {KS_SETTING(ks_jwt_config, ca_file, ks_read_text)},
            {KS_SETTING(ks_jwt_config, algorithm, ks_read_text)},
            {KS_SETTING(ks_jwt_config, issuer, ks_read_text)},
            {KS_SETTING(ks_jwt_config, audience, ks_read_text)},
            {KS_SETTING(ks_jwt_config, cookie, ks_read_text)},
            {KS_SETTING(ks_jwt_config, leeway, ks_read_duration), .max = KS_SECONDS(600)},
            {KS_SETTING(ks_jwt_config, allow_weak_secret, ks_read_flag)},
            {0},
        },
    .finish = finish_jwt,
};

static const char AUTH_FORMS[] = "auth needs either jwt or header, or must be `auth: none`";

static KS_READER(read_no_auth)
{
    const char *text = NULL;
    if (!ks_read_text(reader, setting, node, &text))
        return false;
    ((ks_auth_config *)field)->is_none = text && g_ascii_strcasecmp(text, "none") == 0;
    return true;
}

static bool finish_auth(ks_reader *reader, void *section, const char *location)
{
    const ks_auth_config *auth = section;
    return auth->is_none + !!auth->jwt + !!auth->header == 1 ||
           ks_config_fail(reader->error, location, "%s", AUTH_FORMS);
}

static const ks_section auth_section = {
    .size = sizeof(ks_auth_config),
    .settings =
        (const ks_setting[]){
            {KS_SETTING(ks_auth_config, jwt, ks_read_section), .section = &jwt_section},
            {KS_SETTING(ks_auth_config, header, ks_read_text)},
            {KS_SETTING(ks_auth_config, trusted_proxies, ks_read_texts)},
            {KS_SETTING(ks_auth_config, claims, ks_read_pairs)},
            {0},
        },
    .shorthand = read_no_auth,
    .finish = finish_auth,
};

static bool finish_cursor_keys(ks_reader *reader, ks_config *config, const char *location)
{
    for (size_t i = 0; i < ks_array_length(config->cursor_keys); i++) {
        const ks_config_text *key = config->cursor_keys[i];
        if (weakness(key->text))
            return ks_config_fail(reader->error, key->location,
                                  "a cursor key %s; make one with `openssl rand -hex 32`",
                                  weakness(key->text));
    }
    if (config->cursor_keys)
        return true;

    const char *secret = config->auth && config->auth->jwt ? config->auth->jwt->secret : NULL;
    if (!secret || weakness(secret))
        return ks_config_fail(reader->error, location,
                              "cursor_keys is required unless there is a strong JWT secret; "
                              "make a key with `openssl rand -hex 32`");
    ks_config_text *key = ks_reader_keep(reader, g_new0(ks_config_text, 1));
    key->text = secret;
    config->cursor_keys = ks_reader_keep(reader, g_new0(ks_config_text *, 2));
    config->cursor_keys[0] = key;
    return true;
}

static bool finish_bisheng(ks_reader *reader, ks_config *config, const char *location)
{
    ks_jwt_config *jwt = config->auth->jwt;
    if (!jwt || !jwt->secret || !config->openfga)
        return ks_config_fail(reader->error, location, "bisheng needs auth.jwt.secret and openfga");
    jwt->cookie = jwt->cookie ? jwt->cookie : "access_token_cookie";
    jwt->issuer = jwt->issuer ? jwt->issuer : "bisheng";
    return true;
}

static bool finish_lists(ks_reader *reader, const ks_config *config)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; config->lists && config->lists[i]; i++) {
        const ks_list_config *list = config->lists[i];
        if (!g_hash_table_add(names, (void *)list->name))
            return ks_config_fail(reader->error, list->location, "a second list is named %s",
                                  list->name);
        if (!list->permission->is_public && !config->openfga)
            return ks_config_fail(reader->error, list->permission->location,
                                  "this permission needs an openfga section");
    }
    return true;
}

/* A browser never sends an origin in any other form, so it would silently match nothing. */
static bool finish_origins(ks_reader *reader, ks_config_text *const *origins)
{
    for (; origins && *origins; origins++)
        if (!g_regex_match_simple("^(\\*|[a-z][a-z0-9+.-]*://[^/?#*\\s]+)$", (*origins)->text,
                                  G_REGEX_CASELESS, 0))
            return ks_config_fail(reader->error, (*origins)->location,
                                  "an origin is SCHEME://HOST[:PORT], with no slash at the end");
    return true;
}

static bool finish_config(ks_reader *reader, void *section, const char *location)
{
    ks_config *config = section;
    if (config->database &&
        g_regex_match_simple("://[^:/@]*:gAAAA[\\w%=-]{40,}@", config->database, 0, 0))
        return ks_config_fail(reader->error, location,
                              "the database password is still BiSheng's ciphertext; "
                              "print the working URL with bisheng-env.py");
    if (reader->needs == KS_NEED_OPENFGA && !config->openfga)
        return ks_config_fail(reader->error, location, "openfga is required");
    if (reader->needs & KS_NEED_CURSOR_KEYS && !finish_cursor_keys(reader, config, location))
        return false;
    if (reader->needs != KS_NEED_ALL)
        return true;

    if (!config->auth)
        return ks_config_fail(reader->error, location, "%s", AUTH_FORMS);
    if (!config->lists && !config->bisheng)
        return ks_config_fail(reader->error, location, "there is nothing to serve: add lists");
    return finish_lists(reader, config) && finish_origins(reader, config->cors_origins) &&
           (!config->bisheng || finish_bisheng(reader, config, location));
}

static KS_READER(read_address)
{
    return ks_read_text(reader, setting, node, field) &&
           (g_regex_match_simple("^([^\\s:/]+|\\[\\S+\\]):[0-9]{1,5}$", *(const char **)field, 0,
                                 0) ||
            ks_config_fail(reader->error, ks_reader_location(reader, node),
                           "listen is not HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080"));
}

enum { FOR_SERVING = 1 << 7 };

#define SERVING(member, reader) KS_SETTING(ks_config, member, reader), .needed_for = FOR_SERVING

static const ks_section config_section = {
    .size = sizeof(ks_config),
    .settings =
        (const ks_setting[]){
            {SERVING(listen, read_address), .fallback = "127.0.0.1:8080"},
            {KS_SETTING(ks_config, database, ks_read_text), .required = true,
             .needed_for = KS_NEED_DATABASE},
            {SERVING(pool_size, ks_read_number), .fallback = "16", .min = 1, .max = 1000},
            {SERVING(timeout, ks_read_duration), .fallback = "10s", .min = KS_SECONDS(0.05),
             .max = KS_SECONDS(3600)},
            {SERVING(client_timeout, ks_read_duration), .fallback = "30s", .min = KS_SECONDS(0.1),
             .max = KS_SECONDS(3600)},
            {SERVING(max_connections, ks_read_number), .fallback = "4096", .min = 1, .max = 100000},
            {SERVING(scan_budget, ks_read_number), .fallback = "200000", .min = 1,
             .max = 1000000000},
            {SERVING(log_requests, ks_read_flag), .fallback = "true"},
            {SERVING(page, ks_read_flag)},
            {SERVING(cors_origins, ks_read_texts)},
            {KS_SETTING(ks_config, cursor_keys, ks_read_texts), .needed_for = KS_NEED_CURSOR_KEYS},
            {KS_SETTING(ks_config, auth, ks_read_section), .section = &auth_section,
             .needed_for = KS_NEED_CURSOR_KEYS},
            {KS_SETTING(ks_config, openfga, ks_read_section), .section = &ks_openfga_section,
             .needed_for = KS_NEED_OPENFGA},
            {SERVING(bisheng, ks_read_section), .section = &ks_bisheng_section},
            {SERVING(lists, ks_read_sections), .section = &ks_list_section},
            {0},
        },
    .finish = finish_config,
};

ks_config *ks_config_parse(const char *name, const char *text, size_t length, ks_config_needs needs,
                           GError **error)
{
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    ks_reader reader = {.file = name, .memory = memory, .needs = needs, .error = error};
    ks_config *config = ks_read_document(&reader, text, length, &config_section);
    if (config)
        config->memory = g_steal_pointer(&memory);
    return config;
}

bool ks_config_read_file(const char *path, size_t limit, char **text, size_t *length,
                         GError **error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return ks_config_fail(error, path, "%s", g_strerror(errno));
    g_autofree char *content = g_malloc(limit + 2);
    size_t size = fread(content, 1, limit + 1, file);
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    if (failure)
        return ks_config_fail(error, path, "%s", g_strerror(failure));
    if (size > limit)
        return ks_config_fail(error, path, "the file is larger than %zu KiB", limit >> 10);

    content[size] = '\0';
    *text = g_steal_pointer(&content);
    if (length)
        *length = size;
    return true;
}

ks_config *ks_config_load(const char *path, ks_config_needs needs, GError **error)
{
    g_autofree char *text = NULL;
    size_t length = 0;
    if (!ks_config_read_file(path, MAX_FILE_BYTES, &text, &length, error))
        return NULL;
    return ks_config_parse(path, text, length, needs, error);
}

ks_config *ks_config_ref(const ks_config *config)
{
    g_ptr_array_ref(config->memory);
    return (ks_config *)config;
}

void ks_config_free(ks_config *config)
{
    if (config)
        g_ptr_array_unref(config->memory);
}
