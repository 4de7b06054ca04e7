/* The sets that a source keeps changes for, as the source alone knows them. A NULL source is *LOCAL. */
#ifndef DPR_ENGINE_ADMIN_SUBSCRIBERS_H
#define DPR_ENGINE_ADMIN_SUBSCRIBERS_H

#include "engine/admin/subscription.h"

/* Of a control server's id, as it is shown. Fewer could be a name that happens to start another's id. */
enum {
    SUBSCRIBER_ID_DIGITS = 8
};

typedef struct ListedSubscriber {
    const Subscriber *subscriber;
    int64_t backlog; /* changes; NO_NUMBER where they cannot be counted */
    int64_t lag;     /* the age of the oldest of them */
} ListedSubscriber;

typedef struct ListedSubscribers {
    ListedSubscriber *items;
    size_t count;
} ListedSubscribers;

MUST_CHECK bool admin_list_subscribers(Workspace *workspace, const char *source, ListedSubscribers *listed,
                                       Error *error);
/* The set's control server is never opened. It is given by name or by the start of its id, or is NULL. */
MUST_CHECK bool admin_remove_subscriber(Workspace *workspace, const char *source, const SetName *set,
                                        Error *error);

#endif
