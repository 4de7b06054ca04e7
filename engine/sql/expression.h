/* Inspects a user's SQL expression by its tokens. Its meaning and its type are left to the source server. */
#ifndef DPR_ENGINE_SQL_EXPRESSION_H
#define DPR_ENGINE_SQL_EXPRESSION_H

#include "dialects/session.h"

/* Returns why the SQL is not safe to put between parentheses as one expression, or NULL if it is. */
const char *expression_find_problem(const char *sql, TokenRules rules);
/* Whether it has an aggregate such as SUM or COUNT, or a window function, outside any subquery. */
bool expression_has_column_function(const char *sql, TokenRules rules);
bool expression_has_subquery(const char *sql, TokenRules rules);
/* Whether it names a built-in function that reads the clock or gives a random value. */
bool expression_is_volatile(const char *sql, TokenRules rules);
/* Whether the name occurs in it, in any letter case. */
bool expression_mentions(const char *sql, TokenRules rules, const char *name);
/* Returns the name if the expression is just one name, and otherwise NULL. */
const char *expression_as_name(const char *sql, TokenRules rules, Arena *arena);

/* IBM's PREDICATES: a condition, which may end in GROUP BY. A part that is not there is NULL. */
typedef struct Predicates {
    const char *where;
    const char *group_by;
} Predicates;

Predicates predicates_split(const char *sql, TokenRules rules, Arena *arena);
const char *predicates_join(Predicates predicates, Arena *arena);

/* Fails with MSG_BAD_PREDICATE if the server rejects `where` as a WHERE clause on the probe's subquery. */
MUST_CHECK bool expression_check_predicate(Session *source, Probe probe, const char *where, Error *error);
/* Gives this id to the error with which a server has rejected a user's SQL, and returns false. A lost
 * connection, a lock time-out and an interruption keep their own ids. */
bool expression_fail(MessageId id, const char *what, const char *sql, Error *error);

#endif
