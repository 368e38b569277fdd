#include "server/auth/claims.h"

#include <glib.h>

ks_claims *ks_claims_new(json_t *json)
{
    g_assert(json_is_object(json));
    ks_claims *claims = g_new(ks_claims, 1);
    *claims = (ks_claims){.json = json, .references = 1};
    const json_t *subject = json_object_get(json, "sub");
    claims->subject = json_is_integer(subject)
                          ? g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(subject))
                          : g_strdup(json_string_value(subject));
    return claims;
}

ks_claims *ks_claims_ref(ks_claims *claims)
{
    atomic_fetch_add_explicit(&claims->references, 1, memory_order_relaxed);
    return claims;
}

void ks_claims_unref(ks_claims *claims)
{
    if (claims && atomic_fetch_sub_explicit(&claims->references, 1, memory_order_acq_rel) == 1) {
        json_decref(claims->json);
        g_free(claims->subject);
        g_free(claims);
    }
}
