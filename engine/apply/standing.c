#include "engine/apply/standing.h"

#include "engine/apply/orders.h"
#include "engine/apply/plan.h"
#include "engine/capture/registration.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/shape.h"

#include <inttypes.h>

static const char DISCARDED[] = "its changes were pruned, or its capture was started anew";

typedef struct Inquiry {
    Cycle *cycle;
    Session *source;
    Members members;
    MemberColumns columns;
    Registrations registrations;
    Extensions extensions;
    Interests interests;
    const char **causes; /* for each member: why its capture was renewed in this cycle */
    bool target_behind;  /* of where it has been */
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
    if (progress->synchpoint == NO_NUMBER || orders_pending(cycle))
        return true;
    if (!pass_read_containing(inquiry->source, progress->pass, &cycle->arena, &pass, error))
        return false;
    const bool same_life = text_equal(progress->source_id, cycle->subscription->set.source_id) &&
                           cycle->head && text_equal(progress->incarnation, cycle->head->incarnation);
    if (same_life && pass && text_equal(pass->token, progress->pass_token))
        return true;
    inquiry->target_behind = same_life && cycle->announced > progress->synchpoint;
    if (inquiry->target_behind)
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
    const Registration *registration = registrations_find(&inquiry->registrations, &member->source);
    const bool registered = registration && registration->changes.name && cycle->head &&
                            extensions_find(&inquiry->extensions, &member->source);
    if (registered && interests_find(&inquiry->interests, &member->target)) {
        *LIST_PUSH(&cycle->arena, cycle->lanes) =
            (Lane){.member = member,
                   .columns = member_columns_of(&inquiry->columns, member),
                   .registration = registration};
        return true;
    }
    cycle->culprit = member;
    error_set(error, MSG_NO_SUBSCRIPTION,
              registered ? "%s has no row in " INTEREST_TABLE " on %s" : "%s is not registered on %s",
              session_show(inquiry->source, &member->source, &cycle->arena), inquiry->source->address.label);
    return FAIL_ADVISING(error, "Remove the member, or set it up and load it anew with: %s",
                         subscription_command(cycle->subscription, "set refresh", &cycle->arena));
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

static bool check_shape(Inquiry *inquiry, const Lane *lane, bool *renewed, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    const Extension *stored = extensions_find(&inquiry->extensions, &lane->member->source);
    const char *table = session_show(inquiry->source, &lane->member->source, &cycle->arena);
    if (!lane->shape) {
        error_set(error, MSG_NO_TABLE, "the source table %s was dropped or renamed", table);
        return FAIL_ADVISING(error, "Bring it back, or remove the member with 'dpr member remove'.");
    }
    if (text_equal(stored->shape, lane->shape))
        return true;
    const char *cause = shape_find_gap(stored->shape, lane->shape);
    if (!cause)
        return extension_set_shape(inquiry->source, stored, lane->shape, error);

    inquiry->causes[lane->member - inquiry->members.items] = cause;
    *renewed = true;
    if (!registration_renew(inquiry->source, stored, error))
        return false;
    log_warning(inquiry->source->log, MSG_CAPTURE_RENEWED, "Capture of %s was started anew: %s.", table,
                cause);
    return true;
}

/* Shapes are read after the pass, so they show whatever has disturbed the changes up to the head. */
static bool check_shapes(Inquiry *inquiry, bool *renewed, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    const size_t count = cycle->lanes.count;
    Capture *captures = ARENA_ARRAY(&cycle->arena, Capture, count);
    const char **shapes = ARENA_ARRAY(&cycle->arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        captures[i] =
            (Capture){cycle->lanes.items[i].member->source, cycle->lanes.items[i].registration->changes};
    if (!shapes_read(inquiry->source, captures, count, &cycle->arena, shapes, error))
        return false;

    *renewed = false;
    for (size_t i = 0; i < count; i++) {
        Lane *lane = &cycle->lanes.items[i];
        lane->shape = shapes[i];
        cycle->culprit = lane->member;
        if (!check_shape(inquiry, lane, renewed, error))
            return false;
    }
    cycle->culprit = NULL;
    return true;
}

/* Sets where the lane's changes start, and returns why they will not do. */
static const char *find_start(const Inquiry *inquiry, Lane *lane)
{
    Cycle *cycle = inquiry->cycle;
    const char *order = orders_pending(cycle);
    const int64_t ordered = cycle->subscription->set.order_synchpoint;
    const int64_t joined = interests_find(&inquiry->interests, &lane->member->target)->synchpoint;
    const bool waits = orders_member_waits(cycle, lane->member);
    const char *cause = inquiry->causes[lane->member - inquiry->members.items];

    lane->from = cycle->progress.synchpoint;
    if (text_equal(order, ORDER_REFRESH))
        return "a refresh was ordered";
    if (order || (waits && text_equal(lane->member->state, MEMBER_LOADED))) {
        lane->from = order && ordered != NO_NUMBER ? ordered : joined;
        cycle->uneven = true;
        if (lane->from == NO_NUMBER)
            return "it has no start in " INTEREST_TABLE;
    } else if (waits) {
        return joined == NO_NUMBER ? "it is new" : "a refresh was ordered";
    } else if (lane->from == NO_NUMBER || inquiry->target_behind) {
        return "the target is older than the changes that are kept";
    } else if (joined == NO_NUMBER || lane->from < joined) {
        return "it has not been loaded up to the set's position";
    }
    if (lane->from < lane->registration->old_synchpoint)
        return cause ? cause : DISCARDED;
    return lane->plan->transfer.mapping.to ? NULL : "its target table is missing";
}

static bool find_starts(const Inquiry *inquiry, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        Lane *lane = &cycle->lanes.items[i];
        lane->refresh = find_start(inquiry, lane);
        if (lane->refresh || lane->from <= cycle->head->synchpoint)
            continue;
        error_set(error, MSG_DAMAGED_CONTROL,
                  "the set is to start at synchpoint %" PRId64 ", and the source has got only to %" PRId64,
                  lane->from, cycle->head->synchpoint);
        return FAIL_ADVISING(error, "Mend SYNCHPOINT, or run: %s",
                             subscription_command(cycle->subscription, "set refresh", &cycle->arena));
    }
    return true;
}

bool standing_find(Cycle *cycle, Error *error)
{
    Inquiry inquiry = {.cycle = cycle};
    if (!subscription_reach_target(cycle->subscription, error) ||
        !orders_read(cycle, &inquiry.members, &inquiry.columns, error))
        return false;
    if (inquiry.members.count == 0)
        return true;
    if (!subscription_reach_source(cycle->subscription, error))
        return false;

    inquiry.source = cycle->subscription->source;
    inquiry.causes = ARENA_ARRAY(&cycle->arena, const char *, inquiry.members.count);
    for (bool renewed = true; renewed;)
        if (!log_may_continue(inquiry.source->log, error) || !read_source(&inquiry, error) ||
            !check_history(&inquiry, error) || !add_lanes(&inquiry, error) ||
            !check_shapes(&inquiry, &renewed, error))
            return false;
    return cycle->lanes.count == 0 || (plan_draw(cycle, error) && find_starts(&inquiry, error));
}

bool standing_confirm(Cycle *cycle, Error *error)
{
    Arena arena = {0};
    Registrations now;
    const bool read = registrations_read(cycle->subscription->source, &arena, &now, error);
    bool ok = read;
    for (size_t i = 0; read && i < cycle->lanes.count; i++) {
        Lane *lane = &cycle->lanes.items[i];
        const Registration *registration = registrations_find(&now, &lane->member->source);
        if (lane->refresh || (registration && registration->old_synchpoint <= lane->from))
            continue;
        lane->transfer->gap = DISCARDED;
        ok = FAIL(error, MSG_GAP, "table %s: %s", lane->transfer->mapping.label, DISCARDED);
    }
    arena_free(&arena);
    return ok;
}
