/* The log is JSON Lines on standard error. Other modules write to it with g_message and g_warning.
 */
#pragma once

#include <glib.h>

void ks_log_install(void);

/* For a line with more members: begin it, append `,"name":value` for each, and send it. */
GString *ks_log_begin(const char *level, const char *message);
void ks_log_send(GString *line);
