/*
 * The signs that a dump is being restored. Every login sees the application name and the locks of each
 * session, but its statement only with that session's rights or those of pg_read_all_stats.
 */
#include "dialects/postgresql/postgresql.h"

/* pg_dump writes keywords in upper case, and every name with its schema. */
static const char dump_statement[] =
    "^\\s*((DROP|CREATE|ALTER|COMMENT|GRANT|REVOKE|COPY|REFRESH) [^(]*\\.|SET \\w+ = |SELECT pg_catalog\\."
    "|(DROP|CREATE|ALTER|COMMENT ON) (SCHEMA|EXTENSION) )";

/*
 * A table has no index while a restore fills it. Where the statement is hidden, psql's locks show that it
 * builds an index or adds a constraint.
 */
static const char sessions_query[] =
    "SELECT concat(coalesce(nullif(application_name, ''), 'A client'), ' (process ', pid, ')'),"
    " application_name = 'pg_restore', loading, CASE WHEN from_dump THEN query_start::text END"
    " FROM (SELECT pid, application_name, state, query_start, application_name = 'psql' AS is_psql,"
    "  query ~ %L AS from_dump, query ~ '^\\s*COPY ' AS copies FROM pg_stat_activity"
    "  WHERE datname = current_database() AND pid <> pg_backend_pid() AND application_name !~ '^dpr\\M') AS "
    "a,"
    " LATERAL (SELECT CASE WHEN is_psql AND from_dump AND state = 'active' THEN true WHEN is_psql OR copies"
    "  THEN EXISTS (SELECT FROM pg_locks AS l LEFT JOIN pg_class AS c ON c.oid = l.relation"
    "   WHERE l.pid = a.pid AND l.locktype = 'relation'"
    "   AND (l.mode = 'RowExclusiveLock' AND c.relkind = 'r' AND NOT c.relhasindex AND NOT c.relhastriggers"
    "    OR state IS NULL AND l.mode IN ('ShareLock', 'ShareRowExclusiveLock', 'AccessExclusiveLock')))"
    "  END AS loading) AS work"
    " WHERE application_name = 'pg_restore' OR loading"
    " OR is_psql AND (from_dump OR state IS DISTINCT FROM 'idle')";

/*
 * Counts the tables and partitions that lack an enabled trigger for one of the four kinds of statement, whose
 * bits in tgtype add up to 60. The triggers that have a condition come as a pair.
 */
static const char incomplete_query[] =
    "SELECT count(*) FROM (VALUES %s) AS w (schema, name, capture)"
    " JOIN pg_namespace AS n ON n.nspname = w.schema"
    " JOIN pg_class AS c ON c.relnamespace = n.oid AND c.relname = w.name,"
    " LATERAL (WITH RECURSIVE below (id) AS (SELECT c.oid UNION ALL SELECT inhrelid FROM pg_inherits"
    "  JOIN below ON inhparent = id WHERE c.relkind = 'p') SELECT id FROM below) AS family"
    " WHERE (SELECT coalesce(bit_or(g.tgtype), 0) & 60 <> 60 OR mod(count(g.tgqual), 2) = 1"
    "  FROM pg_trigger AS g JOIN pg_proc AS f ON f.oid = g.tgfoid"
    "  WHERE g.tgrelid = family.id AND f.proname = w.capture AND g.tgenabled <> 'D')";

bool postgresql_find_restore(Session *session, const Capture *captures, size_t count, Arena *arena,
                             RestoreSigns *signs, Error *error)
{
    enum {
        NAME,
        IS_RESTORE_PROGRAM,
        LOADING,
        LAST_STATEMENT
    };
    Sql wanted = session_sql(session);
    size_t tables = 0;
    for (size_t i = 0; i < count; i++)
        if (captures[i].changes.name)
            sql_add_item(
                &wanted, tables++, ", ", "(%L::name, %L::name, %L::name)", captures[i].source.schema,
                captures[i].source.name,
                postgresql_capture_object(&captures[i].changes, POSTGRESQL_FUNCTION_SUFFIX, arena).name);
    const char *values = sql_finish(&wanted, arena);
    int64_t incomplete = 0;
    Rows rows;
    if ((tables > 0 && !session_query_integer(session, &incomplete, error, incomplete_query, values)) ||
        !session_query(session, arena, &rows, error, sessions_query, dump_statement))
        return false;
    signs->triggers_missing = incomplete > 0;
    for (size_t i = 0; i < rows.count; i++)
        *LIST_PUSH(arena, signs->sessions) =
            (RestoreSession){.name = rows_text(&rows, i, NAME),
                             .is_restore_program = rows_flag(&rows, i, IS_RESTORE_PROGRAM),
                             .loading = rows_flag(&rows, i, LOADING),
                             .last_statement = rows_text(&rows, i, LAST_STATEMENT)};
    return true;
}
