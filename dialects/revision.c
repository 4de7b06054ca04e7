#include "dialects/revision.h"

#include <string.h>

#define COPY_LIST(arena, to, from)                                                                           \
    do {                                                                                                     \
        (to).items = NULL;                                                                                   \
        (to).count = 0;                                                                                      \
        for (size_t i_ = 0; i_ < (from).count; i_++)                                                         \
            *LIST_PUSH(arena, to) = (from).items[i_];                                                        \
    } while (false)

#define REMOVE_FROM(list, position)                                                                          \
    memmove((list).items + (position), (list).items + (position) + 1,                                        \
            (--(list).count - (position)) * sizeof *(list).items)

Table *revision_start(const Table *table, Arena *arena)
{
    Table *revised = ARENA_NEW(arena, Table);
    *revised = *table;
    revised->types = (DefinitionList){0};
    COPY_LIST(arena, revised->columns, table->columns);
    COPY_LIST(arena, revised->indexes, table->indexes);
    COPY_LIST(arena, revised->foreign_keys, table->foreign_keys);
    COPY_LIST(arena, revised->checks, table->checks);
    return revised;
}

void revision_drop_index(Table *revised, size_t position)
{
    REMOVE_FROM(revised->indexes, position);
}

void revision_drop_foreign_key(Table *revised, size_t position)
{
    REMOVE_FROM(revised->foreign_keys, position);
}

void revision_drop_check(Table *revised, size_t position)
{
    REMOVE_FROM(revised->checks, position);
}

void revision_copy_default(const Column *from, Column *to)
{
    to->default_kind = from->default_kind;
    to->default_sql = from->default_sql;
    to->default_value = from->default_value;
    to->default_is_local = from->default_is_local;
    to->default_dropped_digits = from->default_dropped_digits;
}

/* Indexes and constraints may have no name, so they are recognised by the memory that a copy shares with the
 * original. */
bool revision_keeps_index(const Table *revised, const Index *index)
{
    for (size_t i = 0; i < revised->indexes.count; i++)
        if (revised->indexes.items[i].terms.items == index->terms.items)
            return true;
    return false;
}

bool revision_keeps_foreign_key(const Table *revised, const ForeignKey *key)
{
    for (size_t i = 0; i < revised->foreign_keys.count; i++)
        if (revised->foreign_keys.items[i].columns.items == key->columns.items)
            return true;
    return false;
}

bool revision_keeps_check(const Table *revised, const Definition *check)
{
    for (size_t i = 0; i < revised->checks.count; i++)
        if (revised->checks.items[i].sql == check->sql)
            return true;
    return false;
}

bool revision_is_range_check(const Definition *check)
{
    return check->name && text_starts(check->name, RANGE_CHECK_PREFIX);
}

bool revision_retypes(const Column *old, const Column *now)
{
    return !text_equal(old->declared, now->declared) || !text_equal(old->collation, now->collation);
}

bool revision_changes_default(const Column *old, const Column *now)
{
    return old->default_kind != now->default_kind || !text_equal(old->default_sql, now->default_sql);
}

bool revision_changes(const Column *old, const Column *now)
{
    return revision_retypes(old, now) || old->not_null != now->not_null ||
           revision_changes_default(old, now) || old->identity != now->identity ||
           old->follows_updates != now->follows_updates || !text_equal(old->generated, now->generated);
}

bool revision_only_adds(const Table *table, const Table *revised)
{
    bool same = table->foreign_keys.count == revised->foreign_keys.count &&
                table->checks.count == revised->checks.count;
    for (size_t i = 0; same && i < table->foreign_keys.count; i++)
        same = revision_keeps_foreign_key(revised, &table->foreign_keys.items[i]);
    for (size_t i = 0; same && i < table->checks.count; i++)
        same = revision_keeps_check(revised, &table->checks.items[i]);
    for (size_t i = 0; same && i < table->columns.count; i++)
        same = !revision_changes(&table->columns.items[i], &revised->columns.items[i]);
    return same;
}

void revision_add_step(Revision *revision, const char *sql, Arena *arena)
{
    *LIST_PUSH(arena, revision->steps) = (Step){.sql = sql};
}

const char *revision_rename_table(const Session *session, const Name *table, const char *name, Arena *arena)
{
    return session_format(session, arena, "ALTER TABLE %T RENAME TO %I", table, name);
}
