#include "api/permission/evaluator/reason.h"

/* A chain of a thousand folders would otherwise run off the screen. */
enum { MAX_INDENT = 30 };

static const char *const verdict_words[] = {
    [KS_DENIED] = "no", [KS_ALLOWED] = "yes", [KS_UNKNOWN] = "unknown"};

static void reason_free(gpointer data)
{
    ks_reason *reason = data;
    g_clear_pointer(&reason->grounds, g_ptr_array_unref);
    g_free(reason->text);
    g_free(reason);
}

GPtrArray *ks_reasons_new(void)
{
    return g_ptr_array_new_with_free_func(reason_free);
}

ks_reason *ks_reason_new(GPtrArray *owner, ks_verdict verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ks_reason *reason = g_new(ks_reason, 1);
    *reason = (ks_reason){verdict, g_strdup_vprintf(format, arguments), NULL};
    va_end(arguments);
    g_ptr_array_add(owner, reason);
    return reason;
}

void ks_reason_write_line(GString *out, ks_verdict verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_printf(out, "%s: ", verdict_words[verdict]);
    g_string_append_vprintf(out, format, arguments);
    g_string_append_c(out, '\n');
    va_end(arguments);
}

static void write_at(const ks_reason *reason, int depth, GHashTable *written, GString *out)
{
    const GPtrArray *grounds = reason->grounds;
    bool is_repeated = grounds && !g_hash_table_add(written, reason->grounds);
    g_string_append_printf(out, "%*s", 2 * MIN(depth, MAX_INDENT), "");
    ks_reason_write_line(out, reason->verdict, "%s%s", reason->text,
                         is_repeated ? " (see above)" : "");
    for (guint i = 0; grounds && !is_repeated && i < grounds->len; i++)
        write_at(grounds->pdata[i], depth + 1, written, out);
}

void ks_reason_write(const ks_reason *reason, GString *out)
{
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    write_at(reason, 0, written, out);
}
