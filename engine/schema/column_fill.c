#include "engine/schema/column_fill.h"

#include "catalog/tables.h"
#include "dialects/statements.h"

typedef struct FoundValue {
    Arena *arena;
    Value value;
    bool found;
} FoundValue;

static bool take_value(void *context, Value *row, Error *error)
{
    (void)error;
    FoundValue *found = context;
    found->value = row[0];
    if (value_has_data(&row[0]))
        found->value.data = arena_copy(found->arena, row[0].data, row[0].size);
    found->found = true;
    return true;
}

/* A value that cannot be read is not found. */
static bool read_value(const SchemaDiff *diff, Session *session, const Selection *selection,
                       FoundValue *found, Error *error)
{
    *found = (FoundValue){.arena = diff->arena};
    if (session_begin(session, ACCESS_READ, error) &&
        session_end(
            session,
            cursor_each(session, selection, diff->subscription->ctx->limits.batch, take_value, found, error),
            error))
        return true;
    if (error->kind != ERROR_VALUE && error->id != MSG_UNREADABLE && error->id != MSG_REFUSED_VALUE)
        return false;
    error_clear(error);
    found->found = false;
    return true;
}

bool column_fill_read(const SchemaDiff *diff, ColumnChange *change, Value *fill, Error *error)
{
    Session *source = diff->source.session;
    Selection selection = {.from = session_format(source, diff->arena, "%C", SERVER_TABLE)};
    FoundValue found = {.found = true};
    selection_add(&selection, diff->arena, change->fill, change->from->type);
    if (!text_equal(change->fill, "NULL") && !read_value(diff, source, &selection, &found, error))
        return false;
    *fill = found.value;
    change->fill = found.found ? change->fill : NULL;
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

    Selection selection = mapping_select_target(&mapping, diff->arena);
    FoundValue found;
    int64_t any = 0;
    if (!session_query_first(mapping.target, &any, error, "SELECT 1 FROM %s", selection.from))
        return false;
    selection.from = session_format(mapping.target, diff->arena, "(SELECT t.%I FROM %s%s) t",
                                    mapping.row_desc.columns[0].column->name, selection.from,
                                    statement_limit(mapping.target, 1, diff->arena));
    if (any && !read_value(diff, mapping.target, &selection, &found, error))
        return false;
    cast_value(&mapping_select_source(&mapping, diff->arena).fields.items[0].cast, &change->from->type, &fill,
               diff->arena);
    *filled = !any || (found.found && !mapping_fit_value(&mapping, 0, &fill, diff->arena) &&
                       value_identical(&fill, &found.value));
    return true;
}
