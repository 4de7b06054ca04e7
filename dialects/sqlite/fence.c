/*
 * The fence that makes a table refuse writes after a cutover: a BEFORE trigger for each kind of write. The
 * triggers let Apply through, which puts a row into TRIGGER_MARK_TABLE while it writes.
 */
#include "dialects/fence.h"
#include "dialects/sqlite/sqlite.h"
#include "dialects/user_triggers.h"

#define FENCE_TRIGGERS " FROM sqlite_master WHERE type = 'trigger' AND name GLOB '" FENCE_PREFIX "*'"

static bool install(Session *session, const Table *table, const char *message, Error *error)
{
    static const char *const events[] = {"INSERT", "UPDATE", "DELETE"};
    Arena arena = {0};
    int64_t present = 0;
    int64_t earlier = 0;
    bool ok =
        session_execute_intrusive(session, error, "CREATE TABLE IF NOT EXISTS %I (MARK integer)",
                                  TRIGGER_MARK_TABLE) &&
        session_query_integer(session, &present, error, "SELECT count(*)" FENCE_TRIGGERS " AND tbl_name = %L",
                              table->name.name) &&
        session_query_integer(session, &earlier, error, "SELECT count(*)" FENCE_TRIGGERS);
    /* A renamed table keeps its triggers, so the table's name alone would not make theirs unique. */
    const char *suffix = session_format(session, &arena, "%s_%q", table->name.name, earlier);
    for (size_t i = 0; ok && present < (int64_t)COUNT_OF(events) && i < COUNT_OF(events); i++)
        ok = session_execute_intrusive(
            session, error,
            "CREATE TRIGGER %I BEFORE %s ON %I WHEN NOT %s BEGIN SELECT RAISE(ABORT, %L); END",
            arena_format(&arena, FENCE_PREFIX "_%s_%s", events[i], suffix), events[i], table->name.name,
            session->dialect->triggers->is_marked, message);
    arena_free(&arena);
    return ok;
}

static bool list(Session *session, const char *schema, Arena *arena, NameList *tables, Error *error)
{
    (void)schema;
    Rows rows;
    if (!session_query(session, arena, &rows, error, "SELECT DISTINCT tbl_name" FENCE_TRIGGERS " ORDER BY 1"))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        *LIST_PUSH(arena, *tables) = (Name){session->default_schema, rows_text(&rows, i, 0)};
    return true;
}

static bool remove_fence(Session *session, const Name *table, Error *error)
{
    Arena arena = {0};
    Rows rows;
    int64_t others = 0;
    bool ok = session_query(session, &arena, &rows, error, "SELECT name" FENCE_TRIGGERS " AND tbl_name = %L",
                            table->name);
    for (size_t i = 0; ok && i < rows.count; i++)
        ok = session_execute_intrusive(session, error, "DROP TRIGGER %I", rows_text(&rows, i, 0));
    arena_free(&arena);
    return ok && session_query_integer(session, &others, error, "SELECT count(*)" FENCE_TRIGGERS) &&
           (others > 0 ||
            session_execute_intrusive(session, error, "DROP TABLE IF EXISTS %I", TRIGGER_MARK_TABLE));
}

const FenceOps sqlite_fence = {.install = install, .list = list, .remove = remove_fence};
