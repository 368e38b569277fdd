/* /openapi.json, made anew for each request, since a list follows its table's schema. */
#include "api/bisheng/describe.h"
#include "api/declared/declared.h"
#include "api/declared/describe.h"
#include "server/http/routes.h"

static json_t *describe(const ks_exchange *x, GError **error)
{
    const ks_service *service = x->generation->service;
    json_auto_t *document = ks_openapi_new(service->config->auth, x->generation->demo != NULL);
    if (service->bisheng)
        ks_bisheng_describe(service->bisheng, document);

    g_auto(ks_session) session = {.db = service->pager.db, .deadline = x->request.deadline};
    for (guint i = 0; i < service->declared->len; i++) {
        const ks_list *list = service->declared->pdata[i];
        g_autoptr(ks_plan) plan = ks_declared_plan(list, &session, error);
        if (!plan)
            return NULL;
        ks_declared_describe(list, plan, document);
    }
    return json_incref(document);
}

static void answer_document(ks_exchange *x)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *document = describe(x, &error);
    if (!document) {
        ks_problem problem = ks_problem_of(error);
        ks_problem_write(&problem, &x->response);
        return;
    }
    x->response.status = 200;
    x->response.content_type = "application/json";
    ks_openapi_write(document, x->response.body);
}

const ks_fixed_route ks_openapi_routes[] = {
    {.path = "/openapi.json", .answer = answer_document},
    {0},
};
