/*
 * Installs and removes the objects that capture a MariaDB table: its change table, procedure and triggers.
 *
 * The triggers are replaced on the DDL session under LOCK TABLES, so that no write falls between two of them.
 * What a killed run has left is replaced.
 */
#include "dialects/changes.h"
#include "dialects/mariadb/capture.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

struct TriggerInstaller {
    Session *session;
    Session *ddl_session;
    Arena *arena;
    const Table *table;
    const Recording *recording;
    KeyActionList actions;
    bool versioned; /* WITH SYSTEM VERSIONING */
    const char *prefix;
    Definer definer;
    Name procedure;    /* without a name where the login may not create one */
    NameList triggers; /* to drop */
};

Name mariadb_procedure(const Session *session, const Capture *capture, Arena *arena)
{
    return (Name){session->default_schema,
                  arena_format(arena, "%sopen_%" PRIx64, mariadb_trigger_prefix(&capture->changes, arena),
                               (uint64_t)mariadb_text_digest(capture->source.name))};
}

static bool is_own_parent(const TriggerInstaller *in)
{
    for (size_t i = 0; i < in->actions.count; i++)
        if (name_equal(&in->actions.items[i].key.parent, &in->table->name))
            return true;
    return false;
}

static TriggerBody begin_body(const TriggerInstaller *in, const Name *trigger_table)
{
    TriggerBody body = {.session = in->session,
                        .arena = in->arena,
                        .table = in->table,
                        .recording = in->recording,
                        .trigger_table = trigger_table,
                        .procedure = in->procedure,
                        .is_own_parent = is_own_parent(in)};
    mariadb_body_begin(&body, mariadb_trigger_label(&in->table->name, &in->actions, in->arena));
    return body;
}

/*
 * The database is left out where possible: a dump repeats the statement as it is, and could not be restored
 * under another name otherwise.
 */
static bool create_trigger(const TriggerInstaller *in, TriggerBody *body, const char *suffix,
                           const char *event, Error *error)
{
    const char *schema = text_equal(body->trigger_table->schema, in->session->default_schema)
                             ? NULL
                             : body->trigger_table->schema;
    return mariadb_create_trigger(
        in->session, in->ddl_session, &in->definer,
        session_format(in->session, in->arena, "%T %s ON %T FOR EACH ROW %s",
                       &(Name){schema, arena_format(in->arena, "%s%s", in->prefix, suffix)}, event,
                       &(Name){schema, body->trigger_table->name}, mariadb_body_finish(body)),
        error);
}

static bool create_row_triggers(const TriggerInstaller *in, Error *error)
{
    static const struct {
        Operation operation;
        const char *suffix;
        const char *event;
    } triggers[] = {{OPERATION_INSERT, "insert", "AFTER INSERT"},
                    {OPERATION_DELETE, "delete", "AFTER DELETE"},
                    {OPERATION_UPDATE, "update", "AFTER UPDATE"}};
    for (size_t i = 0; i < COUNT_OF(triggers); i++) {
        TriggerBody body = begin_body(in, &in->table->name);
        mariadb_body_row(&body, triggers[i].operation, in->versioned);
        if (!create_trigger(in, &body, triggers[i].suffix, triggers[i].event, error))
            return false;
    }
    return true;
}

static bool create_cascade_triggers(const TriggerInstaller *in, size_t index, Error *error)
{
    const KeyAction *action = &in->actions.items[index];
    if (!mariadb_is_first_action_of_trigger(&in->actions, index))
        return true;
    const char *variable = arena_format(in->arena, "@%s%zu", in->prefix, index);
    TriggerBody body = begin_body(in, &action->key.parent);
    mariadb_body_cascades(&body, &in->actions, action->on_delete, variable);
    if (!create_trigger(in, &body, arena_format(in->arena, "cascade_%zu", index),
                        action->on_delete ? "BEFORE DELETE" : "BEFORE UPDATE", error))
        return false;

    body = begin_body(in, &action->key.parent);
    mariadb_body_confirm(&body, &in->actions, action->on_delete, variable);
    return create_trigger(in, &body, arena_format(in->arena, "confirm_%zu", index),
                          action->on_delete ? "AFTER DELETE" : "AFTER UPDATE", error);
}

static void add_once(Arena *arena, NameList *names, Name name)
{
    if (names_find(names, &name) == NOT_FOUND)
        *LIST_PUSH(arena, *names) = name;
}

/*
 * Finds the capture's triggers and their tables, even after a rename. The triggers of the same names in a
 * copy of the database are left out.
 */
static bool find_triggers(TriggerInstaller *in, const Name *changes, NameList *trigger_tables, Error *error)
{
    Rows rows;
    if (!session_query(in->session, in->arena, &rows, error,
                       "SELECT TRIGGER_SCHEMA, TRIGGER_NAME, EVENT_OBJECT_TABLE"
                       " FROM information_schema.TRIGGERS WHERE locate(%L, TRIGGER_NAME) = 1 AND %s",
                       mariadb_trigger_prefix(changes, in->arena),
                       mariadb_is_original_trigger(in->session, changes, in->arena)))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        add_once(in->arena, &in->triggers, (Name){rows_text(&rows, i, 0), rows_text(&rows, i, 1)});
        add_once(in->arena, trigger_tables, (Name){rows_text(&rows, i, 0), rows_text(&rows, i, 2)});
    }
    return true;
}

/* `more` is empty, or continues the list of LOCK TABLES. */
static bool lock_tables(const TriggerInstaller *in, const NameList *tables, const char *more, Error *error)
{
    Sql sql = session_sql(in->session);
    for (size_t i = 0; i < tables->count; i++)
        sql_add_item(&sql, i, ", ", "%T WRITE", &tables->items[i]);
    sql_add(&sql, "%s", more);
    const char *list = sql_finish(&sql, in->arena);
    return tables->count == 0 || mariadb_lock_tables(in->ddl_session, list, error);
}

bool mariadb_drop_locked_triggers(const TriggerInstaller *in, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < in->triggers.count; i++)
        ok = session_execute_intrusive(in->ddl_session, error, "DROP TRIGGER IF EXISTS %T",
                                       &in->triggers.items[i]);
    return ok;
}

/* Creates all that the new triggers need, apart from the change table. */
static bool create_support(TriggerInstaller *in, Error *error)
{
    Session *session = in->session;
    if (!mariadb_create_sequence(session, in->ddl_session, error) ||
        !mariadb_prepare_definer(session, in->ddl_session, &in->definer, in->arena, error))
        return false;
    if (!in->definer.has_routines)
        return true;
    const Name function = mariadb_number_function(session);
    const TriggerBody here = {.session = session, .arena = in->arena, .trigger_table = &function};
    in->procedure =
        mariadb_procedure(session, &(Capture){in->table->name, in->recording->changes}, in->arena);
    return mariadb_create_number_function(session, in->ddl_session, error) &&
           session_execute_intrusive(
               in->ddl_session, error,
               "CREATE PROCEDURE IF NOT EXISTS %T() MODIFIES SQL DATA SQL SECURITY INVOKER"
               " COMMENT 'opens the tables that the triggers of dpr use'"
               " DELETE FROM %s WHERE FALSE AND %I() AND EXISTS (SELECT 1 FROM %s AS c LOCK IN SHARE MODE)",
               &in->procedure, mariadb_body_table(&here, &in->recording->changes), function.name,
               mariadb_body_table(&here, &in->table->name));
}

/* Drops the procedures of this change table that no trigger names any more. */
static bool drop_old_procedures(const TriggerInstaller *in, const Name *changes, Error *error)
{
    const char *schema = in->session->default_schema;
    Rows rows;
    bool ok = session_query(in->session, in->arena, &rows, error,
                            "SELECT ROUTINE_NAME FROM information_schema.ROUTINES"
                            " WHERE ROUTINE_SCHEMA = %L AND locate(%L, ROUTINE_NAME) = 1",
                            schema, mariadb_trigger_prefix(changes, in->arena));
    for (size_t i = 0; ok && i < rows.count; i++)
        ok = text_equal(rows_text(&rows, i, 0), in->procedure.name) ||
             session_execute_intrusive(in->ddl_session, error, "DROP PROCEDURE IF EXISTS %T",
                                       &(Name){schema, rows_text(&rows, i, 0)});
    return ok;
}

/*
 * The table was described before it was locked, so this checks that it is unchanged. Labels that the catalog
 * may misprint are not compared, because the lock prevents reading them exactly.
 */
static bool check_unaltered(const TriggerInstaller *in, Error *error)
{
    Table now = {.name = in->table->name};
    if (!mariadb_read_columns(in->session, &now, in->arena, error))
        return false;
    bool same = now.columns.count == in->table->columns.count;
    for (size_t i = 0; same && i < now.columns.count; i++)
        same = text_equal(now.columns.items[i].name, in->table->columns.items[i].name) &&
               (text_equal(now.columns.items[i].declared, in->table->columns.items[i].declared) ||
                mariadb_may_misprint_labels(&now.columns.items[i]));
    if (!same) {
        error_set(error, MSG_TABLE_ALTERED, "%s was altered while it got its triggers", now.name.name);
        error->kind = ERROR_BUSY;
    }
    return same;
}

bool mariadb_create_locked_triggers(const TriggerInstaller *in, Error *error)
{
    bool ok = create_row_triggers(in, error);
    for (size_t i = 0; ok && i < in->actions.count; i++)
        ok = create_cascade_triggers(in, i, error);
    return ok;
}

static bool note_columns(const TriggerInstaller *in, Error *error)
{
    int64_t *values = NULL;
    return in->session->dry_run ||
           (mariadb_sample_values(in->ddl_session, in->table, "TRUE", in->arena, &values, error) &&
            mariadb_write_notes(in->ddl_session, in->table, in->recording, values, in->arena, error));
}

/* Holds no lock after a failure. */
static bool lock_unaltered(const TriggerInstaller *in, const NameList *tables, const char *more, Error *error)
{
    return lock_tables(in, tables, more, error) &&
           (check_unaltered(in, error) || mariadb_unlock_tables(in->ddl_session, false, error));
}

/* A delete trigger sees the ROW END that the delete gives the row, and not the one that was replicated. */
bool mariadb_check_capture(Session *session, const Table *table, Error *error)
{
    Arena arena = {0};
    const char *column = NULL;
    const bool ok =
        mariadb_check_not_replica(session, &table->name, &arena, error) &&
        mariadb_read_capture_login(session, error) &&
        session_query_text(
            session, &arena, &column, error,
            "SELECT COLUMN_NAME FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L"
            " AND GENERATION_EXPRESSION = 'ROW END'",
            table->name.schema, table->name.name);
    if (ok && column) {
        error_set(error, MSG_CANNOT_CAPTURE,
                  "the changes of %s cannot be captured: it is system-versioned, "
                  "and triggers do not see the stored values of its ROW END column %s",
                  table->name.name, column);
        error_advise(
            error,
            "Use 'dpr copy', or register it with CAPCOL(*NONE) to have it copied in full at each cycle.");
    }
    arena_free(&arena);
    return ok && !column;
}

static bool prepare(TriggerInstaller *in, NameList *trigger_tables, Error *error)
{
    const char *storage = NULL;
    ForeignKeyCache cache = {0};
    int64_t versioned = 0;
    in->prefix = mariadb_trigger_prefix(&in->recording->changes, in->arena);
    if (!mariadb_read_innodb_ids(in->session, &in->table->name, in->arena, &storage, error) ||
        !mariadb_find_key_actions(in->session, &in->table->name, &cache, in->arena, &in->actions, error) ||
        !mariadb_plan_definer(in->session, &(Capture){in->table->name, in->recording->changes}, &in->actions,
                              in->arena, &in->definer, error) ||
        !session_query_integer(in->session, &versioned, error,
                               "SELECT TABLE_TYPE = 'SYSTEM VERSIONED' FROM information_schema.TABLES"
                               " WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L",
                               in->table->name.schema, in->table->name.name))
        return false;
    in->versioned = versioned != 0;
    add_once(in->arena, trigger_tables, in->table->name);
    for (size_t i = 0; i < in->actions.count; i++)
        add_once(in->arena, trigger_tables, in->actions.items[i].key.parent);
    return find_triggers(in, &in->recording->changes, trigger_tables, error) &&
           mariadb_side_session(in->session, &in->ddl_session, error);
}

static const char *change_table_comment(const TriggerInstaller *in)
{
    return text_equal(in->recording->changes.schema, in->session->default_schema)
               ? MARIADB_CHANGE_TABLE_COMMENT
               : MARIADB_CHANGE_TABLE_COMMENT " for another database";
}

/* Strict InnoDB would refuse a wide table for the longest row that it could have. */
static bool create_change_table(const TriggerInstaller *in, Error *error)
{
    const CapturedColumns *columns = &in->recording->columns;
    Sql sql = session_sql(in->session);
    sql_add(&sql,
            "SET STATEMENT innodb_strict_mode = 0 FOR CREATE"
            " OR REPLACE TABLE %T (IBMSNAP_INTENTSEQ bigint PRIMARY KEY, IBMSNAP_UOWID bigint,"
            " IBMSNAP_LOGMARKER datetime(6), IBMSNAP_OPERATION varchar(1), IBMSNAP_ORIGIN text",
            &in->recording->changes);
    for (size_t i = 0; i < columns->count; i++)
        sql_add(&sql, ", %I %s", columns->items[i].after,
                mariadb_image_type(in->table, columns->items[i].column, in->arena));
    for (size_t i = 0; i < columns->count; i++)
        sql_add(&sql, ", %I %s", columns->items[i].before,
                mariadb_image_type(in->table, columns->items[i].column, in->arena));
    sql_add(&sql,
            ", INDEX " MARIADB_UNITS_INDEX " (IBMSNAP_UOWID)) ENGINE = InnoDB ROW_FORMAT = DYNAMIC"
            " COLLATE = " MARIADB_EXACT_COLLATION " COMMENT = %L",
            change_table_comment(in));
    return session_execute_intrusive(in->ddl_session, error, "%s", sql_finish(&sql, in->arena)) &&
           session_execute_intrusive(in->ddl_session, error, MARIADB_ADD_PLACEHOLDER,
                                     &in->recording->changes);
}

/* The comment tells a change table from a user's table that has taken its name. */
static bool read_comment(Session *session, const Name *changes, Arena *arena, const char **comment,
                         Error *error)
{
    return session_query_text(
        session, arena, comment, error,
        "SELECT TABLE_COMMENT FROM information_schema.TABLES WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L",
        changes->schema, changes->name);
}

bool mariadb_install_triggers(Session *session, const Table *table, const Recording *recording, Error *error)
{
    Arena arena = {0};
    TriggerInstaller in = {.session = session, .arena = &arena, .table = table, .recording = recording};
    const Name *changes = &recording->changes;
    NameList trigger_tables = {0};
    const char *comment = NULL;
    bool ok =
        prepare(&in, &trigger_tables, error) && read_comment(session, changes, &arena, &comment, error) &&
        (!comment || text_starts(comment, MARIADB_CHANGE_TABLE_COMMENT) ||
         FAIL(error, MSG_NAME_CLASH, "the name %s is taken on %s", changes->name, session->address.label));
    DeferredAction *drop = mariadb_find_deferred(session, DEFERRED_AFTER_COMMIT, changes);
    if (ok && drop)
        drop->kind = DEFERRED_DONE;
    if (ok && !session->dry_run)
        mariadb_defer(session, DEFERRED_REMOVE_CAPTURE, changes, NULL);
    add_once(&arena, &trigger_tables, *changes);
    ok = ok && create_support(&in, error) && create_change_table(&in, error) &&
         lock_unaltered(&in, &trigger_tables, "", error) &&
         mariadb_unlock_tables(in.ddl_session,
                               mariadb_drop_locked_triggers(&in, error) &&
                                   mariadb_create_locked_triggers(&in, error) && note_columns(&in, error),
                               error);
    arena_free(&arena);
    return ok;
}

/* It is one ALTER TABLE, which resolves all old names first, so two columns may swap names. */
static bool alter_change_table(const TriggerInstaller *in, const Recording *old, Error *error)
{
    const Recording *now = in->recording;
    Sql sql = session_sql(in->session);
    sql_add(&sql, "SET STATEMENT innodb_strict_mode = 0 FOR ALTER TABLE %T COMMENT = %L", &old->changes,
            change_table_comment(in));
    const size_t unchanged = sql.text.size;
    for (size_t i = 0; i < old->columns.count; i++)
        if (!changes_column(&now->columns, old->columns.items[i].column->name))
            sql_add(&sql, ", DROP COLUMN %I, DROP COLUMN %I", old->columns.items[i].after,
                    old->columns.items[i].before);
    for (size_t i = 0; i < now->columns.count; i++) {
        const CapturedColumn *column = &now->columns.items[i];
        const CapturedColumn *was = changes_column(&old->columns, column->column->name);
        if (!was)
            sql_add(&sql, ", ADD COLUMN %I %s, ADD COLUMN %I %s", column->after,
                    mariadb_image_type(in->table, column->column, in->arena), column->before,
                    mariadb_image_type(in->table, column->column, in->arena));
        else if (!text_equal(was->before, column->before))
            sql_add(&sql, ", RENAME COLUMN %I TO %I", was->before, column->before);
    }
    if (!name_equal(&old->changes, &now->changes))
        sql_add(&sql, ", RENAME TO %T", &now->changes);
    const bool changes = sql.text.size > unchanged;
    const char *alter = sql_finish(&sql, in->arena);
    return session_execute_intrusive(in->ddl_session, error, MARIADB_ADD_PLACEHOLDER, &old->changes) &&
           mariadb_reorder_clock_numbers(in->ddl_session, &old->changes, error) &&
           (!changes || session_execute_intrusive(in->ddl_session, error, "%s", alter));
}

/* A failure halfway leaves triggers that differ from the registered ones, which is detected as a gap. */
bool mariadb_alter_triggers(Session *session, const Table *table, const Recording *old, const Recording *now,
                            Error *error)
{
    Arena arena = {0};
    TriggerInstaller in = {.session = session, .arena = &arena, .table = table, .recording = now};
    NameList tables = {0};
    /* The lock does not cover a change table under its new name. */
    const bool renamed = !name_equal(&old->changes, &now->changes);
    add_once(&arena, &tables, old->changes);
    const bool ok = prepare(&in, &tables, error) && find_triggers(&in, &old->changes, &tables, error) &&
                    create_support(&in, error) && lock_unaltered(&in, &tables, "", error) &&
                    mariadb_unlock_tables(in.ddl_session,
                                          mariadb_drop_locked_triggers(&in, error) &&
                                              alter_change_table(&in, old, error) &&
                                              mariadb_create_locked_triggers(&in, error) &&
                                              (renamed || note_columns(&in, error)),
                                          error) &&
                    (!renamed || note_columns(&in, error)) && drop_old_procedures(&in, &old->changes, error);
    arena_free(&arena);
    return ok;
}

bool mariadb_lock_capture(Session *session, const Table *table, const Recording *recording, const char *more,
                          Arena *arena, TriggerInstaller **installer, Error *error)
{
    TriggerInstaller *in = *installer = ARENA_NEW(arena, TriggerInstaller);
    NameList tables = {0};
    *in = (TriggerInstaller){.session = session, .arena = arena, .table = table, .recording = recording};
    add_once(arena, &tables, recording->changes);
    return prepare(in, &tables, error) && create_support(in, error) &&
           lock_unaltered(in, &tables, more, error);
}

Session *mariadb_lock_holder(const TriggerInstaller *installer)
{
    return installer->ddl_session;
}

bool mariadb_drop_at_commit(Session *session, const Name *name, const char *drop, Error *error)
{
    if (!session_in_transaction(session) || session->dry_run)
        return session_execute_intrusive(session, error, "%s", drop);
    if (!mariadb_find_deferred(session, DEFERRED_AFTER_COMMIT, name))
        mariadb_defer(session, DEFERRED_AFTER_COMMIT, name, drop);
    return true;
}

bool mariadb_remove_triggers(Session *session, const Name *changes, Error *error)
{
    Arena arena = {0};
    TriggerInstaller in = {.session = session, .arena = &arena};
    NameList trigger_tables = {0};
    const char *comment = NULL;
    bool ok = find_triggers(&in, changes, &trigger_tables, error) &&
              mariadb_side_session(session, &in.ddl_session, error) &&
              lock_tables(&in, &trigger_tables, "", error) &&
              mariadb_unlock_tables(in.ddl_session, mariadb_drop_locked_triggers(&in, error), error) &&
              drop_old_procedures(&in, changes, error) &&
              read_comment(session, changes, &arena, &comment, error);
    const char *drop = session_format(session, &arena, "DROP TABLE IF EXISTS %T", changes);
    if (ok && comment && text_starts(comment, MARIADB_CHANGE_TABLE_COMMENT))
        ok = mariadb_drop_at_commit(session, changes, drop, error);
    ok = ok && mariadb_release_sequence(session, changes, &arena, error);
    arena_free(&arena);
    return ok;
}
