/*
 * Writes batches of rows, with one array parameter for each column. That is several times faster than ODBC's
 * parameter arrays. Casts name only base types: a cast to varchar(3), or to a domain over it, truncates
 * silently, and an assignment does not.
 */
#include "dialects/postgresql/postgresql.h"

#include "dialects/statements.h"

#include <string.h>

enum {
    HASHED_COLUMNS = 16
};

static const WriteClauses clauses = {"", " OVERRIDING SYSTEM VALUE"};

/* ONLY keeps a statement on an inheritance parent from touching its children's rows. */
static const char *own_rows(const Session *session, const Table *table, Arena *arena)
{
    return session_format(session, arena, table->kind == TABLE_PLAIN ? "ONLY %T" : "%T", &table->name);
}

/* The literal has no type, and so gets the column's. */
static const char *literal_of(const Session *session, const Column *column, const char *value, Arena *arena)
{
    (void)column;
    return session_format(session, arena, "pg_catalog.format('%%L', %s)", value);
}

static void add_element(Buffer *array, const Value *value)
{
    if (value->class == VALUE_NULL) {
        buffer_add(array, "NULL");
        return;
    }
    if (value->class != VALUE_TEXT) {
        if (value->class == VALUE_BYTES)
            buffer_add_char(array, '\\');
        postgresql_encode(array, value);
        return;
    }
    buffer_add_char(array, '"');
    for (const char *at = value->data; *at;) {
        const size_t plain = strcspn(at, "\"\\");
        buffer_append(array, at, plain);
        at += plain;
        if (*at) {
            buffer_add_char(array, '\\');
            buffer_add_char(array, *at++);
        }
    }
    buffer_add_char(array, '"');
}

static Value array_of(const Rows *rows, size_t column, Arena *arena)
{
    Buffer array = {0};
    for (size_t r = 0; r < rows->count; r++) {
        buffer_add_char(&array, r ? ',' : '{');
        add_element(&array, &rows_at(rows, r)[column]);
    }
    buffer_add_char(&array, '}');
    const size_t size = array.size;
    return value_text(buffer_finish(&array, arena), size);
}

static bool add_binary_column(Sql *sql, const RowSource *source, size_t index, Arena *arena, Value *parameter)
{
    Buffer array = {0};
    const Column *column = source->columns[index];
    const char *element = postgresql_add_binary_array(&array, column, source->rows, index);
    if (element) {
        sql_add(sql, "pg_catalog.unnest(?::pg_catalog.%s[])::%s", element, column->base_type);
        *parameter = value_bytes(arena_copy(arena, array.data, array.size), array.size);
    }
    buffer_free(&array);
    return element != NULL;
}

/*
 * Values of other types are sent as an array of text and parsed one by one, because there are no arrays of
 * arrays and some types have another delimiter.
 */
static void add_parsed_columns(Sql *sql, const RowSource *source, Arena *arena)
{
    for (size_t i = 0, n = 0; i < source->rows->width; i++) {
        const Column *column = source->columns[i];
        if (!column)
            continue;
        const char *given = arena_format(arena, "given.c%zu", i);
        sql_add(sql, n++ > 0 ? ", " : "");
        if (column->type.kind == TYPE_OTHER)
            postgresql_add_input(sql, given, column->base_type);
        else
            sql_add(sql, "%s", given);
        sql_add(sql, " AS c%z", i);
    }
    if (source->numbered)
        sql_add(sql, ", given.n");
}

static void add_source(Sql *sql, const RowSource *source, Arena *arena, ValueList *parameters)
{
    sql_add(sql, "(SELECT ");
    add_parsed_columns(sql, source, arena);
    sql_add(sql, " FROM (SELECT ");
    for (size_t i = 0, n = 0; i < source->rows->width; i++) {
        const Column *column = source->columns[i];
        if (!column)
            continue;
        Value *parameter = LIST_PUSH(arena, *parameters);
        sql_add(sql, n++ > 0 ? ", " : "");
        if (!source->native || !add_binary_column(sql, source, i, arena, parameter)) {
            sql_add(sql, "pg_catalog.unnest(?::%s[])",
                    column->type.kind == TYPE_OTHER ? "text" : column->base_type);
            *parameter = array_of(source->rows, i, arena);
        }
        sql_add(sql, " AS c%z", i);
    }
    if (source->numbered)
        sql_add(sql, ", pg_catalog.generate_series(0, %z) AS n", source->rows->count - 1);
    /*
     * The planner costs each look-up as a random read, although the keys come in order, and would rather hash
     * half a million rows for every batch. With a LIMIT that it cannot evaluate, it expects a tenth of the
     * rows, and uses the index.
     */
    sql_add(sql, " LIMIT (SELECT %z)) AS given)", source->rows->count);
}

/*
 * Only the server can parse arrays, intervals and the like. Such a value is accepted if it reads back
 * unchanged.
 */
static bool check_round_trip(Session *session, const Column *column, Value texts, Error *error)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "SELECT 1 FROM pg_catalog.unnest(?::text[]) AS v WHERE ROW((");
    postgresql_add_input(&sql, "v", column->base_type);
    sql_add(&sql, ")::%s)::text <> ROW(v)::text", column->declared);
    Result *result = NULL;
    Batch first = batch_make(1, (BatchLimits){1, SIZE_MAX});
    bool done = false;
    const bool ok = session_open_result(session, &(Statement){sql_text(&sql), &texts, 1}, &result, error) &&
                    session_fetch(session, result, &first, &done, error);
    const bool altered = first.rows.count > 0;
    session_finish(session, result);
    batch_free(&first);
    sql_free(&sql);
    if (ok && altered) {
        error_set(error, MSG_REFUSED_VALUE, "the value would not read back the same as %s", column->declared);
        error->kind = ERROR_VALUE;
    }
    return (ok && !altered) || FAIL_IN(error, "column %s", column->name);
}

static bool needs_check(const RowColumn *row_column)
{
    return row_column->converted && row_column->column->type.kind == TYPE_OTHER;
}

static bool check_converted(Session *session, const RowDesc *row_desc, const Rows *rows, Arena *arena,
                            Error *error)
{
    for (size_t i = 0; i < row_desc->width; i++) {
        const RowColumn *row_column = &row_desc->columns[i];
        if (needs_check(row_column) &&
            !check_round_trip(session, row_column->column, array_of(rows, i, arena), error))
            return false;
    }
    return true;
}

const char *postgresql_row_hash(const Session *session, const Table *table, const TextList *columns,
                                const TextList *values, Arena *arena)
{
    Sql sql = session_sql(session);
    size_t count = 0;
    for (size_t i = 0; i < columns->count && count < HASHED_COLUMNS; i++) {
        const Column *column = table_column(table, columns->items[i]);
        if (column->generated || column->loose || column->type.kind >= TYPE_JSON)
            continue;
        sql_add_item(&sql, count, " + ", "pg_catalog.hash_array(ARRAY[%s])::bigint * %z",
                     values ? values->items[i] : session_format(session, arena, "%I", column->name),
                     2 * count + 1);
        count++;
    }
    const char *hash = sql_finish(&sql, arena);
    return count > 0 ? hash : NULL;
}

/* Rows are compared by their text, which also works for types that have no equality operator. */
static void add_image(Sql *sql, const RowDesc *row_desc, const TextList *values)
{
    sql_add(sql, "ROW(");
    for (size_t i = 0, n = 0; i < row_desc->width; i++) {
        const RowColumn *row_column = &row_desc->columns[i];
        const bool any_scale = row_column->converted && row_column->column->type.kind == TYPE_DECIMAL;
        if (!row_column->column->generated)
            sql_add_item(sql, n++, ", ", any_scale ? "trim_scale(%s)" : "%s", values->items[i]);
    }
    sql_add(sql, ")::text COLLATE \"C\"");
}

static void add_remove(Sql *sql, const Session *session, const RowDesc *row_desc, const char *source,
                       Arena *arena)
{
    TextList columns = {0};
    TextList stored = {0};
    TextList given = {0};
    for (size_t i = 0; i < row_desc->width; i++) {
        const Column *column = row_desc->columns[i].column;
        texts_add(arena, &columns, column->name);
        texts_add(arena, &stored, session_format(session, arena, "t.%I", column->name));
        texts_add(arena, &given, session_format(session, arena, "v.c%z::%s", i, column->declared));
    }
    const char *table = own_rows(session, row_desc->table, arena);
    const char *stored_hash = postgresql_row_hash(session, row_desc->table, &columns, &stored, arena);
    const char *given_hash = postgresql_row_hash(session, row_desc->table, &columns, &given, arena);

    sql_add(sql,
            "DELETE FROM %s AS t USING (SELECT t.tableoid AS part, t.ctid AS address, w.copies,"
            " row_number() OVER (PARTITION BY w.image) AS place FROM (SELECT %s AS hash, ",
            table, given_hash ? given_hash : "0");
    add_image(sql, row_desc, &given);
    sql_add(sql,
            " AS image, pg_catalog.sum(v.c%z) AS copies FROM %s AS v GROUP BY 1, 2) AS w JOIN %s AS t"
            " ON %s = w.hash AND ",
            row_desc->width, source, table, stored_hash ? stored_hash : "0");
    add_image(sql, row_desc, &stored);
    sql_add(sql, " = w.image) AS d WHERE d.place <= d.copies AND t.ctid = d.address AND t.tableoid = d.part");
}

static void add_write(Sql *sql, const Session *session, const RowDesc *row_desc, WriteKind kind,
                      const Rows *rows, Arena *arena, ValueList *parameters)
{
    const char *source = statement_source(session, row_desc, kind, rows, arena, parameters);
    if (kind == WRITE_REMOVE)
        add_remove(sql, session, row_desc, source, arena);
    else
        statement_add_write(sql, session, row_desc, kind, source, clauses);
}

static bool write_rows(Session *session, const RowDesc *row_desc, WriteKind kind, const Rows *rows,
                       int64_t *changed, Error *error)
{
    Arena arena = {0};
    ValueList parameters = {0};
    bool ok = kind == WRITE_DELETE || kind == WRITE_REMOVE ||
              check_converted(session, row_desc, rows, &arena, error);
    if (ok && kind == WRITE_INSERT && postgresql_can_copy(session, row_desc)) {
        ok = postgresql_copy_rows(session, row_desc, rows, changed, error);
    } else if (ok) {
        Sql sql = session_sql(session);
        add_write(&sql, session, row_desc, kind, rows, &arena, &parameters);
        ok = statement_run(session, &sql, &parameters, changed, error);
    }
    arena_free(&arena);
    return ok;
}

typedef struct WritePipeline {
    const Session *session;
    const RowDesc *row_desc;
    WriteKind kind;
    RowSupply *supply;
    void *context;
    Arena arena; /* of the last statement */
} WritePipeline;

static bool supply_statement(void *context, Statement *next, Error *error)
{
    WritePipeline *pipeline = context;
    Rows rows;
    *next = (Statement){0};
    arena_reset(&pipeline->arena);
    if (!pipeline->supply(pipeline->context, &rows, error))
        return false;
    if (rows.count == 0)
        return true;
    Sql sql = session_sql(pipeline->session);
    ValueList parameters = {0};
    add_write(&sql, pipeline->session, pipeline->row_desc, pipeline->kind, &rows, &pipeline->arena,
              &parameters);
    *next = (Statement){sql_finish(&sql, &pipeline->arena), parameters.items, parameters.count};
    return true;
}

static bool can_write_all(const Session *session, const RowDesc *row_desc)
{
    bool can = session->address.native && !session->dry_run;
    for (size_t i = 0; can && i < row_desc->width; i++)
        can = !needs_check(&row_desc->columns[i]);
    return can;
}

static bool write_all(Session *session, const RowDesc *row_desc, WriteKind kind, RowSupply *supply,
                      void *context, int64_t *changed, Error *error)
{
    if (kind == WRITE_INSERT && postgresql_can_copy(session, row_desc))
        return postgresql_copy_all(session, row_desc, supply, context, changed, error);
    WritePipeline pipeline = {
        .session = session, .row_desc = row_desc, .kind = kind, .supply = supply, .context = context};
    const bool ok =
        connection_run_pipeline(&session->connection, supply_statement, &pipeline, changed, error);
    arena_free(&pipeline.arena);
    return ok || session_classify_error(session, error);
}

/*
 * The staging table's columns are named like those of a derived table of values, so the same statements can
 * read either.
 */
static bool stage(Session *session, const RowDesc *row_desc, Arena *arena, RowDesc *staging, Error *error)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "CREATE TABLE ");
    *staging = statement_add_stage(&sql, session, "pg_temp", row_desc, arena);
    sql_add(&sql, " ON COMMIT DROP");
    return session_execute_sql(session, &sql, NULL, error);
}

/*
 * Writes all tables in one statement, because even a foreign key that is not deferrable is checked only when
 * the statement ends.
 */
static bool write_staged(Session *session, const Staged *staged, size_t count, WriteKind kind, Error *error)
{
    Arena arena = {0};
    Sql sql = session_sql(session);
    sql_add(&sql, "WITH ");
    for (size_t i = 0; i < count; i++) {
        const RowDesc *row_desc = staged[i].row_desc;
        const char *source = session_format(session, &arena, "%T", &staged[i].stage->table->name);
        sql_add_item(&sql, i, ", ", "first_%z AS (", i);
        statement_add_write(&sql, session, row_desc, kind == WRITE_DELETE ? kind : WRITE_INSERT_MISSING,
                            source, clauses);
        sql_add(&sql, ")");
        if (kind != WRITE_DELETE && row_desc_is_updatable(row_desc)) {
            sql_add(&sql, ", second_%z AS (", i);
            statement_add_write(&sql, session, row_desc, WRITE_UPDATE, source, clauses);
            sql_add(&sql, ")");
        }
    }
    sql_add(&sql, " SELECT 1");
    arena_free(&arena);
    return session_execute_sql(session, &sql, NULL, error);
}

const RowOps postgresql_rows = {
    .fit = postgresql_fit,
    .validate = check_converted,
    .own_rows = own_rows,
    .literal_of = literal_of,
    .indexes_row_comparisons = true,
    .add_source = add_source,
    .most_values = SIZE_MAX,
    .write = write_rows,
    .can_write_all = can_write_all,
    .write_all = write_all,
    .defer_constraints = "SET CONSTRAINTS ALL DEFERRED",
    .lock_rows = "FOR NO KEY UPDATE OF t",
    .can_relay = postgresql_can_relay,
    .relay = postgresql_relay,
    .stage = stage,
    .write_staged = write_staged,
};
