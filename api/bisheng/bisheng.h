/*
 * BiSheng's lists. Each is served twice: on a short route with keysetd's own envelope and errors,
 * and under /api/v1 exactly as BiSheng answers.
 */
#pragma once

#include "api/list.h"
#include "api/permission/permissions.h"

typedef struct ks_bisheng ks_bisheng;

/* Adds its ks_lists to `lists`. They and all the arguments must live as long as it does. */
ks_bisheng *ks_bisheng_new(const ks_bisheng_config *config, ks_permissions *permissions,
                           GPtrArray *lists, GError **error);
void ks_bisheng_free(ks_bisheng *bisheng);

/* Before any other use: shares what `earlier` knows of the bindings, the lost ones too. */
void ks_bisheng_inherit(ks_bisheng *bisheng, const ks_bisheng *earlier);

/*
 * To be called about twice a second, and once before serving. It follows the indexes and the
 * bindings, so that a quiet server does not miss how they changed.
 */
bool ks_bisheng_refresh(ks_bisheng *bisheng, ks_session *session,
                        GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Fails while grants that were written just before the start are still held back. */
bool ks_bisheng_ready(ks_bisheng *bisheng, GError **error);
