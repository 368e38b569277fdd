#include "server/auth/cookie.h"

#include <glib.h>
#include <string.h>

typedef struct {
    const char *name;
    char *value;
} cookie_search;

static char *copy_unquoted(const char *value)
{
    size_t length = strlen(value);
    return length >= 2 && value[0] == '"' && value[length - 1] == '"'
               ? g_strndup(value + 1, length - 2)
               : g_strdup(value);
}

/* A proxy that receives HTTP/2 may pass the cookies on in several headers. */
static enum MHD_Result search_header(void *data, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                     const char *name, const char *value)
{
    cookie_search *search = data;
    if (g_ascii_strcasecmp(name, "Cookie") != 0)
        return MHD_YES;
    g_autofree char *cookies = g_strdup(value);
    for (char *rest = cookies; rest && !search->value;) {
        char *cookie = strsep(&rest, ";");
        char *cookie_name = strsep(&cookie, "=");
        if (cookie && g_str_equal(g_strstrip(cookie_name), search->name))
            search->value = copy_unquoted(g_strstrip(cookie));
    }
    return search->value ? MHD_NO : MHD_YES;
}

char *ks_cookie_find(struct MHD_Connection *connection, const char *name)
{
    cookie_search search = {.name = name};
    MHD_get_connection_values(connection, MHD_HEADER_KIND, search_header, &search);
    return search.value;
}
