/* Chooses the tuple source that the settings ask for. */
#pragma once

#include "api/permission/sources/source.h"

/* `server` must outlive the source. */
ks_tuple_source *ks_tuple_source_open(ks_openfga_server *server, GError **error);
void ks_tuple_source_close(ks_tuple_source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_tuple_source, ks_tuple_source_close)
