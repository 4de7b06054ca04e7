/* Subscription sets between any two databases, for scenarios that need several or choose their members'
 * types. */
#ifndef TESTS_SUPPORT_ROUTE_H
#define TESTS_SUPPORT_ROUTE_H

#include "tests/support/scenario.h"

/* One set, alone under its qualifier, with its control tables at its target. */
typedef struct {
    const char *qualifier;
    const char *set;
    Db *from;
    Db *to;
} Route;

/* `parameters` are further ones, in CL. */
void register_source(const Db *db, const char *table, const char *parameters);
/* The qualifier is name + QUAL, and the set name + SUB. */
const Route *route_open(const char *name, Db *from, Db *to);
Process *route_add(const Route *route, const char *source_table, const char *target_table,
                   const char *parameters);

/* A command that takes the qualifier, the set and the control server, such as "set", "refresh". */
Process *route_command(const Route *route, int status, const char *noun, const char *verb);

Process *route_apply(const Route *route, int status);
/* One cycle, which must take no full refresh, or exactly one. */
void route_cycle(const Route *route);
void route_cycle_with_refresh(const Route *route);
long long route_refreshes(const Route *route);

/* The names of all triggers on a table. */
const char *triggers_on(Db *db, const char *table);
void drop_triggers_on(Db *db, const char *table);

#endif
