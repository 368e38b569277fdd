#include "db/dialects/predicates/predicates.h"

/* CHAR(n) would take the caller "ann " for "ann". The first condition keeps the index in use. */
bool ks_postgres_write_predicate(const ks_predicate *predicate, GString *out)
{
    if (!predicate->is_identity || !ks_is_equality(predicate->relation) || !predicate->described ||
        !predicate->described->ignores_padding)
        return false;
    if (predicate->relation == KS_SAME) {
        ks_predicate_write(predicate, "?", "?", out);
        g_string_append(out, " AND ");
    }
    ks_predicate_write(predicate, "CAST(? AS text)", "CAST(? AS text)", out);
    return true;
}
