/*
 * The triggers that capture a SQLite table.
 *
 * Three AFTER triggers log inserts, updates and deletes. The rest is for REPLACE, which evicts rows without
 * firing a delete trigger unless the writer has recursive_triggers on:
 *
 *   - BEFORE an insert or update, the rows that it collides with are noted, in a table of their own.
 *   - Those rows may survive (OR IGNORE, an upsert, a failure), so a note is logged as a delete only when an
 * AFTER trigger confirms that the write went through and the row is gone.
 *   - A delete trigger that does fire drops the row's note, so nothing is logged twice.
 *   - Notes of survivors do no harm: each write first drops those that it collides with, so it confirms only
 * fresh ones. The next sequencing pass clears the rest.
 *
 * Most writes collide with nothing and find no notes. The triggers for notes are therefore apart from those
 * that log, and behind a WHEN, which halves what a bulk write costs. The newer trigger fires first.
 *
 * Notes are found by the same indexes as rows, so a long INSERT OR IGNORE stays linear. No statement here can
 * meet a conflict, because the writer's OR clause would override ours.
 */
#include "dialects/sqlite/sqlite.h"

#include "dialects/changes.h"

#include <string.h>

#define NOW "strftime('%Y-%m-%d %H:%M:%f+00:00', 'now')"

typedef struct Builder {
    Session *session;
    Arena *arena;
    const Table *table;
    const Recording *recording;
    const Name *changes;
    const CapturedColumns *columns;
    const char *notes;
    const char *alias; /* of the table: its name, unless that would hide NEW or OLD */
    const char *rowid; /* a name for it; NULL WITHOUT ROWID */
    TextList identity;
} Builder;

const char *sqlite_capture_object(const Name *changes, const char *suffix, Arena *arena)
{
    const bool marked = text_starts_fold(changes->name, "IBMSNAP_");
    return arena_format(arena, "%s%s%s", marked ? "" : SQLITE_OBJECT_PREFIX, changes->name, suffix);
}

static const char *object(const Builder *b, const char *suffix)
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

static bool create_change_table(const Builder *b, Error *error)
{
    Sql sql = session_sql(b->session);
    sql_add(&sql,
            "CREATE TABLE %T (IBMSNAP_INTENTSEQ INTEGER PRIMARY KEY, IBMSNAP_UOWID INTEGER, "
            "IBMSNAP_LOGMARKER TEXT,"
            " IBMSNAP_OPERATION TEXT, IBMSNAP_ORIGIN TEXT",
            b->changes);
    for (size_t i = 0; i < b->columns->count; i++)
        add_stored_column(&sql, b->columns->items[i].after, b->columns->items[i].column);
    for (size_t i = 0; i < b->columns->count; i++)
        add_stored_column(&sql, b->columns->items[i].before, b->columns->items[i].column);
    sql_add(&sql, ")");
    return session_execute_sql(b->session, &sql, NULL, error);
}

/* A note holds the value of each expression, which dpr could not index if it calls the application's
 * function. */
static void add_term(Sql *sql, const Builder *b, size_t index, size_t position, bool of_note)
{
    const IndexTerm *term = &b->table->indexes.items[index].terms.items[position];
    if (term->column)
        sql_add(sql, "%I", term->column);
    else if (of_note)
        sql_add(sql, "IBMSNAP_TERM_%z_%z", index, position);
    else
        sql_add(sql, "(%s)", term->expression);
    if (term->collation)
        sql_add(sql, " COLLATE %s", term->collation);
}

/* The rowid under a column's name collides as the rowid. */
static bool can_collide(const Builder *b, const Index *index)
{
    const char *first = index->terms.items[0].column;
    return index->unique &&
           !(index->primary && first && table_column(b->table, first)->identity != IDENTITY_NONE);
}

/* Each after a comma: as the columns of a note, or as the values for them. */
static void add_expression_terms(Sql *sql, const Builder *b, bool of_note)
{
    for (size_t i = 0; i < b->table->indexes.count; i++) {
        const Index *index = &b->table->indexes.items[i];
        for (size_t t = 0; index->unique && t < index->terms.count; t++) {
            if (index->terms.items[t].column)
                continue;
            sql_add(sql, ", ");
            add_term(sql, b, i, t, of_note);
        }
    }
}

/* IBMSNAP_WANTED is the rowid that the colliding write asked for: -1 where SQLite was left to choose. */
static bool create_notes(const Builder *b, Error *error)
{
    Sql sql = session_sql(b->session);
    sql_add(&sql, "CREATE TABLE %I (IBMSNAP_ROWID INTEGER, IBMSNAP_WANTED INTEGER, IBMSNAP_GONE INTEGER",
            b->notes);
    for (size_t i = 0; i < b->table->columns.count; i++)
        add_stored_column(&sql, b->table->columns.items[i].name, &b->table->columns.items[i]);
    add_expression_terms(&sql, b, true);
    sql_add(&sql, ")");
    bool ok = session_execute_sql(b->session, &sql, NULL, error) &&
              (!b->rowid || session_execute(b->session, error, "CREATE INDEX %I ON %I (IBMSNAP_ROWID)",
                                            object(b, "$rowid"), b->notes));

    for (size_t i = 0; ok && i < b->table->indexes.count; i++) {
        const Index *index = &b->table->indexes.items[i];
        if (!can_collide(b, index))
            continue;
        sql_add(&sql, "CREATE INDEX %I ON %I (", object(b, arena_format(b->arena, "$index%zu", i)), b->notes);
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
 * VACUUM and a dump may renumber rows that no INTEGER PRIMARY KEY pins, and fire no trigger. They then also
 * move this table's one row from rowid 2 to 1.
 */
static bool create_canary(const Builder *b, Error *error)
{
    bool needed = false;
    for (size_t i = 0; i < b->columns->count; i++)
        needed = needed || is_rowid(&b->columns->items[i]);
    for (size_t i = 0; i < b->table->columns.count; i++)
        needed = needed && b->table->columns.items[i].identity == IDENTITY_NONE;
    const char *canary = object(b, SQLITE_CANARY_SUFFIX);
    return !needed || (session_execute(b->session, error, "CREATE TABLE %I (unused)", canary) &&
                       session_execute(b->session, error, "INSERT INTO %I (rowid) VALUES (2)", canary));
}

/* OR REPLACE also puts the default in the place of a forbidden NULL, and does so after the BEFORE triggers.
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

/* Naming every column also makes SQLite load those that a generated column needs. */
static void add_from_new(Sql *sql, const Builder *b, const IndexTerm *term)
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

typedef enum Candidate {
    CANDIDATE_ROW,
    CANDIDATE_ANY_NOTE,
    CANDIDATE_FRESH_NOTE
} Candidate;

/* "This one collides with NEW". It may say so of a row that then survives. */
static const char *collision(const Builder *b, Candidate candidate)
{
    const bool of_note = candidate != CANDIDATE_ROW;
    Sql sql = session_sql(b->session);
    size_t count = 0;
    if (b->rowid)
        sql_add_item(&sql, count++, "", "%I = NEW.%I", of_note ? "IBMSNAP_ROWID" : b->rowid, b->rowid);
    if (b->rowid && candidate == CANDIDATE_FRESH_NOTE)
        sql_add(&sql, " AND IBMSNAP_WANTED = IBMSNAP_ROWID");
    for (size_t i = 0; i < b->table->indexes.count; i++) {
        const Index *index = &b->table->indexes.items[i];
        if (!can_collide(b, index))
            continue;
        sql_add_item(&sql, count++, " OR ", "(");
        for (size_t t = 0; t < index->terms.count; t++) {
            sql_add_item(&sql, t, " AND ", "");
            add_term(&sql, b, i, t, of_note);
            sql_add(&sql, " = ");
            add_from_new(&sql, b, &index->terms.items[t]);
        }
        sql_add(&sql, index->where && !of_note ? " AND (%s))" : ")", index->where);
    }
    return sql_finish(&sql, b->arena);
}

typedef enum Side {
    SIDE_NOTE,
    SIDE_TABLE,
    SIDE_OLD,
    SIDE_NEW
} Side;

/* "These two are the same row", by rowid or else by primary key. */
static const char *same_row(const Builder *b, Side left, Side right)
{
    const char *const names[] = {b->notes, b->alias, "OLD", "NEW"};
    const Index *key = table_key(b->table);
    Sql sql = session_sql(b->session);
    for (size_t i = 0; i < b->identity.count; i++) {
        const char *column = b->identity.items[i];
        const char *noted = b->rowid ? "IBMSNAP_ROWID" : column;
        sql_add_item(&sql, i, " AND ", "%I.%I = %I.%I", names[left], left == SIDE_NOTE ? noted : column,
                     names[right], right == SIDE_NOTE ? noted : column);
        if (!b->rowid && key->terms.items[i].collation)
            sql_add(&sql, " COLLATE %s", key->terms.items[i].collation);
    }
    return sql_finish(&sql, b->arena);
}

/* `where` is a WHERE clause, or empty. SIDE_NOTE is OLD in the trigger on the notes. */
static void add_log(Sql *sql, const Builder *b, Operation operation, Side side, const char *where)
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
        const char *name = side == SIDE_NOTE && is_rowid(captured) ? "IBMSNAP_ROWID" : captured->origin;
        sql_add(sql, with_before ? ", %s.%I, OLD.%I" : ", %s.%I", side == SIDE_NEW ? "NEW" : "OLD", name,
                name);
    }
    sql_add(sql, " FROM %C%s;\n", COUNTER_TABLE, where);
}

/*
 * A CASE, because a chain of ORs would be too deep for a wide table. A column without affinity keeps the sign
 * of a zero, which no function that every writer has can see, so a zero there always counts as changed.
 */
static const char *where_changed(const Builder *b)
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

static void add_update_log(Sql *sql, const Builder *b)
{
    const char *where = b->recording->changes_only ? where_changed(b) : "";
    if (b->recording->update_as_pair)
        add_log(sql, b, OPERATION_DELETE, SIDE_OLD, where);
    add_log(sql, b, b->recording->update_as_pair ? OPERATION_INSERT : OPERATION_UPDATE, SIDE_NEW, where);
}

static const char *noted_row_exists(const Builder *b)
{
    return session_format(b->session, b->arena, "EXISTS (SELECT 1 FROM %T AS %I WHERE %s)", &b->table->name,
                          b->alias, same_row(b, SIDE_TABLE, SIDE_NOTE));
}

/* A row does not evict itself. */
static const char *other_than_old(const Builder *b, Side side, bool updating)
{
    return updating ? arena_format(b->arena, " AND NOT (%s)", same_row(b, side, SIDE_OLD)) : "";
}

/* The note of a row that is gone stays: this write is then one of a trigger's, inside the write that evicted
 * it. */
static void add_noting(Sql *sql, const Builder *b, bool updating)
{
    sql_add(sql, "  DELETE FROM %I WHERE (%s) AND %s%s;\n", b->notes, collision(b, CANDIDATE_ANY_NOTE),
            noted_row_exists(b), other_than_old(b, SIDE_NOTE, updating));
    sql_add(sql, "  INSERT INTO %I SELECT ", b->notes);
    sql_add(sql, b->rowid ? "%I, NEW.%I, 0" : "NULL, NULL, 0", b->rowid, b->rowid);
    for (size_t i = 0; i < b->table->columns.count; i++)
        sql_add(sql, ", %I.%I", b->alias, b->table->columns.items[i].name);
    add_expression_terms(sql, b, false);
    sql_add(sql, " FROM %T AS %I WHERE (%s)%s;\n", &b->table->name, b->alias, collision(b, CANDIDATE_ROW),
            other_than_old(b, SIDE_TABLE, updating));
}

/* A noted row is gone if nothing stands in its place, or NEW does. */
static void add_confirming(Sql *sql, const Builder *b, bool updating)
{
    sql_add(sql, "  UPDATE %I SET IBMSNAP_GONE = 1 WHERE (%s) AND ((%s) OR NOT %s)%s;\n", b->notes,
            collision(b, CANDIDATE_FRESH_NOTE), same_row(b, SIDE_NOTE, SIDE_NEW), noted_row_exists(b),
            other_than_old(b, SIDE_NOTE, updating));
}

/* `when` is a condition, or NULL. */
static bool create_trigger(const Builder *b, const char *suffix, const char *event, const char *when,
                           Sql *body, Error *error)
{
    return session_execute_intrusive(b->session, error, "CREATE TRIGGER %I %s ON %T%s%s BEGIN\n%sEND",
                                     object(b, suffix), event, &b->table->name, when ? " WHEN " : "",
                                     when ? when : "", sql_finish(body, b->arena));
}

static bool create_logging_triggers(const Builder *b, Error *error)
{
    Sql body = session_sql(b->session);
    add_log(&body, b, OPERATION_INSERT, SIDE_NEW, "");
    if (!create_trigger(b, "$insert", "AFTER INSERT", NULL, &body, error))
        return false;

    add_update_log(&body, b);
    if (!create_trigger(b, "$update", "AFTER UPDATE", NULL, &body, error))
        return false;

    sql_add(&body, "  DELETE FROM %I WHERE %s;\n", b->notes, same_row(b, SIDE_NOTE, SIDE_OLD));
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
 * A writer that lacks the application's functions and collations may still update the columns that no unique
 * index has. So only an update of the others, which alone can collide, compiles the triggers for notes.
 */
static const char *update_event(const Builder *b, const char *time)
{
    const Table *table = b->table;
    Sql sql = session_sql(b->session);
    bool follows_others = false;
    sql_add(&sql, "%s UPDATE OF rowid, _rowid_, oid", time);
    for (size_t c = 0; c < table->columns.count; c++) {
        const Column *column = &table->columns.items[c];
        bool matters = false;
        for (size_t i = 0; !matters && i < table->indexes.count; i++)
            matters = table->indexes.items[i].unique &&
                      index_reads(&table->indexes.items[i], column->name, b->arena);
        follows_others = follows_others || (matters && column->generated);
        if (matters)
            sql_add(&sql, ", %I", column->name);
    }
    const char *event = sql_finish(&sql, b->arena);
    return follows_others ? arena_format(b->arena, "%s UPDATE", time) : event;
}

static bool create_noting_triggers(const Builder *b, bool updating, Error *error)
{
    const char *has_notes = session_format(b->session, b->arena, "EXISTS (SELECT 1 FROM %I)", b->notes);
    const char *has_work = session_format(
        b->session, b->arena, "%s OR EXISTS (SELECT 1 FROM %T AS %I WHERE (%s)%s)", has_notes,
        &b->table->name, b->alias, collision(b, CANDIDATE_ROW), other_than_old(b, SIDE_TABLE, updating));
    Sql body = session_sql(b->session);
    add_noting(&body, b, updating);
    if (!create_trigger(b, updating ? "$before_update" : "$before_insert",
                        updating ? update_event(b, "BEFORE") : "BEFORE INSERT", has_work, &body, error))
        return false;

    add_confirming(&body, b, updating);
    if (updating)
        sql_add(&body, "  DELETE FROM %I WHERE %s AND NOT (%s);\n", b->notes,
                same_row(b, SIDE_NOTE, SIDE_OLD), same_row(b, SIDE_NEW, SIDE_OLD));
    return create_trigger(b, updating ? "$after_update" : "$after_insert",
                          updating ? update_event(b, "AFTER") : "AFTER INSERT", has_notes, &body, error);
}

/* Created last: it is also the seal by which capture.c knows that the others were never put back by hand. */
static bool create_seal(const Builder *b, Error *error)
{
    Sql body = session_sql(b->session);
    add_log(&body, b, OPERATION_DELETE, SIDE_NOTE, "");
    sql_add(&body, "  DELETE FROM %I WHERE %s;\n", b->notes,
            b->rowid ? "IBMSNAP_ROWID = OLD.IBMSNAP_ROWID" : same_row(b, SIDE_NOTE, SIDE_OLD));
    return session_execute_intrusive(b->session, error,
                                     "CREATE TRIGGER %I AFTER UPDATE OF IBMSNAP_GONE ON %I BEGIN\n%sEND",
                                     object(b, SQLITE_SEAL_SUFFIX), b->notes, sql_finish(&body, b->arena));
}

static bool install(Session *session, const Table *table, const Recording *recording, Arena *arena,
                    Error *error)
{
    Builder builder = {.session = session,
                       .arena = arena,
                       .table = table,
                       .recording = recording,
                       .changes = &recording->changes,
                       .columns = &recording->columns};
    builder.notes = object(&builder, SQLITE_NOTES_SUFFIX);
    const bool hides = text_equal_fold(table->name.name, "NEW") || text_equal_fold(table->name.name, "OLD");
    builder.alias = hides ? "IBMSNAP_ROW" : table->name.name;
    builder.identity = sqlite_row_identity(table, arena);
    builder.rowid = sqlite_has_rowid(table) ? builder.identity.items[0] : NULL;
    return create_change_table(&builder, error) && create_notes(&builder, error) &&
           create_canary(&builder, error) && create_logging_triggers(&builder, error) &&
           create_noting_triggers(&builder, false, error) && create_noting_triggers(&builder, true, error) &&
           create_seal(&builder, error);
}

/* A column that dpr cannot read may be unique, and so evict rows. */
bool sqlite_install(Session *session, const Table *table, const Recording *recording, Error *error)
{
    Arena arena = {0};
    Table *whole = NULL;
    const bool ok = (table->properties.count == 0 ||
                     sqlite_describe_whole(session, &table->name, &arena, &whole, error)) &&
                    install(session, whole ? whole : table, recording, &arena, error);
    arena_free(&arena);
    return ok;
}

/* Triggers first: one that has lost its table fails every write. A table of the user's may have taken the
 * name. */
bool sqlite_remove(Session *session, const Name *changes, Error *error)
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
