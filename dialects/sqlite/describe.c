/* Reads tables from SQLite's own catalog. The ODBC catalog functions lose key order, partial indexes and
 * more. */
#include "dialects/sqlite/schema_index.h"
#include "dialects/sqlite/sqlite.h"

#include <string.h>

static const char WITHOUT_ROWID[] = "WITHOUT ROWID";

typedef struct TableReader {
    Session *session;
    Arena *arena;
    Table *table;
    Error *error;
    Definition own; /* the table's name and CREATE statement */
    DefinitionList indexes;
    TextList referring; /* this table if it has foreign keys, and those that may refer to it */
} TableReader;

static TableKind kind_of(const char *type)
{
    return text_equal(type, "view") ? TABLE_VIEW : text_equal(type, "virtual") ? TABLE_EXTERNAL : TABLE_PLAIN;
}

/* A change table that the user has named is recognised by its first columns. */
bool sqlite_list(Session *session, Arena *arena, Listing *listing, Error *error)
{
    Rows rows;
    *listing = (Listing){0};
    if (!session_query(
            session, arena, &rows, error,
            "SELECT name, type FROM pragma_table_list WHERE schema = 'main' AND type <> 'shadow'"
            " AND lower(name) NOT GLOB 'sqlite_*' AND upper(name) NOT GLOB 'IBMSNAP_*'"
            " AND name NOT IN (SELECT name FROM sqlite_master WHERE type = 'table' AND instr(sql, %L))"
            " ORDER BY name",
            "(" SQLITE_CHANGE_COLUMNS))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        *LIST_PUSH(arena, *listing) =
            (Listed){{session->default_schema, rows_text(&rows, i, 0)}, kind_of(rows_text(&rows, i, 1))};
    return true;
}

static bool read_sqlite_master(TableReader *reader, const char *name)
{
    enum {
        TYPE,
        NAME,
        SQL,
        IS_OWN,
        REFERS
    };
    Rows rows;
    if (!schema_index_query(reader->session, SCHEMA_NAMES(name), reader->arena, &rows, reader->error,
                            "SELECT type, name, sql, tbl_name = %L COLLATE NOCASE, sql LIKE '%%REFERENCES%%'"
                            " FROM sqlite_master WHERE tbl_name = %L COLLATE NOCASE"
                            " OR type = 'table' AND name NOT GLOB 'IBMSNAP_*' ORDER BY name",
                            name, name))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *type = rows_text(&rows, i, TYPE);
        const Definition object = {rows_text(&rows, i, NAME), rows_text(&rows, i, SQL)};
        if (text_equal(type, "table") && rows_flag(&rows, i, REFERS))
            texts_add(reader->arena, &reader->referring, object.name);
        if (text_equal(type, "index"))
            *LIST_PUSH(reader->arena, reader->indexes) = object;
        else if (text_equal(type, "trigger") && !text_starts_fold(object.name, "IBMSNAP_"))
            texts_add(reader->arena, &reader->table->triggers, object.name);
        else if (!text_equal(type, "trigger") && rows_flag(&rows, i, IS_OWN))
            reader->own = object;
    }
    return true;
}

static bool read_columns(const TableReader *reader, bool strict)
{
    enum {
        NAME,
        TYPE,
        NOT_NULL,
        DEFAULT,
        HIDDEN,
        IS_ROWID
    };
    enum {
        GENERATED_STORED = 3
    };
    Rows rows;
    const char *name = reader->table->name.name;
    if (!session_query(reader->session, reader->arena, &rows, reader->error,
                       "SELECT name, type, \"notnull\", dflt_value, hidden,"
                       " pk > 0 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(%L) WHERE origin = 'pk')"
                       " FROM pragma_table_xinfo(%L) WHERE hidden <> 1 ORDER BY cid",
                       name, name))
        return false;

    for (size_t i = 0; i < rows.count; i++) {
        Column *column = LIST_PUSH(reader->arena, reader->table->columns);
        column->name = rows_text(&rows, i, NAME);
        column->declared = rows_text(&rows, i, TYPE);
        column->not_null = rows_flag(&rows, i, NOT_NULL) || rows_flag(&rows, i, IS_ROWID);
        column->stored = rows_integer(&rows, i, HIDDEN) == GENERATED_STORED;
        sqlite_read_type(column, strict);
        column->traits = sqlite_encoding_traits(reader->session);
        if (rows_text(&rows, i, DEFAULT))
            sqlite_read_default(rows_text(&rows, i, DEFAULT), column, reader->arena);
        if (!rows_flag(&rows, i, IS_ROWID))
            continue;

        /* An INTEGER PRIMARY KEY is an alias of the rowid, and has no index in the catalog. */
        column->identity = IDENTITY_DEFAULT;
        column->not_null_sql = rows_flag(&rows, i, NOT_NULL) ? NULL : "";
        Index *key = LIST_PUSH(reader->arena, reader->table->indexes);
        *key = index_on(&(TextList){&column->name, 1}, reader->arena);
        key->primary = key->unique = key->is_constraint = true;
    }
    return true;
}

/* The index's CREATE statement; NULL for the index of a constraint. */
static const char *index_text(const TableReader *reader, const char *name)
{
    for (size_t i = 0; i < reader->indexes.count; i++)
        if (text_equal(reader->indexes.items[i].name, name))
            return reader->indexes.items[i].sql;
    return NULL;
}

/* The collation of an index term, quoted; NULL where it is the same as the column's. */
static const char *term_collation(const TableReader *reader, const char *name, const char *collation)
{
    const Column *column = name ? table_column(reader->table, name) : NULL;
    const char *quoted = session_format(reader->session, reader->arena, "%I", collation);
    return text_equal_fold(quoted, column && column->collation ? column->collation : "\"BINARY\"") ? NULL
                                                                                                   : quoted;
}

static bool read_indexes(const TableReader *reader)
{
    enum {
        NAME,
        UNIQUE,
        ORIGIN,
        COLUMN,
        DESCENDING,
        COLLATION,
        POSITION
    };
    Rows rows;
    if (!session_query(reader->session, reader->arena, &rows, reader->error,
                       "SELECT l.name, l.\"unique\", l.origin, x.name, x.\"desc\", x.coll, x.seqno"
                       " FROM pragma_index_list(%L) AS l, pragma_index_xinfo(l.name) AS x"
                       " WHERE x.\"key\" ORDER BY l.seq DESC, x.seqno",
                       reader->table->name.name))
        return false;

    for (size_t i = 0; i < rows.count;) {
        const char *sql = index_text(reader, rows_text(&rows, i, NAME));
        Index *index = LIST_PUSH(reader->arena, reader->table->indexes);
        index->name = sql ? rows_text(&rows, i, NAME) : NULL;
        index->unique = rows_flag(&rows, i, UNIQUE);
        index->primary = text_equal(rows_text(&rows, i, ORIGIN), "pk");
        index->is_constraint = !sql;

        do {
            const char *column = rows_text(&rows, i, COLUMN);
            *LIST_PUSH(reader->arena, index->terms) =
                (IndexTerm){.column = column,
                            .collation = term_collation(reader, column, rows_text(&rows, i, COLLATION)),
                            .descending = rows_flag(&rows, i, DESCENDING)};
        } while (++i < rows.count && rows_integer(&rows, i, POSITION) > 0);
        if (sql)
            sqlite_read_index_text(sql, index, reader->arena);
    }
    return true;
}

static Action action_of(const char *text)
{
    static const char *const names[] = {"NO ACTION", "RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(text, names[i]))
            return (Action)i;
    return ACTION_NONE;
}

/* A REFERENCES clause keeps its names as they were typed, and may leave the parent's columns out. */
static bool query_foreign_keys(const TableReader *reader, Rows *rows)
{
    const char *name = reader->table->name.name;
    Sql children = session_sql(reader->session);
    for (size_t i = 0; i < reader->referring.count; i++)
        sql_add_item(&children, i, ", ", "(%L)", reader->referring.items[i]);
    return session_query(
        reader->session, reader->arena, rows, reader->error,
        "SELECT m.column1, f.\"table\","
        " f.seq, f.\"from\","
        " coalesce((SELECT name FROM pragma_table_xinfo(f.\"table\")"
        "  WHERE coalesce(name = f.\"to\" COLLATE NOCASE, pk = f.seq + 1)), f.\"to\", ''),"
        " f.on_delete, f.on_update"
        " FROM (VALUES %s) AS m, pragma_foreign_key_list(m.column1) AS f"
        " WHERE m.column1 = %L OR f.\"table\" = %L COLLATE NOCASE ORDER BY m.column1, f.id DESC, f.seq",
        sql_finish(&children, reader->arena), name, name);
}

static bool find_spelling(const TableReader *reader, const char **name)
{
    Rows rows;
    if (!schema_index_query(
            reader->session, SCHEMA_NAMES(*name), reader->arena, &rows, reader->error,
            "SELECT name FROM sqlite_master WHERE name = %L COLLATE NOCASE AND type IN ('table', 'view')",
            *name))
        return false;
    *name = rows.count > 0 ? rows_text(&rows, 0, 0) : *name;
    return true;
}

static bool read_foreign_keys(const TableReader *reader)
{
    enum {
        CHILD,
        PARENT,
        POSITION,
        COLUMN,
        PARENT_COLUMN,
        ON_DELETE,
        ON_UPDATE
    };
    Table *table = reader->table;
    Rows rows = {0};
    if (reader->referring.count > 0 && !query_foreign_keys(reader, &rows))
        return false;
    for (size_t i = 0; i < rows.count;) {
        ForeignKey key = {.child = {table->name.schema, rows_text(&rows, i, CHILD)},
                          .parent = {table->name.schema, rows_text(&rows, i, PARENT)},
                          .on_delete = action_of(rows_text(&rows, i, ON_DELETE)),
                          .on_update = action_of(rows_text(&rows, i, ON_UPDATE))};
        do {
            texts_add(reader->arena, &key.columns, rows_text(&rows, i, COLUMN));
            texts_add(reader->arena, &key.parent_columns, rows_text(&rows, i, PARENT_COLUMN));
        } while (++i < rows.count && rows_integer(&rows, i, POSITION) > 0);
        if (text_equal_fold(key.parent.name, table->name.name))
            key.parent = table->name;
        else if (!find_spelling(reader, &key.parent.name))
            return false;
        if (name_equal(&key.child, &table->name))
            *LIST_PUSH(reader->arena, table->foreign_keys) = key;
        if (name_equal(&key.parent, &table->name))
            *LIST_PUSH(reader->arena, table->referenced_by) = key;
    }
    return true;
}

static bool read_counter(const TableReader *reader)
{
    for (size_t i = 0; i < reader->table->columns.count; i++) {
        Column *column = &reader->table->columns.items[i];
        if (column->identity == IDENTITY_NEVER_REUSED)
            return session_query_integer(reader->session, &column->counter, reader->error,
                                         "SELECT seq FROM sqlite_sequence WHERE name = %L",
                                         reader->table->name.name);
    }
    return true;
}

static bool read_definition(const TableReader *reader, bool strict)
{
    Table *table = reader->table;
    if (!read_columns(reader, strict) || !read_foreign_keys(reader))
        return false;
    if (table->kind == TABLE_PLAIN)
        sqlite_read_table_text(reader->own.sql, table, reader->arena);
    if (table->kind == TABLE_EXTERNAL)
        table->uncapturable = "it is a virtual table, which can have no triggers";
    /* The key of a table without a rowid has no row in sqlite_master. */
    if (((reader->indexes.count > 0 || !sqlite_has_rowid(table)) && !read_indexes(reader)) ||
        !read_counter(reader))
        return false;
    if (table->kind == TABLE_PLAIN)
        sqlite_read_key_text(reader->own.sql, table, reader->arena);
    if (!table->uncapturable && sqlite_row_identity(table, reader->arena).count == 0)
        table->uncapturable = "its columns hide all three names of the rowid";
    return true;
}

/* Whether the word is among the options that follow a table's columns. */
static bool has_option(const char *sql, const char *word)
{
    Token token = token_first(sql, TOKENS_BRACKETS);
    while (token.kind != TOKEN_END && !token_is(token, "("))
        token = token_next(token);
    for (token = token_closing(token); token.kind != TOKEN_END; token = token_next(token))
        if (token_is(token, word))
            return true;
    return false;
}

static bool describe(Session *session, const Name *name, Arena *arena, Table **described, Error *error)
{
    Table *table = ARENA_NEW(arena, Table);
    TableReader reader = {.session = session, .arena = arena, .table = table, .error = error};
    *described = NULL;
    if (!read_sqlite_master(&reader, name->name))
        return false;
    const char *sql = reader.own.sql;
    if (!sql)
        return true;

    table->name = (Name){session->default_schema, reader.own.name};
    table->kind =
        kind_of(text_lower(arena, token_value(token_next(token_first(sql, TOKENS_BRACKETS)), arena)));
    const bool strict = table->kind == TABLE_PLAIN && has_option(sql, "STRICT");
    if (table->kind == TABLE_PLAIN && has_option(sql, "WITHOUT"))
        table->options = strict ? arena_format(arena, "%s, STRICT", WITHOUT_ROWID) : WITHOUT_ROWID;
    else if (strict)
        table->options = "STRICT";
    if (!read_definition(&reader, strict))
        return false;
    *described = table;
    return true;
}

bool sqlite_describe(Session *session, const Name *name, Arena *arena, Table **table, Error *error)
{
    return describe(session, name, arena, table, error) &&
           (!*table || sqlite_drop_unreadable_columns(session, *table, arena, error));
}

bool sqlite_describe_all_columns(Session *session, const Name *name, Arena *arena, Table **table,
                                 Error *error)
{
    return describe(session, name, arena, table, error) &&
           (*table || FAIL(error, MSG_NO_TABLE, "%s has no table %s", session->address.label, name->name));
}

bool sqlite_has_rowid(const Table *table)
{
    return !table->options || !text_starts(table->options, WITHOUT_ROWID);
}

TextList sqlite_row_identity(const Table *table, Arena *arena)
{
    static const char *const rowid_names[] = {"rowid", "_rowid_", "oid"};
    if (!sqlite_has_rowid(table))
        return index_columns(table_key(table), arena);

    TextList identity = {0};
    for (size_t n = 0; n < COUNT_OF(rowid_names) && identity.count == 0; n++) {
        bool hidden = false;
        for (size_t i = 0; i < table->columns.count; i++)
            hidden = hidden || text_equal_fold(table->columns.items[i].name, rowid_names[n]);
        if (!hidden)
            texts_add(arena, &identity, rowid_names[n]);
    }
    return identity;
}
