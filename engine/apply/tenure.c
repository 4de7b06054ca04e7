#include "engine/apply/tenure.h"

#include "engine/lease.h"

/* Less than a standby waits for an answer. */
#define TRUSTED_FOR (2 * SECOND)

bool tenure_confirm(const Runner *runner, Error *error)
{
    const Tenure *tenure = runner->tenure;
    const Subscription *subscription = &runner->subscription;
    return !tenure || clock_ticks() - atomic_load(&tenure->confirmed_at) < TRUSTED_FOR ||
           lease_confirm(subscription->control, subscription->key.qualifier, tenure->token, error);
}
