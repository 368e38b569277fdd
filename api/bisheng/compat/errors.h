/*
 * BiSheng's own errors, whose GError code is BiSheng's status_code, and the two forms in which its
 * lists send any error. It keeps no state.
 */
#pragma once

#include "api/problem.h"

typedef enum {
    KS_BISHENG_NO_SPACE = 18000,
    KS_BISHENG_NO_FOLDER = 18010,
    KS_BISHENG_DENIED = 18040,
    KS_BISHENG_STALE_TOKEN = 19103,
    KS_BISHENG_ACCOUNT_DISABLED = 19104,
    KS_BISHENG_TENANT_DISABLED = 20001,
    KS_BISHENG_NO_TENANT = 20004,
    KS_BISHENG_NO_DEPARTMENT = 21009,
} ks_bisheng_error;

/* Both set `error` and return false. */
bool ks_bisheng_fail(GError **error, ks_bisheng_error code);
bool ks_bisheng_fail_parameters(GError **error, const json_t *validation_errors);

/* Writes an RFC 9457 problem, with BiSheng's number as its code where there is one. */
void ks_bisheng_write_problem(const GError *error, int cursor_code, ks_response *response);

/*
 * Writes BiSheng's envelope, whose HTTP status is 200 unless the login or the server is at fault.
 */
void ks_bisheng_write_error(const GError *error, int cursor_code, const json_t *validation_errors,
                            ks_response *response);
