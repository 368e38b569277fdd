/*
 * The errors and the types that all of the index shares. Names and nodes are small integers
 * that mean something only within their graph.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define KS_PERMISSION_ERROR (ks_permission_error_quark())
GQuark ks_permission_error_quark(void);

typedef enum {
    KS_PERMISSION_ERROR_INVALID,     /* A model, a tuple or a question is malformed. */
    KS_PERMISSION_ERROR_UNAVAILABLE, /* The answer cannot be known now. */
    KS_PERMISSION_ERROR_NO_INDEX,    /* The store is loading or too large. */
} ks_permission_error;

typedef struct ks_graph ks_graph;

/* This stands for a type or a relation. It is 0 if neither the model nor a tuple has that name. */
typedef uint16_t ks_name;

/* This stands for an object or a user, "type:id". It is 0 if no tuple mentions that. */
typedef uint32_t ks_node;

typedef struct {
    ks_node object;
    ks_node user;
    ks_name relation;
    ks_name user_relation; /* This is the "member" of group:1#member, or 0 for a plain user. */
} ks_tuple;
