/* A request to a list becomes its page, or its error. */
#pragma once

#include "api/list.h"

/* What all lists share. */
typedef struct {
    ks_db *db;
    ks_keyring *keyring;
    size_t scan_budget;
} ks_pager;

void ks_page_answer(const ks_pager *pager, const ks_list *list, const ks_request *request,
                    ks_response *response);
