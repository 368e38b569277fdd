#include "api/declared/candidates.h"

#include <sodium.h>
#include <string.h>

#include "api/declared/indexes/base_table.h"
#include "api/declared/plan/ordering.h"
#include "api/declared/plan/syntax.h"
#include "api/scan/candidates.h"

/*
 * An object that rows share, such as a folder, may have any number of them. Looking them all up is
 * worthwhile only in place of a long scan.
 */
enum { MIN_CAP_FOR_SHARED_OBJECTS = 200 };

#define TYPE_BIT(type) (1u << (type))

static bool is_row_id(const ks_plan *plan, size_t source, const char *sql)
{
    const ks_index *index =
        ks_base_table_unique_index(&plan->base_tables[source], (const char *[]){sql, NULL});
    return index && !index->name[0] && ks_index_at(index, 0)->column &&
           !plan->sources[source].joins;
}

/* Returns the types that the column's values may have, or 0 if ids should not be bound to it. */
static unsigned types_to_bind(const ks_plan *plan, size_t source, const char *sql,
                              const ks_column *column)
{
    bool is_id = column->type == KS_INT || column->type == KS_TEXT || column->type == KS_UUID;
    if (!plan->dialect->is_dynamically_typed)
        return is_id && !column->is_other_type && !column->labels && !column->is_set
                   ? TYPE_BIT(column->type)
                   : 0;
    if (is_row_id(plan, source, sql))
        return TYPE_BIT(KS_INT);
    return is_id || ks_is_column(sql)
               ? TYPE_BIT(KS_INT) | TYPE_BIT(KS_DOUBLE) | TYPE_BIT(KS_TEXT) | TYPE_BIT(KS_BYTES)
               : 0;
}

static bool read_charset(ks_planner *planner, const char *from, ks_candidate_column *candidates)
{
    if (!planner->plan->dialect->finds_text || !(candidates->types & TYPE_BIT(KS_TEXT)))
        return true;
    ks_comparing comparing;
    if (!ks_planner_try_describe_comparing(planner, candidates->sql, from, &comparing))
        return false;
    candidates->charset = comparing.charset;
    candidates->types = comparing.column ? candidates->types : 0;
    return true;
}

/* The key is the best column to look up, because it gives at most one row for each id. */
static bool choose_column(ks_planner *planner, size_t source)
{
    ks_plan *plan = planner->plan;
    const ks_list_config *config = planner->config;
    const ks_id_template *object = &plan->row_ids[source][0];
    const char *from = config->from[source]->text;
    const char *key = config->key[1] ? "" : ks_planner_enclose(planner, config->key[0]->text);
    ks_candidate_column *chosen = &plan->candidates[source];
    for (size_t i = 0; i < object->id->n_names && !chosen->is_key; i++) {
        if (object->columns[i] < 0)
            continue;
        const char *sql = g_array_index(plan->columns, ks_field, object->columns[i]).sql;
        const ks_column *column =
            ks_planner_describe(planner, sql, from, config->permission->location);
        if (!column)
            return false;
        unsigned types = types_to_bind(plan, source, sql, column);
        if (types)
            *chosen = (ks_candidate_column){
                .sql = sql, .name = i, .types = types, .is_key = g_str_equal(sql, key)};
    }
    return read_charset(planner, from, chosen);
}

bool ks_planner_add_candidates(ks_planner *planner)
{
    for (size_t i = 0; planner->config->permission->relation && i < planner->plan->n_sources; i++)
        if (!choose_column(planner, i))
            return false;
    return true;
}

/* Whether a row could give this text for an integer. A tuple's `007` or `+7` names no such row. */
static bool is_printed_integer(const ks_dialect *dialect, const char *text)
{
    const char *digits = text + (text[0] == '-');
    if (digits[0] < '1' || digits[0] > '9')
        return g_str_equal(text, "0");
    return g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, NULL, NULL) ||
           (dialect->has_unsigned_integers &&
            g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, NULL, NULL));
}

static bool is_printed_real(const char *text)
{
    char *end, printed[KS_SCALAR_SIZE];
    double number = g_ascii_strtod(text, &end);
    return !*end && ks_format_real(printed, number, KS_DOUBLE) && g_str_equal(printed, text);
}

/* Adds each value of the column that is written as `text` in an id. */
static void add_values(ks_rows *values, const ks_dialect *dialect, unsigned types, const char *text)
{
    size_t length = strlen(text);
    /* A whole real equals its integer, so one value finds both. */
    if (types & TYPE_BIT(KS_INT) && is_printed_integer(dialect, text))
        ks_rows_set(values, ks_rows_add(values), KS_INT, text, length);
    else if (types & TYPE_BIT(KS_DOUBLE) && is_printed_real(text))
        ks_rows_set(values, ks_rows_add(values), KS_DOUBLE, text, length);
    if (types & TYPE_BIT(KS_TEXT))
        ks_rows_set(values, ks_rows_add(values), KS_TEXT, text, length);
    if (types & TYPE_BIT(KS_UUID) && g_uuid_string_is_valid(text))
        ks_rows_set(values, ks_rows_add(values), KS_UUID, text, length);
    if (types & TYPE_BIT(KS_BYTES) && length % 2 == 0 && !text[strspn(text, "0123456789abcdef")]) {
        g_autofree uint8_t *bytes = g_malloc(length + 1);
        sodium_hex2bin(bytes, length, text, length, NULL, NULL, NULL);
        ks_rows_set(values, ks_rows_add(values), KS_BYTES, (const char *)bytes, length / 2);
    }
}

/*
 * Returns one value to a row. Returns NULL if the column's character set makes some id unsafe to
 * look up, since leaving that id out could lose a row too.
 */
static ks_rows *values_of(const ks_plan *plan, size_t source, const GPtrArray *ids)
{
    const ks_candidate_column *column = &plan->candidates[source];
    g_autoptr(ks_rows) values = ks_rows_new();
    values->width = 1;
    for (guint i = 0; i < ids->len; i++) {
        g_autofree char *text =
            ks_template_extract(plan->row_ids[source][0].id, ids->pdata[i], column->name);
        if (text && column->charset && !plan->dialect->finds_text(column->charset, text))
            return NULL;
        if (text)
            add_values(values, plan->dialect, column->types, text);
    }
    return g_steal_pointer(&values);
}

/* Unless it looks up keys, a source repeats its conditions in each branch of the statement. */
static size_t count_placeholders(const ks_query *query, const ks_plan *plan, size_t source,
                                 const ks_rows *values)
{
    size_t branches = plan->candidates[source].is_key       ? 1
                      : plan->dialect->joins_ranges_with_or ? 2
                                                            : 2 * query->keyset.n_terms;
    size_t length = plan->dialect->binds_arrays ? 2 : ks_sql_list_length(values->count);
    return branches * (length + query->params.values->len + query->keyset.n_terms);
}

static void limit_source(ks_query *query, const ks_plan *plan, size_t source, const ks_rows *values)
{
    const ks_candidate_column *column = &plan->candidates[source];
    const char *name = ks_query_keep(query, g_strdup_printf("ks_ids_%zu", source));
    ks_params_begin(&query->params, name);
    for (size_t i = 0; i < values->count; i++)
        ks_params_add(&query->params, ks_rows_at(values, i));
    const char *condition =
        values->count ? ks_query_keep(query, g_strdup_printf("%s IN (:%s)", column->sql, name))
                      : "1 = 0";
    ks_query_look_up_candidates(query, &query->keyset.sources[source], condition);
    query->keyset.sources[source].by_key = column->is_key;
}

/* Only the rows' own ids can be bound, so the other candidates must be none. */
static bool list_own_ids(const ks_list_permission *permission, size_t source, size_t cap,
                         GPtrArray *own)
{
    GPtrArray *ids[KS_MAX_ROW_IDS] = {own};
    for (size_t i = 1; i < permission->plan->n_row_ids; i++)
        ids[i] = g_ptr_array_new();
    bool is_listed = ks_list_permission_candidates(permission, source, cap, ids) == KS_LISTED;
    for (size_t i = 1; i < permission->plan->n_row_ids; i++) {
        is_listed &= ids[i]->len == 0;
        g_ptr_array_unref(ids[i]);
    }
    return is_listed;
}

void ks_declared_use_candidates(const ks_list_permission *permission, size_t cap)
{
    ks_query *query = permission->query;
    const ks_plan *plan = permission->plan;
    g_assert(query->keyset.n_sources == plan->n_sources);
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    g_autoptr(GPtrArray) by_source = g_ptr_array_new_with_free_func((GDestroyNotify)ks_rows_free);
    size_t n_values = 0, n_placeholders = 0;
    for (size_t i = 0; i < plan->n_sources; i++) {
        const ks_candidate_column *column = &plan->candidates[i];
        if (!column->types || (!column->is_key && cap < MIN_CAP_FOR_SHARED_OBJECTS))
            return;
        const char *type = plan->row_ids[i][0].type;
        if ((i == 0 || !g_str_equal(type, plan->row_ids[i - 1][0].type)) &&
            !list_own_ids(permission, i, cap, ids))
            return;
        ks_rows *values = values_of(plan, i, ids);
        if (!values)
            return;
        g_ptr_array_add(by_source, values);
        n_values += values->count;
        n_placeholders += count_placeholders(query, plan, i, values);
    }
    if (n_placeholders > plan->dialect->max_values)
        return;

    for (size_t i = 0; i < plan->n_sources; i++)
        limit_source(query, plan, i, by_source->pdata[i]);
    if (n_values == 0)
        query->keyset.n_sources = 0;
    query->uses_candidates = true;
}
