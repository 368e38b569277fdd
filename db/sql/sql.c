#include "db/sql/sql.h"

#include <string.h>

#include "db/sql/predicate.h"

typedef struct {
    const char *name;
    size_t first;
    size_t count;
    bool is_unindexed;
} entry;

void ks_params_init(ks_params *params)
{
    params->entries = g_array_sized_new(FALSE, FALSE, sizeof(entry), 8);
    params->values = g_array_sized_new(FALSE, FALSE, sizeof(ks_value), 8);
    params->text = g_string_chunk_new(256);
}

void ks_params_clear(ks_params *params)
{
    g_clear_pointer(&params->entries, g_array_unref);
    g_clear_pointer(&params->values, g_array_unref);
    g_clear_pointer(&params->text, g_string_chunk_free);
}

void ks_params_begin(ks_params *params, const char *name)
{
    entry added = {.name = name, .first = params->values->len};
    g_array_append_val(params->entries, added);
}

void ks_params_add(ks_params *params, const ks_value *value)
{
    g_assert(params->entries->len > 0);
    ks_value copy = *value;
    copy.text = g_string_chunk_insert_len(params->text, value->text, value->length);
    g_array_append_val(params->values, copy);
    g_array_index(params->entries, entry, params->entries->len - 1).count++;
}

void ks_params_add_int(ks_params *params, int64_t number)
{
    char text[KS_SCALAR_SIZE];
    ks_params_add(params, &(ks_value){text, ks_format_int(text, number), KS_INT});
}

void ks_params_add_text(ks_params *params, const char *text)
{
    ks_params_add(params, &(ks_value){text, strlen(text), KS_TEXT});
}

void ks_params_mark_unindexed(ks_params *params)
{
    g_array_index(params->entries, entry, params->entries->len - 1).is_unindexed = true;
}

void ks_params_set_int(ks_params *params, const char *name, int64_t number)
{
    ks_params_begin(params, name);
    ks_params_add_int(params, number);
}

void ks_params_set_text(ks_params *params, const char *name, const char *text)
{
    ks_params_begin(params, name);
    ks_params_add_text(params, text);
}

/* If a name was set twice, the later entry counts. */
static const entry *find_entry(const ks_params *params, const char *name, size_t length)
{
    for (size_t i = params ? params->entries->len : 0; i-- > 0;) {
        const entry *candidate = &g_array_index(params->entries, entry, i);
        if (strncmp(candidate->name, name, length) == 0 && candidate->name[length] == '\0')
            return candidate;
    }
    g_error("SQL names :%.*s, which was never set", (int)length, name);
}

size_t ks_params_count(const ks_params *params, const char *name)
{
    return find_entry(params, name, strlen(name))->count;
}

void ks_sql_init(ks_sql *sql, const ks_dialect *dialect)
{
    *sql = (ks_sql){.dialect = dialect};
    sql->text = g_string_sized_new(1000);
    sql->values = g_array_sized_new(FALSE, FALSE, sizeof(ks_value), 16);
}

void ks_sql_clear(ks_sql *sql)
{
    if (sql->text)
        g_string_free(g_steal_pointer(&sql->text), TRUE);
    g_clear_pointer(&sql->values, g_array_unref);
    g_clear_slist(&sql->texts, g_free);
}

void ks_sql_add_int(ks_sql *sql, int64_t number)
{
    char text[KS_SCALAR_SIZE];
    g_string_append_len(sql->text, text, (gssize)ks_format_int(text, number));
}

void ks_sql_bind(ks_sql *sql, const ks_value *value)
{
    g_array_append_vals(sql->values, value, 1);
    const ks_dialect *dialect = sql->dialect;
    if (value->type == KS_INT && dialect->before_integer)
        ks_sql_add(sql, dialect->before_integer);
    g_string_append_c(sql->text, dialect->numbered_values ? '$' : '?');
    if (dialect->numbered_values)
        ks_sql_add_int(sql, sql->values->len);
    if (value->type == KS_INT && dialect->after_integer)
        ks_sql_add(sql, dialect->after_integer);
}

void ks_sql_add_limit(ks_sql *sql, size_t limit)
{
    ks_sql_add(sql, " LIMIT ");
    if (!sql->dialect->binds_limit) {
        ks_sql_add_int(sql, (int64_t)limit);
        return;
    }
    char *text = g_strdup_printf("%zu", limit);
    sql->texts = g_slist_prepend(sql->texts, text);
    ks_sql_bind(sql, &(ks_value){text, strlen(text), KS_INT});
}

bool ks_sql_is_limit(const ks_sql *sql, const ks_value *value)
{
    return value->type == KS_INT && g_slist_find(sql->texts, value->text);
}

size_t ks_sql_list_length(size_t count)
{
    if (count <= 2)
        return count;
    /* Up to 16 the lengths are powers of two. Above that there are four for each doubling. */
    size_t power = (size_t)1 << g_bit_storage(count - 1),
           granularity = power <= 16 ? power : power / 8;
    return (count + granularity - 1) / granularity * granularity;
}

/* Like the databases, this counts every character beyond ASCII as a letter. */
static bool is_name_char(char c)
{
    return g_ascii_isalnum(c) || c == '_' || (guchar)c >= 0x80;
}

/*
 * If the text before `end` ends with `word` and any spaces, returns where the word starts; else 0.
 */
static size_t find_last_word(const char *text, size_t end, const char *word)
{
    size_t length = strlen(word);
    while (end > 0 && g_ascii_isspace(text[end - 1]))
        end--;
    bool is_there = end > length && g_ascii_strncasecmp(text + end - length, word, length) == 0 &&
                    !(is_name_char(word[0]) && is_name_char(text[end - length - 1]));
    return is_there ? end - length : 0;
}

static size_t find_trailing_in(const GString *text)
{
    return find_last_word(text->str, find_last_word(text->str, text->len, "("), "IN");
}

static size_t find_trailing_not_in(const GString *text)
{
    return find_last_word(text->str, find_trailing_in(text), "NOT");
}

/*
 * If the text ends with `[NOT] IN (`, turns that into a comparison with an array and returns true.
 */
static bool convert_in_to_any(GString *text)
{
    size_t in = find_trailing_in(text), negation = find_trailing_not_in(text);
    if (in)
        g_string_append(g_string_truncate(text, negation ? negation : in),
                        negation ? " <> ALL(" : " = ANY(");
    return in > 0;
}

void ks_sql_append_array_item(GString *array, const char *text)
{
    g_string_append_c(array, '"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            g_string_append_c(array, '\\');
        g_string_append_c(array, *text);
    }
    g_string_append_c(array, '"');
}

static void add_array_element(GString *array, const ks_value *value)
{
    g_string_append_c(array, array->len ? ',' : '{');
    if (value->type == KS_INT) {
        g_string_append_len(array, value->text, value->length);
        return;
    }
    if (value->type != KS_BYTES) {
        ks_sql_append_array_item(array, value->text);
        return;
    }
    g_string_append(array, "\"\\\\x");
    for (size_t i = 0; i < value->length; i++)
        g_string_append_printf(array, "%02x", (guchar)value->text[i]);
    g_string_append_c(array, '"');
}

GString *ks_sql_array_text(const ks_value *values, size_t count)
{
    g_assert(count > 0);
    GString *array = g_string_sized_new(count * (values->length + 4));
    for (size_t i = 0; i < count; i++)
        add_array_element(array, &values[i]);
    return g_string_append_c(array, '}');
}

static void bind_array(ks_sql *sql, const ks_value *values, size_t count)
{
    g_assert(values);
    GString *array = ks_sql_array_text(values, count);
    ks_sql_bind(sql, &(ks_value){array->str, array->len, KS_TEXT});
    if (values->type == KS_INT && sql->dialect->after_integer_array)
        ks_sql_add(sql, sql->dialect->after_integer_array);
    sql->texts = g_slist_prepend(sql->texts, g_string_free(array, FALSE));
}

/* Collations may ignore accents, control characters and trailing spaces, as well as case. */
static bool is_plain_text(const ks_value *value)
{
    for (size_t i = 0; i < value->length; i++)
        if (!g_ascii_isprint(value->text[i]))
            return false;
    return value->type == KS_TEXT && value->length && value->text[value->length - 1] != ' ';
}

static bool surely_differ(const ks_value *a, const ks_value *b)
{
    if (a->type == b->type && ks_type_has_one_spelling(a->type))
        return !ks_value_identical(a, b);
    return is_plain_text(a) && is_plain_text(b) &&
           (a->length != b->length || g_ascii_strncasecmp(a->text, b->text, a->length) != 0);
}

static bool may_all_be_equal(const ks_value *values, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (surely_differ(&values[i - 1], &values[i]))
            return false;
    return count > 1;
}

void ks_sql_bind_list(ks_sql *sql, const ks_value *values, size_t count)
{
    if (count > 2 && sql->dialect->binds_arrays && convert_in_to_any(sql->text)) {
        bind_array(sql, values, count);
        return;
    }
    /* NOT IN (NULL) would hold for no row, where it should hold for all. */
    if (count == 0 && find_trailing_not_in(sql->text)) {
        if (sql->dialect->binds_arrays)
            convert_in_to_any(sql->text);
        ks_sql_add(sql, sql->dialect->empty_list);
    } else if (count == 0) {
        ks_sql_add(sql, "NULL");
    }
    sql->may_list_equal_values |= may_all_be_equal(values, count);
    for (size_t i = 0, length = ks_sql_list_length(count); i < length; i++) {
        if (i > 0)
            g_string_append_c(sql->text, ',');
        ks_sql_bind(sql, &values[MIN(i, count - 1)]);
    }
}

/* `wrapper` ends at a closing brace. NULL is written in place of a value that is NULL. */
static void bind_wrapped(ks_sql *sql, const ks_value *value, const char *wrapper)
{
    if (g_str_has_prefix(wrapper, KS_IF_TEXT))
        wrapper = value && value->type == KS_TEXT ? wrapper + strlen(KS_IF_TEXT) : "?}";
    for (; *wrapper != '}'; wrapper++) {
        if (*wrapper != '?')
            g_string_append_c(sql->text, *wrapper);
        else if (value)
            ks_sql_bind(sql, value);
        else
            ks_sql_add(sql, "NULL");
    }
}

static void bind_placeholder(ks_sql *sql, const ks_params *params, const char *at, size_t length)
{
    const char *brace = at[length - 1] == '}' ? memchr(at, '{', length) : NULL,
               *after = at + length;
    const entry *param = find_entry(params, at + 1, (brace ? brace : after) - at - 1);
    const ks_value *values =
        param->count ? &g_array_index(params->values, ks_value, param->first) : NULL;
    /* An empty parameter is an empty list only in the brackets of an IN. Elsewhere it is NULL. */
    bool is_empty_list =
        !values && after[strspn(after, " \t\r\n")] == ')' && find_trailing_in(sql->text);
    guint first_bound = sql->values->len;
    if (is_empty_list || (values && !brace)) {
        ks_sql_bind_list(sql, values, param->count);
    } else if (!values) {
        bind_wrapped(sql, NULL, brace ? brace + 1 : "?}");
    } else {
        sql->may_list_equal_values |= may_all_be_equal(values, param->count);
        for (size_t i = 0, count = ks_sql_list_length(param->count); i < count; i++) {
            ks_sql_add(sql, i ? "," : "");
            bind_wrapped(sql, &values[MIN(i, param->count - 1)], brace + 1);
        }
    }
    for (guint i = first_bound; param->is_unindexed && i < MIN(sql->values->len, 64); i++)
        sql->unindexed |= UINT64_C(1) << i;
}

void ks_sql_bind_item(ks_sql *sql, const char *placeholder, const ks_params *params, size_t index)
{
    size_t length = strcspn(placeholder, "{");
    const entry *param = find_entry(params, placeholder + 1, length - 1);
    const ks_value *value = index < param->count
                                ? &g_array_index(params->values, ks_value, param->first + index)
                                : &KS_NULL_VALUE;
    bind_wrapped(sql, value, placeholder[length] ? placeholder + length + 1 : "?}");
}

static size_t name_length(const char *at)
{
    size_t length = 0;
    while (is_name_char(at[length]))
        length++;
    return length;
}

/* A doubled quote needs no rule of its own: it reads as two strings side by side. */
static size_t quoted_length(const char *at, bool backslash_escapes)
{
    size_t length = 1;
    while (at[length] && at[length] != at[0])
        length += backslash_escapes && at[length] == '\\' && at[length + 1] ? 2 : 1;
    return at[length] ? length + 1 : length;
}

/* Returns the length through the first `closer` after `at + skip`, or of all the rest if none. */
static size_t length_through(const char *at, size_t skip, const char *closer, size_t closer_length)
{
    const char *end = memmem(at + skip, strlen(at + skip), closer, closer_length);
    return end ? (size_t)(end - at) + closer_length : strlen(at);
}

static bool starts_line_comment(const ks_dialect *dialect, const char *at)
{
    if (at[0] == '-' && at[1] == '-')
        return !dialect->has_hash_comments || (guchar)at[2] <= ' ';
    return at[0] == '#' && dialect->has_hash_comments;
}

ks_token ks_sql_token(const ks_dialect *dialect, const char *fragment, const char *at,
                      size_t *length)
{
    char before = at > fragment ? at[-1] : ' ';

    if (at[0] == '\'' || at[0] == '"') {
        bool is_escape_string = dialect->has_escape_strings && g_ascii_toupper(before) == 'E' &&
                                (at - fragment == 1 || !is_name_char(at[-2]));
        *length = quoted_length(at, dialect->backslash_escapes || is_escape_string);
        return KS_TOKEN_STRING;
    }
    if (at[0] == '`') {
        *length = 0;
        while (at[*length] == '`')
            *length += quoted_length(at + *length, false);
        return KS_TOKEN_NAME;
    }
    if (at[0] == '$' && dialect->has_dollar_quotes && !is_name_char(before) &&
        at[1 + name_length(at + 1)] == '$') {
        size_t tag = name_length(at + 1) + 2;
        *length = length_through(at, tag, at, tag);
        return KS_TOKEN_STRING;
    }
    if (starts_line_comment(dialect, at) || (at[0] == '/' && at[1] == '*')) {
        *length = at[0] == '/' ? length_through(at, 2, "*/", 2) : length_through(at, 1, "\n", 1);
        return KS_TOKEN_COMMENT;
    }
    /* A colon starts no placeholder in the cast `::`, or in a slice such as a[1:n]. */
    if (at[0] == ':' && before != ':' && !is_name_char(before) && is_name_char(at[1]) &&
        !g_ascii_isdigit(at[1])) {
        *length = 0;
        do
            *length += 1 + name_length(at + *length + 1);
        while (at[*length] == '.' && is_name_char(at[*length + 1]));
        if (at[*length] == '{' && strchr(at, '}'))
            *length = length_through(at, *length, "}", 1);
        return KS_TOKEN_PLACEHOLDER;
    }
    *length = 1 + strcspn(at + 1, "'\"`$-/:#");
    return KS_TOKEN_PLAIN;
}

char *ks_quote(const char *name)
{
    GString *quoted = g_string_new(name);
    g_string_replace(quoted, "`", "``", 0);
    return g_string_free(g_string_append_c(g_string_prepend_c(quoted, '`'), '`'), FALSE);
}

char *ks_unquote(const char *name)
{
    if (name[0] != '"' && name[0] != '`')
        return g_strdup(name);
    GString *bare = g_string_new(NULL);
    for (const char *at = name + 1; at[0] && at[1]; at += *at == name[0] ? 2 : 1)
        g_string_append_c(bare, *at);
    return g_string_free(bare, FALSE);
}

/* Rewrites a name in backticks with the dialect's quote, which is doubled inside the name. */
static void add_quoted_name(ks_sql *sql, const char *name, size_t length)
{
    char quote = sql->dialect->quote;
    g_string_append_c(sql->text, quote);
    for (size_t i = 1; i + 1 < length; i += name[i] == '`' ? 2 : 1) {
        if (name[i] == quote)
            g_string_append_c(sql->text, quote);
        g_string_append_c(sql->text, name[i]);
    }
    g_string_append_c(sql->text, quote);
}

void ks_sql_expand(ks_sql *sql, const char *fragment, const ks_params *params)
{
    size_t length;
    for (const char *at = fragment; *at; at += length) {
        switch (ks_sql_token(sql->dialect, fragment, at, &length)) {
        case KS_TOKEN_PLAIN:
        case KS_TOKEN_STRING:
            g_string_append_len(sql->text, at, (gssize)length);
            break;
        case KS_TOKEN_NAME:
            add_quoted_name(sql, at, length);
            break;
        case KS_TOKEN_COMMENT:
            sql->is_single_use |= g_str_has_prefix(at, KS_SINGLE_USE);
            g_string_append_c(sql->text, ' ');
            break;
        case KS_TOKEN_PLACEHOLDER:
            bind_placeholder(sql, params, at, length);
            break;
        }
    }
}
