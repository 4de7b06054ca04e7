#include "engine/setup/teardown.h"

#include "catalog/lease.h"
#include "engine/capture/registry.h"
#include "engine/lease.h"
#include "engine/load/create_table.h"
#include "engine/load/sequences.h"
#include "engine/mapping/mapping.h"
#include "engine/mapping/member_plan.h"
#include "engine/mapping/tag.h"
#include "engine/setup/removal.h"
#include "engine/setup/replication_lookup.h"
#include "engine/setup/sources.h"

enum {
    TIDYING_TRIES = 4
};

/* With --discard the source may be gone for good. Its set is then found by the name that it had. */
static bool open_source(Subscription *subscription, const UnreplicateRequest *request, const char **name,
                        Error *error)
{
    Address address;
    if (!products_resolve_address(request->source, &subscription->ctx->arena, &address, error))
        return false;
    *name = address.name;
    if (context_open(subscription->ctx, request->source, OPEN_EXISTING, &subscription->source, error))
        return true;
    subscription->source = NULL;
    if (request->discard)
        error_clear(error);
    return request->discard;
}

static bool drop_control_tables(Session *session, Arena *arena, Error *error)
{
    const ServerRow *server = NULL;
    return !session ||
           (catalog_find(session, arena, &server, error) &&
            (!server || server->added_by != ADDED_BY_REPLICATE || context_unprepare(session, error)));
}

static bool drop_all_control_tables(const Subscription *subscription, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    return drop_control_tables(subscription->source, arena, error) &&
           drop_control_tables(subscription->target, arena, error) &&
           drop_control_tables(subscription->control, arena, error);
}

bool teardown_find(Subscription *subscription, const UnreplicateRequest *request, bool *found, Error *error)
{
    Context *ctx = subscription->ctx;
    const char *source_name = NULL;
    bool exists = false;
    if (!open_source(subscription, request, &source_name, error) ||
        !context_open(ctx, request->target, OPEN_EXISTING, &subscription->target, error) ||
        !context_open(ctx, request->control ? request->control : request->target, OPEN_EXISTING,
                      &subscription->control, error) ||
        !replication_lookup_set(subscription, source_name, request->qualifier, (Tag){0}, &exists, error))
        return false;
    if (found)
        *found = exists;
    if (found || exists)
        return true;
    /* A removal that was killed may have left control tables that nothing uses. */
    if (!drop_all_control_tables(subscription, error))
        return false;
    error_set(error, MSG_NO_SET, "%s knows no replication of these two databases",
              subscription->control->address.label);
    return FAIL_ADVISING(
        error, "If it was set up with --control, give that here too. 'dpr status' shows a server's sets.");
}

bool teardown_is_attached(Subscription *subscription, bool *attached, Error *error)
{
    Subscribers own = {0};
    const bool ok =
        subscription_open_source(subscription, error) &&
        subscribers_read(subscription->source, &subscription->key, &subscription->ctx->arena, &own, error);
    *attached = own.count > 0;
    return ok;
}

bool teardown_has_apply(const Subscription *subscription, bool *has, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    const LeaseRow *lease = NULL;
    Sets sets = {0};
    const bool ok =
        lease_row_read(subscription->control, subscription->key.qualifier, arena, &lease, error) &&
        sets_read(subscription->control, subscription->key.qualifier, NULL, arena, &sets, error);
    *has = ok && sets.count == 1 && lease_may_be_held(lease) && !subscription->ctx->dry_run;
    return ok;
}

bool teardown_stop_apply(const Subscription *subscription, Error *error)
{
    const char *title = arena_format(&subscription->ctx->arena, "Apply %s", subscription->key.qualifier);
    if (lease_stop(subscription->control, subscription->key.qualifier, title, true, error))
        log_notice(subscription->ctx->log, MSG_APPLY_STOPPED, "%s has stopped.", title);
    else if (error->id != MSG_NOT_RUNNING)
        return false;
    error_clear(error);
    return true;
}

typedef struct Counters {
    const Subscription *subscription;
    Arena *arena;
    bool is_cutover;
    TableMoves moves;
    SequencePairs sequences;
    TextList notes;
} Counters;

/* Without the source's table, the target's own rows are all there is to go by. */
static bool advance_by_rows(Counters *counters, const Member *member, Error *error)
{
    Session *target = counters->subscription->target;
    Table *table = NULL;
    if (!target->dialect->schema->describe(target, &member->target, counters->arena, &table, error))
        return false;
    for (size_t i = 0; table && i < table->columns.count; i++)
        if (!target_table_advance_counter(target, table, &table->columns.items[i], 0, counters->arena,
                                          counters->is_cutover ? NULL : &counters->notes, error))
            return false;
    return !table || sequences_advance_by_rows(target, table, counters->arena, error);
}

static bool advance_member(Counters *counters, const MemberRows *rows, Error *error)
{
    Arena *arena = counters->arena;
    const Member *member = &rows->member;
    const bool lower_names = member->lower_names;
    MemberPlan plan = {0};
    const Mapping *mapping = &plan.mapping;
    if (!counters->subscription->source)
        return advance_by_rows(counters, member, error);
    *LIST_PUSH(arena, counters->moves) = (TableMove){member->source, member->target, lower_names};
    if (!member_plan_stored(counters->subscription, rows, arena, &plan, error)) {
        if (error->id != MSG_NOT_REGISTERED && error->id != MSG_NO_TABLE && error->id != MSG_NO_COLUMN &&
            error->id != MSG_TARGET_COLUMNS)
            return false;
        error_clear(error);
        return advance_by_rows(counters, member, error);
    }
    return !mapping->to ||
           (target_table_advance_counters(mapping, arena, counters->is_cutover ? NULL : &counters->notes,
                                          error) &&
            sequences_of_table(mapping, lower_names,
                               counters->is_cutover ? CREATE_UNOWNED_SEQUENCES : CREATE_NO_SEQUENCE, arena,
                               &counters->sequences, error));
}

/* No row shows how far such a sequence had come at the source. */
static bool note_stale_sequences(Counters *counters, const Members *members, Error *error)
{
    Session *target = counters->subscription->target;
    Arena *arena = counters->arena;
    TextList names = {0};
    const NameList tables = teardown_targets(members, arena);
    if (!sequences_beyond_rows(target, &tables, arena, &names, error))
        return false;
    if (names.count > 0)
        texts_add(arena, &counters->notes,
                  arena_format(arena,
                               "%s The source cannot be reached, so these sequences may be behind the "
                               "numbers that it gave out: %s. Set them before the application starts.",
                               message_code(MSG_NOT_CARRIED), texts_join(arena, &names, ", ")));
    return true;
}

bool teardown_advance_sequences(const Subscription *subscription, const Members *members, bool is_cutover,
                                Summary *summary, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    Session *source = subscription->source;
    Counters counters = {.subscription = subscription, .arena = arena, .is_cutover = is_cutover};
    MemberColumns all;
    bool ok = member_columns_read(subscription->control, &subscription->set, arena, &all, error);
    for (size_t i = 0; ok && i < members->count; i++)
        ok = advance_member(
            &counters, &(MemberRows){members->items[i], member_columns_of(&all, &members->items[i])}, error);
    if (source)
        ok = ok &&
             sequences_of_no_table(source, subscription->target, &counters.moves,
                                   is_cutover ? CREATE_ALL_SEQUENCES : CREATE_NO_SEQUENCE, arena,
                                   &counters.sequences, error) &&
             sequences_carry(source, subscription->target, &counters.sequences, is_cutover, arena,
                             &counters.notes, error);
    else
        ok = ok && note_stale_sequences(&counters, members, error);
    summary_note_all(summary, &counters.notes);
    return ok;
}

NameList teardown_targets(const Members *members, Arena *arena)
{
    NameList tables = {0};
    for (size_t i = 0; i < members->count; i++)
        *LIST_PUSH(arena, tables) = members->items[i].target;
    return tables;
}

bool teardown_detach_source(const Subscription *subscription, const Members *members, Error *error)
{
    Session *source = subscription->source;
    NameList tables = {0};
    for (size_t i = 0; i < members->count; i++)
        *LIST_PUSH(&subscription->ctx->arena, tables) = members->items[i].source;
    return session_begin(source, ACCESS_WRITE, error) &&
           session_end(source, subscriber_delete(source, &subscription->key, error), error) &&
           sources_release(source, &tables, error);
}

/* Other sources may have control servers of their own, so only the target can tell that this was the last. */
static bool drop_shared_indexes(Session *target, const Members *members, Arena *arena, Error *error)
{
    const ServerRow *server = NULL;
    bool used = !target;
    if (target &&
        (!catalog_find(target, arena, &server, error) || (server && !catalog_is_used(target, &used, error))))
        return false;
    for (size_t i = 0; !used && i < members->count; i++) {
        Table *table = NULL;
        if (!target->dialect->schema->describe(target, &members->items[i].target, arena, &table, error) ||
            (table && !target_table_drop_shared_index(target, table, error)))
            return false;
    }
    return true;
}

/* Several sources that leave one target at once may each find themselves the last, and get in each other's
 * way. */
static bool tidy_servers(const Subscription *subscription, const Members *members, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    for (int tries = 1;; tries++) {
        if (drop_all_control_tables(subscription, error) &&
            drop_shared_indexes(subscription->target, members, arena, error))
            return true;
        if (tries == TIDYING_TRIES || (error->kind != ERROR_BUSY && error->kind != ERROR_NO_TABLE))
            return false;
        error_clear(error);
    }
}

bool teardown_finish(Subscription *subscription, const Members *members, Error *error)
{
    return removal_run(subscription, members, true, &(Removal){.members = true}, error) &&
           tidy_servers(subscription, members, error);
}
