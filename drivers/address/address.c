#include "drivers/address/address.h"

#include "drivers/address/conf.h"
#include "drivers/address/odbc_ini.h"
#include "drivers/address/secrets.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    LONGEST_SERVER_NAME = 8000
};

static const char FALLBACK_FILE[] = "dpr.db";
static const char GENERIC_PREFIX[] = "generic:";

static const char *this_host(Arena *arena)
{
    struct utsname system;
    return uname(&system) == 0 ? arena_text(arena, system.nodename) : "localhost";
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

/* Makes the path absolute and follows links, so that one file has one name. The file itself need not exist
 * yet. */
static bool set_file(const char *path, Arena *arena, Address *address, Error *error)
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
        if (product_of_extension(address->products, path) && !strchr(path, '@'))
            folder = arena_format(arena, "%s of %s", folder, secrets_excerpt(path, SIZE_MAX, arena));
        error_set(error, MSG_NO_FILE, "cannot reach the folder %s: %s", folder, strerror(cause));
        return FAIL_ADVISING(error, "Check the path.");
    }
    address->file = arena_format(arena, "%s%s%s", real, *base && real[1] ? "/" : "", base);
    free(real);
    return true;
}

/* A URL or a file names no driver, so it gets the native library, or else the installed ODBC driver. */
static bool choose_transport(Arena *arena, Address *address, Error *error)
{
    const char *wanted = getenv("DPR_TRANSPORT");
    const bool wants_odbc = text_equal_fold(wanted, "odbc");
    if (wanted && *wanted && !wants_odbc && !text_equal_fold(wanted, "native")) {
        error_set(error, MSG_BAD_TRANSPORT, "DPR_TRANSPORT is %s, which is no transport", wanted);
        return FAIL_ADVISING(error, "Set it to odbc or native, or unset it.");
    }
    const Product *product = address->product;
    address->native = !wants_odbc && !address->generic && product->native;
    if (address->native)
        return true;

    const char *driver = product_installed_odbc_driver(product, arena);
    if (!driver) {
        error_set(error, MSG_NO_DRIVER, "odbcinst.ini lists no ODBC driver for %s", product->name);
        return FAIL_ADVISING(error, "Install one; Debian's package is %s.", product->odbc.package);
    }
    attributes_set(&address->attributes, arena, "Driver", driver);
    return true;
}

static bool from_file(const char *path, Arena *arena, Address *address, Error *error)
{
    const char *scheme = address->product->schemes[0];
    if (!*path)
        return FAIL(error, MSG_SERVER_NAME, "%s: names no file", scheme);
    if (!set_file(path, arena, address, error))
        return false;
    address->name = arena_format(arena, "%s://%s%s", scheme, this_host(arena), address->file);
    address->label = address->file;
    return choose_transport(arena, address, error);
}

/* After the colon comes PATH, ///PATH, or //HOST/PATH as dpr stores it. The path has no percent escapes. */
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
        return FAIL(error, MSG_SERVER_NAME, "a %s: URL has no user or password",
                    address->product->schemes[0]);
    if (strchr(path, '@'))
        path = secrets_excerpt(path, SIZE_MAX, arena);
    error_set(error, MSG_NO_FILE, "the file %s is on the host %s, and this is %s", path, host,
              this_host(arena));
    return FAIL_ADVISING(error,
                         "Run dpr there. If the file has moved, run 'dpr replicate' with its new name.");
}

/* Refuses a name that still holds a password, before any message can quote it. */
static bool set_name(const char *name, Address *address, Error *error)
{
    address->name = address->label = name;
    if (!secrets_appear_in(name))
        return true;
    error_set(error, MSG_SERVER_NAME, "the server's name has a password where none can stand");
    return FAIL_ADVISING(
        error, "Semicolons part a connection string. A URL's parameters follow a ?, with & between them.");
}

static bool from_url(const char *text, Arena *arena, Address *address, Error *error)
{
    Url url;
    if (!url_parse(text, arena, &url, error) || !set_name(url.shown, address, error) ||
        !choose_transport(arena, address, error))
        return false;
    if (!address->product->read_url(&url, address->native, arena, &address->attributes, error))
        return false;
    if (url.password)
        attributes_set_password(&address->attributes, arena, url.password);
    address->password_dropped = url.has_secret;
    return true;
}

static bool fail_unknown_dsn(const ProductList *products, const char *dsn, Arena *arena, Error *error)
{
    const TextList known = odbc_ini_dsns(arena);
    dsn = secrets_excerpt(dsn, SIZE_MAX, arena);
    error_set(error, MSG_SERVER_NAME, "%s is no DSN in odbc.ini and no server in dpr.conf", dsn);
    return FAIL_ADVISING(error, "%s%s. A %s file is written with a slash, as ./%s.",
                         known.count ? "The DSNs are "
                                     : "No DSN is defined; 'odbcinst -j' shows where they go",
                         texts_join(arena, &known, ", "), product_default_file(products)->name, dsn);
}

/* Finds the product behind a DSN or a connection string, and its file if it has one. */
static bool identify_product(Arena *arena, Address *address, Error *error)
{
    const Attributes *attributes = &address->attributes;
    const char *dsn = attributes_get(attributes, "DSN");
    const char *driver = dsn ? odbc_ini_setting(dsn, "Driver", arena) : attributes_get(attributes, "Driver");
    if (!driver)
        return dsn ? fail_unknown_dsn(address->products, dsn, arena, error)
                   : FAIL(error, MSG_SERVER_NAME, "the connection string has neither Driver= nor DSN=");
    address->product = product_of_odbc_driver(address->products, driver, arena);
    if (!address->product->file)
        return true;

    const char *path = odbc_ini_effective(attributes, "Database", arena);
    if (!path)
        return FAIL(error, MSG_SERVER_NAME,
                    "%s names no file with Database=", dsn ? dsn : "the connection string");
    return set_file(path, arena, address, error);
}

static bool from_connection_string(const char *text, Arena *arena, Address *address, Error *error)
{
    Attributes shown;
    /* The name is made twice: first to be checked, and then with a file's absolute path. */
    if (!attributes_parse(text, arena, &address->attributes, error) ||
        !address_remove_secrets(address->products, &address->attributes, arena, &shown,
                                &address->password_dropped, error) ||
        !set_name(attributes_text(&shown, arena), address, error) || !identify_product(arena, address, error))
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

/* Recognises user:password@host and user/password@host, after a scheme that is mistyped or missing. */
static bool is_broken_url(const ProductList *products, const char *text)
{
    const char *colon = strchr(text, ':');
    const char *at = strrchr(text, '@');
    if (strchr("/.", *text) || access(text, F_OK) == 0)
        return false;
    return secrets_appear_in(text) || (at && colon && colon < at) ||
           (at && strchr(text, '/') && !product_of_extension(products, text));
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
    const ProductList *products = address->products;
    const char *rest = NULL;
    address->product = product_of_url(products, text, &rest);
    if (address->product && address->product->file)
        return set_name(text, address, error) && from_file_url(rest, arena, address, error);
    if (address->product)
        return from_url(text, arena, address, error);
    if (is_connection_string(text))
        return from_connection_string(text, arena, address, error);
    if (has_scheme(text)) {
        error_set(error, MSG_UNSUPPORTED_ENGINE, "dpr cannot open %.*s:// servers", (int)strcspn(text, ":"),
                  text);
        return FAIL_ADVISING(error, "It knows %s URLs.", product_describe_schemes(products, arena));
    }
    if (is_broken_url(products, text) || strstr(text, "://")) {
        error_set(error, MSG_SERVER_NAME, "the server's name seems to hold a password, and is no URL");
        return FAIL_ADVISING(error, "Write %s://USER:PASSWORD@HOST/DATABASE, or ./ before a file's name.",
                             product_default_server(products)->schemes[0]);
    }
    address->product = product_of_extension(products, text);
    if (!address->product && strchr(text, '/'))
        address->product = product_default_file(products);
    if (address->product)
        return from_file(text, arena, address, error);
    if (!*text)
        return FAIL(error, MSG_SERVER_NAME, "the server name is empty");

    address->name = address->label = arena_text(arena, text);
    attributes_set(&address->attributes, arena, "DSN", address->name);
    return identify_product(arena, address, error);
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

static bool read_timeouts(Address *address, Arena *arena, Error *error)
{
    const Product *product = address->product;
    if (product->file)
        return true;
    if (product->default_timeouts)
        address->timeouts = product->default_timeouts(&address->attributes, arena);
    return timeouts_read(&address->attributes, arena, &address->timeouts, error) ||
           FAIL_IN(error, "%s", address->label);
}

bool address_parse(const ProductList *products, const char *typed, Arena *arena, Address *address,
                   Error *error)
{
    *address = (Address){.products = products};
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
    return read_timeouts(address, arena, error);
}

bool address_create_file(const Address *address, const TextList *sources, Error *error)
{
    return address->product->file->create(address->file, sources, error);
}

/* Every product is asked, as a name must be safe to show even where its driver is not installed. */
bool address_remove_secrets(const ProductList *products, const Attributes *attributes, Arena *arena,
                            Attributes *shown, bool *dropped, Error *error)
{
    *dropped = false;
    *shown = secrets_remove(attributes, arena, dropped);
    for (size_t i = 0; i < products->count; i++) {
        const OdbcDriver *driver = &products->items[i]->odbc;
        if (driver->remove_nested_secrets && !driver->remove_nested_secrets(shown, arena, dropped, error))
            return false;
    }
    return true;
}

static bool names_file_scheme(const ProductList *products, const char *prefix, Arena *arena)
{
    for (size_t i = 0; i < products->count; i++)
        if (products->items[i]->file &&
            text_contains_fold(prefix, arena_format(arena, "%s:", products->items[i]->schemes[0])))
            return true;
    return false;
}

/* Returns NULL for a malformed name. */
static const char *without_secrets(const ProductList *products, const char *name, Arena *arena, Error *error)
{
    Url url;
    Attributes typed;
    Attributes shown;
    bool dropped = false;
    const size_t key_size = strcspn(name, "=/");
    if (name[key_size] == '=') {
        if (!attributes_parse(name, arena, &typed, error) ||
            !address_remove_secrets(products, &typed, arena, &shown, &dropped, error))
            return NULL;
        return dropped ? attributes_text(&shown, arena) : name;
    }
    if (!strstr(name, "://") || names_file_scheme(products, arena_copy(arena, name, key_size), arena))
        return name;
    if (!url_parse(name, arena, &url, error))
        return NULL;
    return url.has_secret ? url.shown : name;
}

const char *address_hide_secrets(const ProductList *products, const char *name, Arena *arena)
{
    Error malformed = {0};
    const char *shown = without_secrets(products, name, arena, &malformed);
    error_clear(&malformed);
    return shown && !secrets_appear_in(shown) ? shown : "(a malformed name)";
}
