#include "engine/setup/sources.h"

#include "catalog/source.h"
#include "engine/capture/capture.h"
#include "engine/capture/plain_capture.h"
#include "engine/capture/registration.h"
#include "engine/sql/naming.h"

bool sources_find_registration(Session *source, const char *table, Arena *arena,
                               const Registration **registration, Error *error)
{
    const TypedName typed = naming_parse(table, arena);
    Registrations all;
    NameList names = {0};
    size_t index = NOT_FOUND;
    if (!registrations_read(source, arena, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++)
        *LIST_PUSH(arena, names) = all.items[i].source;
    if (!naming_find(source, &names, &typed, &index, error))
        return false;
    if (index == NOT_FOUND) {
        error_set(error, MSG_NOT_REGISTERED, "%s is not registered on %s", table, source->address.label);
        return FAIL_ADVISING(error,
                             "'dpr register list' shows what is, and 'dpr register add' registers a table.");
    }
    *registration = &all.items[index];
    return true;
}

void sources_announce_triggers(Session *source, size_t tables)
{
    const char *caveats = capture_caveats(source);
    log_notice(source->log, MSG_SOURCE_CAVEAT, "%zu table%s of %s got triggers that record each change.%s%s",
               tables, text_plural((int64_t)tables), source->address.label, caveats ? " " : "",
               caveats ? caveats : "");
    plain_capture_announce_limits(source);
}

void sources_announce_writes(const Subscription *subscription, const Member *member)
{
    const Session *source = subscription->source;
    if (!source || !capture_can_follow_without_writing(source))
        return;
    const char *reason =
        same_database(source, subscription->control)                          ? "holds its control tables"
        : subscription->target && same_database(source, subscription->target) ? "is also its target"
        : member && member->structure == STRUCTURE_REPLICA ? "takes the changes of its replica"
        : (member && capture_member_needs_transactions(member)) ||
                capture_timing_needs_transactions(&subscription->set.timing)
            ? "must store where its transactions end"
            : NULL;
    if (reason)
        log_notice(source->log, MSG_SOURCE_CAVEAT,
                   "This set writes to %s in each cycle, because that file %s. An application's transaction "
                   "that reads "
                   "before it writes should start with BEGIN IMMEDIATE.",
                   source->address.label, reason);
}

/* A table that was registered for a view stays registered for as long as a member reads it. */
static bool release_view_tables(Session *source, const RegistrationExts *extensions, const NameList *tables,
                                Arena *arena, Error *error)
{
    bool any = false;
    for (size_t i = 0; i < tables->count; i++) {
        const RegistrationExt *extension = extensions_find(extensions, &tables->items[i]);
        any = any || (extension && extension->added_by == ADDED_BY_VIEW);
    }
    return !any || (capture_lock(source, error) &&
                    session_end(source, views_release_tables(source, tables, arena, error), error));
}

bool sources_release(Session *source, const NameList *tables, Error *error)
{
    Arena arena = {0};
    RegistrationExts extensions;
    PruneControls prune_controls;
    bool ok = extensions_read(source, &arena, &extensions, error) &&
              prune_controls_read(source, NULL, &arena, &prune_controls, error);
    for (size_t t = 0; ok && t < tables->count; t++) {
        const Name *table = &tables->items[t];
        const RegistrationExt *extension = extensions_find(&extensions, table);
        bool unused =
            extension && extension->added_by == ADDED_BY_REPLICATE && names_find(tables, table) == t;
        for (size_t i = 0; unused && i < prune_controls.count; i++)
            unused = !name_equal(&prune_controls.items[i].source, table);
        ok = !unused || registration_remove(source, table, error);
    }
    ok = ok && release_view_tables(source, &extensions, tables, &arena, error);
    arena_free(&arena);
    return ok;
}
