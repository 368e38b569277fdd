#include "server/metrics.h"

#include "server/log.h"

/* These are the upper bounds of the duration histogram's buckets, in microseconds. */
static const int64_t bucket_bounds[] = {100,    250,    500,     1000,    2500,
                                        5000,   10000,  25000,   50000,   100000,
                                        250000, 500000, 1000000, 2500000, 10000000};

enum { BUCKETS = G_N_ELEMENTS(bucket_bounds) + 1, STATUSES = 600 };

typedef enum { ROWS_READ, ROWS_RETURNED, STATEMENTS, MICROSECONDS, TOTAL_KINDS } total_kind;

struct ks_list_counters {
    atomic_uint_fast64_t totals[TOTAL_KINDS];
    atomic_uint_fast64_t by_duration[BUCKETS];
    atomic_uint_fast64_t by_status[STATUSES];
    char *label; /* This is list="NAME", with the name escaped. */
};

static void free_counters(void *counters)
{
    g_free(((ks_list_counters *)counters)->label);
    g_free(counters);
}

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return strcmp(a, b);
}

ks_metrics *ks_metrics_new(void)
{
    ks_metrics *metrics = g_atomic_rc_box_new0(ks_metrics);
    pthread_mutex_init(&metrics->lock, NULL);
    metrics->list_counters = g_tree_new_full(compare_names, NULL, g_free, free_counters);
    return metrics;
}

ks_metrics *ks_metrics_ref(ks_metrics *metrics)
{
    return g_atomic_rc_box_acquire(metrics);
}

static void clear_metrics(void *metrics)
{
    g_tree_unref(((ks_metrics *)metrics)->list_counters);
}

void ks_metrics_unref(ks_metrics *metrics)
{
    g_atomic_rc_box_release_full(metrics, clear_metrics);
}

static char *label_for(const char *list)
{
    g_autoptr(GString) value = g_string_new(list);
    g_string_replace(value, "\\", "\\\\", 0);
    g_string_replace(value, "\"", "\\\"", 0);
    g_string_replace(value, "\n", "\\n", 0);
    return g_strdup_printf("list=\"%s\"", value->str);
}

ks_list_counters *ks_metrics_for_list(ks_metrics *metrics, const char *list)
{
    pthread_mutex_lock(&metrics->lock);
    ks_list_counters *counters = g_tree_lookup(metrics->list_counters, list);
    if (!counters) {
        counters = g_new0(ks_list_counters, 1);
        counters->label = label_for(list);
        g_tree_insert(metrics->list_counters, g_strdup(list), counters);
    }
    pthread_mutex_unlock(&metrics->lock);
    return counters;
}

static void increase(atomic_uint_fast64_t *counter, uint64_t amount)
{
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

void ks_list_counters_add(ks_list_counters *counters, const ks_response *response, int64_t elapsed)
{
    g_assert(response->status < STATUSES);
    size_t bucket = 0;
    while (bucket < BUCKETS - 1 && elapsed > bucket_bounds[bucket])
        bucket++;
    increase(&counters->totals[ROWS_READ], response->rows_read);
    increase(&counters->totals[ROWS_RETURNED], response->rows_returned);
    increase(&counters->totals[STATEMENTS], response->statements);
    increase(&counters->totals[MICROSECONDS], elapsed);
    increase(&counters->by_duration[bucket], 1);
    increase(&counters->by_status[response->status], 1);
}

/* Prometheus calls the lines of one metric a family. */
typedef struct {
    GString *out;
    const char *name;
    total_kind total; /* This says which total write_total() writes. */
} metric_family;

static metric_family begin_family(GString *out, const char *type, const char *name,
                                  const char *help)
{
    g_string_append_printf(out, "# HELP keysetd_%s %s\n# TYPE keysetd_%s %s\n", name, help, name,
                           type);
    return (metric_family){.out = out, .name = name};
}

/* `suffix_format` gives what follows the family's name: any suffix, and the labels. */
G_GNUC_PRINTF(3, 4)
static void write_sample(const metric_family *family, double value, const char *suffix_format, ...)
{
    va_list arguments;
    va_start(arguments, suffix_format);
    g_string_append_printf(family->out, "keysetd_%s", family->name);
    g_string_append_vprintf(family->out, suffix_format, arguments);
    g_string_append_printf(family->out, " %.15g\n", value);
    va_end(arguments);
}

static void write_single(GString *out, const char *type, const char *name, double value,
                         const char *help)
{
    metric_family family = begin_family(out, type, name, help);
    write_sample(&family, value, "%s", "");
}

static gboolean write_statuses(G_GNUC_UNUSED void *name, void *value, void *family)
{
    ks_list_counters *counters = value;
    /*
     * The common statuses are always written, because Prometheus's rate() misses the first error of
     * a series that did not exist before it.
     */
    for (unsigned status = 0; status < STATUSES; status++)
        if (counters->by_status[status] || status == 200 || status == 500 || status == 503)
            write_sample(family, counters->by_status[status], "{%s,status=\"%u\"}", counters->label,
                         status);
    return FALSE;
}

static gboolean write_durations(G_GNUC_UNUSED void *name, void *value, void *family)
{
    ks_list_counters *counters = value;
    uint64_t count = 0;
    for (size_t i = 0; i < BUCKETS - 1; i++)
        write_sample(family, count += counters->by_duration[i], "_bucket{%s,le=\"%g\"}",
                     counters->label, bucket_bounds[i] / 1e6);
    write_sample(family, count += counters->by_duration[BUCKETS - 1], "_bucket{%s,le=\"+Inf\"}",
                 counters->label);
    write_sample(family, counters->totals[MICROSECONDS] / 1e6, "_sum{%s}", counters->label);
    write_sample(family, count, "_count{%s}", counters->label);
    return FALSE;
}

static gboolean write_total(G_GNUC_UNUSED void *name, void *value, void *family)
{
    ks_list_counters *counters = value;
    write_sample(family, counters->totals[((metric_family *)family)->total], "{%s}",
                 counters->label);
    return FALSE;
}

static void write_lists(ks_metrics *metrics, bool for_admin, GString *out)
{
    static const struct {
        const char *type, *name, *help;
        GTraverseFunc write;
        total_kind total;
        bool is_public;
    } families[] = {
        {"counter", "requests_total", "Requests for a list.", .write = write_statuses,
         .is_public = true},
        {"histogram", "request_duration_seconds", "Time to make an answer.",
         .write = write_durations},
        {"counter", "rows_read_total", "Rows that scans read.", write_total, .total = ROWS_READ},
        {"counter", "rows_returned_total", "Rows in answers.", write_total, ROWS_RETURNED,
         .is_public = true},
        {"counter", "statements_total", "SQL statements run for requests.", write_total,
         .total = STATEMENTS},
    };
    pthread_mutex_lock(&metrics->lock);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        if (!families[i].is_public && !for_admin)
            continue;
        metric_family family =
            begin_family(out, families[i].type, families[i].name, families[i].help);
        family.total = families[i].total;
        g_tree_foreach(metrics->list_counters, families[i].write, &family);
    }
    pthread_mutex_unlock(&metrics->lock);
}

static void write_server(ks_metrics *metrics, GString *out)
{
    static const char *const reasons[KS_REFUSAL_KINDS] = {
        [KS_REFUSED_FULL] = "too_many_connections",
        [KS_REFUSED_LARGE] = "headers_too_large",
        [KS_REFUSED_SLOW] = "too_slow",
    };
    metric_family family = begin_family(out, "gauge", "build_info", "The version, as a label.");
    write_sample(&family, 1, "{version=\"%s\"}", KS_VERSION);
    write_single(out, "gauge", "config_stale", metrics->is_stale,
                 "1 while the last reload has not taken effect.");
    write_single(out, "gauge", "connections", metrics->connections, "Clients that are connected.");
    write_single(out, "counter", "log_lines_dropped_total", ks_log_dropped_lines(),
                 "Log lines that could not be written.");
    family = begin_family(out, "counter", "clients_refused_total",
                          "Connections that were closed at a limit.");
    for (size_t i = 0; i < KS_REFUSAL_KINDS; i++)
        write_sample(&family, metrics->refusals[i], "{reason=\"%s\"}", reasons[i]);
}

static void write_pool(ks_pool_stats pool, GString *out)
{
    write_single(out, "gauge", "pool_size", pool.size, "Database connections allowed.");
    write_single(out, "gauge", "pool_in_use", pool.in_use, "Database connections at work.");
    write_single(out, "gauge", "pool_waiting", pool.waiting,
                 "Requests that wait for a connection.");
}

static void write_budget(ks_budget_stats budget, GString *out)
{
    write_single(out, "gauge", "request_memory_limit_bytes", budget.limit,
                 "Memory that all requests together may hold.");
    write_single(out, "gauge", "request_memory_bytes", budget.held, "Memory that requests hold.");
    write_single(out, "gauge", "request_memory_waiting", budget.waiting,
                 "Requests that wait for memory.");
    write_single(out, "counter", "request_memory_refusals_total", budget.refusals,
                 "Requests that got no memory in time.");
}

static void write_openfga_calls(const ks_permissions_statistics *stats, GString *out)
{
    metric_family family = begin_family(out, "counter", "openfga_calls_total", "Calls to OpenFGA.");
    for (ks_openfga_call_kind kind = 0; kind < KS_OPENFGA_CALL_KINDS; kind++)
        write_sample(&family, stats->calls[kind], "{call=\"%s\"}", ks_openfga_call_name(kind));
}

static void write_permissions(ks_permissions_statistics stats, bool for_admin, GString *out)
{
    if (for_admin)
        write_openfga_calls(&stats, out);
    write_single(out, "counter", "openfga_failures_total", stats.failures,
                 "Calls to OpenFGA that brought no usable answer.");
    write_single(out, "gauge", "index_loaded", stats.indexed, "1 while there is a tuple index.");
    write_single(out, "gauge", "index_tuples", stats.tuples, "Tuples in the index.");
    write_single(out, "gauge", "index_age_seconds", stats.index_age / 1e6,
                 "Time since the index was last known to be complete.");
    write_single(out, "counter", "index_repairs_total", stats.repairs,
                 "Tuples about which the change log had left the index wrong.");
}

void ks_metrics_write(ks_metrics *metrics, const ks_service *service, bool for_admin, GString *out)
{
    write_server(metrics, out);
    write_lists(metrics, for_admin, out);
    write_pool(ks_db_stats(service->pager.db), out);
    if (for_admin)
        write_budget(ks_budget_read_stats(), out);
    if (service->permissions)
        write_permissions(ks_permissions_stats(service->permissions), for_admin, out);
}
