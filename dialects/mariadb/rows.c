/*
 * Writes rows as lists of literals, in statements that stay below max_allowed_packet, because a larger one
 * closes the connection. A long value is sent first, into a user variable.
 *
 * InnoDB checks foreign keys row by row and cannot defer them. Where no order of rows satisfies them, the
 * rows are written with the checks off, and a query checks the keys afterwards.
 *
 * An enum accepts its error value only outside strict mode. A statement that writes one runs without strict
 * mode, and fails if it raises any other warning.
 */
#include "dialects/mariadb/mariadb.h"

#include "base/convert.h"
#include "dialects/definitions.h"
#include "dialects/statements.h"

#include <string.h>

#define UNCHECKED "foreign_key_checks = 0"
#define NOT_STRICT "sql_mode = '" MARIADB_SQL_MODE "', sql_notes = 0"

enum {
    MOST_VALUES = 8000,
    STATEMENT_BYTES = 1024 * 1024,
    PACKET_SLACK = 1024,
    DATA_TRUNCATED = 1265, /* the server's code */
    LITERAL_BYTES = 80     /* the most for a number, and for what surrounds a string */
};

typedef struct RowWriter {
    Session *session;
    const RowDesc *row_desc;
    WriteKind kind;
    Arena arena;
    size_t longest_literal;
    size_t variables;
    bool ok;
    Error *error;
} RowWriter;

static const char *own_rows(const Session *session, const Table *table, Arena *arena)
{
    return session_format(session, arena, "%T", &table->name);
}

/*
 * An enum or a set is ordered by its number. A text keeps its character set, and takes the column's
 * collation. An index orders a CHAR with a NO PAD collation otherwise than a comparison does.
 */
static const char *literal_of(const Session *session, const Column *column, const char *value, Arena *arena)
{
    const TypeKind kind = column->type.kind;
    if (column->type.padded && text_contains_fold(column->collation, "nopad"))
        return NULL;
    if (kind == TYPE_INTEGER || kind == TYPE_DECIMAL || kind == TYPE_BOOLEAN ||
        mariadb_is_type(column, "enum") || mariadb_is_type(column, "set"))
        return session_format(session, arena, "concat(%s + 0)", value);
    if (kind == TYPE_TEXT || kind == TYPE_JSON || kind == TYPE_BYTES)
        return session_format(session, arena, "concat('_', charset(%s), ' x''', hex(%s), '''')", value,
                              value);
    return session_format(session, arena,
                          kind == TYPE_FLOAT ? "quote(CAST(%s AS double))" : "quote(concat(%s))", value);
}

static bool send_as_variable(RowWriter *w, const Column *column, const Value *value)
{
    Session *session = w->session;
    if (value->size + PACKET_SLACK > session->state->max_packet) {
        error_set(w->error, MSG_REFUSED_VALUE,
                  "column %s: the value has %zu bytes, and the server's max_allowed_packet is %zu",
                  column->name, value->size, session->state->max_packet);
        w->error->kind = ERROR_VALUE;
        return FAIL_ADVISING(w->error, "Raise max_allowed_packet on %s.", session->address.label);
    }
    const Value bytes = value_bytes(value->data, value->size);
    const char *charset = value->class == VALUE_TEXT                    ? "utf8mb4"
                          : !value_is_unconverted(&column->type, value) ? NULL
                          : column->type.encoding                       ? column->type.encoding
                                                                        : "utf8mb4";
    const char *sql = session_format(session, &w->arena,
                                     charset ? "SET @dpr_value_%z = CONVERT(CONVERT(? USING binary) USING %s)"
                                             : "SET @dpr_value_%z = ?",
                                     w->variables, charset);
    return session_run(session, &(Statement){sql, &bytes, 1}, NULL, w->error);
}

/*
 * Adds a value as a literal, or a long one as a user variable. `w` is NULL where no other statement may be
 * sent first.
 */
static void add_value(Sql *sql, RowWriter *w, const Column *column, const Value *value)
{
    if (!w || !value_has_data(value) || value->size <= w->longest_literal) {
        mariadb_add_literal(sql, &column->type, value);
        return;
    }
    w->ok = w->ok && send_as_variable(w, column, value);
    sql_add(sql, "@dpr_value_%z", w->variables++);
}

/* The values of a list all get one character set. It must be the column's, or stored bytes would be
 * converted. */
static void add_listed_value(Sql *sql, RowWriter *w, const Column *column, const Value *value)
{
    const bool converts = column->type.encoding && value_has_data(value);
    if (converts)
        sql_add(sql, "CONVERT(");
    add_value(sql, w, column, value);
    if (converts)
        sql_add(sql, " USING %s)", column->type.encoding);
}

/* A text is compared in the column's own collation, or the column's index would be of no use. */
static const char *in_column_collation(const Column *column, const char *text, Arena *arena)
{
    const char *collation = column->type.kind == TYPE_JSON ? "utf8mb4_bin" : column->collation;
    return collation ? arena_format(arena, "CONVERT(%s USING %.*s) COLLATE %s", text,
                                    (int)strcspn(collation, "_"), collation, collation)
                     : text;
}

/* Adds the rows as a derived table. The first is a SELECT, because VALUES cannot name its columns. */
static void add_rows(Sql *sql, RowWriter *w, const RowSource *source, const bool *compared, Arena *arena)
{
    const Rows *rows = source->rows;
    sql_add(sql, "(SELECT ");
    for (size_t i = 0, n = 0; i < rows->width; i++) {
        const char *name = arena_format(arena, "c%zu", i);
        if (source->columns[i])
            sql_add_item(
                sql, n++, ", ", "%s AS %s",
                !compared || compared[i] ? in_column_collation(source->columns[i], name, arena) : name, name);
    }
    sql_add(sql, source->numbered ? ", n FROM (SELECT " : " FROM (SELECT ");
    for (size_t r = 0; r < rows->count; r++) {
        sql_add(sql, r == 0 ? "" : r == 1 ? " UNION ALL VALUES (" : ",(");
        for (size_t i = 0, n = 0; i < rows->width; i++) {
            if (!source->columns[i])
                continue;
            sql_add_item(sql, n++, ",", "");
            add_listed_value(sql, w, source->columns[i], &rows_at(rows, r)[i]);
            if (r == 0)
                sql_add(sql, " AS c%z", i);
        }
        if (source->numbered)
            sql_add(sql, r == 0 ? ",%z AS n" : ",%z", r);
        sql_add(sql, r == 0 ? "" : ")");
    }
    sql_add(sql, ") AS given)");
}

static void add_source(Sql *sql, const RowSource *source, Arena *arena, ValueList *parameters)
{
    (void)parameters;
    add_rows(sql, NULL, source, NULL, arena);
}

/* A staging table has no described columns, and keeps labels as text. */
static bool needs_label_numbers(const RowDesc *row_desc)
{
    for (size_t i = 0; i < row_desc->width && row_desc->table->columns.count > 0; i++)
        if (mariadb_may_confuse_labels(row_desc->columns[i].column))
            return true;
    return false;
}

static const char *with_label_numbers(const Session *session, const RowDesc *row_desc, WriteKind kind,
                                      const char *source, Arena *arena)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "(SELECT ");
    for (size_t i = 0, n = 0; i < (kind == WRITE_REKEY ? 2 : 1) * row_desc->width; i++) {
        const RowColumn *row_column = &row_desc->columns[i % row_desc->width];
        const char *name = arena_format(arena, "c%zu", i);
        const bool is_written = i < row_desc->width && kind != WRITE_DELETE && !row_column->column->generated;
        if (row_column->is_key || is_written)
            sql_add_item(&sql, n++, ", ", "%s AS %s",
                         mariadb_label_number(session, row_column->column, name, arena), name);
    }
    sql_add(&sql, " FROM %s AS labelled)", source);
    return sql_finish(&sql, arena);
}

static void add_statement(Sql *sql, const Session *session, const RowDesc *row_desc, WriteKind kind,
                          const char *source)
{
    if (kind == WRITE_INSERT || kind == WRITE_INSERT_MISSING) {
        statement_add_write(sql, session, row_desc, kind, source, (WriteClauses){"", ""});
        return;
    }
    sql_add(sql, "%s %s AS v STRAIGHT_JOIN %T AS t ON ", kind == WRITE_DELETE ? "DELETE t FROM" : "UPDATE",
            source, &row_desc->table->name);
    statement_add_key_match(sql, row_desc, kind == WRITE_REKEY ? row_desc->width : 0);
    for (size_t i = 0, n = 0; kind != WRITE_DELETE && i < row_desc->width; i++) {
        const RowColumn *row_column = &row_desc->columns[i];
        if (!row_column->column->generated && (kind == WRITE_REKEY || !row_column->is_key))
            sql_add(sql, n++ == 0 ? " SET t.%I = v.c%z" : ", t.%I = v.c%z", row_column->column->name, i);
    }
    /* ON UPDATE CURRENT_TIMESTAMP would move a key that the statement does not name. */
    for (size_t i = 0; kind == WRITE_UPDATE && i < row_desc->width; i++)
        if (row_desc->columns[i].is_key && row_desc->columns[i].column->follows_updates)
            sql_add(sql, ", t.%I = v.c%z", row_desc->columns[i].column->name, i);
}

static void add_write(Sql *sql, const Session *session, const RowDesc *row_desc, WriteKind kind,
                      const char *source)
{
    Arena arena = {0};
    if (needs_label_numbers(row_desc))
        source = with_label_numbers(session, row_desc, kind, source, &arena);
    add_statement(sql, session, row_desc, kind, source);
    arena_free(&arena);
}

static void add_write_by_join(Sql *sql, RowWriter *w, const Rows *rows)
{
    const RowDesc *row_desc = w->row_desc;
    const Column **columns = ARENA_ARRAY(&w->arena, const Column *, rows->width);
    bool *compared = ARENA_ARRAY(&w->arena, bool, rows->width);
    for (size_t i = 0; i < row_desc->width; i++) {
        const RowColumn *row_column = &row_desc->columns[i];
        if (row_column->is_key || (w->kind != WRITE_DELETE && !row_column->column->generated))
            columns[i] = row_column->column;
        const size_t place = w->kind == WRITE_REKEY ? row_desc->width + i : i;
        if (row_column->is_key)
            columns[place] = row_column->column;
        compared[place] = row_column->is_key;
    }
    Sql source = session_sql(w->session);
    add_rows(&source, w, &(RowSource){.rows = rows, .columns = columns}, compared, &w->arena);
    add_write(sql, w->session, row_desc, w->kind, sql_text(&source));
    sql_free(&source);
}

static void add_insert(Sql *sql, RowWriter *w, const Rows *rows)
{
    const RowDesc *row_desc = w->row_desc;
    sql_add(sql, "INSERT INTO %T (", &row_desc->table->name);
    for (size_t i = 0, n = 0; i < row_desc->width; i++)
        if (!row_desc->columns[i].column->generated)
            sql_add_item(sql, n++, ", ", "%I", row_desc->columns[i].column->name);
    sql_add(sql, ") VALUES ");
    for (size_t r = 0; r < rows->count; r++) {
        buffer_add(&sql->text, r == 0 ? "(" : ",(");
        for (size_t i = 0, n = 0; i < row_desc->width; i++) {
            if (row_desc->columns[i].column->generated)
                continue;
            if (n++ > 0)
                buffer_add_char(&sql->text, ',');
            add_value(sql, w, row_desc->columns[i].column, &rows_at(rows, r)[i]);
        }
        buffer_add_char(&sql->text, ')');
    }
}

/* The first comparison of a text is for the index, and the second is exact. A char column drops its padding.
 */
static void add_remove(Sql *sql, RowWriter *w, const Value *row)
{
    const RowDesc *row_desc = w->row_desc;
    sql_add(sql, "DELETE FROM %T WHERE 1 = 1", &row_desc->table->name);
    for (size_t i = 0; i < row_desc->width; i++) {
        const Column *column = row_desc->columns[i].column;
        if (column->generated)
            continue;
        Sql given = session_sql(w->session);
        sql_add(&given, column->type.padded ? "rtrim(" : "(");
        add_value(&given, w, column, &row[i]);
        sql_add(&given, ")");
        sql_add(sql, " AND %I <=> %s", column->name,
                mariadb_may_confuse_labels(column)
                    ? mariadb_label_number(w->session, column, sql_text(&given), &w->arena)
                    : in_column_collation(column, sql_text(&given), &w->arena));
        if (column->type.encoding)
            sql_add(sql, " AND CONVERT(%I USING binary) <=> CONVERT(CONVERT(%s USING %s) USING binary)",
                    column->name, sql_text(&given), column->type.encoding);
        else if (column->loose || column->type.kind == TYPE_JSON)
            sql_add(sql, " AND CONVERT(%I USING utf8mb4) COLLATE " MARIADB_EXACT_COLLATION " <=> %s",
                    column->name, sql_text(&given));
        sql_free(&given);
    }
    sql_add(sql, " LIMIT %q", row[row_desc->width].integer);
}

static bool is_about_an_enum(const RowDesc *row_desc, const char *warning, Arena *arena)
{
    for (size_t i = 0; i < row_desc->width; i++) {
        const Column *column = row_desc->columns[i].column;
        if (mariadb_is_type(column, "enum") &&
            text_starts(warning, arena_format(arena, "Data truncated for column '%s' at row ", column->name)))
            return true;
    }
    return false;
}

static bool check_warnings(Session *session, const RowDesc *row_desc, Arena *arena, Error *error)
{
    enum {
        CODE = 1,
        MESSAGE
    };
    Rows warnings;
    if (!session_query(session, arena, &warnings, error, "SHOW WARNINGS"))
        return false;
    const bool too_many = warnings.count >= MARIADB_MOST_WARNINGS;
    const char *fault = too_many ? "too many warnings to check" : NULL;
    for (size_t i = 0; !fault && i < warnings.count; i++)
        if (rows_integer(&warnings, i, CODE) != DATA_TRUNCATED ||
            !is_about_an_enum(row_desc, rows_text(&warnings, i, MESSAGE), arena))
            fault = rows_text(&warnings, i, MESSAGE);
    if (!fault)
        return true;
    error_set(error, too_many ? MSG_UNWRITABLE : MSG_SQL, "%s: %s", session->address.label, fault);
    error->kind = ERROR_VALUE;
    session->connection.failed = true;
    return false;
}

/* How a statement departs from the session's settings. */
typedef struct StatementSettings {
    bool unchecked;
    bool error_values;
} StatementSettings;

static bool run_with_settings(Session *session, const RowDesc *row_desc, StatementSettings settings,
                              const char *sql, int64_t *changed, Error *error)
{
    Arena arena = {0};
    if (settings.unchecked || settings.error_values)
        sql = arena_format(&arena, "SET STATEMENT %s FOR %s",
                           !settings.error_values ? UNCHECKED
                           : settings.unchecked   ? UNCHECKED ", " NOT_STRICT
                                                  : NOT_STRICT,
                           sql);
    const bool ok = session_run(session, &(Statement){.sql = sql}, changed, error) &&
                    (!settings.error_values || check_warnings(session, row_desc, &arena, error));
    arena_free(&arena);
    return ok;
}

static bool has_error_values(const RowWriter *w, const Rows *rows)
{
    for (size_t i = 0; w->kind != WRITE_DELETE && w->kind != WRITE_REMOVE && i < w->row_desc->width; i++) {
        const Column *column = w->row_desc->columns[i].column;
        const bool is_enum = mariadb_is_type(column, "enum");
        for (size_t r = 0; is_enum && r < rows->count; r++)
            if (mariadb_is_error_value(column, &rows_at(rows, r)[i]))
                return true;
    }
    return false;
}

/*
 * A table that this transaction created has its foreign keys already, and its rows arrive in any order. After
 * the first missing parent, its inserts run unchecked and the keys are checked at the commit.
 */
static bool run_write(RowWriter *w, const Rows *rows, const char *sql, int64_t *changed)
{
    Session *session = w->session;
    const Name *table = &w->row_desc->table->name;
    StatementSettings settings = {.error_values = has_error_values(w, rows)};
    if (!mariadb_find_deferred(session, DEFERRED_CHECK_KEYS, table)) {
        if (run_with_settings(session, w->row_desc, settings, sql, changed, w->error))
            return true;
        if (w->error->native != MARIADB_NO_PARENT_ROW || w->kind != WRITE_INSERT ||
            !mariadb_find_deferred(session, DEFERRED_DROP_NEW_TABLE, table))
            return false;
        error_clear(w->error);
        session->connection.failed = false;
        mariadb_defer(session, DEFERRED_CHECK_KEYS, table, NULL);
    }
    settings.unchecked = w->kind == WRITE_INSERT;
    return run_with_settings(session, w->row_desc, settings, sql, changed, w->error);
}

static bool write_statement(RowWriter *w, const Rows *rows, int64_t *changed)
{
    Sql sql = session_sql(w->session);
    if (w->kind == WRITE_INSERT && !needs_label_numbers(w->row_desc))
        add_insert(&sql, w, rows);
    else if (w->kind == WRITE_REMOVE)
        add_remove(&sql, w, rows->values);
    else
        add_write_by_join(&sql, w, rows);
    bool ok = w->ok && run_write(w, rows, sql_text(&sql), changed);
    sql_free(&sql);
    for (; ok && w->variables > 0; w->variables--)
        ok = session_execute(w->session, w->error, "SET @dpr_value_%z = NULL", w->variables - 1);
    arena_reset(&w->arena);
    return ok;
}

static bool write_rows(Session *session, const RowDesc *row_desc, WriteKind kind, const Rows *rows,
                       int64_t *changed, Error *error)
{
    if (!mariadb_check_target(row_desc->table, error))
        return false;
    /* A value may be written twice, and in hexadecimal. */
    const size_t room =
        session->state->max_packet / 8 < STATEMENT_BYTES ? session->state->max_packet / 8 : STATEMENT_BYTES;
    RowWriter w = {.session = session,
                   .row_desc = row_desc,
                   .kind = kind,
                   .ok = true,
                   .error = error,
                   .longest_literal =
                       room / rows->width > LITERAL_BYTES ? room / rows->width : LITERAL_BYTES};
    bool ok = true;
    *changed = 0;
    for (size_t first = 0, end = 0; ok && first < rows->count; first = end) {
        for (size_t bytes = 0; end < rows->count && bytes < room && (kind != WRITE_REMOVE || end == first);
             end++)
            for (size_t i = 0; i < rows->width; i++)
                bytes +=
                    LITERAL_BYTES + (value_has_data(&rows_at(rows, end)[i]) ? rows_at(rows, end)[i].size : 0);
        const Rows some = rows_slice(rows, first, end - first);
        int64_t count = 0;
        ok = write_statement(&w, &some, &count);
        *changed += count;
    }
    arena_free(&w.arena);
    return ok;
}

/*
 * Creates a staging table. Its columns are named like those of a derived table of rows, so the same
 * statements can read either.
 */
static bool stage(Session *session, const RowDesc *row_desc, Arena *arena, RowDesc *staging, Error *error)
{
    Sql sql = session_sql(session);
    sql_add(&sql, MARIADB_ANY_ENGINE "CREATE TEMPORARY TABLE ");
    *staging = statement_add_stage(&sql, session, session->default_schema, row_desc, arena);
    /* The key goes inside the list of columns. A server may demand one. */
    buffer_truncate(&sql.text, sql.text.size - 1);
    sql_add(&sql, ", n bigint AUTO_INCREMENT PRIMARY KEY) ENGINE = MyISAM");
    mariadb_defer(session, DEFERRED_RELEASE, NULL,
                  session_format(session, arena, "DROP TEMPORARY TABLE IF EXISTS %T", &staging->table->name));
    return session_execute_sql(session, &sql, NULL, error);
}

/*
 * Only the staged rows can have broken the key: as children that refer to nothing, or as parents that are
 * gone. The lock keeps a parent that is found from going before the commit.
 */
static bool check_staged(Session *session, const Staged *staged, const ForeignKey *key, WriteKind kind,
                         Error *error)
{
    Arena arena = {0};
    Sql sql = session_sql(session);
    const RowDesc *row_desc = staged->row_desc;
    bool by_key = kind == WRITE_DELETE;
    if (kind == WRITE_DELETE) {
        sql_add(&sql, "SELECT 1 FROM %T AS t", &key->child);
        for (size_t k = 0; k < key->columns.count; k++) {
            size_t slot = 0;
            while (slot < row_desc->width &&
                   !text_equal(row_desc->columns[slot].column->name, key->parent_columns.items[k]))
                slot++;
            by_key = by_key && slot < row_desc->width && row_desc->columns[slot].is_key;
            if (k == 0 && by_key)
                sql_add(&sql, " JOIN %T AS v ON t.%I = v.c%z", &staged->stage->table->name,
                        key->columns.items[k], slot);
        }
    } else {
        sql_add(&sql, "SELECT 1 FROM %T AS v STRAIGHT_JOIN %T AS t ON ", &staged->stage->table->name,
                &key->child);
        statement_add_key_match(&sql, row_desc, 0);
    }
    sql_add(&sql, " WHERE ");
    for (size_t k = 0; k < key->columns.count; k++)
        sql_add(&sql, "t.%I IS NOT NULL AND ", key->columns.items[k]);
    sql_add(&sql, "NOT EXISTS (SELECT 1 FROM %T AS p WHERE ", &key->parent);
    for (size_t k = 0; k < key->columns.count; k++)
        sql_add_item(&sql, k, " AND ", "p.%I = t.%I", key->parent_columns.items[k], key->columns.items[k]);
    int64_t broken = 0;
    bool ok = session_query_integer(session, &broken, error, "%s LOCK IN SHARE MODE) LIMIT 1",
                                    sql_finish(&sql, &arena));
    if (ok && broken) {
        ok = FAIL(error, MSG_FOREIGN_KEY, "rows of %s would break %s", key->child.name,
                  definition_show_foreign_key(key, &arena));
        error->kind = ERROR_FOREIGN_KEY;
    }
    arena_free(&arena);
    return ok;
}

static bool find_staged_error_values(Session *session, const Staged *staged, bool *found, Error *error)
{
    const Value empty = value_string("");
    Sql sql = session_sql(session);
    size_t count = 0;
    for (size_t i = 0; i < staged->row_desc->width; i++)
        if (mariadb_is_error_value(staged->row_desc->columns[i].column, &empty))
            sql_add_item(&sql, count++, " OR ", "length(c%z) = 0", i);
    int64_t any = 0;
    const bool ok = count == 0 || session_query_first(session, &any, error, "SELECT 1 FROM %T WHERE %s",
                                                      &staged->stage->table->name, sql_text(&sql));
    sql_free(&sql);
    *found = any != 0;
    return ok;
}

static bool write_stage(Session *session, const Staged *staged, WriteKind kind, bool unchecked, Error *error)
{
    StatementSettings settings = {.unchecked = unchecked};
    if (kind != WRITE_DELETE && !find_staged_error_values(session, staged, &settings.error_values, error))
        return false;
    Arena arena = {0};
    Sql sql = session_sql(session);
    add_write(&sql, session, staged->row_desc, kind,
              session_format(session, &arena, "%T", &staged->stage->table->name));
    const bool ok =
        run_with_settings(session, staged->row_desc, settings, sql_finish(&sql, &arena), NULL, error);
    arena_free(&arena);
    return ok;
}

/* Foreign key actions do not run with the checks off, so the deletes are tried with the checks on first. */
static bool delete_checked(Session *session, const Staged *staged, size_t count, bool *done, Error *error)
{
    if (!session_begin(session, ACCESS_WRITE, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = write_stage(session, &staged[i], WRITE_DELETE, false, error);
    *done = session_end(session, ok, error);
    if (!*done && error->kind != ERROR_FOREIGN_KEY)
        return false;
    error_clear(error);
    return true;
}

static bool write_staged(Session *session, const Staged *staged, size_t count, WriteKind kind, Error *error)
{
    bool done = false;
    bool ok = kind != WRITE_DELETE || delete_checked(session, staged, count, &done, error);
    for (size_t i = 0; ok && !done && i < count; i++)
        ok = kind == WRITE_DELETE ? write_stage(session, &staged[i], kind, true, error)
                                  : (!row_desc_is_updatable(staged[i].row_desc) ||
                                     write_stage(session, &staged[i], kind, true, error)) &&
                                        write_stage(session, &staged[i], WRITE_INSERT_MISSING, true, error);
    for (size_t i = 0; ok && !done && i < count; i++) {
        const Table *table = staged[i].row_desc->table;
        const ForeignKeyList *keys = kind == WRITE_DELETE ? &table->referenced_by : &table->foreign_keys;
        for (size_t k = 0; ok && k < keys->count; k++)
            ok = check_staged(session, &staged[i], &keys->items[k], kind, error);
    }
    return ok;
}

const RowOps mariadb_rows = {
    .fit = mariadb_fit,
    .own_rows = own_rows,
    .literal_of = literal_of,
    .add_source = add_source,
    .most_values = MOST_VALUES,
    .write = write_rows,
    .defer_constraints = "DO NULL",
    .lock_rows = "FOR UPDATE",
    .stage = stage,
    .write_staged = write_staged,
};
