#include "engine/verify/verify.h"

#include "base/clock.h"
#include "engine/capture/capture.h"
#include "engine/load/table_load.h"
#include "engine/load/target_table.h"
#include "engine/schema/outdated_member.h"
#include "engine/service/launcher.h"
#include "engine/setup/set.h"
#include "engine/sql/expression.h"
#include "engine/sql/naming.h"
#include "engine/verify/repair.h"
#include "engine/verify/rewind.h"
#include "engine/write/target_triggers.h"

#include <string.h>

/* ---- Tables outside any set ---- */

static bool plan(Context *ctx, const TableSelection *table_selection, DiffSetup *setup, ComparedTables *all,
                 Error *error)
{
    Arena *arena = &ctx->arena;
    SelectedTables selected_tables;
    if (!context_open(ctx, table_selection->source, OPEN_EXISTING, &setup->reader, error) ||
        !context_open_target(ctx, table_selection->target, OPEN_EXISTING, &setup->target, error) ||
        !table_selection_resolve(setup->reader, setup->target, table_selection, arena, &selected_tables, NULL,
                                 error))
        return false;
    for (size_t i = 0; i < selected_tables.count; i++) {
        ComparedTable *compared = ARENA_NEW(arena, ComparedTable);
        Mapping *mapping = NULL;
        if (!table_selection_make_mapping(setup->reader, setup->target, &selected_tables.items[i],
                                          table_selection->lower_names, false, arena, &mapping, error))
            return false;
        compared->mapping = mapping;
        compared->result = (Comparison){.table = mapping->label,
                                        .outcome = mapping->to ? OUTCOME_EQUAL : OUTCOME_NO_TARGET,
                                        .synchpoint = NO_NUMBER};
        *LIST_PUSH(arena, *all) = compared;
    }
    return true;
}

static bool compare_all(const DiffSetup *setup, const ComparedTables *tables, Error *error)
{
    if (!session_begin(setup->target, ACCESS_READ, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < tables->count; i++)
        ok = diff_run(setup, tables->items[i], error);
    return session_end(setup->target, ok, error);
}

/* An inserted row may have a key above the table's identity counter. */
static bool advance_counters(const WriteSet *write_set, Error *error)
{
    const Log *log = write_set->ctx->log;
    for (size_t i = 0; i < write_set->writes.count; i++) {
        TableWrite *table_write = write_set->writes.items[i];
        if (!target_table_advance_counters(table_write->mapping, write_set->arena, &table_write->notes,
                                           error))
            return false;
        for (size_t n = 0; log->message && n < table_write->notes.count; n++)
            log->message(log->context, SEVERITY_WARNING, table_write->notes.items[n]);
    }
    return true;
}

static bool repair_all(Context *ctx, const DiffSetup *setup, const ComparedTables *tables,
                       TriggerMode triggers, Error *error)
{
    if (!session_begin(setup->target, ACCESS_WRITE, error))
        return false;
    WriteSet write_set = write_set_make(ctx, setup->target, &ctx->arena);
    write_set.trigger_mode = triggers;
    const bool ok =
        session_end(setup->target,
                    repair_plan(&write_set, setup, tables, error) &&
                        repair_write(&write_set, setup, tables, error) && advance_counters(&write_set, error),
                    error);
    write_set_free(&write_set);
    if (ok)
        repair_accept(tables);
    return ok || FAIL_IN(error, "repairing");
}

/*
 * Within one database, a second session lets both sides be read in parallel, and keeps the snapshot apart
 * from the writes. Where there can be none, the target's transaction serves both.
 */
static bool compare_or_repair(Context *ctx, DiffSetup *setup, const ComparedTables *tables, bool repair,
                              TriggerMode triggers, Error *error)
{
    Session *source = setup->reader;
    const Mappings mappings = compared_mappings(tables, &ctx->arena);
    if (source == setup->target && !context_open_reader(ctx, source, &setup->reader, error))
        return false;
    const bool apart = setup->reader != setup->target;
    bool ok = !apart || table_load_begin_snapshot(setup->reader, mappings, error);
    if (ok) {
        ok = repair ? repair_all(ctx, setup, tables, triggers, error) : compare_all(setup, tables, error);
        if (apart)
            session_rollback(setup->reader);
    }
    context_close_reader(source, setup->reader);
    return ok;
}

static bool read_known_skips(const TableSelection *table_selection, DiffSetup *setup, Mappings mappings,
                             Error *error)
{
    return table_selection->skips != OPTION_ON ||
           (known_skips_read(&setup->known_skips, setup->target, NULL, mappings, error) &&
            (!table_selection->skipped_file ||
             known_skips_read_file(&setup->known_skips, table_selection->skipped_file, mappings, error)));
}

bool verify_tables(Context *ctx, const TableSelection *table_selection, bool repair, Findings *findings,
                   Error *error)
{
    Arena *arena = &ctx->arena;
    DiffSetup setup = {.ctx = ctx, .findings = findings, .known_skips = known_skips_make(ctx)};
    ComparedTables all = {0};
    ComparedTables present = {0};
    if (!plan(ctx, table_selection, &setup, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->mapping->to)
            *LIST_PUSH(arena, present) = all.items[i];

    const Mappings mappings = compared_mappings(&present, arena);
    const TriggerMode triggers = table_selection->target_triggers;
    bool ok = (!repair || (repair_check_not_replicated(setup.reader, setup.target, mappings, arena, error) &&
                           target_triggers_prepare(setup.target, mappings, triggers, error))) &&
              read_known_skips(table_selection, &setup, mappings, error) &&
              compare_or_repair(ctx, &setup, &present, repair, triggers, error);
    ok = repair ? target_triggers_restore_after(setup.target, mappings, ok, error) : ok;
    known_skips_free(&setup.known_skips);
    for (size_t i = 0; ok && i < all.count; i++)
        findings_put(findings, &all.items[i]->result);
    return ok;
}

/*
 * ---- The members of sets ----
 *
 * A set is first compared in two snapshots, without blocking anyone; rewind.h explains why that is correct.
 * Only if a table differs does a repair lock the progress row, and compare that table again under the lock.
 */

#define RETRY_PAUSE (50 * MILLISECOND)

enum {
    MOST_ATTEMPTS = 10
};

static void pack_texts(Buffer *out, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Value value = value_string(texts[i]);
        value_pack(out, &value);
    }
}

static Digest digest_rows(const SetComparison *attempt)
{
    Buffer all = {0};
    for (size_t i = 0; i < attempt->members.count; i++) {
        const Member *member = &attempt->members.items[i];
        const RegistrationExt *extension =
            extensions_find(&attempt->source.registry.extensions, &member->source);
        const char *const parts[] = {member->target.name,
                                     member->source.name,
                                     member->predicates,
                                     member_status_codes.text[member->state],
                                     flag_code(member->zero_dates),
                                     extension ? extension->shape : NULL};
        pack_texts(&all, parts, COUNT_OF(parts));
    }
    for (size_t i = 0; i < attempt->columns.count; i++) {
        const MemberColumn *column = &attempt->columns.items[i];
        const char *const parts[] = {column->target_name, flag_code(column->is_key), column->expression,
                                     column->cast};
        pack_texts(&all, parts, COUNT_OF(parts));
    }
    const Digest digest = digest_of(buffer_text(&all), all.size, 0);
    buffer_free(&all);
    return digest;
}

/*
 * Reads the control rows of the set and of its source. `version` is a hash of all that the plans depend on.
 */
static bool read_control_rows(SetComparison *attempt, Digest *version, Error *error)
{
    Subscription *subscription = &attempt->subscription;
    const SetKey *key = &subscription->key;
    Arena *arena = attempt->arena;
    Sets sets;
    attempt->source = (Inspection){.session = subscription->source, .arena = arena};
    if (!registry_read(subscription->source, key, arena, &attempt->source.registry, error) ||
        !sets_read(subscription->control, key->qualifier, key->name, arena, &sets, error))
        return false;
    if (sets.count == 0)
        return FAIL(error, MSG_NO_SET, "the set has been removed");
    subscription->set = sets.items[0];
    if (!members_read(subscription->control, &subscription->set, arena, &attempt->members, error) ||
        !member_columns_read(subscription->control, &subscription->set, arena, &attempt->columns, error))
        return false;
    *version = digest_rows(attempt);
    return true;
}

static const char *why_incomparable(const Member *member, TokenRules rules)
{
    const TargetType *type = target_type(member->structure);
    if (member->state == MEMBER_DISABLED)
        return "the member is disabled";
    if (type && type->aggregate)
        return "an aggregate keeps the sums of past cycles";
    if (member_retention(member) == KEEP_ALL)
        return "a history keeps past changes, which the source no longer has";
    if (!member->complete)
        return "a noncomplete CCD has only the rows that have changed";
    if (member->predicates && expression_is_volatile(member->predicates, rules))
        return "its filter reads a clock or draws a random number";
    return NULL;
}

/* A volatile expression's value depends on the cycle that wrote it, so it is not compared, like metadata. */
static void exempt_volatile(Mapping *mapping)
{
    for (size_t i = mapping->tag.column ? 1 : 0; i < mapping->columns.count; i++) {
        MappedColumn *mapped = &mapping->columns.items[i];
        if (mapped->fill == FILL_VALUE && mapped->sql && !mapped->is_key &&
            expression_is_volatile(mapped->sql, mapping->source->dialect->token_rules))
            mapped->fill = FILL_BEFORE_IMAGE;
    }
}

static bool plan_member(ComparedMember *item, Error *error)
{
    const SetComparison *attempt = item->attempt;
    const Member *member = item->member;
    const Registered origin = registry_find(&attempt->source.registry, &member->source);
    const MemberRows rows = {*member, member_columns_of(&attempt->columns, member)};
    MemberPlan *plan = &item->plan;
    SourceTable source;
    if (!origin.registration || !origin.extension)
        return FAIL(error, MSG_NOT_REGISTERED, "%s is not registered", member->source.name);
    if (!source_describe(attempt->subscription.source, origin, attempt->arena, &source, error) ||
        !member_plan(&attempt->subscription, &rows, &source, attempt->arena, plan, error) ||
        !mapping_bind_existing(&plan->mapping, attempt->arena, error))
        return false;
    exempt_volatile(&plan->mapping);
    if (!plan->mapping.to)
        compared_member_set_aside(item, OUTCOME_NO_TARGET, NULL);
    return true;
}

/*
 * Adds the member to the attempt. Call it outside a snapshot, because typing an expression may have to write.
 * An error that would stop Apply at this member becomes its finding, and the other members are still
 * compared.
 */
static bool add_member(SetComparison *attempt, const Member *member, Error *error)
{
    const Subscription *subscription = &attempt->subscription;
    ComparedMember *item = ARENA_NEW(attempt->arena, ComparedMember);
    item->attempt = attempt;
    item->member = member;
    item->compared = (ComparedTable){
        .mapping = &item->plan.mapping,
        .result = {.set = subscription_label(subscription, attempt->arena),
                   .table = session_show(subscription->target, &member->target, attempt->arena),
                   .synchpoint = NO_NUMBER},
        .context = item};
    *LIST_PUSH(attempt->arena, attempt->compared) = item;

    const char *why = why_incomparable(member, subscription->source->dialect->token_rules);
    if (why)
        compared_member_set_aside(item, OUTCOME_INCOMPARABLE, why);
    if (why || plan_member(item, error))
        return true;
    if (error->kind == ERROR_CONNECTION || error->kind == ERROR_BUSY || error->kind == ERROR_PERMISSION ||
        error->id == MSG_INTERRUPTED)
        return false;
    compared_member_set_aside(item, OUTCOME_NOT_IN_STEP,
                              arena_text(attempt->arena, buffer_text(&error->text)));
    error_clear(error);
    return true;
}

typedef struct SetVerification {
    Subscription subscription;
    const SetChoice *table_selection;
    bool *named; /* for each table of the choice: some set has it */
    Findings *findings;
    bool repairing;
    bool locks_progress;       /* the progress row is locked */
    int64_t pruned_at_version; /* that row's version in the last attempt that found changes pruned */
} SetVerification;

static bool fail_moved(Error *error)
{
    error_set(error, MSG_CONCURRENT_WRITE, "the set kept changing as the comparison started");
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run the command again.");
}

static bool choose(const SetVerification *run, SetComparison *attempt, bool *chosen, Error *error)
{
    const TextList *tables = &run->table_selection->tables;
    for (size_t i = 0; i < attempt->members.count; i++)
        chosen[i] = tables->count == 0;
    for (size_t i = 0; i < tables->count; i++) {
        const Member *member = NULL;
        if (set_find_member(&attempt->subscription, &attempt->members, tables->items[i], &member, error))
            chosen[member - attempt->members.items] = run->named[i] = true;
        else if (error->id != MSG_NO_MEMBER)
            return false;
        error_clear(error);
    }
    return true;
}

static bool add_members(const SetVerification *run, SetComparison *attempt, Error *error)
{
    const char *set = subscription_label(&attempt->subscription, attempt->arena);
    bool *chosen = ARENA_ARRAY(attempt->arena, bool, attempt->members.count);
    if (!choose(run, attempt, chosen, error))
        return false;
    for (size_t i = 0; i < attempt->members.count; i++) {
        const Member *member = &attempt->members.items[i];
        const Comparison *earlier = findings_find(
            run->findings, set, session_show(attempt->subscription.target, &member->target, attempt->arena));
        if ((run->repairing ? earlier && earlier->outcome == OUTCOME_DIFFERS : chosen[i]) &&
            !add_member(attempt, member, error))
            return false;
    }
    return true;
}

static ComparedTables pending_tables(const SetVerification *run, const SetComparison *attempt)
{
    ComparedTables tables = {0};
    for (size_t i = 0; i < attempt->compared.count; i++) {
        ComparedTable *compared = &attempt->compared.items[i]->compared;
        Mapping *mapping = &attempt->compared.items[i]->plan.mapping;
        mapping->skips = mapping->skips || run->table_selection->skips;
        if (compared_member_is_pending(attempt->compared.items[i]))
            *LIST_PUSH(attempt->arena, tables) = compared;
    }
    return tables;
}

/* A replica is repaired under the set's origin, so that the repair is not uploaded to the master. */
static bool write_repairs(SetComparison *attempt, WriteSet *write_set, const DiffSetup *setup,
                          const ComparedTables *tables, Error *error)
{
    Session *target = write_set->target;

    const bool two_way = ((const ComparedMember *)tables->items[0]->context)->own.table != NULL;
    if ((two_way && !capture_set_origin(target, &attempt->subscription.key, error)) ||
        !repair_write(write_set, setup, tables, error))
        return false;
    for (size_t i = 0; i < tables->count; i++)
        if (!rewind_check_concurrent_writes(tables->items[i]->context, write_set, error))
            return false;
    return !two_way || capture_set_origin(target, NULL, error);
}

/* The command's option overrides the set's. */
static TriggerMode run_trigger_mode(const SetVerification *run)
{
    const TriggerMode asked = run->table_selection->target_triggers;
    return asked ? asked : run->subscription.set.target_triggers;
}

static bool compare_or_repair_sets(const SetVerification *run, SetComparison *attempt, Error *error)
{
    const Subscription *subscription = &attempt->subscription;
    const ComparedTables tables = pending_tables(run, attempt);
    const Mappings mappings = compared_mappings(&tables, attempt->arena);
    if (tables.count == 0)
        return true;
    DiffSetup setup = {.ctx = subscription->ctx,
                       .findings = run->findings,
                       .reader = subscription->source,
                       .target = subscription->target,
                       .known_skips = known_skips_make(subscription->ctx),
                       .adjust = rewind_diff};
    WriteSet write_set = write_set_make(subscription->ctx, subscription->target, attempt->arena);
    write_set.trigger_mode = run_trigger_mode(run);
    bool ok = known_skips_read(&setup.known_skips, setup.target, &subscription->key, mappings, error);
    if (run->repairing)
        ok = ok && repair_plan(&write_set, &setup, &tables, error) &&
             write_repairs(attempt, &write_set, &setup, &tables, error);
    for (size_t i = 0; ok && !run->repairing && i < tables.count; i++)
        ok = diff_run(&setup, tables.items[i], error);
    write_set_free(&write_set);
    known_skips_free(&setup.known_skips);
    return ok;
}

/*
 * Missing changes were pruned by an Apply that ran between the snapshots, if the progress row has moved by
 * the next attempt. Otherwise they are a gap.
 */
static bool look_for_gaps(SetVerification *run, SetComparison *attempt, Digest planned, Error *error)
{
    Digest now;
    if (!read_control_rows(attempt, &now, error))
        return false;
    if (memcmp(&now, &planned, sizeof now) != 0)
        return fail_moved(error);
    if (!rewind_find_gaps(attempt, error))
        return false;
    if (!attempt->maybe_pruned || run->locks_progress || run->pruned_at_version == attempt->progress.version)
        return true;
    run->pruned_at_version = attempt->progress.version;
    return fail_moved(error);
}

/* The target's snapshot is taken first. Where one session serves both sides, so does its transaction. */
static bool run_in_snapshots(SetVerification *run, SetComparison *attempt, Digest planned, Error *error)
{
    const Subscription *subscription = &attempt->subscription;
    const ComparedTables tables = pending_tables(run, attempt);
    const Mappings mappings = compared_mappings(&tables, attempt->arena);
    const bool apart = subscription->source != subscription->target;
    if ((run->locks_progress && !progress_lock(subscription->target, &subscription->key, error)) ||
        !progress_read(subscription->target, &subscription->key, attempt->arena, &attempt->progress, error) ||
        (apart && !table_load_begin_snapshot(subscription->source, mappings, error)))
        return false;
    const bool ok =
        look_for_gaps(run, attempt, planned, error) && compare_or_repair_sets(run, attempt, error);
    if (apart)
        session_rollback(subscription->source);
    return ok;
}

static bool run_attempt(SetVerification *run, Error *error)
{
    Context *ctx = run->subscription.ctx;
    Session *source = run->subscription.source;
    Session *target = run->subscription.target;
    SetComparison attempt = {.subscription = run->subscription, .arena = &ctx->arena};
    Digest planned;
    if (!read_control_rows(&attempt, &planned, error) || !add_members(run, &attempt, error) ||
        (source == target && !context_open_reader(ctx, source, &attempt.subscription.source, error)))
        return false;
    const ComparedTables tables = pending_tables(run, &attempt);
    const Mappings mappings = compared_mappings(&tables, attempt.arena);
    const bool ok =
        tables.count == 0 ||
        ((!run->repairing || target_triggers_prepare(target, mappings, run_trigger_mode(run), error)) &&
         session_begin(target, run->locks_progress ? ACCESS_WRITE : ACCESS_READ, error) &&
         session_end(target, run_in_snapshots(run, &attempt, planned, error), error));
    context_close_reader(source, attempt.subscription.source);
    if (ok && run->repairing)
        repair_accept(&tables);
    for (size_t i = 0; ok && i < attempt.compared.count; i++)
        findings_put(run->findings, &attempt.compared.items[i]->compared.result);
    return ok;
}

/*
 * If the progress row moves during a read, the target has no snapshots, so the next attempt locks Apply out.
 */
static bool run_attempts(SetVerification *run, Error *error)
{
    for (int count = 1; !run_attempt(run, error); count++) {
        if (error->kind != ERROR_BUSY || count == MOST_ATTEMPTS)
            return false;
        run->locks_progress = run->locks_progress || error->id == MSG_OVERTAKEN;
        error_clear(error);
        log_pause(run->subscription.ctx->log, count * RETRY_PAUSE);
    }
    return true;
}

static bool verify_set(SetVerification *run, bool repair, Error *error)
{
    const Findings *findings = run->findings;
    const size_t first = findings->tables.count;
    if (!subscription_open_target(&run->subscription, error) ||
        !subscription_open_source(&run->subscription, error) ||
        !outdated_members_warn(&run->subscription, error) || !run_attempts(run, error))
        return false;
    for (size_t i = first; repair && i < findings->tables.count; i++)
        run->repairing = run->repairing || findings->tables.items[i].outcome == OUTCOME_DIFFERS;
    run->locks_progress = true;
    return !run->repairing || run_attempts(run, error) || FAIL_IN(error, "repairing");
}

bool set_choice_list(Context *ctx, const SetChoice *table_selection, TextList *names, Error *error)
{
    QualifierSets qualifier_sets = {.ctx = ctx, .server = table_selection->control};
    if (table_selection->set) {
        texts_add(&ctx->arena, names, table_selection->set);
        return true;
    }
    const bool ok = naming_qualifier("Apply qualifier", table_selection->qualifier, &ctx->arena,
                                     &qualifier_sets.qualifier, error) &&
                    qualifier_sets_read(&qualifier_sets, error);
    for (size_t i = 0; ok && i < qualifier_sets.sets.count; i++)
        texts_add(&ctx->arena, names, arena_text(&ctx->arena, qualifier_sets.sets.items[i].name));
    arena_free(&qualifier_sets.arena);
    return ok;
}

bool set_choice_check_named(const SetChoice *table_selection, const bool *named, Error *error)
{
    for (size_t i = 0; i < table_selection->tables.count; i++) {
        if (named[i])
            continue;
        error_set(error, MSG_NO_MEMBER, "none of these sets has a member with the target table %s",
                  table_selection->tables.items[i]);
        return FAIL_ADVISING(error, "'dpr member list' shows their members.");
    }
    return true;
}

bool verify_sets(Context *ctx, const SetChoice *table_selection, bool repair, Findings *findings,
                 Error *error)
{
    bool *named = ARENA_ARRAY(&ctx->arena, bool, table_selection->tables.count);
    TextList names = {0};
    bool ok = set_choice_list(ctx, table_selection, &names, error);
    for (size_t i = 0; i < names.count && error->id != MSG_INTERRUPTED; i++) {
        SetVerification run = {.table_selection = table_selection,
                               .named = named,
                               .findings = findings,
                               .pruned_at_version = NO_NUMBER};
        const SetName name = {table_selection->control, table_selection->qualifier, names.items[i]};
        Error failure = {0};
        if (set_find_by_name(ctx, &name, &run.subscription, &failure) &&
            (verify_set(&run, repair, &failure) ||
             FAIL_IN(&failure, "set %s", subscription_label(&run.subscription, &ctx->arena))))
            continue;
        if (!ok)
            log_error(ctx->log, SEVERITY_ERROR, error);
        error_move(error, &failure);
        ok = false;
    }
    return ok && set_choice_check_named(table_selection, named, error);
}
