/*
 * What the parts of a check share. `keysetd check` runs them all, and writes an SQL script: each
 * finding is a comment, and the statements that would mend it follow. At start-up only the parts
 * that can refuse a list run, and the first refusal is an error.
 *
 * All of this belongs to one thread. A part returns false once it has set the checker's error.
 */
#pragma once

#include "api/declared/check/survey.h"
#include "api/declared/indexes/advice.h"
#include "api/list.h"

/* What the checks of all lists share. It owns only the survey. */
typedef struct {
    ks_permissions *permissions;     /* NULL if the configuration has no OpenFGA. */
    ks_condition_survey *conditions; /* NULL until a list needs it. */
    GString *script;                 /* NULL at start-up. */
    unsigned faults;
    unsigned online_indexes; /* This many of the script's indexes could be built during writes. */
    unsigned blocking_indexes;
    int64_t timeout;    /* The configuration's limit on a statement. */
    int64_t time_spent; /* This long was spent on statements that read rows. */
} ks_check_report;

static inline void ks_check_report_clear(ks_check_report *report)
{
    ks_condition_survey_free(report->conditions);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_check_report, ks_check_report_clear)

typedef struct {
    ks_check_report *report;
    const ks_list *list;
    const ks_plan *plan;
    ks_session *session;
    GError **error;
} ks_checker;

static inline bool ks_checker_is_start_up(const ks_checker *check)
{
    return !check->report->script;
}

/* Adds a finding. At start-up it does nothing. */
void ks_checker_note(const ks_checker *check, bool is_fault, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Reports a fault with which the list must not be served. */
bool ks_checker_refuse(const ks_checker *check, const char *location, const char *format, ...)
    G_GNUC_PRINTF(3, 4) G_GNUC_WARN_UNUSED_RESULT;

/* Adds a finding with the advice's remark, and those of its statements that the script lacks. */
void ks_checker_advise(const ks_checker *check, bool is_fault, const char *finding,
                       const ks_index_advice *advice);

/*
 * Goes around a statement that may read any number of rows, and limits its time. At start-up that
 * time is short, and it shrinks once such statements have taken a few seconds in all.
 */
typedef struct {
    ks_session *session;
    int64_t began, deadline;
} ks_time_limit;

ks_time_limit ks_checker_limit_time(const ks_checker *check, ks_session *session);
void ks_checker_restore_time(const ks_checker *check, const ks_time_limit *limit);

/* On a table that is too large to search in time, this many rows are still compared. */
#define KS_FIRST_ROWS " LIMIT 10000"

/*
 * Runs such a statement with sample values. If it fails, that is noted and `rows` is NULL, since a
 * sample may be to blame. The caller frees the rows.
 */
bool ks_checker_search(const ks_checker *check, const char *sql, const char *sought,
                       ks_rows **rows) G_GNUC_WARN_UNUSED_RESULT;

/* Whether a statement failed only because it would have taken too long or given too much. */
bool ks_is_too_costly(const GError *failure);
