/*
 * Sequencing on MariaDB, and the table of capture operations. A trigger cannot see its transaction's id, and
 * a snapshot cannot be named, so the horizon carries no information. Instead a change is new while its
 * IBMSNAP_UOWID is NULL. One SELECT over all change tables sees only whole transactions, and a sequencing
 * pass gives all that it finds the id of one unit of work.
 *
 * The ids are written by primary key under READ COMMITTED, so a pass never waits for an uncommitted change.
 */
#include "dialects/mariadb/capture.h"

#include "dialects/cursor.h"

enum {
    CHANGES_PER_UPDATE = 5000
};

typedef struct NewUnit {
    int64_t number;
    int64_t first;
    int64_t last;
    int64_t changes;
    Buffer time;
    bool *changed; /* for each table */
} NewUnit;

/*
 * Finds the table by its insert trigger. Triggers stay in their
 * table's database, and a copy of that database has its own with the same names.
 */
static bool locate(Session *session, const Name *changes, Arena *arena, TriggerLocation *location,
                   Error *error)
{
    Rows rows;
    if (!session_query(session, arena, &rows, error,
                       "SELECT TRIGGER_SCHEMA, EVENT_OBJECT_TABLE FROM information_schema.TRIGGERS"
                       " WHERE TRIGGER_NAME = concat(%L, 'insert') AND %s",
                       mariadb_trigger_prefix(changes, arena),
                       mariadb_is_original_trigger(session, changes, arena)))
        return false;
    if (rows.count == 0)
        return true;
    location->table = (Name){rows_text(&rows, 0, 0), rows_text(&rows, 0, 1)};
    return mariadb_mark_columns(session, changes, arena, location, error);
}

static void add_between(Sql *sql, const char *from, const char *to)
{
    (void)from;
    (void)to;
    sql_add(sql, "c.IBMSNAP_UOWID IS NULL");
}

static void count_change(NewUnit *unit, const Value *row)
{
    const int64_t number = row[1].integer;
    unit->changed[row[0].integer] = true;
    unit->first = unit->changes == 0 || number < unit->first ? number : unit->first;
    if (unit->changes++ > 0 && number < unit->last)
        return;
    unit->last = number;
    buffer_truncate(&unit->time, 0);
    buffer_add(&unit->time, row[2].class == VALUE_TEXT ? row[2].data : "");
}

/*
 * What a statement that writes a change table starts with. An application's LOCK TABLES takes the change
 * tables one by one. If dpr waited for one while it held another, the server would end the deadlock by
 * failing the application.
 */
static const char *wait_only_for_first(Session *session)
{
    const bool first = !session->state->locks_changes;
    session->state->locks_changes = session_in_transaction(session);
    return first ? "" : "SET STATEMENT innodb_lock_wait_timeout = 0 FOR ";
}

static bool assign_batch_to_unit(Session *source, const NameList *tables, const Rows *rows, NewUnit *unit,
                                 Error *error)
{
    for (size_t r = 0; r < rows->count;) {
        const int64_t table = rows_at(rows, r)[0].integer;
        Sql sql = session_sql(source);
        sql_add(&sql, "%sUPDATE %T FORCE INDEX (PRIMARY) SET IBMSNAP_UOWID = %q WHERE IBMSNAP_INTENTSEQ IN (",
                wait_only_for_first(source), &tables->items[table], unit->number);
        for (size_t n = 0; r < rows->count && rows_at(rows, r)[0].integer == table; r++) {
            sql_add_item(&sql, n++, ",", "%q", rows_at(rows, r)[1].integer);
            count_change(unit, rows_at(rows, r));
        }
        sql_add(&sql, ")");
        if (!session_execute_sql(source, &sql, NULL, error))
            return false;
    }
    return true;
}

/* `source` and `reader` may be one session, because this dialect's cursors leave it free between fetches. */
static bool assign_new_changes(Session *source, Session *reader, const NameList *tables, Arena *arena,
                               NewUnit *unit, Error *error)
{
    Selection selection = {0};
    Sql sql = session_sql(reader);
    for (size_t i = 0; i < tables->count; i++)
        sql_add_item(
            &sql, i, " UNION ALL ",
            "SELECT %z AS place, IBMSNAP_INTENTSEQ, IBMSNAP_LOGMARKER FROM %T WHERE IBMSNAP_UOWID IS NULL", i,
            &tables->items[i]);
    selection.from = arena_format(arena, "(%s) AS unstamped", sql_finish(&sql, arena));
    selection_add(&selection, arena, "place", (Type){.kind = TYPE_INTEGER});
    selection_add(&selection, arena, "IBMSNAP_INTENTSEQ", (Type){.kind = TYPE_INTEGER});
    selection_add(&selection, arena, "IBMSNAP_LOGMARKER", (Type){.kind = TYPE_INSTANT});

    Cursor cursor;
    Batch batch = batch_make(selection.fields.count, (BatchLimits){CHANGES_PER_UPDATE, SIZE_MAX});
    bool ok = cursor_open(&cursor, reader, &selection, error);
    while (ok && !cursor.done)
        ok = cursor_fetch(&cursor, &batch, error) &&
             assign_batch_to_unit(source, tables, &batch.rows, unit, error);
    cursor_close(&cursor);
    batch_free(&batch);
    return ok;
}

static bool gather_unit(Session *source, Session *reader, const NameList *tables, int64_t synchpoint,
                        Arena *arena, NameList *changed, Error *error)
{
    NewUnit unit = {.number = synchpoint, .changed = ARENA_ARRAY(arena, bool, tables->count)};
    const bool ok =
        assign_new_changes(source, reader, tables, arena, &unit, error) &&
        (unit.changes == 0 ||
         session_execute(
             source, error,
             "INSERT INTO %C (IBMSNAP_COMMITSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER,"
             " IBMSNAP_FIRST_INTENTSEQ, IBMSNAP_LAST_INTENTSEQ, IBMSNAP_CHANGES, IBMSNAP_REJ_CODE)"
             " VALUES (%q, %q, %L, %q, %q, %q, '0')",
             UNITS_TABLE, synchpoint, synchpoint, buffer_text(&unit.time), unit.first, unit.last,
             unit.changes));
    buffer_free(&unit.time);
    *changed = (NameList){0};
    for (size_t i = 0; i < tables->count; i++)
        if (unit.changed[i])
            *LIST_PUSH(arena, *changed) = tables->items[i];
    return ok;
}

/*
 * A user variable outlives the transaction, so its reset is registered. One second is the shortest wait for a
 * row lock that the server allows.
 */
static bool set_origin(Session *session, const char *origin, Error *error)
{
    if (!origin)
        return session_execute(session, error, "SET @dpr_origin = NULL");
    mariadb_defer(session, DEFERRED_RELEASE, NULL,
                  "SET @dpr_origin = NULL, innodb_lock_wait_timeout = " MARIADB_NO_LOCK_TIMEOUT);
    const Name sequence = mariadb_sequence(session);
    /* The sequence does not exist until a cycle has upgraded or reinstalled the triggers of release 1. */
    return session_execute(
        session, error,
        "BEGIN NOT ATOMIC DECLARE EXIT HANDLER FOR 1146, 4091 SET @dpr_since = 0;"
        " SET @dpr_origin = %L, innodb_lock_wait_timeout = 1; SET @dpr_since = nextval(%T); END",
        origin, &sequence);
}

/* The index is forced, because a table scan would wait for the locks of uncommitted changes. */
static void add_range(Sql *sql, const Name *changes, Range range, const char *condition)
{
    changes_add_joined(sql,
                       "STRAIGHT_JOIN %T AS c FORCE INDEX (" MARIADB_UNITS_INDEX
                       ") ON c.IBMSNAP_UOWID = u.IBMSNAP_UOWID",
                       changes, range, condition);
}

/* The placeholder is put back first, in case someone has deleted it. */
static bool prune(Session *session, const Name *changes, int64_t synchpoint, const char *horizon,
                  Error *error)
{
    (void)horizon;
    Arena arena = {0};
    const char *pruned =
        session_format(session, &arena,
                       "%T AS c FORCE INDEX (" MARIADB_UNITS_INDEX ") WHERE c.IBMSNAP_UOWID BETWEEN 1 AND %q",
                       changes, synchpoint);
    const bool ok = session_execute(session, error, "%s" MARIADB_ADD_PLACEHOLDER,
                                    wait_only_for_first(session), changes) &&
                    mariadb_note_pruned_values(session, changes, pruned, error) &&
                    session_execute(session, error, "DELETE c FROM %s", pruned);
    arena_free(&arena);
    return ok;
}

static const char *image(const Session *session, const Column *column, const char *name, Arena *arena)
{
    (void)column;
    return session_format(session, arena, "c.%I", name);
}

const CaptureOps mariadb_capture = {
    .caveats = mariadb_capture_caveats,
    .check = mariadb_check_capture,
    .install = mariadb_install_triggers,
    .alter = mariadb_alter_triggers,
    .examine = mariadb_examine,
    .reshape = mariadb_reshape,
    .remove = mariadb_remove_triggers,
    .read_shapes = mariadb_read_shapes,
    .peek_shapes = mariadb_peek_shapes,
    .locate = locate,
    .find_restore = mariadb_find_restore,
    /*
     * Reading the table starts the reader's snapshot. uuid() makes every horizon differ, because changes may
     * have arrived between any two.
     */
    .horizon = "SELECT concat(count(*), ' ', uuid()) FROM " COUNTER_TABLE " HAVING count(*) > 0",
    .incarnation = "SELECT 'database'",
    .add_between = add_between,
    .transactions = TRANSACTIONS_UNKNOWN,
    .gather_unit = gather_unit,
    .set_origin = set_origin,
    .own_changes = "c.IBMSNAP_INTENTSEQ > @dpr_since AND c.IBMSNAP_ORIGIN = @dpr_origin",
    .add_range = add_range,
    .prune = prune,
    .image = image,
};
