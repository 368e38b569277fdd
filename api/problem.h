/* The one place where an error becomes an HTTP status, and RFC 9457's body for it. */
#pragma once

#include "api/request.h"

#define KS_API_ERROR (ks_api_error_quark())
GQuark ks_api_error_quark(void);

/* The messages of these, and of no other errors, are shown to the caller. */
typedef enum {
    KS_API_BAD_PARAMETER,
    KS_API_BAD_CURSOR,
    KS_API_UNAUTHORIZED,
    KS_API_FORBIDDEN,
    KS_API_NOT_FOUND,
    KS_API_BAD_METHOD,
    KS_API_UNAVAILABLE,
} ks_api_error;

/* Sets a KS_API_ERROR, and returns false. */
bool ks_api_fail(GError **error, ks_api_error code, const char *format, ...) G_GNUC_PRINTF(3, 4);

typedef struct {
    unsigned status;
    const char *code;
    const char *detail; /* may be borrowed from the error */
    int number;         /* if not 0, it is sent in place of `code` */
} ks_problem;

ks_problem ks_problem_of(const GError *error);
void ks_problem_write(const ks_problem *problem, ks_response *response);
