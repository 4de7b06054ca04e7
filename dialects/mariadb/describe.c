/*
 * Describes tables from information_schema. Given a database and a table as constants, the server opens only
 * that table and respects letter case. So these queries never join information_schema's tables, which would
 * open all tables.
 */
#include "dialects/mariadb/show_create.h"

#include <string.h>

#define OF_TABLE " WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L"

static TableKind kind_of(const char *type)
{
    return strstr(type, "VIEW") ? TABLE_VIEW : TABLE_PLAIN;
}

/* Other databases are listed by their files alone, which does not open their tables. */
bool mariadb_list(Session *session, Arena *arena, Listing *listing, Error *error)
{
    enum {
        SCHEMA,
        NAME,
        TYPE,
        COMMENT
    };
    Rows rows;
    *listing = (Listing){.spans_databases = true};
    if (!session_query(
            session, arena, &rows, error,
            "SELECT * FROM (SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, TABLE_COMMENT"
            " FROM information_schema.TABLES WHERE TABLE_SCHEMA = %L UNION ALL SELECT TABLE_SCHEMA,"
            " TABLE_NAME, TABLE_TYPE, '' FROM information_schema.TABLES"
            " WHERE BINARY TABLE_SCHEMA NOT IN (%L, 'mysql', 'information_schema',"
            " 'performance_schema', 'sys')) AS t WHERE TABLE_TYPE NOT IN ('SEQUENCE', 'TEMPORARY')"
            " ORDER BY BINARY TABLE_SCHEMA, BINARY TABLE_NAME",
            session->default_schema, session->default_schema))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const Name name = {rows_text(&rows, i, SCHEMA), rows_text(&rows, i, NAME)};
        const char *comment = rows_text(&rows, i, COMMENT);
        bool hidden = text_starts_fold(name.name, MARIADB_OWN_PREFIX) ||
                      (comment && text_starts(comment, MARIADB_CHANGE_TABLE_COMMENT));
        if (!hidden && !mariadb_is_leftover(session, &name, comment, &hidden, error))
            return false;
        if (!hidden)
            *LIST_PUSH(arena, *listing) = (Listed){name, kind_of(rows_text(&rows, i, TYPE))};
    }
    return true;
}

enum {
    INFO_COMMENT,
    INFO_TYPE,
    INFO_ENGINE,
    INFO_ROWS,
    INFO_AUTO_INCREMENT
};

/*
 * Reads the table's row of information_schema.TABLES. There is none for a leftover, or for a table that this
 * transaction has dropped.
 */
static bool read_table_row(Session *session, const Name *name, Arena *arena, Rows *info, Error *error)
{
    bool gone = mariadb_find_deferred(session, DEFERRED_AFTER_COMMIT, name) != NULL;
    if (!session_query(session, arena, info, error,
                       "SELECT TABLE_COMMENT, TABLE_TYPE, ENGINE, TABLE_ROWS, AUTO_INCREMENT"
                       " FROM information_schema.TABLES" OF_TABLE,
                       name->schema ? name->schema : session->default_schema, name->name) ||
        (info->count > 0 && !gone &&
         !mariadb_is_leftover(session, name, rows_text(info, 0, INFO_COMMENT), &gone, error)))
        return false;
    info->count = gone ? 0 : info->count;
    return true;
}

bool mariadb_exists(Session *session, const Name *name, bool *exists, Error *error)
{
    Arena arena = {0};
    Rows info = {0};
    const bool ok = read_table_row(session, name, &arena, &info, error);
    *exists = info.count > 0;
    arena_free(&arena);
    return ok;
}

static void read_term_column(const CreateText *text, const char *name, Index *index, Arena *arena)
{
    for (size_t i = 0; i < text->columns.count; i++) {
        const ColumnText column = mariadb_split_column(text->columns.items[i], arena);
        if (text_equal(column.name, name) && column.generated)
            mariadb_read_term_column(column.generated, index, arena);
    }
}

/* An index on column prefixes has their lengths in its `definition`. */
static bool read_indexes(Session *session, const CreateText *text, Table *table, Arena *arena, Error *error)
{
    enum {
        NAME,
        NON_UNIQUE,
        KIND,
        COLUMN,
        PREFIX,
        ORDER
    };
    Rows rows;
    if (!session_query(session, arena, &rows, error,
                       "SELECT INDEX_NAME, NON_UNIQUE, INDEX_TYPE, COLUMN_NAME, SUB_PART, COLLATION"
                       " FROM information_schema.STATISTICS" OF_TABLE
                       " ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX",
                       table->name.schema, table->name.name))
        return false;
    for (size_t first = 0, i = 0; first < rows.count; first = i) {
        const char *name = rows_text(&rows, first, NAME);
        const char *kind = rows_text(&rows, first, KIND);
        Index index = {.primary = text_equal(name, "PRIMARY"),
                       .unique = !rows_flag(&rows, first, NON_UNIQUE),
                       .special = text_equal(kind, "FULLTEXT") || text_equal(kind, "SPATIAL")};
        index.name = index.primary ? NULL : name;
        index.is_constraint = index.unique;
        bool has_prefix = false;
        Sql terms = session_sql(session);
        for (; i < rows.count && text_equal(rows_text(&rows, i, NAME), name); i++) {
            const IndexTerm term = {.column = rows_text(&rows, i, COLUMN),
                                    .descending = text_equal(rows_text(&rows, i, ORDER), "D")};
            const bool is_prefix = rows_text(&rows, i, PREFIX) && !index.special;
            if (text_starts(term.column, MARIADB_TERM_PREFIX)) {
                index.is_constraint = false;
                read_term_column(text, term.column, &index, arena);
            }
            if (!table_column(table, term.column))
                continue;
            sql_add_item(&terms, index.terms.count, ", ", is_prefix ? "%I(%q)" : "%I", term.column,
                         rows_integer(&rows, i, PREFIX));
            sql_add(&terms, term.descending ? " DESC" : "");
            has_prefix = has_prefix || is_prefix;
            *LIST_PUSH(arena, index.terms) = term;
        }
        const char *list = sql_finish(&terms, arena);
        index.definition = has_prefix || index.special ? arena_format(arena, "(%s)", list) : NULL;
        if (index.terms.count > 0 && !text_equal(kind, "VECTOR"))
            *LIST_PUSH(arena, table->indexes) = index;
    }
    return true;
}

/* RESTRICT is the default, and the same as NO ACTION. */
static Action action_of(const char *rule)
{
    return text_equal(rule, "CASCADE")    ? ACTION_CASCADE
           : text_equal(rule, "SET NULL") ? ACTION_SET_NULL
                                          : ACTION_NONE;
}

/*
 * Reads the keys' ON DELETE and ON UPDATE rules. REFERENTIAL_CONSTRAINTS hides its rows from a login that may
 * only read. A hidden key is read from its child's SHOW CREATE TABLE if it involves the table `about`, or if
 * `about` is NULL.
 */
static bool read_actions(Session *session, const char *condition, const Name *about, Arena *arena,
                         ForeignKey *keys, size_t count, Error *error)
{
    Rows rows;
    if (!session_query(session, arena, &rows, error,
                       "SELECT TABLE_NAME, CONSTRAINT_NAME, DELETE_RULE, UPDATE_RULE"
                       " FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = %s",
                       condition))
        return false;
    for (ForeignKey *key = keys; key < keys + count; key++) {
        size_t i = 0;
        while (i < rows.count && !(text_equal(key->name, rows_text(&rows, i, 1)) &&
                                   text_equal(key->child.name, rows_text(&rows, i, 0))))
            i++;
        CreateText child;
        if (i < rows.count) {
            key->on_delete = action_of(rows_text(&rows, i, 2));
            key->on_update = action_of(rows_text(&rows, i, 3));
        } else if (!about || name_equal(about, &key->child) || name_equal(about, &key->parent)) {
            if (!mariadb_show_create(session, &key->child, arena, &child, error))
                return false;
            mariadb_read_actions(&child, key, arena);
        }
    }
    return true;
}

static bool read_keys(Session *session, const Name *children, const Name *about, Arena *arena,
                      ForeignKeyList *keys, Error *error)
{
    enum {
        NAME,
        CHILD,
        PARENT_SCHEMA,
        PARENT,
        COLUMN,
        PARENT_COLUMN,
        POSITION
    };
    const char *condition = session_format(session, arena, children->name ? "%L AND TABLE_NAME = %L" : "%L",
                                           children->schema, children->name);
    const size_t before = keys->count;
    Rows rows;
    if (!session_query(
            session, arena, &rows, error,
            "SELECT CONSTRAINT_NAME, TABLE_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, COLUMN_NAME,"
            " REFERENCED_COLUMN_NAME, ORDINAL_POSITION FROM information_schema.KEY_COLUMN_USAGE"
            " WHERE TABLE_SCHEMA = %s AND REFERENCED_TABLE_NAME IS NOT NULL"
            " ORDER BY BINARY TABLE_NAME, BINARY CONSTRAINT_NAME, ORDINAL_POSITION",
            condition))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        if (rows_integer(&rows, i, POSITION) == 1)
            *LIST_PUSH(arena, *keys) =
                (ForeignKey){.name = rows_text(&rows, i, NAME),
                             .child = {arena_text(arena, children->schema), rows_text(&rows, i, CHILD)},
                             .parent = {rows_text(&rows, i, PARENT_SCHEMA), rows_text(&rows, i, PARENT)}};
        ForeignKey *key = &keys->items[keys->count - 1];
        texts_add(arena, &key->columns, rows_text(&rows, i, COLUMN));
        texts_add(arena, &key->parent_columns, rows_text(&rows, i, PARENT_COLUMN));
    }
    return keys->count == before ||
           read_actions(session, condition, about, arena, keys->items + before, keys->count - before, error);
}

bool mariadb_read_foreign_keys(Session *session, const Name *children, Arena *arena, ForeignKeyList *keys,
                               Error *error)
{
    return read_keys(session, children, NULL, arena, keys, error);
}

bool mariadb_is_in_foreign_key(const Table *table, const char *column)
{
    bool found = false;
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        found = found || texts_find(&table->foreign_keys.items[i].columns, column) != NOT_FOUND;
    for (size_t i = 0; i < table->referenced_by.count; i++)
        found = found || texts_find(&table->referenced_by.items[i].parent_columns, column) != NOT_FOUND;
    return found;
}

void mariadb_keep_integers(Table *table)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        Column *column = &table->columns.items[i];
        if (column->type.kind == TYPE_INTEGER &&
            (column->identity != IDENTITY_NONE || mariadb_is_in_foreign_key(table, column->name)))
            column->type.precision = 0;
    }
}

/*
 * Reads the foreign keys from and to the table. Referring tables are looked for in its own database and in
 * the connected one.
 */
static bool read_references(Session *session, Table *table, Arena *arena, Error *error)
{
    ForeignKeyList all = {0};
    if (!read_keys(session, &(Name){table->name.schema, NULL}, &table->name, arena, &all, error) ||
        (!text_equal(table->name.schema, session->default_schema) &&
         !read_keys(session, &(Name){session->default_schema, NULL}, &table->name, arena, &all, error)))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        ForeignKey key = all.items[i];
        key.name = strstr(key.name, "_ibfk_") ? NULL : key.name;
        if (name_equal(&key.child, &table->name))
            *LIST_PUSH(arena, table->foreign_keys) = key;
        if (name_equal(&key.parent, &table->name))
            *LIST_PUSH(arena, table->referenced_by) = key;
    }
    mariadb_keep_integers(table);
    return true;
}

static bool read_triggers(Session *session, Table *table, Arena *arena, Error *error)
{
    Rows rows;
    if (!session_query(session, arena, &rows, error,
                       "SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = %L"
                       " AND EVENT_OBJECT_TABLE = %L ORDER BY 1",
                       table->name.schema, table->name.name))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        if (!text_starts(rows_text(&rows, i, 0), MARIADB_OWN_PREFIX))
            texts_add(arena, &table->triggers, rows_text(&rows, i, 0));
    return true;
}

bool mariadb_describe(Session *session, const Name *name, Arena *arena, Table **described, Error *error)
{
    Rows info;
    *described = NULL;
    if (!read_table_row(session, name, arena, &info, error))
        return false;
    if (info.count == 0)
        return true;

    Table *table = ARENA_NEW(arena, Table);
    const char *engine = rows_text(&info, 0, INFO_ENGINE);
    table->name = (Name){arena_text(arena, name->schema ? name->schema : session->default_schema),
                         arena_text(arena, name->name)};
    table->kind = kind_of(rows_text(&info, 0, INFO_TYPE));
    table->estimated_rows = rows_integer(&info, 0, INFO_ROWS);
    if (engine && !text_equal(engine, "InnoDB"))
        table->uncapturable = arena_format(
            arena, "its engine is %s, and only InnoDB has the transactions that dpr needs", engine);
    CreateText text = {0};
    if ((table->kind != TABLE_VIEW && !mariadb_show_create(session, &table->name, arena, &text, error)) ||
        !mariadb_describe_columns(session, &text, table, arena, error) ||
        !mariadb_read_repertoires(session, table, arena, error))
        return false;
    if (table->columns.count == 0)
        return FAIL(error, MSG_UNREADABLE, "%s: the columns of %s cannot be read: %s", session->address.label,
                    name->name, rows_text(&info, 0, INFO_COMMENT));
    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].identity != IDENTITY_NONE &&
            rows_integer(&info, 0, INFO_AUTO_INCREMENT) > 0)
            table->columns.items[i].counter = rows_integer(&info, 0, INFO_AUTO_INCREMENT) - 1;
    if (table->kind != TABLE_VIEW &&
        !(read_indexes(session, &text, table, arena, error) &&
          read_references(session, table, arena, error) && read_triggers(session, table, arena, error)))
        return false;
    if (table->kind != TABLE_VIEW)
        mariadb_read_properties(session, &text, table, arena);
    *described = table;
    return true;
}
