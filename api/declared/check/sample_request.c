#include "api/declared/check/sample_request.h"

#include <string.h>

#include "api/declared/plan/parse.h"
#include "config/reserved.h"

static void add_argument(GArray *arguments, const char *name, const char *value)
{
    g_array_append_vals(arguments, &(ks_argument){.name = name, .value = value}, 1);
}

static void add_claim(json_t *claims, const ks_input *input, size_t count)
{
    json_t *claim = json_string(ks_sample_text(input));
    if (input->is_list) {
        json_auto_t *item = claim;
        claim = json_array();
        for (size_t i = 0; i < count; i++)
            json_array_append(claim, item);
    }
    size_t prefix = g_str_has_prefix(input->name, "claims.") ? strlen("claims.") : 0;
    json_object_set_new(claims, input->name + prefix, claim);
}

ks_sample_request ks_sample_request_make(const ks_plan *plan, const ks_sample_choice *choice,
                                         const ks_session *session)
{
    ks_request request = {
        .path_arguments = g_array_new(FALSE, FALSE, sizeof(ks_argument)),
        .arguments = g_array_new(FALSE, FALSE, sizeof(ks_argument)),
        .claims = json_object(),
        .arrived = g_get_monotonic_time(),
        .deadline = session->deadline,
        .request_context = session->request_context,
    };
    add_argument(request.arguments, KS_SORT_PARAMETER, choice->sort->name);
    for (guint i = 0; i < plan->inputs->len; i++) {
        const ks_input *input = &g_array_index(plan->inputs, ks_input, i);
        if (input->is_key)
            continue;
        if (input->origin == KS_FROM_CLAIM)
            add_claim(request.claims, input, choice->list_length);
        else if (input->origin == KS_FROM_PATH)
            add_argument(request.path_arguments, input->name, ks_sample_text(input));
        else if (choice->has_all_filters || input->filter->required ||
                 input->filter == choice->filter)
            for (size_t n = 0; n == 0 || (input->is_list && n < choice->list_length); n++)
                add_argument(request.arguments, input->name, ks_sample_text(input));
    }
    return request;
}

void ks_sample_request_clear(ks_sample_request *request)
{
    g_array_unref(request->path_arguments);
    g_array_unref(request->arguments);
    json_decref(request->claims);
}
