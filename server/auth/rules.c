#include "server/auth/rules.h"

#include "util/format.h"

struct ks_token_rules {
    const ks_jwt_config *config;
    char *wrong_algorithm;
    GPtrArray *wrong_claims; /* This has a reason for each of the `required_claims`. */
};

ks_token_rules *ks_token_rules_new(const ks_jwt_config *config)
{
    ks_token_rules *rules = g_new(ks_token_rules, 1);
    *rules = (ks_token_rules){
        config,
        g_strdup_printf("The token's algorithm is not %s, the server's auth.jwt.algorithm.",
                        config->algorithm),
        g_ptr_array_new_with_free_func(g_free),
    };
    for (ks_config_text *const *claim = config->required_claims; claim && *claim; claim++)
        g_ptr_array_add(rules->wrong_claims,
                        g_strdup_printf("The token's %s is not what the server's "
                                        "auth.jwt.required_claims asks for.",
                                        (*claim)->name));
    return rules;
}

void ks_token_rules_free(ks_token_rules *rules)
{
    g_free(rules->wrong_algorithm);
    g_ptr_array_unref(rules->wrong_claims);
    g_free(rules);
}

static bool is_text(const json_t *value, const char *expected)
{
    return g_strcmp0(json_string_value(value), expected) == 0;
}

static bool is_or_contains_text(const json_t *value, const char *expected)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (is_text(json_array_get(value, i), expected))
            return true;
    return is_text(value, expected);
}

const char *ks_token_header_fault(const ks_token_rules *rules, const json_t *header)
{
    if (!is_text(json_object_get(header, "alg"), rules->config->algorithm))
        return rules->wrong_algorithm;
    if (json_object_get(header, "crit"))
        return "The token's crit names an extension that the server does not know.";
    /* A provider signs other things with the same key, such as notices of a logout. */
    const char *type = json_string_value(json_object_get(header, "typ"));
    return type && !g_regex_match_simple("^(application/)?(at\\+)?jwt$", type, G_REGEX_CASELESS, 0)
               ? "The token is not for logging in: its typ must be JWT or at+jwt."
               : NULL;
}

static const char *find_issuer_fault(const ks_jwt_config *config, const json_t *issuer)
{
    if (!config->issuer || is_text(issuer, config->issuer))
        return NULL;
    return issuer ? "The token is from another issuer: its iss is not the server's auth.jwt.issuer."
                  : "The token has no iss, which the server's auth.jwt.issuer requires.";
}

/* An identity provider uses the same key for other services' tokens, which must be refused. */
static const char *find_audience_fault(const ks_jwt_config *config, const json_t *audience)
{
    if (!audience || json_is_null(audience))
        return config->audience
                   ? "The token has no aud, which the server's auth.jwt.audience requires."
                   : NULL;
    if (!config->audience)
        return "The token names an audience, and the server's auth.jwt.audience is not set.";
    for (ks_config_text *const *accepted = config->audience; *accepted; accepted++)
        if (is_or_contains_text(audience, (*accepted)->text))
            return NULL;
    return "The token is for another audience: its aud lacks the server's auth.jwt.audience.";
}

/* The configuration holds only text, so a boolean or a whole number is compared as its text. */
static bool has_value(const json_t *claim, const char *expected)
{
    if (json_is_boolean(claim))
        return g_str_equal(expected, json_is_true(claim) ? "true" : "false");
    if (!json_is_integer(claim))
        return is_or_contains_text(claim, expected);
    char number[KS_SCALAR_SIZE];
    ks_format_int(number, json_integer_value(claim));
    return g_str_equal(number, expected);
}

static const char *find_required_claim_fault(const ks_token_rules *rules, const json_t *claims)
{
    for (guint i = 0; i < rules->wrong_claims->len; i++) {
        const ks_config_text *required = rules->config->required_claims[i];
        if (!has_value(json_object_get(claims, required->name), required->text))
            return rules->wrong_claims->pdata[i];
    }
    return NULL;
}

static const char *find_lifetime_fault(const ks_jwt_config *config, const json_t *claims)
{
    const json_t *expiry = json_object_get(claims, "exp"), *start = json_object_get(claims, "nbf");
    if (!expiry && !config->allow_no_expiry)
        return "The token has no exp, and the server's auth.jwt.allow_no_expiry is not set.";
    if (expiry && !json_is_number(expiry))
        return "The token's exp must be a number.";
    return start && !json_is_number(start) ? "The token's nbf must be a number." : NULL;
}

const char *ks_token_claims_fault(const ks_token_rules *rules, const json_t *claims)
{
    if (!json_is_object(claims))
        return "The token's claims are not a JSON object that the server can read.";
    const char *fault = find_issuer_fault(rules->config, json_object_get(claims, "iss"));
    fault = fault ? fault : find_audience_fault(rules->config, json_object_get(claims, "aud"));
    fault = fault ? fault : find_required_claim_fault(rules, claims);
    return fault ? fault : find_lifetime_fault(rules->config, claims);
}

const char *ks_token_time_fault(const ks_token_rules *rules, const json_t *claims)
{
    const json_t *expiry = json_object_get(claims, "exp"), *start = json_object_get(claims, "nbf");
    double now = (double)g_get_real_time() / 1e6, leeway = (double)rules->config->leeway / 1e6;
    if (expiry && now - leeway >= json_number_value(expiry))
        return "The token has expired.";
    return start && now + leeway < json_number_value(start) ? "The token is not valid yet." : NULL;
}
