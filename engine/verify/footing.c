#include "engine/verify/footing.h"

#include "engine/apply/goal.h"
#include "engine/apply/orders.h"
#include "engine/capture/offer.h"
#include "engine/capture/shape.h"

static void dismiss_for(Witness *witness, const char *gap, bool needs_order)
{
    const Subscription *subscription = &witness->inquest->subscription;
    Arena *arena = witness->inquest->arena;
    witness_dismiss(witness, OUTCOME_NOT_IN_STEP, gap);
    witness->subject.result.remedy =
        needs_order ? subscription_command(subscription, "set refresh", arena)
                    : arena_format(arena, "dpr apply %s --control %s --once",
                                   text_shell_word(arena, subscription->key.qualifier),
                                   text_shell_word(arena, subscription->control->address.label));
}

/* Whether the source still has the pass that the target has reached. A repair from a restored source would
 * overwrite what may be the last good copy. */
static bool check_history(Inquest *inquest, bool *holds, Error *error)
{
    Session *source = inquest->subscription.source;
    const ProgressRow *progress = &inquest->progress;
    const char *incarnation = NULL;
    const Pass *pass = NULL;
    *holds = progress->synchpoint != NO_NUMBER &&
             text_equal(progress->source_id, inquest->subscription.set.source_id);
    /* The numbers of a CCD belong to no pass. */
    if (!*holds || !progress->pass_token)
        return true;
    if (!pass_read_head(source, inquest->arena, &inquest->head, error) ||
        !pass_read_containing(source, progress->pass, inquest->arena, &pass, error) ||
        !session_query_text(source, inquest->arena, &incarnation, error, "SELECT (%s) FROM %C",
                            source->dialect->capture->incarnation, SERVER_TABLE))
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

static Origin find_origin(const Inquest *inquest, const Name *table)
{
    return (Origin){registrations_find(&inquest->registrations, table),
                    extensions_find(&inquest->extensions, table)};
}

/* A view has no changes of its own to take back. */
static bool judge_view(Witness *witness, Error *error)
{
    const Inquest *inquest = witness->inquest;
    Session *source = inquest->subscription.source;
    const NameList bases = offer_base_tables(witness->lane.origin.extension, inquest->arena);
    NameList tables = {0};
    NameList changed = {0};
    const char *horizon = NULL;
    for (size_t i = 0; i < bases.count; i++) {
        const Origin base = find_origin(inquest, &bases.items[i]);
        const char *gap = NULL;
        if (!find_shape_gap(source, base, true, inquest->arena, &gap, error))
            return false;
        if (gap || !base.registration) {
            dismiss_for(witness, gap, false);
            return true;
        }
        *LIST_PUSH(inquest->arena, tables) = base.registration->changes;
    }
    if (inquest->head && !(session_query_text(source, inquest->arena, &horizon, error, "%s",
                                              source->dialect->capture->horizon) &&
                           changes_find(source, &tables, (Horizons){inquest->head->horizon, horizon},
                                        inquest->arena, &changed, error)))
        return false;
    if (changed.count > 0 || goal_view_has_changed(&witness->lane, &inquest->registrations))
        witness_dismiss(witness, OUTCOME_PENDING, "a table of its view has changed");
    return true;
}

/* The change table does not wait for the readers of an internal CCD, which then has what was pruned. */
static bool judge_changes(Witness *witness, Error *error)
{
    Inquest *inquest = witness->inquest;
    Lane *lane = &witness->lane;
    const Registration *registration = lane->origin.registration;
    const bool staged = origin_kind(lane->origin) == SOURCE_STAGED;
    if (lane->from >= (staged ? registration->ccd_old_synchpoint : registration->old_synchpoint))
        return true;
    if (!staged && registration->ccd.name && text_equal(lane->member->reads_ccd, YES) &&
        lane->from >= registration->ccd_old_synchpoint &&
        registration->synchpoint >= registration->old_synchpoint) {
        Source source = witness->plan.member.source;
        source.session = inquest->subscription.source;
        lane->from = registration->synchpoint;
        return source_describe_ccd(&source, lane->origin, inquest->arena, &witness->plan.ccd, error);
    }
    inquest->outrun = true;
    dismiss_for(witness, staged ? "the CCD that it reads was loaded anew" : CHANGES_DISCARDED, false);
    return true;
}

/* The replica as a source. */
typedef struct Outpost {
    bool is_read;
    Registrations registrations;
    Extensions extensions;
    Interests interests;
} Outpost;

static bool read_outpost(const Inquest *inquest, Outpost *outpost, Error *error)
{
    Session *replica = inquest->subscription.target;
    const bool was_read = outpost->is_read;
    outpost->is_read = true;
    return was_read ||
           (registrations_read(replica, inquest->arena, &outpost->registrations, error) &&
            extensions_read(replica, inquest->arena, &outpost->extensions, error) &&
            interests_read(replica, &inquest->subscription.key, inquest->arena, &outpost->interests, error));
}

/* After a gap of its own, a row that differs may be the application's work. Only a refresh saves that. */
static bool judge_replica(Witness *witness, Outpost *outpost, Error *error)
{
    const Inquest *inquest = witness->inquest;
    const Member *member = witness->lane.member;
    Session *replica = inquest->subscription.target;
    const char *gap = NULL;
    if (!read_outpost(inquest, outpost, error))
        return false;
    const Interest *interest = interests_find(&outpost->interests, &member->source);
    const Origin origin = {registrations_find(&outpost->registrations, &member->target),
                           extensions_find(&outpost->extensions, &member->target)};
    if (!find_shape_gap(replica, origin, false, inquest->arena, &gap, error))
        return false;
    if (!gap && interest && origin.registration && origin_kind(origin) == SOURCE_CAPTURED) {
        const int64_t settled = inquest->progress.settled;
        witness->own_from = settled > interest->synchpoint ? settled : interest->synchpoint;
        if (witness->own_from >= origin.registration->old_synchpoint)
            return source_describe(replica, origin, inquest->arena, &witness->own, error);
    }
    dismiss_for(witness,
                arena_format(inquest->arena, "the replica's own changes may be incomplete: %s",
                             gap ? gap : "their capture was started anew"),
                true);
    return true;
}

static bool waits_for_load(Inquest *inquest, const Member *member)
{
    const Cycle cycle = {.subscription = &inquest->subscription, .progress = inquest->progress};
    const Interest *interest = interests_find(&inquest->interests, &member->target);
    return inquest->progress.synchpoint == NO_NUMBER || set_was_edited(&inquest->subscription.set) ||
           orders_pending(&cycle) || orders_member_waits(&cycle, member) || !interest ||
           interest->synchpoint == NO_NUMBER;
}

static bool judge(Witness *witness, bool history_holds, Outpost *outpost, Error *error)
{
    Inquest *inquest = witness->inquest;
    Lane *lane = &witness->lane;
    const SourceKind kind = witness->plan.member.source.kind;
    const char *gap = NULL;
    lane->origin = find_origin(inquest, &lane->member->source);
    lane->from = inquest->progress.synchpoint;
    if (waits_for_load(inquest, lane->member)) {
        dismiss_for(witness, "it waits for a load, or for its first cycle after one", false);
        return true;
    }
    if (!history_holds) {
        inquest->outrun = true;
        dismiss_for(witness, "the source or the target was restored or replaced", true);
        return true;
    }
    if (kind == SOURCE_STATIC)
        return true;
    if (interests_find(&inquest->interests, &lane->member->target)->synchpoint > lane->from) {
        inquest->outrun = true;
        gap = "it has not been loaded up to the set's position";
    } else if (!find_shape_gap(inquest->subscription.source, lane->origin, true, inquest->arena, &gap,
                               error)) {
        return false;
    }
    if (gap) {
        dismiss_for(witness, gap, false);
        return true;
    }
    if (kind == SOURCE_VIEW)
        return judge_view(witness, error);
    return judge_changes(witness, error) &&
           (!witness_is_open(witness) || lane->member->structure != STRUCTURE_REPLICA ||
            judge_replica(witness, outpost, error));
}

bool footing_find(Inquest *inquest, Error *error)
{
    Outpost outpost = {0};
    bool history_holds = false;
    if (!check_history(inquest, &history_holds, error))
        return false;
    for (size_t i = 0; i < inquest->witnesses.count; i++) {
        Witness *witness = inquest->witnesses.items[i];
        if (witness_is_open(witness) && !judge(witness, history_holds, &outpost, error))
            return FAIL_IN(error, "table %s", witness->subject.result.table);
    }
    return true;
}
