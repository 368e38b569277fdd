/* Serves /openapi.json. It is made for each request, because a list follows its table's schema. */
#include "api/openapi.h"
#include "config/reserved.h"
#include "server/http/routes.h"

static json_t *describe(const ks_exchange *exchange, GError **error)
{
    const ks_service *service = exchange->generation->service;
    json_auto_t *document =
        ks_openapi_new(service->config->auth, exchange->generation->demo != NULL);
    /* Anyone may ask, and a list may need planning first, so this route counts as a list. */
    ks_request_context context = {.user = {&service->pool_limits, .list = service}};
    g_auto(ks_session) session = {.db = service->pager.db,
                                  .deadline = exchange->request.deadline,
                                  .request_context = &context};
    for (size_t i = 0; i < service->n_providers; i++) {
        const ks_open_provider *open = &service->providers[i];
        if (!open->provider->describe(open->state, &session, document, error))
            return NULL;
    }
    return json_incref(document);
}

static void answer_document(ks_exchange *exchange)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *document = describe(exchange, &error);
    if (!document) {
        ks_problem problem = ks_problem_of(error);
        ks_problem_write(&problem, &exchange->response);
        return;
    }
    exchange->response.status = 200;
    exchange->response.content_type = "application/json";
    ks_openapi_write(document, exchange->response.body);
}

ks_handler ks_route_openapi(const ks_exchange *exchange)
{
    return g_str_equal(exchange->target.path, KS_OPENAPI_PATH) ? answer_document : NULL;
}
