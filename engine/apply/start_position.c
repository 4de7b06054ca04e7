#include "engine/apply/start_position.h"

#include "catalog/progress.h"
#include "engine/apply/follow_schema.h"
#include "engine/apply/goal.h"
#include "engine/apply/plan.h"
#include "engine/capture/renewal.h"
#include "engine/capture/sequencer.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_EVOLUTIONS = 10 /* in one cycle */
};

typedef struct Inquiry {
    Cycle *cycle;
    Session *source;
    Members members;
    MemberColumns columns;
    Registrations registrations;
    RegistrationExts extensions;
    PruneControls prune_controls;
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
        !prune_controls_read(source, key, &cycle->arena, &inquiry->prune_controls, error) ||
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
    OrderKind order = orders_pending(cycle);
    if (progress->synchpoint == NO_NUMBER || order == ORDER_START)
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
    const PruneControl *prune_control = prune_controls_find(&inquiry->prune_controls, &member->target);
    return !prune_control || prune_control->synchpoint == NO_NUMBER ||
           prune_control_set_start(inquiry->source, &inquiry->cycle->subscription->key, &member->target,
                                   NO_NUMBER, error);
}

static bool add_member(Inquiry *inquiry, const Member *member, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    const MemberState state = {.member = member,
                               .columns = member_columns_of(&inquiry->columns, member),
                               .origin = {registrations_find(&inquiry->registrations, &member->source),
                                          extensions_find(&inquiry->extensions, &member->source)},
                               .prune_control =
                                   prune_controls_find(&inquiry->prune_controls, &member->target)};
    const bool registered = state.origin.registration && state.origin.extension && cycle->head;
    const char *table = session_show(inquiry->source, &member->source, &cycle->arena);
    cycle->failed_member = member;
    if (!registered || !state.prune_control || !name_equal(&state.prune_control->source, &member->source)) {
        inquiry->lacks_table = true;
        error_set(error, MSG_NO_SUBSCRIPTION,
                  registered ? "%s has no row in " PRUNE_CONTROL_TABLE " on %s"
                             : "%s is not registered on %s",
                  table, inquiry->source->address.label);
        return FAIL_ADVISING(error, "Remove the member, or set it up and load it anew with: %s",
                             subscription_command(cycle->subscription, "set refresh", &cycle->arena));
    }
    const bool external = registered_kind(state.origin) == SOURCE_STAGED;
    if (cycle->members.count > 0 && external != cycle->external) {
        error_set(error, MSG_OTHER_SOURCE,
                  "the set reads both a CCD and another kind of source, and %s is the odd one", table);
        return FAIL_ADVISING(error, "Move that member to a set of its own.");
    }
    if (cycle->two_way && registered_kind(state.origin) != SOURCE_CAPTURED) {
        error_set(error, MSG_NOT_TWO_WAY, "%s has a replica, and no longer has triggers", table);
        return FAIL_ADVISING(error, "Alter its registration back to CAPCOL(*ALL).");
    }
    cycle->external = external;
    cycle->failed_member = NULL;
    *LIST_PUSH(&cycle->arena, cycle->members) = state;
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
        running += member->structure == STRUCTURE_REPLICA && member->state != MEMBER_DISABLED;
    }
    inquiry->cycle->two_way = replicas > 0;
    if (replicas == 0 || running == inquiry->members.count)
        return true;
    error_set(error, MSG_NOT_TWO_WAY,
              "the set has replicas, and a member that is disabled or of another type");
    return FAIL_ADVISING(error, "Enable that member, or remove it.");
}

static bool add_members(Inquiry *inquiry, Error *error)
{
    inquiry->cycle->members.count = 0;
    for (size_t i = 0; i < inquiry->members.count; i++) {
        const Member *member = &inquiry->members.items[i];
        if (!(member->state == MEMBER_DISABLED ? release(inquiry, member, error)
                                               : add_member(inquiry, member, error)))
            return false;
    }
    return true;
}

/* Sets where the member's changes start, and returns why they will not do. */
static const char *find_gap(const Inquiry *inquiry, MemberState *state)
{
    Cycle *cycle = inquiry->cycle;
    const Member *member = state->member;
    const Registration *registration = state->origin.registration;
    const int64_t edited = cycle->subscription->set.order_synchpoint;
    const int64_t start = state->prune_control->synchpoint;
    const bool by_hand = orders_pending(cycle) == ORDER_START;
    const bool is_new = orders_member_waits(cycle, member) && !state->prune_control->joined;

    state->from = cycle->progress.synchpoint;
    if (cycle->restarted)
        return "its source was restored or replaced";
    if (by_hand || (is_new && (member->state == MEMBER_LOADED || !member->complete))) {
        state->from = by_hand && edited != NO_NUMBER ? edited : start;
        state->inexact = by_hand && edited == NO_NUMBER;
        /* What it has collected since that start must not come again. */
        if (state->inexact && member_has_history(member) && !is_new && start > 0 &&
            start < cycle->progress.synchpoint)
            state->from = cycle->progress.synchpoint;
        cycle->uneven = true;
        if (state->from == NO_NUMBER || state->from == 0)
            return "it has no start in " PRUNE_CONTROL_TABLE;
    } else if (is_new) {
        return "it is new";
    } else if (state->from == NO_NUMBER || inquiry->target_behind) {
        return "the target is older than the changes that are kept";
    } else if (start == NO_NUMBER || state->from < start) {
        return "it has not been loaded up to the set's position";
    }

    if (cycle->external || state->plan->ccd.table)
        return state->from < registration->ccd_old_synchpoint ? "the CCD that it reads was loaded anew"
                                                              : NULL;
    if (registered_kind(state->origin) == SOURCE_VIEW)
        return NULL;
    if (state->from >= registration->old_synchpoint)
        return inquiry->lacks_units ? "rows of " UNITS_TABLE " are missing or damaged" : NULL;
    const char *cause = renewals_find(&inquiry->renewals, &member->source);
    return cause ? cause : CHANGES_DISCARDED;
}

/* History that has no gap goes on as it is, whatever was ordered: a load could only double it. */
static void decide(const Inquiry *inquiry, MemberState *state)
{
    const Cycle *cycle = inquiry->cycle;
    const Member *member = state->member;
    const SourceKind kind = registered_kind(state->origin);
    const bool waits = orders_member_waits(cycle, member) && member->state == MEMBER_NEW;
    OrderKind order = orders_pending(cycle);
    const char *gap = find_gap(inquiry, state);
    state->ordered = order == ORDER_REFRESH || (waits && !order);

    if (member->structure == STRUCTURE_BASE_AGGREGATE)
        state->recompute = true;
    else if (kind == SOURCE_STATIC)
        state->refresh = "its source has no captured changes";
    else if (gap)
        state->refresh = gap;
    else if (state->ordered && !member_has_history(member))
        state->refresh = "a refresh was ordered";
    else if (kind == SOURCE_VIEW)
        state->recompute = goal_view_has_changed(state, &inquiry->registrations);
    if (!state->refresh && !state->plan->member.table_write.mapping.to)
        state->refresh = "its target table is missing";
}

/* An internal CCD may be behind a member that was loaded from the table itself. The set then waits for it. */
static bool check_starts(Cycle *cycle, Error *error)
{
    const int64_t end = cycle->external ? cycle->goal : cycle->head->synchpoint;
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        if (member_needs_snapshot(state) || state->from <= end)
            continue;
        if (state->ordered) {
            state->refresh = "its source has gone back";
            continue;
        }
        error_set(error, MSG_SOURCE_REPLACED,
                  "the set stands at synchpoint %" PRId64 ", and its source has got only to %" PRId64,
                  state->from, end);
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
    for (size_t i = 0; i < cycle->members.count; i++)
        decide(inquiry, &cycle->members.items[i]);
    return check_starts(cycle, error);
}

/* A member that joined the set later may keep it from reading internal CCDs. */
static bool hold_changes(const Cycle *cycle, Error *error)
{
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        if (state->prune_control->reads_ccd && !state->plan->ccd.table &&
            !prune_control_hold_changes(cycle->subscription->source, state->prune_control, error))
            return false;
    }
    return true;
}

static bool find_members(Inquiry *inquiry, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    Renewals *renewals = &inquiry->renewals;
    for (size_t renewed = SIZE_MAX; renewed != renewals->count || renewals->retraced;) {
        renewed = renewals->count;
        renewals->retraced = false;
        if (!log_may_continue(inquiry->source->log, error) || !read_source(inquiry, error) ||
            !add_members(inquiry, error))
            return false;
        if (cycle->members.count == 0)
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
    if (!follow_schema_tables(cycle, true, changed, &other)) {
        error_move(error, &other);
        return false;
    }
    if (!*changed && !cycle->waiting)
        return false;
    error_clear(error);
    cycle->failed_member = NULL;
    return true;
}

/* Tables are looked at only once the source has shown that it is the one that the target was made from. */
static bool inquire(Inquiry *inquiry, bool *changed, Error *error)
{
    Cycle *cycle = inquiry->cycle;
    Subscription *subscription = cycle->subscription;
    cycle->members.count = 0;
    inquiry->lacks_table = false;
    if (!orders_read(cycle, &inquiry->members, &inquiry->columns, error))
        return false;
    if (inquiry->members.count == 0)
        return follow_schema_tables(cycle, false, changed, error);
    if (!check_two_way(inquiry, error) || !subscription_open_source(subscription, error))
        return false;
    inquiry->source = subscription->source;
    if (!find_members(inquiry, error))
        return explain_by_tables(inquiry, changed, error);
    return follow_schema_columns(cycle, changed, error) &&
           (*changed || cycle->waiting || follow_schema_tables(cycle, false, changed, error));
}

bool start_position_find(Cycle *cycle, Error *error)
{
    Inquiry inquiry = {.cycle = cycle};
    bool changed = true;
    if (!subscription_open_target(cycle->subscription, error))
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
        cycle->members.count = 0;
    return cycle->members.count == 0 ||
           (plan_draw(cycle, error) && hold_changes(cycle, error) && find_starts(&inquiry, error));
}

enum {
    TICKET_DIGITS = 12
};

static bool read_set(Cycle *cycle, Error *error)
{
    Subscription *subscription = cycle->subscription;
    Sets sets;
    if (!sets_read(subscription->control, subscription->key.qualifier, subscription->key.name, &cycle->arena,
                   &sets, error))
        return false;
    if (sets.count == 0)
        return FAIL(error, MSG_NO_SET, "the set has been removed");
    subscription->set = sets.items[0];
    return true;
}

static bool number_order(Cycle *cycle, Error *error)
{
    Session *control = cycle->subscription->control;
    SetRow *set = &cycle->subscription->set;
    if (!set_lock(control, set, error) || !read_set(cycle, error))
        return false;
    if (!set_was_edited(set))
        return true;

    const Position *edited = &set->position;
    const bool cleared = edited->synchpoint == NO_NUMBER && edited->synchtime == NO_NUMBER &&
                         edited->last_success == NO_NUMBER;
    if (set->order_number < cycle->progress.order_number)
        set->order_number = cycle->progress.order_number;
    set->order_number++;
    set->order_kind = cleared ? ORDER_REFRESH : ORDER_START;
    set->order_synchpoint = edited->synchpoint == set->reported.synchpoint ? NO_NUMBER : edited->synchpoint;
    set->reported = set->position;
    return set_write_order(control, set, error);
}

static bool is_joining(const Member *member)
{
    return member->state == MEMBER_NEW || member->state == MEMBER_LOADED;
}

static bool read_members(Cycle *cycle, Members *members, Error *error)
{
    Session *control = cycle->subscription->control;
    const SetRow *set = &cycle->subscription->set;
    for (bool complete = false; !complete;) {
        if (!members_read(control, set, &cycle->arena, members, error))
            return false;
        complete = true;
        for (size_t i = 0; i < members->count; i++)
            complete = complete && (members->items[i].ticket || !is_joining(&members->items[i]));
        if (!complete &&
            !members_issue_ticket(control, set, text_random(&cycle->arena, TICKET_DIGITS), error))
            return false;
    }
    cycle->tickets = (TextList){0};
    for (size_t i = 0; i < members->count; i++) {
        const char *ticket = members->items[i].ticket;
        if (ticket && texts_find(&cycle->tickets, ticket) == NOT_FOUND)
            texts_add(&cycle->arena, &cycle->tickets, ticket);
    }
    return true;
}

/*
 * The progress row is read first. An Apply that has taken in a member which we do not see yet has then moved
 * the row since, and our compare-and-set fails.
 */
bool orders_read(Cycle *cycle, Members *members, MemberColumns *columns, Error *error)
{
    Subscription *subscription = cycle->subscription;
    Session *control = subscription->control;
    if (!progress_read(subscription->target, &subscription->key, &cycle->arena, &cycle->progress, error) ||
        !read_set(cycle, error))
        return false;
    if (set_was_edited(&subscription->set) && !(session_begin(control, ACCESS_WRITE, error) &&
                                                session_end(control, number_order(cycle, error), error)))
        return false;
    return read_members(cycle, members, error) &&
           member_columns_read(control, &subscription->set, &cycle->arena, columns, error) &&
           member_columns_check(control, members, columns, error);
}

/* An order that was reported as obeyed, and that the target does not know, went with a restore of the target.
 */
OrderKind orders_pending(const Cycle *cycle)
{
    const SetRow *set = &cycle->subscription->set;
    if (set->order_number <= cycle->progress.order_number)
        return ORDER_NONE;
    return set->order_kind == ORDER_START ? ORDER_START : ORDER_REFRESH;
}

bool orders_member_waits(const Cycle *cycle, const Member *member)
{
    const char *taken = cycle->progress.tickets;
    return is_joining(member) && !(taken && member->ticket && strstr(taken, member->ticket));
}
