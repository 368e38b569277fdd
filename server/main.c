/* Finds the command that was asked for, parses its options and runs it. */
#include <locale.h>
#include <signal.h>

#include "server/cli/commands.h"

static const ks_command *const commands[] = {
    &ks_serve_command,   &ks_demo_command, &ks_init_command,    &ks_check_command,
    &ks_migrate_command, &ks_can_command,  &ks_explain_command, &ks_cursor_command,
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

static int run_command(const ks_command *command, int argc, char **argv, GError **error)
{
    g_autofree char *config_path = NULL;
    const GOptionEntry config_option[] = {
        {"config", 'c', 0, G_OPTION_ARG_FILENAME, &config_path, "The configuration", "FILE"},
        {0},
    };
    g_auto(GStrv) arguments = NULL;
    const GOptionEntry arguments_option[] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments, NULL, NULL},
        {0},
    };
    g_autofree char *program_name = g_strconcat("keysetd ", command->name, NULL);
    g_set_prgname(program_name);
    g_autoptr(GOptionContext) options = g_option_context_new(command->synopsis);
    g_option_context_set_summary(options, command->summary);
    if (command->takes_config)
        g_option_context_add_main_entries(options, config_option, NULL);
    g_option_context_add_main_entries(options, arguments_option, NULL);
    if (command->options)
        g_option_context_add_main_entries(options, command->options, NULL);
    if (!g_option_context_parse(options, &argc, &argv, error))
        return KS_EXIT_ERROR;

    size_t count = ks_array_length(arguments);
    if (count < command->n_arguments ||
        (count > command->n_arguments && !command->takes_more_arguments) ||
        (command->takes_config && !config_path)) {
        ks_config_fail(error, "usage", "%s%s %s", program_name,
                       command->takes_config ? " --config FILE" : "", command->synopsis);
        return KS_EXIT_ERROR;
    }
    return command->run(&(ks_invocation){config_path, arguments}, error);
}

int main(int argc, char **argv)
{
    /* Text is UTF-8 whatever the environment says. Numbers stay in the C locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    signal(SIGPIPE, SIG_IGN);
    ks_registry_install();

    const char *first_argument = argc > 1 ? argv[1] : "";
    if (g_str_equal(first_argument, "--version")) {
        g_print("keysetd %s\n", KS_VERSION);
        return KS_EXIT_OK;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, first_argument)) {
        print_usage(g_print);
        return KS_EXIT_OK;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(first_argument, commands[i]->name)) {
            g_autoptr(GError) error = NULL;
            int status = run_command(commands[i], argc - 1, argv + 1, &error);
            if (error)
                g_printerr("keysetd: %s\n", error->message);
            return status;
        }
    }
    if (first_argument[0])
        g_printerr("keysetd: there is no command \"%s\"\n\n", first_argument);
    print_usage(g_printerr);
    return KS_EXIT_ERROR;
}
