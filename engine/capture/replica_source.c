#include "engine/capture/replica_source.h"

#include "catalog/units.h"
#include "engine/capture/registration.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/shape.h"

enum {
    MOST_LOCK_ATTEMPTS = 100
};

bool replica_source_read(Session *replica, const SetKey *set, Arena *arena, ReplicaSource *source,
                         Error *error)
{
    *source = (ReplicaSource){.session = replica, .arena = arena, .newest = NO_NUMBER};
    if (!pass_read_head(replica, arena, &source->head, error))
        return false;
    source->newest = source->head ? source->head->synchpoint : NO_NUMBER;
    return registry_read(replica, set, arena, &source->registry, error);
}

bool replica_source_has_history(const ReplicaSource *source, const ProgressRow *progress, bool *has,
                                Error *error)
{
    const Pass *pass = NULL;
    if (!pass_read_containing(source->session, progress->mark.pass, source->arena, &pass, error))
        return false;
    *has = pass && text_equal(pass->token, progress->mark.token) &&
           text_equal(source->head->incarnation, progress->mark.incarnation);
    return true;
}

void replica_source_locate(const ReplicaSource *source, int64_t position, ProgressRow *progress)
{
    const Pass *head = source->head;
    progress->synchpoint = head ? position : NO_NUMBER;
    if (!head)
        return;
    progress->synchtime = head->synchtime;
    progress->mark = (SourceMark){head->incarnation, head->synchpoint, head->token};
}

bool replica_source_has_member(const ReplicaSource *source, const Member *member)
{
    return prune_controls_find(&source->registry.prune_controls, &member->source) != NULL;
}

/* Describes only the member's columns, because the table may have gained one that its change table lacks. */
bool replica_source_describe(const ReplicaSource *source, const Member *member, const Mapping *upload,
                             ReplicaTable *table)
{
    const PruneControl *row = prune_controls_find(&source->registry.prune_controls, &member->source);
    const Registered registered = registry_find(&source->registry, &member->target);
    const Registration *registration = registered.registration;
    if (!row || row->synchpoint <= 0 || !registration || !registered.extension ||
        registered_kind(registered) != SOURCE_CAPTURED)
        return false;
    const SourceTable all = {.columns = registration_columns(source->session, upload->from, registration,
                                                             registered.extension, source->arena)};
    SourceTable chosen = {.session = source->session,
                          .kind = SOURCE_CAPTURED,
                          .table = upload->from,
                          .changes_in = registration->changes};
    for (size_t i = 0; i < upload->columns.count; i++) {
        const CapturedColumn *column = source_table_column(&all, upload->columns.items[i].from->name, false);
        if (!column)
            return false;
        *LIST_PUSH(source->arena, chosen.columns) = *column;
    }
    *table =
        (ReplicaTable){chosen, row->synchpoint, registration->old_synchpoint, registration->new_synchpoint};
    return true;
}

/* A login that may not do this cannot renew the triggers either. */
static bool settle_old_columns(const ReplicaSource *source, const Capture *capture, Error *error)
{
    Session *replica = source->session;
    const Registered found = registry_find(&source->registry, &capture->source);
    const RegisteredTable registered = {.source = replica,
                                        .arena = source->arena,
                                        .table = capture->source,
                                        .registration = found.registration,
                                        .extension = found.extension};
    if (!replica->dialect->capture->settle || replica->dry_run ||
        reshape_settle_old_columns(&registered, error))
        return true;
    if (error->kind != ERROR_PERMISSION)
        return false;
    error_clear(error);
    return true;
}

bool replica_source_check(const ReplicaSource *source, ReplicaCheck *checks, size_t count, Error *error)
{
    Session *replica = source->session;
    Capture *captures = ARENA_ARRAY(source->arena, Capture, count);
    const char **shapes = ARENA_ARRAY(source->arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        captures[i] = (Capture){checks[i].name, checks[i].table->table.changes_in};
    if (!shapes_compare_rows(replica, captures, count, source->arena, error) ||
        !shapes_read(replica, captures, count, source->arena, shapes, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const RegistrationExt *stored = extensions_find(&source->registry.extensions, &captures[i].source);
        checks[i].is_missing = !shapes[i];
        checks[i].gap = shapes[i] ? shape_find_gap(stored->shape, shapes[i]) : "the table is missing";
        if (checks[i].gap && shapes[i] && !shape_needs_upgrade(shapes[i]) &&
            !settle_old_columns(source, &captures[i], error))
            return false;
        if (checks[i].gap)
            continue;
        if ((!text_equal(stored->shape, shapes[i]) &&
             !extension_set_shape(replica, stored, shapes[i], error)) ||
            (shape_needs_upgrade(shapes[i]) && !registration_upgrade(replica, &captures[i].source, error)))
            return false;
    }
    return true;
}

/* The master will store the replica's last pass, so that pass commits on a second connection, whatever
 * becomes of the caller's transaction. */
static bool lock_tables(const Context *ctx, Session *replica, Mappings downloads, Arena *arena, Error *error)
{
    Session *second = NULL;
    const Pass *head = NULL;
    for (size_t i = 0; i < downloads.count; i++)
        if (!session_lock(replica, downloads.items[i]->to, LOCK_TO_CAPTURE, error))
            return FAIL_IN(error, "waiting for the writers of %s", downloads.items[i]->label);
    if (downloads.count == 0)
        return true;
    if (!context_open_reader(ctx, replica, &second, error))
        return false;
    const bool ok = sequencer_pass(second, arena, &head, error);
    context_close_reader(replica, second);
    return ok;
}

/*
 * No second connection can write here. So a pass is committed and the lock is taken again at once, until no
 * writer has come between.
 */
static bool lock_single_writer(Session *replica, Arena *arena, Error *error)
{
    for (int attempt = 0; attempt < MOST_LOCK_ATTEMPTS; attempt++) {
        const Pass *before = NULL;
        const Pass *after = NULL;
        if (!session_begin(replica, ACCESS_WRITE, error))
            return false;
        const bool ok = pass_read_head(replica, arena, &before, error) &&
                        sequencer_pass_for(replica, replica, arena, &after, error);
        if (ok && (!after || (before && before->synchpoint == after->synchpoint)))
            return true;
        if (!session_end(replica, ok, error))
            return false;
    }
    error_set(error, MSG_CONCURRENT_WRITE, "the writers of %s never pause", replica->address.label);
    error->kind = ERROR_BUSY;
    return false;
}

bool replica_source_lock(const Context *ctx, Session *replica, Mappings downloads, Error *error)
{
    Arena arena = {0};
    bool ok = false;
    if (replica->dialect->single_writer)
        ok = lock_single_writer(replica, &arena, error);
    else if (session_begin(replica, ACCESS_WRITE, error) &&
             !(ok = lock_tables(ctx, replica, downloads, &arena, error)))
        session_rollback(replica);
    arena_free(&arena);
    return ok;
}
