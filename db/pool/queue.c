#include "db/pool/queue.h"

#include "util/clock.h"

enum {
    /* How long somebody waits until: */
    RESTRAIN_AFTER = 50 * 1000,       /* a caller who holds most seats is restrained */
    CALL_OFF_AFTER = 500 * 1000,      /* that caller loses one */
    STUCK_AFTER = 2 * G_USEC_PER_SEC, /* nobody may queue behind */

    RESTRAINT = 5 * G_USEC_PER_SEC,
};

typedef struct {
    pthread_cond_t served;
    ks_errand *errand;
    int seat;
    int64_t since;
    GList place;
} waiter;

void ks_turnstile_init(ks_turnstile *turnstile, unsigned size)
{
    *turnstile = (ks_turnstile){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .size = size,
        .holders = g_new0(ks_errand *, size),
        .idle = g_new(int, size),
        .n_idle = size,
    };
    for (unsigned seat = 0; seat < size; seat++)
        turnstile->idle[seat] = seat;
}

void ks_turnstile_clear(ks_turnstile *turnstile)
{
    g_free(turnstile->holders);
    g_free(turnstile->idle);
    pthread_mutex_destroy(&turnstile->lock);
}

static uint64_t caller_of(const ks_errand *errand)
{
    return errand ? errand->caller : 0;
}

static unsigned share(const ks_turnstile *t)
{
    return MAX(t->size / 2, 1);
}

static unsigned held_by(const ks_turnstile *t, uint64_t caller)
{
    unsigned count = 0;
    for (unsigned seat = 0; seat < t->size; seat++)
        count += caller_of(t->holders[seat]) == caller;
    return count;
}

/* The caller who holds more than half, or 0: Boyer and Moore's majority vote. */
static uint64_t find_greedy(const ks_turnstile *t)
{
    uint64_t leader = 0;
    for (int seat = 0, lead = 0; seat < (int)t->size; seat++) {
        leader = lead ? leader : caller_of(t->holders[seat]);
        lead += caller_of(t->holders[seat]) == leader ? 1 : -1;
    }
    return held_by(t, leader) > share(t) ? leader : 0;
}

/* The caller who may have no more seats now, or 0. */
static uint64_t find_barred(const ks_turnstile *t)
{
    return t->restrained && held_by(t, t->restrained) >= share(t) ? t->restrained : 0;
}

static bool is_of(const ks_errand *errand, uint64_t caller)
{
    return caller && caller_of(errand) == caller;
}

static waiter *first_waiter_but(const ks_turnstile *t, uint64_t caller)
{
    GList *place = t->waiters.head;
    while (place && is_of(((waiter *)place->data)->errand, caller))
        place = place->next;
    return place ? place->data : NULL;
}

static int occupy(ks_turnstile *t, ks_errand *errand)
{
    int seat = t->idle[--t->n_idle];
    t->holders[seat] = errand;
    return seat;
}

static void serve_waiters(ks_turnstile *t)
{
    for (waiter *next; t->n_idle && (next = first_waiter_but(t, find_barred(t)));) {
        g_queue_unlink(&t->waiters, &next->place);
        next->seat = occupy(t, next->errand);
        pthread_cond_signal(&next->served);
    }
}

/* A greedy caller's queue is no reason to turn anybody else away. */
static bool is_stuck(const ks_turnstile *t, const waiter *newcomer)
{
    const waiter *first = first_waiter_but(t, 0);
    if (!first || newcomer->since - first->since < STUCK_AFTER)
        return false;
    uint64_t greedy = t->restrained ? t->restrained : find_greedy(t);
    first = is_of(newcomer->errand, greedy) ? first : first_waiter_but(t, greedy);
    return first && newcomer->since - first->since >= STUCK_AFTER;
}

static int wait_in_line(ks_turnstile *t, ks_errand *errand, int64_t deadline)
{
    waiter self = {PTHREAD_COND_INITIALIZER, errand, -1, g_get_monotonic_time(), {.data = &self}};
    if (is_stuck(t, &self))
        return -1;

    g_queue_push_tail_link(&t->waiters, &self.place);
    bool in_time = true;
    while (self.seat < 0 && in_time && !ks_errand_is_off(errand))
        in_time = ks_wait_until(&self.served, &t->lock, deadline);
    if (self.seat < 0)
        g_queue_unlink(&t->waiters, &self.place);
    pthread_cond_destroy(&self.served);
    return self.seat;
}

int ks_turnstile_take(ks_turnstile *turnstile, ks_errand *errand, int64_t deadline)
{
    pthread_mutex_lock(&turnstile->lock);
    int seat = turnstile->n_idle && !is_of(errand, find_barred(turnstile))
                   ? occupy(turnstile, errand)
                   : wait_in_line(turnstile, errand, deadline);
    pthread_mutex_unlock(&turnstile->lock);
    return seat;
}

void ks_turnstile_give(ks_turnstile *turnstile, int seat)
{
    pthread_mutex_lock(&turnstile->lock);
    turnstile->holders[seat] = NULL;
    turnstile->idle[turnstile->n_idle++] = seat;
    serve_waiters(turnstile);
    pthread_mutex_unlock(&turnstile->lock);
}

/* Unless a seat is about to come free as it is. */
static void call_off_one(ks_turnstile *t, uint64_t caller)
{
    ks_errand *chosen = NULL;
    for (unsigned seat = 0; seat < t->size; seat++) {
        if (ks_errand_is_off(t->holders[seat]))
            return;
        chosen = is_of(t->holders[seat], caller) ? t->holders[seat] : chosen;
    }
    if (chosen)
        chosen->is_called_off = true;
}

void ks_turnstile_review(ks_turnstile *turnstile, int64_t now)
{
    pthread_mutex_lock(&turnstile->lock);
    uint64_t greedy = turnstile->waiters.head ? find_greedy(turnstile) : 0;
    const waiter *other = greedy ? first_waiter_but(turnstile, greedy) : NULL;
    if (other && now - other->since >= RESTRAIN_AFTER) {
        turnstile->restrained = greedy;
        turnstile->restrained_until = now + RESTRAINT;
    }
    if (other && now - other->since >= CALL_OFF_AFTER)
        call_off_one(turnstile, greedy);
    if (now > turnstile->restrained_until)
        turnstile->restrained = 0;
    serve_waiters(turnstile);

    for (GList *place = turnstile->waiters.head; place; place = place->next) {
        waiter *each = place->data;
        if (ks_errand_is_off(each->errand))
            pthread_cond_signal(&each->served);
    }
    pthread_mutex_unlock(&turnstile->lock);
}

void ks_turnstile_count(ks_turnstile *turnstile, unsigned *in_use, unsigned *waiting)
{
    pthread_mutex_lock(&turnstile->lock);
    *in_use = turnstile->size - turnstile->n_idle;
    *waiting = turnstile->waiters.length;
    pthread_mutex_unlock(&turnstile->lock);
}
