/*
 * The SQL of the triggers that capture a MariaDB table. They leave IBMSNAP_UOWID NULL for a sequencing pass
 * to fill.
 *
 * They must never make a writer fail. If an ALTER has broken them, a handler writes a gap marker, and if the
 * change table is gone they do nothing. In a copy of their database they do nothing either.
 *
 * Under LOCK TABLES the server opens a table once for each trigger or routine that names it, and refuses
 * writes to it with error 1442 where one of those handles was last used by another statement. So the triggers
 * leave the opening to routines that they share: one procedure names the table and its change table, and one
 * function the sequence. Where the login may not create routines, each trigger opens its own.
 */
#include "dialects/mariadb/capture.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#define NO_COLUMN_ERROR "1054"
/* A table is missing, or was not opened for this statement. */
#define NOWHERE_ERRORS "1146, 1100"
/*
 * Also a missing index; a value that no longer fits; a sequence that is gone, exhausted or set back; and the
 * limits that a writer can set on its queries.
 */
#define GAP_ERRORS                                                                                           \
    NO_COLUMN_ERROR ", " NOWHERE_ERRORS ", 1176, 1118, 1264, 1265, 1267, 1292, 1366, 1406, 1977, 4078,"      \
                    " 1062, 4084, 4089, 4091, 1104, 1931"
/* The end of a current row of a system-versioned table, before and since MariaDB 11.5. */
#define CURRENT_ROW_ENDS "2147483647.999999, 4294967295.999999"
#define UNWRITTEN "@dpr_unwritten"
#define HOME_TEST "IF BINARY database() = "
/* A user variable holds a TIMESTAMP as text, which is ambiguous in a zone that has daylight saving time. */
#define IN_UTC "SET STATEMENT time_zone = '+00:00' FOR "

enum {
    WIDE_DECIMAL = 38,
    MOST_WIDENED_COLUMNS = 100 /* both images of more could exceed InnoDB's size of a row */
};

const char *mariadb_trigger_prefix(const Name *changes, Arena *arena)
{
    const char *full = sql_format(arena, &mariadb_dialect.syntax, "%T", changes);
    return arena_format(arena, MARIADB_OWN_PREFIX "%016" PRIx64 "_", XXH3_64bits(full, strlen(full)));
}

/* Release 1's triggers do not test their database. */
const char *mariadb_is_original_trigger(const Session *session, const Name *changes, Arena *arena)
{
    return session_format(session, arena,
                          "if(locate(%L, ACTION_STATEMENT),"
                          " locate(BINARY concat(%L, replace(TRIGGER_SCHEMA, %L, %L), %L), ACTION_STATEMENT),"
                          " BINARY TRIGGER_SCHEMA = %L OR locate(BINARY %L, ACTION_STATEMENT))",
                          HOME_TEST, HOME_TEST "'", "'", "''", "'", changes->schema,
                          session_format(session, arena, "%T", changes));
}

const char *mariadb_trigger_label(const Name *table, const KeyActionList *actions, Arena *arena)
{
    uint64_t hash = XXH3_64bits(table->name, strlen(table->name));
    for (size_t i = 0; i < actions->count; i++)
        hash = XXH3_64bits_withSeed(actions->items[i].index, strlen(actions->items[i].index), hash);
    return arena_format(arena, MARIADB_LABEL_PREFIX "%" PRIx32, (uint32_t)hash);
}

const char *mariadb_wide_type(const Column *column, Arena *arena)
{
    static const char *const narrow[] = {"tinyint", "smallint", "mediumint", "int"};
    const char *sign = strstr(column->declared, " unsigned") ? " unsigned" : "";
    if (column->type.kind == TYPE_TEXT || strstr(column->declared, "zerofill"))
        return column->base_type;
    for (size_t i = 0; i < COUNT_OF(narrow); i++)
        if (mariadb_is_type(column, narrow[i]))
            return arena_format(arena, "bigint(20)%s", sign);
    return column->type.kind == TYPE_DECIMAL && column->type.precision > 0 &&
                   column->type.precision < WIDE_DECIMAL
               ? arena_format(arena, "decimal(%d,%d)%s", WIDE_DECIMAL, column->type.scale, sign)
               : column->base_type;
}

const char *mariadb_image_type(const Table *table, const Column *column, Arena *arena)
{
    return table->columns.count <= MOST_WIDENED_COLUMNS ? mariadb_wide_type(column, arena)
                                                        : column->base_type;
}

/* ---- Statements ---- */

const char *mariadb_body_table(const TriggerBody *body, const Name *name)
{
    return text_equal(name->schema, body->trigger_table->schema)
               ? session_format(body->session, body->arena, "%I", name->name)
               : session_format(body->session, body->arena, "%T", name);
}

const char *mariadb_body_differs(const TriggerBody *body, const char *a, const char *b, bool as_bytes)
{
    return as_bytes ? arena_format(body->arena, "NOT BINARY %s <=> BINARY %s", a, b)
                    : arena_format(body->arena, "NOT %s <=> %s", a, b);
}

const char *mariadb_body_next_number(const TriggerBody *body)
{
    const Name sequence = mariadb_sequence(body->session);
    return arena_format(body->arena, "nextval(%s)", mariadb_body_table(body, &sequence));
}

void mariadb_body_log(TriggerBody *body, Operation operation, const TextList *after, const TextList *before,
                      const char *rows)
{
    const CapturedColumns *columns = &body->recording->columns;
    const char *changes = mariadb_body_table(body, &body->recording->changes);
    const char *number = mariadb_body_next_number(body);
    sql_add(&body->sql, "  %sINSERT INTO %s (" CHANGE_COLUMNS, body->incomplete ? IN_UTC : "", changes);
    for (size_t i = 0; i < columns->count; i++)
        sql_add(&body->sql, before ? ", %I, %I" : ", %I", columns->items[i].after, columns->items[i].before);
    sql_add(&body->sql, ")\n    %s%s, NULL, utc_timestamp(6), %L, @dpr_origin", rows ? "SELECT " : "VALUES (",
            number, (const char[]){(char)operation, '\0'});
    for (size_t i = 0; i < after->count; i++)
        sql_add(&body->sql, before ? ", %s, %s" : ", %s", after->items[i], before ? before->items[i] : NULL);
    sql_add(&body->sql, "%s;\n", rows ? rows : ")");
    if (!body->incomplete)
        return;
    const Name sequence = mariadb_sequence(body->session);
    sql_add(&body->sql,
            "  SET @dpr_number = lastval(%s);\n  INSERT INTO %s (" CHANGE_COLUMNS ")"
            " VALUES (%s, NULL, utc_timestamp(6), 'G', concat('" MARIADB_INCOMPLETE "', @dpr_number));\n",
            mariadb_body_table(body, &sequence), changes, number);
}

void mariadb_body_gap(TriggerBody *body, const char *number)
{
    sql_add(&body->sql,
            "  INSERT INTO %s (" CHANGE_COLUMNS ") VALUES (%s, NULL, utc_timestamp(6), 'G', @dpr_origin);\n",
            mariadb_body_table(body, &body->recording->changes), number);
}

/*
 * With both checks off, InnoDB buffers the rows for an empty table as a bulk load. It exempts a REPLACE, but
 * not where the table has a DELETE trigger, and a repeated key then loses all rows. Any query ends the bulk
 * load.
 */
static void end_bulk_load(TriggerBody *body)
{
    sql_add(&body->sql,
            "  IF NOT @@unique_checks AND NOT @@foreign_key_checks THEN DO (SELECT 1 FROM %s WHERE FALSE); "
            "END IF;\n",
            mariadb_body_table(body, &body->recording->changes));
}

/* ---- Whole bodies ---- */

/*
 * This never runs. The server opens no table for a trigger that also creates a temporary one of that name,
 * and opens those of every procedure that the trigger could call.
 */
static void leave_opening_to_procedure(TriggerBody *body)
{
    const Name sequence = mariadb_sequence(body->session);
    const Name *const tables[] = {&body->recording->changes, &sequence,
                                  body->is_own_parent ? NULL : &body->table->name};
    sql_add(&body->sql, "  IF FALSE THEN");
    for (size_t i = 0; i < COUNT_OF(tables) && tables[i]; i++)
        sql_add(&body->sql, " CREATE TEMPORARY TABLE %s (unused int);", mariadb_body_table(body, tables[i]));
    sql_add(&body->sql, " CALL %s(); END IF;\n", mariadb_body_table(body, &body->procedure));
}

/*
 * A stored program that was running when the table got its first triggers can go on without opening the
 * change table. Its write fails, because dpr would never learn of it. It does learn of a dropped table or
 * procedure.
 */
static void ignore_only_what_dpr_notices(TriggerBody *body)
{
    const Name *changes = &body->recording->changes;
    sql_add(&body->sql,
            "  DECLARE EXIT HANDLER FOR " NOWHERE_ERRORS " IF EXISTS (SELECT 1 FROM information_schema.TABLES"
            " WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L)",
            changes->schema, changes->name);
    if (body->procedure.name)
        sql_add(&body->sql,
                " AND EXISTS (SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = %L AND "
                "ROUTINE_NAME = %L)",
                body->procedure.schema, body->procedure.name);
    sql_add(&body->sql, " THEN RESIGNAL; END IF;\n");
}

void mariadb_body_begin(TriggerBody *body, const char *label)
{
    body->sql = session_sql(body->session);
    sql_add(&body->sql, "%s: BEGIN\n", label);
    if (body->procedure.name)
        leave_opening_to_procedure(body);
    sql_add(&body->sql, "  " HOME_TEST "%L THEN BEGIN\n  DECLARE EXIT HANDLER FOR " GAP_ERRORS " BEGIN\n",
            body->trigger_table->schema);
    ignore_only_what_dpr_notices(body);
    mariadb_body_gap(body, MARIADB_CLOCK_NUMBER);
    sql_add(&body->sql, "  END;\n");
}

/* Names get backticks, because gh-ost copies triggers in a session without ANSI_QUOTES. */
const char *mariadb_body_finish(TriggerBody *body)
{
    sql_add(&body->sql, "  END; END IF;\nEND");
    const char *copied = sql_finish(&body->sql, body->arena);
    Sql sql = sql_make(&mariadb_usual_syntax);
    for (Token token = token_first(copied, TOKENS_BACKTICKS); token.kind != TOKEN_END;
         token = token_next(token)) {
        if (*token.start != '"')
            continue;
        buffer_append(&sql.text, copied, (size_t)(token.start - copied));
        sql_add(&sql, "%I", token_value(token, body->arena));
        copied = token.end;
    }
    sql_add(&sql, "%s", copied);
    return sql_finish(&sql, body->arena);
}

typedef enum ColumnChoice {
    EVERY_COLUMN,
    STORED_COLUMNS,       /* those that are not generated */
    AUTO_UPDATED_COLUMNS, /* those with ON UPDATE CURRENT_TIMESTAMP */
    ORDINARY_COLUMNS,     /* the other stored ones */
    UNIQUE_COLUMNS,       /* those in a unique index */
    CONSTRAINED_COLUMNS,  /* also those in a foreign key, and those with ON UPDATE CURRENT_TIMESTAMP */
    FOREIGN_KEY_COLUMNS
} ColumnChoice;

static bool is_in_unique_index(const Table *table, const Column *column)
{
    for (size_t i = 0; i < table->indexes.count; i++)
        if (table->indexes.items[i].unique && index_has_column(&table->indexes.items[i], column->name))
            return true;
    return false;
}

static bool is_chosen(const Table *table, const Column *column, ColumnChoice choice)
{
    switch (choice) {
    case STORED_COLUMNS:
        return !column->generated;
    case AUTO_UPDATED_COLUMNS:
        return column->follows_updates;
    case ORDINARY_COLUMNS:
        return !column->follows_updates && !column->generated;
    case UNIQUE_COLUMNS:
        return is_in_unique_index(table, column);
    case CONSTRAINED_COLUMNS:
        return column->follows_updates || is_in_unique_index(table, column) ||
               mariadb_is_in_foreign_key(table, column->name);
    case FOREIGN_KEY_COLUMNS:
        return mariadb_is_in_foreign_key(table, column->name);
    default:
        return true;
    }
}

static bool is_text(const Column *column)
{
    return column->type.kind == TYPE_TEXT || column->type.kind == TYPE_JSON;
}

/* A condition that holds where one of those columns differs between the two images. */
static const char *any_differs(const TriggerBody *body, ColumnChoice choice, const TextList *new,
                               const TextList *old)
{
    TextList terms = {0};
    for (size_t i = 0; i < new->count; i++) {
        const Column *column = body->recording->columns.items[i].column;
        if (is_chosen(body->table, column, choice))
            texts_add(body->arena, &terms,
                      mariadb_body_differs(body, new->items[i], old->items[i], is_text(column)));
    }
    return terms.count > 0 ? arena_format(body->arena, "(%s)", texts_join(body->arena, &terms, " OR "))
                           : "FALSE";
}

static void log_update(TriggerBody *body, const TextList *new, const TextList *old)
{
    if (body->recording->update_as_pair) {
        mariadb_body_log(body, OPERATION_DELETE, old, NULL, NULL);
        mariadb_body_log(body, OPERATION_INSERT, new, NULL, NULL);
    } else {
        mariadb_body_log(body, OPERATION_UPDATE, new, old, NULL);
    }
}

/* A condition for "the table has a row like the trigger's `row`" in those columns, and in those of `key`. */
static const char *is_stored(const TriggerBody *body, const char *row, ColumnChoice choice, const Index *key)
{
    const Table *table = body->table;
    Sql sql = session_sql(body->session);
    sql_add(&sql, "EXISTS (SELECT 1 FROM %s AS c WHERE TRUE", mariadb_body_table(body, &table->name));
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        const bool compared =
            is_chosen(table, column, choice) && changes_column(&body->recording->columns, column->name);
        if (key ? index_has_column(key, column->name) : compared && is_text(column))
            sql_add(&sql, key ? " AND c.%I = %s.%I" : " AND c.%I <=> %s.%I", column->name, row, column->name);
        if (compared)
            sql_add(&sql, is_text(column) ? " AND BINARY c.%I <=> BINARY %s.%I" : " AND c.%I <=> %s.%I",
                    column->name, row, column->name);
    }
    sql_add(&sql, " LOCK IN SHARE MODE)");
    return sql_finish(&sql, body->arena);
}

/*
 * The trigger also fires for a row that the server has left as it was: one that UPDATE IGNORE has skipped, or
 * one in which only an ON UPDATE CURRENT_TIMESTAMP would have changed. Only the stored row shows that. Every
 * update is checked, because a constraint may be newer than the trigger. While the table has another name or
 * has lost a column, only the known constraints count.
 */
static void find_unwritten_by_key(TriggerBody *body, const Index *key, const TextList *new,
                                  const TextList *old)
{
    const ColumnChoice choice = body->incomplete ? CONSTRAINED_COLUMNS : STORED_COLUMNS;
    sql_add(&body->sql, "  IF %s THEN BEGIN\n", any_differs(body, choice, new, old));
    if (!body->incomplete)
        sql_add(&body->sql, "  DECLARE EXIT HANDLER FOR " NOWHERE_ERRORS " IF %s THEN RESIGNAL; END IF;\n",
                any_differs(body, CONSTRAINED_COLUMNS, new, old));
    sql_add(&body->sql, "  SET " UNWRITTEN " = %s;\n  END; END IF;\n", is_stored(body, "OLD", choice, key));
}

/* Without a key, a row can be looked up only by a foreign key's index. In the other cases the table is
 * compared later. */
static void find_unwritten_without_key(TriggerBody *body, const TextList *new, const TextList *old)
{
    sql_add(&body->sql, "  IF %s OR %s AND NOT %s THEN\n  SET " UNWRITTEN " = TRUE;\n",
            any_differs(body, UNIQUE_COLUMNS, new, old), any_differs(body, AUTO_UPDATED_COLUMNS, new, old),
            any_differs(body, ORDINARY_COLUMNS, new, old));
    mariadb_body_gap(body, mariadb_body_next_number(body));
    if (body->table->foreign_keys.count + body->table->referenced_by.count > 0)
        sql_add(&body->sql, "  ELSEIF %s THEN SET " UNWRITTEN " = NOT %s;\n",
                any_differs(body, FOREIGN_KEY_COLUMNS, new, old),
                is_stored(body, "NEW", body->incomplete ? FOREIGN_KEY_COLUMNS : STORED_COLUMNS, NULL));
    sql_add(&body->sql, "  END IF;\n");
}

/* A unique index whose columns allow NULL still identifies each row that has none there. */
static void find_unwritten_by_unique_index(TriggerBody *body, const TextList *new, const TextList *old)
{
    const Table *table = body->table;
    const char *branch = "IF";
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        if (!index->unique || !index_is_plain(index) || mariadb_needs_hash(table, index, body->arena))
            continue;
        sql_add(&body->sql, "  %s TRUE", branch);
        for (size_t t = 0; t < index->terms.count; t++)
            sql_add(&body->sql, " AND OLD.%I IS NOT NULL", index->terms.items[t].column);
        sql_add(&body->sql, " THEN\n");
        find_unwritten_by_key(body, index, new, old);
        branch = "ELSEIF";
    }
    const bool has_branch = !text_equal(branch, "IF");
    sql_add(&body->sql, has_branch ? "  ELSE\n" : "");
    find_unwritten_without_key(body, new, old);
    sql_add(&body->sql, has_branch ? "  END IF;\n" : "");
}

static void log_operation(TriggerBody *body, Operation operation, const TextList *new, const TextList *old)
{
    if (operation != OPERATION_UPDATE) {
        mariadb_body_log(body, operation, operation == OPERATION_INSERT ? new : old, NULL, NULL);
        return;
    }
    const Index *key = table_key(body->table);
    const bool changes_only = body->recording->changes_only;
    sql_add(&body->sql, "  SET " UNWRITTEN " = FALSE;\n");
    if (key && !mariadb_needs_hash(body->table, key, body->arena))
        find_unwritten_by_key(body, key, new, old);
    else if (body->incomplete)
        find_unwritten_without_key(body, new, old);
    else
        find_unwritten_by_unique_index(body, new, old);
    sql_add(&body->sql, "  IF NOT " UNWRITTEN " AND %s THEN\n",
            changes_only && !body->incomplete ? any_differs(body, EVERY_COLUMN, new, old) : "TRUE");
    log_update(body, new, old);
    if (key && !changes_only && !text_equal(any_differs(body, AUTO_UPDATED_COLUMNS, new, old), "FALSE")) {
        sql_add(&body->sql, "  ELSEIF NOT %s THEN\n", any_differs(body, ORDINARY_COLUMNS, new, old));
        log_update(body, old, old);
    }
    sql_add(&body->sql, "  END IF;\n");
}

static TextList image_of(const TriggerBody *body, const char *row)
{
    TextList values = {0};
    for (size_t i = 0; i < body->recording->columns.count; i++)
        texts_add(body->arena, &values,
                  session_format(body->session, body->arena, "%s.%I", row,
                                 body->recording->columns.items[i].origin));
    return values;
}

/* Local variables would cost time in every call of the trigger, so these are user variables. */
static TextList read_one_by_one(TriggerBody *body, const TextList *values, const char *row)
{
    TextList variables = {0};
    for (size_t i = 0; i < values->count; i++) {
        const char *variable = arena_format(body->arena, "@dpr_%s_%zu", row, i + 1);
        sql_add(&body->sql, "  SET %s = NULL; %sDO %s := %s;\n", variable,
                body->recording->columns.items[i].column->type.kind == TYPE_INSTANT ? IN_UTC : "", variable,
                values->items[i]);
        texts_add(body->arena, &variables, variable);
    }
    return variables;
}

/* After a column has been dropped or renamed, the change is recorded with the columns that are left. */
static void handle_missing_columns(TriggerBody *body, Operation operation, const TextList *new,
                                   const TextList *old)
{
    sql_add(&body->sql, "  DECLARE EXIT HANDLER FOR " NO_COLUMN_ERROR " BEGIN\n"
                        "  BEGIN DECLARE CONTINUE HANDLER FOR " NO_COLUMN_ERROR " BEGIN END;\n");
    const TextList new_left = operation == OPERATION_DELETE ? *new : read_one_by_one(body, new, "new");
    const TextList old_left = operation == OPERATION_INSERT ? *old : read_one_by_one(body, old, "old");
    sql_add(&body->sql, "  END;\n");
    body->incomplete = true;
    log_operation(body, operation, &new_left, &old_left);
    body->incomplete = false;
    sql_add(&body->sql, "  END;\n");
}

void mariadb_body_row(TriggerBody *body, Operation operation, bool versioned)
{
    const TextList new = image_of(body, "NEW");
    const TextList old = image_of(body, "OLD");
    /* With system_versioning_insert_history, as in a dump, rows of the past fire the trigger too. */
    const bool may_be_past = versioned && operation == OPERATION_INSERT;
    sql_add(&body->sql,
            may_be_past ? "  IF unix_timestamp(NEW.row_end) IN (" CURRENT_ROW_ENDS ") THEN\n" : "");
    sql_add(&body->sql, "  BEGIN\n");
    handle_missing_columns(body, operation, &new, &old);
    log_operation(body, operation, &new, &old);
    if (operation == OPERATION_INSERT)
        end_bulk_load(body);
    sql_add(&body->sql, may_be_past ? "  END;\n  END IF;\n" : "  END;\n");
}
