#include "api/declared/check/trial.h"

#include <math.h>
#include <string.h>

#include "api/declared/candidates.h"
#include "api/declared/check/sample_request.h"
#include "api/declared/declared.h"
#include "api/scan/strategy.h"

#define NO_ROWS "1 = 0"

/* A list of this many values is bound in another way than one value is. */
enum { SEVERAL = 3 };

typedef struct {
    const ks_checker *check;
    bool reads_rows;     /* This is cleared once reading rows has proved to be slow. */
    const ks_plan *plan; /* This is the checker's, or a copy that has only one of its details. */
    const ks_detail_config *detail; /* This is that detail, or NULL. */
    ks_query *query;                /* The rest is about the request that is being tried. */
    const char *step;               /* This names the statement, for a finding. */
    GError *failure;
} trial_run;

typedef bool (*request_steps)(trial_run *trial);

static const ks_dialect *dialect_of(const trial_run *trial)
{
    return trial->check->plan->dialect;
}

static void forbid_rows(ks_query *query)
{
    for (ks_source *source = query->keyset.sources;
         source < query->keyset.sources + query->keyset.n_sources; source++)
        source->where = ks_query_and(query, source->where, NO_ROWS);
}

static bool is_from(const ks_position *position, const ks_value *value)
{
    for (size_t i = 0; position && i < position->count; i++)
        if (position->values[i].text == value->text)
            return true;
    return false;
}

/* The limit stays, because it cannot be NULL in a statement that runs unprepared. */
static void make_values_null(ks_sql *sql, const ks_position *kept)
{
    for (guint i = 0; i < sql->values->len; i++) {
        ks_value *value = &g_array_index(sql->values, ks_value, i);
        if (!is_from(kept, value) && !ks_sql_is_limit(sql, value))
            *value = KS_NULL_VALUE;
    }
}

/*
 * A type may reject a made-up value, which says nothing about the statement, and extensions do so
 * with any error code. The statement is then run with NULL for each value, except those of `real`,
 * a position that came from a row. That may be NULL.
 */
static ks_rows *run(trial_run *trial, ks_sql *sql, const ks_position *real)
{
    ks_session *session = &trial->query->session;
    ks_rows *rows =
        sql->text->len ? ks_session_query(session, sql, &trial->failure) : ks_rows_new();
    if (g_error_matches(trial->failure, KS_DB_ERROR, KS_DB_ERROR_VALUE) ||
        g_error_matches(trial->failure, KS_DB_ERROR, KS_DB_ERROR_QUERY)) {
        g_clear_error(&trial->failure);
        make_values_null(sql, real);
        rows = ks_session_query(session, sql, &trial->failure);
    }
    return ks_query_own(trial->query, rows, (GDestroyNotify)ks_rows_free);
}

static const ks_rows *seek(trial_run *trial, const ks_layout *layout, const ks_position *from,
                           bool is_real)
{
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect_of(trial));
    ks_keyset_seek(&sql, &trial->query->keyset, layout, from, trial->query->page_size + 1);
    return run(trial, &sql, is_real ? from : NULL);
}

static bool try_first_page(trial_run *trial)
{
    ks_layout layout = ks_keyset_layout(&trial->query->keyset, false);
    trial->step = "the first page";
    forbid_rows(trial->query);
    return seek(trial, &layout, &(ks_position){0}, false) != NULL;
}

static bool try_later_pages(trial_run *trial, const ks_layout *layout, ks_position from,
                            bool is_real)
{
    trial->step = "a later page";
    if (!seek(trial, layout, &from, is_real))
        return false;
    trial->step = "a previous page";
    from.backward = true;
    return seek(trial, layout, &from, is_real) != NULL;
}

/* A position says which source its row is from, so each source gets `count` of them. */
static ks_position *in_each_source(ks_query *query, const ks_position *position, size_t count)
{
    const ks_keyset *keyset = &query->keyset;
    ks_position *positions = ks_query_keep(query, g_new(ks_position, keyset->n_sources * count));
    for (size_t i = 0; i < keyset->n_sources * count; i++) {
        const char *rank =
            ks_query_keep(query, g_strdup_printf("%d", keyset->sources[i / count].rank));
        positions[i] = *position;
        for (size_t term = 0; term < keyset->n_terms; term++)
            if (!keyset->terms[term].sql)
                positions[i].values[term] = (ks_value){rank, strlen(rank), KS_INT};
    }
    return positions;
}

static bool try_fetch(trial_run *trial, const ks_position *position, size_t count)
{
    const ks_keyset *keyset = &trial->query->keyset;
    ks_layout layout = ks_keyset_layout(keyset, false);
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect_of(trial));
    ks_keyset_fetch(&sql, keyset, &layout, in_each_source(trial->query, position, count),
                    keyset->n_sources * count);
    trial->step = "a fetch by key";
    return run(trial, &sql, NULL) != NULL;
}

static bool try_search_for_ties(trial_run *trial, const ks_position *position)
{
    const ks_keyset *keyset = &trial->query->keyset;
    const ks_position *positions = in_each_source(trial->query, position, 1);
    trial->step = "a search for a repeated key";
    for (size_t i = 0; keyset->key_may_repeat && i < keyset->n_sources; i++) {
        g_auto(ks_sql) sql;
        ks_sql_init(&sql, dialect_of(trial));
        ks_keyset_rows_at(&sql, keyset, &positions[i]);
        if (!run(trial, &sql, NULL))
            return false;
    }
    return true;
}

static ks_value made_up_value(const ks_column *column)
{
    static const char *const texts[KS_TYPE_COUNT] = {
        [KS_DATE] = "2025-01-02",
        [KS_TIME] = "03:04:05",
        [KS_TIMESTAMP] = "2025-01-02 03:04:05",
        [KS_TIMESTAMPTZ] = "2025-01-02 03:04:05",
        [KS_UUID] = "00000000-0000-4000-8000-000000000000",
    };
    const char *text = column->labels ? column->labels[0] : texts[column->type];
    text = text ? text : "0";
    return (ks_value){text, strlen(text), column->type == KS_NULL ? KS_INT : column->type};
}

/* An empty table has no row to start a page from, so one is made up from the columns' types. A
 * detail's statement cannot be run again without its values, so it gets none that may be rejected.
 */
static ks_row make_up_row(trial_run *trial, const ks_layout *layout)
{
    ks_query *query = trial->query;
    g_auto(ks_sql) sql;
    ks_sql_init(&sql, dialect_of(trial));
    ks_keyset_seek(&sql, &query->keyset, layout, &(ks_position){0}, 1);
    make_values_null(&sql, NULL);
    GArray *columns = ks_session_describe(&query->session, &sql, &trial->failure);
    if (!ks_query_own(query, columns, (GDestroyNotify)g_array_unref))
        return NULL;
    ks_value *row = ks_query_keep(query, g_new(ks_value, columns->len));
    for (guint i = 0; i < columns->len; i++) {
        const ks_column *column = &g_array_index(columns, ks_column, i);
        row[i] = trial->detail && column->is_other_type && !column->labels ? KS_NULL_VALUE
                                                                           : made_up_value(column);
    }
    return row;
}

/* Reads as each strategy would, for a caller who has several values in every candidate column. */
static bool try_strategies(trial_run *trial, const ks_layout *layout, const ks_position *from)
{
    static const char *const samples[KS_TYPE_COUNT] = {[KS_INT] = "1",
                                                       [KS_TEXT] = "1",
                                                       [KS_BYTES] = "1",
                                                       [KS_DATE] = "2020-01-01",
                                                       [KS_UUID] =
                                                           "00000000-0000-4000-8000-000000000000"};
    ks_query *query = trial->query;
    g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(ks_candidate_set));
    ks_situation situation = {.query = query, .candidates = {.sets = sets}};
    for (guint i = 0; i < trial->plan->candidate_columns->len; i++) {
        const ks_candidate_column *column =
            &g_array_index(trial->plan->candidate_columns, ks_candidate_column, i);
        ks_type type = g_bit_nth_lsf(column->types, -1);
        g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(ks_value));
        while (values->len < SEVERAL)
            g_array_append_vals(values, &(ks_value){samples[type], strlen(samples[type]), type}, 1);
        ks_candidates_add(
            &situation.candidates,
            ks_declared_candidate_set(query, ks_declared_selection(query), column, values),
            1U << column->source);
    }
    for (ks_strategy strategy = KS_FILTER; strategy <= KS_MERGE; strategy++) {
        ks_step step = strategy == KS_FILTER ? ks_step_of_filter(&situation, 1, 1)
                                             : ks_step_of_direct(&situation, strategy, 1);
        if (isinf(step.cost) || (query->uses_text_index && strategy != KS_FILTER))
            continue;
        ks_keyset keyset = query->keyset;
        ks_step_apply(&step, &situation, &keyset);
        g_auto(ks_sql) sql;
        ks_sql_init(&sql, dialect_of(trial));
        trial->step = ks_query_keep(
            query, g_strconcat("a ", ks_strategy_names[strategy], " of the caller's rows", NULL));
        if (ks_keyset_seek(&sql, &keyset, layout, from, step.limit) && !run(trial, &sql, NULL))
            return false;
    }
    return true;
}

/* The rows are not read, so this tries the shape of every statement that the scan can choose. */
static bool try_all_shapes(trial_run *trial)
{
    ks_query *query = trial->query;
    ks_keyset *keyset = &query->keyset;
    ks_layout whole = ks_keyset_layout(keyset, false), narrow = ks_keyset_layout(keyset, true);
    ks_row row = try_first_page(trial) ? make_up_row(trial, &narrow) : NULL;
    if (!row)
        return false;
    ks_position position = {0};
    ks_position_at(&position, keyset, &narrow, row);
    ks_position at_nulls = position;
    bool is_nullable = false;
    for (size_t i = 0; i < keyset->n_terms; i++) {
        is_nullable |= keyset->terms[i].nullable;
        if (keyset->terms[i].nullable)
            at_nulls.values[i] = KS_NULL_VALUE;
    }
    if (!try_later_pages(trial, &whole, position, false) ||
        (is_nullable && !try_later_pages(trial, &whole, at_nulls, false)) ||
        !try_fetch(trial, &position, 1) || !try_fetch(trial, &position, SEVERAL) ||
        !try_search_for_ties(trial, &position))
        return false;
    if (!trial->plan->config->permission->relation && !trial->plan->memberships->len)
        return true;
    trial->step = "a scan for visible rows";
    return seek(trial, &narrow, &position, false) && try_strategies(trial, &whole, &position);
}

/* The planner has run the detail without values, so a rejected value is one that was made up. */
static bool attach_detail(trial_run *trial, ks_row row, size_t count, bool is_made_up)
{
    const ks_row rows[SEVERAL] = {row, row, row};
    trial->step =
        ks_query_keep(trial->query, g_strconcat("the detail ", trial->detail->name, NULL));
    if (trial->query->list->hooks->attach(trial->query, rows, count, &trial->failure))
        return true;
    if (is_made_up && g_error_matches(trial->failure, KS_DB_ERROR, KS_DB_ERROR_VALUE))
        g_clear_error(&trial->failure);
    return !trial->failure;
}

static bool try_detail(trial_run *trial)
{
    ks_query *query = trial->query;
    ks_layout layout = ks_keyset_layout(&query->keyset, false);
    forbid_rows(query);
    ks_row row = make_up_row(trial, &layout);
    if (!row)
        return false;
    ks_time_limit limit = ks_checker_limit_time(trial->check, &query->session);
    bool succeeded = attach_detail(trial, row, 1, true) && attach_detail(trial, row, SEVERAL, true);
    ks_checker_restore_time(trial->check, &limit);
    return succeeded;
}

/* An expression can fail on a row's value, and a type can refuse a value that it has printed. */
static bool read_real_pages(trial_run *trial)
{
    ks_layout layout = ks_keyset_layout(&trial->query->keyset, false);
    trial->step = "the first page";
    const ks_rows *rows = seek(trial, &layout, &(ks_position){0}, false);
    if (!rows || rows->count == 0)
        return rows != NULL;
    if (trial->detail)
        return attach_detail(trial, ks_rows_at(rows, 0), 1, trial->query->params.values->len > 0);
    ks_position position = {0};
    ks_position_at(&position, &trial->query->keyset, &layout, ks_rows_at(rows, rows->count - 1));
    return try_later_pages(trial, &layout, position, true);
}

static bool try_real_pages(trial_run *trial)
{
    if (!trial->reads_rows)
        return true;
    ks_time_limit limit = ks_checker_limit_time(trial->check, &trial->query->session);
    bool succeeded = read_real_pages(trial);
    ks_checker_restore_time(trial->check, &limit);
    return succeeded;
}

static char *describe_step(const trial_run *trial, const ks_sample_choice *choice)
{
    if (trial->detail)
        return g_strdup(trial->step);
    return g_strconcat(trial->step, " of sort ", choice->sort->name,
                       choice->has_all_filters ? " with all filters"
                       : choice->filter        ? " with the filter "
                                               : "",
                       choice->filter ? choice->filter->name : "", NULL);
}

static const char *location_of(const trial_run *trial, const ks_sample_choice *choice)
{
    const ks_plan *plan = trial->plan;
    if (trial->detail)
        return trial->detail->location;
    if (choice->filter)
        return choice->filter->location;
    if (!plan->config->sorts || choice->has_all_filters || choice->list_length != 1)
        return plan->config->location;
    return plan->config->sorts[choice->sort - &g_array_index(plan->sorts, ks_sort, 0)]->location;
}

/* Whether the list can still be examined. Clears `works` if the database rejects a statement. */
static bool try_request(trial_run *trial, const ks_sample_choice *choice, request_steps steps,
                        bool *works)
{
    const ks_checker *check = trial->check;
    if (!*works)
        return true;
    g_auto(ks_sample_request) request = ks_sample_request_make(check->plan, choice, check->session);
    g_auto(ks_query) query;
    ks_query_init(&query, check->list, &request, check->session->db);
    trial->query = &query;
    trial->step = "the parameters";
    bool succeeded =
        ks_declared_prepare_trial(&query, trial->plan, &trial->failure) && steps(trial);
    trial->query = NULL;
    check->session->deadline = query.session.deadline;
    g_autoptr(GError) failure = g_steal_pointer(&trial->failure);
    if (succeeded)
        return true;

    if (ks_db_is_unavailable(failure) && !ks_is_too_costly(failure)) {
        g_propagate_error(check->error, g_steal_pointer(&failure));
        return false;
    }
    g_autofree char *what = describe_step(trial, choice);
    if (ks_is_too_costly(failure) || failure->domain != KS_DB_ERROR) {
        ks_checker_note(check, false, "%s could not be tried: %s", what, failure->message);
        trial->reads_rows &= !ks_is_too_costly(failure);
        return true;
    }
    *works = false;
    return ks_checker_refuse(check, location_of(trial, choice), "the database rejects %s: %s", what,
                             failure->message);
}

static bool takes_list(const ks_plan *plan, const ks_filter_config *filter)
{
    for (guint i = 0; i < plan->inputs->len; i++) {
        const ks_input *input = &g_array_index(plan->inputs, ks_input, i);
        if (input->is_list && (input->filter == filter || (!filter && input->filter->required)))
            return true;
    }
    return false;
}

/* Tries the request's lists with several values, and its claims' lists with none. */
static bool try_list_lengths(trial_run *trial, ks_sample_choice choice, bool *works)
{
    if (!takes_list(trial->check->plan, choice.filter))
        return true;
    choice.list_length = SEVERAL;
    if (!try_request(trial, &choice, try_first_page, works))
        return false;
    choice.list_length = 0;
    return choice.filter || try_request(trial, &choice, try_first_page, works);
}

/* Where an index is forced, it depends on the sort and the filter together, so all pairs are tried.
 */
static bool try_filter(trial_run *trial, const GPtrArray *sorts, const ks_filter_config *filter,
                       bool *works)
{
    ks_sample_choice choice = {.sort = sorts->pdata[0], .filter = filter, .list_length = 1};
    if (!try_request(trial, &choice, try_first_page, works) ||
        !try_list_lengths(trial, choice, works) ||
        !try_request(trial, &choice, try_real_pages, works))
        return false;
    for (guint i = 1; i < sorts->len && dialect_of(trial)->force_index; i++) {
        choice.sort = sorts->pdata[i];
        if (!try_request(trial, &choice, try_first_page, works))
            return false;
    }
    return true;
}

/* Each detail is tried alone, so that a finding can name its line. */
static bool try_details(const trial_run *trial, const ks_sample_choice *choice)
{
    for (guint i = 0; i < trial->plan->details->len; i++) {
        g_autoptr(GArray) details = g_array_new(FALSE, FALSE, sizeof(ks_detail));
        g_array_append_val(details, g_array_index(trial->plan->details, ks_detail, i));
        ks_plan plan = *trial->plan;
        plan.details = details;
        trial_run alone = {.check = trial->check,
                           .reads_rows = trial->reads_rows,
                           .plan = &plan,
                           .detail = plan.config->details[i]};
        bool works = true;
        if (!try_request(&alone, choice, try_detail, &works) ||
            !try_request(&alone, choice, try_real_pages, &works))
            return false;
    }
    return true;
}

/* These are tried only with `sorts`, which work, so that one fault gives one finding. */
static bool try_filters_and_details(trial_run *trial, const GPtrArray *sorts)
{
    const ks_list_config *config = trial->check->plan->config;
    ks_sample_choice choice = {.sort = sorts->pdata[0], .list_length = 1};
    bool all_work = true;
    if (!try_list_lengths(trial, choice, &all_work) || !try_details(trial, &choice))
        return false;
    for (size_t i = 0; i < ks_array_length(config->filters); i++) {
        bool works = true;
        if (!config->filters[i]->required && !try_filter(trial, sorts, config->filters[i], &works))
            return false;
        all_work &= works;
    }
    choice.has_all_filters = true;
    return !config->filters || try_request(trial, &choice, try_all_shapes, &all_work);
}

bool ks_check_statements(const ks_checker *check)
{
    /* Each request takes a connection of its own, and the pool may have only one. */
    ks_session_end(check->session);
    trial_run trial = {
        .check = check, .plan = check->plan, .reads_rows = !ks_checker_is_start_up(check)};
    g_autoptr(GPtrArray) working_sorts = g_ptr_array_new();
    for (guint i = 0; i < check->plan->sorts->len; i++) {
        ks_sample_choice choice = {.sort = &g_array_index(check->plan->sorts, ks_sort, i),
                                   .list_length = 1};
        bool works = true;
        if (!try_request(&trial, &choice, try_all_shapes, &works) ||
            !try_request(&trial, &choice, try_real_pages, &works))
            return false;
        if (works)
            g_ptr_array_add(working_sorts, (void *)choice.sort);
    }
    return working_sorts->len == 0 || try_filters_and_details(&trial, working_sorts);
}
