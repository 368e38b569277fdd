#include "db/rows.h"

#include <string.h>

#include "db/db.h"

enum {
    SMALLEST_BLOCK = 4000,
    /* Smaller blocks are not worth freeing early. */
    LARGE_BLOCK = 256 << 10,
};

struct ks_text_block {
    ks_text_block *next;
    size_t size, needed_until;
    char text[];
};

ks_rows *ks_rows_new(void)
{
    ks_rows *rows = g_new(ks_rows, 1);
    *rows = (ks_rows){.cells = g_array_sized_new(FALSE, FALSE, sizeof(ks_value), 128)};
    return rows;
}

void ks_rows_free(ks_rows *rows)
{
    if (!rows)
        return;
    for (ks_text_block *block = rows->blocks, *next; block; block = next) {
        next = block->next;
        g_free(block);
    }
    g_array_unref(rows->cells);
    ks_account_refund(rows->account, rows->charged);
    g_free(rows);
}

ks_value *ks_rows_add(ks_rows *rows)
{
    size_t first = rows->count++ * rows->width;
    rows->bytes_before_row = rows->bytes;
    g_array_set_size(rows->cells, first + rows->width);
    return &g_array_index(rows->cells, ks_value, first);
}

/* The size suits a run of values like this one, with a few short ones between them. */
static void add_block(ks_rows *rows, size_t needed)
{
    size_t size = CLAMP(rows->block_bytes / 2, SMALLEST_BLOCK, KS_MAPPED_BYTES);
    size = (size + needed - 1) / needed * needed + size / 64;
    ks_text_block *block = g_malloc(sizeof *block + size);
    *block = (ks_text_block){.next = rows->blocks, .size = size};
    rows->blocks = block;
    rows->block_bytes += size;
    rows->free_text = block->text;
    rows->free_bytes = size;
}

char *ks_rows_allocate(ks_rows *rows, ks_value *cell, ks_type type, size_t length)
{
    if (G_UNLIKELY(length >= rows->free_bytes))
        add_block(rows, length + 1);
    char *text = rows->free_text;
    text[length] = '\0';
    rows->free_text += length + 1;
    rows->free_bytes -= length + 1;
    rows->bytes += length;
    *cell = (ks_value){text, (uint32_t)length, type};
    return text;
}

void ks_rows_set(ks_rows *rows, ks_value *cell, ks_type type, const char *text, size_t length)
{
    if (length)
        memcpy(ks_rows_allocate(rows, cell, type, length), text, length);
    else
        *cell = (ks_value){"", 0, type};
}

static size_t own_size(const ks_rows *rows)
{
    return rows->block_bytes + rows->cells->len * sizeof(ks_value);
}

bool ks_rows_have_room(ks_rows *rows, size_t more, GError **error)
{
    rows->longest_row = MAX(rows->longest_row, rows->bytes - rows->bytes_before_row + more);
    if (rows->bytes + more > KS_MAX_RESULT_BYTES) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_TOO_LARGE, "the rows hold more than %d MiB",
                    KS_MAX_RESULT_BYTES >> 20);
        return false;
    }
    /* Every client library holds at least the row that is being read. */
    size_t size = own_size(rows) + more + MAX(rows->buffered, rows->longest_row);
    if (size > rows->charged && !ks_account_charge(rows->account, size - rows->charged, error))
        return false;
    rows->charged = MAX(rows->charged, size);
    return true;
}

bool ks_rows_may_buffer(ks_rows *rows, size_t bytes, GError **error)
{
    rows->buffered = MAX(rows->buffered, bytes);
    return ks_rows_have_room(rows, 0, error);
}

void ks_rows_finish(ks_rows *rows)
{
    size_t size = MIN(rows->charged, own_size(rows));
    ks_account_refund(rows->account, rows->charged - size);
    rows->charged = size;
}

void ks_rows_need_until(ks_rows *rows, const ks_value *values, size_t count, size_t step)
{
    if (rows->block_bytes < LARGE_BLOCK)
        return;
    for (ks_text_block *block = rows->blocks; block; block = block->next)
        for (size_t i = 0; i < count && block->needed_until < step; i++)
            if ((uintptr_t)values[i].text - (uintptr_t)block->text < block->size)
                block->needed_until = step;
}

void ks_rows_free_before(ks_rows *rows, size_t step)
{
    for (ks_text_block **link = &rows->blocks; *link;) {
        ks_text_block *block = *link;
        if (block->size < LARGE_BLOCK || block->needed_until >= step) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        rows->block_bytes -= block->size;
        g_free(block);
    }
    rows->free_bytes = 0;
    ks_rows_finish(rows);
}
