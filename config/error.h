/* The error for a mistake in the configuration. Its message says where the mistake is. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define KS_CONFIG_ERROR (ks_config_error_quark())
GQuark ks_config_error_quark(void);

/* Sets a KS_CONFIG_ERROR that starts with `location`, and returns false. */
bool ks_config_fail(GError **error, const char *location, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
