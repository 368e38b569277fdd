#include "server/http/target.h"

#include <microhttpd.h>
#include <string.h>

/* In place. An escape that is none, as in "100%", stays as it is. */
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
    target->text = g_string_chunk_new(512);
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
        /* An absent value is an empty string of its own, so that repeats can be told apart. */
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

static char *copy(ks_request_target *target, const char *text, size_t length)
{
    return g_string_chunk_insert_len(target->text, text, (gssize)length);
}

/* The number of parameters if the path matches, and else -1. `arguments` may be NULL. */
static int match(ks_request_target *target, const char *pattern, GArray *arguments)
{
    int count = 0;
    const char *path = target->path;
    while (*pattern == '/' && *path == '/') {
        size_t wanted = strcspn(++pattern, "/"), given = strcspn(++path, "/");
        ks_argument argument = {0};
        if (*pattern == '{' && given > 0) {
            count++;
            if (arguments) {
                argument.name = copy(target, pattern + 1, wanted - 2);
                argument.value = decode(target, copy(target, path, given), &argument.was_invalid);
                g_array_append_val(arguments, argument);
            }
        } else {
            bool is_escaped = memchr(path, '%', given) != NULL;
            const char *segment =
                is_escaped ? decode(target, copy(target, path, given), &argument.was_invalid)
                           : path;
            if ((is_escaped ? strlen(segment) : given) != wanted ||
                memcmp(segment, pattern, wanted) != 0)
                return -1;
        }
        pattern += wanted;
        path += given;
    }
    return *pattern || *path ? -1 : count;
}

const ks_list *ks_target_find_list(ks_request_target *target, const GPtrArray *lists)
{
    const ks_list *best = NULL;
    int fewest = INT_MAX;
    for (guint i = 0; i < lists->len && fewest > 0; i++) {
        const ks_list *list = lists->pdata[i];
        int count = match(target, list->path, NULL);
        if (count >= 0 && count < fewest) {
            best = list;
            fewest = count;
        }
    }
    if (best && fewest > 0)
        match(target, best->path, target->path_arguments);
    return best;
}
