#include "api/declared/scaffold.h"

#include <sodium.h>
#include <string.h>

#include "api/declared/plan/syntax.h"
#include "config/config.h"
#include "config/reserved.h"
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
} scaffolder;

static void scaffolder_clear(scaffolder *scaffold)
{
    g_string_chunk_free(scaffold->text);
    g_clear_pointer(&scaffold->columns, g_array_unref);
    ks_table_free(scaffold->table);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scaffolder, scaffolder_clear)

static const char *G_GNUC_PRINTF(2, 3) format_text(scaffolder *scaffold, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(scaffold->text, text);
}

/*
 * Quotes a name unless it is safe without quotes. To rule out keywords, the name is selected on its
 * own: only an ordinary name makes the database answer that there is no such column.
 */
static const char *quote_if_needed(scaffolder *scaffold, const char *name)
{
    g_autoptr(GError) failure = NULL;
    bool is_bare = ks_matches(ks_db_dialect(scaffold->session->db)->bare_name_pattern, name) &&
                   !ks_session_execute(scaffold->session,
                                       format_text(scaffold, "SELECT %s + 1", name), &failure) &&
                   failure->code == KS_DB_ERROR_SCHEMA;
    return format_text(scaffold, is_bare ? "%s" : "`%s`", name);
}

static const char *yaml_scalar(scaffolder *scaffold, const char *text)
{
    if (ks_matches("^(?!null$)[a-z_][\\w. ]*(?<! )$", text))
        return text;
    g_autoptr(GString) quoted = g_string_new(NULL);
    ks_json_string(quoted, text);
    return format_text(scaffold, "%s", quoted->str);
}

/* Makes a valid name for a list, a sort or a filter, which is not a reserved one. */
static const char *identifier(scaffolder *scaffold, const char *name)
{
    g_autofree char *ascii = g_str_to_ascii(name, "C");
    g_strcanon(ascii, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    g_autofree char *lower = g_ascii_strdown(ascii, -1);
    /* A name cannot start with a digit, and YAML would read `null` as no name at all. */
    bool is_taken =
        ks_is_reserved_name(lower) || g_ascii_isdigit(lower[0]) || g_str_equal(lower, "null");
    return format_text(scaffold, "%s%.60s", is_taken ? "by_" : "", ascii);
}

static const ks_column *find_column(const scaffolder *scaffold, const char *name)
{
    for (guint i = 0; name && i < scaffold->columns->len; i++)
        if (g_ascii_strcasecmp(g_array_index(scaffold->columns, ks_column, i).name, name) == 0)
            return &g_array_index(scaffold->columns, ks_column, i);
    return NULL;
}

/* The limit on parts leaves room in a sort for the key, which may be just as long. */
static bool is_on_plain_columns(const scaffolder *scaffold, const ks_index *index)
{
    for (size_t at = 0; at < index->n_declared; at++) {
        const ks_index_part *part = ks_index_at(index, at);
        if (!find_column(scaffold, part->column) || part->is_prefix ||
            ks_matches(SECRET, part->column))
            return false;
    }
    return !index->is_partial && index->n_declared <= KS_MAX_TERMS / 2 - 1;
}

/* SQLite lets a primary key hold NULLs unless it is declared NOT NULL, so its rows are searched. */
static bool is_never_null(scaffolder *scaffold, const ks_index *index, const char *column)
{
    bool is_declared = find_column(scaffold, column)->not_null;
    if (is_declared || !index->is_primary)
        return is_declared;
    const char *sql = format_text(scaffold, "SELECT 1 FROM %s WHERE `%s` IS NULL LIMIT 1",
                                  scaffold->from, column);
    g_autoptr(ks_rows) nulls = ks_session_select(scaffold->session, sql, NULL, NULL);
    return nulls && nulls->count == 0;
}

static bool can_be_key(scaffolder *scaffold, const ks_index *index)
{
    bool is_suitable = index->is_unique && is_on_plain_columns(scaffold, index);
    for (size_t at = 0; is_suitable && at < index->n_declared; at++)
        is_suitable = is_never_null(scaffold, index, ks_index_at(index, at)->column);
    return is_suitable;
}

static void write_parts(scaffolder *scaffold, const ks_index *index, bool as_sort)
{
    /* People want the latest time first, and an index can be read backward just as fast. */
    ks_type type = find_column(scaffold, ks_index_at(index, 0)->column)->type;
    bool reversed = (type == KS_DATE || type == KS_TIMESTAMP || type == KS_TIMESTAMPTZ) &&
                    !ks_index_at(index, 0)->descending;
    for (size_t at = 0; at < index->n_declared; at++) {
        const ks_index_part *part = ks_index_at(index, at);
        bool descending = as_sort && part->descending != reversed;
        const char *nulls = !as_sort || !part->nulls_moved ? ""
                            : descending                   ? " nulls last"
                                                           : " nulls first";
        const char *term = format_text(scaffold, "%s%s%s", quote_if_needed(scaffold, part->column),
                                       descending ? " desc" : "", nulls);
        g_string_append_printf(scaffold->out, "%s%s", at ? ", " : "[", yaml_scalar(scaffold, term));
    }
    g_string_append(scaffold->out, "]\n");
}

static bool write_key(scaffolder *scaffold, GError **error)
{
    g_string_append(scaffold->out, "    key: ");
    for (guint i = 0; i < scaffold->table->indexes->len; i++) {
        if (can_be_key(scaffold, ks_table_index(scaffold->table, i))) {
            write_parts(scaffold, ks_table_index(scaffold->table, i), false);
            return true;
        }
    }
    const ks_column *id = find_column(scaffold, "id");
    const char *row_id = ks_db_dialect(scaffold->session->db)->row_id;
    if (scaffold->table->is_known && row_id)
        g_string_append_printf(scaffold->out, "%s\n", row_id);
    else if (id)
        g_string_append_printf(scaffold->out, "%s  # a guess: it must be unique, and never NULL\n",
                               yaml_scalar(scaffold, quote_if_needed(scaffold, id->name)));
    else
        return ks_config_fail(error, scaffold->from,
                              "a list needs a key, and here is no primary key, no unique index "
                              "on NOT NULL columns and no column named id");
    return true;
}

static void write_fields(scaffolder *scaffold)
{
    g_string_append(scaffold->out, "    fields:\n");
    for (guint i = 0; i < scaffold->columns->len; i++) {
        const char *name = g_array_index(scaffold->columns, ks_column, i).name;
        g_string_append_printf(scaffold->out,
                               ks_matches(SECRET, name) ? "      # - %s  (it looks secret)\n"
                                                        : "      - %s\n",
                               yaml_scalar(scaffold, quote_if_needed(scaffold, name)));
    }
}

static void write_sort(scaffolder *scaffold, const ks_index *index, const char *name)
{
    g_string_append_printf(scaffold->out, "      %s: ", name);
    write_parts(scaffold, index, true);
}

static void write_filter(scaffolder *scaffold, const ks_index *index, const char *name)
{
    const ks_column *column = find_column(scaffold, ks_index_at(index, 0)->column);
    const char *sql = quote_if_needed(scaffold, column->name);
    if (column->type == KS_DATE || column->type == KS_TIMESTAMP || column->type == KS_TIMESTAMPTZ)
        g_string_append_printf(
            scaffold->out, "      %s_from: %s\n      %s_before: %s\n", name,
            yaml_scalar(scaffold, format_text(scaffold, "%s >= :%s_from", sql, name)), name,
            yaml_scalar(scaffold, format_text(scaffold, "%s < :%s_before", sql, name)));
    else
        g_string_append_printf(
            scaffold->out, "      %s: %s\n", name,
            yaml_scalar(scaffold, format_text(scaffold, "%s IN (:%s)", sql, name)));
}

/*
 * Writes an entry for each index, named after its first `depth` columns, unless that name is used.
 */
static void write_section(scaffolder *scaffold, const char *title, size_t depth,
                          void (*write)(scaffolder *scaffold, const ks_index *index,
                                        const char *name))
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < scaffold->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(scaffold->table, i);
        if (!is_on_plain_columns(scaffold, index))
            continue;
        const char *name = ks_index_at(index, 0)->column;
        for (size_t at = 1; at < MIN(depth, index->n_declared); at++)
            name = format_text(scaffold, "%s_%s", name, ks_index_at(index, at)->column);
        name = identifier(scaffold, name);
        if (g_hash_table_size(names) == 0)
            g_string_append_printf(scaffold->out, "    %s:\n", title);
        if (g_hash_table_add(names, (void *)name))
            write(scaffold, index, name);
    }
}

static GArray *describe_all(scaffolder *scaffold, GError **error)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, ks_db_dialect(scaffold->session->db));
    ks_sql_expand(&sql, format_text(scaffold, "SELECT * FROM %s WHERE 1 = 0", scaffold->from),
                  NULL);
    return ks_session_describe(scaffold->session, &sql, error);
}

/* The name is tried in its exact case first, and then unquoted, so that the database folds it. */
static bool read_table(scaffolder *scaffold, const char *schema, const char *name, GError **error)
{
    g_autoptr(GError) failure = NULL;
    for (int folded = 0; folded < 2; folded++) {
        const char *written = folded ? name : quote_if_needed(scaffold, name);
        const char *prefix = schema && !folded ? quote_if_needed(scaffold, schema) : schema;
        scaffold->from = prefix ? format_text(scaffold, "%s.%s", prefix, written) : written;
        scaffold->columns = describe_all(scaffold, folded ? NULL : &failure);
        if (scaffold->columns)
            return (scaffold->table = ks_table_read(scaffold->session, prefix, written, error)) !=
                   NULL;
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
    g_auto(scaffolder) scaffold = {
        .session = session, .text = g_string_chunk_new(1024), .out = out};
    g_auto(GStrv) written = g_strsplit(table, ".", 2);
    if (!ks_matches("^([^.`\"]+|\"[^.`\"]+\"|`[^.`\"]+`)(\\.(?1))?$", table)) {
        ks_config_fail(error, table, "write the table as NAME or SCHEMA.NAME");
        return NULL;
    }
    g_autofree char *schema = written[1] ? ks_unquote(written[0]) : NULL;
    g_autofree char *name = ks_unquote(written[written[1] != NULL]);
    if (!ks_session_execute(session, "SELECT 1", error) ||
        !read_table(&scaffold, schema, name, error))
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
                    yaml_scalar(&scaffold, database),
                    sodium_bin2hex(hex, sizeof hex, key, sizeof key), identifier(&scaffold, name),
                    identifier(&scaffold, name), yaml_scalar(&scaffold, scaffold.from));
    if (!write_key(&scaffold, error))
        return NULL;
    write_fields(&scaffold);
    write_section(&scaffold, "sorts", KS_MAX_TERMS, write_sort);
    write_section(&scaffold, "filters", 1, write_filter);
    g_string_append_printf(
        out, "    permission: public  # or, with openfga, {type: %s, relation: viewer}\n",
        identifier(&scaffold, name));
    return g_string_free(g_steal_pointer(&out), FALSE);
}
