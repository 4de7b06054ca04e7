#include "engine/setup/teardown.h"

#include "base/datetime.h"
#include "catalog/lease.h"
#include "dialects/fence.h"
#include "engine/capture/registry.h"
#include "engine/lease.h"
#include "engine/load/sequences.h"
#include "engine/load/target_table.h"
#include "engine/mapping/mapping.h"
#include "engine/mapping/member_plan.h"
#include "engine/mapping/tag.h"
#include "engine/setup/removal.h"
#include "engine/setup/replication_lookup.h"
#include "engine/setup/sources.h"

enum {
    MAX_CLEANUP_TRIES = 4
};

/* With --discard the source may be gone for good. Its set is then found by the name that it had. */
static bool open_source(Subscription *subscription, const UnreplicateRequest *request, const char **name,
                        Error *error)
{
    Address address;
    if (!products_resolve_address(request->source, &subscription->ctx->arena, &address, error))
        return false;
    *name = address.name;
    if (context_open_source(subscription->ctx, request->source, &subscription->source, error))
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
        !context_open_target(ctx, request->target, OPEN_EXISTING, &subscription->target, error) ||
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

typedef struct SequenceUpdate {
    const Subscription *subscription;
    Arena *arena;
    bool is_cutover;
    TableMoves moves;
    SequencePairs sequences;
    TextList notes;
} SequenceUpdate;

/* If the source's table is gone, only the target's own rows show which values are used. */
static bool advance_by_rows(SequenceUpdate *update, const Member *member, Error *error)
{
    Session *target = update->subscription->target;
    Table *table = NULL;
    if (!target->dialect->schema->describe(target, &member->target, update->arena, &table, error))
        return false;
    for (size_t i = 0; table && i < table->columns.count; i++)
        if (!target_table_advance_counter(target, table, &table->columns.items[i], 0, update->arena,
                                          update->is_cutover ? NULL : &update->notes, error))
            return false;
    return !table || sequences_advance_by_rows(target, table, update->arena, error);
}

static bool advance_member(SequenceUpdate *update, const MemberRows *rows, Error *error)
{
    Arena *arena = update->arena;
    const Member *member = &rows->member;
    const bool lower_names = member->lower_names;
    MemberPlan plan = {0};
    const Mapping *mapping = &plan.mapping;
    if (!update->subscription->source)
        return advance_by_rows(update, member, error);
    *LIST_PUSH(arena, update->moves) = (TableMove){member->source, member->target, lower_names};
    if (!member_plan_stored(update->subscription, rows, arena, &plan, error)) {
        if (error->id != MSG_NOT_REGISTERED && error->id != MSG_NO_TABLE && error->id != MSG_NO_COLUMN &&
            error->id != MSG_TARGET_COLUMNS)
            return false;
        error_clear(error);
        return advance_by_rows(update, member, error);
    }
    return !mapping->to ||
           (target_table_advance_counters(mapping, arena, update->is_cutover ? NULL : &update->notes,
                                          error) &&
            sequences_of_table(mapping, lower_names,
                               update->is_cutover ? CREATE_UNOWNED_SEQUENCES : CREATE_NO_SEQUENCE, arena,
                               &update->sequences, error));
}

/* Warns of the sequences whose position at the source no target row shows. */
static bool note_stale_sequences(SequenceUpdate *update, const Members *members, Error *error)
{
    Session *target = update->subscription->target;
    Arena *arena = update->arena;
    TextList names = {0};
    const NameList tables = teardown_targets(members, arena);
    if (!sequences_beyond_rows(target, &tables, arena, &names, error))
        return false;
    if (names.count > 0)
        texts_add(arena, &update->notes,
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
    SequenceUpdate update = {.subscription = subscription, .arena = arena, .is_cutover = is_cutover};
    MemberColumns all;
    bool ok = member_columns_read(subscription->control, &subscription->set, arena, &all, error);
    for (size_t i = 0; ok && i < members->count; i++)
        ok = advance_member(
            &update, &(MemberRows){members->items[i], member_columns_of(&all, &members->items[i])}, error);
    if (source)
        ok = ok &&
             sequences_of_no_table(source, subscription->target, &update.moves,
                                   is_cutover ? CREATE_ALL_SEQUENCES : CREATE_NO_SEQUENCE, arena,
                                   &update.sequences, error) &&
             sequences_carry(source, subscription->target, &update.sequences, is_cutover, arena,
                             &update.notes, error);
    else
        ok = ok && note_stale_sequences(&update, members, error);
    summary_note_all(summary, &update.notes);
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

/*
 * Drops the indexes that tagged sources share, once the last has left. Other sources may have control
 * servers of their own, so only the target's control tables can tell.
 */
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

/*
 * Several sources that leave one target at once may each find that they are the last and collide, so this
 * retries.
 */
static bool clean_up_servers(const Subscription *subscription, const Members *members, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    for (int tries = 1;; tries++) {
        if (drop_all_control_tables(subscription, error) &&
            drop_shared_indexes(subscription->target, members, arena, error))
            return true;
        if (tries == MAX_CLEANUP_TRIES || (error->kind != ERROR_BUSY && error->kind != ERROR_NO_TABLE))
            return false;
        error_clear(error);
    }
}

bool teardown_finish(Subscription *subscription, const Members *members, Error *error)
{
    return removal_run(subscription, members, true, &(RemovalOptions){.members = true}, error) &&
           clean_up_servers(subscription, members, error);
}

#define RETRY_PAUSE (200 * MILLISECOND)

enum {
    MAX_ATTEMPTS = 50
};

bool fence_install(Session *session, const NameList *tables, const Session *successor, Error *error)
{
    Arena arena = {0};
    const char *when = instant_text(&arena, clock_now() / SECOND * SECOND);
    bool ok = true;
    for (size_t i = 0; ok && i < tables->count; i++) {
        Table *table = NULL;
        const char *name = tables->items[i].name;
        const char *message = arena_format(
            &arena,
            "%s The table %s takes no writes since the cutover to %s at %s. 'dpr unfence' allows them again.",
            message_code(MSG_FENCED), name, successor->address.label, when);
        ok = session_describe(session, &tables->items[i], &arena, &table, error) &&
             (table->kind == TABLE_VIEW || table->kind == TABLE_EXTERNAL ||
              session->dialect->fence->install(session, table, message, error) ||
              FAIL_IN(error, "cannot fence the table %s", name));
    }
    arena_free(&arena);
    return ok;
}

bool fence_find(Session *session, const NameList *tables, Arena *arena, NameList *fenced, Error *error)
{
    TextList schemas = {0};
    NameList all = {0};
    *fenced = (NameList){0};
    for (size_t i = 0; session->dialect->fence && i < tables->count; i++) {
        const Name *table = &tables->items[i];
        if (texts_find(&schemas, table->schema) == NOT_FOUND) {
            texts_add(arena, &schemas, table->schema);
            if (!session->dialect->fence->list(session, table->schema, arena, &all, error))
                return false;
        }
        if (names_find(&all, table) != NOT_FOUND)
            *LIST_PUSH(arena, *fenced) = *table;
    }
    return true;
}

static bool remove_one(Session *session, const Name *table, Error *error)
{
    for (int attempt = 1;; attempt++) {
        if (session_begin(session, ACCESS_WRITE, error) &&
            session_end(session, session->dialect->fence->remove(session, table, error), error))
            return true;
        if (error->kind != ERROR_BUSY || attempt == MAX_ATTEMPTS)
            return FAIL_IN(error, "cannot lift the fence of %s", table->name);
        error_clear(error);
        log_pause(session->log, RETRY_PAUSE);
        if (!log_may_continue(session->log, error))
            return false;
    }
}

bool fence_remove(Session *session, const NameList *fenced, Error *error)
{
    for (size_t i = 0; i < fenced->count; i++)
        if (!remove_one(session, &fenced->items[i], error))
            return false;
    return true;
}
