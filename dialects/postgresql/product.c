/* How dpr connects to PostgreSQL: through libpq, or through psqlODBC with the options that it needs. */
#include "dialects/postgresql/postgresql.h"
#include "dialects/products.h"
#include "drivers/address/odbc_ini.h"
#include "drivers/address/secrets.h"
#include "drivers/address/tls.h"
#include "drivers/libpq/settings.h"
#include "drivers/libpq/transport.h"

#include <stdlib.h>
#include <string.h>

/* ---- pqopt, the attribute in which psqlODBC takes libpq's own settings: key=value key='a value' ---- */

#define PQOPT "pqopt"
#define BLANKS " \t\n\r\f\v"

/* Returns what follows the value, or NULL if its quote is never closed. */
static const char *read_value(const char *at, Buffer *value)
{
    const bool is_quoted = *at == '\'';
    for (at += is_quoted; *at && !strchr(is_quoted ? "'" : BLANKS, *at); at++) {
        at += *at == '\\' && at[1];
        buffer_add_char(value, *at);
    }
    return !is_quoted ? at : *at ? at + 1 : NULL;
}

/* The error never quotes the text, which may hold a password. */
static bool pqopt_parse(const char *text, Arena *arena, Attributes *options, Error *error)
{
    *options = (Attributes){0};
    for (const char *at = text; *(at += strspn(at, BLANKS));) {
        const size_t key_size = strcspn(at, "=" BLANKS);
        const char *key = arena_copy(arena, at, key_size);
        Buffer value = {0};
        at += key_size + strspn(at + key_size, BLANKS);
        at = *at == '=' ? read_value(at + 1 + strspn(at + 1, BLANKS), &value) : NULL;
        attributes_set(options, arena, key, buffer_finish(&value, arena));
        if (!at) {
            error_set(error, MSG_SERVER_NAME, "part %zu of pqopt is not of the form key=value",
                      options->count);
            return FAIL_ADVISING(error, "Put a value that has blanks between apostrophes.");
        }
    }
    return true;
}

/* Options without a value are left out. */
static void pqopt_put(Attributes *attributes, const Attributes *options, Arena *arena)
{
    Buffer text = {0};
    for (size_t i = 0; i < options->count; i++) {
        const Attribute *option = &options->items[i];
        if (!*option->value)
            continue;
        buffer_separate(&text, " ");
        buffer_format(&text, "%s='", option->key);
        for (const char *c = option->value; *c; c++)
            buffer_format(&text, *c == '\'' || *c == '\\' ? "\\%c" : "%c", *c);
        buffer_add_char(&text, '\'');
    }
    const bool is_empty = text.size == 0;
    attributes_set(attributes, arena, PQOPT, buffer_finish(&text, arena))->braced = !is_empty;
}

/* In odbc.ini the value may stand in braces, which the driver removes. */
static bool pqopt_read_effective(const Attributes *attributes, Arena *arena, Attributes *options,
                                 Error *error)
{
    const char *typed = odbc_ini_effective(attributes, PQOPT, arena);
    const size_t size = typed ? strlen(typed) : 0;
    if (size > 1 && typed[0] == '{' && typed[size - 1] == '}')
        typed = arena_copy(arena, typed + 1, size - 2);
    return pqopt_parse(typed ? typed : "", arena, options, error);
}

/* The rest of pqopt is kept, because it may be what requires TLS. */
static bool pqopt_remove_secrets(Attributes *attributes, Arena *arena, bool *removed, Error *error)
{
    const char *typed = attributes_get(attributes, PQOPT);
    Attributes options;
    bool has_secret = false;
    if (!pqopt_parse(typed ? typed : "", arena, &options, error))
        return false;
    options = secrets_remove(&options, arena, &has_secret);
    if (has_secret)
        pqopt_put(attributes, &options, arena);
    *removed = *removed || has_secret;
    return true;
}

/* ---- URLs ---- */

/*
 * psqlODBC passes its own default for the host, port, database and user, so libpq's defaults are spelled out
 * here. It also truncates a long value, such as a list of ports, so a list goes into pqopt.
 */
static void translate_for_psqlodbc(Attributes *settings, Arena *arena, Attributes *attributes)
{
    static const struct {
        const char *key;
        const char *setting;
        const char *variable;
        const char *otherwise;
    } known[] = {
        {"Servername", "host", "PGHOST", NULL},
        {"Port", "port", "PGPORT", "5432"},
        {"Database", "dbname", "PGDATABASE", NULL},
        {"Username", "user", "PGUSER", NULL},
    };
    const bool has_service = attributes_get(settings, "service") || getenv("PGSERVICE");
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const char *choices[] = {attributes_get(settings, known[i].setting),
                                 has_service ? NULL : getenv(known[i].variable),
                                 has_service ? NULL : known[i].otherwise};
        const char *value = "";
        for (size_t c = COUNT_OF(choices); c-- > 0;)
            value = choices[c] && *choices[c] ? choices[c] : value;
        const bool is_list = strchr(value, ',') && !text_equal(known[i].setting, "user");
        if (*value && !is_list)
            attributes_set(attributes, arena, known[i].key, value);
        attributes_set(settings, arena, known[i].setting, is_list ? value : "");
    }

    Attributes options = {0};
    for (size_t i = 0; i < settings->count; i++) {
        const Attribute *setting = &settings->items[i];
        attributes_set(timeouts_has_setting(setting->key) ? attributes : &options, arena, setting->key,
                       setting->value);
    }
    pqopt_put(attributes, &options, arena);
}

static bool read_url(const Url *url, bool native, Arena *arena, Attributes *attributes, Error *error)
{
    Attributes settings;
    if (!libpq_settings_from_url(url, arena, &settings, error))
        return false;
    if (native)
        *attributes = settings;
    else
        translate_for_psqlodbc(&settings, arena, attributes);
    return true;
}

/* ---- TLS ---- */

static const char MODE[] = "sslmode";

/*
 * Returns NULL for an unknown mode, which psqlODBC would treat as "disable". The abbreviations are
 * psqlODBC's.
 */
static const char *canonical_sslmode(const char *typed)
{
    static const char *const modes[][2] = {{"disable", "d"}, {"allow", "a"},      {"prefer", "p"},
                                           {"require", "r"}, {"verify-ca", "vc"}, {"verify-full", "vf"}};
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (text_equal_fold(typed, modes[i][0]) || text_equal(typed, modes[i][1]))
            return modes[i][0];
    return NULL;
}

/* psqlODBC always gives libpq a mode, so the one that libpq would have chosen is spelled out. */
static bool set_sslmode(Attributes *attributes, Attributes *options, Arena *arena, Error *error)
{
    const char *own = odbc_ini_effective(attributes, MODE, arena);
    const char *option = attributes_get(options, MODE);
    own = own ? own : attributes_get(attributes, "CA"); /* the driver's abbreviation */
    if (own && option && !text_equal(canonical_sslmode(own), canonical_sslmode(option)))
        return FAIL(error, MSG_TLS, "SSLmode is %s, and pqopt has the sslmode %s", own, option);

    const char *typed = own ? own : option;
    const char *service = attributes_get(options, "service") ? "service" : getenv("PGSERVICE");
    if (!typed && service && *service) {
        error_set(error, MSG_TLS, "psqlODBC would override the sslmode of libpq's service file");
        return FAIL_ADVISING(error, "Give sslmode beside the service.");
    }
    typed = typed ? typed : getenv("PGSSLMODE");
    const char *mode = typed && *typed                           ? canonical_sslmode(typed)
                       : text_equal(getenv("PGREQUIRESSL"), "1") ? "require"
                                                                 : "prefer";
    if (!mode)
        return FAIL(error, MSG_TLS,
                    "the sslmode %s is none of disable, allow, prefer, require, verify-ca and verify-full",
                    typed);
    attributes_set(attributes, arena, "SSLmode", mode);
    attributes_set(options, arena, MODE, "");
    return true;
}

/* TLS settings reach libpq only through pqopt, where libpq rejects any that it does not know. */
static bool add_tls_options(Attributes *attributes, Attributes *options, Arena *arena, Error *error)
{
    const TextList keys = odbc_ini_keys(attributes, arena);
    for (size_t i = 0; i < keys.count; i++) {
        const char *key = text_lower(arena, keys.items[i]);
        const char *value = odbc_ini_effective(attributes, key, arena);
        const bool is_for_libpq = tls_is_setting(key) || text_equal(key, "channel_binding");
        if (value && is_for_libpq && !text_equal(key, MODE))
            attributes_set(options, arena, key, value);
    }
    return set_sslmode(attributes, options, arena, error) && libpq_settings_check_tls(options, error);
}

/* ---- Time-outs ---- */

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* dpr's default for connecting would override one that libpq has from elsewhere. */
static Timeouts default_timeouts(const Attributes *attributes, Arena *arena)
{
    Timeouts timeouts = timeouts_for_network;
    const char *options = odbc_ini_effective(attributes, PQOPT, arena);
    if (is_set("PGCONNECT_TIMEOUT") || is_set("PGSERVICE") || attributes_get(attributes, "service") ||
        (options && (strstr(options, "connect_timeout") || strstr(options, "service"))))
        timeouts.connect_seconds = 0;
    return timeouts;
}

/* What the user has set in pqopt or in the driver's own attributes wins. So does a service file, over a
 * default. */
static void add_keepalive_options(const Address *address, Attributes *options, Arena *arena)
{
    const Timeouts *timeouts = &address->timeouts;
    const struct {
        const char *key;
        const char *driver_key;
        int value;
    } settings[] = {
        {"keepalives_idle", "KeepaliveTime", timeouts->keepalive_idle_seconds},
        {"keepalives_interval", "KeepaliveInterval", timeouts->keepalive_interval_seconds},
        {"keepalives_count", NULL, timeouts->keepalive_count},
        {"tcp_user_timeout", NULL, timeouts->tcp_user_milliseconds},
    };
    const bool has_service = attributes_get(options, "service") || is_set("PGSERVICE");
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *key = settings[i].key;
        const char *own = settings[i].driver_key
                              ? odbc_ini_effective(&address->attributes, settings[i].driver_key, arena)
                              : NULL;
        const bool is_default = !odbc_ini_effective(&address->attributes, key, arena);
        /* For the driver, a number below 1 means that its attribute is not set. */
        const bool is_taken =
            attributes_get(options, key) || (own && strtol(own, NULL, 10) > 0) || (has_service && is_default);
        if (settings[i].value > 0 && !is_taken)
            attributes_set(options, arena, key, arena_format(arena, "%d", settings[i].value));
    }
}

/* ---- The descriptor ---- */

static const Attribute required_options[] = {
    {.key = "Protocol", .value = "7.4-0"}, /* otherwise only a failed statement is rolled back */
    {.key = "CommLog", .value = "0"},      /* both logs hold the password */
    {.key = "Debug", .value = "0"},
    {.key = "LFConversion", .value = "0"},
    {.key = "UseDeclareFetch", .value = "0"}, /* dpr declares its own cursors */
    {.key = "UseServerSidePrepare", .value = "1"},
    {.key = "ReadOnly", .value = "0"},
    {.key = "RowVersioning", .value = "0"},
    {.key = "Parse", .value = "0"},
};

/*
 * The driver first sets extra_float_digits, which must not stay in a pooler's connection. It then runs
 * queries of its own, which a standby refuses to run as serializable.
 */
static const char login_statements[] = "RESET extra_float_digits; " POSTGRESQL_BEGIN_READ_COMMITTED;

static bool end_login_transaction(const Transport *transport, ConnectionHandle *handle,
                                  const Attributes *attributes, Error *error)
{
    Result *result = NULL;
    if (!text_equal(attributes_get(attributes, "ConnSettings"), login_statements))
        return true;
    if (!transport->execute(handle, &(Statement){.sql = "COMMIT"}, &result, error))
        return false;
    transport->finish(result);
    return true;
}

static bool set_odbc_options(const Address *address, OpenMode mode, Arena *arena, Attributes *attributes,
                             Error *error)
{
    (void)mode;
    attributes_set_all(attributes, arena, required_options, COUNT_OF(required_options));
    if (!odbc_ini_effective(attributes, "ConnSettings", arena))
        attributes_set(attributes, arena, "ConnSettings", login_statements)->braced = true;
    Attributes options;
    if (!pqopt_read_effective(attributes, arena, &options, error) ||
        !add_tls_options(attributes, &options, arena, error))
        return false;
    add_keepalive_options(address, &options, arena);
    /* The dialect recognises a pooler by what has become of this. */
    attributes_set(&options, arena, "client_encoding", "SQL_ASCII");
    pqopt_put(attributes, &options, arena);
    return true;
}

const Product postgresql_product = {
    .name = "PostgreSQL",
    .dialect = &postgresql_dialect,
    .schemes = (const char *const[]){"postgresql", "postgres", NULL},
    .odbc = {.libraries = (const char *const[]){"psqlodbcw", "psqlodbc", NULL},
             .package = "odbc-postgresql",
             .set_options = set_odbc_options,
             .check_connection = end_login_transaction,
             .remove_nested_secrets = pqopt_remove_secrets},
    .native = LIBPQ_TRANSPORT,
    .read_url = read_url,
    .default_timeouts = default_timeouts,
    .explain_open_failure = postgresql_explain_statement_pooling,
    .password_file = "~/.pgpass",
    .password_variable = "PGPASSWORD",
};
