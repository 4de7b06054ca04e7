/*
 * Supports loading through several connections. Each table is created in a private schema. The schema's name
 * contains the key of an advisory lock, which shows whether its job is still running.
 */
#include "dialects/parallel.h"

#include "dialects/postgresql/postgresql.h"

enum {
    LOCK_DIGITS = 15
};

static bool weigh(Session *session, const NameList *tables, int64_t *bytes, Error *error)
{
    Arena arena = {0};
    Sql list = session_sql(session);
    for (size_t i = 0; i < tables->count; i++)
        sql_add_item(&list, i, ", ", "to_regclass(%L)",
                     session_format(session, &arena, "%T", &tables->items[i]));
    Rows rows;
    const bool ok = session_query(
        session, &arena, &rows, error,
        "SELECT coalesce((SELECT sum(pg_table_size(relid)) FROM pg_partition_tree(id)),"
        " pg_table_size(id)) FROM pg_catalog.unnest(ARRAY[%s]) WITH ORDINALITY AS t (id, n) ORDER BY n",
        sql_finish(&list, &arena));
    for (size_t i = 0; ok && i < rows.count; i++)
        bytes[i] = rows_integer(&rows, i, 0);
    arena_free(&arena);
    return ok;
}

static bool share_snapshot(Session *session, Arena *arena, const char **snapshot, Error *error)
{
    return session_query_text(session, arena, snapshot, error, "SELECT pg_export_snapshot()");
}

static bool join(Session *session, const char *snapshot, Error *error)
{
    return (!snapshot || session_execute(session, error, "SET TRANSACTION SNAPSHOT %L", snapshot)) &&
           session_execute(session, error, POSTGRESQL_SET_SHORT_LOCK_TIMEOUT);
}

/*
 * Private schemas are not used if a schema's default privileges would be missed, or if a publication or an
 * event trigger would see the table under its temporary name.
 */
static bool reserve(Session *session, Arena *arena, const char **prefix, Error *error)
{
    const char *number = text_random(arena, LOCK_DIGITS);
    int64_t reserved = 0;
    const bool ok =
        session_query_integer(session, &reserved, error,
                              "SELECT pg_try_advisory_xact_lock(x%L::bigint)::int"
                              " WHERE has_database_privilege(current_database(), 'CREATE')"
                              " AND NOT EXISTS (SELECT FROM pg_default_acl WHERE defaclnamespace <> 0"
                              "  AND pg_get_userbyid(defaclrole) = current_user)"
                              " AND NOT EXISTS (SELECT FROM pg_publication)"
                              " AND NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D')",
                              number);
    *prefix = reserved ? arena_format(arena, POSTGRESQL_LOAD_PREFIX "%s_", number) : NULL;
    return ok;
}

static bool move_in(Session *session, const char *schema, const Name *table, Error *error)
{
    return session_execute(session, error, "DROP TABLE %T", table) &&
           session_execute(session, error, "ALTER TABLE %T SET SCHEMA %I", &(Name){schema, table->name},
                           table->schema) &&
           session_execute(session, error, "DROP SCHEMA %I", schema);
}

/*
 * A running job's schema is never dropped: a job takes its lock before it creates a schema, and pg_locks is
 * read after the snapshot of pg_namespace is taken.
 */
static bool sweep(Session *session, Error *error)
{
    Arena arena = {0};
    Rows rows;
    bool ok =
        session_query(session, &arena, &rows, error,
                      "SELECT nspname FROM pg_namespace WHERE nspname ~ %L AND pg_has_role(nspowner, 'USAGE')"
                      " AND substring(nspname::text, %L) NOT IN (SELECT"
                      " lpad(to_hex((classid::bigint << 32) | objid::bigint), %d, '0')"
                      " FROM pg_locks WHERE locktype = 'advisory')",
                      POSTGRESQL_LOAD_SCHEMAS, POSTGRESQL_LOAD_SCHEMAS, LOCK_DIGITS);
    for (size_t i = 0; ok && i < rows.count; i++)
        ok = session_execute(session, error, POSTGRESQL_SET_SHORT_LOCK_TIMEOUT) &&
             session_execute(session, error, "DROP SCHEMA IF EXISTS %I CASCADE", rows_text(&rows, i, 0)) &&
             session_execute(session, error, "SET LOCAL lock_timeout = 0");
    arena_free(&arena);
    return ok;
}

const ParallelOps postgresql_parallel = {
    .estimate_sizes = weigh,
    .share_snapshot = share_snapshot,
    .join = join,
    .reserve = reserve,
    .move_in = move_in,
    .sweep = sweep,
};
