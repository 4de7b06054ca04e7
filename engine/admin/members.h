/* ADDDPRSUBM and RMVDPRSUBM. Names are as the user typed them. */
#ifndef DPR_ENGINE_ADMIN_MEMBERS_H
#define DPR_ENGINE_ADMIN_MEMBERS_H

#include "engine/admin/subscription.h"

typedef enum KeyChoice {
    KEY_OF_SOURCE, /* *SRCTBL */
    KEY_LISTED,
    KEY_WHOLE_ROW, /* *ROW */
    KEY_NONE       /* *NONE */
} KeyChoice;

typedef struct MemberRequest {
    const char *source_table;
    const char *target_table;
    const char *source; /* NULL for the set's own source server */
    KeyChoice key;
    TextList key_columns;
    bool create_target;
} MemberRequest;

MUST_CHECK bool admin_add_member(Workspace *workspace, const SetName *set, const MemberRequest *request,
                                 Error *error);
MUST_CHECK bool admin_remove_member(Workspace *workspace, const SetName *set, const char *target_table,
                                    const Removal *removal, Error *error);

/* The work of admin_add_member(), inside subscription_change(). `target` becomes the table's name for
 * messages. */
MUST_CHECK bool admin_write_member(Subscription *subscription, const MemberRequest *request,
                                   const char **target, Error *error);
void admin_announce_member(const Subscription *subscription, const char *target);

#endif
