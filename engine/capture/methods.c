#include "engine/capture/methods.h"

#include "catalog/tables.h"
#include "engine/capture/capture.h"
#include "engine/capture/ccd_source.h"
#include "engine/capture/renewal.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/source_state.h"
#include "engine/capture/trigger_source.h"

static const SourceOps *const methods[] = {
    [CAPTURE_TRIGGERS] = &trigger_source,
    [CAPTURE_VIEW] = &trigger_source,
    [CAPTURE_NOTHING] = &trigger_source,
    [CAPTURE_CCD] = &ccd_source,
};

static bool read_control_rows(ChangeSource *source, Error *error)
{
    const SetKey *key = &source->subscription->key;
    Subscribers own;
    if (!registry_read(source->session, key, source->arena, &source->state->registry, error) ||
        !subscribers_read(source->session, key, source->arena, &own, error))
        return false;
    source->acknowledged = own.count > 0 ? own.items[0].synchpoint : 0;
    return true;
}

static bool needs_units(const SourceRequest *request)
{
    bool needs = capture_timing_needs_transactions(&request->subscription->set.timing);
    for (size_t i = 0; i < request->members->count; i++)
        needs = needs || capture_member_needs_transactions(&request->members->items[i]);
    return needs;
}

static void choose_sequencing(const SourceRequest *request, ChangeSource *source)
{
    Session *session = source->session;
    SourceState *state = source->state;
    session->is_target = session->is_target || request->two_way;
    state->needs_passes = !source_can_preview(source) || needs_units(request);
    state->previews = !state->needs_passes;
    if (state->needs_passes)
        session_hasten_writes(session);
}

static bool read_positions(ChangeSource *source, Error *error)
{
    Session *session = source->session;
    SourceState *state = source->state;
    if (state->needs_passes)
        return sequencer_pass(session, source->arena, &state->head, error) &&
               read_control_rows(source, error);
    return sequencer_prepare_preview(session, error) && session_begin(session, ACCESS_READ, error) &&
           session_end(session,
                       read_control_rows(source, error) &&
                           sequencer_preview(session, &state->registry.registrations, source->arena,
                                             &state->head, &state->previewed, error),
                       error);
}

/* Pruning does not wait for a disabled member, so it needs a load when it is enabled again. */
static bool release_member(const ChangeSource *source, const Member *member, Error *error)
{
    const PruneControl *row = source_prune_control(source, member);
    return !row || row->synchpoint == NO_NUMBER ||
           prune_control_set_start(source->session, &source->subscription->key, &member->target, NO_NUMBER,
                                   error);
}

static bool add_member(const SourceRequest *request, ChangeSource *source, const Member *member, Error *error)
{
    const Registered registered = registry_find(&source->state->registry, &member->source);
    const PruneControl *row = source_prune_control(source, member);
    const bool is_registered = registered.registration && registered.extension && source->state->head;
    const char *table = session_show(source->session, &member->source, source->arena);
    if (!is_registered || !row || !name_equal(&row->source, &member->source)) {
        source->lacks_table = true;
        error_set(error, MSG_NO_SUBSCRIPTION,
                  is_registered ? "%s has no row in " PRUNE_CONTROL_TABLE " on %s"
                                : "%s is not registered on %s",
                  table, source->session->address.label);
        return FAIL_ADVISING(error, "Remove the member, or set it up and load it anew with: %s",
                             subscription_command(source->subscription, "set refresh", source->arena));
    }
    const SourceOps *method = methods[registered.extension->capture];
    if (source->members.count > 0 && method != source->ops) {
        error_set(error, MSG_OTHER_SOURCE,
                  "the set reads both a CCD and another kind of source, and %s is the odd one", table);
        return FAIL_ADVISING(error, "Move that member to a set of its own.");
    }
    if (request->two_way && registered_kind(registered) != SOURCE_CAPTURED) {
        error_set(error, MSG_NOT_TWO_WAY, "%s has a replica, and no longer has triggers", table);
        return FAIL_ADVISING(error, "Alter its registration back to CAPCOL(*ALL).");
    }
    source->ops = method;
    *LIST_PUSH(source->arena, source->members) = (SourceMember){.member = member,
                                                                .registered = registered,
                                                                .kind = registered_kind(registered),
                                                                .start = row->synchpoint,
                                                                .joined = row->joined};
    return true;
}

static bool add_members(const SourceRequest *request, ChangeSource *source, Error *error)
{
    source->members.count = 0;
    for (size_t i = 0; i < request->members->count; i++) {
        const Member *member = &request->members->items[i];
        const bool disabled = member->state == MEMBER_DISABLED;
        source->failed_member = disabled ? NULL : member;
        if (!(disabled ? release_member(source, member, error) : add_member(request, source, member, error)))
            return false;
    }
    source->failed_member = NULL;
    return true;
}

/*
 * A set that takes a snapshot in every cycle always runs to the newest commit, which no internal CCD has
 * reached.
 */
static void find_ccd_readers(ChangeSource *source)
{
    bool may_read_internal = true;
    for (size_t i = 0; i < source->members.count; i++)
        may_read_internal = may_read_internal && source->members.items[i].kind == SOURCE_CAPTURED &&
                            source->members.items[i].member->structure != STRUCTURE_BASE_AGGREGATE;
    for (size_t i = 0; i < source->members.count; i++) {
        SourceMember *each = &source->members.items[i];
        each->reads_ccd = each->kind == SOURCE_CCD || (may_read_internal && each->member->reads_ccd &&
                                                       each->registered.registration->ccd.name);
        source->reads_ccd = source->reads_ccd || each->reads_ccd;
    }
}

static bool check_history(const SourceRequest *request, ChangeSource *source, Error *error)
{
    if (request->progress && !source->ops->has_history(source, request->progress, &source->history, error))
        return false;
    if (source->history != HISTORY_REPLACED || request->may_restart)
        return true;
    error_set(
        error, MSG_SOURCE_REPLACED,
        "the source %s no longer has the history that the target was made from: it was restored or replaced",
        source->session->address.label);
    return FAIL_ADVISING(error,
                         "The target may be the last good copy, and is left alone. To overwrite it, run: %s",
                         subscription_command(source->subscription, "set refresh", source->arena));
}

/* The tables are checked after the sequencing pass, so that any DDL before its last commit is seen.
 * Installing the triggers again changes the control rows, which are then read again. */
bool source_open(const SourceRequest *request, Arena *arena, ChangeSource *source, Error *error)
{
    SourceState *state = ARENA_NEW(arena, SourceState);
    state->continuous = request->continuous;
    if (request->earlier)
        state->renewals = request->earlier->renewals;
    state->earlier_renewals = state->renewals.count;
    *source = (ChangeSource){.subscription = request->subscription,
                             .session = request->subscription->source,
                             .arena = arena,
                             .state = state};
    choose_sequencing(request, source);
    for (bool rows_changed = true; rows_changed;) {
        if (!log_may_continue(source->session->log, error) || !read_positions(source, error) ||
            !add_members(request, source, error))
            return false;
        if (source->members.count == 0)
            return true;
        if (!check_history(request, source, error))
            return false;
        if (!renewal_check_members(source, &rows_changed, error)) {
            source->lacks_table = error->id == MSG_NO_TABLE;
            return false;
        }
    }
    find_ccd_readers(source);
    for (size_t i = 0; source->session->dry_run && i < state->renewals.count; i++)
        source->only_shown = source->only_shown || state->renewals.items[i].kept;
    return true;
}

bool source_require_unaltered(const ChangeSource *source, Error *error)
{
    return source_check_plans(source, source->session, error);
}
