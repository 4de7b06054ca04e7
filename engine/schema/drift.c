#include "engine/schema/drift.h"

#include "engine/load/column_names.h"
#include "engine/naming.h"
#include "engine/schema/remit.h"
#include "engine/schema/renames.h"

bool drift_describe_target(Drift *drift, Error *error)
{
    Session *target = drift->subscription->target;
    return target->dialect->schema->describe(target, &drift->rows.member.target, drift->arena, &drift->to,
                                             error);
}

bool drift_start(const Subscription *subscription, const MemberRows *rows, Arena *arena, Drift *drift,
                 Error *error)
{
    *drift = (Drift){.subscription = subscription,
                     .arena = arena,
                     .rows = *rows,
                     .label = session_show(subscription->target, &rows->member.target, arena)};
    return drift_describe_target(drift, error);
}

Column *drift_target_column(const Drift *drift, const Table *table, const char *name)
{
    if (!table || !name)
        return NULL;
    const TextList names = naming_columns_of(table, drift->arena);
    Error ambiguous = {0};
    size_t index = NOT_FOUND;
    const bool found = naming_match(&names, name, &index, &ambiguous) && index != NOT_FOUND;
    error_clear(&ambiguous);
    return found ? &table->columns.items[index] : NULL;
}

const char *drift_spell(const Drift *drift, const char *name)
{
    const char *chosen = column_names_find(drift->subscription->source, drift->subscription->target,
                                           &drift->renames, &drift->rows.member.source, name, drift->arena);
    if (chosen)
        return chosen;
    return text_equal(drift->rows.member.lower_names, YES) ? text_lower(drift->arena, name) : name;
}

const char *drift_new_name(const Drift *drift, const char *was)
{
    for (size_t i = 0; i < drift->shifts.count; i++)
        if (text_equal(drift->shifts.items[i].was, was))
            return drift->shifts.items[i].from ? drift->shifts.items[i].from->name : NULL;
    const Strand *strand = lineage_follow(&drift->earlier, &drift->now, was);
    return strand ? strand->name : NULL;
}

bool drift_carries(const Drift *drift, const Column *from)
{
    for (size_t i = 0; i < drift->shifts.count; i++)
        if (drift->shifts.items[i].from == from)
            return true;
    return false;
}

bool shift_is_renamed(const Shift *shift)
{
    return shift->was && shift->from && !text_equal(shift->was, shift->from->name);
}

bool drift_may_alter(const Drift *drift)
{
    return drift->to && drift->to->kind != TABLE_VIEW &&
           drift->subscription->target->dialect->schema->revise &&
           !text_equal(drift->rows.member.create_target, CREATE_NEVER);
}

void drift_tell(Drift *drift, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    texts_add(drift->arena, &drift->news, arena_vformat(drift->arena, format, arguments));
    va_end(arguments);
}

static bool check_current(const Drift *drift, Error *error)
{
    const Table *table = drift->source.table;
    bool same = table->columns.count == drift->now.count;
    for (size_t i = 0; same && i < table->columns.count; i++)
        same = text_equal(table->columns.items[i].name, drift->now.items[i].name);
    if (same)
        return true;
    error_set(error, MSG_SQL, "the source table %s was altered again while that was being followed",
              table->name.name);
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run the command again.");
}

/* Where the engine cannot tell, a column that is gone may live on as one of the new ones. */
static bool guess_rename(Drift *drift, Shift *shift, Error *error)
{
    for (size_t i = 0; i < drift->now.count && !shift->from; i++) {
        const Column *column = &drift->source.table->columns.items[i];
        bool alike = false;
        if (!drift->now.items[i].doubtful || lineage_find(&drift->earlier, column->name) ||
            drift_carries(drift, column))
            continue;
        if (!renames_judge(drift, shift, column, &alike, error))
            return false;
        shift->from = alike ? column : NULL;
    }
    return true;
}

static bool read_renames(Drift *drift, Error *error)
{
    Remit remit;
    if (!remit_read(drift->subscription, drift->arena, &remit, error))
        return false;
    const Mandate *mandate =
        remit_find(&remit, drift->subscription, &drift->rows.member.source, false, drift->arena);
    drift->renames = mandate ? mandate->choice.renames : (TextList){0};
    return true;
}

bool drift_find(Drift *drift, Origin origin, Error *error)
{
    drift->earlier = lineage_unpack(drift->rows.member.lineage, drift->arena);
    drift->now = lineage_unpack(origin.extension->lineage, drift->arena);
    if (!source_describe(drift->subscription->source, origin, drift->arena, &drift->source, error) ||
        !check_current(drift, error) || !read_renames(drift, error))
        return false;
    for (size_t i = 0; i < drift->rows.columns.count; i++) {
        const MemberColumn *row = &drift->rows.columns.items[i];
        if (!text_equal(row->type, COLUMN_AFTER))
            continue;
        const Strand *strand = lineage_follow(&drift->earlier, &drift->now, row->expression);
        *LIST_PUSH(drift->arena, drift->shifts) =
            (Shift){.was = row->expression,
                    .from = strand ? table_column(drift->source.table, strand->name) : NULL,
                    .old_name = row->target_name,
                    .name = row->target_name,
                    .cast = row->cast,
                    .is_key = text_equal(row->is_key, YES)};
    }
    for (size_t i = 0; i < drift->shifts.count; i++)
        if (!guess_rename(drift, &drift->shifts.items[i], error))
            return false;
    return true;
}
