/*
 * A builder edits a model and its tuples, and publishes them as graphs. Publishing takes constant
 * time; the next change copies the few blocks that it touches. It belongs to one thread.
 */
#pragma once

#include "api/permission/index/graph.h"
#include "api/permission/index/syntax.h"

typedef struct ks_builder ks_builder;

/* No tuples yet. `model` is the JSON of OpenFGA's API. */
ks_builder *ks_builder_new(const json_t *model, GError **error);
void ks_builder_free(ks_builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_builder, ks_builder_free)

/* Keeps the tuples. On failure it keeps the old model too. */
bool ks_builder_set_model(ks_builder *builder, const json_t *model, GError **error);

/*
 * Stores a tuple whether or not the model allows it; fails if it is misspelled. Unless `arrival`
 * is 0 it becomes the tuple's arrival time, even if the tuple was there already. Its condition
 * replaces any that the tuple had.
 */
bool ks_builder_add(ks_builder *builder, const ks_tuple_text *text, int64_t arrival,
                    GError **error);
void ks_builder_remove(ks_builder *builder, const ks_tuple_text *text);

/* Forgets the arrival times before `time`. */
void ks_builder_expire(ks_builder *builder, int64_t time);

/* The present state, to be read only until the next call. */
const ks_graph *ks_builder_draft(const ks_builder *builder);

/* A reference to a snapshot: the same one as last time if nothing has changed. */
ks_graph *ks_builder_publish(ks_builder *builder);
