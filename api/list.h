/*
 * A list is a URL path and the hooks that make its pages. A query is one request to a list. page.c
 * opens the cursor and writes the envelope, scan/scan.c finds the rows, and both know a list only
 * through this header.
 *
 * A list belongs to its provider, and all threads share it. A query belongs to one thread.
 */
#pragma once

#include "api/cursor.h"
#include "api/permission/index/question.h"
#include "api/problem.h"
#include "api/schema_watch.h"
#include "db/db.h"

typedef struct ks_candidates ks_candidates;
typedef struct ks_list ks_list;
typedef struct ks_query ks_query;

/* A column that a count may be broken down by. */
typedef struct {
    ks_field field;
    bool has_several_spellings; /* The database may take two values for equal that print apart. */
} ks_facet;

/* This gives the same number to the rows whose column ks_0 is equal. */
#define KS_FACET_RANK "DENSE_RANK() OVER (ORDER BY ks_0)"

typedef struct {
    /* Reads the request, decides whether the caller may enter, and fills in the query. */
    bool (*prepare)(ks_query *query, GError **error);

    /*
     * The permission check, which is used if the query `is_filtered`. It sets visible[i] for the
     * row `first + i`, and may read only the keyset's narrow columns.
     */
    bool (*check)(ks_query *query, const ks_rows *rows, size_t first, size_t count, bool *visible,
                  GError **error);

    /*
     * Optional. Describes the rows that check() could allow, as scan/candidates.h explains, if that
     * takes at most `cap` values. Its time must be proportional to `cap`.
     */
    bool (*candidates)(ks_query *query, size_t cap, ks_candidates *candidates, ks_listing *listing,
                       GError **error);

    /*
     * Optional. Fails with KS_DB_ERROR_SCHEMA if prepare() went by a schema that had changed before
     * the request arrived. It is given each result's signature (see scan/signature.h).
     */
    bool (*confirm_schema)(ks_query *query, uint64_t signature, GError **error);

    /*
     * Needed if the list heeds `may_be_provisional`. It is called once the query has succeeded or
     * failed. If it returns false, the permissions were out of date and the request is repeated.
     */
    bool (*confirm_permissions)(ks_query *query);

    /*
     * Needed if the list offers single rows. Finds whether the caller may see a row with the
     * request's key. It evaluates none of the fields, sorts and filters.
     */
    bool (*find_key)(ks_query *query, bool *is_visible, GError **error);

    /* Optional. Reads the details of the page's rows, of which there is at least one. */
    bool (*attach)(ks_query *query, const ks_row *rows, size_t count, GError **error);

    /*
     * Appends the members of one row of the page. The database session has ended by then, and the
     * text of earlier rows may have been freed.
     */
    bool (*write)(ks_query *query, ks_row row, GString *out, GError **error);

    /* For exports, it does that as routes/csv.h says. If `row` is NULL, it appends their names. */
    void (*write_cells)(ks_query *query, ks_row row, GString *out);

    /*
     * Optional. For `keysetd explain`, it takes a query that has not been prepared, and appends why
     * the row with this key is shown or hidden. `key` ends with NULL.
     */
    bool (*explain_row)(ks_query *query, const char *const *key, GString *out, bool *is_shown,
                        GError **error);
} ks_hooks;

struct ks_list {
    const char *name;
    const char *path;     /* A segment that is written {name} is a path parameter. */
    const char *location; /* This is the "FILE:LINE" that declares it, or NULL if it is built in. */
    const ks_hooks *hooks;
    void *data;
    ks_schema_watch *schema_watch; /* Several lists may share one. */
    size_t default_page_size, max_page_size;
    /* Optional. It holds the path of each ks_route, or NULL for one that is not offered. */
    const char *const *route_paths;
    size_t count_limit;
    bool takes_post;
    bool works_without_openfga;

    const char *before, *after; /* These two are written around a page. They may be NULL. */
    bool pages_backward;
    /* It ignores the scan budget, for clients that cannot continue after a short page. */
    bool scans_to_the_end;
    /* If a request has both a cookie and a Bearer token, the cookie is used. */
    bool prefers_cookie;
    const char *id_header; /* This header returns the request id. NULL means X-Request-ID. */

    /* Optional. Writes the answer of a list that is sent whole instead of in pages. */
    bool (*write_whole)(ks_query *query, GString *out, GError **error);
    /* Optional. Writes an error in place of the usual RFC 9457 problem. */
    void (*write_error)(const ks_query *query, const GError *error, ks_response *response);
};

/* Returns NULL if the list does not offer the route. */
static inline const char *ks_list_path(const ks_list *list, ks_route route)
{
    return route == KS_ROUTE_PAGE ? list->path
           : list->route_paths    ? list->route_paths[route]
                                  : NULL;
}

static inline bool ks_list_takes_post(const ks_list *list, ks_route route)
{
    return list->takes_post && route != KS_ROUTE_ITEM;
}

struct ks_query {
    const ks_list *list;
    const ks_request *request;
    ks_session session;
    /* The query may go by the latest known permissions while keysetd looks for changes. */
    bool may_be_provisional;

    /* prepare() sets these. */
    ks_keyset keyset;
    ks_params params;
    const char *sort;
    size_t page_size;
    const ks_facet *facets;
    size_t n_facets;
    /* If this is true, check() decides which rows are listed. Otherwise all are. */
    bool is_filtered;
    bool check_is_costly; /* Each call of check() is slow, so it is given whole batches. */
    /* Most rows fail the filter, so only indexed columns are read until a row matches. */
    bool filter_is_selective;
    bool narrow_is_in_index; /* A narrow read needs only the sort's index, and not the table. */
    /* No index holds the order, so each statement sorts all the rows that match. */
    bool sorts_all_rows;
    /* The database must start from a full-text index, so it cannot start from the candidates. */
    bool uses_text_index;
    bool has_relative_rank; /* One of the keyset's terms `is_relative`. */
    /* Optional. A page may take the rows that an approximate index finds first by this term. */
    const char *approximate_order;
    size_t scan_budget; /* This starts as the configured budget. */
    void *state;        /* This is the list's own data for the query. */

    size_t detail_bytes; /* attach() sets this to about what the details take in the body. */

    /* A value was refused for its type, which may be out of date. */
    bool was_refused_by_type;

    /* The functions below maintain the rest. */
    GString *cursor_binding;
    GArray *owned;
    bool is_search;
    size_t charged;
};

void ks_query_init(ks_query *query, const ks_list *list, const ks_request *request, ks_db *db);
void ks_query_clear(ks_query *query);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_query, ks_query_clear)

/* Returns `resource`, which may be NULL. The query frees its resources in reverse order. */
void *ks_query_own(ks_query *query, void *resource, GDestroyNotify release);
/* Does the same for a block from g_malloc(). */
void *ks_query_keep(ks_query *query, void *block);

/*
 * Binds the query's cursors to a value, so that they are refused with any other. `value` may be
 * NULL.
 */
void ks_query_bind(ks_query *query, const char *name, const char *value);
void ks_query_bind_int(ks_query *query, const char *name, int64_t value);

/* Returns `where` AND `condition`, which lasts as long as the query. `where` may be NULL. */
const char *ks_query_and(ks_query *query, const char *where, const char *condition);

/* Limits a source to the few rows that `condition`, a list of keys from the request, finds. */
void ks_query_require_keys(ks_query *query, ks_source *source, const char *condition);

/* Returns a condition that any of `columns` contains the text of `parameter`. Free the result. */
char *ks_contains_condition(const ks_dialect *dialect, const char *const *columns,
                            const char *parameter);
/* Sets that parameter, so that every character of `text` stands for itself. */
void ks_query_search_for(ks_query *query, const char *parameter, const char *text);
/* Does both of the above. The result lasts as long as the query. */
const char *ks_query_contains(ks_query *query, const char *const *columns, const char *parameter,
                              const char *text);

/* Calls the list's confirm_schema(), if it has one. */
bool ks_query_confirm_schema(ks_query *query, uint64_t signature, GError **error);

/* Calls the list's attach() if it needs to, and gives the connection back before rows are written.
 */
bool ks_query_attach(ks_query *query, const ks_row *rows, size_t count,
                     GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Charges the request's account until the query ends. */
bool ks_query_charge(ks_query *query, size_t bytes, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Runs a statement whose result is charged to the request, and so must not outlast the query. */
ks_rows *ks_query_run(ks_query *query, const ks_sql *sql, GError **error);
/* Does the same for ks_session_query_together(). */
bool ks_query_run_together(ks_query *query, const ks_sql *sqls, size_t count, ks_rows **results,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* Does the same for a fragment, with the query's parameters. */
ks_rows *ks_query_select(ks_query *query, const char *fragment, GError **error);
