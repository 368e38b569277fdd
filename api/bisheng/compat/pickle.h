/* The one kind of Python pickle that keysetd reads. It runs nothing that a pickle asks for. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns the positive 32-bit number in a pickled int or str of any protocol, or else 0. */
int64_t ks_unpickle_id(const char *bytes, size_t size);
