#include "engine/commands/cutover.h"

#include "dialects/fence.h"
#include "engine/capture/capture.h"
#include "engine/capture/registration_options.h"
#include "engine/commands/replicate.h"
#include "engine/load/table_selection.h"
#include "engine/load/target_table.h"
#include "engine/schema/differences.h"
#include "engine/service/launcher.h"
#include "engine/setup/removal.h"
#include "engine/setup/replication_plan.h"
#include "engine/setup/teardown.h"
#include "engine/sql/naming.h"
#include "engine/verify/findings.h"
#include "engine/verify/verify.h"
#include "engine/write/target_triggers.h"

#include <inttypes.h>

#define STOP_THE_WRITERS                                                                                     \
    "Nothing has changed over. Stop whatever writes to the source, and run the command again."

#define WAIT_PAUSE (100 * MILLISECOND)

typedef struct Cutover {
    const CutoverRequest *request;
    Subscription subscription;
    Arena *arena;
    Members members;
    NameList sources; /* the tables that nothing may write */
    SelectedTables reverse_routes;
    int64_t quiet_since; /* the source's position when the quiet time began */
} Cutover;

static bool refuse(const Member *member, const char *why, const char *advice, Error *error)
{
    error_set(error, MSG_CUTOVER_REFUSED, "%s %s", member->target.name, why);
    return FAIL_ADVISING(error, "%s", advice);
}

/* Columns that only the target has are not replicated back. */
static bool add_reverse_route(Cutover *cutover, const Member *member, const MemberColumns *columns,
                              Error *error)
{
    static const char advice[] = "Leave --reverse out, or remove that member first.";
    SelectedTable selected = {.target = member->source, .named = true};
    Table *table = NULL;
    if (member->structure != STRUCTURE_USER_COPY)
        return refuse(member, "is no plain copy, so it has no way back", advice, error);
    if (member->predicates && *member->predicates)
        return refuse(member,
                      "has only some rows of its source, so a refresh or a repair on the way back would "
                      "delete the others",
                      advice, error);
    if (!session_describe(cutover->subscription.target, &member->target, cutover->arena, &table, error))
        return false;
    const TextList names = naming_columns_of(table, cutover->arena);
    selected.names = ARENA_ARRAY(cutover->arena, const char *, names.count);
    for (size_t i = 0; i < columns->count; i++) {
        const MemberColumn *column = &columns->items[i];
        size_t index = NOT_FOUND;
        if (!naming_match(&names, column->target_name, &index, error))
            return false;
        if (index >= names.count || column->type != COLUMN_AFTER)
            return refuse(member,
                          "has a tag, or a column that is missing or calculated, so it has no way back",
                          advice, error);
        texts_add(cutover->arena, &selected.columns, names.items[index]);
        selected.names[index] = column->expression;
    }
    selected.from = table;
    selected.columns.count = selected.columns.count == names.count ? 0 : selected.columns.count;
    *LIST_PUSH(cutover->arena, cutover->reverse_routes) = selected;
    return true;
}

static ReplicateRequest reverse_request(const Cutover *cutover)
{
    const UnreplicateRequest *forward = &cutover->request->replication;
    return (ReplicateRequest){.table_selection = {.source = forward->target,
                                                  .target = forward->source,
                                                  .target_triggers = TRIGGERS_SKIP},
                              .selected_tables = &cutover->reverse_routes,
                              .control = forward->control,
                              .once = true,
                              .no_load = true,
                              .data_only = true};
}

static bool plan_cutover(Cutover *cutover, Error *error)
{
    Subscription *subscription = &cutover->subscription;
    MemberColumns all;
    cutover->reverse_routes = (SelectedTables){0};
    if (!subscription_open_source(subscription, error) || !subscription_open_target(subscription, error) ||
        !members_read(subscription->control, &subscription->set, cutover->arena, &cutover->members, error) ||
        !member_columns_read(subscription->control, &subscription->set, cutover->arena, &all, error))
        return false;
    for (size_t i = 0; i < cutover->members.count; i++) {
        const Member *member = &cutover->members.items[i];
        const MemberColumns columns = member_columns_of(&all, member);
        if (member->structure == STRUCTURE_REPLICA)
            return refuse(member, "is a replica, which may be written already",
                          "Move the application, and then run 'dpr unreplicate'.", error);
        if (member->state == MEMBER_DISABLED)
            return refuse(member, "is disabled, and so is not up to date",
                          "Load it again with 'dpr set refresh --table', or remove the member.", error);
        if (cutover->request->reverse && !add_reverse_route(cutover, member, &columns, error))
            return false;
    }
    const ReplicateRequest back = reverse_request(cutover);
    NameList old_tables = {0};
    for (size_t i = 0; i < cutover->reverse_routes.count; i++)
        *LIST_PUSH(cutover->arena, old_tables) = cutover->reverse_routes.items[i].target;
    return !cutover->request->reverse ||
           (target_triggers_check_rights(subscription->source, &old_tables, error) &&
            replicate_command_check(subscription->ctx, &back, error)) ||
           FAIL_IN(error, "the way back");
}

static bool check_nothing_skipped(Cutover *cutover, Error *error)
{
    const Subscription *subscription = &cutover->subscription;
    SkipList skipped;
    if (!skipped_read(subscription->target, &subscription->key, cutover->arena, &skipped, error))
        return false;
    for (size_t i = 0; i < skipped.count; i++) {
        if (!skipped.items[i].image)
            continue;
        error_set(error, MSG_CUTOVER_REFUSED, "%s lacks a change that was skipped, of its row %s",
                  skipped.items[i].target.name, skipped.items[i].key);
        return FAIL_ADVISING(error, "Retry or dismiss what this shows first: dpr conflicts %s",
                             text_shell_word(cutover->arena, subscription->control->address.label));
    }
    return true;
}

/* Sets `overtaken` if a running Apply has applied the same changes first. */
static bool run_cycle(Cutover *cutover, bool same_tables, bool *overtaken, Summary *summary, Error *error)
{
    const ApplyRequest request = {.once = true, .same_tables = same_tables};
    const bool ok = cycle_run_once(&cutover->subscription, &request, false, summary, error);
    *overtaken = !ok && error->id == MSG_OVERTAKEN;
    if (*overtaken)
        error_clear(error);
    return (ok || *overtaken) && check_nothing_skipped(cutover, error);
}

static const char *describe_finding(const Comparison *table, Arena *arena)
{
    if (table->outcome != OUTCOME_DIFFERS)
        return arena_format(arena, "%s (%s)", table->table, table->reason ? table->reason : "it is missing");
    return arena_format(arena, "%s (%" PRId64 " missing, %" PRId64 " extra, %" PRId64 " different)",
                        table->table, table->counts[DIFFERENCE_MISSING], table->counts[DIFFERENCE_EXTRA],
                        table->counts[DIFFERENCE_CHANGED]);
}

/*
 * This blocks no writer, and compares as of the target's position, so the application may still be running.
 */
static bool verify_targets(const Cutover *cutover, Error *error)
{
    const Subscription *subscription = &cutover->subscription;
    const SetChoice table_selection = {.control = subscription->control->address.name,
                                       .qualifier = subscription->key.qualifier,
                                       .set = subscription->key.name};
    Arena *arena = cutover->arena;
    Findings findings = findings_make(0);
    TextList differing = {0};
    const bool ok = verify_sets(subscription->ctx, &table_selection, false, &findings, error);
    for (size_t i = 0; ok && i < findings.tables.count; i++) {
        const Comparison *table = &findings.tables.items[i];
        if (comparison_is_finding(table))
            texts_add(arena, &differing, describe_finding(table, arena));
        else if (table->outcome == OUTCOME_INCOMPARABLE)
            log_notice(subscription->ctx->log, MSG_NOT_COMPARED, "%s cannot be compared: %s.", table->table,
                       table->reason);
    }
    findings_free(&findings);
    if (!ok || differing.count == 0)
        return ok;
    error_set(error, MSG_CUTOVER_DIFFERS, "%s differs from its source in %s",
              subscription->target->address.label, texts_join(arena, &differing, ", "));
    return FAIL_ADVISING(error,
                         "Nothing has changed over. --no-verify cuts over with these differences. To repair "
                         "them first, run: dpr verify --repair --qual %s --control %s",
                         text_shell_word(arena, table_selection.qualifier),
                         text_shell_word(arena, subscription->control->address.label));
}

/* A view has no changes of its own, so its base tables are listed instead. */
static bool list_sources(Cutover *cutover, Error *error)
{
    RegistrationExts extensions;
    if (!extensions_read(cutover->subscription.source, cutover->arena, &extensions, error))
        return false;
    for (size_t i = 0; i < cutover->members.count; i++) {
        const Name *source = &cutover->members.items[i].source;
        const RegistrationExt *extension = extensions_find(&extensions, source);
        const NameList base_tables =
            extension ? registration_base_tables(extension, cutover->arena) : (NameList){0};
        for (size_t t = 0; t < (base_tables.count > 0 ? base_tables.count : 1); t++) {
            const Name *table = base_tables.count > 0 ? &base_tables.items[t] : source;
            if (names_find(&cutover->sources, table) == NOT_FOUND)
                *LIST_PUSH(cutover->arena, cutover->sources) = *table;
        }
    }
    return true;
}

static bool lock_sources(Cutover *cutover, Error *error)
{
    Session *source = cutover->subscription.source;
    for (size_t i = 0; i < cutover->sources.count; i++) {
        Table *table = NULL;
        if (!session_describe(source, &cutover->sources.items[i], cutover->arena, &table, error))
            return false;
        if (!session_lock(source, table, LOCK_TO_CAPTURE, error))
            return FAIL_IN(error, "table %s", table->name.name);
    }
    return true;
}

static bool check_quiet(Cutover *cutover, Error *error)
{
    const Subscription *subscription = &cutover->subscription;
    Registrations all;
    TextList written = {0};
    if (!capture_catch_up_locked(subscription->source, NULL, error) ||
        !registrations_read(subscription->source, cutover->arena, &all, error))
        return false;
    for (size_t i = 0; i < cutover->sources.count; i++) {
        const Registration *registration = registrations_find(&all, &cutover->sources.items[i]);
        if (registration && registration_changed_since(registration, cutover->quiet_since))
            texts_add(cutover->arena, &written, registration->source.name);
    }
    if (written.count == 0)
        return true;
    error_set(error, MSG_STILL_WRITTEN, "%s is still being written: %s changed while this command ran",
              subscription->source->address.label, texts_join(cutover->arena, &written, ", "));
    return FAIL_ADVISING(error, STOP_THE_WRITERS);
}

static bool report_open_transaction(const Session *source, Error *error)
{
    if (error->kind != ERROR_BUSY)
        return false;
    error->id = MSG_STILL_WRITTEN;
    buffer_truncate(&error->advice, 0);
    error_prefix(error, "a transaction is still open on %s", source->address.label);
    return FAIL_ADVISING(error, STOP_THE_WRITERS);
}

/* Without `locks` it cannot see a transaction that is still open, but it blocks nobody. */
static bool check_source_quiet(Cutover *cutover, bool locks, Error *error)
{
    Session *source = cutover->subscription.source;
    return (capture_lock(source, error) &&
            session_end(source, (!locks || lock_sources(cutover, error)) && check_quiet(cutover, error),
                        error)) ||
           report_open_transaction(source, error);
}

/*
 * The quiet time comes before the cycle, so that the cycle checks the triggers just before the tables are
 * locked.
 */
static bool catch_up(Cutover *cutover, Summary *summary, Error *error)
{
    Subscription *subscription = &cutover->subscription;
    const Log *log = subscription->ctx->log;
    if (!capture_catch_up(subscription->source, &cutover->quiet_since, error))
        return false;
    log_pause(log, subscription->ctx->dry_run ? 0 : cutover->request->quiet_time);
    /* While the source is written, a running Apply keeps up by itself, and a cycle would only compete with
     * it. */
    bool has_apply = false;
    if (!teardown_has_apply(subscription, &has_apply, error) ||
        (has_apply && !check_source_quiet(cutover, false, error)))
        return false;
    for (bool overtaken = true; overtaken;)
        if (!log_may_continue(log, error) || !run_cycle(cutover, true, &overtaken, summary, error) ||
            !check_source_quiet(cutover, false, error))
            return false;
    return true;
}

/* A cutover that is refused should leave Apply running, so the source is checked first. */
static bool stop_apply(Cutover *cutover, Error *error)
{
    bool has_apply = false;
    return teardown_has_apply(&cutover->subscription, &has_apply, error) &&
           (!has_apply ||
            (check_source_quiet(cutover, true, error) && teardown_stop_apply(&cutover->subscription, error)));
}

/*
 * On some engines DDL releases the locks, so only the fence keeps writers out. The source is checked again
 * once it is fenced.
 */
static bool lock_and_fence(Cutover *cutover, Error *error)
{
    const Subscription *subscription = &cutover->subscription;
    return lock_sources(cutover, error) && check_quiet(cutover, error) &&
           (!cutover->request->fence ||
            (fence_install(subscription->source, &cutover->sources, subscription->target, error) &&
             check_quiet(cutover, error)));
}

/*
 * One transaction checks that nothing is pending, fences the tables and removes the capture, so no change
 * falls in between.
 */
static bool detach_source(Cutover *cutover, Summary *summary, Error *error)
{
    const Subscription *subscription = &cutover->subscription;
    Session *source = subscription->source;
    return (capture_lock(source, error) &&
            session_end(
                source,
                lock_and_fence(cutover, error) &&
                    teardown_advance_sequences(subscription, &cutover->members, true, summary, error) &&
                    database_settings_copy_version(source, subscription->target, summary, error) &&
                    teardown_detach_source(subscription, &cutover->members, error),
                error)) ||
           report_open_transaction(source, error);
}

static bool detach_when_quiet(Cutover *cutover, Summary *summary, Error *error)
{
    const Log *log = cutover->subscription.ctx->log;
    const int64_t started = clock_ticks();
    if (cutover->request->wait > 0)
        log_notice(log, MSG_AWAITING_REST,
                   "Stop the application now. The cutover goes on once %s is no longer written.",
                   cutover->subscription.source->address.label);
    while (!(catch_up(cutover, summary, error) && stop_apply(cutover, error) &&
             detach_source(cutover, summary, error))) {
        if (error->id != MSG_STILL_WRITTEN || clock_ticks() - started >= cutover->request->wait ||
            cutover->subscription.ctx->dry_run)
            return false;
        error_clear(error);
        log_pause(log, WAIT_PAUSE);
    }
    return true;
}

/* The target is fenced if this cutover goes back to an old database. */
static bool unfence_target(const Cutover *cutover, Error *error)
{
    Session *target = cutover->subscription.target;
    const NameList tables = teardown_targets(&cutover->members, cutover->arena);
    NameList fenced;
    return fence_find(target, &tables, cutover->arena, &fenced, error) &&
           fence_remove(target, &fenced, error);
}

/*
 * Dropping an index can rebuild its table. Done after the reverse replication has started, that would look
 * like a gap.
 */
static bool drop_row_indexes(const Cutover *cutover, Error *error)
{
    Session *target = cutover->subscription.target;
    if (!session_begin(target, ACCESS_WRITE, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < cutover->reverse_routes.count; i++) {
        Table *table = NULL;
        ok = session_describe(target, &cutover->reverse_routes.items[i].from->name, cutover->arena, &table,
                              error) &&
             target_table_drop_row_index(target, table, error);
    }
    return session_end(target, ok, error);
}

static bool warn_of_other_tables(const Cutover *cutover, Error *error)
{
    Session *source = cutover->subscription.source;
    Listing tables;
    NameList carried = {0};
    TextList others = {0};
    if (!source->dialect->schema->list(source, cutover->arena, &tables, error))
        return false;
    for (size_t i = 0; i < cutover->members.count; i++)
        *LIST_PUSH(cutover->arena, carried) = cutover->members.items[i].source;
    for (size_t i = 0; i < tables.count; i++)
        if ((tables.items[i].kind == TABLE_PLAIN || tables.items[i].kind == TABLE_PARTITIONED) &&
            (!tables.spans_databases || text_equal(tables.items[i].name.schema, source->default_schema)) &&
            names_find(&carried, &tables.items[i].name) == NOT_FOUND)
            texts_add(cutover->arena, &others, session_show(source, &tables.items[i].name, cutover->arena));
    if (others.count > 0)
        log_warning(source->log, MSG_NOT_CARRIED, "These tables of %s are not part of the replication: %s.",
                    source->address.label, texts_join(cutover->arena, &others, ", "));
    return true;
}

/* A difference refuses no cutover: a target may have a schema of its own on purpose. */
static bool list_differences(const Cutover *cutover, Error *error)
{
    const Subscription *subscription = &cutover->subscription;
    const Log *log = subscription->ctx->log;
    Arena *arena = cutover->arena;
    SchemaDifferences differences = {.reads_rows = cutover->request->verify};
    if (!schema_differences_of_set(subscription, NULL, &differences, error)) {
        if (error->kind == ERROR_CONNECTION || error->id == MSG_INTERRUPTED)
            return false;
        error_prefix(error, "the schemas could not be compared");
        log_error(log, SEVERITY_WARNING, error);
        error_clear(error);
        return true;
    }
    for (size_t i = 0; log->message && i < differences.notes.count; i++)
        log->message(log->context, SEVERITY_NOTICE, differences.notes.items[i]);
    for (size_t i = 0; i < differences.count; i++)
        log_warning(log, MSG_SCHEMA_DIFFERS, "%s %s.", differences.items[i].table, differences.items[i].text);
    if (differences.count > 0)
        log_warning(
            log, MSG_SCHEMA_DIFFERS,
            "For the SQL that closes %s, run this with the options of 'dpr replicate': dpr diff %s %s",
            differences.count == 1 ? "that difference" : "these differences",
            text_shell_word(arena, subscription->source->address.label),
            text_shell_word(arena, subscription->target->address.label));
    return true;
}

/* The first cycle may add tables that are new at the source, so the plan is made again after it. */
static bool end_replication(Cutover *cutover, Summary *summary, Error *error)
{
    bool overtaken = false;
    return run_cycle(cutover, false, &overtaken, summary, error) && plan_cutover(cutover, error) &&
           list_sources(cutover, error) && warn_of_other_tables(cutover, error) &&
           list_differences(cutover, error) &&
           (!cutover->request->verify || verify_targets(cutover, error)) &&
           detach_when_quiet(cutover, summary, error);
}

/* After a completed cutover, the same command continues the reverse replication. */
static bool resume_reverse(Cutover *cutover, Summary *summary, ApplyRequest *follow, Error *error)
{
    const UnreplicateRequest *forward = &cutover->request->replication;
    Subscription back = {.ctx = cutover->subscription.ctx};
    if (!teardown_find(&back,
                       &(UnreplicateRequest){
                           .source = forward->target, .target = forward->source, .control = forward->control},
                       NULL, error))
        return false;
    *follow = (ApplyRequest){.control = arena_text(cutover->arena, back.control->address.name),
                             .qualifier = back.key.qualifier};
    return cycle_run_once(&back, NULL, false, summary, error);
}

/*
 * The old set's rows are deleted last, because a command that was killed needs them to plan the reverse
 * replication.
 */
bool cutover_command_run(Context *ctx, const CutoverRequest *request, Summary *summary, ApplyRequest *follow,
                         Error *error)
{
    Cutover cutover = {.request = request, .subscription = {.ctx = ctx}, .arena = &ctx->arena};
    Subscription *subscription = &cutover.subscription;
    bool found = true;
    bool attached = false;
    if (!teardown_find(subscription, &request->replication, request->reverse ? &found : NULL, error))
        return false;
    if (!found)
        return resume_reverse(&cutover, summary, follow, error);
    if (!plan_cutover(&cutover, error) || !teardown_is_attached(subscription, &attached, error) ||
        (attached && !end_replication(&cutover, summary, error)))
        return false;

    const ReplicateRequest back = reverse_request(&cutover);
    if (!removal_restore_triggers(subscription, &cutover.members, error) ||
        !unfence_target(&cutover, error) ||
        (request->reverse &&
         !(drop_row_indexes(&cutover, error) && replicate_command_run(ctx, &back, summary, follow, error))) ||
        !teardown_finish(subscription, &cutover.members, error)) {
        buffer_truncate(&error->advice, 0);
        return FAIL_ADVISING(error, "The target is complete, and the source is no longer captured. Fix that, "
                                    "and run the command again before anything writes.");
    }
    log_notice(
        ctx->log, MSG_CUT_OVER, "%s has all of the source's changes, and is ready for the application. %s%s",
        subscription->target->address.label,
        request->fence ? "The old source's tables refuse writes until 'dpr unfence'."
                       : "What is written to the old source from now on stays there.",
        request->reverse ? " The new database's changes go back to it for as long as Apply runs." : "");
    return true;
}

bool cutover_command_unfence(Context *ctx, const char *server, Error *error)
{
    Session *session = NULL;
    NameList fenced = {0};
    if (!context_open(ctx, server, OPEN_EXISTING, &session, error) ||
        (session->dialect->fence &&
         !session->dialect->fence->list(session, NULL, &ctx->arena, &fenced, error)) ||
        !fence_remove(session, &fenced, error))
        return false;
    if (fenced.count == 0)
        log_notice(ctx->log, MSG_UNFENCED, "No table of %s is fenced.", session->address.label);
    else
        log_notice(ctx->log, MSG_UNFENCED, "%s takes writes again in %zu table%s.", session->address.label,
                   fenced.count, text_plural((int64_t)fenced.count));
    return true;
}
