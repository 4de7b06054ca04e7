#include "engine/capture/renewal.h"

#include "catalog/server.h"
#include "engine/capture/lineage.h"
#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/restore.h"
#include "engine/capture/shape.h"
#include "engine/capture/source_state.h"

static void log_renewal(const Session *source, const Name *table, const char *cause, Arena *arena)
{
    log_warning(source->log, MSG_CAPTURE_RENEWED, "The registration of %s was renewed: %s.",
                session_show(source, table, arena), cause);
}

/* A cause for DDL that has been undone again, if rows were written in between. Otherwise it stays NULL. */
static bool find_undone_ddl(Session *source, const RegistrationExt *stored, const Name *changes,
                            const char *shape, const char **cause, Error *error)
{
    const CaptureOps *capture = source->dialect->capture;
    Alteration alteration = {0};
    bool any = false;
    if (!changes->name || !capture->has_unsettled || shape_needs_upgrade(shape) ||
        text_equal(stored->shape, shape) || !shape_compare(stored->shape, shape, &alteration) ||
        !alteration.differs[SHAPE_DEFINITION])
        return true;
    if (!capture->has_unsettled(source, changes, &any, error))
        return false;
    *cause = any ? "the table was altered, and altered back" : NULL;
    return true;
}

/* `cause` becomes that of the outcome, where that has one. */
static bool follow(Session *source, const RegistrationExt *stale, Arena *arena, const char **cause,
                   bool *kept, Error *error)
{
    Outcome outcome = {0};
    if (!(stale->unsettled != NO_NUMBER ? registration_settle(source, &stale->source, arena, &outcome, error)
                                        : registration_follow(source, stale, arena, &outcome, error)))
        return false;
    *cause = outcome.cause ? outcome.cause : *cause;
    *kept = outcome.kind != OUTCOME_GAP;
    if (!*kept)
        log_renewal(source, &stale->source, *cause, arena);
    return true;
}

#define UNSETTLED "an earlier run did not finish following an ALTER"

/* ---- Outside a cycle ---- */

static bool is_among(const NameList *tables, const Name *table)
{
    for (size_t i = 0; tables && i < tables->count; i++)
        if (name_equal(&tables->items[i], table))
            return true;
    return !tables;
}

/*
 * A replica's own changes would be lost with its change table, so it is not renewed for an ALTER that may
 * have been harmless.
 */
static bool is_replica(const PruneControls *prune_controls, const Name *table)
{
    for (size_t i = 0; i < prune_controls->count; i++)
        if (prune_controls->items[i].target_structure == STRUCTURE_USER_TABLE &&
            name_equal(&prune_controls->items[i].source, table))
            return true;
    return false;
}

bool renewal_renew_stale(Session *source, const NameList *tables, Arena *arena, Error *error)
{
    Registrations registrations;
    RegistrationExts extensions;
    PruneControls prune_controls;
    if (!registrations_read(source, arena, &registrations, error) ||
        !prune_controls_read(source, NULL, arena, &prune_controls, error) ||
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
    bool waited = false;
    if (!restore_await_tables(&(RestoreWatch){source, captures, count, false}, &extensions, shapes, &waited,
                              error))
        return false;
    if (waited)
        return renewal_renew_stale(source, tables, arena, error);
    for (size_t i = 0; i < count; i++) {
        const RegistrationExt *stored = extensions_find(&extensions, &captures[i].source);
        bool kept = false;
        const char *cause = stored && shapes[i] ? shape_find_gap(stored->shape, shapes[i]) : NULL;
        if (!cause && !tables && stored && shapes[i] && !is_replica(&prune_controls, &stored->source) &&
            shape_hides_alteration(stored->shape, shapes[i]))
            cause = "the table may have been altered in a way that its definition does not show";
        if (!cause && stored && shapes[i] &&
            !find_undone_ddl(source, stored, &captures[i].changes, shapes[i], &cause, error))
            return false;
        if (stored && shapes[i] && stored->unsettled != NO_NUMBER)
            return follow(source, stored, arena, &(const char *){UNSETTLED}, &kept, error) &&
                   renewal_renew_stale(source, tables, arena, error);
        if (!cause && shapes[i] && shape_needs_upgrade(shapes[i]) &&
            !registration_upgrade(source, &captures[i].source, error))
            return false;
        if (cause && !follow(source, stored, arena, &cause, &kept, error))
            return false;
    }
    return true;
}

/* ---- At the start of a cycle ---- */

typedef struct CheckedTable {
    Registered origin;
    const Member *member; /* the first member that reads it */
    bool is_base;         /* of a view */
} CheckedTable;

typedef struct CheckedTables {
    CheckedTable *items;
    size_t count;
} CheckedTables;

static bool renew(ChangeSource *changes, const RegistrationExt *stale, const char *cause, bool *rows_changed,
                  Error *error)
{
    Session *source = changes->session;
    const char *table = session_show(source, &stale->source, changes->arena);
    if (changes->state->renewals.count - changes->state->earlier_renewals > 3 * changes->members.count &&
        source_find_renewal(changes, &stale->source)) {
        error_set(error, MSG_TABLE_ALTERED, "%s keeps being altered", table);
        error->kind = ERROR_BUSY;
        return false;
    }
    bool kept = false;
    if (!follow(source, stale, changes->arena, &cause, &kept, error)) {
        if (error->kind != ERROR_PERMISSION)
            return false;
        buffer_truncate(&error->advice, 0);
        error_prefix(error, "the triggers of %s must be renewed, because %s", table, cause);
        return FAIL_ADVISING(error, "Run 'dpr capture SERVER --once' as the table's owner.");
    }
    *LIST_PUSH(changes->arena, changes->state->renewals) = (Renewal){stale->source, cause, kept};
    *rows_changed = true;
    return true;
}

static size_t find_checked(const CheckedTables *list, const Name *table)
{
    for (size_t i = 0; i < list->count; i++)
        if (name_equal(&list->items[i].origin.extension->source, table))
            return i;
    return NOT_FOUND;
}

/*
 * Stores a shape that differs without a gap, as after a dropped constraint. The lineage is written first,
 * because the new shape marks the work as done.
 */
static bool accept_shape(ChangeSource *changes, Registered origin, const char *shape, bool *rows_changed,
                         Error *error)
{
    Session *source = changes->session;
    const RegistrationExt *stored = origin.extension;
    Table *table = NULL;
    Lineage lineage;
    if (stored->lineage && !shape_same_table(stored->shape, shape)) {
        if (!session_describe(source, &stored->source, changes->arena, &table, error) ||
            !lineage_trace(source, &origin.registration->changes, table, stored->lineage, changes->arena,
                           &lineage, error))
            return false;
        /* The lineage tells which columns the change table has, so it must not take in a later ALTER. */
        const char *again = NULL;
        if (!shapes_read(source, &(Capture){stored->source, origin.registration->changes}, 1, changes->arena,
                         &again, error))
            return false;
        if (!again || !shape_same_table(shape, again)) {
            *rows_changed = true;
            return true;
        }
        const char *packed = lineage_pack(&lineage, changes->arena);
        if (!text_equal(packed, stored->lineage) && !extension_set_lineage(source, stored, packed, error))
            return false;
        *rows_changed = *rows_changed || !text_equal(packed, stored->lineage);
    }
    return extension_set_shape(source, stored, shape, error);
}

static bool check_shape(ChangeSource *changes, const CheckedTable *checked, const char *shape,
                        bool *rows_changed, Error *error)
{
    Session *source = changes->session;
    const RegistrationExt *stored = checked->origin.extension;
    if (!shape) {
        error_set(error, MSG_NO_TABLE, "the source table %s was dropped or renamed",
                  session_show(source, &stored->source, changes->arena));
        return FAIL_ADVISING(
            error, "Bring it back, or run: %s",
            subscription_member_command(changes->subscription, "remove", checked->member, changes->arena));
    }
    const char *cause = stored->unsettled != NO_NUMBER ? UNSETTLED : shape_find_gap(stored->shape, shape);
    if (!cause && shape_hides_alteration(stored->shape, shape))
        cause = "the table was altered, and may have changed in a way that its definition does not show";
    if (!cause &&
        !find_undone_ddl(source, stored, &checked->origin.registration->changes, shape, &cause, error))
        return false;
    if (cause)
        return renew(changes, stored, cause, rows_changed, error);
    if (!text_equal(stored->shape, shape) &&
        !accept_shape(changes, checked->origin, shape, rows_changed, error))
        return false;
    if (!shape_needs_upgrade(shape) || source->dry_run)
        return true;
    *rows_changed = true;
    return registration_upgrade(source, &stored->source, error);
}

/* A view that has lost the registration of one of its tables gets it back by being renewed. */
static bool add_bases(ChangeSource *changes, const SourceMember *member, CheckedTables *list,
                      bool *rows_changed, Error *error)
{
    const NameList tables = registration_base_tables(member->registered.extension, changes->arena);
    for (size_t i = 0; i < tables.count; i++) {
        const Registered base = registry_find(&changes->state->registry, &tables.items[i]);
        if (!base.registration || !base.extension)
            return renew(changes, member->registered.extension, "one of its tables was not registered",
                         rows_changed, error);
        if (find_checked(list, &tables.items[i]) == NOT_FOUND)
            *LIST_PUSH(changes->arena, *list) = (CheckedTable){base, member->member, true};
    }
    return true;
}

/* If another process has upgraded the control tables, the rows were read without their new columns. */
static bool notice_new_format(const ChangeSource *changes, bool *upgraded, Error *error)
{
    const ServerRow *server = NULL;
    const bool was_old = !store_has(changes->session, FORMAT_VERSION);
    if (was_old && !catalog_find(changes->session, changes->arena, &server, error))
        return false;
    *upgraded = was_old && store_has(changes->session, FORMAT_VERSION);
    return true;
}

bool renewal_check_members(ChangeSource *changes, bool *rows_changed, Error *error)
{
    const size_t renewed = changes->state->renewals.count;
    CheckedTables list = {0};
    if (!notice_new_format(changes, rows_changed, error))
        return false;
    if (*rows_changed)
        return true;
    for (size_t i = 0; i < changes->members.count; i++) {
        const SourceMember *member = &changes->members.items[i];
        if (find_checked(&list, &member->member->source) == NOT_FOUND)
            *LIST_PUSH(changes->arena, list) = (CheckedTable){member->registered, member->member, false};
    }
    for (size_t i = 0; i < changes->members.count; i++)
        if (registered_kind(changes->members.items[i].registered) == SOURCE_VIEW &&
            !add_bases(changes, &changes->members.items[i], &list, rows_changed, error))
            return false;

    Capture *captures = ARENA_ARRAY(changes->arena, Capture, list.count);
    const char **shapes = ARENA_ARRAY(changes->arena, const char *, list.count);
    for (size_t i = 0; i < list.count; i++)
        captures[i] =
            (Capture){list.items[i].origin.registration->source, list.items[i].origin.registration->changes};
    if (!shapes_compare_rows(changes->session, captures, list.count, changes->arena, error) ||
        !shapes_read(changes->session, captures, list.count, changes->arena, shapes, error))
        return false;
    const RestoreWatch watch = {changes->session, captures, list.count, changes->state->continuous};
    bool waited = false;
    if (!restore_await_tables(&watch, &changes->state->registry.extensions, shapes, &waited, error))
        return false;
    *rows_changed = *rows_changed || waited;
    if (waited)
        return true;
    /* A view that was just renewed may no longer read the tables that it did. */
    for (size_t i = 0; i < list.count && !(list.items[i].is_base && changes->state->renewals.count > renewed);
         i++) {
        changes->failed_member = list.items[i].member;
        if (!check_shape(changes, &list.items[i], shapes[i], rows_changed, error))
            return false;
    }
    changes->failed_member = NULL;
    for (size_t i = 0; i < changes->members.count; i++)
        changes->members.items[i].schema_version =
            shapes[find_checked(&list, &changes->members.items[i].member->source)];
    return true;
}
