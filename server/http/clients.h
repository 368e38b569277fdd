/*
 * Tracks the clients that are connected. A monitor thread disconnects those that are too slow,
 * however steadily their bytes trickle, and cancels the work of those that have left.
 *
 * Thread-safe. A connection's own thread only records which stage it has reached, which needs no
 * lock and no clock.
 */
#pragma once

#include "server/generation.h"

typedef enum {
    KS_CLIENT_SENDING,   /* It has just connected, or has sent part of a request. */
    KS_CLIENT_WAITING,   /* The server is making its answer. */
    KS_CLIENT_RECEIVING, /* The answer is being sent to it. */
    KS_CLIENT_IDLE,
} ks_http_client_stage;

typedef struct {
    int socket;
    bool is_over_limit; /* It connected while the server was full. */
    ks_request_context request_context;
    atomic_bool has_left;
    ks_account account; /* This is for its present request, until the response has been sent. */

    /* The rest is private. */
    _Atomic(const ks_generation *) generation;
    /* This holds the stage in its low bits, and counts the changes of stage above them. */
    atomic_uint state;
    /* These two record the state that the monitor last saw, and when it first saw it. */
    unsigned seen_state;
    int64_t seen_since;
    GList node;
} ks_http_client;

typedef struct ks_http_clients ks_http_clients;

/* A client that connects while `limit` others are connected is marked `is_over_limit`. */
ks_http_clients *ks_http_clients_new(const ks_generation *generation, unsigned limit);
void ks_http_clients_free(ks_http_clients *clients);

/* A client must be removed before its socket is closed, because the monitor uses the socket. */
ks_http_client *ks_http_clients_add(ks_http_clients *clients, int socket);
void ks_http_clients_remove(ks_http_clients *clients, ks_http_client *client);

/* Records a new stage. Returns false if the monitor has disconnected the client. */
bool ks_http_client_enter(ks_http_client *client, ks_http_client_stage stage);

/* Returns the newest generation, which stays valid until the client releases it. */
const ks_generation *ks_http_client_hold_generation(ks_http_clients *clients,
                                                    ks_http_client *client);
void ks_http_client_release_generation(ks_http_client *client);

/* Returns when no client holds the earlier generation any more. */
void ks_http_clients_switch_generation(ks_http_clients *clients, const ks_generation *generation);

/* Returns when every request that has begun is answered, or its time is up. */
void ks_http_clients_drain(ks_http_clients *clients);

/*
 * Answers without libmicrohttpd, which may lack the memory to do so. The connection must then be
 * closed.
 */
void ks_http_client_refuse(const ks_http_client *client, const ks_problem *problem);
