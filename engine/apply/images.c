/*
 * Each side of the changes is made to look like the source table, under that table's own name. The member's
 * columns and its predicate are then the very SQL that a refresh runs on the table.
 */
#include "engine/apply/images.h"

#include "engine/load/reader.h"

typedef enum HeadField {
    HEAD_UNIT,
    HEAD_SEQUENCE,
    HEAD_KIND,
    HEAD_SIZE
} HeadField;

/* In the place of the operation, for the before image of an update. */
#define BEFORE_IMAGE "B"

typedef struct Visit {
    ImageVisitor *visit;
    void *context;
} Visit;

static void add_side(Sql *sql, const Lane *lane, const Selection *mapped, ImageRange range, bool before,
                     Arena *arena)
{
    const Mapping *mapping = &lane->transfer->mapping;
    const Session *source = mapping->source;
    sql_add(sql, "SELECT dpr$unit, dpr$sequence, dpr$kind");
    for (size_t i = 0; i < mapped->fields.count; i++)
        sql_add(sql, ", %s AS f%z", mapped->fields.items[i].sql, i);

    sql_add(
        sql,
        " FROM (SELECT u.IBMSNAP_COMMITSEQ AS dpr$unit, c.IBMSNAP_INTENTSEQ AS dpr$sequence, %s AS dpr$kind",
        before ? "'" BEFORE_IMAGE "'" : "c.IBMSNAP_OPERATION");
    for (size_t i = 0; i < lane->plan->captured.count; i++) {
        const CapturedColumn *captured = &lane->plan->captured.items[i];
        sql_add(sql, ", %s AS %I",
                source->dialect->capture->image(source, captured->column,
                                                before ? captured->before : captured->after, arena),
                captured->column->name);
    }
    sql_add(sql, " FROM %s", changes_from(source, &lane->registration->changes, range.units, arena));
    if (range.after_sequence > 0)
        sql_add(sql, " AND c.IBMSNAP_INTENTSEQ > %q", range.after_sequence);
    sql_add(sql, before ? " AND c.IBMSNAP_OPERATION = 'U') AS %I" : ") AS %I", mapping->from->name.name);
    if (mapping->where)
        sql_add(sql, " WHERE CASE WHEN dpr$kind IN ('T', 'G') THEN 1 WHEN (%s\n) THEN 1 END = 1",
                mapping->where);
}

static Selection select_images(const Lane *lane, ImageRange range, Arena *arena)
{
    const Mapping *mapping = &lane->transfer->mapping;
    const Selection mapped = mapping_select_source(mapping, arena);
    Selection selection = {0};
    selection_add(&selection, arena, "dpr$unit", (Type){.kind = TYPE_INTEGER});
    selection_add(&selection, arena, "dpr$sequence", (Type){.kind = TYPE_INTEGER});
    selection_add(&selection, arena, "dpr$kind", (Type){.kind = TYPE_TEXT});
    for (size_t i = 0; i < mapped.fields.count; i++)
        selection_add(&selection, arena, arena_format(arena, "f%zu", i), mapped.fields.items[i].type);

    Sql sql = session_sql(mapping->source);
    sql_add(&sql, "(");
    add_side(&sql, lane, &mapped, range, false, arena);
    sql_add(&sql, " UNION ALL ");
    add_side(&sql, lane, &mapped, range, true, arena);
    sql_add(&sql, ") AS images");
    selection.from = sql_finish(&sql, arena);
    return selection;
}

static bool visit_batch(void *context, Batch *batch, Error *error)
{
    const Visit *visit = context;
    for (size_t r = 0; r < batch->rows.count; r++) {
        const Value *row = rows_at(&batch->rows, r);
        const char *kind = row[HEAD_KIND].class == VALUE_TEXT ? row[HEAD_KIND].data : "G";
        const bool before = *kind == *BEFORE_IMAGE;
        const Image image = {.unit = row[HEAD_UNIT].integer,
                             .sequence = row[HEAD_SEQUENCE].integer,
                             .operation = before ? OPERATION_UPDATE : (Operation)*kind,
                             .sign = before || *kind == OPERATION_DELETE ? MINUS : PLUS,
                             .row = row + HEAD_SIZE};
        if (!visit->visit(visit->context, &image, error))
            return false;
    }
    return true;
}

bool images_read(const Job *job, const Lane *lane, ImageRange range, ImageVisitor *visit, void *context,
                 Error *error)
{
    Arena arena = {0};
    const Selection selection = select_images(lane, range, &arena);
    const Reading reading = {.session = lane->transfer->mapping.source,
                             .selection = &selection,
                             .limits = job->workspace->limits.batch,
                             .consume = visit_batch,
                             .context = &(Visit){visit, context}};
    const bool ok = reader_run(&reading, error);
    arena_free(&arena);
    return ok;
}

bool images_exist(const Lane *lane, int64_t through)
{
    return lane->from < through && lane->registration->new_synchpoint > lane->from;
}
