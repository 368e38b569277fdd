/*
 * A permission session answers one request's permission questions, through the first backend in
 * backends/ that can. It belongs to one thread.
 */
#pragma once

#include <jansson.h>

#include "api/permission/permissions.h"

typedef struct ks_permission_session ks_permission_session;

/* What a session is opened for. All of it is borrowed, and must outlive the session. */
typedef struct {
    ks_permissions *permissions;
    const char *user;
    json_t *context;             /* This holds values for conditions. It may be NULL. */
    const ks_tuple_text *tuples; /* These contextual tuples count as if they were stored. */
    size_t n_tuples;
    int64_t arrived, deadline;
    bool may_be_provisional; /* The caller then has to use ks_permission_session_confirm(). */
    void (*before_asking_server)(void *data); /* This may be NULL. */
    void *data;
} ks_permission_request;

/* It may wait for OpenFGA. */
ks_permission_session *ks_permission_session_new(const ks_permission_request *request,
                                                 GError **error);
void ks_permission_session_free(ks_permission_session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_permission_session, ks_permission_session_free)

/*
 * Returns whether the session's answers hold. If not, the permissions had changed before the
 * request arrived, and the work must be repeated in a new session. It may wait for OpenFGA.
 */
bool ks_permission_session_confirm(ks_permission_session *session) G_GNUC_WARN_UNUSED_RESULT;

/* Whether all questions travel to a server, which makes them slow. */
bool ks_permission_session_is_remote(const ks_permission_session *session);

/* Returns how many rows have gone to a server so far. The index sends those it cannot decide. */
size_t ks_permission_session_remote_rows(const ks_permission_session *session);

/*
 * Sets allowed[i] for each of `count` rows. `ids` holds the ids of one row after another, as
 * index/question.h describes. A row is denied if its own id is NULL, or one that no object can
 * have. Fails with UNAVAILABLE if any answer is unknown, and with INVALID if the question does not
 * fit the model.
 */
bool ks_permission_session_check(ks_permission_session *session, const ks_question *question,
                                 const char *const *ids, size_t count, bool *allowed,
                                 GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * Replaces the contents of `ids`, which holds one array for each id of a row. If the result is
 * KS_LISTED, a row can be allowed only if one of its ids is in the array for that id. The arrays
 * then hold at most `cap` ids together, and that of a constant is empty. The time is proportional
 * to `cap`. The session owns the strings.
 */
ks_listing ks_permission_session_candidates(ks_permission_session *session,
                                            const ks_question *question, size_t cap,
                                            GPtrArray *const *ids);

/*
 * Checks one row, whose own id is not NULL, and appends the reasons as evaluator/reason.h writes
 * them. A verdict of KS_UNKNOWN sets `error`, and may still have reasons.
 */
ks_verdict ks_permission_session_explain(ks_permission_session *session,
                                         const ks_question *question, const char *const *ids,
                                         GString *out, GError **error);
