#include "engine/admin/status.h"

#include "base/clock.h"
#include "catalog/conflicts.h"
#include "catalog/progress.h"
#include "engine/admin/backlog.h"
#include "engine/lease.h"

#include <stdlib.h>
#include <string.h>

typedef struct Inspection {
    Workspace *workspace;
    Session *control;
    const char *control_id;
    /* Servers that could not be opened, and why. Many sets may share one, and each try may take long. */
    TextList unreachable;
    TextList reasons;
} Inspection;

/* Returns NULL, or why the backlog is unknown. */
static const char *measure(Inspection *inspection, const SetRow *set, const Members *members,
                           Backlog *backlog)
{
    Arena *arena = &inspection->workspace->arena;
    const size_t known = texts_find(&inspection->unreachable, set->source_server);
    if (known != NOT_FOUND)
        return inspection->reasons.items[known];

    Error error = {0};
    Session *source = NULL;
    const bool opened =
        workspace_open(inspection->workspace, set->source_server, OPEN_EXISTING, &source, &error);
    const char *reason =
        opened && backlog_measure(source, inspection->control_id, set, members, backlog, &error)
            ? NULL
            : error_describe(&error, arena);
    if (!opened) {
        texts_add(arena, &inspection->unreachable, set->source_server);
        texts_add(arena, &inspection->reasons, reason);
    }
    error_clear(&error);
    return reason;
}

/* Either side may be out of reach, and the other still says something. */
static void measure_two_way(Inspection *inspection, SetReport *report)
{
    const SetRow *set = report->set;
    Session *session = NULL;
    Backlog unsent;
    Error error = {0};
    if (report->source_error ||
        !workspace_open(inspection->workspace, set->source_server, OPEN_EXISTING, &session, &error) ||
        !conflicts_count(session, &(SetKey){inspection->control_id, set->qualifier, set->name},
                         &report->conflicts, &error))
        report->conflicts = NO_NUMBER;
    if (workspace_open(inspection->workspace, set->target_server, OPEN_EXISTING, &session, &error) &&
        backlog_measure_replica(session, inspection->control_id, set, &unsent, &error)) {
        const int64_t age = unsent.oldest == NO_NUMBER ? 0 : clock_now() - unsent.oldest;
        report->unsent = unsent.changes;
        report->lag = age > 0 && age > report->lag ? age : report->lag;
    }
    error_clear(&error);
}

static int64_t count_skipped(Inspection *inspection, const SetRow *set)
{
    Arena *arena = &inspection->workspace->arena;
    Session *target = NULL;
    Error error = {0};
    int64_t count = NO_NUMBER;
    if (texts_find(&inspection->unreachable, set->target_server) != NOT_FOUND)
        return NO_NUMBER;
    if (!workspace_open(inspection->workspace, set->target_server, OPEN_EXISTING, &target, &error)) {
        texts_add(arena, &inspection->unreachable, set->target_server);
        texts_add(arena, &inspection->reasons, error_describe(&error, arena));
    } else if (!skipped_count(target, &(SetKey){inspection->control_id, set->qualifier, set->name}, &count,
                              &error)) {
        count = NO_NUMBER;
    }
    error_clear(&error);
    return count;
}

static bool has_work_waiting(const SetRow *set, const Members *members)
{
    bool waiting = set->status == STATUS_MORE_BLOCKS || set->order_kind || set_was_edited(set);
    for (size_t i = 0; i < members->count; i++)
        waiting = waiting || text_equal(members->items[i].state, MEMBER_NEW);
    return waiting;
}

static SetState judge(const SetRow *set, const Members *members, int64_t backlog)
{
    if (set->activate == ACTIVATE_OFF)
        return SET_INACTIVE;
    if (set->status == STATUS_FAILED)
        return SET_STOPPED;
    if (set->last_run == NO_NUMBER && set->position.last_success == NO_NUMBER)
        return SET_NEW;
    return backlog > 0 || has_work_waiting(set, members) ? SET_BEHIND : SET_CURRENT;
}

static bool inspect(Inspection *inspection, const SetRow *set, SetReport *report, Error *error)
{
    Members members;
    Backlog backlog = {0, NO_NUMBER};
    const LeaseRow *lease = NULL;
    if (!log_may_continue(inspection->workspace->log, error) ||
        !lease_read(inspection->control, set->qualifier, &inspection->workspace->arena, &lease, error) ||
        !members_read(inspection->control, set, &inspection->workspace->arena, &members, error))
        return false;
    *report =
        (SetReport){.set = set,
                    .members = (int64_t)members.count,
                    .backlog = NO_NUMBER,
                    .lag = NO_NUMBER,
                    .unsent = NO_NUMBER,
                    .conflicts = NO_NUMBER,
                    .apply = lease_may_be_held(lease) ? lease : NULL,
                    .last_seen = lease && lease->heartbeat > set->last_run ? lease->heartbeat : set->last_run,
                    .error = set->status == STATUS_FAILED ? set->last_error : NULL,
                    .source_error = measure(inspection, set, &members, &backlog)};
    if (!report->source_error) {
        /* The source's clock may be ahead of this one. */
        const int64_t now = clock_now();
        report->backlog = backlog.changes;
        report->lag = backlog.oldest != NO_NUMBER && backlog.oldest < now ? now - backlog.oldest : 0;
    }
    if (text_equal(set->type, TWO_WAY_SET))
        measure_two_way(inspection, report);
    report->skipped = count_skipped(inspection, set);
    report->state = judge(set, &members, report->unsent > 0 ? report->unsent : report->backlog);
    return true;
}

static int worse_first(const void *left, const void *right)
{
    const SetReport *a = left;
    const SetReport *b = right;
    if (a->state != b->state)
        return a->state < b->state ? -1 : 1;
    if (!a->source_error != !b->source_error)
        return a->source_error ? -1 : 1;
    if (a->lag != b->lag)
        return a->lag > b->lag ? -1 : 1;
    const int by_qualifier = strcmp(a->set->qualifier, b->set->qualifier);
    return by_qualifier ? by_qualifier : strcmp(a->set->name, b->set->name);
}

bool admin_status(Workspace *workspace, const char *control, StatusReport *status, Error *error)
{
    Inspection inspection = {.workspace = workspace};
    const ServerRow *server = NULL;
    Sets sets;
    if (!workspace_open(workspace, control, OPEN_EXISTING, &inspection.control, error) ||
        !catalog_find(inspection.control, &workspace->arena, &server, error))
        return false;
    *status = (StatusReport){.control = inspection.control->address.label};
    if (!server) {
        error_set(error, MSG_NO_SET_TABLE, "%s has no control tables", status->control);
        return FAIL_ADVISING(error, "Name the control server, which for 'dpr replicate' is the target.");
    }
    inspection.control_id = server->id;
    if (!sets_read(inspection.control, NULL, NULL, &workspace->arena, &sets, error))
        return false;
    for (size_t i = 0; i < sets.count; i++)
        if (!inspect(&inspection, &sets.items[i], LIST_PUSH(&workspace->arena, status->sets), error))
            return false;
    if (status->sets.count > 1)
        qsort(status->sets.items, status->sets.count, sizeof(SetReport), worse_first);
    return true;
}

/* An idle Apply writes only its heartbeat, so it is given time for two of them. */
Health status_health(const SetReport *report, int64_t most_lag)
{
    const int64_t allowance =
        report->apply && most_lag < 2 * HEARTBEAT_INTERVAL ? 2 * HEARTBEAT_INTERVAL : most_lag;
    if (report->state == SET_INACTIVE)
        return HEALTH_GOOD;
    if (report->state == SET_STOPPED)
        return HEALTH_STOPPED;
    if (report->lag > most_lag)
        return HEALTH_LATE;
    return report->last_seen < clock_now() - allowance ? HEALTH_SILENT : HEALTH_GOOD;
}
