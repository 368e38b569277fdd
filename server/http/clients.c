#include "server/http/clients.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include "server/log.h"
#include "util/ticker.h"

enum {
    CHECK_INTERVAL = 100 * 1000,
    /* This is longer than nginx keeps an idle upstream connection. */
    IDLE_TIMEOUT = 75 * G_USEC_PER_SEC,
    /* A silent client gets this long when the server is full or stopping. */
    SHORT_TIMEOUT = G_USEC_PER_SEC,

    /* These are the parts of a client's `state`. */
    STAGE_MASK = 3,
    DISCONNECTED = 4,
    ONE_TRANSITION = 8,
};

G_STATIC_ASSERT((int)KS_CLIENT_IDLE <= (int)STAGE_MASK);

struct ks_http_clients {
    _Atomic(const ks_generation *) generation;
    ks_metrics *metrics;
    unsigned limit;
    ks_ticker *monitor;
    pthread_mutex_t lock; /* This guards the fields below. */
    GQueue all;
    unsigned n_over_limit;
    int64_t timeout;
};

void ks_http_client_refuse(const ks_http_client *client, const ks_problem *problem)
{
    g_autoptr(GString) body = g_string_new(NULL);
    ks_problem_write(problem, &(ks_response){.body = body});
    g_autofree char *answer = g_strdup_printf(
        "HTTP/1.1 %u %s\r\nConnection: close\r\nCache-Control: no-store\r\n"
        "Content-Type: application/problem+json\r\nContent-Length: %zu\r\n\r\n%s",
        problem->status, MHD_get_reason_phrase_for(problem->status), body->len, body->str);
    send(client->socket, answer, strlen(answer), MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool ks_http_client_enter(ks_http_client *client, ks_http_client_stage stage)
{
    unsigned state = client->state & ~DISCONNECTED;
    return atomic_compare_exchange_strong(&client->state, &state,
                                          (state & ~STAGE_MASK) + ONE_TRANSITION + stage);
}

static void disconnect(ks_http_clients *clients, ks_http_client *client, unsigned state)
{
    static const ks_problem too_slow = {408, "request_timeout",
                                        "The request did not arrive in time.", 0};
    if (!atomic_compare_exchange_strong(&client->state, &state, state | DISCONNECTED))
        return;
    if ((state & STAGE_MASK) == KS_CLIENT_SENDING)
        ks_http_client_refuse(client, &too_slow);
    if ((state & STAGE_MASK) != KS_CLIENT_IDLE)
        clients->metrics->refusals[KS_REFUSED_SLOW]++;
    shutdown(client->socket, SHUT_RDWR);
}

static int64_t timeout_for(const ks_http_clients *clients, const ks_http_client *client,
                           ks_http_client_stage stage)
{
    if (client->is_over_limit)
        return SHORT_TIMEOUT;
    return stage == KS_CLIENT_IDLE ? IDLE_TIMEOUT : clients->timeout;
}

static void check_client(ks_http_clients *clients, ks_http_client *client, int64_t now)
{
    unsigned state = client->state;
    if (state != client->seen_state) {
        client->seen_state = state;
        client->seen_since = now;
    } else if ((state & STAGE_MASK) == KS_CLIENT_WAITING) {
        if (poll(&(struct pollfd){.fd = client->socket, .events = POLLRDHUP}, 1, 0) > 0) {
            client->has_left = true;
            client->request_context.is_cancelled = true;
        }
    } else if (!(state & DISCONNECTED) &&
               now - client->seen_since >= timeout_for(clients, client, state & STAGE_MASK)) {
        disconnect(clients, client, state);
    }
}

static void check_clients(void *data)
{
    ks_http_clients *clients = data;
    pthread_mutex_lock(&clients->lock);
    int64_t now = g_get_monotonic_time();
    for (GList *node = clients->all.head; node; node = node->next)
        check_client(clients, node->data, now);
    pthread_mutex_unlock(&clients->lock);
    ks_log_flush(); /* A slow request must not keep the log lines of others in the buffer. */
}

ks_http_clients *ks_http_clients_new(const ks_generation *generation, unsigned limit)
{
    ks_http_clients *clients = g_new(ks_http_clients, 1);
    *clients =
        (ks_http_clients){generation, generation->metrics, limit, .lock = PTHREAD_MUTEX_INITIALIZER,
                          .timeout = generation->service->config->client_timeout};
    clients->monitor = ks_ticker_start(CHECK_INTERVAL, check_clients, clients);
    return clients;
}

void ks_http_clients_free(ks_http_clients *clients)
{
    ks_ticker_stop(clients->monitor);
    g_free(clients);
}

ks_http_client *ks_http_clients_add(ks_http_clients *clients, int socket)
{
    ks_http_client *client = g_new(ks_http_client, 1);
    *client = (ks_http_client){socket, .seen_since = g_get_monotonic_time(), .node.data = client};
    pthread_mutex_lock(&clients->lock);
    client->is_over_limit = clients->all.length - clients->n_over_limit >= clients->limit;
    clients->n_over_limit += client->is_over_limit;
    g_queue_push_tail_link(&clients->all, &client->node);
    clients->metrics->connections++;
    pthread_mutex_unlock(&clients->lock);
    return client;
}

void ks_http_clients_remove(ks_http_clients *clients, ks_http_client *client)
{
    g_assert(!client->generation);
    pthread_mutex_lock(&clients->lock);
    clients->n_over_limit -= client->is_over_limit;
    g_queue_unlink(&clients->all, &client->node);
    clients->metrics->connections--;
    pthread_mutex_unlock(&clients->lock);
    g_free(client);
}

/*
 * This is a hazard pointer. Unlike a reference count, it writes nothing that other requests share.
 */
const ks_generation *ks_http_client_hold_generation(ks_http_clients *clients,
                                                    ks_http_client *client)
{
    const ks_generation *generation;
    do
        client->generation = generation = clients->generation;
    while (generation != clients->generation);
    return generation;
}

void ks_http_client_release_generation(ks_http_client *client)
{
    atomic_store_explicit(&client->generation, NULL, memory_order_release);
}

typedef bool (*client_predicate)(const ks_http_clients *clients, const ks_http_client *client);

/* This polls, because signalling a condition variable would put a lock on every request's path. */
static void wait_while_any(ks_http_clients *clients, client_predicate predicate, int64_t deadline)
{
    for (;; g_usleep(2000)) {
        pthread_mutex_lock(&clients->lock);
        GList *node = clients->all.head;
        while (node && !predicate(clients, node->data))
            node = node->next;
        pthread_mutex_unlock(&clients->lock);
        if (!node || g_get_monotonic_time() > deadline)
            return;
    }
}

static bool holds_earlier_generation(const ks_http_clients *clients, const ks_http_client *client)
{
    const ks_generation *generation = client->generation;
    return generation && generation != clients->generation;
}

void ks_http_clients_switch_generation(ks_http_clients *clients, const ks_generation *generation)
{
    pthread_mutex_lock(&clients->lock);
    clients->timeout = generation->service->config->client_timeout;
    clients->generation = generation;
    pthread_mutex_unlock(&clients->lock);
    wait_while_any(clients, holds_earlier_generation, INT64_MAX);
}

static bool is_active(G_GNUC_UNUSED const ks_http_clients *clients, const ks_http_client *client)
{
    unsigned state = client->state;
    if ((state & STAGE_MASK) == KS_CLIENT_SENDING)
        return state != client->seen_state ||
               g_get_monotonic_time() - client->seen_since < SHORT_TIMEOUT;
    return (state & STAGE_MASK) != KS_CLIENT_IDLE;
}

void ks_http_clients_drain(ks_http_clients *clients)
{
    const ks_generation *generation = clients->generation;
    wait_while_any(clients, is_active,
                   g_get_monotonic_time() + generation->service->config->timeout +
                       2 * SHORT_TIMEOUT);
}
