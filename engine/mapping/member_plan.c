#include "engine/mapping/member_plan.h"

#include "engine/sql/expression.h"
#include "engine/sql/naming.h"

#include <string.h>

/* ---- A member's control rows ---- */

MemberRows member_rows_make(const SetRow *set, const Name *source, const Name *target, Creation creation)
{
    return (MemberRows){.member = {.qualifier = set->qualifier,
                                   .set_name = set->name,
                                   .whos_on_first = set->whos_on_first,
                                   .target = *target,
                                   .source = *source,
                                   .condensed = CONDENSED_YES,
                                   .complete = true,
                                   .structure = STRUCTURE_USER_COPY,
                                   .state = MEMBER_NEW,
                                   .key_change = false,
                                   .reads_ccd = false,
                                   .all_columns = false,
                                   .create_target = creation,
                                   .lower_names = false,
                                   .zero_dates = false,
                                   .skips = false}};
}

MemberColumn *member_rows_add(MemberRows *rows, ColumnKind type, const char *expression,
                              const char *target_name, Arena *arena)
{
    const Member *member = &rows->member;
    MemberColumn *column = LIST_PUSH(arena, rows->columns);
    *column = (MemberColumn){.qualifier = member->qualifier,
                             .set_name = member->set_name,
                             .whos_on_first = member->whos_on_first,
                             .target = member->target,
                             .target_name = target_name,
                             .type = type,
                             .is_key = false,
                             .number = (int64_t)rows->columns.count,
                             .expression = expression};
    return column;
}

MemberRows member_rows_of_mapping(const SetRow *set, const Mapping *mapping, Arena *arena)
{
    MemberRows rows = member_rows_make(set, &mapping->from->name, &mapping->target_name, mapping->creation);
    rows.member.predicates = mapping->where;
    rows.member.lower_names = mapping->lower_names;
    rows.member.zero_dates = mapping->zero_dates;
    rows.member.skips = mapping->skips;
    for (size_t i = 0; i < mapping->columns.count; i++) {
        const MappedColumn *mapped = &mapping->columns.items[i];
        const bool is_tag = i == 0 && mapping->tag.column;
        MemberColumn *row =
            member_rows_add(&rows, is_tag ? COLUMN_TAG : COLUMN_AFTER,
                            is_tag ? mapping->tag.value : mapped->from->name, mapped->target_name, arena);
        row->is_key = mapped->is_key;
        row->cast = cast_show_type(&mapped->cast, arena);
    }
    return rows;
}

const char *member_before_name(const Session *target, const char *column, const TextList *taken, Arena *arena)
{
    const char *prefix = text_equal(column, text_lower(arena, column)) ? "x" : "X";
    for (const char *name = column;;) {
        name = arena_format(arena, "%s%.*s", prefix,
                            (int)utf8_prefix(name, target->dialect->longest_name - 1), name);
        bool is_free = !naming_is_system_column(target, name);
        for (size_t i = 0; is_free && i < taken->count; i++)
            is_free = !text_equal_fold(taken->items[i], name);
        if (is_free || strspn(name, prefix) == target->dialect->longest_name)
            return name;
    }
}

bool member_has_before_images(const MemberColumns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].type == COLUMN_BEFORE)
            return true;
    return false;
}

static bool insert_rows(Session *control, const MemberRows *rows, Error *error)
{
    return store_insert(control, &member_table, &rows->member, 1, error) &&
           store_insert(control, &column_table, rows->columns.items, rows->columns.count, error);
}

static bool insert_reverse_member(Session *control, const MemberRows *rows, Error *error)
{
    Arena arena = {0};
    MemberRows reverse = {.member = member_reverse(&rows->member)};
    for (size_t i = 0; i < rows->columns.count; i++) {
        const MemberColumn *column = &rows->columns.items[i];
        member_rows_add(&reverse, column->type, column->target_name, column->expression, &arena)->is_key =
            column->is_key;
    }
    const bool ok = insert_rows(control, &reverse, error);
    arena_free(&arena);
    return ok;
}

bool member_rows_store(Session *control, const MemberRows *rows, Error *error)
{
    return member_delete(control, &rows->member, error) && insert_rows(control, rows, error) &&
           (rows->member.structure != STRUCTURE_REPLICA || insert_reverse_member(control, rows, error));
}

/* ---- From control rows to a mapping ---- */

typedef struct MappingBuilder {
    const Subscription *subscription;
    MemberPlan *plan;
    Mapping *mapping;
    Arena *arena;
} MappingBuilder;

static bool map_source_column(const MappingBuilder *builder, const MemberColumn *row, bool before,
                              MappedColumn *mapped, Error *error)
{
    const SourceTable *source = &builder->plan->source;
    const CapturedColumn *captured = source_table_column(source, row->expression, before);
    if (!captured) {
        error_set(error, MSG_NO_COLUMN,
                  "the source table %s no longer has the column %s, or it is not captured",
                  session_show(source->session, &source->table->name, builder->arena), row->expression);
        return FAIL_ADVISING(
            error, builder->subscription->set.added_by == ADDED_BY_REPLICATE
                       ? "Give the target table the source's columns, and run 'dpr replicate' again."
                       : "Bring the column back, or change the member with 'dpr member alter'.");
    }
    mapped->from = captured->column;
    builder->plan->reads_subquery =
        builder->plan->reads_subquery || before || !table_column(source->table, captured->column->name);
    if (before) {
        const Column *own = captured->column;
        Column *image = ARENA_NEW(builder->arena, Column);
        *image = (Column){.name = captured->before,
                          .type = own->type,
                          .declared = own->declared,
                          .base_type = own->base_type,
                          .user_defined = own->user_defined,
                          .collation = own->collation,
                          .loose = own->loose};
        mapped->from = image;
        mapped->fill = FILL_BEFORE_IMAGE;
    }
    return true;
}

static bool map_column(const MappingBuilder *builder, const MemberColumn *row, Error *error)
{
    MemberPlan *plan = builder->plan;
    if (row->type == COLUMN_OLD_KEY || row->type == COLUMN_TAG)
        return true;
    MappedColumn *mapped = LIST_PUSH(builder->arena, builder->mapping->columns);
    mapped->target_name = arena_text(builder->arena, row->target_name);
    mapped->identifies = row->is_key;
    mapped->is_key = mapped->identifies && builder->mapping->keeps != KEEP_ALL;
    if (mapped->is_key && builder->mapping->tag.column)
        builder->mapping->columns.items[0].is_key = true;

    if (row->cast && !cast_parse_type(row->cast, &mapped->cast)) {
        error_set(error, MSG_DAMAGED_CONTROL, "the column %s has the CAST_TYPE '%s'", row->target_name,
                  row->cast);
        return FAIL_ADVISING(error, "Mend its row in %s.", COLUMN_TABLE);
    }
    const bool before = row->type == COLUMN_BEFORE;
    if (before || row->type == COLUMN_AFTER || row->type == COLUMN_RECORD_NUMBER)
        return map_source_column(builder, row, before, mapped, error);
    if (row->type != COLUMN_CALCULATED && row->type != COLUMN_FUNCTION) {
        error_set(error, MSG_BAD_COLUMN_TYPE, "the column %s has a COL_TYPE that dpr does not know",
                  row->target_name);
        return FAIL_ADVISING(error, "Mend its row in %s.", COLUMN_TABLE);
    }
    mapped->sql = arena_format(builder->arena, "(%s\n)", row->expression);
    mapped->fill = row_query_names_change(&plan->source, row->expression) ? FILL_BEFORE_IMAGE : FILL_VALUE;
    plan->grouped = plan->grouped || row->type == COLUMN_FUNCTION;
    plan->reads_subquery = true;
    return true;
}

/* Asks the source for the types of the calculated columns. Each is named by its SQL, so that it cannot be
 * mistaken for a column of the source. */
static bool type_calculated(const MappingBuilder *builder, Error *error)
{
    const Mapping *mapping = builder->mapping;
    Session *session = mapping->source;
    const size_t first = mapping->tag.column ? 1 : 0;
    TextList expressions = {0};
    for (size_t i = first; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].sql)
            texts_add(builder->arena, &expressions, mapping->columns.items[i].sql);
    if (expressions.count == 0)
        return true;

    Probe probe = row_query_probe(&builder->plan->source, true, builder->arena);
    Column *columns = ARENA_ARRAY(builder->arena, Column, expressions.count);
    probe.expressions = expressions;
    if (mapping->group_by)
        probe.tail = arena_format(builder->arena, "GROUP BY %s\n", mapping->group_by);
    if (!session->dialect->schema->type_expressions(session, &probe, builder->arena, columns, error))
        return FAIL_IN(error, "the calculated columns of %s", mapping->label);
    for (size_t i = first; i < mapping->columns.count; i++) {
        MappedColumn *mapped = &mapping->columns.items[i];
        if (!mapped->sql)
            continue;
        *columns = (Column){.name = mapped->sql,
                            .type = columns->type,
                            .declared = columns->declared,
                            .base_type = columns->base_type,
                            .user_defined = columns->user_defined};
        mapped->from = columns++;
    }
    return true;
}

static void add_overhead(const MappingBuilder *builder)
{
    static const char *const field_names[] = {[FILL_OPERATION] = FIELD_OPERATION,
                                              [FILL_UNIT] = FIELD_UNIT,
                                              [FILL_SEQUENCE] = FIELD_SEQUENCE,
                                              [FILL_TIME] = FIELD_TIME};
    Mapping *mapping = builder->mapping;
    for (const Overhead *overhead = builder->plan->type->overhead; overhead->name; overhead++) {
        const char *field = field_names[overhead->fill];
        const char *sql = builder->plan->grouped
                              ? arena_format(builder->arena, "%s(%s)", overhead->group_function, field)
                              : field;
        Column *column = ARENA_NEW(builder->arena, Column);
        *column = overhead_column(mapping->source, sql, overhead->fill, builder->arena);
        *LIST_PUSH(builder->arena, mapping->columns) =
            (MappedColumn){.from = column,
                           .target_name = session_fold(mapping->target, overhead->name, builder->arena),
                           .sql = sql,
                           .fill = overhead->fill};
        builder->plan->reads_subquery = true;
    }
}

/* Where a source CCD's key is not on record, the member's key says which of its rows belong together. */
static void complete_source_key(const MappingBuilder *builder)
{
    SourceTable *source = &builder->plan->source;
    TextList key = {0};
    for (size_t i = 0; i < builder->mapping->columns.count; i++) {
        const MappedColumn *mapped = &builder->mapping->columns.items[i];
        if (!mapped->identifies || mapped->sql)
            continue;
        texts_add(builder->arena, &key, mapped->from->name);
        if (text_equal_fold(mapped->from->name, RRN_COLUMN))
            builder->mapping->source_key_is_unique = true;
    }
    if (source->kind == SOURCE_CCD && source->key.count == 0)
        source->key = key;
}

static bool check_codes(const MemberRows *rows, const TargetType *type, Error *error)
{
    if (type && rows->columns.count > 0)
        return true;
    error_set(error, MSG_DAMAGED_CONTROL,
              type ? "the member %s has no rows in " COLUMN_TABLE
                   : "the member %s has a TARGET_STRUCTURE that dpr cannot run",
              rows->member.target.name);
    return FAIL_ADVISING(error, "Remove the member, and add it again.");
}

bool member_plan(const Subscription *subscription, const MemberRows *rows, const SourceTable *source,
                 Arena *arena, MemberPlan *plan, Error *error)
{
    const Member *member = &rows->member;
    const Name target = {arena_text(arena, member->target.schema), arena_text(arena, member->target.name)};
    const Predicates predicates =
        predicates_split(member->predicates, source->session->dialect->token_rules, arena);
    *plan = (MemberPlan){
        .type = target_type(member->structure),
        .source = *source,
        .mapping = mapping_make(source->session, source->table, subscription->target, target, arena),
        .reads_subquery = source->kind == SOURCE_CCD,
        .grouped = predicates.group_by != NULL};
    Mapping *mapping = &plan->mapping;
    const MappingBuilder builder = {subscription, plan, mapping, arena};
    if (!check_codes(rows, plan->type, error))
        return false;
    mapping->creation = member->create_target;
    mapping->is_replica = member->structure == STRUCTURE_REPLICA;
    mapping->lower_names = member->lower_names;
    mapping->where = predicates.where;
    mapping->group_by = predicates.group_by;
    mapping->keeps = member_retention(member);
    mapping->zero_dates = member->zero_dates;
    mapping->skips = member->skips;
    if (subscription->set.added_by == ADDED_BY_REPLICATE && subscription->set.type != TWO_WAY_SET)
        mapping->command = "dpr replicate";
    plan->reads_subquery = plan->reads_subquery || mapping->where;

    mapping_add_tag(mapping, member_tags_find(&rows->columns), arena);
    for (size_t i = 0; i < rows->columns.count; i++)
        source_table_keep(&plan->source, rows->columns.items[i].expression, arena);
    for (size_t i = 0; i < rows->columns.count; i++)
        if (!map_column(&builder, &rows->columns.items[i], error))
            return false;
    plan->grouped = plan->grouped && plan->type->aggregate;
    complete_source_key(&builder);
    if (!type_calculated(&builder, error))
        return false;
    add_overhead(&builder);
    if (plan->reads_subquery)
        mapping->subquery = row_query_of_table(&plan->source, (LoadMetadata){0, NO_NUMBER}, arena);
    return true;
}

/* An aggregate over no rows still gives a row, whose time would be NULL, so the time is selected as a
 * constant. */
Mapping *member_plan_load_mapping(const MemberPlan *plan, LoadMetadata metadata, Arena *arena)
{
    Mapping *mapping = mapping_copy(&plan->mapping, arena);
    if (plan->reads_subquery)
        mapping->subquery = row_query_of_table(&plan->source, metadata, arena);
    for (size_t i = 0; i < mapping->columns.count; i++)
        if (mapping->columns.items[i].fill == FILL_TIME)
            mapping->columns.items[i].sql = row_query_time(mapping->source, metadata.time, arena);
    return mapping;
}

/* ---- Tags ---- */

static Tag tag_of(const MemberColumn *row)
{
    return (Tag){row->target_name, row->expression};
}

Tag member_tags_find(const MemberColumns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].type == COLUMN_TAG)
            return tag_of(&columns->items[i]);
    return (Tag){0};
}

MemberColumns member_tags_leave_out(const MemberColumns *columns, Arena *arena)
{
    MemberColumns others = {0};
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].type != COLUMN_TAG)
            *LIST_PUSH(arena, others) = columns->items[i];
    return others;
}

bool member_tags_read(Session *control, const char *target_id, Arena *arena, MemberColumns *tags,
                      Error *error)
{
    return member_columns_read_by_type(control, COLUMN_TAG, target_id, arena, tags, error);
}

Tag member_tags_of_set(const MemberColumns *tags, const SetRow *set)
{
    for (size_t i = 0; i < tags->count; i++)
        if (text_equal(tags->items[i].qualifier, set->qualifier) &&
            text_equal(tags->items[i].set_name, set->name))
            return tag_of(&tags->items[i]);
    return (Tag){0};
}

/* The target's column may make one value of two, as of 7 and 007. */
static bool overlaps(const Mapping *mapping, Tag other, Arena *arena)
{
    const Tag own = mapping->tag;
    if (!own.column || !text_equal_fold(own.column, other.column) || text_equal(own.value, other.value))
        return true;
    if (!mapping->to)
        return false;
    const Column *column = mapping->row_desc.columns[0].column;
    Value a;
    Value b;
    if (tag_fit(mapping->target, column, own, arena, &a) ||
        tag_fit(mapping->target, column, other, arena, &b))
        return false;
    return value_identical(&a, &b) ||
           (column->loose && column->type.kind == TYPE_TEXT && text_equal_fold(own.value, other.value));
}

bool member_tags_check_free(const MemberColumns *tags, const Mapping *mapping, Arena *arena, Error *error)
{
    for (size_t i = 0; i < tags->count; i++) {
        const MemberColumn *row = &tags->items[i];
        if (!name_equal(&row->target, &mapping->target_name) || !overlaps(mapping, tag_of(row), arena))
            continue;
        error_set(error, MSG_TAG_TAKEN, "the rows of %s with %s belong to the set %s/%s already",
                  mapping->label, tag_show(tag_of(row), arena), row->qualifier, row->set_name);
        return FAIL_ADVISING(
            error, "Give --tag %s= a value of this source's own, or remove that set with 'dpr unreplicate'.",
            row->target_name);
    }
    return true;
}
