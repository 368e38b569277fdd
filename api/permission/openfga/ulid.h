/* A ULID names a store, a model or a change in OpenFGA. It starts with the time of its making. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char text[27]; /* It is empty if there is no id. */
} ks_ulid;

/* Leaves `id` unchanged and returns false unless `text`, which may be NULL, is a ULID. */
bool ks_ulid_parse(const char *text, ks_ulid *id);

bool ks_ulid_equal(const ks_ulid *a, const ks_ulid *b);

/* The lowest ULID of a moment, which is given in Unix microseconds. */
ks_ulid ks_ulid_at(int64_t time);
