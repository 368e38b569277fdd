/* The context of a tuple, as OpenFGA's database holds it. */
#include "api/permission/sources/datastore/protobuf.h"
#include "api/permission/conditions/context.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_auto_t *json = ks_protobuf_struct_to_json(data, size);
    g_autofree ks_cel_context *context = ks_cel_context_new(json);
    json_auto_t *written = ks_cel_context_to_json(context);
    g_assert_true(json_object_size(written) == json_object_size(json));
    return 0;
}
