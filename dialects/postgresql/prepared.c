/* The catalog queries that every cycle repeats take far longer to plan than to run, so the server keeps their
 * plans. */
#include "dialects/postgresql/postgresql.h"

#include <string.h>
#include <xxhash.h>

static bool prepare(Session *session, const char *sql, uint64_t hash, size_t *slot, Error *error)
{
    *slot = session->next_prepared++ % COUNT_OF(session->prepared);
    Arena arena = {0};
    Rows none;
    bool ok = session->prepared[*slot] == 0 ||
              session_query(session, &arena, &none, error, "DEALLOCATE dpr_plan_%z", *slot);
    if (ok) {
        ok = session_query(session, &arena, &none, error, "PREPARE dpr_plan_%z AS %s", *slot, sql);
        session->prepared[*slot] = ok ? hash : 0;
    }
    arena_free(&arena);
    return ok;
}

bool postgresql_query_often(Session *session, const char *sql, Arena *arena, Rows *rows, Error *error)
{
    const uint64_t hash = XXH3_64bits(sql, strlen(sql)) | 1;
    size_t slot = 0;
    while (slot < COUNT_OF(session->prepared) && session->prepared[slot] != hash)
        slot++;
    return (slot < COUNT_OF(session->prepared) || prepare(session, sql, hash, &slot, error)) &&
           session_query(session, arena, rows, error, "EXECUTE dpr_plan_%z", slot);
}
