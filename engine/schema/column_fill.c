#include "engine/schema/column_fill.h"

#include "catalog/tables.h"
#include "dialects/statements.h"

typedef struct FillReading {
    Arena *arena;
    Value value;
    bool holds; /* no row has failed to be read, or had another value */
} FillReading;

static bool take_value(void *context, Value *row, Error *error)
{
    (void)error;
    FillReading *reading = context;
    reading->value = row[0];
    if (value_has_data(&row[0]))
        reading->value.data = arena_copy(reading->arena, row[0].data, row[0].size);
    return true;
}

static bool compare_value(void *context, Value *row, Error *error)
{
    const FillReading *reading = context;
    return value_identical(&row[0], &reading->value) ||
           FAIL(error, MSG_REFUSED_VALUE, "a row has another value");
}

static bool read_values(const SchemaDiff *diff, Session *session, const Selection *selection,
                        RowVisitor *visit, FillReading *reading, Error *error)
{
    reading->holds = session_begin(session, ACCESS_READ, error) &&
                     session_end(session,
                                 cursor_each(session, selection, diff->subscription->ctx->limits.batch, visit,
                                             reading, error),
                                 error);
    if (!reading->holds && error->kind != ERROR_VALUE && error->id != MSG_UNREADABLE &&
        error->id != MSG_REFUSED_VALUE)
        return false;
    error_clear(error);
    return true;
}

bool column_fill_read(const SchemaDiff *diff, ColumnChange *change, Value *fill, Error *error)
{
    Session *source = diff->source.session;
    Selection selection = {.from = session_format(source, diff->arena, "%C", SERVER_TABLE)};
    FillReading reading = {.arena = diff->arena, .holds = true};
    selection_add(&selection, diff->arena, change->fill, change->from->type);
    if (!text_equal(change->fill, "NULL") &&
        !read_values(diff, source, &selection, take_value, &reading, error))
        return false;
    *fill = reading.value;
    change->fill = reading.holds ? change->fill : NULL;
    return true;
}

bool column_fill_check(const SchemaDiff *diff, const ColumnChange *change, Value fill, bool *filled,
                       Error *error)
{
    const Subscription *subscription = diff->subscription;
    Mapping mapping = mapping_make(subscription->source, diff->source.table, subscription->target,
                                   diff->to->name, diff->arena);
    MappedColumn *mapped = LIST_PUSH(diff->arena, mapping.columns);
    *mapped = (MappedColumn){.from = change->from, .target_name = change->name};
    if (change->cast && !cast_parse_type(change->cast, &mapped->cast))
        mapped->cast = (Type){.kind = TYPE_ANY};
    mapping.zero_dates = diff->rows.member.zero_dates;
    if (!mapping_bind(&mapping, diff->to, diff->arena, error))
        return false;
    *filled = false;
    if (mapping.columns.count == 0)
        return true;
    cast_value(&mapping_select_source(&mapping, diff->arena).fields.items[0].cast, &change->from->type, &fill,
               diff->arena);
    if (mapping_fit_value(&mapping, 0, &fill, diff->arena))
        return true;

    Selection selection = mapping_select_target(&mapping, diff->arena);
    FillReading reading = {.value = fill};
    if (change->added)
        selection.from = session_format(mapping.target, diff->arena, "(SELECT t.%I FROM %s%s) t",
                                        mapping.row_desc.columns[0].column->name, selection.from,
                                        statement_limit(mapping.target, 1, diff->arena));
    const bool ok = read_values(diff, mapping.target, &selection, compare_value, &reading, error);
    *filled = reading.holds;
    return ok;
}
