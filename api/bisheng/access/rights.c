#include "api/bisheng/access/rights.h"

#include <glib.h>
#include <pthread.h>

const char *const ks_resource_names[KS_RESOURCE_COUNT] = {
    "knowledge_library", "workflow", "assistant", "knowledge_space", "folder", "knowledge_file",
};

const char *const ks_role_names[KS_ROLE_COUNT] = {"", "viewer", "editor", "manager", "owner"};

typedef enum { LIBRARIES, APPS, SPACES, FAMILY_COUNT } family;

static const family families[KS_RESOURCE_COUNT] = {LIBRARIES, APPS, APPS, SPACES, SPACES, SPACES};

/* Each role adds these permission ids to those of the role below it. */
static const char
    *const additions[FAMILY_COUNT][KS_ROLE_COUNT][8] =
        {
            [LIBRARIES] =
                {
                    [KS_VIEWER] = {"view_kb", "use_kb"},
                    [KS_EDITOR] = {"edit_kb"},
                    [KS_MANAGER] = {"manage_kb_owner", "manage_kb_manager", "manage_kb_viewer"},
                    [KS_OWNER] = {"delete_kb"},
                },
            [APPS] =
                {
                    [KS_VIEWER] = {"view_app"},
                    [KS_EDITOR] = {"use_app", "edit_app"},
                    [KS_MANAGER] = {"publish_app", "unpublish_app", "share_app", "manage_app_owner",
                                    "manage_app_manager", "manage_app_viewer"},
                    [KS_OWNER] = {"delete_app"},
                },
            [SPACES] =
                {
                    [KS_VIEWER] = {"view_space", "view_folder", "view_file", "download_folder",
                                   "download_file"},
                    [KS_EDITOR] = {"edit_space", "create_folder", "rename_folder", "move_folder",
                                   "upload_file", "rename_file", "move_file"},
                    [KS_MANAGER] = {"share_space", "share_file", "manage_space_relation",
                                    "manage_folder_relation", "manage_file_relation"},
                    [KS_OWNER] = {"delete_space", "delete_folder", "delete_file"},
                },
};

static pthread_once_t numbered = PTHREAD_ONCE_INIT;
static GHashTable *bit_of_id; /* Bits start at 1, so that 0 can mean an unknown id. */
static ks_rights defaults[FAMILY_COUNT][KS_ROLE_COUNT];

static void number_ids(void)
{
    bit_of_id = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned bit = 0;
    for (family f = 0; f < FAMILY_COUNT; f++) {
        for (ks_role role = KS_VIEWER; role < KS_ROLE_COUNT; role++) {
            defaults[f][role] = defaults[f][role - 1];
            for (const char *const *id = additions[f][role]; *id; id++) {
                g_hash_table_insert(bit_of_id, (void *)*id, GUINT_TO_POINTER(++bit));
                defaults[f][role] |= (ks_rights)1 << bit;
            }
        }
    }
    g_assert((ks_rights)1 << bit < KS_ANY_OTHER_RIGHT);
}

ks_resource ks_resource_named(const char *name)
{
    ks_resource resource = 0;
    while (resource < KS_RESOURCE_COUNT && g_strcmp0(name, ks_resource_names[resource]) != 0)
        resource++;
    return resource;
}

ks_role ks_role_named(const char *name)
{
    ks_role role = KS_OWNER;
    while (role > KS_NO_ROLE && g_strcmp0(name, ks_role_names[role]) != 0)
        role--;
    return role;
}

ks_rights ks_right_named(const char *id)
{
    pthread_once(&numbered, number_ids);
    unsigned bit = GPOINTER_TO_UINT(g_hash_table_lookup(bit_of_id, id));
    return bit ? (ks_rights)1 << bit : KS_ANY_OTHER_RIGHT;
}

ks_rights ks_default_rights(ks_resource resource, ks_role role)
{
    pthread_once(&numbered, number_ids);
    return defaults[families[resource]][role];
}

ks_role ks_least_role_with(ks_resource resource, ks_rights right)
{
    ks_role role = KS_VIEWER;
    while (role < KS_ROLE_COUNT && !(ks_default_rights(resource, role) & right))
        role++;
    return role;
}

ks_role ks_role_listed_for(ks_rights right)
{
    ks_role role = ks_least_role_with(KS_WORKFLOW, right);
    /* By default only an editor has use_app, but a binding may give it to a viewer. */
    return role == KS_ROLE_COUNT || right == ks_right_named("use_app") ? KS_VIEWER : role;
}
