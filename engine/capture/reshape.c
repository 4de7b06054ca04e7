#include "engine/capture/reshape.h"

#include "catalog/server.h"
#include "dialects/changes.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/shape.h"

typedef struct Reshaping {
    const RegisteredTable *registered;
    RegistrationRows rows; /* as they are to be stored */
    const char *shape;
    Lineage earlier;
    Lineage now;
    Recording recording;
    Alteration alteration;
    bool has_new_reader; /* which would not notice that a name has passed to another column */
} Reshaping;

/*
 * A master and its replica are altered together in a refresh, which starts their capture anew. A member that
 * was loaded by hand has no lineage until its first cycle.
 */
static bool find_readers(Reshaping *r, bool *two_way, Error *error)
{
    const RegisteredTable *registered = r->registered;
    PruneControls all;
    if (!prune_controls_read(registered->source, NULL, registered->arena, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        const PruneControl *reader = &all.items[i];
        if (!name_equal(&reader->source, &registered->table))
            continue;
        *two_way = *two_way || reader->target_structure == STRUCTURE_USER_TABLE ||
                   reader->target_structure == STRUCTURE_REPLICA;
        r->alteration.feeds_sums =
            r->alteration.feeds_sums || reader->target_structure == STRUCTURE_CHANGE_AGGREGATE;
        r->has_new_reader = r->has_new_reader || (!reader->joined && reader->synchpoint != NO_NUMBER);
    }
    return true;
}

/* The registration's list of captured columns, under their new names. */
static const char *follow_chosen(const Reshaping *r)
{
    Arena *arena = r->registered->arena;
    const TextList chosen = name_list_unpack(r->rows.extension.columns, arena);
    for (size_t i = 0; i < chosen.count; i++) {
        const LineageColumn *column = lineage_follow(&r->earlier, &r->now, chosen.items[i]);
        chosen.items[i] = column ? column->name : chosen.items[i];
    }
    return name_list_pack(r->registered->source, &chosen, arena);
}

static AlteredColumn dropped_column(const RegisteredTable *registered, const LineageColumn *column)
{
    return (AlteredColumn){
        .was = column->name,
        .was_declared = column->declared,
        .mark = column->mark,
        .after = lineage_dropped_name(registered->source, column, false, registered->arena),
        .before = lineage_dropped_name(registered->source, column, true, registered->arena)};
}

/* A column that was dropped earlier leaves the change table once the changes with its values are pruned. */
static bool list_dropped_earlier(Reshaping *r, Error *error)
{
    const RegisteredTable *registered = r->registered;
    Table *changes = NULL;
    r->now.dropped = (Lineage){0}.dropped;
    if (r->earlier.dropped.count > 0 &&
        !registered->source->dialect->schema->describe(registered->source, &r->recording.changes,
                                                       registered->arena, &changes, error))
        return false;
    for (size_t i = 0; changes && i < r->earlier.dropped.count; i++) {
        const LineageColumn *dropped = &r->earlier.dropped.items[i];
        AlteredColumn column = dropped_column(registered, dropped);
        column.old_after = column.after;
        column.old_before = column.before;
        if (!table_column(changes, column.after))
            continue;
        if (dropped->dropped > registered->registration->old_synchpoint &&
            registered->registration->new_synchpoint > registered->registration->old_synchpoint)
            *LIST_PUSH(registered->arena, r->now.dropped) = *dropped;
        else
            column.after = column.before = NULL;
        *LIST_PUSH(registered->arena, r->alteration.columns) = column;
    }
    return true;
}

/* A record number is captured without being a column, so no lineage has it. */
static void list_captured(Reshaping *r, const CapturedColumns *old)
{
    for (size_t i = 0; i < r->recording.columns.count; i++) {
        const CapturedColumn *captured = &r->recording.columns.items[i];
        const LineageColumn *is = lineage_find(&r->now, captured->column->name);
        const LineageColumn *was = is ? lineage_find_id(&r->earlier, is->id) : NULL;
        const CapturedColumn *stored = was  ? changes_column(old, was->name)
                                       : is ? NULL
                                            : changes_column(old, captured->column->name);
        if (!stored && (was || !is))
            r->alteration.gap = "a column that was not captured has taken the name of one that was";
        *LIST_PUSH(r->registered->arena, r->alteration.columns) =
            (AlteredColumn){.was = stored ? stored->column->name : NULL,
                            .was_declared = stored ? stored->column->declared : NULL,
                            .old_after = stored ? stored->after : NULL,
                            .old_before = stored ? stored->before : NULL,
                            .mark = is ? is->mark : "",
                            .column = captured->column,
                            .after = captured->after,
                            .before = captured->before,
                            .doubtful = is && !was && is->doubtful};
    }
}

static void list_dropped_now(Reshaping *r, const CapturedColumns *old)
{
    for (size_t i = 0; i < old->count; i++) {
        const LineageColumn *was = lineage_find(&r->earlier, old->items[i].column->name);
        if (!was || lineage_find_id(&r->now, was->id))
            continue;
        AlteredColumn column = dropped_column(r->registered, was);
        column.old_after = old->items[i].after;
        column.old_before = old->items[i].before;
        *LIST_PUSH(r->registered->arena, r->alteration.columns) = column;
        *LIST_PUSH(r->registered->arena, r->now.dropped) =
            (LineageColumn){.id = was->id, .name = was->name, .declared = was->declared, .mark = was->mark};
    }
}

static bool list_columns(Reshaping *r, const Table *table, Error *error)
{
    const RegisteredTable *registered = r->registered;
    if (!install_read_lineage(registered, table, &r->now, error))
        return false;
    const Recording old =
        install_recording(registered, lineage_as_table(&r->earlier, table, registered->arena),
                          registered->registration, registered->extension);
    r->rows.extension.columns = follow_chosen(r);
    r->recording = install_recording(registered, table, &r->rows.registration, &r->rows.extension);
    r->alteration.table = table;
    list_captured(r, &old.columns);
    if (!list_dropped_earlier(r, error))
        return false;
    list_dropped_now(r, &old.columns);
    return true;
}

/* Notes the values of the new columns in the lineage. Returns why the rows must be compared, or NULL. */
static const char *take_fills(Reshaping *r)
{
    const char *cause = r->alteration.rewritten;
    bool lost_one = false;
    for (size_t i = 0; !cause && r->has_new_reader && i < r->now.count; i++)
        if (lineage_differ(&r->earlier, r->now.items[i].name, &r->now, r->now.items[i].name))
            cause =
                arena_format(r->registered->arena, "%s is another column than it was", r->now.items[i].name);
    for (size_t i = 0; i < r->now.dropped.count; i++)
        lost_one = lost_one || lineage_find(&r->earlier, r->now.dropped.items[i].name);
    for (size_t i = 0; i < r->alteration.columns.count; i++) {
        const AlteredColumn *column = &r->alteration.columns.items[i];
        if (column->was)
            continue;
        const bool may_be_renamed = column->doubtful && lost_one;
        r->now.items[table_column_index(r->alteration.table, column->column->name)].fill =
            may_be_renamed ? NULL : column->fill;
        if (!cause && (may_be_renamed || !column->fill))
            cause =
                arena_format(r->registered->arena,
                             may_be_renamed ? "the new column %s may be an old one under another name"
                                            : "the catalog does not tell which values the new column %s has",
                             column->column->name);
    }
    return cause;
}

/* Fails as ERROR_BUSY if the table is no longer as it was surveyed. */
static bool lock_unaltered(Reshaping *r, Table **table, Error *error)
{
    const RegisteredTable *registered = r->registered;
    const RegistrationOptions options =
        options_read(registered->registration, registered->extension, registered->arena);
    const char *surveyed = r->shape;
    if (!install_lock(registered, &options, table, error) ||
        !install_read_shape(registered, registered->registration, &r->shape, error))
        return false;
    if (shape_same_table(surveyed, r->shape))
        return true;
    error_set(error, MSG_TABLE_ALTERED, "%s keeps being altered", registered->table.name);
    error->kind = ERROR_BUSY;
    return false;
}

/* Sets `kept` unless it finds a gap. */
static bool examine(Reshaping *r, bool *kept, Error *error)
{
    const RegisteredTable *registered = r->registered;
    Session *source = registered->source;
    const CaptureOps *capture = source->dialect->capture;
    Alteration *alteration = &r->alteration;
    Table *table = NULL;
    bool two_way = false;
    if (!find_readers(r, &two_way, error) ||
        !install_read_shape(registered, registered->registration, &r->shape, error))
        return false;
    if (two_way || !shape_compare(registered->extension->shape, r->shape, alteration))
        return true;
    if (capture->survey && !capture->survey(source, alteration, registered->arena, error))
        return false;
    if (alteration->gap)
        return true;
    if (!lock_unaltered(r, &table, error))
        return false;
    if (table->kind == TABLE_VIEW || !shape_compare(registered->extension->shape, r->shape, alteration))
        return true;
    if (!list_columns(r, table, error) ||
        (!alteration->gap && !capture->examine(source, alteration, registered->arena, error)))
        return false;
    *kept = !alteration->gap;
    return true;
}

/* A view is computed again when one of its tables has a newer change, so the mark counts as one. */
static bool mark_rewrite(Reshaping *r, Error *error)
{
    const Pass *mark = NULL;
    if (!sequencer_mark(r->registered->source, r->registered->arena, &mark, error))
        return false;
    r->rows.extension.rewrite_synchpoint = r->rows.registration.new_synchpoint = mark->synchpoint;
    return true;
}

static bool has_unsettled_drop(const Lineage *lineage)
{
    for (size_t i = 0; i < lineage->dropped.count; i++)
        if (lineage->dropped.items[i].dropped == 0)
            return true;
    return false;
}

/*
 * Where DDL commits, the table's lock is gone. DDL that has run since must still differ from the stored
 * shape, so only the triggers are taken from the new one. That is read without waiting, because a failure
 * now would leave new triggers that are not registered, which is a gap. The sequencing lock may have been
 * free too, and passes may have written to the registration.
 */
static bool keep_examined_shape(Reshaping *r, Error *error)
{
    const RegisteredTable *registered = r->registered;
    const Capture capture = {registered->registration->source, registered->registration->changes};
    const char *shape = NULL;
    RegisteredTable again;
    if (!shapes_peek(registered->source, &capture, 1, registered->arena, &shape, error))
        return false;
    if (!shape)
        return FAIL(error, MSG_NO_TABLE, "%s was dropped or renamed", registered->table.name);
    r->rows.extension.shape = shape_with_triggers(r->shape, shape, registered->arena);
    if (!registered_table_read(registered->source, &registered->table, registered->arena, &again, error))
        return false;
    if (again.registration)
        r->rows.registration = *again.registration;
    return true;
}

bool reshape_start(const RegisteredTable *registered, Outcome *outcome, Error *error)
{
    Session *source = registered->source;
    const CaptureOps *capture = source->dialect->capture;
    *outcome = (Outcome){.kind = OUTCOME_GAP};
    if (!registered->registration->changes.name || !capture->examine || !registered->extension ||
        !store_has(source, FORMAT_VERSION))
        return true;
    Reshaping r = {.registered = registered,
                   .rows = {*registered->registration, *registered->extension},
                   .earlier = lineage_unpack(registered->extension->lineage, registered->arena),
                   .recording = {.changes = registered->registration->changes}};
    bool kept = false;
    r.alteration.recording = &r.recording;
    if (r.earlier.count > 0 && !examine(&r, &kept, error))
        return false;
    outcome->cause = r.alteration.gap;
    if (!kept)
        return true;

    const char *rewritten = take_fills(&r);
    *outcome = (Outcome){rewritten ? OUTCOME_REWRITTEN : OUTCOME_KEPT, rewritten,
                         (capture->settle || has_unsettled_drop(&r.now)) && !source->dry_run};
    r.rows.extension.unsettled = outcome->unsettled ? r.alteration.boundary : NO_NUMBER;
    const Table *table = r.alteration.table;
    return capture->reshape(source, &r.alteration, error) &&
           (source->dialect->ddl_commits
                ? keep_examined_shape(&r, error)
                : install_read_shape(registered, registered->registration, &r.rows.extension.shape, error)) &&
           install_note_lineage(registered, table, &r.now, &r.rows, error) &&
           (!rewritten || mark_rewrite(&r, error)) && install_save(registered, &r.rows, error);
}

static bool settle_changes(const RegisteredTable *registered, const Lineage *lineage, int64_t boundary,
                           const char **gap, Error *error)
{
    Arena *arena = registered->arena;
    const Recording recording =
        install_recording(registered, lineage_as_table(lineage, &(Table){.name = registered->table}, arena),
                          registered->registration, registered->extension);
    Alteration alteration = {.recording = &recording, .boundary = boundary};
    for (size_t i = 0; i < recording.columns.count; i++) {
        const CapturedColumn *captured = &recording.columns.items[i];
        const LineageColumn *column = lineage_find(lineage, captured->column->name);
        *LIST_PUSH(arena, alteration.columns) = (AlteredColumn){
            .mark = column ? column->mark : "", .after = captured->after, .before = captured->before};
    }
    for (size_t i = 0; i < lineage->dropped.count; i++)
        *LIST_PUSH(arena, alteration.columns) = dropped_column(registered, &lineage->dropped.items[i]);
    if (!registered->source->dialect->capture->settle(registered->source, &alteration, error))
        return false;
    *gap = alteration.gap;
    return true;
}

/* The pass comes after the reshaping, so it takes in every change that has a dropped column's value. */
bool reshape_settle(const RegisteredTable *registered, const char **gap, Error *error)
{
    Session *source = registered->source;
    RegistrationExt extension = *registered->extension;
    const Lineage lineage = lineage_unpack(extension.lineage, registered->arena);
    const Pass *head = NULL;
    bool updated = false;
    if ((has_unsettled_drop(&lineage) &&
         !sequencer_pass_for(source, source, registered->arena, &head, error)) ||
        (source->dialect->capture->settle &&
         !settle_changes(registered, &lineage, extension.unsettled, gap, error)))
        return false;
    for (size_t i = 0; head && i < lineage.dropped.count; i++)
        if (lineage.dropped.items[i].dropped == 0)
            lineage.dropped.items[i].dropped = head->synchpoint;
    if (head)
        extension.lineage = lineage_pack(&lineage, registered->arena);
    extension.unsettled = NO_NUMBER;
    return store_update(source, &extension_table, &extension, "1 = 1", &updated, error);
}

bool reshape_settle_old_columns(const RegisteredTable *registered, Error *error)
{
    const Lineage earlier = lineage_unpack(registered->extension->lineage, registered->arena);
    const char *gap = NULL;
    Table *table = NULL;
    Lineage now;
    if (!session_describe(registered->source, &registered->table, registered->arena, &table, error) ||
        !install_read_lineage(registered, table, &now, error))
        return false;
    bool only_added = earlier.count > 0 && earlier.count <= now.count;
    for (size_t i = 0; only_added && i < earlier.count; i++)
        only_added = text_equal(earlier.items[i].mark, now.items[i].mark) &&
                     text_equal(earlier.items[i].name, now.items[i].name) &&
                     text_equal(earlier.items[i].declared, now.items[i].declared);
    return !only_added || settle_changes(registered, &earlier, INT64_MAX, &gap, error);
}
