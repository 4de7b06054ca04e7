#include "drivers/tls.h"

#include "drivers/address/odbc_ini.h"
#include "drivers/pqopt.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char MODE[] = "sslmode";
static const char FORCE[] = "FORCETLS";

static bool is_about_tls(const char *key)
{
    return text_contains_fold(key, "ssl") || text_contains_fold(key, "tls");
}

static bool check_file(const char *key, const char *path, Error *error)
{
    if (!path || access(path, R_OK) == 0)
        return true;
    error_set(error, MSG_TLS, "cannot read %s, which %s names: %s", path, key, strerror(errno));
    return FAIL_ADVISING(error, "Give an absolute path, so that it is found from any folder.");
}

/* ---- PostgreSQL ---- */

bool tls_check_libpq(const Attributes *settings, Error *error)
{
    static const char *const files[] = {"sslrootcert", "sslcert", "sslcrl", "sslcrldir"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = attributes_get(settings, files[i]);
        if (!text_equal(path, "system") && !check_file(files[i], path, error))
            return false;
    }
    return true;
}

/* NULL for one that psqlODBC would take for "disable". The short ones are its own. */
static const char *spell_mode(const char *typed)
{
    static const char *const modes[][2] = {{"disable", "d"}, {"allow", "a"},      {"prefer", "p"},
                                           {"require", "r"}, {"verify-ca", "vc"}, {"verify-full", "vf"}};
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (text_equal_fold(typed, modes[i][0]) || text_equal(typed, modes[i][1]))
            return modes[i][0];
    return NULL;
}

/* psqlODBC always gives libpq a mode, so the one that libpq would have chosen is spelled out. */
static bool settle_mode(Attributes *attributes, Attributes *options, Arena *arena, Error *error)
{
    const char *own = odbc_ini_effective(attributes, MODE, arena);
    const char *option = attributes_get(options, MODE);
    own = own ? own : attributes_get(attributes, "CA"); /* the driver's abbreviation */
    if (own && option && !text_equal(spell_mode(own), spell_mode(option)))
        return FAIL(error, MSG_TLS, "SSLmode is %s, and pqopt has the sslmode %s", own, option);

    const char *typed = own ? own : option;
    const char *service = attributes_get(options, "service") ? "service" : getenv("PGSERVICE");
    if (!typed && service && *service) {
        error_set(error, MSG_TLS, "psqlODBC would override the sslmode of libpq's service file");
        return FAIL_ADVISING(error, "Give sslmode beside the service.");
    }
    typed = typed ? typed : getenv("PGSSLMODE");
    const char *mode = typed && *typed                           ? spell_mode(typed)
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

/* libpq's settings reach it only through pqopt. There it refuses those that it does not know. */
bool tls_settle_psqlodbc(Attributes *attributes, Arena *arena, Error *error)
{
    const TextList keys = odbc_ini_keys(attributes, arena);
    const char *typed = odbc_ini_effective(attributes, PQOPT, arena);
    const size_t size = typed ? strlen(typed) : 0;
    Attributes options = {0};
    if (size > 1 && typed[0] == '{' && typed[size - 1] == '}')
        typed = arena_copy(arena, typed + 1, size - 2);
    if (typed && !pqopt_parse(typed, arena, &options, error))
        return false;
    for (size_t i = 0; i < keys.count; i++) {
        const char *key = text_lower(arena, keys.items[i]);
        const char *value = odbc_ini_effective(attributes, key, arena);
        const bool is_for_libpq = is_about_tls(key) || text_equal(key, "channel_binding");
        if (value && is_for_libpq && !text_equal(key, MODE))
            attributes_set(&options, arena, key, value);
    }
    if (!settle_mode(attributes, &options, arena, error) || !tls_check_libpq(&options, error))
        return false;
    pqopt_put(attributes, &options, arena);
    return true;
}

/* ---- MariaDB ---- */

typedef enum SettingKind {
    SETTING_TEXT,
    SETTING_FILE,
    SETTING_SWITCH,  /* the driver reads any word as 0 */
    SETTING_VERSIONS /* likewise, but for those that it knows */
} SettingKind;

static const struct {
    const char *key;
    SettingKind kind;
} mariadb_settings[] = {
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
    return kind != SETTING_FILE || check_file(key, value, error);
}

static bool check_mariadb_setting(const char *key, const char *value, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(mariadb_settings); i++)
        if (text_equal_fold(key, mariadb_settings[i].key))
            return check_value(key, mariadb_settings[i].kind, value, error);
    error_set(error, MSG_TLS, "MariaDB's driver has no setting %s, and would pass over it", key);
    return FAIL_ADVISING(
        error, "Write forcetls=1 for encryption, and sslca=FILE with sslverify=1 to check the server too.");
}

bool tls_settle_mariadb(Attributes *attributes, Arena *arena, Error *error)
{
    const TextList keys = odbc_ini_keys(attributes, arena);
    for (size_t i = 0; i < keys.count; i++) {
        const char *value = odbc_ini_effective(attributes, keys.items[i], arena);
        if (!value || !is_about_tls(keys.items[i]))
            continue;
        if (!check_mariadb_setting(keys.items[i], value, error))
            return false;
        if (!text_equal(value, "0"))
            attributes_set(attributes, arena, FORCE, "1");
    }
    return true;
}

bool tls_is_demanded(const Attributes *attributes)
{
    return text_equal(attributes_get(attributes, FORCE), "1");
}
