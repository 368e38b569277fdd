/*
 * Writes the log, as JSON Lines on standard error. Other modules log with g_message() and
 * g_warning(). Thread-safe.
 *
 * A server must not wait for the program that reads its log. Lines gather in a bounded buffer, and
 * those that do not fit are dropped and counted.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Sends GLib's messages to this log. */
void ks_log_install(void);

/* From now on, no caller waits for the reader. It may start a thread, so block the signals first.
 */
void ks_log_start_writer(void);

/* Gives the reader a second to take the last lines. */
void ks_log_finish(void);

/*
 * To log more members, begin a line, append `,"name":value` for each, and send it. Sending frees
 * it.
 */
GString *ks_log_begin(const char *level, const char *message);
void ks_log_send(GString *line);

/*
 * Lines are buffered so that they can share one write. The buffer is written when no request is
 * running, when 4 KiB have gathered, or when it is flushed. Every message and every failed request
 * flushes it, and so does a timer.
 */
void ks_log_request_begins(void);
void ks_log_request_ends(void);
void ks_log_flush(void);

uint64_t ks_log_dropped_lines(void);
