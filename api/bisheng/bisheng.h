/*
 * BiSheng's lists, from start-up to shutdown. Each list is served twice: at a short path with
 * keysetd's own envelope and errors, and under /api/v1 exactly as BiSheng answers.
 *
 * These functions are members of a ks_provider, so api/provider.h gives the rules for ownership
 * and threads. Their `state` is a ks_bisheng.
 */
#pragma once

#include "api/provider.h"

void *ks_bisheng_open(const ks_provider_context *context, GPtrArray *lists, GError **error);
void ks_bisheng_close(void *state);

/* Shares the earlier rules cache, which remembers bindings that the database no longer has. */
void ks_bisheng_inherit(void *state, const void *earlier);

/* Follows the version, indexes and bindings, so that an idle server does not miss a change. */
bool ks_bisheng_refresh(void *state, ks_session *session, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Fails while BiSheng's version is unknown, or a grant from before the start is still held. */
bool ks_bisheng_ready(void *state, GError **error);

/* Reports an unknown version of BiSheng, or else the indexes that `keysetd migrate up` would add.
 */
bool ks_bisheng_check(void *state, ks_db *db, ks_check_output *output, GError **error);
