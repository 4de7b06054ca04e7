#include "engine/member.h"

static const char *const creation_codes[] = {
    [CREATION_NONE] = CREATE_NEVER, [CREATION_BARE] = CREATE_BARE, [CREATION_FULL] = CREATE_FULL};

Member member_from_transfer(const SetRow *set, const Transfer *transfer)
{
    return (Member){.qualifier = set->qualifier,
                    .set_name = set->name,
                    .whos_on_first = set->whos_on_first,
                    .target = transfer->mapping.target_name,
                    .source = transfer->mapping.from->name,
                    .condensed = YES,
                    .complete = YES,
                    .structure = STRUCTURE_USER_COPY,
                    .predicates = transfer->mapping.where,
                    .state = MEMBER_NEW,
                    .create_target = creation_codes[transfer->creation],
                    .lower_names = transfer->lower_names ? YES : NO};
}

MemberColumns member_columns_from_mapping(const Member *member, const Mapping *mapping, Arena *arena)
{
    MemberColumns columns = {0};
    for (size_t i = 0; i < mapping->columns.count; i++) {
        const Mapped *mapped = &mapping->columns.items[i];
        *LIST_PUSH(arena, columns) = (MemberColumn){.qualifier = member->qualifier,
                                                    .set_name = member->set_name,
                                                    .whos_on_first = member->whos_on_first,
                                                    .target = member->target,
                                                    .target_name = mapped->target_name,
                                                    .type = COLUMN_AFTER,
                                                    .is_key = mapped->is_key ? YES : NO,
                                                    .number = (int64_t)i + 1,
                                                    .expression = mapped->from->name};
    }
    return columns;
}

bool member_store(Session *control, const Member *member, const MemberColumns *columns, Error *error)
{
    return member_delete(control, member, error) && store_insert(control, &member_table, member, 1, error) &&
           store_insert(control, &column_table, columns->items, columns->count, error);
}

static bool map_columns(const Subscription *subscription, const MemberColumns *columns, Arena *arena,
                        Mapping *mapping, Error *error)
{
    if (columns->count == 0) {
        error_set(error, MSG_DAMAGED_CONTROL, "%s has no rows for the member %s", COLUMN_TABLE,
                  mapping->label);
        return FAIL_ADVISING(error, "Remove the member, and add it again.");
    }
    for (size_t i = 0; i < columns->count; i++) {
        const MemberColumn *row = &columns->items[i];
        const Column *column = table_column(mapping->from, row->expression);
        if (!column) {
            error_set(error, MSG_NO_COLUMN, "the source table %s no longer has the column %s",
                      session_show(mapping->source, &mapping->from->name, arena), row->expression);
            return FAIL_ADVISING(
                error, text_equal(subscription->set.added_by, ADDED_BY_REPLICATE)
                           ? "Give the target table the source's columns, and run 'dpr replicate' again."
                           : "Bring the column back, or remove the member and add it again.");
        }
        *LIST_PUSH(arena, mapping->columns) = (Mapped){.from = column,
                                                       .target_name = arena_text(arena, row->target_name),
                                                       .is_key = text_equal(row->is_key, YES)};
    }
    return true;
}

bool member_to_transfer(const Subscription *subscription, const Member *member, const MemberColumns *columns,
                        Arena *arena, Transfer *transfer, Error *error)
{
    Session *target = subscription->target;
    const Name source_name = {arena_text(arena, member->source.schema),
                              arena_text(arena, member->source.name)};
    const Name target_name = {arena_text(arena, member->target.schema),
                              arena_text(arena, member->target.name)};
    Table *from = NULL;
    Table *to = NULL;
    if (!session_describe(subscription->source, &source_name, arena, &from, error) ||
        !target->dialect->schema->describe(target, &target_name, arena, &to, error))
        return false;

    *transfer = (Transfer){.mapping = mapping_make(subscription->source, from, target, target_name, arena),
                           .lower_names = text_equal(member->lower_names, YES)};
    for (size_t i = 0; i < COUNT_OF(creation_codes); i++)
        if (text_equal(member->create_target, creation_codes[i]))
            transfer->creation = (Creation)i;
    transfer->mapping.where = arena_text(arena, member->predicates);
    return map_columns(subscription, columns, arena, &transfer->mapping, error) &&
           (!to || mapping_bind(&transfer->mapping, to, arena, error));
}
