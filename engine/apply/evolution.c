#include "engine/apply/evolution.h"

#include "base/clock.h"
#include "engine/apply/orders.h"
#include "engine/schema/columns.h"
#include "engine/schema/loosening.h"
#include "engine/schema/tables.h"

#include <xxhash.h>

#define CENSUS_INTERVAL SECOND
/* A rebuild makes a table, drops another and renames the first, and not always in one transaction. */
#define SETTLING_TIME (2 * SECOND)

/* A census takes at most this share of a follower's time. */
enum {
    CENSUS_SHARE = 100
};

/* Whether a poll is to act on these findings. Tables that could not be taken are not tried again until they
 * change. */
static bool has_settled(Runner *runner, const Census *census)
{
    Vigil *vigil = &runner->vigil;
    const Value sign = value_string(census_sign(census));
    const uint64_t findings = XXH3_64bits(sign.data, sign.size);
    if (findings != vigil->findings) {
        vigil->findings = findings;
        vigil->since = clock_ticks();
        vigil->tried = false;
    }
    const bool patient = !runner->due && !runner->request->until_idle;
    vigil->unsettled = sign.size > 0 && patient && clock_ticks() - vigil->since < SETTLING_TIME;
    return sign.size > 0 && !vigil->unsettled && !(vigil->tried && patient);
}

bool evolution_follow_tables(Cycle *cycle, bool missing, bool *changed, Error *error)
{
    Runner *runner = cycle->runner;
    Subscription *subscription = cycle->subscription;
    Vigil *vigil = &runner->vigil;
    const int64_t began = clock_ticks();
    const bool is_due = text_equal(subscription->set.added_by, ADDED_BY_REPLICATE) &&
                        (runner->due || began >= vigil->next_census);
    Census census;
    size_t taken = 0;
    if (runner->request->same_tables || !(missing || is_due))
        return true;
    if (!subscription_reach_source(subscription, error) ||
        !census_take(subscription, &cycle->arena, &census, error))
        return false;
    const int64_t rest = CENSUS_SHARE * (clock_ticks() - began);
    const bool acts = has_settled(runner, &census);
    vigil->next_census = began + (vigil->unsettled ? 0 : rest > CENSUS_INTERVAL ? rest : CENSUS_INTERVAL);
    if (census.departures.count > 0) {
        /* A dry run has altered no table. */
        cycle->waiting = !acts || subscription->workspace->rehearsal;
        *changed = !cycle->waiting;
        vigil->next_census = 0;
        return !acts || departures_follow(&census, error);
    }
    if (acts && !arrivals_take(&census, &taken, error))
        return false;
    vigil->tried = vigil->tried || (acts && taken == 0);
    *changed = taken > 0;
    return true;
}

bool evolution_follow_columns(Cycle *cycle, bool *changed, Error *error)
{
    Runner *runner = cycle->runner;
    Fitting fitting = {.subscription = cycle->subscription,
                       .refresh_ordered = text_equal(orders_pending(cycle), ORDER_REFRESH),
                       .thorough = !runner->plan.signature};
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        const Lane *lane = &cycle->lanes.items[i];
        const MemberRows rows = {*lane->member, lane->columns};
        cycle->culprit = lane->member;
        if (columns_follow(&fitting, &rows, lane->origin, error))
            continue;
        /* A rival may have altered the table just before. */
        if (error->id != MSG_TARGET_NOT_ALTERED || error->kind == ERROR_BUSY)
            return false;
        error_clear(error);
        if (!columns_follow(&fitting, &rows, lane->origin, error))
            return false;
    }
    cycle->culprit = NULL;
    cycle->waiting = fitting.shown;
    runner->owes_cycle = runner->owes_cycle || (fitting.unfinished && fitting.refresh_ordered);
    *changed = fitting.changed && !fitting.shown;
    return true;
}

bool evolution_drop_broken_keys(Cycle *cycle, bool *changed, Error *error)
{
    const Subscription *subscription = cycle->subscription;
    *changed = false;
    if (cycle->two_way || subscription->workspace->rehearsal)
        return true;
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        const Lane *lane = &cycle->lanes.items[i];
        Drift drift;
        if (!drift_start(subscription, &(MemberRows){*lane->member, lane->columns}, &cycle->arena, &drift,
                         error) ||
            !loosening_drop_broken_keys(&drift, changed, error))
            return false;
    }
    return true;
}
