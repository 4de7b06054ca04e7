/* Stops commands at their steps, kills them or cuts them off there, and runs them again. */
#ifndef TESTS_CHAOS_TOUR_H
#define TESTS_CHAOS_TOUR_H

#include "tests/chaos/rig.h"

/*
 * A lap runs all drills. The first has no faults, and shows what each drill leaves behind. Each of the `laps`
 * that follow interrupts each drill at another step: first after each of its commits, and then at all others.
 * It ends early when no step is left, or at a broken promise.
 */
void tour_run(Rig *rig, int first_lap, int laps);

/* Kills a cycle, and then one with a refresh, at every `stride`th of their steps. */
void sweep_run(Rig *rig, int stride);

#endif
