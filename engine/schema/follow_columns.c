#include "engine/schema/follow_columns.h"

#include "engine/capture/lineage.h"
#include "engine/capture/registration.h"
#include "engine/load/table_selection.h"
#include "engine/load/target_table.h"
#include "engine/mapping/target_types.h"
#include "engine/schema/alter_target.h"
#include "engine/schema/ddl.h"
#include "engine/schema/outdated_member.h"
#include "engine/schema/schema_diff.h"
#include "engine/setup/table_rules.h"
#include "engine/sql/expression.h"
#include "engine/sql/naming.h"

#include <string.h>

static bool is_replica(const SchemaDiff *diff)
{
    return diff->rows.member.structure == STRUCTURE_REPLICA;
}

static bool is_name_free(const SchemaDiff *diff, const ColumnChange *asker, const char *name)
{
    const Session *target = diff->subscription->target;
    const Tag tag = member_tags_find(&diff->rows.columns);
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        if (change != asker && change->from && !change->before && change->name &&
            naming_clash(target, change->name, name))
            return false;
    }
    return strlen(name) <= target->dialect->longest_name && !naming_is_system_column(target, name) &&
           !(tag.column && text_equal_fold(tag.column, name)) &&
           !target_type_reserves(target_type(diff->rows.member.structure), name);
}

static bool keeps_names(const SchemaDiff *diff)
{
    return !schema_diff_may_alter(diff) || is_replica(diff) || member_tags_find(&diff->rows.columns).column;
}

static void note_dropped(SchemaDiff *diff, const ColumnChange *change)
{
    if (!change->from && !change->before && !lineage_is_dropped_name(change->was))
        schema_diff_add_notice(diff, "%s is gone at the source, and stays here with its old values",
                               change->old_name);
}

/*
 * Chooses the target names of renamed columns. A tagged target or a replica keeps the old name, which other
 * sources or its application still use, unless someone has renamed the column there too.
 */
static void name_renamed_columns(SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        ColumnChange *change = &diff->changes.items[i];
        if (schema_diff_is_rename(change) && !change->before &&
            !(keeps_names(diff) && schema_diff_target_column(diff, diff->to, change->old_name)))
            change->name = NULL;
    }
    for (size_t i = 0; i < diff->changes.count; i++) {
        ColumnChange *change = &diff->changes.items[i];
        note_dropped(diff, change);
        if (!change->from || change->before)
            continue;
        const char *wanted = schema_diff_target_name(diff, change->from->name);
        if (!change->name)
            change->name = is_name_free(diff, change, wanted) ? wanted : change->old_name;
        if (schema_diff_is_rename(change) && text_equal(change->name, wanted))
            schema_diff_add_notice(diff, "%s is now called %s", schema_diff_target_name(diff, change->was),
                                   change->name);
        else if (schema_diff_is_rename(change))
            schema_diff_add_notice(diff, "%s keeps its name, and is %s at the source", change->name,
                                   change->from->name);
    }
}

static bool add_new_columns(SchemaDiff *diff, Error *error)
{
    SelectedTable selected = {.from = diff->source.table};
    TableRules table_rules;
    if (!table_rules_read(diff->subscription, diff->arena, &table_rules, error))
        return false;
    const TableRule *rule =
        table_rules_find(&table_rules, diff->subscription, &selected.from->name, false, diff->arena);
    if (rule && !is_replica(diff))
        table_rules_assign_casts(rule, diff->source.session, &(SelectedTables){&selected, 1}, diff->arena);
    for (size_t i = 0; i < selected.from->columns.count; i++) {
        const Column *from = &selected.from->columns.items[i];
        const char *name = schema_diff_target_name(diff, from->name);
        if (schema_diff_has_column(diff, from) || !source_table_column(&diff->source, from->name, false))
            continue;
        if (!naming_check_column(diff->subscription->target, &selected.from->name, from->name, name, error))
            return false;
        const LineageColumn *traced = lineage_find(&diff->now, from->name);
        const bool is_new = traced && diff->earlier.count > 0 && !lineage_find_id(&diff->earlier, traced->id);
        if (is_name_free(diff, NULL, name) &&
            (!diff->to || schema_diff_may_alter(diff) || schema_diff_target_column(diff, diff->to, name)))
            *LIST_PUSH(diff->arena, diff->changes) = (ColumnChange){
                .from = from,
                .name = name,
                .fill = is_new && !is_replica(diff) ? traced->fill : NULL,
                .stale = true,
                .cast = selected.casts ? cast_show_type(&selected.casts[i], diff->arena) : NULL};
    }
    return true;
}

static bool is_taken(const SchemaDiff *diff, const ColumnChange *asker, const char *name)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        if (change != asker && change->from && change->name &&
            naming_clash(diff->subscription->target, change->name, name))
            return true;
    }
    return false;
}

static const char *choose_before_name(const SchemaDiff *diff, const ColumnChange *asker, const char *column)
{
    TextList taken = {0};
    for (size_t i = 0; i < diff->changes.count; i++)
        if (&diff->changes.items[i] != asker && diff->changes.items[i].from && diff->changes.items[i].name)
            texts_add(diff->arena, &taken, diff->changes.items[i].name);
    return member_before_name(diff->subscription->target, column, &taken, diff->arena);
}

static const ColumnChange *find_column_of(const SchemaDiff *diff, const ColumnChange *image)
{
    for (size_t i = 0; image->before && image->from && i < diff->changes.count; i++)
        if (!diff->changes.items[i].before && diff->changes.items[i].from == image->from)
            return &diff->changes.items[i];
    return NULL;
}

/* Before images are renamed with their columns, and give way to a column that wants their name. */
static void rename_before_images(SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        ColumnChange *image = &diff->changes.items[i];
        const ColumnChange *column = find_column_of(diff, image);
        if (column && (!text_equal(column->name, column->old_name) || is_taken(diff, image, image->name)))
            image->name = NULL;
    }
    for (size_t i = 0; i < diff->changes.count; i++) {
        ColumnChange *image = &diff->changes.items[i];
        const ColumnChange *column = find_column_of(diff, image);
        if (column && !image->name)
            image->name = choose_before_name(diff, image, column->name);
    }
}

/* A member with before images gets them for its new columns too. */
static void name_before_images(SchemaDiff *diff)
{
    const size_t count = diff->changes.count;
    if (!member_has_before_images(&diff->rows.columns))
        return;
    if (!keeps_names(diff))
        rename_before_images(diff);
    for (size_t i = 0; i < count; i++) {
        const ColumnChange column = diff->changes.items[i];
        const char *name = column.was ? NULL : choose_before_name(diff, NULL, column.name);
        if (name &&
            (!diff->to || schema_diff_may_alter(diff) || schema_diff_target_column(diff, diff->to, name)))
            *LIST_PUSH(diff->arena, diff->changes) =
                (ColumnChange){.from = column.from, .name = name, .cast = column.cast, .before = true};
    }
}

/* A dropped column that a history still writes to gives way to another column of its name. */
static void move_kept_columns_aside(SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        ColumnChange *change = &diff->changes.items[i];
        if (!change->kept || !is_taken(diff, change, change->name))
            continue;
        const char *suffix = strchr(change->kept, '_');
        const size_t room = diff->subscription->target->dialect->longest_name - strlen(suffix);
        change->name = arena_format(diff->arena, "%.*s%s", (int)utf8_prefix(change->name, room), change->name,
                                    text_lower(diff->arena, suffix));
        if (keeps_names(diff))
            change->kept = NULL;
        else
            schema_diff_add_notice(diff, "the dropped %s is now called %s", change->old_name, change->name);
    }
}

/*
 * Tells whether the member's key still identifies a row. A key that the source never enforced was the user's
 * choice, and stays.
 */
static bool keeps_key(const SchemaDiff *diff)
{
    TextList was = {0};
    TextList now = {0};
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        if (change->is_key && !change->from)
            return false;
        if (change->is_key)
            texts_add(diff->arena, &now, change->from->name);
    }
    if (now.count == 0 || table_is_unique_on(diff->source.table, &now))
        return true;
    /* The lineage lists the key's columns in index order, which the target's index has too. */
    const Index *index = diff->to ? table_key(diff->to) : NULL;
    for (size_t t = 0; t < (index ? index->terms.count : 1); t++)
        for (size_t i = 0; i < diff->changes.count; i++)
            if (diff->changes.items[i].is_key &&
                (!index || text_equal_fold(index->terms.items[t].column, diff->changes.items[i].old_name)))
                texts_add(diff->arena, &was, diff->changes.items[i].was);
    return !lineage_has_rule(&diff->earlier, RULE_UNIQUE, &was);
}

static bool choose_key(SchemaDiff *diff, Error *error)
{
    const Member *member = &diff->rows.member;
    const Index *index = table_key(diff->source.table);
    TextList key = {0};
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        if (index && change->from && !change->before && index_has_column(index, change->from->name))
            texts_add(diff->arena, &key, change->name);
    }
    if (!index || key.count < index_columns(index, diff->arena).count)
        key.count = 0;
    for (size_t i = 0; i < diff->changes.count; i++)
        diff->changes.items[i].is_key =
            diff->changes.items[i].from && texts_find(&key, diff->changes.items[i].name) != NOT_FOUND;
    schema_diff_add_notice(diff, "its rows are matched by %s",
                           key.count > 0 ? texts_join(diff->arena, &key, ", ") : "all their values");
    if (key.count > 0 || member->structure == STRUCTURE_USER_COPY || member->condensed == CONDENSED_NO)
        return true;
    error_set(error, MSG_MEMBER_OUTDATED, "%s has lost its key, and a %s needs one", member->source.name,
              target_type(member->structure)->noun);
    return FAIL_ADVISING(error, "Give it a key again, or run: %s",
                         subscription_member_command(diff->subscription, "remove", member, diff->arena));
}

/*
 * Fails with MSG_REPLICA_OUTDATED if the replica's table needs DDL. The replica has changes of its own,
 * recorded with the old columns, so it is altered only in a requested refresh, which sends those and renews
 * the triggers.
 */
static bool check_replica_unaltered(const SchemaDiff *diff, Error *error)
{
    SchemaDiff trial = *diff;
    DdlRunner asker = {.target = diff->subscription->target, .arena = diff->arena, .collect_only = true};
    trial.notices = (TextList){0};
    if (!alter_target_all(&trial, &asker, error))
        return false;
    if (asker.statements.count == 0)
        return true;
    for (size_t i = 0; i < diff->changes.count; i++)
        if (!diff->changes.items[i].was)
            schema_diff_add_notice(&trial, "%s is new", diff->changes.items[i].name);
        else if (!diff->changes.items[i].from)
            schema_diff_add_notice(&trial, "%s is gone", diff->changes.items[i].was);
    error_set(error, MSG_REPLICA_OUTDATED,
              "the master's table %s was altered, and its replica must be too%s%s",
              diff->rows.member.source.name, trial.notices.count > 0 ? ": " : "",
              texts_join(diff->arena, &trial.notices, "; "));
    return FAIL_ADVISING(error, "To alter it, send its changes and load it anew, run: %s",
                         subscription_command(diff->subscription, "set refresh", diff->arena));
}

/*
 * Takes out of the diff the new columns that the replica's own registration, `captured`, does not record
 * yet. They join the member in the next cycle.
 *
 * Values that the replica's application has already written into such a column were never sent, and the load
 * would overwrite them. Restarting the capture makes that a gap, whose refresh keeps those rows as a
 * conflict.
 */
static bool defer_replica_columns(SchemaDiff *diff, const RegistrationExt *captured, bool *deferred,
                                  Error *error)
{
    Session *replica = diff->subscription->target;
    const Lineage lineage = lineage_unpack(captured->lineage, diff->arena);
    size_t kept = 0;
    int64_t written = 0;
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        const Column *column = schema_diff_target_column(diff, diff->to, change->name);
        if (!change->was && !(column && lineage_find(&lineage, column->name)))
            continue;
        if (!change->was && !written &&
            !session_query_first(replica, &written, error, "SELECT 1 FROM %T WHERE %s", &diff->to->name,
                                 schema_diff_non_default_condition(replica, column, diff->arena)))
            return false;
        diff->changes.items[kept++] = *change;
    }
    *deferred = kept < diff->changes.count;
    diff->changes.count = kept;
    return !written || registration_renew(replica, captured, error);
}

static bool alter_target(FollowColumns *follow, SchemaDiff *diff, Error *error)
{
    Session *target = diff->subscription->target;
    DdlRunner ddl = {.target = target, .arena = diff->arena};
    RegistrationExts own = {0};
    bool deferred = false;
    if (is_replica(diff) && !extensions_read(target, diff->arena, &own, error))
        return false;
    const RegistrationExt *captured = diff->to ? extensions_find(&own, &diff->rows.member.target) : NULL;
    if ((captured && !follow->refresh_requested && !check_replica_unaltered(diff, error)) ||
        !alter_target_all(diff, &ddl, error) ||
        (captured && !defer_replica_columns(diff, captured, &deferred, error)))
        return false;
    follow->shown = follow->shown || (target->dry_run && ddl.statements.count > 0);
    follow->unfinished = follow->unfinished || deferred;
    return true;
}

static MemberRows build_member_rows(const SchemaDiff *diff)
{
    const Tag tag = member_tags_find(&diff->rows.columns);
    MemberRows rows = {.member = diff->rows.member};
    if (tag.column)
        member_rows_add(&rows, COLUMN_TAG, tag.value, tag.column, diff->arena);
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        const char *expression = schema_diff_expression(diff, change);
        if (!expression)
            continue;
        MemberColumn *row = member_rows_add(&rows, change->before ? COLUMN_BEFORE : COLUMN_AFTER, expression,
                                            change->name, diff->arena);
        row->cast = change->cast;
        row->is_key = change->is_key;
        if (tag.column && change->is_key)
            rows.columns.items[0].is_key = true;
    }
    return rows;
}

/* Stores nothing if another Apply has followed the change first, or if an operator has altered the member. */
static bool store_rows(const SchemaDiff *diff, MemberRows *rows, bool reloads, Error *error)
{
    const Subscription *subscription = diff->subscription;
    const Member *old = &diff->rows.member;
    Members members;
    if (!set_lock(subscription->control, &subscription->set, error) ||
        !members_read(subscription->control, &subscription->set, diff->arena, &members, error))
        return false;
    const Member *stored = members_find(&members, &old->target);
    if (!stored || !text_equal(stored->lineage, old->lineage) || stored->all_columns != old->all_columns ||
        !text_equal(stored->predicates, old->predicates) || stored->state == MEMBER_DISABLED)
        return true;
    rows->member.state = reloads ? MEMBER_NEW : stored->state;
    rows->member.ticket = reloads ? NULL : stored->ticket;
    rows->member.skips = stored->skips;
    return member_rows_store(subscription->control, rows, error);
}

static bool check_predicate(const SchemaDiff *diff, const char *where, Error *error)
{
    if (!where || expression_check_predicate(
                      diff->source.session, row_query_probe(&diff->source, false, diff->arena), where, error))
        return true;
    if (error->id != MSG_BAD_PREDICATE)
        return false;
    error->id = MSG_MEMBER_OUTDATED;
    buffer_truncate(&error->advice, 0);
    error_prefix(error, "the source of %s has changed", diff->label);
    return FAIL_ADVISING(
        error, "Give another in the place of *ALL, or take all rows with: %s --where '*ALL'",
        subscription_member_command(diff->subscription, "alter", &diff->rows.member, diff->arena));
}

/*
 * Returns the row selection with the new column names. One with a subquery is left alone, because a name in
 * it may be another table's.
 */
static const char *follow_predicate(const SchemaDiff *diff)
{
    const char *where = diff->rows.member.predicates;
    const char *renamed = where && !expression_has_subquery(where, diff->source.session->dialect->token_rules)
                              ? outdated_member_rewrite_sql(diff, where)
                              : NULL;
    return renamed ? renamed : where;
}

static bool has_key(const MemberRows *rows)
{
    for (size_t i = 0; i < rows->columns.count; i++)
        if (rows->columns.items[i].is_key)
            return true;
    return false;
}

/* A keyless target's row index covers the old columns, so it is dropped. A load would build it again. */
static bool replace_row_index(const SchemaDiff *diff, const MemberRows *rows, bool loads, Error *error)
{
    const Subscription *subscription = diff->subscription;
    MemberPlan plan;
    if (!target_table_drop_row_index(subscription->target, diff->to, error))
        return false;
    if (loads || diff->reloads || has_key(rows) || member_retention(&rows->member) == KEEP_ALL ||
        member_tags_find(&rows->columns).column || subscription->ctx->dry_run)
        return true;
    if (!member_plan(subscription, rows, &diff->source, diff->arena, &plan, error) ||
        !mapping_bind_existing(&plan.mapping, diff->arena, error))
        return false;
    WriteSet write_set = write_set_make(subscription->ctx, subscription->target, diff->arena);
    const bool ok =
        session_begin(write_set.target, ACCESS_WRITE, error) &&
        session_end(write_set.target,
                    target_table_ensure_index(&write_set, write_set_add(&write_set, &plan.mapping), error),
                    error);
    write_set_free(&write_set);
    return ok;
}

/* Whether the target's rows lack values: the column is new to them, or another column now stands for it. */
static bool is_stale(const ColumnChange *change)
{
    return change->from && !(change->before && change->added) &&
           (change->stale || (change->was && !text_equal_fold(change->old_name, change->name)));
}

/* The source's lineage, for the member. It differs in the columns that wait for their types, so they come up
 * again. */
static const char *note_pending_types(FollowColumns *follow, const SchemaDiff *diff, const char *packed)
{
    const Lineage lineage = lineage_unpack(packed, diff->arena);
    bool any = false;
    for (size_t i = 0; i < diff->changes.count; i++) {
        if (!diff->changes.items[i].retypes_later)
            continue;
        lineage.items[table_column_index(diff->source.table, diff->changes.items[i].from->name)].declared =
            TYPE_PENDING;
        any = follow->retypes_later = true;
    }
    return any ? lineage_pack(&lineage, diff->arena) : packed;
}

/* A history is not loaded again. It is compared with its source once it has its changes. */
static bool store_member(const SchemaDiff *diff, MemberRows *rows, bool needs_load, Error *error)
{
    Session *control = diff->subscription->control;
    if (rows->member.lineage && member_has_history(&rows->member) && !diff->reloads &&
        (needs_load || lineage_has_note(diff->rows.member.lineage)))
        rows->member.lineage = lineage_add_note(rows->member.lineage, diff->arena);
    return session_begin(control, ACCESS_WRITE, error) &&
           session_end(control,
                       store_rows(diff, rows, needs_load && !member_has_history(&rows->member), error),
                       error);
}

static void log_notices(const SchemaDiff *diff)
{
    if (diff->notices.count > 0)
        log_notice(diff->subscription->control->log, MSG_SCHEMA_FOLLOWED, "%s follows its source: %s.",
                   diff->label, texts_join(diff->arena, &diff->notices, "; "));
}

static bool update_member(FollowColumns *follow, SchemaDiff *diff, const char *lineage, bool rekeyed,
                          Error *error)
{
    MemberRows rows = build_member_rows(diff);
    bool needs_load = rekeyed;
    bool resized = rekeyed || rows.columns.count != diff->rows.columns.count;
    bool differs = rekeyed || !lineage_is_current(diff->rows.member.lineage, lineage);
    for (size_t i = 0; i < diff->changes.count; i++) {
        const ColumnChange *change = &diff->changes.items[i];
        needs_load = needs_load || is_stale(change);
        resized = resized || !change->was;
        if (!change->was && !change->before)
            schema_diff_add_notice(diff, "%s is new", change->name);
    }
    Error predicate_error = {0};
    rows.member.predicates = follow_predicate(diff);
    /* A member without a lineage is checked again in each cycle, until its row selection is fixed. */
    const bool fits = check_predicate(diff, rows.member.predicates, &predicate_error);
    rows.member.lineage = fits ? lineage : NULL;
    differs = differs || resized;
    const bool ok =
        !differs || ((!resized || !diff->to || replace_row_index(diff, &rows, needs_load || !fits, error)) &&
                     store_member(diff, &rows, needs_load, error));
    if (ok)
        log_notices(diff);
    follow->changed = follow->changed || differs;
    if (ok && !fits)
        error_move(error, &predicate_error);
    error_clear(&predicate_error);
    return ok && fits;
}

static bool break_rename_cycle(FollowColumns *follow, SchemaDiff *diff, bool *broken, Error *error)
{
    Session *control = diff->subscription->control;
    DdlRunner ddl = {.target = diff->subscription->target, .arena = diff->arena};
    if (!schema_diff_may_alter(diff) || ddl.target->dry_run)
        return true;
    if (!alter_target_break_rename_cycle(diff, &ddl, broken, error))
        return false;
    follow->changed = follow->changed || *broken;
    return !*broken || (session_begin(control, ACCESS_WRITE, error) &&
                        session_end(control, store_rows(diff, &diff->rows, false, error), error));
}

/* ---- Members whose columns were chosen ---- */

/* Returns the SQL with the new column names, or NULL if it names a dropped column or may be misread. */
static const char *follow_sql(const SchemaDiff *diff, const char *sql)
{
    const char *renamed = outdated_member_rewrite_sql(diff, sql);
    return text_equal(renamed, sql) ||
                   !expression_has_subquery(sql, diff->source.session->dialect->token_rules)
               ? renamed
               : NULL;
}

static const ColumnChange *find_change(const SchemaDiff *diff, const MemberColumn *row)
{
    for (size_t i = 0; i < diff->changes.count; i++)
        if (text_equal(diff->changes.items[i].old_name, row->target_name))
            return &diff->changes.items[i];
    return NULL;
}

/*
 * Gives the member's rows the source's new names, and leaves dropped columns out. The target keeps its names.
 * Returns false where the member cannot do without a dropped column.
 */
static bool rewrite_chosen(SchemaDiff *diff, MemberRows *rows)
{
    const Member *member = &diff->rows.member;
    *rows = (MemberRows){.member = *member};
    rows->member.predicates = member->predicates ? follow_sql(diff, member->predicates) : NULL;
    for (size_t i = 0; i < diff->rows.columns.count; i++) {
        const MemberColumn *row = &diff->rows.columns.items[i];
        const ColumnChange *change =
            row->type == COLUMN_AFTER || row->type == COLUMN_BEFORE ? find_change(diff, row) : NULL;
        const bool is_sql = row->type == COLUMN_CALCULATED || row->type == COLUMN_FUNCTION;
        const char *expression = change   ? schema_diff_expression(diff, change)
                                 : is_sql ? follow_sql(diff, row->expression)
                                          : row->expression;
        if ((!expression && !change) || (change && !change->from && row->is_key))
            return false;
        if (!expression)
            continue;
        MemberColumn *followed = member_rows_add(rows, row->type, expression, row->target_name, diff->arena);
        followed->is_key = row->is_key;
        followed->cast = row->cast;
    }
    return rows->columns.count > 0 && (rows->member.predicates || !member->predicates);
}

/* Whether a name that the member may use has passed to another column. */
static bool has_reused_name(const SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->earlier.count; i++) {
        const char *was = diff->earlier.items[i].name;
        const char *name = schema_diff_new_name(diff, was);
        if (name && lineage_differ(&diff->earlier, was, &diff->now, name))
            return true;
    }
    return false;
}

/* A target that records changes would lose some by waiting for an operator, so it follows by itself. */
static bool follow_chosen(FollowColumns *follow, SchemaDiff *diff, const char *lineage, Error *error)
{
    const Member *member = &diff->rows.member;
    const bool records = member->structure == STRUCTURE_CCD || target_type(member->structure)->aggregate;
    DdlRunner ddl = {.target = diff->subscription->target, .arena = diff->arena};
    bool needs_load = has_reused_name(diff);
    MemberRows rows;
    if (!outdated_member_record_choice(diff, error))
        return false;
    if (!records || !rewrite_chosen(diff, &rows)) {
        rows = diff->rows;
        if (!outdated_member_check(diff, error) ||
            (outdated_member_may_retype(diff) && !alter_target_widen(diff, &ddl, error)))
            return false;
    } else {
        for (size_t i = 0; i < diff->changes.count; i++) {
            const ColumnChange *change = &diff->changes.items[i];
            note_dropped(diff, change);
            if (schema_diff_is_rename(change) && !change->before)
                schema_diff_add_notice(diff, "%s keeps its name, and is %s at the source", change->name,
                                       change->from->name);
        }
        if (!alter_target_all(diff, &ddl, error))
            return false;
    }
    for (size_t i = 0; i < diff->changes.count; i++)
        needs_load = needs_load || is_stale(&diff->changes.items[i]);
    lineage = note_pending_types(follow, diff, lineage);
    follow->shown = follow->shown || (ddl.target->dry_run && ddl.statements.count > 0);
    follow->changed = follow->changed || !lineage_is_current(member->lineage, lineage) ||
                      rows.columns.count != diff->rows.columns.count;
    rows.member.lineage = lineage;
    if (follow->shown)
        return true;
    if (!store_member(diff, &rows, needs_load && member->structure != STRUCTURE_BASE_AGGREGATE, error))
        return false;
    log_notices(diff);
    return true;
}

/* ---- Any member ---- */

static bool follow_member(FollowColumns *follow, const MemberRows *rows, Registered origin, Arena *arena,
                          Error *error)
{
    const char *lineage = origin.extension->lineage;
    SchemaDiff diff;
    if (!schema_diff_start(follow->subscription, rows, arena, &diff, error) ||
        !schema_diff_find(&diff, origin, follow->position, error))
        return false;
    if (!rows->member.all_columns)
        return follow_chosen(follow, &diff, lineage, error);
    bool broken = false;
    name_renamed_columns(&diff);
    if (!add_new_columns(&diff, error))
        return false;
    name_before_images(&diff);
    move_kept_columns_aside(&diff);
    if (!break_rename_cycle(follow, &diff, &broken, error))
        return false;
    if (broken)
        return true;
    const bool rekeys = !keeps_key(&diff);
    return (!rekeys || choose_key(&diff, error)) && alter_target(follow, &diff, error) &&
           (follow->shown ||
            update_member(follow, &diff, note_pending_types(follow, &diff, lineage), rekeys, error));
}

static bool columns_match(const MemberRows *rows, const char *packed, Arena *arena)
{
    const Lineage lineage = lineage_unpack(packed, arena);
    size_t found = 0;
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (rows->columns.items[i].type != COLUMN_AFTER)
            continue;
        if (!lineage_find(&lineage, rows->columns.items[i].expression))
            return false;
        found++;
    }
    return found == lineage.count || !rows->member.all_columns;
}

/* Whether the member reads a dropped column, and has passed the last change that may have its value. */
static bool has_passed_drop(const FollowColumns *follow, const MemberRows *rows, Registered origin)
{
    for (size_t i = 0; i < rows->columns.count; i++) {
        if (!lineage_is_dropped_name(rows->columns.items[i].expression))
            continue;
        Arena arena = {0};
        const Lineage lineage = lineage_unpack(origin.extension->lineage, &arena);
        bool passed = true;
        for (size_t d = 0; d < lineage.dropped.count; d++)
            passed = passed && follow->position >= lineage.dropped.items[d].dropped;
        arena_free(&arena);
        return passed || follow->thorough;
    }
    return false;
}

bool follow_columns(FollowColumns *follow, const MemberRows *rows, Registered origin, Error *error)
{
    const Member *member = &rows->member;
    const char *lineage = origin.extension->lineage;
    const bool takes_all = member->all_columns;
    const bool same = lineage_is_current(member->lineage, lineage) && !has_passed_drop(follow, rows, origin);
    if (!lineage || (same && !(takes_all && follow->thorough)))
        return true;
    Arena arena = {0};
    const bool is_fresh = !member->lineage && !(takes_all && member->predicates);
    bool ok = true;
    if (!(same || is_fresh) || !columns_match(rows, lineage, &arena))
        ok = follow_member(follow, rows, origin, &arena, error);
    else if (is_fresh && !follow->subscription->ctx->dry_run)
        ok = member_write_lineage(follow->subscription->control, member, lineage, error);
    arena_free(&arena);
    return ok;
}
