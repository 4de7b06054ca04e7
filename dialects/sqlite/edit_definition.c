/*
 * Changes a table's constraints by editing its text in sqlite_master, which reads no row. SQLite's manual
 * allows that for changes that leave the stored rows and indexes as they are.
 */
#include "dialects/sqlite/sqlite.h"

#include "dialects/revision.h"

#include <string.h>

/* Creating and dropping this view raises the schema's version, so that other connections read it again. */
#define PASSING_VIEW "IBMSNAP_EDITED"

static const char *definition_of(const Session *session, const Table *table, Arena *arena)
{
    StepList steps = {0};
    sqlite_schema.create(session, table, arena, &steps);
    return steps.items[0].sql;
}

/* Compares what follows the tables' names, apart from layout and the quotes around names. */
static bool reads_alike(const char *first, const char *second, Arena *arena)
{
    Token a = token_first(first, TOKENS_BRACKETS);
    Token b = token_first(second, TOKENS_BRACKETS);
    while (a.kind != TOKEN_END && !token_is(a, "("))
        a = token_next(a);
    while (b.kind != TOKEN_END && !token_is(b, "("))
        b = token_next(b);
    for (; a.kind != TOKEN_END && b.kind != TOKEN_END; a = token_next(a), b = token_next(b))
        if ((a.kind == TOKEN_STRING) != (b.kind == TOKEN_STRING) ||
            !text_equal(token_value(a, arena), token_value(b, arena)))
            return false;
    return a.kind == b.kind;
}

/* A default must stay, because a row that is older than its column takes its value from there. */
static bool only_loosens(const Column *old, const Column *now)
{
    Column strict = *now;
    const size_t size = strcspn(old->declared, "(");
    strict.not_null = old->not_null;
    /* The sizes in a type's parentheses mean nothing to SQLite. */
    if (old->declared[size] && strncmp(old->declared, now->declared, size + 1) == 0)
        strict.declared = old->declared;
    return (old->not_null || !now->not_null) && !revision_changes(old, &strict) &&
           text_equal(old->default_sql, now->default_sql);
}

/* The rows need no look for a new range check: they come from a source that has the same limits. */
static bool keeps_rows_valid(const Table *table, const Table *revised)
{
    bool valid = table->indexes.count == revised->indexes.count;
    for (size_t i = 0; valid && i < table->indexes.count; i++)
        valid = revision_keeps_index(revised, &table->indexes.items[i]);
    for (size_t i = 0; valid && i < revised->foreign_keys.count; i++)
        valid = revision_keeps_foreign_key(table, &revised->foreign_keys.items[i]);
    for (size_t i = 0; valid && i < revised->checks.count; i++)
        valid = revision_keeps_check(table, &revised->checks.items[i]) ||
                revision_is_range_check(&revised->checks.items[i]);
    for (size_t i = 0; valid && i < table->columns.count; i++)
        valid = only_loosens(&table->columns.items[i], &revised->columns.items[i]);
    return valid && table->columns.count == revised->columns.count;
}

/* Only a text that dpr would write itself is replaced, so the new one differs in nothing but the revision. */
bool sqlite_edit_definition(Session *session, const Table *table, const Table *revised, Arena *arena,
                            Revision *revision, bool *edited, Error *error)
{
    const char *stored = NULL;
    *edited = false;
    if (!keeps_rows_valid(table, revised))
        return true;
    if (!session_query_text(session, arena, &stored, error,
                            "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = %L",
                            table->name.name))
        return false;
    if (!stored || !reads_alike(stored, definition_of(session, table, arena), arena))
        return true;
    const char *wanted = definition_of(session, revised, arena);
    const size_t head = strlen(session_format(session, arena, "CREATE TABLE %T", &table->name));
    const char *const steps[] = {
        "PRAGMA writable_schema = ON",
        session_format(session, arena, "UPDATE sqlite_master SET sql = %L WHERE type = 'table' AND name = %L",
                       session_format(session, arena, "CREATE TABLE %I%s", table->name.name, wanted + head),
                       table->name.name),
        "PRAGMA writable_schema = RESET", "CREATE VIEW " PASSING_VIEW " AS SELECT 1",
        "DROP VIEW " PASSING_VIEW};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        revision_add_step(revision, steps[i], arena);
    texts_add(arena, &revision->after, "PRAGMA writable_schema = RESET");
    *edited = true;
    return true;
}
