/*
 * Tracks which of the migrations' indexes and columns the database has now. Answers are the same
 * without them, and a list names one in its SQL only while it exists. Thread-safe.
 */
#pragma once

#include <stdatomic.h>

#include "api/schema_watch.h"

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
    KS_EXT_RANK_COLUMN = KS_INDEX_COUNT, /* Only MySQL and MariaDB get these two. */
    KS_NAME_COLUMN,
    KS_SCHEMA_OBJECT_COUNT,
} ks_schema_object;

typedef struct {
    ks_schema_watch watch;
    atomic_uint present; /* It has one bit for each ks_schema_object. */
    atomic_bool was_read;
} ks_schema;

/* The watch then reads the catalog, and logs what is missing whenever that changes. */
void ks_schema_init(ks_schema *schema);

/* Returns the object's name if its bit is set in `present`, and otherwise NULL. */
const char *ks_schema_name(unsigned present, ks_schema_object object);
