#include "engine/load/column_types.h"

#include "base/convert.h"
#include "base/datetime.h"
#include "engine/load/table_load.h"
#include "engine/sql/expression.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

/* The types to try, narrowest first. None changes what a value is: '12' is not a number, and a time without a
 * zone does not get one. */
static const TypeKind candidates[] = {TYPE_TIMESTAMP, TYPE_INSTANT, TYPE_INTEGER, TYPE_FLOAT,
                                      TYPE_DECIMAL,   TYPE_TEXT,    TYPE_BYTES};

typedef struct ColumnProfile {
    Column declared; /* at the target */
    bool declared_fails;
    bool fails[COUNT_OF(candidates)];
    bool any_value;
    bool any_bytes;
} ColumnProfile;

typedef struct TypeScan {
    const Mapping *mapping;
    ColumnProfile *profiles;
    Arena arena;
} TypeScan;

Type *column_types_declared(const Mapping *mapping, Arena *arena)
{
    Type *types = ARENA_ARRAY(arena, Type, mapping->columns.count);
    for (size_t i = 0; i < mapping->columns.count; i++)
        types[i] = mapped_is_cast(&mapping->columns.items[i]) ? mapping->columns.items[i].cast
                                                              : mapping->columns.items[i].from->type;
    return types;
}

bool column_types_need_scan(const Mapping *mapping, bool certain)
{
    bool untyped = false;
    for (size_t i = 0; i < mapping->columns.count; i++)
        untyped = untyped || mapped_type(&mapping->columns.items[i]).kind == TYPE_ANY;
    /* With --skip-bad-rows the scan comes first, so that no row is skipped which a wider type would hold. */
    return mapping->source->dialect != mapping->target->dialect && (untyped || mapping->skips || !certain);
}

static bool holds(TypeKind kind, const Type *from, Value value, Arena *arena)
{
    DateTime datetime;
    switch (kind) {
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return from->kind >= TYPE_DATE && from->kind <= TYPE_INSTANT && value.class == VALUE_TEXT &&
               datetime_parse(value.data, value.size, &datetime) && datetime.has_date &&
               datetime.has_offset == (kind == TYPE_INSTANT);
    case TYPE_INTEGER:
        return value.class == VALUE_INTEGER;
    case TYPE_FLOAT:
    case TYPE_DECIMAL:
        return !value_has_data(&value) && !convert_value(from, &(Type){.kind = kind}, &value, arena);
    default:
        return kind == TYPE_BYTES || value.class != VALUE_BYTES;
    }
}

static bool profile_row(void *context, Value *row, Error *error)
{
    (void)error;
    TypeScan *scan = context;
    const Mapping *mapping = scan->mapping;
    for (size_t i = 0; i < mapping->columns.count; i++) {
        const Type *from = &mapping->columns.items[i].from->type;
        ColumnProfile *profile = &scan->profiles[i];
        Value value = row[i];
        if (value.class == VALUE_NULL)
            continue;
        profile->any_value = true;
        profile->any_bytes = profile->any_bytes || value.class == VALUE_BYTES;
        for (size_t c = 0; from->is_hint && c < COUNT_OF(candidates); c++)
            profile->fails[c] = profile->fails[c] || !holds(candidates[c], from, value, &scan->arena);
        profile->declared_fails =
            profile->declared_fails ||
            mapping->target->dialect->rows->fit(&profile->declared, from, &value, &scan->arena);
    }
    arena_reset(&scan->arena);
    return true;
}

/* Bytes are chosen only if some value is bytes. Text that the target cannot hold is refused instead. */
static TypeKind choose(const ColumnProfile *profile, const Type *from)
{
    if (!profile->any_value || (!profile->declared_fails && from->kind != TYPE_ANY))
        return from->kind;
    if (!from->is_hint)
        return profile->declared.type.is_hint ? TYPE_ANY : from->kind;
    for (size_t c = 0; c < COUNT_OF(candidates); c++)
        if (!profile->fails[c] && (candidates[c] != TYPE_BYTES || profile->any_bytes))
            return candidates[c];
    return from->kind;
}

bool column_types_scan(const WriteSet *write_set, const Mapping *mapping, Type *types, bool *widened,
                       Error *error)
{
    TypeScan scan = {.mapping = mapping,
                     .profiles = ARENA_ARRAY(write_set->arena, ColumnProfile, mapping->columns.count)};
    for (size_t i = 0; i < mapping->columns.count; i++)
        write_set->target->dialect->schema->declare(write_set->target, &scan.profiles[i].declared,
                                                    &mapping->columns.items[i].from->type, write_set->arena);

    const bool ok = table_load_each_row(write_set, mapping, profile_row, &scan, error);
    arena_free(&scan.arena);

    *widened = false;
    for (size_t i = 0; ok && i < mapping->columns.count; i++) {
        const TypeKind kind = choose(&scan.profiles[i], &mapping->columns.items[i].from->type);
        if (kind != types[i].kind && !mapped_is_cast(&mapping->columns.items[i])) {
            types[i] = (Type){.kind = kind};
            *widened = true;
        }
    }
    return ok;
}

/* ---- Types at the two ends of a foreign key ---- */

static const MappedColumn *find_mapped(const Mapping *mapping, const char *column)
{
    const size_t index = mapping_find(mapping, column);
    return index == NOT_FOUND ? NULL : &mapping->columns.items[index];
}

/* Numbers that are spelled differently are equal on every engine. Texts are so only by their collation. */
static bool has_own_equality(const Column *column)
{
    const TypeKind kind = column->type.kind;
    return column->loose && (kind == TYPE_TEXT || kind == TYPE_JSON || kind == TYPE_OTHER);
}

/* Whether two values that are equal at the source arrive as the same value. A hint says nothing of that. */
static bool arrive_alike(const Mapping *mapping, const Type *a, const Type *b)
{
    if (a->is_hint || b->is_hint)
        return true;
    if (a->kind != b->kind || a->padded != b->padded || (a->padded && a->length != b->length))
        return false;
    if (a->kind != TYPE_DECIMAL)
        return true;
    Arena arena = {0};
    Column first = {0};
    Column second = {0};
    mapping->target->dialect->schema->declare(mapping->target, &first, a, &arena);
    mapping->target->dialect->schema->declare(mapping->target, &second, b, &arena);
    /* A column that keeps a decimal as text tells 1.5 from 1.50. */
    Value sample = value_string("1");
    const bool as_number =
        !mapping->target->dialect->rows->fit(&first, a, &sample, &arena) && sample.class != VALUE_TEXT;
    const bool alike = !first.type.is_hint ||
                       ((as_number || a->scale == b->scale) && text_equal(first.base_type, second.base_type));
    arena_free(&arena);
    return alike;
}

const char *column_types_key_mismatch(const Mapping *child, const Mapping *parent, const ForeignKey *key,
                                      Arena *arena)
{
    for (size_t i = 0; i < key->columns.count && i < key->parent_columns.count; i++) {
        const MappedColumn *referencing = find_mapped(child, key->columns.items[i]);
        const MappedColumn *referenced = find_mapped(parent, key->parent_columns.items[i]);
        if (!referencing || !referenced ||
            (child->source->dialect == child->target->dialect && !mapped_is_cast(referencing) &&
             !mapped_is_cast(referenced)))
            continue;
        const Type referencing_type = mapped_type(referencing);
        const Type referenced_type = mapped_type(referenced);
        if (has_own_equality(referenced->from))
            return arena_format(
                arena, "the source compares %s as %s, and the target byte by byte", referenced->from->name,
                referenced->from->collation ? referenced->from->collation : referenced->from->declared);
        if (!arrive_alike(child, &referencing_type, &referenced_type))
            return arena_format(arena, "the target would not compare %s (%s) with %s (%s) as the source does",
                                referencing->from->name, referencing->from->declared, referenced->from->name,
                                referenced->from->declared);
    }
    return NULL;
}

typedef struct JoinedColumns {
    const MappedColumn **items;
    size_t count;
} JoinedColumns;

static bool is_member(const JoinedColumns *group, const MappedColumn *mapped)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->items[i] == mapped)
            return true;
    return false;
}

static void add_partners(const WriteSet *write_set, const Mapping *child, const ForeignKey *key,
                         JoinedColumns *group, Arena *arena)
{
    const TableWrite *parent = write_set_find_source(write_set, &key->parent);
    for (size_t i = 0; parent && i < key->columns.count && i < key->parent_columns.count; i++) {
        const MappedColumn *referencing = find_mapped(child, key->columns.items[i]);
        const MappedColumn *referenced = find_mapped(parent->mapping, key->parent_columns.items[i]);
        if (referencing && referenced && is_member(group, referencing) != is_member(group, referenced)) {
            const MappedColumn *joining = is_member(group, referencing) ? referenced : referencing;
            *LIST_PUSH(arena, *group) = joining;
        }
    }
}

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static void widen(Type *type, const Type *other)
{
    if (type->kind != other->kind)
        return;
    type->bytes = type->bytes && other->bytes ? larger(type->bytes, other->bytes) : 0;
    type->dropped_digits =
        type->dropped_digits < other->dropped_digits ? type->dropped_digits : other->dropped_digits;
    if (type->kind != TYPE_DECIMAL)
        return;
    const bool sized = type->precision > 0 && other->precision > 0;
    const int whole = larger(type->precision - type->scale, other->precision - other->scale);
    type->scale = sized ? larger(type->scale, other->scale) : 0;
    type->precision = sized ? whole + type->scale : 0;
}

static bool is_in_foreign_key(const Table *table, const char *column)
{
    bool found = false;
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        found = found || texts_find(&table->foreign_keys.items[i].columns, column) != NOT_FOUND;
    for (size_t i = 0; i < table->referenced_by.count; i++)
        found = found || texts_find(&table->referenced_by.items[i].parent_columns, column) != NOT_FOUND;
    return found;
}

Type column_types_widen_for_keys(const WriteSet *write_set, const Mapping *mapping, const char *column,
                                 Type type)
{
    Arena arena = {0};
    JoinedColumns group = {0};
    if (!is_in_foreign_key(mapping->from, column) || !find_mapped(mapping, column))
        return type;
    *LIST_PUSH(&arena, group) = find_mapped(mapping, column);
    for (size_t known = 0; known < group.count;) {
        known = group.count;
        for (size_t t = 0; t < write_set->writes.count; t++) {
            const Mapping *child = write_set->writes.items[t]->mapping;
            for (size_t k = 0; k < child->from->foreign_keys.count; k++)
                add_partners(write_set, child, &child->from->foreign_keys.items[k], &group, &arena);
        }
    }
    for (size_t i = 1; i < group.count; i++) {
        const Type other = mapped_type(group.items[i]);
        widen(&type, &other);
    }
    arena_free(&arena);
    return type;
}

/* A limit check's name is the prefix, the column's name or its start, and a hash each of that name and of the
 * limits. */
#define PREFIX "dpr_limit_"

enum {
    SUFFIX_SIZE = sizeof "_nnnnllllllll" - 1,
    LIMITS_HASH_DIGITS = 8
};

ValueLimits column_types_source_limits(const Column *from, const Column *to)
{
    const Type *type = &from->type;
    ValueLimits limits = from->limits;
    if (type->is_hint)
        return limits;
    limits.source_type = *type;
    if (type->kind == TYPE_TEXT && type->length > 0)
        limits.most_characters = type->length;
    if (type->kind == TYPE_BOOLEAN && (to->type.kind != TYPE_BOOLEAN || to->type.is_hint)) {
        limits.least = "0";
        limits.most = "1";
    } else if (type->kind == TYPE_INTEGER && !limits.least && type->bytes > 0 &&
               type->bytes != to->type.bytes) {
        limits.least = type->bytes > 2 ? "-2147483648" : "-32768";
        limits.most = type->bytes > 2 ? "2147483647" : "32767";
    }
    return limits;
}

static uint32_t hash_of(const char *text)
{
    return (uint32_t)XXH3_64bits(text, strlen(text));
}

bool limit_check_make(const Session *target, const Column *column, Arena *arena, Definition *check)
{
    const SchemaOps *schema = target->dialect->schema;
    const char *condition = schema->limit_condition ? schema->limit_condition(target, column, arena) : NULL;
    if (!condition)
        return false;
    Column nameless = *column;
    nameless.name = "c";
    const size_t room = target->dialect->longest_name - strlen(PREFIX) - SUFFIX_SIZE;
    *check = (Definition){.name = arena_format(arena, PREFIX "%.*s_%04" PRIx32 "%08" PRIx32,
                                               (int)utf8_prefix(column->name, room), column->name,
                                               hash_of(column->name) & UINT16_MAX,
                                               hash_of(schema->limit_condition(target, &nameless, arena))),
                          .sql = arena_format(arena, "CHECK (%s)", condition)};
    return true;
}

bool limit_check_is_allowed(const Session *target, const Table *from, const char *column)
{
    for (size_t i = 0; target->dialect->schema->checks_exclude_key_actions && i < from->foreign_keys.count;
         i++) {
        const ForeignKey *key = &from->foreign_keys.items[i];
        const bool sets_columns = action_changes_rows(key->on_update) ||
                                  (action_changes_rows(key->on_delete) && key->on_delete != ACTION_CASCADE);
        if (sets_columns && texts_find(&key->columns, column) != NOT_FOUND)
            return false;
    }
    return true;
}

bool limit_check_is_one(const Definition *check)
{
    return check->name && text_starts(check->name, PREFIX) &&
           strlen(check->name) > strlen(PREFIX) + SUFFIX_SIZE;
}

static bool is_named_after(const Definition *check, const char *column)
{
    char hash[sizeof "_nnnn"];
    snprintf(hash, sizeof hash, "_%04" PRIx32, hash_of(column) & UINT16_MAX);
    return text_starts(check->name + strlen(check->name) - SUFFIX_SIZE, hash);
}

/* A word of the condition may also be the name of another column, so the check's name decides, unless its
 * column has been renamed. */
bool limit_check_is_on(const Definition *check, const Table *table, const char *column, TokenRules rules)
{
    bool renamed = true;
    for (size_t i = 0; i < table->columns.count; i++) {
        const char *name = table->columns.items[i].name;
        renamed = renamed && !(is_named_after(check, name) && expression_mentions(check->sql, rules, name));
    }
    return (renamed || is_named_after(check, column)) && expression_mentions(check->sql, rules, column);
}

bool limit_checks_agree(const Definition *a, const Definition *b)
{
    return text_ends_fold(a->name, b->name + strlen(b->name) - LIMITS_HASH_DIGITS);
}
