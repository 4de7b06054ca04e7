#include "engine/apply/staged_member.h"

#include "base/sorter.h"
#include "catalog/tables.h"
#include "engine/capture/lineage.h"
#include "engine/reader.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_FAILURES = 2
};

/* ---- What is read ---- */

/* Whether a change gives the same values as a load would, apart from the metadata. */
static bool has_plain_changes(const MemberState *state)
{
    const MemberPlan *plan = &state->plan->member;
    bool plain = state->refresh && plan->source.kind == SOURCE_CAPTURED && !state->source->reads_ccd &&
                 !plan->type->aggregate &&
                 !(plan->mapping.where && row_query_names_change(&plan->source, plan->mapping.where));
    for (size_t i = 0; plain && i < plan->mapping.columns.count; i++)
        plain =
            plan->mapping.columns.items[i].fill != FILL_BEFORE_IMAGE || !plan->mapping.columns.items[i].sql;
    return plain;
}

static TextList find_key(const SourceTable *source, Arena *arena)
{
    const Index *index = table_key(source->table);
    const TextList key = index && index_is_plain(index) ? index_columns(index, arena) : (TextList){0};
    for (size_t i = 0; i < key.count; i++)
        if (!source_table_column(source, key.items[i], false))
            return (TextList){0};
    return key;
}

static size_t find_plain_column(const Mapping *mapping, const char *name)
{
    const size_t index = mapping_find(mapping, name);
    const MappedColumn *mapped = index != NOT_FOUND ? &mapping->columns.items[index] : NULL;
    return mapped && !mapped->sql && mapped->fill == FILL_VALUE && !mapped_is_cast(mapped) ? index
                                                                                           : NOT_FOUND;
}

/* The source's key identifies the rows, whatever the target's is. The target's table may not exist yet. */
static const Mapping *map_with_key(const MemberPlan *plan, const TextList *key, Arena *arena)
{
    Mapping *mapping = mapping_copy(&plan->mapping, arena);
    for (size_t i = 0; i < mapping->columns.count; i++)
        mapping->columns.items[i].identifies = mapping->columns.items[i].is_key = false;
    for (size_t i = 0; i < key->count; i++) {
        const size_t index = find_plain_column(&plan->mapping, key->items[i]);
        MappedColumn *mapped =
            index != NOT_FOUND ? &mapping->columns.items[index] : LIST_PUSH(arena, mapping->columns);
        if (index == NOT_FOUND)
            *mapped =
                (MappedColumn){.from = source_table_column(&plan->source, key->items[i], false)->column};
        mapped->identifies = mapped->is_key = true;
    }
    const size_t width = mapping->columns.count;
    mapping->keyed = key->count > 0;
    mapping->row_desc = (RowDesc){.width = width};
    mapping->from_types = ARENA_ARRAY(arena, Type, width);
    mapping->to_types = ARENA_ARRAY(arena, Type, width);
    for (size_t i = 0; i < width; i++) {
        mapping->from_types[i] = mapped_type(&mapping->columns.items[i]);
        if (mapping->to && i < plan->mapping.columns.count)
            mapping->to_types[i] = plan->mapping.to_types[i];
    }
    return mapping;
}

static const bool *list_identifying(const StagedMember *member, Arena *arena)
{
    const Mapping *mapping = member->mapping;
    bool *identifies = ARENA_ARRAY(arena, bool, mapping->columns.count);
    for (size_t i = 0; i < mapping->columns.count; i++)
        identifies[i] = mapping->keyed ? mapping->columns.items[i].identifies
                                       : mapping->columns.items[i].fill == FILL_VALUE;
    return identifies;
}

/* ---- Rows that were read before DDL ---- */

static const LineageColumn *trace(const MappedColumn *mapped, const Lineage *lineage)
{
    return mapped->sql || mapped->fill != FILL_VALUE ? NULL : lineage_find(lineage, mapped->from->name);
}

/* A column keeps its values under a new name, and as a text or an integer of another size. */
static const char *describe_column(const MappedColumn *mapped, const Field *field, const Lineage *lineage,
                                   Arena *arena)
{
    const LineageColumn *traced = trace(mapped, lineage);
    const Type *type = &mapped->from->type;
    const bool has_any_size =
        !mapped->identifies && (type->kind == TYPE_INTEGER || (type->kind == TYPE_TEXT && !type->padded));
    return arena_format(
        arena, "%c %s\n%d %s\n%d %s %d", traced ? 'c' : 'e', traced ? traced->id : field->sql,
        (int)type->kind, has_any_size || !mapped->from->declared ? "" : mapped->from->declared,
        (int)mapped->cast.kind, mapped_is_cast(mapped) ? cast_show_type(&mapped->cast, arena) : "",
        field->cast.zero_dates);
}

/* The bounds of the ranges hold only for one order of the key. */
static const char *describe_query(const StagedMember *member, const TextList *columns, Arena *arena)
{
    const Mapping *mapping = member->mapping;
    Buffer text = {0};
    buffer_format(&text, "%d %s\n", (int)member->method, mapping->where ? mapping->where : "");
    for (size_t i = 0; i < columns->count; i++) {
        const Column *column = mapping->columns.items[i].from;
        if (mapping->columns.items[i].identifies)
            buffer_format(&text, "%zu %s %s\n", texts_find(&member->key, column->name), columns->items[i],
                          column->collation ? column->collation : "");
    }
    buffer_format(&text, "%s", member->state->source->registered.registration->changes.name);
    return buffer_finish(&text, arena);
}

typedef struct Constant {
    Value *value;
    Arena *arena;
} Constant;

static bool take_constant(void *context, Value *row, Error *error)
{
    (void)error;
    const Constant *constant = context;
    *constant->value = value_copy(constant->arena, &row[0]);
    return true;
}

/* Has the source work out a field that names no column. */
static bool read_constant(Session *source, Field field, Selection selection, Constant constant, Error *error)
{
    selection.fields.items = &field;
    selection.fields.count = 1;
    selection.from = session_format(source, constant.arena, "%C", SERVER_TABLE);
    return session_begin(source, ACCESS_READ, error) &&
           session_end(
               source,
               cursor_each(source, &selection, (BatchLimits){2, SIZE_MAX}, take_constant, &constant, error),
               error);
}

/* Clears `known` unless the column is new, and the catalog tells what the older rows have in it. */
static bool find_fill(const StagedMember *member, size_t index, const Lineage *lineage, Constant fill,
                      bool *known, Error *error)
{
    const Mapping *mapping = member->mapping;
    const MappedColumn *mapped = &mapping->columns.items[index];
    const LineageColumn *traced = trace(mapped, lineage);
    if (mapped->fill != FILL_VALUE)
        return true;
    *known = traced && traced->fill && texts_find(&member->column_ids, traced->id) == NOT_FOUND;
    if (!*known || text_equal(traced->fill, "NULL"))
        return true;
    const Selection selection = mapping_select_source(mapping, fill.arena);
    Field field = selection.fields.items[index];
    field.sql = traced->fill;
    if (read_constant(mapping->source, field, selection, fill, error))
        return true;
    *known = false;
    if (error->kind != ERROR_VALUE && error->id != MSG_UNREADABLE)
        return false;
    error_clear(error);
    return true;
}

static bool follow_columns(StagedMember *member, const TextList *columns, const Lineage *lineage,
                           Arena *arena, bool *kept, Error *error)
{
    StagedColumn *moved = ARENA_ARRAY(arena, StagedColumn, columns->count);
    bool same = columns->count == member->columns.count;
    for (size_t i = 0; same && i < columns->count; i++)
        same = text_equal(columns->items[i], member->columns.items[i]);
    *kept = same || member->rows.keyed || member->rows.removed == 0;
    for (size_t i = 0; !same && *kept && i < columns->count; i++) {
        moved[i].place = texts_find(&member->columns, columns->items[i]);
        if (moved[i].place == NOT_FOUND &&
            !find_fill(member, i, lineage, (Constant){&moved[i].value, arena}, kept, error))
            return false;
    }
    if (!same && *kept)
        staged_rows_reshape(&member->rows, moved, columns->count, list_identifying(member, arena));
    return true;
}

void staged_member_discard(StagedMember *member)
{
    staged_rows_free(&member->rows);
    member->from = NO_NUMBER;
    member->bound = (TextList){0};
    member->complete = false;
}

bool staged_member_fail(StagedMember *member, const char *cause, Error *error)
{
    staged_member_discard(member);
    member->failures++;
    error_set(error, MSG_CONCURRENT_WRITE, "%s must be read again: %s", member->mapping->label, cause);
    error->kind = ERROR_BUSY;
    return false;
}

static TextList copy_texts(const TextList *texts, Arena *arena)
{
    TextList copy = {0};
    for (size_t i = 0; i < texts->count; i++)
        texts_add(arena, &copy, arena_text(arena, texts->items[i]));
    return copy;
}

static void remember(StagedMember *member, const char *query, const TextList *columns, const Lineage *lineage)
{
    Arena arena = {0};
    member->query = arena_text(&arena, query);
    member->columns = copy_texts(columns, &arena);
    member->bound = copy_texts(&member->bound, &arena);
    member->column_ids = (TextList){0};
    for (size_t i = 0; i < lineage->count; i++)
        texts_add(&arena, &member->column_ids, arena_text(&arena, lineage->items[i].id));
    arena_free(&member->arena);
    member->arena = arena;
}

bool staged_member_plan(StagedMember *member, const MemberState *state, Stage *stage, Arena *arena,
                        Error *error)
{
    const MemberPlan *plan = &state->plan->member;
    const bool follows_changes = has_plain_changes(state) && member->failures < MOST_FAILURES;
    member->state = state;
    member->key = follows_changes ? find_key(&plan->source, arena) : (TextList){0};
    member->method = !follows_changes ? READ_AT_END : member->key.count > 0 ? READ_IN_RANGES : READ_AT_ONCE;
    member->mapping = map_with_key(plan, &member->key, arena);

    bool kept = follows_changes && member->from != NO_NUMBER &&
                !registered_needs_load(state->source->registered, member->from);
    if (follows_changes) {
        const Lineage lineage = lineage_unpack(state->source->registered.extension->lineage, arena);
        const Selection selection = mapping_select_source(member->mapping, arena);
        TextList columns = {0};
        for (size_t i = 0; i < selection.fields.count; i++)
            texts_add(arena, &columns,
                      describe_column(&member->mapping->columns.items[i], &selection.fields.items[i],
                                      &lineage, arena));
        const char *query = describe_query(member, &columns, arena);
        kept = kept && text_equal(query, member->query);
        if (kept && !follow_columns(member, &columns, &lineage, arena, &kept, error))
            return false;
        remember(member, query, &columns, &lineage);
    }
    if (kept)
        return true;
    staged_member_discard(member);
    member->rows = staged_rows_make(stage, member->mapping->columns.count, list_identifying(member, arena),
                                    member->mapping->keyed);
    return true;
}

void staged_member_set_bound(StagedMember *member, const TextList *bound)
{
    member->bound = copy_texts(bound, &member->arena);
    member->complete = bound->count == 0;
}

void staged_member_free(StagedMember *member)
{
    staged_rows_free(&member->rows);
    arena_free(&member->arena);
}

/* ---- Reading ---- */

static bool has_null_key(const StagedRows *rows, const Value *row)
{
    for (size_t i = 0; rows->keyed && i < rows->width; i++)
        if (rows->identifies[i] && row[i].class == VALUE_NULL)
            return true;
    return false;
}

bool staged_member_fail_null_key(StagedMember *member, Error *error)
{
    member->failures = MOST_FAILURES;
    return staged_member_fail(member, "its key has a NULL", error);
}

static bool add_batch(void *context, Batch *batch, Error *error)
{
    StagedMember *member = context;
    const Mapping *mapping = member->mapping;
    for (size_t r = 0; r < batch->rows.count; r++) {
        const Value *row = rows_at(&batch->rows, r);
        if (has_null_key(&member->rows, row))
            return staged_member_fail_null_key(member, error);
        if (!staged_rows_add(&member->rows, row, error))
            return false;
    }
    log_progress(mapping->source->log, (Progress){"reading", mapping->label,
                                                  member->rows.added + member->rows.shared->uncommitted_rows,
                                                  mapping->where ? 0 : mapping->from->estimated_rows});
    return true;
}

bool staged_member_read(StagedMember *member, Session *reader, const Mapping *mapping, const Limits *limits,
                        Error *error)
{
    Arena arena = {0};
    Stage *stage = member->rows.shared;
    const Selection selection = mapping_select_source(mapping, &arena);
    const bool ok = reader_run(&(ReadRequest){.session = reader,
                                              .selection = &selection,
                                              .limits = limits->batch,
                                              .consume = add_batch,
                                              .context = member},
                               error);
    if (ok)
        staged_rows_commit(&member->rows);
    else
        stage_rollback(stage);
    arena_free(&arena);
    return ok;
}

/* ---- Changes ---- */

/* The images are sorted by the digest of their key, then by that of all their values, then by position. */
typedef struct ImageHead {
    Digest key;
    Digest values;
} ImageHead;

typedef struct CatchUp {
    StagedMember *member;
    Sorter *images;
    ChangePos last_truncation;
    ChangePos last_gap;
    bool has_null_key;
    Buffer key;
    Buffer payload;
    Value *row;
    Record next_key; /* read ahead */
    Record next_image;
} CatchUp;

/* The images of one key since the last truncation, added up. */
typedef struct KeySum {
    int64_t rows_added; /* different ones */
    int64_t rows_removed;
    int64_t copies; /* of all rows together */
    Buffer added;   /* the packed image of one of those */
    Buffer last;
    Buffer last_order;
} KeySum;

static bool sort_image(void *context, const Image *image, Error *error)
{
    CatchUp *c = context;
    const StagedRows *rows = &c->member->rows;
    if (image_is_marker(image)) {
        ChangePos *last = image->operation == OPERATION_TRUNCATE ? &c->last_truncation : &c->last_gap;
        *last = change_pos_is_after(image->pos, *last) ? image->pos : *last;
        return true;
    }
    c->has_null_key = c->has_null_key || has_null_key(rows, image->row);
    ImageHead head = {.key = staged_rows_identify(rows, image->row, &c->key)};
    buffer_truncate(&c->key, 0);
    for (size_t i = 0; i < rows->width; i++)
        if (c->member->mapping->columns.items[i].fill == FILL_VALUE)
            value_pack(&c->key, &image->row[i]);
    head.values = digest_of(buffer_text(&c->key), c->key.size, 0);
    buffer_truncate(&c->key, 0);
    buffer_append(&c->key, &head, sizeof head);
    image_pack_order(&c->key, image);
    buffer_truncate(&c->payload, 0);
    image_pack(&c->payload, image, rows->width);
    return sorter_add(c->images, (Record){c->key.data, c->key.size},
                      (Record){c->payload.data, c->payload.size}, error);
}

static void keep(Buffer *kept, Record record)
{
    buffer_truncate(kept, 0);
    buffer_append(kept, record.data, record.size);
}

static bool next_agrees(const CatchUp *c, const ImageHead *head, size_t size)
{
    return c->next_key.data && memcmp(c->next_key.data, head, size) == 0;
}

static bool sum_equal_images(CatchUp *c, KeySum *sum, Error *error)
{
    ImageHead head;
    int64_t copies = 0;
    memcpy(&head, c->next_key.data, sizeof head);
    while (next_agrees(c, &head, sizeof head)) {
        const Image image = image_unpack(c->next_image.data, c->row, 0);
        const Record order = {c->next_key.data + sizeof head, c->next_key.size - sizeof head};
        if (change_pos_is_after(image.pos, c->last_truncation)) {
            copies += image.sign;
            if (image.sign == PLUS)
                keep(&c->payload, c->next_image);
            if (record_compare(order, (Record){buffer_text(&sum->last_order), sum->last_order.size}) > 0) {
                keep(&sum->last_order, order);
                keep(&sum->last, c->next_image);
            }
        }
        if (!sorter_next(c->images, &c->next_key, &c->next_image, error))
            return false;
    }
    sum->rows_added += copies > 0;
    sum->rows_removed += copies < 0;
    sum->copies += copies;
    if (copies > 0)
        keep(&sum->added, (Record){c->payload.data, c->payload.size});
    return true;
}

/*
 * The sum does not depend on the order of the changes, so it decides where it can. Where the images cancel, a
 * range may still hold a row from between them, and the last change decides.
 */
static bool apply_to_key(CatchUp *c, Digest key, const KeySum *sum, Error *error)
{
    StagedRows *rows = &c->member->rows;
    if (sum->rows_added > 1)
        return staged_member_fail(c->member, "its changes leave two rows under one key", error);
    const Image image =
        image_unpack(sum->rows_added > 0 ? sum->added.data : sum->last.data, c->row, rows->width);
    const bool exists = sum->rows_added > 0 || (sum->rows_removed == 0 && image.sign == PLUS);
    return staged_rows_remove_key(rows, key, error) && (!exists || staged_rows_add(rows, image.row, error));
}

static bool apply_to_copies(CatchUp *c, Digest row, const KeySum *sum, Error *error)
{
    StagedRows *rows = &c->member->rows;
    image_unpack(sum->last.data, c->row, rows->width);
    for (int64_t i = 0; i < sum->copies; i++)
        if (!staged_rows_add(rows, c->row, error))
            return false;
    return sum->copies >= 0 || staged_rows_remove_copies(rows, row, -sum->copies, error);
}

static bool apply_images(CatchUp *c, Error *error)
{
    KeySum sum = {0};
    bool ok = sorter_next(c->images, &c->next_key, &c->next_image, error);
    while (ok && c->next_key.data) {
        ImageHead head;
        memcpy(&head, c->next_key.data, sizeof head);
        sum.rows_added = sum.rows_removed = sum.copies = 0;
        buffer_truncate(&sum.last_order, 0);
        while (ok && next_agrees(c, &head, sizeof head.key))
            ok = sum_equal_images(c, &sum, error);
        if (ok && sum.last_order.size > 0)
            ok = (c->member->rows.keyed ? apply_to_key : apply_to_copies)(c, head.key, &sum, error);
    }
    buffer_free(&sum.added);
    buffer_free(&sum.last);
    buffer_free(&sum.last_order);
    return ok;
}

/* Whatever a range has read after a truncation is among the changes too. */
static bool apply_changes(CatchUp *c, Arena *arena, Error *error)
{
    StagedMember *member = c->member;
    Stage *stage = member->rows.shared;
    if (c->has_null_key)
        return staged_member_fail_null_key(member, error);
    if (change_pos_is_after(c->last_gap, c->last_truncation))
        return staged_member_fail(member, NOT_RECORDED, error);
    if (c->last_truncation.unit > 0) {
        staged_rows_free(&member->rows);
        member->rows = staged_rows_make(stage, member->mapping->columns.count,
                                        list_identifying(member, arena), member->mapping->keyed);
    }
    staged_rows_begin_changes(&member->rows);
    if (apply_images(c, error)) {
        staged_rows_commit(&member->rows);
        return true;
    }
    stage_rollback(stage);
    staged_member_discard(member);
    return false;
}

/* The rows are touched only once all images are read, so a read that gives way leaves them as they were. */
bool staged_member_catch_up(StagedMember *member, const ChangeSource *source, Session *session, Arena *arena,
                            Error *error)
{
    const Limits *limits = &source->subscription->ctx->limits;
    const ChangeRequest request = {.session = session,
                                   .table = &member->state->plan->member.source,
                                   .mapping = member->mapping,
                                   .range = {member->from, source->end},
                                   .order = member->rows.keyed ? KEY_ORDER : ANY_ORDER,
                                   .limits = limits,
                                   .arena = arena};
    CatchUp c = {.member = member,
                 .images = sorter_new(limits->sort_bytes),
                 .row = ARENA_ARRAY(arena, Value, member->rows.width)};
    const bool ok = source->ops->read(&request, sort_image, &c, error) && apply_changes(&c, arena, error);
    sorter_free(c.images);
    buffer_free(&c.key);
    buffer_free(&c.payload);
    return ok;
}

/* ---- The load ---- */

static bool find_metadata(const Mapping *load, size_t index, int64_t position, Constant constant,
                          Error *error)
{
    const Selection selection = mapping_select_source(load, constant.arena);
    switch (load->columns.items[index].fill) {
    case FILL_OPERATION:
        *constant.value = value_string("I");
        return true;
    case FILL_UNIT:
        *constant.value = value_integer(position);
        return true;
    case FILL_SEQUENCE:
        *constant.value = value_integer(LOADED_SEQUENCE);
        return true;
    case FILL_TIME:
        return read_constant(load->source, selection.fields.items[index], selection, constant, error);
    default:
        return true;
    }
}

bool staged_member_hand_over(StagedMember *member, Mapping *load, Arena *arena, Error *error)
{
    bool had_all = true;
    load->staged = &member->rows;
    member->rows.output = NULL;
    if (member->method == READ_AT_END)
        return true;
    if (!member->rows.keyed && !staged_rows_check_removed(&member->rows, &had_all, error))
        return false;
    if (!had_all)
        return staged_member_fail(member, "its changes remove rows that it did not have", error);
    StagedColumn *output = ARENA_ARRAY(arena, StagedColumn, load->columns.count);
    for (size_t i = 0; i < load->columns.count; i++) {
        output[i].place = load->columns.items[i].fill == FILL_VALUE ? i : NOT_FOUND;
        if (output[i].place == NOT_FOUND &&
            !find_metadata(load, i, member->from, (Constant){&output[i].value, arena}, error))
            return false;
    }
    member->rows.output = output;
    return true;
}
