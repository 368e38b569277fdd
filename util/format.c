#include "util/format.h"

#include <glib.h>

/* A page holds hundreds of integers, and printf would take a tenth of its time. */
size_t ks_format_uint(char out[KS_SCALAR_SIZE], uint64_t number)
{
    size_t length = 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        length++;
    out[length] = '\0';
    for (size_t i = length; i-- > 0; number /= 10)
        out[i] = (char)('0' + number % 10);
    return length;
}

size_t ks_format_int(char out[KS_SCALAR_SIZE], int64_t number)
{
    if (number >= 0)
        return ks_format_uint(out, (uint64_t)number);
    return (size_t)g_snprintf(out, KS_SCALAR_SIZE, "%" G_GINT64_FORMAT, number);
}
