/*
 * Reads YAML into structs, driven by tables of settings. In any scalar, ${NAME} is replaced by that
 * environment variable, or by the content of the file that NAME_FILE names. ${NAME:-text} gives a
 * default, and ${$} a dollar sign. A setting whose value is empty or null counts as absent.
 *
 * A reader belongs to one thread, and all that it returns is owned by its `memory`.
 */
#pragma once

#include <stddef.h>
#include <yaml.h>

#include "config/error.h"
#include "config/text.h"

typedef struct {
    const char *file;
    yaml_document_t document;
    GPtrArray *memory; /* This owns every block that is read. */
    /* This caches each NAME_FILE by its path, since a pipe can be read only once. */
    GHashTable *files;
    unsigned needs;
    size_t budget; /* This limits the values still to be read, since aliases can multiply them. */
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
    const char *fallback; /* This is the default, as it would be written in the file. */
    bool required;
    const char
        *advice;     /* Optional. What to write if YAML has read a text as a list or a mapping. */
    bool takes_json; /* In ks_read_pairs, a value that is a list or a mapping becomes JSON text. */
    int64_t min, max;
    const ks_section *section;
    /* If this is not 0, the setting is read only if `needs` has one of these bits. */
    unsigned needed_for;
};

struct ks_section {
    size_t size;
    const ks_setting *settings; /* An empty entry ends the array. */
    bool is_named;              /* The struct starts with two strings, its name and its location. */
    /* Optional. Reads a section that is written as something other than a mapping. */
    ks_read shorthand;
    /* Optional. Checks the settings against each other. */
    bool (*finish)(ks_reader *reader, void *section, const char *location);
};

#define KS_SECONDS(n) ((int64_t)((n)*1e6))

#define KS_SETTING(type, member, reader)                                                           \
    .name = #member, .offset = offsetof(type, member), .read = reader

/*
 * Reads the one document in `text` as `section`. The caller must have set `file`, `memory`, `needs`
 * and `error`.
 */
void *ks_read_document(ks_reader *reader, const char *text, size_t length,
                       const ks_section *section);

/* Each of these is a ks_read. Its comment gives the type of the field that it fills. */
#define KS_READER(name)                                                                            \
    bool name(ks_reader *reader, const ks_setting *setting, yaml_node_t *node, void *field)
KS_READER(ks_read_text);     /* const char * */
KS_READER(ks_read_number);   /* int64_t, from min to max */
KS_READER(ks_read_duration); /* int64_t, from min to max */
KS_READER(ks_read_size);     /* int64_t, in bytes from min to max */
KS_READER(ks_read_flag);     /* bool */
KS_READER(ks_read_texts);    /* ks_config_text **: one scalar or a sequence of them */
KS_READER(ks_read_pairs);    /* ks_config_text **: a mapping; in a sequence, scalars have no name */
KS_READER(ks_read_section);  /* a pointer to the section's struct */
KS_READER(ks_read_sections); /* an array of them: a sequence, or a mapping from their names */

/* Returns "FILE:LINE". */
const char *ks_reader_location(ks_reader *reader, const yaml_node_t *node);
/* Takes a block from g_malloc(), which is then freed with the configuration. */
void *ks_reader_keep(ks_reader *reader, void *block);
