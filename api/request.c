#include "api/request.h"

const char *ks_argument_find(const GArray *arguments, const char *name)
{
    for (guint i = arguments->len; i-- > 0;) {
        const ks_argument *argument = &g_array_index(arguments, ks_argument, i);
        if (g_str_equal(argument->name, name))
            return argument->value;
    }
    return NULL;
}
