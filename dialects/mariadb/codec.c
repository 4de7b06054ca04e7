/*
 * Reads exact values in bounded memory, through a driver that buffers every result whole. So no query may
 * return more than one page. Most results fit the first page. For the others:
 *
 *   - A query on one table with a primary key is run again page by page, in the order of that key.
 *   - Any other result is copied into a temporary table on the server, which is then read in that way. A loop
 *     copies it, because INSERT ... SELECT would lock the rows and ignore the transaction's snapshot.
 *
 * A page is also limited in bytes. A row that exceeds its share of them arrives with its size and without its
 * long values, and is read again at the start of a shorter page.
 *
 * The driver's cost depends more on the number of values than on their bytes. So a row's numbers, times and
 * size are packed into one comma-separated value.
 */
#include "dialects/mariadb/mariadb.h"

#include "dialects/cursor.h"

#include <stdlib.h>
#include <string.h>

#define PACKED_NULL "~"

enum {
    PAGE_BYTES = 4 * 1024 * 1024,
    FIRST_ROWS = 2048,
    VALUE_OVERHEAD = 64,
    LONGEST_SHORT = 255 /* characters of a text that is not worth measuring */
};

struct Pager {
    Arena arena;
    Session *session;
    const Selection *selection;
    TextList values;  /* the selection's fields, and then the key's */
    const char *size; /* an expression for the size of a row's long values */
    const char *from;
    const char *locking; /* the clause that ends the selection, and must follow a LIMIT; or empty */
    struct {
        Field *items;
        size_t count;
    } key;
    const char *spill;
    Buffer after;  /* a condition for the rows that follow the page; empty before the first */
    size_t wanted; /* rows of the next page */
    Batch page;    /* each row ends with the size of its long values */
    size_t usable;
    size_t taken;
    bool last;
};

static bool fail_type_changed(const Pager *p, Error *error)
{
    return FAIL(error, MSG_UNREADABLE, "%s: a row does not have the types that its table had a moment ago",
                p->session->address.label);
}

/* Text fails to decode only where the server could not send its bytes. */
static bool fail_to_decode(const Pager *p, const Field *field, Error *error)
{
    if (field->type.kind != TYPE_TEXT)
        return fail_type_changed(p, error);
    error_set(error, MSG_UNREADABLE, "%s: a value of %s is larger than the server's max_allowed_packet",
              p->session->address.label, field->sql);
    return FAIL_ADVISING(error, "Raise max_allowed_packet on %s.", p->session->address.label);
}

static bool is_long(const Pager *p, size_t i)
{
    if (i >= p->selection->fields.count)
        return false;
    const Type *type = &p->selection->fields.items[i].type;
    return type->kind == TYPE_TEXT
               ? type->length == 0 || type->length > LONGEST_SHORT
               : type->kind == TYPE_ANY || type->kind == TYPE_BYTES || type->kind == TYPE_JSON;
}

static void set_size_expression(Pager *p)
{
    Sql sql = session_sql(p->session);
    sql_add(&sql, "0");
    for (size_t i = 0; i < p->values.count; i++)
        if (is_long(p, i))
            sql_add(&sql, " + coalesce(length(%s), 0)", p->values.items[i]);
    p->size = sql_finish(&sql, &p->arena);
}

static size_t size_at(const Pager *p, size_t row)
{
    return (size_t)rows_integer(&p->page.rows, row, p->values.count);
}

static size_t most_rows(const Pager *p)
{
    size_t row_bytes = VALUE_OVERHEAD * (p->values.count + 1);
    for (size_t i = 0; i < p->selection->fields.count; i++) {
        const Type *type = &p->selection->fields.items[i].type;
        row_bytes += type->kind == TYPE_TEXT && !is_long(p, i) ? (size_t)type->length : 0;
    }
    return PAGE_BYTES / row_bytes + 1;
}

/*
 * Whether value i goes into the comma-separated list, because its text has no comma. The index after the last
 * value is the row's size.
 */
static bool is_packed(const Pager *p, size_t i)
{
    const size_t fields = p->selection->fields.count;
    if (i == p->values.count)
        return true;
    const TypeKind kind = (i < fields ? p->selection->fields.items[i] : p->key.items[i - fields]).type.kind;
    return (kind >= TYPE_BOOLEAN && kind <= TYPE_FLOAT) || (kind >= TYPE_DATE && kind <= TYPE_INSTANT);
}

/* Adds the select list: the comma-separated values, and then the others. Returns the number of columns. */
static size_t add_values(const Pager *p, Sql *sql, size_t share)
{
    size_t count = 1;
    sql_add(sql, "concat_ws(',', ");
    for (size_t i = 0; i < p->values.count; i++)
        if (is_packed(p, i))
            sql_add(sql, "ifnull(%s, '" PACKED_NULL "'), ", p->values.items[i]);
    sql_add(sql, "%s)", p->size);
    for (size_t i = 0; i < p->values.count; i++) {
        count += !is_packed(p, i);
        if (share > 0 && is_long(p, i))
            sql_add(sql, ", if(length(%s) > %z, NULL, %s)", p->values.items[i], share, p->values.items[i]);
        else if (!is_packed(p, i))
            sql_add(sql, ", %s", p->values.items[i]);
    }
    return count;
}

/* Unpacks a fetched row into the page. The page owns the list's text, so it is split in place. */
static bool unpack_row(Pager *p, const Value *fetched)
{
    if (fetched->class == VALUE_NULL)
        return false;
    char *at = (char *)fetched->data;
    const char *const end = at + fetched->size;
    Value *row = batch_add(&p->page);
    for (size_t i = 0; i <= p->values.count; i++) {
        if (!is_packed(p, i)) {
            row[i] = *++fetched;
            continue;
        }
        const char *comma = memchr(at, ',', (size_t)(end - at));
        if ((comma == NULL) != (i == p->values.count))
            return false;
        const size_t size = (size_t)((comma ? comma : end) - at);
        at[size] = '\0';
        row[i] = size == 1 && *at == *PACKED_NULL ? (Value){0} : value_text(at, size);
        at += size + 1;
    }
    return true;
}

static bool fetch_page(Pager *p, const Statement *statement, size_t width, Error *error)
{
    const BatchLimits unlimited = {SIZE_MAX, SIZE_MAX};
    Batch fetched = batch_make(width, unlimited);
    Result *result = NULL;
    bool all = false;
    batch_free(&p->page);
    p->page = batch_make(p->values.count + 1, unlimited);
    bool ok = session_open_result(p->session, statement, &result, error) &&
              session_fetch(p->session, result, &fetched, &all, error);
    session_finish(p->session, result);
    for (size_t r = 0; ok && r < fetched.rows.count; r++)
        ok = unpack_row(p, rows_at(&fetched.rows, r)) || fail_type_changed(p, error);
    p->page.arena = fetched.arena;
    fetched.arena = (Arena){0};
    batch_free(&fetched);
    return ok;
}

/*
 * Reads a page. A value longer than `share` bytes comes as NULL, unless `share` is 0. The page is usable up
 * to the first row that may have lost a value so.
 */
static bool read_page(Pager *p, size_t rows, size_t share, Error *error)
{
    Sql sql = session_sql(p->session);
    sql_add(&sql, "SELECT ");
    const size_t width = add_values(p, &sql, share);
    sql_add(&sql, " FROM %s", p->from);
    if (p->after.size > 0)
        sql_add(&sql, " AND (%s)", buffer_text(&p->after));
    for (size_t i = 0; i < p->key.count; i++)
        sql_add(&sql, i == 0 ? " ORDER BY %s" : ", %s", p->key.items[i].sql);
    sql_add(&sql, "\nLIMIT %z %s", rows, p->spill ? "" : p->locking);

    const ValueList *parameters = &p->selection->parameters;
    const Statement statement = {sql_text(&sql), parameters->items, p->spill ? 0 : parameters->count};
    const bool ok = fetch_page(p, &statement, width, error);
    sql_free(&sql);

    p->taken = p->usable = 0;
    while (ok && p->usable < p->page.rows.count && (share == 0 || size_at(p, p->usable) <= share))
        p->usable++;
    p->last = p->page.rows.count < rows && p->usable == p->page.rows.count;
    return ok;
}

/*
 * Tries to read the whole result as one page. If long values were left out but the sizes show that all fits,
 * it reads again without the limit.
 */
static bool read_first_page(Pager *p, Error *error)
{
    const size_t rows = most_rows(p) < FIRST_ROWS ? most_rows(p) : FIRST_ROWS;
    if (!read_page(p, rows, PAGE_BYTES / rows, error))
        return false;
    size_t total = 0;
    for (size_t r = 0; r < p->page.rows.count; r++)
        total += size_at(p, r);
    const size_t count = p->page.rows.count;
    return p->last || count >= rows || (total > PAGE_BYTES && count > 1) || read_page(p, count + 1, 0, error);
}

static bool has_word(Token token, const char *const *words, size_t count, bool outermost)
{
    for (; token.kind != TOKEN_END; token = token_next(outermost ? token_closing(token) : token))
        for (size_t i = 0; i < count; i++)
            if (token_is(token, words[i]))
                return true;
    return false;
}

/*
 * Whether the FROM text is "database"."table" alias with at most a WHERE clause, and no field uses a window
 * function.
 */
static bool reads_one_table(Pager *p, Name *table, Token *alias)
{
    static const char *const clauses[] = {"GROUP", "HAVING", "ORDER", "UNION", "WINDOW"};
    static const char *const windows[] = {"OVER"};
    const Token schema = token_first(p->from, TOKENS_BACKTICKS);
    const Token name = token_next(token_next(schema));
    *alias = token_is(token_next(name), "AS") ? token_next(token_next(name)) : token_next(name);
    const Token rest = token_next(*alias);
    if (schema.kind != TOKEN_QUOTED_NAME || !token_is(token_next(schema), ".") || alias->kind == TOKEN_END ||
        (rest.kind != TOKEN_END && !token_is(rest, "WHERE")) ||
        has_word(rest, clauses, COUNT_OF(clauses), true))
        return false;
    for (size_t i = 0; i < p->values.count; i++)
        if (has_word(token_first(p->values.items[i], TOKENS_BACKTICKS), windows, COUNT_OF(windows), false))
            return false;
    *table = (Name){token_value(schema, &p->arena), token_value(name, &p->arena)};
    return true;
}

/*
 * Whether a page can start after a value of this key column: its literals compare as its values sort, and it
 * reads back as it is stored.
 */
static bool can_resume_from(const Column *column)
{
    const TypeKind kind = column->type.kind;
    if (kind == TYPE_TEXT)
        return column->type.length > 0 &&
               (text_starts(column->collation, "utf8") || text_starts(column->collation, "latin1") ||
                text_starts(column->collation, "ascii"));
    if (kind == TYPE_BYTES)
        return mariadb_is_type(column, "binary") || mariadb_is_type(column, "varbinary");
    return kind != TYPE_FLOAT && kind != TYPE_OTHER && kind != TYPE_JSON && !mariadb_is_type(column, "bit") &&
           !mariadb_is_type(column, "year");
}

static bool find_key(Pager *p, Error *error)
{
    Session *session = p->session;
    Table table = {0};
    Token alias;
    Rows parts;
    if (!reads_one_table(p, &table.name, &alias))
        return true;
    if (!mariadb_read_columns(session, &table, &p->arena, error) ||
        !session_query(
            session, &p->arena, &parts, error,
            "SELECT COLUMN_NAME, SUB_PART IS NULL AND COLLATION = 'A' FROM information_schema.STATISTICS"
            " WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX",
            table.name.schema, table.name.name))
        return false;
    for (size_t i = 0; i < parts.count; i++) {
        const Column *column = table_column(&table, rows_text(&parts, i, 0));
        if (!column || !rows_flag(&parts, i, 1) || !can_resume_from(column))
            return true;
    }
    const char *name = token_value(alias, &p->arena);
    for (size_t i = 0; i < parts.count; i++) {
        const Column *column = table_column(&table, rows_text(&parts, i, 0));
        const Field field = {.sql = session_format(session, &p->arena, "%I.%I", name, column->name),
                             .type = column->type};
        *LIST_PUSH(&p->arena, p->key) = field;
        texts_add(&p->arena, &p->values, mariadb_select(&field, &p->arena));
    }
    const Token where = token_next(alias);
    if (parts.count > 0)
        p->from = session_format(session, &p->arena, "%T AS %I FORCE INDEX (PRIMARY) WHERE (%s\n)",
                                 &table.name, name, where.kind == TOKEN_END ? "1 = 1" : where.end);
    return true;
}

/*
 * Copies the result into a temporary table. uuid_short() numbers the rows, and keeps the copy out of a binary
 * log of mixed format.
 */
static bool spill(Pager *p, Error *error)
{
    Session *session = p->session;
    Arena *arena = &p->arena;
    const char *name = arena_format(arena, "dpr_spill_%zu", ++session->serial);
    Sql columns = session_sql(session);
    Sql selected = session_sql(session);
    Sql copied = session_sql(session);
    for (size_t i = 0; i < p->values.count; i++) {
        sql_add(&columns, ", v%z longblob", i);
        sql_add_item(&selected, i, ", ", "%s AS dpr_v%z", p->values.items[i], i);
        sql_add(&copied, ", dpr_row.dpr_v%z", i);
        p->values.items[i] = arena_format(arena, "v%zu", i);
    }
    const char *loop =
        session_format(session, arena,
                       "BEGIN NOT ATOMIC FOR dpr_row IN (SELECT %s FROM %s\n%s) DO"
                       " INSERT INTO %I VALUES (uuid_short()%s); END FOR; END",
                       sql_finish(&selected, arena), p->from, p->locking, name, sql_finish(&copied, arena));
    Rows none;
    if (!session_query(session, arena, &none, error,
                       MARIADB_ANY_ENGINE
                       "CREATE TEMPORARY TABLE %I (n bigint unsigned PRIMARY KEY%s) ENGINE = MyISAM",
                       name, sql_finish(&columns, arena))) {
        if (error->kind == ERROR_PERMISSION)
            error_prefix(error,
                         "a large result that has no primary key needs the right CREATE TEMPORARY TABLES");
        return false;
    }
    p->spill = name;
    p->from = session_format(session, arena, "%I WHERE 1 = 1", name);
    *LIST_PUSH(arena, p->key) = (Field){.sql = "n", .type = {.kind = TYPE_INTEGER}};
    texts_add(arena, &p->values, "concat(n)");
    set_size_expression(p);

    Result *result = NULL;
    const ValueList *parameters = &p->selection->parameters;
    const bool ok = session_open_result(session, &(Statement){loop, parameters->items, parameters->count},
                                        &result, error);
    session_finish(session, result);
    return ok;
}

/*
 * Sets the condition for the next page, as a > 1 OR a = 1 AND (b > 2 ...). For a comparison of row values the
 * server would scan the index from its start.
 */
static bool set_next_page_start(Pager *p, Error *error)
{
    const Value *fetched = rows_at(&p->page.rows, p->usable - 1) + p->selection->fields.count;
    Sql sql = session_sql(p->session);
    bool ok = true;
    for (size_t i = 0; ok && i < p->key.count; i++) {
        const Field *field = &p->key.items[i];
        Value value;
        ok = mariadb_decode(&field->type, &fetched[i], &value, &p->page.arena);
        sql_add(&sql, "%s > ", field->sql);
        mariadb_add_literal(&sql, &field->type, &value);
        if (i + 1 < p->key.count) {
            sql_add(&sql, " OR %s = ", field->sql);
            mariadb_add_literal(&sql, &field->type, &value);
            sql_add(&sql, " AND (");
        }
    }
    for (size_t i = 1; i < p->key.count; i++)
        sql_add(&sql, ")");
    buffer_free(&p->after);
    p->after = sql.text;
    return ok || fail_type_changed(p, error);
}

static bool read_next_page(Pager *p, Error *error)
{
    if (!read_page(p, p->wanted, p->wanted > 1 ? PAGE_BYTES / p->wanted : 0, error))
        return false;
    size_t largest = 1;
    for (size_t r = 0; r < p->page.rows.count && r <= p->usable; r++)
        largest = size_at(p, r) > largest ? size_at(p, r) : largest;
    const size_t by_size = PAGE_BYTES / (2 * largest);
    p->wanted = 4 * p->wanted < most_rows(p) ? 4 * p->wanted : most_rows(p);
    p->wanted = by_size == 0 ? 1 : by_size < p->wanted ? by_size : p->wanted;
    return p->usable == 0 || set_next_page_start(p, error);
}

static void close_cursor(Cursor *cursor)
{
    Pager *p = cursor->pager;
    Error ignored = {0};
    Rows none;
    if (p->spill &&
        !mariadb_try_query(p->session,
                           session_format(p->session, &p->arena, "DROP TEMPORARY TABLE %I", p->spill),
                           &p->arena, &none, &ignored))
        error_clear(&ignored);
    batch_free(&p->page);
    buffer_free(&p->after);
    arena_free(&p->arena);
    free(p);
}

static bool open_cursor(Cursor *cursor, Error *error)
{
    const Selection *selection = cursor->selection;
    Pager *p = cursor->pager = memory_zeroed(1, sizeof *p);
    *p = (Pager){.session = cursor->session, .selection = selection, .wanted = FIRST_ROWS};
    Token end = token_first(selection->from, TOKENS_BACKTICKS);
    while (end.kind != TOKEN_END && !(token_is(end, "FOR") && token_is(token_next(end), "UPDATE")))
        end = token_next(end);
    p->from = arena_copy(&p->arena, selection->from, (size_t)(end.start - selection->from));
    p->locking = end.start;
    for (size_t i = 0; i < selection->fields.count; i++)
        texts_add(&p->arena, &p->values, mariadb_select(&selection->fields.items[i], &p->arena));
    set_size_expression(p);
    if (read_first_page(p, error) &&
        (p->last || (find_key(p, error) && (p->key.count > 0 || spill(p, error))))) {
        p->usable = p->last ? p->usable : 0;
        return true;
    }
    close_cursor(cursor);
    return false;
}

static bool fetch(Cursor *cursor, Batch *batch, Error *error)
{
    Pager *p = cursor->pager;
    const Field *fields = cursor->selection->fields.items;
    while (!batch_is_full(batch) && !(p->last && p->taken == p->usable)) {
        if (p->taken == p->usable) {
            if (!read_next_page(p, error))
                return false;
            continue;
        }
        const Value *fetched = rows_at(&p->page.rows, p->taken++);
        Value *row = batch_add(batch);
        for (size_t i = 0; i < batch->rows.width; i++)
            if (!mariadb_decode(&fields[i].type, &fetched[i], &row[i], &batch->arena))
                return fail_to_decode(p, &fields[i], error);
    }
    cursor->done = p->last && p->taken == p->usable;
    return true;
}

const Codec mariadb_codec = {open_cursor, fetch, close_cursor};
