#include "db/drivers/sqlite/allocator.h"

#include <sqlite3.h>

enum { LARGE_ALLOCATION = 256 << 10 };

static sqlite3_mem_methods usual;

/* SQLite gives its allocator no context, so this is kept for each thread. */
static _Thread_local struct {
    ks_rows *rows;
    size_t bytes;
    GError *refusal;
} charging;

static bool may_allocate(int size)
{
    if (size < LARGE_ALLOCATION || !charging.rows)
        return true;
    if (charging.refusal ||
        !ks_rows_may_buffer(charging.rows, charging.bytes + size, &charging.refusal))
        return false;
    charging.bytes += size;
    return true;
}

static void forget(void *block)
{
    size_t size = charging.bytes ? usual.xSize(block) : 0;
    if (size >= LARGE_ALLOCATION)
        charging.bytes -= MIN(size, charging.bytes);
}

static void *allocate(int size)
{
    return may_allocate(size) ? usual.xMalloc(size) : NULL;
}

static void *reallocate(void *block, int size)
{
    forget(block);
    return may_allocate(size) ? usual.xRealloc(block, size) : NULL;
}

static void release(void *block)
{
    forget(block);
    usual.xFree(block);
}

void ks_sqlite_install_allocator(void)
{
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &usual);
    sqlite3_mem_methods own = usual;
    own.xMalloc = allocate;
    own.xRealloc = reallocate;
    own.xFree = release;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &own);
}

void ks_sqlite_begin_charging(ks_rows *rows)
{
    charging.rows = rows->account ? rows : NULL;
}

GError *ks_sqlite_end_charging(void)
{
    charging.rows = NULL;
    charging.bytes = 0;
    return g_steal_pointer(&charging.refusal);
}
