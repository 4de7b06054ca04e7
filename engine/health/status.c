#include "engine/health/status.h"

#include "catalog/conflicts.h"
#include "catalog/lease.h"
#include "catalog/progress.h"
#include "catalog/schedule.h"
#include "engine/capture/backlog.h"
#include "engine/lease.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_MAX_LAG (5 * MINUTE)

/*
 * dpr stores no password, but an operator may have added one to a server's name. The context remembers it
 * for the name that this returns.
 */
static const char *without_password(Context *ctx, const char *server)
{
    Address address;
    Error unusable = {0};
    if (!strpbrk(server, "@="))
        return server;
    const bool resolved = context_resolve(ctx, server, &address, &unusable);
    error_clear(&unusable);
    return resolved && address.password_dropped ? address.name : server;
}

static bool read_set(Context *ctx, Session *control, SetRow *set, SetReport *report, Error *error)
{
    const LeaseRow *lease = NULL;
    *report = (SetReport){.set = set, .error = set->status == STATUS_FAILED ? set->last_error : NULL};
    set->source_server = without_password(ctx, set->source_server);
    set->target_server = without_password(ctx, set->target_server);
    log_progress(ctx->log, (Progress){0});
    if (!log_may_continue(ctx->log, error) ||
        !lease_row_read(control, set->qualifier, &ctx->arena, &lease, error) ||
        !members_read(control, set, &ctx->arena, &report->members, error))
        return false;
    bool may_lack = false;
    for (size_t i = 0; i < report->members.count; i++)
        may_lack = may_lack || (!report->members.items[i].all_columns &&
                                report->members.items[i].column_choice != COLUMNS_LISTED);
    if (may_lack && !member_columns_read(control, set, &ctx->arena, &report->columns, error)) {
        if (error->kind == ERROR_CONNECTION)
            return false;
        error_clear(error);
        report->columns = (MemberColumns){0};
    }
    report->read_at = clock_now();
    report->apply = lease_may_be_held(lease) ? lease : NULL;
    report->last_seen = lease && lease->heartbeat > set->last_run ? lease->heartbeat : set->last_run;
    return true;
}

bool status_read(Context *ctx, const char *control, StatusReport *status, Error *error)
{
    Session *session = NULL;
    const ServerRow *server = NULL;
    Sets sets;
    if (!context_open(ctx, control, OPEN_EXISTING, &session, error) ||
        !catalog_find(session, &ctx->arena, &server, error))
        return false;
    *status = (StatusReport){.control = session->address.label};
    if (!server) {
        error_set(error, MSG_NO_SET_TABLE, "%s has no control tables", status->control);
        return FAIL_ADVISING(error, "Name the control server, which for 'dpr replicate' is the target.");
    }
    status->control_id = server->id;
    if (!sets_read(session, NULL, NULL, &ctx->arena, &sets, error))
        return false;
    for (size_t i = 0; i < sets.count; i++)
        if (!read_set(ctx, session, &sets.items[i], LIST_PUSH(&ctx->arena, status->sets), error))
            return false;
    return true;
}

ServerStatus status_failed(const char *message)
{
    return (ServerStatus){message, NO_NUMBER, NO_NUMBER, NO_NUMBER, {0}};
}

ServerStatus status_read_server(Session *server, ServerRole side, const char *control_id,
                                const SetReport *report, Arena *arena)
{
    const SetRow *set = report->set;
    const SetKey key = {control_id, set->qualifier, set->name};
    const bool two_way = set->type == TWO_WAY_SET;
    ServerStatus status = status_failed(NULL);
    Backlog backlog = {NO_NUMBER, NO_NUMBER};
    Error error = {0};
    const ServerRow *format = NULL;
    const bool ok =
        side == SERVER_SOURCE
            ? backlog_measure(server, control_id, set, &report->members, &backlog, &error) &&
                  (!two_way || conflicts_count(server, &key, &status.kept, &error))
            : skipped_count(server, &key, &status.kept, &error) &&
                  (!two_way || (catalog_find(server, arena, &format, &error) &&
                                backlog_measure_replica(server, control_id, set, NULL, &backlog, &error)));
    if (!ok) {
        status = status_failed(error_describe(&error, arena));
    } else if (backlog.changes != NO_NUMBER) {
        status.waiting = backlog.changes;
        status.lag = backlog_lag(&backlog);
    }
    error_clear(&error);
    return status;
}

LackingMembers status_find_lacking(Session *source, const char *control, const SetReport *report,
                                   Arena *arena)
{
    LackingMembers lacking = {0};
    Error error = {0};
    if (report->columns.count > 0 && !outdated_members_find(source, report->set, control, &report->members,
                                                            &report->columns, arena, &lacking, &error))
        error_clear(&error);
    return lacking;
}

static bool has_work_waiting(const SetRow *set, const Members *members)
{
    bool waiting = set->status == STATUS_MORE_BLOCKS || set->order_kind || set_was_edited(set);
    for (size_t i = 0; i < members->count; i++)
        waiting = waiting || members->items[i].state == MEMBER_NEW;
    return waiting;
}

static SetState state_of(const SetReport *report)
{
    const SetRow *set = report->set;
    if (set->activate == ACTIVATE_OFF)
        return SET_INACTIVE;
    if (set->status == STATUS_FAILED)
        return SET_STOPPED;
    if (set->last_run == NO_NUMBER && set->position.last_success == NO_NUMBER)
        return SET_NEW;
    if (report->source.waiting > 0 || report->target.waiting > 0 || has_work_waiting(set, &report->members))
        return SET_BEHIND;
    return report->source.error || (report->target.error && set->type == TWO_WAY_SET) ? SET_UNKNOWN
                                                                                      : SET_CURRENT;
}

static int worse_first(const void *left, const void *right)
{
    const SetReport *a = left;
    const SetReport *b = right;
    if (a->state != b->state)
        return a->state < b->state ? -1 : 1;
    if (!a->source.error != !b->source.error)
        return a->source.error ? -1 : 1;
    if (a->lag != b->lag)
        return a->lag > b->lag ? -1 : 1;
    const int by_qualifier = strcmp(a->set->qualifier, b->set->qualifier);
    return by_qualifier ? by_qualifier : strcmp(a->set->name, b->set->name);
}

void status_finish(StatusReport *status)
{
    for (size_t i = 0; i < status->sets.count; i++) {
        SetReport *report = &status->sets.items[i];
        const int64_t replica_lag = report->target.lag;
        report->lag = replica_lag > 0 && replica_lag > report->source.lag ? replica_lag : report->source.lag;
        report->state = state_of(report);
    }
    if (status->sets.count > 1)
        qsort(status->sets.items, status->sets.count, sizeof(SetReport), worse_first);
}

/* An idle Apply writes only its heartbeat, so it counts as silent only after two heartbeat intervals. */
Health status_health(const SetReport *report, int64_t max_lag)
{
    const Timing *timing = &report->set->timing;
    const int64_t interval = span_length(timing->interval);
    const int64_t limit = max_lag != NO_NUMBER ? max_lag : DEFAULT_MAX_LAG + (interval > 0 ? interval : 0);
    const int64_t allowance =
        report->apply && limit < 2 * HEARTBEAT_INTERVAL ? 2 * HEARTBEAT_INTERVAL : limit;
    if (report->state == SET_INACTIVE)
        return HEALTH_GOOD;
    if (report->state == SET_STOPPED)
        return HEALTH_STOPPED;
    if (report->lag > limit && (max_lag != NO_NUMBER || timing->type != TIMING_EVENT))
        return HEALTH_LATE;
    return report->last_seen < report->read_at - allowance ? HEALTH_SILENT : HEALTH_GOOD;
}

static int by_name(const void *left, const void *right)
{
    const SetKey *a = &((const Subscriber *)left)->set;
    const SetKey *b = &((const Subscriber *)right)->set;
    const int by_qualifier = strcmp(a->qualifier, b->qualifier);
    const int by_set = by_qualifier ? by_qualifier : strcmp(a->name, b->name);
    return by_set ? by_set : strcmp(a->control_id, b->control_id);
}

bool subscribers_open(Context *ctx, const char *source, SourceSubscribers *subscribers, Error *error)
{
    *subscribers = (SourceSubscribers){0};
    if (!context_open(ctx, source, OPEN_EXISTING, &subscribers->source, error) ||
        !catalog_find(subscribers->source, &ctx->arena, &subscribers->server, error) ||
        (subscribers->server &&
         !subscribers_read(subscribers->source, NULL, &ctx->arena, &subscribers->all, error)))
        return false;
    if (subscribers->all.count > 1)
        qsort(subscribers->all.items, subscribers->all.count, sizeof(Subscriber), by_name);
    return true;
}

static bool measure(const SourceSubscribers *subscribers, ListedSubscriber *line, Error *error)
{
    Backlog backlog;
    if (!backlog_measure_subscriber(subscribers->source, subscribers->server->id, &line->subscriber->set,
                                    line->subscriber->synchpoint, NULL, &backlog, error))
        return false;
    line->backlog = backlog.changes;
    line->lag = backlog_lag(&backlog);
    return true;
}

bool subscribers_list(Context *ctx, const char *source, ListedSubscribers *listed, Error *error)
{
    SourceSubscribers subscribers;
    *listed = (ListedSubscribers){0};
    if (!subscribers_open(ctx, source, &subscribers, error))
        return false;
    if (!subscribers.server) {
        log_notice(ctx->log, MSG_NO_REGISTER_TABLE, "%s has no control tables, so there is nothing to list.",
                   subscribers.source->address.label);
        return true;
    }
    for (size_t i = 0; i < subscribers.all.count; i++) {
        const Subscriber *subscriber = &subscribers.all.items[i];
        ListedSubscriber *line = LIST_PUSH(&ctx->arena, *listed);
        *line = (ListedSubscriber){subscriber, NO_NUMBER, NO_NUMBER};
        if (measure(&subscribers, line, error))
            continue;
        error_prefix(error, "set %s/%s", subscriber->set.qualifier, subscriber->set.name);
        log_error(ctx->log, SEVERITY_WARNING, error);
        error_clear(error);
    }
    return true;
}
