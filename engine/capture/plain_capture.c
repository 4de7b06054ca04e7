#include "engine/capture/plain_capture.h"

#include "catalog/store.h"
#include "catalog/tables.h"
#include "engine/capture/capture.h"
#include "engine/capture/registration.h"

bool plain_capture_suits(const Member *member, const Mapping *mapping)
{
    if (member->structure != STRUCTURE_USER_COPY || mapping->where || mapping_has_metadata(mapping))
        return false;
    const Index *key = table_key(mapping->from);
    size_t count = 0;
    if (!key || !key->primary)
        return true;
    for (size_t i = mapping->tag.column ? 1 : 0; i < mapping->columns.count; i++) {
        const MappedColumn *mapped = &mapping->columns.items[i];
        if (mapped->identifies && (mapped->sql || !index_has_column(key, mapped->from->name)))
            return false;
        count += mapped->identifies;
    }
    return count == key->terms.count;
}

static bool store_need(Session *source, const SetKey *set, const PlainNeed *need, const PruneControls *all,
                       Error *error)
{
    for (size_t i = 0; i < all->count; i++) {
        PruneControl *row = &all->items[i];
        if (!set_key_equal(&row->set, set) || !name_equal(&row->target, &need->target) ||
            row->plain_copy == need->is_plain)
            continue;
        row->plain_copy = need->is_plain;
        return prune_control_set_plain(source, row, error);
    }
    return true;
}

static bool fit(Session *source, const SetKey *set, const PlainNeed *needs, size_t count, Arena *arena,
                bool *changed, Error *error)
{
    PruneControls all;
    Registry registry = {0};
    if (!prune_controls_read(source, NULL, arena, &all, error) ||
        !registrations_read(source, arena, &registry.registrations, error) ||
        !extensions_read(source, arena, &registry.extensions, error))
        return false;
    for (size_t n = 0; n < count; n++)
        if (!store_need(source, set, &needs[n], &all, error))
            return false;
    for (size_t n = 0; n < count; n++) {
        const Registered table = registry_find(&registry, &needs[n].source);
        if (!table.registration || !table.extension || !table.registration->changes.name)
            continue;
        bool plain = needs[n].is_plain && !table.registration->disable_refresh;
        for (size_t i = 0; plain && i < all.count; i++)
            plain = all.items[i].plain_copy || !name_equal(&all.items[i].source, &needs[n].source);
        if (plain != (table.extension->plain_through == STILL_PLAIN) &&
            !registration_set_plain(source, &needs[n].source, plain, changed, error))
            return false;
    }
    return true;
}

bool plain_capture_fit(Session *source, const SetKey *set, const PlainNeed *needs, size_t count,
                       bool *changed, Error *error)
{
    const CaptureOps *capture = source->dialect->capture;
    if (!capture || !capture->replace_triggers || source->dry_run)
        return true;
    Arena arena = {0};
    const bool ok = fit(source, set, needs, count, &arena, changed, error);
    arena_free(&arena);
    return ok;
}

void plain_capture_announce_limits(Session *source)
{
    Arena arena = {0};
    TextList limits = {0};
    Error error = {0};
    if (!capture_list_limits(source, &arena, &limits, &error))
        log_error(source->log, SEVERITY_WARNING, &error);
    for (size_t i = 0; i < limits.count; i++)
        log_notice(source->log, MSG_SOURCE_CAVEAT, "%s", limits.items[i]);
    error_clear(&error);
    arena_free(&arena);
}
