#include "catalog/control.h"

#include "base/clock.h"

#include <inttypes.h>

#define FOR_BOTH_DIRECTIONS "APPLY_QUAL = %L AND SET_NAME = %L"
#define FOR_SET FOR_BOTH_DIRECTIONS " AND WHOS_ON_FIRST = 'S'"
#define FOR_UPLOAD FOR_BOTH_DIRECTIONS " AND WHOS_ON_FIRST = 'F'"
#define FOR_MEMBER FOR_BOTH_DIRECTIONS " AND WHOS_ON_FIRST = %L AND TARGET_OWNER = %L AND TARGET_TABLE = %L"
#define AS_REPORTED(column)                                                                                  \
    "(" column " = REPORTED_" column " OR " column " IS NULL AND REPORTED_" column " IS NULL)"

bool sets_read(Session *control, const char *qualifier, const char *name, Arena *arena, Sets *sets,
               Error *error)
{
    Found found;
    const bool ok =
        store_select(control, &set_table, arena, &found, error,
                     "WHERE APPLY_QUAL = coalesce(%L, APPLY_QUAL) AND SET_NAME = coalesce(%L, SET_NAME)"
                     " AND WHOS_ON_FIRST = %L ORDER BY APPLY_QUAL, SET_NAME",
                     qualifier, name, direction_codes.text[SOURCE_FIRST]);
    *sets = (Sets){found.items, found.count};
    return ok;
}

bool set_delete(Session *control, const SetRow *set, Error *error)
{
    static const char *const tables[] = {TRAIL_TABLE,  STATEMENT_TABLE, CHOICE_TABLE,
                                         COLUMN_TABLE, MEMBER_TABLE,    SET_TABLE};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (!session_execute(control, error, "DELETE FROM %C WHERE " FOR_BOTH_DIRECTIONS, tables[i],
                             set->qualifier, set->name))
            return false;
    return true;
}

bool set_write_activation(Session *control, const SetRow *set, Activation activation, Error *error)
{
    return session_execute(control, error, "UPDATE %C SET ACTIVATE = %d WHERE " FOR_BOTH_DIRECTIONS,
                           SET_TABLE, (int)activation, set->qualifier, set->name);
}

bool set_write_servers(Session *control, const SetRow *set, Error *error)
{
    return session_execute(control, error,
                           "UPDATE %C SET SOURCE_SERVER = %L, SOURCE_ID = %L, TARGET_SERVER = %L, TARGET_ID "
                           "= %L WHERE " FOR_SET,
                           SET_TABLE, set->source_server, set->source_id, set->target_server, set->target_id,
                           set->qualifier, set->name) &&
           (set->type != TWO_WAY_SET ||
            session_execute(control, error,
                            "UPDATE %C SET SOURCE_SERVER = %L, SOURCE_ID = %L, TARGET_SERVER = %L, TARGET_ID "
                            "= %L WHERE " FOR_UPLOAD,
                            SET_TABLE, set->target_server, set->target_id, set->source_server, set->source_id,
                            set->qualifier, set->name));
}

bool set_write_type(Session *control, const SetRow *set, Error *error)
{
    const Position nowhere = {NO_NUMBER, NO_NUMBER, NO_NUMBER};
    const SetRow up = {.qualifier = set->qualifier,
                       .name = set->name,
                       .whos_on_first = REPLICA_FIRST,
                       .type = set->type,
                       .activate = set->activate,
                       .source_server = set->target_server,
                       .target_server = set->source_server,
                       .source_id = set->target_id,
                       .target_id = set->source_id,
                       .last_run = NO_NUMBER,
                       .position = nowhere,
                       .reported = nowhere,
                       .order_synchpoint = NO_NUMBER,
                       .timing = set->timing,
                       .last_event = NO_NUMBER,
                       .resolve = set->resolve,
                       .added_by = set->added_by};
    return session_execute(control, error, "UPDATE %C SET SET_TYPE = %L WHERE " FOR_SET, SET_TABLE,
                           set_type_codes.text[set->type], set->qualifier, set->name) &&
           store_delete(control, &set_table, &up, error) &&
           (set->type != TWO_WAY_SET || store_insert(control, &set_table, &up, 1, error));
}

bool set_write_resolution(Session *control, const SetRow *set, Error *error)
{
    return session_execute(control, error, "UPDATE %C SET RESOLVE = %L WHERE " FOR_BOTH_DIRECTIONS, SET_TABLE,
                           resolve_policy_codes.text[set->resolve], set->qualifier, set->name);
}

bool set_write_target_triggers(Session *control, const SetRow *set, Error *error)
{
    return session_execute(control, error, "UPDATE %C SET TARGET_TRIGGERS = %L WHERE " FOR_SET, SET_TABLE,
                           trigger_mode_codes.text[set->target_triggers], set->qualifier, set->name);
}

bool set_write_upload(Session *control, const TrailRow *row, Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(
        control, error,
        "UPDATE %C SET STATUS = %d, LASTRUN = %s, LASTSUCCESS = coalesce(%s, LASTSUCCESS), SYNCHPOINT = %s, "
        "SYNCHTIME = %s, LAST_ERROR = %L WHERE " FOR_UPLOAD,
        SET_TABLE, (int)row->status, store_time(&arena, row->last_run),
        store_time(&arena, row->position.last_success), store_number(&arena, row->position.synchpoint),
        store_time(&arena, row->position.synchtime),
        encoding_escape(control->connection.encoding, row->message, &arena), row->qualifier, row->set_name);
    arena_free(&arena);
    return ok && store_insert(control, &trail_table, row, 1, error);
}

bool set_was_edited(const SetRow *set)
{
    return set->position.synchpoint != set->reported.synchpoint ||
           set->position.synchtime != set->reported.synchtime ||
           set->position.last_success != set->reported.last_success;
}

bool set_order_refresh(Session *control, const SetRow *set, Error *error)
{
    return session_execute(control, error,
                           "UPDATE %C SET SYNCHPOINT = NULL, SYNCHTIME = NULL, LASTSUCCESS = NULL,"
                           " REPORTED_SYNCHPOINT = coalesce(REPORTED_SYNCHPOINT, 0) WHERE " FOR_SET,
                           SET_TABLE, set->qualifier, set->name);
}

bool set_order_start(Session *control, const SetRow *set, int64_t synchpoint, Error *error)
{
    Arena arena = {0};
    const char *now = store_time(&arena, clock_now());
    const bool ok =
        session_execute(control, error,
                        "UPDATE %C SET SYNCHPOINT = %s, REPORTED_SYNCHPOINT = NULL, SYNCHTIME = %s, "
                        "LASTSUCCESS = %s WHERE " FOR_SET,
                        SET_TABLE, store_number(&arena, synchpoint), now, now, set->qualifier, set->name);
    arena_free(&arena);
    return ok;
}

bool set_lock(Session *control, const SetRow *set, Error *error)
{
    return session_execute(control, error, "UPDATE %C SET STATUS = STATUS WHERE " FOR_SET, SET_TABLE,
                           set->qualifier, set->name);
}

bool set_write_order(Session *control, const SetRow *set, Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(control, error,
                                    "UPDATE %C SET ORDER_NUMBER = %q, ORDER_KIND = %L, ORDER_SYNCHPOINT = %s,"
                                    " REPORTED_SYNCHPOINT = SYNCHPOINT, REPORTED_SYNCHTIME = SYNCHTIME,"
                                    " REPORTED_LASTSUCCESS = LASTSUCCESS WHERE " FOR_SET,
                                    SET_TABLE, set->order_number, order_kind_codes.text[set->order_kind],
                                    store_number(&arena, set->order_synchpoint), set->qualifier, set->name);
    arena_free(&arena);
    return ok;
}

bool set_write_success(Session *control, const SetRow *set, Position position, SetStatus status, Error *error)
{
    Arena arena = {0};
    const char *synchpoint = store_number(&arena, position.synchpoint);
    const char *synchtime = store_time(&arena, position.synchtime);
    const char *success = store_time(&arena, position.last_success);
    const bool ok = session_execute(
        control, error,
        "UPDATE %C SET SYNCHPOINT = %s, REPORTED_SYNCHPOINT = %s, SYNCHTIME = %s, REPORTED_SYNCHTIME = %s,"
        " LASTSUCCESS = %s, REPORTED_LASTSUCCESS = %s, LASTRUN = %s, STATUS = %d, LAST_ERROR = NULL,"
        " BLOCKED_OWNER = NULL, BLOCKED_TABLE = NULL, BLOCKED_ROW = NULL,"
        " ORDER_KIND = NULL, ORDER_SYNCHPOINT = NULL WHERE " FOR_SET " AND ORDER_NUMBER = %q"
        " AND coalesce(SYNCHPOINT, 0) = %q AND " AS_REPORTED("SYNCHPOINT") " AND " AS_REPORTED(
            "SYNCHTIME") " AND " AS_REPORTED("LASTSUCCESS"),
        SET_TABLE, synchpoint, synchpoint, synchtime, synchtime, success, success, success, (int)status,
        set->qualifier, set->name, set->order_number,
        set->position.synchpoint == NO_NUMBER ? 0 : set->position.synchpoint);
    arena_free(&arena);
    return ok;
}

bool set_write_failure(Session *control, const SetRow *set, int64_t started, const char *message,
                       Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(
        control, error, "UPDATE %C SET STATUS = %d, LASTRUN = %s, LAST_ERROR = %L WHERE " FOR_SET, SET_TABLE,
        (int)STATUS_FAILED, store_time(&arena, started),
        encoding_escape(control->connection.encoding, message, &arena), set->qualifier, set->name);
    arena_free(&arena);
    return ok;
}

bool set_write_blocked_row(Session *control, const SetRow *set, const Name *table, const char *row,
                           Error *error)
{
    return session_execute(
        control, error,
        "UPDATE %C SET BLOCKED_OWNER = %L, BLOCKED_TABLE = %L, BLOCKED_ROW = %L WHERE " FOR_SET, SET_TABLE,
        table->schema, table->name, row, set->qualifier, set->name);
}

/* ---- The Apply trail ---- */

bool trail_clear(Session *control, const char *qualifier, Error *error)
{
    return session_execute(control, error, "DELETE FROM %C WHERE APPLY_QUAL = %L", TRAIL_TABLE, qualifier);
}

bool trail_prune(Session *control, const SetRow *set, int64_t oldest, int64_t most, Error *error)
{
    Arena arena = {0};
    Rows surplus;
    const char *ends =
        session_format(control, &arena, "SELECT %s AS ended FROM %C WHERE " FOR_SET " ORDER BY ENDTIME DESC",
                       store_as_text(control, "ENDTIME", &arena), TRAIL_TABLE, set->qualifier, set->name);
    const bool ok = session_query_row(control, ends, most, &arena, &surplus, error) &&
                    session_execute(control, error,
                                    "DELETE FROM %C WHERE " FOR_BOTH_DIRECTIONS
                                    " AND (ENDTIME < %s OR FULL_REFRESH = 'N' AND ENDTIME <= %L)",
                                    TRAIL_TABLE, set->qualifier, set->name, store_time(&arena, oldest),
                                    surplus.count > 0 ? rows_text(&surplus, 0, 0) : NULL);
    arena_free(&arena);
    return ok;
}

/* ---- Members ---- */

bool members_count(Session *control, const SetRow *set, MemberCounts *counts, Error *error)
{
    Arena arena = {0};
    Rows rows;
    const bool ok = session_query(
        control, &arena, &rows, error,
        "SELECT count(*), count(CASE MEMBER_STATE WHEN %L THEN 1 END),"
        " count(CASE WHEN MEMBER_STATE IN (%L, %L) AND TICKET IS NULL THEN 1 END) FROM %C WHERE " FOR_SET,
        member_status_codes.text[MEMBER_DISABLED], member_status_codes.text[MEMBER_NEW],
        member_status_codes.text[MEMBER_LOADED], MEMBER_TABLE, set->qualifier, set->name);
    if (ok)
        *counts =
            (MemberCounts){rows_integer(&rows, 0, 0), rows_integer(&rows, 0, 1), rows_integer(&rows, 0, 2)};
    arena_free(&arena);
    return ok;
}

bool members_read(Session *control, const SetRow *set, Arena *arena, Members *members, Error *error)
{
    Found found;
    const bool ok =
        store_select(control, &member_table, arena, &found, error,
                     "WHERE " FOR_SET " ORDER BY TARGET_OWNER, TARGET_TABLE", set->qualifier, set->name);
    *members = (Members){found.items, found.count};
    return ok;
}

const Member *members_find(const Members *members, const Name *target)
{
    for (size_t i = 0; i < members->count; i++)
        if (name_equal(&members->items[i].target, target))
            return &members->items[i];
    return NULL;
}

Member member_reverse(const Member *member)
{
    Member up = *member;
    up.whos_on_first = REPLICA_FIRST;
    up.source = member->target;
    up.target = member->source;
    up.structure = STRUCTURE_USER_TABLE;
    up.predicates = up.ticket = NULL;
    up.state = MEMBER_IN_STEP;
    up.create_target = CREATION_NONE;
    return up;
}

bool member_delete(Session *control, const Member *member, Error *error)
{
    const Member up = member_reverse(member);
    return (member->structure != STRUCTURE_REPLICA || member_delete(control, &up, error)) &&
           store_delete(control, &member_table, member, error) &&
           (session_execute(control, error, "DELETE FROM %C WHERE " FOR_MEMBER, COLUMN_TABLE,
                            member->qualifier, member->set_name, direction_codes.text[member->whos_on_first],
                            member->target.schema, member->target.name) ||
            store_fail(&column_table, error));
}

bool member_write_skipping(Session *control, const Member *member, Error *error)
{
    return session_execute(control, error, "UPDATE %C SET SKIP_BAD_ROWS = %L WHERE " FOR_MEMBER, MEMBER_TABLE,
                           flag_code(member->skips), member->qualifier, member->set_name,
                           direction_codes.text[member->whos_on_first], member->target.schema,
                           member->target.name) ||
           store_fail(&member_table, error);
}

bool member_write_state(Session *control, const Member *member, MemberStatus state, Error *error)
{
    return session_execute(control, error, "UPDATE %C SET MEMBER_STATE = %L, TICKET = NULL WHERE " FOR_MEMBER,
                           MEMBER_TABLE, member_status_codes.text[state], member->qualifier, member->set_name,
                           direction_codes.text[member->whos_on_first], member->target.schema,
                           member->target.name);
}

static bool write_member_text(Session *control, const Member *member, const char *column, const char *text,
                              Error *error)
{
    return session_execute(control, error, "UPDATE %C SET %s = %L WHERE " FOR_MEMBER, MEMBER_TABLE, column,
                           text, member->qualifier, member->set_name,
                           direction_codes.text[member->whos_on_first], member->target.schema,
                           member->target.name);
}

bool member_write_lineage(Session *control, const Member *member, const char *lineage, Error *error)
{
    return write_member_text(control, member, "LINEAGE", lineage, error);
}

bool member_write_constraints(Session *control, const Member *member, const char *constraints, Error *error)
{
    return write_member_text(control, member, "FOLLOWED", constraints, error);
}

bool member_write_column_choice(Session *control, const Member *member, ColumnChoice choice, Error *error)
{
    return write_member_text(control, member, "COLUMN_CHOICE", column_choice_codes.text[choice], error);
}

bool members_issue_ticket(Session *control, const SetRow *set, const char *ticket, Error *error)
{
    return session_execute(control, error,
                           "UPDATE %C SET TICKET = %L WHERE " FOR_SET
                           " AND MEMBER_STATE IN (%L, %L) AND TICKET IS NULL",
                           MEMBER_TABLE, ticket, set->qualifier, set->name,
                           member_status_codes.text[MEMBER_NEW], member_status_codes.text[MEMBER_LOADED]);
}

bool members_mark_in_step(Session *control, const SetRow *set, const char *ticket, Error *error)
{
    return session_execute(
        control, error,
        "UPDATE %C SET TICKET = NULL, MEMBER_STATE = CASE MEMBER_STATE WHEN %L THEN MEMBER_STATE ELSE %L END"
        " WHERE " FOR_SET " AND TICKET = %L",
        MEMBER_TABLE, member_status_codes.text[MEMBER_DISABLED], member_status_codes.text[MEMBER_IN_STEP],
        set->qualifier, set->name, ticket);
}

/* ---- Columns ---- */

bool member_columns_read(Session *control, const SetRow *set, Arena *arena, MemberColumns *all, Error *error)
{
    Found found;
    const bool ok = store_select(control, &column_table, arena, &found, error,
                                 "WHERE " FOR_SET " ORDER BY TARGET_OWNER, TARGET_TABLE, COLNO",
                                 set->qualifier, set->name);
    *all = (MemberColumns){found.items, found.count};
    return ok;
}

MemberColumns member_columns_of(const MemberColumns *all, const Member *member)
{
    MemberColumns own = {0};
    for (size_t i = 0; i < all->count; i++) {
        if (!name_equal(&all->items[i].target, &member->target))
            continue;
        if (own.count++ == 0)
            own.items = &all->items[i];
    }
    return own;
}

/* The member may have been added since the members were read, so the server is asked once more. */
static bool check_orphan(Session *control, const MemberColumn *column, Error *error)
{
    int64_t orphans = 0;
    const Name *target = &column->target;
    if (!session_query_integer(control, &orphans, error,
                               "SELECT count(*) FROM %C WHERE " FOR_MEMBER
                               " AND NOT EXISTS (SELECT 1 FROM %C WHERE " FOR_MEMBER ")",
                               COLUMN_TABLE, column->qualifier, column->set_name,
                               direction_codes.text[SOURCE_FIRST], target->schema, target->name, MEMBER_TABLE,
                               column->qualifier, column->set_name, direction_codes.text[SOURCE_FIRST],
                               target->schema, target->name))
        return false;
    if (orphans == 0)
        return true;
    error_set(error, MSG_DAMAGED_CONTROL, "%s: %s has rows for %s, and %s has none", control->address.label,
              COLUMN_TABLE, target->name, MEMBER_TABLE);
    return FAIL_ADVISING(error, "Put the member's row back, or delete those of its columns too.");
}

static bool check_numbers(const Session *control, const MemberColumns *own, Error *error)
{
    const MemberColumn *last = &own->items[own->count - 1];
    if (last->number <= (int64_t)own->count)
        return true;
    error_set(error, MSG_DAMAGED_CONTROL, "%s: %s has %zu row%s for %s, and one with the COLNO %" PRId64,
              control->address.label, COLUMN_TABLE, own->count, text_plural((int64_t)own->count),
              last->target.name, last->number);
    return FAIL_ADVISING(error, "Put the missing row back, or number the others anew from 1.");
}

bool member_columns_check(Session *control, const Members *members, const MemberColumns *all, Error *error)
{
    for (MemberColumns own = {all->items, 0}; own.items && own.items < all->items + all->count;
         own.items += own.count) {
        const Name *target = &own.items->target;
        for (own.count = 1; own.items + own.count < all->items + all->count &&
                            name_equal(&own.items[own.count].target, target);)
            own.count++;
        if (!(members_find(members, target) ? check_numbers(control, &own, error)
                                            : check_orphan(control, own.items, error)))
            return false;
    }
    return true;
}

bool member_columns_read_by_type(Session *control, ColumnKind type, const char *target_id, Arena *arena,
                                 MemberColumns *columns, Error *error)
{
    Found found = {0};
    const bool ok = store_select(control, &column_table, arena, &found, error,
                                 "WHERE COL_TYPE = %L AND (APPLY_QUAL, SET_NAME) IN"
                                 " (SELECT APPLY_QUAL, SET_NAME FROM %C WHERE TARGET_ID = %L)",
                                 column_kind_codes.text[type], SET_TABLE, target_id);
    *columns = (MemberColumns){found.items, found.count};
    return ok;
}

/* ---- Choices ---- */

bool choices_read(Session *control, const SetKey *set, Arena *arena, ChoiceRows *rows, Error *error)
{
    Found found = {0};
    const bool ok = store_select(control, &choice_table, arena, &found, error,
                                 "WHERE " FOR_BOTH_DIRECTIONS " ORDER BY ITEM_NO", set->qualifier, set->name);
    *rows = (ChoiceRows){found.items, found.count};
    return ok;
}

bool choices_write(Session *control, const SetKey *set, const ChoiceRows *rows, Error *error)
{
    return session_execute(control, error, "DELETE FROM %C WHERE " FOR_BOTH_DIRECTIONS, CHOICE_TABLE,
                           set->qualifier, set->name) &&
           store_insert(control, &choice_table, rows->items, rows->count, error);
}
