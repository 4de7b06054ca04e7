/*
 * The comparison of a qualifier's sets: the transactions, and the attempts. rewind.h has the argument.
 *
 * A set is first compared in two snapshots, and nobody waits. Only if a table differs does a repair take the
 * progress row, and compare that table again under it.
 */
#include "base/clock.h"
#include "engine/admin/subscription.h"
#include "engine/apply/service.h"
#include "engine/load/snapshot.h"
#include "engine/load/target_triggers.h"
#include "engine/naming.h"
#include "engine/verify/gaps.h"
#include "engine/verify/members.h"
#include "engine/verify/repair.h"
#include "engine/verify/rewind.h"
#include "engine/verify/verify.h"

#include <string.h>

#define RETRY_PAUSE (50 * MILLISECOND)

enum {
    MOST_ATTEMPTS = 10
};

typedef struct SetRun {
    Subscription subscription;
    const SetChoice *choice;
    bool *named; /* for each of the chosen tables: some set has it */
    Findings *findings;
    bool mending;
    bool holding;       /* the progress row is locked */
    int64_t outrun_for; /* the version of that row in the last attempt that was outrun */
} SetRun;

static bool fail_moved(Error *error)
{
    error_set(error, MSG_SQL, "the set kept changing as the comparison started");
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run the command again.");
}

static bool choose(const SetRun *run, Attempt *attempt, bool *chosen, Error *error)
{
    const TextList *tables = &run->choice->tables;
    for (size_t i = 0; i < attempt->members.count; i++)
        chosen[i] = tables->count == 0;
    for (size_t i = 0; i < tables->count; i++) {
        const Member *member = NULL;
        if (subscription_find_member(&attempt->subscription, &attempt->members, tables->items[i], &member,
                                     error))
            chosen[member - attempt->members.items] = run->named[i] = true;
        else if (error->id != MSG_NO_MEMBER)
            return false;
        error_clear(error);
    }
    return true;
}

static bool add_members(const SetRun *run, Attempt *attempt, Error *error)
{
    const char *set = subscription_label(&attempt->subscription, attempt->arena);
    bool *chosen = ARENA_ARRAY(attempt->arena, bool, attempt->members.count);
    if (!choose(run, attempt, chosen, error))
        return false;
    for (size_t i = 0; i < attempt->members.count; i++) {
        const Member *member = &attempt->members.items[i];
        const Comparison *earlier = findings_find(
            run->findings, set, session_show(attempt->subscription.target, &member->target, attempt->arena));
        if ((run->mending ? earlier && earlier->outcome == OUTCOME_DIFFERS : chosen[i]) &&
            !attempt_add_member(attempt, member, error))
            return false;
    }
    return true;
}

static Subjects open_subjects(const SetRun *run, const Attempt *attempt)
{
    Subjects subjects = {0};
    for (size_t i = 0; i < attempt->candidates.count; i++) {
        Subject *subject = &attempt->candidates.items[i]->subject;
        subject->transfer->mapping.skips = subject->transfer->mapping.skips || run->choice->skips;
        if (candidate_is_open(attempt->candidates.items[i]))
            *LIST_PUSH(attempt->arena, subjects) = subject;
    }
    return subjects;
}

/* What is written under the set's origin is never sent to the master. */
static bool write_repairs(Attempt *attempt, Job *job, const DiffSetup *setup, const Subjects *subjects,
                          Error *error)
{
    Session *target = job->target;
    const CaptureOps *capture = target->dialect->capture;
    const bool two_way = ((const Candidate *)subjects->items[0]->context)->own.table != NULL;
    if ((two_way &&
         !capture->set_origin(target, set_key_identity(&attempt->subscription.key, job->arena), error)) ||
        !repair_write(job, setup, subjects, error))
        return false;
    for (size_t i = 0; i < subjects->count; i++)
        if (!rewind_check_unraced(subjects->items[i]->context, job, error))
            return false;
    return !two_way || capture->set_origin(target, NULL, error);
}

/* The option of the command goes before that of the set. */
static TriggerMode run_trigger_mode(const SetRun *run)
{
    const char *asked = run->choice->target_triggers;
    return trigger_mode_of(asked ? asked : run->subscription.set.target_triggers);
}

static bool compare_or_repair(const SetRun *run, Attempt *attempt, Error *error)
{
    const Subscription *subscription = &attempt->subscription;
    const Subjects subjects = open_subjects(run, attempt);
    const TransferList transfers = subjects_transfers(&subjects, attempt->arena);
    if (subjects.count == 0)
        return true;
    DiffSetup setup = {.workspace = subscription->workspace,
                       .findings = run->findings,
                       .reader = subscription->source,
                       .target = subscription->target,
                       .omissions = omissions_make(subscription->workspace),
                       .adjust = rewind_diff};
    Job job = job_make(subscription->workspace, subscription->target, attempt->arena);
    job.trigger_mode = run_trigger_mode(run);
    bool ok = omissions_read(&setup.omissions, setup.target, &subscription->key, &transfers, error);
    if (run->mending)
        ok = ok && repair_plan(&job, &setup, &subjects, error) &&
             write_repairs(attempt, &job, &setup, &subjects, error);
    for (size_t i = 0; ok && !run->mending && i < subjects.count; i++)
        ok = diff_run(&setup, subjects.items[i], error);
    job_free(&job);
    omissions_free(&setup.omissions);
    return ok;
}

/* Changes that are gone were pruned by an Apply that came between the snapshots, if it has moved the progress
 * row by the next attempt. Otherwise they are a gap. */
static bool look_for_gaps(SetRun *run, Attempt *attempt, Digest planned, Error *error)
{
    Digest now;
    if (!attempt_read(attempt, &now, error))
        return false;
    if (memcmp(&now, &planned, sizeof now) != 0)
        return fail_moved(error);
    if (!gaps_find(attempt, error))
        return false;
    if (!attempt->outrun || run->holding || run->outrun_for == attempt->progress.version)
        return true;
    run->outrun_for = attempt->progress.version;
    return fail_moved(error);
}

/* The target's snapshot comes first. Where one session serves both, so does its transaction. */
static bool run_in_snapshots(SetRun *run, Attempt *attempt, Digest planned, Error *error)
{
    const Subscription *subscription = &attempt->subscription;
    const Subjects subjects = open_subjects(run, attempt);
    const TransferList transfers = subjects_transfers(&subjects, attempt->arena);
    const bool apart = subscription->source != subscription->target;
    if ((run->holding && !progress_lock(subscription->target, &subscription->key, error)) ||
        !progress_read(subscription->target, &subscription->key, attempt->arena, &attempt->progress, error) ||
        (apart && !snapshot_begin(subscription->source, &transfers, error)))
        return false;
    const bool ok = look_for_gaps(run, attempt, planned, error) && compare_or_repair(run, attempt, error);
    if (apart)
        session_rollback(subscription->source);
    return ok;
}

static bool run_attempt(SetRun *run, Error *error)
{
    Workspace *workspace = run->subscription.workspace;
    Session *source = run->subscription.source;
    Session *target = run->subscription.target;
    Attempt attempt = {.subscription = run->subscription, .arena = &workspace->arena};
    Digest planned;
    if (!attempt_read(&attempt, &planned, error) || !add_members(run, &attempt, error) ||
        (source == target && !workspace_open_reader(workspace, source, &attempt.subscription.source, error)))
        return false;
    const Subjects subjects = open_subjects(run, &attempt);
    const TransferList transfers = subjects_transfers(&subjects, attempt.arena);
    const bool ok =
        subjects.count == 0 ||
        ((!run->mending || target_triggers_prepare(target, &transfers, run_trigger_mode(run), error)) &&
         session_begin(target, run->holding ? ACCESS_WRITE : ACCESS_READ, error) &&
         session_end(target, run_in_snapshots(run, &attempt, planned, error), error));
    workspace_close_reader(source, attempt.subscription.source);
    if (ok && run->mending)
        repair_accept(&subjects);
    for (size_t i = 0; ok && i < attempt.candidates.count; i++)
        findings_put(run->findings, &attempt.candidates.items[i]->subject.result);
    return ok;
}

/* A target whose progress row moves within a read has no snapshots, so Apply must wait for the next attempt.
 */
static bool run_attempts(SetRun *run, Error *error)
{
    for (int count = 1; !run_attempt(run, error); count++) {
        if (error->kind != ERROR_BUSY || count == MOST_ATTEMPTS)
            return false;
        run->holding = run->holding || error->id == MSG_OVERTAKEN;
        error_clear(error);
        log_pause(run->subscription.workspace->log, count * RETRY_PAUSE);
    }
    return true;
}

static bool verify_set(SetRun *run, bool repair, Error *error)
{
    const Findings *findings = run->findings;
    const size_t first = findings->tables.count;
    if (!subscription_reach_target(&run->subscription, error) ||
        !subscription_reach_source(&run->subscription, error) || !run_attempts(run, error))
        return false;
    for (size_t i = first; repair && i < findings->tables.count; i++)
        run->mending = run->mending || findings->tables.items[i].outcome == OUTCOME_DIFFERS;
    run->holding = true;
    return !run->mending || run_attempts(run, error) || FAIL_IN(error, "repairing");
}

static bool list_sets(Workspace *workspace, const SetChoice *choice, TextList *names, Error *error)
{
    Roster roster = {.workspace = workspace, .server = choice->control};
    if (choice->set) {
        texts_add(&workspace->arena, names, choice->set);
        return true;
    }
    const bool ok =
        naming_qualifier("Apply qualifier", choice->qualifier, &workspace->arena, &roster.qualifier, error) &&
        roster_read(&roster, error);
    for (size_t i = 0; ok && i < roster.sets.count; i++)
        texts_add(&workspace->arena, names, arena_text(&workspace->arena, roster.sets.items[i].name));
    arena_free(&roster.arena);
    return ok;
}

static bool check_named(const SetChoice *choice, const bool *named, Error *error)
{
    for (size_t i = 0; i < choice->tables.count; i++) {
        if (named[i])
            continue;
        error_set(error, MSG_NO_MEMBER, "none of these sets has a member with the target table %s",
                  choice->tables.items[i]);
        return FAIL_ADVISING(error, "'dpr member list' shows their members.");
    }
    return true;
}

bool verify_sets(Workspace *workspace, const SetChoice *choice, bool repair, Findings *findings, Error *error)
{
    bool *named = ARENA_ARRAY(&workspace->arena, bool, choice->tables.count);
    TextList names = {0};
    bool ok = list_sets(workspace, choice, &names, error);
    for (size_t i = 0; i < names.count && error->id != MSG_INTERRUPTED; i++) {
        SetRun run = {.choice = choice, .named = named, .findings = findings, .outrun_for = NO_NUMBER};
        const SetName name = {choice->control, choice->qualifier, names.items[i]};
        Error failure = {0};
        if (subscription_find(workspace, &name, &run.subscription, &failure) &&
            (verify_set(&run, repair, &failure) ||
             FAIL_IN(&failure, "set %s", subscription_label(&run.subscription, &workspace->arena))))
            continue;
        if (!ok)
            log_error(workspace->log, SEVERITY_ERROR, error);
        error_move(error, &failure);
        ok = false;
    }
    return ok && check_named(choice, named, error);
}
