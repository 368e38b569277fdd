/*
 * Reports the progress of a long task, with an estimate of the time that is left. By default it
 * logs a line every few seconds. A command on a terminal can ask for a progress bar in its place.
 * A ks_progress belongs to one thread. Times are monotonic microseconds.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *task; /* An example is "loading the permissions". */
    const char *unit; /* An example is "tuples". */
    int64_t began;
    int64_t next_report;
    bool is_drawn;
} ks_progress;

/* Draws a bar from now on if standard error is a terminal. Call it before any thread starts. */
void ks_progress_use_terminal(void);

/* Both texts must be static. */
ks_progress ks_progress_start(const char *task, const char *unit);

/*
 * `fraction` is the share of the task that is done, or 0 if that is unknown. Returns when the task
 * is expected to end. Without a fraction, that is after as much time again as it has taken. In
 * the first seconds it is no later than that.
 */
int64_t ks_progress_update(ks_progress *progress, size_t done, double fraction);

/* Erases the bar, if one is drawn. A later update draws it again. */
void ks_progress_end(ks_progress *progress);
