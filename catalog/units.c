#include "catalog/units.h"

#include "base/datetime.h"
#include "dialects/statements.h"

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

bool units_find_first_after(Session *source, Range range, int64_t time, int64_t *synchpoint, Error *error)
{
    Arena arena = {0};
    const bool ok = session_query_first(
        source, synchpoint, error, UNITS_IN_RANGE " AND IBMSNAP_LOGMARKER > %s ORDER BY IBMSNAP_COMMITSEQ",
        UNITS_TABLE, range.after, range.through, store_time(&arena, time));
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
    if (*end == 0)
        *end = last;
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
 * The global row keeps how far, by which units_are_whole() tells pruned units from lost ones. Where it has
 * not done so yet, any unit up to the head may be gone.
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

/* One statement, as another process may be pruning. A pass that has kept its horizon has numbered no unit. */
static bool count_missing(Session *source, Range range, int64_t *missing, Error *error)
{
    Arena arena = {0};
    const bool ok = session_query_integer(
        source, missing, error,
        "SELECT %q - g.pruned"
        " - (SELECT count(*) FROM %C WHERE IBMSNAP_COMMITSEQ > g.pruned AND IBMSNAP_COMMITSEQ <= %q)"
        " - (SELECT count(*) FROM %C p WHERE p.SYNCHPOINT > g.pruned AND p.SYNCHPOINT <= %q AND p.HORIZON ="
        " coalesce((SELECT q.HORIZON FROM %C q WHERE q.SYNCHPOINT < p.SYNCHPOINT"
        " ORDER BY q.SYNCHPOINT DESC%s), p.HORIZON))"
        " FROM (SELECT CASE WHEN CD_OLD_SYNCHPOINT < %q THEN %q ELSE CD_OLD_SYNCHPOINT END AS pruned"
        " FROM %C WHERE GLOBAL_RECORD = %L) g",
        range.through, UNITS_TABLE, range.through, PASS_TABLE, range.through, PASS_TABLE,
        statement_limit(source, 1, &arena), range.after, range.after, REGISTER_TABLE, flag_code(true));
    arena_free(&arena);
    return ok;
}

bool units_are_whole(Session *source, Range range, bool *whole, Error *error)
{
    Arena arena = {0};
    Rows counts;
    int64_t missing = 0;
    /* Where a column can hold text, that is greater than any number. */
    bool ok = session_query(
        source, &arena, &counts, error,
        "SELECT count(*), count(DISTINCT CASE WHEN IBMSNAP_FIRST_INTENTSEQ <= IBMSNAP_LAST_INTENTSEQ"
        " AND IBMSNAP_LAST_INTENTSEQ < %q AND IBMSNAP_UOWID < %q THEN IBMSNAP_COMMITSEQ END)"
        " FROM %C WHERE IBMSNAP_COMMITSEQ > %q AND IBMSNAP_COMMITSEQ <= %q",
        INT64_MAX, INT64_MAX, UNITS_TABLE, range.after, range.through);
    const int64_t count = ok ? rows_integer(&counts, 0, 0) : 0;
    ok = ok && (count == range.through - range.after || count_missing(source, range, &missing, error));
    *whole = ok && count == rows_integer(&counts, 0, 1) && missing <= 0;
    arena_free(&arena);
    return ok;
}
