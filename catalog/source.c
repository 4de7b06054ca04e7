#include "catalog/source.h"

#include "base/clock.h"

#define FOR_TABLE "SOURCE_OWNER = %L AND SOURCE_TABLE = %L"

bool registrations_read(Session *source, Arena *arena, Registrations *all, Error *error)
{
    Found found;
    const bool ok =
        store_select(source, &register_table, arena, &found, error,
                     "WHERE GLOBAL_RECORD <> %L ORDER BY SOURCE_OWNER, SOURCE_TABLE", flag_code(true));
    *all = (Registrations){found.items, found.count};
    return ok;
}

const Registration *registrations_find(const Registrations *all, const Name *table)
{
    for (size_t i = 0; i < all->count; i++)
        if (name_equal(&all->items[i].source, table))
            return &all->items[i];
    return NULL;
}

bool extensions_read(Session *source, Arena *arena, RegistrationExts *all, Error *error)
{
    Found found;
    const bool ok = store_select(source, &extension_table, arena, &found, error, "");
    *all = (RegistrationExts){found.items, found.count};
    return ok;
}

const RegistrationExt *extensions_find(const RegistrationExts *all, const Name *table)
{
    for (size_t i = 0; i < all->count; i++)
        if (name_equal(&all->items[i].source, table))
            return &all->items[i];
    return NULL;
}

bool extension_set_shape(Session *source, const RegistrationExt *old, const char *shape, Error *error)
{
    return session_execute(source, error, "UPDATE %C SET SHAPE = %L WHERE " FOR_TABLE " AND SHAPE = %L",
                           EXTENSION_TABLE, shape, old->source.schema, old->source.name, old->shape);
}

bool extension_set_lineage(Session *source, const RegistrationExt *old, const char *lineage, Error *error)
{
    return session_execute(source, error, "UPDATE %C SET LINEAGE = %L WHERE " FOR_TABLE " AND SHAPE = %L",
                           EXTENSION_TABLE, lineage, old->source.schema, old->source.name, old->shape);
}

bool prune_controls_move(Session *source, const Name *from, const Name *to, Error *error)
{
    return session_execute(source, error,
                           "UPDATE %C SET SOURCE_OWNER = %L, SOURCE_TABLE = %L WHERE " FOR_TABLE,
                           PRUNE_CONTROL_TABLE, to->schema, to->name, from->schema, from->name);
}

bool registration_set_oldest(Session *source, const Name *table, int64_t synchpoint, Error *error)
{
    return session_execute(source, error,
                           "UPDATE %C SET CD_OLD_SYNCHPOINT = %q WHERE " FOR_TABLE
                           " AND coalesce(CD_OLD_SYNCHPOINT, 0) < %q",
                           REGISTER_TABLE, synchpoint, table->schema, table->name, synchpoint);
}

bool registration_set_level(Session *source, const Name *table, ConflictLevel level, Error *error)
{
    return session_execute(source, error, "UPDATE %C SET CONFLICT_LEVEL = '%d' WHERE " FOR_TABLE,
                           REGISTER_TABLE, (int)level, table->schema, table->name);
}

bool prune_controls_read(Session *source, const SetKey *set, Arena *arena, PruneControls *all, Error *error)
{
    Found found;
    const bool ok = store_select(source, &prune_control_table, arena, &found, error, "WHERE %s",
                                 set_key_condition(source, set, arena));
    *all = (PruneControls){found.items, found.count};
    return ok;
}

const PruneControl *prune_controls_find(const PruneControls *all, const Name *target)
{
    for (size_t i = 0; i < all->count; i++)
        if (name_equal(&all->items[i].target, target))
            return &all->items[i];
    return NULL;
}

static bool update_prune_control(Session *source, const SetKey *set, const Name *target, int64_t synchpoint,
                                 const char *condition, Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(
        source, error,
        "UPDATE %C SET SYNCHPOINT = %s, SYNCHTIME = %s WHERE %s AND TARGET_OWNER = %L AND "
        "TARGET_TABLE = %L%s",
        PRUNE_CONTROL_TABLE, store_number(&arena, synchpoint), store_time(&arena, clock_now()),
        set_key_condition(source, set, &arena), target->schema, target->name, condition);
    arena_free(&arena);
    return ok || store_fail(&prune_control_table, error);
}

bool prune_control_set_start(Session *source, const SetKey *set, const Name *target, int64_t synchpoint,
                             Error *error)
{
    return update_prune_control(source, set, target, synchpoint, "", error);
}

bool prune_control_ensure_start(Session *source, const SetKey *set, const Name *target, int64_t synchpoint,
                                Error *error)
{
    return update_prune_control(source, set, target, synchpoint, " AND coalesce(SYNCHPOINT, 0) = 0", error);
}

static bool set_flag(Session *source, const PruneControl *prune_control, const char *column, bool value,
                     Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(
        source, error, "UPDATE %C SET %s = %L WHERE %s AND TARGET_OWNER = %L AND TARGET_TABLE = %L",
        PRUNE_CONTROL_TABLE, column, flag_code(value), set_key_condition(source, &prune_control->set, &arena),
        prune_control->target.schema, prune_control->target.name);
    arena_free(&arena);
    return ok;
}

bool prune_control_set_joined(Session *source, const PruneControl *prune_control, Error *error)
{
    return set_flag(source, prune_control, "JOINED", true, error);
}

bool prune_control_set_plain(Session *source, const PruneControl *prune_control, Error *error)
{
    return set_flag(source, prune_control, "PLAIN_COPY", prune_control->plain_copy, error);
}

bool prune_control_hold_changes(Session *source, const PruneControl *prune_control, Error *error)
{
    return set_flag(source, prune_control, "READS_CCD", false, error);
}

bool subscribers_read(Session *source, const SetKey *set, Arena *arena, Subscribers *all, Error *error)
{
    Found found;
    const bool ok = store_select(source, &subscriber_table, arena, &found, error, "WHERE %s",
                                 set_key_condition(source, set, arena));
    *all = (Subscribers){found.items, found.count};
    return ok;
}

bool subscriber_advance(Session *source, const SetKey *set, int64_t synchpoint, int64_t synchtime,
                        Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(source, error, "UPDATE %C SET SYNCHPOINT = %q, SYNCHTIME = %s WHERE %s",
                                    SUBSCRIBER_TABLE, synchpoint, store_time(&arena, synchtime),
                                    set_key_condition(source, set, &arena));
    arena_free(&arena);
    return ok;
}

bool subscriber_delete(Session *source, const SetKey *set, Error *error)
{
    Arena arena = {0};
    const char *condition = set_key_condition(source, set, &arena);
    const bool ok =
        session_execute(source, error, "DELETE FROM %C WHERE %s", PRUNE_CONTROL_TABLE, condition) &&
        session_execute(source, error, "DELETE FROM %C WHERE %s", SUBSCRIBER_TABLE, condition);
    arena_free(&arena);
    return ok || store_fail(&prune_control_table, error);
}

bool retention_read(Session *source, int64_t *minutes, Error *error)
{
    Arena arena = {0};
    Found found = {0};
    const bool ok = store_select(source, &parameter_table, &arena, &found, error, "");
    const CaptureParameters *parameters = found.items;
    *minutes = ok && found.count > 0 ? parameters->retention_minutes : DEFAULT_RETENTION_MINUTES;
    arena_free(&arena);
    return ok;
}

bool retention_write(Session *source, int64_t minutes, Error *error)
{
    return session_execute(source, error, "DELETE FROM %C", PARAMETER_TABLE) &&
           store_insert(source, &parameter_table, &(CaptureParameters){minutes}, 1, error);
}

/* ---- CCDs ---- */

const Registration *registrations_find_ccd(const Registrations *all, const Name *ccd)
{
    for (size_t i = 0; i < all->count; i++) {
        const Registration *registration = &all->items[i];
        if (name_equal(registration->structure == STRUCTURE_CCD ? &registration->source : &registration->ccd,
                       ccd))
            return registration;
    }
    return NULL;
}

/* Readers that wait for a start get the position from which the CCD has every change. */
static bool start_readers(Session *target, const CcdProgress *progress, int64_t start, Error *error)
{
    const Name *ccd = &progress->ccd;
    return (!progress->restarted ||
            session_execute(target, error,
                            "UPDATE %C SET SYNCHPOINT = NULL WHERE " FOR_TABLE " AND SYNCHPOINT > 0",
                            PRUNE_CONTROL_TABLE, ccd->schema, ccd->name)) &&
           session_execute(target, error,
                           "UPDATE %C SET SYNCHPOINT = %q WHERE " FOR_TABLE " AND SYNCHPOINT = 0",
                           PRUNE_CONTROL_TABLE, start, ccd->schema, ccd->name);
}

bool registration_publish_ccd(Session *target, const Registration *registration, const CcdProgress *progress,
                              Error *error)
{
    Arena arena = {0};
    const Name *table = &registration->source;
    const int64_t start = progress->broken ? progress->synchpoint : progress->from;
    const bool keeps_oldest = !progress->broken && registration->ccd_old_synchpoint != NO_NUMBER &&
                              registration->synchpoint >= progress->from;
    const bool ok =
        session_execute(
            target, error,
            "UPDATE %C SET CCD_OLD_SYNCHPOINT = %q, SYNCHPOINT = %q, SYNCHTIME = %s WHERE " FOR_TABLE,
            REGISTER_TABLE, keeps_oldest ? registration->ccd_old_synchpoint : start, progress->synchpoint,
            store_time(&arena, progress->synchtime), table->schema, table->name) &&
        (registration->synchpoint != NO_NUMBER ||
         session_execute(target, error, "UPDATE %C SET FED_BY = %L WHERE " FOR_TABLE, EXTENSION_TABLE,
                         progress->fed_by, table->schema, table->name)) &&
        (registration->structure != STRUCTURE_CCD || start_readers(target, progress, start, error));
    arena_free(&arena);
    return ok;
}

bool registration_mark_ccd_unfilled(Session *target, const Registration *registration, Error *error)
{
    return session_execute(
        target, error,
        "UPDATE %C SET CCD_OLD_SYNCHPOINT = NULL, SYNCHPOINT = NULL, SYNCHTIME = NULL WHERE " FOR_TABLE,
        REGISTER_TABLE, registration->source.schema, registration->source.name);
}

bool registration_attach_ccd(Session *source, const Member *member, const char *key, const char *fed_by,
                             Error *error)
{
    const Name *table = &member->source;
    return session_execute(source, error,
                           "UPDATE %C SET CCD_OWNER = %L, CCD_TABLE = %L, CCD_CONDENSED = %L, CCD_COMPLETE = "
                           "%L WHERE " FOR_TABLE,
                           REGISTER_TABLE, member->target.schema, member->target.name,
                           condensed_codes.text[member->condensed], flag_code(member->complete),
                           table->schema, table->name) &&
           session_execute(source, error, "UPDATE %C SET KEY_COLUMNS = %L, FED_BY = %L WHERE " FOR_TABLE,
                           EXTENSION_TABLE, key, fed_by, table->schema, table->name);
}

bool registration_detach_ccd(Session *source, const Name *ccd, Error *error)
{
    return session_execute(
        source, error,
        "UPDATE %C SET CCD_OWNER = NULL, CCD_TABLE = NULL, CCD_CONDENSED = NULL, CCD_COMPLETE = NULL,"
        " CCD_OLD_SYNCHPOINT = NULL, SYNCHPOINT = NULL, SYNCHTIME = NULL WHERE CCD_OWNER = %L AND CCD_TABLE "
        "= %L",
        REGISTER_TABLE, ccd->schema, ccd->name);
}
