/* Two more tables in the set MAIN, which get random DDL. One is copied, and the other has a history. */
#ifndef TESTS_CHAOS_SCHEMA_CHANGES_H
#define TESTS_CHAOS_SCHEMA_CHANGES_H

#include "tests/chaos/cluster.h"

void schema_changes_deploy(Cluster *cluster);
/* Some DDL with writes around it. The source must have no fault at the time. */
void schema_changes_make(Cluster *cluster);
/* How the targets of the two tables fall short, or NULL once they have caught up. */
const char *schema_changes_difference(Cluster *cluster);

#endif
