/*
 * Writes the parts of CREATE TABLE and CREATE INDEX that all engines spell alike, and describes them for
 * messages.
 */
#ifndef DPR_DIALECTS_DEFINITIONS_H
#define DPR_DIALECTS_DEFINITIONS_H

#include "dialects/session.h"

/* Writes the index's columns and expressions, without parentheses around them. */
void definition_add_terms(Sql *sql, const Index *index);
/* "(terms) WHERE ...", or the index's own definition. */
void definition_add_index(Sql *sql, const Index *index);
void definition_add_foreign_key(Sql *sql, const ForeignKey *key);
void definition_add_check(Sql *sql, const Definition *check);
/* The condition that the column holds one of the labels of its limits. */
const char *definition_label_condition(const Session *session, const Column *column, Arena *arena);
/* The condition that a float column has no more digits than its limits allow. */
const char *definition_float_digits_condition(const Session *session, const Column *column, Arena *arena);

/* For messages. */
const char *definition_show_index(const Index *index, Arena *arena);
const char *definition_show_foreign_key(const ForeignKey *key, Arena *arena);

/* Adds a step with the builder's statement, and frees the builder. */
NEVER_NULL Step *steps_add(StepList *steps, Phase phase, Sql *sql, Arena *arena);
/* An optional step of the last phase for each of the table's properties. */
void steps_add_properties(StepList *steps, const Session *session, const Table *table, Arena *arena);

#endif
