/* The request on whose behalf a session works. It outlives the session. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct ks_errand {
    uint64_t caller;           /* the same for all of one caller's requests; 0 if unknown */
    atomic_bool is_called_off; /* any thread may set it: the session's work then fails as BUSY */
} ks_errand;

/* NULL, here and wherever an errand is taken, is the server's own work. */
static inline bool ks_errand_is_off(const ks_errand *errand)
{
    return errand && errand->is_called_off;
}
