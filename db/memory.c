#include "db/memory.h"

#include "db/db.h"
#include "util/clock.h"

enum {
    /* An account grows by this much at least, so an ordinary page touches the budget only twice. */
    STEP = 32 << 10,
    /* A waiter looks this often whether its client has left. */
    CANCEL_INTERVAL = 100 * 1000,
};

typedef struct {
    ks_account *account;
    bool is_served;
    pthread_cond_t served;
    GList node;
} waiter;

static struct {
    atomic_size_t limit, held, peak, bodies;
    _Atomic uint64_t refusals;
    atomic_uint n_waiters;
    pthread_mutex_t lock; /* This guards the fields below, and the accounts of the waiters. */
    GQueue waiters;
    size_t held_by_waiters;
} budget = {.limit = SIZE_MAX / 16, .lock = PTHREAD_MUTEX_INITIALIZER};

static size_t round_up(size_t bytes)
{
    return (bytes + STEP - 1) / STEP * STEP;
}

static size_t largest_account(void)
{
    size_t limit = budget.limit;
    return (limit - limit / 8) / STEP * STEP;
}

/* Each account leaves room for smaller ones, so that large pages cannot starve small ones. */
static bool has_room(size_t held_by_others, size_t size)
{
    size_t limit = budget.limit;
    return held_by_others + size + MIN(8 * size, limit / 8) <= limit;
}

static bool grow(ks_account *account, size_t size)
{
    size_t before = budget.held, after;
    do {
        if (!has_room(before - account->held, size))
            return false;
        after = before - account->held + size;
    } while (!atomic_compare_exchange_weak(&budget.held, &before, after));
    if (after > budget.peak)
        budget.peak = after;
    account->held = size;
    return true;
}

static bool fail_too_large(GError **error)
{
    g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_TOO_LARGE,
                "the request needs more than the %zu MiB that request_memory allows for one",
                largest_account() >> 20);
    return false;
}

static bool fail_no_memory(GError **error)
{
    g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_NO_MEMORY,
                "other requests hold the %zu MiB of request_memory", budget.limit >> 20);
    return false;
}

bool ks_account_charge(ks_account *account, size_t bytes, GError **error)
{
    if (!account)
        return true;
    size_t used = account->used + bytes;
    if (used > account->held && !grow(account, round_up(used))) {
        account->wanted = used;
        return used > largest_account() ? fail_too_large(error) : fail_no_memory(error);
    }
    account->used = used;
    return true;
}

void ks_account_refund(ks_account *account, size_t bytes)
{
    if (!account)
        return;
    g_assert(bytes <= account->used);
    account->used -= bytes;
}

/* The need is not known, so there is room to spare, but not so much that it could never be had. */
static size_t size_to_wait_for(const ks_account *account)
{
    size_t largest = largest_account(), wanted = MIN(account->wanted, largest);
    return round_up(MIN(2 * wanted, (wanted + largest) / 2));
}

static bool try_to_serve(waiter *each)
{
    size_t size = size_to_wait_for(each->account);
    each->is_served = each->is_served || each->account->held >= size || grow(each->account, size);
    return each->is_served;
}

/* Waiters are served in the order of their arrival, but one that fits passes one that does not. */
static void serve_waiters(void)
{
    if (budget.n_waiters == 0)
        return;
    pthread_mutex_lock(&budget.lock);
    for (GList *node = budget.waiters.head; node; node = node->next) {
        waiter *each = node->data;
        if (!each->is_served && try_to_serve(each))
            pthread_cond_signal(&each->served);
    }
    pthread_mutex_unlock(&budget.lock);
}

void ks_account_settle(ks_account *account)
{
    size_t spare = account ? account->held - round_up(account->used) : 0;
    if (spare == 0)
        return;
    account->held -= spare;
    budget.held -= spare;
    serve_waiters();
}

void ks_account_clear(ks_account *account)
{
    if (account->body)
        budget.bodies -= account->body;
    account->used = account->wanted = account->body = 0;
    ks_account_settle(account);
}

static bool wait_in_queue(ks_account *account, const ks_request_context *request_context,
                          int64_t deadline)
{
    waiter self = {account, false, PTHREAD_COND_INITIALIZER, {.data = &self}};
    size_t held = account->held;
    budget.held_by_waiters += held;
    g_queue_push_tail_link(&budget.waiters, &self.node);
    budget.n_waiters++;
    while (!try_to_serve(&self)) {
        int64_t now = g_get_monotonic_time();
        if (now >= deadline || ks_request_is_cancelled(request_context))
            break;
        ks_wait_until(&self.served, &budget.lock, MIN(deadline, now + CANCEL_INTERVAL));
    }
    budget.n_waiters--;
    g_queue_unlink(&budget.waiters, &self.node);
    budget.held_by_waiters -= held;
    pthread_cond_destroy(&self.served);
    return self.is_served;
}

bool ks_account_charge_body(ks_account *account, size_t bytes)
{
    account->body += bytes;
    budget.bodies += bytes;
    bool has_fitted = budget.bodies <= budget.limit / 4 && ks_account_charge(account, bytes, NULL);
    if (!has_fitted)
        budget.refusals++;
    return has_fitted;
}

bool ks_account_wait(ks_account *account, const ks_request_context *request_context,
                     int64_t deadline, GError **error)
{
    ks_account_settle(account);
    pthread_mutex_lock(&budget.lock);
    /* A waiter still holds its request's body, so too many of them would wait for each other. */
    bool is_served = has_room(budget.held_by_waiters, size_to_wait_for(account)) &&
                     wait_in_queue(account, request_context, deadline);
    pthread_mutex_unlock(&budget.lock);
    if (is_served && g_get_monotonic_time() < deadline)
        return true;
    budget.refusals += !ks_request_is_cancelled(request_context);
    return fail_no_memory(error);
}

bool ks_account_charge_or_wait(ks_account *account, size_t bytes,
                               const ks_request_context *request_context, int64_t deadline,
                               GError **error)
{
    if (ks_account_charge(account, bytes, NULL))
        return true;
    if (account->wanted > largest_account())
        return fail_too_large(error);
    return ks_account_wait(account, request_context, deadline, error) &&
           ks_account_charge(account, bytes, error);
}

/* A row is held by the library and by its result. A small share of the budget goes uncounted. */
size_t ks_account_row_limit(const ks_account *account)
{
    size_t limit = MAX(budget.limit / 32, (account->held - account->used) / 2);
    return MIN(limit, KS_MAX_RESULT_BYTES);
}

bool ks_account_fail_long_row(ks_account *account, GError **error)
{
    size_t row_limit = ks_account_row_limit(account);
    if (row_limit == KS_MAX_RESULT_BYTES) {
        g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_TOO_LARGE, "a row holds more than %d MiB",
                    KS_MAX_RESULT_BYTES >> 20);
        return false;
    }
    if (account->held >= largest_account())
        return fail_too_large(error);
    account->wanted = account->used + 3 * row_limit;
    return fail_no_memory(error);
}

void ks_budget_set_limit(size_t bytes)
{
    budget.limit = bytes;
    serve_waiters();
}

ks_budget_stats ks_budget_read_stats(void)
{
    return (ks_budget_stats){budget.limit, budget.held, budget.n_waiters, budget.refusals};
}

size_t ks_budget_take_peak(void)
{
    return atomic_exchange(&budget.peak, budget.held);
}
