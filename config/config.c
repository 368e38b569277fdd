/* The server's own settings, and the rules that span sections. */
#include "config/config.h"

#include <string.h>

#include "config/reader.h"

enum { MIN_SECRET_LENGTH = 32 };

static const ks_config_extension *const *extensions_of(const ks_reader *reader)
{
    return reader->context;
}

/* Returns the reason why a secret must not be relied on, or NULL. */
static const char *find_weakness(const ks_reader *reader, const char *secret)
{
    for (const ks_config_extension *const *each = extensions_of(reader); *each; each++) {
        const char *weakness =
            (*each)->find_secret_weakness ? (*each)->find_secret_weakness(secret) : NULL;
        if (weakness)
            return weakness;
    }
    return strlen(secret) < MIN_SECRET_LENGTH ? "is shorter than 32 characters" : NULL;
}

static bool check_key_source(ks_reader *reader, const ks_jwt_config *jwt, const char *location)
{
    int n_sources = !!jwt->secret + !!jwt->public_key + !!jwt->jwks_url;
    bool can_discover = jwt->issuer && strstr(jwt->issuer, "://");
    if (n_sources > 1 || (n_sources == 0 && !can_discover))
        return ks_config_fail(reader->error, location,
                              "jwt needs exactly one of secret, public_key and jwks_url, "
                              "or else an issuer that is a URL");
    return !jwt->jwks_url || jwt->issuer || jwt->allow_any_issuer ||
           ks_config_fail(reader->error, location,
                          "jwks_url needs issuer, because a provider may sign for others with the "
                          "same keys; set issuer to your tokens' iss, or set allow_any_issuer");
}

static bool finish_jwt(ks_reader *reader, void *section, const char *location)
{
    ks_jwt_config *jwt = section;
    if (!check_key_source(reader, jwt, location))
        return false;
    if (!jwt->algorithm)
        jwt->algorithm = jwt->secret ? "HS256" : "RS256";
    if (!g_regex_match_simple(jwt->secret ? "^HS(256|384|512)$" : "^([RPE]S(256|384|512)|EdDSA)$",
                              jwt->algorithm, 0, 0))
        return ks_config_fail(reader->error, location,
                              "algorithm is HS256, HS384 or HS512 with a secret; otherwise it is "
                              "EdDSA, or RS, PS or ES with one of those numbers");
    for (ks_config_text *const *claim = jwt->required_claims; claim && *claim; claim++)
        if (!(*claim)->name)
            return ks_config_fail(reader->error, (*claim)->location,
                                  "write each required claim as NAME: VALUE");
    const char *weakness = jwt->secret ? find_weakness(reader, jwt->secret) : NULL;
    if (weakness && !jwt->allow_weak_secret)
        return ks_config_fail(reader->error, location,
                              "the JWT secret %s; change it, or set allow_weak_secret", weakness);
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
            {KS_SETTING(ks_jwt_config, audience, ks_read_texts)},
            {KS_SETTING(ks_jwt_config, required_claims, ks_read_pairs)},
            {KS_SETTING(ks_jwt_config, cookie, ks_read_text)},
            {KS_SETTING(ks_jwt_config, leeway, ks_read_duration), .max = KS_SECONDS(600)},
            {KS_SETTING(ks_jwt_config, allow_weak_secret, ks_read_flag)},
            {KS_SETTING(ks_jwt_config, allow_no_expiry, ks_read_flag)},
            {KS_SETTING(ks_jwt_config, allow_any_issuer, ks_read_flag)},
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
        const char *weakness = find_weakness(reader, key->text);
        if (weakness)
            return ks_config_fail(reader->error, key->location,
                                  "a cursor key %s; make one with `openssl rand -hex 32`",
                                  weakness);
    }
    if (config->cursor_keys)
        return true;

    const char *secret = config->auth && config->auth->jwt ? config->auth->jwt->secret : NULL;
    if (!secret || find_weakness(reader, secret))
        return ks_config_fail(reader->error, location,
                              "cursor_keys is required unless there is a strong JWT secret; "
                              "make a key with `openssl rand -hex 32`");
    ks_config_text *key = ks_reader_keep(reader, g_new0(ks_config_text, 1));
    key->text = secret;
    config->cursor_keys = ks_reader_keep(reader, g_new0(ks_config_text *, 2));
    config->cursor_keys[0] = key;
    return true;
}

/* Browsers send origins in this form only, so any other form would silently match nothing. */
static bool check_origins(ks_reader *reader, ks_config_text *const *origins)
{
    for (; origins && *origins; origins++)
        if (!g_regex_match_simple("^(\\*|[a-z][a-z0-9+.-]*://[^/?#*\\s]+)$", (*origins)->text,
                                  G_REGEX_CASELESS, 0))
            return ks_config_fail(reader->error, (*origins)->location,
                                  "an origin is SCHEME://HOST[:PORT], with no slash at the end");
    return true;
}

static bool check_database_url(ks_reader *reader, const char *url, const char *location)
{
    for (const ks_config_extension *const *each = extensions_of(reader); *each; each++) {
        const char *fault =
            (*each)->find_database_url_fault ? (*each)->find_database_url_fault(url) : NULL;
        if (fault)
            return ks_config_fail(reader->error, location, "%s", fault);
    }
    return true;
}

static bool finish_extensions(ks_reader *reader, ks_config *config, const char *location)
{
    const ks_config_extension *const *extensions = extensions_of(reader);
    bool has_lists = false;
    for (size_t i = 0; extensions[i]; i++) {
        void *settings = config->extension_settings[i];
        has_lists |= settings != NULL;
        if (settings && extensions[i]->finish &&
            !extensions[i]->finish(config, settings, location, reader->error))
            return false;
    }
    return has_lists ||
           ks_config_fail(reader->error, location, "there is nothing to serve: add lists");
}

static bool finish_config(ks_reader *reader, void *section, const char *location)
{
    ks_config *config = section;
    if (config->database && !check_database_url(reader, config->database, location))
        return false;
    if (reader->needs == KS_NEED_OPENFGA && !config->openfga)
        return ks_config_fail(reader->error, location, "openfga is required");
    if (reader->needs & KS_NEED_CURSOR_KEYS && !finish_cursor_keys(reader, config, location))
        return false;
    if (reader->needs != KS_NEED_ALL)
        return true;

    if (!config->auth)
        return ks_config_fail(reader->error, location, "%s", AUTH_FORMS);
    if (MAX(config->pool_per_list, config->pool_per_caller) > config->pool_size)
        return ks_config_fail(reader->error, location,
                              "pool_per_list and pool_per_caller cannot exceed pool_size");
    return finish_extensions(reader, config, location) &&
           check_origins(reader, config->cors_origins);
}

static KS_READER(read_address)
{
    return ks_read_text(reader, setting, node, field) &&
           (g_regex_match_simple("^([^\\s:/]+|\\[\\S+\\]):[0-9]{1,5}$", *(const char **)field, 0,
                                 0) ||
            ks_config_fail(reader->error, ks_reader_location(reader, node),
                           "%s is not HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080",
                           setting->name));
}

static KS_READER(read_log_caller)
{
    static const char *const names[] = {[KS_LOG_CALLER_PLAIN] = "plain",
                                        [KS_LOG_CALLER_HASH] = "hash",
                                        [KS_LOG_CALLER_OMIT] = "omit"};
    const char *text = NULL;
    if (!ks_read_text(reader, setting, node, &text))
        return false;
    for (ks_log_caller choice = 0; choice < G_N_ELEMENTS(names); choice++) {
        if (g_strcmp0(text, names[choice]) == 0) {
            *(ks_log_caller *)field = choice;
            return true;
        }
    }
    return ks_config_fail(reader->error, ks_reader_location(reader, node),
                          "log_caller is plain, hash or omit");
}

/* Only KS_NEED_ALL includes this bit. */
enum { FOR_SERVING = 1 << 7 };

#define SERVING(member, reader) KS_SETTING(ks_config, member, reader), .needed_for = FOR_SERVING

static const ks_section config_section = {
    .size = sizeof(ks_config),
    .settings =
        (const ks_setting[]){
            {SERVING(listen, read_address), .fallback = "127.0.0.1:8080"},
            {SERVING(admin_listen, read_address)},
            {KS_SETTING(ks_config, database, ks_read_text), .required = true,
             .needed_for = KS_NEED_DATABASE},
            {SERVING(pool_size, ks_read_number), .fallback = "16", .min = 1, .max = 1000},
            {SERVING(pool_per_list, ks_read_number), .min = 1, .max = 1000},
            {SERVING(pool_per_caller, ks_read_number), .min = 1, .max = 1000},
            {SERVING(pool_wait, ks_read_duration), .fallback = "2s", .max = KS_SECONDS(3600)},
            {SERVING(timeout, ks_read_duration), .fallback = "10s", .min = KS_SECONDS(0.05),
             .max = KS_SECONDS(3600)},
            {SERVING(client_timeout, ks_read_duration), .fallback = "30s", .min = KS_SECONDS(0.1),
             .max = KS_SECONDS(3600)},
            {SERVING(max_connections, ks_read_number), .fallback = "4096", .min = 1, .max = 100000},
            {SERVING(max_exports, ks_read_number), .fallback = "4", .min = 1, .max = 1000},
            {SERVING(request_memory, ks_read_size), .min = KS_MIN_REQUEST_MEMORY,
             .max = INT64_C(1) << 40},
            {SERVING(scan_budget, ks_read_number), .fallback = "200000", .min = 1,
             .max = 1000000000},
            {SERVING(log_requests, ks_read_flag), .fallback = "true"},
            {SERVING(log_caller, read_log_caller), .fallback = "plain"},
            {SERVING(page, ks_read_flag)},
            {SERVING(cors_origins, ks_read_texts)},
            {KS_SETTING(ks_config, cursor_keys, ks_read_texts), .needed_for = KS_NEED_CURSOR_KEYS},
            {KS_SETTING(ks_config, auth, ks_read_section), .section = &auth_section,
             .needed_for = KS_NEED_CURSOR_KEYS},
            {KS_SETTING(ks_config, openfga, ks_read_section), .section = &ks_openfga_section,
             .needed_for = KS_NEED_OPENFGA},
            {0},
        },
    .finish = finish_config,
};

/* Returns the server's own settings, followed by one for each extension and by an empty one. */
static GArray *list_settings(const ks_config_extension *const *extensions)
{
    GArray *settings = g_array_new(TRUE, FALSE, sizeof(ks_setting));
    for (const ks_setting *own = config_section.settings; own->name; own++)
        g_array_append_vals(settings, own, 1);
    for (size_t i = 0; extensions[i]; i++) {
        ks_setting added = *extensions[i]->setting;
        added.offset = offsetof(ks_config, extension_settings) + i * sizeof(void *);
        added.needed_for = FOR_SERVING;
        g_array_append_val(settings, added);
    }
    return settings;
}

ks_config *ks_config_parse(const char *name, const char *text, size_t length, ks_config_needs needs,
                           const ks_config_extension *const *extensions, GError **error)
{
    g_autoptr(GArray) settings = list_settings(extensions);
    ks_section extended = config_section;
    extended.size += ks_array_length(extensions) * sizeof(void *);
    extended.settings = &g_array_index(settings, ks_setting, 0);

    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    ks_reader reader = {
        .file = name, .memory = memory, .needs = needs, .context = extensions, .error = error};
    ks_config *config = ks_read_document(&reader, text, length, &extended);
    if (config)
        config->memory = g_steal_pointer(&memory);
    return config;
}

ks_config *ks_config_ref(const ks_config *config)
{
    g_ptr_array_ref(config->memory);
    return (ks_config *)config;
}

void ks_config_unref(ks_config *config)
{
    if (config)
        g_ptr_array_unref(config->memory);
}
