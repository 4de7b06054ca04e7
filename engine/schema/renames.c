#include "engine/schema/renames.h"

#include "engine/load/load.h"

static void add_column(const Drift *drift, const Shift *shift, const Column *from, bool is_key,
                       Mapping *mapping)
{
    Mapped *mapped = LIST_PUSH(drift->arena, mapping->columns);
    *mapped = (Mapped){.from = from, .target_name = shift->old_name, .is_key = is_key};
    if (shift->cast && !cast_parse_type(shift->cast, &mapped->cast))
        mapped->cast = (Type){.kind = TYPE_ANY};
}

/* Without the whole key, the values are compared as a bag. */
static void add_key(const Drift *drift, Mapping *mapping)
{
    bool usable = member_keeping(&drift->rows.member) == KEEP_CURRENT;
    for (size_t i = 0; i < drift->shifts.count; i++) {
        const Shift *shift = &drift->shifts.items[i];
        usable = usable &&
                 (!shift->is_key || (shift->from && drift_target_column(drift, drift->to, shift->old_name)));
    }
    for (size_t i = 0; usable && i < drift->shifts.count; i++) {
        if (!drift->shifts.items[i].is_key)
            continue;
        add_column(drift, &drift->shifts.items[i], drift->shifts.items[i].from, true, mapping);
        mapping->columns.items[0].is_key = true;
    }
}

const char *renames_telling_rows(const Session *session, const Column *column, Arena *arena)
{
    const bool comparable = column->type.kind != TYPE_JSON && column->type.kind != TYPE_OTHER;
    return column->default_kind == DEFAULT_LITERAL && column->default_sql && comparable
               ? session_format(session, arena, "%I <> %s", column->name, column->default_sql)
               : session_format(session, arena, "%I IS NOT NULL", column->name);
}

static bool compare(const Drift *drift, Transfer *transfer, bool *alike, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    const int64_t *counts = transfer->delta.counts;
    Job job = job_make(drift->subscription->workspace, mapping->target, drift->arena);
    int64_t rows = 0;
    job.reader = mapping->source;
    bool ok = session_query_integer(job.reader, &rows, error, "SELECT count(*) FROM %s",
                                    mapping_select_source(mapping, drift->arena).from) &&
              session_begin(job.target, ACCESS_READ, error);
    ok = ok && session_end(job.target, load_compare(&job, transfer, error), error);
    job_free(&job);
    const int64_t differing = counts[DELTA_UPDATE] + counts[DELTA_RESPELL] + counts[DELTA_ADD];
    const int64_t agreeing = rows - differing - counts[DELTA_INSERT];
    *alike = ok && agreeing > 0 && agreeing >= differing;
    return ok;
}

static bool agrees(const Drift *drift, const Shift *gone, const Column *candidate, bool *alike, Error *error)
{
    const Subscription *subscription = drift->subscription;
    Transfer transfer = {.mapping = mapping_make(subscription->source, drift->source.table,
                                                 subscription->target, drift->to->name, drift->arena),
                         .load = true};
    Mapping *mapping = &transfer.mapping;
    mapping->where = renames_telling_rows(subscription->source, candidate, drift->arena);
    mapping->zero_dates = text_equal(drift->rows.member.zero_dates, YES);
    mapping_add_tag(mapping, tags_find(&drift->rows.columns), drift->arena);
    add_key(drift, mapping);
    add_column(drift, gone, candidate, false, mapping);
    if (mapping_bind(mapping, drift->to, drift->arena, error) &&
        session_begin(mapping->source, ACCESS_READ, error) &&
        session_end(mapping->source, compare(drift, &transfer, alike, error), error))
        return true;
    if (error->id != MSG_REFUSED_VALUE && error->id != MSG_DUPLICATE_KEY)
        return false;
    error_clear(error);
    return true;
}

static bool has_taken_place(const Drift *drift, const Shift *gone, const Column *candidate)
{
    const Strand *was = lineage_find(&drift->earlier, gone->was);
    return was && text_equal(was->declared, candidate->declared) &&
           (size_t)(was - drift->earlier.items) == table_column_index(drift->source.table, candidate->name);
}

bool renames_judge(const Drift *drift, const Shift *gone, const Column *candidate, bool *alike, Error *error)
{
    Session *target = drift->subscription->target;
    const Column *old = drift_target_column(drift, drift->to, gone->old_name);
    const Column *new = drift_target_column(drift, drift->to, drift_spell(drift, candidate->name));
    int64_t any = 0;
    /* The target's was renamed already, by hand or by a run that was killed. */
    *alike = !old && new;
    if (!old)
        return true;
    if (!session_query_first(target, &any, error, "SELECT 1 FROM %T WHERE %I IS NOT NULL", &drift->to->name,
                             old->name))
        return false;
    /* With no value to go by, there is none to lose. */
    *alike = !any && has_taken_place(drift, gone, candidate);
    return !any || agrees(drift, gone, candidate, alike, error);
}
