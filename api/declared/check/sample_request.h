/*
 * A made-up request to a list, with a sample value for each input that it needs. It belongs to one
 * thread, and borrows from the plan.
 */
#pragma once

#include "api/declared/plan/plan.h"
#include "api/request.h"

typedef struct {
    const ks_sort *sort;
    const ks_filter_config *filter; /* This is sent besides the required ones. It may be NULL. */
    bool has_all_filters;
    size_t list_length; /* Each input that takes a list gets this many values, if it can. */
} ks_sample_choice;

typedef ks_request ks_sample_request;

/* The request has the session's deadline. Its claims have the inputs' names, and no short ones. */
ks_sample_request ks_sample_request_make(const ks_plan *plan, const ks_sample_choice *choice,
                                         const ks_session *session);
void ks_sample_request_clear(ks_sample_request *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ks_sample_request, ks_sample_request_clear)
