#include "api/bisheng/access/grants.h"

#include <stdlib.h>

static ks_node node_of(const ks_grants *grants, ks_subject_kind kind, int64_t id)
{
    char text[KS_SCALAR_SIZE];
    ks_format_int(text, id);
    return ks_graph_node(grants->graph, grants->subject_types[kind], text);
}

void ks_grants_init(ks_grants *grants, const ks_caller *caller, const ks_rules *rules,
                    const ks_graph *graph, int64_t as_of)
{
    *grants = (ks_grants){.caller = caller, .rules = rules, .graph = graph, .as_of = as_of};
    for (size_t i = 0; i < KS_RESOURCE_COUNT; i++)
        grants->resources[i] = ks_graph_name(graph, ks_resource_names[i]);
    for (size_t i = KS_VIEWER; i < KS_ROLE_COUNT; i++)
        grants->roles[i] = ks_graph_name(graph, ks_role_names[i]);
    for (size_t i = 0; i < KS_NO_SUBJECT; i++)
        grants->subject_types[i] = ks_graph_name(graph, ks_subject_names[i]);
    grants->me = node_of(grants, KS_USER, caller->id);
    grants->subjects = g_array_new(FALSE, FALSE, sizeof(ks_bisheng_subject));
}

void ks_grants_clear(ks_grants *grants)
{
    g_array_unref(grants->subjects);
}

static int compare_subjects(const void *left, const void *right)
{
    const ks_bisheng_subject *a = left, *b = right;
    return a->node != b->node ? (a->node > b->node) - (a->node < b->node)
                              : a->relation - b->relation;
}

static void add_subject(ks_grants *grants, ks_subject_kind kind, int64_t id, const char *relation)
{
    ks_name name = relation ? ks_graph_name(grants->graph, relation) : 0;
    if (name || !relation)
        g_array_append_vals(grants->subjects,
                            &(ks_bisheng_subject){node_of(grants, kind, id), name, kind, id}, 1);
}

void ks_grants_find_subjects(ks_grants *grants)
{
    const ks_caller *caller = grants->caller;
    add_subject(grants, KS_USER, caller->id, NULL);
    for (guint i = 0; i < caller->groups->len; i++) {
        const ks_group *group = &g_array_index(caller->groups, ks_group, i);
        if (!ks_caller_reads_tenant(caller, group->tenant))
            continue;
        add_subject(grants, KS_GROUP, group->id, "member");
        if (group->is_admin)
            add_subject(grants, KS_GROUP, group->id, "admin");
    }
    for (guint i = 0; i < caller->departments->len; i++)
        add_subject(grants, KS_DEPARTMENT, g_array_index(caller->departments, ks_department, i).id,
                    "member");
    g_array_sort(grants->subjects, compare_subjects);
}

ks_object ks_grants_object(const ks_grants *grants, ks_resource resource, const char *id,
                           bool has_alias)
{
    return (ks_object){
        .resource = resource,
        .id = id,
        .has_alias = has_alias,
        .node = ks_graph_node(grants->graph, grants->resources[resource], id),
        .alias = has_alias ? ks_graph_node(grants->graph, grants->resources[KS_SPACE], id) : 0,
    };
}

static ks_role role_of(const ks_grants *grants, ks_name relation)
{
    ks_role role = KS_OWNER;
    while (role > KS_NO_ROLE && grants->roles[role] != relation)
        role--;
    return role;
}

bool ks_grants_holds(const ks_grants *grants, const ks_binding *binding)
{
    return MIN(grants->as_of, grants->caller->versions.read_at) <
           binding->lost_at + KS_ARRIVAL_HOLD;
}

/* One for the very subject wins over one for a department above it; then the earlier wins. */
static const ks_binding *find_binding(const ks_grants *grants, const ks_bindings *bindings,
                                      const ks_object *object, ks_role role,
                                      const ks_bisheng_subject *subject)
{
    const ks_binding *best = NULL;
    const ks_binding *chains[] = {
        ks_bindings_on(bindings, object->resource, object->id),
        object->has_alias ? ks_bindings_on(bindings, KS_SPACE, object->id) : NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(chains); i++) {
        for (const ks_binding *b = chains[i]; b; b = b->next) {
            if (b->role != role || b->subject != subject->kind ||
                (b->lost_at && !ks_grants_holds(grants, b)))
                continue;
            bool applies = b->includes_children
                               ? b->subject == KS_DEPARTMENT &&
                                     ks_caller_is_under(grants->caller, subject->id, b->subject_id)
                               : b->subject_id == subject->id;
            if (applies && (!best || (b->includes_children == best->includes_children
                                          ? b->order < best->order
                                          : best->includes_children)))
                best = b;
        }
    }
    return best;
}

static ks_rights rights_of(const ks_grants *grants, const ks_binding *binding, ks_resource resource)
{
    /* A binding that is filed under the alias has a library's defaults, not a space's. */
    ks_rights rights = binding->default_role ? ks_default_rights(resource, binding->default_role)
                                             : binding->rights;
    for (size_t i = 0; grants->asked_id && i < json_array_size(binding->other_ids); i++)
        if (g_strcmp0(json_string_value(json_array_get(binding->other_ids, i)), grants->asked_id) ==
            0)
            rights |= KS_ASKED_OTHER_RIGHT;
    return rights;
}

typedef struct {
    const ks_grants *grants;
    bool is_found;
} search;

static bool find_arrival(const ks_tuple *tuple, void *data)
{
    search *s = data;
    int64_t arrival = ks_graph_arrival(s->grants->graph, tuple);
    s->is_found |= arrival && s->grants->caller->versions.read_at < arrival + KS_ARRIVAL_HOLD;
    return !s->is_found;
}

/* One grant may be thousands of tuples, written over seconds, and its binding follows the last. */
static bool is_new(const ks_grants *grants, const ks_tuple *tuple)
{
    search s = {grants, false};
    if (ks_graph_arrival(grants->graph, tuple) && find_arrival(tuple, &s))
        ks_graph_tuples_with(grants->graph, tuple->object, tuple->relation, find_arrival, &s);
    return s.is_found;
}

/* Whether a model restricts the subject on the object in any role, or did a moment ago. */
static bool is_restricted(const ks_grants *grants, const ks_object *object,
                          const ks_bisheng_subject *subject)
{
    const ks_bindings *sets[] = {&grants->rules->current, &grants->rules->lost};
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++) {
        for (ks_role role = KS_VIEWER; role < KS_ROLE_COUNT; role++) {
            const ks_binding *binding = find_binding(grants, sets[i], object, role, subject);
            if (binding && binding->names_model)
                return true;
        }
    }
    return false;
}

typedef struct {
    const ks_grants *grants;
    const ks_object *object;
    ks_granted granted;
    size_t tuples_left;
} visit;

enum { TUPLES_PER_PROBE = 8 }; /* read in a row, in the time that one is looked up */

static void add_tuple(visit *v, const ks_tuple *tuple, const ks_bisheng_subject *subject)
{
    const ks_grants *grants = v->grants;

    ks_resource resource = v->object->resource;
    ks_role role = role_of(grants, tuple->relation);
    const ks_binding *binding =
        find_binding(grants, &grants->rules->current, v->object, role, subject);
    const ks_binding *lost = find_binding(grants, &grants->rules->lost, v->object, role, subject);
    bool awaits_binding = !binding && is_new(grants, tuple);
    if (awaits_binding && !lost) {
        /* It may replace a restricted grant, which kept the levels above from counting. */
        bool restricts = is_restricted(grants, v->object, subject);
        v->granted.is_hit |= restricts;
        v->granted.is_final |= restricts;
        return;
    }

    bool names_model = binding && binding->names_model, named_model = lost && lost->names_model;
    /* Once, subscribing to a space wrote such a tuple; the membership row now decides. */
    bool is_mirror = (resource == KS_SPACE || tuple->object == v->object->alias) &&
                     role == KS_VIEWER && subject->kind == KS_USER && !names_model;
    ks_rights rights =
        binding ? rights_of(grants, binding, resource) : ks_default_rights(resource, role);
    /* The lost binding may be that of an earlier grant, so it vouches for no new tuple. */
    if (lost)
        rights &= awaits_binding ? 0 : rights_of(grants, lost, resource);

    v->granted.rights |= is_mirror ? 0 : rights;
    v->granted.is_hit |= !is_mirror || named_model;
    v->granted.is_final |= is_mirror || names_model || named_model;
}

static bool add_if_mine(const ks_tuple *tuple, void *data)
{
    visit *v = data;
    const GArray *subjects = v->grants->subjects;
    ks_bisheng_subject wanted = {.node = tuple->user, .relation = tuple->user_relation};
    const ks_bisheng_subject *subject =
        bsearch(&wanted, subjects->data, subjects->len, sizeof wanted, compare_subjects);
    if (subject)
        add_tuple(v, tuple, subject);
    return --v->tuples_left > 0;
}

/* Most objects have a few tuples. On one with thousands, the caller's are looked up instead. */
static void add_tuples_on(visit *v, ks_node node)
{
    const ks_grants *grants = v->grants;
    v->tuples_left = TUPLES_PER_PROBE * KS_ROLE_COUNT * grants->subjects->len;
    ks_graph_tuples_on(grants->graph, node, add_if_mine, v);
    for (guint i = 0; v->tuples_left == 0 && i < grants->subjects->len; i++) {
        const ks_bisheng_subject *subject = &g_array_index(grants->subjects, ks_bisheng_subject, i);
        for (ks_role role = KS_VIEWER; role < KS_ROLE_COUNT; role++) {
            ks_tuple tuple = {node, subject->node, grants->roles[role], subject->relation};
            if (ks_graph_has(grants->graph, &tuple))
                add_tuple(v, &tuple, subject);
        }
    }
}

ks_granted ks_grants_on(const ks_grants *grants, const ks_object *object)
{
    visit v = {.grants = grants, .object = object};
    add_tuples_on(&v, object->node);
    add_tuples_on(&v, object->alias);
    return v.granted;
}

static bool find_other_user(const ks_tuple *tuple, void *data)
{
    search *s = data;
    s->is_found |= tuple->user != s->grants->me;
    return !s->is_found;
}

bool ks_grants_other_owner(const ks_grants *grants, const ks_object *object)
{
    search s = {grants, false};
    ks_graph_tuples_with(grants->graph, object->node, grants->roles[KS_OWNER], find_other_user, &s);
    ks_graph_tuples_with(grants->graph, object->alias, grants->roles[KS_OWNER], find_other_user,
                         &s);
    return s.is_found;
}

bool ks_grants_binding_gives(const ks_grants *grants, const ks_binding *binding, ks_rights right)
{
    bool names_caller = binding->includes_children && binding->subject == KS_DEPARTMENT &&
                        ks_caller_is_under(grants->caller, 0, binding->subject_id);
    for (guint i = 0; !names_caller && i < grants->subjects->len; i++) {
        const ks_bisheng_subject *subject = &g_array_index(grants->subjects, ks_bisheng_subject, i);
        names_caller = subject->kind == binding->subject && subject->id == binding->subject_id;
    }
    return names_caller && rights_of(grants, binding, binding->resource) & right;
}

bool ks_grants_counts_new_tuple(const ks_tuple *tuple, void *data)
{
    const ks_grants *grants = data;
    const ks_graph *graph = grants->graph;
    ks_object object = {.id = ks_graph_node_id(graph, tuple->object)};
    while (object.resource < KS_RESOURCE_COUNT &&
           grants->resources[object.resource] != ks_graph_node_type(graph, tuple->object))
        object.resource++;
    ks_role role = role_of(grants, tuple->relation);
    if (object.resource == KS_RESOURCE_COUNT || role == KS_NO_ROLE || !is_new(grants, tuple))
        return true;

    ks_bisheng_subject subject = {
        .id = g_ascii_strtoll(ks_graph_node_id(graph, tuple->user), NULL, 10)};
    while (subject.kind < KS_NO_SUBJECT &&
           grants->subject_types[subject.kind] != ks_graph_node_type(graph, tuple->user))
        subject.kind++;
    return find_binding(grants, &grants->rules->current, &object, role, &subject) != NULL;
}
