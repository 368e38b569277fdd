/* The routes for operators. */
#include "server/http/routes.h"
#include "util/json.h"

static void answer_health(ks_exchange *x)
{
    x->response.status = 200;
    x->response.content_type = "application/json";
    ks_json_raw(x->response.body, "{\"status\":\"ok\"}");
}

static void answer_readiness(ks_exchange *x)
{
    g_autoptr(GError) error = NULL;
    if (ks_generation_is_ready(x->generation, &error)) {
        answer_health(x);
        return;
    }
    ks_problem problem = ks_problem_of(error);
    problem.status = 503;
    ks_problem_write(&problem, &x->response);
}

static void answer_metrics(ks_exchange *x)
{
    x->response.status = 200;
    x->response.content_type = "text/plain; version=0.0.4; charset=utf-8";
    ks_metrics_write(x->generation->metrics, x->generation->service, x->response.body);
}

const ks_fixed_route ks_health_routes[] = {
    {.path = "/healthz", .answer = answer_health},
    {.path = "/readyz", .answer = answer_readiness},
    {.path = "/metrics", .answer = answer_metrics},
    {0},
};
