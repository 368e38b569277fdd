/*
 * BiSheng's permission ids as a set of bits, and which of them each relation gives by default.
 * Thread-safe.
 */
#pragma once

#include <stdint.h>

typedef enum {
    KS_LIBRARY,
    KS_WORKFLOW,
    KS_ASSISTANT,
    KS_SPACE,
    KS_FOLDER,
    KS_FILE,
    KS_RESOURCE_COUNT, /* This also stands for any type that no list reads. */
} ks_resource;

/* Each role includes the rights of those before it. */
typedef enum { KS_NO_ROLE, KS_VIEWER, KS_EDITOR, KS_MANAGER, KS_OWNER, KS_ROLE_COUNT } ks_role;

/* OpenFGA and the bindings both use these names. */
extern const char *const ks_resource_names[KS_RESOURCE_COUNT];
extern const char *const ks_role_names[KS_ROLE_COUNT];

/* These return KS_RESOURCE_COUNT and KS_NO_ROLE for NULL, or for an unknown name. */
ks_resource ks_resource_named(const char *name);
ks_role ks_role_named(const char *name);

typedef uint64_t ks_rights;

/*
 * An admin may put any text in a relation model. The first bit stands for any such id, and the
 * second for the one that the request asks about.
 */
#define KS_ANY_OTHER_RIGHT ((ks_rights)1 << 62)
#define KS_ASKED_OTHER_RIGHT ((ks_rights)1 << 63)

/* Returns KS_ANY_OTHER_RIGHT for an id that BiSheng does not define. */
ks_rights ks_right_named(const char *id);
ks_rights ks_default_rights(ks_resource resource, ks_role role);

/* Returns KS_ROLE_COUNT if no role has the right by default. */
ks_role ks_least_role_with(ks_resource resource, ks_rights right);

/* The lowest role that BiSheng looks for when it lists the apps on which a right is held. */
ks_role ks_role_listed_for(ks_rights right);
