#include "api/bisheng/access/grants.h"

#include <stdlib.h>

void ks_grants_init(ks_grants *grants, const ks_caller *caller, ks_hold *hold)
{
    *grants = (ks_grants){
        .caller = caller,
        .hold = hold,
        .rules = hold->rules,
        .names = &hold->names,
        .graph = hold->names.graph,
        .me = ks_names_subject_node(&hold->names, KS_USER, caller->id),
        .subjects = g_array_new(FALSE, FALSE, sizeof(ks_bisheng_subject)),
    };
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
    ks_bisheng_subject subject = {ks_names_subject_node(grants->names, kind, id), name, kind, id};
    if (name || !relation)
        g_array_append_val(grants->subjects, subject);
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
        .node = ks_graph_node(grants->graph, grants->names->resources[resource], id),
        .alias =
            has_alias ? ks_graph_node(grants->graph, grants->names->resources[KS_SPACE], id) : 0,
    };
}

/* A binding for the subject itself wins over one for a department above. Then the earlier wins. */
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
            if (b->role != role || b->subject != subject->kind)
                continue;
            bool applies = b->includes_children
                               ? b->subject == KS_DEPARTMENT &&
                                     ks_caller_is_under(grants->caller, subject->id, b->subject_id)
                               : b->subject_id == subject->id;
            if (applies && b->lost_at)
                applies = ks_hold_keeps_binding(grants->hold, b, subject->id);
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
    /* A binding that is stored under the alias gives a library's defaults, not a space's. */
    ks_rights rights = binding->default_role ? ks_default_rights(resource, binding->default_role)
                                             : binding->rights;
    for (size_t i = 0; grants->asked_id && i < json_array_size(binding->other_ids); i++)
        if (g_strcmp0(json_string_value(json_array_get(binding->other_ids, i)), grants->asked_id) ==
            0)
            rights |= KS_ASKED_OTHER_RIGHT;
    return rights;
}

/* Whether a model restricts the subject on the object in any role, or did until lately. */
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
} rights_sum;

/* This many tuples are read in order in the time that one is looked up. */
enum { TUPLES_PER_LOOKUP = 8 };

static void add_tuple(rights_sum *sum, const ks_tuple *tuple, const ks_bisheng_subject *subject)
{
    const ks_grants *grants = sum->grants;
    ks_resource resource = sum->object->resource;
    ks_role role = ks_names_role(grants->names, tuple->relation);
    const ks_binding *binding =
        find_binding(grants, &grants->rules->current, sum->object, role, subject);
    const ks_binding *lost = find_binding(grants, &grants->rules->lost, sum->object, role, subject);
    bool awaits_binding = !binding && ks_hold_is_new(grants->hold, tuple);
    if (awaits_binding && !lost) {
        /* The tuple may replace a restricted grant, which kept the levels above from counting. */
        bool restricts = is_restricted(grants, sum->object, subject);
        sum->granted.is_hit |= restricts;
        sum->granted.is_final |= restricts;
        return;
    }

    bool names_model = binding && binding->names_model, named_model = lost && lost->names_model;
    /* Older releases wrote such a tuple for each subscriber. The membership row now decides. */
    bool is_subscription = (resource == KS_SPACE || tuple->object == sum->object->alias) &&
                           role == KS_VIEWER && subject->kind == KS_USER && !names_model;
    ks_rights rights =
        binding ? rights_of(grants, binding, resource) : ks_default_rights(resource, role);
    /* The lost binding may belong to an earlier grant, so a new tuple gains nothing from it. */
    if (lost)
        rights &= awaits_binding ? 0 : rights_of(grants, lost, resource);

    sum->granted.rights |= is_subscription ? 0 : rights;
    sum->granted.is_hit |= !is_subscription || named_model;
    sum->granted.is_final |= is_subscription || names_model || named_model;
}

static bool add_if_mine(const ks_tuple *tuple, void *data)
{
    rights_sum *sum = data;
    const GArray *subjects = sum->grants->subjects;
    ks_bisheng_subject wanted = {.node = tuple->user, .relation = tuple->user_relation};
    const ks_bisheng_subject *subject =
        bsearch(&wanted, subjects->data, subjects->len, sizeof wanted, compare_subjects);
    if (subject)
        add_tuple(sum, tuple, subject);
    return --sum->tuples_left > 0;
}

/* Most objects have a few tuples. On one with thousands, the caller's are looked up instead. */
static void add_tuples_on(rights_sum *sum, ks_node node)
{
    const ks_grants *grants = sum->grants;
    sum->tuples_left = TUPLES_PER_LOOKUP * KS_ROLE_COUNT * grants->subjects->len;
    ks_graph_tuples_on(grants->graph, node, add_if_mine, sum);
    for (guint i = 0; sum->tuples_left == 0 && i < grants->subjects->len; i++) {
        const ks_bisheng_subject *subject = &g_array_index(grants->subjects, ks_bisheng_subject, i);
        for (ks_role role = KS_VIEWER; role < KS_ROLE_COUNT; role++) {
            ks_tuple tuple = {node, subject->node, grants->names->roles[role], subject->relation};
            if (ks_graph_has(grants->graph, &tuple))
                add_tuple(sum, &tuple, subject);
        }
    }
}

ks_granted ks_grants_on(const ks_grants *grants, const ks_object *object)
{
    rights_sum sum = {.grants = grants, .object = object};
    add_tuples_on(&sum, object->node);
    add_tuples_on(&sum, object->alias);
    return sum.granted;
}

typedef struct {
    ks_node me;
    bool is_found;
} other_user_search;

static bool stop_at_other_user(const ks_tuple *tuple, void *data)
{
    other_user_search *search = data;
    search->is_found |= tuple->user != search->me;
    return !search->is_found;
}

bool ks_grants_has_other_owner(const ks_grants *grants, const ks_object *object)
{
    other_user_search search = {grants->me, false};
    ks_name owner = grants->names->roles[KS_OWNER];
    ks_graph_tuples_with(grants->graph, object->node, owner, stop_at_other_user, &search);
    ks_graph_tuples_with(grants->graph, object->alias, owner, stop_at_other_user, &search);
    return search.is_found;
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
    ks_object object = {.resource = ks_names_resource(grants->names, tuple->object),
                        .id = ks_graph_node_id(grants->graph, tuple->object)};
    ks_role role = ks_names_role(grants->names, tuple->relation);
    if (object.resource == KS_RESOURCE_COUNT || role == KS_NO_ROLE)
        return true;

    ks_bisheng_subject subject = {.kind = ks_names_subject_kind(grants->names, tuple->user),
                                  .id = ks_names_subject_id(grants->names, tuple->user)};
    return find_binding(grants, &grants->rules->current, &object, role, &subject) ||
           !ks_hold_is_new(grants->hold, tuple);
}
