#include "api/declared/item_key.h"

#include "api/declared/arguments.h"
#include "api/routes/item.h"

/* Otherwise, while OpenFGA is down, a hidden row would get 503 and a missing one 404. */
static bool confirm_that_checks_work(const ks_list_permission *permission, GError **error)
{
    const ks_query *query = permission->query;
    if (!query->is_filtered || !query->check_is_costly)
        return true;
    ks_question question = {.type = permission->plan->row_ids[0][0].type,
                            .relation = permission->plan->config->permission->relation};
    const char *id = "keysetd-no-such-row";
    bool is_allowed;
    return ks_permission_session_check(permission->session, &question, &id, 1, &is_allowed, error);
}

bool ks_item_key_apply(const ks_list_permission *permission, GError **error)
{
    ks_query *query = permission->query;
    const ks_plan *plan = permission->plan;
    g_assert(query->keyset.n_sources == 1);
    for (guint i = 0; i < plan->inputs->len; i++) {
        const ks_input *input = &g_array_index(plan->inputs, ks_input, i);
        if (!input->is_key)
            continue;
        if (!ks_declared_read_key(query, plan, input))
            return ks_item_fail_not_found(error);
        ks_query_require_keys(query, query->keyset.sources, input->condition);
    }
    return confirm_that_checks_work(permission, error);
}
