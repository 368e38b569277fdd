/*
 * The hold: for how long a tuple that has no binding is not trusted.
 *
 * A tuple without its binding looks like a full grant, and BiSheng writes the two separately:
 *
 *     a grant                 tuples, then one step for each user that they reach, then bindings
 *     a space made private    bindings, then one step for each folder and file, then tuples
 *
 * So a hold lasts 2 s plus the setting `hold_per_user` for each step. One request to BiSheng can
 * write many tuples on an object before its one write of the bindings. The tuples on one object
 * that arrive less than 2 s apart therefore form a batch, and share one hold.
 *
 * A ks_hold_cache is thread-safe. A ks_hold belongs to one request. Times are monotonic.
 */
#pragma once

#include "api/bisheng/access/members.h"
#include "api/bisheng/access/names.h"

/* No hold lasts longer than this, so the index must remember arrivals for as long. */
int64_t ks_hold_longest(int64_t per_user);

/* Remembers when holds end, because working that out visits every tuple on the object. */
typedef struct ks_hold_cache ks_hold_cache;

ks_hold_cache *ks_hold_cache_new(int64_t per_user);
void ks_hold_cache_free(ks_hold_cache *cache);

/* The caller fills in the first five fields, and lends what they point to. */
typedef struct {
    ks_hold_cache *cache;
    ks_session *session; /* It counts members, only when a hold on a group or department ends. */
    const ks_rules *rules;
    ks_names names;
    int64_t now; /* Both the rules and the graph are known to be complete up to this time. */

    /* A check can ask about thousands of tuples of one write in a row, and they share an answer. */
    struct {
        ks_node object;
        int64_t arrival, end;
    } last_asked;
    ks_members *members;
    GError *error; /* If the members could not be counted, no answer may rest on this hold. */
} ks_hold;

void ks_hold_clear(ks_hold *hold);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_hold, ks_hold_clear)

/* Whether a tuple is a grant whose binding BiSheng may still be about to write. */
bool ks_hold_is_new(ks_hold *hold, const ks_tuple *tuple);

/*
 * Whether BiSheng may still be about to delete the tuple of a lost binding. `subject_id` names the
 * tuple's subject, which may be a department below the binding's.
 */
bool ks_hold_keeps_binding(ks_hold *hold, const ks_binding *lost, int64_t subject_id);

/* Whether any grant that arrived by `arrived_by` is held. This may visit every tuple. */
bool ks_hold_has_any(ks_hold *hold, int64_t arrived_by);
