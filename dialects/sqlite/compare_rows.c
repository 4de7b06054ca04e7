/*
 * Decides when a table is compared with its checksum, and records the result where its shape shows it.
 *
 * DDL can change rows and leave no trace in the catalog: a unique index that came and went around a REPLACE,
 * triggers that were dropped and put back, a column that was dropped and added again. After DDL that may have
 * undone itself, all tables are compared, and a difference is a gap.
 *
 * sqlite3_blob_write() fires no trigger. So tables with blob columns are also compared from time to time, if
 * the file has been written to. A difference then counts in REWRITES, which makes copies compare the table.
 */
#include "dialects/sqlite/checksum.h"

#include "base/clock.h"
#include "base/keymap.h"
#include "dialects/sqlite/schema_index.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#define SHORTEST_BLOB_INTERVAL (5 * SECOND)
/* After a comparison that took more CPU time, the time of the next is stored, so that a single run of Apply
 * keeps it too. */
#define BRIEF_COMPARISON (50 * MILLISECOND)
/* A file may be written to again without getting a new time, until its time is this old. */
#define FILE_TIME_GRAIN (2 * SECOND)

#define RANGE_DURATION (100 * MILLISECOND)

enum {
    FIRST_RANGE_ROWS = 256,
    MOST_WAITING =
        10, /* a comparison counts with at most so many times its CPU time, since it may wait for locks */
    BLOB_INTERVAL_FACTOR = 100 /* times the duration of the last comparison */
};

typedef struct Comparison {
    Name changes;
    bool after_ddl;
    bool has_blobs;
    Name table;
    TriggerColumns columns;

    /* As of one snapshot. The sums' values become what must be added to the stored ones. */
    Checksum checksum;
    int64_t table_objects;
    int64_t root_page;
    bool is_done;
    bool values_differ;
    bool blobs_differ;
    bool rows_differ;
} Comparison;

typedef struct Comparisons {
    Session *session;
    Arena *arena;
    Comparison *items;
    size_t count;
    int64_t version; /* of the schema, when the triggers were read */
    int64_t objects;
    int64_t next_check; /* to be stored; or 0 */
    bool leaves_blobs;  /* those of some table are not compared this time */
} Comparisons;

/* ---- When ---- */

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return digest_of(text, strlen(text), seed).low;
}

/* A hash of the sizes and times of the file and its WAL; 0 where a later write might leave it the same. */
static bool read_file_stamp(Session *session, Arena *arena, uint64_t *stamp, Error *error)
{
    const char *path = NULL;
    if (!session_query_text(session, arena, &path, error,
                            "SELECT file FROM pragma_database_list WHERE name = 'main'"))
        return false;
    *stamp = 1;
    for (int wal = 0; *stamp != 0 && wal <= 1; wal++) {
        struct stat status;
        if (stat(arena_format(arena, "%s%s", path ? path : "", wal ? "-wal" : ""), &status) != 0 ||
            status.st_size == 0) {
            *stamp = wal ? *stamp : 0;
            continue;
        }
        const int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
        const bool is_recent = status.st_mtim.tv_sec * SECOND + FILE_TIME_GRAIN > clock_now();
        *stamp = is_recent ? 0 : digest_of(facts, sizeof facts, *stamp).low;
    }
    return true;
}

/* What the session knows of the last comparison of these tables' blobs. */
static RowCheck *find_row_check(Session *session, const Capture *captures, size_t count)
{
    uint64_t tables = 0;
    for (size_t i = 0; i < count; i++)
        tables = captures[i].changes.name ? hash_text(captures[i].changes.name, tables) : tables;
    for (size_t i = 0; i < session->row_checks.count; i++)
        if (session->row_checks.items[i].tables == tables)
            return &session->row_checks.items[i];
    RowCheck *check = LIST_PUSH(&session->arena, session->row_checks);
    *check = (RowCheck){.tables = tables};
    return check;
}

/* Lists the tables after suspect DDL, and with `blobs` also those whose blobs are due. */
static bool list_due(Comparisons *all, const Capture *captures, size_t count, bool blobs, Error *error)
{
    Rows rows;
    if (!session_query(all->session, all->arena, &rows, error,
                       "SELECT * FROM (SELECT CD_TABLE, " SQLITE_DDL_IS_SUSPECT
                       " AS suspect, NEXT_CHECK FROM %C"
                       " WHERE CD_TABLE <> '') WHERE suspect OR %d AND NEXT_CHECK IS NOT NULL",
                       CHECKSUM_TABLE, (int)blobs))
        return false;
    for (size_t r = 0; r < rows.count; r++) {
        const bool after_ddl = rows_flag(&rows, r, 1);
        const bool is_due = after_ddl || rows_integer(&rows, r, 2) <= clock_now();
        for (size_t i = 0; i < count; i++) {
            if (!text_equal(captures[i].changes.name, rows_text(&rows, r, 0)))
                continue;
            all->leaves_blobs = all->leaves_blobs || !is_due;
            if (is_due)
                *LIST_PUSH(all->arena, *all) = (Comparison){.changes = captures[i].changes,
                                                            .after_ddl = after_ddl,
                                                            .has_blobs = rows_text(&rows, r, 2) != NULL};
        }
    }
    return true;
}

static bool is_altered(Comparisons *all, const Comparison *comparison, bool *altered, Error *error)
{
    const TriggerColumns *columns = &comparison->columns;
    Rows rows;
    if (!session_query(all->session, all->arena, &rows, error,
                       "SELECT name FROM pragma_table_xinfo(%L) ORDER BY cid", comparison->table.name))
        return false;
    *altered =
        rows.count != columns->names.count || !text_equal(columns->original_table, comparison->table.name);
    for (size_t i = 0; !*altered && i < rows.count; i++)
        *altered = !text_equal(rows_text(&rows, i, 0), columns->originals.items[i]) ||
                   !text_equal(rows_text(&rows, i, 0), columns->names.items[i]);
    return true;
}

/*
 * Finds each table through its triggers. Nothing is compared while one has lost them, or has other names
 * than they do: following that comes first, and may account for the DDL.
 */
static bool locate_all(Comparisons *all, Error *error)
{
    Rows rows;
    if (!session_query(all->session, all->arena, &rows, error,
                       "SELECT " SQLITE_SCHEMA_VERSION ", " SQLITE_SCHEMA_OBJECTS))
        return false;
    all->version = rows_integer(&rows, 0, 0);
    all->objects = rows_integer(&rows, 0, 1);
    bool altered = false;
    for (size_t i = 0; !altered && i < all->count; i++) {
        Comparison *comparison = &all->items[i];
        if (!sqlite_read_trigger_columns(all->session, &comparison->changes, all->arena, &comparison->table,
                                         &comparison->columns, error))
            return false;
        altered = !comparison->table.name;
        if (!altered && !is_altered(all, comparison, &altered, error))
            return false;
    }
    all->count = altered ? 0 : all->count;
    return true;
}

/* ---- Comparing ---- */

/*
 * Outside WAL mode a read keeps writers waiting, so a table is read in ranges of its key, each in a snapshot
 * of its own. The changes since the first snapshot are taken out of each.
 */
typedef struct Scan {
    Comparisons *all;
    Comparison *comparison;
    TextList columns; /* the table's name for each sum */
    Checksum stored;  /* as of the first snapshot */
    int64_t counter;  /* likewise */
    bool in_ranges;
    KeyRange range;
    int64_t range_rows;
    bool is_needless;
    bool is_spoilt; /* by what has happened since the first snapshot */
} Scan;

static void add_sums(Checksum *checksum, const Rows *sums, int sign)
{
    for (size_t i = 0; i < checksum->sums.count; i++)
        checksum->sums.items[i].value += sign * rows_integer(sums, 0, i);
}

/* Ranges need an index in binary order. Without one they go by the rowid, which no change records. */
static bool choose_range_column(Scan *scan, Error *error)
{
    const Comparison *comparison = scan->comparison;
    Table *table = NULL;
    if (!session_describe(scan->all->session, &comparison->table, scan->all->arena, &table, error))
        return false;
    const Index *key = sqlite_primary_key(table);
    const IndexTerm *term = key ? &key->terms.items[0] : NULL;
    if (term && sqlite_is_binary_term(table, term) && texts_find(&scan->columns, term->column) != NOT_FOUND)
        scan->range.sum = texts_find(&scan->columns, term->column);
    else if (sqlite_has_rowid(table))
        scan->range.rowid = sqlite_row_identity(table, scan->all->arena).items[0];
    else
        scan->in_ranges = false;
    const Column *column = scan->range.sum ? table_column(table, scan->columns.items[scan->range.sum]) : NULL;
    scan->range.has_nulls =
        column && !column->not_null && column->identity == IDENTITY_NONE && sqlite_has_rowid(table);
    return true;
}

/* Of sums that are minus what the table should have. A blob that equals the `fill` would count as none. */
static bool expects_blobs(const Checksum *checksum)
{
    for (size_t i = 0; i < checksum->sums.count; i++) {
        const Sum *sum = &checksum->sums.items[i];
        if (sum->kind == SUM_BLOBS && (sum->value != 0 || text_starts(sum->fill, "X'")))
            return true;
    }
    return false;
}

static bool start_scan(Scan *scan, Error *error)
{
    Session *session = scan->all->session;
    Arena *arena = scan->all->arena;
    Comparison *comparison = scan->comparison;
    Checksum *checksum = &comparison->checksum;
    Rows rows;
    if (!sqlite_checksum_read(session, &comparison->changes, arena, checksum, error) ||
        !session_query_integer(session, &scan->counter, error, "SELECT INTENTSEQ FROM %C", COUNTER_TABLE) ||
        !schema_index_query(session, SCHEMA_NAMES(comparison->table.name), arena, &rows, error,
                            SQLITE_TABLE_OBJECTS, comparison->table.name))
        return false;
    comparison->table_objects = rows_integer(&rows, 0, 0);
    comparison->root_page = rows_integer(&rows, 0, 1);
    for (size_t i = 0; i < checksum->sums.count; i++) {
        Sum *sum = &checksum->sums.items[i];
        const size_t at = i > 0 ? texts_find(&comparison->columns.stored, sum->after) : NOT_FOUND;
        texts_add(arena, &scan->columns, at == NOT_FOUND ? sum->after : comparison->columns.names.items[at]);
        sum->value = -sum->value;
    }
    int64_t is_long = 0;
    if (!sqlite_sum_changes(session, &comparison->changes, checksum, (Range){0, INT64_MAX}, NULL, arena,
                            &rows, error) ||
        (scan->in_ranges &&
         !session_query_integer(session, &is_long, error, "SELECT 1 FROM %T LIMIT 1 OFFSET %d",
                                &comparison->table, FIRST_RANGE_ROWS)))
        return false;
    add_sums(checksum, &rows, -1);
    scan->is_needless = !comparison->after_ddl && !expects_blobs(checksum);
    scan->in_ranges = is_long && !scan->is_needless;
    return !scan->in_ranges || choose_range_column(scan, error);
}

/* Leaves the range open where it is the last, or where a literal cannot express its end. */
static bool find_range_end(Scan *scan, Arena *arena, Error *error)
{
    Session *session = scan->all->session;
    KeyRange *range = &scan->range;
    const char *column = range->sum ? scan->columns.items[range->sum] : range->rowid;
    const char *low = range->low ? arena_format(arena, "> %s", range->low) : "IS NOT NULL";
    int64_t advances = 0;
    range->high = NULL;
    if (scan->in_ranges &&
        !session_query_text(session, scan->all->arena, &range->high, error,
                            "SELECT iif(typeof(k) = 'real', quote(max(min(k, 1e308), -1e308)), quote(k))"
                            " FROM (SELECT t.%I AS k FROM %T AS t WHERE t.%I %s COLLATE BINARY ORDER BY 1 "
                            "COLLATE BINARY LIMIT 1 OFFSET %q)",
                            column, &scan->comparison->table, column, low, scan->range_rows))
        return false;
    if (range->high && !session_query_integer(session, &advances, error, "SELECT %s %s", range->high, low))
        return false;
    range->high = advances ? range->high : NULL;
    return true;
}

/* Changes that were pruned meanwhile, or that cannot be assigned to a range, cannot be taken out. */
static bool take_later_changes(Scan *scan, const Checksum *now, Arena *arena, Error *error)
{
    Session *session = scan->all->session;
    Comparison *comparison = scan->comparison;
    int64_t any = 0;
    Rows sums;
    scan->is_spoilt = now->generation != scan->stored.generation;
    for (size_t i = 0; !scan->is_spoilt && i < now->sums.count; i++)
        scan->is_spoilt = now->sums.items[i].value != scan->stored.sums.items[i].value;
    if (!session_query_first(session, &any, error, "SELECT 1 FROM %T WHERE IBMSNAP_INTENTSEQ > %q",
                             &comparison->changes, scan->counter))
        return false;
    scan->is_spoilt = scan->is_spoilt || (any && scan->range.rowid);
    if (scan->is_spoilt || !any)
        return true;
    if (!sqlite_sum_changes(session, &comparison->changes, now, (Range){scan->counter, INT64_MAX},
                            &scan->range, arena, &sums, error))
        return false;
    add_sums(&comparison->checksum, &sums, -1);
    return true;
}

static bool read_range(Scan *scan, Arena *arena, Error *error)
{
    Session *session = scan->all->session;
    Comparison *comparison = scan->comparison;
    const bool is_first = !scan->range.low;
    int64_t version = 0;
    Checksum now;
    Rows sums;
    if (!session_query_integer(session, &version, error, "SELECT " SQLITE_SCHEMA_VERSION) ||
        !sqlite_checksum_read(session, &comparison->changes, is_first ? scan->all->arena : arena, &now,
                              error))
        return false;
    scan->is_spoilt = version != scan->all->version || !now.exists;
    if (scan->is_spoilt)
        return true;
    if (is_first)
        scan->stored = now;
    if ((is_first && !start_scan(scan, error)) || !find_range_end(scan, arena, error) ||
        (!is_first && !take_later_changes(scan, &now, arena, error)))
        return false;
    if (scan->is_spoilt || scan->is_needless)
        return true;
    if (!sqlite_sum_table(session, &comparison->table, &scan->columns, &now, &scan->range, arena, &sums,
                          error))
        return false;
    add_sums(&comparison->checksum, &sums, 1);
    return true;
}

static bool scan_table(Comparisons *all, Comparison *comparison, bool in_ranges, Error *error)
{
    Scan scan = {
        .all = all, .comparison = comparison, .in_ranges = in_ranges, .range_rows = FIRST_RANGE_ROWS};
    do {
        Arena arena = {0};
        const int64_t began = clock_ticks();
        scan.range.low = scan.range.high;
        const bool ok = log_may_continue(all->session->log, error) &&
                        session_begin(all->session, ACCESS_READ, error) &&
                        session_end(all->session, read_range(&scan, &arena, error), error);
        arena_free(&arena);
        if (!ok)
            return false;
        const int64_t duration = clock_ticks() - began;
        if (duration < RANGE_DURATION / 2)
            scan.range_rows *= 2;
        else if (duration > RANGE_DURATION && scan.range_rows > FIRST_RANGE_ROWS)
            scan.range_rows /= 2;
    } while (scan.range.high && !scan.is_spoilt);
    comparison->is_done = !scan.is_spoilt;
    return true;
}

/* A missing table or column is no error here: the comparison of definitions reports it. */
static bool compare(Comparisons *all, Comparison *comparison, Error *error)
{
    const bool in_ranges = all->session->readers_block;
    if (!scan_table(all, comparison, in_ranges, error) ||
        (in_ranges && !comparison->is_done && !scan_table(all, comparison, false, error))) {
        if (error->kind != ERROR_NO_TABLE && !text_equal(error->sqlstate, "42S22"))
            return false;
        error_clear(error);
    }
    for (size_t i = 0; comparison->is_done && i < comparison->checksum.sums.count; i++) {
        const Sum *sum = &comparison->checksum.sums.items[i];
        const bool differs =
            sum->state == SUM_KNOWN ? sum->value != 0 : sum->state == SUM_LOST && comparison->after_ddl;
        *(sum->kind == SUM_BLOBS ? &comparison->blobs_differ : &comparison->values_differ) |= differs;
        comparison->rows_differ |= differs && sum->kind == SUM_ROWS;
    }
    return true;
}

/* ---- The result ---- */

/* Without DDL, only blobs count. Other values differ wherever the triggers do not see what REPLACE evicts. */
static bool has_result(const Comparisons *all, const Comparison *comparison)
{
    return comparison->is_done && (comparison->after_ddl || comparison->blobs_differ ||
                                   (comparison->has_blobs && all->next_check > 0));
}

/* It does nothing if another process has stored a result since the snapshot, or has made new triggers. */
static bool store_result(const Comparisons *all, const Comparison *comparison, Error *error)
{
    Session *session = all->session;
    const Name *changes = &comparison->changes;
    const bool is_gap = comparison->after_ddl && comparison->values_differ;
    const bool corrects = comparison->after_ddl || comparison->blobs_differ;
    Checksum stored;
    if (!sqlite_checksum_read(session, changes, all->arena, &stored, error))
        return false;
    if (!stored.exists || stored.generation != comparison->checksum.generation)
        return true;
    for (size_t i = 0; corrects && i < stored.sums.count; i++) {
        stored.sums.items[i].value += comparison->checksum.sums.items[i].value;
        stored.sums.items[i].state = SUM_KNOWN;
    }

    Sql also = session_sql(session);
    if (corrects)
        sql_add(&also, ", SCHEMA_VERSION = %q, SCHEMA_OBJECTS = %q, TABLE_OBJECTS = %q, ROOT_PAGE = %q",
                all->version, all->objects, comparison->table_objects, comparison->root_page);
    if (comparison->blobs_differ)
        sql_add(&also, ", REWRITES = coalesce(REWRITES, 0) + 1%s",
                comparison->rows_differ ? ", REPLACES = 1" : "");
    if (comparison->has_blobs && all->next_check > 0)
        sql_add(&also, ", NEXT_CHECK = %q", all->next_check);
    return sqlite_checksum_write(session, changes, &stored, sql_finish(&also, all->arena), error) &&
           (!is_gap || (sqlite_own_ddl_begin(session, error) &&
                        session_execute(session, error, "CREATE TABLE IF NOT EXISTS %I (unused)",
                                        sqlite_capture_object(changes, SQLITE_GAP_SUFFIX, all->arena)) &&
                        sqlite_own_ddl_end(session, error)));
}

static bool store_results(const Comparisons *all, Error *error)
{
    bool any = false;
    for (size_t i = 0; i < all->count; i++)
        any = any || has_result(all, &all->items[i]);
    if (!any)
        return true;
    if (!session_begin(all->session, ACCESS_WRITE, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < all->count; i++)
        ok = !has_result(all, &all->items[i]) || store_result(all, &all->items[i], error);
    return session_end(all->session, ok, error);
}

static int64_t cpu_time(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

/* Gives the times that the tables with blob columns took. */
static bool compare_all(Comparisons *all, int64_t *duration, int64_t *work, Error *error)
{
    for (size_t i = 0; i < all->count; i++) {
        Comparison *comparison = &all->items[i];
        const int64_t began = clock_ticks();
        const int64_t worked = cpu_time();
        if (!compare(all, comparison, error))
            return false;
        if (!comparison->has_blobs)
            continue;
        *duration += clock_ticks() - began + 1;
        *work += cpu_time() - worked;
        all->leaves_blobs = all->leaves_blobs || !comparison->is_done;
    }
    return true;
}

bool sqlite_compare_rows(Session *session, const Capture *captures, size_t count, Arena *arena, Error *error)
{
    if (!sqlite_has_checksums(session))
        return true;
    Comparisons all = {.session = session, .arena = arena};
    RowCheck *check = find_row_check(session, captures, count);
    const bool is_time = clock_ticks() >= check->next_at;
    uint64_t stamp = 0;
    bool can_hash = false;
    if (is_time && !read_file_stamp(session, arena, &stamp, error))
        return false;
    const bool blobs = is_time && (stamp == 0 || stamp != check->file_stamp);
    if (!list_due(&all, captures, count, blobs, error) ||
        (all.count > 0 && !sqlite_can_hash(session, &can_hash, error)) ||
        (can_hash && !locate_all(&all, error)))
        return false;

    int64_t duration = 0;
    int64_t work = 0;
    if (can_hash && !compare_all(&all, &duration, &work, error))
        return false;
    const int64_t interval =
        (duration < MOST_WAITING * work ? duration : MOST_WAITING * work) * BLOB_INTERVAL_FACTOR;
    if (work > BRIEF_COMPARISON && check->next_at == 0)
        all.next_check = clock_now() + interval;
    if (!store_results(&all, error))
        return false;
    if (blobs && duration > 0)
        *check =
            (RowCheck){.tables = check->tables,
                       .file_stamp = all.leaves_blobs ? 0 : stamp,
                       .next_at = clock_ticks() +
                                  (interval > SHORTEST_BLOB_INTERVAL ? interval : SHORTEST_BLOB_INTERVAL)};
    return true;
}
