/*
 * A reason is one line of an explanation, with the reasons for it below. Several reasons may share
 * one below them, even in a cycle. They belong to an array that frees them, and to one thread.
 */
#pragma once

#include "api/permission/evaluator/evaluator.h"

typedef struct {
    ks_verdict verdict;
    char *text;
    /* These are the ks_reasons for it. The array may be shared, and is NULL if none were sought. */
    GPtrArray *grounds;
} ks_reason;

/* Returns the array that owns reasons. */
GPtrArray *ks_reasons_new(void);

/* The new reason has no `grounds`. It releases any that it is given. */
ks_reason *ks_reason_new(GPtrArray *owner, ks_verdict verdict, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Appends a line for the reason, and indented lines for its grounds. Shared ones appear once. */
void ks_reason_write(const ks_reason *reason, GString *out);

/* Appends a line of the same form. */
void ks_reason_write_line(GString *out, ks_verdict verdict, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
