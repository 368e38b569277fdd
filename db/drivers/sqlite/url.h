/* Finds the file that an SQLite URL names, since frameworks disagree on how to write its path. */
#pragma once

#include "db/url/url.h"

/* Replaces the location, which is the whole URL at first, with the file's path. */
bool ks_sqlite_read_url(ks_url *url, GError **error);
