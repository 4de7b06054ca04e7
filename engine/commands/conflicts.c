#include "engine/commands/conflicts.h"

#include "catalog/progress.h"
#include "catalog/source.h"
#include "engine/capture/registry.h"
#include "engine/mapping/mapping.h"
#include "engine/mapping/member_plan.h"
#include "engine/net.h"
#include "engine/twoway/upload.h"
#include "engine/write/delta.h"
#include "engine/write/merge.h"
#include "engine/write/rejects.h"
#include "engine/write/target_triggers.h"
#include "engine/write/write_set.h"

#include <stdlib.h>

#define EVERY_ID "all"

static int older_first(const void *left, const void *right)
{
    const int64_t a = ((const Skipped *)left)->time;
    const int64_t b = ((const Skipped *)right)->time;
    return (a > b) - (a < b);
}

static bool add_skipped(Subscription *subscription, ConflictEntries *list, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    SkipList own;
    if (!subscription_open_target(subscription, error) ||
        !skipped_read(subscription->target, &subscription->key, arena, &own, error))
        return false;
    if (own.count > 1)
        qsort(own.items, own.count, sizeof(Skipped), older_first);
    for (size_t i = 0; i < own.count; i++)
        if (own.items[i].image)
            *LIST_PUSH(arena, *list) = (ConflictEntry){subscription, &own.items[i], NULL};
    return true;
}

typedef struct ConflictCollector {
    Subscription *subscription;
    ConflictEntries *list;
} ConflictCollector;

static bool add_conflict(void *context, const Conflict *conflict, Error *error)
{
    (void)error;
    const ConflictCollector *collector = context;
    Arena *arena = &collector->subscription->ctx->arena;
    Conflict *copy = ARENA_NEW(arena, Conflict);
    *copy = *conflict;
    copy->set = collector->subscription->key;
    copy->id = arena_text(arena, conflict->id);
    copy->message = arena_text(arena, conflict->message);
    *LIST_PUSH(arena, *collector->list) = (ConflictEntry){collector->subscription, NULL, copy};
    return true;
}

static bool add_conflicts(Subscription *subscription, ConflictEntries *list, Error *error)
{
    return subscription_open_source(subscription, error) &&
           conflicts_each(subscription->source, &subscription->key, NO_NUMBER, add_conflict,
                          &(ConflictCollector){subscription, list}, error);
}

bool conflicts_command_list(Context *ctx, const char *name, ConflictEntries *list, Error *error)
{
    Session *control = NULL;
    const ServerRow *server = NULL;
    Sets sets;
    *list = (ConflictEntries){0};
    if (!context_open(ctx, name, OPEN_EXISTING, &control, error) ||
        !catalog_find(control, &ctx->arena, &server, error))
        return false;
    if (!server) {
        error_set(error, MSG_NO_SET_TABLE, "%s has no table %s, and so no sets", control->address.label,
                  SET_TABLE);
        return FAIL_ADVISING(error, "Check the control server's name.");
    }
    if (!sets_read(control, NULL, NULL, &ctx->arena, &sets, error))
        return false;
    for (size_t i = 0; i < sets.count; i++) {
        const SetRow *set = &sets.items[i];
        Subscription *subscription = ARENA_NEW(&ctx->arena, Subscription);
        *subscription = (Subscription){
            .ctx = ctx, .control = control, .key = {server->id, set->qualifier, set->name}, .set = *set};
        if ((set->type == TWO_WAY_SET ? add_conflicts : add_skipped)(subscription, list, error))
            continue;
        list->incomplete = true;
        error_prefix(error, "set %s", subscription_label(subscription, &ctx->arena));
        log_error(ctx->log, SEVERITY_WARNING, error);
        error_clear(error);
    }
    return true;
}

bool conflicts_command_read(const ConflictEntry *kept, ConflictRowVisitor *visit, void *context, Error *error)
{
    return conflict_rows_each(kept->subscription->source, kept->conflict->id, visit, context, error);
}

static const char *id_of(const ConflictEntry *kept)
{
    return kept->change ? kept->change->id : kept->conflict->id;
}

static bool is_chosen(const TextList *ids, const char *id)
{
    for (size_t i = 0; i < ids->count; i++)
        if (text_equal_fold(ids->items[i], id))
            return true;
    return false;
}

static bool resolve_conflict(const ConflictEntry *kept, bool dismiss, Error *error)
{
    const Conflict *conflict = kept->conflict;
    if (!dismiss && conflict->code == REJECTION_NONE) {
        error_set(error, MSG_OVERRULED,
                  "the transaction %s was applied, and only the master's former rows are kept", conflict->id);
        return FAIL_ADVISING(error, "Write those back by hand if you want them, and dismiss it.");
    }
    if (!(dismiss ? upload_dismiss_conflict : upload_retry_conflict)(kept->subscription, conflict, error))
        return FAIL_IN(error, "the transaction %s", conflict->id);
    log_notice(kept->subscription->ctx->log, MSG_CONFLICT_RESOLVED, "The transaction %s is %s.", conflict->id,
               dismiss ? "dismissed" : "applied at the master, and reaches each replica with its next cycle");
    return true;
}

static bool check_ids(const ConflictEntries *kept, const TextList *ids, Error *error)
{
    for (size_t i = 0; i < ids->count; i++) {
        bool known = text_equal_fold(ids->items[i], EVERY_ID);
        for (size_t k = 0; !known && k < kept->count; k++)
            known = text_equal_fold(ids->items[i], id_of(&kept->items[k]));
        if (known)
            continue;
        error_set(error, MSG_NO_CONFLICT, "no rejected transaction or skipped change has the id %s",
                  ids->items[i]);
        return FAIL_ADVISING(error, "'dpr conflicts' lists those that are kept. A skipped change is replaced "
                                    "by a later one of its row.");
    }
    return true;
}

/* The member whose change is retried, and the other members, which its table's triggers must not change. */
typedef struct RetryPlan {
    MemberPlan member;
    Mappings others;
} RetryPlan;

static bool plan_others(const Subscription *subscription, const Members *members,
                        const MemberColumns *columns, RetryPlan *plan, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    for (size_t i = 0; plan->member.mapping.to->triggers.count > 0 && i < members->count; i++) {
        const Member *member = &members->items[i];
        MemberPlan *other = ARENA_NEW(arena, MemberPlan);
        if (!member_plan_stored(subscription, &(MemberRows){*member, member_columns_of(columns, member)},
                                arena, other, error))
            return false;
        *LIST_PUSH(arena, plan->others) = &other->mapping;
    }
    return true;
}

static bool plan_member(Subscription *subscription, const Name *target, RetryPlan *plan, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    Members members;
    MemberColumns columns;
    if (!subscription_open_source(subscription, error) ||
        !members_read(subscription->control, &subscription->set, arena, &members, error) ||
        !member_columns_read(subscription->control, &subscription->set, arena, &columns, error))
        return false;
    const Member *member = members_find(&members, target);
    if (!member)
        return FAIL(error, MSG_NO_MEMBER, "the set no longer has the member %s", target->name);
    return member_plan_stored(subscription, &(MemberRows){*member, member_columns_of(&columns, member)},
                              arena, &plan->member, error) &&
           (plan->member.mapping.to || FAIL(error, MSG_NO_TABLE, "the table %s is missing", target->name)) &&
           plan_others(subscription, &members, &columns, plan, error) &&
           target_triggers_prepare(subscription->target,
                                   (Mappings){&(const Mapping *){&plan->member.mapping}, 1},
                                   subscription->set.target_triggers, error);
}

static bool write_change(WriteSet *write_set, const Mapping *mapping, const Skipped *change, Error *error)
{
    const Value *row = row_image_read(mapping, change->image, write_set->arena);
    Value *fitted = ARENA_ARRAY(write_set->arena, Value, mapping->row_desc.width);
    const bool adds = change->copies > 0;
    if (!row || change->copies == NO_NUMBER) {
        error_set(error, MSG_DAMAGED_CONTROL, "it does not have the columns that the member has now");
        return FAIL_ADVISING(error, "Dismiss it, and load the table again with 'dpr set refresh'.");
    }
    if (adds && !mapping_fit(mapping, row, fitted, write_set->arena, error))
        return false;
    if (!adds && !mapping_fit_key(mapping, row, fitted, write_set->arena))
        return true;

    Buffer key = {0};
    const bool keyed =
        net_key(mapping_rules(mapping, NET_CHANGES, write_set->arena), fitted, mapping->to_types, &key);
    const DeltaRow delta = {.kind = keyed  ? (adds ? DELTA_INSERT : DELTA_DELETE)
                                    : adds ? DELTA_ADD
                                           : DELTA_REMOVE,
                            .key = {key.data, key.size},
                            .copies = adds ? change->copies : -change->copies,
                            .after = adds ? fitted : NULL,
                            .before = adds ? NULL : fitted};
    write_set->writes = (TableWrites){0};
    TableWrite *table_write = write_set_add(write_set, mapping);
    table_write->upserts = true;
    const bool ok = delta_add(&table_write->delta, &write_set->spool, mapping, &delta, error) &&
                    target_triggers_write(write_set, merge_write_set, error);
    buffer_free(&key);
    return ok;
}

/*
 * Updating the progress row stops a block that is under way from committing over this with its older list of
 * skipped rows.
 */
static bool resolve_locked(const Subscription *subscription, const char *id, RetryPlan *plan, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    Session *target = subscription->target;
    SkipList now;
    if (!progress_bump_version(target, &subscription->key, error) ||
        !skipped_find(target, &subscription->key, id, arena, &now, error))
        return false;
    WriteSet write_set = write_set_make(subscription->ctx, target, arena);
    write_set.trigger_mode = subscription->set.target_triggers;
    write_set.other_members = plan ? plan->others : (Mappings){0};
    bool ok = true;
    for (size_t i = 0; ok && i < now.count; i++)
        if (now.items[i].image)
            ok = (!plan || write_change(&write_set, &plan->member.mapping, &now.items[i], error)) &&
                 store_delete(target, &skipped_table, &now.items[i], error);
    write_set_free(&write_set);
    return ok;
}

/* Writes the change to its target, which must be open, or with `dismiss` only deletes it. */
static bool resolve_skipped(Subscription *subscription, const Skipped *change, bool dismiss, Error *error)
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

bool conflicts_command_resolve(Context *ctx, const char *control, const TextList *ids, bool dismiss,
                               Error *error)
{
    ConflictEntries list;
    if (!conflicts_command_list(ctx, control, &list, error) || !check_ids(&list, ids, error))
        return false;
    bool ok = true;
    for (size_t i = 0; i < list.count; i++) {
        const ConflictEntry *kept = &list.items[i];
        const bool is_among_all = dismiss || kept->change || kept->conflict->code != REJECTION_NONE;
        Error failure = {0};
        if (!((is_among_all && is_chosen(ids, EVERY_ID)) || is_chosen(ids, id_of(kept))) ||
            (kept->change ? resolve_skipped(kept->subscription, kept->change, dismiss, &failure)
                          : resolve_conflict(kept, dismiss, &failure)))
            continue;
        if (!ok)
            log_error(ctx->log, SEVERITY_ERROR, error);
        error_move(error, &failure);
        ok = false;
    }
    return ok &&
           (!list.incomplete || !is_chosen(ids, EVERY_ID) ||
            FAIL(error, MSG_NO_CONFLICT, "what the sets above keep is left, as they could not be reached"));
}

enum {
    ID_DIGITS = 8
};

static bool refuse_skip(const Subscription *subscription, const char *why, const char *advice, Error *error)
{
    error_set(error, MSG_NOTHING_TO_SKIP, "the set %s %s",
              subscription_label(subscription, &subscription->ctx->arena), why);
    return FAIL_ADVISING(error, "%s", advice);
}

/* Stores the request to skip. An earlier skipped change of the same row stays until Apply has replaced it. */
static bool request_skip(Subscription *subscription, void *context, Error *error)
{
    (void)context;
    const SetRow *set = &subscription->set;
    Arena *arena = &subscription->ctx->arena;
    Skipped skip = {.set = subscription->key,
                    .target = set->blocked_table,
                    .row = set->blocked_row,
                    .id = text_random(arena, ID_DIGITS),
                    .copies = NO_NUMBER};
    Registrations registered;
    SkipList all;
    if (!registrations_read(subscription->target, arena, &registered, error) ||
        !skipped_read(subscription->target, &subscription->key, arena, &all, error))
        return false;
    if (registrations_find_ccd(&registered, &set->blocked_table))
        return refuse_skip(
            subscription,
            "has stopped at a CCD that other sets read, and they would never get a retried change",
            "Mend the row, or the CCD.", error);
    for (size_t i = 0; i < all.count; i++)
        if (name_equal(&all.items[i].target, &skip.target) && text_equal(all.items[i].row, skip.row))
            skip = all.items[i];
    skip.time = clock_now();
    skip.message = set->last_error;
    skip.synchpoint = NO_NUMBER;
    return store_replace(subscription->target, &skipped_table, &skip, error) &&
           set_write_blocked_row(subscription->control, set, &(Name){0}, NULL, error);
}

bool conflicts_command_skip(Context *ctx, const SetName *set, Error *error)
{
    Subscription subscription;
    if (!set_find_by_name(ctx, set, &subscription, error))
        return false;
    if (subscription.set.status != STATUS_FAILED)
        return refuse_skip(&subscription, "has not stopped, so there is nothing to skip",
                           "'dpr status' shows how it stands.", error);
    if (!subscription.set.blocked_row || !subscription.set.blocked_table.name)
        return refuse_skip(&subscription,
                           "has not stopped at one row's change, or that is being skipped already",
                           "Run a cycle, and mend the cause that 'dpr status' then shows.", error);
    if (!subscription_open_target(&subscription, error) ||
        !set_run_in_transactions(&subscription, request_skip, NULL, error))
        return false;
    log_notice(
        ctx->log, MSG_SKIPPED,
        "The next cycle of the set %s passes over that change of %s, and keeps it for 'dpr conflicts'.",
        subscription_label(&subscription, &ctx->arena), subscription.set.blocked_table.name);
    return true;
}
