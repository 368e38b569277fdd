/*
 * How many rows to read for the ones that a page still needs. It goes by the share that has been
 * visible so far, starting from what the same caller saw of the same list last time. The pace
 * changes what a page costs, never what it holds.
 */
#pragma once

#include "api/cursor.h"

typedef struct {
    uint64_t walk;
    double remembered; /* rows read per visible row; 0 if unknown */
    size_t read, shown;
} ks_pace;

/* `walk` stands for the list, the caller and the filters; NULL starts afresh. */
ks_pace ks_pace_start(const ks_digest *walk);

/* How many rows will probably yield `needed` visible ones. */
size_t ks_pace_expect(const ks_pace *pace, size_t needed);

/* Rounds up to one of a few sizes, since each LIMIT is a prepared statement of its own. */
size_t ks_pace_round(size_t rows);

/* Keeps the pace for the walk's next page, in a small table that all threads share. */
void ks_pace_remember(const ks_pace *pace);
