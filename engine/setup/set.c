#include "engine/setup/set.h"

#include "catalog/progress.h"
#include "catalog/schedule.h"
#include "engine/sql/naming.h"
#include "engine/sql/set_statements.h"

#include <inttypes.h>

bool set_find_by_name(Context *ctx, const SetName *name, Subscription *subscription, Error *error)
{
    Arena *arena = &ctx->arena;
    const ServerRow *server = NULL;
    Session *control = NULL;
    SetKey key = {0};
    Sets sets;
    if (!naming_qualifier("Apply qualifier", name->qualifier, arena, &key.qualifier, error) ||
        !naming_qualifier("set name", name->name, arena, &key.name, error) ||
        !context_open(ctx, name->control, OPEN_EXISTING, &control, error))
        return false;
    if (!catalog_find(control, arena, &server, error))
        return store_fail(&set_table, error);
    if (!server) {
        error_set(error, MSG_NO_SET_TABLE, "%s has no table %s, and so no sets", control->address.label,
                  SET_TABLE);
        return FAIL_ADVISING(error, "Check the control server's name, or add the set with 'dpr set add'.");
    }
    if (!sets_read(control, key.qualifier, key.name, arena, &sets, error))
        return false;
    if (sets.count == 0) {
        error_set(error, MSG_NO_SET, "%s has no set %s under the Apply qualifier %s", control->address.label,
                  key.name, key.qualifier);
        return FAIL_ADVISING(error, "'dpr set list' shows its sets, and 'dpr set add' adds one.");
    }
    key.control_id = server->id;
    *subscription = (Subscription){.ctx = ctx, .control = control, .key = key, .set = sets.items[0]};
    return true;
}

static bool name_matches(const TypedName *typed, const Name *name, bool fold, bool check_schema)
{
    bool (*const same)(const char *, const char *) = fold ? text_equal_fold : text_equal;
    return same(typed->text, name->name) ||
           (same(typed->name.name, name->name) &&
            (!check_schema || !typed->name.schema || text_equal_fold(typed->name.schema, name->schema)));
}

/*
 * The target is not asked, because it may be gone for good. Its engine may have no schemas, so the last
 * attempts ignore the schema.
 */
bool set_find_member(Subscription *subscription, const Members *members, const char *typed,
                     const Member **member, Error *error)
{
    static const struct {
        bool fold;
        bool check_schema;
    } attempts[] = {{false, true}, {true, true}, {false, false}, {true, false}};
    Arena *arena = &subscription->ctx->arena;
    const TypedName name = naming_parse(typed, arena);
    const Session *target = subscription->target;
    const bool has_schemas = target && target->dialect->syntax.has_schemas;
    for (size_t attempt = 0; attempt < COUNT_OF(attempts); attempt++) {
        const bool fold = attempts[attempt].fold;
        const bool check_schema = attempts[attempt].check_schema || has_schemas;
        TextList found = {0};
        for (size_t i = 0; i < members->count; i++) {
            const Name *stored = &members->items[i].target;
            if (!name_matches(&name, stored, fold, check_schema))
                continue;
            *member = &members->items[i];
            texts_add(arena, &found, arena_format(arena, "%s.%s", stored->schema, stored->name));
        }
        if (found.count == 1)
            return true;
        if (found.count > 1) {
            error_set(error, MSG_AMBIGUOUS_NAME, "%s could mean any of %s", typed,
                      texts_join(arena, &found, ", "));
            return FAIL_ADVISING(error, "Type one of them exactly.");
        }
    }
    error_set(error, MSG_NO_MEMBER, "the set %s has no member with the target table %s",
              subscription_label(subscription, arena), typed);
    return FAIL_ADVISING(error, "'dpr member list' shows its members.");
}

bool set_draft(Subscription *subscription, AddedBy added_by, Error *error)
{
    Context *ctx = subscription->ctx;
    const ServerRow *control = NULL;
    const ServerRow *source = NULL;
    const ServerRow *target = NULL;
    if (!context_prepare(ctx, subscription->target, added_by, &target, error) ||
        !context_prepare(ctx, subscription->control, added_by, &control, error) ||
        !context_prepare(ctx, subscription->source, added_by, &source, error))
        return false;

    const Position no_position = {NO_NUMBER, NO_NUMBER, NO_NUMBER};
    subscription->key.control_id = control->id;
    subscription->set = (SetRow){.qualifier = subscription->key.qualifier,
                                 .name = subscription->key.name,
                                 .whos_on_first = SOURCE_FIRST,
                                 .type = READ_ONLY_SET,
                                 .activate = ACTIVATE_ON,
                                 .source_server = subscription->source->address.name,
                                 .target_server = subscription->target->address.name,
                                 .last_run = NO_NUMBER,
                                 .position = no_position,
                                 .reported = no_position,
                                 .order_synchpoint = NO_NUMBER,
                                 .timing = timing_default(),
                                 .last_event = NO_NUMBER,
                                 .source_id = source->id,
                                 .target_id = target->id,
                                 .added_by = added_by};
    return true;
}

/*
 * A control file that was deleted and created again has a new id. Its old sets would keep the source from
 * pruning for ever.
 */
static bool delete_stale_subscribers(const Subscription *subscription, Error *error)
{
    const Address *control = &subscription->control->address;
    Subscribers all = {0};
    if (control->file &&
        !subscribers_read(subscription->source, NULL, &subscription->ctx->arena, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        const Subscriber *other = &all.items[i];
        if (text_equal(other->control_server, control->name) &&
            !text_equal(other->set.control_id, subscription->key.control_id) &&
            !subscriber_delete(subscription->source, &other->set, error))
            return false;
    }
    return true;
}

bool set_store_draft(const Subscription *subscription, Error *error)
{
    return store_insert(subscription->control, &set_table, &subscription->set, 1, error) &&
           progress_delete(subscription->target, &subscription->key, error);
}

bool set_store_draft_at_source(const Subscription *subscription, Error *error)
{
    return subscriber_delete(subscription->source, &subscription->key, error) &&
           delete_stale_subscribers(subscription, error) &&
           subscription_store_at_source(subscription, &(Members){0}, error);
}

void set_warn_of_passwords(const Subscription *subscription)
{
    const Session *const sessions[] = {subscription->source, subscription->target};
    for (size_t i = 0; i < COUNT_OF(sessions); i++)
        if (sessions[i]->address.password_dropped && (i == 0 || sessions[i] != sessions[0]))
            log_warning(subscription->ctx->log, MSG_PASSWORD_NOT_KEPT,
                        "The password for %s is not stored, so 'dpr apply' may not be able to connect. Put "
                        "it in odbc.ini, "
                        "dpr.conf or the engine's own password file.",
                        sessions[i]->address.label);
}

bool set_run_in_transactions(Subscription *subscription, SetWork *work, void *context, Error *error)
{
    Session *const sessions[] = {subscription->control, subscription->source, subscription->target};
    size_t begun = 0;
    while (begun < COUNT_OF(sessions) && (!sessions[begun] || session_begin_deferred(sessions[begun], error)))
        begun++;
    bool ok = begun == COUNT_OF(sessions) && work(subscription, context, error);
    while (begun-- > 0)
        if (sessions[begun])
            ok = session_end(sessions[begun], ok, error);
    return ok;
}

/* IBM's default, for a timing that needs an interval and is given none. */
#define DEFAULT_INTERVAL DAY

enum {
    MAX_STATEMENTS = 3
};

/* Giving only an interval or only an event replaces the other, unless the set has both. */
static TimingKind implied_kind(const Schedule *schedule, const Timing *timing)
{
    const bool had_both = timing->type == TIMING_BOTH;
    const bool has_interval = had_both || schedule->given & SCHEDULE_INTERVAL;
    if (schedule->given & SCHEDULE_EVENT ? schedule->event != NULL : had_both)
        return has_interval ? TIMING_KIND_BOTH : TIMING_KIND_EVENT;
    return has_interval || span_length(timing->interval) != NO_NUMBER ? TIMING_KIND_INTERVAL
                                                                      : TIMING_KIND_DEFAULT;
}

static bool fail_usage(const char *why, const char *advice, Error *error)
{
    error_set(error, MSG_USAGE, "%s", why);
    return FAIL_ADVISING(error, "%s", advice);
}

static bool set_timing_kind(const Schedule *schedule, Arena *arena, Timing *timing, Error *error)
{
    const TimingKind timing_kind =
        schedule->timing_kind == TIMING_KIND_IMPLIED ? implied_kind(schedule, timing) : schedule->timing_kind;
    const bool by_event = timing_kind == TIMING_KIND_EVENT || timing_kind == TIMING_KIND_BOTH;
    const bool by_interval = timing_kind == TIMING_KIND_INTERVAL || timing_kind == TIMING_KIND_BOTH;
    const bool has_interval = schedule->given & SCHEDULE_INTERVAL;
    if (schedule->event && !by_event)
        return fail_usage("this timing waits for no event",
                          "Leave the event out, or choose the timing *EVENT or *BOTH.", error);
    if (has_interval && !by_interval && !(timing_kind == TIMING_KIND_CONTINUOUS && schedule->interval == 0))
        return fail_usage("this timing has no interval",
                          "Leave the interval out, or choose the timing *INTERVAL or *BOTH.", error);

    if (!by_event || schedule->given & SCHEDULE_EVENT)
        timing->event = NULL;
    if (schedule->event && !naming_qualifier("event", schedule->event, arena, &timing->event, error))
        return false;
    if (by_event && !timing->event)
        return fail_usage("this timing needs an event", "Name one with --event, or EVENT(name).", error);

    const int64_t before = span_length(timing->interval);
    const bool keeps = before > 0 || (before == 0 && schedule->timing_kind == TIMING_KIND_IMPLIED);
    timing->type = timing_kind == TIMING_KIND_EVENT  ? TIMING_EVENT
                   : timing_kind == TIMING_KIND_BOTH ? TIMING_BOTH
                                                     : TIMING_INTERVAL;
    timing->interval = span_make(timing_kind == TIMING_KIND_CONTINUOUS ? 0
                                 : !by_interval                        ? NO_NUMBER
                                 : has_interval                        ? schedule->interval
                                 : keeps                               ? before
                                                                       : DEFAULT_INTERVAL);
    return true;
}

bool schedule_to_timing(const Schedule *schedule, Arena *arena, Timing *timing, Error *error)
{
    if (schedule->given & SCHEDULE_COMMIT_COUNT) {
        if (schedule->commit_count < 0 && schedule->commit_count != NO_NUMBER) {
            error_set(error, MSG_COMMIT_COUNT, "the commit count is %" PRId64 ", which is below zero",
                      schedule->commit_count);
            return FAIL_ADVISING(error, "Give a number of source transactions, or 0 for one commit a cycle.");
        }
        timing->commit_count = schedule->commit_count;
    }
    if (schedule->given & SCHEDULE_BLOCK_SPAN)
        timing->block_span = span_make(schedule->block_span > 0 ? schedule->block_span : NO_NUMBER);
    return (schedule->timing_kind == TIMING_KIND_IMPLIED &&
            !(schedule->given & (SCHEDULE_INTERVAL | SCHEDULE_EVENT))) ||
           set_timing_kind(schedule, arena, timing, error);
}

static SchedulePart place_of(const SetStatement *statement)
{
    return statement->when == AT_SOURCE        ? SCHEDULE_AT_SOURCE
           : statement->when == BEFORE_CHANGES ? SCHEDULE_BEFORE
                                               : SCHEDULE_AFTER;
}

bool schedule_has_statements(const Schedule *schedule)
{
    return schedule->given & (SCHEDULE_AT_SOURCE | SCHEDULE_BEFORE | SCHEDULE_AFTER);
}

static bool check_statement(Subscription *subscription, SetStatement *statement, Error *error)
{
    const bool at_source = place_of(statement) == SCHEDULE_AT_SOURCE;
    Session *const *server = at_source ? &subscription->source : &subscription->target;
    return (*server || (at_source ? subscription_open_source(subscription, error)
                                  : subscription_open_target(subscription, error))) &&
           set_statement_define(*server, statement->sql, &subscription->ctx->arena, statement, error);
}

bool schedule_to_statements(const Schedule *schedule, Subscription *subscription, SetStatements *statements,
                            Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    SetStatements all = {0};
    for (size_t i = 0; i < statements->count; i++)
        if (!(schedule->given & place_of(&statements->items[i])))
            *LIST_PUSH(arena, all) = statements->items[i];
    for (size_t i = 0; i < schedule->statements.count; i++) {
        SetStatement *statement = LIST_PUSH(arena, all);
        *statement = schedule->statements.items[i];
        statement->qualifier = subscription->key.qualifier;
        statement->set_name = subscription->key.name;
        statement->whos_on_first = SOURCE_FIRST;
        if (!check_statement(subscription, statement, error))
            return false;
    }

    size_t before = 0;
    for (size_t i = 0; i < all.count; i++) {
        all.items[i].number = (int64_t)i + 1;
        before += place_of(&all.items[i]) != SCHEDULE_AFTER;
    }
    *statements = all;
    return before <= MAX_STATEMENTS || !(schedule->given & (SCHEDULE_AT_SOURCE | SCHEDULE_BEFORE)) ||
           FAIL(error, MSG_USAGE,
                "a set has at most %d statements before the changes, at source and target together",
                MAX_STATEMENTS);
}
