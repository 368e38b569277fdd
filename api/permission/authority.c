#include "api/permission/authority.h"

#include "api/permission/files.h"
#include "api/permission/syntax.h"

struct ks_authority {
    ks_graph *graph;
};

ks_authority *ks_authority_open(const ks_openfga_config *config, GError **error)
{
    if (config->url) {
        ks_permission_fail(error, KS_PERMISSION_ERROR_INVALID, "only files can be read so far");
        return NULL;
    }
    g_autoptr(ks_authority) authority = g_new0(ks_authority, 1);
    authority->graph = ks_graph_from_files(config->model_file, config->tuples_file, error);
    return authority->graph ? g_steal_pointer(&authority) : NULL;
}

void ks_authority_close(ks_authority *authority)
{
    if (!authority)
        return;
    ks_graph_unref(authority->graph);
    g_free(authority);
}

ks_graph *ks_authority_pin(ks_authority *authority, int64_t arrived, int64_t deadline G_GNUC_UNUSED,
                           int64_t *as_of, GError **error G_GNUC_UNUSED)
{
    if (as_of)
        *as_of = MAX(arrived, g_get_monotonic_time());
    return ks_graph_ref(authority->graph);
}
