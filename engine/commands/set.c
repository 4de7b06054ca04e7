#include "engine/commands/set.h"

#include "engine/capture/capture.h"
#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/health/status.h"
#include "engine/setup/member.h"
#include "engine/setup/member_definition.h"
#include "engine/setup/replica.h"
#include "engine/setup/sources.h"
#include "engine/sql/naming.h"
#include "engine/sql/set_statements.h"

#include <inttypes.h>
#include <string.h>

typedef struct SetAddition {
    const SetRequest *request;
    SetStatements statements;
    MemberDraft first;
} SetAddition;

static bool add_set(Subscription *subscription, void *context, Error *error)
{
    SetAddition *addition = context;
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
    return set_store_draft(subscription, error) && set_store_draft_at_source(subscription, error) &&
           (addition->statements.count == 0 ||
            statements_write(subscription->control, &subscription->set, &addition->statements, error)) &&
           (!first || (member_draft_make(subscription, first, &addition->first, error) &&
                       member_draft_store(subscription, &addition->first, error)));
}

bool set_command_add(Context *ctx, const SetName *set, const SetRequest *request, Error *error)
{
    Subscription subscription = {.ctx = ctx};
    SetAddition addition = {.request = request};
    Timing timing = timing_default();
    if ((request->first_member && !member_request_check(request->first_member, error)) ||
        !schedule_to_timing(&request->schedule, &ctx->arena, &timing, error) ||
        !naming_qualifier("Apply qualifier", set->qualifier, &ctx->arena, &subscription.key.qualifier,
                          error) ||
        !naming_qualifier("set name", set->name, &ctx->arena, &subscription.key.name, error) ||
        !context_open_source(ctx, request->source, &subscription.source, error) ||
        !context_open_target(ctx, request->target, OPEN_OR_CREATE, &subscription.target, error) ||
        !context_open(ctx, set->control, OPEN_OR_CREATE, &subscription.control, error) ||
        !schedule_to_statements(&request->schedule, &subscription, &addition.statements, error) ||
        !set_draft(&subscription, ADDED_BY_ADMIN, error))
        return false;
    subscription.set.activate = request->activation;
    subscription.set.timing = timing;
    subscription.set.resolve = request->resolve;
    subscription.set.target_triggers = request->target_triggers;
    if (!set_run_in_transactions(&subscription, add_set, &addition, error)) {
        if (error->id == MSG_SET_EXISTS && request->first_member)
            member_start_waiting(subscription.source);
        return false;
    }

    log_notice(ctx->log, MSG_SET_CHANGED, "The set %s copies from %s to %s.",
               subscription_label(&subscription, &ctx->arena), subscription.source->address.label,
               subscription.target->address.label);
    if (request->first_member)
        member_draft_announce(&addition.first);
    set_warn_of_passwords(&subscription);
    return true;
}

bool set_command_remove(Context *ctx, const SetName *set, const RemovalOptions *removal, Error *error)
{
    Subscription subscription;
    Members members;
    if (!set_find_by_name(ctx, set, &subscription, error) ||
        !members_read(subscription.control, &subscription.set, &ctx->arena, &members, error))
        return false;
    const char *label = subscription_label(&subscription, &ctx->arena);
    if (members.count > 0 && !removal->members) {
        error_set(error, MSG_SET_HAS_MEMBERS, "the set %s has %zu member%s", label, members.count,
                  text_plural((int64_t)members.count));
        return FAIL_ADVISING(error, "Add --members, or RMVMBRS(*YES), to remove the members with it.");
    }
    if (!removal_open_servers(&subscription, removal, error) ||
        !replica_check_no_conflicts(&subscription, error) ||
        !replica_check_unsent(&subscription, NULL, removal->drop_targets, error) ||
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
    return schedule->given || schedule->timing_kind != TIMING_KIND_IMPLIED;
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

/* Only a source that is a file is opened for this, since a server may be unreachable. */
static void announce_new_timing(Subscription *subscription)
{
    Address source;
    Error ignored = {0};
    if (context_resolve(subscription->ctx, subscription->set.source_server, &source, &ignored) &&
        source.file && subscription_open_source(subscription, &ignored))
        sources_announce_writes(subscription, NULL);
    error_clear(&ignored);
}

bool set_command_alter(Context *ctx, const SetName *set, const SetRequest *request, bool activates,
                       Error *error)
{
    const Schedule *schedule = &request->schedule;
    Subscription subscription;
    SetStatements statements = {0};
    if (!set_find_by_name(ctx, set, &subscription, error) ||
        !schedule_to_timing(schedule, &ctx->arena, &subscription.set.timing, error) ||
        !move_set(&subscription, request, error) ||
        (schedule_has_statements(schedule) &&
         !(statements_read(subscription.control, &subscription.set, &ctx->arena, &statements, error) &&
           schedule_to_statements(schedule, &subscription, &statements, error))))
        return false;
    subscription.set.resolve = request->resolve;
    subscription.set.target_triggers = request->target_triggers;
    if ((request->target_triggers && !catalog_upgrade(subscription.control, error)) ||
        !session_begin(subscription.control, ACCESS_WRITE, error) ||
        !session_end(subscription.control,
                     write_alteration(&subscription, request, activates, &statements, error), error))
        return false;
    announce_alteration(&subscription, request, activates);
    if (changes_schedule(schedule))
        announce_new_timing(&subscription);
    return true;
}

/*
 * Makes the databases that now have the set's server names its source and its target, even if their ids have
 * changed.
 */
static bool adopt_servers(Subscription *subscription, Error *error)
{
    Context *ctx = subscription->ctx;
    SetRow *set = &subscription->set;
    const ServerRow *source = NULL;
    const ServerRow *target = NULL;
    if (!context_open_source(ctx, set->source_server, &subscription->source, error) ||
        !context_open_target(ctx, set->target_server, OPEN_OR_CREATE, &subscription->target, error) ||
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
        sources_announce_triggers(subscription->source, added.count);
    return true;
}

static bool request_full_refresh(Subscription *subscription, void *members, Error *error)
{
    return subscription_store_at_source(subscription, members, error) &&
           set_write_servers(subscription->control, &subscription->set, error) &&
           set_order_refresh(subscription->control, &subscription->set, error);
}

static bool request_member_refresh(Subscription *subscription, void *context, Error *error)
{
    const Members *members = context;
    for (size_t i = 0; i < members->count; i++)
        if (!member_write_state(subscription->control, &members->items[i], MEMBER_NEW, error))
            return false;
    return true;
}

bool set_command_refresh(Context *ctx, const SetName *set, const TextList *tables, Error *error)
{
    Subscription subscription;
    Members all;
    Members chosen = {0};
    if (!set_find_by_name(ctx, set, &subscription, error) ||
        !members_read(subscription.control, &subscription.set, &ctx->arena, &all, error))
        return false;
    for (size_t i = 0; i < tables->count; i++) {
        const Member *member = NULL;
        if (!subscription_open_target(&subscription, error) ||
            !set_find_member(&subscription, &all, tables->items[i], &member, error))
            return false;
        *LIST_PUSH(&ctx->arena, chosen) = *member;
    }

    if (chosen.count > 0
            ? !set_run_in_transactions(&subscription, request_member_refresh, &chosen, error)
            : !(adopt_servers(&subscription, error) && register_missing(&subscription, &all, error) &&
                set_run_in_transactions(&subscription, request_full_refresh, &all, error)))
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

static bool insert_statement(Subscription *subscription, SetStatement *statement, Error *error)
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

bool statement_command_add(Context *ctx, const SetName *set, const SetStatement *asked, Error *error)
{
    const bool at_source = asked->when == AT_SOURCE;
    Subscription subscription;
    SetStatement statement = *asked;
    if (!set_find_by_name(ctx, set, &subscription, error) ||
        !(at_source ? subscription_open_source : subscription_open_target)(&subscription, error) ||
        !set_statement_define(at_source ? subscription.source : subscription.target, asked->sql, &ctx->arena,
                              &statement, error))
        return false;
    statement.qualifier = subscription.key.qualifier;
    statement.set_name = subscription.key.name;
    statement.whos_on_first = SOURCE_FIRST;
    if (!session_begin(subscription.control, ACCESS_WRITE, error) ||
        !session_end(subscription.control, insert_statement(&subscription, &statement, error), error))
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

bool statement_command_remove(Context *ctx, const SetName *set, const int64_t *numbers, size_t count,
                              Error *error)
{
    Subscription subscription;
    if (!set_find_by_name(ctx, set, &subscription, error) ||
        !session_begin(subscription.control, ACCESS_WRITE, error) ||
        !session_end(subscription.control, delete_numbered(&subscription, numbers, count, error), error))
        return false;
    log_notice(ctx->log, MSG_SET_CHANGED, "The set %s runs as altered from its next cycle on.",
               subscription_label(&subscription, &ctx->arena));
    return true;
}

bool statement_command_list(Context *ctx, const SetName *set, SetStatements *statements, Error *error)
{
    Subscription subscription;
    return set_find_by_name(ctx, set, &subscription, error) &&
           statements_read(subscription.control, &subscription.set, &ctx->arena, statements, error);
}

static bool is_controlled_by(const Subscriber *subscriber, const char *typed, Arena *arena)
{
    Address address;
    Error no_name = {0};
    const bool matches =
        !typed ||
        (strlen(typed) >= SUBSCRIBER_ID_DIGITS && text_starts_fold(subscriber->set.control_id, typed)) ||
        text_equal(subscriber->control_server, typed) ||
        (products_resolve_address(typed, arena, &address, &no_name) &&
         text_equal(subscriber->control_server, address.name));
    error_clear(&no_name);
    return matches;
}

static bool find_subscriber(const SourceSubscribers *subscribers, const SetName *set, Arena *arena,
                            const Subscriber **chosen, Error *error)
{
    const char *qualifier = NULL;
    const char *name = NULL;
    TextList matches = {0};
    if (!naming_qualifier("Apply qualifier", set->qualifier, arena, &qualifier, error) ||
        !naming_qualifier("set name", set->name, arena, &name, error))
        return false;
    for (size_t i = 0; i < subscribers->all.count; i++) {
        const Subscriber *each = &subscribers->all.items[i];
        if (!text_equal(each->set.qualifier, qualifier) || !text_equal(each->set.name, name) ||
            !is_controlled_by(each, set->control, arena))
            continue;
        *chosen = each;
        texts_add(arena, &matches,
                  arena_format(arena, "%s (%s)", each->control_server, each->set.control_id));
    }
    if (matches.count == 1)
        return true;
    if (matches.count == 0) {
        error_set(error, MSG_NO_SUBSCRIBER, "%s keeps no changes for a set %s/%s%s",
                  subscribers->source->address.label, qualifier, name,
                  set->control ? " of that control server" : "");
        return FAIL_ADVISING(error, "'dpr subscriber list' shows for which it does.");
    }
    error_set(error, MSG_NO_SUBSCRIBER, "several control servers have a set %s/%s: %s", qualifier, name,
              texts_join(arena, &matches, ", "));
    return FAIL_ADVISING(error, "Choose one with --control, by its name or its id.");
}

bool subscriber_command_remove(Context *ctx, const char *source, const SetName *set, Error *error)
{
    Arena *arena = &ctx->arena;
    SourceSubscribers subscribers;
    const Subscriber *gone = NULL;
    int64_t newest = 0;
    if (!subscribers_open(ctx, source, &subscribers, error) ||
        !find_subscriber(&subscribers, set, arena, &gone, error) ||
        !capture_catch_up(subscribers.source, &newest, error) || !capture_lock(subscribers.source, error) ||
        !session_end(subscribers.source,
                     subscriber_delete(subscribers.source, &gone->set, error) &&
                         capture_prune(subscribers.source, error),
                     error))
        return false;
    log_notice(ctx->log, MSG_REMOVED, "%s keeps no more changes for the set %s/%s of %s.",
               subscribers.source->address.label, gone->set.qualifier, gone->set.name, gone->control_server);
    if (subscribers.all.count == 1 && newest > 0)
        log_warning(ctx->log, MSG_UNREAD,
                    "No set reads this source now, and its triggers still capture. Take them off with 'dpr "
                    "register remove', or let 'dpr capture' prune what they write.");
    return true;
}
