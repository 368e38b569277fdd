#include "api/permission/language/modules.h"

typedef struct {
    ks_positions *positions;
    GError **error;
    json_t *definitions;
    json_t *types; /* This holds the same definitions by name. */
    json_t *conditions;
} joiner;

static ks_position position_of(const joiner *j, const json_t *json)
{
    return *ks_positions_get(j->positions, json);
}

/* Adds a member, unless another module has already defined it. */
static bool add_once(joiner *j, json_t *object, const char *kind, const char *name, json_t *value)
{
    const json_t *earlier = json_object_get(object, name);
    if (!earlier)
        return json_object_set(object, name, value) == 0;
    ks_position first = position_of(j, earlier);
    return ks_fail_at(position_of(j, value), j->error, "the %s \"%s\" is already defined at %s:%zu",
                      kind, name, first.file, first.line);
}

static bool add_all_once(joiner *j, json_t *object, const char *kind, json_t *members)
{
    const char *name;
    json_t *value;
    json_object_foreach(members, name, value)
        if (!add_once(j, object, kind, name, value))
            return false;
    return true;
}

static const char *name_of(const json_t *type)
{
    return json_string_value(json_object_get(type, "type"));
}

static bool add_definitions(joiner *j, const json_t *module)
{
    size_t i;
    json_t *type;
    json_array_foreach(json_object_get(module, "type_definitions"), i, type) {
        if (!add_once(j, j->types, "type", name_of(type), type))
            return false;
        json_array_append(j->definitions, type);
    }
    return add_all_once(j, j->conditions, "condition", json_object_get(module, "conditions"));
}

static bool add_extensions(joiner *j, const json_t *module)
{
    size_t i;
    json_t *extension;
    json_array_foreach(json_object_get(module, "extensions"), i, extension) {
        json_t *type = json_object_get(j->types, name_of(extension));
        if (!type)
            return ks_fail_at(position_of(j, extension), j->error,
                              "there is no type \"%s\" to extend", name_of(extension));
        if (!add_all_once(j, json_object_get(type, "relations"), "relation",
                          json_object_get(extension, "relations")))
            return false;
        json_t *added = json_object_get(json_object_get(extension, "metadata"), "relations");
        json_auto_t *metadata = json_pack("{sO*}", "relations", added);
        json_object_update_recursive(json_object_get(type, "metadata"), metadata);
    }
    return true;
}

json_t *ks_language_join(const json_t *modules, ks_positions *positions, GError **error)
{
    json_auto_t *definitions = json_array();
    json_auto_t *types = json_object();
    json_auto_t *conditions = json_object();
    joiner j = {positions, error, definitions, types, conditions};
    /* A module may extend a type that a later module defines. */
    for (size_t i = 0; i < json_array_size(modules); i++)
        if (!add_definitions(&j, json_array_get(modules, i)))
            return NULL;
    for (size_t i = 0; i < json_array_size(modules); i++)
        if (!add_extensions(&j, json_array_get(modules, i)))
            return NULL;
    return json_pack("{sssOsO*}", "schema_version", "1.2", "type_definitions", definitions,
                     "conditions", json_object_size(conditions) ? conditions : NULL);
}
