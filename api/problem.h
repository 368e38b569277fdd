/* The one place where an error becomes an HTTP status and an RFC 9457 body. It keeps no state. */
#pragma once

#include "api/request.h"

#define KS_API_ERROR (ks_api_error_quark())
GQuark ks_api_error_quark(void);

/* The caller sees the messages of these errors, and of no others. */
typedef enum {
    KS_API_BAD_PARAMETER,
    KS_API_BAD_CURSOR,
    KS_API_UNAUTHORIZED,
    KS_API_FORBIDDEN,
    KS_API_NOT_FOUND,
    KS_API_BAD_METHOD,
    KS_API_UNAVAILABLE,
    KS_API_DUPLICATE_KEY,
    KS_API_NO_PROGRESS,
    KS_API_TOO_MANY_DETAILS,
} ks_api_error;

/* Sets a KS_API_ERROR, and returns false. */
bool ks_api_fail(GError **error, ks_api_error code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Fails as a statement does that gives this many bytes, for a page that is gathered in parts. */
bool ks_page_has_room(size_t bytes, GError **error) G_GNUC_WARN_UNUSED_RESULT;

typedef struct {
    unsigned status;
    const char *code;
    const char *detail; /* This may point into the error that it was made from. */
    int number;         /* If this is not 0, it is sent in place of `code`. */
} ks_problem;

/* This is the answer whenever the permissions cannot be known. */
extern const ks_problem ks_permissions_problem;

ks_problem ks_problem_of(const GError *error);
void ks_problem_write(const ks_problem *problem, ks_response *response);
