/*
 * A cursor is a position in a list, sealed so that it can be neither read nor forged:
 *
 *     base64url( 0x90 | nonce (24) | XChaCha20-Poly1305( content ) )
 *
 *     content: version (1) | flags (1) | name (1 + n) | context digest (16) | [row digest (16)]
 *              | count (1) | per value: type (1), length (2, big-endian), bytes
 *              | [per value: before (4), after (4), precision (1)] | zeros
 *
 * The first byte makes every cursor start with "k", so a proxy can tell whose it is. Cursors that
 * users hold must stay readable. A part may be added before the zeros, with a flag, since a reader
 * that does not know it ignores both. Any other change needs a new version beside this one.
 */
#pragma once

#include "config/config.h"
#include "db/sql/keyset.h"

enum {
    KS_DIGEST_SIZE = 16,
    /* If the sort values exceed this, a cursor holds the row's key and a digest instead. */
    KS_CURSOR_VALUES_SIZE = 1024,
    KS_MAX_CURSOR_LENGTH = 6000, /* This limits the text. Only a key of several KB comes near it. */
};

typedef struct {
    uint8_t bytes[KS_DIGEST_SIZE];
} ks_digest;

ks_digest ks_digest_of(const char *bytes, size_t length);
ks_digest ks_digest_of_position(const ks_position *position);

/* The first key seals new cursors, and any key opens one. Thread-safe. */
typedef struct ks_keyring ks_keyring;

ks_keyring *ks_keyring_new(ks_config_text *const *secrets);
void ks_keyring_free(ks_keyring *keyring);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_keyring, ks_keyring_free)

/*
 * How a term was ordered when a cursor was made. For an enum, the two hashes cover the labels on
 * either side of the cursor's value. For any other type, both are the ordering's kind.
 */
typedef struct {
    uint32_t before, after;
    uint8_t precision;
} ks_order_stamp;

typedef struct {
    const char *name; /* "list|sort" */
    /* This is the digest of everything else that must stay the same during a walk. */
    ks_digest context;
    ks_position position;
    /* The caller may not see this row, so the cursor is padded to hide the length of its values. */
    bool at_hidden_row;
    bool is_abridged; /* It holds only the key's values, and the others read as NULL. */
    ks_digest row;    /* If it is abridged, this is the digest of all the values. */
    bool has_stamps;  /* Built-in lists and earlier releases write none. */
    ks_order_stamp stamps[KS_MAX_TERMS];
    GStringChunk *text; /* This owns the text that an opened cursor points to. */
} ks_cursor;

void ks_cursor_clear(ks_cursor *cursor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_cursor, ks_cursor_clear)

/* Appends the token to `out`, abridging it if need be. Fails only for a key above the limit. */
bool ks_cursor_seal(const ks_cursor *cursor, const ks_keyset *keyset, const ks_keyring *keyring,
                    GString *out, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* `cursor` must start zeroed. Fails with KS_API_BAD_CURSOR. */
bool ks_cursor_open(ks_cursor *cursor, const char *token, const ks_keyring *keyring,
                    GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Fails with KS_API_BAD_CURSOR if a term has changed its type, so that the cursor's position no
 * longer divides the rows as it did. The cursor must have a value for each term.
 */
bool ks_cursor_check_types(const ks_cursor *cursor, const ks_keyset *keyset,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Appends the cursor as JSON, for an operator to read. */
void ks_cursor_show(const ks_cursor *cursor, GString *out);
