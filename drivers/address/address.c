#include "drivers/address/address.h"

#include "drivers/address/conf.h"
#include "drivers/address/secrets.h"
#include "drivers/address/url.h"
#include "drivers/libsqlite/file.h"
#include "drivers/pqopt.h"
#include "drivers/pqurl.h"
#include "drivers/transport.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    LONGEST_SERVER_NAME = 8000
};

static const char FALLBACK_FILE[] = "dpr.db";
static const char FILE_SCHEME[] = "sqlite:";
static const char GENERIC_PREFIX[] = "generic:";

static const char *this_host(Arena *arena)
{
    struct utsname system;
    return uname(&system) == 0 ? arena_text(arena, system.nodename) : "localhost";
}

static bool has_file_ending(const char *text)
{
    return text_ends_fold(text, ".db") || text_ends_fold(text, ".sqlite") || text_ends_fold(text, ".sqlite3");
}

/* The first folder of the path that cannot be reached. What follows it may be a password, as in app/secret.
 */
static const char *first_missing_folder(const char *path, Arena *arena)
{
    const char *folder = ".";
    for (const char *slash = strchr(path + 1, '/'); slash && access(folder, X_OK) == 0;
         slash = strchr(slash + 1, '/'))
        folder = arena_copy(arena, path, (size_t)(slash - path));
    return strchr("/.", *folder) ? folder : secrets_excerpt(folder, SIZE_MAX, arena);
}

/* Links are followed, so that one file has one name. The file itself need not exist yet. */
static bool make_absolute(const char *path, Arena *arena, const char **absolute, Error *error)
{
    const char *slash = strrchr(path, '/');
    const char *base = "";
    char *real = realpath(path, NULL);
    if (!real) {
        base = slash ? slash + 1 : path;
        real = realpath(slash ? arena_copy(arena, path, (size_t)(base - path)) : ".", NULL);
    }
    if (!real) {
        const int cause = errno;
        const char *folder = first_missing_folder(path, arena);
        if (has_file_ending(path) && !strchr(path, '@'))
            folder = arena_format(arena, "%s of %s", folder, secrets_excerpt(path, SIZE_MAX, arena));
        error_set(error, MSG_NO_FILE, "cannot reach the folder %s: %s", folder, strerror(cause));
        return FAIL_ADVISING(error, "Check the path.");
    }
    *absolute = arena_format(arena, "%s%s%s", real, *base && real[1] ? "/" : "", base);
    free(real);
    return true;
}

/* For a URL or a file, which name no driver. */
static bool choose_transport(DriverFamily family, Arena *arena, Address *address, Error *error)
{
    const char *wanted = getenv("DPR_TRANSPORT");
    const bool wants_odbc = text_equal_fold(wanted, "odbc");
    if (wanted && *wanted && !wants_odbc && !text_equal_fold(wanted, "native")) {
        error_set(error, MSG_BAD_TRANSPORT, "DPR_TRANSPORT is %s, which is no transport", wanted);
        return FAIL_ADVISING(error, "Set it to odbc or native, or unset it.");
    }
    address->family = family;
    address->native = !wants_odbc && !address->generic && transport_native(family);
    if (address->native)
        return true;

    const char *driver = odbc_ini_driver(family, arena);
    if (!driver) {
        error_set(error, MSG_NO_DRIVER, "odbcinst.ini lists no ODBC driver for %s", odbc_ini_product(family));
        return FAIL_ADVISING(error, "Install one; Debian's package is %s.", odbc_ini_package(family));
    }
    attributes_set(&address->attributes, arena, "Driver", driver);
    return true;
}

static bool from_file(const char *path, Arena *arena, Address *address, Error *error)
{
    if (!*path)
        return FAIL(error, MSG_SERVER_NAME, "sqlite: names no file");
    if (!make_absolute(path, arena, &address->file, error))
        return false;
    address->name = arena_format(arena, "%s//%s%s", FILE_SCHEME, this_host(arena), address->file);
    address->label = address->file;
    return choose_transport(DRIVER_SQLITE, arena, address, error);
}

/* sqlite:PATH, sqlite:///PATH, or sqlite://HOST/PATH as dpr stores it. The path is taken as it stands. */
static bool from_file_url(const char *rest, Arena *arena, Address *address, Error *error)
{
    if (!text_starts(rest, "//"))
        return from_file(rest, arena, address, error);
    rest += 2;
    const char *path = strchr(rest, '/');
    if (!path || *rest == '.')
        return from_file(rest, arena, address, error);

    const char *host = arena_copy(arena, rest, (size_t)(path - rest));
    if (!*host || text_equal_fold(host, "localhost") || text_equal_fold(host, this_host(arena)))
        return from_file(path, arena, address, error);
    if (strchr(rest, '@') && strpbrk(host, ":@"))
        return FAIL(error, MSG_SERVER_NAME, "a sqlite: URL has no user or password");
    if (strchr(path, '@'))
        path = secrets_excerpt(path, SIZE_MAX, arena);
    error_set(error, MSG_NO_FILE, "the file %s is on the host %s, and this is %s", path, host,
              this_host(arena));
    return FAIL_ADVISING(error,
                         "Run dpr there. If the file has moved, run 'dpr replicate' with its new name.");
}

/*
 * psqlODBC gives libpq its own default for each of these, so what libpq would have chosen is spelled out. It
 * cuts a long value short, as a list of ports is, unless that stands among libpq's own options.
 */
static void put_for_psqlodbc(Attributes *settings, Arena *arena, Attributes *attributes)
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

static bool put_for_postgresql(const Url *url, Arena *arena, Address *address, Error *error)
{
    Attributes settings;
    if (!pqurl_read(url, arena, &settings, error))
        return false;
    if (address->native)
        address->attributes = settings;
    else
        put_for_psqlodbc(&settings, arena, &address->attributes);
    return true;
}

/* The parameters are the driver's own options. What is left out comes from my.cnf, which the driver reads. */
static bool put_for_mariadb(const Url *url, Arena *arena, Attributes *attributes, Error *error)
{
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

/* Before anything can quote the name. */
static bool take_name(const char *name, Address *address, Error *error)
{
    address->name = address->label = name;
    if (!secrets_appear_in(name))
        return true;
    error_set(error, MSG_SERVER_NAME, "the server's name has a password where none can stand");
    return FAIL_ADVISING(
        error, "Semicolons part a connection string. A URL's parameters follow a ?, with & between them.");
}

static bool from_url(const char *text, DriverFamily family, Arena *arena, Address *address, Error *error)
{
    Url url;
    if (!url_parse(text, arena, &url, error) || !take_name(url.shown, address, error) ||
        !choose_transport(family, arena, address, error))
        return false;
    if (!(family == DRIVER_POSTGRESQL ? put_for_postgresql(&url, arena, address, error)
                                      : put_for_mariadb(&url, arena, &address->attributes, error)))
        return false;
    if (url.password)
        attributes_set_password(&address->attributes, arena, url.password);
    address->password_dropped = url.has_secret;
    return true;
}

static bool fail_unknown_dsn(const char *dsn, Arena *arena, Error *error)
{
    const TextList known = odbc_ini_dsns(arena);
    dsn = secrets_excerpt(dsn, SIZE_MAX, arena);
    error_set(error, MSG_SERVER_NAME, "%s is no DSN in odbc.ini and no server in dpr.conf", dsn);
    return FAIL_ADVISING(error, "%s%s. A SQLite file is written with a slash, as ./%s.",
                         known.count ? "The DSNs are "
                                     : "No DSN is defined; 'odbcinst -j' shows where they go",
                         texts_join(arena, &known, ", "), dsn);
}

/* Finds the driver, and for SQLite the file, behind a DSN or a connection string. */
static bool look_behind(Arena *arena, Address *address, Error *error)
{
    const Attributes *attributes = &address->attributes;
    const char *dsn = attributes_get(attributes, "DSN");
    const char *driver = dsn ? odbc_ini_setting(dsn, "Driver", arena) : attributes_get(attributes, "Driver");
    if (!driver)
        return dsn ? fail_unknown_dsn(dsn, arena, error)
                   : FAIL(error, MSG_SERVER_NAME, "the connection string has neither Driver= nor DSN=");
    address->family = odbc_ini_family(driver, arena);
    if (address->family != DRIVER_SQLITE)
        return true;

    const char *path = odbc_ini_effective(attributes, "Database", arena);
    if (!path)
        return FAIL(error, MSG_SERVER_NAME,
                    "%s names no file with Database=", dsn ? dsn : "the connection string");
    return make_absolute(path, arena, &address->file, error);
}

static bool from_connection_string(const char *text, Arena *arena, Address *address, Error *error)
{
    Attributes shown;
    /* The name is made twice: first to be checked, and then with a file's absolute path. */
    if (!attributes_parse(text, arena, &address->attributes, error) ||
        !secrets_remove(&address->attributes, arena, &shown, &address->password_dropped, error) ||
        !take_name(attributes_text(&shown, arena), address, error) || !look_behind(arena, address, error))
        return false;
    if (address->file && attributes_get(&shown, "Database"))
        attributes_set(&shown, arena, "Database", address->file);
    address->name = address->label = attributes_text(&shown, arena);
    return true;
}

static bool is_connection_string(const char *text)
{
    const size_t key_size = strcspn(text, "=/:");
    return text[key_size] == '=' && (strchr(text, ';') || text_starts_fold(text, "DSN") ||
                                     text_starts_fold(text, "Driver") || secrets_appear_in(text));
}

/* user:password@host or user/password@host, after a scheme that is mistyped or missing. */
static bool is_broken_url(const char *text)
{
    const char *colon = strchr(text, ':');
    const char *at = strrchr(text, '@');
    if (strchr("/.", *text) || access(text, F_OK) == 0)
        return false;
    return secrets_appear_in(text) || (at && colon && colon < at) ||
           (at && strchr(text, '/') && !has_file_ending(text));
}

static bool is_file_name(const char *text)
{
    return strchr(text, '/') || has_file_ending(text);
}

static bool has_scheme(const char *text)
{
    while (char_is_word(*text) || (*text && strchr("+-.:", *text) && !text_starts(text, "://")))
        text++;
    return text_starts(text, "://");
}

static bool from_text(const char *text, Arena *arena, Address *address, Error *error)
{
    if (strlen(text) > LONGEST_SERVER_NAME)
        return FAIL(error, MSG_SERVER_NAME, "a server's name has at most %d bytes", LONGEST_SERVER_NAME);
    if (text_starts_fold(text, FILE_SCHEME))
        return take_name(text, address, error) &&
               from_file_url(text + strlen(FILE_SCHEME), arena, address, error);
    if (text_starts_fold(text, "postgresql://") || text_starts_fold(text, "postgres://"))
        return from_url(text, DRIVER_POSTGRESQL, arena, address, error);
    if (text_starts_fold(text, "mariadb://") || text_starts_fold(text, "mysql://"))
        return from_url(text, DRIVER_MARIADB, arena, address, error);
    if (is_connection_string(text))
        return from_connection_string(text, arena, address, error);
    if (has_scheme(text)) {
        error_set(error, MSG_UNSUPPORTED_ENGINE, "dpr cannot open %.*s:// servers", (int)strcspn(text, ":"),
                  text);
        return FAIL_ADVISING(error,
                             "It knows postgresql://, postgres://, mariadb://, mysql:// and sqlite: URLs.");
    }
    if (is_broken_url(text) || strstr(text, "://")) {
        error_set(error, MSG_SERVER_NAME, "the server's name seems to hold a password, and is no URL");
        return FAIL_ADVISING(error,
                             "Write postgresql://USER:PASSWORD@HOST/DATABASE, or ./ before a file's name.");
    }
    if (is_file_name(text))
        return from_file(text, arena, address, error);
    if (!*text)
        return FAIL(error, MSG_SERVER_NAME, "the server name is empty");

    address->name = address->label = arena_text(arena, text);
    attributes_set(&address->attributes, arena, "DSN", address->name);
    return look_behind(arena, address, error);
}

static bool from_conf(const Conf *conf, const ConfServer *server, Arena *arena, Address *address,
                      Error *error)
{
    const char *password = NULL;
    const bool generic = text_starts_fold(server->url, GENERIC_PREFIX);
    address->generic = address->generic || generic;
    if (!from_text(server->url + (generic ? strlen(GENERIC_PREFIX) : 0), arena, address, error))
        return FAIL_IN(error, "[server %s] of %s", server->name, conf->path);
    if (!conf_password(server, arena, &password, error))
        return false;
    if (password)
        attributes_set_password(&address->attributes, arena, password);
    address->name = address->label = server->name;
    address->password_in_conf = address->password_dropped || server->password;
    address->password_dropped = false;
    return true;
}

bool address_resolve(const char *typed, Arena *arena, Address *address, Error *error)
{
    *address = (Address){0};
    Conf conf;
    if (!conf_load(arena, &conf, error))
        return false;

    if (!typed || text_equal_fold(typed, LOCAL_SERVER)) {
        const char *variable = getenv("DPR_LOCAL");
        typed = variable && *variable ? variable : conf.local;
        address->is_fallback_local = !typed;
        if (!typed)
            typed = FALLBACK_FILE;
    }
    const bool generic = text_starts_fold(typed, GENERIC_PREFIX);
    typed += generic ? strlen(GENERIC_PREFIX) : 0;
    address->generic = generic;
    const ConfServer *server = conf_server(&conf, typed);
    if (!(server ? from_conf(&conf, server, arena, address, error) : from_text(typed, arena, address, error)))
        return false;
    if (generic) {
        address->name = arena_format(arena, "%s%s", GENERIC_PREFIX, address->name);
        address->label = arena_format(arena, "%s%s", GENERIC_PREFIX, address->label);
    }
    return timeouts_read(address->family, &address->attributes, arena, &address->timeouts, error) ||
           FAIL_IN(error, "%s", address->label);
}

bool address_create_file(const Address *address, const TextList *sources, Error *error)
{
    return sqlite_file_create(address->file, sources, error);
}
