#include "server/http/clients.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include "server/log.h"
#include "util/ticker.h"

enum {
    SWEEP_INTERVAL = 100 * 1000,
    IDLE_PATIENCE = 75 * G_USEC_PER_SEC, /* longer than nginx keeps an idle upstream connection */
    SHORT_PATIENCE = G_USEC_PER_SEC,     /* with a silent peer, when full or stopping */

    /* The parts of a step. */
    STAGE_BITS = 3,
    HUNG_UP = 4,
    ONE_STEP = 8,
};

struct ks_peers {
    _Atomic(const ks_site *) site;
    ks_metrics *metrics;
    unsigned limit;
    ks_ticker *sweeper;
    pthread_mutex_t lock; /* guards the rest */
    GQueue all;
    unsigned n_surplus;
    int64_t patience;
};

void ks_peer_refuse(const ks_peer *peer, const ks_problem *problem)
{
    g_autoptr(GString) body = g_string_new(NULL);
    ks_problem_write(problem, &(ks_response){.body = body});
    g_autofree char *answer = g_strdup_printf(
        "HTTP/1.1 %u %s\r\nConnection: close\r\nCache-Control: no-store\r\n"
        "Content-Type: application/problem+json\r\nContent-Length: %zu\r\n\r\n%s",
        problem->status, MHD_get_reason_phrase_for(problem->status), body->len, body->str);
    send(peer->socket, answer, strlen(answer), MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool ks_peer_enter(ks_peer *peer, ks_peer_stage stage)
{
    unsigned step = peer->step & ~HUNG_UP;
    return atomic_compare_exchange_strong(&peer->step, &step,
                                          (step & ~STAGE_BITS) + ONE_STEP + stage);
}

static void hang_up(ks_peers *peers, ks_peer *peer, unsigned step)
{
    static const ks_problem too_slow = {408, "request_timeout",
                                        "The request did not arrive in time.", 0};
    if (!atomic_compare_exchange_strong(&peer->step, &step, step | HUNG_UP))
        return;
    if ((step & STAGE_BITS) == KS_PEER_ASKING)
        ks_peer_refuse(peer, &too_slow);
    if ((step & STAGE_BITS) != KS_PEER_IDLE)
        peers->metrics->refusals[KS_REFUSED_SLOW]++;
    shutdown(peer->socket, SHUT_RDWR);
}

static int64_t patience_with(const ks_peers *peers, const ks_peer *peer, ks_peer_stage stage)
{
    if (peer->is_surplus)
        return SHORT_PATIENCE;
    return stage == KS_PEER_IDLE ? IDLE_PATIENCE : peers->patience;
}

static void inspect(ks_peers *peers, ks_peer *peer, int64_t now)
{
    unsigned step = peer->step;
    if (step != peer->seen_step) {
        peer->seen_step = step;
        peer->seen_since = now;
    } else if ((step & STAGE_BITS) == KS_PEER_WAITING) {
        if (poll(&(struct pollfd){.fd = peer->socket, .events = POLLRDHUP}, 1, 0) > 0) {
            peer->has_left = true;
            peer->errand.is_called_off = true;
        }
    } else if (!(step & HUNG_UP) &&
               now - peer->seen_since >= patience_with(peers, peer, step & STAGE_BITS)) {
        hang_up(peers, peer, step);
    }
}

static void sweep(void *data)
{
    ks_peers *peers = data;
    pthread_mutex_lock(&peers->lock);
    int64_t now = g_get_monotonic_time();
    for (GList *place = peers->all.head; place; place = place->next)
        inspect(peers, place->data, now);
    pthread_mutex_unlock(&peers->lock);
    ks_log_flush(); /* of lines that a slow request is keeping waiting */
}

ks_peers *ks_peers_new(const ks_site *site, unsigned limit)
{
    ks_peers *peers = g_new(ks_peers, 1);
    *peers = (ks_peers){site, site->metrics, limit, .lock = PTHREAD_MUTEX_INITIALIZER,
                        .patience = site->service->config->client_timeout};
    peers->sweeper = ks_ticker_start(SWEEP_INTERVAL, sweep, peers);
    return peers;
}

void ks_peers_free(ks_peers *peers)
{
    ks_ticker_stop(peers->sweeper);
    g_free(peers);
}

ks_peer *ks_peers_add(ks_peers *peers, int socket)
{
    ks_peer *peer = g_new(ks_peer, 1);
    *peer = (ks_peer){socket, .seen_since = g_get_monotonic_time(), .place.data = peer};
    pthread_mutex_lock(&peers->lock);
    peer->is_surplus = peers->all.length - peers->n_surplus >= peers->limit;
    peers->n_surplus += peer->is_surplus;
    g_queue_push_tail_link(&peers->all, &peer->place);
    peers->metrics->connections++;
    pthread_mutex_unlock(&peers->lock);
    return peer;
}

void ks_peers_remove(ks_peers *peers, ks_peer *peer)
{
    pthread_mutex_lock(&peers->lock);
    peers->n_surplus -= peer->is_surplus;
    g_queue_unlink(&peers->all, &peer->place);
    peers->metrics->connections--;
    pthread_mutex_unlock(&peers->lock);
    g_free(peer);
}

/* A hazard pointer: unlike a reference count, it writes nothing that other requests share. */
const ks_site *ks_peer_hold_site(ks_peers *peers, ks_peer *peer)
{
    const ks_site *site;
    do
        peer->site = site = peers->site;
    while (site != peers->site);
    return site;
}

void ks_peer_release_site(ks_peer *peer)
{
    atomic_store_explicit(&peer->site, NULL, memory_order_release);
}

typedef bool (*peer_test)(const ks_peers *peers, const ks_peer *peer);

static void wait_while_any(ks_peers *peers, peer_test test, int64_t deadline)
{
    for (;; g_usleep(2000)) {
        pthread_mutex_lock(&peers->lock);
        GList *place = peers->all.head;
        while (place && !test(peers, place->data))
            place = place->next;
        pthread_mutex_unlock(&peers->lock);
        if (!place || g_get_monotonic_time() > deadline)
            return;
    }
}

static bool holds_earlier_site(const ks_peers *peers, const ks_peer *peer)
{
    const ks_site *site = peer->site;
    return site && site != peers->site;
}

void ks_peers_switch_site(ks_peers *peers, const ks_site *site)
{
    pthread_mutex_lock(&peers->lock);
    peers->patience = site->service->config->client_timeout;
    peers->site = site;
    pthread_mutex_unlock(&peers->lock);
    wait_while_any(peers, holds_earlier_site, INT64_MAX);
}

static bool is_active(G_GNUC_UNUSED const ks_peers *peers, const ks_peer *peer)
{
    unsigned step = peer->step;
    if ((step & STAGE_BITS) == KS_PEER_ASKING)
        return step != peer->seen_step ||
               g_get_monotonic_time() - peer->seen_since < SHORT_PATIENCE;
    return (step & STAGE_BITS) != KS_PEER_IDLE;
}

void ks_peers_drain(ks_peers *peers)
{
    const ks_site *site = peers->site;
    wait_while_any(peers, is_active,
                   g_get_monotonic_time() + site->service->config->timeout + 2 * SHORT_PATIENCE);
}
