/*
 * The options after a URL's `?`. A driver takes each option that it gives effect to. Of the rest,
 * those that only tune another program's client are ignored, and any other is refused. Options are
 * found by their keys, so `ssl-mode`, `ssl_mode` and `sslMode` are one option. A *word list* is a
 * text of words with a space between them.
 */
#pragma once

#include "db/url/url.h"

GArray *ks_url_options_new(void);
void ks_url_add_option(ks_url *url, const char *name, const char *value);
bool ks_url_read_query(ks_url *url, const char *query, GError **error) G_GNUC_WARN_UNUSED_RESULT;

static inline ks_url_option *ks_url_option_at(const ks_url *url, size_t index)
{
    return &g_array_index(url->options, ks_url_option, index);
}

/* Takes each option whose key is in the word list, and returns the last one's value or NULL. */
const char *ks_url_take(ks_url *url, const char *keys);

/* Takes those options, and stores the value as the client setting `name`. */
void ks_url_take_setting(ks_url *url, const char *keys, const char *name);

/* Sets a client setting to a copy of `value`, unless that is NULL or empty. */
void ks_url_set(ks_url *url, const char *name, const char *value);
const char *ks_url_get(const ks_url *url, const char *name);

/* Takes the options that set the session's time zone, and fails unless they ask for UTC. */
bool ks_url_take_time_zone(ks_url *url, const char *keys, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Fails on the first option that is neither taken nor harmless. `hint` names some that work. */
bool ks_url_refuse_unknown(const ks_url *url, const char *hint,
                           GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Sets a KS_DB_ERROR_URL and returns false. */
bool ks_url_fail(const ks_url *url, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Text that is not valid percent-encoding is taken as it stands. Free the result. */
char *ks_url_decode(const char *text, gsize length);

/* Returns the text in lower case, without hyphens and underscores. Free the result. */
char *ks_url_key(const char *name);

bool ks_url_is_among(const char *word, const char *word_list);
