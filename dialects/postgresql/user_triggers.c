/*
 * Reads the user's triggers and rules on target tables, and skips them while dpr writes. There are two
 * methods to skip a trigger, and a rollback undoes either.
 *
 * session_replication_role = replica takes no lock, but needs a privilege, and also disables the other
 * triggers and the foreign key checks. It is used if the tables have none of those. dpr's capture triggers
 * still fire.
 *
 * Otherwise the table's owner disables the triggers and enables them again before the commit, which blocks
 * other writers of the table. A login that is not the owner has to use the setting, and the caller then
 * checks the foreign keys.
 */
#include "dialects/user_triggers.h"
#include "dialects/postgresql/postgresql.h"

/* The given tables and their partitions, as f. */
#define TABLES_AND_PARTITIONS                                                                                \
    "(SELECT a.n, a.id AS root, p.id FROM pg_catalog.unnest(%s) WITH ORDINALITY AS a (id, n),"               \
    " LATERAL (SELECT a.id UNION SELECT relid::oid FROM pg_partition_tree(a.id)) AS p (id)) AS f"

/*
 * Conditions on a trigger g and its function p. Before version 15, a partition's copy of a trigger counts as
 * internal.
 */
#define IS_FOREIGN_KEY "starts_with(p.proname, 'RI_FKey_')"
#define IS_CONSTRAINT_TRIGGER "(" IS_FOREIGN_KEY " OR p.proname = 'unique_key_recheck')"
#define IS_DPR_TRIGGER                                                                                       \
    "(p.pronamespace::regnamespace::text = 'asn' OR starts_with(upper(g.tgname), 'IBMSNAP_FENCE'))"
#define IS_ON_ROWS "(g.tgtype & 28) <> 0"
#define IS_USER_TRIGGER                                                                                      \
    "(NOT g.tgisinternal OR g.tgparentid <> 0 AND NOT " IS_CONSTRAINT_TRIGGER ") AND NOT " IS_DPR_TRIGGER    \
    " AND"                                                                                                   \
    " " IS_ON_ROWS
#define FIRING_STATES                                                                                        \
    "('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END::\"char\")"
#define IS_SQL                                                                                               \
    "p.prolang IN (SELECT oid FROM pg_language WHERE lanname IN ('sql', 'plpgsql', 'c', 'internal'))"
#define SET_MARK "SET LOCAL dpr.applying = on"
#define TRIGGERS "pg_trigger AS g JOIN pg_proc AS p ON p.oid = g.tgfoid"
#define RULE_ACTION "substring(pg_get_ruledef(r.oid) FROM ' DO .*')"

static const char *list_tables(const Session *session, const NameList *tables, Arena *arena)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "ARRAY[");
    for (size_t i = 0; i < tables->count; i++)
        sql_add_item(&sql, i, ", ", "to_regclass(%L)",
                     session_format(session, arena, "%T", &tables->items[i]));
    sql_add(&sql, "]::oid[]");
    return sql_finish(&sql, arena);
}

static const char triggers_query[] =
    "SELECT f.n - 1, s.nspname, c.relname, x.* FROM " TABLES_AND_PARTITIONS
    " JOIN pg_class AS c ON c.oid = f.id JOIN pg_namespace AS s ON s.oid = c.relnamespace, LATERAL ("
    " SELECT g.tgname, replace(replace(replace(pg_get_triggerdef(g.oid),"
    " 'TRIGGER ' || quote_ident(g.tgname), ''),"
    "   ' ON ' || quote_ident(s.nspname) || '.' || quote_ident(c.relname), ''),"
    "   'EXECUTE FUNCTION ' || p.oid::regproc::text, ''),"
    "  p.prosrc, g.tgenabled::text, false, (g.tgtype & 1) <> 0 AND (g.tgtype & 66) <> 0,"
    "  (g.tgtype & 64) <> 0, NOT " IS_SQL " FROM " TRIGGERS "  WHERE g.tgrelid = f.id AND " IS_USER_TRIGGER
    " AND g.tgenabled IN " FIRING_STATES
    " UNION ALL SELECT r.rulename, concat(r.ev_type, substring(pg_get_ruledef(r.oid) FROM ' WHERE .* DO ')),"
    "  " RULE_ACTION ", r.ev_enabled::text, true, r.is_instead, c.relkind = 'v' AND r.is_instead, false"
    "  FROM pg_rewrite AS r WHERE r.ev_class = f.id AND f.id = f.root AND r.ev_type <> '1'"
    "  AND r.ev_enabled IN " FIRING_STATES ") AS x ORDER BY 1, 2, 3, 4, 8";

static bool read_triggers(Session *session, const NameList *tables, Arena *arena, UserTriggers *triggers,
                          Error *error)
{
    enum {
        ASKED,
        SCHEMA,
        TABLE,
        NAME,
        EVENT,
        BODY,
        STATE,
        IS_RULE,
        PRECEDES,
        WRITES_VIEW,
        OPAQUE
    };
    Rows rows;
    if (!postgresql_query_prepared(
            session, session_format(session, arena, triggers_query, list_tables(session, tables, arena)),
            arena, &rows, error))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        *LIST_PUSH(arena, *triggers) =
            (UserTrigger){.asked = (size_t)rows_integer(&rows, i, ASKED),
                          .table = {rows_text(&rows, i, SCHEMA), rows_text(&rows, i, TABLE)},
                          .name = rows_text(&rows, i, NAME),
                          .event = rows_text(&rows, i, EVENT),
                          .body = rows_text(&rows, i, BODY),
                          .state = rows_text(&rows, i, STATE),
                          .is_rule = rows_flag(&rows, i, IS_RULE),
                          .precedes_write = rows_flag(&rows, i, PRECEDES),
                          .writes_view = rows_flag(&rows, i, WRITES_VIEW),
                          .opaque = rows_flag(&rows, i, OPAQUE)};
    return true;
}

/* A function with a standard SQL body has no source text. */
static bool read_code(Session *session, const TextList *routines, const TextList *tables, Arena *arena,
                      StoredCodeList *code, Error *error)
{
    Sql sql = session_sql(session);
    sql_add(&sql,
            "SELECT lower(p.proname), CASE WHEN p.prosrc = '' THEN pg_get_functiondef(p.oid) WHEN " IS_SQL
            " THEN p.prosrc END, false FROM pg_proc AS p"
            " WHERE p.pronamespace <> 'pg_catalog'::regnamespace AND lower(p.proname) IN (");
    triggers_add_literals(&sql, routines);
    sql_add(&sql, ") UNION ALL SELECT lower(c.relname), x.* FROM pg_class AS c,"
                  " LATERAL (SELECT c.oid UNION SELECT relid::oid FROM pg_partition_tree(c.oid)) AS f (id),"
                  " LATERAL (SELECT CASE WHEN " IS_SQL " THEN p.prosrc END, false FROM " TRIGGERS
                  "  WHERE g.tgrelid = f.id AND " IS_USER_TRIGGER " UNION ALL SELECT " RULE_ACTION
                  ", r.ev_type = '1'"
                  "  FROM pg_rewrite AS r WHERE r.ev_class = f.id) AS x WHERE lower(c.relname) IN (");
    triggers_add_literals(&sql, tables);
    sql_add(&sql, ")");
    return triggers_query_code(session, &sql, arena, code, error);
}

/*
 * Fails if a table that had no triggers has got one. It takes the lock that the first write would take, which
 * waits for an uncommitted CREATE TRIGGER.
 */
static const char check_plain_tables[] =
    " FOR name IN SELECT c.oid::regclass::text FROM pg_class AS c WHERE c.oid = ANY (%s)"
    "  AND c.relkind IN ('r', 'p') AND has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE') LOOP"
    "  EXECUTE 'LOCK TABLE ' || name || ' IN ROW EXCLUSIVE MODE'; END LOOP;"
    " IF NOT EXISTS (SELECT FROM pg_class WHERE oid = ANY (%s)"
    "  AND (relhastriggers OR relhasrules OR relkind = 'p')) THEN RETURN; END IF;"
    " SELECT f.root::regclass::text INTO name FROM " TABLES_AND_PARTITIONS
    " WHERE EXISTS (SELECT FROM " TRIGGERS "  WHERE g.tgrelid = f.id AND " IS_USER_TRIGGER ")"
    "  OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = f.root AND ev_type <> '1');"
    " IF FOUND THEN RAISE serialization_failure USING MESSAGE = name || ' has just got a trigger'; END IF;";

/* This is one statement, so that it costs no round trip beyond the one that defers the constraints. */
static bool begin_writes(Session *session, bool mark, NameList *plain, Error *error)
{
    const char *defer = session->dialect->rows->defer_constraints;
    if (session->lacks_blocks)
        return session_execute(session, error, "%s", defer) &&
               (!mark || session_execute(session, error, SET_MARK));
    Arena arena = {0};
    const char *tables = list_tables(session, plain, &arena);
    Sql block = session_sql(session);
    sql_add(&block, "DECLARE name text; BEGIN %s;", defer);
    if (mark)
        sql_add(&block, " " SET_MARK ";");
    if (plain->count > 0)
        sql_add(&block, check_plain_tables, tables, tables, tables);
    sql_add(&block, " END");
    plain->count = 0;
    const bool ok = session_execute(session, error, "DO %L", sql_finish(&block, &arena));
    arena_free(&arena);
    return ok;
}

static bool run_deferred(Session *session, Error *error)
{
    return session_execute(session, error, "SET CONSTRAINTS ALL IMMEDIATE") &&
           session_execute(session, error, "%s", session->dialect->rows->defer_constraints);
}

static bool alter_triggers(Session *session, const TriggerSkip *skip, bool enable, Error *error)
{
    for (size_t i = 0; i < skip->triggers.count; i++) {
        const UserTrigger *trigger = &skip->triggers.items[i];
        const char *verb = !enable                  ? "DISABLE"
                           : *trigger->state == 'A' ? "ENABLE ALWAYS"
                           : *trigger->state == 'R' ? "ENABLE REPLICA"
                                                    : "ENABLE";
        if (!session_execute(session, error, "ALTER TABLE ONLY %T %s %s %I", &trigger->table, verb,
                             trigger->is_rule ? "RULE" : "TRIGGER", trigger->name))
            return false;
    }
    return true;
}

/*
 * Tells which way of skipping the login may use, and which other triggers session_replication_role would
 * disable or enable.
 */
static const char skip_methods_query[] =
    "WITH skipped (id, name) AS (VALUES %s), others AS ("
    "  SELECT " IS_FOREIGN_KEY " AS is_key FROM " TABLES_AND_PARTITIONS ", " TRIGGERS
    "   WHERE g.tgrelid = f.id AND g.tgenabled IN ('O', 'R') AND " IS_ON_ROWS " AND NOT " IS_DPR_TRIGGER
    "   AND (g.tgrelid, g.tgname::text) NOT IN (TABLE skipped)"
    "  UNION ALL SELECT false FROM pg_rewrite WHERE ev_class = ANY (%s) AND ev_type <> '1'"
    "   AND ev_enabled IN ('O', 'R') AND (ev_class, rulename::text) NOT IN (TABLE skipped))"
    " SELECT current_setting('is_superuser')::boolean OR %s,"
    " (SELECT bool_and(pg_has_role(relowner, 'USAGE') AND NOT EXISTS (SELECT FROM pg_trigger"
    " WHERE tgrelid = id"
    "   AND tgname = name AND tgisinternal AND NOT current_setting('is_superuser')::boolean))"
    "  FROM skipped JOIN pg_class ON oid = id),"
    " EXISTS (SELECT FROM others WHERE is_key), EXISTS (SELECT FROM others WHERE NOT is_key)";

static bool skip_triggers(Session *session, TriggerSkip *skip, Arena *arena, Error *error)
{
    enum {
        MAY_SET,
        MAY_ALTER,
        HAS_KEYS,
        HAS_OTHERS
    };
    bool ordinary = true;
    Sql list = session_sql(session);
    for (size_t i = 0; i < skip->triggers.count; i++) {
        const UserTrigger *trigger = &skip->triggers.items[i];
        sql_add_item(&list, i, ", ", "(to_regclass(%L)::oid, %L)",
                     session_format(session, arena, "%T", &trigger->table), trigger->name);
        ordinary = ordinary && *trigger->state == 'O';
    }
    const char *skipped = sql_finish(&list, arena);
    const char *tables = list_tables(session, &skip->tables, arena);
    int64_t grantable = 0;
    Rows methods;
    if (!session_query_integer(session, &grantable, error,
                               "SELECT count(to_regclass('pg_catalog.pg_parameter_acl'))") ||
        !session_query(session, arena, &methods, error, skip_methods_query, skipped, tables, tables,
                       grantable ? "has_parameter_privilege('session_replication_role', 'SET')" : "false"))
        return false;

    const bool setting_suits = ordinary && !rows_flag(&methods, 0, HAS_OTHERS);
    const bool has_keys = rows_flag(&methods, 0, HAS_KEYS);
    const bool may_alter = rows_flag(&methods, 0, MAY_ALTER);
    if (setting_suits && rows_flag(&methods, 0, MAY_SET) && !(has_keys && may_alter)) {
        skip->by_session = true;
        skip->skips_foreign_keys = has_keys;
        return session_execute(session, error, "SET LOCAL session_replication_role = replica");
    }
    if (may_alter)
        return alter_triggers(session, skip, false, error);
    error_set(error, MSG_TRIGGER_NOT_SKIPPED, "the login may not disable the trigger %s of %s",
              skip->triggers.items[0].name, session_show(session, &skip->triggers.items[0].table, arena));
    error->kind = ERROR_PERMISSION;
    return FAIL_ADVISING(error, "Connect as the table's owner%s, or give --target-triggers fire.",
                         !grantable      ? " (a superuser, for a trigger of a partitioned table)"
                         : setting_suits ? ", or GRANT SET ON PARAMETER session_replication_role to the login"
                                         : " (session_replication_role would not stop just these triggers)");
}

/* A table cannot be altered while deferred checks of its rows are pending. */
static bool resume(Session *session, const TriggerSkip *skip, Error *error)
{
    if (skip->by_session)
        return session_execute(session, error, "SET LOCAL session_replication_role TO DEFAULT");
    return run_deferred(session, error) && alter_triggers(session, skip, true, error);
}

const TriggerOps postgresql_triggers = {
    .read = read_triggers,
    .read_code = read_code,
    .is_marked = "(coalesce(current_setting('dpr.applying', true), '') = 'on')",
    .begin_writes = begin_writes,

    .run_deferred = run_deferred,
    .skip = skip_triggers,
    .resume = resume,
};
