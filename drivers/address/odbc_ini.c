#include "drivers/address/odbc_ini.h"

#include <odbcinst.h>
#include <string.h>

/* unixODBC cuts values at 1000 bytes. The list of sections is longer. */
enum {
    LONGEST_VALUE = 1024,
    LONGEST_LIST = 64 * 1024
};

static const char DSN_FILE[] = "odbc.ini";
static const char DRIVER_FILE[] = "odbcinst.ini";

static const struct {
    const char *product;
    const char *package;
} families[] = {
    [DRIVER_OTHER] = {"this database", "the driver's package"},
    [DRIVER_SQLITE] = {"SQLite", "libsqliteodbc"},
    [DRIVER_POSTGRESQL] = {"PostgreSQL", "odbc-postgresql"},
    [DRIVER_MARIADB] = {"MariaDB", "odbc-mariadb"},
};

/* The better driver of a family comes first. */
static const struct {
    const char *library;
    DriverFamily family;
} known_drivers[] = {
    {"sqlite3odbc", DRIVER_SQLITE},
    {"psqlodbcw", DRIVER_POSTGRESQL},
    {"psqlodbc", DRIVER_POSTGRESQL},
    {"maodbc", DRIVER_MARIADB},
};

static const char *setting(const char *file, const char *section, const char *key, Arena *arena)
{
    char *value = ARENA_ARRAY(arena, char, LONGEST_VALUE);
    SQLGetPrivateProfileString(section, key, "", value, LONGEST_VALUE, file);
    return *value ? value : NULL;
}

/* The keys of a section, or for NULL the sections. */
static TextList names_in(const char *file, const char *section, Arena *arena)
{
    char *names = ARENA_ARRAY(arena, char, LONGEST_LIST);
    SQLGetPrivateProfileString(section, NULL, "", names, LONGEST_LIST - 2, file);
    TextList list = {0};
    for (const char *name = names; *name; name += strlen(name) + 1)
        texts_add(arena, &list, name);
    return list;
}

static TextList sections(const char *file, Arena *arena)
{
    const TextList names = names_in(file, NULL, arena);
    TextList list = {0};
    for (size_t i = 0; i < names.count; i++)
        if (setting(file, names.items[i], "Driver", arena))
            texts_add(arena, &list, names.items[i]);
    return list;
}

const char *odbc_ini_setting(const char *dsn, const char *key, Arena *arena)
{
    return setting(DSN_FILE, dsn, key, arena);
}

const char *odbc_ini_effective(const Attributes *attributes, const char *key, Arena *arena)
{
    const char *given = attributes_get(attributes, key);
    const char *dsn = attributes_get(attributes, "DSN");
    return given || !dsn ? given : odbc_ini_setting(dsn, key, arena);
}

TextList odbc_ini_keys(const Attributes *attributes, Arena *arena)
{
    const char *dsn = attributes_get(attributes, "DSN");
    TextList keys = dsn ? names_in(DSN_FILE, dsn, arena) : (TextList){0};
    for (size_t i = 0; i < attributes->count; i++)
        texts_add(arena, &keys, attributes->items[i].key);
    return keys;
}

TextList odbc_ini_dsns(Arena *arena)
{
    return sections(DSN_FILE, arena);
}

const char *odbc_ini_driver_setting(const char *section, const char *key, Arena *arena)
{
    return setting(DRIVER_FILE, section, key, arena);
}

static bool uses_library(const char *driver, const char *library, Arena *arena)
{
    const char *file = setting(DRIVER_FILE, driver, "Driver", arena);
    return strstr(file ? file : driver, library) != NULL;
}

DriverFamily odbc_ini_family(const char *driver, Arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(known_drivers); i++)
        if (uses_library(driver, known_drivers[i].library, arena))
            return known_drivers[i].family;
    return DRIVER_OTHER;
}

const char *odbc_ini_driver(DriverFamily family, Arena *arena)
{
    const TextList drivers = sections(DRIVER_FILE, arena);
    for (size_t i = 0; i < COUNT_OF(known_drivers); i++)
        for (size_t d = 0; known_drivers[i].family == family && d < drivers.count; d++)
            if (uses_library(drivers.items[d], known_drivers[i].library, arena))
                return drivers.items[d];
    return NULL;
}

const char *odbc_ini_product(DriverFamily family)
{
    return families[family].product;
}

const char *odbc_ini_package(DriverFamily family)
{
    return families[family].package;
}
