#include <locale.h>
#include <signal.h>

#include "server/cli/commands.h"

static const ks_command *const commands[] = {
    &ks_serve_command,   &ks_demo_command, &ks_init_command,   &ks_check_command,
    &ks_migrate_command, &ks_can_command,  &ks_cursor_command,
};

static void print_usage(void (*print)(const char *format, ...))
{
    print("keysetd serves permission-aware keyset pagination.\n\nUsage:\n");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        print("  keysetd %s%s%s%s\n      %s\n", commands[i]->name,
              commands[i]->takes_config ? " --config FILE" : "",
              commands[i]->synopsis[0] ? " " : "", commands[i]->synopsis, commands[i]->summary);
    print("  keysetd COMMAND --help\n  keysetd --version\n");
}

static int run(const ks_command *command, int argc, char **argv, GError **error)
{
    g_autofree char *config_path = NULL;
    const GOptionEntry config_option[] = {
        {"config", 'c', 0, G_OPTION_ARG_FILENAME, &config_path, "The configuration", "FILE"},
        {0},
    };
    g_autofree char *title = g_strconcat("keysetd ", command->name, NULL);
    g_set_prgname(title);
    g_autoptr(GOptionContext) options = g_option_context_new(command->synopsis);
    g_option_context_set_summary(options, command->summary);
    if (command->takes_config)
        g_option_context_add_main_entries(options, config_option, NULL);
    if (command->options)
        g_option_context_add_main_entries(options, command->options, NULL);
    if (!g_option_context_parse(options, &argc, &argv, error))
        return KS_EXIT_ERROR;

    if ((unsigned)argc - 1 != command->n_arguments || (command->takes_config && !config_path)) {
        ks_config_fail(error, "usage", "%s%s %s", title,
                       command->takes_config ? " --config FILE" : "", command->synopsis);
        return KS_EXIT_ERROR;
    }
    return command->run(&(ks_invocation){config_path, argv + 1}, error);
}

int main(int argc, char **argv)
{
    /* Text is UTF-8 whatever the environment says, and numbers keep their point. */
    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGPIPE, SIG_IGN);
    ks_registry_install();

    const char *word = argc > 1 ? argv[1] : "";
    if (g_str_equal(word, "--version")) {
        g_print("keysetd %s\n", KS_VERSION);
        return KS_EXIT_OK;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, word)) {
        print_usage(g_print);
        return KS_EXIT_OK;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(word, commands[i]->name)) {
            g_autoptr(GError) error = NULL;
            int status = run(commands[i], argc - 1, argv + 1, &error);
            if (error)
                g_printerr("keysetd: %s\n", error->message);
            return status;
        }
    }
    if (word[0])
        g_printerr("keysetd: there is no command \"%s\"\n\n", word);
    print_usage(g_printerr);
    return KS_EXIT_ERROR;
}
