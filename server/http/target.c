#include "server/http/target.h"

#include <microhttpd.h>
#include <string.h>

/* Decodes in place if the result is valid UTF-8. A malformed escape, as in "100%", is kept. */
static const char *decode(ks_request_target *target, char *text, bool *was_invalid)
{
    size_t length = MHD_http_unescape(text);
    if (g_utf8_validate_len(text, length, NULL))
        return text;
    *was_invalid = true;
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
    return g_string_chunk_insert(target->text, valid);
}

void ks_target_parse(ks_request_target *target, const char *text)
{
    *target = (ks_request_target){.text = g_string_chunk_new(512)};
    target->arguments = g_array_sized_new(FALSE, FALSE, sizeof(ks_argument), 4);
    target->path_arguments = g_array_new(FALSE, FALSE, sizeof(ks_argument));
    char *query = g_string_chunk_insert(target->text, text);
    target->path = strsep(&query, "?");
    /* A proxy may send the whole URL. */
    char *host = target->path[0] == '/' ? NULL : strstr(target->path, "://");
    if (host)
        target->path = strchrnul(host + 3, '/');

    for (char *plus = query; plus && (plus = strchr(plus, '+'));)
        *plus = ' ';
    for (char *value; (value = strsep(&query, "&"));) {
        if (!value[0])
            continue;
        char *name = strsep(&value, "=");
        ks_argument argument = {0};
        /* An absent value gets its own empty string, because repeats are told apart by address. */
        value = value ? value : g_string_chunk_insert(target->text, "");
        argument.name = decode(target, name, &argument.was_invalid);
        argument.value = decode(target, value, &argument.was_invalid);
        g_array_append_val(target->arguments, argument);
    }
}

void ks_target_clear(ks_request_target *target)
{
    g_array_unref(target->arguments);
    g_array_unref(target->path_arguments);
    g_string_chunk_free(target->text);
}

static char *copy_text(ks_request_target *target, const char *text, size_t length)
{
    return g_string_chunk_insert_len(target->text, text, (gssize)length);
}

/* Returns the number of parameters if the path matches, or else -1. `arguments` may be NULL. */
static int match_path(ks_request_target *target, const char *pattern, GArray *arguments)
{
    int count = 0;
    const char *path = target->path;
    while (*pattern == '/' && *path == '/') {
        size_t pattern_length = strcspn(++pattern, "/"), path_length = strcspn(++path, "/");
        ks_argument argument = {0};
        if (*pattern == '{') {
            /* A suffix such as :count must not be escaped, so that a value can end with it too. */
            size_t name_length = strcspn(pattern + 1, "}");
            size_t suffix_length = pattern_length - name_length - 2;
            if (path_length <= suffix_length ||
                memcmp(path + path_length - suffix_length, pattern + name_length + 2,
                       suffix_length) != 0)
                return -1;
            count++;
            if (arguments) {
                argument.name = copy_text(target, pattern + 1, name_length);
                argument.value =
                    decode(target, copy_text(target, path, path_length - suffix_length),
                           &argument.was_invalid);
                g_array_append_val(arguments, argument);
            }
        } else {
            bool is_escaped = memchr(path, '%', path_length) != NULL;
            const char *segment = is_escaped ? decode(target, copy_text(target, path, path_length),
                                                      &argument.was_invalid)
                                             : path;
            if ((is_escaped ? strlen(segment) : path_length) != pattern_length ||
                memcmp(segment, pattern, pattern_length) != 0)
                return -1;
        }
        pattern += pattern_length;
        path += path_length;
    }
    return *pattern || *path ? -1 : count;
}

const ks_list *ks_target_find_list(ks_request_target *target, const GPtrArray *lists)
{
    const ks_list *best = NULL;
    int lowest_rank = INT_MAX;
    for (guint i = 0; i < lists->len && lowest_rank > 1; i++) {
        for (ks_route route = 0; route < KS_N_ROUTES && lowest_rank > 1; route++) {
            const char *path = ks_list_path(lists->pdata[i], route);
            int count = path ? match_path(target, path, NULL) : -1;
            int rank = 2 * count + (route != KS_ROUTE_COUNT && route != KS_ROUTE_EXPORT);
            if (count >= 0 && rank < lowest_rank) {
                best = lists->pdata[i];
                target->route = route;
                lowest_rank = rank;
            }
        }
    }
    /* An export finds its list again for each part, but the values in its path stay the same. */
    if (best && lowest_rank > 1 &&
        g_strcmp0(target->pattern, ks_list_path(best, target->route)) != 0) {
        target->pattern = g_string_chunk_insert(target->text, ks_list_path(best, target->route));
        g_array_set_size(target->path_arguments, 0);
        match_path(target, target->pattern, target->path_arguments);
    }
    return best;
}
