/*
 * Puts captured changes into commit order.
 *
 * Triggers take their numbers before the commit, so reading "all above the last number" would lose a
 * transaction that commits late. Instead one pass at a time, under a lock on the source, finds the units of
 * work that have become visible since the last pass and gives each the next synchpoint. A pass commits as a
 * whole, so a crash leaves either the old newest pass (the head) or the new one. A pass that finds nothing
 * writes nothing.
 *
 * Where the engine counts its changes in commit order (changes_are_counted()), the synchpoints after the head
 * are known before a pass has stored them. A reader that needs no unit boundaries can then preview them, and
 * write nothing.
 */
#ifndef DPR_ENGINE_CAPTURE_SEQUENCER_H
#define DPR_ENGINE_CAPTURE_SEQUENCER_H

#include "catalog/source.h"

/* Runs a pass in its own transaction. `head` becomes NULL where nothing was ever registered. */
MUST_CHECK bool sequencer_pass(Session *source, Arena *arena, const Pass **head, Error *error);

/* Prepares a source that has CounterOps for previews. It runs a pass only for a member that waits for one. */
MUST_CHECK bool sequencer_prepare_preview(Session *source, Error *error);
/*
 * In a transaction that has read `all` too: reads the head, and moves each registration's `new_synchpoint` to
 * its last change, stored or not. `newest` is the synchpoint of the transaction's snapshot.
 */
MUST_CHECK bool sequencer_preview(Session *session, Registrations *all, Arena *arena, const Pass **head,
                                  int64_t *newest, Error *error);
/* The horizon after which come the changes that are neither in a pass nor before this synchpoint. */
const char *sequencer_horizon_after(const Session *source, const Pass *head, int64_t synchpoint,
                                    Arena *arena);
/* The synchpoint that the source is known to have reached at this horizon. */
int64_t sequencer_newest(const Session *source, const Pass *head, const char *horizon);

/* Moves a progress row to a previewed synchpoint, which is that of a change in this change table. It leaves
 * the row as it is if that change is gone. */
MUST_CHECK bool sequencer_locate_change(Session *source, const Pass *head, const Name *changes,
                                        int64_t synchpoint, Arena *arena, ProgressRow *progress,
                                        Error *error);
/* Whether the source still has the passes and changes that the progress row was written from. */
MUST_CHECK bool sequencer_has_history(Session *source, const ProgressRow *progress, Arena *arena, bool *has,
                                      Error *error);

/* Begins a transaction that holds the sequencing lock. The functions below need one. */
MUST_CHECK bool sequencer_begin(Session *source, Error *error);
/* A pass up to what `reader` sees. The reader must not have taken its snapshot before the lock was taken. */
MUST_CHECK bool sequencer_pass_for(Session *source, Session *reader, Arena *arena, const Pass **head,
                                   Error *error);
/* Adds a synchpoint that has no unit, so that every position so far is before it. */
MUST_CHECK bool sequencer_mark(Session *source, Arena *arena, const Pass **head, Error *error);

#endif
