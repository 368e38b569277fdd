/* Describes how a page is read, for `keysetd explain`. The module keeps no state. */
#pragma once

#include "api/page.h"

/*
 * Answers the request, and appends the strategy, the rows read, and each statement with its values
 * and the database's plan. Returns the answer's HTTP status. The request needs a request context.
 */
unsigned ks_page_explain(const ks_pager *pager, const ks_list *list, const ks_request *request,
                         GString *out);
