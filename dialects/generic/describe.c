/*
 * Describes tables through ODBC's catalog functions. The result columns are in ODBC's order, counted from 0.
 */
#include "dialects/generic/generic.h"

#include <stdlib.h>
#include <string.h>

enum {
    AT_SCHEMA = 1,
    AT_TABLE = 2
};

static bool query_catalog(Session *session, CatalogFunction function, const Name *name, Arena *arena,
                          Rows *rows, Error *error)
{
    const DriverInfo *driver_info = &generic_of(session)->driver_info;
    const Name asked = {driver_info->has_schemas ? name->schema : NULL, name->name};
    return driver_query_catalog(&session->connection, function, driver_info->catalog, &asked, arena, rows,
                                error) ||
           session_classify_error(session, error);
}

/*
 * Drivers treat the catalog's name as a pattern that ignores case, and so also return rows of other catalogs.
 */
static bool is_in_other_catalog(const Session *session, const Rows *rows, size_t row, size_t column)
{
    const char *own = generic_of(session)->driver_info.catalog;
    const char *catalog = rows_text(rows, row, column - 1);
    return own && catalog && *catalog && !text_equal(catalog, own);
}

/*
 * The table's name in a result row. The schema is at `column`, between the catalog and the table. A table of
 * another catalog gets that as its schema.
 */
static Name name_at(const Session *session, const Rows *rows, size_t row, size_t column)
{
    const char *schema = rows_text(rows, row, column);
    const char *name = rows_text(rows, row, column + 1);
    if (is_in_other_catalog(session, rows, row, column))
        schema = rows_text(rows, row, column - 1);
    else if (!generic_of(session)->driver_info.has_schemas || !schema || !*schema)
        schema = session->default_schema;
    return (Name){schema, name ? name : ""};
}

static bool row_is_for_table(const Session *session, const Rows *rows, size_t row, size_t column,
                             const Name *name)
{
    const Name found = name_at(session, rows, row, column);
    return name_equal(&found, name);
}

static bool is_system_table(const Session *session, const Name *name)
{
    Arena arena = {0};
    const char *system = generic_of(session)->quirks->system_schemas;
    const bool own = text_starts_fold(name->name, "IBMSNAP_") || text_equal_fold(name->schema, "ASN") ||
                     text_equal_fold(name->schema, "INFORMATION_SCHEMA") ||
                     (system && !text_equal(name->schema, session->default_schema) &&
                      strstr(system, arena_format(&arena, " %s ", name->schema)));
    arena_free(&arena);
    return own;
}

/* False for the system's tables, synonyms and the like. */
static bool kind_at(const Rows *rows, size_t row, TableKind *kind)
{
    enum {
        TYPE = 3
    };
    const char *type = rows_text(rows, row, TYPE);
    *kind = text_equal_fold(type, "VIEW") || text_equal_fold(type, "MATVIEW") ? TABLE_VIEW : TABLE_PLAIN;
    return *kind == TABLE_VIEW || text_equal_fold(type, "TABLE") || text_equal_fold(type, "BASE TABLE");
}

static int compare_listed(const void *a, const void *b)
{
    const Name *first = &((const Listed *)a)->name;
    const Name *second = &((const Listed *)b)->name;
    const int order = strcmp(first->schema, second->schema);
    return order ? order : strcmp(first->name, second->name);
}

bool generic_list(Session *session, Arena *arena, Listing *listing, Error *error)
{
    Rows rows;
    *listing = (Listing){0};
    if (!query_catalog(session, CATALOG_TABLES, &(Name){"%", "%"}, arena, &rows, error))
        return false;
    for (size_t r = 0; r < rows.count; r++) {
        Listed listed = {.name = name_at(session, &rows, r, AT_SCHEMA)};
        if (kind_at(&rows, r, &listed.kind) && !is_system_table(session, &listed.name) &&
            !is_in_other_catalog(session, &rows, r, AT_SCHEMA))
            *LIST_PUSH(arena, *listing) = listed;
    }
    if (listing->count > 0)
        qsort(listing->items, listing->count, sizeof *listing->items, compare_listed);
    return true;
}

bool generic_list_other_objects(Session *session, const NameList *tables, bool whole, Arena *arena,
                                TextList *objects, Error *error)
{
    (void)session, (void)tables, (void)whole, (void)error;
    texts_add(
        arena, objects,
        "any checks, triggers, collations, expressions of generated columns, comments, partitions, table"
        " options, sequences, routines and rights, which the generic dialect cannot see");
    return true;
}

/* Sets the table's name and kind. The name stays NULL if there is no such table. */
static bool find_table(Session *session, const Name *name, Arena *arena, Table *table, Error *error)
{
    Rows rows;
    if (!query_catalog(session, CATALOG_TABLES, name, arena, &rows, error))
        return false;
    for (size_t r = 0; r < rows.count && !text_equal(table->name.name, name->name); r++) {
        const Name found = name_at(session, &rows, r, AT_SCHEMA);
        const bool ignores_case = session->dialect->names_ignore_case;
        if (name_equal(&found, name) || (ignores_case && text_equal_fold(found.name, name->name) &&
                                         text_equal_fold(found.schema, name->schema))) {
            table->name = found;
            kind_at(&rows, r, &table->kind);
        }
    }
    return true;
}

static bool read_columns(Session *session, Table *table, Arena *arena, Error *error)
{
    enum {
        NAME = 3,
        CODE,
        TYPE_NAME,
        SIZE,
        DIGITS = 8,
        NULLABLE = 10,
        DEFAULT = 12
    };
    Rows rows;
    if (!query_catalog(session, CATALOG_COLUMNS, &table->name, arena, &rows, error))
        return false;
    for (size_t r = 0; r < rows.count; r++) {
        if (!row_is_for_table(session, &rows, r, AT_SCHEMA, &table->name) || !rows_text(&rows, r, NAME))
            continue;
        const char *type_name = rows_text(&rows, r, TYPE_NAME) ? rows_text(&rows, r, TYPE_NAME) : "";
        const DriverType type = {.name = type_name,
                                 .code = (int)rows_integer(&rows, r, CODE),
                                 .size = rows_integer(&rows, r, SIZE),
                                 .digits =
                                     rows_text(&rows, r, DIGITS) ? (int)rows_integer(&rows, r, DIGITS) : -1,
                                 .is_unsigned = text_contains_fold(type_name, "unsigned")};
        Column *column = LIST_PUSH(arena, table->columns);
        column->name = rows_text(&rows, r, NAME);
        column->not_null = text_equal(rows_text(&rows, r, NULLABLE), "0");
        generic_read_type(session, &type, column, arena);
        generic_read_default(rows_text(&rows, r, DEFAULT), column, arena);
        column->default_is_local =
            !generic_of(session)->quirks->clock_is_utc && column->type.kind != TYPE_INSTANT;
        if (text_contains_fold(type_name, "identity"))
            column->identity =
                generic_of(session)->quirks->has_identity_insert ? IDENTITY_ALWAYS : IDENTITY_DEFAULT;
    }
    return true;
}

static bool list_key_columns(Session *session, const Table *table, Arena *arena, TextList *columns,
                             Error *error)
{
    enum {
        COLUMN = 3,
        POSITION
    };
    const char *query = generic_of(session)->quirks->primary_key_query;
    Rows rows;
    if (query ? !session_query(session, arena, &rows, error, query, table->name.name)
              : !query_catalog(session, CATALOG_PRIMARY_KEY, &table->name, arena, &rows, error))
        return false;
    for (size_t r = 0; query && r < rows.count; r++)
        texts_add(arena, columns, rows_text(&rows, r, 0));
    for (size_t position = 0; !query && position <= rows.count; position++)
        for (size_t r = 0; r < rows.count; r++)
            if (rows_integer(&rows, r, POSITION) == (int64_t)position &&
                row_is_for_table(session, &rows, r, AT_SCHEMA, &table->name))
                texts_add(arena, columns, rows_text(&rows, r, COLUMN));
    return true;
}

static bool read_primary_key(Session *session, Table *table, Arena *arena, Error *error)
{
    TextList columns = {0};
    if (!list_key_columns(session, table, arena, &columns, error))
        return false;
    for (size_t i = 0; i < columns.count; i++)
        if (!columns.items[i] || !table_column(table, columns.items[i]))
            return true;
    if (columns.count > 0) {
        Index *index = LIST_PUSH(arena, table->indexes);
        *index = index_on(&columns, arena);
        index->primary = index->unique = index->is_constraint = true;
    }
    return true;
}

static bool repeats_primary_key(const Table *table, const Index *index)
{
    const Index *key = table->indexes.items;
    bool same =
        table->indexes.count > 0 && key->primary && index->unique && key->terms.count == index->terms.count;
    for (size_t i = 0; same && i < index->terms.count; i++)
        same = index->terms.items[i].column && index_has_column(key, index->terms.items[i].column);
    return same;
}

static bool read_indexes(Session *session, Table *table, Arena *arena, Error *error)
{
    enum {
        NOT_UNIQUE = 3,
        NAME = 5,
        POSITION = 7,
        COLUMN,
        ORDER,
        FILTER = 12
    };
    Rows rows;
    Table found = {0};
    if (!query_catalog(session, CATALOG_INDEXES, &table->name, arena, &rows, error))
        return false;
    for (size_t r = 0; r < rows.count; r++) {
        const char *name = rows_text(&rows, r, NAME);
        if (!name || rows_integer(&rows, r, POSITION) == 0 ||
            !row_is_for_table(session, &rows, r, AT_SCHEMA, &table->name))
            continue;
        size_t at = 0;
        while (at < found.indexes.count && !text_equal(found.indexes.items[at].name, name))
            at++;
        Index *index = at < found.indexes.count ? &found.indexes.items[at] : LIST_PUSH(arena, found.indexes);
        const char *column = rows_text(&rows, r, COLUMN);
        const char *filter = rows_text(&rows, r, FILTER);
        const bool plain = column && table_column(table, column);
        index->name = name;
        index->unique = !rows_flag(&rows, r, NOT_UNIQUE);
        index->where = filter && *filter ? filter : NULL;
        index->special = index->special || !plain || index->where;
        *LIST_PUSH(arena, index->terms) =
            (IndexTerm){.column = plain ? column : NULL,
                        .expression = plain    ? NULL
                                      : column ? column
                                               : "?",
                        .descending = text_equal(rows_text(&rows, r, ORDER), "D")};
    }
    for (size_t i = 0; i < found.indexes.count; i++)
        if (!repeats_primary_key(table, &found.indexes.items[i]))
            *LIST_PUSH(arena, table->indexes) = found.indexes.items[i];
    return true;
}

static Action action_at(const Rows *rows, size_t row, size_t column)
{
    /* RESTRICT is taken for NO ACTION: drivers confuse them, and few engines have both. */
    static const Action actions[] = {ACTION_CASCADE, ACTION_NONE, ACTION_SET_NULL, ACTION_NONE,
                                     ACTION_SET_DEFAULT};
    const int64_t rule = rows_integer(rows, row, column);
    return rows_text(rows, row, column) && rule >= 0 && rule < (int64_t)COUNT_OF(actions) ? actions[rule]
                                                                                          : ACTION_NONE;
}

/*
 * The rows of two foreign keys between the same tables may be interleaved. Returns the key that this row
 * continues, or a new one.
 */
static ForeignKey *key_to_continue(ForeignKeyList *keys, const ForeignKey *part, int64_t position,
                                   Arena *arena)
{
    for (size_t i = 0; position > 1 && i < keys->count; i++) {
        ForeignKey *key = &keys->items[i];
        if (text_equal(key->name, part->name) && name_equal(&key->child, &part->child) &&
            name_equal(&key->parent, &part->parent) && (int64_t)key->columns.count == position - 1)
            return key;
    }
    ForeignKey *key = LIST_PUSH(arena, *keys);
    *key = *part;
    return key;
}

static bool read_foreign_keys(Session *session, const Table *table, CatalogFunction function, Arena *arena,
                              ForeignKeyList *keys, Error *error)
{
    enum {
        PARENT = 1,
        PARENT_COLUMN = 3,
        CHILD = 5,
        CHILD_COLUMN = 7,
        POSITION,
        ON_UPDATE,
        ON_DELETE,
        NAME
    };
    Rows rows;
    if (!query_catalog(session, function, &table->name, arena, &rows, error))
        return false;
    for (size_t r = 0; r < rows.count; r++) {
        const char *name = rows_text(&rows, r, NAME);
        const char *column = rows_text(&rows, r, CHILD_COLUMN);
        const char *parent_column = rows_text(&rows, r, PARENT_COLUMN);
        if (!row_is_for_table(session, &rows, r, function == CATALOG_IMPORTED_KEYS ? CHILD : PARENT,
                              &table->name))
            continue;
        const ForeignKey part = {.name = name && *name ? name : NULL,
                                 .child = name_at(session, &rows, r, CHILD),
                                 .parent = name_at(session, &rows, r, PARENT),
                                 .on_delete = action_at(&rows, r, ON_DELETE),
                                 .on_update = action_at(&rows, r, ON_UPDATE)};
        ForeignKey *key = key_to_continue(keys, &part, rows_integer(&rows, r, POSITION), arena);
        texts_add(arena, &key->columns, column ? column : "");
        texts_add(arena, &key->parent_columns, parent_column ? parent_column : "");
    }
    return true;
}

/*
 * ODBC does not report collations, and many ignore case or trailing blanks. So text in a unique key is
 * assumed to compare inexactly.
 */
static void mark_text_keys_inexact(Table *table)
{
    for (size_t c = 0; c < table->columns.count; c++) {
        Column *column = &table->columns.items[c];
        for (size_t i = 0; column->type.kind == TYPE_TEXT && i < table->indexes.count; i++)
            if (table->indexes.items[i].unique && index_has_column(&table->indexes.items[i], column->name))
                column->loose = true;
    }
}

static bool read_keys(Session *session, Table *table, Arena *arena, Error *error)
{
    return read_primary_key(session, table, arena, error) && read_indexes(session, table, arena, error) &&
           read_foreign_keys(session, table, CATALOG_IMPORTED_KEYS, arena, &table->foreign_keys, error) &&
           read_foreign_keys(session, table, CATALOG_EXPORTED_KEYS, arena, &table->referenced_by, error);
}

bool generic_describe(Session *session, const Name *name, Arena *arena, Table **described, Error *error)
{
    Table *table = ARENA_NEW(arena, Table);
    *described = NULL;
    if (!find_table(session, name, arena, table, error))
        return false;
    if (!table->name.name)
        return true;
    table->uncapturable =
        arena_format(arena, "the generic dialect has no triggers for %s", session->connection.product);
    *described = table;
    const Quirks *quirks = generic_of(session)->quirks;
    if (!read_columns(session, table, arena, error) ||
        (table->kind != TABLE_VIEW && !read_keys(session, table, arena, error)) ||
        (quirks->correct_columns && !quirks->correct_columns(session, table, arena, error)))
        return false;
    if (!quirks->exact_text)
        mark_text_keys_inexact(table);
    return true;
}

bool generic_exists(Session *session, const Name *name, bool *exists, Error *error)
{
    Arena arena = {0};
    Table table = {0};
    const bool ok = find_table(session, name, &arena, &table, error);
    *exists = table.name.name != NULL;
    arena_free(&arena);
    return ok;
}

static void add_foreign_keys_text(Buffer *text, const ForeignKeyList *keys, Arena *arena)
{
    for (size_t i = 0; i < keys->count; i++) {
        const ForeignKey *key = &keys->items[i];
        buffer_format(text, "%s(%s)%s %d %d;", key->child.name, texts_join(arena, &key->columns, ","),
                      key->parent.name, (int)key->on_delete, (int)key->on_update);
    }
}

bool generic_definition_texts(Session *session, const Name *name, Arena *arena, const char **columns,
                              const char **keys, Error *error)
{
    Table *table = NULL;
    Buffer text = {0};
    *columns = *keys = NULL;
    if (!generic_describe(session, name, arena, &table, error))
        return false;
    if (!table)
        return true;
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        buffer_format(&text, "%s %s %d %d;", column->name, column->declared, column->type.dropped_digits,
                      column->not_null);
    }
    *columns = buffer_finish(&text, arena);
    for (size_t i = 0; i < table->indexes.count; i++) {
        const TextList names = index_columns(&table->indexes.items[i], arena);
        buffer_format(&text, "%s %d;", texts_join(arena, &names, ","), table->indexes.items[i].unique);
    }
    add_foreign_keys_text(&text, &table->foreign_keys, arena);
    add_foreign_keys_text(&text, &table->referenced_by, arena);
    *keys = buffer_finish(&text, arena);
    return true;
}
