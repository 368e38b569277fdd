#include "api/permission/sources/registry.h"

static const ks_tuple_source_type *type_for(const ks_openfga_config *config)
{
    if (config->datastore)
        return &ks_datastore_source;
    return config->url ? &ks_api_source : &ks_file_source;
}

ks_tuple_source *ks_tuple_source_open(ks_openfga_server *server, GError **error)
{
    return type_for(server->endpoint.config)->open(server, error);
}

void ks_tuple_source_close(ks_tuple_source *source)
{
    ks_store_model_clear(&source->model);
    source->type->close(source);
}
