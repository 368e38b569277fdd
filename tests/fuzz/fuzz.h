/* What the fuzzers share. Each has a file of seeds, one a line, as formats for printf(1). */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input as text, up to its first NUL and without the end of its line. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    return g_strchomp(g_strndup((const char *)data, size));
}

static inline void fuzz_assert_json(const GString *text)
{
    json_error_t problem;
    json_auto_t *json =
        json_loadb(text->str, text->len, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &problem);
    if (!json)
        g_error("%s in %s", problem.text, text->str);
}
