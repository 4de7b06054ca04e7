/* What can be told about a user's SQL expression from its tokens. What it means is for the source server to
 * say. */
#ifndef DPR_ENGINE_SQL_EXPRESSION_H
#define DPR_ENGINE_SQL_EXPRESSION_H

#include "dialects/session.h"

/* Why it cannot stand between parentheses as one expression; NULL where it can. */
const char *expression_find_problem(const char *sql, TokenRules rules);
/* SUM, COUNT and the like, or a window, outside any subquery. */
bool expression_has_column_function(const char *sql, TokenRules rules);
bool expression_has_subquery(const char *sql, TokenRules rules);
/* Whether it reads a clock or draws a random number, as far as its words tell. */
bool expression_is_volatile(const char *sql, TokenRules rules);
/* In any letter case. */
bool expression_mentions(const char *sql, TokenRules rules, const char *name);
/* The name, where it is nothing but one; else NULL. */
const char *expression_as_name(const char *sql, TokenRules rules, Arena *arena);

/* IBM's PREDICATES: a condition, which may end in GROUP BY. A part that is not there is NULL. */
typedef struct Predicates {
    const char *where;
    const char *group_by;
} Predicates;

Predicates predicates_split(const char *sql, TokenRules rules, Arena *arena);
const char *predicates_join(Predicates predicates, Arena *arena);

/* Fails with MSG_BAD_PREDICATE where the server will not have it as the WHERE clause of the probe's frame. */
MUST_CHECK bool expression_check_predicate(Session *source, Probe probe, const char *where, Error *error);
/* Gives a server's objection to a user's SQL this id. Trouble with the server itself stays what it is. */
bool expression_fail(MessageId id, const char *what, const char *sql, Error *error);

#endif
