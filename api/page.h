/*
 * Answers a request to a list, or writes its error. For a page, it opens the cursor, runs the scan
 * and writes the JSON. The other routes are in routes/. Thread-safe.
 */
#pragma once

#include "api/list.h"

/* What all lists share. The service owns it. */
typedef struct {
    ks_db *db;
    ks_keyring *keyring;
    size_t scan_budget;
} ks_pager;

void ks_page_answer(const ks_pager *pager, const ks_list *list, const ks_request *request,
                    ks_response *response);
