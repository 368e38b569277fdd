/*
 * The clients that are connected, and a thread that watches them. It hangs up on those that are too
 * slow, however steadily their bytes trickle, and calls off the work for those that have left.
 *
 * A connection's own thread only notes which stage it is at, which takes no lock and no clock.
 */
#pragma once

#include "server/generation.h"

typedef enum {
    KS_CLIENT_SENDING, /* has just connected, or has sent part of a request */
    KS_CLIENT_WAITING, /* for its answer to be made */
    KS_CLIENT_READING, /* its answer */
    KS_CLIENT_IDLE,
} ks_http_client_stage;

typedef struct {
    int socket;
    bool is_over_limit; /* it came when the server was full */
    ks_request_context request_context;
    atomic_bool has_left;

    /* The rest is private. */
    _Atomic(const ks_generation *) generation;
    atomic_uint step; /* counts the stages, and holds the present one in its low bits */
    unsigned seen_step;
    int64_t seen_since;
    GList place;
} ks_http_client;

typedef struct ks_http_clients ks_http_clients;

/* Those above `limit` are surplus. */
ks_http_clients *ks_http_clients_new(const ks_generation *generation, unsigned limit);
void ks_http_clients_free(ks_http_clients *clients);

/* A peer must be removed before its socket is closed. */
ks_http_client *ks_http_clients_add(ks_http_clients *clients, int socket);
void ks_http_clients_remove(ks_http_clients *clients, ks_http_client *client);

/* False if the peer has been hung up on. */
bool ks_http_client_enter(ks_http_client *client, ks_http_client_stage stage);

/* The newest site, which stays valid until it is released. */
const ks_generation *ks_http_client_hold_generation(ks_http_clients *clients,
                                                    ks_http_client *client);
void ks_http_client_release_generation(ks_http_client *client);

/* Returns when nobody holds the earlier site any more. */
void ks_http_clients_switch_generation(ks_http_clients *clients, const ks_generation *generation);

/* Returns when every request that has begun is answered, or its time is up. */
void ks_http_clients_drain(ks_http_clients *clients);

/* Answers without libmicrohttpd, which may lack the memory to. The connection must then close. */
void ks_http_client_refuse(const ks_http_client *client, const ks_problem *problem);
