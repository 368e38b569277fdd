#include "db/sql/dialect.h"

#include <glib.h>

const ks_dialect ks_dialects[KS_DIALECT_COUNT] = {
    [KS_POSTGRES] =
        {
            .id = KS_POSTGRES,
            .name = "postgres",
            .quote = '"',
            .numbered_values = true,
            .max_values = 32000,
            .like = "ILIKE",
            .null_order = KS_NULLS_HIGH,
            .nulls_keyword = true,
            .row_values = true,
            .orders_fixed_terms = true,
        },
    [KS_MYSQL] =
        {
            .id = KS_MYSQL,
            .name = "mysql",
            .quote = '`',
            .backslash_escapes = true,
            .max_values = 32000,
            .like = "LIKE",
            .has_crc32 = true,
            .force_index = " FORCE INDEX (",
            .force_index_end = ")",
            .null_order = KS_NULLS_LOW,
            .joins_ranges_with_or = true,
            .unions_spill = true,
        },
    [KS_SQLITE] =
        {
            .id = KS_SQLITE,
            .name = "sqlite",
            .quote = '`', /* a misspelt name in double quotes would pass as a string */
            .max_values = 32000,
            .like = "LIKE",
            .force_index = " INDEXED BY ",
            .force_index_end = "",
            .null_order = KS_NULLS_LOW,
            .nulls_keyword = true,
            .unions_in_order = true,
        },
    [KS_DM8] =
        {
            .id = KS_DM8,
            .name = "dm8",
            .quote = '"',
            .max_values = 2000,
            .like = "LIKE",
            .like_heeds_case = true,
            .null_order = KS_NULLS_LEAD,
            .nulls_keyword = true,
            .nulls_keyword_always = true,
            .joins_ranges_with_or = true,
            .needs_leading_bound = true,
        },
};

char *ks_dialect_force_index(const ks_dialect *dialect, const char *index)
{
    if (!index || !dialect->force_index)
        return g_strdup("");
    return g_strconcat(dialect->force_index, index, dialect->force_index_end, NULL);
}
