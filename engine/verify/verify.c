/* The comparison of two servers' tables, outside any set. */
#include "engine/verify/verify.h"

#include "engine/load/builder.h"
#include "engine/load/snapshot.h"
#include "engine/load/target_triggers.h"
#include "engine/verify/owner.h"
#include "engine/verify/repair.h"

static bool plan(Workspace *workspace, const Choice *choice, DiffSetup *setup, Subjects *all, Error *error)
{
    Arena *arena = &workspace->arena;
    RouteList routes;
    if (!workspace_open(workspace, choice->source, OPEN_EXISTING, &setup->reader, error) ||
        !workspace_open(workspace, choice->target, OPEN_EXISTING, &setup->target, error) ||
        !routes_choose(setup->reader, setup->target, choice, arena, &routes, NULL, error))
        return false;
    for (size_t i = 0; i < routes.count; i++) {
        Subject *subject = ARENA_NEW(arena, Subject);
        if (!route_plan(setup->reader, setup->target, &routes.items[i], choice->lower_names, false, arena,
                        &subject->transfer, error))
            return false;
        const Mapping *mapping = &subject->transfer->mapping;
        subject->result = (Comparison){.table = mapping->label,
                                       .outcome = mapping->to ? OUTCOME_EQUAL : OUTCOME_NO_TARGET,
                                       .synchpoint = NO_NUMBER};
        *LIST_PUSH(arena, *all) = subject;
    }
    return true;
}

static bool compare_all(const DiffSetup *setup, const Subjects *subjects, Error *error)
{
    if (!session_begin(setup->target, ACCESS_READ, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < subjects->count; i++)
        ok = diff_run(setup, subjects->items[i], error);
    return session_end(setup->target, ok, error);
}

/* A missing row may have a key above the counter. */
static bool advance_counters(const Job *job, Error *error)
{
    const Log *log = job->workspace->log;
    for (size_t i = 0; i < job->transfers.count; i++) {
        Transfer *transfer = job->transfers.items[i];
        if (!builder_advance_counters(&transfer->mapping, job->arena, &transfer->notes, error))
            return false;
        for (size_t n = 0; log->message && n < transfer->notes.count; n++)
            log->message(log->context, SEVERITY_WARNING, transfer->notes.items[n]);
    }
    return true;
}

static bool repair_all(Workspace *workspace, const DiffSetup *setup, const Subjects *subjects,
                       TriggerMode triggers, Error *error)
{
    if (!session_begin(setup->target, ACCESS_WRITE, error))
        return false;
    Job job = job_make(workspace, setup->target, &workspace->arena);
    job.trigger_mode = triggers;
    const bool ok =
        session_end(setup->target,
                    repair_plan(&job, setup, subjects, error) && repair_write(&job, setup, subjects, error) &&
                        advance_counters(&job, error),
                    error);
    job_free(&job);
    if (ok)
        repair_accept(subjects);
    return ok || FAIL_IN(error, "repairing");
}

/* In one database, the second session lets both sides be read at once, and keeps the snapshot apart from the
 * writes. Where there can be none, the target's transaction serves both. */
static bool compare_or_repair(Workspace *workspace, DiffSetup *setup, const Subjects *subjects, bool repair,
                              TriggerMode triggers, Error *error)
{
    Session *source = setup->reader;
    const TransferList transfers = subjects_transfers(subjects, &workspace->arena);
    if (source == setup->target && !workspace_open_reader(workspace, source, &setup->reader, error))
        return false;
    const bool apart = setup->reader != setup->target;
    bool ok = !apart || snapshot_begin(setup->reader, &transfers, error);
    if (ok) {
        ok = repair ? repair_all(workspace, setup, subjects, triggers, error)
                    : compare_all(setup, subjects, error);
        if (apart)
            session_rollback(setup->reader);
    }
    workspace_close_reader(source, setup->reader);
    return ok;
}

static bool read_omissions(const Choice *choice, DiffSetup *setup, const TransferList *transfers,
                           Error *error)
{
    return choice->skips != SETTING_ON ||
           (omissions_read(&setup->omissions, setup->target, NULL, transfers, error) &&
            (!choice->skipped_file ||
             omissions_read_file(&setup->omissions, choice->skipped_file, transfers, error)));
}

bool verify_tables(Workspace *workspace, const Choice *choice, bool repair, Findings *findings, Error *error)
{
    Arena *arena = &workspace->arena;
    DiffSetup setup = {.workspace = workspace, .findings = findings, .omissions = omissions_make(workspace)};
    Subjects all = {0};
    Subjects present = {0};
    if (!plan(workspace, choice, &setup, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->transfer->mapping.to)
            *LIST_PUSH(arena, present) = all.items[i];

    const TransferList transfers = subjects_transfers(&present, arena);
    const TriggerMode triggers = trigger_mode_of(choice->target_triggers);
    bool ok = (!repair || (owner_check_none(setup.reader, setup.target, &transfers, arena, error) &&
                           target_triggers_prepare(setup.target, &transfers, triggers, error))) &&
              read_omissions(choice, &setup, &transfers, error) &&
              compare_or_repair(workspace, &setup, &present, repair, triggers, error);
    ok = repair ? target_triggers_restore_after(setup.target, &transfers, ok, error) : ok;
    omissions_free(&setup.omissions);
    for (size_t i = 0; ok && i < all.count; i++)
        findings_put(findings, &all.items[i]->result);
    return ok;
}
