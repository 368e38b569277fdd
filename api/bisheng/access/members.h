/*
 * How many members each of BiSheng's groups and departments had at one moment, according to SQL.
 * The counts never change once they are read, so threads share them by reference.
 */
#pragma once

#include "api/bisheng/access/rules.h"
#include "db/db.h"

typedef struct ks_members ks_members;

/* Runs one statement. The caller owns the reference that it returns. */
ks_members *ks_members_read(ks_session *session, GError **error);
ks_members *ks_members_ref(ks_members *members);
void ks_members_unref(ks_members *members);

/* The monotonic time just before the statement. */
int64_t ks_members_read_at(const ks_members *members);

/* `kind` is KS_GROUP or KS_DEPARTMENT. One that does not exist has no members. */
size_t ks_members_count(const ks_members *members, ks_subject_kind kind, int64_t id);

/* Whether `department` is `top` or lies below it. */
bool ks_members_is_under(const ks_members *members, int64_t department, int64_t top);

/* Adds the id of `top` and of every department below it to `ids`, a set of GSIZE_TO_POINTER(). */
void ks_members_add_subtree(const ks_members *members, int64_t top, GHashTable *ids);
