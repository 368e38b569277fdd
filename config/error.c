#include "config/error.h"

#include "util/error.h"

KS_DEFINE_QUARK(ks_config_error)

bool ks_config_fail(GError **error, const char *location, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, KS_CONFIG_ERROR, 0, "%s: %s", location, message);
    return false;
}
