#include "engine/apply/images.h"

#include "engine/load/reader.h"

typedef enum HeadField {
    HEAD_UNIT,
    HEAD_SEQUENCE,
    HEAD_OPERATION,
    HEAD_SIZE
} HeadField;

typedef struct Side {
    const char *frame;
    const char *condition; /* beside the member's own */
} Side;

typedef struct Visit {
    ImageVisitor *visit;
    void *context;
} Visit;

/* A CCD has no before images. So a row there that fails the predicate may have just left it, and counts as a
 * delete. */
static void add_side(Sql *sql, const Fetch *fetch, const Selection *mapped, Side side, Arena *arena)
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
    sql_add(sql, " FROM %s AS %I WHERE %s", side.frame, mapping->from->name.name, side.condition);
    if (wanted && !deletes)
        sql_add(sql, " AND %s", wanted);
}

static Selection select_images(const Fetch *fetch, const Side *sides, size_t count, Arena *arena)
{
    const Selection mapped = mapping_select_source(&fetch->lane->transfer->mapping, arena);
    Selection selection = {0};
    selection_add(&selection, arena, FRAME_UNIT, (Type){.kind = TYPE_INTEGER});
    selection_add(&selection, arena, FRAME_SEQUENCE, (Type){.kind = TYPE_INTEGER});
    selection_add(&selection, arena, FRAME_OPERATION, (Type){.kind = TYPE_TEXT});
    for (size_t i = 0; i < mapped.fields.count; i++) {
        Field *field = LIST_PUSH(arena, selection.fields);
        *field = mapped.fields.items[i];
        field->sql = arena_format(arena, "f%zu", i);
    }

    Sql sql = session_sql(fetch->session);
    sql_add(&sql, "(");
    for (size_t i = 0; i < count; i++) {
        sql_add(&sql, i > 0 ? " UNION ALL " : "");
        add_side(&sql, fetch, &mapped, sides[i], arena);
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
                             .logged = known ? row[HEAD_SEQUENCE].integer : 0,
                             .operation = before ? OPERATION_UPDATE : (Operation)code,
                             .sign = before || code == OPERATION_DELETE ? MINUS : PLUS,
                             .row = row + HEAD_SIZE};
        if (!visit->visit(visit->context, &image, error))
            return false;
    }
    return true;
}

static bool read_sides(const Fetch *fetch, const Side *sides, size_t count, Visit visit, Arena *arena,
                       Error *error)
{
    const Selection selection = select_images(fetch, sides, count, arena);
    const Reading reading = {.session = fetch->session,
                             .selection = &selection,
                             .limits = fetch->job->workspace->limits.batch,
                             .consume = visit_batch,
                             .context = &visit};
    return reader_run(&reading, error);
}

bool images_read(const Fetch *fetch, ImageVisitor *visit, void *context, Error *error)
{
    const Source *feed = fetch->lane->feed;
    Arena arena = {0};
    const Side sides[] = {{frame_of_changes(feed, fetch->range, false, &arena), "1 = 1"},
                          {frame_of_changes(feed, fetch->range, true, &arena), "1 = 1"}};
    const bool ok = read_sides(fetch, sides, feed->kind == SOURCE_CAPTURED ? 2 : 1, (Visit){visit, context},
                               &arena, error);
    arena_free(&arena);
    return ok;
}

bool images_read_kept(const Fetch *fetch, ImageVisitor *visit, void *context, Error *error)
{
    Arena arena = {0};
    const Side sides[] = {{frame_of_kept_changes(fetch->lane->feed, false, &arena), "1 = 1"},
                          {frame_of_kept_changes(fetch->lane->feed, true, &arena), "1 = 1"}};
    const bool ok = read_sides(fetch, sides, COUNT_OF(sides), (Visit){visit, context}, &arena, error);
    arena_free(&arena);
    return ok;
}

static const char *has_touched_key(const Fetch *fetch, Arena *arena)
{
    const Mapping *mapping = &fetch->lane->transfer->mapping;
    const Selection mapped = mapping_select_source(mapping, arena);
    TextList fields = {0};
    for (size_t i = 0; i < mapped.fields.count; i++)
        if (mapping->columns.items[i].identifies)
            texts_add(arena, &fields, mapped.fields.items[i].sql);
    const char *key = texts_join(arena, &fields, ", ");
    return session_format(fetch->session, arena, "(%s) IN (SELECT %s FROM %s AS %I)", key, key,
                          frame_of_changes(fetch->lane->feed, fetch->range, false, arena),
                          mapping->from->name.name);
}

bool images_read_witnesses(const Fetch *fetch, ImageVisitor *visit, void *context, Error *error)
{
    const Source *feed = fetch->lane->feed;
    const Range earlier = {0, fetch->range.after};
    const char *const is_marker = FRAME_OPERATION " IN ('T', 'G')";
    Arena arena = {0};
    const char *touched = has_touched_key(fetch, &arena);
    const char *kept = frame_of_kept_changes(feed, false, &arena);
    const char *applied = frame_of_changes(feed, earlier, false, &arena);
    const char *is_row = arena_format(&arena, "NOT %s AND %s", is_marker, touched);
    const Side sides[] = {{kept, is_marker},
                          {kept, is_row},
                          {frame_of_kept_changes(feed, true, &arena), touched},
                          {applied, is_marker},
                          {applied, is_row},
                          {frame_of_changes(feed, earlier, true, &arena), touched},
                          {frame_of_rows(feed, (Stamp){0, NO_NUMBER}, &arena), touched}};
    const bool ok = read_sides(fetch, sides, COUNT_OF(sides), (Visit){visit, context}, &arena, error);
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

NetRules image_identity(const Mapping *mapping, Arena *arena)
{
    NetColumn *columns = ARENA_ARRAY(arena, NetColumn, mapping->layout.width);
    for (size_t i = 0; i < mapping->layout.width; i++)
        columns[i].is_key = mapping->columns.items[i].identifies;
    return (NetRules){columns, mapping->layout.width};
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
                           value_integer(image->logged), value_integer(image->sign)};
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
    Value order[4];
    const char *operation = values_unpack(packed, order, COUNT_OF(order));
    values_unpack(operation + 1, row, width);
    return (Image){{order[0].integer, order[1].integer},
                   order[2].integer,
                   (Operation)*operation,
                   (Sign)order[3].integer,
                   row};
}

int64_t image_intent(const Lane *lane, int64_t sequence, Operation operation)
{
    return lane->feed->kind == SOURCE_STAGED ? sequence : 2 * sequence + (operation != OPERATION_DELETE);
}
