/*
 * Compares a table with its revision: the definition that an ALTER TABLE is to give it. The revision starts
 * as a copy of the table's description. Its columns keep their places, and new ones follow them. It may lack
 * indexes, foreign keys and checks, and have new ones.
 */
#ifndef DPR_DIALECTS_REVISION_H
#define DPR_DIALECTS_REVISION_H

#include "dialects/session.h"

/* A check that exists only while a column is being made NOT NULL, or after a kill at that time. */
#define REVISION_TEMPORARY_CHECK "dpr_not_null"
/* Ends a check that older rows may break. */
#define NOT_VALID_SUFFIX " NOT VALID"

NEVER_NULL Table *revision_start(const Table *table, Arena *arena);
void revision_drop_index(Table *revised, size_t position);
void revision_drop_foreign_key(Table *revised, size_t position);
void revision_drop_check(Table *revised, size_t position);

void revision_copy_default(const Column *from, Column *to);

bool revision_keeps_index(const Table *revised, const Index *index);
bool revision_keeps_foreign_key(const Table *revised, const ForeignKey *key);
bool revision_keeps_check(const Table *revised, const Definition *check);
/* Whether it is one of the checks that keep a column to the values of its source's type. */
bool revision_is_range_check(const Definition *check);
#define RANGE_CHECK_PREFIX "dpr_limit_"
bool revision_retypes(const Column *old, const Column *now);
bool revision_changes(const Column *old, const Column *now);
bool revision_changes_default(const Column *old, const Column *now);
/* Whether it leaves the table's columns, foreign keys and checks as they are. It may add columns. */
bool revision_only_adds(const Table *table, const Table *revised);

void revision_add_step(Revision *revision, const char *sql, Arena *arena);
/* For the engines that take the new name without its schema. */
const char *revision_rename_table(const Session *session, const Name *table, const char *name, Arena *arena);

#endif
