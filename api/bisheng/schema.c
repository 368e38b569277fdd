#include "api/bisheng/schema.h"

#include "db/catalog/catalog.h"

enum { REFRESH_INTERVAL = 5 * G_USEC_PER_SEC };

static const char *const names[KS_SCHEMA_OBJECT_COUNT] = {
    [KS_KNOWLEDGE_UPDATED] = "keysetd_knowledge_updated",
    [KS_KNOWLEDGE_CREATED] = "keysetd_knowledge_created",
    [KS_FLOW_UPDATED] = "keysetd_flow_updated",
    [KS_ASSISTANT_UPDATED] = "keysetd_assistant_updated",
    [KS_FILE_UPDATED] = "keysetd_file_updated",
    [KS_FILE_SIZE_ASC] = "keysetd_file_size_asc",
    [KS_FILE_SIZE_DESC] = "keysetd_file_size_desc",
    [KS_FILE_NAME_ASC] = "keysetd_file_name_asc",
    [KS_FILE_NAME_DESC] = "keysetd_file_name_desc",
    [KS_FILE_TYPE_ASC] = "keysetd_file_type_asc",
    [KS_FILE_TYPE_DESC] = "keysetd_file_type_desc",
    [KS_FILE_STATUS] = "keysetd_file_status",
    [KS_EXT_RANK_COLUMN] = "keysetd_ext_rank",
    [KS_NAME_COLUMN] = "keysetd_name",
};

const char *ks_schema_name(unsigned present, ks_schema_object object)
{
    return present & 1U << object ? names[object] : NULL;
}

static void log_missing(unsigned present)
{
    g_autoptr(GString) missing = g_string_new(NULL);
    for (ks_schema_object index = 0; index < KS_INDEX_COUNT; index++)
        if (!ks_schema_name(present, index))
            g_string_append_printf(missing, "%s%s", missing->len ? ", " : "", names[index]);
    if (missing->len)
        g_warning("pages are right but slower, because indexes are missing: %s; "
                  "`keysetd migrate status` says how to add them",
                  missing->str);
    else
        g_message("all of keysetd's indexes are present");
}

static bool read_catalog(void *data, ks_session *session, GError **error)
{
    ks_schema *schema = data;
    g_autoptr(GHashTable) catalog = ks_catalog_read(session, error);
    if (!catalog)
        return false;
    unsigned present = 0;
    for (ks_schema_object object = 0; object < KS_SCHEMA_OBJECT_COUNT; object++)
        present |= (unsigned)(ks_catalog_find(catalog, names[object]) == KS_PRESENT) << object;

    bool is_first = !atomic_exchange(&schema->was_read, true);
    if (atomic_exchange(&schema->present, present) != present || is_first)
        log_missing(present);
    return true;
}

void ks_schema_init(ks_schema *schema)
{
    *schema = (ks_schema){.watch = {.read = read_catalog,
                                    .data = schema,
                                    .reading = PTHREAD_MUTEX_INITIALIZER,
                                    .interval = REFRESH_INTERVAL}};
}
