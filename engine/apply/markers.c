#include "engine/apply/markers.h"

bool markers_fail(Transfer *transfer, const char *cause, Error *error)
{
    transfer->gap = cause;
    return FAIL(error, MSG_GAP, "table %s: %s", transfer->mapping.label, cause);
}

bool markers_check(const Fetch *fetch, bool *truncated, Error *error)
{
    Arena *arena = fetch->job->arena;
    Rows found;
    if (!session_query(fetch->session, arena, &found, error,
                       "SELECT count(CASE WHEN gap > coalesce(truncation, -1) THEN 1 END), count(truncation) "
                       "FROM (SELECT"
                       " max(CASE WHEN " FRAME_OPERATION " <> 'T' THEN " FRAME_SEQUENCE " END) AS gap,"
                       " max(CASE WHEN " FRAME_OPERATION " = 'T' THEN " FRAME_SEQUENCE " END) AS truncation"
                       " FROM %s AS changes WHERE " FRAME_OPERATION
                       " NOT IN ('I', 'U', 'D') GROUP BY " FRAME_UNIT ") AS units",
                       frame_of_changes(fetch->lane->feed, fetch->range, false, arena)))
        return false;
    *truncated = rows_integer(&found, 0, 1) > 0;
    return rows_integer(&found, 0, 0) == 0 || markers_fail(fetch->lane->transfer, NOT_RECORDED, error);
}
