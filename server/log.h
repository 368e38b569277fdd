/* The log is JSON Lines on standard error. Other modules use g_message and g_warning. */
#pragma once

#include <glib.h>

void ks_log_install(void);

/* For a line with more members: begin it, append `,"name":value` for each, and send it. */
GString *ks_log_begin(const char *level, const char *message);
void ks_log_send(GString *line);

/*
 * Lines that are sent wait, to share one write, until no request is running, 4 KiB have gathered,
 * or they are flushed: by any message or fault, and on a timer.
 */
void ks_log_request_begins(void);
void ks_log_request_ends(void);
void ks_log_flush(void);
