/* Real databases, reached through the engines' own libraries and never through dpr's code.
 *
 * SQL may hold several statements, and tokens such as {asn} and {bytes} that each engine spells in its own
 * way. A result is text: cells joined by | and rows by ;. */
#ifndef TESTS_SUPPORT_DATABASE_H
#define TESTS_SUPPORT_DATABASE_H

#include "tests/support/engine.h"

Db *new_database(const Engine *engine, const char *label);
/* One more connection to the same database; a NULL role is its owner. */
Db *connect_as(const Db *db, const char *role);
/* Adds the database to odbc.ini and returns the DSN. */
const char *add_dsn(const Db *db, const char *dsn, const char *more_attributes);

Db *back_up(Db *db);
void restore(Db *db, Db *backup);

void sql(Db *db, const char *statements);
/* Returns the error, or NULL. */
const char *try_sql(Db *db, const char *statements);
/* Inserts rows from a select list in terms of n, which runs from 1 to count. */
void fill(Db *db, const char *table, int count, const char *select_list);

const char *query(Db *db, const char *select);
/* Returns the error, or NULL. */
const char *try_query(Db *db, const char *select, const char **rows);
long long number(Db *db, const char *select);
/* False also where the query fails, as it does before its table exists. */
bool yields(Db *db, const char *select, const char *expected);
void assert_rows(Db *db, const char *select, const char *expected);
/* The statement fails, with an error that mentions `cause`. */
void assert_rejects(Db *db, const char *statement, const char *cause);

/* How the rows of two queries differ, in any order; or NULL. */
const char *rows_difference(Db *a, const char *select_a, Db *b, const char *select_b);
/* The two queries give the same rows, in any order. */
void assert_same_rows(Db *a, const char *select_a, Db *b, const char *select_b);
/* How the first of a's user tables that differs in b does so, or NULL. */
const char *difference(Db *a, Db *b);
void assert_same_tables(Db *a, Db *b);

/* Descriptions to compare with assert_unchanged. */
const char *user_tables(Db *db);
const char *user_rows(Db *db);
const char *objects(Db *db);
/* Objects, and the rows of all tables; it also differs after a write that left every value as it was. */
const char *fingerprint(Db *db);
/* The scenario's files, and the objects and rows of all its databases. */
const char *everything(void);
void assert_unchanged(const char *before, const char *after);

/* Whether the text holds the word, in either case. */
bool mentions(const char *content, const char *word);

#endif
