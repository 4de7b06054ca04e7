/*
 * Copies or lists what a SQLite file has besides its tables: the settings in its header, its permissions, and
 * the other objects of its catalog.
 */
#include "dialects/sqlite/sqlite.h"

#include "drivers/libsqlite/extension.h"
#include "drivers/libsqlite/file.h"

typedef struct FileSetting {
    const char *name;
    const char *default_value; /* as the pragma returns it */
} FileSetting;

/* These can be chosen only while the file is empty. */
static const FileSetting format_settings[] = {
    {"encoding", "UTF-8"}, {"page_size", "4096"}, {"auto_vacuum", "0"}, {"journal_mode", "delete"}};
/* Applications use these to mark their files. */
static const FileSetting version_settings[] = {{"user_version", "0"}, {"application_id", "0"}};

enum {
    ENCODING = 0,
    JOURNAL_MODE = COUNT_OF(format_settings) - 1
};

static bool read_setting(Session *session, const FileSetting *setting, Arena *arena, const char **value,
                         Error *error)
{
    return session_query_text(session, arena, value, error, "SELECT * FROM pragma_%s", setting->name);
}

static bool write_setting(Session *session, const FileSetting *setting, const char *value, Arena *arena,
                          Error *error)
{
    const char *ignored = NULL;
    return session_query_text(session, arena, &ignored, error, "PRAGMA %s = %L", setting->name, value);
}

/*
 * Lists the settings in which the source differs from both the default and the target, which may be of any
 * engine.
 */
static bool list_differences(Session *source, Session *target, const FileSetting *settings, size_t count,
                             Arena *arena, TextList *lost, Error *error)
{
    for (size_t i = 0; i < count; i++) {
        const char *wanted = NULL;
        const char *found = NULL;
        if (!read_setting(source, &settings[i], arena, &wanted, error) ||
            (target->dialect == source->dialect && !read_setting(target, &settings[i], arena, &found, error)))
            return false;
        if (!text_equal(wanted, settings[i].default_value) && !text_equal(wanted, found))
            texts_add(arena, lost, arena_format(arena, "%s = %s", settings[i].name, wanted));
    }
    return true;
}

/*
 * Creating the first table fixes a file's encoding. A connection of the ODBC driver has its encoding fixed
 * when it opens, so a separate connection creates that table. If that fails, the encoding is listed as not
 * copied.
 */
static bool set_encoding(Session *target, const char *encoding, Arena *arena, Error *error)
{
    connection_close(&target->connection);
    sqlite_extension_run(target->address.file,
                         session_format(target, arena,
                                        "PRAGMA encoding = %L; BEGIN; CREATE TABLE IBMSNAP_FORMAT (unused);"
                                        " DROP TABLE IBMSNAP_FORMAT; COMMIT",
                                        encoding));
    return connection_open(&target->connection, &target->address, OPEN_EXISTING, target->log, &target->arena,
                           error);
}

/* A new page_size or auto_vacuum takes effect with a VACUUM, which cannot change them in WAL mode. */
static bool format_file(Session *source, Session *target, Arena *arena, Error *error)
{
    const FileSetting *journal = &format_settings[JOURNAL_MODE];
    for (size_t i = 0; i < JOURNAL_MODE; i++) {
        const FileSetting *setting = &format_settings[i];
        const char *wanted = NULL;
        if (!read_setting(source, setting, arena, &wanted, error))
            return false;
        if (text_equal(wanted, setting->default_value))
            continue;
        if (!(i == ENCODING ? set_encoding(target, wanted, arena, error)
                            : write_setting(target, journal, journal->default_value, arena, error) &&
                                  write_setting(target, setting, wanted, arena, error) &&
                                  session_execute(target, error, "VACUUM")))
            return false;
    }
    return true;
}

static bool prepare_empty_file(Session *source, Session *target, Arena *arena, Error *error)
{
    TextList differences = {0};
    const bool wants_wal = !source->readers_block || !target->readers_block;
    if (!sqlite_file_restrict(target->address.file, source->address.file, error) ||
        !list_differences(source, target, format_settings, JOURNAL_MODE, arena, &differences, error) ||
        (differences.count > 0 && !format_file(source, target, arena, error)))
        return false;
    return (!wants_wal || write_setting(target, &format_settings[JOURNAL_MODE], "wal", arena, error)) &&
           sqlite_read_file_settings(target, error);
}

bool sqlite_prepare_target(Session *source, Session *target, Arena *arena, TextList *lost, Error *error)
{
    const bool is_file = target->dialect == source->dialect;
    int64_t objects = 1;
    if (is_file && !session_query_integer(target, &objects, error, "SELECT count(*) FROM sqlite_master"))
        return false;
    if (objects == 0 && target->dry_run)
        return true;
    if (objects == 0 && !session_in_transaction(target) && !prepare_empty_file(source, target, arena, error))
        return false;
    if (is_file && sqlite_file_is_more_open(target->address.file, source->address.file))
        texts_add(arena, lost, "the file's mode, as more users may open the target");
    return list_differences(source, target, format_settings, COUNT_OF(format_settings), arena, lost, error);
}

/*
 * Whether the target has tables that the source lacks. It then belongs to another application, or is shared.
 */
static bool has_other_tables(Session *source, Session *target, Arena *arena, bool *has, Error *error)
{
    Listing known;
    Listing found;
    if (!sqlite_list(source, arena, &known, error) || !sqlite_list(target, arena, &found, error))
        return false;
    *has = false;
    for (size_t i = 0; !*has && i < found.count; i++) {
        *has = found.items[i].kind == TABLE_PLAIN;
        for (size_t k = 0; *has && k < known.count; k++)
            *has = !text_equal_fold(known.items[k].name.name, found.items[i].name.name);
    }
    return true;
}

bool sqlite_copy_version(Session *source, Session *target, Arena *arena, TextList *lost, Error *error)
{
    TextList differences = {0};
    bool is_foreign = true;
    if (!list_differences(source, target, version_settings, COUNT_OF(version_settings), arena, &differences,
                          error) ||
        (differences.count > 0 && target->dialect == source->dialect &&
         !has_other_tables(source, target, arena, &is_foreign, error)))
        return false;
    for (size_t i = 0; i < differences.count; i++) {
        if (is_foreign)
            texts_add(arena, lost, differences.items[i]);
        else if (!session_execute_intrusive(target, error, "PRAGMA %s", differences.items[i]))
            return false;
    }
    return true;
}

/* A table's own indexes and triggers are in its description, and a virtual table's data goes by its name. */
bool sqlite_list_other_objects(Session *session, const NameList *tables, bool whole, Arena *arena,
                               TextList *objects, Error *error)
{
    Rows rows = {0};
    (void)tables;
    if (whole &&
        !session_query(session, arena, &rows, error,
                       "SELECT CASE WHEN name GLOB 'sqlite_stat*' THEN 'the statistics in '"
                       " ELSE 'the ' || type || ' ' END || name FROM sqlite_master"
                       " WHERE upper(name) NOT GLOB 'IBMSNAP_*' AND CASE type"
                       " WHEN 'table' THEN name GLOB 'sqlite_*' AND name <> 'sqlite_sequence'"
                       " WHEN 'trigger' THEN tbl_name COLLATE NOCASE IN (SELECT name FROM sqlite_master"
                       " WHERE type = 'view') ELSE type NOT IN ('index', 'view') END ORDER BY name"))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        texts_add(arena, objects, rows_text(&rows, i, 0));
    return true;
}
