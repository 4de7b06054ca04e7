/* ADDDPRSUB, RMVDPRSUB, and the orders that an operator gives a set. A NULL server is *LOCAL. */
#ifndef DPR_ENGINE_ADMIN_SETS_H
#define DPR_ENGINE_ADMIN_SETS_H

#include "engine/admin/members.h"
#include "engine/admin/timetable.h"

typedef struct SetRequest {
    const char *source;
    const char *target;
    Activation activation;
    Timetable timetable;
    const char *resolve;               /* a RESOLVE_ code, or NULL */
    const char *target_triggers;       /* a TARGET_TRIGGERS_ code, or NULL */
    const MemberRequest *first_member; /* or NULL */
} SetRequest;

MUST_CHECK bool admin_add_set(Workspace *workspace, const SetName *set, const SetRequest *request,
                              Error *error);
MUST_CHECK bool admin_remove_set(Workspace *workspace, const SetName *set, const Removal *removal,
                                 Error *error);
/*
 * A source or a target is a new name for the set's own, as after a move; NULL leaves it as it is. The
 * activation counts only with `activates`.
 */
MUST_CHECK bool admin_alter_set(Workspace *workspace, const SetName *set, const SetRequest *request,
                                bool activates, Error *error);
/* Has the next cycle load these target tables again; all of them where the list is empty. */
MUST_CHECK bool admin_refresh_set(Workspace *workspace, const SetName *set, const TextList *tables,
                                  Error *error);

#endif
