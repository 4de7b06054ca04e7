/* The parts of table definitions that the engines spell alike. */
#ifndef DPR_DIALECTS_DEFINITIONS_H
#define DPR_DIALECTS_DEFINITIONS_H

#include "dialects/session.h"

/* Without the parentheses around them. */
void definition_add_terms(Sql *sql, const Index *index);
/* "(terms) WHERE ...", or the index's own definition. */
void definition_add_index(Sql *sql, const Index *index);
void definition_add_foreign_key(Sql *sql, const ForeignKey *key);
void definition_add_check(Sql *sql, const Definition *check);
/* The condition that the column holds one of the labels of its limits. */
const char *definition_label_condition(const Session *session, const Column *column, Arena *arena);
/* Holds a float to the digits of its limits. */
const char *definition_float_digits_condition(const Session *session, const Column *column, Arena *arena);

/* For messages. */
const char *definition_show_index(const Index *index, Arena *arena);
const char *definition_show_foreign_key(const ForeignKey *key, Arena *arena);

/* Finishes the builder into a new step. */
NEVER_NULL Step *steps_add(StepList *steps, Phase phase, Sql *sql, Arena *arena);
/* An optional step of the last phase for each of the table's properties. */
void steps_add_properties(StepList *steps, const Session *session, const Table *table, Arena *arena);

#endif
