/* Compares ks_is_json() with jansson, on valid texts and on small changes to them. */
#include <glib.h>
#include <jansson.h>
#include <string.h>

#include "util/json_syntax.h"

static const char *const samples[] = {
    "{\"a\": [1, -0, 2.50, 1e308, -1.5E-400, true, false, null], \"b\\u0001\": {}, \"\": []}",
    " [\"\\\"\\\\\\/\\b\\f\\n\\r\\t\", \"\\u0000\\uD83D\\ude00\", \"\xc3\xa9\xf0\x9f\x98\x80\"]\r\n",
    "0",
    "\"text\"",
    "10e+30",
};

static unsigned n_valid, n_invalid;

static void compare(const char *text, size_t length)
{
    json_auto_t *tree =
        json_loadb(text, length, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    /* jansson overlooks a NUL after a number or a word. */
    bool is_valid = tree && !memchr(text, '\0', length);
    /* In a block of the exact size, AddressSanitizer sees a read past the end. */
    g_autofree char *copy = g_memdup2(text, length + 1);
    if (ks_is_json(copy, length) != is_valid)
        g_error("this is %s: %s", is_valid ? "JSON" : "not JSON", g_strescape(text, NULL));
    ++*(is_valid ? &n_valid : &n_invalid);
}

static void compare_changes(const char *sample, GRand *random)
{
    static const char bytes[] = "{}[],:\"\\/ue0189dDcx.+- \t\f\x7f\x80\xc3\xed";
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new(sample);
        for (int changes = round % 4; changes > 0 && text->len > 0; changes--) {
            int at = g_rand_int_range(random, 0, (int)text->len);
            if (g_rand_boolean(random))
                g_string_erase(text, at, g_rand_int_range(random, 0, 8) ? 1 : -1);
            if (g_rand_boolean(random))
                g_string_insert_c(text, at, bytes[g_rand_int_range(random, 0, sizeof bytes)]);
        }
        compare(text->str, text->len);
    }
}

static void compare_nested(size_t depth, const char *core)
{
    g_autofree char *openers = g_strnfill(depth, '['), *closers = g_strnfill(depth, ']');
    g_autofree char *text = g_strconcat(openers, core, closers, NULL);
    compare(text, strlen(text));
}

static void test_changes(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        compare_changes(samples[i], random);
    g_assert_cmpuint(MIN(n_valid, n_invalid), >, 10000);
}

static void test_limits(void)
{
    for (size_t depth = 2046; depth < 2051; depth++) {
        compare_nested(depth, "");
        compare_nested(depth, "1");
    }
    for (size_t length = 307; length < 311; length++) {
        g_autofree char *digits = g_strnfill(length, '9');
        compare(digits, length);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/json_syntax/changes", test_changes);
    g_test_add_func("/json_syntax/limits", test_limits);
    return g_test_run();
}
