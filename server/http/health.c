/* The routes for operators. */
#include "config/reserved.h"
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

ks_handler ks_route_health(const ks_exchange *x)
{
    if (g_str_equal(x->target.path, KS_HEALTH_PATH))
        return answer_health;
    if (g_str_equal(x->target.path, KS_READINESS_PATH))
        return answer_readiness;
    return g_str_equal(x->target.path, KS_METRICS_PATH) ? answer_metrics : NULL;
}
