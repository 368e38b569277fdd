/*
 * Reads YAML into structs, driven by tables of settings. In any scalar, ${NAME} is replaced by
 * that environment variable, or by the content of the file that NAME_FILE names; ${NAME:-text}
 * has a default. A setting whose value is empty or null counts as absent.
 */
#pragma once

#include <stddef.h>
#include <yaml.h>

#include "config/error.h"
#include "config/text.h"

typedef struct {
    const char *file;
    yaml_document_t document;
    GPtrArray *memory; /* all that is read is kept here */
    GHashTable *files; /* by path, since a pipe can be read only once */
    unsigned needs;
    size_t budget;       /* of nodes, since aliases can multiply them */
    const void *context; /* The reader only carries this, for the `finish` functions. */
    GError **error;
} ks_reader;

typedef struct ks_setting ks_setting;
typedef struct ks_section ks_section;

/* Reads `node` into `field`. */
typedef bool (*ks_read)(ks_reader *reader, const ks_setting *setting, yaml_node_t *node,
                        void *field);

struct ks_setting {
    const char *name;
    size_t offset;
    ks_read read;
    const char *fallback; /* the default, as it would be written */
    bool required;
    int64_t min, max;
    const ks_section *section;
    unsigned needed_for; /* if not 0, it is read only for these ks_config_needs */
};

struct ks_section {
    size_t size;
    const ks_setting *settings; /* ends with an empty one */
    bool is_named;              /* the struct starts with its name and its place */
    /* Reads a section that is written as something other than a mapping; may be NULL. */
    ks_read shorthand;
    /* Checks the settings against each other; may be NULL. */
    bool (*finish)(ks_reader *reader, void *section, const char *location);
};

#define KS_SECONDS(n) ((int64_t)((n)*1e6))

#define KS_SETTING(type, member, reader)                                                           \
    .name = #member, .offset = offsetof(type, member), .read = reader

/* Reads the one document in `text` as `section`. The caller has set `file`, `memory`, `needs` and
 * `error`. */
void *ks_read_document(ks_reader *reader, const char *text, size_t length,
                       const ks_section *section);

/* Each is a ks_read. */
#define KS_READER(name)                                                                            \
    bool name(ks_reader *reader, const ks_setting *setting, yaml_node_t *node, void *field)
KS_READER(ks_read_text);     /* const char * */
KS_READER(ks_read_number);   /* int64_t, from min to max */
KS_READER(ks_read_duration); /* int64_t, from min to max */
KS_READER(ks_read_flag);     /* bool */
KS_READER(ks_read_texts);    /* ks_config_text **: one scalar or a sequence of them */
KS_READER(ks_read_pairs);    /* ks_config_text **: a mapping; in a sequence, scalars have no name */
KS_READER(ks_read_section);  /* a pointer to the section's struct */
KS_READER(ks_read_sections); /* an array of them: a sequence, or a mapping from their names */

const char *ks_reader_location(ks_reader *reader, const yaml_node_t *node);
/* Takes a block from g_malloc, to be freed with the configuration. */
void *ks_reader_keep(ks_reader *reader, void *block);
