/*
 * Synchpoints on SQLite. There is one writer at a time, so the triggers' counter is in commit order, and its
 * value is the horizon. A synchpoint grows by one with the counter: the change with the number n after a pass
 * has the synchpoint SYNCHPOINT + n - HORIZON, whether or not a later pass has stored it yet.
 *
 * Triggers see no transaction, so a unit is all that was committed between two passes, or between two marks
 * that the application makes by counting UOWID up. It covers the synchpoints from IBMSNAP_FIRST_COMMITSEQ to
 * IBMSNAP_COMMITSEQ. A unit that format 1 stored has only the last of these.
 */
#include "dialects/sqlite/sqlite.h"

#include "dialects/changes.h"

#include <inttypes.h>
#include <string.h>

/* The first and the last change of each table tell whether all are one unit, without reading the others. */
static bool find_single_unit(Session *session, const NameList *changed, int64_t after, Arena *arena,
                             const char **time, bool *is_single, Error *error)
{
    Rows rows;
    if (!session_query(session, arena, &rows, error, "SELECT UOWID, ROW_UNITS IS 'Y', " SQLITE_NOW " FROM %C",
                       COUNTER_TABLE))
        return false;
    const int64_t unit = rows_integer(&rows, 0, 0);
    *is_single = changed->count == 0 || !rows_flag(&rows, 0, 1);
    *time = changed->count == 0 ? rows_text(&rows, 0, 2) : "";
    for (size_t i = 0; *is_single && i < changed->count; i++) {
        if (!session_query(
                session, arena, &rows, error,
                "SELECT IBMSNAP_UOWID, (SELECT IBMSNAP_LOGMARKER FROM %T ORDER BY IBMSNAP_INTENTSEQ DESC)"
                " FROM %T WHERE IBMSNAP_INTENTSEQ > %q ORDER BY IBMSNAP_INTENTSEQ LIMIT 1",
                &changed->items[i], &changed->items[i], after))
            return false;
        const char *last = rows.count > 0 ? rows_text(&rows, 0, 1) : NULL;
        *is_single = last && rows_integer(&rows, 0, 0) == unit;
        *time = last && strcmp(last, *time) > 0 ? last : *time;
    }
    return true;
}

/* The units leave no number out, not even those of a change table that has been dropped. */
static bool number_units(Session *session, const NameList *changed, Range counted, int64_t head, Error *error)
{
    Arena arena = {0};
    const char *time = NULL;
    bool is_single = false;
    bool ok = find_single_unit(session, changed, counted.after, &arena, &time, &is_single, error);
    if (ok) {
        const Horizons horizons = {arena_format(&arena, "%" PRId64, counted.after),
                                   arena_format(&arena, "%" PRId64, counted.through)};
        const char *units =
            is_single
                ? session_format(session, &arena, "SELECT UOWID AS unit, %L AS at, 0 AS last_seq FROM %C",
                                 time, COUNTER_TABLE)
                : changes_group(session, changed, horizons, &arena);
        ok = session_execute(
            session, error,
            "INSERT INTO %C (IBMSNAP_FIRST_COMMITSEQ, IBMSNAP_COMMITSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER,"
            " IBMSNAP_FIRST_INTENTSEQ, IBMSNAP_LAST_INTENTSEQ, IBMSNAP_CHANGES, IBMSNAP_REJ_CODE)"
            " SELECT low + %q, high + %q, unit, at, low, high, high - low + 1, '0' FROM (SELECT unit, at,"
            " lag(last_seq, 1, %q) OVER w + 1 AS low, iif(lead(last_seq) OVER w IS NULL, %q, last_seq) AS "
            "high"
            " FROM (%s) WINDOW w AS (ORDER BY last_seq))",
            UNITS_TABLE, head - counted.after, head - counted.after, counted.after, counted.through, units);
    }
    arena_free(&arena);
    return ok;
}

/*
 * The range may begin or end inside a unit, and reach past the last pass. NOT INDEXED, because with a
 * condition on the operation the planner would build an automatic index on that, and scan all changes for
 * each unit.
 */
static void add_range(Sql *sql, const Name *changes, Range range, const char *condition)
{
    sql_add(sql,
            "(SELECT min(IBMSNAP_COMMITSEQ, %q) AS IBMSNAP_COMMITSEQ, IBMSNAP_LOGMARKER,"
            " IBMSNAP_FIRST_INTENTSEQ + max(%q + 1 - " FIRST_SYNCHPOINT ", 0) AS IBMSNAP_FIRST_INTENTSEQ,"
            " IBMSNAP_LAST_INTENTSEQ - max(IBMSNAP_COMMITSEQ - %q, 0) AS IBMSNAP_LAST_INTENTSEQ FROM %C",
            range.through, range.after, range.through, UNITS_TABLE);
    sql_add(sql,
            " WHERE IBMSNAP_COMMITSEQ > %q AND " FIRST_SYNCHPOINT " <= %q AND IBMSNAP_COMMITSEQ <="
            " coalesce((SELECT min(IBMSNAP_COMMITSEQ) FROM %C WHERE IBMSNAP_COMMITSEQ >= %q), %q)",
            range.after, range.through, UNITS_TABLE, range.through, range.through);
    sql_add(sql,
            " UNION ALL SELECT %q, " SQLITE_NOW
            ", HORIZON + max(%q - SYNCHPOINT, 0) + 1, HORIZON + (%q - SYNCHPOINT)"
            " FROM %C WHERE SYNCHPOINT = (SELECT max(SYNCHPOINT) FROM %C) AND SYNCHPOINT < %q LIMIT -1 "
            "OFFSET 0) AS u",
            range.through, range.after, range.through, PASSES_TABLE, PASSES_TABLE, range.through);
    sql_add(sql,
            " CROSS JOIN %T AS c NOT INDEXED"
            " ON c.IBMSNAP_INTENTSEQ BETWEEN u.IBMSNAP_FIRST_INTENTSEQ AND u.IBMSNAP_LAST_INTENTSEQ WHERE %s",
            changes, condition);
}

static bool find_nth_change(Session *session, const Name *changes, int64_t n, int64_t *synchpoint,
                            Error *error)
{
    return session_query_first(
        session, synchpoint, error,
        "SELECT max(IBMSNAP_COMMITSEQ - (IBMSNAP_LAST_INTENTSEQ - nth), " FIRST_SYNCHPOINT
        ") FROM (SELECT IBMSNAP_INTENTSEQ AS nth"
        " FROM %T ORDER BY 1 LIMIT 1 OFFSET %q) CROSS JOIN %C WHERE IBMSNAP_LAST_INTENTSEQ >= nth"
        " ORDER BY IBMSNAP_COMMITSEQ",
        changes, n - 1, UNITS_TABLE);
}

bool sqlite_find_change_number(Session *session, int64_t synchpoint, int64_t *number, Error *error)
{
    return session_query_integer(
        session, number, error,
        "SELECT max(IBMSNAP_LAST_INTENTSEQ - max(IBMSNAP_COMMITSEQ - %q, 0)) FROM %C WHERE IBMSNAP_COMMITSEQ "
        "IN"
        " ((SELECT max(IBMSNAP_COMMITSEQ) FROM %C WHERE IBMSNAP_COMMITSEQ <= %q),"
        " (SELECT min(IBMSNAP_COMMITSEQ) FROM %C WHERE IBMSNAP_COMMITSEQ > %q)) AND " FIRST_SYNCHPOINT
        " <= %q",
        synchpoint, UNITS_TABLE, UNITS_TABLE, synchpoint, UNITS_TABLE, synchpoint, synchpoint);
}

const CounterOps sqlite_counter = {
    .number_units = number_units,
    .add_range = add_range,
    .find_nth_change = find_nth_change,
};
