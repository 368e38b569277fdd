/* Writes integers as decimal text. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A buffer of this size has room for any number or time as text. */
enum { KS_SCALAR_SIZE = 40 };

/* Each writes NUL-terminated text and returns its length. */
size_t ks_format_int(char out[KS_SCALAR_SIZE], int64_t number);
size_t ks_format_uint(char out[KS_SCALAR_SIZE], uint64_t number);
