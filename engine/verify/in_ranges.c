#include "engine/verify/in_ranges.h"

#include "base/clock.h"
#include "engine/load/key_ranges.h"
#include "engine/load/table_load.h"

enum {
    MOST_BUSY_ATTEMPTS = 10
};

typedef struct RangeReader {
    Diff *diff;
    const Mapping *whole;
    TextList key;   /* empty where the table is read as one range */
    TextList bound; /* where the last range ended */
    RangePace pace;
    int64_t took;  /* to read the last range, without the checks that any size needs */
    bool gave_way; /* since the last range */
    bool misses_rows;
} RangeReader;

/* The change table must compare the key as the table does. It may lack a column that is not copied, and have
 * an enum as text. */
static TextList choose_key(const Mapping *mapping, Arena *arena)
{
    const Index *index = mapping->is_query || mapping->group_by ? NULL : table_key(mapping->from);
    const TextList key = index ? index_columns(index, arena) : (TextList){0};
    for (size_t i = 0; i < key.count; i++)
        if (mapping_find(mapping, key.items[i]) == NOT_FOUND ||
            table_column(mapping->from, key.items[i])->limits.labels.count > 0)
            return (TextList){0};
    return key;
}

static bool fail_altered(const RangeReader *reader, const char *how, Error *error)
{
    error_set(error, MSG_TABLE_ALTERED, "%s was %s while it was compared", reader->whole->from->name.name,
              how);
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run the command again.");
}

/* New columns do not matter, and are not compared. */
static bool check_columns(const RangeReader *reader, Arena *arena, Error *error)
{
    const Table *planned = reader->whole->from;
    Table *now = NULL;
    if (reader->whole->is_query)
        return true;
    if (!session_describe(reader->diff->setup->reader, &planned->name, arena, &now, error))
        return false;
    bool same = now->id == planned->id;
    for (size_t i = 0; same && i < planned->columns.count; i++) {
        const Column *was = &planned->columns.items[i];
        const Column *is = table_column(now, was->name);
        same = is && text_equal(is->declared, was->declared) && text_equal(is->collation, was->collation);
    }
    return same || fail_altered(reader, "altered", error);
}

/* Without captured changes, a TRUNCATE shows only in that the table has become empty. */
static bool check_not_truncated(const RangeReader *reader, Arena *arena, Error *error)
{
    Session *source = reader->diff->setup->reader;
    int64_t any = 0;
    if (reader->diff->setup->adjust || !reader->gave_way || reader->bound.count == 0)
        return true;
    if (!session_query_first(source, &any, error, "SELECT 1 FROM %s",
                             source->dialect->rows->own_rows(source, reader->whole->from, arena)))
        return false;
    return any || fail_altered(reader, "emptied", error);
}

static bool find_range(RangeReader *reader, Arena *arena, KeyRange *range, Error *error)
{
    *range = (KeyRange){0};
    if (reader->key.count == 0)
        return true;
    const bool ok = key_range_next(reader->diff->setup->reader, reader->whole->from, &reader->key,
                                   &reader->bound, reader->pace.rows, arena, range, error);
    reader->misses_rows =
        ok ? range->misses_nulls : error_is_bad_statement(error) && error->kind != ERROR_NO_TABLE;
    return ok && (!reader->misses_rows || FAIL(error, MSG_INTERNAL, "a key is in no range"));
}

static bool read_rows(RangeReader *reader, const KeyRange *range, Arena *arena, Error *error)
{
    Diff *diff = reader->diff;
    Mapping *part = mapping_copy(reader->whole, arena);
    if (range->condition)
        part->where = part->where ? arena_format(arena, "(%s\n) AND %s", part->where, range->condition)
                                  : range->condition;
    diff->mapping = part;
    diff->has_more_ranges = range->bound.count > 0;
    const int64_t began = clock_ticks();
    const bool ok = diff_read_source(diff, error);
    reader->took = clock_ticks() - began;
    diff->mapping = reader->whole;
    return ok;
}

/* `range` stays empty where the check has given the table its outcome. */
static bool read_range(RangeReader *reader, Arena *arena, KeyRange *range, Error *error)
{
    Diff *diff = reader->diff;
    const DiffSetup *setup = diff->setup;
    LockWatch *watch = NULL;
    *range = (KeyRange){0};
    if (!lock_watch_begin(setup->ctx, setup->reader, reader->key.count > 0 ? WATCH_BOUNDED : WATCH_GIVE_WAY,
                          &watch, error))
        return false;
    const bool ok = table_load_lock(watch, setup->reader, reader->whole, error) &&
                    check_columns(reader, arena, error) &&
                    (!setup->check_range || setup->check_range(diff, error)) &&
                    (diff->compared->result.outcome != OUTCOME_EQUAL ||
                     (check_not_truncated(reader, arena, error) && find_range(reader, arena, range, error) &&
                      read_rows(reader, range, arena, error)));
    return lock_watch_end(watch, ok, error);
}

static void advance(RangeReader *reader, const KeyRange *range)
{
    Arena *arena = &reader->diff->arena;
    reader->bound = (TextList){0};
    for (size_t i = 0; i < range->bound.count; i++)
        texts_add(arena, &reader->bound, arena_text(arena, range->bound.items[i]));
    reader->gave_way = false;
    range_pace_note_time(&reader->pace, reader->took);
}

/* Returns whether to read the range again, and then clears the error. */
static bool may_retry(RangeReader *reader, int failures, Error *error)
{
    const DiffSetup *setup = reader->diff->setup;
    if (error_gave_way(error)) {
        /* DDL can meet a range of any size. Only a second loss in a row suggests that it is too large. */
        if (reader->gave_way)
            range_pace_note_loss(&reader->pace);
        reader->gave_way = true;
    } else if (error->kind == ERROR_NO_TABLE) {
        error_clear(error);
        return fail_altered(reader, "dropped or renamed", error);
    } else if (error->kind != ERROR_BUSY || error->id == MSG_TABLE_ALTERED ||
               failures >= MOST_BUSY_ATTEMPTS) {
        return false;
    }
    error_clear(error);
    lock_watch_pause(setup->ctx->log, failures);
    return log_may_continue(setup->ctx->log, error);
}

static bool read_all(RangeReader *reader, Error *error)
{
    Diff *diff = reader->diff;
    Arena arena = {0};
    bool ok = true;
    int failures = 0;
    int64_t waited = 0;
    for (bool more = true; ok && more; arena_reset(&arena)) {
        const DiffCheckpoint checkpoint = diff_checkpoint(diff, &arena);
        KeyRange range;
        if (!read_range(reader, &arena, &range, error)) {
            diff_go_back(diff, &checkpoint);
            ok = !reader->misses_rows && may_retry(reader, ++failures, error);
        } else if (diff->compared->result.outcome == OUTCOME_EQUAL) {
            advance(reader, &range);
            failures = 0;
            waited = 0;
            more = range.bound.count > 0;
        } else {
            more = diff->setup->await_range && diff->setup->await_range(diff, &waited);
            if (more)
                diff_go_back(diff, &checkpoint);
        }
    }
    arena_free(&arena);
    return ok;
}

bool in_ranges_read_source(Diff *diff, Error *error)
{
    RangeReader reader = {.diff = diff,
                          .whole = diff->mapping,
                          .key = choose_key(diff->mapping, &diff->arena),
                          .pace = range_pace_make(diff->setup->ctx->limits.range_rows)};
    const DiffCheckpoint start = diff_checkpoint(diff, &diff->arena);
    if (diff->compared->result.outcome != OUTCOME_EQUAL || read_all(&reader, error))
        return true;
    if (!reader.misses_rows)
        return false;
    error_clear(error);
    diff_go_back(diff, &start);
    reader = (RangeReader){.diff = diff, .whole = diff->mapping, .pace = reader.pace};
    return read_all(&reader, error);
}

bool in_ranges_compare(const DiffSetup *setup, ComparedTable *compared, Error *error)
{
    Diff diff;
    diff_start(&diff, setup, compared);
    const bool ok = session_end(setup->target, diff_read_target(&diff, error), error) &&
                    in_ranges_read_source(&diff, error) && diff_match(&diff, error) &&
                    diff_note_all(&diff, error);
    diff_close(&diff);
    return ok || FAIL_IN(error, "table %s", compared->result.table);
}
