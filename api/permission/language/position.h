/*
 * Places in a file, and the errors that name them. A ks_positions remembers where each part of a
 * JSON value was written. It belongs to one thread.
 */
#pragma once

#include "api/permission/index/syntax.h"

typedef struct {
    const char *file;    /* It comes from g_intern_string(), so it is never freed. */
    size_t line, column; /* Both count from 1, and a column counts characters. */
    bool follows_cr;     /* A line feed here belongs to the same line break. */
} ks_position;

/* Returns the start of a file. */
ks_position ks_position_start(const char *file);

/* Moves past `length` bytes of UTF-8. A line may end with LF, CRLF or CR. */
void ks_position_advance(ks_position *position, const char *text, size_t length);

/* Puts "FILE:LINE:COLUMN: " before the message of an error that is set, and returns false. */
bool ks_position_prefix(ks_position position, GError **error);

/* Sets an INVALID error with that prefix, and returns false. */
bool ks_fail_at(ks_position position, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

typedef GHashTable ks_positions;

ks_positions *ks_positions_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_positions, g_hash_table_unref)

/* Returns `json`, and holds a reference to it. */
json_t *ks_positions_set(ks_positions *positions, json_t *json, ks_position position);

/* Returns NULL if the place of `json` is not known. */
const ks_position *ks_positions_get(ks_positions *positions, const json_t *json);
