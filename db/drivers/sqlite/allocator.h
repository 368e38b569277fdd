/*
 * SQLite builds a value in memory before it tells the size. So its large allocations are charged to
 * the result that their thread is reading, and fail if there is no room.
 */
#pragma once

#include "db/rows.h"

/* Call this once, before any other use of SQLite. */
void ks_sqlite_install_allocator(void);

void ks_sqlite_begin_charging(ks_rows *rows);

/* Returns why an allocation was refused, or NULL. The caller owns it. */
GError *ks_sqlite_end_charging(void);
