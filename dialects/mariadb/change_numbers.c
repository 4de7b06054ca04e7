/*
 * The sequence that numbers the changes of all captured tables. It exists beside the control tables for as
 * long as a trigger uses it.
 *
 * nextval() takes no row lock, leaves last_insert_id() alone, and never goes back at a restart. Release 1
 * used uuid_short(), which starts from the clock. Those numbers are below 2^56 and the sequence starts at
 * 2^57, so one change table can hold changes of both kinds.
 */
#include "dialects/mariadb/capture.h"

#define SEQUENCE_NAME MARIADB_OWN_PREFIX "SEQUENCE"
#define FUNCTION_NAME MARIADB_OWN_PREFIX "NEXT"
#define ABOVE_CLOCK_NUMBERS "72057594037927936"
#define FIRST_NUMBER "144115188075855872"

Name mariadb_sequence(const Session *session)
{
    return (Name){session->default_schema, SEQUENCE_NAME};
}

Name mariadb_number_function(const Session *session)
{
    return (Name){session->default_schema, FUNCTION_NAME};
}

bool mariadb_create_sequence(Session *session, Session *ddl_session, Error *error)
{
    const Name sequence = mariadb_sequence(session);
    DeferredAction *drop = mariadb_find_deferred(session, DEFERRED_AFTER_COMMIT, &sequence);
    int64_t exists = 0;
    if (drop)
        drop->kind = DEFERRED_DONE;
    return session_query_integer(
               session, &exists, error,
               "SELECT count(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L",
               sequence.schema, sequence.name) &&
           (exists || session_execute_intrusive(ddl_session, error,
                                                "CREATE SEQUENCE IF NOT EXISTS %T START WITH " FIRST_NUMBER
                                                " CACHE 100000 ENGINE = InnoDB",
                                                &sequence));
}

bool mariadb_find_routine(Session *session, const Name *routine, bool *exists, Error *error)
{
    int64_t count = 0;
    const bool ok = session_query_integer(session, &count, error,
                                          "SELECT count(*) FROM information_schema.ROUTINES"
                                          " WHERE ROUTINE_SCHEMA = %L AND ROUTINE_NAME = %L",
                                          routine->schema, routine->name);
    *exists = count > 0;
    return ok;
}

bool mariadb_create_number_function(Session *session, Session *ddl_session, Error *error)
{
    const Name function = mariadb_number_function(session);
    DeferredAction *drop = mariadb_find_deferred(session, DEFERRED_AFTER_COMMIT, &function);
    bool exists = false;
    if (drop)
        drop->kind = DEFERRED_DONE;
    return mariadb_find_routine(session, &function, &exists, error) &&
           (exists ||
            session_execute_intrusive(ddl_session, error,
                                      "CREATE FUNCTION IF NOT EXISTS %T() RETURNS bigint READS SQL DATA"
                                      " SQL SECURITY INVOKER RETURN nextval(%I)",
                                      &function, SEQUENCE_NAME));
}

bool mariadb_release_sequence(Session *session, const Name *changes, Arena *arena, Error *error)
{
    const Name sequence = mariadb_sequence(session);
    const Name function = mariadb_number_function(session);
    int64_t users = 0;
    bool has_function = false;
    if (!session_query_integer(
            session, &users, error,
            "SELECT count(*) FROM information_schema.TRIGGERS WHERE locate(%L, TRIGGER_NAME) <> 1"
            " AND locate(BINARY if(BINARY TRIGGER_SCHEMA = %L, %L, %L), ACTION_STATEMENT)",
            mariadb_trigger_prefix(changes, arena), sequence.schema, "nextval(`" SEQUENCE_NAME "`)",
            sql_format(arena, &mariadb_usual_syntax, "nextval(%T)", &sequence)))
        return false;
    return users > 0 ||
           (mariadb_find_routine(session, &function, &has_function, error) &&
            (!has_function ||
             mariadb_drop_at_commit(session, &function,
                                    session_format(session, arena, "DROP FUNCTION IF EXISTS %T", &function),
                                    error)) &&
            mariadb_drop_at_commit(session, &sequence,
                                   session_format(session, arena, "DROP SEQUENCE IF EXISTS %T", &sequence),
                                   error));
}

/*
 * A number above the current uuid_short() means that the server was restarted with an earlier clock. The
 * changes since that restart are renumbered to follow it.
 */
bool mariadb_reorder_clock_numbers(Session *session, const Name *changes, Error *error)
{
    int64_t ahead = 0;
    if (!session_query_integer(session, &ahead, error,
                               "SELECT max(IBMSNAP_INTENTSEQ) > " MARIADB_CLOCK_NUMBER
                               " FROM %T WHERE IBMSNAP_INTENTSEQ < " ABOVE_CLOCK_NUMBERS,
                               changes))
        return false;
    return !ahead || session_execute_intrusive(
                         session, error,
                         "UPDATE %T SET IBMSNAP_INTENTSEQ = IBMSNAP_INTENTSEQ + " ABOVE_CLOCK_NUMBERS
                         " WHERE IBMSNAP_INTENTSEQ <= " MARIADB_CLOCK_NUMBER
                         " AND IBMSNAP_INTENTSEQ >> 24 >= unix_timestamp() - (SELECT VARIABLE_VALUE"
                         " FROM information_schema.GLOBAL_STATUS WHERE VARIABLE_NAME = 'UPTIME')",
                         changes);
}
