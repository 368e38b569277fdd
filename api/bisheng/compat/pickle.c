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
} pickle_reader;

static void skip(pickle_reader *reader, size_t count)
{
    reader->at += MIN(count, (size_t)(reader->end - reader->at));
}

static uint32_t take_number(pickle_reader *reader, size_t width)
{
    uint32_t number = 0;
    for (size_t i = 0; i < width && reader->at < reader->end; i++)
        number |= (uint32_t)(uint8_t)*reader->at++ << 8 * i;
    return number;
}

static int64_t take_digits(pickle_reader *reader, size_t length)
{
    const char *start = reader->at;
    skip(reader, length);
    g_autofree char *text = g_strndup(start, reader->at - start);
    gint64 number = 0;
    bool is_id =
        strlen(text) == length && g_ascii_string_to_signed(text, 10, 1, INT32_MAX, &number, NULL);
    return is_id ? number : 0;
}

static int64_t take_line(pickle_reader *reader)
{
    const char *newline = memchr(reader->at, '\n', reader->end - reader->at);
    int64_t number = take_digits(reader, (newline ? newline : reader->end) - reader->at);
    skip(reader, 1);
    return number;
}

int64_t ks_unpickle_id(const char *bytes, size_t size)
{
    pickle_reader reader = {bytes, bytes + size};
    for (int64_t id = 0;;) {
        switch (take_number(&reader, 1)) {
        case PROTO:
        case BINPUT:
            skip(&reader, 1);
            break;
        case FRAME:
            skip(&reader, 8);
            break;
        case PUT:
            take_line(&reader);
            break;
        case MEMOIZE:
            break;
        case INT:
        case UNICODE:
            id = take_line(&reader);
            break;
        case BININT1:
            id = take_number(&reader, 1);
            break;
        case BININT2:
            id = take_number(&reader, 2);
            break;
        case BININT:
            id = take_number(&reader, 4);
            break;
        case SHORT_BINUNICODE:
            id = take_digits(&reader, take_number(&reader, 1));
            break;
        case BINUNICODE:
            id = take_digits(&reader, take_number(&reader, 4));
            break;
        case STOP:
            return id <= INT32_MAX ? id : 0;
        default: /* This is another type, or the end of a pickle that has no STOP. */
            return 0;
        }
    }
}
