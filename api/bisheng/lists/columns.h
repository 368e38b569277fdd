/* These macros shorten the lists' tables of columns. Every list calls its main table `t`. */
#pragma once

#include "db/sql/keyset.h"

/* These columns are sent under their own names. The second gives a type that SQL may lack. */
#define KS_COLUMN(name)                                                                            \
    {                                                                                              \
#name, #name, KS_NULL                                                                      \
    }
#define KS_COLUMN_AS(name, type)                                                                   \
    {                                                                                              \
#name, #name, type                                                                         \
    }
/* This column is read but not sent, so that the list can compute a field from it. */
#define KS_HIDDEN(sql)                                                                             \
    {                                                                                              \
        NULL, sql, KS_NULL                                                                         \
    }

#define KS_USER_NAME KS_HIDDEN("(SELECT u.user_name FROM `user` u WHERE u.user_id = t.user_id)")

#define KS_NEWEST_FIRST                                                                            \
    {                                                                                              \
        .sql = "update_time", .descending = true                                                   \
    }
#define KS_LAST_ID_FIRST                                                                           \
    {                                                                                              \
        .sql = "id", .descending = true, .is_key = true                                            \
    }
