#include "engine/capture/source_state.h"

#include "engine/capture/prune.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/shape.h"

bool source_can_preview(const ChangeSource *source)
{
    return source->session->dialect->capture->counter && !source->session->is_target;
}

const PruneControl *source_prune_control(const ChangeSource *source, const Member *member)
{
    return prune_controls_find(&source->state->registry.prune_controls, &member->target);
}

const char *source_find_renewal(const ChangeSource *source, const Name *table)
{
    for (size_t i = source->state->renewals.count; i-- > 0;)
        if (name_equal(&source->state->renewals.items[i].table, table))
            return source->state->renewals.items[i].cause;
    return NULL;
}

static bool read_previewed(ChangeSource *source, Session *session, Error *error)
{
    SourceState *state = source->state;
    Registrations *all = &state->registry.registrations;
    return registrations_read(session, source->arena, all, error) &&
           sequencer_preview(session, all, source->arena, &state->head, &state->previewed, error);
}

bool source_read_registrations(ChangeSource *source, Session *session, Error *error)
{
    Registrations *all = &source->state->registry.registrations;
    if (!(source->state->previews ? session_begin(session, ACCESS_READ, error) &&
                                        session_end(session, read_previewed(source, session, error), error)
                                  : registrations_read(session, source->arena, all, error)))
        return false;
    for (size_t i = 0; i < source->members.count; i++) {
        SourceMember *each = &source->members.items[i];
        const Registration *now = registrations_find(all, &each->member->source);
        each->registered.registration = now ? now : each->registered.registration;
    }
    return true;
}

const Registration *source_slowest_ccd(const ChangeSource *source)
{
    const Registration *slowest = NULL;
    for (size_t i = 0; i < source->members.count; i++) {
        const Registration *registration = source->members.items[i].registered.registration;
        if (source->members.items[i].reads_ccd &&
            (!slowest || registration->synchpoint < slowest->synchpoint))
            slowest = registration;
    }
    return slowest;
}

const char *source_find_ccd_gap(const SourceMember *member, int64_t from)
{
    return from < member->registered.registration->ccd_old_synchpoint
               ? "the CCD that it reads was loaded anew"
               : NULL;
}

static const Capture *list_captures(const ChangeSource *source)
{
    const size_t count = source->members.count;
    Capture *captures = ARENA_ARRAY(source->arena, Capture, count);
    for (size_t i = 0; i < count; i++) {
        const SourceMember *each = &source->members.items[i];
        captures[i] = (Capture){each->member->source, each->registered.registration->changes};
    }
    return captures;
}

/* The plans were made before the reader took its locks, and an outdated plan could leave a column out. */
static bool check_shapes(const ChangeSource *source, Session *reader, bool strictly, Error *error)
{
    const char **shapes = ARENA_ARRAY(source->arena, const char *, source->members.count);
    if (!shapes_peek(reader, list_captures(source), source->members.count, source->arena, shapes, error))
        return false;
    for (size_t i = 0; i < source->members.count; i++) {
        const SourceMember *each = &source->members.items[i];
        const char *planned = each->schema_version;
        if (shapes[i] && !shape_find_gap(planned, shapes[i]) &&
            (!strictly || (shape_same_part(planned, shapes[i], SHAPE_DEFINITION) &&
                           !shape_hides_alteration(planned, shapes[i]))))
            continue;
        error_set(error, MSG_TABLE_ALTERED, "the source table %s was altered while the refresh started",
                  each->member->source.name);
        error->kind = ERROR_BUSY;
        return FAIL_ADVISING(error, "Run the command again.");
    }
    return true;
}

bool source_check_plans(const ChangeSource *source, Session *reader, Error *error)
{
    return check_shapes(source, reader, false, error);
}

bool source_check_unaltered(const ChangeSource *source, Session *reader, Error *error)
{
    return check_shapes(source, reader, true, error);
}

bool source_fail_ccd_reset(Error *error)
{
    error_set(error, MSG_CONCURRENT_WRITE, "a CCD that the set reads was reset while the cycle started");
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run the command again.");
}

static bool confirm_member(const Registry *now, MemberRead *read, Error *error)
{
    const Registered registered = registry_find(now, &read->member->member->source);
    const Registration *registration = registered.registration;
    if (!registration || !registered.extension ||
        (read->table->kind == SOURCE_CCD ? registration->ccd_old_synchpoint : registration->old_synchpoint) >
            read->from) {
        read->gap = CHANGES_DISCARDED;
        return true;
    }
    if (text_equal(registered.extension->shape, read->member->schema_version))
        return true;
    error_set(error, MSG_TABLE_ALTERED, "the registration of %s was altered while its changes were read",
              registration->source.name);
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run the command again.");
}

/*
 * Pruning and renewal both raise the oldest synchpoint as they discard changes, so one read afterwards
 * detects either.
 */
bool source_confirm(const ChangeSource *source, MemberRead *reads, size_t count, Error *error)
{
    Arena arena = {0};
    Registry now = {0};
    bool ok = registrations_read(source->session, &arena, &now.registrations, error) &&
              extensions_read(source->session, &arena, &now.extensions, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = reads[i].table->kind == SOURCE_VIEW || confirm_member(&now, &reads[i], error);
    arena_free(&arena);
    return ok;
}

static bool store_acknowledgement(ChangeSource *source, const ProgressRow *progress, Error *error)
{
    for (size_t i = 0; i < source->members.count; i++) {
        const SourceMember *each = &source->members.items[i];
        if (!each->joined &&
            !prune_control_set_joined(source->session, source_prune_control(source, each->member), error))
            return false;
    }
    return source->acknowledged == progress->synchpoint ||
           subscriber_advance(source->session, &source->subscription->key, progress->synchpoint,
                              progress->synchtime, error);
}

/* Only changes that a pass has stored can be pruned. */
static bool acknowledge_previewed(ChangeSource *source, const ProgressRow *progress, Error *error)
{
    Session *session = source->session;
    const Pass *head = NULL;
    bool is_current = source->acknowledged == progress->synchpoint;
    for (size_t i = 0; i < source->members.count; i++)
        is_current = is_current && source->members.items[i].joined;
    return is_current || (sequencer_begin(session, error) &&
                          session_end(session,
                                      sequencer_pass_for(session, session, source->arena, &head, error) &&
                                          store_acknowledgement(source, progress, error),
                                      error));
}

/* The set's next changes should not wait for this. */
bool source_acknowledge(ChangeSource *source, const ProgressRow *progress, Error *error)
{
    Session *session = source->session;
    const WriteTiming timing = session->write_timing;
    session->write_timing = timing == WRITES_WHEN_IDLE ? WRITES_IF_IDLE : timing;
    const bool ok = (source->state->previews ? acknowledge_previewed(source, progress, error)
                                             : store_acknowledgement(source, progress, error)) &&
                    prune_changes(session, error);
    session->write_timing = timing;
    return ok;
}

/* Pruning takes the same lock, so it sees any start that is set under it. It must let the reader in. */
bool source_hold_position(ChangeSource *source, Error *error)
{
    Session *session = source->session;
    const WriteTiming timing = session->write_timing;
    session->write_timing = WRITES_AT_ONCE;
    const bool ok = sequencer_begin(session, error);
    session->write_timing = timing;
    return ok;
}

bool source_set_start(const ChangeSource *source, const SourceMember *member, int64_t position, bool if_unset,
                      Error *error)
{
    return (if_unset ? prune_control_ensure_start : prune_control_set_start)(
        source->session, &source->subscription->key, &member->member->target, position, error);
}

/*
 * An engine may count ALTER statements only for the whole server, and those of a load are then counted with
 * the application's. Each table that has not changed itself gets the new count in its stored shape.
 */
bool source_note_own_ddl(const ChangeSource *source, const Session *target, Error *error)
{
    Session *session = source->session;
    RegistrationExts extensions;
    const char **shapes = ARENA_ARRAY(source->arena, const char *, source->members.count);
    if (!session->dialect->ddl_commits || session->dialect != target->dialect || !session->dialect->capture)
        return true;
    if (!extensions_read(session, source->arena, &extensions, error) ||
        !shapes_read(session, list_captures(source), source->members.count, source->arena, shapes, error))
        return false;
    for (size_t i = 0; i < source->members.count; i++) {
        const RegistrationExt *stored =
            extensions_find(&extensions, &source->members.items[i].member->source);
        if (stored && shapes[i] && !text_equal(stored->shape, shapes[i]) &&
            shape_same_table(stored->shape, shapes[i]) && !shape_find_gap(stored->shape, shapes[i]) &&
            !extension_set_shape(session, stored, shapes[i], error))
            return false;
    }
    return true;
}

bool source_hold_changes(const ChangeSource *source, Error *error)
{
    for (size_t i = 0; i < source->members.count; i++) {
        const SourceMember *each = &source->members.items[i];
        const PruneControl *row = source_prune_control(source, each->member);
        if (row->reads_ccd && !each->reads_ccd && !prune_control_hold_changes(source->session, row, error))
            return false;
    }
    return true;
}
