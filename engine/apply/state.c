#include "engine/apply/state.h"

#include "engine/lease.h"

/* Less than a standby waits for an answer. */
#define TRUSTED_FOR (2 * SECOND)

bool held_lease_confirm(const SetRunner *runner, Error *error)
{
    const HeldLease *held_lease = runner->held_lease;
    const Subscription *subscription = &runner->subscription;
    return !held_lease || clock_ticks() - atomic_load(&held_lease->confirmed_at) < TRUSTED_FOR ||
           lease_confirm(subscription->control, subscription->key.qualifier, held_lease->token, error);
}
