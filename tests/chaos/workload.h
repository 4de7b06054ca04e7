/*
 * The application. Each of its transactions keeps sums over several tables, so that a part of one shows.
 *
 * A transfer moves an amount between two accounts. For each it adds an entry, changes some tokens (which have
 * no key) and parcels, and gives the account its next version. A payment moves coins between two purses,
 * which a replica may do too, and adds a receipt. It also notes the receipt in a diary, which is not
 * replicated.
 */
#ifndef TESTS_CHAOS_WORKLOAD_H
#define TESTS_CHAOS_WORKLOAD_H

#include "tests/support/database.h"

/* Writer w numbers its rows from w times this. */
enum {
    KEYS_OF_A_WRITER = 10000000
};

void workload_create(Db *source);
void workload_create_diary(Db *replica);
/* The tables, and whatever copies have been made of them. */
void workload_drop(Db *db);

/* Call workload_prepare() after connecting. It and the functions below return NULL, or the error. */
const char *workload_prepare(Db *db);
/* These leave the transaction open. A transfer `aside` is between two accounts that no other uses. */
const char *workload_transfer(Db *db, Random *rng, int key, bool aside);
/* Only a payment that is `shared` can conflict with one at the other site. */
const char *workload_pay(Db *db, Random *rng, int key, bool at_replica, bool shared);
const char *workload_commit(Db *db, bool at_replica);

#endif
