#include "api/bisheng/access/hold.h"

#include <pthread.h>

#include "api/permission/index/graph.h"

enum {
    BASE_HOLD = 2 * G_USEC_PER_SEC,
    MAX_STEPS = 20000, /* The default rate has a tenfold margin, so this covers 200,000 users. */
    MAX_CACHED_ENDS = 50000,
    MAX_KEY_SIZE = 320, /* OpenFGA allows an object 256 characters. */
};

/* When a hold ends. If it is not final, more tuples or the members in SQL may still extend it. */
typedef struct {
    int64_t time;
    bool is_final;
} hold_end;

struct ks_hold_cache {
    int64_t per_user;
    pthread_mutex_t lock;
    GHashTable *ends; /* It maps a key from format_key() to a hold_end. */
    ks_members *members;
};

static int64_t duration_of(int64_t per_user, size_t steps)
{
    return MIN(BASE_HOLD + per_user * (int64_t)MIN(steps, MAX_STEPS), KS_MAX_HOLD);
}

int64_t ks_hold_longest(int64_t per_user)
{
    return duration_of(per_user, MAX_STEPS);
}

ks_hold_cache *ks_hold_cache_new(int64_t per_user)
{
    ks_hold_cache *cache = g_new(ks_hold_cache, 1);
    *cache = (ks_hold_cache){
        .per_user = per_user,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .ends = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return cache;
}

void ks_hold_cache_free(ks_hold_cache *cache)
{
    g_hash_table_unref(cache->ends);
    ks_members_unref(cache->members);
    g_free(cache);
}

void ks_hold_clear(ks_hold *hold)
{
    g_clear_pointer(&hold->members, ks_members_unref);
    g_clear_error(&hold->error);
}

/* The key holds an id and not a node, because a node's number is valid in only one graph. */
static void format_key(char key[MAX_KEY_SIZE], const char *what, ks_resource resource,
                       const char *id, int64_t since)
{
    g_snprintf(key, MAX_KEY_SIZE, "%s %d %" G_GINT64_FORMAT " %s", what, resource, since, id);
}

static hold_end recall_end(ks_hold_cache *cache, const char *key)
{
    pthread_mutex_lock(&cache->lock);
    const hold_end *known = g_hash_table_lookup(cache->ends, key);
    hold_end end = known ? *known : (hold_end){0};
    pthread_mutex_unlock(&cache->lock);
    return end;
}

static void remember_end(ks_hold_cache *cache, const char *key, hold_end end)
{
    pthread_mutex_lock(&cache->lock);
    if (g_hash_table_size(cache->ends) == MAX_CACHED_ENDS)
        g_hash_table_remove_all(cache->ends);
    g_hash_table_insert(cache->ends, g_strdup(key), g_memdup2(&end, sizeof end));
    pthread_mutex_unlock(&cache->lock);
}

/* Returns counts that were read at `since` or later, or NULL after a failure. */
static const ks_members *members_since(ks_hold *hold, int64_t since)
{
    if (hold->members && ks_members_read_at(hold->members) >= since)
        return hold->members;
    g_clear_pointer(&hold->members, ks_members_unref);

    ks_hold_cache *cache = hold->cache;
    pthread_mutex_lock(&cache->lock);
    if (cache->members && ks_members_read_at(cache->members) >= since)
        hold->members = ks_members_ref(cache->members);
    pthread_mutex_unlock(&cache->lock);
    if (hold->members || hold->error)
        return hold->members;

    hold->members = ks_members_read(hold->session, &hold->error);
    if (hold->members) {
        pthread_mutex_lock(&cache->lock);
        ks_members_unref(cache->members);
        cache->members = ks_members_ref(hold->members);
        pthread_mutex_unlock(&cache->lock);
    }
    return hold->members;
}

/* BiSheng writes a library's grants under two types, so the two are one object here. */
static ks_resource twin_of(ks_resource resource)
{
    return resource == KS_LIBRARY ? KS_SPACE : resource == KS_SPACE ? KS_LIBRARY : resource;
}

static ks_node node_of(const ks_hold *hold, ks_resource resource, const char *id)
{
    return ks_graph_node(hold->names.graph, hold->names.resources[resource], id);
}

static void visit_grants(const ks_hold *hold, ks_resource resource, const char *id,
                         ks_tuple_visitor visit, void *data)
{
    ks_node node = node_of(hold, resource, id);
    ks_node twin = twin_of(resource) == resource ? 0 : node_of(hold, twin_of(resource), id);
    for (ks_role role = KS_VIEWER; role < KS_ROLE_COUNT; role++) {
        ks_graph_tuples_with(hold->names.graph, node, hold->names.roles[role], visit, data);
        ks_graph_tuples_with(hold->names.graph, twin, hold->names.roles[role], visit, data);
    }
}

/* Returns the tuple that `binding` gives to one subject, or one with no object if none is stored.
 */
static ks_tuple find_tuple(const ks_hold *hold, const ks_binding *binding, int64_t subject_id)
{
    if (binding->subject == KS_NO_SUBJECT)
        return (ks_tuple){0};
    const ks_graph *graph = hold->names.graph;
    ks_tuple tuple = {
        .object = node_of(hold, binding->resource, binding->resource_id),
        .user = ks_names_subject_node(&hold->names, binding->subject, subject_id),
        .relation = hold->names.roles[binding->role],
        .user_relation = binding->subject == KS_USER ? 0 : ks_graph_name(graph, "member"),
    };
    if (!ks_graph_has(graph, &tuple))
        tuple.object = node_of(hold, twin_of(binding->resource), binding->resource_id);
    return ks_graph_has(graph, &tuple) ? tuple : (ks_tuple){0};
}

/* The subjects of some grants. A subject counts once, however many of their tuples name it. */
typedef struct {
    const ks_names *names;
    GHashTable *ids[KS_NO_SUBJECT];
} subject_set;

static subject_set subject_set_new(const ks_names *names)
{
    subject_set set = {.names = names};
    for (ks_subject_kind kind = 0; kind < KS_NO_SUBJECT; kind++)
        set.ids[kind] = g_hash_table_new(NULL, NULL);
    return set;
}

static void subject_set_clear(subject_set *set)
{
    for (ks_subject_kind kind = 0; kind < KS_NO_SUBJECT; kind++)
        g_hash_table_unref(set->ids[kind]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(subject_set, subject_set_clear)

static bool add_subject(const ks_tuple *tuple, void *data)
{
    subject_set *set = data;
    ks_subject_kind kind = ks_names_subject_kind(set->names, tuple->user);
    if (kind != KS_NO_SUBJECT)
        g_hash_table_add(set->ids[kind],
                         GSIZE_TO_POINTER(ks_names_subject_id(set->names, tuple->user)));
    return true;
}

static bool count_tuple(G_GNUC_UNUSED const ks_tuple *tuple, void *count)
{
    return ++*(size_t *)count < MAX_STEPS;
}

/*
 * Memberships are kept both as tuples and in SQL, and the two can disagree, so the larger count is
 * taken. `members` may be NULL. A user in two of the subjects counts twice, which is the safe side.
 */
static size_t count_users(const subject_set *set, const ks_members *members)
{
    const ks_graph *graph = set->names->graph;
    ks_name member = ks_graph_name(graph, "member");
    size_t users = g_hash_table_size(set->ids[KS_USER]);
    for (ks_subject_kind kind = KS_GROUP; kind < KS_NO_SUBJECT; kind++) {
        GHashTableIter ids;
        g_hash_table_iter_init(&ids, set->ids[kind]);
        for (void *key; users < MAX_STEPS && g_hash_table_iter_next(&ids, &key, NULL);) {
            int64_t id = (int64_t)GPOINTER_TO_SIZE(key);
            size_t in_tuples = 0, in_sql = members ? ks_members_count(members, kind, id) : 0;
            ks_graph_tuples_with(graph, ks_names_subject_node(set->names, kind, id), member,
                                 count_tuple, &in_tuples);
            users += MAX(in_tuples, in_sql);
        }
    }
    return users;
}

typedef struct {
    ks_tuple tuple;
    int64_t time;
} new_tuple;

typedef struct {
    const ks_graph *graph;
    GArray *found; /* Its elements are of type new_tuple. */
} new_tuple_search;

static bool add_if_new(const ks_tuple *tuple, void *data)
{
    new_tuple_search *search = data;
    new_tuple entry = {*tuple, ks_graph_arrival(search->graph, tuple)};
    if (entry.time)
        g_array_append_val(search->found, entry);
    return true;
}

static int compare_arrivals(const void *left, const void *right)
{
    const new_tuple *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

/* Adds the subjects of the batch that holds `arrival`, and returns the batch's last arrival. */
static int64_t add_batch(const ks_hold *hold, ks_resource resource, const char *id, int64_t arrival,
                         subject_set *subjects)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(new_tuple));
    visit_grants(hold, resource, id, add_if_new, &(new_tuple_search){hold->names.graph, found});
    g_array_sort(found, compare_arrivals);
    g_assert(found->len > 0);

    const new_tuple *tuples = (const new_tuple *)found->data;
    guint first = 0, end = 1;
    for (; end < found->len; end++) {
        if (tuples[end].time - tuples[end - 1].time < BASE_HOLD)
            continue;
        if (tuples[end].time > arrival)
            break;
        first = end;
    }
    for (guint i = first; i < end; i++)
        add_subject(&tuples[i].tuple, subjects);
    return tuples[end - 1].time;
}

/*
 * The same request to BiSheng can revoke other grants, and their users delay the bindings too.
 * Until then, such a grant shows as a binding that has no tuple. `members` may be NULL.
 */
static void add_revoked(const ks_hold *hold, ks_resource resource, const char *id,
                        const ks_members *members, subject_set *subjects)
{
    const ks_resource types[] = {resource, twin_of(resource)};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        for (const ks_binding *b = ks_bindings_on(&hold->rules->current, types[i], id); b;
             b = b->next) {
            if (b->subject == KS_NO_SUBJECT || find_tuple(hold, b, b->subject_id).object)
                continue;
            g_hash_table_add(subjects->ids[b->subject], GSIZE_TO_POINTER(b->subject_id));
            if (members && b->subject == KS_DEPARTMENT && b->includes_children)
                ks_members_add_subtree(members, b->subject_id, subjects->ids[KS_DEPARTMENT]);
        }
    }
}

/* SQL is asked last, so a grant whose binding comes within the tuples' count costs no statement. */
static hold_end find_batch_end(ks_hold *hold, ks_resource resource, const char *id, int64_t arrival)
{
    g_auto(subject_set) subjects = subject_set_new(&hold->names);
    int64_t last = add_batch(hold, resource, id, arrival, &subjects);
    add_revoked(hold, resource, id, NULL, &subjects);
    int64_t end = last + duration_of(hold->cache->per_user, count_users(&subjects, NULL));
    if (hold->now < end)
        return (hold_end){end, false};
    if (!g_hash_table_size(subjects.ids[KS_GROUP]) &&
        !g_hash_table_size(subjects.ids[KS_DEPARTMENT]))
        return (hold_end){end, true};

    const ks_members *members = members_since(hold, last);
    if (!members)
        return (hold_end){hold->now + 1, false};
    add_revoked(hold, resource, id, members, &subjects);
    end = last + duration_of(hold->cache->per_user, count_users(&subjects, members));
    return (hold_end){end, hold->now >= end};
}

static int64_t find_end(ks_hold *hold, ks_node object, int64_t arrival)
{
    ks_resource resource = ks_names_resource(&hold->names, object);
    if (resource == KS_RESOURCE_COUNT)
        return 0;
    if (hold->now < arrival + BASE_HOLD)
        return arrival + BASE_HOLD; /* It may last longer, but that changes no answer now. */

    const char *id = ks_graph_node_id(hold->names.graph, object);
    char key[MAX_KEY_SIZE];
    format_key(key, "new", resource, id, arrival);
    hold_end end = recall_end(hold->cache, key);
    if (!end.is_final && hold->now >= end.time) {
        end = find_batch_end(hold, resource, id, arrival);
        remember_end(hold->cache, key, end);
    }
    return end.time;
}

bool ks_hold_is_new(ks_hold *hold, const ks_tuple *tuple)
{
    int64_t arrival = ks_graph_arrival(hold->names.graph, tuple);
    if (!arrival || ks_names_role(&hold->names, tuple->relation) == KS_NO_ROLE)
        return false;
    if (tuple->object != hold->last_asked.object || arrival != hold->last_asked.arrival) {
        hold->last_asked.object = tuple->object;
        hold->last_asked.arrival = arrival;
        hold->last_asked.end = find_end(hold, tuple->object, arrival);
    }
    return hold->now < hold->last_asked.end;
}

static bool take_user(const ks_tuple *tuple, void *user)
{
    *(ks_node *)user = tuple->user;
    return false;
}

/* Follows `parent` tuples up from a folder or file. The bound ends a loop among them. */
static ks_node find_space(const ks_graph *graph, ks_node node)
{
    ks_name parent = ks_graph_name(graph, "parent");
    for (size_t depth = 0; depth < MAX_STEPS; depth++) {
        ks_node above = 0;
        ks_graph_tuples_with(graph, node, parent, take_user, &above);
        if (!above)
            break;
        node = above;
    }
    return node;
}

static bool append_object(const ks_tuple *tuple, void *data)
{
    GArray *nodes = data;
    g_array_append_val(nodes, tuple->object);
    return nodes->len <= MAX_STEPS;
}

/* Only `parent` tuples have a space or a folder as their user. */
static size_t count_descendants(const ks_graph *graph, ks_node space)
{
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(ks_node));
    g_array_append_val(nodes, space);
    for (guint i = 0; i < nodes->len && nodes->len <= MAX_STEPS; i++)
        ks_graph_tuples_of(graph, g_array_index(nodes, ks_node, i), 0, append_object, nodes);
    return nodes->len - 1;
}

/* Thousands of files in one space can lose their bindings at once, so they share this result. */
static int64_t find_space_end(const ks_hold *hold, ks_node object, int64_t lost_at)
{
    const ks_graph *graph = hold->names.graph;
    ks_node space = find_space(graph, object);
    char key[MAX_KEY_SIZE];
    format_key(key, "space", ks_names_resource(&hold->names, space), ks_graph_node_id(graph, space),
               lost_at);
    hold_end end = recall_end(hold->cache, key);
    if (!end.is_final) {
        end.time = lost_at + duration_of(hold->cache->per_user, count_descendants(graph, space));
        remember_end(hold->cache, key, (hold_end){end.time, true});
    }
    return end.time;
}

static bool is_replaced(const ks_hold *hold, const ks_binding *lost, int64_t subject_id)
{
    for (const ks_binding *b =
             ks_bindings_on(&hold->rules->current, lost->resource, lost->resource_id);
         b; b = b->next)
        if (b->has_model && b->role == lost->role && b->subject == lost->subject &&
            b->subject_id == subject_id)
            return true;
    return false;
}

bool ks_hold_keeps_binding(ks_hold *hold, const ks_binding *lost, int64_t subject_id)
{
    g_assert(lost->lost_at);
    if (hold->now < lost->lost_at + BASE_HOLD)
        return true;
    if (hold->now >= lost->lost_at + ks_hold_longest(hold->cache->per_user))
        return false;
    /* A tuple that is gone, was written again or has another binding awaits nothing. */
    ks_tuple tuple = find_tuple(hold, lost, subject_id);
    if (!tuple.object || ks_graph_arrival(hold->names.graph, &tuple) > lost->lost_at + BASE_HOLD ||
        is_replaced(hold, lost, subject_id))
        return false;

    char key[MAX_KEY_SIZE];
    format_key(key, "lost", lost->resource, lost->resource_id, lost->lost_at);
    hold_end end = recall_end(hold->cache, key);
    if (!end.is_final) {
        g_auto(subject_set) subjects = subject_set_new(&hold->names);
        visit_grants(hold, lost->resource, lost->resource_id, add_subject, &subjects);
        end.time = find_space_end(hold, tuple.object, lost->lost_at) +
                   hold->cache->per_user * (int64_t)count_users(&subjects, NULL);
        remember_end(hold->cache, key, (hold_end){end.time, true});
    }
    return hold->now < end.time;
}

/* grants.c answers the same for one caller, from the departments that their login has read. */
static bool has_binding(ks_hold *hold, const ks_tuple *tuple, int64_t arrival)
{
    const ks_names *names = &hold->names;
    ks_resource resource = ks_names_resource(names, tuple->object);
    ks_subject_kind kind = ks_names_subject_kind(names, tuple->user);
    int64_t subject_id = ks_names_subject_id(names, tuple->user);
    const char *id = ks_graph_node_id(names->graph, tuple->object);
    const ks_resource types[] = {resource, twin_of(resource)};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        for (const ks_binding *b = ks_bindings_on(&hold->rules->current, types[i], id); b;
             b = b->next) {
            if (names->roles[b->role] != tuple->relation || b->subject != kind)
                continue;
            if (b->subject_id == subject_id ||
                (b->includes_children && kind == KS_DEPARTMENT && members_since(hold, arrival) &&
                 ks_members_is_under(hold->members, subject_id, b->subject_id)))
                return true;
        }
    }
    return false;
}

typedef struct {
    ks_hold *hold;
    int64_t arrived_by;
    bool is_found;
} held_tuple_search;

static bool stop_if_held(const ks_tuple *tuple, void *data)
{
    held_tuple_search *search = data;
    int64_t arrival = ks_graph_arrival(search->hold->names.graph, tuple);
    search->is_found = arrival && arrival <= search->arrived_by &&
                       ks_hold_is_new(search->hold, tuple) &&
                       !has_binding(search->hold, tuple, arrival);
    return !search->is_found;
}

bool ks_hold_has_any(ks_hold *hold, int64_t arrived_by)
{
    held_tuple_search search = {hold, arrived_by, false};
    ks_graph_each_tuple(hold->names.graph, stop_if_held, &search);
    return search.is_found;
}
