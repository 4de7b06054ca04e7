#include "engine/apply/history_update.h"

#include "base/datetime.h"
#include "engine/apply/block.h"
#include "engine/capture/change_scan.h"
#include "engine/capture/lineage.h"
#include "engine/capture/methods.h"
#include "engine/load/table_load.h"
#include "engine/lock_watch.h"

typedef struct HistoryUpdate {
    Cycle *cycle;
    MemberState *state;
    Block *block;
    Mapping *keyed; /* the member's mapping, with the key that identifies its source's rows */
    Net *net;       /* plus the source's rows, minus the history's */
    Arena scratch;
    bool postponed; /* the later changes cannot be undone, because there is a marker among them */
    Delta differences;
    int64_t sequence;
} HistoryUpdate;

static const char *find_metadata_column(const Mapping *mapping, Fill fill)
{
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].fill == fill)
            return mapping->row_desc.columns[i].column->name;
    return NULL;
}

/* Whether the history tells which rows its source has. */
static bool can_compare(const MemberState *state)
{
    const Mapping *mapping = &state->plan->member.mapping;
    bool has_key = false;
    for (size_t i = 0; i < mapping->columns.count; i++)
        has_key = has_key || mapping->columns.items[i].identifies;
    return has_key && state->member->structure == STRUCTURE_CCD && state->member->complete &&
           !mapping->skips && !mapping->tag.column && mapping->target->dialect->alters_tables &&
           !(mapping->where && row_query_names_change(&state->plan->member.source, mapping->where));
}

static bool make_keyed(HistoryUpdate *update, Error *error)
{
    Arena *arena = &update->block->arena;
    const ProgressRow *progress = &update->cycle->progress;
    Mapping *mapping = member_plan_load_mapping(
        &update->state->plan->member, (LoadMetadata){progress->synchpoint, update->block->started}, arena);
    mapping->keeps = KEEP_LAST;
    mapping->keeps_metadata = true;
    for (size_t i = 0; i < mapping->columns.count; i++) {
        MappedColumn *column = &mapping->columns.items[i];
        column->is_key = column->identifies;
        /* A dropped column is carried along as a before image is, and not compared. */
        if (lineage_is_dropped_name(column->from->name))
            column->fill = FILL_BEFORE_IMAGE;
    }
    update->keyed = mapping;
    return mapping_bind(mapping, mapping->to, arena, error);
}

static bool add_fitted(HistoryUpdate *update, const Value *row, Sign sign, Error *error)
{
    Value *fitted = ARENA_ARRAY(&update->scratch, Value, update->keyed->row_desc.width);
    const bool ok = mapping_fit(update->keyed, row, fitted, &update->scratch, error) &&
                    net_add(update->net, fitted, update->keyed->to_types, sign, error);
    arena_reset(&update->scratch);
    return ok;
}

static bool add_source_row(void *context, Value *row, Error *error)
{
    const HistoryUpdate *update = context;
    return log_may_continue(update->keyed->source->log, error) && add_fitted(context, row, PLUS, error);
}

static bool undo_change(void *context, const Image *image, Error *error)
{
    HistoryUpdate *update = context;
    update->postponed = update->postponed || image_is_marker(image);
    return update->postponed || add_fitted(update, image->row, image->sign == PLUS ? MINUS : PLUS, error);
}

static bool add_history_row(void *context, Value *row, Error *error)
{
    const HistoryUpdate *update = context;
    return net_add(update->net, row, update->keyed->to_types, MINUS, error);
}

/* The table at the set's position is the table now, less the changes since then. */
static bool read_source(HistoryUpdate *update, Error *error)
{
    const Cycle *cycle = update->cycle;
    const Context *ctx = cycle->subscription->ctx;
    Session *source = cycle->source.session;
    const Selection selection = mapping_select_source(update->keyed, &update->block->arena);
    const ChangeScan scan = {.session = source,
                             .table = &update->state->plan->member.source,
                             .mapping = update->keyed,
                             .limits = &ctx->limits,
                             .visit = undo_change,
                             .context = update};
    const char *bookmark = NULL;
    LockWatch *watch = NULL;
    return lock_watch_begin(ctx, source, WATCH_GIVE_WAY, &watch, error) &&
           lock_watch_end(watch,
                          table_load_lock(watch, source, update->keyed, error) &&
                              source_require_unaltered(&cycle->source, error) &&
                              change_scan_since(&scan, cycle->progress.synchpoint, &bookmark,
                                                &update->block->arena, error) &&
                              (update->postponed || cursor_each(source, &selection, ctx->limits.batch,
                                                                add_source_row, update, error)),
                          error);
}

static bool read_history(HistoryUpdate *update, Error *error)
{
    const Mapping *mapping = update->keyed;
    Session *target = mapping->target;
    Arena *arena = &update->block->arena;
    SourceTable history = {.session = target, .kind = SOURCE_CCD, .table = mapping->to};
    for (size_t i = 0; i < mapping->row_desc.width; i++) {
        const Column *column = mapping->row_desc.columns[i].column;
        *LIST_PUSH(arena, history.columns) = (CapturedColumn){.column = column, .origin = column->name};
        if (mapping->columns.items[i].is_key)
            texts_add(arena, &history.key, column->name);
    }
    Selection selection = {
        .from =
            arena_format(arena, "%s t", row_query_of_table(&history, (LoadMetadata){0, NO_NUMBER}, arena))};
    mapping_add_target_fields(mapping, "t", false, arena, &selection);
    return cursor_each(target, &selection, update->block->write_set.ctx->limits.batch, add_history_row,
                       update, error) &&
           session_query_integer(target, &update->sequence, error, "SELECT max(%I) FROM %T WHERE %I = %q",
                                 find_metadata_column(mapping, FILL_SEQUENCE), &mapping->to->name,
                                 find_metadata_column(mapping, FILL_UNIT),
                                 update->cycle->progress.synchpoint);
}

/* The value that the history had in the column whose before image this is. */
static Value find_before_image(const HistoryUpdate *update, const MappedColumn *image,
                               const DeltaRow *difference)
{
    const CapturedColumn *captured =
        source_table_column(&update->state->plan->member.source, image->from->name, true);
    const size_t index = captured ? mapping_find(update->keyed, captured->column->name) : NOT_FOUND;
    return index != NOT_FOUND && difference->before && difference->after ? difference->before[index]
                                                                         : (Value){0};
}

static bool append_difference(void *context, const DeltaRow *difference, Error *error)
{
    HistoryUpdate *update = context;
    const Mapping *mapping = update->keyed;
    TableWrite *table_write = update->state->table_write;
    Value *row = ARENA_ARRAY(&update->scratch, Value, mapping->row_desc.width);
    mapping_set_metadata(mapping, row, FILL_OPERATION,
                         value_string(!difference->after   ? "D"
                                      : difference->before ? "U"
                                                           : "I"));
    mapping_set_metadata(mapping, row, FILL_UNIT, value_integer(update->cycle->progress.synchpoint));
    mapping_set_metadata(mapping, row, FILL_SEQUENCE, value_integer(++update->sequence));
    mapping_set_metadata(mapping, row, FILL_TIME,
                         value_string(instant_text(&update->scratch, update->block->started)));
    mapping_fit_key(table_write->mapping, row, row, &update->scratch);
    for (size_t i = 0; i < mapping->row_desc.width; i++) {
        const MappedColumn *column = &mapping->columns.items[i];
        if (column->fill == FILL_VALUE)
            row[i] = (difference->after ? difference->after : difference->before)[i];
        else if (column->fill == FILL_BEFORE_IMAGE)
            row[i] = find_before_image(update, column, difference);
    }
    const bool ok =
        delta_add(&table_write->delta, &update->block->write_set.spool, table_write->mapping,
                  &(DeltaRow){.kind = DELTA_ADD, .key = {"", 0}, .copies = 1, .after = row}, error);
    arena_reset(&update->scratch);
    return ok;
}

/*
 * DDL adds and removes no row, but it may change keys. Rows that only one side has are otherwise the
 * history's own affair, as after --no-load.
 */
static bool append_differences(HistoryUpdate *update, Error *error)
{
    Spool *spool = &update->block->write_set.spool;
    const int64_t *counts = update->differences.counts;
    if (!delta_fill((DeltaOutput){.delta = &update->differences, .spool = spool, .mapping = update->keyed},
                    update->net, INPUT_FITTED_ROWS, error))
        return false;
    const bool keys_changed = counts[DELTA_INSERT] > 0 && counts[DELTA_DELETE] > 0;
    const unsigned kinds = KIND_BIT(DELTA_UPDATE) | KIND_BIT(DELTA_RESPELL) |
                           (keys_changed ? KIND_BIT(DELTA_INSERT) | KIND_BIT(DELTA_DELETE) : 0);
    return delta_each(&update->differences, spool, update->keyed->row_desc.width, kinds, append_difference,
                      update, error);
}

/* The new rows have a position that the history's own readers may have passed, so those load it again. */
static bool write_block(HistoryUpdate *update, Error *error)
{
    Cycle *cycle = update->cycle;
    Block *block = update->block;
    const Sink *sink = &cycle->sink;
    block->tables.items[update->state - cycle->members.items].refreshed = true;
    block->statements = &(const SetStatements){0};
    if (!block_end_at(cycle, block, cycle->progress.synchpoint, error) || !sink->ops->begin(sink, error))
        return false;
    if (!sink->ops->save_progress(sink, &block->progress, error) || !block_write(cycle, block, error)) {
        sink->ops->rollback(sink);
        return false;
    }
    return sink->ops->commit(sink, error) && block_report(cycle, block, error);
}

static bool compare(HistoryUpdate *update, Error *error)
{
    Session *target = update->cycle->sink.session;
    if (!make_keyed(update, error))
        return false;
    update->net = net_new(mapping_rules(update->keyed, NET_MERGE, &update->block->arena),
                          update->block->write_set.ctx->limits.sort_bytes);
    if (!read_source(update, error))
        return false;
    if (update->postponed)
        return true;
    if (!session_begin(target, ACCESS_READ, error) ||
        !session_end(target, read_history(update, error), error) || !append_differences(update, error))
        return false;
    const int64_t rows = delta_size(&update->state->table_write->delta);
    if (rows > 0 && !write_block(update, error))
        return false;
    log_notice(target->log, MSG_HISTORY_COMPARED,
               "%s was compared with its source, whose values DDL may have changed, and got %lld more row%s.",
               update->keyed->label, (long long)rows, text_plural(rows));
    return true;
}

static bool note_compared(const Cycle *cycle, const MemberState *state, Error *error)
{
    return cycle->source.ops->set_start(&cycle->source, state->source, cycle->progress.synchpoint, false,
                                        error) &&
           (!lineage_has_note(state->member->lineage) ||
            member_write_lineage(cycle->subscription->control, state->member,
                                 state->source->registered.extension->lineage, error));
}

static bool update_member(Cycle *cycle, MemberState *state, Error *error)
{
    const Log *log = cycle->subscription->ctx->log;
    Block block;
    HistoryUpdate update = {.cycle = cycle, .state = state, .block = &block};
    bool ok = true;
    if (can_compare(state)) {
        block_start(cycle, &block);
        ok = compare(&update, error);
        block_finish(cycle, &block);
        net_free(update.net);
        arena_free(&update.scratch);
    } else {
        log_warning(
            log, MSG_HISTORY_COMPARED,
            "DDL may have changed values of %s. %s has every change that was captured, and no row for that.",
            state->member->source.name, state->plan->member.mapping.label);
    }
    if (!ok && (error_gave_way(error) || error->id == MSG_TABLE_ALTERED)) {
        error_clear(error);
        lock_watch_pause(log, 1);
        update.postponed = ok = true;
    }
    cycle->runner->needs_another_cycle = cycle->runner->needs_another_cycle || update.postponed;
    return ok && (update.postponed || note_compared(cycle, state, error));
}

/* Changes from before the DDL cannot be undone on the table as it is now, so the set must be past all of
 * them. */
bool history_update_run(Cycle *cycle, Error *error)
{
    if (cycle->limited_by_event || cycle->progress.synchpoint < cycle->source.newest ||
        cycle->subscription->ctx->dry_run)
        return true;
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        cycle->result.failed_member = state->member;
        if (state->rewritten && !update_member(cycle, state, error))
            return false;
    }
    cycle->result.failed_member = NULL;
    return true;
}
