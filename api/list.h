/*
 * A list is a route and the hooks that make its pages; a query is one request to it. page.c opens
 * the cursor and writes the envelope, scan.c finds the rows, and both know lists only as this.
 */
#pragma once

#include "api/cursor.h"
#include "api/problem.h"
#include "api/schema_watch.h"
#include "db/db.h"

typedef struct ks_list ks_list;
typedef struct ks_query ks_query;

typedef struct {
    /* Reads the request, decides whether the caller may enter, and fills in the query. */
    bool (*prepare)(ks_query *query, GError **error);

    /*
     * The permission callback, used if the query `is_filtered`: sets visible[i] for the row
     * `first + i`. Only the keyset's narrow columns may be read.
     */
    bool (*check)(ks_query *query, const ks_rows *rows, size_t first, size_t count, bool *visible,
                  GError **error);

    /*
     * Optional. If all that check() could pass is as quick to find as `cap` keys, it narrows the
     * sources to that by the means in shortlist.h, and sets `uses_candidates`.
     */
    bool (*use_candidates)(ks_query *query, size_t cap, GError **error);

    /* Optional. Reads details for the kept rows, of which there is at least one. */
    bool (*attach)(ks_query *query, const ks_row *rows, size_t count, GError **error);

    /* Appends the members of one kept row. The database is no longer at hand. */
    bool (*write)(ks_query *query, ks_row row, GString *out, GError **error);
} ks_hooks;

struct ks_list {
    const char *name;
    const char *path;     /* with {name} for a path parameter */
    const char *location; /* This is the "FILE:LINE" that declares it, or NULL if it is built in. */
    const ks_hooks *hooks;
    void *data;
    ks_schema_watch *schema_watch; /* Several lists may share one. */
    size_t default_page_size, max_page_size;

    const char *before, *after; /* the envelope around a page; may be NULL */
    bool pages_backward;
    bool scans_to_the_end; /* for clients that cannot continue after a short page */
    bool prefers_cookie;
    const char *id_header; /* that carries the request id, if not X-Request-ID */

    /* In place of a page, for a list that is sent whole; may be NULL. */
    bool (*write_whole)(ks_query *query, GString *out, GError **error);
    /* In place of the usual problem; may be NULL. */
    void (*write_error)(const ks_query *query, const GError *error, ks_response *response);
};

struct ks_query {
    const ks_list *list;
    const ks_request *request;
    ks_session session;

    /* Set by prepare(). */
    ks_keyset keyset;
    ks_params params;
    const char *sort;
    size_t page_size;
    bool is_filtered;
    bool check_is_costly;     /* so it is given whole batches */
    bool filter_is_selective; /* of the rows that it passes, so it should stay within the index */
    const char *index_filter; /* a cheap condition that all visible rows meet; may be NULL */
    size_t scan_budget;       /* starts as the configured one */
    void *state;              /* the list's own */

    GString *cursor_binding;
    GArray *owned;
    bool is_search;
    bool uses_candidates;
    bool filters_in_index; /* rows in the database, perhaps, which makes it a long scan */
};

void ks_query_init(ks_query *query, const ks_list *list, const ks_request *request, ks_db *db);
void ks_query_clear(ks_query *query);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_query, ks_query_clear)

/* Returns `thing`, which is freed with the query, before all that it took earlier. */
void *ks_query_own(ks_query *query, void *thing, GDestroyNotify release);
/* The same for a block from g_malloc. */
void *ks_query_keep(ks_query *query, void *block);

/* Binds the query's cursors to a value: with another, they are refused. `value` may be NULL. */
void ks_query_bind(ks_query *query, const char *name, const char *value);
void ks_query_bind_int(ks_query *query, const char *name, int64_t value);

/* `where` AND `condition`, kept by the query. `where` may be NULL. */
const char *ks_query_and(ks_query *query, const char *where, const char *condition);

/* Limits a source to the few rows that `condition`, a list of keys from the request, finds. */
void ks_query_require_keys(ks_query *query, ks_source *source, const char *condition);

/* Sets a parameter to a pattern for `text`, and returns a test that any of `columns` has it. */
const char *ks_query_contains(ks_query *query, const char *const *columns, const char *parameter,
                              const char *text);

/* Runs a fragment with the query's parameters. */
ks_rows *ks_query_select(ks_query *query, const char *fragment, GError **error);
