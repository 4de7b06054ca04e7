#include "engine/admin/skips.h"

#include "base/clock.h"
#include "catalog/staging.h"
#include "engine/load/merge.h"
#include "engine/load/target_triggers.h"
#include "engine/member/plan.h"
#include "engine/row_image.h"

enum {
    ID_DIGITS = 8
};

static bool refuse_skip(const Subscription *subscription, const char *why, const char *advice, Error *error)
{
    error_set(error, MSG_NOTHING_TO_SKIP, "the set %s %s",
              subscription_label(subscription, &subscription->workspace->arena), why);
    return FAIL_ADVISING(error, "%s", advice);
}

/* An earlier change of the same row that is still kept stays until Apply has the new one. */
static bool order_skip(Subscription *subscription, void *context, Error *error)
{
    (void)context;
    const SetRow *set = &subscription->set;
    Arena *arena = &subscription->workspace->arena;
    Skipped order = {.set = subscription->key,
                     .target = set->blocked_table,
                     .row = set->blocked_row,
                     .id = text_random(arena, ID_DIGITS),
                     .copies = NO_NUMBER};
    Registrations registered;
    SkipList all;
    if (!registrations_read(subscription->target, arena, &registered, error) ||
        !skipped_read(subscription->target, &subscription->key, arena, &all, error))
        return false;
    if (staging_find(&registered, &set->blocked_table))
        return refuse_skip(
            subscription,
            "has stopped at a CCD that other sets read, and they would never get a retried change",
            "Mend the row, or the CCD.", error);
    for (size_t i = 0; i < all.count; i++)
        if (name_equal(&all.items[i].target, &order.target) && text_equal(all.items[i].row, order.row))
            order = all.items[i];
    order.time = clock_now();
    order.message = set->last_error;
    order.synchpoint = NO_NUMBER;
    return store_replace(subscription->target, &skipped_table, &order, error) &&
           set_write_blocker(subscription->control, set, &(Name){0}, NULL, error);
}

bool admin_skip(Workspace *workspace, const SetName *set, Error *error)
{
    Subscription subscription;
    if (!subscription_find(workspace, set, &subscription, error))
        return false;
    if (subscription.set.status != STATUS_FAILED)
        return refuse_skip(&subscription, "has not stopped, so there is nothing to skip",
                           "'dpr status' shows how it stands.", error);
    if (!subscription.set.blocked_row || !subscription.set.blocked_table.name)
        return refuse_skip(&subscription,
                           "has not stopped at one row's change, or that is being skipped already",
                           "Run a cycle, and mend the cause that 'dpr status' then shows.", error);
    if (!subscription_reach_target(&subscription, error) ||
        !subscription_change(&subscription, order_skip, NULL, error))
        return false;
    log_notice(
        workspace->log, MSG_SKIPPED,
        "The next cycle of the set %s passes over that change of %s, and keeps it for 'dpr conflicts'.",
        subscription_label(&subscription, &workspace->arena), subscription.set.blocked_table.name);
    return true;
}

/* The member whose change is retried, and the others, which its table's triggers may not change. */
typedef struct RetryPlan {
    MemberPlan member;
    TransferList others;
} RetryPlan;

static bool plan_others(const Subscription *subscription, const Members *members,
                        const MemberColumns *columns, RetryPlan *plan, Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    for (size_t i = 0; plan->member.transfer.mapping.to->triggers.count > 0 && i < members->count; i++) {
        const Member *member = &members->items[i];
        MemberPlan *other = ARENA_NEW(arena, MemberPlan);
        if (!member_plan_stored(subscription, &(MemberRows){*member, member_columns_of(columns, member)},
                                arena, other, error))
            return false;
        *LIST_PUSH(arena, plan->others) = &other->transfer;
    }
    return true;
}

static bool plan_member(Subscription *subscription, const Name *target, RetryPlan *plan, Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    Members members;
    MemberColumns columns;
    if (!subscription_reach_source(subscription, error) ||
        !members_read(subscription->control, &subscription->set, arena, &members, error) ||
        !member_columns_read(subscription->control, &subscription->set, arena, &columns, error))
        return false;
    const Member *member = members_find(&members, target);
    if (!member)
        return FAIL(error, MSG_NO_MEMBER, "the set no longer has the member %s", target->name);
    return member_plan_stored(subscription, &(MemberRows){*member, member_columns_of(&columns, member)},
                              arena, &plan->member, error) &&
           (plan->member.transfer.mapping.to ||
            FAIL(error, MSG_NO_TABLE, "the table %s is missing", target->name)) &&
           plan_others(subscription, &members, &columns, plan, error) &&
           target_triggers_prepare(subscription->target,
                                   &(TransferList){&(Transfer *){&plan->member.transfer}, 1},
                                   trigger_mode_of(subscription->set.target_triggers), error);
}

static bool write_change(Job *job, Transfer *transfer, const Skipped *change, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    const Value *row = row_image_read(mapping, change->image, job->arena);
    Value *fitted = ARENA_ARRAY(job->arena, Value, mapping->layout.width);
    const bool adds = change->copies > 0;
    if (!row || change->copies == NO_NUMBER) {
        error_set(error, MSG_DAMAGED_CONTROL, "it does not have the columns that the member has now");
        return FAIL_ADVISING(error, "Dismiss it, and load the table again with 'dpr set refresh'.");
    }
    if (adds && !mapping_fit(mapping, row, fitted, job->arena, error))
        return false;
    if (!adds && !mapping_fit_key(mapping, row, fitted, job->arena))
        return true;

    Buffer key = {0};
    const bool keyed =
        net_key(mapping_rules(mapping, NET_CHANGES, job->arena), fitted, mapping->to_types, &key);
    const DeltaRow delta = {.kind = keyed  ? (adds ? DELTA_INSERT : DELTA_DELETE)
                                    : adds ? DELTA_ADD
                                           : DELTA_REMOVE,
                            .key = {key.data, key.size},
                            .copies = adds ? change->copies : -change->copies,
                            .after = adds ? fitted : NULL,
                            .before = adds ? NULL : fitted};
    transfer->upserts = true;
    job->transfers = (TransferList){0};
    *LIST_PUSH(job->arena, job->transfers) = transfer;
    const bool ok = delta_add(&transfer->delta, &job->spool, mapping, &delta, error) &&
                    target_triggers_write(job, merge_job, error);
    buffer_free(&key);
    return ok;
}

/* Moving the progress row keeps a block that is under way from committing on top of this, with its older
 * record. */
static bool resolve_locked(const Subscription *subscription, const char *id, RetryPlan *plan, Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    Session *target = subscription->target;
    SkipList now;
    if (!progress_claim(target, &subscription->key, error) ||
        !skipped_find(target, &subscription->key, id, arena, &now, error))
        return false;
    Job job = job_make(subscription->workspace, target, arena);
    job.trigger_mode = trigger_mode_of(subscription->set.target_triggers);
    job.other_members = plan ? plan->others : (TransferList){0};
    bool ok = true;
    for (size_t i = 0; ok && i < now.count; i++)
        if (now.items[i].image)
            ok = (!plan || write_change(&job, &plan->member.transfer, &now.items[i], error)) &&
                 store_delete(target, &skipped_table, &now.items[i], error);
    job_free(&job);
    return ok;
}

bool admin_resolve_skipped(Subscription *subscription, const Skipped *change, bool dismiss, Error *error)
{
    Session *target = subscription->target;
    RetryPlan plan = {0};
    if ((!dismiss && !plan_member(subscription, &change->target, &plan, error)) ||
        !session_begin(target, ACCESS_WRITE, error) ||
        !session_end(target, resolve_locked(subscription, change->id, dismiss ? NULL : &plan, error), error))
        return FAIL_IN(error, "the change %s", change->id);
    log_notice(target->log, MSG_SKIPPED, "The change %s of %s, row %s, is %s.", change->id,
               change->target.name, change->key, dismiss ? "dismissed" : "applied");
    return true;
}
