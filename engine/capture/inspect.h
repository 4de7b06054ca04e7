/* Tells whether a source still has all the changes that a reader state, as a cycle would, but writes nothing:
 * for verification and the doctor. */
#ifndef DPR_ENGINE_CAPTURE_INSPECT_H
#define DPR_ENGINE_CAPTURE_INSPECT_H

#include "engine/capture/registry.h"
#include "engine/capture/source.h"

/* A source in one snapshot. */
typedef struct Inspection {
    Session *session;
    Arena *arena;
    Registry registry;
    const Pass *head; /* only engine/capture reads this */
} Inspection;

/* Whether the source still has the history that the progress row was written from. */
MUST_CHECK bool inspect_history(Inspection *source, const ProgressRow *progress, bool *has, Error *error);
/* Why the table's capture may have missed changes; NULL where it cannot have. With `strict`, any ALTER that
 * cannot be proved harmless counts. */
MUST_CHECK bool inspect_table(const Inspection *source, const Name *table, bool strict, const char **gap,
                              Error *error);
/* The same for the tables of a registered view. Where there is no gap, also whether they have changed after
 * `from`. Call inspect_history() first. */
MUST_CHECK bool inspect_view(const Inspection *source, const Name *view, int64_t from, const char **gap,
                             bool *changed, Error *error);
/* Says so if the capture has followed DDL that the member, at the position `from`, has not. Otherwise NULL.
 */
const char *inspect_unfollowed_ddl(const Inspection *source, const Member *member, int64_t from,
                                   bool allows_new_columns);
/*
 * Sets `gap` where some of the member's changes after `*from` are gone. Where only its internal CCD still has
 * the earlier ones, `ccd` describes that, and `from` moves to where the CCD ends.
 */
MUST_CHECK bool inspect_retention(const Inspection *source, const Member *member, const SourceTable *table,
                                  int64_t *from, SourceTable *ccd, const char **gap, Error *error);

/* The capture of one registered table, for the doctor. */
typedef struct CaptureState {
    bool is_missing;    /* the table was dropped or renamed */
    const char *gap;    /* why changes may be missed; or NULL */
    bool needs_upgrade; /* an earlier release made its triggers */
    Name storage; /* its change table, which Apply must be able to read and delete from; the name may be NULL
                   */
} CaptureState;

/* `states` gets one item for each registration. */
MUST_CHECK bool inspect_registrations(Session *source, const Registrations *registrations,
                                      const RegistrationExts *extensions, Arena *arena, CaptureState **states,
                                      Error *error);
MUST_CHECK bool inspect_count_changes(Session *source, const CaptureState *state, int64_t *count,
                                      Error *error);

#endif
