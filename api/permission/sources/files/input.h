/*
 * Reads a text file or a pipe through a window, so a large file needs little memory. It skips a
 * byte order mark, and counts lines and columns. An input belongs to one thread.
 */
#pragma once

#include <stdio.h>

#include "api/permission/language/position.h"

/* One tuple must fit into this many bytes. OpenFGA limits its context to 32 KB. */
enum { KS_INPUT_WINDOW = 256 * 1024 };

typedef struct {
    ks_position position; /* This is where the window starts. */
    FILE *file;
    off_t size; /* It is 0 for a pipe. */
    off_t consumed;
    int failure; /* This is the errno of a read that failed. */
    char *start, *end;
    char buffer[2 * KS_INPUT_WINDOW + 1];
} ks_input;

ks_input *ks_input_open(const char *path, GError **error);

/* Opens the file that another file names at `position`. A relative name starts from that folder. */
ks_input *ks_input_open_named(const json_t *name, ks_position position, GError **error);

void ks_input_close(ks_input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_input, ks_input_close)

/* Returns at least KS_INPUT_WINDOW bytes, or all that are left. A NUL follows them. */
ks_slice ks_input_window(ks_input *input);

/* Moves past the first `length` bytes of the window. */
void ks_input_skip(ks_input *input, size_t length);

/* Moves past white space and byte order marks. Returns the next byte, or EOF. */
int ks_input_skip_space(ks_input *input);

/* Returns the window without its leading white space, and does not move. */
const char *ks_input_first_text(ks_input *input);

/* Compares the end of the file's name, and ignores case. */
bool ks_input_has_suffix(const ks_input *input, const char *suffix);

/* A failed read looks like the end of the file. So call this before you trust what was read. */
bool ks_input_check(const ks_input *input, GError **error);
