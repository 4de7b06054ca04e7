#include "engine/setup/member_target.h"

#include "engine/load/column_types.h"
#include "engine/load/table_design.h"
#include "engine/load/target_table.h"
#include "engine/sql/naming.h"
#include "engine/write/write_set.h"

static bool is_number(TypeKind kind)
{
    return kind >= TYPE_BOOLEAN && kind <= TYPE_FLOAT;
}

static bool is_datetime(TypeKind kind)
{
    return kind >= TYPE_DATE && kind <= TYPE_INSTANT;
}

/*
 * An engine whose types are only hints stores dates and the like as text, so its text may go into any type
 * but a number.
 */
static bool kinds_differ(const Type *from, const Type *to)
{
    if (from->kind == to->kind || from->kind == TYPE_ANY || to->kind == TYPE_ANY || to->kind == TYPE_TEXT ||
        to->kind == TYPE_OTHER || (to->is_hint && to->kind == TYPE_BYTES))
        return from->kind == TYPE_BYTES && to->kind == TYPE_TEXT && !to->is_hint;
    if (is_number(from->kind) || is_number(to->kind))
        return !is_number(from->kind) || !is_number(to->kind);
    if (is_datetime(from->kind) && is_datetime(to->kind))
        return (from->kind == TYPE_TIME) != (to->kind == TYPE_TIME);
    return !(from->kind == TYPE_TEXT && (from->is_hint || to->is_hint));
}

/*
 * Compares declared limits only. A value that is too large for the target anyway is refused when it arrives.
 */
static bool is_narrower(const Type *from, const Type *to)
{
    if (from->kind != to->kind || from->is_hint || to->is_hint)
        return false;
    if (from->kind == TYPE_DECIMAL)
        return from->precision > 0 && to->precision > 0 &&
               (to->scale < from->scale || to->precision - to->scale < from->precision - from->scale);
    return (to->length > 0 && to->length < from->length) || (to->bytes > 0 && to->bytes < from->bytes);
}

static bool needs_value(const Table *table, const Column *column)
{
    return table->triggers.count == 0 && column->not_null && column->default_kind == DEFAULT_NONE &&
           !column->generated && column->identity == IDENTITY_NONE;
}

static bool find_column(const Table *table, const char *name, Arena *arena, size_t *index, Error *error)
{
    const TextList names = naming_columns_of(table, arena);
    return naming_match(&names, name, index, error);
}

static bool check_format(const Mapping *mapping, const Table *to, Arena *arena, Error *error)
{
    bool *written = ARENA_ARRAY(arena, bool, to->columns.count);
    TextList problems = {0};
    bool lacks = false;
    for (size_t i = 0; i < mapping->columns.count; i++) {
        const MappedColumn *mapped = &mapping->columns.items[i];
        size_t index = NOT_FOUND;
        if (!find_column(to, mapped->target_name, arena, &index, error))
            return false;
        if (index == NOT_FOUND) {
            texts_add(arena, &problems, arena_format(arena, "%s is missing", mapped->target_name));
            lacks = true;
            continue;
        }
        const Column *column = &to->columns.items[index];
        written[index] = true;
        if (!mapped_is_cast(mapped) && (kinds_differ(&mapped->from->type, &column->type) ||
                                        is_narrower(&mapped->from->type, &column->type)))
            texts_add(arena, &problems,
                      arena_format(arena, "%s is %s, and is to hold %s", column->name, column->declared,
                                   mapped->from->declared));
    }
    for (size_t i = 0; i < to->columns.count; i++)
        if (!written[i] && needs_value(to, &to->columns.items[i]))
            texts_add(arena, &problems,
                      arena_format(arena, "%s gets no value, and is NOT NULL without a default",
                                   to->columns.items[i].name));
    if (problems.count == 0)
        return true;
    error_set(error, lacks ? MSG_TARGET_COLUMNS : MSG_TARGET_MISMATCH,
              "the table %s does not suit the member: %s", mapping->label,
              texts_join(arena, &problems, "; "));
    return FAIL_ADVISING(error, "Alter the table or the member. CHKFMT(*NO) skips this check.");
}

static bool check_kind(const Mapping *mapping, const Table *to, Arena *arena, Error *error)
{
    const TextList key = mapping_key(mapping, arena);
    if (to->kind == TABLE_VIEW && mapping->keeps == KEEP_CURRENT && key.count == 0) {
        error_set(error, MSG_KEY_REQUIRED, "%s is a view, whose rows can be matched only by a key",
                  mapping->label);
        return FAIL_ADVISING(error, "Name key columns with KEYCOL.");
    }
    TextList identity = {0};
    for (size_t i = 0; mapping->keeps == KEEP_ALL && i < mapping->columns.count; i++)
        if (mapping->columns.items[i].identifies)
            texts_add(arena, &identity, mapping->columns.items[i].target_name);
    if (identity.count == 0 || !table_is_unique_on(to, &identity))
        return true;
    error_set(error, MSG_TARGET_MISMATCH,
              "the table %s does not suit the member: %s is unique, and a history has a row for each change",
              mapping->label, texts_join(arena, &identity, ", "));
    return FAIL_ADVISING(error, "Drop that index, or choose UNIQUE(*YES).");
}

/* The rows are loaded later, so the source is scanned now for values that do not fit their declared types. */
static bool choose_types(const WriteSet *write_set, const Mapping *mapping, Type **types, Error *error)
{
    bool widened = false;
    *types = column_types_declared(mapping, write_set->arena);
    return !column_types_need_scan(mapping, false) ||
           column_types_scan(write_set, mapping, *types, &widened, error);
}

static bool create_table(WriteSet *write_set, TableWrite *table_write, Error *error)
{
    Type *types = NULL;
    return table_design_check_names(table_write->mapping, error) &&
           choose_types(write_set, table_write->mapping, &types, error) &&
           target_table_create(write_set, table_write, types, error) &&
           target_table_finish(write_set, table_write, PHASE_INDEXES, error);
}

static WriteSet start_write_set(MemberDraft *draft)
{
    const Subscription *subscription = draft->subscription;
    WriteSet write_set = write_set_make(subscription->ctx, subscription->target, draft->arena);
    write_set.reader = subscription->source;
    write_set.is_replicated = true;
    write_set_add(&write_set, &draft->plan.mapping);
    return write_set;
}

static bool create_or_check(MemberDraft *draft, WriteSet *write_set, Error *error)
{
    TableWrite *table_write = write_set->writes.items[0];
    const Mapping *mapping = table_write->mapping;
    Table *to = NULL;
    if (!write_set->target->dialect->schema->describe(write_set->target, &mapping->target_name, draft->arena,
                                                      &to, error))
        return false;
    if (!to)
        return table_write->mapping->creation == CREATION_NONE ||
               (create_table(write_set, table_write, error) &&
                target_table_ensure_index(write_set, table_write, error));
    if (draft->request->check_format &&
        !(check_format(mapping, to, draft->arena, error) && check_kind(mapping, to, draft->arena, error)))
        return false;
    if (table_write_bind(write_set, table_write, to, error))
        return target_table_ensure_index(write_set, table_write, error);
    if (error->id != MSG_TARGET_COLUMNS || draft->request->check_format)
        return false;
    error_clear(error);
    return true;
}

bool member_target_prepare(MemberDraft *draft, Error *error)
{
    WriteSet write_set = start_write_set(draft);
    const bool ok = create_or_check(draft, &write_set, error);
    draft->plan.mapping = *write_set.writes.items[0]->mapping;
    write_set_free(&write_set);
    return ok;
}

/*
 * Returns the old name of a renamed target column, which had the same expression and is no longer written;
 * or NULL.
 */
static const char *find_old_name(const MemberDraft *draft, const MemberColumn *column,
                                 const MemberColumns *old)
{
    for (size_t i = 0; i < old->count; i++) {
        bool renamed =
            text_equal(old->items[i].expression, column->expression) && old->items[i].type == column->type;
        for (size_t j = 0; renamed && j < draft->rows.columns.count; j++)
            renamed = !text_equal_fold(draft->rows.columns.items[j].target_name, old->items[i].target_name);
        if (renamed)
            return old->items[i].target_name;
    }
    return NULL;
}

static bool add_missing_columns(MemberDraft *draft, const WriteSet *write_set, const Table *to,
                                const MemberColumns *old, Error *error)
{
    const Mapping *mapping = &draft->plan.mapping;
    Type *types = NULL;
    for (size_t i = 0; i < mapping->columns.count && i < draft->rows.columns.count; i++) {
        const MappedColumn *mapped = &mapping->columns.items[i];
        const char *old_name = find_old_name(draft, &draft->rows.columns.items[i], old);
        size_t index = NOT_FOUND;
        if (!find_column(to, mapped->target_name, draft->arena, &index, error))
            return false;
        if (index != NOT_FOUND || mapped->fill > FILL_BEFORE_IMAGE)
            continue;
        if (old_name && table_column(to, old_name)) {
            if (!session_execute(write_set->target, error, write_set->target->dialect->formats->rename_column,
                                 &to->name, old_name, mapped->target_name))
                return false;
            continue;
        }

        Column column = *mapped->from;
        if (!types && !choose_types(write_set, mapping, &types, error))
            return false;
        if (mapping->source->dialect != write_set->target->dialect)
            write_set->target->dialect->schema->declare(write_set->target, &column, &types[i], draft->arena);
        if (!naming_check_length(write_set->target, "column", mapped->target_name, error) ||
            !session_execute(write_set->target, error, write_set->target->dialect->formats->add_column,
                             &to->name, mapped->target_name, column.declared))
            return false;
    }
    return true;
}

bool member_target_extend(MemberDraft *draft, const MemberColumns *old, Error *error)
{
    WriteSet write_set = start_write_set(draft);
    const Mapping *mapping = &draft->plan.mapping;
    Table *to = NULL;
    const bool ok = write_set.target->dialect->schema->describe(write_set.target, &mapping->target_name,
                                                                draft->arena, &to, error) &&
                    (!to || to->kind == TABLE_VIEW ||
                     (mapping->creation == CREATION_NONE && !draft->request->alter_target) ||
                     add_missing_columns(draft, &write_set, to, old, error));
    write_set_free(&write_set);
    return ok;
}
