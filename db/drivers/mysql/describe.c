#include "db/drivers/mysql/describe.h"

#include <string.h>

enum { BINARY_CHARSET = 63, UNFIXED_DECIMALS = 31, VECTOR = 242 };

ks_type ks_mysql_type(const MYSQL_FIELD *field)
{
    switch (field->type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_YEAR:
    case MYSQL_TYPE_BIT:
        return KS_INT;
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
        return KS_DECIMAL;
    case MYSQL_TYPE_FLOAT:
        return KS_FLOAT;
    case MYSQL_TYPE_DOUBLE:
        return KS_DOUBLE;
    case MYSQL_TYPE_DATE:
        return KS_DATE;
    case MYSQL_TYPE_TIME:
        return KS_TIME;
    case MYSQL_TYPE_DATETIME:
        return KS_TIMESTAMP;
    case MYSQL_TYPE_TIMESTAMP:
        return KS_TIMESTAMPTZ;
    case MYSQL_TYPE_JSON:
        return KS_JSON;
    default:
        return field->charsetnr == BINARY_CHARSET ? KS_BYTES : KS_TEXT;
    }
}

static bool has_attribute(const MYSQL_FIELD *field, enum mariadb_field_attr_t name,
                          const char *value)
{
    MARIADB_CONST_STRING found;
    return mariadb_field_attr(&found, field, name) == 0 && found.length == strlen(value) &&
           memcmp(found.str, value, found.length) == 0;
}

static char *escape(MYSQL *mysql, const char *name)
{
    char *text = g_malloc(2 * strlen(name) + 1);
    mysql_real_escape_string(mysql, text, name, strlen(name));
    return text;
}

/*
 * Only the catalog has an enum's labels, as in enum('a','it''s'). Returns NULL if it lacks them, or
 * may have altered them: it writes ? for an emoji, and a label with a NUL cannot be kept here.
 */
static GStrv read_labels(MYSQL *mysql, const MYSQL_FIELD *field)
{
    g_autofree char *schema = escape(mysql, field->db), *table = escape(mysql, field->org_table),
                    *name = escape(mysql, field->org_name);
    g_autofree char *query =
        g_strdup_printf("SELECT column_type FROM information_schema.columns"
                        " WHERE table_schema = '%s' AND table_name = '%s' AND column_name = '%s'",
                        schema, table, name);
    g_autofree char *type = ks_mysql_query_value(mysql, query);
    if (!type || !g_str_has_prefix(type, "enum(") || strchr(type, '?') || strstr(type, "\\0"))
        return NULL;
    g_auto(GStrv) parts = g_regex_split_simple("'((?:[^']|'')*)'", type, 0, 0);

    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();
    for (guint i = 1; i < g_strv_length(parts); i += 2) {
        g_autoptr(GString) label = g_string_new(parts[i]);
        g_string_replace(label, "''", "'", 0);
        g_autofree char *unescaped = g_strcompress(label->str);
        g_strv_builder_add(labels, unescaped);
    }
    return g_strv_builder_end(labels);
}

/* The client library crashes on a value of a type that is newer than those it knows. */
static const char *unreadable_remedy(const MYSQL_FIELD *field)
{
    if (field->type <= MYSQL_TYPE_BIT || field->type >= MYSQL_TYPE_JSON)
        return NULL;
    return (int)field->type == VECTOR ? "convert it with VECTOR_TO_STRING()" : "CAST it AS CHAR";
}

bool ks_mysql_can_read(const MYSQL_FIELD *fields, size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (unreadable_remedy(&fields[i])) {
            g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_SCHEMA,
                        "mysql: the type of %s cannot be read; %s", fields[i].name,
                        unreadable_remedy(&fields[i]));
            return false;
        }
    }
    return true;
}

static bool is_in_table(MYSQL *mysql, const MYSQL_FIELD *field)
{
    g_autofree char *schema = escape(mysql, field->db), *table = escape(mysql, field->org_table);
    g_autofree char *query = g_strdup_printf("SELECT table_type FROM information_schema.tables"
                                             " WHERE table_schema = '%s' AND table_name = '%s'",
                                             schema, table);
    g_autofree char *type = ks_mysql_query_value(mysql, query);
    return type && !g_str_equal(type, "VIEW");
}

/*
 * A computed BIT arrives as bytes or as digits, depending on the plan. A value that is computed
 * from a FLOAT(M, D) is rounded to D places under some plans and not under others.
 */
static const char *exact_suffix(MYSQL *mysql, const MYSQL_FIELD *field)
{
    bool is_real = field->type == MYSQL_TYPE_FLOAT || field->type == MYSQL_TYPE_DOUBLE;
    const char *suffix = field->type == MYSQL_TYPE_BIT && field->length > 1 ? " + 0"
                         : is_real && field->decimals < UNFIXED_DECIMALS    ? " + 0e0"
                                                                            : NULL;
    return suffix && !is_in_table(mysql, field) ? suffix : NULL;
}

static ks_column describe_column(MYSQL *mysql, const MYSQL_FIELD *field)
{
    ks_column column = {
        .name = g_strdup(field->name),
        .type = ks_mysql_type(field),
        .not_null = field->flags & NOT_NULL_FLAG,
        .is_year = field->type == MYSQL_TYPE_YEAR,
        .is_set = field->flags & SET_FLAG,
        .unreadable_remedy = unreadable_remedy(field),
        .exact_suffix = exact_suffix(mysql, field),
        .scale = field->decimals,
        .max_length = field->length / (field->charsetnr == BINARY_CHARSET ? 1 : 4),
    };
    if (field->flags & ENUM_FLAG) {
        column.labels = read_labels(mysql, field);
        column.is_set = !column.labels;
    }
    if ((field->type == MYSQL_TYPE_TINY || field->type == MYSQL_TYPE_BIT) && field->length == 1)
        column.type = KS_BOOL;
    else if (has_attribute(field, MARIADB_FIELD_ATTR_FORMAT_NAME, "json"))
        column.type = KS_JSON;
    else if (has_attribute(field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME, "uuid"))
        column.type = KS_UUID;

    MARIADB_CONST_STRING type_name;
    if (column.type == KS_TEXT &&
        mariadb_field_attr(&type_name, field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME) == 0 &&
        type_name.length)
        column.own_order = g_strndup(type_name.str, type_name.length);
    return column;
}

void ks_mysql_describe_columns(MYSQL *mysql, const MYSQL_FIELD *fields, size_t count,
                               GArray *columns)
{
    for (size_t i = 0; columns && i < count; i++) {
        ks_column column = describe_column(mysql, &fields[i]);
        g_array_append_val(columns, column);
    }
}

/* The server describes the columns as they are now, even for a statement prepared earlier. */
void ks_mysql_sign_columns(const MYSQL_FIELD *fields, ks_rows *rows)
{
    for (size_t i = 0; i < rows->width; i++) {
        const MYSQL_FIELD *field = &fields[i];
        uint32_t facts[] = {field->type << 8 | field->decimals, field->flags, field->length};
        rows->signature = ks_hash_add(rows->signature, facts, sizeof facts);
    }
}

size_t ks_mysql_format_bits(char out[KS_SCALAR_SIZE], const MYSQL_FIELD *field, const char *bytes,
                            size_t length)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < length; i++)
        bits = bits << 8 | (guchar)bytes[i];
    /* A computed BIT(1) may arrive as a digit, whose lowest bit is its value too. */
    return ks_format_uint(out, field->length == 1 ? bits & 1 : bits);
}
