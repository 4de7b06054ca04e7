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

TextList odbc_ini_drivers(Arena *arena)
{
    return sections(DRIVER_FILE, arena);
}
