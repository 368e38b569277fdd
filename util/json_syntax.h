/*
 * Tells whether a text is JSON, and allocates nothing. A parser's tree can take a hundred times the
 * size of its text, which no request's account would cover. It keeps no state.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * A NUL must follow the text. It also refuses what many readers would: a lone surrogate, a NUL in
 * a name, a number beyond a double, and nesting deeper than 2,048.
 */
bool ks_is_json(const char *text, size_t length);
