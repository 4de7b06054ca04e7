/*
 * The triggers that capture a SQLite table.
 *
 * Three AFTER triggers log inserts, updates and deletes. The others are for REPLACE, which evicts conflicting
 * rows without firing a delete trigger, unless the writer has recursive_triggers on:
 *
 *   - BEFORE an insert or update, the rows that conflict with it are copied to the table $evicted. They are
 *     the candidates for eviction.
 *   - A candidate may survive (OR IGNORE, an upsert, a failure). So it is logged as a delete only when an
 *     AFTER trigger confirms that the write happened and the row is gone.
 *   - A delete trigger that does fire removes the row's candidate, so nothing is logged twice.
 *   - Surviving candidates do no harm: each write first removes those that conflict with it, so it confirms
 *     only its own. The next sequencing pass clears the rest.
 *
 * Most writes have no conflict and find no candidates. So these triggers are separate from those that log,
 * and have a WHEN clause, which halves the cost of a bulk write. The newer trigger fires first.
 *
 * Candidates have the same indexes as the table, so a long INSERT OR IGNORE stays linear. No statement here
 * may cause a conflict, because the writer's OR clause would override the trigger's.
 */
#include "dialects/sqlite/sqlite.h"

#include "dialects/changes.h"

#include <string.h>

#define NOW "strftime('%Y-%m-%d %H:%M:%f+00:00', 'now')"

typedef struct TriggerBuilder {
    Session *session;
    Arena *arena;
    const Table *table;
    const Recording *recording;
    const Name *changes;
    const CapturedColumns *columns;
    const char *candidates;
    const char *alias; /* for the table in a trigger: its name, unless that is NEW or OLD */
    const char *rowid; /* a usable name of the rowid; NULL for a table WITHOUT ROWID */
    TextList identity;
} TriggerBuilder;

const char *sqlite_capture_object(const Name *changes, const char *suffix, Arena *arena)
{
    const bool marked = text_starts_fold(changes->name, "IBMSNAP_");
    return arena_format(arena, "%s%s%s", marked ? "" : SQLITE_OBJECT_PREFIX, changes->name, suffix);
}

static const char *object_name(const TriggerBuilder *b, const char *suffix)
{
    return sqlite_capture_object(b->changes, suffix, b->arena);
}

static bool is_rowid(const CapturedColumn *captured)
{
    return !text_equal(captured->origin, captured->column->name);
}

static void add_stored_column(Sql *sql, const char *name, const Column *column)
{
    sql_add(sql, ", %I %s", name, column->base_type);
    if (column->collation)
        sql_add(sql, " COLLATE %s", column->collation);
}

static bool create_change_table(const TriggerBuilder *b, Error *error)
{
    Sql sql = session_sql(b->session);
    sql_add(&sql,
            "CREATE TABLE %T (IBMSNAP_INTENTSEQ INTEGER PRIMARY KEY, IBMSNAP_UOWID INTEGER,"
            " IBMSNAP_LOGMARKER TEXT, IBMSNAP_OPERATION TEXT, IBMSNAP_ORIGIN TEXT",
            b->changes);
    for (size_t i = 0; i < b->columns->count; i++)
        add_stored_column(&sql, b->columns->items[i].after, b->columns->items[i].column);
    for (size_t i = 0; i < b->columns->count; i++)
        add_stored_column(&sql, b->columns->items[i].before, b->columns->items[i].column);
    sql_add(&sql, ")");
    return session_execute_sql(b->session, &sql, NULL, error);
}

/*
 * Adds one term of a unique index. The candidates table stores an expression's value in a column, because dpr
 * could not index an expression that calls a function of the application's.
 */
static void add_term(Sql *sql, const TriggerBuilder *b, size_t index, size_t position, bool of_candidate)
{
    const IndexTerm *term = &b->table->indexes.items[index].terms.items[position];
    if (term->column)
        sql_add(sql, "%I", term->column);
    else if (of_candidate)
        sql_add(sql, "IBMSNAP_TERM_%z_%z", index, position);
    else
        sql_add(sql, "(%s)", term->expression);
    if (term->collation)
        sql_add(sql, " COLLATE %s", term->collation);
}

/*
 * Whether a write can conflict on this index. A rowid alias is left out, because the rowid is compared
 * anyway.
 */
static bool can_conflict(const TriggerBuilder *b, const Index *index)
{
    const char *first = index->terms.items[0].column;
    return index->unique &&
           !(index->primary && first && table_column(b->table, first)->identity != IDENTITY_NONE);
}

/*
 * Adds the expression terms of all unique indexes, each after a comma: as columns of the candidates table, or
 * as the expressions that fill them.
 */
static void add_expression_terms(Sql *sql, const TriggerBuilder *b, bool of_candidate)
{
    for (size_t i = 0; i < b->table->indexes.count; i++) {
        const Index *index = &b->table->indexes.items[i];
        for (size_t t = 0; index->unique && t < index->terms.count; t++) {
            if (index->terms.items[t].column)
                continue;
            sql_add(sql, ", ");
            add_term(sql, b, i, t, of_candidate);
        }
    }
}

/* IBMSNAP_WANTED is the rowid that the conflicting write asked for: -1 where it left the choice to SQLite. */
static bool create_candidates_table(const TriggerBuilder *b, Error *error)
{
    Sql sql = session_sql(b->session);
    sql_add(&sql, "CREATE TABLE %I (IBMSNAP_ROWID INTEGER, IBMSNAP_WANTED INTEGER, IBMSNAP_GONE INTEGER",
            b->candidates);
    for (size_t i = 0; i < b->table->columns.count; i++)
        add_stored_column(&sql, b->table->columns.items[i].name, &b->table->columns.items[i]);
    add_expression_terms(&sql, b, true);
    sql_add(&sql, ")");
    bool ok = session_execute_sql(b->session, &sql, NULL, error) &&
              (!b->rowid || session_execute(b->session, error, "CREATE INDEX %I ON %I (IBMSNAP_ROWID)",
                                            object_name(b, "$rowid"), b->candidates));

    for (size_t i = 0; ok && i < b->table->indexes.count; i++) {
        const Index *index = &b->table->indexes.items[i];
        if (!can_conflict(b, index))
            continue;
        sql_add(&sql, "CREATE INDEX %I ON %I (", object_name(b, arena_format(b->arena, "$index%zu", i)),
                b->candidates);
        for (size_t t = 0; t < index->terms.count; t++) {
            sql_add_item(&sql, t, ", ", "");
            add_term(&sql, b, i, t, true);
        }
        sql_add(&sql, ")");
        ok = session_execute_sql(b->session, &sql, NULL, error);
    }
    return ok;
}

/*
 * VACUUM or a dump and restore may renumber the rows of a table without an INTEGER PRIMARY KEY, and fires no
 * trigger. Where rowids are captured, this table detects it: its one row then moves from rowid 2 to 1.
 */
static bool create_rowid_marker(const TriggerBuilder *b, Error *error)
{
    bool needed = false;
    for (size_t i = 0; i < b->columns->count; i++)
        needed = needed || is_rowid(&b->columns->items[i]);
    for (size_t i = 0; i < b->table->columns.count; i++)
        needed = needed && b->table->columns.items[i].identity == IDENTITY_NONE;
    const char *marker = object_name(b, SQLITE_ROWID_MARKER_SUFFIX);
    return !needed || (session_execute(b->session, error, "CREATE TABLE %I (unused)", marker) &&
                       session_execute(b->session, error, "INSERT INTO %I (rowid) VALUES (2)", marker));
}

/*
 * Adds the value that the column will get. OR REPLACE replaces a NULL in a NOT NULL column by the default,
 * and does so after the BEFORE triggers.
 */
static void add_new_value(Sql *sql, const Column *column)
{
    if (!column->not_null || column->default_kind == DEFAULT_NONE)
        sql_add(sql, "NEW.%I", column->name);
    else if (column->default_kind == DEFAULT_LITERAL && column->default_value.class == VALUE_TEXT)
        sql_add(sql, "coalesce(NEW.%I, %L)", column->name, column->default_value.data);
    else
        sql_add(sql, "coalesce(NEW.%I, %s)", column->name, column->default_sql);
}

/*
 * Adds the value of an index term for NEW. Naming every column also makes SQLite load those that a generated
 * column needs.
 */
static void add_from_new(Sql *sql, const TriggerBuilder *b, const IndexTerm *term)
{
    if (term->column && !table_column(b->table, term->column)->generated) {
        add_new_value(sql, table_column(b->table, term->column));
        return;
    }
    sql_add(sql, term->column ? "(SELECT %I" : "(SELECT %s", term->column ? term->column : term->expression);
    sql_add(sql, " FROM (SELECT ");
    for (size_t i = 0; i < b->table->columns.count; i++) {
        sql_add_item(sql, i, ", ", "");
        add_new_value(sql, &b->table->columns.items[i]);
        sql_add(sql, " AS %I", b->table->columns.items[i].name);
    }
    sql_add(sql, "))");
}

typedef enum Compared {
    COMPARE_ROWS,
    COMPARE_ALL_CANDIDATES,
    COMPARE_CURRENT_CANDIDATES
} Compared;

/* A condition for the rows or candidates that conflict with NEW. Such a row may still survive the write. */
static const char *conflict_condition(const TriggerBuilder *b, Compared compared)
{
    const bool of_candidate = compared != COMPARE_ROWS;
    Sql sql = session_sql(b->session);
    size_t count = 0;
    if (b->rowid)
        sql_add_item(&sql, count++, "", "%I = NEW.%I", of_candidate ? "IBMSNAP_ROWID" : b->rowid, b->rowid);
    if (b->rowid && compared == COMPARE_CURRENT_CANDIDATES)
        sql_add(&sql, " AND IBMSNAP_WANTED = IBMSNAP_ROWID");
    for (size_t i = 0; i < b->table->indexes.count; i++) {
        const Index *index = &b->table->indexes.items[i];
        if (!can_conflict(b, index))
            continue;
        sql_add_item(&sql, count++, " OR ", "(");
        for (size_t t = 0; t < index->terms.count; t++) {
            sql_add_item(&sql, t, " AND ", "");
            add_term(&sql, b, i, t, of_candidate);
            sql_add(&sql, " = ");
            add_from_new(&sql, b, &index->terms.items[t]);
        }
        sql_add(&sql, index->where && !of_candidate ? " AND (%s))" : ")", index->where);
    }
    return sql_finish(&sql, b->arena);
}

typedef enum TriggerRow {
    SIDE_CANDIDATE,
    SIDE_TABLE,
    SIDE_OLD,
    SIDE_NEW
} TriggerRow;

/* A condition for two rows being the same, by rowid or else by primary key. */
static const char *same_row(const TriggerBuilder *b, TriggerRow left, TriggerRow right)
{
    const char *const names[] = {b->candidates, b->alias, "OLD", "NEW"};
    const Index *key = table_key(b->table);
    Sql sql = session_sql(b->session);
    for (size_t i = 0; i < b->identity.count; i++) {
        const char *column = b->identity.items[i];
        const char *stored = b->rowid ? "IBMSNAP_ROWID" : column;
        sql_add_item(&sql, i, " AND ", "%I.%I = %I.%I", names[left], left == SIDE_CANDIDATE ? stored : column,
                     names[right], right == SIDE_CANDIDATE ? stored : column);
        if (!b->rowid && key->terms.items[i].collation)
            sql_add(&sql, " COLLATE %s", key->terms.items[i].collation);
    }
    return sql_finish(&sql, b->arena);
}

/*
 * Adds the statements that log one change. `where` is a WHERE clause, or empty. SIDE_CANDIDATE is OLD in the
 * trigger on the candidates table.
 */
static void add_log(Sql *sql, const TriggerBuilder *b, Operation operation, TriggerRow side,
                    const char *where)
{
    const bool with_before = operation == OPERATION_UPDATE;
    sql_add(sql, "  UPDATE %C SET INTENTSEQ = INTENTSEQ + 1%s;\n  INSERT INTO %T (" CHANGE_COLUMNS,
            COUNTER_TABLE, where, b->changes);
    for (size_t i = 0; i < b->columns->count; i++)
        sql_add(sql, with_before ? ", %I, %I" : ", %I", b->columns->items[i].after,
                b->columns->items[i].before);
    sql_add(sql, ")\n    SELECT INTENTSEQ, UOWID, %s, %L, ORIGIN", NOW,
            (const char[]){(char)operation, '\0'});
    for (size_t i = 0; i < b->columns->count; i++) {
        const CapturedColumn *captured = &b->columns->items[i];
        const char *name = side == SIDE_CANDIDATE && is_rowid(captured) ? "IBMSNAP_ROWID" : captured->origin;
        sql_add(sql, with_before ? ", %s.%I, OLD.%I" : ", %s.%I", side == SIDE_NEW ? "NEW" : "OLD", name,
                name);
    }
    sql_add(sql, " FROM %C%s;\n", COUNTER_TABLE, where);
}

/*
 * A WHERE clause for updates that change a captured column. It is a CASE, because a chain of ORs would be too
 * deep for a wide table. A column without affinity keeps the sign of a zero, which no function that every
 * writer has can see, so a real zero there always counts as changed.
 */
static const char *where_changed(const TriggerBuilder *b)
{
    Sql sql = session_sql(b->session);
    sql_add(&sql, " WHERE CASE WHEN 0 THEN 0");
    for (size_t i = 0; i < b->columns->count; i++) {
        const char *name = b->columns->items[i].origin;
        sql_add(&sql, "\n    WHEN NEW.%I IS NOT OLD.%I COLLATE BINARY OR typeof(NEW.%I) <> typeof(OLD.%I)",
                name, name, name, name);
        if (text_equal(b->columns->items[i].column->base_type, "BLOB"))
            sql_add(&sql, " OR typeof(NEW.%I) = 'real' AND NEW.%I = 0", name, name);
        sql_add(&sql, " THEN 1");
    }
    sql_add(&sql, " END");
    return sql_finish(&sql, b->arena);
}

static void add_update_log(Sql *sql, const TriggerBuilder *b)
{
    const char *where = b->recording->changes_only ? where_changed(b) : "";
    if (b->recording->update_as_pair)
        add_log(sql, b, OPERATION_DELETE, SIDE_OLD, where);
    add_log(sql, b, b->recording->update_as_pair ? OPERATION_INSERT : OPERATION_UPDATE, SIDE_NEW, where);
}

static const char *candidate_row_exists(const TriggerBuilder *b)
{
    return session_format(b->session, b->arena, "EXISTS (SELECT 1 FROM %T AS %I WHERE %s)", &b->table->name,
                          b->alias, same_row(b, SIDE_TABLE, SIDE_CANDIDATE));
}

/* In an update, leaves out the updated row, which cannot conflict with itself. */
static const char *other_than_old(const TriggerBuilder *b, TriggerRow side, bool updating)
{
    return updating ? arena_format(b->arena, " AND NOT (%s)", same_row(b, side, SIDE_OLD)) : "";
}

/*
 * Replaces the candidates that conflict with NEW by the rows that do. A candidate whose row is gone is kept:
 * this write then comes from a trigger, nested in the write that evicted the row.
 */
static void add_store_candidates(Sql *sql, const TriggerBuilder *b, bool updating)
{
    sql_add(sql, "  DELETE FROM %I WHERE (%s) AND %s%s;\n", b->candidates,
            conflict_condition(b, COMPARE_ALL_CANDIDATES), candidate_row_exists(b),
            other_than_old(b, SIDE_CANDIDATE, updating));
    sql_add(sql, "  INSERT INTO %I SELECT ", b->candidates);
    sql_add(sql, b->rowid ? "%I, NEW.%I, 0" : "NULL, NULL, 0", b->rowid, b->rowid);
    for (size_t i = 0; i < b->table->columns.count; i++)
        sql_add(sql, ", %I.%I", b->alias, b->table->columns.items[i].name);
    add_expression_terms(sql, b, false);
    sql_add(sql, " FROM %T AS %I WHERE (%s)%s;\n", &b->table->name, b->alias,
            conflict_condition(b, COMPARE_ROWS), other_than_old(b, SIDE_TABLE, updating));
}

/* Marks the candidates that were evicted: no row has their identity any more, or NEW has taken it. */
static void add_mark_evicted(Sql *sql, const TriggerBuilder *b, bool updating)
{
    sql_add(sql, "  UPDATE %I SET IBMSNAP_GONE = 1 WHERE (%s) AND ((%s) OR NOT %s)%s;\n", b->candidates,
            conflict_condition(b, COMPARE_CURRENT_CANDIDATES), same_row(b, SIDE_CANDIDATE, SIDE_NEW),
            candidate_row_exists(b), other_than_old(b, SIDE_CANDIDATE, updating));
}

/* `when` is a condition, or NULL. */
static bool create_trigger(const TriggerBuilder *b, const char *suffix, const char *event, const char *when,
                           Sql *body, Error *error)
{
    return session_execute_intrusive(b->session, error, "CREATE TRIGGER %I %s ON %T%s%s BEGIN\n%sEND",
                                     object_name(b, suffix), event, &b->table->name, when ? " WHEN " : "",
                                     when ? when : "", sql_finish(body, b->arena));
}

static bool create_logging_triggers(const TriggerBuilder *b, Error *error)
{
    Sql body = session_sql(b->session);
    add_log(&body, b, OPERATION_INSERT, SIDE_NEW, "");
    if (!create_trigger(b, "$insert", "AFTER INSERT", NULL, &body, error))
        return false;

    add_update_log(&body, b);
    if (!create_trigger(b, "$update", "AFTER UPDATE", NULL, &body, error))
        return false;

    sql_add(&body, "  DELETE FROM %I WHERE %s;\n", b->candidates, same_row(b, SIDE_CANDIDATE, SIDE_OLD));
    add_log(&body, b, OPERATION_DELETE, SIDE_OLD, "");
    return create_trigger(b, SQLITE_DELETE_SUFFIX, "AFTER DELETE", NULL, &body, error);
}

static bool names_column(const char *sql, const char *column, Arena *arena)
{
    for (Token token = token_first(sql ? sql : "", TOKENS_BRACKETS); token.kind != TOKEN_END;
         token = token_next(token))
        if (text_equal_fold(token_value(token, arena), column))
            return true;
    return false;
}

static bool index_reads(const Index *index, const char *column, Arena *arena)
{
    for (size_t i = 0; i < index->terms.count; i++)
        if (names_column(index->terms.items[i].expression, column, arena))
            return true;
    return index_has_column(index, column) || names_column(index->where, column, arena);
}

/*
 * The event of an update trigger for candidates. It lists only the columns of unique indexes, as no other can
 * cause a conflict. So a writer that lacks the application's functions and collations can still update the
 * other columns, since SQLite does not compile the trigger for it.
 */
static const char *update_event(const TriggerBuilder *b, const char *time)
{
    const Table *table = b->table;
    Sql sql = session_sql(b->session);
    bool has_unique_generated = false;
    sql_add(&sql, "%s UPDATE OF rowid, _rowid_, oid", time);
    for (size_t c = 0; c < table->columns.count; c++) {
        const Column *column = &table->columns.items[c];
        bool is_in_unique_index = false;
        for (size_t i = 0; !is_in_unique_index && i < table->indexes.count; i++)
            is_in_unique_index = table->indexes.items[i].unique &&
                                 index_reads(&table->indexes.items[i], column->name, b->arena);
        has_unique_generated = has_unique_generated || (is_in_unique_index && column->generated);
        if (is_in_unique_index)
            sql_add(&sql, ", %I", column->name);
    }
    const char *event = sql_finish(&sql, b->arena);
    return has_unique_generated ? arena_format(b->arena, "%s UPDATE", time) : event;
}

static bool create_candidate_triggers(const TriggerBuilder *b, bool updating, Error *error)
{
    const char *has_candidates =
        session_format(b->session, b->arena, "EXISTS (SELECT 1 FROM %I)", b->candidates);
    const char *has_work =
        session_format(b->session, b->arena, "%s OR EXISTS (SELECT 1 FROM %T AS %I WHERE (%s)%s)",
                       has_candidates, &b->table->name, b->alias, conflict_condition(b, COMPARE_ROWS),
                       other_than_old(b, SIDE_TABLE, updating));
    Sql body = session_sql(b->session);
    add_store_candidates(&body, b, updating);
    if (!create_trigger(b, updating ? "$before_update" : "$before_insert",
                        updating ? update_event(b, "BEFORE") : "BEFORE INSERT", has_work, &body, error))
        return false;

    add_mark_evicted(&body, b, updating);
    if (updating)
        sql_add(&body, "  DELETE FROM %I WHERE %s AND NOT (%s);\n", b->candidates,
                same_row(b, SIDE_CANDIDATE, SIDE_OLD), same_row(b, SIDE_NEW, SIDE_OLD));
    return create_trigger(b, updating ? "$after_update" : "$after_insert",
                          updating ? update_event(b, "AFTER") : "AFTER INSERT", has_candidates, &body, error);
}

/*
 * The trigger that logs an evicted row. It must be created last: capture.c relies on that order to detect
 * triggers that were dropped and put back.
 */
static bool create_confirm_trigger(const TriggerBuilder *b, Error *error)
{
    Sql body = session_sql(b->session);
    add_log(&body, b, OPERATION_DELETE, SIDE_CANDIDATE, "");
    sql_add(&body, "  DELETE FROM %I WHERE %s;\n", b->candidates,
            b->rowid ? "IBMSNAP_ROWID = OLD.IBMSNAP_ROWID" : same_row(b, SIDE_CANDIDATE, SIDE_OLD));
    return session_execute_intrusive(
        b->session, error, "CREATE TRIGGER %I AFTER UPDATE OF IBMSNAP_GONE ON %I BEGIN\n%sEND",
        object_name(b, SQLITE_CONFIRM_SUFFIX), b->candidates, sql_finish(&body, b->arena));
}

static bool install(Session *session, const Table *table, const Recording *recording, Arena *arena,
                    Error *error)
{
    TriggerBuilder builder = {.session = session,
                              .arena = arena,
                              .table = table,
                              .recording = recording,
                              .changes = &recording->changes,
                              .columns = &recording->columns};
    builder.candidates = object_name(&builder, SQLITE_CANDIDATES_SUFFIX);
    const bool hides = text_equal_fold(table->name.name, "NEW") || text_equal_fold(table->name.name, "OLD");
    builder.alias = hides ? "IBMSNAP_ROW" : table->name.name;
    builder.identity = sqlite_row_identity(table, arena);
    builder.rowid = sqlite_has_rowid(table) ? builder.identity.items[0] : NULL;
    return create_change_table(&builder, error) && create_candidates_table(&builder, error) &&
           create_rowid_marker(&builder, error) && create_logging_triggers(&builder, error) &&
           create_candidate_triggers(&builder, false, error) &&
           create_candidate_triggers(&builder, true, error) && create_confirm_trigger(&builder, error);
}

/* The triggers need the whole definition: a column that dpr cannot read may be unique, and so evict rows. */
bool sqlite_install_triggers(Session *session, const Table *table, const Recording *recording, Error *error)
{
    Arena arena = {0};
    Table *whole = NULL;
    const bool ok = (table->properties.count == 0 ||
                     sqlite_describe_all_columns(session, &table->name, &arena, &whole, error)) &&
                    install(session, whole ? whole : table, recording, &arena, error);
    arena_free(&arena);
    return ok;
}

/*
 * Triggers are dropped first, because one whose change table is gone fails every write. A user's table that
 * has taken the change table's name is left alone.
 */
bool sqlite_remove_triggers(Session *session, const Name *changes, Error *error)
{
    Arena arena = {0};
    Rows objects;
    const char *prefix = sqlite_capture_object(changes, "$", &arena);
    bool ok = session_query(
        session, &arena, &objects, error,
        "SELECT upper(type), name FROM sqlite_master WHERE type IN ('trigger', 'table')"
        " AND (instr(name, %L) = 1 OR name = %L AND instr(sql, 'IBMSNAP_ORIGIN')) ORDER BY type DESC",
        prefix, changes->name);
    for (size_t i = 0; ok && i < objects.count; i++)
        ok = session_execute_intrusive(session, error, "DROP %s %I", rows_text(&objects, i, 0),
                                       rows_text(&objects, i, 1));
    arena_free(&arena);
    return ok && sqlite_checksum_forget(session, changes, error);
}
