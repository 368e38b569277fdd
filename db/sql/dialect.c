#include "db/sql/dialect.h"

char *ks_dialect_force_index(const ks_dialect *dialect, const char *index)
{
    if (!index || !dialect->force_index)
        return g_strdup("");
    return g_strconcat(dialect->force_index, index, dialect->force_index_end, NULL);
}
