/*
 * Which of the migrations' indexes and columns the database has now. Answers are the same without
 * them; a list names one in its SQL only while it is there.
 */
#pragma once

#include <stdatomic.h>

#include "db/db.h"

typedef enum {
    KS_KNOWLEDGE_UPDATED,
    KS_KNOWLEDGE_CREATED,
    KS_FLOW_UPDATED,
    KS_ASSISTANT_UPDATED,
    KS_FILE_UPDATED,
    KS_FILE_SIZE_ASC,
    KS_FILE_SIZE_DESC,
    KS_FILE_NAME_ASC,
    KS_FILE_NAME_DESC,
    KS_FILE_TYPE_ASC,
    KS_FILE_TYPE_DESC,
    KS_FILE_STATUS,
    KS_INDEX_COUNT,
    KS_EXT_RANK_COLUMN = KS_INDEX_COUNT, /* these two only on MySQL and MariaDB */
    KS_NAME_COLUMN,
    KS_SCHEMA_OBJECT_COUNT,
} ks_schema_object;

typedef struct {
    atomic_uint present; /* a bit for each addition */
    _Atomic int64_t refreshed_at;
} ks_schema;

/* Reads the catalog, and logs what is missing whenever that changes. Thread-safe. */
bool ks_schema_read(ks_schema *schema, ks_session *session,
                    GError **error) G_GNUC_WARN_UNUSED_RESULT;
/* The same, if it has not been done for a few seconds. */
bool ks_schema_refresh(ks_schema *schema, ks_session *session,
                       GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* The addition's name if it is among `present`, or else NULL. */
const char *ks_schema_name(unsigned present, ks_schema_object object);
