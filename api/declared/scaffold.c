#include "api/declared/scaffold.h"

#include <sodium.h>
#include <string.h>

#include "api/declared/plan/syntax.h"
#include "config/config.h"
#include "db/catalog/table.h"
#include "db/sql/keyset.h"
#include "util/json.h"

#define SECRET "passw(or)?d|secret|(^|_)(token|salt|pwd|api_?key|private_?key)(_|$)"

typedef struct {
    ks_session *session;
    GStringChunk *text;
    const char *from;
    GArray *columns; /* of ks_column */
    ks_table *table;
    GString *out;
} scaffold;

static void scaffold_clear(scaffold *s)
{
    g_string_chunk_free(s->text);
    g_clear_pointer(&s->columns, g_array_unref);
    ks_table_free(s->table);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scaffold, scaffold_clear)

static const char *G_GNUC_PRINTF(2, 3) print(scaffold *s, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(s->text, text);
}

/* A name may go bare if the database, on meeting it alone, says that there is no such column. */
static const char *sql_name(scaffold *s, const char *name)
{
    g_autoptr(GError) failure = NULL;
    bool is_bare = ks_matches(ks_db_dialect(s->session->db)->bare_name_pattern, name) &&
                   !ks_session_execute(s->session, print(s, "SELECT %s + 1", name), &failure) &&
                   failure->code == KS_DB_ERROR_SCHEMA;
    return print(s, is_bare ? "%s" : "`%s`", name);
}

static const char *yaml(scaffold *s, const char *text)
{
    if (ks_matches("^(?!null$)[a-z_][\\w. ]*(?<! )$", text))
        return text;
    g_autoptr(GString) quoted = g_string_new(NULL);
    ks_json_string(quoted, text);
    return print(s, "%s", quoted->str);
}

/* For a list, a sort or a filter. */
static const char *identifier(scaffold *s, const char *name)
{
    g_autofree char *ascii = g_str_to_ascii(name, "C");
    g_strcanon(ascii, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    bool is_taken = ks_matches(
        "^(\\d.*|cursor|page_size|sort|sub|now|owners|null|healthz|readyz|metrics)$", ascii);
    return print(s, "%s%.60s", is_taken ? "by_" : "", ascii);
}

static const ks_column *find_column(const scaffold *s, const char *name)
{
    for (guint i = 0; name && i < s->columns->len; i++)
        if (g_ascii_strcasecmp(g_array_index(s->columns, ks_column, i).name, name) == 0)
            return &g_array_index(s->columns, ks_column, i);
    return NULL;
}

static bool is_plain(const scaffold *s, const ks_index *index)
{
    for (size_t at = 0; at < index->n_declared; at++) {
        const ks_index_part *part = ks_index_at(index, at);
        if (!find_column(s, part->column) || part->is_prefix || ks_matches(SECRET, part->column))
            return false;
    }
    return !index->is_partial && index->n_declared <= KS_MAX_TERMS / 2 - 1;
}

/* SQLite lets a primary key hold NULLs unless it is told not to. */
static bool is_never_null(scaffold *s, const ks_index *index, const char *column)
{
    bool is_declared = find_column(s, column)->not_null;
    if (is_declared || !index->is_primary)
        return is_declared;
    const char *sql = print(s, "SELECT 1 FROM %s WHERE `%s` IS NULL LIMIT 1", s->from, column);
    g_autoptr(ks_rows) nulls = ks_session_select(s->session, sql, NULL, NULL);
    return nulls && nulls->count == 0;
}

static bool can_be_key(scaffold *s, const ks_index *index)
{
    bool is_sound = index->is_unique && is_plain(s, index);
    for (size_t at = 0; is_sound && at < index->n_declared; at++)
        is_sound = is_never_null(s, index, ks_index_at(index, at)->column);
    return is_sound;
}

static void write_parts(scaffold *s, const ks_index *index, bool as_sort)
{
    /* Times are wanted latest first, and an index reads as well backward. */
    ks_type type = find_column(s, ks_index_at(index, 0)->column)->type;
    bool reversed = (type == KS_DATE || type == KS_TIMESTAMP || type == KS_TIMESTAMPTZ) &&
                    !ks_index_at(index, 0)->descending;
    for (size_t at = 0; at < index->n_declared; at++) {
        const ks_index_part *part = ks_index_at(index, at);
        bool descending = as_sort && part->descending != reversed;
        const char *nulls = !as_sort || !part->nulls_moved ? ""
                            : descending                   ? " nulls last"
                                                           : " nulls first";
        const char *term =
            print(s, "%s%s%s", sql_name(s, part->column), descending ? " desc" : "", nulls);
        g_string_append_printf(s->out, "%s%s", at ? ", " : "[", yaml(s, term));
    }
    g_string_append(s->out, "]\n");
}

static bool write_key(scaffold *s, GError **error)
{
    g_string_append(s->out, "    key: ");
    for (guint i = 0; i < s->table->indexes->len; i++) {
        if (can_be_key(s, ks_table_index(s->table, i))) {
            write_parts(s, ks_table_index(s->table, i), false);
            return true;
        }
    }
    const ks_column *id = find_column(s, "id");
    const char *row_id = ks_db_dialect(s->session->db)->row_id;
    if (s->table->is_known && row_id)
        g_string_append_printf(s->out, "%s\n", row_id);
    else if (id)
        g_string_append_printf(s->out, "%s  # a guess: it must be unique, and never NULL\n",
                               yaml(s, sql_name(s, id->name)));
    else
        return ks_config_fail(error, s->from,
                              "a list needs a key, and here is no primary key, no unique index "
                              "on NOT NULL columns and no column named id");
    return true;
}

static void write_fields(scaffold *s)
{
    g_string_append(s->out, "    fields:\n");
    for (guint i = 0; i < s->columns->len; i++) {
        const char *name = g_array_index(s->columns, ks_column, i).name;
        g_string_append_printf(
            s->out, ks_matches(SECRET, name) ? "      # - %s  (it looks secret)\n" : "      - %s\n",
            yaml(s, sql_name(s, name)));
    }
}

static void write_sort(scaffold *s, const ks_index *index, const char *name)
{
    g_string_append_printf(s->out, "      %s: ", name);
    write_parts(s, index, true);
}

static void write_filter(scaffold *s, const ks_index *index, const char *name)
{
    const ks_column *column = find_column(s, ks_index_at(index, 0)->column);
    const char *sql = sql_name(s, column->name);
    if (column->type == KS_DATE || column->type == KS_TIMESTAMP || column->type == KS_TIMESTAMPTZ)
        g_string_append_printf(s->out, "      %s_from: %s\n      %s_before: %s\n", name,
                               yaml(s, print(s, "%s >= :%s_from", sql, name)), name,
                               yaml(s, print(s, "%s < :%s_before", sql, name)));
    else
        g_string_append_printf(s->out, "      %s: %s\n", name,
                               yaml(s, print(s, "%s IN (:%s)", sql, name)));
}

/* One entry for each index, named after its first `depth` columns; twins are left out. */
static void write_section(scaffold *s, const char *title, size_t depth,
                          void (*write)(scaffold *s, const ks_index *index, const char *name))
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < s->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(s->table, i);
        if (!is_plain(s, index))
            continue;
        const char *name = ks_index_at(index, 0)->column;
        for (size_t at = 1; at < MIN(depth, index->n_declared); at++)
            name = print(s, "%s_%s", name, ks_index_at(index, at)->column);
        name = identifier(s, name);
        if (g_hash_table_size(names) == 0)
            g_string_append_printf(s->out, "    %s:\n", title);
        if (g_hash_table_add(names, (void *)name))
            write(s, index, name);
    }
}

static GArray *describe_all(scaffold *s, GError **error)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, ks_db_dialect(s->session->db));
    ks_sql_expand(&sql, print(s, "SELECT * FROM %s WHERE 1 = 0", s->from), NULL);
    return ks_session_describe(s->session, &sql, error);
}

/* The name is tried as it is spelt, and then as SQL would fold it. */
static bool read_table(scaffold *s, const char *schema, const char *name, GError **error)
{
    g_autoptr(GError) failure = NULL;
    for (int folded = 0; folded < 2; folded++) {
        const char *written = folded ? name : sql_name(s, name);
        const char *prefix = schema && !folded ? sql_name(s, schema) : schema;
        s->from = prefix ? print(s, "%s.%s", prefix, written) : written;
        s->columns = describe_all(s, folded ? NULL : &failure);
        if (s->columns)
            return (s->table = ks_table_read(s->session, prefix, written, error)) != NULL;
        if (failure->code != KS_DB_ERROR_SCHEMA || !ks_is_column(name) ||
            (schema && !ks_is_column(schema)))
            break;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

char *ks_scaffold(ks_session *session, const char *database, const char *table, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_auto(scaffold) s = {.session = session, .text = g_string_chunk_new(1024), .out = out};
    g_auto(GStrv) written = g_strsplit(table, ".", 2);
    if (!ks_matches("^([^.`\"]+|\"[^.`\"]+\"|`[^.`\"]+`)(\\.(?1))?$", table)) {
        ks_config_fail(error, table, "write the table as NAME or SCHEMA.NAME");
        return NULL;
    }
    g_autofree char *schema = written[1] ? ks_unquote(written[0]) : NULL;
    g_autofree char *name = ks_unquote(written[written[1] != NULL]);
    if (!ks_session_execute(session, "SELECT 1", error) || !read_table(&s, schema, name, error))
        return NULL;

    uint8_t key[32];
    char hex[2 * sizeof key + 1];
    randombytes_buf(key, sizeof key);
    g_string_printf(out,
                    "listen: 127.0.0.1:8080\n"
                    "database: %s\n"
                    "cursor_keys: [\"%s\"]  # a secret\n"
                    "auth: none  # or {jwt: {secret: \"${JWT_SECRET}\"}}\n"
                    "lists:\n"
                    "  - name: %s\n"
                    "    path: /%s\n"
                    "    from: %s\n",
                    yaml(&s, database), sodium_bin2hex(hex, sizeof hex, key, sizeof key),
                    identifier(&s, name), identifier(&s, name), yaml(&s, s.from));
    if (!write_key(&s, error))
        return NULL;
    write_fields(&s);
    write_section(&s, "sorts", KS_MAX_TERMS, write_sort);
    write_section(&s, "filters", 1, write_filter);
    g_string_append_printf(
        out, "    permission: public  # or, with openfga, {type: %s, relation: viewer}\n",
        identifier(&s, name));
    return g_string_free(g_steal_pointer(&out), FALSE);
}
