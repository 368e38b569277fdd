/* The two shapes that all sections share: text that knows its line, and NULL-terminated arrays. */
#pragma once

#include <stddef.h>

/* The location lets an error that is found later, by the database for example, name the line. */
typedef struct {
    const char *name; /* This is its key if it was written in a mapping, and otherwise NULL. */
    const char *text;
    const char *location; /* "FILE:LINE" */
} ks_config_text;

/* Returns the length of a NULL-terminated array of pointers. `array` may be NULL. */
static inline size_t ks_array_length(const void *array)
{
    size_t count = 0;
    while (array && ((void *const *)array)[count])
        count++;
    return count;
}
