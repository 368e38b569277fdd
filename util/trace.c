#include "util/trace.h"

#include <glib.h>
#include <string.h>

/* A traceparent is VERSION-TRACE_ID-PARENT_ID-FLAGS, and these are the offsets of its parts. */
enum { TRACE_ID = 3, PARENT_ID = 36, FLAGS = 53, END = 55 };

enum { MAX_STATE_LENGTH = 512 };

#define PARENT_HEADER "traceparent: "

static _Thread_local char *headers[3];

static bool is_hex(const char *text, size_t length)
{
    return strspn(text, "0123456789abcdef") == length;
}

static bool is_id(const char *text, size_t length)
{
    return is_hex(text, length) && text[length] == '-' && strspn(text, "0") < length;
}

/* A later version may add parts at the end. */
static bool is_valid_parent(const char *text)
{
    if (!is_hex(text, 2) || text[2] != '-' || g_str_has_prefix(text, "ff"))
        return false;
    return is_id(text + TRACE_ID, KS_TRACE_ID_LENGTH) &&
           is_id(text + PARENT_ID, FLAGS - PARENT_ID - 1) && is_hex(text + FLAGS, 2) &&
           (!text[END] || (text[END] == '-' && !g_str_has_prefix(text, "00")));
}

static bool is_valid_state(const char *text)
{
    size_t length = 0;
    while (g_ascii_isprint(text[length]))
        length++;
    return length > 0 && length <= MAX_STATE_LENGTH && !text[length];
}

void ks_trace_begin(const char *parent, const char *state)
{
    g_assert(!headers[0]);
    if (!parent || !is_valid_parent(parent))
        return;
    headers[0] = g_strdup_printf(PARENT_HEADER "00-%.*s", END - TRACE_ID, parent + TRACE_ID);
    if (state && is_valid_state(state))
        headers[1] = g_strconcat("tracestate: ", state, NULL);
}

void ks_trace_end(void)
{
    g_clear_pointer(&headers[0], g_free);
    g_clear_pointer(&headers[1], g_free);
}

bool ks_trace_id(char id[KS_TRACE_ID_LENGTH + 1])
{
    if (headers[0])
        g_strlcpy(id, headers[0] + strlen(PARENT_HEADER) + TRACE_ID, KS_TRACE_ID_LENGTH + 1);
    return headers[0] != NULL;
}

const char *const *ks_trace_headers(void)
{
    return (const char *const *)headers;
}
