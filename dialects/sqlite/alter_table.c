/*
 * Alters a table. SQLite's ALTER TABLE can add a column and little else. Some constraints can be edited in
 * place (edit_definition.c), and any other change rebuilds the table with its rows, indexes and triggers.
 * Foreign keys are off meanwhile, or dropping the old table would cascade.
 */
#include "dialects/sqlite/sqlite.h"

#include "dialects/revision.h"

/* The old table's name during a rebuild. It is dropped before the commit. */
#define OLD_TABLE "IBMSNAP_REVISED"

static void add_columns(const Session *session, const Table *table, const Table *revised, Arena *arena,
                        Revision *revision)
{
    for (size_t i = table->columns.count; i < revised->columns.count; i++) {
        Sql sql = session_sql(session);
        sql_add(&sql, "ALTER TABLE %T ADD COLUMN ", &table->name);
        sqlite_add_column(&sql, table, &revised->columns.items[i]);
        revision_add_step(revision, sql_finish(&sql, arena), arena);
    }
}

static void change_indexes(const Session *session, const Table *table, const Table *revised, Arena *arena,
                           Revision *revision)
{
    for (size_t i = 0; i < table->indexes.count; i++)
        if (!revision_keeps_index(revised, &table->indexes.items[i]))
            revision_add_step(revision,
                              session_format(session, arena, "DROP INDEX %I", table->indexes.items[i].name),
                              arena);
    for (size_t i = 0; i < revised->indexes.count; i++)
        if (!revision_keeps_index(table, &revised->indexes.items[i]))
            revision_add_step(revision,
                              sqlite_schema.create_index(session, revised, &revised->indexes.items[i], arena),
                              arena);
}

static bool lacks_key_of(const Table *table, const Table *other)
{
    for (size_t i = 0; i < other->indexes.count; i++)
        if (sqlite_is_in_definition(&other->indexes.items[i]) &&
            !revision_keeps_index(table, &other->indexes.items[i]))
            return true;
    return false;
}

static bool needs_rebuild(const Table *table, const Table *revised)
{
    for (size_t i = table->columns.count; i < revised->columns.count; i++)
        if (revised->columns.items[i].generated && revised->columns.items[i].stored)
            return true;
    return !revision_only_adds(table, revised) || lacks_key_of(table, revised) ||
           lacks_key_of(revised, table);
}

/*
 * Clears each identity that the new definition cannot have: only an INTEGER PRIMARY KEY can be one. Returns
 * whether the table is still AUTOINCREMENT.
 */
static bool clear_invalid_identities(Table *table)
{
    const Index *key = table_key(table);
    const bool has_primary = key && key->primary;
    bool autoincrement = false;
    for (size_t i = 0; i < table->columns.count; i++) {
        Column *column = &table->columns.items[i];
        if (!has_primary || !text_equal_fold(column->declared, "INTEGER"))
            column->identity = IDENTITY_NONE;
        autoincrement = autoincrement || column->identity == IDENTITY_NEVER_REUSED;
    }
    return autoincrement;
}

static void add_steps_of_phase(Revision *revision, const StepList *steps, Phase phase, Arena *arena)
{
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].phase == phase && steps->items[i].sql)
            revision_add_step(revision, steps->items[i].sql, arena);
}

static void rebuild(const Session *session, const Table *table, const Table *revised, Arena *arena,
                    Revision *revision)
{
    Table *definition = revision_start(revised, arena);
    const bool autoincrement = clear_invalid_identities(definition);
    const Name *name = &table->name;
    StepList creation = {0};
    TextList kept = {0};
    for (size_t i = 0; i < table->columns.count; i++)
        if (!definition->columns.items[i].generated)
            texts_add(arena, &kept, table->columns.items[i].name);
    sqlite_schema.create(session, definition, arena, &creation);

    revision_add_step(revision, revision_rename_table(session, name, OLD_TABLE, arena), arena);
    for (size_t i = 0; i < table->indexes.count; i++)
        if (!sqlite_is_in_definition(&table->indexes.items[i]))
            revision_add_step(revision,
                              session_format(session, arena, "DROP INDEX %I", table->indexes.items[i].name),
                              arena);
    add_steps_of_phase(revision, &creation, PHASE_TABLE, arena);
    if (autoincrement)
        revision_add_step(revision,
                          session_format(session, arena,
                                         "UPDATE sqlite_sequence SET name = %L WHERE name = %L", name->name,
                                         OLD_TABLE),
                          arena);
    revision_add_step(revision,
                      session_format(session, arena, "INSERT OR ABORT INTO %T (%N) SELECT %N FROM " OLD_TABLE,
                                     name, &kept, &kept),
                      arena);
    revision_add_step(revision, "DROP TABLE " OLD_TABLE, arena);
    add_steps_of_phase(revision, &creation, PHASE_INDEXES, arena);
}

static bool check_rebuildable(Session *session, const Table *table, Arena *arena, Error *error)
{
    Table *whole = NULL;
    Table *readable = NULL;
    if (!sqlite_describe_all_columns(session, &table->name, arena, &whole, error) ||
        !session_describe(session, &table->name, arena, &readable, error))
        return false;
    if (whole->columns.count == readable->columns.count)
        return true;
    error_set(error, MSG_UNSUPPORTED_SQL,
              "%s has a column that only its application can compute, so dpr cannot rebuild it",
              table->name.name);
    return FAIL_ADVISING(error, "Alter it through the application.");
}

/*
 * With legacy_alter_table, a rename leaves alone the views and foreign keys that name the table. Capture
 * triggers are not put back: their absence is detected as a gap, which reinstalls them.
 */
bool sqlite_revise(Session *session, const Table *table, const Table *revised, Arena *arena,
                   Revision *revision, Error *error)
{
    Rows triggers;
    if (!needs_rebuild(table, revised)) {
        add_columns(session, table, revised, arena, revision);
        change_indexes(session, table, revised, arena, revision);
        return true;
    }
    bool edited = false;
    if (!sqlite_edit_definition(session, table, revised, arena, revision, &edited, error))
        return false;
    if (edited)
        return true;
    if (!check_rebuildable(session, table, arena, error) ||
        !session_query(session, arena, &triggers, error,
                       "SELECT sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = %L COLLATE NOCASE"
                       " AND upper(name) NOT GLOB 'IBMSNAP_*' ORDER BY rowid",
                       table->name.name))
        return false;
    texts_add(arena, &revision->before, "PRAGMA foreign_keys = OFF");
    texts_add(arena, &revision->before, "PRAGMA legacy_alter_table = ON");
    rebuild(session, table, revised, arena, revision);
    for (size_t i = 0; i < triggers.count; i++)
        revision_add_step(revision, rows_text(&triggers, i, 0), arena);
    texts_add(arena, &revision->after, "PRAGMA foreign_keys = ON");
    texts_add(arena, &revision->after, "PRAGMA legacy_alter_table = OFF");
    return true;
}
