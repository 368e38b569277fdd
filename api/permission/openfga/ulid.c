#include "api/permission/openfga/ulid.h"

#include <glib.h>
#include <string.h>

enum { LENGTH = sizeof(ks_ulid) - 1, TIME_DIGITS = 10 };

static const char DIGITS[] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

bool ks_ulid_parse(const char *text, ks_ulid *id)
{
    if (!text || strspn(text, DIGITS) != LENGTH || text[LENGTH])
        return false;
    g_strlcpy(id->text, text, sizeof id->text);
    return true;
}

bool ks_ulid_equal(const ks_ulid *a, const ks_ulid *b)
{
    return g_str_equal(a->text, b->text);
}

ks_ulid ks_ulid_at(int64_t time)
{
    ks_ulid id = {0};
    memset(id.text, '0', LENGTH);
    uint64_t milliseconds = MAX(time, 0) / 1000;
    for (size_t i = TIME_DIGITS; i-- > 0; milliseconds /= 32)
        id.text[i] = DIGITS[milliseconds % 32];
    return id;
}
