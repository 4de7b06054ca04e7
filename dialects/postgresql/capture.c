/*
 * Change capture on PostgreSQL, apart from the triggers: which changes are new, how they are read and pruned,
 * and whether a captured table has been altered.
 *
 * A unit of work is a transaction, and a horizon is a snapshot in the form xmin:xmax:running. A change is new
 * if its transaction is visible in this sequencing pass's snapshot and was not in the previous one, however
 * early its rows were written.
 */
#include "dialects/postgresql/postgresql.h"

#include "dialects/changes.h"

#include <string.h>

typedef struct TransactionSnapshot {
    const char *xmax;
    const char *running; /* transaction ids, separated by commas */
} TransactionSnapshot;

/* Anything but digits and commas is cut off, so a damaged horizon cannot become SQL. */
static TransactionSnapshot read_snapshot(const char *text, Arena *arena)
{
    const char *second = text + strcspn(text, ":");
    second += *second == ':';
    const char *third = second + strcspn(second, ":");
    third += *third == ':';
    return (TransactionSnapshot){arena_copy(arena, second, strspn(second, "0123456789")),
                                 arena_copy(arena, third, strspn(third, "0123456789,"))};
}

static void add_between(Sql *sql, const char *from_horizon, const char *to_horizon)
{
    Arena arena = {0};
    const TransactionSnapshot from = read_snapshot(from_horizon, &arena);
    const TransactionSnapshot to = read_snapshot(to_horizon, &arena);
    sql_add(sql, "(c.IBMSNAP_UOWID >= %L AND c.IBMSNAP_UOWID < %L", from.xmax, to.xmax);
    if (*from.running)
        sql_add(sql, " OR c.IBMSNAP_UOWID IN (%s)", from.running);
    sql_add(sql, *to.running ? ") AND c.IBMSNAP_UOWID NOT IN (%s)" : ")", to.running);
    arena_free(&arena);
}

/* ---- Views ---- */

#define RULE_DEPENDENCIES                                                                                    \
    " pg_rewrite AS w JOIN pg_depend AS d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid"

/*
 * Finds the relation c and all that it reads, from the dependencies of each view's rule. A table is read with
 * those that inherit from it. Partitions are captured through their root.
 */
#define PARTS                                                                                                \
    "WITH RECURSIVE parts (id, kind) AS (SELECT c.oid, c.relkind UNION SELECT r.oid, r.relkind FROM parts,"  \
    " LATERAL (SELECT d.refobjid FROM" RULE_DEPENDENCIES                                                     \
    " AND d.refclassid = 'pg_class'::regclass AND w.ev_type = '1' AND w.ev_class = parts.id"                 \
    " WHERE parts.kind = 'v'"                                                                                \
    "  UNION SELECT inhrelid FROM pg_inherits WHERE inhparent = parts.id"                                    \
    " AND parts.kind = 'r') AS below (id)"                                                                   \
    " JOIN pg_class AS r ON r.oid = below.id WHERE r.relkind IN ('r', 'p', 'v', 'm', 'f'))"

/* Uses each rule's xmin, because the text of a view depends on the reader's search_path. */
static const char view_shape[] =
    PARTS " SELECT string_agg(concat_ws(' ', r.oid, r.relnamespace, r.relname, w.xmin), ',' ORDER BY r.oid)"
          " FROM parts JOIN pg_class AS r ON r.oid = parts.id"
          " LEFT JOIN pg_rewrite AS w ON w.ev_class = r.oid AND w.ev_type = '1'";

/* The catalog does not know which tables the body of a function reads. */
static bool find_function(Session *session, const Table *view, Arena *arena, const char **function,
                          Error *error)
{
    return session_query_text(
        session, arena, function, error,
        "SELECT min(f.proname::text) FROM pg_class AS c, LATERAL (" PARTS " SELECT * FROM parts) AS p,"
        " LATERAL (SELECT d.refobjid FROM" RULE_DEPENDENCIES
        " AND d.refclassid = 'pg_proc'::regclass AND w.ev_type = '1' AND w.ev_class = p.id) AS called (id)"
        " JOIN pg_proc AS f ON f.oid = called.id JOIN pg_language AS l ON l.oid = f.prolang"
        " WHERE c.oid = %q AND f.provolatile <> 'i' AND l.lanname NOT IN ('c', 'internal')",
        view->id);
}

bool postgresql_view_sources(Session *session, const Table *view, Arena *arena, ViewSources *sources,
                             Error *error)
{
    enum {
        SCHEMA,
        NAME,
        MATERIALIZED
    };
    Rows rows;
    const char *function = NULL;
    *sources = (ViewSources){0};
    if (!find_function(session, view, arena, &function, error) ||
        !session_query(session, arena, &rows, error,
                       "SELECT n.nspname, r.relname, p.kind = 'm' FROM pg_class AS c,"
                       " LATERAL (" PARTS " SELECT * FROM parts) AS p JOIN pg_class AS r ON r.oid = p.id"
                       " JOIN pg_namespace AS n ON n.oid = r.relnamespace WHERE c.oid = %q AND p.kind <> 'v'"
                       " ORDER BY 1, 2",
                       view->id))
        return false;
    if (function)
        sources->hidden =
            arena_format(arena, "it calls %s(), which is not IMMUTABLE and so may read any table", function);
    for (size_t i = 0; i < rows.count; i++) {
        const Name name = {rows_text(&rows, i, SCHEMA), rows_text(&rows, i, NAME)};
        *LIST_PUSH(arena, sources->tables) = name;
        if (rows_flag(&rows, i, MATERIALIZED))
            sources->hidden =
                arena_format(arena, "%s is a materialized view, whose refresh fires no trigger", name.name);
    }
    return true;
}

/* ---- Detecting schema changes ---- */

static bool concerns_triggers(size_t part)
{
    return part == SHAPE_TRIGGERS || part == SHAPE_PARTITIONS || part == SHAPE_STORAGE;
}

/*
 * The user's types in the columns of the relation c, at any depth. An array, domain, range or multirange
 * depends on the type that it is made of. `parts` is what the text of a value depends on: dropped attributes
 * count, since changes may have been recorded while they were there. `rules` are names and constraints.
 * `facts` has what `parts` has, for the shape's details.
 */
static const char types_shape[] =
    "WITH RECURSIVE used (id) AS (SELECT atttypid FROM pg_attribute WHERE attrelid = c.oid"
    " AND atttypid >= 16384"
    " UNION SELECT part.id FROM used, LATERAL (SELECT refobjid FROM pg_depend WHERE objid = used.id"
    "  AND classid = 'pg_type'::regclass AND refclassid = classid UNION ALL SELECT atttypid FROM pg_attribute"
    "  WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = used.id)) AS part (id)"
    " WHERE part.id >= 16384)"
    " SELECT string_agg(concat_ws(' ', id, labels, attributes), ',' ORDER BY id) AS parts,"
    " string_agg(concat_ws(' ', (SELECT xmin FROM pg_type WHERE oid = id),"
    "  ARRAY(SELECT oid FROM pg_constraint WHERE contypid = id ORDER BY oid)), ',' ORDER BY id) AS rules,"
    " string_agg(concat_ws(' e', concat('y', id, ':', md5(attributes::text)),"
    "  nullif(array_to_string(labels, ' e'), '')), ' ' ORDER BY id) AS facts"
    " FROM (SELECT id, ARRAY(SELECT concat(oid, ':', xmin) FROM pg_enum WHERE enumtypid = id ORDER BY oid) "
    "AS labels,"
    "  ARRAY(SELECT concat_ws(':', attname, atttypid, atttypmod, attcollation) FROM pg_attribute WHERE "
    "attnum > 0"
    "   AND attrelid = (SELECT typrelid FROM pg_type WHERE oid = id) ORDER BY attnum) AS attributes"
    "  FROM used OFFSET 0) AS each";

/* The user's functions that the generated columns of the relation c call. */
static const char functions_shape[] =
    "SELECT string_agg(md5(pg_get_functiondef(called[1]::oid)), ' ' ORDER BY attnum, called)"
    " FROM pg_attribute"
    " JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum,"
    " regexp_matches(adbin::text, " POSTGRESQL_USER_FUNCTION ", 'g') AS called"
    " WHERE attrelid = c.oid AND attgenerated <> '' AND called[1]::oid >= 16384";

static const char attributes_shape[] =
    "SELECT string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod, attcollation,"
    " CASE WHEN atttypid >= 16384 THEN (SELECT string_agg(e.enumlabel, ' ' ORDER BY e.oid) FROM pg_type AS t"
    "  JOIN pg_enum AS e ON e.enumtypid IN (t.oid, t.typelem, t.typbasetype) WHERE t.oid = atttypid) END,"
    " CASE WHEN attgenerated = 'v' THEN (SELECT oid FROM pg_attrdef WHERE adrelid = attrelid"
    "  AND adnum = attnum) END), ',' ORDER BY attnum) FILTER (WHERE NOT attisdropped) AS live,"
    " string_agg(xmin::text, ' ' ORDER BY attnum) AS versions,"
    " string_agg(concat('c', attnum, ':', xmin, CASE WHEN attcollation <> 0 THEN concat(' k', attnum, ':', "
    "attcollation) END,"
    "  CASE WHEN attgenerated = 'v' THEN concat(' v', attnum, ':', (SELECT oid FROM pg_attrdef"
    "   WHERE adrelid = attrelid AND adnum = attnum)) END), ' ' ORDER BY attnum) AS facts"
    " FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0";

static const char triggers_shape[] =
    "SELECT string_agg(concat_ws(' ', g.oid, g.xmin, g.tgenabled, f.xmin), ',' ORDER BY g.oid) AS states,"
    " string_agg(concat('g', g.oid, ':', g.xmin, g.tgenabled, f.xmin), ' ' ORDER BY g.oid) AS facts"
    " FROM pg_trigger AS g JOIN pg_proc AS f ON f.oid = g.tgfoid"
    " WHERE g.tgrelid = ANY (family.ids) AND f.proname = w.capture";

/*
 * A catalog row's xmin tells that it was changed, even where it has been changed back since. The details are
 * the facts that capture_examine.c reads.
 */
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
        "SELECT c.oid::text || c.relpersistence::text || coalesce(attributes.live, ''),"
        " concat(triggers.states, ' ', d.oid), family.links, attributes.versions, storage.files,"
        " concat((SELECT string_agg(indkey::text, ',' ORDER BY indkey::text) FROM pg_index"
        "  WHERE indrelid = c.oid AND indisunique AND indisvalid), ' ',"
        "  (SELECT string_agg(concat(oid, ':', xmin), ' ' ORDER BY oid) FROM pg_constraint"
        " WHERE conrelid = c.oid),"
        "  types.rules),"
        " CASE WHEN c.relkind = 'v' THEN (%s) END, NULL::text, NULL::text,"
        " nullif(concat(types.parts, functions.digests), ''),"
        " concat_ws(' ', concat('t', c.oid, ':', c.relpersistence, d.oid), 'u0:' || "
        "md5(concat(functions.digests)),"
        "  triggers.facts, family.facts, storage.facts, attributes.facts, types.facts),"
        " d.oid IS NOT NULL AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = d.oid"
        "  AND attname = '" POSTGRESQL_RAW_COLUMN "')"
        " FROM (VALUES %s) AS w (position, schema, name, changes_schema, changes, capture)"
        " LEFT JOIN pg_class AS c ON c.relname = w.name"
        "  AND (c.relkind IN ('r', 'p') OR w.changes IS NULL AND c.relkind IN ('v', 'm', 'f'))"
        "  AND c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = w.schema)"
        " CROSS JOIN LATERAL (WITH RECURSIVE below (id, link) AS (SELECT c.oid, '' UNION ALL"
        "  SELECT inhrelid, concat(inhrelid, ':', i.xmin) FROM pg_inherits AS i JOIN below ON inhparent = id"
        "  WHERE c.relkind = 'p')"
        "  SELECT array_agg(id) AS ids, string_agg(link, ' ' ORDER BY id) AS links,"
        "  string_agg('p' || nullif(link, ''), ' ' ORDER BY id) AS facts FROM below) AS family"
        " CROSS JOIN LATERAL (SELECT (SELECT oid FROM pg_class WHERE relname = w.changes AND relnamespace ="
        "  (SELECT oid FROM pg_namespace WHERE nspname = w.changes_schema)) OFFSET 0) AS d"
        " CROSS JOIN LATERAL (%s) AS attributes CROSS JOIN LATERAL (%s) AS triggers"
        " CROSS JOIN LATERAL (SELECT string_agg(relfilenode::text, ' ' ORDER BY oid) AS files,"
        "  string_agg(concat('f', oid, ':', relfilenode), ' ' ORDER BY oid) AS facts"
        "  FROM pg_class WHERE oid = ANY (family.ids)) AS storage"
        " CROSS JOIN LATERAL (%s) AS functions (digests)"
        " CROSS JOIN LATERAL (%s) AS types ORDER BY w.position",
        view_shape, sql_finish(&wanted, arena), attributes_shape, triggers_shape, functions_shape,
        types_shape);
    Rows rows;
    if (!postgresql_query_prepared(session, sql, arena, &rows, error))
        return false;
    if (rows.count != count)
        return FAIL(error, MSG_INTERNAL, "the catalog described %zu of %zu tables", rows.count, count);
    for (size_t i = 0; i < count; i++) {
        for (size_t part = 0; part < SHAPE_PARTS; part++)
            shapes[i].parts[part] =
                captures[i].changes.name || !concerns_triggers(part) ? rows_text(&rows, i, part) : NULL;
        shapes[i].details = captures[i].changes.name ? rows_text(&rows, i, SHAPE_PARTS) : NULL;
        shapes[i].needs_upgrade = rows_flag(&rows, i, SHAPE_PARTS + 1);
    }
    return true;
}

/* A column's mark is the table's OID with the column's number, because a dump and restore changes both. */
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

static bool lock_out_readers(Session *session, const Table *table, Error *error)
{
    return table->kind == TABLE_VIEW || table->kind == TABLE_EXTERNAL ||
           (session_execute(session, error, POSTGRESQL_SET_SHORT_LOCK_TIMEOUT) &&
            session_execute(session, error, "LOCK TABLE %s%T IN ACCESS EXCLUSIVE MODE",
                            table->kind == TABLE_PARTITIONED ? "" : "ONLY ", &table->name));
}

/* ---- Reading and pruning changes ---- */

static bool set_origin(Session *session, const char *origin, Error *error)
{
    return session_execute(session, error,
                           "SELECT set_config('dpr.origin', %L, true), set_config('lock_timeout', %L, true)",
                           origin ? origin : "", POSTGRESQL_SHORT_LOCK_TIMEOUT);
}

/*
 * The statistics of the change table and the unit-of-work table were usually gathered while they were empty.
 * The planner then expects one row of each, and chooses a nested loop. A full join cannot run as a nested
 * loop, and OFFSET keeps the planner from simplifying it. The bounds on the transaction id keep one block
 * from reading the whole backlog.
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
 * Avoids a join, for the reason given at add_range(). It deletes a range of transaction ids, less those that
 * are not yet applied. Such a transaction was still running when an applied one began, so there are few: it
 * has a later commit sequence number, or was running at the last sequencing pass.
 */
static bool prune(Session *session, const Name *changes, int64_t synchpoint, const char *horizon,
                  Error *error)
{
    Arena arena = {0};
    const TransactionSnapshot last = read_snapshot(horizon, &arena);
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
    if (postgresql_is_stored_as_text(column))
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
 * A restored dump has the control tables but new transaction ids, which makes stored horizons meaningless.
 * The incarnation detects that: it is the cluster's identifier with the OID of a control table.
 *
 * If the login may not read the identifier, a time marked with a tilde is used instead. That is kept while
 * the OID is the same, and while the last pass's row is not older than its own horizon, as it would be after
 * a restore into a younger cluster.
 */
#define UNITS_OID "'asn." UNITS_TABLE "'::regclass::oid"
#define STORED_INCARNATION                                                                                   \
    "SELECT incarnation FROM (SELECT xmin, horizon, incarnation FROM asn." PASSES_TABLE                      \
    " ORDER BY synchpoint DESC LIMIT 1) AS head WHERE split_part(incarnation, ' ', 2) = concat(" UNITS_OID   \
    ")"                                                                                                      \
    " AND age(xmin) <= age(xid(substring(horizon, '^[0-9]{1,18}')::xid8))"

const char postgresql_unprivileged_incarnation[] =
    "SELECT coalesce((" STORED_INCARNATION "), concat('~', extract(epoch FROM now()), ' ', " UNITS_OID "))";

const CaptureOps postgresql_capture = {
    .caveats = caveats,
    .install = postgresql_install_capture,
    .alter = postgresql_alter_capture,
    .survey = postgresql_survey,
    .examine = postgresql_examine,
    .reshape = postgresql_reshape,
    .settle = postgresql_settle,
    .has_unsettled = postgresql_has_unsettled,
    .lock_out_readers = lock_out_readers,
    .remove = postgresql_remove_capture,
    .read_shapes = read_shapes,
    .locate = locate,
    .find_restore = postgresql_find_restore,
    .horizon = "SELECT pg_current_snapshot()::text",
    .incarnation = "SELECT coalesce((" STORED_INCARNATION " AND incarnation LIKE '~%'),"
                   " concat(system_identifier, ' ', " UNITS_OID ")) FROM pg_control_system()",
    .add_between = add_between,
    .set_origin = set_origin,
    .own_changes = "c.IBMSNAP_UOWID = pg_current_xact_id()::text::bigint",
    .add_range = add_range,
    .prune = prune,
    .image = image,
};
