/* What is registered and subscribed, in the context's arena. A server without control tables has nothing.
 */
#ifndef DPR_ENGINE_COMMANDS_LIST_H
#define DPR_ENGINE_COMMANDS_LIST_H

#include "catalog/source.h"
#include "engine/setup/set.h"

typedef struct ListedRegistration {
    const Registration *registration;
    const char *kind;    /* in words */
    const char *options; /* in CL, those that are not the default; NULL for none */
    int64_t members;     /* that read it, in the sets of any control server */
} ListedRegistration;

typedef struct ListedRegistrations {
    ListedRegistration *items;
    size_t count;
} ListedRegistrations;

typedef struct ListedSet {
    const SetRow *set;
    Members members;
} ListedSet;

typedef struct ListedSets {
    ListedSet *items;
    size_t count;
} ListedSets;

typedef struct ListedMember {
    const Member *member;
    const char *type; /* in words */
    TextList key;     /* the target's columns; none where whole rows are matched */
} ListedMember;

typedef struct ListedMembers {
    ListedMember *items;
    size_t count;
} ListedMembers;

MUST_CHECK bool admin_list_registrations(Context *ctx, const char *source, ListedRegistrations *listed,
                                         Error *error);
/* A NULL qualifier or name in the pattern matches every one. */
MUST_CHECK bool admin_list_sets(Context *ctx, const SetName *pattern, ListedSets *listed, Error *error);
MUST_CHECK bool admin_list_members(Context *ctx, const SetName *pattern, ListedMembers *listed, Error *error);

/* The sets that a source keeps changes for, as the source alone knows them. A NULL source is *LOCAL. */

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

MUST_CHECK bool admin_list_subscribers(Context *ctx, const char *source, ListedSubscribers *listed,
                                       Error *error);
/* The set's control server is never opened. It is given by name or by the start of its id, or is NULL. */
MUST_CHECK bool admin_remove_subscriber(Context *ctx, const char *source, const SetName *set, Error *error);

#endif
