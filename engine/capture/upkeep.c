#include "engine/capture/upkeep.h"

#include "engine/capture/registration.h"
#include "engine/capture/shape.h"

static bool is_among(const NameList *tables, const Name *table)
{
    for (size_t i = 0; tables && i < tables->count; i++)
        if (name_equal(&tables->items[i], table))
            return true;
    return !tables;
}

/* A replica's own changes would be lost with its change table, so it lets an ALTER pass that may have done no
 * harm. */
static bool is_replica(const Interests *interests, const Name *table)
{
    for (size_t i = 0; i < interests->count; i++)
        if (interests->items[i].target_structure == STRUCTURE_USER_TABLE &&
            name_equal(&interests->items[i].source, table))
            return true;
    return false;
}

bool upkeep_renew(Session *source, const NameList *tables, Arena *arena, Error *error)
{
    Registrations registrations;
    Extensions extensions;
    Interests interests;
    if (!registrations_read(source, arena, &registrations, error) ||
        !interests_read(source, NULL, arena, &interests, error) ||
        !extensions_read(source, arena, &extensions, error))
        return false;
    Capture *captures = ARENA_ARRAY(arena, Capture, registrations.count);
    const char **shapes = ARENA_ARRAY(arena, const char *, registrations.count);
    size_t count = 0;
    for (size_t i = 0; i < registrations.count; i++) {
        const Registration *registration = &registrations.items[i];
        if (registration->changes.name && is_among(tables, &registration->source))
            captures[count++] = (Capture){registration->source, registration->changes};
    }
    if (!shapes_compare_rows(source, captures, count, arena, error) ||
        !shapes_read(source, captures, count, arena, shapes, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const Extension *stored = extensions_find(&extensions, &captures[i].source);
        const char *cause = stored && shapes[i] ? shape_find_gap(stored->shape, shapes[i]) : NULL;
        if (!cause && !tables && stored && shapes[i] && !is_replica(&interests, &stored->source) &&
            shape_hides_alteration(stored->shape, shapes[i]))
            cause = "the table may have been altered in a way that its definition does not show";
        if (!cause && shapes[i] && shape_needs_upgrade(shapes[i]) &&
            !registration_upgrade(source, &captures[i].source, error))
            return false;
        if (!cause)
            continue;
        if (!registration_renew(source, stored, error))
            return false;
        log_warning(source->log, MSG_CAPTURE_RENEWED, "The registration of %s was renewed: %s.",
                    session_show(source, &stored->source, arena), cause);
    }
    return true;
}

bool upkeep_note_activity(Session *source, const Capture *captures, size_t count, Arena *arena, Error *error)
{
    Extensions extensions;
    const char **shapes = ARENA_ARRAY(arena, const char *, count);
    if (!extensions_read(source, arena, &extensions, error) ||
        !shapes_read(source, captures, count, arena, shapes, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const Extension *stored = extensions_find(&extensions, &captures[i].source);
        if (stored && shapes[i] && !text_equal(stored->shape, shapes[i]) &&
            shape_same_table(stored->shape, shapes[i]) && !shape_find_gap(stored->shape, shapes[i]) &&
            !extension_set_shape(source, stored, shapes[i], error))
            return false;
    }
    return true;
}
