#include "config/openfga.h"

#include "config/reader.h"

bool ks_is_yaml_name(const char *path)
{
    return g_regex_match_simple("\\.ya?ml$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool finish_openfga(ks_reader *reader, void *section, const char *location)
{
    const ks_openfga_config *openfga = section;
    bool has_oauth =
        openfga->client_id || openfga->client_secret || openfga->token_url || openfga->audience;
    if (has_oauth && !(openfga->client_id && openfga->client_secret && openfga->token_url))
        return ks_config_fail(reader->error, location,
                              "OAuth needs client_id, client_secret and token_url together");
    if (has_oauth && openfga->api_key)
        return ks_config_fail(reader->error, location, "give api_key or client_id, not both");
    if (openfga->datastore && !openfga->url)
        return ks_config_fail(reader->error, location, "datastore needs url and store too");
    bool has_file = openfga->model_file || openfga->tuples_file;
    bool has_both =
        openfga->model_file && (openfga->tuples_file || ks_is_yaml_name(openfga->model_file));
    if (openfga->url ? openfga->store && !has_file : has_both)
        return true;
    return ks_config_fail(reader->error, location,
                          "openfga needs either url and store, or model_file and tuples_file; "
                          "only a store file (.fga.yaml) needs no tuples_file");
}

#define OPENFGA(member, reader) KS_SETTING(ks_openfga_config, member, reader)

const ks_section ks_openfga_section = {
    .size = sizeof(ks_openfga_config),
    .settings =
        (const ks_setting[]){
            {OPENFGA(url, ks_read_text)},
            {OPENFGA(store, ks_read_text)},
            {OPENFGA(model, ks_read_text)},
            {OPENFGA(api_key, ks_read_text)},
            {OPENFGA(ca_file, ks_read_text)},
            {OPENFGA(datastore, ks_read_text)},
            {OPENFGA(client_id, ks_read_text)},
            {OPENFGA(client_secret, ks_read_text)},
            {OPENFGA(token_url, ks_read_text)},
            {OPENFGA(audience, ks_read_text)},
            {OPENFGA(model_file, ks_read_text)},
            {OPENFGA(tuples_file, ks_read_text)},
            {OPENFGA(timeout, ks_read_duration), "3s", .min = KS_SECONDS(0.01),
             .max = KS_SECONDS(300)},
            {OPENFGA(max_staleness, ks_read_duration), .max = KS_SECONDS(3600)},
            {OPENFGA(overlap, ks_read_duration), "5s", .max = KS_SECONDS(3600)},
            {OPENFGA(reconcile_interval, ks_read_duration), "10m", .min = KS_SECONDS(0.1),
             .max = KS_SECONDS(7 * 86400)},
            {OPENFGA(max_tuples, ks_read_number), "10000000", .max = 1000000000},
            {0},
        },
    .finish = finish_openfga,
};

bool ks_openfga_config_equal(const ks_openfga_config *a, const ks_openfga_config *b)
{
    for (const ks_setting *setting = ks_openfga_section.settings; setting->name; setting++) {
        const void *left = (const char *)a + setting->offset;
        const void *right = (const char *)b + setting->offset;
        if (setting->read == ks_read_text
                ? g_strcmp0(*(const char *const *)left, *(const char *const *)right) != 0
                : *(const int64_t *)left != *(const int64_t *)right)
            return false;
    }
    return a->arrival_memory == b->arrival_memory;
}
