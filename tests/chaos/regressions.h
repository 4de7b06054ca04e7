/* Failures that the other chaos tests meet only by chance, each reduced so that every short run meets it. */
#ifndef TESTS_CHAOS_REGRESSIONS_H
#define TESTS_CHAOS_REGRESSIONS_H

#include "tests/chaos/cluster.h"

void capture_outlasts_a_full_disk(Cluster *cluster);
void a_member_that_is_there_already_gets_all_later_changes(Cluster *cluster);
void a_second_unreplicate_leaves_nothing(Cluster *cluster);
void a_second_removal_leaves_nothing(Cluster *cluster);

#endif
