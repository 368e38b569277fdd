/*
 * Reads the many ways in which a URL asks for TLS. The result is in libpq's terms for every
 * database: the client settings sslmode, sslrootcert, sslcert, sslkey, sslpassword and sslcrl.
 */
#pragma once

#include "db/url/url.h"

/* Each mode is stricter than the one before it. */
typedef enum {
    KS_TLS_UNSTATED,
    KS_TLS_DISABLE,
    KS_TLS_ALLOW,
    KS_TLS_PREFER,
    KS_TLS_REQUIRE,
    KS_TLS_VERIFY_CA,
    KS_TLS_VERIFY_FULL,
} ks_tls_mode;

/* What an option asks for. Both texts are word lists of keys, as db/url/options.h defines them. */
typedef struct {
    const char *keys;
    const char *values;
    ks_tls_mode least;
    /* The mode is at least this, unless another option settles it. */
    ks_tls_mode by_default;
    bool settles;
} ks_tls_rule;

/*
 * Takes the URL's TLS options. If they differ, the strictest counts. `own_rules` is NULL, or ends
 * with an empty rule and precedes the common rules. `has_default_key` says that the client library
 * would find a private key that the URL does not name.
 */
bool ks_url_take_tls(ks_url *url, const ks_tls_rule *own_rules, bool has_default_key,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

ks_tls_mode ks_url_tls_mode(const ks_url *url);
