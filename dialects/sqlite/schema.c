/*
 * Creates tables, and holds the table of schema operations. SQLite cannot add a constraint later, so
 * everything but the named indexes is part of the CREATE TABLE.
 */
#include "dialects/sqlite/schema_index.h"
#include "dialects/sqlite/sqlite.h"

#include "base/number.h"
#include "dialects/definitions.h"
#include "dialects/revision.h"
#include "dialects/statements.h"

#include <math.h>
#include <string.h>

/* Enough to narrow a search, without storing a wide table twice. */
enum {
    ROW_INDEX_COLUMNS = 8
};

static bool exists(Session *session, const Name *name, bool *found, Error *error)
{
    Arena arena = {0};
    Rows rows = {0};
    const bool ok = schema_index_query(
        session, SCHEMA_NAMES(name->name), &arena, &rows, error,
        "SELECT 1 FROM sqlite_master WHERE name = %L COLLATE NOCASE AND type <> 'trigger'", name->name);
    *found = rows.count > 0;
    arena_free(&arena);
    return ok;
}

static bool schema_version(Session *session, const NameList *names, Arena *arena, const char **text,
                           Error *error)
{
    (void)names;
    return session_query_text(session, arena, text, error,
                              "SELECT schema_version FROM pragma_schema_version");
}

static void add_literal(Sql *sql, const Column *column, const Value *value)
{
    if (sqlite_utf16_needs_bytes(column, value)) {
        Arena arena = {0};
        const Value bytes = sqlite_utf16_bytes(column, value, &arena);
        sql_add(sql, "(");
        add_literal(sql, column, &bytes);
        sql_add(sql, " || '')");
        arena_free(&arena);
    } else if (value->class == VALUE_TEXT) {
        sql_add(sql, "%L", value->data);
    } else if (value->class == VALUE_BYTES) {
        sql_add(sql, "x'");
        hex_encode(&sql->text, value->data, value->size);
        sql_add(sql, "'");
    } else if (value->class == VALUE_REAL && isinf(value->real)) {
        sql_add(sql, value->real < 0 ? "-9e999" : "9e999");
    } else {
        value_show(&sql->text, value);
    }
}

static void add_default(Sql *sql, const Column *column)
{
    if (column->default_kind == DEFAULT_NONE)
        return;
    sql_add(sql, " DEFAULT ");
    if (column->default_sql)
        sql_add(sql, "%s", column->default_sql);
    else if (column->default_kind == DEFAULT_LITERAL)
        add_literal(sql, column, &column->default_value);
    else if (column->default_is_local && column->type.kind != TYPE_INSTANT)
        sql_add(sql, "(%s('now', 'localtime'))",
                column->default_kind == DEFAULT_CURRENT_TIMESTAMP ? "datetime"
                : column->default_kind == DEFAULT_CURRENT_DATE    ? "date"
                                                                  : "time");
    else if (column->default_kind == DEFAULT_CURRENT_TIMESTAMP)
        sql_add(sql,
                column->type.kind == TYPE_INSTANT ? "(datetime('now') || '+00:00')" : "CURRENT_TIMESTAMP");
    else
        sql_add(sql, column->default_kind == DEFAULT_CURRENT_DATE ? "CURRENT_DATE" : "CURRENT_TIME");
}

/* Whether the table can stay STRICT. After a change of type, a column may have one that STRICT forbids. */
static bool is_strict(const Table *table)
{
    static const char *const types[] = {"INT", "INTEGER", "REAL", "TEXT", "BLOB", "ANY"};
    bool strict = table->options && text_contains_fold(table->options, "STRICT");
    for (size_t i = 0; strict && i < table->columns.count; i++) {
        strict = false;
        for (size_t t = 0; t < COUNT_OF(types); t++)
            strict = strict || text_equal_fold(table->columns.items[i].declared, types[t]);
    }
    return strict;
}

static bool lacks_rowid(const Table *table)
{
    const Index *key = table_key(table);
    return !sqlite_has_rowid(table) && key && key->primary;
}

/*
 * The primary key, if it must be declared as `column INTEGER PRIMARY KEY DESC`; else NULL. Declared in any
 * other way it would become an alias of the rowid, which takes only integers.
 */
static const Index *descending_key(const Table *table, const Column *column)
{
    const Index *key = table_key(table);
    return key && key->primary && key->constraint_tail && key->terms.count == 1 &&
                   key->terms.items[0].descending && text_equal(key->terms.items[0].column, column->name) &&
                   text_equal_fold(column->declared, "INTEGER") && !lacks_rowid(table)
               ? key
               : NULL;
}

static void add_constraint_name(Sql *sql, const Index *key)
{
    if (key->constraint_tail && key->name)
        sql_add(sql, "CONSTRAINT %I ", key->name);
}

/* Outside a STRICT table the type ANY would turn text into numbers. */
void sqlite_add_column(Sql *sql, const Table *table, const Column *column)
{
    const Index *key = descending_key(table, column);
    const bool is_untyped =
        !*column->declared || (text_equal_fold(column->declared, "ANY") &&
                               text_equal(column->base_type, "BLOB") && !is_strict(table));
    sql_add(sql, is_untyped ? "%I" : "%I %s", column->name, column->declared);
    if (key) {
        sql_add(sql, " ");
        add_constraint_name(sql, key);
        sql_add(sql, "PRIMARY KEY DESC%s", key->constraint_tail);
    }
    /* A rowid alias is never NULL, and need not be declared so. */
    const bool is_implied = text_equal(column->not_null_sql, "");
    if (column->not_null && !(is_implied && column->identity != IDENTITY_NONE))
        sql_add(sql, " %s", column->not_null_sql && !is_implied ? column->not_null_sql : "NOT NULL");
    if (column->collation)
        sql_add(sql, " COLLATE %s", column->collation);
    if (column->generated)
        sql_add(sql, " GENERATED ALWAYS AS (%s)%s", column->generated, column->stored ? " STORED" : "");
    else
        add_default(sql, column);
}

bool sqlite_is_in_definition(const Index *index)
{
    return index->primary || index->constraint_tail || (index->is_constraint && !index->name);
}

static void add_key(Sql *sql, const Table *table, const Index *index)
{
    const Column *first = table_column(table, index->terms.items[0].column);
    const bool autoincrement =
        index->primary && index->terms.count == 1 && first && first->identity >= IDENTITY_NEVER_REUSED;
    if (first && descending_key(table, first) == index)
        return;
    sql_add(sql, ",\n    ");
    add_constraint_name(sql, index);
    sql_add(sql, "%s (", index->primary ? "PRIMARY KEY" : "UNIQUE");
    definition_add_terms(sql, index);
    sql_add(sql, "%s)%s", autoincrement ? " AUTOINCREMENT" : "",
            index->constraint_tail ? index->constraint_tail : "");
}

static const char *create_index(const Session *session, const Table *table, const Index *index, Arena *arena)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "CREATE %sINDEX %I ON %T ", index->unique ? "UNIQUE " : "", index->name, &table->name);
    definition_add_index(&sql, index);
    return sql_finish(&sql, arena);
}

/* The column that one of dpr's range checks is on, which its condition begins with; NULL for other checks. */
static const Column *limited_column(const Table *table, const Definition *check, Arena *arena)
{
    if (!check->name || !text_starts(check->name, "dpr_limit_"))
        return NULL;
    const Token name = token_next(token_next(token_first(check->sql, TOKENS_BRACKETS)));
    return table_column(table, token_value(name, arena));
}

/* A range check stands in its column's definition. As a table constraint it would forbid DROP COLUMN. */
static void add_checks(Sql *sql, const Table *table, const Column *column, Arena *arena)
{
    for (size_t i = 0; i < table->checks.count; i++) {
        if (limited_column(table, &table->checks.items[i], arena) != column)
            continue;
        sql_add(sql, column ? " " : ",\n    ");
        definition_add_check(sql, &table->checks.items[i]);
    }
}

static void create(const Session *session, const Table *table, Arena *arena, StepList *steps)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "CREATE TABLE %T (", &table->name);
    for (size_t i = 0; i < table->columns.count; i++) {
        sql_add_item(&sql, i, ",", "\n    ");
        sqlite_add_column(&sql, table, &table->columns.items[i]);
        add_checks(&sql, table, &table->columns.items[i], arena);
    }
    for (size_t i = 0; i < table->indexes.count; i++)
        if (sqlite_is_in_definition(&table->indexes.items[i]))
            add_key(&sql, table, &table->indexes.items[i]);
    add_checks(&sql, table, NULL, arena);
    for (size_t i = 0; i < table->foreign_keys.count; i++) {
        sql_add(&sql, ",\n    ");
        definition_add_foreign_key(&sql, &table->foreign_keys.items[i]);
    }
    const char *options = lacks_rowid(table) ? (is_strict(table) ? "WITHOUT ROWID, STRICT" : "WITHOUT ROWID")
                                             : (is_strict(table) ? "STRICT" : NULL);
    sql_add(&sql, options ? "\n) %s" : "\n)", options);
    steps_add(steps, PHASE_TABLE, &sql, arena);
    if (!text_equal(options, table->options))
        *LIST_PUSH(arena, *steps) =
            (Step){.phase = PHASE_TABLE, .optional = arena_format(arena, "the option %s", table->options)};

    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        if (sqlite_is_in_definition(index))
            continue;
        /* A foreign key cannot be written before the unique index that it refers to exists. */
        const bool needed_first = index->unique && index_is_plain(index) && table->referenced_by.count > 0;
        *LIST_PUSH(arena, *steps) =
            (Step){.phase = needed_first ? PHASE_TABLE : PHASE_INDEXES,
                   .sql = create_index(session, table, index, arena),
                   .optional = needed_first ? NULL : definition_show_index(index, arena)};
    }
}

static bool row_index(const Session *session, const Table *table, const TextList *columns, Arena *arena,
                      Index *index)
{
    (void)session;
    TextList chosen = {0};
    for (size_t i = 0; i < columns->count && chosen.count < ROW_INDEX_COLUMNS; i++) {
        const Column *column = table_column(table, columns->items[i]);
        if (!column->generated && column->type.kind != TYPE_BYTES)
            texts_add(arena, &chosen, column->name);
    }
    *index = index_on(&chosen, arena);
    return chosen.count > 0;
}

static bool advance_counter(Session *session, const Table *table, const Column *column, int64_t used,
                            Error *error)
{
    /* Inserts keep the counter above the rows by themselves. */
    if (column->identity != IDENTITY_NEVER_REUSED || used <= 0)
        return true;
    const char *name = table->name.name;
    return session_execute(session, error, "UPDATE sqlite_sequence SET seq = %q WHERE name = %L AND seq < %q",
                           used, name, used) &&
           session_execute(session, error,
                           "INSERT INTO sqlite_sequence (name, seq) SELECT %L, %q"
                           " WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = %L)",
                           name, used, name);
}

/*
 * Applications run with foreign keys off unless they ask, so a declared key says nothing about the rows. The
 * plus sign takes the child's affinity away, as a foreign key goes by the parent's.
 */
static bool check_foreign_key(Session *session, const ForeignKey *key, const char **why, Error *error)
{
    Arena arena = {0};
    Table *parent = NULL;
    bool is_unknown = false;
    bool broken = false;
    const bool ok =
        sqlite_describe_all_columns(session, &key->parent, &arena, &parent, error) &&
        sqlite_has_application_collation(session, parent, &key->parent_columns, &is_unknown, error) &&
        (is_unknown || statement_find_orphan(session, key, "= +", &broken, error));
    arena_free(&arena);
    *why = is_unknown ? "it compares by a collation that only the application has"
           : broken   ? "rows of the source break it"
                      : NULL;
    return ok;
}

const SchemaOps sqlite_schema = {
    .list = sqlite_list,
    .list_other_objects = sqlite_list_other_objects,
    .prepare_target = sqlite_prepare_target,
    .copy_version = sqlite_copy_version,
    .describe = sqlite_describe,
    .describe_for_copy = sqlite_describe_for_copy,
    .view_sources = sqlite_view_sources,
    .exists = exists,
    .schema_version = schema_version,
    .type_expressions = sqlite_type_expressions,
    .describe_query = sqlite_describe_query,
    .declare = sqlite_declare,
    .limit_condition = sqlite_limit_condition,
    .create = create,
    .revise = sqlite_revise,
    .rename_table = revision_rename_table,
    .create_index = create_index,
    .row_index = row_index,
    .lock = sqlite_lock,
    .advance_counter = advance_counter,
    .check_foreign_key = check_foreign_key,
};
