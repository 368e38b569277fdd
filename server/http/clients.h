/*
 * The clients that are connected, and a thread that watches them. It hangs up on those that are too
 * slow, however steadily their bytes trickle, and calls off the work for those that have left.
 *
 * A connection's own thread only notes which stage it is at, which takes no lock and no clock.
 */
#pragma once

#include "server/generation.h"

typedef enum {
    KS_PEER_ASKING,  /* has just connected, or has sent part of a request */
    KS_PEER_WAITING, /* for its answer to be made */
    KS_PEER_READING, /* its answer */
    KS_PEER_IDLE,
} ks_peer_stage;

typedef struct {
    int socket;
    bool is_surplus; /* it came when the server was full */
    ks_errand errand;
    atomic_bool has_left;

    /* The rest is private. */
    _Atomic(const ks_site *) site;
    atomic_uint step; /* counts the stages, and holds the present one in its low bits */
    unsigned seen_step;
    int64_t seen_since;
    GList place;
} ks_peer;

typedef struct ks_peers ks_peers;

/* Those above `limit` are surplus. */
ks_peers *ks_peers_new(const ks_site *site, unsigned limit);
void ks_peers_free(ks_peers *peers);

/* A peer must be removed before its socket is closed. */
ks_peer *ks_peers_add(ks_peers *peers, int socket);
void ks_peers_remove(ks_peers *peers, ks_peer *peer);

/* False if the peer has been hung up on. */
bool ks_peer_enter(ks_peer *peer, ks_peer_stage stage);

/* The newest site, which stays valid until it is released. */
const ks_site *ks_peer_hold_site(ks_peers *peers, ks_peer *peer);
void ks_peer_release_site(ks_peer *peer);

/* Returns when nobody holds the earlier site any more. */
void ks_peers_switch_site(ks_peers *peers, const ks_site *site);

/* Returns when every request that has begun is answered, or its time is up. */
void ks_peers_drain(ks_peers *peers);

/* Answers without libmicrohttpd, which may lack the memory to. The connection must then close. */
void ks_peer_refuse(const ks_peer *peer, const ks_problem *problem);
