#include "engine/schema/schema_diff.h"

#include "engine/capture/registration_options.h"
#include "engine/load/table_load.h"
#include "engine/load/table_selection.h"
#include "engine/lock_watch.h"
#include "engine/mapping/target_types.h"
#include "engine/setup/table_rules.h"
#include "engine/sql/naming.h"
#include "engine/write/delta.h"
#include "engine/write/write_set.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

bool schema_diff_describe_target(SchemaDiff *diff, Error *error)
{
    Session *target = diff->subscription->target;
    return target->dialect->schema->describe(target, &diff->rows.member.target, diff->arena, &diff->to,
                                             error);
}

bool schema_diff_start(const Subscription *subscription, const MemberRows *rows, Arena *arena,
                       SchemaDiff *diff, Error *error)
{
    *diff = (SchemaDiff){.subscription = subscription,
                         .arena = arena,
                         .rows = *rows,
                         .label = session_show(subscription->target, &rows->member.target, arena)};
    return schema_diff_describe_target(diff, error);
}

/* Where case matters, a column that the member writes under its exact name is not that of another spelling.
 */
static bool is_another_column(const SchemaDiff *diff, const char *found, const char *name)
{
    if (naming_clash(diff->subscription->target, found, name))
        return false;
    for (size_t i = 0; i < diff->rows.columns.count; i++)
        if (text_equal(diff->rows.columns.items[i].target_name, found))
            return true;
    return false;
}

Column *schema_diff_target_column(const SchemaDiff *diff, const Table *table, const char *name)
{
    if (!table || !name)
        return NULL;
    const TextList names = naming_columns_of(table, diff->arena);
    Error ambiguous = {0};
    size_t index = NOT_FOUND;
    const bool found = naming_match(&names, name, &index, &ambiguous) && index != NOT_FOUND;
    error_clear(&ambiguous);
    return found && !is_another_column(diff, names.items[index], name) ? &table->columns.items[index] : NULL;
}

const char *schema_diff_target_name(const SchemaDiff *diff, const char *name)
{
    const char *chosen =
        table_selection_find_rename(diff->subscription->source, diff->subscription->target, &diff->renames,
                                    &diff->rows.member.source, name, diff->arena);
    if (chosen)
        return chosen;
    return diff->rows.member.lower_names ? text_lower(diff->arena, name) : name;
}

const char *schema_diff_new_name(const SchemaDiff *diff, const char *was)
{
    for (size_t i = 0; i < diff->changes.count; i++)
        if (text_equal(diff->changes.items[i].was, was))
            return diff->changes.items[i].from ? diff->changes.items[i].from->name : NULL;
    const LineageColumn *strand = lineage_follow(&diff->earlier, &diff->now, was);
    return strand ? strand->name : NULL;
}

static const CapturedColumn *find_old_image(const SchemaDiff *diff, const char *name)
{
    const CapturedColumn *found = NULL;
    for (size_t i = 0; diff->source.before_images && i < diff->old_images.count; i++) {
        const CapturedColumn *image = &diff->old_images.items[i];
        if (text_equal(image->before, name) || (!found && text_equal_fold(image->before, name)))
            found = image;
    }
    return found;
}

const char *schema_diff_new_before_name(const SchemaDiff *diff, const char *was, bool *known)
{
    const CapturedColumn *image = find_old_image(diff, was);
    const char *name = image ? schema_diff_new_name(diff, image->column->name) : NULL;
    const CapturedColumn *now = name ? source_table_column(&diff->source, name, false) : NULL;
    *known = image != NULL;
    return !now ? NULL : text_equal(now->before, image->before) ? was : now->before;
}

const char *schema_diff_expression(const SchemaDiff *diff, const ColumnChange *change)
{
    const CapturedColumn *captured =
        change->from && change->before ? source_table_column(&diff->source, change->from->name, false) : NULL;
    return !change->from ? change->kept : captured ? captured->before : change->from->name;
}

bool schema_diff_has_column(const SchemaDiff *diff, const Column *from)
{
    for (size_t i = 0; i < diff->changes.count; i++)
        if (diff->changes.items[i].from == from)
            return true;
    return false;
}

bool schema_diff_is_rename(const ColumnChange *change)
{
    return change->was && change->from && !text_equal(change->was, change->from->name);
}

bool schema_diff_may_alter(const SchemaDiff *diff)
{
    return diff->to && diff->to->kind != TABLE_VIEW && diff->subscription->target->dialect->alters_tables &&
           diff->rows.member.create_target != CREATION_NONE;
}

void schema_diff_add_notice(SchemaDiff *diff, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    texts_add(diff->arena, &diff->notices, arena_vformat(diff->arena, format, arguments));
    va_end(arguments);
}

static bool check_current(const SchemaDiff *diff, Error *error)
{
    const Table *table = diff->source.table;
    bool same = table->columns.count == diff->now.count;
    for (size_t i = 0; same && i < table->columns.count; i++)
        same = text_equal(table->columns.items[i].name, diff->now.items[i].name);
    if (same)
        return true;
    error_set(error, MSG_TABLE_ALTERED, "the source table %s was altered again while that was being followed",
              table->name.name);
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run the command again.");
}

static void add_column(const SchemaDiff *diff, const ColumnChange *change, const Column *from, bool is_key,
                       Mapping *mapping)
{
    MappedColumn *mapped = LIST_PUSH(diff->arena, mapping->columns);
    *mapped = (MappedColumn){.from = from, .target_name = change->old_name, .is_key = is_key};
    if (change->cast && !cast_parse_type(change->cast, &mapped->cast))
        mapped->cast = (Type){.kind = TYPE_ANY};
}

/* Adds the key to the mapping. If part of the key is missing, the values are compared as a multiset. */
static void add_key(const SchemaDiff *diff, Mapping *mapping)
{
    bool usable = member_retention(&diff->rows.member) == KEEP_CURRENT;
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        usable = usable && (!change->is_key ||
                            (change->from && schema_diff_target_column(diff, diff->to, change->old_name)));
    }
    for (size_t i = 0; usable && i < diff->changes.count; i++) {
        if (!diff->changes.items[i].is_key)
            continue;
        add_column(diff, &diff->changes.items[i], diff->changes.items[i].from, true, mapping);
        mapping->columns.items[0].is_key = true;
    }
}

const char *schema_diff_non_default_condition(const Session *session, const Column *column, Arena *arena)
{
    const bool comparable = column->type.kind != TYPE_JSON && column->type.kind != TYPE_OTHER;
    return column->default_kind == DEFAULT_LITERAL && column->default_sql && comparable
               ? session_format(session, arena, "%I <> %s", column->name, column->default_sql)
               : session_format(session, arena, "%I IS NOT NULL", column->name);
}

/*
 * The columns count as the same if at least half of the rows that both tables have agree, and at least one
 * does.
 */
static bool compare_values(const SchemaDiff *diff, const Mapping *mapping, bool *same, Error *error)
{
    WriteSet write_set = write_set_make(diff->subscription->ctx, mapping->target, diff->arena);
    TableWrite *table_write = write_set_add(&write_set, mapping);
    const int64_t *counts = table_write->delta.counts;
    table_write->load = true;
    int64_t rows = 0;
    write_set.reader = mapping->source;
    bool ok = lock_watch_begin(write_set.ctx, write_set.reader, WATCH_GIVE_WAY, &write_set.watch, error) &&
              table_load_lock(write_set.watch, write_set.reader, mapping, error) &&
              session_query_integer(write_set.reader, &rows, error, "SELECT count(*) FROM %s",
                                    mapping_select_source(mapping, diff->arena).from) &&
              session_begin(write_set.target, ACCESS_READ, error);
    ok = ok && session_end(write_set.target, table_load_compare(&write_set, table_write, error), error);
    ok = write_set.watch && lock_watch_end(write_set.watch, ok, error);
    write_set_free(&write_set);
    const int64_t differing = counts[DELTA_UPDATE] + counts[DELTA_RESPELL] + counts[DELTA_ADD];
    const int64_t agreeing = rows - differing - counts[DELTA_INSERT];
    *same = ok && agreeing > 0 && agreeing >= differing;
    return ok;
}

static bool values_agree(const SchemaDiff *diff, const ColumnChange *gone, const Column *added, bool *same,
                         Error *error)
{
    const Subscription *subscription = diff->subscription;
    Mapping *mapping = ARENA_NEW(diff->arena, Mapping);
    *mapping = mapping_make(subscription->source, diff->source.table, subscription->target, diff->to->name,
                            diff->arena);
    mapping->where = schema_diff_non_default_condition(subscription->source, added, diff->arena);
    mapping->zero_dates = diff->rows.member.zero_dates;
    mapping_add_tag(mapping, member_tags_find(&diff->rows.columns), diff->arena);
    add_key(diff, mapping);
    add_column(diff, gone, added, false, mapping);
    LockWatch *watch = NULL;
    if (mapping_bind(mapping, diff->to, diff->arena, error) &&
        lock_watch_begin(subscription->ctx, mapping->source, WATCH_GIVE_WAY, &watch, error) &&
        lock_watch_end(watch,
                       table_load_lock(watch, mapping->source, mapping, error) &&
                           compare_values(diff, mapping, same, error),
                       error))
        return true;
    if (error->id != MSG_REFUSED_VALUE && error->id != MSG_DUPLICATE_KEY)
        return false;
    error_clear(error);
    return true;
}

static bool has_same_position(const SchemaDiff *diff, const ColumnChange *gone, const Column *added)
{
    const LineageColumn *was = lineage_find(&diff->earlier, gone->was);
    return was && text_equal(was->declared, added->declared) &&
           (size_t)(was - diff->earlier.items) == table_column_index(diff->source.table, added->name);
}

/*
 * Tells whether the new source column is the missing one under another name. Taking a drop for a rename
 * would overwrite the values that the target has kept, so this compares the column's values in both tables.
 */
static bool is_same_column(const SchemaDiff *diff, const ColumnChange *gone, const Column *added, bool *same,
                           Error *error)
{
    Session *target = diff->subscription->target;
    const Column *old = schema_diff_target_column(diff, diff->to, gone->old_name);
    const Column *new = schema_diff_target_column(diff, diff->to, schema_diff_target_name(diff, added->name));
    int64_t any = 0;
    /* The target's column may have been renamed already, by hand or by a run that was killed. */
    *same = !old && new;
    if (!old)
        return true;
    if (!session_query_first(target, &any, error, "SELECT 1 FROM %T WHERE %I IS NOT NULL", &diff->to->name,
                             old->name))
        return false;
    /* If the target has only NULLs, nothing can be lost, and type and position decide. */
    *same = !any && has_same_position(diff, gone, added);
    return !any || values_agree(diff, gone, added, same, error);
}

/* If the engine cannot tell renames, a column that seems dropped may be one of the new columns. */
static bool detect_rename(SchemaDiff *diff, ColumnChange *change, Error *error)
{
    for (size_t i = 0; i < diff->now.count && !change->from; i++) {
        const Column *column = &diff->source.table->columns.items[i];
        bool same = false;
        if (!diff->now.items[i].doubtful || lineage_find(&diff->earlier, column->name) ||
            schema_diff_has_column(diff, column))
            continue;
        if (!is_same_column(diff, change, column, &same, error))
            return false;
        change->from = same ? column : NULL;
    }
    return true;
}

static bool read_renames(SchemaDiff *diff, Error *error)
{
    TableRules table_rules;
    if (!table_rules_read(diff->subscription, diff->arena, &table_rules, error))
        return false;
    const TableRule *rule =
        table_rules_find(&table_rules, diff->subscription, &diff->rows.member.source, false, diff->arena);
    diff->renames = rule ? rule->table_selection.renames : (TextList){0};
    return true;
}

ColumnChanges schema_diff_match_columns(const MemberColumns *columns, const Lineage *earlier,
                                        const Lineage *now, const Table *source, Arena *arena)
{
    ColumnChanges changes = {0};
    for (size_t i = 0; i < columns->count; i++) {
        const MemberColumn *row = &columns->items[i];
        if (row->type != COLUMN_AFTER)
            continue;
        const LineageColumn *strand = lineage_follow(earlier, now, row->expression);
        *LIST_PUSH(arena, changes) =
            (ColumnChange){.was = row->expression,
                           .from = strand ? table_column(source, strand->name) : NULL,
                           .old_name = row->target_name,
                           .name = row->target_name,
                           .cast = row->cast,
                           .is_key = row->is_key};
    }
    return changes;
}

/* A before image goes the way of its column. */
static void match_before_images(SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->rows.columns.count; i++) {
        const MemberColumn *row = &diff->rows.columns.items[i];
        const CapturedColumn *image =
            row->type == COLUMN_BEFORE ? find_old_image(diff, row->expression) : NULL;
        if (!image && !(row->type == COLUMN_BEFORE && lineage_is_dropped_name(row->expression)))
            continue;
        const char *name = image ? schema_diff_new_name(diff, image->column->name) : NULL;
        *LIST_PUSH(diff->arena, diff->changes) =
            (ColumnChange){.was = image ? image->column->name : row->expression,
                           .from = name ? table_column(diff->source.table, name) : NULL,
                           .old_name = row->target_name,
                           .name = row->target_name,
                           .cast = row->cast,
                           .is_key = row->is_key,
                           .before = true};
    }
}

/*
 * Only a target that appends each change reads a dropped column. Netting could not, because the images from
 * before and after the drop would not cancel.
 */
static const char *find_kept(const SchemaDiff *diff, Registered origin, const ColumnChange *change)
{
    const Member *member = &diff->rows.member;
    const LineageColumn *was = lineage_find(&diff->earlier, change->was);
    if (member->structure != STRUCTURE_CCD || member_retention(member) != KEEP_ALL || member->reads_ccd ||
        diff->position == NO_NUMBER || !registration_changed_since(origin.registration, diff->position))
        return NULL;
    for (size_t i = 0; i < diff->now.dropped.count; i++) {
        const LineageColumn *dropped = &diff->now.dropped.items[i];
        const char *name = lineage_dropped_name(diff->source.session, dropped, change->before, diff->arena);
        if (diff->position >= dropped->dropped ||
            !(was ? text_equal(was->id, dropped->id) : text_equal(change->was, name)))
            continue;
        for (size_t d = 0; d < diff->source.dropped.count; d++)
            if (text_equal(change->before ? diff->source.dropped.items[d].before
                                          : diff->source.dropped.items[d].after,
                           name))
                return name;
    }
    return NULL;
}

/* Where a history has yet to get a dropped column's values, a new column of its name does not take its place.
 */
static void keep_dropped(SchemaDiff *diff, Registered origin, size_t first)
{
    for (size_t i = first; i < diff->changes.count; i++) {
        ColumnChange *change = &diff->changes.items[i];
        change->kept =
            !change->from || diff->rows.member.all_columns ? find_kept(diff, origin, change) : NULL;
        change->from = change->kept ? NULL : change->from;
    }
}

bool schema_diff_find(SchemaDiff *diff, Registered origin, int64_t position, Error *error)
{
    RegistrationExt unchosen = *origin.extension;
    unchosen.columns = NULL;
    unchosen.record_numbers = false;
    diff->position = position;
    diff->reloads = registered_needs_load(origin, position);
    diff->earlier = lineage_unpack(diff->rows.member.lineage, diff->arena);
    diff->now = lineage_unpack(origin.extension->lineage, diff->arena);
    if (!source_describe(diff->subscription->source, origin, diff->arena, &diff->source, error) ||
        !check_current(diff, error) || !read_renames(diff, error))
        return false;
    diff->changes = schema_diff_match_columns(&diff->rows.columns, &diff->earlier, &diff->now,
                                              diff->source.table, diff->arena);
    diff->old_images = registration_columns(
        diff->source.session,
        diff->earlier.count > 0 ? lineage_as_table(&diff->earlier, diff->source.table, diff->arena)
                                : diff->source.table,
        origin.registration, &unchosen, diff->arena);
    const size_t afters = diff->changes.count;
    keep_dropped(diff, origin, 0);
    for (size_t i = 0; i < afters; i++) {
        ColumnChange *change = &diff->changes.items[i];
        if (!change->kept && !lineage_is_dropped_name(change->was) && !detect_rename(diff, change, error))
            return false;
        change->stale =
            change->from && lineage_differ(&diff->earlier, change->was, &diff->now, change->from->name);
    }
    match_before_images(diff);
    keep_dropped(diff, origin, afters);
    return true;
}

enum {
    DEFAULT_BYTES = 8,
    MAX_INTEGER_DIGITS = 20
};

/*
 * Includes a declared size that the engine does not enforce, because it may still decide how values are
 * stored.
 */
static Type declared_type(const Column *column)
{
    Type type = column->type;
    const char *sizes = type.is_hint ? strchr(column->declared, '(') : NULL;
    char *end = NULL;
    const int first = sizes ? (int)strtol(sizes + 1, &end, 10) : 0;
    if (sizes && type.kind == TYPE_TEXT)
        type.length = first;
    if (sizes && type.kind == TYPE_DECIMAL) {
        type.precision = first;
        type.scale = *end == ',' ? (int)strtol(end + 1, NULL, 10) : 0;
    }
    return type;
}

static int bytes_of(const Type *type)
{
    return type->bytes > 0 ? type->bytes : DEFAULT_BYTES;
}

static Type as_decimal(const Type *type)
{
    if (type->kind == TYPE_DECIMAL)
        return *type;
    return (Type){.kind = TYPE_DECIMAL,
                  .precision =
                      type->precision > 0 ? MAX_INTEGER_DIGITS : bytes_of(type) * 5 / 2 - !type->bytes};
}

static bool holds_decimal(const Type *a, Type b)
{
    return a->precision == 0 ||
           (b.precision > 0 && a->scale >= b.scale && a->precision - a->scale >= b.precision - b.scale);
}

static bool holds_own_kind(const Type *a, const Type *b)
{
    switch (a->kind) {
    case TYPE_INTEGER:
        return bytes_of(a) >= bytes_of(b) && (a->precision > 0) == (b->precision > 0);
    case TYPE_FLOAT:
        return bytes_of(a) >= bytes_of(b);
    case TYPE_DECIMAL:
        return holds_decimal(a, *b);
    case TYPE_TEXT:
        return (a->length == 0 || (b->length > 0 && a->length >= b->length)) && (b->padded || !a->padded);
    case TYPE_JSON:
        return b->normalised || !a->normalised;
    default:
        return a->dropped_digits <= b->dropped_digits;
    }
}

/* Tells whether type `a` can hold every value of type `b`. */
static bool holds(const Type *a, const Type *b)
{
    if (a->kind == b->kind)
        return holds_own_kind(a, b);
    switch (a->kind) {
    case TYPE_ANY:
        return true;
    case TYPE_TEXT:
        return a->length == 0 && b->kind != TYPE_BYTES && b->kind != TYPE_ANY;
    case TYPE_INTEGER:
        return b->kind == TYPE_BOOLEAN;
    case TYPE_DECIMAL:
        return b->kind == TYPE_INTEGER && holds_decimal(a, as_decimal(b));
    case TYPE_FLOAT:
        return b->kind == TYPE_INTEGER && bytes_of(b) < bytes_of(a);
    case TYPE_TIMESTAMP:
        return b->kind == TYPE_DATE;
    default:
        return false;
    }
}

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static bool is_exact_number(const Type *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_DECIMAL;
}

static Type common_decimal(Type a, Type b)
{
    const int scale = larger(a.scale, b.scale);
    return (Type){.kind = TYPE_DECIMAL,
                  .precision = larger(a.precision - a.scale, b.precision - b.scale) + scale,
                  .scale = scale};
}

Widening widening_needed(const Column *present, const Column *wanted, Type *both)
{
    const Type a = declared_type(present);
    const Type b = declared_type(wanted);
    if (holds(&a, &b))
        return holds(&b, &a) ? WIDENING_EQUAL : WIDENING_NONE;
    if (holds(&b, &a) || a.kind != TYPE_DECIMAL || !is_exact_number(&b))
        return WIDENING_WANTED;
    *both = common_decimal(a, as_decimal(&b));
    return WIDENING_BOTH;
}

Widening widening_keeping_values(const Column *present, const Column *wanted, Type *both)
{
    const Type a = declared_type(present);
    const Type b = declared_type(wanted);
    const Type text = {.kind = TYPE_TEXT};
    const Widening widening = widening_needed(present, wanted, both);
    /* Of two types that only the server knows, such as two kinds of array, dpr cannot tell which is wider. */
    if (widening == WIDENING_EQUAL && a.kind == TYPE_OTHER &&
        !text_equal(present->declared, wanted->declared))
        return WIDENING_IMPOSSIBLE;
    if (widening != WIDENING_WANTED || holds(&b, &a))
        return widening;
    if (is_exact_number(&a) && is_exact_number(&b))
        *both = common_decimal(as_decimal(&a), as_decimal(&b));
    else if ((a.kind == TYPE_TEXT || b.kind == TYPE_TEXT) && holds(&text, &a) && holds(&text, &b))
        *both = text;
    else
        return WIDENING_IMPOSSIBLE;
    return WIDENING_BOTH;
}
