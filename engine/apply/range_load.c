#include "engine/apply/range_load.h"

#include "engine/apply/staged_member.h"
#include "engine/load/table_load.h"

#include <stdlib.h>

struct RangeLoad {
    Cycle *cycle;
    Stage stage;
    Arena arena;
    struct {
        StagedMember **items;
        size_t count;
    } known; /* all that any attempt has planned */
    size_t tables_per_snapshot;
    const char *schema_version; /* of the source's tables, since the source was last opened; or NULL */

    /* For the present attempt. */
    Arena *attempt;
    StagedMember **members; /* as the cycle's; NULL for one that is not loaded */
    bool *caught_up;
};

RangeLoad *range_load_new(Cycle *cycle)
{
    RangeLoad *load = memory_zeroed(1, sizeof *load);
    load->cycle = cycle;
    load->stage = stage_make(cycle->subscription->ctx->limits.sort_bytes);
    load->tables_per_snapshot = SIZE_MAX;
    return load;
}

void range_load_free(RangeLoad *load)
{
    if (!load)
        return;
    for (size_t i = 0; i < load->known.count; i++)
        staged_member_free(load->known.items[i]);
    stage_free(&load->stage);
    arena_free(&load->arena);
    free(load);
}

static const Limits *limits_of(const RangeLoad *load)
{
    return &load->cycle->subscription->ctx->limits;
}

static bool fail_as_altered(Error *error)
{
    error_set(error, MSG_TABLE_ALTERED, "the source's tables keep being altered while they are read");
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run the command again.");
}

/* ---- Planning ---- */

static StagedMember *find_member(RangeLoad *load, const Name *target)
{
    for (size_t i = 0; i < load->known.count; i++)
        if (name_equal(&load->known.items[i]->target, target))
            return load->known.items[i];
    StagedMember *member = ARENA_NEW(&load->arena, StagedMember);
    *member = (StagedMember){
        .target = {arena_text(&load->arena, target->schema), arena_text(&load->arena, target->name)},
        .from = NO_NUMBER,
        .pace = range_pace_make(limits_of(load)->range_rows)};
    *LIST_PUSH(&load->arena, load->known) = member;
    return member;
}

static bool plan_member(RangeLoad *load, size_t index, Error *error)
{
    const MemberState *state = &load->cycle->members.items[index];
    load->members[index] = find_member(load, &state->member->target);
    return staged_member_plan(load->members[index], state, &load->stage, load->attempt, error);
}

static bool read_schema_version(RangeLoad *load, Session *reader, const char **version, Error *error)
{
    NameList tables = {0};
    *version = "";
    if (!source_hides_ddl(&load->cycle->source))
        return true;
    for (size_t i = 0; i < load->cycle->members.count; i++)
        *LIST_PUSH(load->attempt, tables) = load->cycle->members.items[i].member->source;
    return reader->dialect->schema->schema_version(reader, &tables, &load->arena, version, error);
}

void range_load_note_reopened(RangeLoad *load)
{
    if (load)
        load->schema_version = NULL;
}

static bool plan_members(RangeLoad *load, Error *error)
{
    const Cycle *cycle = load->cycle;
    load->members = ARENA_ARRAY(load->attempt, StagedMember *, cycle->members.count);
    load->caught_up = ARENA_ARRAY(load->attempt, bool, cycle->members.count);
    for (size_t i = 0; i < cycle->members.count; i++)
        if (cycle->members.items[i].refresh && cycle->members.items[i].member->complete &&
            !plan_member(load, i, error))
            return false;
    uint64_t end = 0;
    for (size_t i = 0; i < load->known.count; i++) {
        StagedMember *member = load->known.items[i];
        if (member->method == READ_AT_END && member->complete)
            staged_member_discard(member);
        end = staged_rows_end(&member->rows) > end ? staged_rows_end(&member->rows) : end;
    }
    stage_shrink(&load->stage, end);
    return true;
}

static bool is_pending(const StagedMember *member, ReadMethod method)
{
    return member && member->method == method && !member->complete;
}

/* Every later snapshot has the changes up to the source's newest position. A start keeps those after it. */
static bool set_starts(RangeLoad *load, Session *reader, Error *error)
{
    Cycle *cycle = load->cycle;
    bool lacks_start = false;
    for (size_t i = 0; i < cycle->members.count; i++)
        lacks_start = lacks_start ||
                      (is_pending(load->members[i], READ_IN_RANGES) && load->members[i]->from == NO_NUMBER &&
                       cycle->members.items[i].source->start <= 0);
    Snapshot snapshot = {.cycle = cycle, .reader = reader, .mode = WATCH_GIVE_WAY};
    if (lacks_start && !(snapshot_begin(&snapshot, error) && snapshot_end(&snapshot, true, error)))
        return false;
    for (size_t i = 0; i < cycle->members.count; i++)
        if (is_pending(load->members[i], READ_IN_RANGES) && load->members[i]->bound.count == 0)
            load->members[i]->from = cycle->source.newest;
    return true;
}

/* ---- Tables with a key ---- */

static bool is_same_column(const Column *a, const Column *b)
{
    return text_equal(a->name, b->name) && text_equal(a->declared, b->declared) &&
           text_equal(a->collation, b->collation);
}

/*
 * Ranges are read on after any DDL that leaves the planned columns in their places, so that they need not
 * wait until it has been followed. Whether it has changed their values is judged before the last snapshot
 * counts.
 */
static bool check_columns(Session *reader, const Table *planned, Arena *arena, Error *error)
{
    Table *now = NULL;
    if (!session_describe(reader, &planned->name, arena, &now, error))
        return false;
    bool same = now->columns.count >= planned->columns.count;
    for (size_t i = 0; same && i < planned->columns.count; i++)
        same = is_same_column(&planned->columns.items[i], &now->columns.items[i]);
    return same || fail_as_altered(error);
}

static bool read_locked_range(const RangeLoad *load, StagedMember *member, Session *reader, KeyRange *range,
                              Arena *arena, Error *error)
{
    if (!member->whole && !key_range_next(reader, member->mapping->from, &member->key, &member->bound,
                                          member->pace.rows, arena, range, error))
        return false;
    if (range->misses_nulls)
        return staged_member_fail_null_key(member, error);
    Mapping mapping = *member->mapping;
    if (range->condition)
        mapping.where = mapping.where ? arena_format(arena, "(%s\n) AND %s", mapping.where, range->condition)
                                      : range->condition;
    if (!staged_member_read(member, reader, &mapping, limits_of(load), error))
        return false;
    staged_member_set_bound(member, &range->bound);
    return true;
}

/* The server may have no comparison for the key's type. Any other fault shows again when the table is read
 * whole. */
static bool read_whole_instead(StagedMember *member, Error *error)
{
    if (member->whole || !(error_is_sql_failure(error) || error->kind == ERROR_VALUE) ||
        error->kind == ERROR_BUSY || error->kind == ERROR_CONNECTION)
        return false;
    log_notice(member->mapping->source->log, MSG_KEY_NOT_SPLIT, "%s is not read in ranges: %s.",
               member->mapping->label, buffer_text(&error->text));
    member->whole = true;
    staged_member_discard(member);
    error->kind = ERROR_BUSY;
    return false;
}

static bool read_range(RangeLoad *load, StagedMember *member, Session *reader, Error *error)
{
    const bool can_shrink = !member->whole && member->pace.rows > 1;
    LockWatch *watch = NULL;
    if (!lock_watch_begin(load->cycle->subscription->ctx, reader, can_shrink ? WATCH_BOUNDED : WATCH_GIVE_WAY,
                          &watch, error))
        return false;
    Arena arena = {0};
    KeyRange range = {0};
    const bool locked = table_load_lock(watch, reader, member->mapping, error) &&
                        check_columns(reader, member->mapping->from, &arena, error);
    const int64_t began = clock_ticks();
    const bool ok = lock_watch_end(
        watch, locked && read_locked_range(load, member, reader, &range, &arena, error), error);
    arena_free(&arena);
    if (ok)
        range_pace_note_time(&member->pace, clock_ticks() - began);
    else if (error_gave_way(error))
        range_pace_note_loss(&member->pace);
    return ok || (locked && read_whole_instead(member, error));
}

static bool read_ranges(RangeLoad *load, StagedMember *member, Session *reader, Error *error)
{
    while (!member->complete) {
        if (read_range(load, member, reader, error))
            cycle_note_progress(load->cycle);
        else if (!cycle_resume_after_giving_way(load->cycle, error))
            return false;
    }
    return true;
}

/* ---- Tables without a key ---- */

/* A snapshot locks all its tables until it ends, so after one has given way the next ones have fewer. */
static bool read_in_one_snapshot(RangeLoad *load, Session *reader, bool *done, Error *error)
{
    Cycle *cycle = load->cycle;
    Snapshot snapshot = {.cycle = cycle, .reader = reader, .mode = WATCH_GIVE_WAY};
    for (size_t i = 0; i < cycle->members.count && snapshot.tables.count < load->tables_per_snapshot; i++)
        if (is_pending(load->members[i], READ_AT_ONCE))
            *LIST_PUSH(load->attempt, snapshot.tables) = load->members[i]->mapping;
    *done = snapshot.tables.count == 0;
    if (*done)
        return true;
    bool ok = snapshot_begin(&snapshot, error);
    if (ok) {
        for (size_t i = 0, read = 0; ok && read < snapshot.tables.count; i++) {
            StagedMember *member = load->members[i];
            if (!is_pending(member, READ_AT_ONCE))
                continue;
            ok = member->complete =
                staged_member_read(member, reader, member->mapping, limits_of(load), error);
            member->from = ok ? cycle->source.end : NO_NUMBER;
            if (ok)
                cycle_note_progress(cycle);
            read++;
        }
        ok = snapshot_end(&snapshot, ok, error);
    }
    if (!ok && error_gave_way(error))
        load->tables_per_snapshot = (snapshot.tables.count + 1) / 2;
    return ok;
}

bool range_load_read(RangeLoad *load, Session *reader, Arena *arena, Error *error)
{
    Cycle *cycle = load->cycle;
    load->attempt = arena;
    if ((!load->schema_version && !read_schema_version(load, reader, &load->schema_version, error)) ||
        !plan_members(load, error) || !set_starts(load, reader, error))
        return false;
    for (size_t i = 0; i < cycle->members.count; i++) {
        cycle->result.failed_member = cycle->members.items[i].member;
        if (is_pending(load->members[i], READ_IN_RANGES) &&
            !read_ranges(load, load->members[i], reader, error))
            return false;
    }
    cycle->result.failed_member = NULL;
    for (bool done = false; !done;) {
        if (!read_in_one_snapshot(load, reader, &done, error) && !cycle_resume_after_giving_way(cycle, error))
            return false;
    }
    return true;
}

/* ---- The last snapshot ---- */

bool range_load_has_read(const RangeLoad *load, size_t member)
{
    return load->members[member] && load->members[member]->method != READ_AT_END;
}

bool range_load_check_unaltered(RangeLoad *load, Session *reader, Error *error)
{
    const ChangeSource *source = &load->cycle->source;
    const char *version = NULL;
    if (!source->ops->check_unaltered(source, reader, error) ||
        !read_schema_version(load, reader, &version, error))
        return false;
    return text_equal(version, load->schema_version) || fail_as_altered(error);
}

bool range_load_catch_up(RangeLoad *load, Session *session, Error *error)
{
    const ChangeSource *source = &load->cycle->source;
    for (size_t i = 0; i < load->cycle->members.count; i++) {
        StagedMember *member = load->members[i];
        if (!range_load_has_read(load, i))
            continue;
        if (member->from < source->end &&
            source->ops->has_changes(source, member->state->source, member->from) &&
            !staged_member_catch_up(member, source, session, load->attempt, error))
            return false;
        load->caught_up[i] = true;
    }
    return true;
}

bool range_load_confirm(RangeLoad *load, bool ok, Error *error)
{
    const Cycle *cycle = load->cycle;
    MemberRead *reads = ARENA_ARRAY(load->attempt, MemberRead, cycle->members.count);
    size_t count = 0;
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        if (load->caught_up[i])
            reads[count++] =
                (MemberRead){state->source, &state->plan->member.source, load->members[i]->from, NULL};
    }
    Error failure = {0};
    const bool confirmed = count == 0 || cycle->source.ops->confirm(&cycle->source, reads, count, &failure);
    for (size_t i = 0, r = 0; i < cycle->members.count; i++) {
        if (!load->caught_up[i])
            continue;
        const char *gap = reads[r++].gap;
        if (!confirmed)
            staged_member_discard(load->members[i]);
        else if (gap)
            staged_member_fail(load->members[i], gap, &failure);
        else
            load->members[i]->from = cycle->source.end;
    }
    const bool failed = ok && (!confirmed || failure.kind == ERROR_BUSY);
    if (failed)
        error_move(error, &failure);
    error_clear(&failure);
    return ok && !failed;
}

/* A view may have become due only with the snapshot. */
bool range_load_read_rest(RangeLoad *load, Session *reader, Error *error)
{
    Cycle *cycle = load->cycle;
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        if (!state->table_write->load || range_load_has_read(load, i))
            continue;
        cycle->result.failed_member = state->member;
        if (!plan_member(load, i, error) ||
            !staged_member_read(load->members[i], reader, state->table_write->mapping, limits_of(load),
                                error))
            return false;
        load->members[i]->complete = true;
    }
    cycle->result.failed_member = NULL;
    return true;
}

bool range_load_hand_over(RangeLoad *load, Error *error)
{
    for (size_t i = 0; i < load->cycle->members.count; i++) {
        TableWrite *table_write = load->cycle->members.items[i].table_write;
        if (!table_write->load)
            continue;
        Mapping *mapping = mapping_copy(table_write->mapping, load->attempt);
        table_write->mapping = mapping;
        if (!staged_member_hand_over(load->members[i], mapping, load->attempt, error))
            return false;
    }
    return true;
}
