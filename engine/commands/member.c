#include "engine/commands/member.h"

#include "engine/capture/registry.h"
#include "engine/mapping/mapping.h"
#include "engine/mapping/member_plan.h"
#include "engine/mapping/tag.h"
#include "engine/mapping/target_types.h"
#include "engine/schema/follow_tables.h"
#include "engine/schema/outdated_member.h"
#include "engine/setup/member.h"
#include "engine/setup/member_definition.h"
#include "engine/setup/member_target.h"
#include "engine/setup/replica.h"
#include "engine/setup/replication_plan.h"
#include "engine/sql/expression.h"

bool member_command_add(Context *ctx, const SetName *set, const MemberRequest *request, Error *error)
{
    Subscription subscription;
    MemberDraft draft;
    if (!member_request_check(request, error) || !set_find_by_name(ctx, set, &subscription, error) ||
        !subscription_open_source(&subscription, error) || !subscription_open_target(&subscription, error))
        return false;
    if (!member_draft_make(&subscription, request, &draft, error)) {
        if (error->id == MSG_MEMBER_EXISTS)
            member_start_waiting(subscription.source);
        return false;
    }
    if (!set_run_in_transactions(&subscription, member_draft_store, &draft, error))
        return false;
    member_draft_announce(&draft);
    return true;
}

bool member_command_remove(Context *ctx, const SetName *set, const char *target_table,
                           const RemovalOptions *removal, Error *error)
{
    Subscription subscription;
    Members members;
    const Member *found = NULL;
    if (!set_find_by_name(ctx, set, &subscription, error) ||
        !members_read(subscription.control, &subscription.set, &ctx->arena, &members, error) ||
        !removal_open_servers(&subscription, removal, error) ||
        !replica_check_no_conflicts(&subscription, error) ||
        !set_find_member(&subscription, &members, target_table, &found, error) ||
        !replica_check_unsent(&subscription, &found->target, removal->drop_targets, error))
        return false;
    Member member = *found;
    RemovalOptions for_good = *removal;
    for_good.stays_removed = true;
    if (!removal_run(&subscription, &(Members){&member, 1}, false, &for_good, error))
        return false;
    log_notice(ctx->log, MSG_REMOVED, "%s is no longer a member of the set %s.", member.target.name,
               subscription_label(&subscription, &ctx->arena));
    return true;
}

/*
 * To alter a member, its stored rows are turned back into a request. That is changed, and defined again with
 * every check.
 */
typedef struct MemberAlteration {
    MemberDraft draft;
    MemberRows old; /* without its tag */
    Tag tag;
} MemberAlteration;

static void add_stored_column(const Session *source, const MemberColumn *column, Arena *arena,
                              MemberRequest *request)
{
    const char *target = session_format(source, arena, "%I", column->target_name);
    const char *name = session_format(source, arena, "%I", column->expression);
    if (column->type == COLUMN_OLD_KEY)
        return;
    if (column->is_key)
        texts_add(arena, &request->key_columns, target);
    if (column->type == COLUMN_CALCULATED || column->type == COLUMN_FUNCTION) {
        *LIST_PUSH(arena, request->calculated) = (NamedText){target, column->expression};
        return;
    }
    texts_add(arena, &request->columns, name);
    if (!text_equal(column->target_name, column->expression))
        *LIST_PUSH(arena, request->renamed) = (NamedText){name, target};
}

static MemberRequest stored_request(const MemberAlteration *alteration)
{
    const MemberDraft *draft = &alteration->draft;
    const Member *member = &alteration->old.member;
    MemberRequest request = {.structure = (Structure)member->structure,
                             .create_target = member->create_target != CREATION_NONE,
                             .unique = member->condensed != CONDENSED_NO,
                             .complete = member->complete,
                             .where = member->predicates,
                             .key_change = member->key_change,
                             .internal =
                                 same_database(draft->subscription->source, draft->subscription->target) &&
                                 name_equal(&draft->origin.registration->ccd, &member->target)};
    for (size_t i = 0; i < alteration->old.columns.count; i++)
        add_stored_column(draft->source.session, &alteration->old.columns.items[i], draft->arena, &request);
    request.no_columns = request.columns.count == 0;
    if (member->structure == STRUCTURE_REPLICA) {
        request.columns = (TextList){0};
        request.renamed = (NamedTexts){0};
    }
    request.key = request.key_columns.count > 0              ? KEY_LISTED
                  : member->structure == STRUCTURE_USER_COPY ? KEY_WHOLE_ROW
                                                             : KEY_NONE;
    return request;
}

static const char *new_name_of(const MemberDraft *draft, const MemberColumn *column,
                               const NamedTexts *renamed)
{
    const Session *source = draft->source.session;
    for (size_t i = 0; i < renamed->count; i++)
        if (expression_mentions(renamed->items[i].name, source->dialect->token_rules, column->expression))
            return renamed->items[i].text;
    return session_format(source, draft->arena, "%I", column->expression);
}

/*
 * Updates the key and the renames that are kept, so that they use no column name that the new parts remove.
 */
static void follow_renaming(const MemberAlteration *alteration, unsigned given, MemberRequest *request)
{
    const MemberDraft *draft = &alteration->draft;
    const TokenRules rules = draft->source.session->dialect->token_rules;
    for (size_t i = 0, k = 0;
         (given & PART_RENAMED) && !(given & PART_KEY) && i < alteration->old.columns.count; i++) {
        const MemberColumn *column = &alteration->old.columns.items[i];
        if (column->is_key && k++ < request->key_columns.count && column->type != COLUMN_CALCULATED)
            request->key_columns.items[k - 1] = new_name_of(draft, column, &request->renamed);
    }
    if (!(given & PART_COLUMNS) || (given & PART_RENAMED) ||
        (request->columns.count == 0 && !request->no_columns))
        return;
    const NamedTexts renamed = request->renamed;
    const char *chosen = texts_join(draft->arena, &request->columns, " ");
    request->renamed = (NamedTexts){0};
    for (size_t i = 0; i < renamed.count; i++)
        if (expression_mentions(chosen, rules,
                                expression_as_name(renamed.items[i].name, rules, draft->arena)))
            *LIST_PUSH(draft->arena, request->renamed) = renamed.items[i];
}

static void add_columns(const MemberRequest *asked, Arena *arena, MemberRequest *request)
{
    for (size_t i = 0; i < asked->columns.count; i++)
        texts_add(arena, &request->columns, asked->columns.items[i]);
    for (size_t i = 0; i < asked->renamed.count; i++)
        *LIST_PUSH(arena, request->renamed) = asked->renamed.items[i];
    for (size_t i = 0; i < asked->calculated.count; i++)
        *LIST_PUSH(arena, request->calculated) = asked->calculated.items[i];
    request->no_columns = request->no_columns && request->columns.count == 0;
}

static MemberRequest merge_request(const MemberAlteration *alteration, const MemberRequest *asked,
                                   unsigned given)
{
    Arena *arena = alteration->draft.arena;
    const TokenRules rules = alteration->draft.source.session->dialect->token_rules;
    MemberRequest request = stored_request(alteration);
    Predicates predicates = predicates_split(request.where, rules, arena);
    request.check_format = asked->check_format;
    request.alter_target = asked->alter_target;
    if (given & PART_ADDED) {
        add_columns(asked, arena, &request);
        given &= ~(unsigned)(PART_COLUMNS | PART_RENAMED | PART_CALCULATED);
    }
    if (given & PART_KEY) {
        request.key = asked->key;
        request.key_columns = asked->key_columns;
    }
    if (given & PART_GROUP_BY) {
        request.group_by = asked->group_by;
        request.columns = predicates.group_by ? (TextList){0} : request.columns;
        request.no_columns = request.columns.count == 0;
        predicates.group_by = NULL;
    }
    if (given & PART_COLUMNS) {
        request.no_columns = asked->no_columns;
        request.columns = asked->columns;
    }
    if (given & PART_WHERE) {
        const Predicates now = predicates_split(asked->where, rules, arena);
        predicates = (Predicates){now.where, now.group_by ? now.group_by : predicates.group_by};
    }
    request.where = predicates_join(predicates, arena);
    request.renamed = given & PART_RENAMED ? asked->renamed : request.renamed;
    request.calculated = given & PART_CALCULATED ? asked->calculated : request.calculated;
    request.key_change = given & PART_KEY_CHANGE ? asked->key_change : request.key_change;
    follow_renaming(alteration, given, &request);
    return request;
}

/* A MemberRequest has no tag, so the member gets its tag back after it has been defined. */
static bool restore_tag(MemberDraft *draft, Tag tag, Error *error)
{
    const MemberColumns defined = draft->rows.columns;
    if (!tag.column)
        return true;
    draft->rows.columns = (MemberColumns){0};
    member_rows_add(&draft->rows, COLUMN_TAG, tag.value, tag.column, draft->arena);
    for (size_t i = 0; i < defined.count; i++) {
        const MemberColumn *column = &defined.items[i];
        if (text_equal_fold(column->target_name, tag.column)) {
            error_set(error, MSG_BAD_TAG, "the column %s holds the member's tag", tag.column);
            return FAIL_ADVISING(error, "Give the other column another name.");
        }
        member_rows_add(&draft->rows, column->type, column->expression, column->target_name, draft->arena)
            ->is_key = column->is_key;
        if (column->is_key)
            draft->rows.columns.items[0].is_key = true;
    }
    return true;
}

static bool restore_settings(MemberAlteration *alteration, Error *error)
{
    MemberDraft *draft = &alteration->draft;
    if (!restore_tag(draft, alteration->tag, error))
        return false;
    replication_plan_copy_conversions(&alteration->old, &draft->rows);
    return member_plan(draft->subscription, &draft->rows, &draft->source, draft->arena, &draft->plan, error);
}

static bool store_altered(Subscription *subscription, void *context, Error *error)
{
    MemberAlteration *alteration = context;
    return member_target_extend(&alteration->draft, &alteration->old.columns, error) &&
           member_draft_store(subscription, &alteration->draft, error);
}

static bool read_member(Subscription *subscription, const char *typed, MemberAlteration *alteration,
                        Members *others, Error *error)
{
    MemberDraft *draft = &alteration->draft;
    const Member *member = NULL;
    Members all;
    MemberColumns columns;
    if (!subscription_open_source(subscription, error) || !subscription_open_target(subscription, error) ||
        !members_read(subscription->control, &subscription->set, draft->arena, &all, error) ||
        !set_find_member(subscription, &all, typed, &member, error) ||
        !follow_tables_rename_source(subscription, &member->target, error) ||
        !members_read(subscription->control, &subscription->set, draft->arena, &all, error) ||
        !set_find_member(subscription, &all, typed, &member, error) ||
        !member_columns_read(subscription->control, &subscription->set, draft->arena, &columns, error))
        return false;
    columns = member_columns_of(&columns, member);
    alteration->old = (MemberRows){*member, member_tags_leave_out(&columns, draft->arena)};
    alteration->tag = member_tags_find(&columns);
    for (size_t i = 0; i < all.count; i++)
        if (&all.items[i] != member)
            *LIST_PUSH(draft->arena, *others) = all.items[i];
    return registered_read(subscription->source, &member->source, draft->arena, &draft->origin, error) &&
           source_describe(subscription->source, draft->origin, draft->arena, &draft->source, error);
}

bool member_command_alter(Context *ctx, const SetName *set, const MemberRequest *request, unsigned given,
                          Error *error)
{
    Subscription subscription;
    MemberAlteration alteration = {.draft = {.subscription = &subscription, .arena = &ctx->arena}};
    MemberDraft *draft = &alteration.draft;
    const Member *old = &alteration.old.member;
    Members others = {0};
    if (!set_find_by_name(ctx, set, &subscription, error) ||
        !read_member(&subscription, request->target_table, &alteration, &others, error))
        return false;
    const MemberRequest merged = merge_request(&alteration, request, given);
    draft->request = &merged;
    if (!member_request_check(&merged, error) || !member_define(draft, &old->target, error) ||
        !restore_settings(&alteration, error) || !cascade_choose_ccd(draft, &others, error))
        return false;

    Member *member = &draft->rows.member;
    const bool reloads =
        given != PART_KEY_CHANGE && !member_has_history(old) && old->state != MEMBER_DISABLED;
    member->create_target = old->create_target;
    member->lower_names = old->lower_names;
    member->constraints = old->constraints;
    if (!(given & PART_COLUMNS) || (given & PART_ADDED))
        member->column_choice =
            old->all_columns || outdated_member_wants_all(&subscription.set, &alteration.old, draft->arena)
                ? COLUMNS_ALL
                : COLUMNS_LISTED;
    member->all_columns = !(given & ~(unsigned)PART_WHERE) && old->all_columns;
    member->state = reloads ? MEMBER_NEW : old->state;
    member->ticket = reloads ? NULL : old->ticket;
    if (!outdated_member_relax_target(&subscription, &alteration.old, &draft->rows, &draft->source, error) ||
        !set_run_in_transactions(&subscription, store_altered, &alteration, error))
        return false;
    log_notice(ctx->log, MSG_MEMBER_CHANGED, "The member %s is altered.%s", draft->plan.mapping.label,
               member_retention(member) == KEEP_ALL || member_has_history(member)
                   ? " The rows that it has stay as they are."
               : reloads ? " Apply loads it again in its next cycle."
                         : "");
    member_draft_warn(draft);
    return true;
}
