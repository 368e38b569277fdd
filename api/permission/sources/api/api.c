/* The tuple source that uses only OpenFGA's HTTP API: Read for the tuples, then ReadChanges. */
#include <math.h>

#include "api/permission/sources/api/horizon.h"
#include "api/permission/sources/timestamp.h"

enum {
    /* The log of a deleted store just falls silent, so the store is looked up at this interval. */
    STORE_INTERVAL = G_USEC_PER_SEC,
    /* With a suitable index, a page of Read takes about 5 ms. */
    SLOW_PAGE = 40 * 1000,
    PAGES_BEFORE_ADVICE = 5,
};

static const char SLOW_READ_ADVICE[] =
    "OpenFGA's Read is slow. Set openfga.datastore, so that keysetd reads the tuples from "
    "OpenFGA's database. Or, if that database is MySQL, add the index that it lacks: "
    "CREATE INDEX idx_tuple_store_ulid ON tuple (store, ulid);";

static const char HORIZON_DISTRUST[] =
    "changes reach OpenFGA's log a minute or more late, so the index could keep revoked grants; "
    "set OpenFGA's --changelog-horizon-offset to 0, or set openfga.datastore";

typedef struct {
    ks_tuple_source base;
    ks_openfga_client *client;
    int64_t store_found_at;  /* It is 0 after a failure, so that the store is looked up again. */
    GString *model_response; /* It is kept so that an unchanged model need not be parsed again. */

    ks_store_walk walk;
    size_t pages_read;
    int64_t time_reading;
    int64_t first_timestamp;
    int64_t zone_offset; /* The timestamps are this much ahead of UTC. */

    ks_changelog *log;
    ks_horizon horizon;
} api_source;

static ks_tuple_source *open_source(ks_openfga_server *server, G_GNUC_UNUSED GError **error)
{
    api_source *self = g_new(api_source, 1);
    *self = (api_source){
        .base = {.type = &ks_api_source, .server = server},
        .client = ks_openfga_client_new(&server->endpoint),
        .model_response = g_string_new(NULL),
    };
    return &self->base;
}

static void close_source(ks_tuple_source *source)
{
    api_source *self = (api_source *)source;
    g_clear_pointer(&self->log, ks_changelog_free);
    g_free(self->walk.token);
    g_string_free(self->model_response, true);
    ks_openfga_client_free(self->client);
    g_free(self);
}

static ks_log_reader reader_of(const api_source *self)
{
    return (ks_log_reader){self->client, self->base.model.store};
}

static bool find_store(api_source *self, ks_ulid *store, GError **error)
{
    *store = self->base.model.store;
    int64_t began = g_get_monotonic_time();
    if (self->store_found_at && began - self->store_found_at < STORE_INTERVAL)
        return true;
    if (!ks_store_find(self->client, ks_source_config(&self->base)->store, store, error))
        return false;
    self->store_found_at = ks_ulid_equal(store, &self->base.model.store) ? began : 0;
    return true;
}

static bool take_newest_model(api_source *self, const ks_openfga_call *call, const ks_ulid *store,
                              GError **error)
{
    if (self->model_response->len && g_string_equal(self->model_response, call->response))
        return true;
    if (!ks_store_model_parse(self->client, call, store, &self->base.model, error))
        return false;
    g_string_assign(self->model_response, call->response->str);
    return true;
}

static bool read_model(ks_tuple_source *source, GError **error)
{
    api_source *self = (api_source *)source;
    ks_ulid store;
    self->store_found_at = 0;
    if (!find_store(self, &store, error))
        return false;
    const char *pinned = ks_source_config(source)->model;
    if (pinned)
        return ks_openfga_server_model(source->server, &store, pinned, &source->model, error);
    g_autoptr(ks_openfga_call) call = ks_store_model_call(&store, NULL);
    return ks_openfga_client_run(self->client, &call, 1, KS_NO_DEADLINE, error) &&
           take_newest_model(self, call, &store, error);
}

static bool begin_read(ks_tuple_source *source, G_GNUC_UNUSED GError **error)
{
    api_source *self = (api_source *)source;
    g_free(self->walk.token);
    self->walk = (ks_store_walk){.page_size = KS_OPENFGA_PAGE_SIZE};
    self->pages_read = 0;
    self->time_reading = self->first_timestamp = 0;
    return true;
}

typedef struct {
    api_source *self;
    ks_source_tuple_visitor visit;
    void *data;
    int64_t last_timestamp;
} page_visit;

static bool visit_tuple(const ks_tuple_text *tuple, const char *written_at, void *data,
                        GError **error)
{
    page_visit *page = data;
    api_source *self = page->self;
    if (ks_timestamp_parse(written_at, &page->last_timestamp) && !self->first_timestamp)
        self->first_timestamp = page->last_timestamp;
    int64_t arrival = ks_timestamp_arrival(written_at, self->walk.server_time + self->zone_offset,
                                           ks_source_config(&self->base)->arrival_memory);
    return page->visit(tuple, arrival, page->data, error);
}

/* The API cannot count tuples, but it gives them oldest first, so their times show the progress. */
static double estimate_fraction(const api_source *self, int64_t last_timestamp)
{
    int64_t newest = self->log ? ks_changelog_newest_timestamp(self->log) : 0;
    if (newest <= self->first_timestamp)
        newest = self->walk.server_time + self->zone_offset;
    if (last_timestamp <= self->first_timestamp || last_timestamp >= newest)
        return 0;
    return (double)(last_timestamp - self->first_timestamp) /
           (double)(newest - self->first_timestamp);
}

static bool read_tuples(ks_tuple_source *source, ks_source_tuple_visitor visit, void *data,
                        ks_read_progress *progress, GError **error)
{
    api_source *self = (api_source *)source;
    page_visit page = {self, visit, data, 0};
    int64_t began = g_get_monotonic_time();
    g_autoptr(GError) failure = NULL;
    if (!ks_store_read(self->client, &source->model.store, &self->walk, visit_tuple, &page,
                       &failure)) {
        bool has_timed_out =
            g_get_monotonic_time() - began >= ks_source_config(source)->timeout * 9 / 10;
        return ks_permission_fail(error, failure->code, "%s%s%s", failure->message,
                                  has_timed_out ? ". " : "", has_timed_out ? SLOW_READ_ADVICE : "");
    }
    self->time_reading += g_get_monotonic_time() - began;
    self->pages_read++;
    progress->is_done = !self->walk.token;
    progress->fraction = estimate_fraction(self, page.last_timestamp);
    if (self->pages_read >= PAGES_BEFORE_ADVICE &&
        self->time_reading / (int64_t)self->pages_read > SLOW_PAGE)
        progress->advice = SLOW_READ_ADVICE;
    return true;
}

/*
 * On MySQL, OpenFGA sends the database's local time as if it were UTC. The newest change shows the
 * offset, since it was written about at `start`. A difference that fits no time zone is ignored.
 */
static int64_t find_zone_offset(int64_t newest_timestamp, int64_t start)
{
    const int64_t step = 15 * G_TIME_SPAN_MINUTE, difference = newest_timestamp - start;
    int64_t offset = llround((double)difference / (double)step) * step;
    return ABS(offset) <= 14 * G_TIME_SPAN_HOUR && ABS(difference - offset) < G_TIME_SPAN_MINUTE
               ? offset
               : 0;
}

/* Read's pages are no snapshot, so the log is followed from before the first of them. */
static bool begin_changes(ks_tuple_source *source, GError **error)
{
    api_source *self = (api_source *)source;
    ks_log_reader reader = reader_of(self);
    int64_t overlap = ks_source_config(source)->overlap, server_time, start;
    if (!ks_log_check_version(&reader, &server_time, error) ||
        !ks_log_find_start(&reader, MIN(server_time, g_get_real_time()) - overlap - G_USEC_PER_SEC,
                           &start, error))
        return false;
    g_clear_pointer(&self->log, ks_changelog_free);
    self->log = ks_changelog_new(&reader, start, overlap);
    /* What the log holds now has been committed, so Read will show its result. */
    ks_changelog_news news;
    if (!ks_changelog_read(self->log, NULL, NULL, NULL, &news, error))
        return false;
    self->zone_offset = find_zone_offset(ks_changelog_newest_timestamp(self->log), start);
    self->horizon.previous_read = news.server_time;
    return true;
}

static bool catch_up(api_source *self, ks_change_visitor visit, void *data, GError **error)
{
    ks_ulid store;
    if (!find_store(self, &store, error))
        return false;
    if (!ks_ulid_equal(&store, &self->base.model.store))
        return ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID,
                                  "the store has been replaced");

    /* A new model leaves no trace in the log, so every catch-up asks for the newest one too. */
    g_autoptr(ks_openfga_call) newest_model =
        ks_source_config(&self->base)->model ? NULL : ks_store_model_call(&store, NULL);
    ks_log_reader reader = reader_of(self);
    ks_changelog_news news;
    if (!ks_changelog_read(self->log, newest_model, visit, data, &news, error) ||
        !ks_horizon_check(&self->horizon, &reader, &news, error))
        return false;
    self->base.distrust = self->horizon.is_detected ? HORIZON_DISTRUST : NULL;
    return !newest_model || take_newest_model(self, newest_model, &store, error);
}

static bool read_changes(ks_tuple_source *source, ks_change_visitor visit, void *data,
                         GError **error)
{
    api_source *self = (api_source *)source;
    bool is_done = catch_up(self, visit, data, error);
    if (!is_done)
        self->store_found_at = 0;
    return is_done;
}

static bool look_up(ks_tuple_source *source, ks_tuple_text *const *tuples, size_t count,
                    ks_tuple_state *found, GError **error)
{
    api_source *self = (api_source *)source;
    return ks_store_look_up(self->client, &source->model.store, tuples, count, found, error);
}

const ks_tuple_source_type ks_api_source = {
    .open = open_source,
    .close = close_source,
    .read_model = read_model,
    .begin_read = begin_read,
    .read_tuples = read_tuples,
    .begin_changes = begin_changes,
    .read_changes = read_changes,
    .look_up = look_up,
};
