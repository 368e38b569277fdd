#include "api/declared/plan/template.h"

#include <string.h>

static ks_template *of_parts(const char **parts)
{
    ks_template *template = g_new(ks_template, 1);
    template->parts = g_strdupv((GStrv)parts);
    template->n_names = g_strv_length(template->parts) / 2;
    return template;
}

ks_template *ks_template_new(const char *text)
{
    if (!g_regex_match_simple("^[^{}]*(\\{[^{}]+\\}(?!\\{)[^{}]*)*$", text, 0, 0))
        return NULL;
    g_auto(GStrv) parts = g_strsplit_set(text, "{}", -1);
    return of_parts((const char **)parts);
}

ks_template *ks_template_of_name(const char *name)
{
    return of_parts((const char *[]){"", name, "", NULL});
}

ks_template *ks_template_of_text(const char *text)
{
    return of_parts((const char *[]){text, NULL});
}

void ks_template_free(ks_template *template)
{
    if (template)
        g_strfreev(template->parts);
    g_free(template);
}

void ks_template_fill(const ks_template *template, const char *const *values, GString *out)
{
    for (size_t i = 0; template->parts[i]; i++)
        g_string_append(out, i % 2 ? values[i / 2] : template->parts[i]);
}

/* Finds the end of the value that starts at `value`. Returns NULL if the next text is missing. */
static const char *end_of_value(const ks_template *template, size_t index, const char *value)
{
    const char *after = template->parts[2 * index + 2];
    if (index + 1 < template->n_names)
        return strstr(value, after);
    return g_str_has_suffix(value, after) ? value + strlen(value) - strlen(after) : NULL;
}

static bool are_words(const ks_template *template, const char *const *values)
{
    for (size_t i = 0; i < template->n_names; i++)
        if (!values[i] || !values[i][0] || strpbrk(values[i], ":# \t\r\n"))
            return false;
    return true;
}

/* An id is unambiguous if reading it back finds the same values. */
static bool reads_back(const ks_template *template, const char *const *values, const char *id)
{
    for (size_t i = 0; i + 1 < template->n_names; i++) {
        id += strlen(template->parts[2 * i]);
        if (end_of_value(template, i, id) != id + strlen(values[i]))
            return false;
        id += strlen(values[i]);
    }
    return true;
}

bool ks_template_fill_id(const ks_template *template, const char *const *values, GString *out)
{
    if (!are_words(template, values))
        return false;
    size_t start = out->len;
    ks_template_fill(template, values, out);
    return reads_back(template, values, out->str + start) &&
           (template->n_names == 0 || !g_str_equal(out->str + start, "*"));
}

bool ks_template_is_ambiguous(const ks_template *template, const char *const *values)
{
    if (template->n_names < 2 || !are_words(template, values))
        return false;
    g_autoptr(GString) id = g_string_new(NULL);
    ks_template_fill(template, values, id);
    return !reads_back(template, values, id->str);
}

const char *ks_template_refusal(const ks_template *template, size_t index, const char *value)
{
    if (!value[0])
        return "is empty";
    const char *found = strpbrk(value, ":# \t\r\n");
    if (found)
        return *found == ':'   ? "contains a colon"
               : *found == '#' ? "contains #"
                               : "contains white space";
    const char *after = template->parts[2 * index + 2];
    if (template->n_names == 1 && !template->parts[0][0] && !after[0] && g_str_equal(value, "*"))
        return "is *, which stands for everyone";
    if (index + 1 == template->n_names)
        return NULL;
    g_autofree char *joined = g_strconcat(value, after, NULL);
    return end_of_value(template, index, joined) == joined + strlen(value)
               ? NULL
               : "contains the text that separates the parts of the id";
}

char *ks_template_extract(const ks_template *template, const char *id, size_t index)
{
    g_assert(index < template->n_names);
    for (size_t i = 0; g_str_has_prefix(id, template->parts[2 * i]); i++) {
        const char *value = id + strlen(template->parts[2 * i]);
        id = end_of_value(template, i, value);
        if (!id)
            break;
        if (i == index)
            return g_strndup(value, id - value);
    }
    return NULL;
}
