/*
 * Sequencing and inspection on PostgreSQL. A unit is a transaction, and the horizon is a snapshot:
 * xmin:xmax:running. A change is new if its transaction is visible in this pass's snapshot and was not in the
 * last one's, however early it drew its numbers.
 */
#include "dialects/postgresql/postgresql.h"

#include "dialects/changes.h"

#include <string.h>

typedef struct Snapshot {
    const char *first_unstarted;
    const char *running; /* with commas */
} Snapshot;

/* Anything but digits and commas is cut off, so a damaged horizon cannot become SQL. */
static Snapshot read_snapshot(const char *text, Arena *arena)
{
    const char *second = text + strcspn(text, ":");
    second += *second == ':';
    const char *third = second + strcspn(second, ":");
    third += *third == ':';
    return (Snapshot){arena_copy(arena, second, strspn(second, "0123456789")),
                      arena_copy(arena, third, strspn(third, "0123456789,"))};
}

static void add_between(Sql *sql, const char *from_horizon, const char *to_horizon)
{
    Arena arena = {0};
    const Snapshot from = read_snapshot(from_horizon, &arena);
    const Snapshot to = read_snapshot(to_horizon, &arena);
    sql_add(sql, "(c.IBMSNAP_UOWID >= %L AND c.IBMSNAP_UOWID < %L", from.first_unstarted, to.first_unstarted);
    if (*from.running)
        sql_add(sql, " OR c.IBMSNAP_UOWID IN (%s)", from.running);
    sql_add(sql, *to.running ? ") AND c.IBMSNAP_UOWID NOT IN (%s)" : ")", to.running);
    arena_free(&arena);
}

static bool concerns_triggers(size_t part)
{
    return part == SHAPE_TRIGGERS || part == SHAPE_PARTITIONS || part == SHAPE_STORAGE;
}

/*
 * The user's types in the columns of the relation c, at any depth. An array, domain, range or multirange
 * depends on the type that it is made of. `parts` is what the text of a value depends on: dropped attributes
 * count, since changes may have been recorded while they were there. `rules` are names and constraints.
 */
static const char types_shape[] =
    "WITH RECURSIVE used (id) AS (SELECT atttypid FROM pg_attribute WHERE attrelid = c.oid AND atttypid >= "
    "16384"
    " UNION SELECT part.id FROM used, LATERAL (SELECT refobjid FROM pg_depend WHERE objid = used.id"
    "  AND classid = 'pg_type'::regclass AND refclassid = classid UNION ALL SELECT atttypid FROM pg_attribute"
    "  WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = used.id)) AS part (id) WHERE part.id >= "
    "16384)"
    " SELECT string_agg(concat_ws(' ', id,"
    "  ARRAY(SELECT concat(oid, ':', xmin) FROM pg_enum WHERE enumtypid = id ORDER BY oid),"
    "  ARRAY(SELECT concat_ws(':', attname, atttypid, atttypmod, attcollation) FROM pg_attribute WHERE "
    "attnum > 0"
    "   AND attrelid = (SELECT typrelid FROM pg_type WHERE oid = id) ORDER BY attnum)), ',' ORDER BY id) AS "
    "parts,"
    " string_agg(concat_ws(' ', (SELECT xmin FROM pg_type WHERE oid = id),"
    "  ARRAY(SELECT oid FROM pg_constraint WHERE contypid = id ORDER BY oid)), ',' ORDER BY id) AS rules "
    "FROM used";

/* The user's functions that the generated columns of the relation c call. */
static const char functions_shape[] =
    "SELECT string_agg(md5(pg_get_functiondef(called[1]::oid)), ' ' ORDER BY attnum, called) FROM "
    "pg_attribute"
    " JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum,"
    " regexp_matches(adbin::text, " POSTGRESQL_USER_FUNCTION ", 'g') AS called"
    " WHERE attrelid = c.oid AND attgenerated <> '' AND called[1]::oid >= 16384";

/* A catalog row's xmin tells that it was changed, even where it has been changed back since. */
static bool read_shapes(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                        Error *error)
{
    Sql wanted = session_sql(session);
    for (size_t i = 0; i < count; i++) {
        const Name *changes = &captures[i].changes;
        sql_add_item(&wanted, i, ", ", "(%z, %L::name, %L::name, %L::name, %L::name, %L::name)", i,
                     captures[i].source.schema, captures[i].source.name, changes->schema, changes->name,
                     changes->name
                         ? postgresql_capture_object(changes, POSTGRESQL_FUNCTION_SUFFIX, arena).name
                         : NULL);
    }
    const char *sql = session_format(
        session, arena,
        "SELECT c.oid::text || c.relpersistence::text || coalesce((SELECT string_agg(concat_ws(' ', attnum, "
        "attname,"
        "  atttypid, atttypmod, attcollation, CASE WHEN atttypid >= 16384 THEN"
        "   (SELECT string_agg(e.enumlabel, ' ' ORDER BY e.oid) FROM pg_type AS t JOIN pg_enum AS e"
        "    ON e.enumtypid IN (t.oid, t.typelem, t.typbasetype) WHERE t.oid = atttypid) END,"
        "  CASE WHEN attgenerated = 'v' THEN (SELECT oid FROM pg_attrdef WHERE adrelid = attrelid"
        "   AND adnum = attnum) END), ',' ORDER BY attnum)"
        "  FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped), ''),"
        " concat((SELECT string_agg(concat_ws(' ', g.oid, g.xmin, g.tgenabled, f.xmin), ',' ORDER BY "
        "g.oid)"
        "  FROM pg_trigger AS g JOIN pg_proc AS f ON f.oid = g.tgfoid WHERE g.tgrelid = ANY (family.ids)"
        "  AND f.proname = w.capture), ' ',"
        "  (SELECT d.oid FROM pg_class AS d WHERE d.relname = w.changes AND d.relnamespace ="
        "   (SELECT oid FROM pg_namespace WHERE nspname = w.changes_schema))),"
        " family.links,"
        " (SELECT string_agg(xmin::text, ' ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid "
        "AND attnum > 0),"
        " (SELECT string_agg(relfilenode::text, ' ' ORDER BY oid) FROM pg_class WHERE oid = ANY "
        "(family.ids)),"
        " concat((SELECT string_agg(indkey::text, ',' ORDER BY indkey::text) FROM pg_index"
        "  WHERE indrelid = c.oid AND indisunique AND indisvalid), ' ',"
        "  (SELECT string_agg(concat(oid, ':', xmin), ' ' ORDER BY oid) FROM pg_constraint WHERE conrelid = "
        "c.oid),"
        "  types.rules),"
        " CASE WHEN c.relkind = 'v' THEN (%s) END, NULL::text, NULL::text,"
        " nullif(concat(types.parts, (%s)), '')"
        " FROM (VALUES %s) AS w (position, schema, name, changes_schema, changes, capture)"
        " LEFT JOIN pg_class AS c ON c.relname = w.name"
        "  AND (c.relkind IN ('r', 'p') OR w.changes IS NULL AND c.relkind IN ('v', 'm', 'f'))"
        "  AND c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = w.schema)"
        " CROSS JOIN LATERAL (WITH RECURSIVE below (id, link) AS (SELECT c.oid, '' UNION ALL"
        "  SELECT inhrelid, concat(inhrelid, ':', i.xmin) FROM pg_inherits AS i JOIN below ON inhparent "
        "= id"
        "  WHERE c.relkind = 'p')"
        "  SELECT array_agg(id) AS ids, string_agg(link, ' ' ORDER BY id) AS links FROM below) AS family"
        " CROSS JOIN LATERAL (%s) AS types ORDER BY w.position",
        postgresql_view_shape, functions_shape, sql_finish(&wanted, arena), types_shape);
    Rows rows;
    if (!postgresql_query_often(session, sql, arena, &rows, error))
        return false;
    if (rows.count != count)
        return FAIL(error, MSG_INTERNAL, "the catalog described %zu of %zu tables", rows.count, count);
    for (size_t i = 0; i < count; i++)
        for (size_t part = 0; part < SHAPE_PARTS; part++)
            shapes[i].parts[part] =
                captures[i].changes.name || !concerns_triggers(part) ? rows_text(&rows, i, part) : NULL;
    return true;
}

/* A dump numbers tables and columns anew, so a mark holds both numbers. */
static bool locate(Session *session, const Name *changes, Arena *arena, TriggerLocation *location,
                   Error *error)
{
    Rows rows;
    if (!session_query(
            session, arena, &rows, error,
            "SELECT n.nspname, c.relname, a.attname, concat(c.oid, '.', a.attnum) FROM pg_trigger AS g"
            " JOIN pg_class AS c ON c.oid = g.tgrelid JOIN pg_namespace AS n ON n.oid = c.relnamespace"
            " JOIN pg_attribute AS a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped"
            " WHERE g.tgname = %L AND g.tgparentid = 0",
            postgresql_capture_object(changes, POSTGRESQL_ROWS_SUFFIX, arena).name))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        location->table = (Name){rows_text(&rows, i, 0), rows_text(&rows, i, 1)};
        texts_add(arena, &location->columns, rows_text(&rows, i, 2));
        texts_add(arena, &location->marks, rows_text(&rows, i, 3));
    }
    return true;
}

static bool set_origin(Session *session, const char *origin, Error *error)
{
    return session_execute(session, error,
                           "SELECT set_config('dpr.origin', %L, true), set_config('lock_timeout', %L, true)",
                           origin ? origin : "", POSTGRESQL_BRIEF_WAIT);
}

/*
 * The statistics of these tables are from a moment when they were empty, more often than not. The planner
 * then expects one row of each, and compares every change with every unit. A full join cannot be run that
 * way, and OFFSET keeps it one. The bounds keep a block from reading the whole backlog.
 */
static void add_range(Sql *sql, const Name *changes, Range range, const char *condition)
{
    Arena arena = {0};
    const char *units = sql_format(&arena, &postgresql_dialect.syntax,
                                   "%C WHERE IBMSNAP_COMMITSEQ > %q AND IBMSNAP_COMMITSEQ <= %q", UNITS_TABLE,
                                   range.after, range.through);
    sql_add(sql,
            "(SELECT c.*, u.IBMSNAP_COMMITSEQ, u.IBMSNAP_LOGMARKER AS IBMSNAP_UNIT_TIME"
            " FROM (SELECT * FROM %T AS c WHERE %s AND c.IBMSNAP_UOWID"
            "  BETWEEN (SELECT min(IBMSNAP_UOWID) FROM %s) AND (SELECT max(IBMSNAP_UOWID) FROM %s)) AS c"
            " FULL JOIN (SELECT * FROM %s) AS u ON c.IBMSNAP_UOWID = u.IBMSNAP_UOWID OFFSET 0) AS c"
            " CROSS JOIN LATERAL (SELECT c.IBMSNAP_COMMITSEQ, c.IBMSNAP_UNIT_TIME AS IBMSNAP_LOGMARKER) AS u"
            " WHERE c.IBMSNAP_UOWID IS NOT NULL AND u.IBMSNAP_COMMITSEQ IS NOT NULL",
            changes, condition, units, units, units);
    arena_free(&arena);
}

/*
 * Without a join, for the same reason. A transaction that is numbered below one of these units, and is none
 * of them, was running when that unit began. So there are few: it has a later unit, or still ran at the last
 * pass.
 */
static bool prune(Session *session, const Name *changes, int64_t synchpoint, const char *horizon,
                  Error *error)
{
    Arena arena = {0};
    const Snapshot last = read_snapshot(horizon, &arena);
    const bool ok = session_execute(
        session, error,
        "WITH done AS (SELECT min(IBMSNAP_UOWID) AS first, max(IBMSNAP_UOWID) AS last FROM %C"
        " WHERE IBMSNAP_COMMITSEQ <= %q)"
        " DELETE FROM %T WHERE IBMSNAP_UOWID BETWEEN (SELECT first FROM done) AND (SELECT last FROM done)"
        " AND IBMSNAP_UOWID <> ALL ('{%s}'::bigint[]) AND IBMSNAP_UOWID <> ALL (ARRAY(SELECT IBMSNAP_UOWID"
        " FROM %C WHERE IBMSNAP_COMMITSEQ > %q AND IBMSNAP_UOWID < (SELECT last FROM done)))",
        UNITS_TABLE, synchpoint, changes, last.running, UNITS_TABLE, synchpoint);
    arena_free(&arena);
    return ok;
}

static const char *image(const Session *session, const Column *column, const char *name, Arena *arena)
{
    Sql sql = session_sql(session);
    const char *stored = session_format(session, arena, "c.%I", name);
    if (column->user_defined)
        postgresql_add_input(&sql, stored, column->base_type);
    else
        sql_add(&sql, "%s", stored);
    if (column->collation)
        sql_add(&sql, " COLLATE %s", column->collation);
    return sql_finish(&sql, arena);
}

static const char *caveats(const Session *session)
{
    (void)session;
    return NULL;
}

/*
 * A dump carries the control tables along, and numbers transactions anew. So an incarnation is the cluster's
 * identifier and the OID of a control table. Where the login may not read the identifier, a time marked with
 * a tilde stands in for it. That lasts while the OID does, and while the last pass's row was not written
 * before its own horizon, as it would be by a restore into a younger cluster.
 */
#define UNITS_OID "'asn." UNITS_TABLE "'::regclass::oid"
#define KEPT_INCARNATION                                                                                     \
    "SELECT incarnation FROM (SELECT xmin, horizon, incarnation FROM asn." PASSES_TABLE                      \
    " ORDER BY synchpoint DESC LIMIT 1) AS head WHERE split_part(incarnation, ' ', 2) = concat(" UNITS_OID   \
    ")"                                                                                                      \
    " AND age(xmin) <= age(xid(substring(horizon, '^[0-9]{1,18}')::xid8))"

const char postgresql_unprivileged_incarnation[] =
    "SELECT coalesce((" KEPT_INCARNATION "), concat('~', extract(epoch FROM now()), ' ', " UNITS_OID "))";

const CaptureOps postgresql_capture = {
    .caveats = caveats,
    .view_sources = postgresql_view_sources,
    .install = postgresql_install,
    .remove = postgresql_remove,
    .read_shapes = read_shapes,
    .locate = locate,
    .horizon = "SELECT pg_current_snapshot()::text",
    .incarnation = "SELECT coalesce((" KEPT_INCARNATION " AND incarnation LIKE '~%'),"
                   " concat(system_identifier, ' ', " UNITS_OID ")) FROM pg_control_system()",
    .add_between = add_between,
    .set_origin = set_origin,
    .own_changes = "c.IBMSNAP_UOWID = pg_current_xact_id()::text::bigint",
    .add_range = add_range,
    .prune = prune,
    .image = image,
};
