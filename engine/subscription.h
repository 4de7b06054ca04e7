/*
 * One subscription set with its control, source and target servers, and its rows in the source's control
 * tables.
 */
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
/* A name for the set that is unique among all control servers. */
const char *subscription_identity(const Subscription *subscription, Arena *arena);
/* These two give a shell command for the advice in a message. `control` is the control server's label. */
const char *command_for_set(const char *words, const SetRow *set, const char *control, Arena *arena);
const char *command_to_apply(const SetRow *set, const char *control, Arena *arena);
/* The shell command for this set, with `words` such as "set refresh". */
const char *subscription_command(const Subscription *subscription, const char *words, Arena *arena);
/* The shell command "dpr member VERB" for this member. */
const char *subscription_member_command(const Subscription *subscription, const char *verb,
                                        const Member *member, Arena *arena);

/* Each opens the server unless it is open, and fails where that is another database than the set was made
 * for. */
MUST_CHECK bool subscription_open_source(Subscription *subscription, Error *error);
MUST_CHECK bool subscription_open_target(Subscription *subscription, Error *error);

/* Upgrades the control tables, unless the login may not. `is_current` tells whether they have today's format.
 */
MUST_CHECK bool subscription_upgrade_control(const Subscription *subscription, bool *is_current,
                                             Error *error);

/* Adds the set's row at the source, and a row for each of these members, where they are missing. */
MUST_CHECK bool subscription_store_at_source(const Subscription *subscription, const Members *members,
                                             Error *error);

#endif
