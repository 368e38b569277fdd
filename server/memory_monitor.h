/*
 * Sets the limit of the budget in db/memory.h, and has the allocator return what requests have
 * freed. By default the limit follows what the process may use and what else it holds, such as the
 * tuple index. The main thread starts, configures and stops the monitor.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct ks_memory_monitor ks_memory_monitor;

/* Start it before any other thread, because it configures the allocator. */
ks_memory_monitor *ks_memory_monitor_start(void);
void ks_memory_monitor_stop(ks_memory_monitor *monitor);

/* `request_memory` is the setting, or 0 for the default. It takes effect at once. */
void ks_memory_monitor_configure(ks_memory_monitor *monitor, size_t request_memory);

/*
 * Returns the lowest limit on the memory of a process's cgroup and those above it, or SIZE_MAX.
 * `membership` is the text of /proc/PID/cgroup, and `root` is where the cgroups are mounted.
 */
size_t ks_cgroup_memory_limit(const char *membership, const char *root);
