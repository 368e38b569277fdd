/* Text with {names} in it, such as the id in document:{org}/{id}. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GStrv parts; /* text, name, text, ... name, text */
    size_t n_names;
} ks_template;

/* NULL if a brace is unmatched, or two names have no text between them. */
ks_template *ks_template_new(const char *text);
void ks_template_free(ks_template *template);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_template, ks_template_free)

static inline const char *ks_template_name(const ks_template *template, size_t index)
{
    return template->parts[2 * index + 1];
}

/* Appends the text with a value for each name. */
void ks_template_fill(const ks_template *template, const char *const *values, GString *out);

/*
 * The same for an OpenFGA id. Returns false if a value is NULL or could make the id mean something
 * else: a wildcard, a userset, another type, or the id that other values would give.
 */
bool ks_template_fill_id(const ks_template *template, const char *const *values, GString *out);

/* The value that the name at `index` had in `id`, or NULL if the template cannot give `id`. */
char *ks_template_extract(const ks_template *template, const char *id, size_t index);
