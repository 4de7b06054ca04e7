/*
 * The signs that a dump is being restored. The client has no name of its own, so its statements are matched
 * against those that mariadb-dump writes. Between two statements, the lock on the table that it fills shows.
 */
#include "dialects/mariadb/capture.h"

/* dpr's own statements have no backticks. */
static const char sessions_query[] =
    "SELECT concat('A client (connection ', ID, ')'), QUERY_ID FROM information_schema.PROCESSLIST"
    " WHERE ID <> connection_id() AND BINARY DB IN (%s) AND BINARY left(INFO_BINARY, 4096) RLIKE"
    " '^(/[*]M?![0-9]+ |DROP (TABLE|SEQUENCE) IF EXISTS `|CREATE TABLE `[^`]+` [(]\\n  `|LOCK TABLES `[^`]+` "
    "WRITE$"
    "|(INSERT|REPLACE) +(IGNORE +)?INTO `[^`]+` ([(]`.*`[)] )?VALUES\\n)'";

/* Three triggers on the table, and two for each kind of statement that starts a cascade to it. */
static int64_t expected_triggers(const KeyActionList *actions)
{
    int64_t count = 3;
    for (size_t i = 0; i < actions->count; i++)
        count += mariadb_is_first_action_of_trigger(actions, i) ? 2 : 0;
    return count;
}

static bool check_table(Session *session, const Capture *capture, ForeignKeyCache *keys, Arena *arena,
                        RestoreSigns *signs, Error *error)
{
    enum {
        OPEN_TABLE_NAME = 1
    };
    const Name *table = &capture->source;
    KeyActionList actions;
    Rows in_use;
    bool exists = false;
    int64_t triggers = 0;
    if (!mariadb_exists(session, table, &exists, error) ||
        !mariadb_find_key_actions(session, table, keys, arena, &actions, error))
        return false;
    Sql tables = session_sql(session);
    sql_add(&tables, "%L", table->name);
    for (size_t i = 0; i < actions.count; i++)
        sql_add(&tables, ", %L", actions.items[i].key.parent.name);
    const char *names = sql_finish(&tables, arena);
    if (!session_query_integer(
            session, &triggers, error,
            "SELECT count(*) FROM information_schema.TRIGGERS WHERE locate(%L, TRIGGER_NAME) = 1"
            " AND EVENT_OBJECT_TABLE IN (%s) AND %s",
            mariadb_trigger_prefix(&capture->changes, arena), names,
            mariadb_is_original_trigger(session, &capture->changes, arena)))
        return false;
    if (!exists || triggers >= expected_triggers(&actions))
        return true;
    signs->triggers_missing = true;
    /* A table that is in use while no statement runs in its database is under LOCK TABLES. */
    if (!session_query(session, arena, &in_use, error,
                       "SHOW OPEN TABLES FROM %I WHERE `Table` IN (%s) AND In_use > 0 AND NOT EXISTS"
                       " (SELECT 1 FROM information_schema.PROCESSLIST WHERE ID <> connection_id()"
                       " AND BINARY DB = %L AND COMMAND <> 'Sleep')",
                       table->schema, names, table->schema))
        return false;
    if (in_use.count > 0)
        *LIST_PUSH(arena, signs->sessions) =
            (RestoreSession){.name = arena_format(arena, "The client that has locked %s",
                                                  rows_text(&in_use, 0, OPEN_TABLE_NAME)),
                             .loading = true};
    return true;
}

bool mariadb_find_restore(Session *session, const Capture *captures, size_t count, Arena *arena,
                          RestoreSigns *signs, Error *error)
{
    enum {
        NAME,
        STATEMENT_NUMBER
    };
    ForeignKeyCache keys = {0};
    Sql schemas = session_sql(session);
    Rows rows;
    sql_add(&schemas, "%L", session->default_schema);
    for (size_t i = 0; i < count; i++)
        sql_add(&schemas, ", %L", captures[i].source.schema);
    if (!session_query(session, arena, &rows, error, sessions_query, sql_finish(&schemas, arena)))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        *LIST_PUSH(arena, signs->sessions) =
            (RestoreSession){.name = rows_text(&rows, i, NAME),
                             .loading = true,
                             .last_statement = rows_text(&rows, i, STATEMENT_NUMBER)};
    for (size_t i = 0; i < count && !signs->triggers_missing; i++)
        if (captures[i].changes.name && !check_table(session, &captures[i], &keys, arena, signs, error))
            return false;
    return true;
}
