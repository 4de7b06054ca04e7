/*
 * dpr register list, dpr set list and dpr member list. The results live in the context's arena. A server
 * without control tables gives an empty list.
 */
#ifndef DPR_ENGINE_COMMANDS_LIST_H
#define DPR_ENGINE_COMMANDS_LIST_H

#include "engine/setup/set.h"

typedef struct ListedRegistration {
    const Registration *registration;
    const char *kind;    /* in words */
    const char *options; /* the options that are not the default, in CL; NULL for none */
    int64_t members;     /* how many read it, in the sets of any control server */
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

MUST_CHECK bool list_command_registrations(Context *ctx, const char *source, ListedRegistrations *listed,
                                           Error *error);
/* A NULL qualifier or name in the pattern matches every set. */
MUST_CHECK bool list_command_sets(Context *ctx, const SetName *pattern, ListedSets *listed, Error *error);
MUST_CHECK bool list_command_members(Context *ctx, const SetName *pattern, ListedMembers *listed,
                                     Error *error);

#endif
