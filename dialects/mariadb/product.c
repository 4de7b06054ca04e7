/* How dpr connects to MariaDB: through MariaDB Connector/ODBC, with the options that it needs. */
#include "dialects/products.h"
#include "drivers/address/odbc_ini.h"
#include "drivers/address/tls.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* ---- URLs ---- */

/* The parameters are the driver's own options. What is left out comes from my.cnf, which the driver reads. */
static bool read_url(const Url *url, bool native, Arena *arena, Attributes *attributes, Error *error)
{
    (void)native;
    const Attribute parts[] = {{.key = "SERVER", .value = url->host ? url->host : getenv("MYSQL_HOST")},
                               {.key = "PORT", .value = url->port ? url->port : getenv("MYSQL_TCP_PORT")},
                               {.key = "DATABASE", .value = url->path},
                               {.key = "UID", .value = url->user}};
    if (url->has_host_list) {
        error_set(error, MSG_SERVER_NAME, "a MariaDB URL names one host");
        return FAIL_ADVISING(error, "Name the primary, or a proxy that leads to it.");
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].value && *parts[i].value)
            attributes_set(attributes, arena, parts[i].key, parts[i].value)->braced =
                strpbrk(parts[i].value, ";{} ") != NULL;
    for (size_t i = 0; i < url->parameters.count; i++) {
        const Attribute *option = &url->parameters.items[i];
        bool plain = !text_equal_fold(option->key, "Driver") && !text_equal_fold(option->key, "DSN") &&
                     !text_equal_fold(option->key, "PWD");
        for (const char *c = option->key; *c; c++)
            plain = plain && char_is_word(*c);
        if (!plain) {
            error_set(error, MSG_SERVER_NAME, "a MariaDB URL cannot have the parameter %s", option->key);
            return FAIL_ADVISING(
                error,
                "Write a password as password= and an option such as sslca without a hyphen, or use a DSN.");
        }
        attributes_set(attributes, arena, option->key, option->value);
    }
    return true;
}

/* ---- TLS ---- */

static const char FORCE[] = "FORCETLS";

typedef enum SettingKind {
    SETTING_TEXT,
    SETTING_FILE,
    SETTING_SWITCH,  /* the driver reads any word as 0 */
    SETTING_VERSIONS /* the driver reads an unknown version as 0 */
} SettingKind;

static const struct {
    const char *key;
    SettingKind kind;
} tls_settings[] = {
    {"SSLCA", SETTING_FILE},       {"SSLCAPATH", SETTING_FILE},     {"SSLCERT", SETTING_FILE},
    {"SSLKEY", SETTING_FILE},      {"SSLCRLPATH", SETTING_FILE},    {"SSLCRL", SETTING_FILE},
    {"SSLCIPHER", SETTING_TEXT},   {"TLSKEYPWD", SETTING_TEXT},     {"TLSPEERFP", SETTING_TEXT},
    {"SSLFP", SETTING_TEXT},       {"TLSPEERFPLIST", SETTING_FILE}, {"SSLFPLIST", SETTING_FILE},
    {"SSLVERIFY", SETTING_SWITCH}, {FORCE, SETTING_SWITCH},         {"TLSVERSION", SETTING_VERSIONS},
};

static bool check_value(const char *key, SettingKind kind, const char *value, Error *error)
{
    if (kind == SETTING_SWITCH && !text_equal(value, "0") && !text_equal(value, "1"))
        return FAIL(error, MSG_TLS, "%s takes 0 or 1", key);
    if (kind == SETTING_VERSIONS && value[strspn(value, "01234567")] &&
        !text_contains_fold(value, "TLSv1.1") && !text_contains_fold(value, "TLSv1.2") &&
        !text_contains_fold(value, "TLSv1.3"))
        return FAIL(error, MSG_TLS, "%s takes TLSv1.1, TLSv1.2 or TLSv1.3, or several with commas", key);
    return kind != SETTING_FILE || tls_check_file(key, value, error);
}

static bool check_tls_setting(const char *key, const char *value, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(tls_settings); i++)
        if (text_equal_fold(key, tls_settings[i].key))
            return check_value(key, tls_settings[i].kind, value, error);
    error_set(error, MSG_TLS, "MariaDB's driver has no setting %s, and would pass over it", key);
    return FAIL_ADVISING(
        error, "Write forcetls=1 for encryption, and sslca=FILE with sslverify=1 to check the server too.");
}

/* Checks each TLS setting, and makes TLS mandatory where there is one. */
static bool set_tls_options(Attributes *attributes, Arena *arena, Error *error)
{
    const TextList keys = odbc_ini_keys(attributes, arena);
    for (size_t i = 0; i < keys.count; i++) {
        const char *value = odbc_ini_effective(attributes, keys.items[i], arena);
        if (!value || !tls_is_setting(keys.items[i]))
            continue;
        if (!check_tls_setting(keys.items[i], value, error))
            return false;
        if (!text_equal(value, "0"))
            attributes_set(attributes, arena, FORCE, "1");
    }
    return true;
}

/* With a server that has no TLS, the driver goes on without, even under FORCETLS. */
static bool check_encrypted(const Transport *transport, ConnectionHandle *handle,
                            const Attributes *attributes, Error *error)
{
    Result *result = NULL;
    if (!text_equal(attributes_get(attributes, FORCE), "1"))
        return true;
    if (!transport->execute(handle, &(Statement){.sql = "SHOW SESSION STATUS LIKE 'Ssl_cipher'"}, &result,
                            error))
        return false;
    Batch status = batch_make(transport->width(result), (BatchLimits){1, SIZE_MAX});
    bool done = false;
    bool ok = transport->fetch(result, &status, &done, error);
    const char *cipher = ok && status.rows.count > 0 ? rows_text(&status.rows, 0, 1) : NULL;
    if (ok && !(cipher && *cipher))
        ok = FAIL(error, MSG_TLS, "TLS was asked for, and the server does not offer it");
    batch_free(&status);
    transport->finish(result);
    return ok;
}

/* ---- Time-outs ---- */

static Timeouts default_timeouts(const Attributes *attributes, Arena *arena)
{
    Timeouts timeouts = timeouts_for_network;
    if (odbc_ini_effective(attributes, "CONN_TIMEOUT", arena))
        timeouts.connect_seconds = 0;
    return timeouts;
}

/* The driver has no settings for TCP keep-alives, so the system's apply. */
static void set_timeout_options(const Timeouts *timeouts, Arena *arena, Attributes *attributes)
{
    static const char *const answer_keys[] = {"READ_TIMEOUT", "WRITE_TIMEOUT"};
    if (timeouts->connect_seconds > 0)
        attributes_set(attributes, arena, "CONN_TIMEOUT",
                       arena_format(arena, "%d", timeouts->connect_seconds));
    /* The driver turns seconds into milliseconds in an int. */
    const int seconds = timeouts_answer_seconds(timeouts);
    for (size_t i = 0;
         seconds > 0 && seconds <= INT_MAX / (SECOND / MILLISECOND) && i < COUNT_OF(answer_keys); i++)
        if (!odbc_ini_effective(attributes, answer_keys[i], arena))
            attributes_set(attributes, arena, answer_keys[i], arena_format(arena, "%d", seconds));
}

/* ---- The descriptor ---- */

static const Attribute required_options[] = {
    /* Counts the rows that an UPDATE finds, and reads my.cnf. It clears the DSN's other flags. */
    {.key = "OPTION", .value = "65538"},
    {.key = "AUTO_RECONNECT", .value = "0"}, /* or the rest of a transaction commits one by one */
    {.key = "CHARSET", .value = "utf8mb4"},
};

static bool set_odbc_options(const Address *address, OpenMode mode, Arena *arena, Attributes *attributes,
                             Error *error)
{
    (void)mode;
    attributes_set_all(attributes, arena, required_options, COUNT_OF(required_options));
    set_timeout_options(&address->timeouts, arena, attributes);
    return set_tls_options(attributes, arena, error);
}

const Product mariadb_product = {
    .name = "MariaDB",
    .dialect = &mariadb_dialect,
    .schemes = (const char *const[]){"mariadb", "mysql", NULL},
    .odbc = {.libraries = (const char *const[]){"maodbc", NULL},
             .package = "odbc-mariadb",
             .set_options = set_odbc_options,
             .check_connection = check_encrypted},
    .read_url = read_url,
    .default_timeouts = default_timeouts,
    .password_file = "~/.my.cnf",
    .password_variable = "MYSQL_PWD",
};
