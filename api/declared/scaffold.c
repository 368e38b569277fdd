#include "api/declared/scaffold.h"

#include <sodium.h>
#include <string.h>

#include "api/declared/plan/syntax.h"
#include "config/config.h"
#include "config/reserved.h"
#include "db/catalog/table.h"
#include "db/sql/keyset.h"

#define TABLE_PART "([^.`\"]+|(?:\"[^\"]*\")+|(?:`[^`]*`)+)"
#define SECRET "passw(or)?d|secret|(^|_)(token|salt|pwd|api_?key|private_?key)(_|$)"

typedef struct {
    ks_session *session;
    GStringChunk *text;
    const char *from;
    GArray *columns; /* of ks_column */
    ks_table *table;
    const ks_index *key; /* NULL if the key is one column that has no index. */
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
 * own: only an ordinary name makes the database answer that there is no such column. Some words
 * are keywords only after SELECT, and others only after a bracket.
 */
static const char *quote_if_needed(scaffolder *scaffold, const char *name)
{
    g_autoptr(GError) failure = NULL;
    bool is_bare =
        !ks_matches("[^!-~]", name) &&
        ks_matches(ks_db_dialect(scaffold->session->db)->bare_name_pattern, name) &&
        !ks_session_execute(scaffold->session,
                            format_text(scaffold, "SELECT %s, (%s + 1)", name, name), &failure) &&
        failure->code == KS_DB_ERROR_SCHEMA;
    g_autofree char *quoted = ks_quote(name);
    return format_text(scaffold, "%s", is_bare ? name : quoted);
}

static const char *yaml_scalar(scaffolder *scaffold, const char *text)
{
    if (ks_matches("^(?!(null|true|false|yes|no|on|off)\\z)[\\pL_][\\w. ]*(?<! )\\z", text))
        return text;
    g_autoptr(GString) quoted = g_string_new(NULL);
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c == '$' && at[1] == '{') /* This would be read as an environment variable. */
            g_string_append(quoted, "${$}");
        else if (c != ' ' && (!g_unichar_isprint(c) || g_unichar_isspace(c)))
            g_string_append_printf(quoted, c > 0xffff ? "\\U%08x" : "\\u%04x", c);
        else
            g_string_append_unichar(g_string_append(quoted, c == '"' || c == '\\' ? "\\" : ""), c);
    }
    return format_text(scaffold, "\"%s\"", quoted->str);
}

/*
 * Makes a valid name for a list, a sort or a filter, which is not a reserved one. A name that has
 * no spelling in ASCII, such as a Chinese one, keeps its letters.
 */
static const char *identifier(scaffolder *scaffold, const char *name)
{
    g_autofree char *ascii = g_str_to_ascii(name, "C");
    g_autoptr(GRegex) others = g_regex_new("[^\\w]", 0, 0, NULL);
    g_autofree char *word =
        g_regex_replace_literal(others, strchr(ascii, '?') ? name : ascii, -1, 0, "_", 0, NULL);
    *g_utf8_offset_to_pointer(word, MIN(g_utf8_strlen(word, -1), 60)) = '\0';
    g_autofree char *lower = g_ascii_strdown(word, -1);
    /* A name cannot start with a digit, and keysetd's own names in SQL start with ks_. */
    bool is_taken = ks_is_reserved_name(lower) || ks_matches("^(\\d|ks_|null$|$)", lower);
    return format_text(scaffold, "%s%s", is_taken ? "by_" : "", word);
}

/* Numbers the name if it is among `used`, and adds it to them. */
static const char *unused_name(scaffolder *scaffold, GHashTable *used, const char *name)
{
    const char *unused = name;
    for (int number = 2; !g_hash_table_add(used, (void *)unused); number++)
        unused = format_text(scaffold, "%s_%d", name, number);
    return unused;
}

/* Two columns may differ only in case, so the exact name is preferred. */
static const ks_column *find_column(const scaffolder *scaffold, const char *name)
{
    const ks_column *found = NULL;
    for (guint i = 0; name && i < scaffold->columns->len; i++) {
        const ks_column *column = &g_array_index(scaffold->columns, ks_column, i);
        if (g_str_equal(column->name, name) ||
            (!found && g_ascii_strcasecmp(column->name, name) == 0))
            found = column;
    }
    return found;
}

static bool has_part(const ks_index *index, const char *column)
{
    for (size_t at = 0; at < index->n_declared; at++)
        if (g_strcmp0(ks_index_at(index, at)->column, column) == 0)
            return true;
    return false;
}

static bool is_listable(const scaffolder *scaffold, const ks_index_part *part)
{
    return find_column(scaffold, part->column) && !ks_matches(SECRET, part->column);
}

/* A sort has the index's columns and then the rest of the key's, and its terms are limited. */
static bool can_be_sort(const scaffolder *scaffold, const ks_index *index)
{
    size_t n_terms = index->n_declared + !scaffold->key;
    for (size_t at = 0; scaffold->key && at < scaffold->key->n_declared; at++)
        n_terms += !has_part(index, ks_index_at(scaffold->key, at)->column);
    for (size_t at = 0; at < index->n_declared; at++)
        if (!is_listable(scaffold, ks_index_at(index, at)) || ks_index_at(index, at)->is_prefix)
            return false;
    return !index->is_partial && n_terms < KS_MAX_TERMS;
}

static bool has_no_nulls(scaffolder *scaffold, const char *column)
{
    g_autofree char *quoted = ks_quote(column);
    const char *sql =
        format_text(scaffold, "SELECT 1 FROM %s WHERE %s IS NULL LIMIT 1", scaffold->from, quoted);
    g_autoptr(ks_rows) nulls = ks_session_select(scaffold->session, sql, NULL, NULL);
    return nulls && nulls->count == 0;
}

/*
 * A materialized view cannot declare NOT NULL, and SQLite lets a primary key hold NULLs. For those
 * the rows are searched instead.
 */
static bool can_be_key(scaffolder *scaffold, const ks_index *index, bool trusts_rows)
{
    bool is_suitable = index->is_unique && !index->is_partial && index->n_declared < KS_MAX_TERMS;
    for (size_t at = 0; is_suitable && at < index->n_declared; at++) {
        const ks_column *column = find_column(scaffold, ks_index_at(index, at)->column);
        is_suitable = column && (column->not_null || ((trusts_rows || index->is_primary) &&
                                                      has_no_nulls(scaffold, column->name)));
    }
    return is_suitable;
}

static const ks_index *find_key(scaffolder *scaffold, bool trusts_rows)
{
    for (guint i = 0; i < scaffold->table->indexes->len; i++)
        if (can_be_key(scaffold, ks_table_index(scaffold->table, i), trusts_rows))
            return ks_table_index(scaffold->table, i);
    return NULL;
}

static bool holds_date(const ks_column *column)
{
    return column->type == KS_DATE || column->type == KS_TIMESTAMP ||
           column->type == KS_TIMESTAMPTZ;
}

static const char *list_parts(scaffolder *scaffold, const ks_index *index, bool as_sort)
{
    /* People want the latest time first, and an index can be read backward just as fast. */
    bool reversed = holds_date(find_column(scaffold, ks_index_at(index, 0)->column)) &&
                    !ks_index_at(index, 0)->descending;
    g_autoptr(GString) terms = g_string_new(NULL);
    for (size_t at = 0; at < index->n_declared; at++) {
        const ks_index_part *part = ks_index_at(index, at);
        bool descending = as_sort && part->descending != reversed;
        const char *nulls = !as_sort || !part->nulls_moved ? ""
                            : descending                   ? " nulls last"
                                                           : " nulls first";
        const char *term = format_text(scaffold, "%s%s%s", quote_if_needed(scaffold, part->column),
                                       descending ? " desc" : "", nulls);
        g_string_append_printf(terms, "%s%s", at ? ", " : "", yaml_scalar(scaffold, term));
    }
    return format_text(scaffold, "[%s]", terms->str);
}

static const char *exclude_nulls(scaffolder *scaffold, const ks_index *index)
{
    g_autoptr(GString) where = g_string_new(NULL);
    for (size_t at = 0; at < index->n_declared; at++)
        g_string_append_printf(where, "%s%s IS NOT NULL", at ? " AND " : "",
                               quote_if_needed(scaffold, ks_index_at(index, at)->column));
    return yaml_scalar(scaffold, format_text(scaffold, "%s", where->str));
}

/* Returns the text that follows `key:`, or NULL if there is no key. */
static const char *choose_key(scaffolder *scaffold)
{
    if ((scaffold->key = find_key(scaffold, false)))
        return list_parts(scaffold, scaffold->key, false);
    const ks_index *row_id = ks_table_find_index(scaffold->table, "");
    if (row_id && ks_index_at(row_id, 0)->column)
        return ks_index_at(row_id, 0)->column;
    if ((scaffold->key = find_key(scaffold, true)))
        return format_text(scaffold, "%s\n    where: %s  # a row needs a key",
                           list_parts(scaffold, scaffold->key, false),
                           exclude_nulls(scaffold, scaffold->key));
    const ks_column *id = find_column(scaffold, "id");
    return id ? format_text(scaffold, "%s  # a guess: it must be unique, and never NULL",
                            yaml_scalar(scaffold, quote_if_needed(scaffold, id->name)))
              : NULL;
}

static void write_fields(scaffolder *scaffold)
{
    g_string_append(scaffold->out, "    fields:\n");
    bool has_field = false;
    for (guint i = 0; i < scaffold->columns->len; i++) {
        const ks_column *column = &g_array_index(scaffold->columns, ks_column, i);
        const char *name = yaml_scalar(scaffold, quote_if_needed(scaffold, column->name));
        const char *omission =
            ks_matches(SECRET, column->name) ? "it looks secret" : column->unreadable_remedy;
        has_field |= !omission;
        if (omission)
            g_string_append_printf(scaffold->out, "      # - %s  (%s)\n", name, omission);
        else
            g_string_append_printf(scaffold->out, "      - %s\n", name);
    }
    if (!has_field)
        g_string_append(scaffold->out, "      - present: 1  # a list needs some field\n");
}

static void write_entry(scaffolder *scaffold, const char *section, GHashTable *names,
                        const char *name, const char *value)
{
    if (g_hash_table_size(names) == 1)
        g_string_append_printf(scaffold->out, "    %s:\n", section);
    g_string_append_printf(scaffold->out, "      %s: %s\n", yaml_scalar(scaffold, name), value);
}

static void write_sorts(scaffolder *scaffold)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < scaffold->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(scaffold->table, i);
        const char *terms = can_be_sort(scaffold, index) ? list_parts(scaffold, index, true) : NULL;
        if (!terms || !g_hash_table_add(written, (void *)terms))
            continue;
        const char *name = ks_index_at(index, 0)->column;
        for (size_t at = 1; at < index->n_declared; at++)
            name = format_text(scaffold, "%s_%s", name, ks_index_at(index, at)->column);
        name = unused_name(scaffold, names, identifier(scaffold, name));
        write_entry(scaffold, "sorts", names, name, terms);
    }
}

static void write_filter(scaffolder *scaffold, GHashTable *names, const ks_column *column,
                         const char *suffix, const char *before, const char *after)
{
    const char *name = format_text(scaffold, "%s%s", identifier(scaffold, column->name), suffix);
    name = unused_name(scaffold, names, name);
    const char *sql = format_text(scaffold, "%s %s:%s%s", quote_if_needed(scaffold, column->name),
                                  before, name, after);
    write_entry(scaffold, "filters", names, name, yaml_scalar(scaffold, sql));
}

static void write_filters(scaffolder *scaffold)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < scaffold->table->indexes->len; i++) {
        const ks_index *index = ks_table_index(scaffold->table, i);
        const ks_column *column = find_column(scaffold, ks_index_at(index, 0)->column);
        if (index->is_partial || !is_listable(scaffold, ks_index_at(index, 0)) ||
            !g_hash_table_add(written, (void *)column))
            continue;
        if (holds_date(column)) {
            write_filter(scaffold, names, column, "_from", ">= ", "");
            write_filter(scaffold, names, column, "_before", "< ", "");
        } else {
            write_filter(scaffold, names, column, "", "IN (", ")");
        }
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

/* Returns whether the search has ended, because the table is found or the database is down. */
static bool try_table(scaffolder *scaffold, const char *schema, const char *name,
                      GError **first_failure)
{
    g_autoptr(GError) failure = NULL;
    scaffold->from = format_text(scaffold, "%s%s%s", schema ? schema : "", schema ? "." : "", name);
    scaffold->columns = describe_all(scaffold, &failure);
    if (scaffold->columns)
        scaffold->table = ks_table_read(scaffold->session, schema, name, &failure);
    bool is_final = scaffold->columns || ks_db_is_unavailable(failure);
    if (is_final || !*first_failure) {
        g_clear_error(first_failure);
        *first_failure = g_steal_pointer(&failure);
    }
    return is_final;
}

static const char *requote(scaffolder *scaffold, const char *written)
{
    g_autofree char *name = ks_unquote(written);
    return quote_if_needed(scaffold, name);
}

/*
 * The name is tried in its exact case, then unquoted so that the database folds it, and last as one
 * name that has its dots and quotes in it. Returns the table's own name.
 */
static const char *find_table(scaffolder *scaffold, const char *table, GError **error)
{
    enum { SCHEMA = 1, NAME };
    g_auto(GStrv) parts = ks_match_groups("^(?:" TABLE_PART "\\.)?" TABLE_PART "\\z", table, NAME);
    const char *schema = parts && parts[SCHEMA][0] ? parts[SCHEMA] : NULL;
    g_autoptr(GError) failure = NULL;
    if (!parts)
        ks_config_fail(&failure, table, "no table has this name; write NAME or SCHEMA.NAME");
    bool is_split =
        parts && (try_table(scaffold, schema ? requote(scaffold, schema) : NULL,
                            requote(scaffold, parts[NAME]), &failure) ||
                  (ks_is_column(table) && try_table(scaffold, schema, parts[NAME], &failure)));
    if (!is_split)
        try_table(scaffold, NULL, quote_if_needed(scaffold, table), &failure);
    if (failure) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    g_autofree char *name = is_split ? ks_unquote(parts[NAME]) : g_strdup(table);
    return format_text(scaffold, "%s", name);
}

/* SQLite takes any bytes as a name, while YAML and JSON take only Unicode. */
static bool check_encoding(const char *name, GError **error)
{
    g_autofree char *shown = g_utf8_make_valid(name, -1);
    return g_str_equal(shown, name) ||
           ks_config_fail(error, shown,
                          "this name is not UTF-8; rename it, or list a view that does");
}

char *ks_scaffold(ks_session *session, const char *database, const char *table, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_auto(scaffolder) scaffold = {
        .session = session, .text = g_string_chunk_new(1024), .out = out};
    if (!check_encoding(table, error) || (database && !check_encoding(database, error)) ||
        !ks_session_execute(session, "SELECT 1", error))
        return NULL;
    const char *name = find_table(&scaffold, table, error);
    if (!name)
        return NULL;
    for (guint i = 0; i < scaffold.columns->len; i++)
        if (!check_encoding(g_array_index(scaffold.columns, ks_column, i).name, error))
            return NULL;
    const char *list_key = choose_key(&scaffold);
    if (!list_key) {
        ks_config_fail(error, scaffold.from,
                       "a list needs a key, and here is no primary key, no unique index on columns "
                       "without NULLs and no column named id");
        return NULL;
    }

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
                    "    from: %s\n"
                    "    key: %s\n",
                    database ? yaml_scalar(&scaffold, database) : "\"${DATABASE_URL}\"",
                    sodium_bin2hex(hex, sizeof hex, key, sizeof key),
                    yaml_scalar(&scaffold, identifier(&scaffold, name)),
                    identifier(&scaffold, name), yaml_scalar(&scaffold, scaffold.from), list_key);
    write_fields(&scaffold);
    write_sorts(&scaffold);
    write_filters(&scaffold);
    g_string_append_printf(
        out, "    permission: public  # or, with openfga, {type: %s, relation: viewer}\n",
        identifier(&scaffold, name));
    return g_string_free(g_steal_pointer(&out), FALSE);
}
