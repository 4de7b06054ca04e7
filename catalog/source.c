#include "catalog/source.h"

#include "base/clock.h"

#define FOR_TABLE "SOURCE_OWNER = %L AND SOURCE_TABLE = %L"

bool set_key_equal(const SetKey *a, const SetKey *b)
{
    return text_equal(a->name, b->name) && text_equal(a->qualifier, b->qualifier) &&
           text_equal(a->control_id, b->control_id);
}

const char *set_key_condition(const Session *session, const SetKey *set, Arena *arena)
{
    if (!set)
        return "1 = 1";
    return session_format(session, arena, "CNTL_ID = %L AND APPLY_QUAL = %L AND SET_NAME = %L",
                          set->control_id, set->qualifier, set->name);
}

const char *set_key_identity(const SetKey *set, Arena *arena)
{
    return arena_format(arena, "%s/%s on %s", set->qualifier, set->name, set->control_id);
}

const char *set_key_other_origin(const Session *session, const SetKey *set, Arena *arena)
{
    return session_format(session, arena, "coalesce(c.IBMSNAP_ORIGIN, '-') <> %L",
                          set_key_identity(set, arena));
}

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

/* Where no two horizons are equal, the change tables are asked. One that is gone is news too. */
static bool read_pulse_of_tables(Session *source, Arena *arena, const char **pulse, Error *error)
{
    Registrations all;
    NameList tables = {0};
    NameList changed = {0};
    if (!registrations_read(source, arena, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].changes.name)
            *LIST_PUSH(arena, tables) = all.items[i].changes;
    const bool found = changes_find(source, &tables, (Horizons){0}, arena, &changed, error);
    if (!found && error->kind != ERROR_NO_TABLE)
        return false;
    error_clear(error);
    return session_query_text(source, arena, pulse, error,
                              found && changed.count == 0 ? "SELECT sum(SYNCHPOINT) FROM %C" : "SELECT (%s)",
                              found && changed.count == 0 ? REGISTER_TABLE
                                                          : source->dialect->capture->horizon);
}

bool source_read_change_marker(Session *source, bool staged, Arena *arena, const char **pulse, Error *error)
{
    if (source->dialect->capture->transactions == TRANSACTIONS_UNKNOWN)
        return read_pulse_of_tables(source, arena, pulse, error);
    return session_query_text(source, arena, pulse, error,
                              staged ? "SELECT (%s) || ' ' || (SELECT coalesce(sum(SYNCHPOINT), 0) FROM %C)"
                                     : "%s",
                              source->dialect->capture->horizon, REGISTER_TABLE);
}

bool pass_read_head(Session *source, Arena *arena, const Pass **pass, Error *error)
{
    Found found;
    const bool ok = store_select(source, &pass_table, arena, &found, error,
                                 "WHERE SYNCHPOINT = (SELECT max(SYNCHPOINT) FROM %C)", PASS_TABLE);
    *pass = found.items;
    return ok;
}

bool pass_read_containing(Session *source, int64_t synchpoint, Arena *arena, const Pass **pass, Error *error)
{
    Found found;
    const bool ok = store_select(source, &pass_table, arena, &found, error,
                                 "WHERE SYNCHPOINT = (SELECT min(SYNCHPOINT) FROM %C WHERE SYNCHPOINT >= %q)",
                                 PASS_TABLE, synchpoint);
    *pass = found.items;
    return ok;
}

bool pass_add(Session *source, const Pass *pass, const NameList *changed, Error *error)
{
    Arena arena = {0};
    Sql sql = session_sql(source);
    sql_add(&sql,
            "UPDATE %C SET SYNCHPOINT = CASE GLOBAL_RECORD WHEN %L THEN %q ELSE SYNCHPOINT END,"
            " SYNCHTIME = CASE GLOBAL_RECORD WHEN %L THEN %s ELSE SYNCHTIME END, CD_NEW_SYNCHPOINT = %q "
            "WHERE GLOBAL_RECORD = %L",
            REGISTER_TABLE, flag_code(true), pass->synchpoint, flag_code(true),
            store_time(&arena, pass->synchtime), pass->synchpoint, flag_code(true));
    for (size_t i = 0; i < changed->count; i++)
        sql_add(&sql, i == 0 ? " OR CD_TABLE IN (%L" : ", %L", changed->items[i].name);
    sql_add(&sql, changed->count > 0 ? ")" : "");
    arena_free(&arena);
    return session_execute_sql(source, &sql, NULL, error) &&
           store_insert(source, &pass_table, pass, 1, error);
}

bool passes_delete_before(Session *source, int64_t synchpoint, Error *error)
{
    return session_execute(source, error, "DELETE FROM %C WHERE SYNCHPOINT < %q", PASS_TABLE, synchpoint);
}

bool passes_thin_before(Session *source, int64_t synchpoint, Error *error)
{
    return session_execute(
        source, error,
        "DELETE FROM %C WHERE SYNCHPOINT < %q AND SYNCHPOINT NOT IN (SELECT coalesce((SELECT"
        " min(p.SYNCHPOINT) FROM %C p WHERE p.SYNCHPOINT >= s.SYNCHPOINT), 0) FROM %C s)",
        PASS_TABLE, synchpoint, PASS_TABLE, SUBSCRIBER_TABLE);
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
    return ok || store_blame(&prune_control_table, error);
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

bool prune_control_set_joined(Session *source, const PruneControl *prune_control, Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(
        source, error, "UPDATE %C SET JOINED = %L WHERE %s AND TARGET_OWNER = %L AND TARGET_TABLE = %L",
        PRUNE_CONTROL_TABLE, flag_code(true), set_key_condition(source, &prune_control->set, &arena),
        prune_control->target.schema, prune_control->target.name);
    arena_free(&arena);
    return ok;
}

bool prune_control_hold_changes(Session *source, const PruneControl *prune_control, Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(
        source, error, "UPDATE %C SET READS_CCD = %L WHERE %s AND TARGET_OWNER = %L AND TARGET_TABLE = %L",
        PRUNE_CONTROL_TABLE, flag_code(false), set_key_condition(source, &prune_control->set, &arena),
        prune_control->target.schema, prune_control->target.name);
    arena_free(&arena);
    return ok;
}

/* A CCD has numbers of its own, and none before it has been filled. */
#define START_OF_WAITING                                                                                     \
    "(SELECT CASE r.SOURCE_STRUCTURE WHEN %d THEN r.SYNCHPOINT ELSE %q END FROM %C r WHERE "                 \
    "r.SOURCE_OWNER = " PRUNE_CONTROL_TABLE ".SOURCE_OWNER AND r.SOURCE_TABLE = " PRUNE_CONTROL_TABLE        \
    ".SOURCE_TABLE)"

bool prune_controls_count_waiting(Session *source, int64_t *count, Error *error)
{
    return session_query_integer(source, count, error,
                                 "SELECT count(*) FROM %C WHERE SYNCHPOINT = 0 AND " START_OF_WAITING " > 0",
                                 PRUNE_CONTROL_TABLE, (int)STRUCTURE_CCD, INT64_C(1), REGISTER_TABLE);
}

bool prune_controls_start_waiting(Session *source, const Pass *head, Error *error)
{
    return session_execute(
        source, error, "UPDATE %C SET SYNCHPOINT = coalesce(" START_OF_WAITING ", 0) WHERE SYNCHPOINT = 0",
        PRUNE_CONTROL_TABLE, (int)STRUCTURE_CCD, head->synchpoint, REGISTER_TABLE);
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
    return ok || store_blame(&prune_control_table, error);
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
