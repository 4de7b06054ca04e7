/*
 * The control tables of a source server: its registrations, and which sets still need which changes. Units of
 * work and sequencing are in units.h.
 */
#ifndef DPR_CATALOG_SOURCE_H
#define DPR_CATALOG_SOURCE_H

#include "catalog/store.h"

typedef struct Registrations {
    Registration *items;
    size_t count;
} Registrations;

typedef struct RegistrationExts {
    RegistrationExt *items;
    size_t count;
} RegistrationExts;

typedef struct PruneControls {
    PruneControl *items;
    size_t count;
} PruneControls;

typedef struct Subscribers {
    Subscriber *items;
    size_t count;
} Subscribers;

/* ---- Registrations ---- */

MUST_CHECK bool registrations_read(Session *source, Arena *arena, Registrations *all, Error *error);
const Registration *registrations_find(const Registrations *all, const Name *table);
MUST_CHECK bool extensions_read(Session *source, Arena *arena, RegistrationExts *all, Error *error);
const RegistrationExt *extensions_find(const RegistrationExts *all, const Name *table);
MUST_CHECK bool extension_set_shape(Session *source, const RegistrationExt *old, const char *shape,
                                    Error *error);
MUST_CHECK bool extension_set_lineage(Session *source, const RegistrationExt *old, const char *lineage,
                                      Error *error);
/* Raises CD_OLD_SYNCHPOINT, and never lowers it. */
MUST_CHECK bool registration_set_oldest(Session *source, const Name *table, int64_t synchpoint, Error *error);
MUST_CHECK bool registration_set_level(Session *source, const Name *table, ConflictLevel level, Error *error);

/* ---- What sets still need ---- */

/* Of one set, or of all where `set` is NULL. */
MUST_CHECK bool prune_controls_read(Session *source, const SetKey *set, Arena *arena, PruneControls *all,
                                    Error *error);
const PruneControl *prune_controls_find(const PruneControls *all, const Name *target);
MUST_CHECK bool prune_control_set_start(Session *source, const SetKey *set, const Name *target,
                                        int64_t synchpoint, Error *error);
/* Updates the rows of all sets after their source table was renamed. */
MUST_CHECK bool prune_controls_move(Session *source, const Name *from, const Name *to, Error *error);
/* Sets the start only where the member has none. */
MUST_CHECK bool prune_control_ensure_start(Session *source, const SetKey *set, const Name *target,
                                           int64_t synchpoint, Error *error);
MUST_CHECK bool prune_control_set_joined(Session *source, const PruneControl *prune_control, Error *error);
MUST_CHECK bool prune_control_set_plain(Session *source, const PruneControl *prune_control, Error *error);
/* Makes pruning wait for a member that was meant to read an internal CCD. */
MUST_CHECK bool prune_control_hold_changes(Session *source, const PruneControl *prune_control, Error *error);

MUST_CHECK bool subscribers_read(Session *source, const SetKey *set, Arena *arena, Subscribers *all,
                                 Error *error);
MUST_CHECK bool subscriber_advance(Session *source, const SetKey *set, int64_t synchpoint, int64_t synchtime,
                                   Error *error);
/* Also deletes the prune control rows of the set's members. */
MUST_CHECK bool subscriber_delete(Session *source, const SetKey *set, Error *error);

/* DEFAULT_RETENTION_MINUTES where none is stored. */
MUST_CHECK bool retention_read(Session *source, int64_t *minutes, Error *error);
/* Call it in a transaction. */
MUST_CHECK bool retention_write(Session *source, int64_t minutes, Error *error);

/* ---- The CCDs that sets fill on this server ---- */

/* How far a CCD has been filled. */
typedef struct CcdProgress {
    Name ccd;
    const char *fed_by;
    int64_t from; /* where this block began */
    int64_t synchpoint;
    int64_t synchtime;
    bool broken;    /* it was loaded, or lacks changes before `synchpoint`, so its readers have a gap */
    bool restarted; /* also, its synchpoints may have gone back */
} CcdProgress;

/* The registration of which the table is the source itself, or the internal CCD; NULL where there is none. */
const Registration *registrations_find_ccd(const Registrations *all, const Name *ccd);
/* Tells readers how far the CCD is filled. Call it in the transaction that writes the rows. */
MUST_CHECK bool registration_publish_ccd(Session *target, const Registration *registration,
                                         const CcdProgress *progress, Error *error);

/* Marks the CCD as not filled, so that its readers wait. */
MUST_CHECK bool registration_mark_ccd_unfilled(Session *target, const Registration *registration,
                                               Error *error);

/* Names the member's target as the internal CCD of its source. `key` is a list as in IBMSNAP_REG_EXT. */
MUST_CHECK bool registration_attach_ccd(Session *source, const Member *member, const char *key,
                                        const char *fed_by, Error *error);
/* Undoes that. Does nothing where the table is no internal CCD. */
MUST_CHECK bool registration_detach_ccd(Session *source, const Name *ccd, Error *error);

#endif
