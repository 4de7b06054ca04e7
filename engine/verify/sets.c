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
#include "engine/naming.h"
#include "engine/verify/footing.h"
#include "engine/verify/mend.h"
#include "engine/verify/rewind.h"
#include "engine/verify/summons.h"
#include "engine/verify/verify.h"

#include <string.h>

#define RETRY_PAUSE (50 * MILLISECOND)

enum {
    MOST_ATTEMPTS = 10
};

typedef struct Audit {
    Subscription subscription;
    const SetChoice *choice;
    bool *named; /* for each of the chosen tables: some set has it */
    Findings *findings;
    bool mending;
    bool holding;       /* the progress row is locked */
    int64_t outrun_for; /* the version of that row in the last attempt that was outrun */
} Audit;

static bool fail_moved(Error *error)
{
    error_set(error, MSG_SQL, "the set kept changing as the comparison started");
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run the command again.");
}

static bool choose(const Audit *audit, Inquest *inquest, bool *chosen, Error *error)
{
    const TextList *tables = &audit->choice->tables;
    for (size_t i = 0; i < inquest->members.count; i++)
        chosen[i] = tables->count == 0;
    for (size_t i = 0; i < tables->count; i++) {
        const Member *member = NULL;
        if (subscription_find_member(&inquest->subscription, &inquest->members, tables->items[i], &member,
                                     error))
            chosen[member - inquest->members.items] = audit->named[i] = true;
        else if (error->id != MSG_NO_MEMBER)
            return false;
        error_clear(error);
    }
    return true;
}

static bool summon(const Audit *audit, Inquest *inquest, Error *error)
{
    const char *set = subscription_label(&inquest->subscription, inquest->arena);
    bool *chosen = ARENA_ARRAY(inquest->arena, bool, inquest->members.count);
    if (!choose(audit, inquest, chosen, error))
        return false;
    for (size_t i = 0; i < inquest->members.count; i++) {
        const Member *member = &inquest->members.items[i];
        const Comparison *earlier =
            findings_find(audit->findings, set,
                          session_show(inquest->subscription.target, &member->target, inquest->arena));
        if ((audit->mending ? earlier && earlier->outcome == OUTCOME_DIFFERS : chosen[i]) &&
            !summons_serve(inquest, member, error))
            return false;
    }
    return true;
}

static Subjects open_subjects(const Audit *audit, const Inquest *inquest)
{
    Subjects subjects = {0};
    for (size_t i = 0; i < inquest->witnesses.count; i++) {
        Subject *subject = &inquest->witnesses.items[i]->subject;
        subject->transfer->mapping.skips = subject->transfer->mapping.skips || audit->choice->skips;
        if (witness_is_open(inquest->witnesses.items[i]))
            *LIST_PUSH(inquest->arena, subjects) = subject;
    }
    return subjects;
}

/* What is written under the set's origin is never sent to the master. */
static bool write_repairs(Inquest *inquest, Job *job, const Hearing *hearing, const Subjects *subjects,
                          Error *error)
{
    Session *target = job->target;
    const CaptureOps *capture = target->dialect->capture;
    const bool two_way = ((const Witness *)subjects->items[0]->context)->own.table != NULL;
    if ((two_way &&
         !capture->set_origin(target, set_key_identity(&inquest->subscription.key, job->arena), error)) ||
        !mend_write(job, hearing, subjects, error))
        return false;
    for (size_t i = 0; i < subjects->count; i++)
        if (!rewind_check_unraced(subjects->items[i]->context, job, error))
            return false;
    return !two_way || capture->set_origin(target, NULL, error);
}

static bool hear(const Audit *audit, Inquest *inquest, Error *error)
{
    const Subscription *subscription = &inquest->subscription;
    const Subjects subjects = open_subjects(audit, inquest);
    const TransferList transfers = subjects_transfers(&subjects, inquest->arena);
    if (subjects.count == 0)
        return true;
    Hearing hearing = {.workspace = subscription->workspace,
                       .findings = audit->findings,
                       .reader = subscription->source,
                       .target = subscription->target,
                       .excuses = excuses_make(subscription->workspace),
                       .adjust = rewind_contest};
    Job job = job_make(subscription->workspace, subscription->target, inquest->arena);
    bool ok = excuses_read(&hearing.excuses, hearing.target, &subscription->key, &transfers, error);
    if (audit->mending)
        ok = ok && mend_plan(&job, &hearing, &subjects, error) &&
             write_repairs(inquest, &job, &hearing, &subjects, error);
    for (size_t i = 0; ok && !audit->mending && i < subjects.count; i++)
        ok = contest_run(&hearing, subjects.items[i], error);
    job_free(&job);
    excuses_free(&hearing.excuses);
    return ok;
}

/* Changes that are gone were pruned by an Apply that came between the snapshots, if it has moved the progress
 * row by the next attempt. Otherwise they are a gap. */
static bool take_footing(Audit *audit, Inquest *inquest, Digest planned, Error *error)
{
    Digest now;
    if (!summons_read(inquest, &now, error))
        return false;
    if (memcmp(&now, &planned, sizeof now) != 0)
        return fail_moved(error);
    if (!footing_find(inquest, error))
        return false;
    if (!inquest->outrun || audit->holding || audit->outrun_for == inquest->progress.version)
        return true;
    audit->outrun_for = inquest->progress.version;
    return fail_moved(error);
}

/* The target's snapshot comes first. Where one session serves both, so does its transaction. */
static bool sit(Audit *audit, Inquest *inquest, Digest planned, Error *error)
{
    const Subscription *subscription = &inquest->subscription;
    const Subjects subjects = open_subjects(audit, inquest);
    const TransferList transfers = subjects_transfers(&subjects, inquest->arena);
    const bool apart = subscription->source != subscription->target;
    if ((audit->holding && !progress_lock(subscription->target, &subscription->key, error)) ||
        !progress_read(subscription->target, &subscription->key, inquest->arena, &inquest->progress, error) ||
        (apart && !snapshot_begin(subscription->source, &transfers, error)))
        return false;
    const bool ok = take_footing(audit, inquest, planned, error) && hear(audit, inquest, error);
    if (apart)
        session_rollback(subscription->source);
    return ok;
}

static bool attempt(Audit *audit, Error *error)
{
    Workspace *workspace = audit->subscription.workspace;
    Session *source = audit->subscription.source;
    Session *target = audit->subscription.target;
    Inquest inquest = {.subscription = audit->subscription, .arena = &workspace->arena};
    Digest planned;
    if (!summons_read(&inquest, &planned, error) || !summon(audit, &inquest, error) ||
        (source == target && !workspace_open_reader(workspace, source, &inquest.subscription.source, error)))
        return false;
    const Subjects subjects = open_subjects(audit, &inquest);
    const bool ok =
        subjects.count == 0 || (session_begin(target, audit->holding ? ACCESS_WRITE : ACCESS_READ, error) &&
                                session_end(target, sit(audit, &inquest, planned, error), error));
    workspace_close_reader(source, inquest.subscription.source);
    if (ok && audit->mending)
        mend_accept(&subjects);
    for (size_t i = 0; ok && i < inquest.witnesses.count; i++)
        findings_put(audit->findings, &inquest.witnesses.items[i]->subject.result);
    return ok;
}

/* A target whose progress row moves within a read has no snapshots, so Apply must wait for the next attempt.
 */
static bool run_attempts(Audit *audit, Error *error)
{
    for (int count = 1; !attempt(audit, error); count++) {
        if (error->kind != ERROR_BUSY || count == MOST_ATTEMPTS)
            return false;
        audit->holding = audit->holding || error->id == MSG_OVERTAKEN;
        error_clear(error);
        log_pause(audit->subscription.workspace->log, count * RETRY_PAUSE);
    }
    return true;
}

static bool verify_set(Audit *audit, bool repair, Error *error)
{
    const Findings *findings = audit->findings;
    const size_t first = findings->tables.count;
    if (!subscription_reach_target(&audit->subscription, error) ||
        !subscription_reach_source(&audit->subscription, error) || !run_attempts(audit, error))
        return false;
    for (size_t i = first; repair && i < findings->tables.count; i++)
        audit->mending = audit->mending || findings->tables.items[i].outcome == OUTCOME_DIFFERS;
    audit->holding = true;
    return !audit->mending || run_attempts(audit, error) || FAIL_IN(error, "repairing");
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
        Audit audit = {.choice = choice, .named = named, .findings = findings, .outrun_for = NO_NUMBER};
        const SetName name = {choice->control, choice->qualifier, names.items[i]};
        Error failure = {0};
        if (subscription_find(workspace, &name, &audit.subscription, &failure) &&
            (verify_set(&audit, repair, &failure) ||
             FAIL_IN(&failure, "set %s", subscription_label(&audit.subscription, &workspace->arena))))
            continue;
        if (!ok)
            log_error(workspace->log, SEVERITY_ERROR, error);
        error_move(error, &failure);
        ok = false;
    }
    return ok && check_named(choice, named, error);
}
