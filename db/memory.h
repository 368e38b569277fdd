/*
 * All requests share one *budget* of memory. Each has an *account*, to which it charges what grows
 * with its data: its body, its rows and its response.
 *
 * A charge never waits. If there is no room, it fails with KS_DB_ERROR_NO_MEMORY. The request then
 * frees its rows and its connection, calls ks_account_wait(), and starts again. So nobody waits
 * while holding what others need in order to finish.
 *
 * The budget is thread-safe, and outlasts reloads. An account belongs to one thread, and starts as
 * zeros. Where one is charged, refunded or settled, NULL stands for memory that is not counted.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The server has glibc map a block of this size by itself, so freeing it returns it at once. */
enum { KS_MAPPED_BYTES = 2 << 20 };

typedef struct {
    size_t used;   /* This is the sum of its charges. */
    size_t held;   /* It has taken this much from the budget, which is never less than it uses. */
    size_t wanted; /* It would have used this much, if its last failed charge had succeeded. */
    size_t body;   /* This much of what it uses is the request's body. */
} ks_account;

/* Fails with KS_DB_ERROR_TOO_LARGE if even an empty budget would have no room. */
bool ks_account_charge(ks_account *account, size_t bytes, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* A body arrives before its login is checked, so all bodies get only a quarter of the budget. */
bool ks_account_charge_body(ks_account *account, size_t bytes) G_GNUC_WARN_UNUSED_RESULT;

/* The account keeps hold of the bytes for its later charges, until it is settled. */
void ks_account_refund(ks_account *account, size_t bytes);

/* Gives the budget what the account holds and does not use. */
void ks_account_settle(ks_account *account);

/* Refunds all charges, and settles the account. It can then be used again. */
void ks_account_clear(ks_account *account);

struct ks_request_context;

/* Waits until the account holds more than it wanted. Fails with KS_DB_ERROR_NO_MEMORY. */
bool ks_account_wait(ks_account *account, const struct ks_request_context *request_context,
                     int64_t deadline, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* This is for a request that holds no rows and no connection. */
bool ks_account_charge_or_wait(ks_account *account, size_t bytes,
                               const struct ks_request_context *request_context, int64_t deadline,
                               GError **error) G_GNUC_WARN_UNUSED_RESULT;

/*
 * These two are for a client library that allocates a row before it tells the size. The first gives
 * the longest row to allow. The second fails as a charge does, so that the next try allows more.
 */
size_t ks_account_row_limit(const ks_account *account);
bool ks_account_fail_long_row(ks_account *account, GError **error);

/* A lower limit takes nothing from the accounts that already hold more. */
void ks_budget_set_limit(size_t bytes);

typedef struct {
    size_t limit, held;
    unsigned waiting;
    uint64_t refusals; /* This counts the requests that gave up waiting, or could not wait. */
} ks_budget_stats;

ks_budget_stats ks_budget_read_stats(void);

/* Returns the most that has been held at once since the last call. */
size_t ks_budget_take_peak(void);
