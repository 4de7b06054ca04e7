/* The one header of an integration test. A file of SCENARIOs, linked with the harness, is a test program.
 *
 * SCENARIO(name, source engines, target engines) runs on each such pair, with `source` and `target` as new,
 * empty databases. Its test is named name/sqlite-postgresql/odbc; DPR_TEST runs those whose name holds its
 * text. docs/development.md lists the variables that choose among the pairs and the transports. With the
 * argument --list, the program prints the names of the tests that it would run.
 */
#ifndef TESTS_SUPPORT_SCENARIO_H
#define TESTS_SUPPORT_SCENARIO_H

#include "tests/support/database.h"
#include "tests/support/process.h"

#include <string.h>

#define SCENARIO(name, sources, targets)                                                                     \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void add_##name(void)                                                \
    {                                                                                                        \
        add_scenario(#name, name, sources, targets);                                                         \
    }                                                                                                        \
    static void name(void)

/* For what older PostgreSQL servers lack. With one of those, the scenario does not exist. */
#define SCENARIO_SINCE(name, sources, targets, version)                                                      \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void add_##name(void)                                                \
    {                                                                                                        \
        if (postgresql_version() >= (version))                                                               \
            add_scenario(#name, name, sources, targets);                                                     \
    }                                                                                                        \
    static void name(void)

void add_scenario(const char *name, void (*body)(void), unsigned sources, unsigned targets);

extern Db *source;
extern Db *target; /* NULL where the target engines are NONE */

/* The steps below use qualifier Q, set MAIN, and control tables on the target. */
#define replicate_with(...)                                                                                  \
    dpr(DONE, "replicate", source->name, target->name, "--once", "--name", "Q", __VA_ARGS__)
#define copy_with(...) dpr(DONE, "copy", source->name, target->name, __VA_ARGS__)

/* These compare all tables afterwards. cycle() must need no full refresh, and cycle_with_refresh() must do
 * one. */
Process *copy(void);
Process *replicate(void);
void cycle(void);
void cycle_with_refresh(void);

Process *apply_once(int status);
/* One cycle fails, says so in the trail, and moves neither the target's rows nor its position. */
Process *cycle_stops(void);
void request_refresh(void);

/* Starts `dpr replicate` without --once, and returns when the target is in step. */
Process *follow(void);
void await_in_step(Process *replicator);

long long refreshes(void);
long long synchpoint(void);
/* The last fallback method that the Apply trail shows must be one of these, as in "REPLAY PARK". */
void assert_method(const char *methods);
/* The rows in the source's change table for a table. */
long long captured(const char *table);

/* Expects the status, exactly one message, and no change to any database or file. */
#define refused(...) run_refused(FAILED, DPR_WORDS(__VA_ARGS__))
#define malformed(...) run_refused(MALFORMED, DPR_WORDS(__VA_ARGS__))
Process *run_refused(int status, const char *const *words);

/* The output holds each of the words, in either case; or none of them. */
#define assert_mentions(output, ...) check_mentions(output, WORDS(__VA_ARGS__), true)
#define assert_omits(output, ...) check_mentions(output, WORDS(__VA_ARGS__), false)
void check_mentions(const char *output, const char *const *words, bool expected);
const char *all_output(const Process *process);

/* Customers, their orders and the orders' lines; and then some of every kind of change to them. */
void create_shop(Db *db);
void change_shop(Db *db);
/* item (id, label), with ids from 1 to count. */
void create_items(Db *db, int count);

#endif
