#include "config/file.h"

#include <errno.h>
#include <stdio.h>

bool ks_config_read_file(const char *path, size_t limit, char **text, size_t *length,
                         GError **error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return ks_config_fail(error, path, "%s", g_strerror(errno));
    g_autofree char *content = g_malloc(limit + 2);
    size_t size = fread(content, 1, limit + 1, file);
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    if (failure)
        return ks_config_fail(error, path, "%s", g_strerror(failure));
    if (size > limit)
        return ks_config_fail(error, path, "the file is larger than %zu KiB", limit >> 10);

    content[size] = '\0';
    *text = g_steal_pointer(&content);
    if (length)
        *length = size;
    return true;
}
