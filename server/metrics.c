#include "server/metrics.h"

/* In microseconds. */
static const int64_t bounds[] = {100,   250,    500,    1000,   2500,    5000,    10000,   25000,
                                 50000, 100000, 250000, 500000, 1000000, 2500000, 10000000};

enum { BUCKETS = G_N_ELEMENTS(bounds) + 1, STATUSES = 600 };

typedef enum { ROWS_READ, ROWS_RETURNED, STATEMENTS, MICROSECONDS, SUMS } sum;

struct ks_list_counters {
    atomic_uint_fast64_t sums[SUMS];
    atomic_uint_fast64_t by_time[BUCKETS];
    atomic_uint_fast64_t by_status[STATUSES];
    char *label; /* list="NAME" */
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

static void add(atomic_uint_fast64_t *counter, uint64_t amount)
{
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

void ks_list_counters_add(ks_list_counters *counters, const ks_response *response, int64_t elapsed)
{
    size_t bucket = 0;
    while (bucket < BUCKETS - 1 && elapsed > bounds[bucket])
        bucket++;
    add(&counters->sums[ROWS_READ], response->rows_read);
    add(&counters->sums[ROWS_RETURNED], response->rows_returned);
    add(&counters->sums[STATEMENTS], response->statements);
    add(&counters->sums[MICROSECONDS], elapsed);
    add(&counters->by_time[bucket], 1);
    add(&counters->by_status[response->status], 1);
}

/* A family is the lines of one metric. */
typedef struct {
    GString *out;
    const char *name;
    sum shown; /* by write_sum() */
} family;

static family begin(GString *out, const char *type, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP keysetd_%s %s\n# TYPE keysetd_%s %s\n", name, help, name,
                           type);
    return (family){.out = out, .name = name};
}

/* `rest` is what follows the family's name: a suffix and labels. */
G_GNUC_PRINTF(3, 4) static void sample(const family *f, double value, const char *rest, ...)
{
    va_list arguments;
    va_start(arguments, rest);
    g_string_append_printf(f->out, "keysetd_%s", f->name);
    g_string_append_vprintf(f->out, rest, arguments);
    g_string_append_printf(f->out, " %.15g\n", value);
    va_end(arguments);
}

static void single(GString *out, const char *type, const char *name, double value, const char *help)
{
    family f = begin(out, type, name, help);
    sample(&f, value, "%s", "");
}

static gboolean write_statuses(G_GNUC_UNUSED void *name, void *value, void *f)
{
    ks_list_counters *counters = value;
    /* A rate needs a series that was there before its first error. */
    for (unsigned status = 0; status < STATUSES; status++)
        if (counters->by_status[status] || status == 200 || status == 500 || status == 503)
            sample(f, counters->by_status[status], "{%s,status=\"%u\"}", counters->label, status);
    return FALSE;
}

static gboolean write_times(G_GNUC_UNUSED void *name, void *value, void *f)
{
    ks_list_counters *counters = value;
    uint64_t count = 0;
    for (size_t i = 0; i < BUCKETS - 1; i++)
        sample(f, count += counters->by_time[i], "_bucket{%s,le=\"%g\"}", counters->label,
               bounds[i] / 1e6);
    sample(f, count += counters->by_time[BUCKETS - 1], "_bucket{%s,le=\"+Inf\"}", counters->label);
    sample(f, counters->sums[MICROSECONDS] / 1e6, "_sum{%s}", counters->label);
    sample(f, count, "_count{%s}", counters->label);
    return FALSE;
}

static gboolean write_sum(G_GNUC_UNUSED void *name, void *value, void *f)
{
    ks_list_counters *counters = value;
    sample(f, counters->sums[((family *)f)->shown], "{%s}", counters->label);
    return FALSE;
}

static void write_lists(ks_metrics *metrics, GString *out)
{
    static const struct {
        const char *type, *name, *help;
        GTraverseFunc write;
        sum shown;
    } families[] = {
        {"counter", "requests_total", "Requests for a list.", .write = write_statuses},
        {"histogram", "request_duration_seconds", "Time to make an answer.", .write = write_times},
        {"counter", "rows_read_total", "Rows that scans read.", write_sum, ROWS_READ},
        {"counter", "rows_returned_total", "Rows in answers.", write_sum, ROWS_RETURNED},
        {"counter", "statements_total", "SQL statements run for requests.", write_sum, STATEMENTS},
    };
    pthread_mutex_lock(&metrics->lock);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        family f = begin(out, families[i].type, families[i].name, families[i].help);
        f.shown = families[i].shown;
        g_tree_foreach(metrics->list_counters, families[i].write, &f);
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
    family f = begin(out, "gauge", "build_info", "The version, as a label.");
    sample(&f, 1, "{version=\"%s\"}", KS_VERSION);
    single(out, "gauge", "config_stale", metrics->is_stale,
           "1 while the last reload has not taken effect.");
    single(out, "gauge", "connections", metrics->connections, "Clients that are connected.");
    f = begin(out, "counter", "clients_refused_total", "Connections that were closed at a limit.");
    for (size_t i = 0; i < KS_REFUSAL_KINDS; i++)
        sample(&f, metrics->refusals[i], "{reason=\"%s\"}", reasons[i]);
}

static void write_pool(ks_pool_stats pool, GString *out)
{
    single(out, "gauge", "pool_size", pool.size, "Database connections allowed.");
    single(out, "gauge", "pool_in_use", pool.in_use, "Database connections at work.");
    single(out, "gauge", "pool_waiting", pool.waiting, "Requests that wait for a connection.");
}

static void write_permissions(ks_permissions_statistics stats, GString *out)
{
    family f = begin(out, "counter", "openfga_calls_total", "Calls to OpenFGA.");
    for (ks_openfga_call_kind kind = 0; kind < KS_OPENFGA_CALL_KINDS; kind++)
        sample(&f, stats.calls[kind], "{call=\"%s\"}", ks_openfga_call_name(kind));
    single(out, "counter", "openfga_failures_total", stats.failures,
           "Calls to OpenFGA that brought no usable answer.");
    single(out, "gauge", "index_loaded", stats.indexed, "1 while there is a tuple index.");
    single(out, "gauge", "index_tuples", stats.tuples, "Tuples in the index.");
    single(out, "gauge", "index_age_seconds", stats.index_age / 1e6,
           "Time since the index was last known to be complete.");
    single(out, "counter", "index_repairs_total", stats.repairs,
           "Tuples about which the change log had left the index wrong.");
}

void ks_metrics_write(ks_metrics *metrics, const ks_service *service, GString *out)
{
    write_server(metrics, out);
    write_lists(metrics, out);
    write_pool(ks_db_stats(service->pager.db), out);
    if (service->permissions)
        write_permissions(ks_permissions_stats(service->permissions), out);
}
