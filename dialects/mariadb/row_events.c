/*
 * Finds out whether rows reach the server as row events, which fire no trigger: from a primary, from other
 * Galera nodes, or from a client that replays a binary log.
 *
 * What a cycle reads here needs no privilege. gtid_slave_pos follows every transaction that a replica
 * applies, with or without GTID mode, and survives a restart. A replay consists of BINLOG statements, which
 * the server counts until it stops; its own binary log remembers the server ids that were replayed.
 */
#include "dialects/mariadb/capture.h"

#include <stdlib.h>
#include <string.h>

/*
 * An expression for a status variable's value, in a query on GLOBAL_STATUS. It is 0 if the server has no such
 * variable.
 */
static const char *status_variable(const char *name, Arena *arena)
{
    return arena_format(arena, "sum(if(VARIABLE_NAME = '%s', CAST(VARIABLE_VALUE AS SIGNED), 0))", name);
}

/* The GTIDs of other servers in a list of domain-server-number; NULL if there are none. */
static const char *foreign_gtids(const char *state, int64_t own_server, Arena *arena)
{
    TextList found = {0};
    for (const char *gtid = state ? state : ""; *gtid; gtid += *gtid == ',') {
        const size_t size = strcspn(gtid, ",");
        const char *dash = memchr(gtid, '-', size);
        if (dash && strtoll(dash + 1, NULL, 10) != own_server)
            texts_add(arena, &found, arena_copy(arena, gtid, size));
        gtid += size;
    }
    return found.count > 0 ? texts_join(arena, &found, ",") : NULL;
}

bool mariadb_read_activity(Session *session, Arena *arena, ServerActivity *activity, int64_t *time,
                           Error *error)
{
    enum {
        TIME,
        STARTED,
        APPLIERS,
        REPLAYS,
        INSTANT_ALTERS,
        ALTERS,
        TRUNCATES,
        REPLICATED,
        LOGGED,
        SERVER
    };
    Rows rows;
    if (!session_query(
            session, arena, &rows, error,
            "SELECT CAST(unix_timestamp(now(6)) * 1000000 AS SIGNED), unix_timestamp() - %s,"
            " %s + %s, %s, %s, %s, %s, nullif(@@global.gtid_slave_pos, ''),"
            " @@global.gtid_binlog_state, @@global.server_id FROM information_schema.GLOBAL_STATUS",
            status_variable("UPTIME", arena), status_variable("SLAVES_RUNNING", arena),
            status_variable("WSREP_CLUSTER_SIZE", arena), status_variable("COM_BINLOG", arena),
            status_variable("INNODB_INSTANT_ALTER_COLUMN", arena), status_variable("COM_ALTER_TABLE", arena),
            status_variable("COM_TRUNCATE", arena)))
        return false;
    const char *started = rows_text(&rows, 0, STARTED);
    *time = rows_integer(&rows, 0, TIME);
    *activity = (ServerActivity){
        .is_replica = rows_integer(&rows, 0, APPLIERS) > 0,
        .replicated = rows_text(&rows, 0, REPLICATED),
        .replayed = rows_integer(&rows, 0, REPLAYS) > 0
                        ? arena_format(arena, "%s %s", started, rows_text(&rows, 0, REPLAYS))
                        : NULL,
        .foreign = foreign_gtids(rows_text(&rows, 0, LOGGED), rows_integer(&rows, 0, SERVER), arena),
        .instant_alters = arena_format(arena, "%s %s", started, rows_text(&rows, 0, INSTANT_ALTERS)),
        .alters = rows_integer(&rows, 0, ALTERS),
        .truncates = rows_integer(&rows, 0, TRUNCATES)};
    return true;
}

/* A replica that is stopped shows only to a login with SLAVE MONITOR. For others it is found when it applies
 * something. */
static bool has_primary(Session *session, Arena *arena, bool *found, Error *error)
{
    Rows connections = {0};
    if (!mariadb_try_query(session, "SHOW ALL SLAVES STATUS", arena, &connections, error) &&
        error->kind != ERROR_PERMISSION)
        return false;
    error_clear(error);
    *found = connections.count > 0;
    return true;
}

bool mariadb_check_not_replica(Session *session, const Name *table, Arena *arena, Error *error)
{
    enum {
        GALERA,
        THREADS
    };
    Rows state;
    bool configured = false;
    if (!has_primary(session, arena, &configured, error) ||
        !session_query(session, arena, &state, error,
                       "SELECT %s + (SELECT count(*) FROM information_schema.GLOBAL_VARIABLES"
                       " WHERE VARIABLE_NAME = 'WSREP_ON' AND VARIABLE_VALUE = 'ON'),"
                       " %s + (SELECT count(*) FROM information_schema.PROCESSLIST"
                       " WHERE COMMAND IN ('Slave_IO', 'Slave_SQL')) FROM information_schema.GLOBAL_STATUS",
                       status_variable("WSREP_CLUSTER_SIZE", arena),
                       status_variable("SLAVES_RUNNING", arena)))
        return false;
    const bool galera = rows_integer(&state, 0, GALERA) > 0;
    if (!galera && !configured && rows_integer(&state, 0, THREADS) == 0)
        return true;
    error_set(
        error, MSG_CANNOT_CAPTURE,
        "the changes of %s cannot be captured: %s is a %s, and the rows that it gets from %s fire no trigger",
        table->name, session->address.label, galera ? "Galera node" : "replica",
        galera ? "other nodes" : "its primary");
    return FAIL_ADVISING(error, "%s",
                         galera ? "Use 'dpr copy', or register the table with CAPCOL(*NONE) "
                                  "to have it copied in full at each cycle."
                                : "Capture on the primary, or use 'dpr copy'. If this server was promoted, "
                                  "run STOP ALL SLAVES and RESET SLAVE ALL there.");
}
