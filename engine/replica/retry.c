#include "engine/replica/retry.h"

#include "catalog/conflicts.h"
#include "engine/replica/trial.h"

/* The replica may be out of reach. Its unit then merely keeps its code, and is not pruned. */
static void release_unit(Subscription *subscription, const Conflict *conflict)
{
    Error error = {0};
    if (conflict->synchpoint != NO_NUMBER &&
        !((subscription->target || subscription_reach_target(subscription, &error)) &&
          unit_set_rejection(subscription->target, conflict->synchpoint, REJECTION_NONE, &error)))
        log_error(subscription->workspace->log, SEVERITY_WARNING, &error);
    error_clear(&error);
}

/* Deleting it first keeps two operators from both applying it. */
static bool take_away(Session *master, const Conflict *conflict, Error *error)
{
    bool found = false;
    return conflict_delete(master, &conflict->set, conflict->id, &found, error) &&
           (found || FAIL(error, MSG_NO_CONFLICT, "it has just been retried or dismissed"));
}

bool conflict_dismiss(Subscription *subscription, const Conflict *conflict, Error *error)
{
    Session *master = subscription->source;
    if (!session_begin(master, ACCESS_WRITE, error) ||
        !session_end(master, take_away(master, conflict, error), error))
        return false;
    release_unit(subscription, conflict);
    return true;
}

static bool note_table(void *context, const ConflictRow *row, Error *error)
{
    Exchange *exchange = context;
    const Subscription *subscription = exchange->subscription;
    for (size_t i = 0; i < exchange->pairs.count; i++)
        if (name_equal(&exchange->pairs.items[i].up.target_name, &row->table))
            return true;
    return FAIL(error, MSG_NO_MEMBER, "the set %s no longer has a replica of %s",
                subscription_label(subscription, &exchange->arena), row->table.name);
}

static bool find_pairs(Exchange *exchange, const Conflict *conflict, Error *error)
{
    const Subscription *subscription = exchange->subscription;
    Arena *arena = &exchange->arena;
    Members members;
    MemberColumns columns;
    if (!members_read(subscription->control, &subscription->set, arena, &members, error) ||
        !member_columns_read(subscription->control, &subscription->set, arena, &columns, error))
        return false;
    for (size_t i = 0; i < members.count; i++) {
        const MemberRows rows = {members.items[i], member_columns_of(&columns, &members.items[i])};
        MemberPlan *plan = ARENA_NEW(arena, MemberPlan);
        if (!member_plan_stored(subscription, &rows, arena, plan, error) ||
            (plan->transfer.mapping.to &&
             !pair_make(&plan->transfer.mapping, arena, LIST_PUSH(arena, exchange->pairs), error)))
            return false;
    }
    return conflict_rows_each(exchange->master, conflict->id, note_table, exchange, error);
}

static bool in_its_place(Trial *trial, bool (*step)(Trial *, Error *), Error *error)
{
    Session *master = trial->exchange->master;
    return session_begin(master, ACCESS_WRITE, error) &&
           session_end(master, take_away(master, &trial->conflict, error) && step(trial, error), error);
}

/* It is written with no origin: the replica has had it undone, so it is as new there as anywhere. */
static bool try_again(Trial *trial, Error *error)
{
    if (in_its_place(trial, trial_write, error))
        return true;
    if (!trial_was_lost(trial, error) || !in_its_place(trial, trial_record, error))
        return false;
    if (trial->code != REJECTION_CONFLICT) {
        error_set(error, MSG_REJECTED, "%s", trial->cause);
        return FAIL_ADVISING(error, "Mend that at the master, or dismiss the transaction.");
    }
    error_set(error, MSG_CONFLICT_MOVED, "%s, since the conflict was recorded", trial->cause);
    return FAIL_ADVISING(
        error, "'dpr conflicts' now shows the master's present values. Retry again to replace those.");
}

bool conflict_retry(Subscription *subscription, const Conflict *conflict, Error *error)
{
    if (!subscription_reach_target(subscription, error))
        return false;
    Exchange exchange = exchange_make(subscription);
    KeyMap shown = exchange_new_map(&exchange);
    Parcel parcel = {.spool = spool_make(0)};
    Trial trial = {.exchange = &exchange,
                   .parcel = &parcel,
                   .run = {0, 1},
                   .shown = &shown,
                   .obstacles = exchange_new_map(&exchange),
                   .conflict = *conflict};
    const bool ok = find_pairs(&exchange, conflict, error) &&
                    parcel_recall(&parcel, &exchange, conflict->id, &shown, error) &&
                    try_again(&trial, error);
    if (ok)
        release_unit(subscription, conflict);
    trial_free(&trial);
    parcel_free(&parcel);
    keymap_free(&shown);
    exchange_free(&exchange);
    return ok;
}
