#include "api/permission/session.h"

#include "api/permission/backends/backend.h"
#include "api/permission/evaluator/reason.h"

/* The fastest comes first. */
static const ks_permission_backend *const backends[] = {&ks_index_backend, &ks_batch_check_backend};

ks_permission_session *ks_permission_session_new(const ks_permission_request *request,
                                                 GError **error)
{
    g_autoptr(GError) failure = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(backends); i++) {
        g_clear_error(&failure);
        ks_permission_session *session = backends[i]->open(request, &failure);
        if (session)
            return session;
        if (failure->code != KS_PERMISSION_ERROR_NO_INDEX)
            break;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

void ks_permission_session_free(ks_permission_session *session)
{
    if (session)
        session->backend->close(session);
}

bool ks_permission_session_confirm(ks_permission_session *session)
{
    return !session->backend->confirm || session->backend->confirm(session);
}

bool ks_permission_session_is_remote(const ks_permission_session *session)
{
    return session->backend->is_remote;
}

size_t ks_permission_session_remote_rows(const ks_permission_session *session)
{
    return session->remote_rows;
}

bool ks_permission_session_check(ks_permission_session *session, const ks_question *question,
                                 const char *const *ids, size_t count, bool *allowed,
                                 GError **error)
{
    return session->backend->check(session, question, ids, count, allowed, error);
}

ks_listing ks_permission_session_candidates(ks_permission_session *session,
                                            const ks_question *question, size_t cap,
                                            GPtrArray *const *ids)
{
    return session->backend->candidates ? session->backend->candidates(session, question, cap, ids)
                                        : KS_UNLISTABLE;
}

ks_verdict ks_permission_session_explain(ks_permission_session *session,
                                         const ks_question *question, const char *const *ids,
                                         GString *out, GError **error)
{
    if (!ks_is_object_id(ks_slice_of(question->type), ks_slice_of(ids[0]))) {
        ks_reason_write_line(out, KS_DENIED,
                             "the id is short enough for OpenFGA, and has no control character");
        return KS_DENIED;
    }
    size_t asked_before = session->remote_rows;
    bool allowed = false;
    bool is_known = ks_permission_session_check(session, question, ids, 1, &allowed, error);
    ks_verdict verdict = !is_known ? KS_UNKNOWN : allowed ? KS_ALLOWED : KS_DENIED;
    if (session->backend->explain)
        session->backend->explain(session, question, ids, out);
    if (is_known && (session->backend->is_remote || session->remote_rows > asked_before))
        ks_reason_write_line(out, verdict,
                             "%s on %s:%s, says OpenFGA's BatchCheck, which gives no reason",
                             question->relation, question->type, ids[0]);
    return verdict;
}
