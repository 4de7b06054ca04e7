/* What the trigger source and the CCD source share: both keep their control rows at the source server. */
#ifndef DPR_ENGINE_CAPTURE_SOURCE_STATE_H
#define DPR_ENGINE_CAPTURE_SOURCE_STATE_H

#include "engine/capture/source.h"

/* A table whose capture was reshaped or started again in this cycle, and why. */
typedef struct Renewal {
    Name table;
    const char *cause;
    bool kept; /* its changes were */
} Renewal;

struct SourceState {
    const Pass *head;   /* the last sequencing pass */
    bool previews;      /* its positions may come after the head (sequencer.h) */
    bool needs_passes;  /* the set needs the source's units, and so a pass in each cycle */
    int64_t previewed;  /* the newest such position */
    int64_t load_start; /* the start that prepare_load() has given; or 0 */
    Registry registry;
    struct {
        Renewal *items;
        size_t count;
    } renewals;
    size_t earlier_renewals; /* those of them that came before the source was last opened */
    bool continuous;         /* the set keeps running after this cycle */
    bool lacks_units;        /* some units that are still to be applied are missing */
    int64_t end_time;        /* of a CCD source: when `end` was committed at the CCD's own source */
};

/* Whether a position can be taken without writing, and dpr has no other reason to write there. */
bool source_can_preview(const ChangeSource *source);
const PruneControl *source_prune_control(const ChangeSource *source, const Member *member);
/* Why the table's capture was renewed in this cycle; NULL where it was not. */
const char *source_find_renewal(const ChangeSource *source, const Name *table);
/* Gives the members their registrations as `session` sees them now. With `previews` it moves the head too. */
MUST_CHECK bool source_read_registrations(ChangeSource *source, Session *session, Error *error);
/* Of the CCDs that the members read, the one that is filled least far; NULL where they read none. */
const Registration *source_slowest_ccd(const ChangeSource *source);
/* Why a member that reads a CCD has a gap; or NULL. */
const char *source_find_ccd_gap(const SourceMember *member, int64_t from);
/* Fails as ERROR_BUSY where a table has been altered since the members were planned, as `reader` sees it. */
MUST_CHECK bool source_check_plans(const ChangeSource *source, Session *reader, Error *error);
MUST_CHECK bool source_check_unaltered(const ChangeSource *source, Session *reader, Error *error);
/* Fails as ERROR_BUSY. */
bool source_fail_ccd_reset(Error *error);

/* The functions of SourceOps that are the same for both. */
MUST_CHECK bool source_confirm(const ChangeSource *source, MemberRead *reads, size_t count, Error *error);
MUST_CHECK bool source_acknowledge(ChangeSource *source, const ProgressRow *progress, Error *error);
MUST_CHECK bool source_hold_position(ChangeSource *source, Error *error);
MUST_CHECK bool source_set_start(const ChangeSource *source, const SourceMember *member, int64_t position,
                                 bool if_unset, Error *error);
MUST_CHECK bool source_note_own_ddl(const ChangeSource *source, const Session *target, Error *error);

/* Makes pruning wait for the members that were meant to read an internal CCD, and no longer can. */
MUST_CHECK bool source_hold_changes(const ChangeSource *source, Error *error);

#endif
