/* The control tables of a source server: registrations, passes, and who still needs which changes. */
#ifndef DPR_CATALOG_SOURCE_H
#define DPR_CATALOG_SOURCE_H

#include "catalog/units.h"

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

MUST_CHECK bool registrations_read(Session *source, Arena *arena, Registrations *all, Error *error);
const Registration *registrations_find(const Registrations *all, const Name *table);
MUST_CHECK bool extensions_read(Session *source, Arena *arena, RegistrationExts *all, Error *error);
const RegistrationExt *extensions_find(const RegistrationExts *all, const Name *table);
MUST_CHECK bool extension_set_shape(Session *source, const RegistrationExt *old, const char *shape,
                                    Error *error);
MUST_CHECK bool extension_set_lineage(Session *source, const RegistrationExt *old, const char *lineage,
                                      Error *error);
/* Only ever raises it. */
MUST_CHECK bool registration_set_oldest(Session *source, const Name *table, int64_t synchpoint, Error *error);
MUST_CHECK bool registration_set_level(Session *source, const Name *table, ConflictLevel level, Error *error);

/* A text that changes with each captured commit; `staged` makes it change with each filling of a CCD too. */
MUST_CHECK bool source_read_change_marker(Session *source, bool staged, Arena *arena, const char **pulse,
                                          Error *error);

/* `pass` becomes NULL where there is no such pass. */
MUST_CHECK bool pass_read_head(Session *source, Arena *arena, const Pass **pass, Error *error);
MUST_CHECK bool pass_read_containing(Session *source, int64_t synchpoint, Arena *arena, const Pass **pass,
                                     Error *error);
/* Makes it the head, and notes it for the change tables that it took rows from. */
MUST_CHECK bool pass_add(Session *source, const Pass *pass, const NameList *changed, Error *error);
MUST_CHECK bool passes_delete_before(Session *source, int64_t synchpoint, Error *error);
/* The same, but each subscriber keeps the pass that it has reported. */
MUST_CHECK bool passes_thin_before(Session *source, int64_t synchpoint, Error *error);

/* Of one set, or of all where `set` is NULL. */
MUST_CHECK bool prune_controls_read(Session *source, const SetKey *set, Arena *arena, PruneControls *all,
                                    Error *error);
const PruneControl *prune_controls_find(const PruneControls *all, const Name *target);
MUST_CHECK bool prune_control_set_start(Session *source, const SetKey *set, const Name *target,
                                        int64_t synchpoint, Error *error);
/* Those of all sets, after their source was renamed. */
MUST_CHECK bool prune_controls_move(Session *source, const Name *from, const Name *to, Error *error);
/* Only where it has none. */
MUST_CHECK bool prune_control_ensure_start(Session *source, const SetKey *set, const Name *target,
                                           int64_t synchpoint, Error *error);
MUST_CHECK bool prune_control_set_joined(Session *source, const PruneControl *prune_control, Error *error);
/* Has pruning wait for a member that was meant to read an internal CCD. */
MUST_CHECK bool prune_control_hold_changes(Session *source, const PruneControl *prune_control, Error *error);
MUST_CHECK bool prune_controls_count_waiting(Session *source, int64_t *count, Error *error);
MUST_CHECK bool prune_controls_start_waiting(Session *source, const Pass *head, Error *error);

MUST_CHECK bool subscribers_read(Session *source, const SetKey *set, Arena *arena, Subscribers *all,
                                 Error *error);
MUST_CHECK bool subscriber_advance(Session *source, const SetKey *set, int64_t synchpoint, int64_t synchtime,
                                   Error *error);
/* With all its members' prune controls. */
MUST_CHECK bool subscriber_delete(Session *source, const SetKey *set, Error *error);

bool set_key_equal(const SetKey *a, const SetKey *b);
/* An SQL condition; true for every row where `set` is NULL. */
const char *set_key_condition(const Session *session, const SetKey *set, Arena *arena);

/* A name that no other control server's set has. It is also the origin of the changes that a two-way set
 * makes. */
const char *set_key_identity(const SetKey *set, Arena *arena);
/* An SQL condition for the changes, called c, that are not the set's own. */
const char *set_key_other_origin(const Session *session, const SetKey *set, Arena *arena);

/* DEFAULT_RETENTION_MINUTES where none is stored. */
MUST_CHECK bool retention_read(Session *source, int64_t *minutes, Error *error);
/* Call it in a transaction. */
MUST_CHECK bool retention_write(Session *source, int64_t minutes, Error *error);

#endif
