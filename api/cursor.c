#include "api/cursor.h"

#include <sodium.h>

#include "api/problem.h"
#include "api/row_json.h"

enum {
    FIRST_BYTE = 0x90,
    VERSION = 1,
    NONCE_SIZE = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES,
    HEAD_SIZE = 1 + NONCE_SIZE,
    TAG_SIZE = crypto_aead_xchacha20poly1305_ietf_ABYTES,
    MAX_SEALED_SIZE = KS_MAX_CURSOR_LENGTH / 4 * 3,
    VALUE_HEAD_SIZE = 3,
    STAMP_SIZE = 9,
    TEXT_SIZE = KS_MAX_CURSOR_LENGTH + 8,
};

enum { BACKWARD = 1, INCLUSIVE = 2, HIDDEN = 4, ABRIDGED = 8, STAMPED = 16 };

struct ks_keyring {
    size_t count;
    uint8_t keys[][crypto_aead_xchacha20poly1305_ietf_KEYBYTES];
};

ks_digest ks_digest_of(const char *bytes, size_t length)
{
    ks_digest digest;
    crypto_generichash(digest.bytes, sizeof digest.bytes, (const uint8_t *)bytes, length, NULL, 0);
    return digest;
}

ks_digest ks_digest_of_position(const ks_position *position)
{
    ks_digest parts[KS_MAX_TERMS];
    for (size_t i = 0; i < position->count; i++) {
        parts[i] = ks_digest_of(position->values[i].text, position->values[i].length);
        parts[i].bytes[0] ^= ks_value_is_null(&position->values[i]);
    }
    return ks_digest_of((const char *)parts, position->count * sizeof *parts);
}

ks_keyring *ks_keyring_new(ks_config_text *const *secrets)
{
    /* Hashing with a purpose makes the key differ from the JWT secret that it may come from. */
    static const uint8_t purpose[] = "keysetd cursor key";
    if (sodium_init() < 0)
        g_error("libsodium cannot start");

    size_t count = ks_array_length(secrets);
    g_assert(count > 0);
    ks_keyring *keyring = g_malloc(sizeof *keyring + count * sizeof *keyring->keys);
    keyring->count = count;
    for (size_t i = 0; i < count; i++)
        crypto_generichash(keyring->keys[i], sizeof *keyring->keys,
                           (const uint8_t *)secrets[i]->text, strlen(secrets[i]->text), purpose,
                           sizeof purpose - 1);
    return keyring;
}

void ks_keyring_free(ks_keyring *keyring)
{
    if (keyring)
        sodium_memzero(keyring->keys, keyring->count * sizeof *keyring->keys);
    g_free(keyring);
}

void ks_cursor_clear(ks_cursor *cursor)
{
    g_clear_pointer(&cursor->text, g_string_chunk_free);
}

/* A position in a buffer. A read or a write past the end does nothing but set `has_overrun`. */
typedef struct {
    uint8_t *at, *end;
    bool has_overrun;
} byte_stream;

static uint8_t *advance(byte_stream *stream, size_t length)
{
    stream->has_overrun |= length > (size_t)(stream->end - stream->at);
    if (stream->has_overrun)
        return NULL;
    stream->at += length;
    return stream->at - length;
}

static void put_bytes(byte_stream *stream, const void *bytes, size_t length)
{
    uint8_t *destination = advance(stream, length);
    if (destination)
        memcpy(destination, bytes, length);
}

static void put_byte(byte_stream *stream, size_t byte)
{
    put_bytes(stream, &(uint8_t){(uint8_t)byte}, 1);
}

static size_t take_byte(byte_stream *stream)
{
    const uint8_t *byte = advance(stream, 1);
    return byte ? *byte : 0;
}

static void take_digest(byte_stream *stream, ks_digest *digest)
{
    const uint8_t *bytes = advance(stream, sizeof digest->bytes);
    if (bytes)
        memcpy(digest->bytes, bytes, sizeof digest->bytes);
}

static const char *take_text(byte_stream *stream, size_t length, GStringChunk *text)
{
    const uint8_t *bytes = advance(stream, length);
    return bytes ? g_string_chunk_insert_len(text, (const char *)bytes, (gssize)length) : "";
}

static void put_hash(byte_stream *stream, uint32_t hash)
{
    put_bytes(stream, &(uint32_t){GUINT32_TO_BE(hash)}, sizeof hash);
}

static uint32_t take_hash(byte_stream *stream)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < sizeof hash; i++)
        hash = hash << 8 | take_byte(stream);
    return hash;
}

static ks_order_stamp stamp_of(const ks_ordering *ordering, const ks_value *value)
{
    ks_order_stamp stamp = {ordering->kind, ordering->kind, ordering->precision};
    uint32_t *side = &stamp.before;
    for (const char *const *label = ordering->labels; label && *label && value->length; label++) {
        if (g_str_equal(*label, value->text))
            side = &stamp.after;
        else
            *side += g_str_hash(*label);
    }
    return stamp;
}

/* An abridged cursor holds NULL in place of each value that is not part of the key. */
static const ks_value *stored_value(const ks_position *position, const ks_keyset *keyset, size_t i,
                                    bool abridged)
{
    static const ks_value null = {"", 0, KS_NULL};
    const ks_term *term = &keyset->terms[i];
    return abridged && term->sql && !term->is_key ? &null : &position->values[i];
}

static void encode(byte_stream *stream, const ks_cursor *cursor, const ks_keyset *keyset)
{
    const ks_position *position = &cursor->position;
    size_t size = 0;
    for (size_t i = 0; i < position->count; i++)
        size += VALUE_HEAD_SIZE + position->values[i].length;
    bool abridged = size > KS_CURSOR_VALUES_SIZE;
    size_t n_stamps = keyset->terms[0].ordering.kind ? position->count : 0;

    put_byte(stream, VERSION);
    put_byte(stream, position->backward * BACKWARD | position->inclusive * INCLUSIVE |
                         cursor->at_hidden_row * HIDDEN | abridged * ABRIDGED |
                         (n_stamps > 0) * STAMPED);
    size_t name_length = MIN(strlen(cursor->name), UINT8_MAX);
    put_byte(stream, name_length);
    put_bytes(stream, cursor->name, name_length);
    put_bytes(stream, cursor->context.bytes, KS_DIGEST_SIZE);

    const uint8_t *padded_end =
        stream->at + KS_DIGEST_SIZE + 1 + KS_CURSOR_VALUES_SIZE + n_stamps * STAMP_SIZE;
    if (abridged)
        put_bytes(stream, ks_digest_of_position(position).bytes, KS_DIGEST_SIZE);
    put_byte(stream, position->count);
    for (size_t i = 0; i < position->count; i++) {
        ks_value value = *stored_value(position, keyset, i, abridged);
        put_byte(stream, value.type);
        put_byte(stream, value.length >> 8);
        put_byte(stream, value.length);
        put_bytes(stream, value.text, value.length);
    }
    for (size_t i = 0; i < n_stamps; i++) {
        ks_order_stamp stamp =
            stamp_of(&keyset->terms[i].ordering, stored_value(position, keyset, i, abridged));
        put_hash(stream, stamp.before);
        put_hash(stream, stamp.after);
        put_byte(stream, stamp.precision);
    }
    while (cursor->at_hidden_row && stream->at < padded_end && !stream->has_overrun)
        put_byte(stream, 0);
}

static void swap_characters(char *text, char from, char to)
{
    while ((text = strchr(text, from)))
        *text = to;
}

/*
 * This uses GLib's base64. libsodium's runs in constant time, which is not needed for ciphertext,
 * and would take a fifth of a page's time.
 */
static size_t to_text(char text[TEXT_SIZE], const uint8_t *bytes, size_t size)
{
    int state = 0, saved = 0;
    size_t length = g_base64_encode_step(bytes, size, FALSE, text, &state, &saved);
    g_base64_encode_close(FALSE, text + length, &state, &saved);
    length = (size * 4 + 2) / 3;
    text[length] = '\0';
    swap_characters(text, '+', '-');
    swap_characters(text, '/', '_');
    return length;
}

/* Returns 0 unless the token is exactly what to_text() would write. */
static size_t from_text(uint8_t bytes[MAX_SEALED_SIZE + 3], const char *token)
{
    char text[TEXT_SIZE];
    size_t length = g_strlcpy(text, token, sizeof text);
    if (length > KS_MAX_CURSOR_LENGTH)
        return 0;
    swap_characters(text, '-', '+');
    swap_characters(text, '_', '/');
    while (length % 4)
        text[length++] = '=';

    int state = 0;
    guint saved = 0;
    size_t size = g_base64_decode_step(text, length, bytes, &state, &saved);
    to_text(text, bytes, size);
    return g_str_equal(text, token) ? size : 0;
}

/* Several nonces are drawn at once, to save system calls. */
static void make_nonce(uint8_t nonce[NONCE_SIZE])
{
    static _Thread_local uint8_t nonces[10][NONCE_SIZE];
    static _Thread_local size_t n_unused;
    if (n_unused == 0) {
        randombytes_buf(nonces, sizeof nonces);
        n_unused = G_N_ELEMENTS(nonces);
    }
    memcpy(nonce, nonces[--n_unused], NONCE_SIZE);
}

bool ks_cursor_seal(const ks_cursor *cursor, const ks_keyset *keyset, const ks_keyring *keyring,
                    GString *out, GError **error)
{
    uint8_t sealed[MAX_SEALED_SIZE];
    uint8_t *nonce = sealed + 1, *content = sealed + HEAD_SIZE;
    byte_stream stream = {content, sealed + sizeof sealed - TAG_SIZE, false};
    encode(&stream, cursor, keyset);
    if (stream.has_overrun) {
        g_set_error(error, KS_CONFIG_ERROR, 0, "a key of %s is too long for a cursor",
                    cursor->name);
        return false;
    }

    sealed[0] = FIRST_BYTE;
    make_nonce(nonce);
    crypto_aead_xchacha20poly1305_ietf_encrypt(content, NULL, content, stream.at - content, sealed,
                                               1, NULL, nonce, keyring->keys[0]);
    char token[TEXT_SIZE];
    ks_json_raw_len(out, token, to_text(token, sealed, stream.at + TAG_SIZE - sealed));
    return true;
}

static bool decode(byte_stream *stream, ks_cursor *cursor)
{
    ks_position *position = &cursor->position;
    if (take_byte(stream) != VERSION)
        return false;
    size_t flags = take_byte(stream);
    position->backward = flags & BACKWARD;
    position->inclusive = flags & INCLUSIVE;
    cursor->at_hidden_row = flags & HIDDEN;
    cursor->is_abridged = flags & ABRIDGED;
    cursor->has_stamps = flags & STAMPED;

    cursor->text = g_string_chunk_new(256);
    cursor->name = take_text(stream, take_byte(stream), cursor->text);
    take_digest(stream, &cursor->context);
    if (cursor->is_abridged)
        take_digest(stream, &cursor->row);
    position->count = take_byte(stream);
    if (position->count > KS_MAX_TERMS)
        return false;
    for (size_t i = 0; i < position->count; i++) {
        size_t type = take_byte(stream), length = take_byte(stream) << 8;
        length |= take_byte(stream);
        position->values[i] = (ks_value){take_text(stream, length, cursor->text), length, type};
        if (type >= KS_TYPE_COUNT)
            return false;
    }
    for (size_t i = 0; cursor->has_stamps && i < position->count; i++) {
        cursor->stamps[i].before = take_hash(stream);
        cursor->stamps[i].after = take_hash(stream);
        cursor->stamps[i].precision = take_byte(stream);
    }
    return !stream->has_overrun;
}

bool ks_cursor_open(ks_cursor *cursor, const char *token, const ks_keyring *keyring, GError **error)
{
    uint8_t sealed[MAX_SEALED_SIZE + 3], content[MAX_SEALED_SIZE];
    size_t size = from_text(sealed, token);
    if (size < HEAD_SIZE + TAG_SIZE || sealed[0] != FIRST_BYTE)
        return ks_api_fail(error, KS_API_BAD_CURSOR, "The cursor is malformed.");

    for (size_t i = 0; i < keyring->count; i++) {
        if (crypto_aead_xchacha20poly1305_ietf_decrypt(content, NULL, NULL, sealed + HEAD_SIZE,
                                                       size - HEAD_SIZE, sealed, 1, sealed + 1,
                                                       keyring->keys[i]) != 0)
            continue;
        byte_stream stream = {content, content + size - HEAD_SIZE - TAG_SIZE, false};
        return decode(&stream, cursor) ||
               ks_api_fail(error, KS_API_BAD_CURSOR, "The cursor is from a later version.");
    }
    return ks_api_fail(error, KS_API_BAD_CURSOR, "The cursor was altered, or its key is retired.");
}

/* Without a stamp, the type in which the value was read is all that is known of the old order. */
static bool suits_type(const ks_value *value, ks_type type)
{
    switch (value->type) {
    case KS_INT:
        return type == KS_INT || type == KS_DECIMAL || type == KS_BOOL;
    case KS_DECIMAL:
        return type == KS_DECIMAL || (type == KS_INT && !strchr(value->text, '.'));
    case KS_DATE:
        return type == KS_DATE || type == KS_TIMESTAMP;
    case KS_TEXT:
        return type == KS_TEXT || type == KS_UUID;
    default:
        return type == value->type || ks_value_is_null(value);
    }
}

static bool keeps_order(const ks_cursor *cursor, const ks_ordering *ordering, size_t i)
{
    const ks_value *value = &cursor->position.values[i];
    /* MySQL stores an invalid label as ''. */
    if (ordering->labels && value->length && !g_strv_contains(ordering->labels, value->text))
        return false;
    if (!cursor->has_stamps)
        return ordering->type == KS_NULL || suits_type(value, ordering->type);
    /* If one side of the value has the same labels, no label has crossed to the other side. */
    ks_order_stamp then = cursor->stamps[i], now = stamp_of(ordering, value);
    return (now.before == then.before || now.after == then.after) &&
           now.precision >= then.precision;
}

bool ks_cursor_check_types(const ks_cursor *cursor, const ks_keyset *keyset, GError **error)
{
    g_assert(cursor->position.count == keyset->n_terms);
    for (size_t i = 0; i < keyset->n_terms; i++)
        if (!keeps_order(cursor, &keyset->terms[i].ordering, i))
            return ks_api_fail(error, KS_API_BAD_CURSOR,
                               "A sorted column has changed its type since the cursor was made.");
    return true;
}

void ks_cursor_show(const ks_cursor *cursor, GString *out)
{
    char digest[2 * KS_DIGEST_SIZE + 1];
    sodium_bin2hex(digest, sizeof digest, cursor->context.bytes, KS_DIGEST_SIZE);
    g_autofree char *context = g_strconcat(cursor->name, "|", digest, NULL);

    g_string_append_printf(out, "{\"v\":%d", VERSION);
    ks_json_key(out, "s");
    ks_json_string(out, context);
    ks_json_raw(out, ",\"k\":[");
    for (size_t i = 0; i < cursor->position.count; i++) {
        ks_json_next(out);
        ks_json_value(out, &cursor->position.values[i], KS_NULL);
    }
    ks_json_raw(out, "],\"direction\":");
    ks_json_string(out, cursor->position.backward ? "backward" : "forward");
    ks_json_key(out, "abridged");
    ks_json_bool(out, cursor->is_abridged);
    ks_json_raw(out, "}");
}
