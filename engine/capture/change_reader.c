#include "engine/capture/change_reader.h"

#include "engine/reader.h"

typedef enum HeadField {
    HEAD_UNIT,
    HEAD_SEQUENCE,
    HEAD_OPERATION,
    HEAD_SIZE
} HeadField;

typedef struct ImageQuery {
    const char *frame;
    const char *condition; /* beside the member's own */
} ImageQuery;

typedef struct Visit {
    ImageVisitor *visit;
    void *context;
} Visit;

/* A CCD has no before images. So a row there that fails the predicate may have just left it, and counts as a
 * delete. */
static void add_side(Sql *sql, const Fetch *fetch, const Selection *mapped, ImageQuery side, Arena *arena)
{
    const Mapping *mapping = &fetch->state->table_write->mapping;
    const SourceTable *feed = fetch->state->feed;
    const char *wanted = !mapping->where ? NULL
                                         : arena_format(arena,
                                                        "CASE WHEN " FIELD_OPERATION
                                                        " IN ('T', 'G') THEN 1 WHEN (%s\n) THEN 1 END = 1",
                                                        mapping->where);
    const bool deletes = wanted && feed->kind == SOURCE_STAGED && mapping->keyed;
    sql_add(sql, "SELECT " FIELD_UNIT ", " FIELD_SEQUENCE ", ");
    sql_add(sql,
            deletes ? "CASE WHEN %s THEN " FIELD_OPERATION " ELSE 'D' END AS " FIELD_OPERATION
                    : FIELD_OPERATION,
            wanted);
    for (size_t i = 0; i < mapped->fields.count; i++) {
        const MappedColumn *column = &mapping->columns.items[i];
        if (deletes && !column->is_key && column->fill <= FILL_BEFORE_IMAGE)
            sql_add(sql, ", CASE WHEN %s THEN %s END AS f%z", wanted, mapped->fields.items[i].sql, i);
        else
            sql_add(sql, ", %s AS f%z", mapped->fields.items[i].sql, i);
    }
    sql_add(sql, " FROM %s AS %I WHERE %s", side.frame, mapping->from->name.name, side.condition);
    if (wanted && !deletes)
        sql_add(sql, " AND %s", wanted);
}

static Selection select_images(const Fetch *fetch, const ImageQuery *sides, size_t count, Arena *arena)
{
    const Selection mapped = mapping_select_source(&fetch->state->table_write->mapping, arena);
    Selection selection = {0};
    selection_add(&selection, arena, FIELD_UNIT, (Type){.kind = TYPE_INTEGER});
    selection_add(&selection, arena, FIELD_SEQUENCE, (Type){.kind = TYPE_INTEGER});
    selection_add(&selection, arena, FIELD_OPERATION, (Type){.kind = TYPE_TEXT});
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
        const Image image = {.pos = known ? (ChangePos){row[HEAD_UNIT].integer, row[HEAD_SEQUENCE].integer}
                                          : (ChangePos){INT64_MAX, 0},
                             .logged = known ? row[HEAD_SEQUENCE].integer : 0,
                             .operation = before ? OPERATION_UPDATE : (Operation)code,
                             .sign = before || code == OPERATION_DELETE ? MINUS : PLUS,
                             .row = row + HEAD_SIZE};
        if (!visit->visit(visit->context, &image, error))
            return false;
    }
    return true;
}

static bool read_sides(const Fetch *fetch, const ImageQuery *sides, size_t count, Visit visit, Arena *arena,
                       Error *error)
{
    const Selection selection = select_images(fetch, sides, count, arena);
    const ReadRequest reading = {.session = fetch->session,
                                 .selection = &selection,
                                 .limits = fetch->write_set->ctx->limits.batch,
                                 .consume = visit_batch,
                                 .context = &visit};
    return reader_run(&reading, error);
}

bool images_read(const Fetch *fetch, ImageVisitor *visit, void *context, Error *error)
{
    const SourceTable *feed = fetch->state->feed;
    Arena arena = {0};
    const ImageQuery sides[] = {{frame_of_changes(feed, fetch->range, false, &arena), "1 = 1"},
                                {frame_of_changes(feed, fetch->range, true, &arena), "1 = 1"}};
    const bool ok = read_sides(fetch, sides, feed->kind == SOURCE_CAPTURED ? 2 : 1, (Visit){visit, context},
                               &arena, error);
    arena_free(&arena);
    return ok;
}

bool images_read_kept(const Fetch *fetch, ImageVisitor *visit, void *context, Error *error)
{
    Arena arena = {0};
    const ImageQuery sides[] = {{frame_of_kept_changes(fetch->state->feed, false, &arena), "1 = 1"},
                                {frame_of_kept_changes(fetch->state->feed, true, &arena), "1 = 1"}};
    const bool ok = read_sides(fetch, sides, COUNT_OF(sides), (Visit){visit, context}, &arena, error);
    arena_free(&arena);
    return ok;
}

static const char *has_touched_key(const Fetch *fetch, Arena *arena)
{
    const Mapping *mapping = &fetch->state->table_write->mapping;
    const Selection mapped = mapping_select_source(mapping, arena);
    TextList fields = {0};
    for (size_t i = 0; i < mapped.fields.count; i++)
        if (mapping->columns.items[i].identifies)
            texts_add(arena, &fields, mapped.fields.items[i].sql);
    const char *key = texts_join(arena, &fields, ", ");
    return session_format(fetch->session, arena, "(%s) IN (SELECT %s FROM %s AS %I)", key, key,
                          frame_of_changes(fetch->state->feed, fetch->range, false, arena),
                          mapping->from->name.name);
}

bool images_read_witnesses(const Fetch *fetch, ImageVisitor *visit, void *context, Error *error)
{
    const SourceTable *feed = fetch->state->feed;
    const Range earlier = {0, fetch->range.after};
    const char *const is_marker = FIELD_OPERATION " IN ('T', 'G')";
    Arena arena = {0};
    const char *touched = has_touched_key(fetch, &arena);
    const char *kept = frame_of_kept_changes(feed, false, &arena);
    const char *applied = frame_of_changes(feed, earlier, false, &arena);
    const char *is_row = arena_format(&arena, "NOT %s AND %s", is_marker, touched);
    const ImageQuery sides[] = {{kept, is_marker},
                                {kept, is_row},
                                {frame_of_kept_changes(feed, true, &arena), touched},
                                {applied, is_marker},
                                {applied, is_row},
                                {frame_of_changes(feed, earlier, true, &arena), touched},
                                {row_query_of_table(feed, (LoadMetadata){0, NO_NUMBER}, &arena), touched}};
    const bool ok = read_sides(fetch, sides, COUNT_OF(sides), (Visit){visit, context}, &arena, error);
    arena_free(&arena);
    return ok;
}

bool images_exist(const MemberState *state, int64_t through)
{
    if (member_needs_snapshot(state) || state->from >= through)
        return false;
    return state->feed->kind == SOURCE_STAGED ||
           (state->feed->kind == SOURCE_CAPTURED && state->origin.registration->new_synchpoint > state->from);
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

bool change_pos_is_after(ChangePos a, ChangePos b)
{
    return a.unit != b.unit ? a.unit > b.unit : a.sequence > b.sequence;
}

void image_pack_order(Buffer *key, const Image *image)
{
    const Value order[] = {value_integer(image->pos.unit), value_integer(image->pos.sequence),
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

int64_t image_intent(const MemberState *state, int64_t sequence, Operation operation)
{
    return state->feed->kind == SOURCE_STAGED ? sequence : 2 * sequence + (operation != OPERATION_DELETE);
}

bool markers_fail(TableWrite *table_write, const char *cause, Error *error)
{
    table_write->gap = cause;
    return FAIL(error, MSG_GAP, "table %s: %s", table_write->mapping.label, cause);
}

bool markers_check(const Fetch *fetch, bool *truncated, Error *error)
{
    Arena *arena = fetch->write_set->arena;
    Rows found;
    if (!session_query(fetch->session, arena, &found, error,
                       "SELECT count(CASE WHEN gap > coalesce(truncation, -1) THEN 1 END), count(truncation) "
                       "FROM (SELECT"
                       " max(CASE WHEN " FIELD_OPERATION " <> 'T' THEN " FIELD_SEQUENCE " END) AS gap,"
                       " max(CASE WHEN " FIELD_OPERATION " = 'T' THEN " FIELD_SEQUENCE " END) AS truncation"
                       " FROM %s AS changes WHERE " FIELD_OPERATION
                       " NOT IN ('I', 'U', 'D') GROUP BY " FIELD_UNIT ") AS units",
                       frame_of_changes(fetch->state->feed, fetch->range, false, arena)))
        return false;
    *truncated = rows_integer(&found, 0, 1) > 0;
    return rows_integer(&found, 0, 0) == 0 || markers_fail(fetch->state->table_write, NOT_RECORDED, error);
}
