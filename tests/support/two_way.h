/* Two-way replication: `source` is the master. Each replica is its own control server, under the qualifier Q.
 */
#ifndef TESTS_SUPPORT_TWO_WAY_H
#define TESTS_SUPPORT_TWO_WAY_H

#include "tests/support/scenario.h"

#define make_replica(replica, ...)                                                                           \
    dpr(DONE, "replicate", source->name, (replica)->name, "--two-way", "--once", "--name", "Q", __VA_ARGS__)

/* account (id, balance, note), with ids from 1 to count and 100 in each. */
void create_accounts(int count);

/* One transaction of an application, which marks its end where the engine needs that. */
void transact(Db *db, const char *statements);
const char *try_to_transact(Db *db, const char *statements);
const char *end_of_transaction(const Db *db);

/* One cycle, after which the replica must equal the master. FOUND is for one that rejects something. */
Process *exchange(Db *replica, int status);

/* The codes of the replica's rejected units, in order. */
const char *rejection_codes(Db *replica);
Process *list_conflicts(Db *replica);
Process *resolve_conflicts(Db *replica, int status, const char *option);

#endif
