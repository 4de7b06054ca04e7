#include "engine/schema/outdated_member.h"

#include "engine/capture/registration_options.h"
#include "engine/capture/source.h"
#include "engine/schema/alter_target.h"
#include "engine/schema/ddl.h"

#include <string.h>

/* The options of the 'dpr member alter' command that would bring the member up to date. */
typedef struct AlterAdvice {
    const SchemaDiff *diff;
    Arena *arena;
    TextList changes; /* for the message */
    TextList columns;
    TextList renamed;
    TextList calculated;
    TextList key;
    bool columns_changed;
    bool calculated_changed;
    bool key_changed;
    bool lacks_key;
} AlterAdvice;

static bool is_column_name(Token token)
{
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED_NAME) &&
           !token_is(token_next(token), "(") && !token_is(token_next(token), ".");
}

static const LineageColumn *find_named(const SchemaDiff *diff, Token token)
{
    if (!is_column_name(token))
        return NULL;
    const char *name = token_value(token, diff->arena);
    const LineageColumn *exact = lineage_find(&diff->earlier, name);
    for (size_t i = 0; !exact && i < diff->earlier.count; i++)
        if (text_equal_fold(diff->earlier.items[i].name, name))
            return &diff->earlier.items[i];
    return exact;
}

static void note_change(AlterAdvice *advice, const char *was, const char *now)
{
    const char *change = now ? arena_format(advice->arena, "%s is now called %s", was, now)
                             : arena_format(advice->arena, "%s is gone", was);
    if (!text_equal(was, now) && texts_find(&advice->changes, change) == NOT_FOUND)
        texts_add(advice->arena, &advice->changes, change);
}

static const char *rename_in(AlterAdvice *advice, const char *sql)
{
    const Session *source = advice->diff->source.session;
    Buffer text = {0};
    const char *rest = sql;
    bool lost = false;
    for (Token token = token_first(sql, source->dialect->token_rules); token.kind != TOKEN_END;
         token = token_next(token)) {
        const LineageColumn *column = find_named(advice->diff, token);
        const char *was = column ? column->name : token_value(token, advice->arena);
        bool known = column != NULL;
        const char *now = column                  ? schema_diff_new_name(advice->diff, was)
                          : is_column_name(token) ? schema_diff_new_before_name(advice->diff, was, &known)
                                                  : NULL;
        if (!known || text_equal(was, now))
            continue;
        note_change(advice, was, now);
        lost = lost || !now;
        buffer_append(&text, rest, (size_t)(token.start - rest));
        buffer_add(&text, now ? session_format(source, advice->arena, "%I", now) : "");
        rest = token.end;
    }
    buffer_add(&text, rest);
    const char *renamed = buffer_finish(&text, advice->arena);
    return lost ? NULL : renamed;
}

const char *outdated_member_rewrite_sql(const SchemaDiff *diff, const char *sql)
{
    return rename_in(&(AlterAdvice){.diff = diff, .arena = diff->arena}, sql);
}

static const char *as_typed(Arena *arena, const char *name)
{
    return name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")]
               ? sql_format(arena, &(SqlSyntax){0}, "%I", name)
               : name;
}

/*
 * Returns the column's current source name, or NULL if it was dropped. A before image's name follows that of
 * its column.
 */
static const char *follow_column(AlterAdvice *advice, const MemberColumn *row, const char *prefix)
{
    const Lineage *earlier = &advice->diff->earlier;
    if (row->type == COLUMN_AFTER) {
        const char *now = schema_diff_new_name(advice->diff, row->expression);
        note_change(advice, row->expression, now);
        return now;
    }
    for (size_t i = 0; prefix && row->type == COLUMN_BEFORE && i < earlier->count; i++) {
        if (!text_equal(changes_before_name(prefix, earlier->items[i].name, advice->arena), row->expression))
            continue;
        const char *now = schema_diff_new_name(advice->diff, earlier->items[i].name);
        note_change(advice, earlier->items[i].name, now);
        return now ? changes_before_name(prefix, now, advice->arena) : NULL;
    }
    return row->expression;
}

static void collect_column(AlterAdvice *advice, const MemberColumn *row, const char *prefix)
{
    const bool calculated = row->type == COLUMN_CALCULATED || row->type == COLUMN_FUNCTION;
    const char *now = calculated ? rename_in(advice, row->expression) : follow_column(advice, row, prefix);
    const char *target = as_typed(advice->arena, row->target_name);
    const bool changed = !text_equal(now, row->expression);
    advice->columns_changed = advice->columns_changed || (changed && !calculated);
    advice->calculated_changed = advice->calculated_changed || (changed && calculated);
    if (row->is_key) {
        advice->key_changed = advice->key_changed || changed;
        advice->lacks_key = advice->lacks_key || !now;
        texts_add(advice->arena, &advice->key, target);
    }
    if (now && calculated)
        texts_add(advice->arena, &advice->calculated, arena_format(advice->arena, "%s=%s", target, now));
    if (!now || calculated)
        return;
    texts_add(advice->arena, &advice->columns, as_typed(advice->arena, now));
    if (!text_equal(now, row->target_name))
        texts_add(advice->arena, &advice->renamed,
                  arena_format(advice->arena, "%s=%s", as_typed(advice->arena, now), target));
}

static void add_option(const AlterAdvice *advice, Buffer *command, const char *option, const char *value)
{
    buffer_format(command, " --%s %s", option, text_shell_word(advice->arena, value));
}

static const char *write_command(const AlterAdvice *advice, const char *where)
{
    const Member *member = &advice->diff->rows.member;
    Buffer command = {0};
    buffer_add(&command,
               subscription_member_command(advice->diff->subscription, "alter", member, advice->arena));
    if (advice->columns_changed)
        add_option(advice, &command, "columns",
                   advice->columns.count ? texts_join(advice->arena, &advice->columns, ",") : "*NONE");
    if (advice->columns_changed && advice->renamed.count > 0)
        add_option(advice, &command, "rename", texts_join(advice->arena, &advice->renamed, ","));
    for (size_t i = 0; advice->calculated_changed && i < advice->calculated.count; i++)
        add_option(advice, &command, "calc", advice->calculated.items[i]);
    if (advice->calculated_changed && advice->calculated.count == 0)
        add_option(advice, &command, "calc", "*NONE");
    if (advice->key_changed)
        add_option(advice, &command, "key",
                   !advice->lacks_key                      ? texts_join(advice->arena, &advice->key, ",")
                   : table_key(advice->diff->source.table) ? "*SRCTBL"
                                                           : "*ROW");
    if (!text_equal(where, member->predicates))
        add_option(advice, &command, "where", where ? where : "*ALL");
    return buffer_finish(&command, advice->arena);
}

static bool warn_of_types(SchemaDiff *diff, Error *error)
{
    DdlRunner dry_ddl = {.target = diff->subscription->target, .arena = diff->arena, .collect_only = true};
    if (!diff->to || diff->to->kind == TABLE_VIEW || !dry_ddl.target->dialect->alters_tables)
        return true;
    if (!alter_target_widen(diff, &dry_ddl, error))
        return false;
    if (dry_ddl.statements.count > 0 && !dry_ddl.target->dialect->single_writer)
        log_warning(dry_ddl.target->log, MSG_MEMBER_OUTDATED,
                    "The source of %s can now hold values that would stop the set. So that %s, run: %s",
                    diff->label, texts_join(diff->arena, &diff->notices, " and "), ddl_command(&dry_ddl));
    return true;
}

bool outdated_member_may_retype(const SchemaDiff *diff)
{
    return schema_diff_may_alter(diff) && diff->rows.member.structure != STRUCTURE_REPLICA;
}

bool outdated_member_check(SchemaDiff *diff, Error *error)
{
    AlterAdvice advice = {.diff = diff, .arena = diff->arena};
    const Member *member = &diff->rows.member;
    Registered origin;
    if (!registered_read(diff->source.session, &member->source, diff->arena, &origin, error))
        return false;
    for (size_t i = 0; i < diff->rows.columns.count; i++) {
        const MemberColumn *row = &diff->rows.columns.items[i];
        if (row->type != COLUMN_TAG && row->type != COLUMN_OLD_KEY)
            collect_column(&advice, row, origin.registration->before_prefix);
    }
    const char *where = member->predicates ? rename_in(&advice, member->predicates) : NULL;
    if (advice.changes.count == 0)
        return outdated_member_may_retype(diff) || warn_of_types(diff, error);
    error_set(error, MSG_MEMBER_OUTDATED, "the member %s names columns of %s that have changed: %s",
              diff->label, session_show(diff->source.session, &member->source, diff->arena),
              texts_join(diff->arena, &advice.changes, "; "));
    return FAIL_ADVISING(error, "Undo that, or run: %s", write_command(&advice, where));
}

bool outdated_member_relax_target(const Subscription *subscription, const MemberRows *old,
                                  const MemberRows *rows, const SourceTable *source, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    DdlRunner ddl = {.target = subscription->target, .arena = arena};
    SchemaDiff diff;
    if (!schema_diff_start(subscription, old, arena, &diff, error))
        return false;
    diff.source = *source;
    for (size_t i = 0; i < old->columns.count; i++) {
        const MemberColumn *row = &old->columns.items[i];
        bool lost = row->type == COLUMN_AFTER && !table_column(source->table, row->expression);
        for (size_t r = 0; lost && r < rows->columns.count; r++)
            lost = !text_equal_fold(rows->columns.items[r].target_name, row->target_name);
        if (lost)
            *LIST_PUSH(arena, diff.changes) =
                (ColumnChange){.was = row->expression, .old_name = row->target_name};
    }
    return diff.changes.count == 0 || !schema_diff_may_alter(&diff) ||
           alter_target_add_columns(&diff, &ddl, error);
}

/* ---- COLUMN(*ALL) ---- */

static bool has_column(const MemberRows *rows, const char *name)
{
    for (size_t i = 0; i < rows->columns.count; i++)
        if (text_equal(rows->columns.items[i].expression, name))
            return true;
    return text_starts_fold(name, "IBMSNAP_");
}

bool outdated_member_wants_all(const SetRow *set, const MemberRows *rows, Arena *arena)
{
    const Member *member = &rows->member;
    if (member->all_columns || member->column_choice != COLUMNS_UNSET)
        return !member->all_columns && member->column_choice == COLUMNS_ALL;
    const Lineage lineage = lineage_unpack(member->lineage, arena);
    bool has_all =
        lineage.count > 0 && !(set->added_by == ADDED_BY_REPLICATE && member->create_target == CREATION_FULL);
    for (size_t i = 0; has_all && i < lineage.count; i++)
        has_all = has_column(rows, lineage.items[i].name);
    return has_all;
}

bool outdated_member_record_choice(SchemaDiff *diff, Error *error)
{
    const Subscription *subscription = diff->subscription;
    Member *member = &diff->rows.member;
    bool is_writable = false;
    if (member->column_choice != COLUMNS_UNSET)
        return true;
    member->column_choice = outdated_member_wants_all(&subscription->set, &diff->rows, diff->arena)
                                ? COLUMNS_ALL
                                : COLUMNS_LISTED;
    return subscription_upgrade_control(subscription, &is_writable, error) &&
           (!is_writable ||
            member_write_column_choice(subscription->control, member, member->column_choice, error));
}

/* A column that the member has lost may be one that was renamed, and the set stops for that with its own
 * advice. */
static LackingMember find_lacking(const SetRow *set, const char *control, const MemberRows *rows,
                                  const SourceTable *source, Arena *arena)
{
    const Member *member = &rows->member;
    TextList names = {0};
    TextList typed = {0};
    for (size_t i = 0; i < rows->columns.count; i++)
        if (rows->columns.items[i].type == COLUMN_AFTER &&
            !source_table_column(source, rows->columns.items[i].expression, false))
            return (LackingMember){0};
    for (size_t i = 0; i < source->columns.count; i++) {
        const char *name = source->columns.items[i].column->name;
        if (!table_column(source->table, name) || has_column(rows, name))
            continue;
        texts_add(arena, &names, name);
        texts_add(arena, &typed, as_typed(arena, name));
    }
    if (names.count == 0)
        return (LackingMember){0};
    const char *target = arena_format(arena, "%s.%s", as_typed(arena, member->target.schema),
                                      as_typed(arena, member->target.name));
    const char *words = arena_format(arena, "member alter %s", text_shell_word(arena, target));
    const char *alters = member->create_target == CREATION_NONE ? " --alter-target" : "";
    const char *option = member->structure == STRUCTURE_REPLICA
                             ? arena_format(arena, "--columns '*ALL'%s && %s", alters,
                                            command_for_set("set refresh", set, control, arena))
                             : arena_format(arena, "--add --columns %s%s",
                                            text_shell_word(arena, texts_join(arena, &typed, ",")), alters);
    return (LackingMember){arena_format(arena, "the member %s lacks its source's column%s %s",
                                        member->target.name, text_plural((int64_t)names.count),
                                        texts_join(arena, &names, ", ")),
                           arena_format(arena, "%s %s", command_for_set(words, set, control, arena), option)};
}

static void warn(const Subscription *subscription, const LackingMember *lacking, Arena *arena)
{
    log_warning(subscription->ctx->log, MSG_COLUMN_LACKING, "In the set %s, %s. To add that, run: %s",
                subscription_label(subscription, arena), lacking->text, lacking->command);
}

void outdated_member_warn(const Subscription *subscription, const MemberRows *rows, const SourceTable *source,
                          Arena *arena, TextList *warned)
{
    if (!outdated_member_wants_all(&subscription->set, rows, arena))
        return;
    const LackingMember lacking =
        find_lacking(&subscription->set, subscription->control->address.label, rows, source, arena);
    if (!lacking.text || texts_find(warned, lacking.command) != NOT_FOUND)
        return;
    texts_add(arena, warned, lacking.command);
    warn(subscription, &lacking, arena);
}

bool outdated_members_find(Session *source, const SetRow *set, const char *control, const Members *members,
                           const MemberColumns *columns, Arena *arena, LackingMembers *lacking, Error *error)
{
    Registry registry = {0};
    bool is_read = false;
    *lacking = (LackingMembers){0};
    for (size_t i = 0; i < members->count; i++) {
        const MemberRows rows = {members->items[i], member_columns_of(columns, &members->items[i])};
        if (rows.member.state == MEMBER_DISABLED || !outdated_member_wants_all(set, &rows, arena))
            continue;
        if (!is_read && !registry_read(source, NULL, arena, &registry, error))
            return false;
        is_read = true;
        const Registered origin = registry_find(&registry, &rows.member.source);
        SourceTable table;
        log_progress(source->log, (Progress){0});
        if (!origin.registration || !origin.extension)
            continue;
        if (source_describe(source, origin, arena, &table, error)) {
            const LackingMember found = find_lacking(set, control, &rows, &table, arena);
            if (found.text)
                *LIST_PUSH(arena, *lacking) = found;
        } else if (error->kind == ERROR_CONNECTION || error->id == MSG_INTERRUPTED) {
            return false;
        }
        error_clear(error);
    }
    return true;
}

bool outdated_members_warn(const Subscription *subscription, Error *error)
{
    Arena arena = {0};
    Members members;
    MemberColumns columns;
    LackingMembers lacking;
    const bool ok =
        members_read(subscription->control, &subscription->set, &arena, &members, error) &&
        member_columns_read(subscription->control, &subscription->set, &arena, &columns, error) &&
        outdated_members_find(subscription->source, &subscription->set, subscription->control->address.label,
                              &members, &columns, &arena, &lacking, error);
    for (size_t i = 0; ok && i < lacking.count; i++)
        warn(subscription, &lacking.items[i], &arena);
    arena_free(&arena);
    return ok;
}
