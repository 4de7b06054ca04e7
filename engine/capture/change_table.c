#include "engine/capture/change_table.h"

#include "engine/lock_watch.h"
#include "engine/mapping/target_types.h"
#include "engine/reader.h"

/* The operation code that these queries give the before image of an update. */
#define BEFORE_IMAGE "B"

static void add_ccd_changes(Sql *sql, const SourceTable *source, Range range, Arena *arena)
{
    static const char *const values[CHANGE_FIELDS] = {"c." UNIT_COLUMN, "c." SEQUENCE_COLUMN,
                                                      "c." OPERATION_COLUMN, "c." TIME_COLUMN};
    row_query_add_fields(sql, source, values);
    for (size_t i = 0; i < source->columns.count; i++) {
        const CapturedColumn *captured = &source->columns.items[i];
        row_query_add_column(sql, source, captured,
                             session_format(source->session, arena, "c.%I", captured->after), NULL);
    }
    sql_add(sql, " FROM %T AS c WHERE c." UNIT_COLUMN " > %q AND c." UNIT_COLUMN " <= %q",
            &source->changes_in, range.after, range.through);
}

/* With a NULL range, selects all changes. */
static void add_captured_changes(Sql *sql, const SourceTable *source, const Range *range,
                                 const char *condition, bool before, Arena *arena)
{
    const Session *session = source->session;
    const CaptureOps *capture = session->dialect->capture;
    const char *const values[CHANGE_FIELDS] = {
        range ? "u." UNIT_COLUMN
              : session_format(session, arena, session->dialect->formats->as_bigint, INT64_C(0)),
        "c." SEQUENCE_COLUMN, before ? "'" BEFORE_IMAGE "'" : "c." OPERATION_COLUMN,
        range ? "u." TIME_COLUMN : row_query_time(session, NO_NUMBER, arena)};
    row_query_add_fields(sql, source, values);
    for (size_t i = 0; i < source->columns.count; i++) {
        const CapturedColumn *captured = &source->columns.items[i];
        const char *old = capture->image(session, captured->column, captured->before, arena);
        const char *after = capture->after_image && source->plain_through != NO_NUMBER
                                ? capture->after_image(session, source->table, &source->changes_in,
                                                       &source->columns, captured, arena)
                                : capture->image(session, captured->column, captured->after, arena);
        /* Only an update has a before image. A column that was added later has a value in every row. */
        row_query_add_column(
            sql, source, captured, before ? old : after,
            before
                ? NULL
                : session_format(session, arena, "CASE WHEN c." OPERATION_COLUMN " = 'U' THEN %s END", old));
    }
    const char *wanted = before ? "c." OPERATION_COLUMN " = 'U'" : "1 = 1";
    sql_add(sql, " FROM %s",
            range ? changes_where(session, &source->changes_in, *range, wanted, arena)
                  : session_format(session, arena, "%T AS c WHERE %s", &source->changes_in, wanted));
    if (condition)
        sql_add(sql, " AND %s", condition);
}

static const char *query_range(const SourceTable *source, Range range, const char *condition, bool before,
                               Arena *arena)
{
    Sql sql = session_sql(source->session);
    sql_add(&sql, "(SELECT ");
    if (source->kind == SOURCE_CCD)
        add_ccd_changes(&sql, source, range, arena);
    else
        add_captured_changes(&sql, source, &range, condition, before, arena);
    sql_add(&sql, ")");
    return sql_finish(&sql, arena);
}

static const char *query_all(const SourceTable *source, const char *condition, bool before, Arena *arena)
{
    Sql sql = session_sql(source->session);
    sql_add(&sql, "(SELECT ");
    add_captured_changes(&sql, source, NULL, condition, before, arena);
    sql_add(&sql, ")");
    return sql_finish(&sql, arena);
}

typedef enum HeadField {
    HEAD_UNIT,
    HEAD_SEQUENCE,
    HEAD_OPERATION,
    HEAD_SIZE
} HeadField;

typedef struct ImageQuery {
    const char *subquery;
    const char *condition; /* in addition to the member's predicate */
} ImageQuery;

typedef struct ImageReceiver {
    ImageVisitor *visit;
    void *context;
} ImageReceiver;

/* A CCD has no before images. So a row there that fails the predicate may have just left it, and counts as a
 * delete. */
static void add_side(Sql *sql, const ChangeRequest *request, const Selection *mapped, ImageQuery side,
                     Arena *arena)
{
    const Mapping *mapping = request->mapping;
    const SourceTable *table = request->table;
    const char *wanted = !mapping->where ? NULL
                                         : arena_format(arena,
                                                        "CASE WHEN " FIELD_OPERATION
                                                        " IN ('T', 'G') THEN 1 WHEN (%s\n) THEN 1 END = 1",
                                                        mapping->where);
    const bool deletes = wanted && table->kind == SOURCE_CCD && mapping->keyed;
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
    sql_add(sql, " FROM %s AS %I WHERE %s", side.subquery, mapping->from->name.name, side.condition);
    if (wanted && !deletes)
        sql_add(sql, " AND %s", wanted);
}

static Selection select_images(const ChangeRequest *request, const ImageQuery *sides, size_t count,
                               Arena *arena)
{
    const Selection mapped = mapping_select_source(request->mapping, arena);
    Selection selection = {0};
    selection_add(&selection, arena, FIELD_UNIT, (Type){.kind = TYPE_INTEGER});
    selection_add(&selection, arena, FIELD_SEQUENCE, (Type){.kind = TYPE_INTEGER});
    selection_add(&selection, arena, FIELD_OPERATION, (Type){.kind = TYPE_TEXT});
    for (size_t i = 0; i < mapped.fields.count; i++) {
        Field *field = LIST_PUSH(arena, selection.fields);
        *field = mapped.fields.items[i];
        field->sql = arena_format(arena, "f%zu", i);
    }

    Sql sql = session_sql(request->session);
    sql_add(&sql, "(");
    for (size_t i = 0; i < count; i++) {
        sql_add(&sql, i > 0 ? " UNION ALL " : "");
        add_side(&sql, request, &mapped, sides[i], arena);
    }
    sql_add(&sql, ") AS images");
    selection.from = sql_finish(&sql, arena);
    return selection;
}

/* A row that someone wrote into a CCD by hand, and that is no valid change, counts as a gap. */
static bool visit_batch(void *context, Batch *batch, Error *error)
{
    const ImageReceiver *visit = context;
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

static bool read_sides(const ChangeRequest *request, const ImageQuery *sides, size_t count,
                       ImageReceiver visit, Arena *arena, Error *error)
{
    const Selection selection = select_images(request, sides, count, arena);
    const ReadRequest reading = {.session = request->session,
                                 .selection = &selection,
                                 .limits = request->limits->batch,
                                 .consume = visit_batch,
                                 .context = &visit};
    lock_watch_add_table(request->session, &request->table->changes_in);
    return reader_run(&reading, error);
}

bool change_table_read(const ChangeRequest *request, const char *condition, ImageVisitor *visit,
                       void *context, Error *error)
{
    const SourceTable *table = request->table;
    Arena arena = {0};
    const ImageQuery sides[] = {{query_range(table, request->range, condition, false, &arena), "1 = 1"},
                                {query_range(table, request->range, condition, true, &arena), "1 = 1"}};
    const bool ok = read_sides(request, sides, table->kind == SOURCE_CAPTURED ? 2 : 1,
                               (ImageReceiver){visit, context}, &arena, error);
    arena_free(&arena);
    return ok;
}

bool change_table_read_where(const ChangeRequest *request, const char *condition, ImageVisitor *visit,
                             void *context, Error *error)
{
    Arena arena = {0};
    const ImageQuery sides[] = {{query_all(request->table, condition, false, &arena), "1 = 1"},
                                {query_all(request->table, condition, true, &arena), "1 = 1"}};
    const bool ok =
        read_sides(request, sides, COUNT_OF(sides), (ImageReceiver){visit, context}, &arena, error);
    arena_free(&arena);
    return ok;
}

static const char *has_touched_key(const ChangeRequest *request, Arena *arena)
{
    const Mapping *mapping = request->mapping;
    const Selection mapped = mapping_select_source(mapping, arena);
    TextList fields = {0};
    for (size_t i = 0; i < mapped.fields.count; i++)
        if (mapping->columns.items[i].identifies)
            texts_add(arena, &fields, mapped.fields.items[i].sql);
    const char *key = texts_join(arena, &fields, ", ");
    return session_format(request->session, arena, "(%s) IN (SELECT %s FROM %s AS %I)", key, key,
                          query_range(request->table, request->range, NULL, false, arena),
                          mapping->from->name.name);
}

bool change_table_read_start_rows(const ChangeRequest *request, ImageVisitor *visit, void *context,
                                  Error *error)
{
    const SourceTable *table = request->table;
    const Range earlier = {0, request->range.after};
    const char *const is_marker = FIELD_OPERATION " IN ('T', 'G')";
    Arena arena = {0};
    lock_watch_add_table(request->session, &table->table->name);
    const char *touched = has_touched_key(request, &arena);
    const char *kept = query_all(table, NULL, false, &arena);
    const char *applied = query_range(table, earlier, NULL, false, &arena);
    const char *is_row = arena_format(&arena, "NOT %s AND %s", is_marker, touched);
    const ImageQuery sides[] = {{kept, is_marker},
                                {kept, is_row},
                                {query_all(table, NULL, true, &arena), touched},
                                {applied, is_marker},
                                {applied, is_row},
                                {query_range(table, earlier, NULL, true, &arena), touched},
                                {row_query_of_table(table, (LoadMetadata){0, NO_NUMBER}, &arena), touched}};
    const bool ok =
        read_sides(request, sides, COUNT_OF(sides), (ImageReceiver){visit, context}, &arena, error);
    arena_free(&arena);
    return ok;
}

bool change_table_read_later(const ChangeRequest *request, int64_t sequence, ImageVisitor *visit,
                             void *context, Error *error)
{
    const SourceTable *table = request->table;
    Arena arena = {0};
    const char *touched = has_touched_key(request, &arena);
    const char *later = session_format(request->session, &arena, "c." SEQUENCE_COLUMN " > %q", sequence);
    const ImageQuery sides[] = {
        {query_all(table, later, false, &arena), touched},
        {query_all(table, later, true, &arena), touched},
        {row_query_of_table(table, (LoadMetadata){PRESENT_ROW_UNIT, NO_NUMBER}, &arena), touched}};
    const bool ok =
        read_sides(request, sides, COUNT_OF(sides), (ImageReceiver){visit, context}, &arena, error);
    arena_free(&arena);
    return ok;
}

bool change_table_find_markers(const ChangeRequest *request, bool *truncated, bool *incomplete, Error *error)
{
    Arena *arena = request->arena;
    Rows found;
    lock_watch_add_table(request->session, &request->table->changes_in);
    if (!session_query(request->session, arena, &found, error,
                       "SELECT count(CASE WHEN gap > coalesce(truncation, -1) THEN 1 END), count(truncation) "
                       "FROM (SELECT"
                       " max(CASE WHEN " FIELD_OPERATION " <> 'T' THEN " FIELD_SEQUENCE " END) AS gap,"
                       " max(CASE WHEN " FIELD_OPERATION " = 'T' THEN " FIELD_SEQUENCE " END) AS truncation"
                       " FROM %s AS changes WHERE " FIELD_OPERATION
                       " NOT IN ('I', 'U', 'D') GROUP BY " FIELD_UNIT ") AS units",
                       query_range(request->table, request->range, NULL, false, arena)))
        return false;
    *truncated = rows_integer(&found, 0, 1) > 0;
    *incomplete = rows_integer(&found, 0, 0) > 0;
    return true;
}

bool change_table_aggregate(const ChangeRequest *request, RowVisitor *visit, void *context, Error *error)
{
    Mapping *of_changes = mapping_copy(request->mapping, request->arena);
    of_changes->subquery =
        session_format(request->session, request->arena,
                       "(SELECT * FROM %s AS changes WHERE " FIELD_OPERATION " IN ('I', 'U', 'D'))",
                       query_range(request->table, request->range, NULL, false, request->arena));
    const Selection selection = mapping_select_source(of_changes, request->arena);
    lock_watch_add_table(request->session, &request->table->changes_in);
    return cursor_each(request->session, &selection, request->limits->batch, visit, context, error);
}
