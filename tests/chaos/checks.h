/* Checks dpr's guarantees, through the engines' own libraries. Each check returns false once
 * cluster->violation is set. */
#ifndef TESTS_CHAOS_CHECKS_H
#define TESTS_CHAOS_CHECKS_H

#include "tests/chaos/cluster.h"

/* At any moment: each set's targets show one state of the source, and no earlier one than they have shown. */
bool check_consistent(Cluster *cluster);
/* At any moment: no set has stopped for a reason that no fault gives it, such as a gap or a duplicate key. */
bool check_no_set_stopped(Cluster *cluster);
/* Once the writers are idle and Apply has caught up: every change has arrived once, or is kept as a conflict.
 */
bool check_exact(Cluster *cluster);

/* A refresh would hide lost changes, so there may be no more refreshes than were requested. */
long long count_refreshes(Cluster *cluster);
bool check_refreshes(Cluster *cluster, long long most);

#endif
