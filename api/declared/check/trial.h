/*
 * Runs the statements that requests to a list will run, through the code that serves them: first
 * and later pages in both directions, fetches by key, each filter and each detail.
 *
 * `keysetd check` reads a page of real rows for each sort and each filter. All other statements,
 * and all pages at start-up, get a condition that no row meets.
 */
#pragma once

#include "api/declared/check/checker.h"

bool ks_check_statements(const ks_checker *check) G_GNUC_WARN_UNUSED_RESULT;
