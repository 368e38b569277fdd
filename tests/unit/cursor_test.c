#include "api/cursor.h"

static ks_config_text secret = {.text = "a key for sealing cursors in tests"};

static const ks_keyset keyset = {
    .terms = {{.sql = "title"}, {.sql = "id", .is_key = true}},
    .n_terms = 2,
};

static GString *seal(const ks_keyring *keyring, const char *title, bool at_hidden_row)
{
    ks_cursor cursor = {
        .name = "documents|title",
        .position = {.values = {{title, strlen(title), KS_TEXT}, {"7", 1, KS_INT}}, .count = 2},
        .at_hidden_row = at_hidden_row,
    };
    GString *token = g_string_new(NULL);
    g_assert_true(ks_cursor_seal(&cursor, &keyset, keyring, token, NULL));
    return token;
}

/* Clients store cursors, so this one must open for ever. */
static void test_version_1_opens(void)
{
    g_autoptr(ks_keyring) keyring = ks_keyring_new((ks_config_text *[]){&secret, NULL});
    g_auto(ks_cursor) cursor = {0};
    g_assert_true(ks_cursor_open(&cursor,
                                 "kF1mSSMZmRQBUJX_vY4PSy4mQIjs_YhevmSyrqIEc2IUy3aBs4RuoXdH4pfxwmHK"
                                 "jrkwaAsc_wLazWLjteyquViQDwNMQtchnE2PE2C9_R76b29xhS4NaQ",
                                 keyring, NULL));
    g_autoptr(GString) shown = g_string_new(NULL);
    ks_cursor_show(&cursor, shown);
    g_assert_cmpstr(shown->str, ==,
                    "{\"v\":1,\"s\":\"documents|title|00000000000000000000000000000000\","
                    "\"k\":[\"Café\",7],\"direction\":\"forward\",\"abridged\":false}");

    /* It says nothing of its terms' order, so only the types of its values can show a change. */
    ks_keyset changed = keyset;
    changed.terms[0].ordering.type = KS_TEXT;
    changed.terms[1].ordering.type = KS_DECIMAL;
    g_assert_true(ks_cursor_check_types(&cursor, &changed, NULL));
    changed.terms[1].ordering.type = KS_TEXT;
    g_assert_false(ks_cursor_check_types(&cursor, &changed, NULL));
}

static void test_only_the_exact_text_opens(void)
{
    static const char others[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_+/= \n";
    g_autoptr(ks_keyring) keyring = ks_keyring_new((ks_config_text *[]){&secret, NULL});
    /* The three titles cover each length of the last base64 group. */
    for (const char *title = "abc"; *title; title++) {
        g_autoptr(GString) token = seal(keyring, title, false);
        for (size_t at = 0; at <= token->len; at++) {
            for (const char *other = others; *other; other++) {
                g_autofree char *altered = g_strdup_printf("%.*s%c%s", (int)at, token->str, *other,
                                                           token->str + MIN(at + 1, token->len));
                g_auto(ks_cursor) cursor = {0};
                g_assert_cmpint(ks_cursor_open(&cursor, altered, keyring, NULL), ==,
                                *other == token->str[at]);
            }
        }
    }
}

static void test_length_tells_nothing_of_a_hidden_row(void)
{
    g_autoptr(ks_keyring) keyring = ks_keyring_new((ks_config_text *[]){&secret, NULL});
    g_autoptr(GString) shortest = seal(keyring, "", true);
    for (size_t length = 1; length < 3 * KS_CURSOR_VALUES_SIZE; length++) {
        g_autofree char *title = g_strnfill(length, 'x');
        g_autoptr(GString) token = seal(keyring, title, true);
        g_assert_cmpuint(token->len, ==, shortest->len);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cursor/version-1-opens", test_version_1_opens);
    g_test_add_func("/cursor/only-the-exact-text-opens", test_only_the_exact_text_opens);
    g_test_add_func("/cursor/length-tells-nothing-of-a-hidden-row",
                    test_length_tells_nothing_of_a_hidden_row);
    return g_test_run();
}
