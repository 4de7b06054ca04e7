#include "drivers/installation.h"

#include "drivers/address/address.h"
#include "drivers/address/conf.h"
#include "drivers/address/odbc_ini.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* unixODBC also looks for a bare name in a folder that is chosen when it is built, and has no call that tells
 * which. */
static const char *locate(const char *library, Arena *arena)
{
    static const char *const folders[] = {"/usr/lib/*/odbc", "/usr/lib*/odbc", "/usr/lib*/unixODBC",
                                          "/usr/local/lib"};
    const char *path = library;
    for (size_t i = 0; i < COUNT_OF(folders) && !strchr(path, '/'); i++) {
        glob_t found;
        if (glob(arena_format(arena, "%s/%s", folders[i], library), 0, NULL, &found) == 0)
            path = arena_text(arena, found.gl_pathv[0]);
        globfree(&found);
    }
    return path;
}

/* Returns the path of the driver's library. Where that does not load, reports it and returns NULL. */
static const char *load_driver(const ProductList *products, Diagnostics *diagnostics, const char *driver)
{
    Arena *arena = diagnostics->arena;
    const char *listed = odbc_ini_driver_setting(driver, "Driver", arena);
    const char *library = locate(listed ? listed : driver, arena);
    if (dlopen(library, RTLD_LAZY))
        return library;
    if (listed || strchr(driver, '/'))
        diagnostics_problem(diagnostics, MSG_NO_DRIVER,
                            arena_format(arena, "Install %s, or correct the path after Driver=.",
                                         product_of_odbc_driver(products, driver, arena)->odbc.package),
                            "the driver %s cannot be loaded: %s", driver, dlerror());
    else
        diagnostics_problem(diagnostics, MSG_NO_DRIVER,
                            "Install it, or name one of those that 'odbcinst -q -d' lists.",
                            "odbcinst.ini lists no driver %s", driver);
    return NULL;
}

void installation_check_drivers(const ProductList *products, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    const char *trace = odbc_ini_driver_setting("ODBC", "Trace", arena);
    size_t listed = 0;
    diagnostics->subject = "Drivers";
    for (size_t i = 0; i < products->count; i++) {
        const Product *product = products->items[i];
        const char *driver = product_installed_odbc_driver(product, arena);
        const char *library = driver ? load_driver(products, diagnostics, driver) : NULL;
        const bool built_in = product->native != NULL;
        listed += driver || built_in;
        if (library)
            diagnostics_pass(diagnostics, "%s: %s%s", product->name,
                             built_in ? "built in, and for ODBC " : "", library);
        else if (built_in)
            diagnostics_pass(diagnostics, "%s: built in, with no driver for ODBC", product->name);
        else if (!driver)
            diagnostics_note(diagnostics, MSG_NO_DRIVER,
                             arena_format(arena, "If you need it, install %s.", product->odbc.package),
                             "odbcinst.ini lists no driver for %s", product->name);
    }
    if (listed == 0)
        diagnostics_problem(diagnostics, MSG_NO_DRIVER,
                            "Install one, or see with 'odbcinst -j' that the right odbcinst.ini is read.",
                            "there is no driver for any engine whose changes dpr can capture");
    if (text_equal(trace, "1") || text_equal_fold(trace, "yes") || text_equal_fold(trace, "on"))
        diagnostics_note(diagnostics, MSG_SETTING, "Set Trace=No under [ODBC] in odbcinst.ini.",
                         "ODBC tracing is on, which is slow and writes statements to a file");
}

/* `where` says, for messages, which file or section has the name. */
static Address check_name(const ProductList *products, Diagnostics *diagnostics, const char *name,
                          const char *where)
{
    Address address;
    Error error = {0};
    if (!address_parse(products, name, diagnostics->arena, &address, &error)) {
        if (error.id != MSG_CONF && !text_starts(buffer_text(&error.text), "[server "))
            error_prefix(&error, "%s", where);
        diagnostics_take_error(diagnostics, DIAGNOSTIC_PROBLEM, &error);
    } else if (address.file && access(address.file, F_OK) != 0) {
        diagnostics_note(diagnostics, MSG_NO_FILE,
                         "That will do only for a target or a control server, which dpr creates.",
                         "%s names the file %s, which does not exist", where, address.file);
    }
    return address;
}

static void check_variable(Diagnostics *diagnostics, const char *variable)
{
    const char *path = getenv(variable);
    if (path && *path && access(path, F_OK) != 0)
        diagnostics_note(diagnostics, MSG_SETTING, "Correct the variable, or unset it.",
                         "%s names the file %s, which does not exist", variable, path);
}

static void check_not_world_readable(Diagnostics *diagnostics, const char *path)
{
    struct stat file;
    if (stat(path, &file) == 0 && (file.st_mode & S_IROTH))
        diagnostics_problem(
            diagnostics, MSG_PASSWORD_EXPOSED,
            arena_format(diagnostics->arena, "Run: chmod o-r %s", text_shell_word(diagnostics->arena, path)),
            "every user of this machine may read %s, which holds a password", path);
}

static void check_conf(const ProductList *products, Diagnostics *diagnostics)
{
    Conf conf;
    Error error = {0};
    const size_t problems = diagnostics_count(diagnostics, DIAGNOSTIC_PROBLEM);
    check_variable(diagnostics, "DPR_CONF");
    if (!conf_load(diagnostics->arena, &conf, &error)) {
        diagnostics_take_error(diagnostics, DIAGNOSTIC_PROBLEM, &error);
        return;
    }
    bool has_password = conf.local && check_name(products, diagnostics, conf.local,
                                                 arena_format(diagnostics->arena, "local in %s", conf.path))
                                          .password_dropped;
    for (size_t i = 0; i < conf.servers.count; i++) {
        const ConfServer *server = &conf.servers.items[i];
        const Address address = check_name(products, diagnostics, server->name,
                                           arena_format(diagnostics->arena, "[server %s]", server->name));
        has_password = has_password || server->password || address.password_in_conf;
        if (server->password_file)
            check_not_world_readable(diagnostics, server->password_file);
    }
    if (has_password)
        check_not_world_readable(diagnostics, conf.path);
    if (access(conf.path, F_OK) != 0)
        diagnostics_pass(diagnostics, "there is no dpr.conf, and none is needed");
    else if (diagnostics_count(diagnostics, DIAGNOSTIC_PROBLEM) == problems)
        diagnostics_pass(diagnostics, "%s names %zu server%s", conf.path, conf.servers.count,
                         text_plural((int64_t)conf.servers.count));
}

static void check_dsns(const ProductList *products, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    const TextList dsns = odbc_ini_dsns(arena);
    size_t usable = 0;
    check_variable(diagnostics, "ODBCINI");
    for (size_t i = 0; i < dsns.count; i++) {
        const size_t problems = diagnostics_count(diagnostics, DIAGNOSTIC_PROBLEM);
        const char *where = arena_format(arena, "the DSN %s", dsns.items[i]);
        const char *driver = odbc_ini_setting(dsns.items[i], "Driver", arena);
        const bool loads = load_driver(products, diagnostics, driver) != NULL;
        if (loads)
            check_name(products, diagnostics, dsns.items[i], where);
        else
            diagnostics_note(diagnostics, MSG_NO_DRIVER, NULL, "%s cannot be used without the driver %s",
                             where, driver);
        usable += loads && diagnostics_count(diagnostics, DIAGNOSTIC_PROBLEM) == problems;
    }
    if (dsns.count == 0)
        diagnostics_pass(diagnostics, "odbc.ini has no DSN, and none is needed");
    else if (usable > 0)
        diagnostics_pass(diagnostics, "odbc.ini has %zu usable DSN%s", usable, text_plural((int64_t)usable));
}

void installation_check_configuration(const ProductList *products, Diagnostics *diagnostics)
{
    diagnostics->subject = "Configuration";
    check_conf(products, diagnostics);
    check_dsns(products, diagnostics);
}
