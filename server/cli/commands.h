/*
 * The commands, each of which has its own file in this folder. To add one, declare it here and list
 * it in server/main.c. Describe it in the man page, config/keysetd.1.
 */
#pragma once

#include "api/registry.h"
#include "server/demo.h"

typedef struct {
    const char *config_path;
    char **arguments; /* There are as many as the command takes, and then NULL. */
} ks_invocation;

typedef struct {
    const char *name;
    const char *synopsis; /* This names the arguments in the usage text. */
    const char *summary;
    unsigned n_arguments;
    bool takes_more_arguments;
    bool takes_config;
    const GOptionEntry *options; /* This may be NULL. */
    /* Returns the exit status, and sets `error` if there is a message to print. */
    int (*run)(const ks_invocation *invocation, GError **error);
} ks_command;

/* KS_EXIT_NO means that the command worked and its answer is no, as for a denied permission. */
enum { KS_EXIT_OK, KS_EXIT_NO, KS_EXIT_ERROR };

extern const ks_command ks_serve_command, ks_demo_command, ks_migrate_command, ks_can_command,
    ks_explain_command, ks_cursor_command, ks_check_command, ks_init_command;

/* Serves until SIGTERM or SIGINT. `demo` may be NULL. */
int ks_serve(const ks_config *config, const ks_demo *demo, GError **error);
