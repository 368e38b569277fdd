/*
 * A tuple source supplies a model, all tuples, and the changes to them. There are three: OpenFGA's
 * API, OpenFGA's database, and two files. The indexer in sync/ knows them only by this table.
 *
 * A source belongs to one thread at a time. Its functions fail with a KS_PERMISSION_ERROR:
 * UNAVAILABLE means that the same call may work later, and INVALID that the tuples must be read
 * again from the start. The errors of a visitor are passed on unchanged.
 */
#pragma once

#include "api/permission/openfga/server.h"

typedef struct ks_tuple_source ks_tuple_source;

/*
 * `arrival` is when the tuple was written, in monotonic microseconds. It is 0 if that was longer
 * ago than the configured `arrival_memory`.
 */
typedef bool (*ks_source_tuple_visitor)(const ks_tuple_text *tuple, int64_t arrival, void *data,
                                        GError **error);

typedef struct {
    const ks_tuple_text *tuple;
    bool present; /* After the change, the store holds the tuple. */
    /* Two changes to one tuple can stand in the log in the opposite order to their commits. */
    bool is_repeated;      /* The tuple has another recent change. */
    bool is_order_unknown; /* This change may have committed before or after that one. */
} ks_change;

typedef bool (*ks_change_visitor)(const ks_change *change, void *data, GError **error);

/* When a source is further behind than this, reading all tuples again is cheaper. */
enum { KS_MAX_BACKLOG = 500000 };

typedef struct {
    bool is_done;
    double fraction;    /* This estimates how much has been read. It is 0 if that is unknown. */
    const char *advice; /* If reading is slow, this static text says what would speed it up. */
} ks_read_progress;

typedef struct {
    /* Fails only for settings that can never work. */
    ks_tuple_source *(*open)(ks_openfga_server *server, GError **error);
    void (*close)(ks_tuple_source *source);

    /* Finds the store, and brings the source's `model` up to date. */
    bool (*read_model)(ks_tuple_source *source, GError **error);

    /* Starts a read of all tuples of the model's store, and abandons any earlier read. */
    bool (*begin_read)(ks_tuple_source *source, GError **error);

    /* Visits the next batch of tuples.  */
    bool (*read_tuples)(ks_tuple_source *source, ks_source_tuple_visitor visit, void *data,
                        ks_read_progress *progress, GError **error);

    /* All batches of one read show the store as it was at one moment. */
    bool reads_snapshot;

    /* The rest is NULL for a source that never changes. */

    /* Follows begin_read() at once. Every change that the read may miss is delivered afterwards. */
    bool (*begin_changes)(ks_tuple_source *source, GError **error);

    /*
     * Visits each change that was committed before the call and has not been visited yet, and
     * brings `model` and `distrust` up to date. It may visit some changes and then fail.
     */
    bool (*read_changes)(ks_tuple_source *source, ks_change_visitor visit, void *data,
                         GError **error);

    /* Sets found[i], which starts zeroed, to what the store holds of tuples[i] now. */
    bool (*look_up)(ks_tuple_source *source, ks_tuple_text *const *tuples, size_t count,
                    ks_tuple_state *found, GError **error);
} ks_tuple_source_type;

/* Each kind of source starts its own struct with this one. */
struct ks_tuple_source {
    const ks_tuple_source_type *type;
    ks_openfga_server *server;
    ks_store_model model;
    const char *distrust; /* If the changes cannot be relied on, this static text says why. */
};

static inline const ks_openfga_config *ks_source_config(const ks_tuple_source *source)
{
    return source->server->endpoint.config;
}

extern const ks_tuple_source_type ks_api_source, ks_datastore_source, ks_file_source;
