/* `keysetd cursor` shows what a cursor holds. */
#include "api/cursor.h"
#include "server/cli/commands.h"

static int run_cursor(const ks_invocation *invocation, GError **error)
{
    g_autoptr(ks_config) config =
        ks_registry_load_config(invocation->config_path, KS_NEED_CURSOR_KEYS, error);
    if (!config)
        return KS_EXIT_ERROR;
    g_autoptr(ks_keyring) keyring = ks_keyring_new(config->cursor_keys);
    g_auto(ks_cursor) cursor = {0};
    if (!ks_cursor_open(&cursor, g_strstrip(invocation->arguments[0]), keyring, error))
        return KS_EXIT_NO;
    g_autoptr(GString) json = g_string_new(NULL);
    ks_cursor_show(&cursor, json);
    g_print("%s\n", json->str);
    return KS_EXIT_OK;
}

const ks_command ks_cursor_command = {
    .name = "cursor",
    .synopsis = "TOKEN",
    .summary = "show what a cursor holds",
    .n_arguments = 1,
    .takes_config = true,
    .run = run_cursor,
};
