#include "engine/verify/gaps.h"

#include "dialects/changes.h"
#include "engine/apply/goal.h"
#include "engine/apply/orders.h"
#include "engine/capture/offer.h"
#include "engine/capture/shape.h"

static void set_aside_for(Candidate *candidate, const char *gap, bool needs_order)
{
    const Subscription *subscription = &candidate->attempt->subscription;
    Arena *arena = candidate->attempt->arena;
    candidate_set_aside(candidate, OUTCOME_NOT_IN_STEP, gap);
    candidate->subject.result.remedy =
        needs_order
            ? subscription_command(subscription, "set refresh", arena)
            : arena_format(arena, "%s --once",
                           command_to_apply(&subscription->set, subscription->control->address.label, arena));
}

/* Whether the source still has the pass that the target has reached. A repair from a restored source would
 * overwrite what may be the last good copy. */
static bool check_history(Attempt *attempt, bool *holds, Error *error)
{
    Session *source = attempt->subscription.source;
    const ProgressRow *progress = &attempt->progress;
    const char *incarnation = NULL;
    const Pass *pass = NULL;
    *holds = progress->synchpoint != NO_NUMBER &&
             text_equal(progress->source_id, attempt->subscription.set.source_id);
    /* The numbers of a CCD belong to no pass. */
    if (!*holds || !progress->pass_token)
        return true;
    if (!pass_read_head(source, attempt->arena, &attempt->head, error) ||
        !pass_read_containing(source, progress->pass, attempt->arena, &pass, error) ||
        !session_query_text(source, attempt->arena, &incarnation, error, "SELECT (%s) FROM %C",
                            changes_incarnation(source), SERVER_TABLE))
        return false;
    *holds = pass && text_equal(pass->token, progress->pass_token) &&
             text_equal(incarnation, progress->incarnation);
    return true;
}

/* An ALTER that may have done no harm costs a source a refresh, and is let pass at a replica. */
static bool find_shape_gap(Session *session, Origin origin, bool is_source, Arena *arena, const char **gap,
                           Error *error)
{
    const char *shape = NULL;
    *gap = "its changes are no longer captured";
    if (!origin.registration || !origin.extension)
        return true;
    if (!shapes_read(session, &(Capture){origin.registration->source, origin.registration->changes}, 1, arena,
                     &shape, error))
        return false;
    *gap = shape ? shape_find_gap(origin.extension->shape, shape) : "the table was dropped or renamed";
    if (is_source && shape && !*gap && shape_hides_alteration(origin.extension->shape, shape))
        *gap = "the table was altered";
    return true;
}

/* A view has no changes of its own to take back. */
static bool judge_view(Candidate *candidate, Error *error)
{
    const Attempt *attempt = candidate->attempt;
    Session *source = attempt->subscription.source;
    const NameList bases = offer_base_tables(candidate->lane.origin.extension, attempt->arena);
    NameList tables = {0};
    NameList changed = {0};
    const char *horizon = NULL;
    for (size_t i = 0; i < bases.count; i++) {
        const Origin base = registry_find(&attempt->registry, &bases.items[i]);
        const char *gap = NULL;
        if (!find_shape_gap(source, base, true, attempt->arena, &gap, error))
            return false;
        if (gap || !base.registration) {
            set_aside_for(candidate, gap, false);
            return true;
        }
        *LIST_PUSH(attempt->arena, tables) = base.registration->changes;
    }
    if (attempt->head && !(session_query_text(source, attempt->arena, &horizon, error, "%s",
                                              source->dialect->capture->horizon) &&
                           changes_find(source, &tables, (Horizons){attempt->head->horizon, horizon},
                                        attempt->arena, &changed, error)))
        return false;
    if (changed.count > 0 || goal_view_has_changed(&candidate->lane, &attempt->registry.registrations))
        candidate_set_aside(candidate, OUTCOME_PENDING, "a table of its view has changed");
    return true;
}

/* The change table does not wait for the readers of an internal CCD, which then has what was pruned. */
static bool judge_changes(Candidate *candidate, Error *error)
{
    Attempt *attempt = candidate->attempt;
    Lane *lane = &candidate->lane;
    const Registration *registration = lane->origin.registration;
    const bool staged = origin_kind(lane->origin) == SOURCE_STAGED;
    if (lane->from >= (staged ? registration->ccd_old_synchpoint : registration->old_synchpoint))
        return true;
    if (!staged && registration->ccd.name && text_equal(lane->member->reads_ccd, YES) &&
        lane->from >= registration->ccd_old_synchpoint &&
        registration->synchpoint >= registration->old_synchpoint) {
        Source source = candidate->plan.member.source;
        source.session = attempt->subscription.source;
        lane->from = registration->synchpoint;
        return source_describe_ccd(&source, lane->origin, attempt->arena, &candidate->plan.ccd, error);
    }
    attempt->outrun = true;
    set_aside_for(candidate, staged ? "the CCD that it reads was loaded anew" : CHANGES_DISCARDED, false);
    return true;
}

/* After a gap of its own, a row that differs may be the application's work. Only a refresh saves that. */
static bool judge_replica(Candidate *candidate, const Registry *replicas, Error *error)
{
    const Attempt *attempt = candidate->attempt;
    const Member *member = candidate->lane.member;
    Session *replica = attempt->subscription.target;
    const char *gap = NULL;

    const Interest *interest = interests_find(&replicas->interests, &member->source);
    const Origin origin = registry_find(replicas, &member->target);
    if (!find_shape_gap(replica, origin, false, attempt->arena, &gap, error))
        return false;
    if (!gap && interest && origin.registration && origin_kind(origin) == SOURCE_CAPTURED) {
        const int64_t settled = attempt->progress.settled;
        candidate->own_from = settled > interest->synchpoint ? settled : interest->synchpoint;
        if (candidate->own_from >= origin.registration->old_synchpoint)
            return source_describe(replica, origin, attempt->arena, &candidate->own, error);
    }
    set_aside_for(candidate,
                  arena_format(attempt->arena, "the replica's own changes may be incomplete: %s",
                               gap ? gap : "their capture was started anew"),
                  true);
    return true;
}

static bool waits_for_load(Attempt *attempt, const Member *member)
{
    const Cycle cycle = {.subscription = &attempt->subscription, .progress = attempt->progress};
    const Interest *interest = interests_find(&attempt->registry.interests, &member->target);
    return attempt->progress.synchpoint == NO_NUMBER || set_was_edited(&attempt->subscription.set) ||
           orders_pending(&cycle) || orders_member_waits(&cycle, member) || !interest ||
           interest->synchpoint == NO_NUMBER;
}

static bool judge(Candidate *candidate, bool history_holds, const Registry *replicas, Error *error)
{
    Attempt *attempt = candidate->attempt;
    Lane *lane = &candidate->lane;
    const SourceKind kind = candidate->plan.member.source.kind;
    const char *gap = NULL;
    lane->origin = registry_find(&attempt->registry, &lane->member->source);
    lane->from = attempt->progress.synchpoint;
    if (waits_for_load(attempt, lane->member)) {
        set_aside_for(candidate, "it waits for a load, or for its first cycle after one", false);
        return true;
    }
    if (!history_holds) {
        attempt->outrun = true;
        set_aside_for(candidate, "the source or the target was restored or replaced", true);
        return true;
    }
    if (kind == SOURCE_STATIC)
        return true;
    if (interests_find(&attempt->registry.interests, &lane->member->target)->synchpoint > lane->from) {
        attempt->outrun = true;
        gap = "it has not been loaded up to the set's position";
    } else if (!find_shape_gap(attempt->subscription.source, lane->origin, true, attempt->arena, &gap,
                               error)) {
        return false;
    }
    if (gap) {
        set_aside_for(candidate, gap, false);
        return true;
    }
    if (kind == SOURCE_VIEW)
        return judge_view(candidate, error);
    return judge_changes(candidate, error) &&
           (!candidate_is_open(candidate) || lane->member->structure != STRUCTURE_REPLICA ||
            judge_replica(candidate, replicas, error));
}

bool gaps_find(Attempt *attempt, Error *error)
{
    const Subscription *subscription = &attempt->subscription;
    Registry replicas = {0};
    bool history_holds = false;
    if (!check_history(attempt, &history_holds, error) ||
        (text_equal(subscription->set.type, TWO_WAY_SET) &&
         !registry_read(subscription->target, &subscription->key, attempt->arena, &replicas, error)))
        return false;
    for (size_t i = 0; i < attempt->candidates.count; i++) {
        Candidate *candidate = attempt->candidates.items[i];
        if (candidate_is_open(candidate) && !judge(candidate, history_holds, &replicas, error))
            return FAIL_IN(error, "table %s", candidate->subject.result.table);
    }
    return true;
}
