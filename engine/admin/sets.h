/* ADDDPRSUB, RMVDPRSUB, and the orders that an operator gives a set. A NULL server is *LOCAL. */
#ifndef DPR_ENGINE_ADMIN_SETS_H
#define DPR_ENGINE_ADMIN_SETS_H

#include "engine/admin/members.h"

typedef struct SetRequest {
    const char *source;
    const char *target;
    bool activate;
    const MemberRequest *first_member; /* or NULL */
} SetRequest;

MUST_CHECK bool admin_add_set(Workspace *workspace, const SetName *set, const SetRequest *request,
                              Error *error);
MUST_CHECK bool admin_remove_set(Workspace *workspace, const SetName *set, const Removal *removal,
                                 Error *error);
/* New names for the set's own source and target, as after a move; NULL leaves one as it is. */
MUST_CHECK bool admin_move_set(Workspace *workspace, const SetName *set, const char *source, const char *target, Error *error);
MUST_CHECK bool admin_activate_set(Workspace *workspace, const SetName *set, bool active, Error *error);
/* Has the next cycle load these target tables again; all of them where the list is empty. */
MUST_CHECK bool admin_refresh_set(Workspace *workspace, const SetName *set, const TextList *tables,
                                  Error *error);

#endif
