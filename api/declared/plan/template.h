/*
 * A template is text with {names} in it, such as the id in document:{org}/{id}. It never changes
 * once it is made, so threads may share it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GStrv parts; /* Texts and names alternate, and a text comes first and last. */
    size_t n_names;
} ks_template;

/* Returns NULL if a brace is unmatched, or if two names have no text between them. */
ks_template *ks_template_new(const char *text);
/* These two take any text as it is, even if it has braces. */
ks_template *ks_template_of_name(const char *name);
ks_template *ks_template_of_text(const char *text);
void ks_template_free(ks_template *template);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_template, ks_template_free)

static inline const char *ks_template_name(const ks_template *template, size_t index)
{
    return template->parts[2 * index + 1];
}

/* Appends the text with a value for each name. */
void ks_template_fill(const ks_template *template, const char *const *values, GString *out);

/*
 * Appends an OpenFGA id. Returns false if a value is NULL, or could turn the id into a wildcard, a
 * userset or another type. It also refuses an ambiguous id: in `{org}/{id}`, an `org` that contains
 * `/` would give the same id as other values do.
 */
bool ks_template_fill_id(const ks_template *template, const char *const *values, GString *out);

/* Tells whether ambiguity is the only reason for which ks_template_fill_id() refuses values. */
bool ks_template_is_ambiguous(const ks_template *template, const char *const *values);

/* Returns why an id cannot have `value` for the name at `index`, such as "is empty", or NULL. */
const char *ks_template_refusal(const ks_template *template, size_t index, const char *value);

/*
 * Returns the value that the name at `index` had in `id`, which the caller frees. Returns NULL if
 * the template cannot give `id`.
 */
char *ks_template_extract(const ks_template *template, const char *id, size_t index);
