#include "engine/verify/verify.h"

#include "base/clock.h"
#include "engine/capture/capture.h"
#include "engine/lease.h"
#include "engine/load/table_load.h"
#include "engine/load/target_table.h"
#include "engine/schema/outdated_member.h"
#include "engine/service/launcher.h"
#include "engine/setup/set.h"
#include "engine/sql/expression.h"
#include "engine/sql/naming.h"
#include "engine/verify/in_ranges.h"
#include "engine/verify/repair.h"
#include "engine/verify/rewind.h"
#include "engine/write/target_triggers.h"

#include <string.h>

/*
 * Tables are first read in one snapshot of the source. Once that has had to give way to the application,
 * those that are not done yet are read one by one, in ranges.
 */

enum {
    MOST_ATTEMPTS = 10
};

static void report_giving_way(const Log *log, const Error *error)
{
    if (error_gave_way(error))
        log_notice(log, error->id, "%s. The comparison goes on in ranges.", buffer_text(&error->text));
}

/* ---- Tables outside any set ---- */

typedef struct TableVerification {
    Context *ctx;
    const TableSelection *table_selection;
    bool repairs;
    DiffSetup setup;
    ComparedTables all;
    size_t done; /* the first so many of them have their results */
} TableVerification;

/* The `context` of a table is its SelectedTable. */
static bool plan_table(const TableVerification *run, ComparedTable *compared, Error *error)
{
    Mapping *mapping = NULL;
    if (!table_selection_make_mapping(run->setup.reader, run->setup.target, compared->context,
                                      run->table_selection->lower_names, false, &run->ctx->arena, &mapping,
                                      error))
        return false;
    compared->mapping = mapping;
    compared->result = (Comparison){.table = mapping->label,
                                    .outcome = mapping->to ? OUTCOME_EQUAL : OUTCOME_NO_TARGET,
                                    .synchpoint = NO_NUMBER};
    return true;
}

static bool plan(TableVerification *run, Error *error)
{
    Context *ctx = run->ctx;
    const TableSelection *table_selection = run->table_selection;
    DiffSetup *setup = &run->setup;
    SelectedTables selected_tables;
    if (!context_open(ctx, table_selection->source, OPEN_EXISTING, &setup->reader, error) ||
        !context_open_target(ctx, table_selection->target, OPEN_EXISTING, &setup->target, error) ||
        !table_selection_resolve(setup->reader, setup->target, table_selection, &ctx->arena, &selected_tables,
                                 NULL, error))
        return false;
    for (size_t i = 0; i < selected_tables.count; i++) {
        ComparedTable *compared = ARENA_NEW(&ctx->arena, ComparedTable);
        compared->context = &selected_tables.items[i];
        *LIST_PUSH(&ctx->arena, run->all) = compared;
        if (!plan_table(run, compared, error))
            return false;
    }
    return true;
}

static ComparedTables remaining_tables(const TableVerification *run)
{
    ComparedTables tables = {0};
    for (size_t i = run->done; i < run->all.count; i++)
        if (run->all.items[i]->mapping->to)
            *LIST_PUSH(&run->ctx->arena, tables) = run->all.items[i];
    return tables;
}

static bool compare_remaining(TableVerification *run, const DiffSetup *setup, Error *error)
{
    for (; run->done < run->all.count; run->done++) {
        ComparedTable *compared = run->all.items[run->done];
        if (compared->mapping->to &&
            !(setup->read_source ? session_begin(setup->target, ACCESS_READ, error) &&
                                       in_ranges_compare(setup, compared, error)
                                 : diff_run(setup, compared, error)))
            return false;
    }
    return true;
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

static bool compare_or_repair(TableVerification *run, const DiffSetup *setup, const ComparedTables *tables,
                              Error *error)
{
    if (run->repairs)
        return repair_all(run->ctx, setup, tables, run->table_selection->target_triggers, error);
    if (setup->read_source)
        return compare_remaining(run, setup, error);
    return session_begin(setup->target, ACCESS_READ, error) &&
           session_end(setup->target, compare_remaining(run, setup, error), error);
}

static bool read_known_skips(const TableSelection *table_selection, DiffSetup *setup, Mappings mappings,
                             Error *error)
{
    return table_selection->skips != OPTION_ON ||
           (known_skips_read(&setup->known_skips, setup->target, NULL, mappings, error) &&
            (!table_selection->skipped_file ||
             known_skips_read_file(&setup->known_skips, table_selection->skipped_file, mappings, error)));
}

/*
 * Within one database, a second session lets both sides be read in parallel, and keeps the snapshot apart
 * from the writes. Where there can be none, the target's transaction serves both.
 */
static bool try_remaining(TableVerification *run, Error *error)
{
    const ComparedTables tables = remaining_tables(run);
    const Mappings mappings = compared_mappings(&tables, &run->ctx->arena);
    DiffSetup setup = run->setup;
    LockWatch *watch = NULL;
    setup.known_skips = known_skips_make(run->ctx);
    bool ok =
        read_known_skips(run->table_selection, &setup, mappings, error) &&
        (setup.reader != setup.target || context_open_reader(run->ctx, setup.target, &setup.reader, error)) &&
        (setup.reader == setup.target || setup.read_source ||
         (lock_watch_begin(run->ctx, setup.reader, WATCH_BOUNDED, &watch, error) &&
          table_load_lock_all(watch, setup.reader, mappings, error))) &&
        compare_or_repair(run, &setup, &tables, error);
    ok = watch ? lock_watch_end(watch, ok, error) : ok;
    context_close_reader(run->setup.reader, setup.reader);
    known_skips_free(&setup.known_skips);
    return ok;
}

/* A repair is one transaction, and so starts again with all its tables. */
static bool try_until_done(TableVerification *run, Error *error)
{
    for (int count = 1; !try_remaining(run, error); count++) {
        if (!error_gave_way(error) && (error->id != MSG_TABLE_ALTERED || count >= MOST_ATTEMPTS))
            return false;
        const bool is_altered = error->id == MSG_TABLE_ALTERED;
        report_giving_way(run->ctx->log, error);
        error_clear(error);
        run->setup.read_source = in_ranges_read_source;
        lock_watch_pause(run->ctx->log, count);
        for (size_t i = run->done; i < run->all.count; i++) {
            ComparedTable *compared = run->all.items[i];
            if (compared->mapping->to)
                compared->result = (Comparison){.table = compared->result.table, .synchpoint = NO_NUMBER};
            if (is_altered && (run->repairs || i == run->done) && !plan_table(run, compared, error))
                return false;
        }
    }
    return true;
}

bool verify_tables(Context *ctx, const TableSelection *table_selection, bool repair, Findings *findings,
                   Error *error)
{
    TableVerification run = {.ctx = ctx,
                             .table_selection = table_selection,
                             .repairs = repair,
                             .setup = {.ctx = ctx, .findings = findings}};
    if (!plan(&run, error))
        return false;
    Session *target = run.setup.target;
    const ComparedTables present = remaining_tables(&run);
    const Mappings mappings = compared_mappings(&present, &ctx->arena);
    run.setup.read_source = ctx->limits.range_rows > 0 ? in_ranges_read_source : NULL;
    bool ok =
        (!repair || (repair_check_not_replicated(run.setup.reader, target, mappings, &ctx->arena, error) &&
                     target_triggers_prepare(target, mappings, table_selection->target_triggers, error))) &&
        try_until_done(&run, error);
    ok = repair ? target_triggers_restore_after(target, mappings, ok, error) : ok;
    for (size_t i = 0; ok && i < run.all.count; i++)
        findings_put(findings, &run.all.items[i]->result);
    return ok;
}

/*
 * ---- The members of sets ----
 *
 * A set is first compared in two snapshots, without blocking anyone; rewind.h explains why that is correct.
 * Only if a table differs does a repair lock the progress row, and compare that table again under the lock.
 */

#define RETRY_PAUSE (50 * MILLISECOND)
/* How long a table waits for a running Apply to follow DDL. */
#define WAIT_FOR_APPLY (30 * SECOND)
#define LONGEST_WAIT_BETWEEN_TRIES (3 * SECOND)

static void pack_texts(Buffer *out, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Value value = value_string(texts[i]);
        value_pack(out, &value);
    }
}

/* In ranges, each snapshot checks the source tables for itself. */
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
                                     extension && !attempt->in_ranges ? extension->shape : NULL};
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
    item->lineage = origin.extension->lineage;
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
    bool in_ranges;
    bool apply_runs;   /* as far as the last attempt could tell */
    bool is_postponed; /* the last attempt has left a member for Apply to follow its DDL first */
    int64_t waited;    /* for that, since a member was last finished */
    TextList done;     /* the members that have their results, in the comparison or in the repair */
    size_t left;       /* the members that the last attempt did not start */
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

static bool add_members(SetVerification *run, SetComparison *attempt, Error *error)
{
    const char *set = subscription_label(&attempt->subscription, attempt->arena);
    bool *chosen = ARENA_ARRAY(attempt->arena, bool, attempt->members.count);
    if (!choose(run, attempt, chosen, error))
        return false;
    for (size_t i = 0; i < attempt->members.count; i++) {
        const Member *member = &attempt->members.items[i];
        const char *table = session_show(attempt->subscription.target, &member->target, attempt->arena);
        const Comparison *earlier = findings_find(run->findings, set, table);
        if (texts_find(&run->done, table) != NOT_FOUND ||
            !(run->repairing ? earlier && earlier->outcome == OUTCOME_DIFFERS : chosen[i]))
            continue;
        if (run->in_ranges && !run->repairing && attempt->compared.count > 0)
            run->left++;
        else if (!add_member(attempt, member, error))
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

static bool find_running_apply(SetVerification *run, const SetComparison *attempt, Error *error)
{
    const Subscription *subscription = &attempt->subscription;
    const LeaseRow *lease = NULL;
    if (!lease_row_read(subscription->control, subscription->key.qualifier, attempt->arena, &lease, error))
        return false;
    run->apply_runs = lease && lease_may_be_held(lease) && subscription->set.activate != ACTIVATE_OFF &&
                      (subscription->set.status != STATUS_FAILED || run->in_ranges);
    return true;
}

/* After giving way, whatever has set a member aside is probably the DDL that it gave way to. */
static bool should_postpone(const SetVerification *run, const ComparedMember *item)
{
    const Outcome outcome = item->compared.result.outcome;
    return (outcome == OUTCOME_NOT_IN_STEP || outcome == OUTCOME_PENDING) &&
           (item->awaits_apply || run->in_ranges) && run->apply_runs && run->waited < WAIT_FOR_APPLY;
}

static bool capture_has_moved(const ComparedMember *item)
{
    const SetComparison *attempt = item->attempt;
    const RegistrationExt *seen =
        extensions_find(&attempt->source.registry.extensions, &item->member->source);
    Arena arena = {0};
    Error ignored = {0};
    RegistrationExts all = {0};
    const RegistrationExt *now = extensions_read(attempt->subscription.source, &arena, &all, &ignored)
                                     ? extensions_find(&all, &item->member->source)
                                     : NULL;
    const bool moved =
        !seen || !now || !text_equal(seen->shape, now->shape) || seen->unsettled != now->unsettled;
    error_clear(&ignored);
    arena_free(&arena);
    return moved;
}

/* Apply may be waiting for a repair's lock, so the repair lets the capture follow, unless that holds up all
 * writers. */
static bool renew_for_apply(const ComparedMember *item)
{
    Session *source = item->attempt->subscription.source;
    Name table = item->member->source;
    Error error = {0};
    const bool may_help = !source->dialect->single_writer &&
                          (capture_renew(source, &(NameList){&table, 1}, &error) || error.kind == ERROR_BUSY);
    error_clear(&error);
    return may_help;
}

/*
 * Once the capture has followed the DDL, the ranges that were read before it may still be good. The table is
 * left alone meanwhile, because Apply must lock it.
 */
static bool await_apply(Diff *diff, int64_t *waited)
{
    const ComparedMember *item = diff->compared->context;
    const SetComparison *attempt = item->attempt;
    const Log *log = diff->setup->ctx->log;
    if (!item->is_altered || !attempt->may_wait || *waited >= WAIT_FOR_APPLY ||
        (attempt->locks_progress && !renew_for_apply(item)))
        return false;
    const int64_t limit = *waited + (attempt->locks_progress ? RETRY_PAUSE : LONGEST_WAIT_BETWEEN_TRIES);
    for (*waited += RETRY_PAUSE; *waited <= limit && !capture_has_moved(item) && !log_stop_requested(log);
         *waited += RETRY_PAUSE)
        log_pause(log, RETRY_PAUSE);
    return true;
}

static DiffSetup make_setup(const SetVerification *run, const SetComparison *attempt)
{
    const Subscription *subscription = &attempt->subscription;
    return (DiffSetup){.ctx = subscription->ctx,
                       .findings = run->findings,
                       .reader = subscription->source,
                       .target = subscription->target,
                       .known_skips = known_skips_make(subscription->ctx),
                       .adjust = rewind_diff,
                       .adjust_target = rewind_check_target,
                       .read_source = run->in_ranges ? in_ranges_read_source : NULL,
                       .check_range = rewind_check_range,
                       .await_range = await_apply};
}

/* Foreign keys may need all the tables to be repaired together, so one that is postponed postpones them all.
 */
static bool repair_members(SetVerification *run, SetComparison *attempt, const DiffSetup *setup,
                           const ComparedTables *tables, Error *error)
{
    WriteSet write_set = write_set_make(attempt->subscription.ctx, setup->target, attempt->arena);
    write_set.trigger_mode = run_trigger_mode(run);
    bool ok = repair_plan(&write_set, setup, tables, error);
    for (size_t i = 0; ok && i < attempt->compared.count; i++)
        run->is_postponed = run->is_postponed || should_postpone(run, attempt->compared.items[i]);
    ok = ok &&
         (run->is_postponed ? fail_moved(error) : write_repairs(attempt, &write_set, setup, tables, error));
    write_set_free(&write_set);
    return ok;
}

static bool compare_or_repair_sets(SetVerification *run, SetComparison *attempt, DiffSetup *setup,
                                   Error *error)
{
    const ComparedTables tables = pending_tables(run, attempt);
    if (tables.count == 0)
        return true;
    if (run->repairing)
        return repair_members(run, attempt, setup, &tables, error);
    for (size_t i = 0; i < tables.count; i++) {
        if (!diff_run(setup, tables.items[i], error))
            return false;
        ((ComparedMember *)tables.items[i]->context)->is_compared = true;
    }
    return true;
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

/*
 * The target's snapshot is taken first. Where one session serves both sides, so does its transaction. In
 * ranges, this first snapshot of the source is only for finding gaps.
 */
static bool run_in_snapshots(SetVerification *run, SetComparison *attempt, DiffSetup *setup, Digest planned,
                             Error *error)
{
    const Subscription *subscription = &attempt->subscription;
    const ComparedTables tables = pending_tables(run, attempt);
    const Mappings mappings = compared_mappings(&tables, attempt->arena);
    LockWatch *watch = NULL;
    if ((run->locks_progress && !progress_lock(subscription->target, &subscription->key, error)) ||
        !progress_read(subscription->target, &subscription->key, attempt->arena, &attempt->progress, error) ||
        !known_skips_read(&setup->known_skips, setup->target, &subscription->key, mappings, error) ||
        (subscription->source != subscription->target &&
         !lock_watch_begin(subscription->ctx, subscription->source, WATCH_BOUNDED, &watch, error)))
        return false;
    const bool ok = (!watch || table_load_lock_all(watch, subscription->source, mappings, error)) &&
                    look_for_gaps(run, attempt, planned, error) &&
                    (run->in_ranges || compare_or_repair_sets(run, attempt, setup, error));
    return watch ? lock_watch_end(watch, ok, error) : ok;
}

/* Unless it is locked, the target is left to Apply while the source's ranges are read. */
static bool run_in_transaction(SetVerification *run, SetComparison *attempt, Digest planned, Error *error)
{
    Session *target = attempt->subscription.target;
    ComparedMember *first = attempt->compared.items[0];
    if (!session_begin(target, run->locks_progress ? ACCESS_WRITE : ACCESS_READ, error))
        return false;
    DiffSetup setup = make_setup(run, attempt);
    attempt->may_wait = run->apply_runs;
    attempt->locks_progress = run->locks_progress;
    bool ok = run_in_snapshots(run, attempt, &setup, planned, error);
    if (ok && run->in_ranges && !run->locks_progress && compared_member_is_pending(first))
        ok = in_ranges_compare(&setup, &first->compared, error);
    else
        ok = session_end(
            target, ok && (!run->in_ranges || compare_or_repair_sets(run, attempt, &setup, error)), error);
    known_skips_free(&setup.known_skips);
    return ok;
}

/* After a failure, keeps the results up to the table that failed. */
static void keep_results(SetVerification *run, const SetComparison *attempt, bool ok)
{
    size_t count = ok ? attempt->compared.count : 0;
    for (size_t i = count; i < attempt->compared.count; i++)
        count = attempt->compared.items[i]->is_compared ? i + 1 : count;
    for (size_t i = 0; i < count; i++) {
        const ComparedMember *item = attempt->compared.items[i];
        if (should_postpone(run, item)) {
            run->is_postponed = true;
            continue;
        }
        findings_put(run->findings, &item->compared.result);
        texts_add(attempt->arena, &run->done, item->compared.result.table);
    }
}

static bool run_attempt(SetVerification *run, Error *error)
{
    Context *ctx = run->subscription.ctx;
    Session *source = run->subscription.source;
    Session *target = run->subscription.target;
    SetComparison attempt = {
        .subscription = run->subscription, .arena = &ctx->arena, .in_ranges = run->in_ranges};
    Digest planned;
    run->left = 0;
    run->is_postponed = false;
    if (!read_control_rows(&attempt, &planned, error) || !find_running_apply(run, &attempt, error) ||
        !add_members(run, &attempt, error) ||
        (source == target && !context_open_reader(ctx, source, &attempt.subscription.source, error)))
        return false;
    const ComparedTables tables = pending_tables(run, &attempt);
    const Mappings mappings = compared_mappings(&tables, attempt.arena);
    const bool ok =
        tables.count == 0 ||
        ((!run->repairing || target_triggers_prepare(target, mappings, run_trigger_mode(run), error)) &&
         run_in_transaction(run, &attempt, planned, error));
    context_close_reader(source, attempt.subscription.source);
    arena_free(&attempt.range_arena);
    if (ok && run->repairing)
        repair_accept(&tables);
    keep_results(run, &attempt, ok);
    return ok;
}

/*
 * If the progress row moves during a read, the target has no snapshots, so the next attempt locks Apply out.
 */
static bool run_attempts(SetVerification *run, Error *error)
{
    const Log *log = run->subscription.ctx->log;
    run->done = (TextList){0};
    for (int failures = 0; log_may_continue(log, error);) {
        const size_t done = run->done.count;
        Session *holder = run->in_ranges && !run->locks_progress
                              ? capture_hold_changes(run->subscription.ctx, run->subscription.source)
                              : NULL;
        const bool ok = run_attempt(run, error);
        session_close(holder);
        if (ok && run->left == 0 && !run->is_postponed)
            return true;
        failures = run->done.count > done ? 0 : failures;
        run->waited = run->done.count > done && run->waited < WAIT_FOR_APPLY ? 0 : run->waited;
        const bool awaits_apply =
            run->is_postponed ||
            (run->apply_runs && run->waited < WAIT_FOR_APPLY &&
             (error->id == MSG_TABLE_ALTERED || (run->in_ranges && error->id == MSG_CONCURRENT_WRITE)));
        if (!ok && !awaits_apply && !error_gave_way(error) &&
            (error->kind != ERROR_BUSY || ++failures == MOST_ATTEMPTS))
            return false;
        if (!run->in_ranges)
            report_giving_way(log, error);
        run->in_ranges = run->in_ranges || error_gave_way(error) || run->waited > SECOND;
        run->locks_progress = run->locks_progress || error->id == MSG_OVERTAKEN;
        error_clear(error);
        const int64_t pause = ok && !awaits_apply ? 0 : (failures + 2) * RETRY_PAUSE;
        run->waited += awaits_apply ? pause : 0;
        log_pause(log, pause);
    }
    return false;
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
                               .pruned_at_version = NO_NUMBER,
                               .in_ranges = ctx->limits.range_rows > 0};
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
