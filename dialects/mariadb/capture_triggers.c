/*
 * The triggers that capture a MariaDB table. They run with their definer's rights, and leave IBMSNAP_UOWID
 * NULL for a sequencing pass to fill.
 *
 * They must never make a writer fail. If an ALTER has broken their insert, a handler writes a gap marker
 * instead, and if the change table is gone they do nothing.
 *
 * They are created on the DDL session under LOCK TABLES, so that no write falls between two of them. What a
 * killed run has left is replaced.
 */
#include "dialects/changes.h"
#include "dialects/mariadb/capture.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

/*
 * The errors that a trigger turns into a gap marker: a missing column or table, a value that no longer fits,
 * and a sequence that is gone, exhausted or set back.
 */
#define GAP_ERRORS "1054, 1146, 1118, 1264, 1265, 1267, 1292, 1366, 1406, 1977, 4078, 1062, 4084, 4089, 4091"
/* The end of a current row of a system-versioned table, before and since MariaDB 11.5. */
#define CURRENT_ROW_ENDS "2147483647.999999, 4294967295.999999"

typedef struct TriggerInstaller {
    Session *session;
    Session *ddl_session;
    Arena *arena;
    const Table *table;
    const Recording *recording;
    KeyActionList actions;
    bool versioned; /* WITH SYSTEM VERSIONING */
    const char *prefix;
    NameList triggers; /* to drop */
} TriggerInstaller;

const char *mariadb_trigger_prefix(const Name *changes, Arena *arena)
{
    const char *full = sql_format(arena, &mariadb_dialect.syntax, "%T", changes);
    return arena_format(arena, MARIADB_OWN_PREFIX "%016" PRIx64 "_", XXH3_64bits(full, strlen(full)));
}

const char *mariadb_body_table(const TriggerBody *body, const Name *name)
{
    return text_equal(name->schema, body->trigger_table->schema)
               ? session_format(body->session, body->arena, "%I", name->name)
               : session_format(body->session, body->arena, "%T", name);
}

const char *mariadb_body_differs(const TriggerBody *body, const char *a, const char *b, bool is_text)
{
    return is_text ? arena_format(body->arena, "NOT BINARY %s <=> BINARY %s", a, b)
                   : arena_format(body->arena, "NOT %s <=> %s", a, b);
}

void mariadb_body_log(TriggerBody *body, Operation operation, const TextList *after, const TextList *before)
{
    const CapturedColumns *columns = &body->recording->columns;
    sql_add(&body->sql, "  INSERT INTO %s (" CHANGE_COLUMNS,
            mariadb_body_table(body, &body->recording->changes));
    for (size_t i = 0; i < columns->count; i++)
        sql_add(&body->sql, before ? ", %I, %I" : ", %I", columns->items[i].after, columns->items[i].before);
    sql_add(&body->sql, ")\n    SELECT %s, NULL, utc_timestamp(6), %L, @dpr_origin",
            mariadb_next_number(body->session, body->trigger_table->schema, body->arena),
            (const char[]){(char)operation, '\0'});
    for (size_t i = 0; i < after->count; i++)
        sql_add(&body->sql, before ? ", %s, %s" : ", %s", after->items[i],
                before && i < before->count ? before->items[i] : NULL);
}

void mariadb_body_gap(TriggerBody *body, const char *number)
{
    sql_add(&body->sql,
            "  INSERT INTO %s (" CHANGE_COLUMNS ") VALUES (%s, NULL, utc_timestamp(6), 'G', @dpr_origin);\n",
            mariadb_body_table(body, &body->recording->changes), number);
}

static TriggerBody begin_body(const TriggerInstaller *in, const Name *trigger_table)
{
    TriggerBody body = {in->session,   in->arena,     in->table,
                        in->recording, trigger_table, session_sql(in->session)};
    sql_add(&body.sql,
            "  DECLARE EXIT HANDLER FOR " GAP_ERRORS " BEGIN DECLARE EXIT HANDLER FOR 1146 BEGIN END;\n  ");
    mariadb_body_gap(&body, MARIADB_CLOCK_NUMBER);
    sql_add(&body.sql, "  END;\n");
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
    return session_execute_intrusive(
        in->ddl_session, error, "CREATE TRIGGER %T %s ON %T FOR EACH ROW BEGIN\n%sEND",
        &(Name){schema, arena_format(in->arena, "%s%s", in->prefix, suffix)}, event,
        &(Name){schema, body->trigger_table->name}, sql_finish(&body->sql, in->arena));
}

static void log_row(TriggerBody *body, Operation operation, const TextList *after, const TextList *before)
{
    mariadb_body_log(body, operation, after, before);
    sql_add(&body->sql, ";\n");
}

typedef enum ColumnChoice {
    EVERY_COLUMN,
    AUTO_UPDATED_COLUMNS, /* those with ON UPDATE CURRENT_TIMESTAMP */
    ORDINARY_COLUMNS      /* the others that are not generated */
} ColumnChoice;

/* A condition that holds where one of those columns differs between NEW and OLD. NULL where there are none.
 */
static const char *any_differs(const TriggerBody *body, ColumnChoice choice, const TextList *new,
                               const TextList *old)
{
    TextList terms = {0};
    for (size_t i = 0; i < new->count; i++) {
        const Column *column = body->recording->columns.items[i].column;
        if (choice == EVERY_COLUMN ||
            (choice == AUTO_UPDATED_COLUMNS ? column->follows_updates
                                            : !column->follows_updates && !column->generated))
            texts_add(body->arena, &terms,
                      mariadb_body_differs(body, new->items[i], old->items[i],
                                           column->type.kind == TYPE_TEXT || column->type.kind == TYPE_JSON));
    }
    return terms.count > 0 ? texts_join(body->arena, &terms, " OR ") : NULL;
}

static void log_update(TriggerBody *body, const TextList *new, const TextList *old)
{
    if (body->recording->update_as_pair) {
        log_row(body, OPERATION_DELETE, old, NULL);
        log_row(body, OPERATION_INSERT, new, NULL);
    } else {
        log_row(body, OPERATION_UPDATE, new, old);
    }
}

/*
 * Where an update changes no value, the server leaves the row as it is, and still shows the trigger a new
 * time in each column with ON UPDATE CURRENT_TIMESTAMP. Only the stored row tells that from an update that
 * sets such a column. Without a key the row cannot be found cheaply, so the table is compared later.
 */
static void log_timestamp_only_update(TriggerBody *body, const TextList *new, const TextList *old)
{
    const Table *table = body->table;
    const Index *key = table_key(table);
    if (!key) {
        mariadb_body_gap(body, mariadb_next_number(body->session, body->trigger_table->schema, body->arena));
        return;
    }
    sql_add(&body->sql, "  IF NOT EXISTS (SELECT 1 FROM %s AS stored_row WHERE TRUE",
            mariadb_body_table(body, &table->name));
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        if (column->follows_updates || index_has_column(key, column->name))
            sql_add(&body->sql, " AND stored_row.%I <=> OLD.%I", column->name, column->name);
    }
    sql_add(&body->sql, " LOCK IN SHARE MODE) THEN\n");
    log_update(body, new, old);
    if (!body->recording->changes_only) {
        sql_add(&body->sql, "  ELSE\n");
        log_update(body, old, old);
    }
    sql_add(&body->sql, "  END IF;\n");
}

static bool create_update_trigger(const TriggerInstaller *in, const TextList *new, const TextList *old,
                                  Error *error)
{
    TriggerBody body = begin_body(in, &in->table->name);
    const char *timestamps = any_differs(&body, AUTO_UPDATED_COLUMNS, new, old);
    const char *ordinary = any_differs(&body, ORDINARY_COLUMNS, new, old);
    const char *wanted = in->recording->changes_only ? any_differs(&body, EVERY_COLUMN, new, old) : NULL;
    if (timestamps) {
        sql_add(&body.sql, "  IF (%s) AND NOT (%s) THEN\n", timestamps, ordinary ? ordinary : "FALSE");
        log_timestamp_only_update(&body, new, old);
    }
    if (timestamps || wanted)
        sql_add(&body.sql, "  %s %s THEN\n", timestamps ? "ELSEIF" : "IF", wanted ? wanted : "TRUE");
    log_update(&body, new, old);
    sql_add(&body.sql, timestamps || wanted ? "  END IF;\n" : "");
    return create_trigger(in, &body, "update", "AFTER UPDATE", error);
}

static bool create_row_triggers(const TriggerInstaller *in, Error *error)
{
    const Recording *recording = in->recording;
    TextList new = {0};
    TextList old = {0};
    for (size_t i = 0; i < recording->columns.count; i++) {
        texts_add(in->arena, &new,
                  session_format(in->session, in->arena, "NEW.%I", recording->columns.items[i].origin));
        texts_add(in->arena, &old,
                  session_format(in->session, in->arena, "OLD.%I", recording->columns.items[i].origin));
    }
    TriggerBody body = begin_body(in, &in->table->name);
    /* With system_versioning_insert_history, as in a dump, rows of the past fire the trigger too. */
    sql_add(&body.sql,
            in->versioned ? "  IF unix_timestamp(NEW.row_end) IN (" CURRENT_ROW_ENDS ") THEN\n" : "");
    log_row(&body, OPERATION_INSERT, &new, NULL);
    sql_add(&body.sql, in->versioned ? "  END IF;\n" : "");
    if (!create_trigger(in, &body, "insert", "AFTER INSERT", error))
        return false;

    body = begin_body(in, &in->table->name);
    log_row(&body, OPERATION_DELETE, &old, NULL);
    if (!create_trigger(in, &body, "delete", "AFTER DELETE", error))
        return false;

    return create_update_trigger(in, &new, &old, error);
}

static bool create_cascade_triggers(const TriggerInstaller *in, size_t index, Error *error)
{
    const KeyAction *action = &in->actions.items[index];
    for (size_t i = 0; i < index; i++)
        if (in->actions.items[i].on_delete == action->on_delete &&
            name_equal(&in->actions.items[i].key.parent, &action->key.parent))
            return true;
    const char *variable = arena_format(in->arena, "@%s%zu", in->prefix, index);
    TriggerBody body = begin_body(in, &action->key.parent);
    mariadb_body_cascades(&body, &in->actions, action->on_delete, variable);
    if (!create_trigger(in, &body, arena_format(in->arena, "cascade_%zu", index),
                        action->on_delete ? "BEFORE DELETE" : "BEFORE UPDATE", error))
        return false;

    body = begin_body(in, &action->key.parent);
    sql_add(&body.sql,
            "  IF %s IS NOT NULL THEN\n"
            "    DELETE FROM %s WHERE IBMSNAP_INTENTSEQ = CAST(%s AS SIGNED);\n  END IF;\n",
            variable, mariadb_body_table(&body, &in->recording->changes), variable);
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
                       " FROM information_schema.TRIGGERS WHERE locate(%L, TRIGGER_NAME) = 1"
                       " AND (BINARY TRIGGER_SCHEMA = %L OR locate(BINARY %L, ACTION_STATEMENT))",
                       mariadb_trigger_prefix(changes, in->arena), changes->schema,
                       session_format(in->session, in->arena, "%T", changes)))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        add_once(in->arena, &in->triggers, (Name){rows_text(&rows, i, 0), rows_text(&rows, i, 1)});
        add_once(in->arena, trigger_tables, (Name){rows_text(&rows, i, 0), rows_text(&rows, i, 2)});
    }
    return true;
}

/* A dry run only prints the statements, and needs no second connection. */
static bool choose_ddl_session(TriggerInstaller *in, Error *error)
{
    in->ddl_session = in->session;
    return in->session->dry_run || !session_in_transaction(in->session) ||
           mariadb_ddl_session(in->session, &in->ddl_session, error);
}

static bool lock_and_drop_triggers(const TriggerInstaller *in, const NameList *tables, Error *error)
{
    Sql sql = session_sql(in->session);
    for (size_t i = 0; i < tables->count; i++)
        sql_add_item(&sql, i, ", ", "%T WRITE", &tables->items[i]);
    const char *list = sql_finish(&sql, in->arena);
    bool ok = tables->count == 0 ||
              session_execute_intrusive(in->ddl_session, error, MARIADB_SHORT_WAIT "LOCK TABLES %s", list);
    for (size_t i = 0; ok && i < in->triggers.count; i++)
        ok = session_execute_intrusive(in->ddl_session, error, "DROP TRIGGER IF EXISTS %T",
                                       &in->triggers.items[i]);
    return ok;
}

static bool unlock(const TriggerInstaller *in, bool ok, Error *error)
{
    Error ignored = {0};
    const bool unlocked = session_execute_intrusive(in->ddl_session, ok ? error : &ignored, "UNLOCK TABLES");
    error_clear(&ignored);
    return ok && unlocked;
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

static bool create_triggers(const TriggerInstaller *in, Error *error)
{
    bool ok = check_unaltered(in, error) && create_row_triggers(in, error);
    for (size_t i = 0; ok && i < in->actions.count; i++)
        ok = create_cascade_triggers(in, i, error);
    return ok;
}

/* A delete trigger sees the ROW END that the delete gives the row, and not the one that was replicated. */
bool mariadb_check_capture(Session *session, const Table *table, Error *error)
{
    Arena arena = {0};
    const char *column = NULL;
    const bool ok =
        mariadb_check_not_replica(session, &table->name, &arena, error) &&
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
        !session_query_integer(in->session, &versioned, error,
                               "SELECT TABLE_TYPE = 'SYSTEM VERSIONED' FROM information_schema.TABLES"
                               " WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L",
                               in->table->name.schema, in->table->name.name))
        return false;
    in->versioned = versioned != 0;
    add_once(in->arena, trigger_tables, in->table->name);
    for (size_t i = 0; i < in->actions.count; i++)
        add_once(in->arena, trigger_tables, in->actions.items[i].key.parent);
    return find_triggers(in, &in->recording->changes, trigger_tables, error) && choose_ddl_session(in, error);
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
        sql_add(&sql, ", %I %s", columns->items[i].after, columns->items[i].column->base_type);
    for (size_t i = 0; i < columns->count; i++)
        sql_add(&sql, ", %I %s", columns->items[i].before, columns->items[i].column->base_type);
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
    ok = ok && mariadb_create_sequence(session, in.ddl_session, error) && create_change_table(&in, error) &&
         unlock(&in, lock_and_drop_triggers(&in, &trigger_tables, error) && create_triggers(&in, error),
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
            sql_add(&sql, ", ADD COLUMN %I %s, ADD COLUMN %I %s", column->after, column->column->base_type,
                    column->before, column->column->base_type);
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
    add_once(&arena, &tables, old->changes);
    const bool ok = prepare(&in, &tables, error) && find_triggers(&in, &old->changes, &tables, error) &&
                    mariadb_create_sequence(session, in.ddl_session, error) &&
                    unlock(&in,
                           lock_and_drop_triggers(&in, &tables, error) &&
                               alter_change_table(&in, old, error) && create_triggers(&in, error),
                           error);
    arena_free(&arena);
    return ok;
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
    bool ok = find_triggers(&in, changes, &trigger_tables, error) && choose_ddl_session(&in, error) &&
              unlock(&in, lock_and_drop_triggers(&in, &trigger_tables, error), error) &&
              read_comment(session, changes, &arena, &comment, error);
    const char *drop = session_format(session, &arena, "DROP TABLE IF EXISTS %T", changes);
    if (ok && comment && text_starts(comment, MARIADB_CHANGE_TABLE_COMMENT))
        ok = mariadb_drop_at_commit(session, changes, drop, error);
    ok = ok && mariadb_release_sequence(session, changes, &arena, error);
    arena_free(&arena);
    return ok;
}
