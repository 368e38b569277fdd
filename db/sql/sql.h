/*
 * A statement under construction: its text, and the values that are bound to it. A caller's value
 * reaches the driver only as a bound value. A statement and its parameters belong to one thread.
 *
 * Lists are written as *fragments*. A fragment is SQL in which :name (or :name.part) stands for a
 * parameter, and a `name` in backticks is quoted as the dialect wants. In `IN (:name)`, a parameter
 * may have any number of values. The planner also writes :name{lower(?)}, which puts each value in
 * place of every ? between the braces.
 */
#pragma once

#include "db/sql/dialect.h"
#include "db/value.h"

/* Wraps a condition so that no index can serve it, and the planner chooses by the others. */
#define KS_OPAQUE_START "CASE WHEN "
#define KS_OPAQUE_END "\n THEN 1 ELSE 0 END <> 0"
#define KS_OPAQUE(condition) KS_OPAQUE_START condition KS_OPAQUE_END

/* A statement that holds this comment is prepared anew for each run. */
#define KS_SINGLE_USE "/* keysetd: single use */"

/* Named parameters. Values are copied; names are borrowed. */
typedef struct {
    GArray *entries;
    GArray *values;
    GStringChunk *text;
} ks_params;

void ks_params_init(ks_params *params);
void ks_params_clear(ks_params *params);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_params, ks_params_clear)

/* Starts `name` with no values, which stands for NULL. The add functions extend the latest name. */
void ks_params_begin(ks_params *params, const char *name);
void ks_params_add(ks_params *params, const ks_value *value);
void ks_params_add_int(ks_params *params, int64_t number);
void ks_params_add_text(ks_params *params, const char *text);

size_t ks_params_count(const ks_params *params, const char *name);

/* Says that no index could apply the values of the latest name. */
void ks_params_mark_unindexed(ks_params *params);

void ks_params_set_int(ks_params *params, const char *name, int64_t number);
void ks_params_set_text(ks_params *params, const char *name, const char *text);

typedef struct {
    const ks_dialect *dialect;
    GString *text;
    GArray *values; /* of ks_value; their texts are borrowed */
    GSList *texts;  /* The texts of bound arrays and limits, which the statement owns. */
    bool is_single_use;
    bool may_list_equal_values; /* One of its lists may be like (1, 1) or ('a', 'A'). */
    /*
     * It is a seek whose best plan may depend on its values. A driver that keeps plans then keeps
     * one only if that is safe for all values.
     */
    bool plan_may_vary;
    uint64_t unindexed; /* This has a bit for each of the first values that is marked so. */
} ks_sql;

static inline bool ks_sql_is_unindexed(const ks_sql *sql, size_t value)
{
    return value < 64 && sql->unindexed >> value & 1;
}

void ks_sql_init(ks_sql *sql, const ks_dialect *dialect);
void ks_sql_clear(ks_sql *sql);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_sql, ks_sql_clear)

static inline void ks_sql_add(ks_sql *sql, const char *text)
{
    g_string_append(sql->text, text);
}

void ks_sql_add_int(ks_sql *sql, int64_t number);
void ks_sql_add_limit(ks_sql *sql, size_t limit);
bool ks_sql_is_limit(const ks_sql *sql, const ks_value *value);
void ks_sql_bind(ks_sql *sql, const ks_value *value);

/* Writes all that stands between the brackets of an IN. None of the values may be NULL. */
void ks_sql_bind_list(ks_sql *sql, const ks_value *values, size_t count);

/* Binds one of a placeholder's values, or NULL if `index` is beyond them. */
void ks_sql_bind_item(ks_sql *sql, const char *placeholder, const ks_params *params, size_t index);

/* Returns the text of a bound array, which has at least one item. Free the result. */
GString *ks_sql_array_text(const ks_value *values, size_t count);

/* Appends one item of a bound array's text, in quotes. */
void ks_sql_append_array_item(GString *array, const char *text);

/* `params` must hold every name in the fragment, and outlive the statement. */
void ks_sql_expand(ks_sql *sql, const char *fragment, const ks_params *params);

/* Writes any name for a fragment: in backticks, with its own doubled. Free the result. */
char *ks_quote(const char *name);
/* Reads one name that is bare, in backticks or in double quotes. Free the result. */
char *ks_unquote(const char *name);

/*
 * Returns how many placeholders a list of `count` values gets. Its last value is repeated to fill
 * them, so that a few prepared statements serve all lengths.
 */
size_t ks_sql_list_length(size_t count);

typedef enum {
    KS_TOKEN_PLAIN,
    KS_TOKEN_STRING, /* A name in double quotes counts as one too. */
    KS_TOKEN_NAME,   /* A name in backticks. */
    KS_TOKEN_COMMENT,
    KS_TOKEN_PLACEHOLDER, /* It includes the colon, and any braces. */
} ks_token;

/* Returns the kind and the length of the token at `at`, which is before the end of `fragment`. */
ks_token ks_sql_token(const ks_dialect *dialect, const char *fragment, const char *at,
                      size_t *length);
