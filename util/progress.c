#include "util/progress.h"

#include <glib.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 20,
    BAR_INTERVAL = G_USEC_PER_SEC / 5,
    FIRST_LOG_AFTER = G_USEC_PER_SEC,
    ESTIMATE_AFTER = 3 * G_USEC_PER_SEC,
    LOG_INTERVAL = 5 * G_USEC_PER_SEC,
};

#define ERASE_LINE "\r\033[K"

static bool draws_bar;

void ks_progress_use_terminal(void)
{
    draws_bar = isatty(STDERR_FILENO);
}

ks_progress ks_progress_start(const char *task, const char *unit)
{
    int64_t now = g_get_monotonic_time();
    return (ks_progress){task, unit, now, now + (draws_bar ? BAR_INTERVAL : FIRST_LOG_AFTER),
                         false};
}

static char *describe(const ks_progress *progress, size_t done, double fraction, int64_t elapsed,
                      int64_t left)
{
    if (fraction == 0)
        return g_strdup_printf("%zu %s in %.0f s, of an unknown total", done, progress->unit,
                               (double)elapsed / G_USEC_PER_SEC);
    return g_strdup_printf("%zu %s, %d%%, about %" G_GINT64_FORMAT " s left", done, progress->unit,
                           (int)(100 * fraction), left / G_USEC_PER_SEC + 1);
}

int64_t ks_progress_update(ks_progress *progress, size_t done, double fraction)
{
    /* An estimate from the first thousandth of a task would mean nothing. */
    fraction = fraction < 0.001 ? 0 : MIN(fraction, 1);
    int64_t now = g_get_monotonic_time(), elapsed = now - progress->began;
    int64_t left = fraction > 0 ? (int64_t)((double)elapsed * (1 - fraction) / fraction) : elapsed;
    /* The first moments are a poor sample, so they say only that the task has not ended yet. */
    int64_t ends = now + (elapsed < ESTIMATE_AFTER ? MIN(left, elapsed) : left);
    if (now < progress->next_report)
        return ends;

    progress->next_report = now + (draws_bar ? BAR_INTERVAL : LOG_INTERVAL);
    g_autofree char *text = describe(progress, done, fraction, elapsed, left);
    if (draws_bar) {
        g_autofree char *filled = g_strnfill((size_t)(fraction * BAR_WIDTH), '#');
        g_printerr(ERASE_LINE "[%-*s] %s", BAR_WIDTH, filled, text);
        progress->is_drawn = true;
    } else {
        g_message("%s: %s", progress->task, text);
    }
    return ends;
}

void ks_progress_end(ks_progress *progress)
{
    if (progress->is_drawn)
        g_printerr(ERASE_LINE);
    progress->is_drawn = false;
}
