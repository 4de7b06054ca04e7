#include "engine/apply/standing.h"

#include "engine/apply/evolution.h"
#include "engine/apply/goal.h"
#include "engine/apply/orders.h"
#include "engine/apply/plan.h"
#include "engine/apply/watch.h"
#include "engine/capture/sequencer.h"

#include <inttypes.h>

enum {
    MOST_EVOLUTIONS = 10 /* in one cycle */
};

typedef struct Inquiry {
    Cycle *cycle;
    Session *source;
    Members members;
    MemberColumns columns;
    Registrations registrations;
    Extensions extensions;
    Interests interests;
    Renewals renewals;
    bool lacks_table;   /* a member's source is not where it was */
    bool target_behind; /* of where it has been */
    bool lacks_units;   /* of those that are still to be applied */
} Inquiry;

static bool read_source(Inquiry *inquiry, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    Session *source = inquiry->source;
    const SetKey *key = &cycle->subscription->key;
    Subscribers own;
    if (!sequencer_pass(source, &cycle->arena, &cycle->head, error) ||
        !registrations_read(source, &cycle->arena, &inquiry->registrations, error) ||
        !extensions_read(source, &cycle->arena, &inquiry->extensions, error) ||
        !interests_read(source, key, &cycle->arena, &inquiry->interests, error) ||
        !subscribers_read(source, key, &cycle->arena, &own, error))
        return false;
    cycle->announced = own.count > 0 ? own.items[0].synchpoint : 0;
    return true;
}

/* The pass that the target has reached must still be there, unless the set itself has let it be pruned. */
static bool check_history(Inquiry *inquiry, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    const ProgressRow *progress = &cycle->progress;
    const Pass *pass = NULL;
    const char *order = orders_pending(cycle);
    if (progress->synchpoint == NO_NUMBER || text_equal(order, ORDER_START))
        return true;
    if (!cycle->external &&
        !pass_read_containing(inquiry->source, progress->pass, &cycle->arena, &pass, error))
        return false;
    const bool same_life =
        text_equal(progress->source_id, cycle->subscription->set.source_id) &&
        text_equal(progress->incarnation, cycle->external ? NULL : cycle->head->incarnation);
    if (same_life && (cycle->external || (pass && text_equal(pass->token, progress->pass_token))))
        return true;
    inquiry->target_behind = same_life && cycle->announced > progress->synchpoint;
    cycle->restarted = !inquiry->target_behind;
    if (inquiry->target_behind || order)
        return true;
    error_set(
        error, MSG_SOURCE_REPLACED,
        "the source %s no longer has the history that the target was made from: it was restored or replaced",
        inquiry->source->address.label);
    return FAIL_ADVISING(error,
                         "The target may be the last good copy, and is left alone. To overwrite it, run: %s",
                         subscription_command(cycle->subscription, "set refresh", &cycle->arena));
}

/* A disabled member holds no changes back, and so needs a load when it is enabled again. */
static bool release(const Inquiry *inquiry, const Member *member, Error *error)
{
    const Interest *interest = interests_find(&inquiry->interests, &member->target);
    return !interest || interest->synchpoint == NO_NUMBER ||
           interest_set_start(inquiry->source, &inquiry->cycle->subscription->key, &member->target, NO_NUMBER,
                              error);
}

static bool add_lane(Inquiry *inquiry, const Member *member, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    const Lane lane = {.member = member,
                       .columns = member_columns_of(&inquiry->columns, member),
                       .origin = {registrations_find(&inquiry->registrations, &member->source),
                                  extensions_find(&inquiry->extensions, &member->source)},
                       .interest = interests_find(&inquiry->interests, &member->target)};
    const bool registered = lane.origin.registration && lane.origin.extension && cycle->head;
    const char *table = session_show(inquiry->source, &member->source, &cycle->arena);
    cycle->culprit = member;
    if (!registered || !lane.interest || !name_equal(&lane.interest->source, &member->source)) {
        inquiry->lacks_table = true;
        error_set(error, MSG_NO_SUBSCRIPTION,
                  registered ? "%s has no row in " INTEREST_TABLE " on %s" : "%s is not registered on %s",
                  table, inquiry->source->address.label);
        return FAIL_ADVISING(error, "Remove the member, or set it up and load it anew with: %s",
                             subscription_command(cycle->subscription, "set refresh", &cycle->arena));
    }
    const bool external = origin_kind(lane.origin) == SOURCE_STAGED;
    if (cycle->lanes.count > 0 && external != cycle->external) {
        error_set(error, MSG_OTHER_SOURCE,
                  "the set reads both a CCD and another kind of source, and %s is the odd one", table);
        return FAIL_ADVISING(error, "Move that member to a set of its own.");
    }
    if (cycle->two_way && origin_kind(lane.origin) != SOURCE_CAPTURED) {
        error_set(error, MSG_NOT_TWO_WAY, "%s has a replica, and no longer has triggers", table);
        return FAIL_ADVISING(error, "Alter its registration back to CAPCOL(*ALL).");
    }
    cycle->external = external;
    cycle->culprit = NULL;
    *LIST_PUSH(&cycle->arena, cycle->lanes) = lane;
    return true;
}

/* A replica's transaction may span all its tables, so none of them can be left out. */
static bool check_two_way(const Inquiry *inquiry, Error *error)
{
    size_t replicas = 0;
    size_t running = 0;
    for (size_t i = 0; i < inquiry->members.count; i++) {
        const Member *member = &inquiry->members.items[i];
        replicas += member->structure == STRUCTURE_REPLICA;
        running += member->structure == STRUCTURE_REPLICA && !text_equal(member->state, MEMBER_DISABLED);
    }
    inquiry->cycle->two_way = replicas > 0;
    if (replicas == 0 || running == inquiry->members.count)
        return true;
    error_set(error, MSG_NOT_TWO_WAY,
              "the set has replicas, and a member that is disabled or of another type");
    return FAIL_ADVISING(error, "Enable that member, or remove it.");
}

static bool add_lanes(Inquiry *inquiry, Error *error)
{
    inquiry->cycle->lanes.count = 0;
    for (size_t i = 0; i < inquiry->members.count; i++) {
        const Member *member = &inquiry->members.items[i];
        if (!(text_equal(member->state, MEMBER_DISABLED) ? release(inquiry, member, error)
                                                         : add_lane(inquiry, member, error)))
            return false;
    }
    return true;
}

/* Sets where the lane's changes start, and returns why they will not do. */
static const char *find_gap(const Inquiry *inquiry, Lane *lane)
{
    Cycle *cycle = inquiry->cycle;
    const Member *member = lane->member;
    const Registration *registration = lane->origin.registration;
    const int64_t edited = cycle->subscription->set.order_synchpoint;
    const int64_t start = lane->interest->synchpoint;
    const bool by_hand = text_equal(orders_pending(cycle), ORDER_START);
    const bool is_new = orders_member_waits(cycle, member) && !text_equal(lane->interest->joined, YES);

    lane->from = cycle->progress.synchpoint;
    if (cycle->restarted)
        return "its source was restored or replaced";
    if (by_hand ||
        (is_new && (text_equal(member->state, MEMBER_LOADED) || !text_equal(member->complete, YES)))) {
        lane->from = by_hand && edited != NO_NUMBER ? edited : start;
        lane->inexact = by_hand && edited == NO_NUMBER;
        /* What it has collected since that start must not come again. */
        if (lane->inexact && member_has_history(member) && !is_new && start > 0 &&
            start < cycle->progress.synchpoint)
            lane->from = cycle->progress.synchpoint;
        cycle->uneven = true;
        if (lane->from == NO_NUMBER || lane->from == 0)
            return "it has no start in " INTEREST_TABLE;
    } else if (is_new) {
        return "it is new";
    } else if (lane->from == NO_NUMBER || inquiry->target_behind) {
        return "the target is older than the changes that are kept";
    } else if (start == NO_NUMBER || lane->from < start) {
        return "it has not been loaded up to the set's position";
    }

    if (cycle->external || lane->plan->ccd.table)
        return lane->from < registration->ccd_old_synchpoint ? "the CCD that it reads was loaded anew" : NULL;
    if (origin_kind(lane->origin) == SOURCE_VIEW)
        return NULL;
    if (lane->from >= registration->old_synchpoint)
        return inquiry->lacks_units ? "rows of " UNITS_TABLE " are missing or damaged" : NULL;
    const char *cause = renewals_find(&inquiry->renewals, &member->source);
    return cause ? cause : CHANGES_DISCARDED;
}

/* History that has no gap goes on as it is, whatever was ordered: a load could only double it. */
static void decide(const Inquiry *inquiry, Lane *lane)
{
    const Cycle *cycle = inquiry->cycle;
    const Member *member = lane->member;
    const SourceKind kind = origin_kind(lane->origin);
    const bool waits = orders_member_waits(cycle, member) && text_equal(member->state, MEMBER_NEW);
    const char *order = orders_pending(cycle);
    const char *gap = find_gap(inquiry, lane);
    lane->ordered = text_equal(order, ORDER_REFRESH) || (waits && !order);

    if (member->structure == STRUCTURE_BASE_AGGREGATE)
        lane->recompute = true;
    else if (kind == SOURCE_STATIC)
        lane->refresh = "its source has no captured changes";
    else if (gap)
        lane->refresh = gap;
    else if (lane->ordered && !member_has_history(member))
        lane->refresh = "a refresh was ordered";
    else if (kind == SOURCE_VIEW)
        lane->recompute = goal_view_has_changed(lane, &inquiry->registrations);
    if (!lane->refresh && !lane->plan->member.transfer.mapping.to)
        lane->refresh = "its target table is missing";
}

/* An internal CCD may be behind a member that was loaded from the table itself. The set then waits for it. */
static bool check_starts(Cycle *cycle, Error *error)
{
    const int64_t end = cycle->external ? cycle->goal : cycle->head->synchpoint;
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        Lane *lane = &cycle->lanes.items[i];
        if (lane_needs_snapshot(lane) || lane->from <= end)
            continue;
        if (lane->ordered) {
            lane->refresh = "its source has gone back";
            continue;
        }
        error_set(error, MSG_SOURCE_REPLACED,
                  "the set stands at synchpoint %" PRId64 ", and its source has got only to %" PRId64,
                  lane->from, end);
        return FAIL_ADVISING(error, "Wait for the source, mend SYNCHPOINT, or run: %s",
                             subscription_command(cycle->subscription, "set refresh", &cycle->arena));
    }
    return true;
}

static bool check_units(Inquiry *inquiry, Error *error)
{
    const Cycle *cycle = inquiry->cycle;
    const Range range = {cycle->progress.synchpoint, cycle->goal};
    bool whole = true;
    const bool ok = cycle->external || range.after == NO_NUMBER || range.after >= range.through ||
                    units_are_whole(inquiry->source, range, &whole, error);
    inquiry->lacks_units = !whole;
    return ok;
}

static bool find_starts(Inquiry *inquiry, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    goal_set(cycle);
    if (cycle->external && cycle->goal == NO_NUMBER) {
        if (cycle->runner->request->once)
            log_notice(inquiry->source->log, MSG_NOT_FILLED,
                       "The set %s waits until the CCD that it reads has been filled.",
                       subscription_label(cycle->subscription, &cycle->arena));
        cycle->waiting = true;
        return true;
    }
    if (!check_units(inquiry, error))
        return false;
    for (size_t i = 0; i < cycle->lanes.count; i++)
        decide(inquiry, &cycle->lanes.items[i]);
    return check_starts(cycle, error);
}

/* A member that joined the set later may keep it from reading internal CCDs. */
static bool hold_changes(const Cycle *cycle, Error *error)
{
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        const Lane *lane = &cycle->lanes.items[i];
        if (text_equal(lane->interest->reads_ccd, YES) && !lane->plan->ccd.table &&
            !interest_hold_changes(cycle->subscription->source, lane->interest, error))
            return false;
    }
    return true;
}

static bool find_lanes(Inquiry *inquiry, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    Renewals *renewals = &inquiry->renewals;
    for (size_t renewed = SIZE_MAX; renewed != renewals->count || renewals->retraced;) {
        renewed = renewals->count;
        renewals->retraced = false;
        if (!log_may_continue(inquiry->source->log, error) || !read_source(inquiry, error) ||
            !add_lanes(inquiry, error))
            return false;
        if (cycle->lanes.count == 0)
            return true;
        if (!check_history(inquiry, error))
            return false;
        if (!watch_sources(cycle, &inquiry->registrations, &inquiry->extensions, renewals, error)) {
            inquiry->lacks_table = error->id == MSG_NO_TABLE;
            return false;
        }
    }
    return true;
}

/* The failure stands unless following the tables does away with it. */
static bool explain_by_tables(Inquiry *inquiry, bool *changed, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    Error other = {0};
    if (!inquiry->lacks_table)
        return false;
    if (!evolution_follow_tables(cycle, true, changed, &other)) {
        error_move(error, &other);
        return false;
    }
    if (!*changed && !cycle->waiting)
        return false;
    error_clear(error);
    cycle->culprit = NULL;
    return true;
}

/* Tables are looked at only once the source has shown that it is the one that the target was made from. */
static bool inquire(Inquiry *inquiry, bool *changed, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    Subscription *subscription = cycle->subscription;
    cycle->lanes.count = 0;
    inquiry->lacks_table = false;
    if (!orders_read(cycle, &inquiry->members, &inquiry->columns, error))
        return false;
    if (inquiry->members.count == 0)
        return evolution_follow_tables(cycle, false, changed, error);
    if (!check_two_way(inquiry, error) || !subscription_reach_source(subscription, error))
        return false;
    inquiry->source = subscription->source;
    if (!find_lanes(inquiry, error))
        return explain_by_tables(inquiry, changed, error);
    return evolution_follow_columns(cycle, changed, error) &&
           (*changed || cycle->waiting || evolution_follow_tables(cycle, false, changed, error));
}

bool standing_find(Cycle *cycle, Error *error)
{
    Inquiry inquiry = {.cycle = cycle};
    bool changed = true;
    if (!subscription_reach_target(cycle->subscription, error))
        return false;
    for (int round = 0; changed; round++) {
        changed = false;
        if (round == MOST_EVOLUTIONS) {
            error_set(error, MSG_SQL, "the source's tables keep being altered");
            error->kind = ERROR_BUSY;
            return false;
        }
        if (!inquire(&inquiry, &changed, error))
            return false;
    }
    if (cycle->waiting)
        cycle->lanes.count = 0;
    return cycle->lanes.count == 0 ||
           (plan_draw(cycle, error) && hold_changes(cycle, error) && find_starts(&inquiry, error));
}
