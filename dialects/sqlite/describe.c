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
        if (rows_text(&rows, i, DEFAULT))
            sqlite_read_default(rows_text(&rows, i, DEFAULT), column, d->arena);
        if (!rows_flag(&rows, i, IS_ROWID))
            continue;

        /* The rowid under another name has no index of its own. */
        column->identity = IDENTITY_DEFAULT;
        Index *key = LIST_PUSH(d->arena, d->table->indexes);
        *key = index_on(&(TextList){&column->name, 1}, d->arena);
        key->primary = key->unique = key->is_constraint = true;
    }
    return true;
}

static bool read_indexes(const Describer *d)
{
    enum {
        NAME,
        UNIQUE,
        ORIGIN,
        SQL,
        POSITION,
        COLUMN,
        DESCENDING,
        COLLATION,
        TERMS
    };
    Rows rows;
    if (!session_query(d->session, d->arena, &rows, d->error,
                       "SELECT l.name, l.\"unique\", l.origin,"
                       " (SELECT sql FROM sqlite_master WHERE type = 'index' AND name = l.name),"
                       " x.seqno, x.name, x.\"desc\", x.coll, count(*) OVER (PARTITION BY l.seq)"
                       " FROM pragma_index_list(%L) AS l, pragma_index_xinfo(l.name) AS x"
                       " WHERE x.\"key\" ORDER BY l.seq DESC, x.seqno",
                       d->table->name.name))
        return false;

    for (size_t i = 0; i < rows.count;) {
        const char *sql = rows_text(&rows, i, SQL);
        Index *index = LIST_PUSH(d->arena, d->table->indexes);
        index->name = sql ? rows_text(&rows, i, NAME) : NULL;
        index->unique = rows_flag(&rows, i, UNIQUE);
        index->primary = text_equal(rows_text(&rows, i, ORIGIN), "pk");
        index->is_constraint = !sql;

        for (const size_t end = i + (size_t)rows_integer(&rows, i, TERMS); i < end; i++) {
            IndexTerm *term = LIST_PUSH(d->arena, index->terms);
            term->column = rows_text(&rows, i, COLUMN);
            term->descending = rows_flag(&rows, i, DESCENDING);
            const Column *column = term->column ? table_column(d->table, term->column) : NULL;
            const char *collation =
                session_format(d->session, d->arena, "%I", rows_text(&rows, i, COLLATION));
            if (!text_equal_fold(collation, column && column->collation ? column->collation : "\"BINARY\""))
                term->collation = collation;
        }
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
static bool read_foreign_keys(const Describer *d, const char *condition, ForeignKeyList *keys)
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
    Rows rows;
    if (!session_query(
            d->session, d->arena, &rows, d->error,
            "SELECT m.name, coalesce((SELECT name FROM pragma_table_list(f.\"table\")), f.\"table\"),"
            " f.seq, f.\"from\","
            " coalesce((SELECT name FROM pragma_table_xinfo(f.\"table\")"
            "  WHERE coalesce(name = f.\"to\" COLLATE NOCASE, pk = f.seq + 1)), f.\"to\", ''),"
            " f.on_delete, f.on_update"
            " FROM sqlite_master AS m, pragma_foreign_key_list(m.name) AS f"
            " WHERE m.type = 'table' AND %s ORDER BY m.name, f.id DESC, f.seq",
            condition))
        return false;

    for (size_t i = 0; i < rows.count; i++) {
        if (rows_integer(&rows, i, POSITION) == 0)
            *LIST_PUSH(d->arena, *keys) = (ForeignKey){
                .child = {d->table->name.schema, rows_text(&rows, i, CHILD)},
                .parent = {d->table->name.schema, rows_text(&rows, i, PARENT)},
                .on_delete = action_of(rows_text(&rows, i, ON_DELETE)),
                .on_update = action_of(rows_text(&rows, i, ON_UPDATE)),
            };
        ForeignKey *key = &keys->items[keys->count - 1];
        texts_add(d->arena, &key->columns, rows_text(&rows, i, COLUMN));
        texts_add(d->arena, &key->parent_columns, rows_text(&rows, i, PARENT_COLUMN));
    }
    return true;
}

static bool read_references(const Describer *d)
{
    const char *name = d->table->name.name;
    /* Asking every table for its keys is slow where there are hundreds, so their text is searched first. */
    const char *unquoted_start = arena_copy(d->arena, name, strcspn(name, "\"'`"));
    return read_foreign_keys(d, session_format(d->session, d->arena, "m.name = %L", name),
                             &d->table->foreign_keys) &&
           read_foreign_keys(d,
                             session_format(d->session, d->arena,
                                            "m.sql LIKE '%%REFERENCES%%' AND instr(lower(m.sql), lower(%L))"
                                            " AND f.\"table\" = %L COLLATE NOCASE",
                                            unquoted_start, name),
                             &d->table->referenced_by);
}

static bool read_triggers(const Describer *d)
{
    Rows rows;
    if (!session_query(
            d->session, d->arena, &rows, d->error,
            "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = %L COLLATE NOCASE"
            " AND upper(name) NOT GLOB 'IBMSNAP_*' ORDER BY name",
            d->table->name.name))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        texts_add(d->arena, &d->table->triggers, rows_text(&rows, i, 0));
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

bool sqlite_describe(Session *session, const Name *name, Arena *arena, Table **described, Error *error)
{
    enum {
        NAME,
        TYPE,
        NO_ROWID,
        STRICT,
        SQL
    };
    Rows found;
    *described = NULL;
    /* In the other order, the pragma would go through all tables once for each of them. */
    if (!session_query(session, arena, &found, error,
                       "SELECT l.name, l.type, l.wr, l.strict, m.sql FROM pragma_table_list(%L) AS l"
                       " CROSS JOIN sqlite_master AS m ON m.name = l.name AND m.type IN ('table', 'view')"
                       " WHERE l.schema = 'main'",
                       name->name))
        return false;
    if (found.count == 0)
        return true;

    Table *table = ARENA_NEW(arena, Table);
    const Describer describer = {session, arena, table, error};
    const bool strict = rows_flag(&found, 0, STRICT);
    table->name = (Name){session->default_schema, rows_text(&found, 0, NAME)};
    table->kind = kind_of(rows_text(&found, 0, TYPE));
    if (rows_flag(&found, 0, NO_ROWID))
        table->options = strict ? arena_format(arena, "%s, STRICT", WITHOUT_ROWID) : WITHOUT_ROWID;
    else if (strict)
        table->options = "STRICT";

    if (!read_columns(&describer, strict) || !read_references(&describer))
        return false;
    if (table->kind == TABLE_PLAIN)
        sqlite_read_table_text(rows_text(&found, 0, SQL), table, arena);
    if (!read_indexes(&describer) || !read_triggers(&describer) || !read_counter(&describer))
        return false;

    if (table->kind == TABLE_EXTERNAL)
        table->uncapturable = "it is a virtual table, which can have no triggers";
    else if (sqlite_row_identity(table, arena).count == 0)
        table->uncapturable = "its columns hide all three names of the rowid";
    *described = table;
    return true;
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
