/* The control tables do not say which command made a member, so that is told from what the member is like. */
#include "engine/admin/deployment.h"

#include "engine/admin/pairing.h"
#include "engine/capture/offer.h"

static bool has_all_columns(const DeployedMember *member, const Table *table, Arena *arena)
{
    const DeployedSource *source = member->source;
    const MemberColumns *columns = &member->rows.columns;
    const CapturedColumns offered =
        offer_columns(source->server->session, table, source->registration, source->extension, arena);
    size_t count = 0;
    while (count < columns->count && text_equal(columns->items[count].type, COLUMN_AFTER))
        count++;
    bool same = count == offered.count &&
                (count == columns->count || !(text_equal(columns->items[count].type, COLUMN_BEFORE) ||
                                              text_equal(columns->items[count].type, COLUMN_RECORD_NUMBER)));
    for (size_t i = 0; same && i < count; i++)
        same = text_equal(offered.items[i].column->name, columns->items[i].expression) &&
               !text_starts_fold(columns->items[i].expression, "IBMSNAP_");
    return same;
}

/* Whether it has anything that only 'dpr replicate' gives a member. */
static bool bears_its_mark(const DeployedMember *member)
{
    const Member *row = &member->rows.member;
    bool does = member->tag.column || text_equal(row->create_target, CREATE_FULL) ||
                text_equal(row->all_columns, YES) || text_equal(row->lower_names, YES) ||
                text_equal(row->zero_dates, YES) || text_equal(row->skips, YES);
    for (size_t i = 0; i < member->rows.columns.count; i++)
        does = does || member->rows.columns.items[i].cast;
    return does && text_equal(member->set->row.name, REPLICATE_SET);
}

/* Either command can make such a member. It is replicate's where nothing else accounts for its set or source.
 */
static bool may_be_replicates(const DeployedMember *member)
{
    const Member *row = &member->rows.member;
    const DeployedSource *source = member->source;
    return text_equal(member->set->row.added_by, ADDED_BY_REPLICATE) && text_equal(row->complete, YES) &&
           (row->structure == STRUCTURE_CCD || text_equal(row->create_target, CREATE_NEVER)) &&
           !member->registers_target &&
           (!member->set->is_implied ||
            (source && !source->is_implied && text_equal(source->options.added_by, ADDED_BY_REPLICATE)));
}

static void credit_to_replicate(DeployedMember *member)
{
    member->by_replicate = true;
    member->set->is_implied = text_equal(member->set->row.added_by, ADDED_BY_REPLICATE);
    if (member->source && text_equal(member->source->options.added_by, ADDED_BY_REPLICATE))
        member->source->is_implied = true;
}

static bool is_reshaped(const DeployedMember *member, const Table *table, Arena *arena)
{
    const Member *row = &member->rows.member;
    const Index *index = table ? table_key(table) : NULL;
    const TextList chosen = deployed_columns(member, arena);
    TextList key = index ? index_columns(index, arena) : (TextList){0};
    for (size_t i = 0; i < key.count; i++)
        if (texts_find(&chosen, key.items[i]) == NOT_FOUND)
            key.count = 0;
    bool is = text_equal(row->key_change, YES);
    for (size_t i = 0; !is && i < member->rows.columns.count; i++) {
        const MemberColumn *column = &member->rows.columns.items[i];
        const char *name = column->expression;
        is = !text_equal(column->type, COLUMN_AFTER) ||
             !text_equal(column->target_name,
                         text_equal(row->lower_names, YES) ? text_lower(arena, name) : name) ||
             text_equal(column->is_key, YES) != (texts_find(&key, name) != NOT_FOUND);
    }
    return is && !text_equal(row->all_columns, YES);
}

static void trace_registrations(DeployedMember *member)
{
    const Member *row = &member->rows.member;
    DeployedSource *registered = member->registered;
    member->is_internal = member->source && text_equal(member->set->source->id, member->set->target->id) &&
                          name_equal(&member->source->registration->ccd, &row->target);
    member->registers_target = registered && registered->options.structure == STRUCTURE_CCD &&
                               registered->extension && registered->extension->fed_by;
    if (member->registers_target || (registered && row->structure == STRUCTURE_REPLICA &&
                                     text_equal(registered->options.added_by, ADDED_BY_REPLICATE)))
        registered->is_implied = true;
}

static bool compare_with_source(DeployedMember *member, Arena *arena, Error *error)
{
    const Member *row = &member->rows.member;
    const DeployedSource *source = member->source;
    Session *session = member->set->source->session;
    Table *table = NULL;
    if (!log_may_continue(session->log, error) ||
        !session->dialect->schema->describe(session, &row->source, arena, &table, error))
        return false;
    member->table = table;
    member->has_all_columns = table && source && source->extension && has_all_columns(member, table, arena);
    member->is_reshaped = member->by_replicate && is_reshaped(member, table, arena);
    if (!source || !table)
        log_warning(session->log, MSG_NOT_EXPORTED,
                    "The source %s of the set %s/%s is %s, so the script may stop at its member.",
                    row->source.name, row->qualifier, row->set_name, table ? "not registered" : "gone");
    return true;
}

bool deployment_trace(const Deployment *deployment, Arena *arena, Error *error)
{
    const DeployedMembers *members = &deployment->members;
    for (size_t i = 0; i < members->count; i++) {
        trace_registrations(members->items[i]);
        if (bears_its_mark(members->items[i]))
            credit_to_replicate(members->items[i]);
    }
    for (size_t i = 0; i < members->count; i++) {
        if (may_be_replicates(members->items[i]))
            credit_to_replicate(members->items[i]);
        if (!compare_with_source(members->items[i], arena, error))
            return false;
    }
    return true;
}
