/*
 * What the configuration requires of a token's header and claims. Each check returns NULL, or the
 * reason for refusing the token, which lasts as long as the rules. Thread-safe.
 */
#pragma once

#include <jansson.h>

#include "config/config.h"

typedef struct ks_token_rules ks_token_rules;

/* `config` must outlive the rules. */
ks_token_rules *ks_token_rules_new(const ks_jwt_config *config);
void ks_token_rules_free(ks_token_rules *rules);

const char *ks_token_header_fault(const ks_token_rules *rules, const json_t *header);

/* Checks all that does not change with time, so a token needs this only once. */
const char *ks_token_claims_fault(const ks_token_rules *rules, const json_t *claims);

/* The claims must have passed ks_token_claims_fault(). */
const char *ks_token_time_fault(const ks_token_rules *rules, const json_t *claims);
