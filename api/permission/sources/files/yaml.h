/*
 * Walks through a YAML file, and turns only the values that are asked for into JSON. So a list of
 * a million tuples is never in memory at once. A ks_yaml belongs to one thread.
 *
 * The first error stops the walk. Later calls then return false or NULL, so that loops end.
 */
#pragma once

#include <yaml.h>

#include "api/permission/sources/files/input.h"

typedef struct {
    ks_input *input;
    ks_positions *positions; /* If the caller sets this, it gets the place of each value. */
    GError **error;
    bool has_failed;
    yaml_parser_t parser;
    size_t chunk_offset, chunk_length; /* These say which bytes libyaml got last. */
    yaml_event_t event;                /* This is the start of what comes next. */
    json_t *anchors; /* Each anchor has a pair: its value, and its size without aliases. */
    size_t size;     /* This counts the bytes of all values so far, with aliases expanded. */
} ks_yaml;

/* It borrows `input` and `error`. */
ks_yaml *ks_yaml_new(ks_input *input, GError **error);
void ks_yaml_free(ks_yaml *yaml);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_yaml, ks_yaml_free)

/* Returns where the next value starts. */
ks_position ks_yaml_position(const ks_yaml *yaml);

/* Stops the walk with an error about the next value, and returns false. */
bool ks_yaml_fail(ks_yaml *yaml, const char *message);

/* Moves to the value of the next document. Returns false at the end of the file. */
bool ks_yaml_next_document(ks_yaml *yaml);

/* These enter the next value if it is of that kind. */
bool ks_yaml_enter_list(ks_yaml *yaml);
bool ks_yaml_enter_mapping(ks_yaml *yaml);

/* Returns true if the list or the mapping has more, and otherwise leaves it. */
bool ks_yaml_has_more(ks_yaml *yaml);

/* Returns the next key of a mapping, or leaves the mapping and returns NULL. The caller frees it.
 */
char *ks_yaml_next_key(ks_yaml *yaml);

/*
 * Returns the next value, which the caller owns. All numbers are reals, as they are in OpenFGA. A
 * value that is left out is an empty mapping.
 */
json_t *ks_yaml_read(ks_yaml *yaml);

bool ks_yaml_skip(ks_yaml *yaml);

/* Skips the next value and returns true if it is null or left out. */
bool ks_yaml_skip_null(ks_yaml *yaml);
