/* The comparison of two servers' tables, outside any set. */
#include "engine/verify/verify.h"

#include "engine/load/builder.h"
#include "engine/load/snapshot.h"
#include "engine/verify/mend.h"
#include "engine/verify/owner.h"

static bool plan(Workspace *workspace, const Choice *choice, Hearing *hearing, Subjects *all, Error *error)
{
    Arena *arena = &workspace->arena;
    RouteList routes;
    if (!workspace_open(workspace, choice->source, OPEN_EXISTING, &hearing->reader, error) ||
        !workspace_open(workspace, choice->target, OPEN_EXISTING, &hearing->target, error) ||
        !routes_choose(hearing->reader, hearing->target, choice, arena, &routes, NULL, error))
        return false;
    for (size_t i = 0; i < routes.count; i++) {
        Subject *subject = ARENA_NEW(arena, Subject);
        if (!route_plan(hearing->reader, hearing->target, &routes.items[i], choice->lower_names, false, arena,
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

static bool compare_all(const Hearing *hearing, const Subjects *subjects, Error *error)
{
    if (!session_begin(hearing->target, ACCESS_READ, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < subjects->count; i++)
        ok = contest_run(hearing, subjects->items[i], error);
    return session_end(hearing->target, ok, error);
}

/* A missing row may have a key above the counter. */
static bool advance_counters(const Job *job, Error *error)
{
    const Log *log = job->workspace->log;
    for (size_t i = 0; i < job->transfers.count; i++) {
        Transfer *transfer = job->transfers.items[i];
        if (!builder_advance_counters(job, transfer, error))
            return false;
        for (size_t n = 0; log->message && n < transfer->notes.count; n++)
            log->message(log->context, SEVERITY_WARNING, transfer->notes.items[n]);
    }
    return true;
}

static bool repair_all(Workspace *workspace, const Hearing *hearing, const Subjects *subjects, Error *error)
{
    if (!session_begin(hearing->target, ACCESS_WRITE, error))
        return false;
    Job job = job_make(workspace, hearing->target, &workspace->arena);
    const bool ok =
        session_end(hearing->target,
                    mend_plan(&job, hearing, subjects, error) && mend_write(&job, hearing, subjects, error) &&
                        advance_counters(&job, error),
                    error);
    job_free(&job);
    if (ok)
        mend_accept(subjects);
    return ok || FAIL_IN(error, "repairing");
}

/* In one database, the second session lets both sides be read at once, and keeps the snapshot apart from the
 * writes. Where there can be none, the target's transaction serves both. */
static bool hear(Workspace *workspace, Hearing *hearing, const Subjects *subjects, bool repair, Error *error)
{
    Session *source = hearing->reader;
    const TransferList transfers = subjects_transfers(subjects, &workspace->arena);
    if (source == hearing->target && !workspace_open_reader(workspace, source, &hearing->reader, error))
        return false;
    const bool apart = hearing->reader != hearing->target;
    bool ok = !apart || snapshot_begin(hearing->reader, &transfers, error);
    if (ok) {
        ok = repair ? repair_all(workspace, hearing, subjects, error) : compare_all(hearing, subjects, error);
        if (apart)
            session_rollback(hearing->reader);
    }
    workspace_close_reader(source, hearing->reader);
    return ok;
}

static bool read_excuses(const Choice *choice, Hearing *hearing, const TransferList *transfers, Error *error)
{
    return choice->skips != SETTING_ON ||
           (excuses_read(&hearing->excuses, hearing->target, NULL, transfers, error) &&
            (!choice->skipped_file ||
             excuses_read_file(&hearing->excuses, choice->skipped_file, transfers, error)));
}

bool verify_tables(Workspace *workspace, const Choice *choice, bool repair, Findings *findings, Error *error)
{
    Arena *arena = &workspace->arena;
    Hearing hearing = {.workspace = workspace, .findings = findings, .excuses = excuses_make(workspace)};
    Subjects all = {0};
    Subjects present = {0};
    if (!plan(workspace, choice, &hearing, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->transfer->mapping.to)
            *LIST_PUSH(arena, present) = all.items[i];

    const TransferList transfers = subjects_transfers(&present, arena);
    const bool ok = (!repair || owner_check_none(hearing.reader, hearing.target, &transfers, arena, error)) &&
                    read_excuses(choice, &hearing, &transfers, error) &&
                    hear(workspace, &hearing, &present, repair, error);
    excuses_free(&hearing.excuses);
    for (size_t i = 0; ok && i < all.count; i++)
        findings_put(findings, &all.items[i]->result);
    return ok;
}
