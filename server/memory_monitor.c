#include "server/memory_monitor.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "config/config.h"
#include "db/memory.h"
#include "util/ticker.h"

enum {
    CHECK_INTERVAL = G_USEC_PER_SEC,
    /* glibc reserves this much address space for each arena, and makes eight for each core. */
    ARENA_BYTES = 64 << 20,
    TRIM_BYTES = 4 << 20,
};

/* Each limit counts memory in its own way. */
typedef enum { RESIDENT, ADDRESS_SPACE, DATA, N_MEASURES } measure;

struct ks_memory_monitor {
    ks_ticker *ticker;
    pthread_mutex_t lock; /* This guards the fields below. */
    size_t setting;
    size_t outside[N_MEASURES]; /* This is what the process holds apart from the budget. */
};

static char *read_file(const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* In a container, the cgroup's own folder may be missing, and the root then has its limit. */
static size_t lowest_on_path(const char *root, const char *cgroup, const char *file)
{
    size_t lowest = SIZE_MAX;
    g_autofree char *folder = g_strconcat(cgroup, "/", NULL);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        g_autofree char *path = g_build_filename(root, folder, file, NULL);
        g_autofree char *text = read_file(path);
        if (g_ascii_isdigit(text[0]))
            lowest = MIN(lowest, g_ascii_strtoull(text, NULL, 10));
    }
    return lowest;
}

size_t ks_cgroup_memory_limit(const char *membership, const char *root)
{
    /* Version 2 names no controller. It slows a process down beyond memory.high. */
    static const struct {
        const char *controller, *file;
    } limits[] = {{"", "memory.max"}, {"", "memory.high"}, {"memory", "memory.limit_in_bytes"}};

    size_t lowest = SIZE_MAX;
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
            const char *controller = limits[i].controller;
            if (controller[0] ? !strstr(fields[1], controller) : fields[1][0])
                continue;
            g_autofree char *mount = g_build_filename(root, fields[1], NULL);
            size_t limit = lowest_on_path(mount, fields[2], limits[i].file);
            lowest = MIN(lowest, limit);
        }
    }
    return lowest;
}

static size_t process_limit(int resource)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

static void read_limits(size_t limits[N_MEASURES])
{
    g_autofree char *membership = read_file("/proc/self/cgroup");
    size_t of_cgroup = ks_cgroup_memory_limit(membership, "/sys/fs/cgroup");
    size_t of_machine = (size_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
    limits[RESIDENT] = MIN(of_cgroup, of_machine);
    limits[ADDRESS_SPACE] = process_limit(RLIMIT_AS);
    limits[DATA] = process_limit(RLIMIT_DATA);
}

static void read_usage(size_t usage[N_MEASURES])
{
    g_autofree char *text = read_file("/proc/self/statm");
    size_t columns[6];
    char *at = text;
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        columns[i] = g_ascii_strtoull(at, &at, 10) * getpagesize();
    usage[ADDRESS_SPACE] = columns[0];
    usage[RESIDENT] = columns[1];
    usage[DATA] = columns[5];
}

/*
 * Requests get half of what is left. The other half is for what they use without a charge, and for
 * what the rest of the process gains before the next check.
 */
static size_t choose_limit(ks_memory_monitor *monitor)
{
    size_t limits[N_MEASURES], usage[N_MEASURES], room = SIZE_MAX;
    read_limits(limits);
    size_t held = ks_budget_read_stats().held;
    read_usage(usage);
    size_t held_after = ks_budget_read_stats().held;
    held = MAX(held, held_after);
    for (measure each = 0; each < N_MEASURES; each++) {
        /* Requests may hold more than they have allocated, so this is only known within bounds. */
        size_t least = usage[each] - MIN(held, usage[each]);
        monitor->outside[each] = CLAMP(monitor->outside[each], least, usage[each]);
        room = MIN(room, limits[each] - MIN(monitor->outside[each], limits[each]));
    }
    return MAX(room / 2, KS_MIN_REQUEST_MEMORY);
}

static void update_limit(ks_memory_monitor *monitor)
{
    pthread_mutex_lock(&monitor->lock);
    ks_budget_set_limit(monitor->setting ? monitor->setting : choose_limit(monitor));
    pthread_mutex_unlock(&monitor->lock);
}

static void check_memory(void *monitor)
{
    if (ks_budget_take_peak() > ks_budget_read_stats().held + TRIM_BYTES)
        malloc_trim(0);
    update_limit(monitor);
}

/* Left alone, glibc raises its thresholds to 32 and 64 MiB, and each arena keeps that much. */
static void configure_allocator(void)
{
    mallopt(M_MMAP_THRESHOLD, KS_MAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, TRIM_BYTES);
    size_t max_arenas = process_limit(RLIMIT_AS) / 8 / ARENA_BYTES;
    if (max_arenas < 8 * (size_t)g_get_num_processors())
        mallopt(M_ARENA_MAX, (int)MAX(max_arenas, 1));
}

ks_memory_monitor *ks_memory_monitor_start(void)
{
    configure_allocator();
    ks_memory_monitor *monitor = g_new(ks_memory_monitor, 1);
    *monitor = (ks_memory_monitor){.lock = PTHREAD_MUTEX_INITIALIZER};
    monitor->ticker = ks_ticker_start(CHECK_INTERVAL, check_memory, monitor);
    return monitor;
}

void ks_memory_monitor_stop(ks_memory_monitor *monitor)
{
    ks_ticker_stop(monitor->ticker);
    g_free(monitor);
}

void ks_memory_monitor_configure(ks_memory_monitor *monitor, size_t request_memory)
{
    pthread_mutex_lock(&monitor->lock);
    monitor->setting = request_memory;
    pthread_mutex_unlock(&monitor->lock);
    update_limit(monitor);
}
