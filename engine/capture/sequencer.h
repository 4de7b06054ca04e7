/*
 * Puts captured changes into commit order.
 *
 * Triggers take their numbers before the commit, so reading "all above the last number" would lose a
 * transaction that commits late. Instead one pass at a time, under a lock on the source, finds the units of
 * work that have become visible since the last pass and gives each the next synchpoint. A pass commits as a
 * whole, so a crash leaves either the old newest pass (the head) or the new one. A pass that finds nothing
 * writes nothing.
 */
#ifndef DPR_ENGINE_CAPTURE_SEQUENCER_H
#define DPR_ENGINE_CAPTURE_SEQUENCER_H

#include "catalog/source.h"

/* Runs a pass in its own transaction. `head` becomes NULL where nothing was ever registered. */
MUST_CHECK bool sequencer_pass(Session *source, Arena *arena, const Pass **head, Error *error);

/* Begins a transaction that holds the sequencing lock. The functions below need one. */
MUST_CHECK bool sequencer_begin(Session *source, Error *error);
/* A pass up to what `reader` sees. The reader must not have taken its snapshot before the lock was taken. */
MUST_CHECK bool sequencer_pass_for(Session *source, Session *reader, Arena *arena, const Pass **head,
                                   Error *error);
/* Adds a synchpoint that has no unit, so that every position so far is before it. */
MUST_CHECK bool sequencer_mark(Session *source, Arena *arena, const Pass **head, Error *error);

#endif
