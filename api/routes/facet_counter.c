#include "api/routes/facet_counter.h"

#include "api/row_json.h"
#include "api/scan/saved_position.h"

enum {
    MAX_BYTES = 16 << 20,
    /* These are about what the allocator and the tables add to a spelling, and to its first row. */
    SPELLING_OVERHEAD = 64,
    FIRST_ROW_OVERHEAD = 8 << 10,
};

typedef struct {
    char *json;
    size_t count;
    ks_saved_position *first_row; /* This is NULL unless the facet has several spellings. */
    int64_t rank;                 /* Equal values share this. It is 0 until it is known. */
} spelling;

struct ks_facet_counter {
    ks_query *query;
    const ks_facet *facet;
    size_t column;
    GPtrArray *spellings; /* in the order of their first rows */
    GHashTable *by_json;
    GString *json;
    size_t bytes, max_spellings;
};

static void free_spelling(void *data)
{
    spelling *each = data;
    if (each->first_row)
        ks_saved_position_clear(each->first_row);
    g_free(each->first_row);
    g_free(each->json);
    g_free(each);
}

static void free_counter(void *data)
{
    ks_facet_counter *counter = data;
    g_hash_table_unref(counter->by_json);
    g_ptr_array_unref(counter->spellings);
    g_string_free(counter->json, TRUE);
    g_free(counter);
}

/* Half of a statement's values are left to the list's own SQL, and lists of keys are padded. */
static size_t keys_per_statement(const ks_query *query)
{
    size_t n_keys = 0;
    for (size_t i = 0; i < query->keyset.n_terms; i++)
        n_keys += query->keyset.terms[i].is_key;
    return ks_db_dialect(query->session.db)->max_values / 3 / MAX(n_keys, 1);
}

ks_facet_counter *ks_facet_counter_new(ks_query *query, const ks_facet *facet, size_t column)
{
    ks_facet_counter *counter = g_new(ks_facet_counter, 1);
    *counter = (ks_facet_counter){
        .query = query,
        .facet = facet,
        .column = column,
        .spellings = g_ptr_array_new_with_free_func(free_spelling),
        .by_json = g_hash_table_new(g_str_hash, g_str_equal),
        .json = g_string_new(NULL),
        .max_spellings = facet->has_several_spellings ? keys_per_statement(query) : SIZE_MAX,
    };
    return ks_query_own(query, counter, free_counter);
}

bool ks_facet_counter_is_full(const ks_facet_counter *counter)
{
    return counter->spellings->len >= counter->max_spellings || counter->bytes >= MAX_BYTES;
}

static spelling *find_spelling(ks_facet_counter *counter, const ks_value *value)
{
    g_string_truncate(counter->json, 0);
    ks_json_value(counter->json, value, counter->facet->field.type);
    return g_hash_table_lookup(counter->by_json, counter->json->str);
}

bool ks_facet_counter_add(ks_facet_counter *counter, const ks_layout *layout, ks_row row,
                          GError **error)
{
    spelling *found = find_spelling(counter, &row[counter->column]);
    if (!found) {
        /* The value is held here, and again in the response. */
        size_t size = sizeof *found + 2 * counter->json->len + SPELLING_OVERHEAD +
                      (counter->facet->has_several_spellings ? FIRST_ROW_OVERHEAD : 0);
        if (!ks_query_charge(counter->query, size, error))
            return false;
        found = g_new0(spelling, 1);
        found->json = g_strdup(counter->json->str);
        counter->bytes += sizeof *found + counter->json->len;
        g_ptr_array_add(counter->spellings, found);
        g_hash_table_insert(counter->by_json, found->json, found);
    }
    if (found->count++ == 0 && counter->facet->has_several_spellings) {
        ks_position position;
        ks_position_at(&position, &counter->query->keyset, layout, row);
        found->first_row = g_new0(ks_saved_position, 1);
        ks_saved_position_set(found->first_row, &position);
    }
    return true;
}

static ks_rows *rank_first_rows(const ks_facet_counter *counter, GError **error)
{
    ks_query *query = counter->query;
    size_t count = counter->spellings->len;
    g_autofree ks_position *positions = g_new(ks_position, count);
    for (size_t i = 0; i < count; i++)
        positions[i] = ((const spelling *)counter->spellings->pdata[i])->first_row->position;

    ks_keyset values = query->keyset;
    ks_keyset_select(&values, &counter->facet->field, 1, 1);
    values.n_probes = 0;
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, ks_db_dialect(query->session.db));
    ks_sql_add(&sql, "SELECT ks_0, " KS_FACET_RANK " FROM (");
    ks_keyset_fetch(&sql, &values, &(ks_layout){.n_columns = 1, .width = 1}, positions, count);
    ks_sql_add(&sql, ") ks_values");
    return ks_query_run(query, &sql, error);
}

/* The spelling that came first takes over the rows of those that equal it. */
static bool merge_equal_spellings(ks_facet_counter *counter, GError **error)
{
    g_autoptr(ks_rows) ranks = rank_first_rows(counter, error);
    if (!ranks)
        return false;
    for (size_t i = 0; i < ranks->count; i++) {
        spelling *found = find_spelling(counter, ks_rows_at(ranks, i));
        if (found)
            found->rank = ks_value_int(&ks_rows_at(ranks, i)[1]);
    }
    g_autoptr(GHashTable) by_rank = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < counter->spellings->len; i++) {
        spelling *each = counter->spellings->pdata[i];
        spelling *first = g_hash_table_lookup(by_rank, &each->rank);
        if (first) {
            first->count += each->count;
            each->count = 0;
        } else if (each->rank) {
            g_hash_table_insert(by_rank, &each->rank, each);
        }
    }
    return true;
}

static int by_falling_count(gconstpointer a, gconstpointer b)
{
    size_t left = (*(spelling *const *)a)->count, right = (*(spelling *const *)b)->count;
    return (left < right) - (left > right);
}

bool ks_facet_counter_write(ks_facet_counter *counter, GString *out, GError **error)
{
    if (counter->facet->has_several_spellings && counter->spellings->len > 1 &&
        !merge_equal_spellings(counter, error))
        return false;
    g_ptr_array_sort(counter->spellings, by_falling_count);
    ks_json_key(out, counter->facet->field.name);
    ks_json_raw(out, "[");
    for (guint i = 0; i < counter->spellings->len; i++) {
        const spelling *each = counter->spellings->pdata[i];
        if (each->count == 0)
            break;
        ks_json_next(out);
        g_string_append_printf(out, "{\"value\":%s,\"count\":%zu}", each->json, each->count);
    }
    ks_json_raw(out, "]");
    return true;
}
