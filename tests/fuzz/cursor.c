/* The input as a token, and as the content of a token that has the right seal. */
#include "api/cursor.c" /* NOLINT(bugprone-suspicious-include): to seal what it never would */

#include "tests/fuzz/fuzz.h"

static ks_keyring *ring;

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    ring = g_malloc0(sizeof *ring + sizeof *ring->keys);
    ring->count = 1;
    return sodium_init();
}

static void assert_survives_a_round_trip(const ks_cursor *cursor)
{
    ks_keyset keyset = {0};
    g_autoptr(GString) token = g_string_new(NULL);
    g_auto(ks_cursor) again = {0};
    if (!ks_cursor_seal(cursor, &keyset, ring, token, NULL))
        return;
    g_assert_true(ks_cursor_open(&again, token->str, ring, NULL));
    g_assert_true(again.position.count == cursor->position.count);
    for (size_t i = 0; i < cursor->position.count; i++)
        g_assert_true(ks_value_identical(&again.position.values[i], &cursor->position.values[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *forged = fuzz_text(data, size);
    g_auto(ks_cursor) cursor = {0};
    g_assert_false(ks_cursor_open(&cursor, forged, ring, NULL));

    uint8_t sealed[MAX_SEALED_SIZE] = {FIRST_BYTE};
    char token[TEXT_SIZE];
    size = MIN(size, sizeof sealed - HEAD_SIZE - TAG_SIZE);
    crypto_aead_xchacha20poly1305_ietf_encrypt(sealed + HEAD_SIZE, NULL, data, size, sealed, 1,
                                               NULL, sealed + 1, ring->keys[0]);
    to_text(token, sealed, HEAD_SIZE + size + TAG_SIZE);
    if (ks_cursor_open(&cursor, token, ring, NULL)) {
        g_assert(cursor.name);
        g_autoptr(GString) shown = g_string_new(NULL);
        ks_cursor_show(&cursor, shown);
        assert_survives_a_round_trip(&cursor);
    }
    return 0;
}
