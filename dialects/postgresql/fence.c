/*
 * Makes tables read-only after a cutover, with triggers that reject every write but dpr's. Partitions inherit
 * the row trigger, but each needs its own TRUNCATE trigger.
 */
#include "dialects/fence.h"
#include "dialects/postgresql/postgresql.h"
#include "dialects/user_triggers.h"

#define ROWS_TRIGGER "ibmsnap_fence"
#define TRUNCATE_TRIGGER "ibmsnap_fence_truncate"
#define FUNCTION "asn.ibmsnap_fence"

static bool create_function(Session *session, Error *error)
{
    int64_t exists = 0;
    return session_query_integer(session, &exists, error,
                                 "SELECT count(to_regprocedure('" FUNCTION "()'))") &&
           (exists ||
            session_execute(session, error,
                            "CREATE FUNCTION " FUNCTION "() RETURNS trigger LANGUAGE plpgsql AS %L",
                            "BEGIN RAISE read_only_sql_transaction USING MESSAGE = TG_ARGV[0]; END"));
}

/* ENABLE ALWAYS makes the trigger fire under session_replication_role = replica too. */
static bool add_trigger(Session *session, const Name *table, bool of_rows, const char *message, Error *error)
{
    Arena arena = {0};
    const char *trigger = of_rows ? ROWS_TRIGGER : TRUNCATE_TRIGGER;
    int64_t exists = 0;
    const bool ok =
        session_query_integer(session, &exists, error,
                              "SELECT count(*) FROM pg_trigger WHERE tgrelid = %L::regclass AND tgname = %L",
                              session_format(session, &arena, "%T", table), trigger) &&
        (exists ||
         session_execute_intrusive(
             session, error,
             "CREATE TRIGGER %s BEFORE %s ON %T FOR EACH %s WHEN (NOT %s) EXECUTE FUNCTION " FUNCTION "(%L)",
             trigger, of_rows ? "INSERT OR UPDATE OR DELETE" : "TRUNCATE", table,
             of_rows ? "ROW" : "STATEMENT", session->dialect->triggers->is_marked, message)) &&
        session_execute_intrusive(session, error, "ALTER TABLE %T ENABLE ALWAYS TRIGGER %s", table, trigger);
    arena_free(&arena);
    return ok;
}

static bool install(Session *session, const Table *table, const char *message, Error *error)
{
    bool ok =
        session_execute(session, error, POSTGRESQL_SET_SHORT_LOCK_TIMEOUT) && create_function(session, error);
    for (size_t i = 0; ok && i <= table->partitions.count; i++) {
        const Name *name = i == 0 ? &table->name : &table->partitions.items[i - 1];
        ok = add_trigger(session, name, true, message, error) &&
             add_trigger(session, name, false, message, error);
    }
    return ok;
}

#define FENCE_TRIGGERS                                                                                       \
    " FROM pg_trigger AS g JOIN pg_class AS c ON c.oid = g.tgrelid JOIN pg_namespace AS n"                   \
    " ON n.oid = c.relnamespace"                                                                             \
    " WHERE g.tgname IN ('" ROWS_TRIGGER "', '" TRUNCATE_TRIGGER "') AND g.tgparentid = 0"

/* A partition is listed only if none of its ancestors is. */
static bool list(Session *session, const char *schema, Arena *arena, NameList *tables, Error *error)
{
    Rows rows;
    if (!session_query(
            session, arena, &rows, error,
            "SELECT DISTINCT n.nspname, c.relname" FENCE_TRIGGERS " AND n.nspname = coalesce(%L, n.nspname)"
            " AND NOT EXISTS (SELECT 1 FROM pg_trigger WHERE tgrelid = c.oid AND tgname = '" ROWS_TRIGGER
            "' AND tgparentid <> 0)"
            " ORDER BY 1, 2",
            schema))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        *LIST_PUSH(arena, *tables) = (Name){rows_text(&rows, i, 0), rows_text(&rows, i, 1)};
    return true;
}

/* The control schema is dropped too if nothing else is in it. */
static bool drop_unused_function(Session *session, Error *error)
{
    static const char *const drops[] = {"DROP FUNCTION IF EXISTS " FUNCTION "()",
                                        "DROP SCHEMA IF EXISTS asn"};
    for (size_t i = 0; i < COUNT_OF(drops); i++)
        if (!session_execute_intrusive(session, error,
                                       "DO 'BEGIN %s; EXCEPTION WHEN dependent_objects_still_exist"
                                       " OR insufficient_privilege THEN NULL; END'",
                                       drops[i]))
            return false;
    return true;
}

static bool remove_fence(Session *session, const Name *table, Error *error)
{
    Arena arena = {0};
    Rows rows = {0};
    const char *name = session_format(session, &arena, "%T", table);
    bool ok =
        session_execute(session, error, POSTGRESQL_SET_SHORT_LOCK_TIMEOUT) &&
        session_query(session, &arena, &rows, error,
                      "SELECT n.nspname, c.relname, g.tgname" FENCE_TRIGGERS
                      " AND (c.oid = %L::regclass OR c.oid IN (SELECT relid FROM pg_partition_tree(%L)))",
                      name, name);
    for (size_t i = 0; ok && i < rows.count; i++)
        ok = session_execute_intrusive(session, error, "DROP TRIGGER %I ON %T", rows_text(&rows, i, 2),
                                       &(Name){rows_text(&rows, i, 0), rows_text(&rows, i, 1)});
    arena_free(&arena);
    return ok && drop_unused_function(session, error);
}

const FenceOps postgresql_fence = {.install = install, .list = list, .remove = remove_fence};
