/* The list providers that are built in, and the configuration as they extend it. */
#pragma once

#include "api/provider.h"

/* The array ends with NULL. A provider's settings have the same index in `extension_settings`. */
extern const ks_provider *const ks_providers[];

/* Call this before any database is opened. */
void ks_registry_install(void);

/* These two read a configuration that may hold the key of any provider. */
ks_config *ks_registry_load_config(const char *path, ks_config_needs needs, GError **error);
/* `name` stands for the file in messages. */
ks_config *ks_registry_parse_config(const char *name, const char *text, size_t length,
                                    ks_config_needs needs, GError **error);
