#include "engine/capture/inspect.h"

#include "catalog/tables.h"
#include "catalog/units.h"
#include "engine/capture/lineage.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/shape.h"

bool inspect_history(Inspection *source, const ProgressRow *progress, bool *has, Error *error)
{
    Session *session = source->session;
    const char *incarnation = NULL;
    /* The positions of a CCD belong to no pass. */
    *has = true;
    if (!progress->mark.token)
        return true;
    if (!pass_read_head(session, source->arena, &source->head, error) ||
        !sequencer_has_history(session, progress, source->arena, has, error) ||
        !session_query_text(session, source->arena, &incarnation, error, "SELECT (%s) FROM %C",
                            changes_incarnation(session), SERVER_TABLE))
        return false;
    *has = *has && text_equal(incarnation, progress->mark.incarnation);
    return true;
}

bool inspect_table(const Inspection *source, const Name *table, bool strict, const char **gap, Error *error)
{
    const Registered registered = registry_find(&source->registry, table);
    const char *shape = NULL;
    *gap = "its changes are no longer captured";
    if (!registered.registration || !registered.extension)
        return true;
    if (!shapes_peek(source->session,
                     &(Capture){registered.registration->source, registered.registration->changes}, 1,
                     source->arena, &shape, error))
        return false;
    *gap = shape ? shape_find_gap(registered.extension->shape, shape) : "the table was dropped or renamed";
    if (strict && shape && !*gap && shape_hides_alteration(registered.extension->shape, shape))
        *gap = "the table was altered";
    if (!*gap && registered.extension->unsettled != NO_NUMBER)
        *gap = "the table was altered, and its capture has not followed that in full";
    return true;
}

bool inspect_view(const Inspection *source, const Name *view, int64_t from, const char **gap, bool *changed,
                  Error *error)
{
    Session *session = source->session;
    const Registered registered = registry_find(&source->registry, view);
    const NameList bases = registration_base_tables(registered.extension, source->arena);
    NameList change_tables = {0};
    NameList unsequenced = {0};
    const char *horizon = NULL;
    *gap = NULL;
    for (size_t i = 0; i < bases.count; i++) {
        const Registration *base = registrations_find(&source->registry.registrations, &bases.items[i]);
        if (!inspect_table(source, &bases.items[i], true, gap, error))
            return false;
        if (*gap || !base)
            return true;
        *LIST_PUSH(source->arena, change_tables) = base->changes;
    }
    if (source->head &&
        !(session_query_text(session, source->arena, &horizon, error, "%s",
                             session->dialect->capture->horizon) &&
          changes_find(
              session, &change_tables,
              (Horizons){sequencer_horizon_after(session, source->head, from, source->arena), horizon},
              source->arena, &unsequenced, error)))
        return false;
    *changed = unsequenced.count > 0 ||
               registered_view_changed_since(registered, &source->registry.registrations, from);
    return true;
}

const char *inspect_unfollowed_ddl(const Inspection *source, const Member *member, int64_t from,
                                   bool allows_new_columns)
{
    const Registered registered = registry_find(&source->registry, &member->source);
    if (registered_kind(registered) == SOURCE_CCD)
        return NULL;
    const Lineage earlier = lineage_unpack(member->lineage, source->arena);
    const Lineage now = lineage_unpack(registered.extension->lineage, source->arena);
    bool same = earlier.count == 0 || now.count == 0 || earlier.count == now.count || allows_new_columns;
    for (size_t i = 0; same && now.count > 0 && i < earlier.count; i++) {
        const LineageColumn *column = lineage_find(&now, earlier.items[i].name);
        same = column && text_equal(earlier.items[i].id, column->id);
    }
    return same && from >= registered.extension->rewrite_synchpoint
               ? NULL
               : "the table was altered, and Apply has yet to follow that";
}

/* Pruning does not wait for the readers of an internal CCD, which then has what was pruned. */
bool inspect_retention(const Inspection *source, const Member *member, const SourceTable *table,
                       int64_t *from, SourceTable *ccd, const char **gap, Error *error)
{
    const Registered registered = registry_find(&source->registry, &member->source);
    const Registration *registration = registered.registration;
    const bool staged = registered_kind(registered) == SOURCE_CCD;
    *gap = NULL;
    if (*from >= (staged ? registration->ccd_old_synchpoint : registration->old_synchpoint))
        return true;
    if (staged || !registration->ccd.name || !member->reads_ccd || *from < registration->ccd_old_synchpoint ||
        registration->synchpoint < registration->old_synchpoint) {
        *gap = staged ? "the CCD that it reads was loaded anew" : CHANGES_DISCARDED;
        return true;
    }
    SourceTable in_snapshot = *table;
    in_snapshot.session = source->session;
    *from = registration->synchpoint;
    return source_describe_ccd(&in_snapshot, registered, source->arena, ccd, error);
}

bool inspect_registrations(Session *source, const Registrations *registrations,
                           const RegistrationExts *extensions, Arena *arena, CaptureState **states,
                           Error *error)
{
    const size_t count = registrations->count;
    Capture *captures = ARENA_ARRAY(arena, Capture, count);
    const char **shapes = ARENA_ARRAY(arena, const char *, count);
    *states = ARENA_ARRAY(arena, CaptureState, count);
    for (size_t i = 0; i < count; i++)
        captures[i] = (Capture){registrations->items[i].source, registrations->items[i].changes};
    if (!shapes_peek(source, captures, count, arena, shapes, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const RegistrationExt *stored = extensions_find(extensions, &captures[i].source);
        CaptureState *state = &(*states)[i];
        *state = (CaptureState){.is_missing = !shapes[i], .storage = captures[i].changes};
        if (!shapes[i] || !stored)
            continue;
        state->gap = captures[i].changes.name ? shape_find_gap(stored->shape, shapes[i]) : NULL;
        state->needs_upgrade = !state->gap && shape_needs_upgrade(shapes[i]);
    }
    return true;
}

bool inspect_count_changes(Session *source, const CaptureState *state, int64_t *count, Error *error)
{
    return session_query_integer(source, count, error, "SELECT count(*) FROM %T WHERE " IS_CHANGE,
                                 &state->storage);
}
