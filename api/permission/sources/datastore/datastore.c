/*
 * The tuple source that reads OpenFGA's own database. It uses the API only to find the store and
 * to fetch each new model, which the database holds as protobuf.
 */
#include <string.h>

#include "api/permission/sources/datastore/changelog.h"
#include "api/permission/sources/timestamp.h"
#include "db/sql/keyset.h"

enum { TUPLES_PER_STATEMENT = 5000 };

/* The first four columns are the primary key, and so the order in which the table is read. */
enum { KEY_COLUMNS = 4, INSERTED_AT = 6 };

static const ks_field tuple_columns[] = {
    {.sql = "object_type"}, {.sql = "object_id"},      {.sql = "relation"},
    {.sql = "_user"},       {.sql = "condition_name"}, {.sql = "condition_context"},
    {.sql = "inserted_at"},
};

/* One read of all tuples. It has a connection of its own, which ends with it. */
typedef struct {
    ks_datastore *snapshot;
    ks_rows *batch; /* This is the last one, whose last row is where the next one starts. */
    size_t n_read, n_expected;
    int64_t clock_offset; /* This is the database's clock less this machine's monotonic one. */
} table_read;

typedef struct {
    ks_tuple_source base;
    ks_datastore *datastore;
    table_read read;
    ks_datastore_log *log;
} datastore_source;

static void end_read(table_read *read)
{
    g_clear_pointer(&read->snapshot, ks_datastore_close);
    ks_rows_free(read->batch);
    *read = (table_read){0};
}

static ks_tuple_source *open_source(ks_openfga_server *server, GError **error)
{
    g_autoptr(ks_datastore) datastore = ks_datastore_open(server, false, error);
    if (!datastore)
        return NULL;
    g_autoptr(GError) failure = NULL;
    bool is_outage;
    if (!ks_datastore_verify(datastore, &is_outage, &failure) && !is_outage) {
        ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID, "%s", failure->message);
        return NULL;
    }
    datastore_source *self = g_new(datastore_source, 1);
    *self = (datastore_source){.base = {.type = &ks_datastore_source, .server = server},
                               .datastore = g_steal_pointer(&datastore)};
    return &self->base;
}

static void close_source(ks_tuple_source *source)
{
    datastore_source *self = (datastore_source *)source;
    end_read(&self->read);
    g_clear_pointer(&self->log, ks_datastore_log_free);
    ks_datastore_close(self->datastore);
    g_free(self);
}

static void set_store(ks_params *params, const ks_ulid *store)
{
    ks_params_init(params);
    ks_params_set_text(params, "store", store->text);
}

static bool use_model(ks_tuple_source *source, ks_ulid store, const char *newest, GError **error)
{
    const char *pinned = ks_source_config(source)->model;
    return ks_openfga_server_model(source->server, &store, pinned ? pinned : newest, &source->model,
                                   error);
}

static bool read_model(ks_tuple_source *source, GError **error)
{
    datastore_source *self = (datastore_source *)source;
    g_autoptr(ks_openfga_client) client = ks_openfga_client_new(&source->server->endpoint);
    ks_ulid store = source->model.store;
    if (!ks_datastore_verify(self->datastore, NULL, error) ||
        !ks_store_find(client, ks_source_config(source)->store, &store, error))
        return false;
    g_auto(ks_params) params;
    set_store(&params, &store);
    g_autoptr(ks_rows) newest = ks_datastore_select(
        self->datastore,
        "SELECT MAX(authorization_model_id) FROM authorization_model WHERE store = :store", &params,
        error);
    if (!newest)
        return false;
    if (ks_value_is_null(ks_rows_at(newest, 0)))
        return ks_permission_fail(error, KS_PERMISSION_ERROR_UNAVAILABLE,
                                  "openfga.datastore has no store %s with a model; "
                                  "is it the database of the OpenFGA at openfga.url?",
                                  store.text);
    return use_model(source, store, ks_rows_at(newest, 0)->text, error);
}

/* The count serves only to estimate the progress, so the read goes on if counting takes too long.
 */
static size_t count_tuples(datastore_source *self)
{
    g_auto(ks_params) params;
    set_store(&params, &self->base.model.store);
    g_autoptr(ks_rows) count = ks_datastore_select(
        self->datastore, "SELECT COUNT(*) FROM tuple WHERE store = :store", &params, NULL);
    return count ? ks_value_int(ks_rows_at(count, 0)) : 0;
}

static bool begin_read(ks_tuple_source *source, GError **error)
{
    datastore_source *self = (datastore_source *)source;
    table_read *read = &self->read;
    end_read(read);
    g_autoptr(ks_rows) clock =
        ks_datastore_select(self->datastore, "SELECT CURRENT_TIMESTAMP", NULL, error);
    if (!clock)
        return false;
    int64_t now = g_get_real_time();
    ks_timestamp_parse(ks_rows_at(clock, 0)->text, &now);
    read->clock_offset = now - g_get_monotonic_time();
    read->n_expected = count_tuples(self);
    read->snapshot = ks_datastore_open(source->server, true, error);
    return read->snapshot != NULL;
}

/* Reads the store's tuples after `key`, or from it on if `inclusive`. `key` may be NULL. */
static ks_rows *seek(ks_datastore *datastore, const ks_ulid *store, ks_row key, bool inclusive,
                     size_t limit, GError **error)
{
    g_auto(ks_params) params;
    set_store(&params, store);
    ks_keyset keyset = {.sources = {{.from = "tuple", .where = "store = :store"}},
                        .n_sources = 1,
                        .params = &params};
    ks_keyset_select(&keyset, tuple_columns, G_N_ELEMENTS(tuple_columns), 0);
    for (size_t i = 0; i < KEY_COLUMNS; i++)
        ks_keyset_add_term(&keyset, (ks_term){.sql = tuple_columns[i].sql, .is_key = true});
    ks_source_use_index(keyset.sources, "PRIMARY", NULL);
    ks_layout layout = ks_keyset_layout(&keyset, false);
    ks_position from = {0};
    if (key)
        ks_position_at(&from, &keyset, &layout, key);
    from.inclusive = inclusive;
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, ks_db_dialect(datastore->session.db));
    ks_keyset_seek(&sql, &keyset, &layout, &from, limit);
    return ks_datastore_query(datastore, &sql, error);
}

static bool visit_batch(const ks_tuple_source *source, const table_read *read,
                        ks_source_tuple_visitor visit, void *data, GError **error)
{
    int64_t now = g_get_monotonic_time() + read->clock_offset;
    g_autoptr(GString) object = g_string_new(NULL);
    for (size_t i = 0; i < read->batch->count; i++) {
        ks_row row = ks_rows_at(read->batch, i);
        ks_tuple_text tuple = ks_datastore_tuple(row, object);
        int64_t arrival = ks_timestamp_arrival(row[INSERTED_AT].text, now,
                                               ks_source_config(source)->arrival_memory);
        bool is_visited = visit(&tuple, arrival, data, error);
        json_decref(tuple.condition);
        if (!is_visited)
            return false;
    }
    return true;
}

static bool read_tuples(ks_tuple_source *source, ks_source_tuple_visitor visit, void *data,
                        ks_read_progress *progress, GError **error)
{
    table_read *read = &((datastore_source *)source)->read;
    g_autoptr(GError) failure = NULL;
    ks_row last = read->batch ? ks_rows_at(read->batch, read->batch->count - 1) : NULL;
    ks_rows *batch =
        seek(read->snapshot, &source->model.store, last, false, TUPLES_PER_STATEMENT, &failure);
    if (!batch) {
        /* The snapshot does not survive a failed statement. */
        end_read(read);
        return ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID, "%s", failure->message);
    }
    ks_rows_free(read->batch);
    read->batch = batch;
    read->n_read += batch->count;
    bool is_visited = visit_batch(source, read, visit, data, error);
    progress->is_done = batch->count < TUPLES_PER_STATEMENT;
    progress->fraction =
        read->n_read < read->n_expected ? (double)read->n_read / (double)read->n_expected : 0;
    if (progress->is_done || !is_visited)
        end_read(read);
    return is_visited;
}

static bool begin_changes(ks_tuple_source *source, GError **error)
{
    datastore_source *self = (datastore_source *)source;
    g_clear_pointer(&self->log, ks_datastore_log_free);
    self->log = ks_datastore_log_new(self->read.snapshot, &source->model.store, error);
    if (!self->log)
        end_read(&self->read);
    return self->log != NULL;
}

static bool read_changes(ks_tuple_source *source, ks_change_visitor visit, void *data,
                         GError **error)
{
    datastore_source *self = (datastore_source *)source;
    ks_ulid newest;
    return ks_datastore_log_read(self->log, self->datastore, visit, data, &newest, error) &&
           use_model(source, source->model.store, newest.text, error);
}

static ks_value text_value(const char *text)
{
    return (ks_value){text, strlen(text), KS_TEXT};
}

/*
 * This reads the first tuple at or after the wanted one, which only the primary key can give. For
 * a test of equality, Postgres may take an index that makes it read all of the user's tuples.
 */
static bool look_up_one(datastore_source *self, const ks_tuple_text *tuple, ks_tuple_state *found,
                        GError **error)
{
    const char *colon = strchrnul(tuple->object, ':');
    g_autofree char *type = g_strndup(tuple->object, colon - tuple->object);
    ks_value key[KEY_COLUMNS] = {text_value(type), text_value(*colon ? colon + 1 : ""),
                                 text_value(tuple->relation), text_value(tuple->user)};
    g_autoptr(ks_rows) rows = seek(self->datastore, &self->base.model.store, key, true, 1, error);
    if (rows && rows->count) {
        g_autoptr(GString) object = g_string_new(NULL);
        ks_tuple_text stored = ks_datastore_tuple(ks_rows_at(rows, 0), object);
        *found = (ks_tuple_state){ks_tuple_text_equal(&stored, tuple), stored.condition};
    }
    return rows != NULL;
}

static bool look_up(ks_tuple_source *source, ks_tuple_text *const *tuples, size_t count,
                    ks_tuple_state *found, GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (!look_up_one((datastore_source *)source, tuples[i], &found[i], error))
            return false;
    return true;
}

const ks_tuple_source_type ks_datastore_source = {
    .open = open_source,
    .close = close_source,
    .read_model = read_model,
    .begin_read = begin_read,
    .read_tuples = read_tuples,
    .reads_snapshot = true,
    .begin_changes = begin_changes,
    .read_changes = read_changes,
    .look_up = look_up,
};
