/*
 * Parses users, objects and tuples as OpenFGA writes them. A parsed value borrows its input. The
 * functions keep no state, so they are thread-safe.
 */
#pragma once

#include <jansson.h>

#include "api/permission/index/types.h"

/* OpenFGA takes a user of up to this many characters, with its type. */
enum { KS_MAX_USER = 512 };

/* Sets a KS_PERMISSION_ERROR and returns false. */
bool ks_permission_fail(GError **error, ks_permission_error code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

typedef struct {
    const char *start;
    size_t length;
} ks_slice;

/* This is type:id, type:id#relation or type:*. An absent relation has length 0. */
typedef struct {
    ks_slice type, id, relation;
} ks_reference;

typedef struct {
    const char *user, *relation, *object;
    json_t *condition; /* This is {"name", "context"} as in the API, or NULL if there is none. */
} ks_tuple_text;

ks_slice ks_slice_of(const char *text);
bool ks_is_wildcard(ks_slice id);

/* Tells whether `text` can name a type or a relation. */
bool ks_is_name(ks_slice text);

/* Tells whether `type`:`id` can be an object. */
bool ks_is_object_id(ks_slice type, ks_slice id);

bool ks_parse_user(const char *text, ks_reference *user, GError **error);
bool ks_parse_relation(const char *text, GError **error);
bool ks_parse_object(const char *text, ks_reference *object, GError **error);

/* Borrows from {"user", "relation", "object", "condition"}, and does not check their syntax. */
bool ks_tuple_from_json(const json_t *json, ks_tuple_text *tuple, GError **error);

/* These two return NULL if the tuple has no condition. The second may do so in any case. */
const char *ks_tuple_text_condition(const ks_tuple_text *tuple);
json_t *ks_tuple_text_context(const ks_tuple_text *tuple);

/* Returns a copy of the three strings in one allocation, for g_free(). It has no condition. */
ks_tuple_text *ks_tuple_text_copy(const ks_tuple_text *tuple);

/* These compare the three strings, and ignore the condition. */
guint ks_tuple_text_hash(gconstpointer tuple);
gboolean ks_tuple_text_equal(gconstpointer a, gconstpointer b);
