/* The settings under `openfga`. Durations are microseconds, and an absent string is NULL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Either `url` and `store`, or the two files. */
typedef struct {
    const char *url;
    const char *store;   /* a name or an id */
    const char *model;   /* a pinned model id; NULL follows the newest */
    const char *api_key; /* preshared */
    const char *ca_file;
    const char *datastore; /* The URL of OpenFGA's own database, to read the tuples from. */
    /* These four are OAuth client credentials, which take the place of `api_key`. */
    const char *client_id;
    const char *client_secret;
    const char *token_url;
    const char *audience;
    const char *model_file;
    const char *tuples_file;
    int64_t timeout;            /* of one call */
    int64_t max_staleness;      /* 0: every request waits for a catch-up */
    int64_t overlap;            /* how much of the change log each catch-up rereads */
    int64_t reconcile_interval; /* between full Reads */
    int64_t max_tuples;         /* above it there is no index */

    /*
     * How long the index remembers when each tuple arrived; see ks_graph_arrival(). It is not a
     * setting: a list provider that needs arrival times raises it while the file is loaded.
     */
    int64_t arrival_memory;
} ks_openfga_config;

extern const struct ks_section ks_openfga_section;

bool ks_openfga_config_equal(const ks_openfga_config *a, const ks_openfga_config *b);

/* A `model_file` with such a name is a store file, which can also hold the tuples. */
bool ks_is_yaml_name(const char *path);
