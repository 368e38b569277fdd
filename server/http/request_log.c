#include "server/http/request_log.h"

#include <sodium.h>

#include "config/reserved.h"
#include "server/log.h"
#include "util/json.h"
#include "util/trace.h"

enum { MAX_CALLER_LENGTH = 255, CALLER_HASH_LENGTH = 16 };

void ks_append_milliseconds(GString *out, int64_t duration)
{
    ks_json_int(out, duration / 1000);
    /* Adding 1000 pads the fraction with zeros, and the point then replaces the 1. */
    size_t point = out->len;
    ks_json_int(out, 1000 + duration % 1000);
    out->str[point] = '.';
}

static void log_text(GString *line, const char *name, const char *text)
{
    if (text && text[0]) {
        ks_json_key(line, name);
        ks_json_string(line, text);
    }
}

static void log_number(GString *line, const char *name, size_t number)
{
    ks_json_key(line, name);
    ks_json_int(line, (int64_t)number);
}

/*
 * A name is easy to guess, so its hash has a key. That key may be the JWT secret too, and the
 * prefix keeps the hash from being part of any token's signature.
 */
static void log_caller(GString *line, const ks_config *config, const char *subject)
{
    if (!subject || config->log_caller == KS_LOG_CALLER_OMIT)
        return;
    ks_json_key(line, "caller");
    if (config->log_caller == KS_LOG_CALLER_PLAIN) {
        ks_json_string_len(line, subject, strnlen(subject, MAX_CALLER_LENGTH));
        return;
    }
    const char *key = config->cursor_keys[0]->text;
    g_autofree char *text = g_strconcat("caller:", subject, NULL);
    g_autofree char *hash =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), text, -1);
    ks_json_string_len(line, hash, CALLER_HASH_LENGTH);
}

void ks_request_log(const ks_exchange *exchange)
{
    const ks_response *response = &exchange->response;
    GString *line = ks_log_begin(response->fault ? "error" : "info", "request");
    log_text(line, "request_id", exchange->id);
    char trace_id[KS_TRACE_ID_LENGTH + 1];
    if (ks_trace_id(trace_id))
        log_text(line, "trace_id", trace_id);
    log_caller(line, exchange->generation->service->config,
               exchange->claims ? exchange->claims->subject : NULL);
    log_text(line, "list", exchange->list->name);
    log_number(line, "status", response->status);
    ks_json_key(line, "ms");
    ks_append_milliseconds(line, exchange->elapsed);
    log_number(line, "statements", response->statements);
    log_text(line, "strategy", response->strategy);
    log_number(line, "rows_read", response->rows_read);
    log_number(line, "rows_returned", response->rows_returned);
    log_text(line, "first_key", response->first_key);
    log_text(line, "last_key", response->last_key);

    const char *cursor = ks_argument_find(exchange->target.arguments, KS_CURSOR_PARAMETER);
    char hash[2 * 8 + 1] = "";
    if (cursor && cursor[0])
        sodium_bin2hex(hash, sizeof hash, ks_digest_of(cursor, strlen(cursor)).bytes, 8);
    log_text(line, "cursor_hash", hash);
    log_text(line, "error", response->fault);
    ks_log_send(line);
    if (response->fault)
        ks_log_flush();
}
