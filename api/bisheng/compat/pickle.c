#include "api/bisheng/compat/pickle.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* The opcodes, by their names in Python's pickletools. */
enum {
    PROTO = 0x80,
    FRAME = 0x95,
    INT = 'I',
    BININT1 = 'K',
    BININT2 = 'M',
    BININT = 'J',
    UNICODE = 'V',
    SHORT_BINUNICODE = 0x8c,
    BINUNICODE = 'X',
    PUT = 'p',
    BINPUT = 'q',
    MEMOIZE = 0x94,
    STOP = '.',
};

typedef struct {
    const char *at, *end;
} reader;

static void skip(reader *r, size_t count)
{
    r->at += MIN(count, (size_t)(r->end - r->at));
}

static uint32_t take_number(reader *r, size_t width)
{
    uint32_t number = 0;
    for (size_t i = 0; i < width && r->at < r->end; i++)
        number |= (uint32_t)(uint8_t)*r->at++ << 8 * i;
    return number;
}

static int64_t take_digits(reader *r, size_t length)
{
    const char *start = r->at;
    skip(r, length);
    g_autofree char *text = g_strndup(start, r->at - start);
    gint64 number = 0;
    bool is_id =
        strlen(text) == length && g_ascii_string_to_signed(text, 10, 1, INT32_MAX, &number, NULL);
    return is_id ? number : 0;
}

static int64_t take_line(reader *r)
{
    const char *newline = memchr(r->at, '\n', r->end - r->at);
    int64_t number = take_digits(r, (newline ? newline : r->end) - r->at);
    skip(r, 1);
    return number;
}

int64_t ks_unpickle_id(const char *bytes, size_t size)
{
    reader r = {bytes, bytes + size};
    for (int64_t id = 0;;) {
        switch (take_number(&r, 1)) {
        case PROTO:
        case BINPUT:
            skip(&r, 1);
            break;
        case FRAME:
            skip(&r, 8);
            break;
        case PUT:
            take_line(&r);
            break;
        case MEMOIZE:
            break;
        case INT:
        case UNICODE:
            id = take_line(&r);
            break;
        case BININT1:
            id = take_number(&r, 1);
            break;
        case BININT2:
            id = take_number(&r, 2);
            break;
        case BININT:
            id = take_number(&r, 4);
            break;
        case SHORT_BINUNICODE:
            id = take_digits(&r, take_number(&r, 1));
            break;
        case BINUNICODE:
            id = take_digits(&r, take_number(&r, 4));
            break;
        case STOP:
            return id <= INT32_MAX ? id : 0;
        default: /* another type, or an end without STOP */
            return 0;
        }
    }
}
