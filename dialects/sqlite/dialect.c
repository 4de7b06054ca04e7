/* The SQLite dialect: starting a session, classifying errors, and the table of its operations. */
#include "dialects/checkup.h"
#include "dialects/sqlite/sqlite.h"
#include "dialects/statements.h"
#include "dialects/user_triggers.h"
#include "drivers/libsqlite/file.h"

#include <stdlib.h>
#include <string.h>

/* 3.37 brought pragma_table_list and STRICT tables. */
enum {
    OLDEST_MINOR_VERSION = 37
};

enum {
    CODE_BUSY = 5,
    CODE_LOCKED = 6,
    CODE_READONLY = 8,
    CODE_CORRUPT = 11,
    CODE_FULL = 13,
    CODE_TOOBIG = 18,
    CODE_CONSTRAINT = 19,
    CODE_MISMATCH = 20,
    CODE_NOTADB = 26
};

/* Both transports report the SQLSTATE HY000 for every error, so it is derived here. The first match wins. */
static const struct {
    int code;
    ErrorKind kind;
    const char *words;
    const char *sqlstate;
} known_errors[] = {
    {CODE_CONSTRAINT, ERROR_UNIQUE, "UNIQUE constraint", "23505"},
    {CODE_CONSTRAINT, ERROR_FOREIGN_KEY, "FOREIGN KEY constraint", "23503"},
    {CODE_CONSTRAINT, ERROR_VALUE, "NOT NULL constraint", "23502"},
    {CODE_CONSTRAINT, ERROR_VALUE, "CHECK constraint", "23514"},
    {CODE_CONSTRAINT, ERROR_VALUE, "", "23000"},
    {CODE_MISMATCH, ERROR_VALUE, "", "22005"},
    {CODE_TOOBIG, ERROR_VALUE, "", "22001"},
    {CODE_BUSY, ERROR_BUSY, "", "40001"},
    {CODE_LOCKED, ERROR_BUSY, "", "40001"},
    {CODE_READONLY, ERROR_PERMISSION, "", "42501"},
    {CODE_FULL, ERROR_OTHER, "", "53100"},
    {CODE_ERROR, ERROR_NO_TABLE, "no such table", "42S02"},
    {CODE_ERROR, ERROR_OTHER, "no such column", "42S22"},
    {CODE_ERROR, ERROR_OTHER, "already exists", "42S01"},
    {CODE_ERROR, ERROR_OTHER, "syntax error", "42601"},
};

static void classify(Error *error)
{
    const char *text = buffer_text(&error->text);
    const char *code = strrchr(text, '(');
    if (code && code > text && strtol(code + 1, NULL, 10) == error->native)
        buffer_truncate(&error->text, (size_t)(code - text) - 1);
    if (error->native == CODE_CORRUPT) {
        sqlite_file_explain_schema(error);
        return;
    }

    for (size_t i = 0; i < COUNT_OF(known_errors); i++) {
        if (known_errors[i].code == error->native && strstr(text, known_errors[i].words)) {
            error->kind = known_errors[i].kind;
            memcpy(error->sqlstate, known_errors[i].sqlstate, SQLSTATE_SIZE);
            return;
        }
    }
}

static void explain_commit(Session *session, Error *error)
{
    if (error->kind != ERROR_FOREIGN_KEY)
        return;
    Arena arena = {0};
    Error ignored = {0};
    const char *violation = NULL;
    if (session_query_text(
            session, &arena, &violation, &ignored,
            "SELECT 'a row of ' || \"table\" || coalesce(' (rowid ' || c.\"rowid\" || ')', '')"
            " || ' refers to one that ' || parent || ' lacks' FROM pragma_foreign_key_check AS c LIMIT 1") &&
        violation)
        buffer_format(&error->text, ": %s", violation);
    error_clear(&ignored);
    arena_free(&arena);
}

static bool query_file_settings(Session *session, Arena *arena, Rows *settings, Error *error)
{
    if (session_query(session, arena, settings, error,
                      "SELECT sqlite_version(), encoding, journal_mode, (SELECT count(*) FROM sqlite_master)"
                      " FROM pragma_encoding, pragma_journal_mode"))
        return settings->count == 1 || FAIL(error, MSG_INTERNAL, "SQLite did not describe the file");
    if (error->native == CODE_NOTADB) {
        error_set(error, MSG_NO_FILE, "%s is not a SQLite database", session->address.file);
        error_advise(error, "Check the path.");
    }
    return false;
}

static bool read_file_settings(Session *session, Arena *arena, Error *error)
{
    Rows settings;
    if (!query_file_settings(session, arena, &settings, error))
        return false;
    const char *version = rows_text(&settings, 0, 0);
    if (text_starts(version, "3.") && strtol(version + 2, NULL, 10) < OLDEST_MINOR_VERSION)
        return FAIL(error, MSG_OLD_SERVER, "its driver uses SQLite %s, and dpr needs 3.%d or later", version,
                    OLDEST_MINOR_VERSION);

    const char *encoding = rows_text(&settings, 0, 1);
    session->codec = text_equal(encoding, "UTF-16le")   ? &sqlite_utf16le_codec
                     : text_equal(encoding, "UTF-16be") ? &sqlite_utf16be_codec
                     : session->address.native          ? &sqlite_native_codec
                                                        : &sqlite_utf8_codec;
    session->readers_block = !text_equal(rows_text(&settings, 0, 2), "wal");
    return true;
}

bool sqlite_read_file_settings(Session *session, Error *error)
{
    Arena arena = {0};
    const bool ok = read_file_settings(session, &arena, error);
    arena_free(&arena);
    return ok;
}

static bool start(Session *session, Error *error)
{
    if (!session->address.file)
        return FAIL(error, MSG_NO_DRIVER,
                    "dpr does not know how to make this SQLite driver keep values exact");
    session->default_schema = "main";
    session->login = "";
    return sqlite_start_sharing(session, error);
}

const Dialect sqlite_dialect = {
    .formats = &common_formats,
    .token_rules = TOKENS_BRACKETS,
    .longest_name = SIZE_MAX,
    .names_ignore_case = true,
    .single_writer = true,
    .alters_tables = true,
    /* IMMEDIATE, because a deferred transaction that has read fails at its first write if anyone has
     * committed since. */
    .begin = {[ACCESS_READ] = "BEGIN", [ACCESS_WRITE] = "BEGIN IMMEDIATE"},
    .start = start,
    .classify = classify,
    .explain_commit = explain_commit,
    .unblock_readers = sqlite_switch_to_wal,
    .session = &sqlite_session,
    .schema = &sqlite_schema,
    .rows = &sqlite_rows,
    .capture = &sqlite_capture,
    .checkup = &sqlite_checkup,
    .expressions = &sqlite_expressions,
    .fence = &sqlite_fence,
    .triggers = &sqlite_triggers,
};
