#include "api/declared/list_permission.h"

#include <sodium.h>
#include <string.h>

#include "api/declared/arguments.h"
#include "api/declared/contextual_tuples.h"
#include "api/permission/evaluator/reason.h"

/* A BatchCheck item costs OpenFGA far more than a row costs the database, so scans end sooner. */
enum { REMOTE_SCAN_BUDGET = 2000 };

static void add_need(ks_needs *needs, const char *object, const char *relation,
                     ks_config_text *const *row_relations)
{
    g_autofree char *type = g_strndup(object, strcspn(object, ":"));
    ks_question question = {.type = type, .relation = relation};
    for (size_t i = 0; row_relations && row_relations[i] && i < KS_MAX_ROW_RELATIONS; i++)
        if (row_relations[i]->name)
            question.row_relations[question.n_row_relations++].name = row_relations[i]->name;
    ks_needs_add(needs, &question);
}

void ks_list_permission_add_needs(const ks_permission_config *config, ks_needs *needs)
{
    ks_config_text *const *objects = config->type ? config->type : config->object;
    for (size_t i = 0; i < ks_array_length(objects); i++) {
        if (config->relation)
            add_need(needs, objects[i]->text, config->relation, config->row_relations);
        for (size_t j = 0; j < ks_array_length(config->include); j++)
            add_need(needs, objects[i]->text, config->include[j]->text, config->row_relations);
    }
    if (config->entry)
        add_need(needs, config->entry->object, config->entry->relation, NULL);
}

static const char *input_text(const ks_list_permission *permission, const char *name)
{
    const ks_request *request = permission->query->request;
    const char *text = ks_argument_find(request->path_arguments, name);
    return text ? text
                : ks_declared_claim_text(permission->query,
                                         ks_declared_claim(request, permission->auth, name));
}

static void read_inputs(const ks_list_permission *permission, const ks_id_template *template,
                        const char **values)
{
    g_assert(template->id->n_names <= KS_MAX_TERMS);
    for (size_t i = 0; i < template->id->n_names; i++)
        values[i] = template->columns[i] < 0
                        ? input_text(permission, ks_template_name(template->id, i))
                        : NULL;
}

/* A claim has no text if it is an array or an object. */
static const char *describe_claim(const ks_list_permission *permission, const char *name)
{
    return json_is_array(ks_declared_claim(permission->query->request, permission->auth, name))
               ? "is an array, not one value"
               : "is an object, not one value";
}

/* The message leaves the value out, because a claim may be private. */
static bool fail_input(const ks_list_permission *permission, const char *setting, const char *name,
                       const char *cause, GError **error)
{
    if (ks_plan_input(permission->plan, name)->origin == KS_FROM_PATH)
        return ks_api_fail(error, KS_API_FORBIDDEN,
                           "The path's %s %s, so it cannot be part of an OpenFGA id.", name, cause);
    return ks_api_fail(error, KS_API_FORBIDDEN,
                       "The login's %s %s, so the list's permission.%s cannot use it. Log in with "
                       "another value, or make that setting use another claim.",
                       name, cause, setting);
}

static bool check_inputs(const ks_list_permission *permission, const char *setting,
                         const ks_id_template *template, const char **values, GError **error)
{
    read_inputs(permission, template, values);
    for (size_t i = 0; i < template->id->n_names; i++) {
        const char *name = ks_template_name(template->id, i);
        const char *cause = template->columns[i] >= 0 ? NULL
                            : values[i] ? ks_template_refusal(template->id, i, values[i])
                                        : describe_claim(permission, name);
        if (cause)
            return fail_input(permission, setting, name, cause, error);
    }
    return true;
}

/* Returns TYPE:ID for a template that has no columns. */
static const char *reference_of(const ks_list_permission *permission, const char *setting,
                                const ks_id_template *template, GError **error)
{
    const char *values[KS_MAX_TERMS];
    if (!check_inputs(permission, setting, template, values, error))
        return NULL;
    GString *text = g_string_append_c(g_string_new(template->type), ':');
    ks_template_fill(template->id, values, text);
    return ks_query_keep(permission->query, g_string_free(text, FALSE));
}

static bool check_entry(const ks_list_permission *permission, GError **error)
{
    const ks_id_template *entry = &permission->plan->entry;
    const char *relation = permission->plan->config->permission->entry->relation;
    const char *object = reference_of(permission, "entry", entry, error);
    if (!object)
        return false;
    const char *id = object + strlen(entry->type) + 1;
    bool allowed = false;
    ks_question question = {.type = entry->type, .relation = relation};
    return ks_permission_session_check(permission->session, &question, &id, 1, &allowed, error) &&
           (allowed || ks_api_fail(error, KS_API_FORBIDDEN, "You may not list this."));
}

static void release_connection(void *query)
{
    ks_session_end(&((ks_query *)query)->session);
}

bool ks_list_permission_open(ks_list_permission *permission, ks_permissions *permissions,
                             GError **error)
{
    ks_query *query = permission->query;
    const ks_plan *plan = permission->plan;
    const char *user = reference_of(permission, "user", &plan->user, error);
    if (!user)
        return false;
    if (!ks_parse_user(user, &(ks_reference){0}, NULL))
        return ks_api_fail(error, KS_API_FORBIDDEN,
                           "The list's permission.user gives this login a name that %s, which "
                           "OpenFGA does not take. Make that setting use another claim.",
                           g_utf8_strlen(user, -1) > KS_MAX_USER ? "is too long"
                                                                 : "has a control character");
    const char *values[KS_MAX_TERMS];
    for (size_t source = 0; source < plan->n_sources; source++)
        for (size_t i = 0; i < plan->n_row_ids; i++)
            if (!check_inputs(permission, i ? "row_relations" : "object", &plan->row_ids[source][i],
                              values, error))
                return false;
    ks_permission_request request = {.permissions = permissions,
                                     .user = user,
                                     .arrived = query->request->arrived,
                                     .deadline = query->request->deadline,
                                     .may_be_provisional = query->may_be_provisional,
                                     .before_asking_server = release_connection,
                                     .data = query};
    permission->context = ks_list_context_read(query, plan, permission->auth, error);
    if (!permission->context ||
        !ks_contextual_tuples_read(query, plan, permission->auth, &request, error))
        return false;
    request.context = permission->context->of_request;

    ks_session_end(&query->session);
    permission->session = ks_permission_session_new(&request, error);
    if (!ks_query_own(query, permission->session, (GDestroyNotify)ks_permission_session_free))
        return false;

    const ks_permission_config *config = plan->config->permission;
    query->is_filtered = config->relation != NULL;
    query->check_is_costly = ks_permission_session_is_remote(permission->session);
    if (query->check_is_costly)
        query->scan_budget = MIN(query->scan_budget, REMOTE_SCAN_BUDGET);
    return !config->entry || check_entry(permission, error);
}

/* Bytes are written in hex. Text that holds a NUL gives NULL, because it would be cut short. */
static const char *column_text(const ks_value *value, bool is_padded, GStringChunk *texts)
{
    if (is_padded && strlen(value->text) == value->length) {
        size_t length = value->length;
        while (length > 0 && value->text[length - 1] == ' ')
            length--;
        return g_string_chunk_insert_len(texts, value->text, (gssize)length);
    }
    if (value->type != KS_BYTES)
        return strlen(value->text) == value->length ? value->text : NULL;
    g_autofree char *hex = g_malloc(2 * value->length + 1);
    sodium_bin2hex(hex, 2 * value->length + 1, (const uint8_t *)value->text, value->length);
    return g_string_chunk_insert(texts, hex);
}

static bool has_columns(const ks_id_template *template)
{
    for (size_t i = 0; i < template->id->n_names; i++)
        if (template->columns[i] >= 0)
            return true;
    return false;
}

static void make_question(const ks_list_permission *permission, size_t source, const char *relation,
                          ks_question *question)
{
    const ks_plan *plan = permission->plan;
    *question = (ks_question){.type = plan->row_ids[source][0].type,
                              .relation = relation,
                              .n_row_relations = plan->n_row_ids - 1};
    for (size_t i = 0; i < question->n_row_relations; i++) {
        const ks_id_template *user = &plan->row_ids[source][i + 1];
        const char *constant = has_columns(user) ? NULL : reference_of(permission, "", user, NULL);
        question->row_relations[i] =
            (ks_row_relation){plan->config->permission->row_relations[i]->name, user->type,
                              user->relation, constant ? constant + strlen(user->type) + 1 : NULL};
    }
}

ks_listing ks_list_permission_candidates(const ks_list_permission *permission, size_t source,
                                         size_t cap, bool must_be_exact, GPtrArray *const *ids)
{
    ks_question question;
    make_question(permission, source, permission->plan->config->permission->relation, &question);
    question.needs_exact_candidates = must_be_exact;
    return ks_permission_session_candidates(permission->session, &question, cap, ids);
}

/*
 * Sets the id at `index` among each row's ids. An id that cannot be made is NULL, and no tuple can
 * name it. But tuples may name an ambiguous id, perhaps to deny access, so that hides the row.
 */
static void make_ids(const ks_list_permission *permission, size_t source, size_t index,
                     const ks_row *rows, size_t count, GStringChunk *texts, const char **ids)
{
    const ks_id_template *template = &permission->plan->row_ids[source][index];
    const char *values[KS_MAX_TERMS];
    read_inputs(permission, template, values);
    g_autoptr(GString) id = g_string_new(NULL);
    for (size_t row = 0; row < count; row++, ids += permission->plan->n_row_ids) {
        for (size_t i = 0; i < template->id->n_names; i++)
            if (template->columns[i] >= 0)
                values[i] =
                    column_text(&rows[row][template->columns[i]], template->is_padded[i], texts);
        g_string_truncate(id, 0);
        bool is_made = ks_template_fill_id(template->id, values, id) &&
                       (index > 0 || !g_str_equal(id->str, "*"));
        ids[index] = is_made ? g_string_chunk_insert_len(texts, id->str, (gssize)id->len) : NULL;
        if (!is_made && ks_template_is_ambiguous(template->id, values))
            ids[0] = NULL;
    }
}

typedef struct {
    ks_list_context *context;
    const ks_row *rows;
} row_contexts;

static json_t *make_row_context(size_t row, void *data)
{
    const row_contexts *contexts = data;
    return ks_list_context_of_row(contexts->context, contexts->rows[row]);
}

static void use_row_contexts(ks_question *question, row_contexts *contexts)
{
    question->make_context = contexts->context->has_columns ? make_row_context : NULL;
    question->context_data = contexts;
}

static bool check_source(const ks_list_permission *permission, size_t source, const char *relation,
                         const ks_row *rows, size_t count, bool *allowed, GError **error)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    g_autofree const char **ids = g_new(const char *, count * permission->plan->n_row_ids);
    for (size_t i = 0; i < permission->plan->n_row_ids; i++)
        make_ids(permission, source, i, rows, count, texts, ids);
    ks_question question;
    make_question(permission, source, relation, &question);
    row_contexts contexts = {permission->context, rows};
    use_row_contexts(&question, &contexts);
    if (!ks_permission_session_check(permission->session, &question, ids, count, allowed, error))
        return false;
    ks_query *query = permission->query;
    size_t remote_rows = ks_permission_session_remote_rows(permission->session);
    query->check_is_costly |= remote_rows > 0;
    if (remote_rows >= REMOTE_SCAN_BUDGET)
        query->scan_budget = MIN(query->scan_budget, REMOTE_SCAN_BUDGET);
    return true;
}

bool ks_list_permission_check(const ks_list_permission *permission, const char *relation,
                              const ks_row *rows, size_t width, size_t count, bool *allowed,
                              GError **error)
{
    const ks_plan *plan = permission->plan;
    const ks_permission_config *config = plan->config->permission;
    if (ks_array_length(config->type ? config->type : config->object) == 1)
        return check_source(permission, 0, relation, rows, count, allowed, error);

    /* The last term of a union's sort is the number of the row's table. */
    const ks_keyset *keyset = &permission->query->keyset;
    g_assert(!keyset->terms[keyset->n_terms - 1].sql);
    bool is_narrow = width != ks_keyset_layout(keyset, false).width;
    size_t source_at = ks_keyset_layout(keyset, is_narrow).term_at[keyset->n_terms - 1];
    g_autofree ks_row *own_rows = g_new(ks_row, count);
    g_autofree size_t *places = g_new(size_t, count);
    g_autofree bool *answers = g_new(bool, count);
    for (size_t source = 0; source < plan->n_sources; source++) {
        size_t n_own = 0;
        for (size_t i = 0; i < count; i++) {
            if (ks_value_int(&rows[i][source_at]) == plan->sources[source].rank) {
                places[n_own] = i;
                own_rows[n_own++] = rows[i];
            }
        }
        if (!check_source(permission, source, relation, own_rows, n_own, answers, error))
            return false;
        for (size_t i = 0; i < n_own; i++)
            allowed[places[i]] = answers[i];
    }
    return true;
}

bool ks_list_permission_explain_entry(const ks_list_permission *permission, GString *out,
                                      GError **error)
{
    const ks_id_template *entry = &permission->plan->entry;
    const char *object =
        permission->session && entry->id ? reference_of(permission, "entry", entry, NULL) : NULL;
    if (!object)
        return true;
    const char *id = object + strlen(entry->type) + 1;
    ks_question question = {.type = entry->type,
                            .relation = permission->plan->config->permission->entry->relation};
    g_autoptr(GString) reasons = g_string_new(NULL);
    ks_verdict verdict =
        ks_permission_session_explain(permission->session, &question, &id, reasons, error);
    ks_reason_write_line(out, verdict, "the entry check");
    g_auto(GStrv) lines = g_strsplit(reasons->str, "\n", -1);
    for (char **line = lines; *line && **line; line++)
        g_string_append_printf(out, "  %s\n", *line);
    return verdict != KS_UNKNOWN;
}

/* Names the columns that keep a row from having the id at `index`. */
static void explain_missing_id(const ks_list_permission *permission, size_t source, size_t index,
                               ks_row row, GStringChunk *texts, GString *out)
{
    const ks_id_template *template = &permission->plan->row_ids[source][index];
    ks_config_text *const *relations = permission->plan->config->permission->row_relations;
    for (size_t i = 0; i < template->id->n_names; i++) {
        if (template->columns[i] < 0)
            continue;
        const ks_value *value = &row[template->columns[i]];
        const char *text = column_text(value, template->is_padded[i], texts);
        const char *cause = ks_value_is_null(value) ? "is NULL"
                            : !text                 ? "contains a NUL"
                                                    : ks_template_refusal(template->id, i, text);
        if (cause)
            ks_reason_write_line(out, KS_DENIED, "the row's %s has an id; %s %s",
                                 index ? relations[index - 1]->name : "object",
                                 ks_template_name(template->id, i), cause);
    }
}

bool ks_list_permission_explain(const ks_list_permission *permission, size_t source, ks_row row,
                                GString *out, bool *allowed, GError **error)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    const char *ids[KS_MAX_ROW_IDS] = {0};
    for (size_t i = 0; i < permission->plan->n_row_ids; i++) {
        make_ids(permission, source, i, &row, 1, texts, ids);
        if (!ids[i])
            explain_missing_id(permission, source, i, row, texts, out);
    }
    *allowed = false;
    if (!ids[0])
        return true;
    ks_question question;
    make_question(permission, source, permission->plan->config->permission->relation, &question);
    row_contexts contexts = {permission->context, &row};
    use_row_contexts(&question, &contexts);
    ks_verdict verdict =
        ks_permission_session_explain(permission->session, &question, ids, out, error);
    *allowed = verdict == KS_ALLOWED;
    return verdict != KS_UNKNOWN;
}
