/* Reads what a server's control tables say of its registered tables, and describes those for members. */
#ifndef DPR_ENGINE_CAPTURE_REGISTRY_H
#define DPR_ENGINE_CAPTURE_REGISTRY_H

#include "catalog/source.h"
#include "engine/mapping/member_plan.h"

/* A registered table's two control rows. */
typedef struct Registered {
    const Registration *registration;
    const RegistrationExt *extension;
} Registered;

/* What a server's control tables say of it as a source. */
typedef struct Registry {
    Registrations registrations;
    RegistrationExts extensions;
    PruneControls prune_controls;
} Registry;

/* Reads the prune control rows of one set, or of all where `set` is NULL. */
MUST_CHECK bool registry_read(Session *session, const SetKey *set, Arena *arena, Registry *registry,
                              Error *error);
/* A row that is missing is NULL. */
Registered registry_find(const Registry *registry, const Name *table);

SourceKind registered_kind(Registered origin);
/* Fails with MSG_NOT_REGISTERED. */
MUST_CHECK bool registered_read(Session *session, const Name *table, Arena *arena, Registered *origin,
                                Error *error);

MUST_CHECK bool source_describe(Session *session, Registered origin, Arena *arena, SourceTable *source,
                                Error *error);
/* The same source, with its internal CCD in the place of its change table. */
MUST_CHECK bool source_describe_ccd(const SourceTable *source, Registered origin, Arena *arena,
                                    SourceTable *ccd, Error *error);

/* Plans and binds a member, from its source's registration as it is now. */
MUST_CHECK bool member_plan_stored(const Subscription *subscription, const MemberRows *rows, Arena *arena,
                                   MemberPlan *plan, Error *error);

/* Whether the table is captured by triggers of its own. */
bool registration_has_triggers(const Registration *registration);
/*
 * Whether the table had a change after this position when its row was read. capture_catch_up() brings that
 * row up to date.
 */
bool registration_changed_since(const Registration *registration, int64_t position);
/* The earliest position from which a reader can still get all its changes. */
int64_t registration_oldest_position(const Registration *registration);
/* Whether its changes are not enough to bring a copy up to date from this position. */
bool registered_needs_load(Registered origin, int64_t position);
/* Whether one of the tables that a registered view reads has changed after this position. */
bool registered_view_changed_since(Registered view, const Registrations *all, int64_t position);
/* The tables in which capture keeps the changes of these registrations, for granting rights on them. */
NameList registrations_change_storage(const Registrations *all, Arena *arena);

#endif
