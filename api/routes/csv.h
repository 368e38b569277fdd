/*
 * Appends CSV to a buffer. Each cell is followed by a comma, and ks_csv_end_line() replaces the
 * last one. It keeps no state.
 */
#pragma once

#include <string.h>

#include "db/value.h"

/* Excel reads a file as UTF-8 only if it starts with this. */
#define KS_BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* A text that a spreadsheet would take for a formula gets an apostrophe in front. */
void ks_csv_text(GString *out, const char *text, size_t length);

static inline void ks_csv_name(GString *out, const char *name)
{
    ks_csv_text(out, name, strlen(name));
}

/* Writes a value in the form that it has in JSON. NULL gives an empty cell. */
void ks_csv_value(GString *out, const ks_value *value, ks_type declared);

/* `start` is the offset in `out` at which the line began. */
void ks_csv_end_line(GString *out, size_t start);
