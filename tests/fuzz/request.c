/* A request's target, on the demo's data. The answer must be JSON, and no fault of the server's. */
#include "api/bisheng/demo/demo.h"
#include "api/registry.h"
#include "server/demo_files.h"
#include "server/http/target.h"
#include "server/service.h"
#include "tests/fuzz/fuzz.h"

static const char SETTINGS[] =
    "database: sqlite:${TMPDIR}/demo.db\n"
    "auth: {jwt: {secret: a secret that is long enough to be accepted}}\n"
    "openfga: {model_file: '${TMPDIR}/model.json', tuples_file: '${TMPDIR}/tuples.jsonl'}\n"
    "bisheng:\n"
    "lists:\n"
    "  - name: bases\n"
    "    path: /tenants/{tenant}/bases\n"
    "    from: knowledge\n"
    "    where: tenant_id = :tenant\n"
    "    key: id\n"
    "    fields: [id, name]\n"
    "    sorts: {new: [update_time desc], name: [lower(name) asc]}\n"
    "    filters:\n"
    "      {since: update_time > :since, type: type IN (:type), q: {contains: name},\n"
    "       released: is_released = :released}\n"
    "    permission: public\n";

static ks_service *service;
static json_t *claims;

static bool never(void)
{
    return false;
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    ks_registry_install();
    g_autoptr(GError) error = NULL;
    g_autoptr(ks_config) config =
        ks_registry_parse_config("settings", SETTINGS, strlen(SETTINGS), KS_NEED_ALL, &error);
    g_assert_no_error(error);
    const ks_provider_demo *parts[] = {&ks_bisheng_demo, NULL};
    g_autoptr(ks_db) db = ks_demo_generate(parts, g_getenv("TMPDIR"), never, &error);
    if (db)
        service = ks_service_open(config, NULL, &error);
    g_assert_no_error(error);
    claims = json_pack("{ss}", "sub", ks_bisheng_demo.users[0].claim);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    ks_request_target target;
    ks_target_parse(&target, text);
    const ks_list *list = ks_target_find_list(&target, service->lists);
    if (list) {
        g_autoptr(GString) body = g_string_new(NULL);
        ks_request request = {.path_arguments = target.path_arguments,
                              .arguments = target.arguments,
                              .claims = claims,
                              .arrived = g_get_monotonic_time(),
                              .deadline = INT64_MAX};
        ks_response response = {.body = body};
        ks_page_answer(&service->pager, list, &request, &response);
        g_assert_cmpstr(response.fault, ==, NULL);
        fuzz_assert_json(body);
        g_free(response.link);
    }
    ks_target_clear(&target);
    return 0;
}
