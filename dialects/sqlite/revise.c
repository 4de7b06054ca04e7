/*
 * SQLite's ALTER TABLE can add a column and little else, so any other revision builds the table anew, with
 * its rows, indexes and triggers. Foreign keys are off meanwhile, or dropping the old table would cascade.
 */
#include "dialects/sqlite/sqlite.h"

#include "dialects/revision.h"

/* Holds the rows while their table is made anew. No commit ever sees it. */
#define FORMER "IBMSNAP_REVISED"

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

/* Returns whether the table still has a counter. Only an INTEGER key can, and only a key can replace the
 * rowid.
 */
static bool settle(Table *table)
{
    const Index *key = table_key(table);
    const bool has_primary = key && key->primary;
    bool counts = false;
    for (size_t i = 0; i < table->columns.count; i++) {
        Column *column = &table->columns.items[i];
        if (!has_primary || !text_equal_fold(column->declared, "INTEGER"))
            column->identity = IDENTITY_NONE;
        counts = counts || column->identity == IDENTITY_NEVER_REUSED;
    }
    return counts;
}

static void add_phase(Revision *revision, const StepList *steps, Phase phase, Arena *arena)
{
    for (size_t i = 0; i < steps->count; i++)
        if (steps->items[i].phase == phase && steps->items[i].sql)
            revision_add_step(revision, steps->items[i].sql, arena);
}

static void rebuild(const Session *session, const Table *table, const Table *revised, Arena *arena,
                    Revision *revision)
{
    Table *settled = revision_start(revised, arena);
    const bool counts = settle(settled);
    const Name *name = &table->name;
    StepList creation = {0};
    TextList kept = {0};
    for (size_t i = 0; i < table->columns.count; i++)
        if (!settled->columns.items[i].generated)
            texts_add(arena, &kept, table->columns.items[i].name);
    sqlite_schema.create(session, settled, arena, &creation);

    revision_add_step(revision, revision_rename_table(session, name, FORMER, arena), arena);
    for (size_t i = 0; i < table->indexes.count; i++)
        if (!table->indexes.items[i].is_constraint)
            revision_add_step(revision,
                              session_format(session, arena, "DROP INDEX %I", table->indexes.items[i].name),
                              arena);
    add_phase(revision, &creation, PHASE_TABLE, arena);
    if (counts)
        revision_add_step(revision,
                          session_format(session, arena,
                                         "UPDATE sqlite_sequence SET name = %L WHERE name = %L", name->name,
                                         FORMER),
                          arena);
    revision_add_step(revision,
                      session_format(session, arena, "INSERT OR ABORT INTO %T (%N) SELECT %N FROM " FORMER,
                                     name, &kept, &kept),
                      arena);
    revision_add_step(revision, "DROP TABLE " FORMER, arena);
    add_phase(revision, &creation, PHASE_INDEXES, arena);
}

static bool check_rebuildable(Session *session, const Table *table, Arena *arena, Error *error)
{
    Table *whole = NULL;
    Table *readable = NULL;
    if (!sqlite_describe_whole(session, &table->name, arena, &whole, error) ||
        !session_describe(session, &table->name, arena, &readable, error))
        return false;
    if (whole->columns.count == readable->columns.count)
        return true;
    error_set(error, MSG_SQL,
              "%s has a column that only its application can compute, so dpr cannot rebuild it",
              table->name.name);
    return FAIL_ADVISING(error, "Alter it through the application.");
}

/* The legacy rename leaves the views and foreign keys that name the table as they are. Triggers that capture
 * the table are not put back: their loss is a gap, which renews them. */
bool sqlite_revise(Session *session, const Table *table, const Table *revised, Arena *arena,
                   Revision *revision, Error *error)
{
    Rows triggers;
    if (revision_only_adds(table, revised)) {
        add_columns(session, table, revised, arena, revision);
        return true;
    }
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
