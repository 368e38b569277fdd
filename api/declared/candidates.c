#include "api/declared/candidates.h"

#include <sodium.h>
#include <string.h>

#include "api/declared/plan/candidate_columns.h"

/* Whether a row could give this text for an integer. A tuple's `007` or `+7` names no such row. */
static bool is_printed_integer(const ks_dialect *dialect, const char *text, size_t length)
{
    enum { DIGITS_THAT_ALWAYS_FIT = 18 };
    const char *digits = text + (text[0] == '-');
    if (digits[0] < '1' || digits[0] > '9')
        return g_str_equal(text, "0");
    if (length <= DIGITS_THAT_ALWAYS_FIT) {
        while (g_ascii_isdigit(*digits))
            digits++;
        return !*digits;
    }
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

/* The values of one column that some ids stand for. */
typedef struct {
    const ks_candidate_column *column;
    GArray *values;
    GStringChunk *texts;
    bool takes_all_blobs; /* A set of its own holds the column's blobs, so none is added. */
} value_reader;

static void add_value(const value_reader *reader, ks_type type, const char *text, size_t length)
{
    g_array_append_vals(reader->values, &(ks_value){text, length, type}, 1);
}

/* Adds each value of the column that is written as `text` in an id. */
static void add_values(const value_reader *reader, const ks_dialect *dialect, const char *text)
{
    unsigned types = reader->column->types;
    size_t length = strlen(text);
    bool is_integer = types & KS_TYPE_BIT(KS_INT) && is_printed_integer(dialect, text, length);
    /* A whole real equals its integer, so one value finds both. */
    if (is_integer)
        add_value(reader, KS_INT, text, length);
    else if (types & KS_TYPE_BIT(KS_DOUBLE) && is_printed_real(text))
        add_value(reader, KS_DOUBLE, text, length);
    if (types & KS_TYPE_BIT(KS_TEXT) && !(is_integer && reader->column->converts_integers))
        add_value(reader, KS_TEXT, text, length);
    if (types & KS_TYPE_BIT(KS_UUID) && g_uuid_string_is_valid(text) && !strpbrk(text, "ABCDEF"))
        add_value(reader, KS_UUID, text, length);
    if (types & KS_TYPE_BIT(KS_BYTES) && !reader->takes_all_blobs && length % 2 == 0 &&
        !text[strspn(text, "0123456789abcdef")]) {
        char *bytes = g_string_chunk_insert_len(reader->texts, text, (gssize)length / 2);
        sodium_hex2bin((uint8_t *)bytes, length / 2, text, length, NULL, NULL, NULL);
        add_value(reader, KS_BYTES, bytes, length / 2);
    }
}

/*
 * Returns false if the column's character set makes some id unsafe to look up, since leaving that
 * id out could lose a row too.
 */
static bool read_values(const value_reader *reader, const ks_plan *plan, const GPtrArray *ids)
{
    const ks_candidate_column *column = reader->column;
    const ks_template *template = plan->row_ids[column->source][column->set].id;
    bool is_whole_id = template->n_names == 1 && !template->parts[0][0] && !template->parts[2][0];
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < ids->len; i++) {
        const char *text = ids->pdata[i];
        if (!is_whole_id) {
            g_autofree char *part = ks_template_extract(template, text, column->name);
            if (!part || g_hash_table_contains(seen, part))
                continue;
            text = g_string_chunk_insert(reader->texts, part);
            g_hash_table_add(seen, (void *)text);
        }
        if (column->charset && !plan->dialect->finds_text(column->charset, text))
            return false;
        add_values(reader, plan->dialect, text);
    }
    return true;
}

static ks_value_list list_of(const ks_plan *plan, const ks_candidate_column *column,
                             const GArray *values)
{
    return (ks_value_list){(const ks_value *)values->data, values->len, column->sql,
                           plan->config->from[column->source]->text, column->collation};
}

ks_candidate_set ks_declared_candidate_set(ks_query *query, const ks_selection *selection,
                                           const ks_candidate_column *column, const GArray *values)
{
    ks_merge_index index;
    bool skips_rows;
    bool can_merge =
        ks_merge_index_choose(selection, column->source, column->condition, &index, &skips_rows);
    ks_value_list list = list_of(selection->plan, column, values);
    ks_candidate_set set =
        ks_candidate_set_of(query, &list, column->lookup, can_merge ? &index : NULL);
    set.seeks_skip_rows = can_merge && skips_rows;
    return set;
}

/* A key narrows the rows most. Otherwise the column with the most values does, as a rule. */
static bool narrows_more(const value_reader *a, const value_reader *b)
{
    if ((a->column->lookup == KS_BY_KEY) != (b->column->lookup == KS_BY_KEY))
        return a->column->lookup == KS_BY_KEY;
    return a->values->len != b->values->len ? a->values->len > b->values->len
                                            : a->column->lookup < b->column->lookup;
}

/* An id such as {org}/{folder} gives values for several columns. A row must have one of each. */
static ks_candidate_set set_of_columns(ks_query *query, const ks_selection *selection,
                                       const value_reader *readers, size_t count)
{
    const value_reader *best = readers;
    for (size_t i = 1; i < count; i++)
        best = narrows_more(&readers[i], best) ? &readers[i] : best;
    ks_candidate_set set = ks_declared_candidate_set(query, selection, best->column, best->values);
    for (size_t i = 0; i < count && best->column->lookup != KS_BY_KEY; i++) {
        if (&readers[i] == best)
            continue;
        ks_value_list list = list_of(selection->plan, readers[i].column, readers[i].values);
        ks_candidate_set_narrow(&set, query, &list);
        set.lookup = MIN(set.lookup, readers[i].column->lookup);
    }
    return set;
}

/*
 * Many integers are also the hex of a blob. An integer column hardly ever holds one, so one seek to
 * all of its blobs is cheaper than a seek for each.
 */
static bool should_take_all_blobs(const ks_candidate_column *column, const GPtrArray *ids)
{
    enum { MANY_IDS = 16 };
    return ids->len >= MANY_IDS && column->converts_integers &&
           column->types & KS_TYPE_BIT(KS_BYTES) && column->lookup != KS_NOT_INDEXED;
}

static void add_all_blobs(ks_query *query, const ks_candidate_column *column,
                          ks_candidates *candidates)
{
    char *condition = g_strconcat(column->sql, " >= x''", NULL);
    ks_candidates_add(candidates,
                      (ks_candidate_set){.condition = ks_query_keep(query, condition),
                                         .lookup = column->lookup,
                                         .is_rare = true},
                      1U << column->source);
}

/* Adds the rows whose id at `set` is one of `ids`. Returns false if they cannot be described. */
static bool add_set(ks_query *query, const ks_selection *selection, size_t source, size_t set,
                    const GPtrArray *ids, ks_candidates *candidates)
{
    const ks_plan *plan = selection->plan;
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    value_reader readers[KS_MAX_TERMS];
    size_t count = 0;
    for (guint i = 0; i < plan->candidate_columns->len; i++) {
        const ks_candidate_column *column =
            &g_array_index(plan->candidate_columns, ks_candidate_column, i);
        if (column->source != source || column->set != set)
            continue;
        readers[count] =
            (value_reader){column, g_array_sized_new(FALSE, FALSE, sizeof(ks_value), ids->len),
                           texts, should_take_all_blobs(column, ids)};
        if (readers[count].takes_all_blobs)
            add_all_blobs(query, column, candidates);
        g_ptr_array_add(arrays, readers[count].values);
        if (!read_values(&readers[count], plan, ids))
            continue;
        if (readers[count++].values->len == 0)
            return true;
    }
    if (count)
        ks_candidates_add(candidates, set_of_columns(query, selection, readers, count),
                          1U << source);
    return count > 0;
}

/* Returns the column that alone gives the id at `set`, if it does so exactly. */
static const ks_candidate_column *exact_column(const ks_plan *plan, size_t source, size_t set)
{
    for (guint i = 0; i < plan->candidate_columns->len; i++) {
        const ks_candidate_column *column =
            &g_array_index(plan->candidate_columns, ks_candidate_column, i);
        if (column->source == source && column->set == set && column->is_exact &&
            plan->row_ids[source][set].id->n_names == 1)
            return column;
    }
    return NULL;
}

/* A row without an id of its own is hidden, so the sets from `first` on are made to ask for one. */
static void require_own_id(ks_query *query, const ks_candidate_column *own, GArray *sets,
                           guint first)
{
    const char *has_id = ks_query_keep(query, g_strconcat(own->sql, " IS NOT NULL", NULL));
    for (guint i = first; i < sets->len; i++) {
        ks_candidate_set *set = &g_array_index(sets, ks_candidate_set, i);
        set->condition = ks_query_and(query, set->condition, has_id);
    }
}

static ks_listing add_source(const ks_list_permission *permission, const ks_selection *selection,
                             size_t source, size_t cap, GPtrArray *const *ids,
                             ks_candidates *candidates)
{
    const ks_plan *plan = permission->plan;
    bool must_be_exact = candidates->must_be_exact;
    const ks_candidate_column *own = must_be_exact ? exact_column(plan, source, 0) : NULL;
    if (must_be_exact && !own)
        return KS_UNLISTABLE;
    guint first = candidates->sets->len;
    ks_listing listing = ks_list_permission_candidates(permission, source, cap, must_be_exact, ids);
    for (size_t set = 0; set < plan->n_row_ids && listing == KS_LISTED; set++)
        if (ids[set]->len &&
            ((must_be_exact && !exact_column(plan, source, set)) ||
             !add_set(permission->query, selection, source, set, ids[set], candidates)))
            listing = KS_UNLISTABLE;
    if (own && plan->n_row_ids > 1)
        require_own_id(permission->query, own, candidates->sets, first);
    return listing;
}

bool ks_declared_list_candidates(const ks_list_permission *permission,
                                 const ks_selection *selection, size_t cap,
                                 ks_candidates *candidates, ks_listing *listing, GError **error)
{
    const ks_plan *plan = permission->plan;
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (size_t set = 0; set < plan->n_row_ids; set++)
        g_ptr_array_add(ids, g_ptr_array_new());
    bool has_ids = false;
    *listing = KS_LISTED;
    for (size_t source = 0; source < plan->n_sources && *listing == KS_LISTED; source++) {
        *listing =
            add_source(permission, selection, source, cap, (GPtrArray **)ids->pdata, candidates);
        for (size_t set = 0; set < plan->n_row_ids; set++)
            has_ids |= ((GPtrArray *)ids->pdata[set])->len > 0;
    }
    /* If no id fits its column's type, no statement will show whether that type has changed. */
    return *listing != KS_LISTED || !has_ids || candidates->sets->len ||
           ks_query_confirm_schema(permission->query, 0, error);
}
