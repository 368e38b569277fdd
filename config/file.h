/* Reads the configuration file, and the files that it refers to. */
#pragma once

#include "config/error.h"

/*
 * Reads a file or a pipe of at most `limit` bytes. The caller frees `text`, which ends with a NUL.
 * `length` may be NULL.
 */
bool ks_config_read_file(const char *path, size_t limit, char **text, size_t *length,
                         GError **error) G_GNUC_WARN_UNUSED_RESULT;
