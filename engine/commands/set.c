#include "engine/commands/set.h"

#include "catalog/server.h"
#include "engine/capture/registration.h"
#include "engine/commands/register.h"
#include "engine/setup/removal.h"
#include "engine/setup/replica.h"
#include "engine/sql/naming.h"
#include "engine/sql/set_statements.h"

#include <inttypes.h>

typedef struct Addition {
    const SetRequest *request;
    SetStatements statements;
    MemberDraft first;
} Addition;

static bool add_set(Subscription *subscription, void *context, Error *error)
{
    Addition *addition = context;
    Arena *arena = &subscription->ctx->arena;
    const MemberRequest *first = addition->request->first_member;
    Sets sets;
    if (!sets_read(subscription->control, subscription->key.qualifier, subscription->key.name, arena, &sets,
                   error))
        return false;
    if (sets.count > 0) {
        error_set(error, MSG_SET_EXISTS, "%s has the set %s already", subscription->control->address.label,
                  subscription_label(subscription, arena));
        return FAIL_ADVISING(error, "Add members to it with 'dpr member add', or choose another name.");
    }
    return subscription_store(subscription, error) &&
           (addition->statements.count == 0 ||
            statements_write(subscription->control, &subscription->set, &addition->statements, error)) &&
           (!first || (admin_draft_member(subscription, first, &addition->first, error) &&
                       admin_store_member(subscription, &addition->first, error)));
}

bool admin_add_set(Context *ctx, const SetName *set, const SetRequest *request, Error *error)
{
    Subscription subscription = {.ctx = ctx};
    Addition addition = {.request = request};
    Timing timing = timing_default();
    if ((request->first_member && !member_request_check(request->first_member, error)) ||
        !schedule_settle(&request->schedule, &ctx->arena, &timing, error) ||
        !naming_qualifier("Apply qualifier", set->qualifier, &ctx->arena, &subscription.key.qualifier,
                          error) ||
        !naming_qualifier("set name", set->name, &ctx->arena, &subscription.key.name, error) ||
        !context_open(ctx, request->source, OPEN_EXISTING, &subscription.source, error) ||
        !context_open(ctx, request->target, OPEN_OR_CREATE, &subscription.target, error) ||
        !context_open(ctx, set->control, OPEN_OR_CREATE, &subscription.control, error) ||
        !schedule_define(&request->schedule, &subscription, &addition.statements, error) ||
        !subscription_draft(&subscription, ADDED_BY_ADMIN, error))
        return false;
    subscription.set.activate = request->activation;
    subscription.set.timing = timing;
    subscription.set.resolve = request->resolve;
    subscription.set.target_triggers = request->target_triggers;
    if (!subscription_change(&subscription, add_set, &addition, error)) {
        if (error->id == MSG_SET_EXISTS && request->first_member)
            admin_start_waiting_members(subscription.source);
        return false;
    }

    log_notice(ctx->log, MSG_SET_CHANGED, "The set %s copies from %s to %s.",
               subscription_label(&subscription, &ctx->arena), subscription.source->address.label,
               subscription.target->address.label);
    if (request->first_member)
        admin_announce_member(&addition.first);
    subscription_warn_of_passwords(&subscription);
    return true;
}

bool admin_remove_set(Context *ctx, const SetName *set, const Removal *removal, Error *error)
{
    Subscription subscription;
    Members members;
    if (!subscription_find(ctx, set, &subscription, error) ||
        !members_read(subscription.control, &subscription.set, &ctx->arena, &members, error))
        return false;
    const char *label = subscription_label(&subscription, &ctx->arena);
    if (members.count > 0 && !removal->members) {
        error_set(error, MSG_SET_HAS_MEMBERS, "the set %s has %zu member%s", label, members.count,
                  text_plural((int64_t)members.count));
        return FAIL_ADVISING(error, "Add --members, or RMVMBRS(*YES), to remove the members with it.");
    }
    if (!removal_reach(&subscription, removal, error) || !two_way_check_removal(&subscription, error) ||
        !two_way_check_unsent(&subscription, NULL, removal->drop_targets, error) ||
        !removal_run(&subscription, &members, true, removal, error))
        return false;
    log_notice(ctx->log, MSG_REMOVED, "The set %s is removed.", label);
    return true;
}

static bool rename_server(Context *ctx, const char *typed, Session **session, const char **name, Error *error)
{
    /* The session may be one that is open already, under another name. */
    Address address = {.name = *name};
    if (typed && !(context_open(ctx, typed, OPEN_EXISTING, session, error) &&
                   products_resolve_address(typed, &ctx->arena, &address, error)))
        return false;
    *name = address.name;
    return true;
}

static bool move_set(Subscription *subscription, const SetRequest *request, Error *error)
{
    Context *ctx = subscription->ctx;
    SetRow *row = &subscription->set;
    if (!rename_server(ctx, request->source, &subscription->source, &row->source_server, error) ||
        !rename_server(ctx, request->target, &subscription->target, &row->target_server, error))
        return false;
    if ((!request->source || subscription_open_source(subscription, error)) &&
        (!request->target || subscription_open_target(subscription, error)))
        return true;
    buffer_truncate(&error->advice, 0);
    return FAIL_ADVISING(error,
                         "Only a server's name can be altered. For another database, add another set.");
}

static bool changes_schedule(const Schedule *schedule)
{
    return schedule->given || schedule->pace != PACE_IMPLIED;
}

static bool write_alteration(const Subscription *subscription, const SetRequest *request, bool activates,
                             const SetStatements *statements, Error *error)
{
    Session *control = subscription->control;
    const SetRow *row = &subscription->set;
    return (!(request->source || request->target) || set_write_servers(control, row, error)) &&
           (!changes_schedule(&request->schedule) || set_write_timing(control, row, error)) &&
           (!schedule_has_statements(&request->schedule) ||
            statements_write(control, row, statements, error)) &&
           (!request->resolve || set_write_resolution(control, row, error)) &&
           (!request->target_triggers || set_write_target_triggers(control, row, error)) &&
           (!activates || set_write_activation(control, row, request->activation, error));
}

static void announce_alteration(const Subscription *subscription, const SetRequest *request, bool activates)
{
    static const char *const activations[] = {[ACTIVATE_OFF] = "is inactive",
                                              [ACTIVATE_ON] = "is active",
                                              [ACTIVATE_ONCE] = "runs one cycle, and is then inactive"};
    Arena *arena = &subscription->ctx->arena;
    TextList notices = {0};
    if (request->source || request->target)
        texts_add(arena, &notices,
                  arena_format(arena, "copies from %s to %s", subscription->set.source_server,
                               subscription->set.target_server));
    if (changes_schedule(&request->schedule) || request->resolve || request->target_triggers)
        texts_add(arena, &notices, "runs as altered from its next cycle on");
    if (activates)
        texts_add(arena, &notices, activations[request->activation]);
    log_notice(subscription->ctx->log, MSG_SET_CHANGED, "The set %s %s.",
               subscription_label(subscription, arena), texts_join(arena, &notices, ", and "));
}

bool admin_alter_set(Context *ctx, const SetName *set, const SetRequest *request, bool activates,
                     Error *error)
{
    const Schedule *schedule = &request->schedule;
    Subscription subscription;
    SetStatements statements = {0};
    if (!subscription_find(ctx, set, &subscription, error) ||
        !schedule_settle(schedule, &ctx->arena, &subscription.set.timing, error) ||
        !move_set(&subscription, request, error) ||
        (schedule_has_statements(schedule) &&
         !(statements_read(subscription.control, &subscription.set, &ctx->arena, &statements, error) &&
           schedule_define(schedule, &subscription, &statements, error))))
        return false;
    subscription.set.resolve = request->resolve;
    subscription.set.target_triggers = request->target_triggers;
    if ((request->target_triggers && !catalog_upgrade(subscription.control, error)) ||
        !session_begin(subscription.control, ACCESS_WRITE, error) ||
        !session_end(subscription.control,
                     write_alteration(&subscription, request, activates, &statements, error), error))
        return false;
    announce_alteration(&subscription, request, activates);
    return true;
}

/* Whichever databases now stand under the set's names become its source and its target. */
static bool adopt_servers(Subscription *subscription, Error *error)
{
    Context *ctx = subscription->ctx;
    SetRow *set = &subscription->set;
    const ServerRow *source = NULL;
    const ServerRow *target = NULL;
    if (!context_open(ctx, set->source_server, OPEN_EXISTING, &subscription->source, error) ||
        !context_open(ctx, set->target_server, OPEN_OR_CREATE, &subscription->target, error) ||
        !context_prepare(ctx, subscription->source, set->added_by, &source, error) ||
        !context_prepare(ctx, subscription->target, set->added_by, &target, error))
        return false;
    set->source_id = source->id;
    set->target_id = target->id;
    return true;
}

static bool register_missing(const Subscription *subscription, const Members *members, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    const RegistrationOptions options = {.added_by = subscription->set.added_by,
                                         .conflict = subscription->set.type == TWO_WAY_SET ? CONFLICT_STANDARD
                                                                                           : CONFLICT_NONE};
    Registrations all;
    NameList added = {0};
    int64_t start = 0;
    if (!registrations_read(subscription->source, arena, &all, error))
        return false;
    for (size_t i = 0; i < members->count; i++) {
        const Name *table = &members->items[i].source;
        if (registrations_find(&all, table) || names_find(&added, table) != NOT_FOUND)
            continue;
        if (!registration_add(subscription->source, table, &options, &start, error))
            return false;
        *LIST_PUSH(arena, added) = *table;
    }
    if (added.count > 0)
        admin_announce_triggers(subscription->source, added.count);
    return true;
}

static bool order_all(Subscription *subscription, void *members, Error *error)
{
    return subscription_store_at_source(subscription, members, error) &&
           set_write_servers(subscription->control, &subscription->set, error) &&
           set_order_refresh(subscription->control, &subscription->set, error);
}

static bool order_some(Subscription *subscription, void *context, Error *error)
{
    const Members *members = context;
    for (size_t i = 0; i < members->count; i++)
        if (!member_write_state(subscription->control, &members->items[i], MEMBER_NEW, error))
            return false;
    return true;
}

bool admin_refresh_set(Context *ctx, const SetName *set, const TextList *tables, Error *error)
{
    Subscription subscription;
    Members all;
    Members chosen = {0};
    if (!subscription_find(ctx, set, &subscription, error) ||
        !members_read(subscription.control, &subscription.set, &ctx->arena, &all, error))
        return false;
    for (size_t i = 0; i < tables->count; i++) {
        const Member *member = NULL;
        if (!subscription_open_target(&subscription, error) ||
            !subscription_find_member(&subscription, &all, tables->items[i], &member, error))
            return false;
        *LIST_PUSH(&ctx->arena, chosen) = *member;
    }

    if (chosen.count > 0
            ? !subscription_change(&subscription, order_some, &chosen, error)
            : !(adopt_servers(&subscription, error) && register_missing(&subscription, &all, error) &&
                subscription_change(&subscription, order_all, &all, error)))
        return false;
    const size_t count = chosen.count > 0 ? chosen.count : all.count;
    log_notice(ctx->log, MSG_SET_CHANGED, "The next cycle of the set %s loads %zu table%s again.",
               subscription_label(&subscription, &ctx->arena), count, text_plural((int64_t)count));
    return true;
}

/* The set stays locked until the transaction ends, so that two commands do not lose each other's work. */
static bool read_locked(Subscription *subscription, SetStatements *statements, Error *error)
{
    return set_lock(subscription->control, &subscription->set, error) &&
           statements_read(subscription->control, &subscription->set, &subscription->ctx->arena, statements,
                           error);
}

static bool refuse_number(const Subscription *subscription, const char *has, int64_t number, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    error_set(error, MSG_STATEMENT_NUMBER, "the set %s %s statement %" PRId64,
              subscription_label(subscription, arena), has, number);
    return FAIL_ADVISING(error, "This shows its statements: %s",
                         subscription_command(subscription, "statement list", arena));
}

static bool insert(Subscription *subscription, SetStatement *statement, Error *error)
{
    SetStatements old;
    SetStatements all = {0};
    int64_t highest = 0;
    if (!read_locked(subscription, &old, error))
        return false;
    for (size_t i = 0; i < old.count; i++) {
        if (old.items[i].number == statement->number && old.items[i].when == statement->when)
            return refuse_number(subscription, "already has a", statement->number, error);
        highest = old.items[i].number > highest ? old.items[i].number : highest;
        *LIST_PUSH(&subscription->ctx->arena, all) = old.items[i];
    }
    if (statement->number == NO_NUMBER)
        statement->number = highest + 1;
    *LIST_PUSH(&subscription->ctx->arena, all) = *statement;
    return statements_write(subscription->control, &subscription->set, &all, error);
}

bool admin_add_statement(Context *ctx, const SetName *set, const SetStatement *asked, Error *error)
{
    const bool at_source = asked->when == AT_SOURCE;
    Subscription subscription;
    SetStatement statement = *asked;
    if (!subscription_find(ctx, set, &subscription, error) ||
        !(at_source ? subscription_open_source : subscription_open_target)(&subscription, error) ||
        !statement_define(at_source ? subscription.source : subscription.target, asked->sql, &ctx->arena,
                          &statement, error))
        return false;
    statement.qualifier = subscription.key.qualifier;
    statement.set_name = subscription.key.name;
    statement.whos_on_first = SOURCE_FIRST;
    if (!session_begin(subscription.control, ACCESS_WRITE, error) ||
        !session_end(subscription.control, insert(&subscription, &statement, error), error))
        return false;
    log_notice(ctx->log, MSG_SET_CHANGED, "The set %s runs statement %" PRId64 " from its next cycle on.",
               subscription_label(&subscription, &ctx->arena), statement.number);
    return true;
}

static bool delete_numbered(Subscription *subscription, const int64_t *numbers, size_t count, Error *error)
{
    SetStatements all;
    if (!read_locked(subscription, &all, error))
        return false;
    for (size_t n = 0; n < count; n++) {
        size_t kept = 0;
        for (size_t i = 0; i < all.count; i++)
            if (all.items[i].number != numbers[n])
                all.items[kept++] = all.items[i];
        if (kept == all.count)
            return refuse_number(subscription, "has no", numbers[n], error);
        all.count = kept;
    }
    return statements_write(subscription->control, &subscription->set, &all, error);
}

bool admin_remove_statements(Context *ctx, const SetName *set, const int64_t *numbers, size_t count,
                             Error *error)
{
    Subscription subscription;
    if (!subscription_find(ctx, set, &subscription, error) ||
        !session_begin(subscription.control, ACCESS_WRITE, error) ||
        !session_end(subscription.control, delete_numbered(&subscription, numbers, count, error), error))
        return false;
    log_notice(ctx->log, MSG_SET_CHANGED, "The set %s runs as altered from its next cycle on.",
               subscription_label(&subscription, &ctx->arena));
    return true;
}

bool admin_list_statements(Context *ctx, const SetName *set, SetStatements *statements, Error *error)
{
    Subscription subscription;
    return subscription_find(ctx, set, &subscription, error) &&
           statements_read(subscription.control, &subscription.set, &ctx->arena, statements, error);
}
