#include "engine/apply/images.h"

#include "engine/load/reader.h"

typedef enum HeadField {
    HEAD_UNIT,
    HEAD_SEQUENCE,
    HEAD_OPERATION,
    HEAD_SIZE
} HeadField;

typedef struct Visit {
    ImageVisitor *visit;
    void *context;
} Visit;

/* A CCD has no before images. So a row there that fails the predicate may have just left it, and counts as a
 * delete. */
static void add_side(Sql *sql, const Fetch *fetch, const Selection *mapped, bool before, Arena *arena)
{
    const Mapping *mapping = &fetch->lane->transfer->mapping;
    const Source *feed = fetch->lane->feed;
    const char *wanted = !mapping->where ? NULL
                                         : arena_format(arena,
                                                        "CASE WHEN " FRAME_OPERATION
                                                        " IN ('T', 'G') THEN 1 WHEN (%s\n) THEN 1 END = 1",
                                                        mapping->where);
    const bool deletes = wanted && feed->kind == SOURCE_STAGED && mapping->keyed;
    sql_add(sql, "SELECT " FRAME_UNIT ", " FRAME_SEQUENCE ", ");
    sql_add(sql,
            deletes ? "CASE WHEN %s THEN " FRAME_OPERATION " ELSE 'D' END AS " FRAME_OPERATION
                    : FRAME_OPERATION,
            wanted);
    for (size_t i = 0; i < mapped->fields.count; i++) {
        const Mapped *column = &mapping->columns.items[i];
        if (deletes && !column->is_key && column->fill <= FILL_LATE)
            sql_add(sql, ", CASE WHEN %s THEN %s END AS f%z", wanted, mapped->fields.items[i].sql, i);
        else
            sql_add(sql, ", %s AS f%z", mapped->fields.items[i].sql, i);
    }
    sql_add(sql, " FROM %s AS %I", frame_of_changes(feed, fetch->range, before, arena),
            mapping->from->name.name);
    if (wanted && !deletes)
        sql_add(sql, " WHERE %s", wanted);
}

static Selection select_images(const Fetch *fetch, Arena *arena)
{
    const Selection mapped = mapping_select_source(&fetch->lane->transfer->mapping, arena);
    Selection selection = {0};
    selection_add(&selection, arena, FRAME_UNIT, (Type){.kind = TYPE_INTEGER});
    selection_add(&selection, arena, FRAME_SEQUENCE, (Type){.kind = TYPE_INTEGER});
    selection_add(&selection, arena, FRAME_OPERATION, (Type){.kind = TYPE_TEXT});
    for (size_t i = 0; i < mapped.fields.count; i++)
        selection_add(&selection, arena, arena_format(arena, "f%zu", i), mapped.fields.items[i].type);

    Sql sql = session_sql(fetch->session);
    sql_add(&sql, "(");
    add_side(&sql, fetch, &mapped, false, arena);
    if (fetch->lane->feed->kind == SOURCE_CAPTURED) {
        sql_add(&sql, " UNION ALL ");
        add_side(&sql, fetch, &mapped, true, arena);
    }
    sql_add(&sql, ") AS images");
    selection.from = sql_finish(&sql, arena);
    return selection;
}

/* What someone has written into a CCD by hand, and is no change that dpr knows, is a gap. */
static bool visit_batch(void *context, Batch *batch, Error *error)
{
    const Visit *visit = context;
    for (size_t r = 0; r < batch->rows.count; r++) {
        const Value *row = rows_at(&batch->rows, r);
        const bool known = row[HEAD_UNIT].class == VALUE_INTEGER &&
                           row[HEAD_SEQUENCE].class == VALUE_INTEGER &&
                           row[HEAD_OPERATION].class == VALUE_TEXT;
        const char code = *(known ? row[HEAD_OPERATION].data : "G");
        const bool before = code == *BEFORE_IMAGE;
        const Image image = {.spot = known ? (Spot){row[HEAD_UNIT].integer, row[HEAD_SEQUENCE].integer}
                                           : (Spot){INT64_MAX, 0},
                             .operation = before ? OPERATION_UPDATE : (Operation)code,
                             .sign = before || code == OPERATION_DELETE ? MINUS : PLUS,
                             .row = row + HEAD_SIZE};
        if (!visit->visit(visit->context, &image, error))
            return false;
    }
    return true;
}

bool images_read(const Fetch *fetch, ImageVisitor *visit, void *context, Error *error)
{
    Arena arena = {0};
    const Selection selection = select_images(fetch, &arena);
    const Reading reading = {.session = fetch->session,
                             .selection = &selection,
                             .limits = fetch->job->workspace->limits.batch,
                             .consume = visit_batch,
                             .context = &(Visit){visit, context}};
    const bool ok = reader_run(&reading, error);
    arena_free(&arena);
    return ok;
}

bool images_exist(const Lane *lane, int64_t through)
{
    if (lane_needs_snapshot(lane) || lane->from >= through)
        return false;
    return lane->feed->kind == SOURCE_STAGED ||
           (lane->feed->kind == SOURCE_CAPTURED && lane->origin.registration->new_synchpoint > lane->from);
}

bool image_is_marker(const Image *image)
{
    return image->operation != OPERATION_INSERT && image->operation != OPERATION_UPDATE &&
           image->operation != OPERATION_DELETE;
}

bool spot_is_after(Spot a, Spot b)
{
    return a.unit != b.unit ? a.unit > b.unit : a.sequence > b.sequence;
}

void image_pack_order(Buffer *key, const Image *image)
{
    const Value order[] = {value_integer(image->spot.unit), value_integer(image->spot.sequence),
                           value_integer(image->sign)};
    values_pack(key, order, COUNT_OF(order));
}

void image_pack(Buffer *out, const Image *image, size_t width)
{
    image_pack_order(out, image);
    buffer_add_char(out, (char)image->operation);
    values_pack(out, image->row, width);
}

Image image_unpack(const char *packed, Value *row, size_t width)
{
    Value order[3];
    const char *operation = values_unpack(packed, order, COUNT_OF(order));
    values_unpack(operation + 1, row, width);
    return (Image){{order[0].integer, order[1].integer}, (Operation)*operation, (Sign)order[2].integer, row};
}

int64_t image_intent(const Lane *lane, int64_t sequence, Operation operation)
{
    return lane->feed->kind == SOURCE_STAGED ? sequence : 2 * sequence + (operation != OPERATION_DELETE);
}
