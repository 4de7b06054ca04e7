/* Stops commands at their steps, kills them or cuts them off there, and runs them again. */
#ifndef TESTS_CHAOS_INTERRUPT_H
#define TESTS_CHAOS_INTERRUPT_H

#include "tests/chaos/cluster.h"

/*
 * A round runs all commands of commands.c. The first has no faults, and records what each command leaves
 * behind. Each of the `rounds` that follow interrupts each command at another step: first after each of its
 * commits, and then at all others. The test ends early when no step is left, or when a guarantee is violated.
 */
void interrupt_commands_run(Cluster *cluster, int first_round, int rounds);

/* Kills a cycle, and then one with a refresh, at every `stride`th of their steps. */
void sweep_run(Cluster *cluster, int stride);

#endif
