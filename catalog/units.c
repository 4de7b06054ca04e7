#include "catalog/units.h"

#include "base/datetime.h"
#include "catalog/source.h"
#include "dialects/statements.h"

static const char *first_synchpoint(const Session *source)
{
    return changes_are_counted(source) ? FIRST_SYNCHPOINT : "IBMSNAP_COMMITSEQ";
}

/* An aggregate for how many synchpoints after `after` the units cover. */
static const char *count_covered(const Session *source, const char *after, Arena *arena)
{
    return !changes_are_counted(source)
               ? "count(*)"
               : arena_format(arena,
                              "coalesce(sum(IBMSNAP_COMMITSEQ - CASE WHEN " FIRST_SYNCHPOINT
                              " > %s THEN " FIRST_SYNCHPOINT " - 1 ELSE %s END), 0)",
                              after, after);
}

bool units_find_first_since(Session *source, int64_t time, int64_t *synchpoint, Error *error)
{
    Arena arena = {0};
    const bool ok = session_query_first(source, synchpoint, error,
                                        "SELECT IBMSNAP_COMMITSEQ FROM %C WHERE IBMSNAP_LOGMARKER >= %s"
                                        " ORDER BY IBMSNAP_COMMITSEQ",
                                        UNITS_TABLE, store_time(&arena, time));
    arena_free(&arena);
    return ok;
}

#define UNITS_IN_RANGE                                                                                       \
    "SELECT IBMSNAP_COMMITSEQ FROM %C WHERE IBMSNAP_COMMITSEQ > %q AND IBMSNAP_COMMITSEQ <= %q"

bool units_find_end_before(Session *source, Range range, int64_t time, int64_t *end, Error *error)
{
    Arena arena = {0};
    int64_t first = 0;
    const bool ok = session_query_first(source, &first, error,
                                        "SELECT %s FROM %C WHERE IBMSNAP_COMMITSEQ > %q AND "
                                        "(IBMSNAP_COMMITSEQ > %q OR IBMSNAP_LOGMARKER > %s)"
                                        " ORDER BY IBMSNAP_COMMITSEQ",
                                        first_synchpoint(source), UNITS_TABLE, range.after, range.through,
                                        store_time(&arena, time));
    *end = first == 0 || first > range.through ? range.through
           : first > range.after               ? first - 1
                                               : range.after;
    arena_free(&arena);
    return ok;
}

bool units_find_nth(Session *source, Range range, int64_t n, int64_t *synchpoint, Error *error)
{
    Arena arena = {0};
    Rows rows;
    const char *units = session_format(source, &arena, UNITS_IN_RANGE " ORDER BY IBMSNAP_COMMITSEQ",
                                       UNITS_TABLE, range.after, range.through);
    const bool ok = session_query_row(source, units, n - 1, &arena, &rows, error);
    *synchpoint = rows.count > 0 ? rows_integer(&rows, 0, 0) : 0;
    arena_free(&arena);
    return ok;
}

bool units_find_block_end(Session *source, Range range, int64_t changes, int64_t *end, Error *error)
{
    /* Every unit has a change, so no block has more units than changes. */
    const int64_t last = range.through - range.after > changes ? range.after + changes : range.through;
    if (!session_query_integer(
            source, end, error,
            "SELECT min(IBMSNAP_COMMITSEQ) FROM (SELECT IBMSNAP_COMMITSEQ,"
            " sum(IBMSNAP_CHANGES) OVER (ORDER BY IBMSNAP_COMMITSEQ ROWS UNBOUNDED PRECEDING) AS so_far"
            " FROM %C WHERE IBMSNAP_COMMITSEQ > %q AND IBMSNAP_COMMITSEQ <= %q) units"
            " WHERE so_far >= %q",
            UNITS_TABLE, range.after, last, changes))
        return false;
    if (*end > 0)
        return true;
    if (changes_are_counted(source) &&
        !units_find_nth(source, (Range){last - 1, range.through}, 1, end, error))
        return false;
    if (*end == 0)
        *end = changes_are_counted(source) ? range.through : last;
    return true;
}

bool units_read_time(Session *source, int64_t synchpoint, int64_t *time, Error *error)
{
    Arena arena = {0};
    const char *text = NULL;
    const bool ok =
        session_query_text(source, &arena, &text, error, "SELECT %s FROM %C WHERE IBMSNAP_COMMITSEQ = %q",
                           store_as_text(source, "IBMSNAP_LOGMARKER", &arena), UNITS_TABLE, synchpoint);
    if (!text || !instant_parse(text, time))
        *time = NO_NUMBER;
    arena_free(&arena);
    return ok;
}

/*
 * The global record stores how far units were pruned, so that units_are_intact() can tell pruned units from
 * lost ones. While that is NULL, any unit up to the head may be gone.
 */
bool units_delete_through(Session *source, int64_t synchpoint, Error *error)
{
    return session_execute(
               source, error,
               "UPDATE %C SET CD_OLD_SYNCHPOINT = CASE WHEN CD_OLD_SYNCHPOINT IS NULL OR SYNCHPOINT < %q"
               " THEN SYNCHPOINT ELSE %q END WHERE GLOBAL_RECORD = %L AND coalesce(CD_OLD_SYNCHPOINT, -1) < "
               "%q",
               REGISTER_TABLE, synchpoint, synchpoint, flag_code(true), synchpoint) &&
           session_execute(source, error,
                           "DELETE FROM %C WHERE IBMSNAP_COMMITSEQ <= %q AND IBMSNAP_REJ_CODE = '0'",
                           UNITS_TABLE, synchpoint);
}

bool unit_set_rejection(Session *source, int64_t synchpoint, Rejection code, Error *error)
{
    return session_execute(source, error,
                           "UPDATE %C SET IBMSNAP_REJ_CODE = '%d' WHERE IBMSNAP_COMMITSEQ = %q", UNITS_TABLE,
                           (int)code, synchpoint);
}

bool units_clear_rejections(Session *source, Error *error)
{
    return session_execute(source, error,
                           "UPDATE %C SET IBMSNAP_REJ_CODE = '0' WHERE IBMSNAP_REJ_CODE <> '0'", UNITS_TABLE);
}

bool units_are_rows(Session *source, bool *rows, Error *error)
{
    int64_t count = 0;
    const bool ok =
        source->dialect->capture->transactions != TRANSACTIONS_MARKED ||
        session_query_integer(source, &count, error, "SELECT count(*) FROM %C WHERE ROW_UNITS = %L",
                              COUNTER_TABLE, flag_code(true));
    *rows = count > 0;
    return ok;
}

bool units_make_rows(Session *source, bool rows, Error *error)
{
    return session_execute(source, error, "UPDATE %C SET ROW_UNITS = %L", COUNTER_TABLE, flag_code(rows));
}

/*
 * One statement, because another process may be pruning. A pass with an unchanged horizon has numbered no
 * unit.
 */
static bool count_missing(Session *source, Range range, int64_t *missing, Error *error)
{
    Arena arena = {0};
    const bool ok = session_query_integer(
        source, missing, error,
        "SELECT %q - g.pruned"
        " - (SELECT %s FROM %C WHERE IBMSNAP_COMMITSEQ > g.pruned AND IBMSNAP_COMMITSEQ <= %q)"
        " - (SELECT count(*) FROM %C p WHERE p.SYNCHPOINT > g.pruned AND p.SYNCHPOINT <= %q AND p.HORIZON ="
        " coalesce((SELECT q.HORIZON FROM %C q WHERE q.SYNCHPOINT < p.SYNCHPOINT"
        " ORDER BY q.SYNCHPOINT DESC%s), p.HORIZON))"
        " FROM (SELECT CASE WHEN CD_OLD_SYNCHPOINT < %q THEN %q ELSE CD_OLD_SYNCHPOINT END AS pruned"
        " FROM %C WHERE GLOBAL_RECORD = %L) g",
        range.through, count_covered(source, "g.pruned", &arena), UNITS_TABLE, range.through, PASS_TABLE,
        range.through, PASS_TABLE, statement_limit(source, 1, &arena), range.after, range.after,
        REGISTER_TABLE, flag_code(true));
    arena_free(&arena);
    return ok;
}

bool units_are_intact(Session *source, Range range, bool *whole, Error *error)
{
    Arena arena = {0};
    Rows counts;
    int64_t missing = 0;
    /* Where a number column can hold text, text sorts above every number, so the upper bounds catch it. */
    bool ok = session_query(
        source, &arena, &counts, error,
        "SELECT count(*), count(DISTINCT CASE WHEN IBMSNAP_FIRST_INTENTSEQ <= IBMSNAP_LAST_INTENTSEQ%s"
        " AND IBMSNAP_LAST_INTENTSEQ < %q AND IBMSNAP_UOWID < %q THEN IBMSNAP_COMMITSEQ END), %s"
        " FROM %C WHERE IBMSNAP_COMMITSEQ > %q AND IBMSNAP_COMMITSEQ <= %q",
        changes_are_counted(source)
            ? " AND (IBMSNAP_FIRST_COMMITSEQ IS NULL OR IBMSNAP_COMMITSEQ - IBMSNAP_FIRST_COMMITSEQ"
              " = IBMSNAP_LAST_INTENTSEQ - IBMSNAP_FIRST_INTENTSEQ)"
            : "",
        INT64_MAX, INT64_MAX, count_covered(source, store_number(&arena, range.after), &arena), UNITS_TABLE,
        range.after, range.through);
    const int64_t count = ok ? rows_integer(&counts, 0, 0) : 0;
    ok = ok && (rows_integer(&counts, 0, 2) == range.through - range.after ||
                count_missing(source, range, &missing, error));
    *whole = ok && count == rows_integer(&counts, 0, 1) && missing <= 0;
    arena_free(&arena);
    return ok;
}

/* ---- Passes ---- */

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

/* A CCD has its own synchpoints, and none before it has been filled. */
#define START_OF_WAITING                                                                                     \
    "(SELECT CASE r.SOURCE_STRUCTURE WHEN %d THEN r.SYNCHPOINT ELSE %q END FROM %C r WHERE "                 \
    "r.SOURCE_OWNER = " PRUNE_CONTROL_TABLE ".SOURCE_OWNER AND r.SOURCE_TABLE = " PRUNE_CONTROL_TABLE        \
    ".SOURCE_TABLE)"

bool prune_controls_start_waiting(Session *source, const Pass *head, Error *error)
{
    return session_execute(
        source, error, "UPDATE %C SET SYNCHPOINT = coalesce(" START_OF_WAITING ", 0) WHERE SYNCHPOINT = 0",
        PRUNE_CONTROL_TABLE, (int)STRUCTURE_CCD, head->synchpoint, REGISTER_TABLE);
}

bool prune_controls_count_waiting(Session *source, int64_t *count, Error *error)
{
    return session_query_integer(source, count, error,
                                 "SELECT count(*) FROM %C WHERE SYNCHPOINT = 0 AND " START_OF_WAITING " > 0",
                                 PRUNE_CONTROL_TABLE, (int)STRUCTURE_CCD, INT64_C(1), REGISTER_TABLE);
}

/* ---- Changes ---- */

/*
 * For a server whose horizon changes with every query: asks the change tables instead. A missing one counts
 * as a change.
 */
static bool read_marker_of_tables(Session *source, Arena *arena, const char **marker, Error *error)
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
    return session_query_text(source, arena, marker, error,
                              found && changed.count == 0 ? "SELECT sum(SYNCHPOINT) FROM %C" : "SELECT (%s)",
                              found && changed.count == 0 ? REGISTER_TABLE
                                                          : source->dialect->capture->horizon);
}

bool units_read_change_marker(Session *source, bool staged, Arena *arena, const char **marker, Error *error)
{
    if (source->dialect->capture->transactions == TRANSACTIONS_UNKNOWN)
        return read_marker_of_tables(source, arena, marker, error);
    return session_query_text(source, arena, marker, error,
                              staged ? "SELECT (%s) || ' ' || (SELECT coalesce(sum(SYNCHPOINT), 0) FROM %C)"
                                     : "%s",
                              source->dialect->capture->horizon, REGISTER_TABLE);
}

const char *set_key_other_origin(const Session *session, const SetKey *set, Arena *arena)
{
    return session_format(session, arena, "coalesce(c.IBMSNAP_ORIGIN, '-') <> %L",
                          set_key_identity(set, arena));
}
