/* Checks the promises, through the engines' own libraries. Each returns false once rig->broken is set. */
#ifndef TESTS_CHAOS_ORACLE_H
#define TESTS_CHAOS_ORACLE_H

#include "tests/chaos/rig.h"

/* At any moment: each set's targets show one state of the source, and no earlier one than they have shown. */
bool check_consistent(Rig *rig);
/* At any moment: no set has stopped for a reason that no fault gives it, such as a gap or a duplicate key. */
bool check_no_set_stopped(Rig *rig);
/* Once the writers rest and Apply has caught up: every change has arrived once, or is kept as a conflict. */
bool check_exact(Rig *rig);

/* A refresh would hide a loss, so there may be no more of them than were due. */
long long count_refreshes(Rig *rig);
bool check_refreshes(Rig *rig, long long most);

#endif
