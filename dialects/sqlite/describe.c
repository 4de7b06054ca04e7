/* Reads tables from SQLite's own catalog. The ODBC catalog functions lose key order, partial indexes and
 * more. */
#include "dialects/sqlite/sqlite.h"

#include <string.h>

static const char WITHOUT_ROWID[] = "WITHOUT ROWID";

typedef struct Describer {
    Session *session;
    Arena *arena;
    Table *table;
    Error *error;
    const char *sql; /* that made the table */
    DefinitionList indexes;
    TextList referring; /* the tables whose foreign keys may lead from it or to it */
} Describer;

static TableKind kind_of(const char *type)
{
    return text_equal(type, "view") ? TABLE_VIEW : text_equal(type, "virtual") ? TABLE_EXTERNAL : TABLE_PLAIN;
}

/* A change table under a name of the user's choice is known by its table of notes. */
bool sqlite_list(Session *session, Arena *arena, Listing *listing, Error *error)
{
    Rows rows;
    *listing = (Listing){0};
    if (!session_query(session, arena, &rows, error,
                       "SELECT name, type FROM pragma_table_list WHERE schema = 'main' AND type <> 'shadow'"
                       " AND lower(name) NOT GLOB 'sqlite_*' AND upper(name) NOT GLOB 'IBMSNAP_*'"
                       " AND %L || name || %L NOT IN (SELECT name FROM sqlite_master) ORDER BY name",
                       SQLITE_OBJECT_PREFIX, SQLITE_NOTES_SUFFIX))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        *LIST_PUSH(arena, *listing) =
            (Listed){{session->default_schema, rows_text(&rows, i, 0)}, kind_of(rows_text(&rows, i, 1))};
    return true;
}

/*
 * sqlite_master has no index, and capture adds ten rows to it for each table, so it is read only once.
 * Asking every table for its foreign keys would be slower still, so their text is searched.
 */
static bool read_master(Describer *d, const char *name)
{
    enum {
        TYPE,
        NAME,
        SQL,
        IS_OWN,
        REFERS
    };
    const char *pattern = arena_format(d->arena, "%%REFERENCES%%%.*s%%", (int)strcspn(name, "\"'`"), name);
    Rows rows;
    if (!session_query(d->session, d->arena, &rows, d->error,
                       "SELECT type, name, sql, tbl_name = %L COLLATE NOCASE, sql LIKE '%%REFERENCES%%'"
                       " FROM sqlite_master WHERE tbl_name = %L COLLATE NOCASE"
                       " OR type = 'table' AND name NOT GLOB 'IBMSNAP_*' AND sql LIKE %L ORDER BY name",
                       name, name, pattern))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char *type = rows_text(&rows, i, TYPE);
        const Definition object = {rows_text(&rows, i, NAME), rows_text(&rows, i, SQL)};
        if (text_equal(type, "table") && rows_flag(&rows, i, REFERS))
            texts_add(d->arena, &d->referring, object.name);
        if (text_equal(type, "index"))
            *LIST_PUSH(d->arena, d->indexes) = object;
        else if (text_equal(type, "trigger") && !text_starts_fold(object.name, "IBMSNAP_"))
            texts_add(d->arena, &d->table->triggers, object.name);
        else if (!text_equal(type, "trigger") && rows_flag(&rows, i, IS_OWN))
            d->sql = object.sql;
    }
    return true;
}

static bool read_columns(const Describer *d, bool strict)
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
    const char *name = d->table->name.name;
    if (!session_query(d->session, d->arena, &rows, d->error,
                       "SELECT name, type, \"notnull\", dflt_value, hidden,"
                       " pk > 0 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(%L) WHERE origin = 'pk')"
                       " FROM pragma_table_xinfo(%L) WHERE hidden <> 1 ORDER BY cid",
                       name, name))
        return false;

    for (size_t i = 0; i < rows.count; i++) {
        Column *column = LIST_PUSH(d->arena, d->table->columns);
        column->name = rows_text(&rows, i, NAME);
        column->declared = rows_text(&rows, i, TYPE);
        column->not_null = rows_flag(&rows, i, NOT_NULL) || rows_flag(&rows, i, IS_ROWID);
        column->stored = rows_integer(&rows, i, HIDDEN) == GENERATED_STORED;
        sqlite_read_type(column, strict);
        column->traits = sqlite_encoding_traits(d->session);
        if (rows_text(&rows, i, DEFAULT))
            sqlite_read_default(rows_text(&rows, i, DEFAULT), column, d->arena);
        if (!rows_flag(&rows, i, IS_ROWID))
            continue;

        /* The rowid under another name has no index of its own. */
        column->identity = IDENTITY_DEFAULT;
        column->not_null_sql = rows_flag(&rows, i, NOT_NULL) ? NULL : "";
        Index *key = LIST_PUSH(d->arena, d->table->indexes);
        *key = index_on(&(TextList){&column->name, 1}, d->arena);
        key->primary = key->unique = key->is_constraint = true;
    }
    return true;
}

/* NULL for that of a constraint. */
static const char *index_text(const Describer *d, const char *name)
{
    for (size_t i = 0; i < d->indexes.count; i++)
        if (text_equal(d->indexes.items[i].name, name))
            return d->indexes.items[i].sql;
    return NULL;
}

/* NULL where it is the column's own. */
static const char *term_collation(const Describer *d, const char *name, const char *collation)
{
    const Column *column = name ? table_column(d->table, name) : NULL;
    const char *quoted = session_format(d->session, d->arena, "%I", collation);
    return text_equal_fold(quoted, column && column->collation ? column->collation : "\"BINARY\"") ? NULL
                                                                                                   : quoted;
}

static bool read_indexes(const Describer *d)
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
    if (!session_query(d->session, d->arena, &rows, d->error,
                       "SELECT l.name, l.\"unique\", l.origin, x.name, x.\"desc\", x.coll, x.seqno"
                       " FROM pragma_index_list(%L) AS l, pragma_index_xinfo(l.name) AS x"
                       " WHERE x.\"key\" ORDER BY l.seq DESC, x.seqno",
                       d->table->name.name))
        return false;

    for (size_t i = 0; i < rows.count;) {
        const char *sql = index_text(d, rows_text(&rows, i, NAME));
        Index *index = LIST_PUSH(d->arena, d->table->indexes);
        index->name = sql ? rows_text(&rows, i, NAME) : NULL;
        index->unique = rows_flag(&rows, i, UNIQUE);
        index->primary = text_equal(rows_text(&rows, i, ORIGIN), "pk");
        index->is_constraint = !sql;

        do {
            const char *column = rows_text(&rows, i, COLUMN);
            *LIST_PUSH(d->arena, index->terms) =
                (IndexTerm){.column = column,
                            .collation = term_collation(d, column, rows_text(&rows, i, COLLATION)),
                            .descending = rows_flag(&rows, i, DESCENDING)};
        } while (++i < rows.count && rows_integer(&rows, i, POSITION) > 0);
        if (sql)
            sqlite_read_index_text(sql, index, d->arena);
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
static bool query_foreign_keys(const Describer *d, Rows *rows)
{
    const char *name = d->table->name.name;
    Sql children = session_sql(d->session);
    for (size_t i = 0; i < d->referring.count; i++)
        sql_add_item(&children, i, ", ", "(%L)", d->referring.items[i]);
    return session_query(
        d->session, d->arena, rows, d->error,
        "SELECT m.column1, coalesce((SELECT name FROM pragma_table_list(f.\"table\")), f.\"table\"),"
        " f.seq, f.\"from\","
        " coalesce((SELECT name FROM pragma_table_xinfo(f.\"table\")"
        "  WHERE coalesce(name = f.\"to\" COLLATE NOCASE, pk = f.seq + 1)), f.\"to\", ''),"
        " f.on_delete, f.on_update"
        " FROM (VALUES %s) AS m, pragma_foreign_key_list(m.column1) AS f"
        " WHERE m.column1 = %L OR f.\"table\" = %L COLLATE NOCASE ORDER BY m.column1, f.id DESC, f.seq",
        sql_finish(&children, d->arena), name, name);
}

static bool read_foreign_keys(const Describer *d)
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
    Table *table = d->table;
    Rows rows = {0};
    if (d->referring.count > 0 && !query_foreign_keys(d, &rows))
        return false;
    for (size_t i = 0; i < rows.count;) {
        ForeignKey key = {.child = {table->name.schema, rows_text(&rows, i, CHILD)},
                          .parent = {table->name.schema, rows_text(&rows, i, PARENT)},
                          .on_delete = action_of(rows_text(&rows, i, ON_DELETE)),
                          .on_update = action_of(rows_text(&rows, i, ON_UPDATE))};
        do {
            texts_add(d->arena, &key.columns, rows_text(&rows, i, COLUMN));
            texts_add(d->arena, &key.parent_columns, rows_text(&rows, i, PARENT_COLUMN));
        } while (++i < rows.count && rows_integer(&rows, i, POSITION) > 0);
        if (name_equal(&key.child, &table->name))
            *LIST_PUSH(d->arena, table->foreign_keys) = key;
        if (name_equal(&key.parent, &table->name))
            *LIST_PUSH(d->arena, table->referenced_by) = key;
    }
    return true;
}

static bool read_counter(const Describer *d)
{
    for (size_t i = 0; i < d->table->columns.count; i++) {
        Column *column = &d->table->columns.items[i];
        if (column->identity == IDENTITY_NEVER_REUSED)
            return session_query_integer(d->session, &column->counter, d->error,
                                         "SELECT seq FROM sqlite_sequence WHERE name = %L",
                                         d->table->name.name);
    }
    return true;
}

static bool read_parts(const Describer *d, bool strict)
{
    Table *table = d->table;
    if (!read_columns(d, strict) || !read_foreign_keys(d))
        return false;
    if (table->kind == TABLE_PLAIN)
        sqlite_read_table_text(d->sql, table, d->arena);
    if (table->kind == TABLE_EXTERNAL)
        table->uncapturable = "it is a virtual table, which can have no triggers";
    /* The key of a table without a rowid has no row in sqlite_master. */
    if (((d->indexes.count > 0 || !sqlite_has_rowid(table)) && !read_indexes(d)) || !read_counter(d))
        return false;
    if (table->kind == TABLE_PLAIN)
        sqlite_read_key_text(d->sql, table, d->arena);
    if (!table->uncapturable && sqlite_row_identity(table, d->arena).count == 0)
        table->uncapturable = "its columns hide all three names of the rowid";
    return true;
}

static bool describe(Session *session, const Name *name, Arena *arena, Table **described, Error *error)
{
    enum {
        NAME,
        TYPE,
        NO_ROWID,
        STRICT
    };
    Table *table = ARENA_NEW(arena, Table);
    Describer describer = {.session = session, .arena = arena, .table = table, .error = error};
    Rows found = {0};
    *described = NULL;
    if (!read_master(&describer, name->name))
        return false;
    if (describer.sql &&
        !session_query(session, arena, &found, error,
                       "SELECT name, type, wr, strict FROM pragma_table_list(%L) WHERE schema = 'main'",
                       name->name))
        return false;
    if (found.count == 0)
        return true;

    const bool strict = rows_flag(&found, 0, STRICT);
    table->name = (Name){session->default_schema, rows_text(&found, 0, NAME)};
    table->kind = kind_of(rows_text(&found, 0, TYPE));
    if (rows_flag(&found, 0, NO_ROWID))
        table->options = strict ? arena_format(arena, "%s, STRICT", WITHOUT_ROWID) : WITHOUT_ROWID;
    else if (strict)
        table->options = "STRICT";
    if (!read_parts(&describer, strict))
        return false;
    *described = table;
    return true;
}

bool sqlite_describe(Session *session, const Name *name, Arena *arena, Table **table, Error *error)
{
    return describe(session, name, arena, table, error) &&
           (!*table || sqlite_drop_unreadable_columns(session, *table, arena, error));
}

bool sqlite_describe_whole(Session *session, const Name *name, Arena *arena, Table **table, Error *error)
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
