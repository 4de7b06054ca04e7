/* One set with its three servers, and the rows by which its source knows it. */
#ifndef DPR_ENGINE_SUBSCRIPTION_H
#define DPR_ENGINE_SUBSCRIPTION_H

#include "catalog/control.h"
#include "catalog/source.h"
#include "engine/context.h"

typedef struct Subscription {
    Context *ctx;
    Session *control;
    Session *source; /* NULL until it is opened */
    Session *target;
    SetKey key;
    SetRow set;
} Subscription;

/* "QUALIFIER/SET" */
const char *subscription_label(const Subscription *subscription, Arena *arena);
/* The same, in a form that no other control server's set has. */
const char *subscription_identity(const Subscription *subscription, Arena *arena);
/* Commands for messages to advise, as a shell takes them. `control` is a server's label. */
const char *command_for_set(const char *words, const SetRow *set, const char *control, Arena *arena);
const char *command_to_apply(const SetRow *set, const char *control, Arena *arena);
/* A command of dpr's for this set, as in "set refresh". */
const char *subscription_command(const Subscription *subscription, const char *words, Arena *arena);
/* Likewise, of "member" and this verb. */
const char *subscription_member_command(const Subscription *subscription, const char *verb,
                                        const Member *member, Arena *arena);

/* Each opens the server unless it is open, and fails where that is another database than the set was made
 * for. */
MUST_CHECK bool subscription_open_source(Subscription *subscription, Error *error);
MUST_CHECK bool subscription_open_target(Subscription *subscription, Error *error);

/* Adds the set's row at the source, and a row for each of these members, where they are missing. */
MUST_CHECK bool subscription_store_at_source(const Subscription *subscription, const Members *members,
                                             Error *error);

#endif
