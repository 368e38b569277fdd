/*
 * Appends JSON straight to the caller's buffer, because building a tree would cost a page more than
 * its query does. It keeps no state.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline void ks_json_raw_len(GString *out, const char *text, size_t length)
{
    if (G_UNLIKELY(out->len + length >= out->allocated_len)) {
        g_string_append_len(out, text, (gssize)length);
        return;
    }
    memcpy(out->str + out->len, text, length);
    out->len += length;
    out->str[out->len] = '\0';
}

static inline void ks_json_raw(GString *out, const char *text)
{
    ks_json_raw_len(out, text, strlen(text));
}

/* Appends a comma, unless the buffer has just opened an object or an array. */
static inline void ks_json_next(GString *out)
{
    char last = out->str[out->len - 1];
    if (last != '{' && last != '[')
        ks_json_raw(out, ",");
}

/* Bytes that are not UTF-8 become U+FFFD. */
void ks_json_string_len(GString *out, const char *text, size_t length);
/* A NULL `text` is written as null. */
void ks_json_string(GString *out, const char *text);
void ks_json_int(GString *out, int64_t number);
void ks_json_bool(GString *out, bool value);

/* Starts the next member of an object. */
void ks_json_key(GString *out, const char *name);
