#include "catalog/lease.h"

#include "base/clock.h"
#include "catalog/store.h"

#define FOR_LEASE " WHERE APPLY_QUAL = %L"

bool lease_row_read(Session *server, const char *qualifier, Arena *arena, const LeaseRow **row, Error *error)
{
    Found found = {0};
    const bool ok = store_select(server, &lease_table, arena, &found, error, FOR_LEASE, qualifier);
    *row = found.items;
    return ok;
}

bool lease_row_is_held_by(Session *server, const char *qualifier, const char *holder, bool *held,
                          Error *error)
{
    int64_t count = 0;
    const bool ok =
        session_query_integer(server, &count, error, "SELECT count(*) FROM %C" FOR_LEASE " AND HOLDER = %L",
                              LEASE_TABLE, qualifier, holder);
    *held = count > 0;
    return ok;
}

static bool insert_first(Session *server, const LeaseRow *row, bool *inserted, Error *error)
{
    *inserted = store_insert(server, &lease_table, row, 1, error);
    if (!*inserted && error->kind != ERROR_UNIQUE)
        return false;
    error_clear(error);
    return true;
}

bool lease_row_replace(Session *server, const LeaseRow *seen, const LeaseRow *row, bool *replaced,
                       Error *error)
{
    if (!seen)
        return insert_first(server, row, replaced, error);
    Arena arena = {0};
    const char *unchanged = session_format(
        server, &arena, "coalesce(HOLDER, '') = %L AND coalesce(CHALLENGE, '') = %L AND STOP_COUNT = %q",
        seen->holder ? seen->holder : "", seen->challenge ? seen->challenge : "", seen->stops);
    const bool ok = store_update(server, &lease_table, row, unchanged, replaced, error);
    arena_free(&arena);
    return ok;
}

static bool write_as_holder(Session *server, const char *qualifier, const char *holder, const char *more,
                            Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(
        server, error, "UPDATE %C SET HEARTBEAT = %s, CHALLENGE = NULL%s" FOR_LEASE " AND HOLDER = %L",
        LEASE_TABLE, store_time(&arena, clock_now()), more, qualifier, holder);
    arena_free(&arena);
    return ok;
}

bool lease_row_write_heartbeat(Session *server, const char *qualifier, const char *holder, Error *error)
{
    return write_as_holder(server, qualifier, holder, "", error);
}

bool lease_row_write_release(Session *server, const char *qualifier, const char *holder, Error *error)
{
    return write_as_holder(server, qualifier, holder, ", HOLDER = NULL", error);
}

bool lease_row_write_challenge(Session *server, const char *qualifier, const char *challenge, Error *error)
{
    return session_execute(server, error, "UPDATE %C SET CHALLENGE = %L" FOR_LEASE " AND CHALLENGE IS NULL",
                           LEASE_TABLE, challenge, qualifier);
}

bool lease_row_write_stop(Session *server, const char *qualifier, Error *error)
{
    return session_execute(server, error, "UPDATE %C SET STOP_COUNT = STOP_COUNT + 1" FOR_LEASE, LEASE_TABLE,
                           qualifier);
}
