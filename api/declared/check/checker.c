#include "api/declared/check/checker.h"

#include <string.h>

#include "api/declared/plan/parse.h"
#include "api/declared/plan/syntax.h"

enum {
    START_UP_TOTAL = 3 * G_USEC_PER_SEC,
    START_UP_MOST = G_USEC_PER_SEC,
    START_UP_LEAST = G_USEC_PER_SEC / 10,
};

void ks_checker_note(const ks_checker *check, bool is_fault, const char *format, ...)
{
    if (ks_checker_is_start_up(check))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_string_append_printf(check->report->script, "-- %s: %s\n", check->plan->config->name,
                           g_strdelimit(message, "\r\n", ' '));
    check->report->faults += is_fault;
}

bool ks_checker_refuse(const ks_checker *check, const char *location, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    ks_checker_note(check, true, "%s (%s)", message, location);
    return !ks_checker_is_start_up(check) || ks_config_fail(check->error, location, "list %s: %s",
                                                            check->plan->config->name, message);
}

/* Two lists may quote one table differently, and a unique index serves a sort as well. */
static char *normalise(const char *sql)
{
    GString *text = g_string_new(sql);
    g_string_replace(text, "`", "", 0);
    g_string_replace(text, "\nCREATE UNIQUE INDEX ", "\nCREATE INDEX ", 0);
    return g_string_free(text, FALSE);
}

static bool script_has(const GString *script, const char *statement)
{
    g_autofree char *line = g_strconcat("\n", statement, "\n", NULL);
    g_autofree char *wanted = normalise(line), *whole = normalise(script->str);
    return strstr(whole, wanted) != NULL;
}

/* Returns the name of a plain index, what comes before its last bracket, and what follows that. */
static GStrv split_index(const char *statement)
{
    return ks_match_groups("^CREATE INDEX (\\S+) (ON .*?)\\)((?: WHERE .*)?;)$", statement, 3);
}

static bool extends(GStrv longer, GStrv shorter)
{
    return g_str_has_prefix(longer[2], shorter[2]) && longer[2][strlen(shorter[2])] == ',' &&
           g_str_equal(longer[3], shorter[3]);
}

/*
 * Two lists may want the same index, one of them with more columns at the end. The longer serves
 * both. Returns whether the script now has an index that serves for `statement`.
 */
static bool share_index(GString *script, const char *statement)
{
    g_auto(GStrv) wanted = split_index(statement);
    g_auto(GStrv) lines = g_strsplit(script->str, "\n", 0);
    for (char **line = lines; wanted && *line; line++) {
        g_auto(GStrv) present = split_index(*line);
        if (present && extends(wanted, present)) {
            g_string_replace(script, *line, statement, 1);
            g_string_replace(script, present[1], wanted[1], 0);
        }
        if (present && (extends(wanted, present) || extends(present, wanted)))
            return true;
    }
    return false;
}

static void add_statement(ks_check_report *report, const char *statement, bool blocks_writes)
{
    g_auto(GStrv) index = ks_match_groups("^CREATE (UNIQUE )?(INDEX \\S+ )", statement, 2);
    if (!script_has(report->script, statement)) {
        if (share_index(report->script, statement))
            return;
        g_string_append_printf(report->script, "%s\n", statement);
        *(blocks_writes ? &report->blocking_indexes : &report->online_indexes) += index != NULL;
    } else if (index && index[1][0]) {
        g_autofree char *plain = g_strconcat("\nCREATE ", index[2], NULL);
        g_autofree char *unique = g_strconcat("\n", index[0], NULL);
        g_string_replace(report->script, plain, unique, 1);
    }
}

void ks_checker_advise(const ks_checker *check, bool is_fault, const char *finding,
                       const ks_index_advice *advice)
{
    g_autoptr(GString) text = g_string_new(finding);
    if (advice->remark)
        g_string_append_printf(text, ": %s", advice->remark);
    for (guint i = 0; i < advice->statements->len; i++) {
        const char *statement = advice->statements->pdata[i];
        g_auto(GStrv) index = ks_match_groups("^CREATE (?:UNIQUE )?INDEX (\\S+)", statement, 1);
        if (index && script_has(check->report->script, statement))
            g_string_append_printf(text, "; it needs the index %s, above", index[1]);
    }
    ks_checker_note(check, is_fault, "%s", text->str);
    for (guint i = 0; i < advice->statements->len; i++)
        add_statement(check->report, advice->statements->pdata[i], advice->blocks_writes);
}

ks_time_limit ks_checker_limit_time(const ks_checker *check, ks_session *session)
{
    /* A statement that ran out of time took its connection along, and a new one may be slow. */
    (void)!ks_session_ping(session, NULL);
    ks_time_limit limit = {session, g_get_monotonic_time(), session->deadline};
    int64_t allowed = check->report->timeout;
    if (ks_checker_is_start_up(check))
        allowed = CLAMP(START_UP_TOTAL - check->report->time_spent, START_UP_LEAST, START_UP_MOST);
    session->deadline = limit.began + allowed;
    return limit;
}

void ks_checker_restore_time(const ks_checker *check, const ks_time_limit *limit)
{
    int64_t spent = g_get_monotonic_time() - limit->began;
    check->report->time_spent += spent;
    limit->session->deadline = limit->deadline + spent;
}

bool ks_checker_search(const ks_checker *check, const char *sql, const char *sought, ks_rows **rows)
{
    g_auto(ks_params) samples;
    ks_plan_samples(check->plan, &samples);
    g_autoptr(GError) failure = NULL;
    ks_time_limit limit = ks_checker_limit_time(check, check->session);
    *rows = ks_session_select(check->session, sql, &samples, &failure);
    ks_checker_restore_time(check, &limit);

    if (ks_db_is_unavailable(failure) && !ks_is_too_costly(failure)) {
        g_propagate_error(check->error, g_steal_pointer(&failure));
        return false;
    }
    if (failure)
        ks_checker_note(check, false, "not all rows were searched for %s: %s", sought,
                        ks_is_too_costly(failure) ? "that takes longer than `timeout`"
                                                  : failure->message);
    return true;
}

bool ks_is_too_costly(const GError *failure)
{
    return g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_TIMEOUT) ||
           g_error_matches(failure, KS_DB_ERROR, KS_DB_ERROR_TOO_LARGE);
}
