#include "server/log.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "util/format.h"
#include "util/json.h"

static void append_time(GString *line)
{
    /* Formatting a date takes a lock in libc, so each thread does it once a second. */
    static _Thread_local time_t formatted_at;
    static _Thread_local char formatted[sizeof "2025-01-02T03:04:05."];
    int64_t now = g_get_real_time();
    if (now / G_USEC_PER_SEC != formatted_at) {
        struct tm fields;
        formatted_at = now / G_USEC_PER_SEC;
        strftime(formatted, sizeof formatted, "%Y-%m-%dT%H:%M:%S.",
                 gmtime_r(&formatted_at, &fields));
    }
    /* Adding 1000 and skipping the first digit pads the milliseconds with zeros. */
    char milliseconds[KS_SCALAR_SIZE];
    ks_format_int(milliseconds, 1000 + now / 1000 % 1000);
    ks_json_raw(line, formatted);
    ks_json_raw(line, milliseconds + 1);
}

GString *ks_log_begin(const char *level, const char *message)
{
    GString *line = g_string_sized_new(400);
    ks_json_raw(line, "{\"time\":\"");
    append_time(line);
    ks_json_raw(line, "Z\",\"level\":");
    ks_json_string(line, level);
    ks_json_raw(line, ",\"message\":");
    ks_json_string(line, message);
    return line;
}

/*
 * A write of up to PIPE_BUF bytes is not mixed with any other. If it fails, there is nowhere left
 * to say so.
 */
static void write_out(const char *text, size_t length)
{
    G_GNUC_UNUSED ssize_t written = length ? write(STDERR_FILENO, text, length) : 0;
}

/* The lock guards the buffer and its length. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char buffer[PIPE_BUF];
static size_t n_buffered;
static atomic_uint n_running_requests;

static void flush_locked(void)
{
    write_out(buffer, n_buffered);
    n_buffered = 0;
}

void ks_log_flush(void)
{
    pthread_mutex_lock(&lock);
    flush_locked();
    pthread_mutex_unlock(&lock);
}

void ks_log_send(GString *line)
{
    ks_json_raw(line, "}\n");
    pthread_mutex_lock(&lock);
    if (n_buffered + line->len > sizeof buffer)
        flush_locked();
    if (line->len > sizeof buffer) {
        write_out(line->str, line->len);
    } else {
        memcpy(buffer + n_buffered, line->str, line->len);
        n_buffered += line->len;
    }
    pthread_mutex_unlock(&lock);
    g_string_free(line, TRUE);
}

void ks_log_request_begins(void)
{
    n_running_requests++;
}

void ks_log_request_ends(void)
{
    if (--n_running_requests == 0)
        ks_log_flush();
}

static void log_message(G_GNUC_UNUSED const char *domain, GLogLevelFlags flags, const char *message,
                        G_GNUC_UNUSED void *data)
{
    if (flags & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL))
        ks_log_send(ks_log_begin("error", message));
    else if (flags & (G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE))
        ks_log_send(ks_log_begin(flags & G_LOG_LEVEL_WARNING ? "warning" : "info", message));
    ks_log_flush();
}

void ks_log_install(void)
{
    g_log_set_default_handler(log_message, NULL);
}
