/*
 * The fence that makes a table refuse writes after a cutover: a BEFORE trigger for each kind of write. It
 * cannot stop a TRUNCATE, which fires no trigger.
 */
#include "dialects/fence.h"
#include "dialects/mariadb/mariadb.h"
#include "dialects/user_triggers.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

enum {
    LONGEST_MESSAGE = 500
};

#define FENCE_TRIGGERS                                                                                       \
    " FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = %L AND locate('" FENCE_PREFIX             \
    "', TRIGGER_NAME) = 1"

static const char *const events[] = {"INSERT", "UPDATE", "DELETE"};

static bool read_triggers(Session *session, const Name *table, Arena *arena, Rows *rows, Error *error)
{
    return session_query(session, arena, rows, error,
                         "SELECT TRIGGER_NAME, EVENT_MANIPULATION" FENCE_TRIGGERS
                         " AND EVENT_OBJECT_TABLE = %L",
                         table->schema, table->name);
}

/* DDL would commit the session's transaction, so it runs on the second connection. A dry run only shows it.
 */
static bool run_locked(Session *session, const Name *table, const TextList *statements, Error *error)
{
    Session *ddl_session = session;
    Arena arena = {0};
    bool ok = (session->dry_run || mariadb_ddl_session(session, &ddl_session, error)) &&
              mariadb_lock_tables(ddl_session, session_format(session, &arena, "%T WRITE", table), error);
    arena_free(&arena);
    if (!ok)
        return false;
    for (size_t i = 0; ok && i < statements->count; i++)
        ok = session_execute_intrusive(ddl_session, error, "%s", statements->items[i]);
    return mariadb_unlock_tables(ddl_session, ok, error);
}

/* The client library takes an error's text for a printf format, so the text gets no percent sign. */
static const char *fit_message(const char *message, Arena *arena)
{
    char *text = arena_copy(arena, message, utf8_prefix(message, LONGEST_MESSAGE));
    for (char *at; (at = strchr(text, '%'));)
        *at = '_';
    return text;
}

static bool has_event(const Rows *triggers, const char *event)
{
    for (size_t i = 0; i < triggers->count; i++)
        if (text_equal(rows_text(triggers, i, 1), event))
            return true;
    return false;
}

static bool install(Session *session, const Table *table, const char *message, Error *error)
{
    Arena arena = {0};
    Rows present;
    TextList statements = {0};
    const Name *name = &table->name;
    bool ok = read_triggers(session, name, &arena, &present, error);
    for (size_t i = 0; ok && i < COUNT_OF(events); i++) {
        const Name trigger = {name->schema,
                              arena_format(&arena, FENCE_PREFIX "_%016" PRIx64 "_%s",
                                           XXH3_64bits(name->name, strlen(name->name)), events[i])};
        if (has_event(&present, events[i]))
            continue;
        texts_add(&arena, &statements,
                  session_format(
                      session, &arena,
                      "CREATE TRIGGER %T BEFORE %s ON %T"
                      " FOR EACH ROW IF NOT %s THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = %L; END IF",
                      &trigger, events[i], name, session->dialect->triggers->is_marked,
                      fit_message(message, &arena)));
        if (!session->dry_run)
            mariadb_defer(session, DEFERRED_UNDO, name,
                          session_format(session, &arena, "DROP TRIGGER IF EXISTS %T", &trigger));
    }
    ok = ok && (statements.count == 0 || run_locked(session, name, &statements, error));
    arena_free(&arena);
    return ok;
}

static bool list(Session *session, const char *schema, Arena *arena, NameList *tables, Error *error)
{
    Rows rows;
    const char *database = schema ? schema : session->default_schema;
    if (!session_query(session, arena, &rows, error, "SELECT EVENT_OBJECT_TABLE" FENCE_TRIGGERS " ORDER BY 1",
                       database))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const Name table = {database, rows_text(&rows, i, 0)};
        if (names_find(tables, &table) == NOT_FOUND)
            *LIST_PUSH(arena, *tables) = table;
    }
    return true;
}

static bool remove_fence(Session *session, const Name *table, Error *error)
{
    Arena arena = {0};
    Rows present;
    TextList statements = {0};
    bool ok = read_triggers(session, table, &arena, &present, error);
    for (size_t i = 0; ok && i < present.count; i++)
        texts_add(&arena, &statements,
                  session_format(session, &arena, "DROP TRIGGER %T",
                                 &(Name){table->schema, rows_text(&present, i, 0)}));
    ok = ok && run_locked(session, table, &statements, error);
    arena_free(&arena);
    return ok;
}

const FenceOps mariadb_fence = {.install = install, .list = list, .remove = remove_fence};
