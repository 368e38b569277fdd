/* The kinds of call that keysetd makes to OpenFGA. The metrics count each kind. */
#pragma once

typedef enum {
    KS_OPENFGA_CALL_STORES,
    KS_OPENFGA_CALL_MODELS,
    KS_OPENFGA_CALL_READ,
    KS_OPENFGA_CALL_CHANGES,
    KS_OPENFGA_CALL_CHECK,
    KS_OPENFGA_CALL_BATCH_CHECK,
    KS_OPENFGA_CALL_KINDS,
} ks_openfga_call_kind;

const char *ks_openfga_call_name(ks_openfga_call_kind kind);
