/* Serves the health probes and the metrics. */
#include "config/reserved.h"
#include "server/http/routes.h"
#include "util/json.h"

static void answer_health(ks_exchange *exchange)
{
    exchange->response.status = 200;
    exchange->response.content_type = "application/json";
    ks_json_raw(exchange->response.body, "{\"status\":\"ok\"}");
}

static void answer_readiness(ks_exchange *exchange)
{
    g_autoptr(GError) error = NULL;
    if (exchange->is_stopping) {
        ks_api_fail(&error, KS_API_UNAVAILABLE, "The server is stopping.");
    } else if (ks_generation_is_ready(exchange->generation, &error)) {
        answer_health(exchange);
        return;
    }
    ks_problem problem = ks_problem_of(error);
    problem.status = 503;
    ks_problem_write(&problem, &exchange->response);
}

static void answer_metrics(ks_exchange *exchange)
{
    exchange->response.status = 200;
    exchange->response.content_type = "text/plain; version=0.0.4; charset=utf-8";
    ks_metrics_write(exchange->generation->metrics, exchange->generation->service,
                     exchange->is_admin, exchange->response.body);
}

ks_handler ks_route_health(const ks_exchange *exchange)
{
    if (g_str_equal(exchange->target.path, KS_HEALTH_PATH))
        return answer_health;
    if (g_str_equal(exchange->target.path, KS_READINESS_PATH))
        return answer_readiness;
    return g_str_equal(exchange->target.path, KS_METRICS_PATH) ? answer_metrics : NULL;
}
