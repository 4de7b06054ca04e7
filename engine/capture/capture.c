#include "engine/capture/capture.h"

#include "catalog/schedule.h"
#include "catalog/units.h"
#include "engine/capture/lineage.h"
#include "engine/capture/prune.h"
#include "engine/capture/renewal.h"
#include "engine/capture/restore.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/shape.h"

bool capture_is_supported(const Session *session)
{
    return session->dialect->capture && session->dialect->capture->install;
}

bool capture_knows_transactions(const Session *session)
{
    return session->dialect->capture->transactions != TRANSACTIONS_UNKNOWN;
}

bool capture_has_marked_transactions(const Session *session)
{
    return session->dialect->capture && session->dialect->capture->transactions == TRANSACTIONS_MARKED;
}

const char *capture_caveats(const Session *session)
{
    return session->dialect->capture->caveats(session);
}

bool capture_timing_needs_transactions(const Timing *timing)
{
    return timing->type != TIMING_INTERVAL || timing->commit_count > 0 || span_length(timing->block_span) > 0;
}

bool capture_member_needs_transactions(const Member *member)
{
    return member->state != MEMBER_DISABLED &&
           (member->structure != STRUCTURE_USER_COPY || member->reads_ccd);
}

bool capture_can_follow_without_writing(const Session *session)
{
    return session->dialect->capture && session->dialect->capture->counter;
}

bool capture_list_limits(Session *session, Arena *arena, TextList *limits, Error *error)
{
    const CaptureOps *capture = session->dialect->capture;
    return !capture || !capture->list_limits || capture->list_limits(session, arena, limits, error);
}

bool capture_read_row_transactions(Session *session, bool *by_row, Error *error)
{
    *by_row = false;
    return !capture_has_marked_transactions(session) || units_are_rows(session, by_row, error);
}

bool capture_set_row_transactions(Session *session, bool by_row, Error *error)
{
    return units_make_rows(session, by_row, error);
}

static bool sequence(Session *source, bool locked, int64_t *newest, Error *error)
{
    Arena arena = {0};
    const Pass *head = NULL;
    const bool ok = locked ? sequencer_pass_for(source, source, &arena, &head, error)
                           : sequencer_pass(source, &arena, &head, error);
    if (newest)
        *newest = ok && head ? head->synchpoint : 0;
    arena_free(&arena);
    return ok;
}

bool capture_catch_up(Session *source, int64_t *newest, Error *error)
{
    return sequence(source, false, newest, error);
}

bool capture_start_waiting_members(Session *source, Error *error)
{
    int64_t waiting = 0;
    return prune_controls_count_waiting(source, &waiting, error) &&
           (waiting == 0 || sequence(source, false, NULL, error));
}

bool capture_lock(Session *source, Error *error)
{
    return sequencer_begin(source, error);
}

bool capture_catch_up_locked(Session *source, int64_t *newest, Error *error)
{
    return sequence(source, true, newest, error);
}

bool capture_read_time(Session *source, int64_t position, int64_t *time, Error *error)
{
    return units_read_time(source, position, time, error);
}

bool capture_renew(Session *source, const NameList *tables, Error *error)
{
    Arena arena = {0};
    const bool ok = renewal_renew_stale(source, tables, &arena, error);
    arena_free(&arena);
    return ok;
}

bool capture_prune(Session *source, Error *error)
{
    return prune_changes(source, error);
}

bool capture_take_checksum(Session *source, const Name *table, Error *error)
{
    if (!source->dialect->capture->compare_rows)
        return true;
    Arena arena = {0};
    Registrations all;
    bool ok = registrations_read(source, &arena, &all, error);
    const Registration *registration = ok ? registrations_find(&all, table) : NULL;
    ok = ok && (!registration ||
                shapes_compare_rows(source, &(Capture){*table, registration->changes}, 1, &arena, error));
    arena_free(&arena);
    return ok;
}

bool capture_set_origin(Session *session, const SetKey *set, Error *error)
{
    Arena arena = {0};
    const bool ok =
        session->dialect->capture->set_origin(session, set ? set_key_identity(set, &arena) : NULL, error);
    arena_free(&arena);
    return ok;
}

bool capture_mark_rejected(Session *replica, int64_t position, Rejection code, Error *error)
{
    return unit_set_rejection(replica, position, code, error);
}

bool capture_locate_table(Session *source, const Registration *registration, Arena *arena, Name *table,
                          Error *error)
{
    TriggerLocation location = {0};
    const bool ok = lineage_locate(source, &registration->changes, arena, &location, error);
    *table = location.table;
    return ok;
}

const char *capture_find_blocking_table(const Session *session, const char *statement, Arena *arena)
{
    const CaptureOps *capture = session->dialect->capture;
    return capture && capture->hinders ? capture->hinders(statement, arena) : NULL;
}

bool capture_read_change_marker(Session *source, bool reads_ccd, Arena *arena, const char **marker,
                                Error *error)
{
    return units_read_change_marker(source, reads_ccd, arena, marker, error);
}

bool capture_sees_restore(Session *source, bool *restoring, Error *error)
{
    return restore_is_running(source, restoring, error);
}

Session *capture_hold_changes(const Context *ctx, Session *source)
{
    Session *holder = NULL;
    Error ignored = {0};
    if (source->dialect->is_marked && context_check_pool(source, &ignored) &&
        context_open_second(ctx, source, &holder, &ignored) && prune_hold(holder, &ignored))
        return holder;
    session_close(holder);
    error_clear(&ignored);
    return NULL;
}

bool capture_changes_are_held(Session *source, bool *held, Error *error)
{
    return prune_is_held(source, held, error);
}
