#include "engine/capture/backlog.h"

#include "base/clock.h"
#include "base/datetime.h"
#include "catalog/progress.h"
#include "catalog/server.h"
#include "catalog/units.h"
#include "dialects/changes.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/registry.h"
#include "engine/capture/sequencer.h"

typedef struct BacklogCounter {
    Session *source;
    const SetRow *set;
    Arena arena;
    const Pass *head;
    const char *horizon;
    Registry registry;
    const char *counted; /* a condition on the changes */
    Backlog *backlog;
} BacklogCounter;

static bool fail_as_replaced(const BacklogCounter *counter, Error *error)
{
    return FAIL(error, MSG_SOURCE_REPLACED, "%s has been restored or replaced since the set last read it",
                counter->source->address.label);
}

/* `from` is a FROM and WHERE clause in which the change table is aliased c. */
static bool count(BacklogCounter *counter, const char *from, Error *error)
{
    Rows rows;
    int64_t oldest = 0;
    Backlog *backlog = counter->backlog;
    if (!session_query(counter->source, &counter->arena, &rows, error, "SELECT count(*), %s FROM %s AND %s",
                       store_as_text(counter->source, "min(c.IBMSNAP_LOGMARKER)", &counter->arena), from,
                       counter->counted))
        return false;
    backlog->changes += rows_integer(&rows, 0, 0);
    const char *time = rows_text(&rows, 0, 1);
    if (time && instant_parse(time, &oldest) && (backlog->oldest == NO_NUMBER || oldest < backlog->oldest))
        backlog->oldest = oldest;
    return true;
}

static bool count_unsequenced(BacklogCounter *counter, const Name *changes, int64_t after, Error *error)
{
    const char *start = sequencer_horizon_after(counter->source, counter->head, after, &counter->arena);
    if (text_equal(start, counter->horizon))
        return true;
    Sql from = session_sql(counter->source);
    sql_add(&from, "%T AS c WHERE ", changes);
    counter->source->dialect->capture->add_between(&from, start, counter->horizon);
    return count(counter, sql_finish(&from, &counter->arena), error);
}

static bool count_captured(BacklogCounter *counter, const Registration *registration, int64_t after,
                           Error *error)
{
    const Range range = {after, counter->head->synchpoint};
    if (!registration || !registration->changes.name)
        return true;
    return (registration->new_synchpoint <= after ||
            count(counter, changes_from(counter->source, &registration->changes, range, &counter->arena),
                  error)) &&
           count_unsequenced(counter, &registration->changes, after, error);
}

static bool count_ccd(BacklogCounter *counter, const Name *ccd, int64_t after, Error *error)
{
    return count(counter,
                 session_format(counter->source, &counter->arena, "%T AS c WHERE c.IBMSNAP_COMMITSEQ > %q",
                                ccd, after),
                 error);
}

/*
 * Pruning does not wait for a view, so changes that it has not seen may be gone. It then counts as behind by
 * one.
 */
static bool count_view(BacklogCounter *counter, const RegistrationExt *view, int64_t after, Error *error)
{
    const NameList tables = registration_base_tables(view, &counter->arena);
    for (size_t i = 0; i < tables.count; i++) {
        const Registration *table = registrations_find(&counter->registry.registrations, &tables.items[i]);
        const int64_t before = counter->backlog->changes;
        if (!count_captured(counter, table, after, error))
            return false;
        counter->backlog->changes +=
            counter->backlog->changes == before && table && table->new_synchpoint > after;
    }
    return true;
}

static bool count_member(BacklogCounter *counter, const Member *member, Error *error)
{
    const Registration *registration = registrations_find(&counter->registry.registrations, &member->source);
    const RegistrationExt *extension = extensions_find(&counter->registry.extensions, &member->source);
    const PruneControl *prune_control =
        prune_controls_find(&counter->registry.prune_controls, &member->target);
    if (member->state == MEMBER_DISABLED || member->structure == STRUCTURE_BASE_AGGREGATE)
        return true;
    if (!registration || !extension || !prune_control)
        return FAIL(error, MSG_NO_SUBSCRIPTION, "%s no longer captures %s for this set",
                    counter->source->address.label, member->source.name);
    if (prune_control->synchpoint == NO_NUMBER)
        return true;

    const int64_t applied = counter->set->position.synchpoint;
    const int64_t after = applied > prune_control->synchpoint ? applied : prune_control->synchpoint;
    if (extension->capture == CAPTURE_CCD)
        return count_ccd(counter, &member->source, after, error);
    if (sequencer_newest(counter->source, counter->head, counter->horizon) <
        counter->set->reported.synchpoint)
        return fail_as_replaced(counter, error);
    if (extension->capture == CAPTURE_VIEW)
        return count_view(counter, extension, after, error);
    if (!member->reads_ccd || !registration->ccd.name || registration->synchpoint <= after)
        return count_captured(counter, registration, after, error);
    return count_ccd(counter, &registration->ccd, after, error) &&
           count_captured(counter, registration, registration->synchpoint, error);
}

static bool read_source(BacklogCounter *counter, const SetKey *key, Error *error)
{
    Session *source = counter->source;
    const CaptureOps *capture = source->dialect->capture;
    const ServerRow *server = NULL;
    Rows now;
    if (!catalog_find(source, &counter->arena, &server, error))
        return false;
    if (!capture || !server || !text_equal(server->id, counter->set->source_id))
        return fail_as_replaced(counter, error);
    if (!pass_read_head(source, &counter->arena, &counter->head, error) ||
        !session_query(source, &counter->arena, &now, error, "SELECT (%s), (%s) FROM %C", capture->horizon,
                       changes_incarnation(source), SERVER_TABLE))
        return false;
    if (!counter->head || !rows_text(&now, 0, 0) ||
        !text_equal(counter->head->incarnation, rows_text(&now, 0, 1)))
        return fail_as_replaced(counter, error);
    counter->horizon = rows_text(&now, 0, 0);
    return registry_read(source, key, &counter->arena, &counter->registry, error);
}

bool backlog_measure(Session *source, const char *control_id, const SetRow *set, const Members *members,
                     Backlog *backlog, Error *error)
{
    *backlog = (Backlog){0, NO_NUMBER};
    if (members->count == 0)
        return true;
    if (!session_begin(source, ACCESS_READ, error))
        return false;
    BacklogCounter counter = {.source = source, .set = set, .backlog = backlog};
    const SetKey key = {control_id, set->qualifier, set->name};
    /* For an upload, what Apply itself has written at the replica does not count. */
    counter.counted = members->items[0].structure == STRUCTURE_USER_TABLE
                          ? set_key_other_origin(source, &key, &counter.arena)
                          : "1 = 1";
    bool ok = read_source(&counter, &key, error);
    for (size_t i = 0; ok && i < members->count; i++)
        ok = count_member(&counter, &members->items[i], error);
    session_rollback(source);
    arena_free(&counter.arena);
    return ok;
}

bool backlog_measure_subscriber(Session *source, const char *source_id, const SetKey *key, int64_t position,
                                const Name *table, Backlog *backlog, Error *error)
{
    const SetRow set = {.qualifier = key->qualifier,
                        .name = key->name,
                        .position.synchpoint = position,
                        .reported.synchpoint = NO_NUMBER,
                        .source_id = source_id};
    Arena arena = {0};
    PruneControls prune_controls = {0};
    Members members = {0};
    bool ok = prune_controls_read(source, key, &arena, &prune_controls, error);
    for (size_t i = 0; ok && i < prune_controls.count; i++)
        if (!table || name_equal(&prune_controls.items[i].source, table))
            *LIST_PUSH(&arena, members) = (Member){.source = prune_controls.items[i].source,
                                                   .target = prune_controls.items[i].target,
                                                   .structure = prune_controls.items[i].target_structure,
                                                   .reads_ccd = prune_controls.items[i].reads_ccd};
    ok = ok && backlog_measure(source, key->control_id, &set, &members, backlog, error);
    arena_free(&arena);
    return ok;
}

bool backlog_measure_replica(Session *replica, const char *control_id, const SetRow *set, const Name *table,
                             Backlog *backlog, Error *error)
{
    const SetKey key = {control_id, set->qualifier, set->name};
    Arena arena = {0};
    ProgressRow down;
    const bool ok =
        progress_read(replica, &key, &arena, &down, error) &&
        backlog_measure_subscriber(replica, set->target_id, &key, down.settled, table, backlog, error);
    arena_free(&arena);
    return ok;
}

/* The server's clock may be ahead of this one. */
int64_t backlog_lag(const Backlog *backlog)
{
    const int64_t now = clock_now();
    return backlog->oldest != NO_NUMBER && backlog->oldest < now ? now - backlog->oldest : 0;
}
