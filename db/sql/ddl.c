#include "db/sql/ddl.h"

void ks_ddl_drop_index(GString *statement, const ks_dialect *dialect, const char *table,
                       const char *index)
{
    if (dialect->ddl.drops_index_by_alter_table)
        g_string_printf(statement, "ALTER TABLE %s DROP INDEX %s", table, index);
    else
        g_string_printf(statement, "DROP INDEX %s", index);
}

void ks_ddl_make_online(GString *statement, const ks_dialect *dialect, ks_ddl_kind kind)
{
    const ks_ddl_syntax *ddl = &dialect->ddl;
    if (ddl->online_keyword && (kind == KS_DDL_CREATE_INDEX || kind == KS_DDL_DROP_INDEX)) {
        g_autofree char *words = g_strdup_printf(" INDEX %s ", ddl->online_keyword);
        g_string_replace(statement, " INDEX ", words, 1);
    }
    if (ddl->online_suffix[kind])
        g_string_append(statement, ddl->online_suffix[kind]);
}
