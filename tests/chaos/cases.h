/* Faults that a storm or a tour meets only by chance, each reduced so that every short run meets it. */
#ifndef TESTS_CHAOS_CASES_H
#define TESTS_CHAOS_CASES_H

#include "tests/chaos/rig.h"

void capture_outlasts_a_full_disk(Rig *rig);
void a_member_that_is_there_already_gets_all_later_changes(Rig *rig);
void a_second_unreplicate_leaves_nothing(Rig *rig);
void a_second_removal_leaves_nothing(Rig *rig);

#endif
