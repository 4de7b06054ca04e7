/* Subscription sets between any two databases, for scenarios that need several or choose their members'
 * types. */
#ifndef TESTS_SUPPORT_TEST_SET_H
#define TESTS_SUPPORT_TEST_SET_H

#include "tests/support/scenario.h"

/* One set, alone under its qualifier, with its control tables at its target. */
typedef struct {
    const char *qualifier;
    const char *set;
    Db *from;
    Db *to;
} TestSet;

/* `parameters` are further ones, in CL. */
void register_source(const Db *db, const char *table, const char *parameters);
/* The qualifier is name + QUAL, and the set name + SUB. */
const TestSet *test_set_open(const char *name, Db *from, Db *to);
Process *test_set_add(const TestSet *test_set, const char *source_table, const char *target_table,
                      const char *parameters);

/* A command that takes the qualifier, the set and the control server, such as "set", "refresh". */
Process *test_set_command(const TestSet *test_set, int status, const char *noun, const char *verb);

Process *test_set_apply(const TestSet *test_set, int status);
/* One cycle, which must take no full refresh, or exactly one. */
void test_set_cycle(const TestSet *test_set);
void test_set_cycle_with_refresh(const TestSet *test_set);
long long test_set_refreshes(const TestSet *test_set);

/* The names of all triggers on a table. */
const char *triggers_on(Db *db, const char *table);
void drop_triggers_on(Db *db, const char *table);

#endif
