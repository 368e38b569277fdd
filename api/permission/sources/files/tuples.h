/*
 * Reads the tuples of a file in any form that `fga tuple read` writes, in JSON Lines, or in a store
 * file. Only one tuple is in memory at a time. The functions keep no state.
 */
#pragma once

#include "api/permission/sources/files/input.h"

/* Its syntax is right, but the model may not allow it. It is valid during the visit only. */
typedef struct {
    ks_tuple_text text;
    ks_reference user, object;
    const json_t *json; /* This is {"user", "relation", "object", "condition"}, as in the API. */
} ks_checked_tuple;

typedef struct {
    /* The reader adds the tuple's place to an error. */
    bool (*visit)(const ks_checked_tuple *tuple, const ks_input *input, void *data, GError **error);
    void *data;
    bool is_nested; /* A store file has named this file, so it cannot name more files. */
} ks_tuple_sink;

/* Chooses the form by the file's name, or else by its first text. */
bool ks_tuples_read(ks_input *input, const ks_tuple_sink *sink, GError **error);

/* The rest is for the readers of each form. */

bool ks_tuples_read_json(ks_input *input, const ks_tuple_sink *sink, GError **error);
bool ks_tuples_read_yaml(ks_input *input, const ks_tuple_sink *sink, GError **error);
bool ks_tuples_read_csv(ks_input *input, const ks_tuple_sink *sink, GError **error);

/* OpenFGA stores each number of a context as a double. */
#define KS_TUPLE_JSON_FLAGS (JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL)

/* Checks a tuple, which may be wrapped in {"key": ...}, and passes it on. */
bool ks_tuples_emit(const json_t *json, ks_position position, const ks_input *input,
                    const ks_tuple_sink *sink, GError **error);

/* The same, but it also refuses unknown keys, since one may be a misspelled condition. */
bool ks_tuples_emit_strictly(const json_t *json, ks_position position, const ks_input *input,
                             const ks_tuple_sink *sink, GError **error);

/* Refuses a token that is not empty. A missing tuple could lift the `but not` that hides a row. */
bool ks_tuples_check_token(const json_t *token, ks_position position, GError **error);
