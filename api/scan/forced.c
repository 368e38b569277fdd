#include "api/scan/forced.h"

enum { MAX_STEPS = 16, MAX_LIMIT = 16384 };

static ks_forced_step steps[MAX_STEPS];
static size_t n_steps;

static bool parse_step(const char *text, ks_forced_step *step)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);
    guint64 limit;
    if (g_strv_length(parts) < 2 ||
        !g_ascii_string_to_unsigned(parts[1], 10, 1, MAX_LIMIT, &limit, NULL))
        return false;
    *step = (ks_forced_step){.limit = limit};
    while (step->strategy < KS_STRATEGY_COUNT &&
           !g_str_equal(parts[0], ks_strategy_names[step->strategy]))
        step->strategy++;
    return step->strategy < KS_STRATEGY_COUNT;
}

static void *read_steps(G_GNUC_UNUSED void *data)
{
    const char *text = g_getenv("KEYSETD_STRATEGIES");
    g_auto(GStrv) items = g_strsplit(text ? text : "", ",", MAX_STEPS);
    for (char **item = items; *item; item++) {
        if (parse_step(*item, &steps[n_steps]))
            n_steps++;
        else
            g_warning("KEYSETD_STRATEGIES takes items like merge:20, so \"%s\" is ignored", *item);
    }
    return NULL;
}

bool ks_forced_step_at(unsigned batch, ks_forced_step *step)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, read_steps, NULL);
    if (n_steps)
        *step = steps[batch % n_steps];
    return n_steps > 0;
}
