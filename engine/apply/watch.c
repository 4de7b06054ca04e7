#include "engine/apply/watch.h"

#include "engine/capture/lineage.h"
#include "engine/capture/offer.h"
#include "engine/capture/registration.h"
#include "engine/capture/shape.h"

typedef struct Watched {
    Origin origin;
    const Member *member; /* the first that needs it */
    bool is_base;         /* of a view */
} Watched;

typedef struct WatchList {
    Watched *items;
    size_t count;
} WatchList;

const char *renewals_find(const Renewals *renewals, const Name *table)
{
    for (size_t i = 0; i < renewals->count; i++)
        if (name_equal(&renewals->items[i].table, table))
            return renewals->items[i].cause;
    return NULL;
}

static bool renew(Cycle *cycle, const Extension *stale, const char *cause, Renewals *renewals, Error *error)
{
    Session *source = cycle->subscription->source;
    const char *table = session_show(source, &stale->source, &cycle->arena);
    if (renewals->count > 2 * cycle->lanes.count && renewals_find(renewals, &stale->source)) {
        error_set(error, MSG_SQL, "%s keeps being altered", table);
        error->kind = ERROR_BUSY;
        return false;
    }
    if (!registration_renew(source, stale, error)) {
        if (error->kind != ERROR_PERMISSION)
            return false;
        buffer_truncate(&error->advice, 0);
        error_prefix(error, "the triggers of %s must be renewed, because %s", table, cause);
        return FAIL_ADVISING(error, "Run 'dpr capture SERVER --once' as the table's owner.");
    }
    *LIST_PUSH(&cycle->arena, *renewals) = (Renewal){stale->source, cause};
    log_warning(source->log, MSG_CAPTURE_RENEWED, "The registration of %s was renewed: %s.", table, cause);
    return true;
}

static size_t find_watched(const WatchList *list, const Name *table)
{
    for (size_t i = 0; i < list->count; i++)
        if (name_equal(&list->items[i].origin.extension->source, table))
            return i;
    return NOT_FOUND;
}

/* No change was missed, but a constraint may have gone. The lineage comes first, as the shape says that it is
 * done.
 */
static bool accept_shape(Cycle *cycle, Origin origin, const char *shape, Renewals *renewals, Error *error)
{
    Session *source = cycle->subscription->source;
    const Extension *stored = origin.extension;
    Table *table = NULL;
    Lineage lineage;
    if (stored->lineage && !shape_same_table(stored->shape, shape)) {
        if (!session_describe(source, &stored->source, &cycle->arena, &table, error) ||
            !lineage_trace(source, &origin.registration->changes, table, stored->lineage, &cycle->arena,
                           &lineage, error))
            return false;
        const char *packed = lineage_pack(&lineage, &cycle->arena);
        if (!text_equal(packed, stored->lineage) && !extension_set_lineage(source, stored, packed, error))
            return false;
        renewals->retraced = renewals->retraced || !text_equal(packed, stored->lineage);
    }
    return extension_set_shape(source, stored, shape, error);
}

static bool check_shape(Cycle *cycle, const Watched *watched, const char *shape, Renewals *renewals,
                        Error *error)
{
    Session *source = cycle->subscription->source;
    const Extension *stored = watched->origin.extension;
    if (!shape) {
        error_set(error, MSG_NO_TABLE, "the source table %s was dropped or renamed",
                  session_show(source, &stored->source, &cycle->arena));
        return FAIL_ADVISING(
            error, "Bring it back, or run: %s",
            subscription_member_command(cycle->subscription, "remove", watched->member, &cycle->arena));
    }
    const char *cause = shape_find_gap(stored->shape, shape);
    if (!cause && shape_hides_alteration(stored->shape, shape))
        cause = "the table was altered, and may have changed in a way that its definition does not show";
    if (cause)
        return renew(cycle, stored, cause, renewals, error);
    if (!text_equal(stored->shape, shape) && !accept_shape(cycle, watched->origin, shape, renewals, error))
        return false;
    if (!shape_needs_upgrade(shape) || source->rehearsing)
        return true;
    renewals->retraced = true;
    return registration_upgrade(source, &stored->source, error);
}

/* A view that has lost the registration of one of its tables gets it back by being renewed. */
static bool add_bases(Cycle *cycle, const Lane *lane, const Registrations *registrations,
                      const Extensions *extensions, WatchList *list, Renewals *renewals, Error *error)
{
    const NameList tables = offer_base_tables(lane->origin.extension, &cycle->arena);
    for (size_t i = 0; i < tables.count; i++) {
        const Origin base = {registrations_find(registrations, &tables.items[i]),
                             extensions_find(extensions, &tables.items[i])};
        if (!base.registration || !base.extension)
            return renew(cycle, lane->origin.extension, "one of its tables was not registered", renewals,
                         error);
        if (find_watched(list, &tables.items[i]) == NOT_FOUND)
            *LIST_PUSH(&cycle->arena, *list) = (Watched){base, lane->member, true};
    }
    return true;
}

bool watch_sources(Cycle *cycle, const Registrations *registrations, const Extensions *extensions,
                   Renewals *renewals, Error *error)
{
    const size_t renewed = renewals->count;
    WatchList list = {0};
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        const Lane *lane = &cycle->lanes.items[i];
        if (find_watched(&list, &lane->member->source) == NOT_FOUND)
            *LIST_PUSH(&cycle->arena, list) = (Watched){lane->origin, lane->member, false};
    }
    for (size_t i = 0; i < cycle->lanes.count; i++)
        if (origin_kind(cycle->lanes.items[i].origin) == SOURCE_VIEW &&
            !add_bases(cycle, &cycle->lanes.items[i], registrations, extensions, &list, renewals, error))
            return false;

    Capture *captures = ARENA_ARRAY(&cycle->arena, Capture, list.count);
    const char **shapes = ARENA_ARRAY(&cycle->arena, const char *, list.count);
    for (size_t i = 0; i < list.count; i++)
        captures[i] =
            (Capture){list.items[i].origin.registration->source, list.items[i].origin.registration->changes};
    if (!shapes_compare_rows(cycle->subscription->source, captures, list.count, &cycle->arena, error) ||
        !shapes_read(cycle->subscription->source, captures, list.count, &cycle->arena, shapes, error))
        return false;
    /* A view that was just renewed may no longer read the tables that it did. */
    for (size_t i = 0; i < list.count && !(list.items[i].is_base && renewals->count > renewed); i++) {
        cycle->culprit = list.items[i].member;
        if (!check_shape(cycle, &list.items[i], shapes[i], renewals, error))
            return false;
    }
    cycle->culprit = NULL;
    for (size_t i = 0; i < cycle->lanes.count; i++)
        cycle->lanes.items[i].shape = shapes[find_watched(&list, &cycle->lanes.items[i].member->source)];
    return true;
}
