/*
 * Evaluates conditions for tests/conditions. Each line of input is a condition as in a model, with
 * the contexts "tuple" and "request". Each line of output is the outcome, and any reason for it.
 */
#include <stdio.h>

#include "api/permission/conditions/condition.h"

int main(void)
{
    static const char *const names[] = {
        [KS_CONDITION_FALSE] = "false",         [KS_CONDITION_TRUE] = "true",
        [KS_CONDITION_BAD_TUPLE] = "bad tuple", [KS_CONDITION_ERROR] = "error",
        [KS_CONDITION_UNKNOWN] = "unknown",
    };
    int flags = JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL;
    for (json_t *json; (json = json_loadf(stdin, flags, NULL)); json_decref(json)) {
        g_autoptr(ks_cel_condition) condition = ks_cel_condition_new("test", json);
        g_autofree ks_cel_context *tuple = ks_cel_context_new(json_object_get(json, "tuple"));
        g_autofree ks_cel_context *request = ks_cel_context_new(json_object_get(json, "request"));
        g_autofree char *reason = NULL;
        ks_cel_condition_outcome outcome =
            ks_cel_condition_evaluate(condition, tuple, request, KS_CONDITION_SERVER_COST, &reason);
        json_auto_t *answer = json_pack("[ss?]", names[outcome], reason);
        json_dumpf(answer, stdout, JSON_COMPACT);
        putchar('\n');
    }
    return 0;
}
