/*
 * The result of a statement. It has `count` rows of `width` values, and owns their text. If it has
 * an account, it is charged to that, and must be freed first and by the same thread. Otherwise
 * threads may share it once it is filled.
 */
#pragma once

#include "db/memory.h"
#include "db/value.h"

typedef struct ks_text_block ks_text_block;

typedef struct {
    size_t width;
    size_t count;
    size_t bytes; /* This is the length of all its values. */
    GArray *cells;
    /* This covers the statement, and all that the driver has seen of the schema under it. */
    uint64_t signature;
    ks_account *account; /* This may be NULL. Set it before adding rows. */
    size_t longest_row;  /* This counts only the rows that were checked for room. */
    size_t buffered;     /* The client library has held this much for it at once. */

    /* The rest is private. */
    ks_text_block *blocks;
    char *free_text;
    size_t free_bytes, block_bytes, bytes_before_row, charged;
} ks_rows;

ks_rows *ks_rows_new(void);
void ks_rows_free(ks_rows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ks_rows, ks_rows_free)

static inline ks_row ks_rows_at(const ks_rows *rows, size_t index)
{
    return &g_array_index(rows->cells, ks_value, index * rows->width);
}

/* For drivers: add a row, then set each of its cells to a copy of the text. */
ks_value *ks_rows_add(ks_rows *rows);
void ks_rows_set(ks_rows *rows, ks_value *cell, ks_type type, const char *text, size_t length);
/* Sets a cell to `length` bytes, and returns them for the caller to fill. */
char *ks_rows_allocate(ks_rows *rows, ks_value *cell, ks_type type, size_t length);

/*
 * Charges what the result holds, and `more` bytes that its last row is about to get. It also fails
 * beyond KS_MAX_RESULT_BYTES. Call it for each row, and before each long value.
 */
bool ks_rows_have_room(ks_rows *rows, size_t more, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Does the same, while the client library holds `bytes` for the result. */
bool ks_rows_may_buffer(ks_rows *rows, size_t bytes, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Refunds what was charged only for the time of reading. */
void ks_rows_finish(ks_rows *rows);

/*
 * These two free a large result piece by piece. First record the last step that needs each value,
 * for all the values that are needed. They may belong to other results. Then, at any step, free the
 * text that only earlier steps needed.
 */
void ks_rows_need_until(ks_rows *rows, const ks_value *values, size_t count, size_t step);
void ks_rows_free_before(ks_rows *rows, size_t step);
