#include "db/url/options.h"

#include <string.h>

#include "db/db.h"

/* None of these affects TLS, or which rows and values the server sends. */
static const char *const harmless_keys[] = {
    /* Pools and poolers. */
    "pgbouncer supa workaround pool pooling poolsize poolmode pooltimeout poolrecycle poolpreping "
    "poolname poolmaxconns poolminconns poolminidleconns poolmaxconnlifetime "
    "poolmaxconnlifetimejitter poolmaxconnidletime poolhealthcheckperiod connectionlimit "
    "maxconnections minconnections maxpoolsize minpoolsize maximumpoolsize minimumpoolsize max min "
    "maxsize minsize maxidle maxidletime maxoverflow maxconnectionlifetime maxlifetime "
    "maxidleconnectionlifetime connmaxage connhealthchecks queuelimit waitforconnections "
    "maxconns maxopenconns maxidleconns connmaxlifetime "
    "reapingfrequency checkouttimeout acquiretimeout idletimeout idletimeoutmillis",
    /* Time limits and reconnection, for which keysetd has its own settings. */
    "timeout connecttimeout connectiontimeout connectiontimeoutmillis sockettimeout logintimeout "
    "readtimeout writetimeout commandtimeout querytimeout statementtimeout locktimeout waittimeout "
    "idleintransactionsessiontimeout cancelsignaltimeout reconnect autoreconnect "
    "autoreconnectforpools maxreconnects initialtimeout failoverreadonly tcpkeepalive tcpnodelay "
    "keepalive enablekeepalive keepaliveinitialdelay checkconnliveness hostrecheckseconds "
    "loadbalancehosts",
    /* How statements are sent, and how results are buffered. */
    "statementcachesize statementcachecapacity statementcachemode descriptioncachecapacity "
    "statementlimit prepare preparedstatements preparethreshold preparedstatementcachesize "
    "preparedstatementcachequeries preparedstatementcachesizemib preferquerymode "
    "defaultqueryexecmode prefersimpleprotocol binaryparameters binarytransfer cacheprepstmts "
    "prepstmtcachesize prepstmtcachesqllimit useserverprepstmts cachecallablestmts "
    "cacheresultsetmetadata cacheserverconfiguration uselocalsessionstate uselocaltransactionstate "
    "elidesetautocommits maintaintimestats interpolateparams multistatements multiplestatements "
    "allowmultiqueries defaultrowfetchsize defaultfetchsize usecursorfetch maxallowedpacket "
    "compress usecompression usepure buffered stringtype assumeminserverversion serverversion "
    "useinformationschema nullcatalogmeanscurrent nullnamepatternmatchesall "
    "nulldatabasemeanscurrent",
    /* Writing. */
    "autocommit rewritebatchedstatements rewritebatchedinserts useaffectedrows clientfoundrows "
    "createdatabaseifnotexist localinfile allowloadlocalinfile advisorylocks migrationspath "
    "xmigrationstable readonly rejectreadonly",
    /* How a client turns values into its own language's types. keysetd always reads UTF-8. */
    "charset encoding clientencoding characterencoding charactersetresults useunicode parsetime "
    "loc servertimezone connectiontimezone usetimezone uselegacydatetimecode "
    "usejdbccomplianttimezoneshift zerodatetimebehavior tinyint1isbit datestrings decimalnumbers "
    "supportbignumbers bignumberstrings binaryprefix yearisdatetype transformedbitisboolean",
    /* Labels, logs and ways to log in. */
    "applicationname appname programname connectionattributes loglevel loggerlevel minmessages "
    "allowpublickeyretrieval getserverpublickey allownativepasswords permitmysqlscheme "
    "uselibpqcompat authplugin allowcleartextpasswords raiseonwarnings asyncfallback",
};

char *ks_url_decode(const char *text, gsize length)
{
    char *decoded = g_uri_unescape_segment(text, text + length, NULL);
    return decoded ? decoded : g_strndup(text, length);
}

char *ks_url_key(const char *name)
{
    GString *key = g_string_ascii_down(g_string_new(name));
    g_string_replace(key, "-", "", 0);
    g_string_replace(key, "_", "", 0);
    return g_string_free(key, FALSE);
}

bool ks_url_is_among(const char *word, const char *word_list)
{
    g_auto(GStrv) words = g_strsplit(word_list, " ", -1);
    return g_strv_contains((const char *const *)words, word);
}

bool ks_url_fail(const ks_url *url, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, KS_DB_ERROR, KS_DB_ERROR_URL, "%s: %s", url->dialect->name, message);
    return false;
}

static void clear_option(void *data)
{
    ks_url_option *option = data;
    g_free(option->name);
    g_free(option->key);
    g_free(option->value);
}

GArray *ks_url_options_new(void)
{
    GArray *options = g_array_new(FALSE, FALSE, sizeof(ks_url_option));
    g_array_set_clear_func(options, clear_option);
    return options;
}

void ks_url_add_option(ks_url *url, const char *name, const char *value)
{
    ks_url_option option = {g_strdup(name), ks_url_key(name), g_strdup(value), false};
    g_array_append_val(url->options, option);
}

bool ks_url_read_query(ks_url *url, const char *query, GError **error)
{
    g_auto(GStrv) pairs = g_strsplit(query, "&", -1);
    for (char **pair = pairs; *pair; pair++) {
        if (!**pair)
            continue;
        const char *equals = strchr(*pair, '=');
        /* The message leaves the text out, because it may be the rest of a password. */
        if (!equals)
            return ks_url_fail(url, error,
                               "each option in the URL must be NAME=VALUE; write %%26 for an & "
                               "in a value");
        g_autofree char *name = ks_url_decode(*pair, equals - *pair);
        g_autofree char *value = ks_url_decode(equals + 1, strlen(equals + 1));
        ks_url_add_option(url, name, value);
        /* An option that is hidden in another's value would be lost without a word. */
        if (!strcasestr(name, "password") &&
            g_regex_match_simple("[?;][\\w-]+=", equals, G_REGEX_RAW, 0))
            return ks_url_fail(url, error, "the URL needs an & to start the option after %s", name);
    }
    return true;
}

const char *ks_url_take(ks_url *url, const char *keys)
{
    const char *value = NULL;
    for (size_t i = 0; i < url->options->len; i++) {
        ks_url_option *option = ks_url_option_at(url, i);
        if (!option->is_taken && ks_url_is_among(option->key, keys)) {
            option->is_taken = true;
            value = option->value;
        }
    }
    return value;
}

void ks_url_set(ks_url *url, const char *name, const char *value)
{
    if (value && value[0])
        g_hash_table_insert(url->client_settings, g_strdup(name), g_strdup(value));
}

const char *ks_url_get(const ks_url *url, const char *name)
{
    return g_hash_table_lookup(url->client_settings, name);
}

void ks_url_take_setting(ks_url *url, const char *keys, const char *name)
{
    ks_url_set(url, name, ks_url_take(url, keys));
}

bool ks_url_take_time_zone(ks_url *url, const char *keys, GError **error)
{
    const char *zone = ks_url_take(url, keys);
    return !zone ||
           g_regex_match_simple("^['\"]?((Etc/)?(UTC|GMT)|Z|[+-]?00?:00)['\"]?$", zone,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0) ||
           ks_url_fail(url, error,
                       "keysetd's sessions use UTC, so remove the URL's timezone option, and name "
                       "the zone in the SQL that needs it");
}

static bool is_harmless(const ks_url_option *option)
{
    for (size_t i = 0; i < G_N_ELEMENTS(harmless_keys); i++)
        if (ks_url_is_among(option->key, harmless_keys[i]))
            return true;
    return false;
}

bool ks_url_refuse_unknown(const ks_url *url, const char *hint, GError **error)
{
    for (size_t i = 0; i < url->options->len; i++) {
        const ks_url_option *option = ks_url_option_at(url, i);
        if (!option->is_taken && !is_harmless(option))
            return ks_url_fail(url, error,
                               "the URL takes options such as %s, but not %s; correct or remove it",
                               hint, option->name);
    }
    return true;
}
